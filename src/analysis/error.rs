//! How far a figure from samples can be from the truth. Every table, check and verdict takes its interval from here.
//!
//! Chance shrinks as samples are added. The ticks of .NET 8 and 9 also have two errors that do not:
//!
//! - A tick names the object on which a thread's 8 KB allocation buffer ran out, and a program's rhythm decides which
//!   that is. So bytes move between rows, though their sum stays right.
//! - A tick's amount counts those buffers whole. A thread that takes one and uses 100 bytes of it is charged 8 KB.

use std::ops::Range;

use crate::event::{Mode, Nanos};
use crate::model::History;

/// Standard errors on each side of a 95% interval.
pub const NINETY_FIVE: f64 = 1.96;
/// Measured against programs' own counts, ticks give a row from 0.45 to 1.55 times its bytes.
pub const TICK_BIAS: f64 = 0.55;
/// An estimate is flagged when chance alone is above this share of it, which is under about 30 small samples.
const TOO_UNSURE: f64 = 0.36;
/// A thread with no more ticks than this may have used next to nothing of its buffers.
const FEW_TICKS: u32 = 2;
/// Ticks that are within this share of the collector's count agree with it.
const AGREEMENT: f64 = 0.03;

/// Half of a figure's interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Margin {
    pub amount: f64,
    /// Of the figure.
    pub share: f64,
    pub has_too_few_samples: bool,
}

impl Margin {
    /// `bias` is what no number of samples would remove.
    pub fn new(figure: f64, variance: f64, bias: f64) -> Self {
        let chance = NINETY_FIVE * variance.sqrt();
        let amount = (chance * chance + bias * bias).sqrt();
        Self { amount, share: amount / figure.max(1.0), has_too_few_samples: chance > TOO_UNSURE * figure }
    }

    /// Of a figure from so many samples of like weight.
    pub fn of_count(figure: f64, samples: usize, mode: Option<Mode>) -> Self {
        let bias = if mode == Some(Mode::Tick) { TICK_BIAS * figure } else { 0.0 };
        Self::new(figure, figure * figure / samples.max(1) as f64, bias)
    }

    /// As a share, marked where the samples are too few.
    pub fn text(&self) -> String {
        let percent = 100.0 * self.share;
        let decimals = usize::from(percent > 0.0 && percent < 9.95);
        format!("±{percent:.decimals$}%{}", if self.has_too_few_samples { "?" } else { "" })
    }
}

/// Tells the ticks that may stand for buffers that were hardly used.
#[derive(Default)]
pub struct UnusedBuffers {
    /// For each thread, the share of its ticks' bytes that may be so. Empty where there are no ticks.
    shares: Vec<f64>,
}

impl UnusedBuffers {
    pub fn of(history: &History, span: &Range<Nanos>) -> Self {
        if history.mode != Some(Mode::Tick) {
            return Self::default();
        }
        let mut threads = vec![(0u32, 0.0); history.definitions.threads.len()];
        for life in history.samples.born_in(span.start..span.end + 1) {
            let (ticks, bytes) = &mut threads[life.thread as usize];
            *ticks += 1;
            *bytes += life.weight;
        }
        let all: f64 = threads.iter().map(|&(_, bytes)| bytes).sum();
        let of_quiet: f64 = threads.iter().filter(|&&(ticks, _)| ticks <= FEW_TICKS).map(|&(_, bytes)| bytes).sum();
        // The collector's count leaves out the unused buffers of the threads that are alive, but not of those that have
        // ended. So it can show that more than the quiet threads' ticks are in doubt, and never that fewer are.
        let (ticked, counted) = ticked_and_counted(history, span);
        let excess = if ticked - counted > AGREEMENT * ticked { all * (1.0 - counted / ticked) } else { 0.0 };
        let busy_share = ((excess - of_quiet) / (all - of_quiet).max(1.0)).clamp(0.0, 1.0);
        let share = |&(ticks, _): &(u32, f64)| if ticks <= FEW_TICKS { 1.0 } else { busy_share };
        Self { shares: threads.iter().map(share).collect() }
    }

    pub fn share(&self, thread: u32) -> f64 {
        self.shares.get(thread as usize).copied().unwrap_or(0.0)
    }
}

/// The bytes by both accounts, over the stretches of the span for which both are whole.
fn ticked_and_counted(history: &History, span: &Range<Nanos>) -> (f64, f64) {
    let later =
        &history.timeline.counted[history.timeline.counted.partition_point(|counted| counted.start < span.start)..];
    let mut ticked = 0.0;
    let mut counted = 0.0;
    for count in later.iter().take_while(|count| count.end <= span.end).filter(|count| !count.is_lower_bound) {
        if history.timeline.covered(count.start..count.end) == count.end - count.start {
            ticked += history.samples.allocated(count.start..count.end);
            counted += count.bytes as f64;
        }
    }
    (ticked, counted)
}
