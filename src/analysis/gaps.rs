//! Estimates what was allocated while nothing was sampled, and weighs the samples so that they stand for it too.
//!
//! Under a budget, sampling stops when it has cost too much, so gaps fall on a program's bursts. The rate within the
//! windows is then too low, and the bursts' share too small. The collector's own counts go on through a gap. They give
//! the total, and also how fast each unseen stretch was. Its bytes are given to the samples that were taken at about
//! that rate, and near that time, since those are the likeliest to have been the same work.
//!
//! A recording without counts is scaled by time alone, and nothing bounds what it missed.

use std::ops::Range;

use crate::event::{Counted, MILLISECOND, Nanos, SECOND, seconds};
use crate::model::{History, Timeline};

/// Shorter counts say more about the collector's timing than about the program's rate.
const SHORTEST_FOR_A_RATE: Nanos = 5 * MILLISECOND;
/// The sampled time is cut into slices with a rate each, of at least this length and this many samples.
const SLICE_LENGTH: Nanos = 25 * MILLISECOND;
const SLICE_SAMPLES: u32 = 16;
/// Unseen bytes go to samples from the same part of the recording, of about this length.
const NEIGHBOURHOOD: Nanos = 30 * SECOND;
/// Rates are classed by powers of two. Sampling can slow a program to under half, so this many on either side are alike.
const ALIKE: usize = 1;
/// Each class further off counts for this much of the one before.
const FALL_OFF: f64 = 1.0 / 16.0;
const CLASSES: usize = 48;

/// All that was allocated in a span.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Total {
    pub bytes: f64,
    /// The part that samples stand for by themselves.
    pub sampled: f64,
    /// The part that is a guess from the mean rate, and the most that the gaps could hold beyond the estimate.
    pub guessed: f64,
    pub at_most_more: Option<f64>,
    /// The collector's counts went into it.
    pub is_counted: bool,
}

/// A count's share of the time that was not sampled.
struct Unseen {
    end: Nanos,
    length: Nanos,
    /// The count less the samples, which chance can make negative.
    bytes: f64,
    is_lower_bound: bool,
}

fn counts_in<'a>(timeline: &'a Timeline, span: &Range<Nanos>) -> &'a [Counted] {
    let later = &timeline.counted[timeline.counted.partition_point(|counted| counted.end <= span.start)..];
    &later[..later.partition_point(|counted| counted.start < span.end)]
}

fn unsampled_time(timeline: &Timeline, span: Range<Nanos>) -> Nanos {
    span.end.saturating_sub(span.start.max(timeline.start)) - timeline.covered(span)
}

fn unseen(history: &History, span: &Range<Nanos>) -> Vec<Unseen> {
    let mut all = Vec::new();
    for counted in counts_in(&history.timeline, span) {
        let end = counted.end.min(span.end);
        let length = unsampled_time(&history.timeline, counted.start.max(span.start)..end);
        if length > 0 {
            let missing = counted.bytes as f64 - history.samples.allocated(counted.start..counted.end);
            let share =
                length as f64 / unsampled_time(&history.timeline, counted.start..counted.end).max(length) as f64;
            all.push(Unseen { end, length, bytes: missing * share, is_lower_bound: counted.is_lower_bound });
        }
    }
    all
}

/// Unknown for a span in which nothing was sampled or counted.
pub fn total(history: &History, span: &Range<Nanos>) -> Option<Total> {
    let sampled = history.samples.allocated(span.start..span.end + 1);
    let covered = history.timeline.covered(span.clone());
    let unsampled = unsampled_time(&history.timeline, span.clone());
    if unsampled == 0 {
        let whole = Total { bytes: sampled, sampled, guessed: 0.0, at_most_more: Some(0.0), is_counted: false };
        return (covered > 0).then_some(whole);
    }
    let counts = counts_in(&history.timeline, span);
    let rate =
        |counted: &Counted| counted.bytes as f64 / seconds((counted.end - counted.start).max(SHORTEST_FOR_A_RATE));
    let peak_rate = counts.iter().map(rate).fold(0.0, f64::max);
    let sampled_rate = sampled / seconds(covered.max(1));
    let mut known_time = covered;
    let mut known = 0.0;
    let mut guessed = 0.0;
    let mut at_most_more = 0.0;
    for part in unseen(history, span) {
        known_time += part.length;
        known += part.bytes;
        if part.is_lower_bound {
            let guess = (sampled_rate * seconds(part.length) - part.bytes).max(0.0);
            guessed += guess;
            at_most_more += (peak_rate * seconds(part.length) - part.bytes - guess).max(0.0);
        }
    }
    if known_time == 0 {
        return None;
    }
    let known = sampled + known.max(0.0);
    let uncounted = seconds((covered + unsampled).saturating_sub(known_time));
    let mut guess = (known + guessed) / seconds(known_time) * uncounted;
    if let Some(largest) = counts.iter().map(|counted| counted.bytes).max() {
        // Before the first count and after the last, much more than a usual count's bytes would have caused a collection.
        let most = (peak_rate * uncounted).min(4.0 * largest as f64);
        at_most_more += (most - guess).max(0.0);
        if history.timeline.losses.is_empty() && history.timeline.is_complete() {
            guess = guess.min(most);
        }
    }
    guessed += guess;
    let is_counted = !counts.is_empty();
    Some(Total {
        bytes: known + guessed,
        sampled,
        guessed,
        at_most_more: is_counted.then_some(at_most_more),
        is_counted,
    })
}

/// What each sample of a span stands for, as a multiple of its own weight.
pub struct Factors {
    /// In order of time. Empty when one factor serves for all.
    slices: Vec<Slice>,
    mean: f64,
}

struct Slice {
    end: Nanos,
    bytes: f64,
    class: usize,
    factor: f64,
}

fn class_of(bytes: f64, length: Nanos) -> usize {
    (((bytes / seconds(length.max(1))) as u64).max(1).ilog2() as usize).min(CLASSES - 1)
}

impl Factors {
    pub fn none() -> Self {
        Self { slices: Vec::new(), mean: 1.0 }
    }

    pub fn of(history: &History, span: &Range<Nanos>) -> Self {
        let Some(total) = total(history, span).filter(|total| total.sampled > 0.0) else { return Self::none() };
        let mut factors = Self { slices: Vec::new(), mean: total.bytes / total.sampled };
        if !total.is_counted {
            return factors;
        }
        factors.slices = slices(history, span);
        let unseen = unseen(history, span);
        let mut unseen = unseen.iter().peekable();
        let parts = ((span.end - span.start) / NEIGHBOURHOOD).max(1);
        let part_of = |slice: &Slice| (slice.end.saturating_sub(span.start) / NEIGHBOURHOOD).min(parts - 1);
        let last_end = factors.slices.last().map(|slice| slice.end);
        for neighbours in factors.slices.chunk_by_mut(|a, b| part_of(a) == part_of(b)) {
            let end = neighbours.last().map(|slice| slice.end);
            let mut missing = [0.0; CLASSES];
            while let Some(part) = unseen.next_if(|part| Some(part.end) <= end || end == last_end) {
                missing[class_of(part.bytes, part.length)] += part.bytes.max(0.0);
            }
            share_out(&missing, neighbours);
        }
        // What was guessed has no rate of its own, and goes to all alike.
        let shared_out: f64 = factors.slices.iter().map(|slice| slice.bytes * slice.factor).sum();
        factors.slices.iter_mut().for_each(|slice| slice.factor *= total.bytes / shared_out);
        factors
    }

    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// Of a sample that was taken at this time.
    pub fn at(&self, time: Nanos) -> f64 {
        self.slices.get(self.slices.partition_point(|slice| slice.end < time)).map_or(self.mean, |slice| slice.factor)
    }
}

fn slices(history: &History, span: &Range<Nanos>) -> Vec<Slice> {
    let mut slices = Vec::new();
    let mut start = span.start;
    let mut end = start;
    let mut bytes = 0.0;
    let mut samples = 0;
    let mut close = |start: Nanos, end: Nanos, bytes: f64| {
        slices.push(Slice { end, bytes, class: class_of(bytes, history.timeline.covered(start..end)), factor: 1.0 });
    };
    for life in history.samples.born_in(span.start..span.end + 1).filter(|life| !life.inherited) {
        let is_full = samples >= SLICE_SAMPLES && end - start >= SLICE_LENGTH;
        // A window that is shorter than a slice is one by itself.
        let follows_gap =
            samples > 0 && life.born - end > SLICE_LENGTH && unsampled_time(&history.timeline, end..life.born) > 0;
        if is_full || follows_gap {
            close(start, end, bytes);
            start = end;
            bytes = 0.0;
            samples = 0;
        }
        end = life.born;
        bytes += life.weight;
        samples += 1;
    }
    close(start, end, bytes);
    slices
}

/// Raises the slices' factors by the bytes that are missing in each class of rate.
fn share_out(missing: &[f64; CLASSES], slices: &mut [Slice]) {
    let likeness = |a: usize, b: usize| (0..a.abs_diff(b).saturating_sub(ALIKE)).fold(1.0, |like, _| like * FALL_OFF);
    let mut sampled = [0.0; CLASSES];
    slices.iter().for_each(|slice| sampled[slice.class] += slice.bytes);
    let mut added = [0.0; CLASSES];
    for (class, &bytes) in missing.iter().enumerate().filter(|(_, bytes)| **bytes > 0.0) {
        let donors: f64 = sampled.iter().enumerate().map(|(donor, bytes)| likeness(class, donor) * bytes).sum();
        for (donor, added) in added.iter_mut().enumerate().filter(|_| donors > 0.0) {
            *added += bytes * likeness(class, donor) / donors;
        }
    }
    slices.iter_mut().for_each(|slice| slice.factor += added[slice.class]);
}
