//! The figures of a span that need no table: its rate, collections, gaps and overhead.

use std::ops::Range;

use super::format;
use super::gaps::{self, Total};
use crate::event::{Collection, GapCause, Nanos, Survivors, Usage, seconds};
use crate::model::History;

pub struct Summary<'a> {
    pub span: Range<Nanos>,
    /// The time in which allocations were sampled.
    pub covered: Nanos,
    pub events_lost: u64,
    pub collections: &'a [Collection],
    /// How many of the history's come before those.
    earlier: usize,
    /// The readings at the two ends.
    pub usage: Option<(Usage, Usage)>,
    pub total: Option<Total>,
    /// Over the whole span, gaps included.
    pub bytes_per_s: Option<f64>,
}

impl<'a> Summary<'a> {
    pub fn new(history: &'a History, span: Range<Nanos>) -> Self {
        let collections = history.timeline.collections_until(span.end);
        let earlier = collections.partition_point(|collection| collection.end < span.start);
        let last_gap = if span.end >= history.timeline.duration { Nanos::MAX } else { span.end };
        let lost = history
            .timeline
            .gaps(span.start)
            .take_while(|gap| gap.start <= last_gap)
            .filter(|gap| gap.cause == GapCause::Lost);
        let before = history.timeline.usage_until(span.start).last().or(history
            .timeline
            .usage
            .first()
            .filter(|_| history.timeline.start > 0));
        let covered = history.timeline.covered(span.clone());
        let before = before.copied().unwrap_or_default();
        let total = gaps::total(history, &span);
        let length = span.end.saturating_sub(span.start.max(history.timeline.start));
        Self {
            covered,
            total,
            events_lost: lost.map(|gap| gap.events).sum(),
            collections: &collections[earlier..],
            earlier,
            usage: history.timeline.usage_until(span.end).last().map(|&last| (before, last)),
            bytes_per_s: total.map(|total| total.bytes / seconds(length)),
            span,
        }
    }

    pub fn collection_indexes(&self) -> Range<usize> {
        self.earlier..self.earlier + self.collections.len()
    }

    pub fn duration(&self) -> Nanos {
        self.span.end - self.span.start
    }

    /// The share of the span in which allocations were sampled.
    pub fn coverage(&self) -> f64 {
        if self.covered < self.duration() { self.covered as f64 / self.duration() as f64 } else { 1.0 }
    }

    /// How the figures came to be of the whole span, if not all of it was sampled.
    pub fn scaling(&self) -> Option<String> {
        let by = if self.total.is_some_and(|total| total.is_counted) { "by the collector's counts" } else { "by time" };
        let share = format::percent(100.0 * self.coverage());
        (self.coverage() < 1.0).then(|| format!("sampling covered {share} of the time, and is scaled up {by}"))
    }

    pub fn by_generation(&self) -> [u64; 3] {
        [0, 1, 2].map(|generation| {
            self.collections.iter().filter(|collection| collection.generation == generation).count() as u64
        })
    }

    pub fn overhead_percent(&self) -> Option<f64> {
        self.usage.and_then(|(before, last)| last.percent_since(&before))
    }

    /// What reporting survivors added to the target's own pauses, and the pauses of the collections that Cinder caused.
    pub fn added_pause(&self) -> Nanos {
        let added = |collection: &Collection| {
            if collection.induced { collection.pause.unwrap_or(0) } else { collection.added_pause }
        };
        let paused = |usage: Usage| usage.added_pause.saturating_add(usage.induced_pause);
        // The readings also have the pauses for sampling the CPU, but are only taken now and then.
        let read = self.usage.map_or(0, |(before, last)| paused(last).saturating_sub(paused(before)));
        self.collections.iter().map(added).fold(0, Nanos::saturating_add).max(read)
    }

    /// Cinder's own share of one core.
    pub fn own_cpu_percent(&self) -> Option<f64> {
        let (before, last) = self.usage.filter(|(before, last)| last.time > before.time)?;
        Some(
            100.0 * last.own_cpu?.saturating_sub(before.own_cpu.unwrap_or(0)) as f64 / (last.time - before.time) as f64,
        )
    }
}

/// Why objects are not being followed, if they are not.
pub fn survivors_off(survivors: Survivors) -> Option<String> {
    Some(match survivors {
        Survivors::On => return None,
        Survivors::Declined => "as asked".into(),
        Survivors::PauseTooLong(pause) => {
            format!("they would add about {} to each full collection", format::span(pause))
        }
        Survivors::OverBudget => "following them would not fit the overhead budget".into(),
        Survivors::NotInTrace => "the trace has no survivor ranges".into(),
    })
}
