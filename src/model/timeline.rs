//! What happened to the process and to the capture, apart from samples: collections, readings, marks and gaps.

use std::collections::BTreeMap;
use std::ops::Range;

use super::marks::Marks;
use super::sorted::insert;
use crate::event::{Collection, Counted, Ending, Footprint, Gap, GapCause, LossCause, Nanos, Status, Usage};

/// Every list is in order of time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    /// What came before was left out, but for the samples that were still alive.
    pub start: Nanos,
    /// How far the capture has got.
    pub duration: Nanos,
    pub ending: Option<Ending>,
    pub collections: Vec<Collection>,
    pub marks: Marks,
    /// By end. Budget gaps are here once they are over; see [`Self::gaps`].
    gaps: Vec<Gap>,
    pub statuses: Vec<Status>,
    pub usage: Vec<Usage>,
    pub footprints: Vec<Footprint>,
    /// They do not overlap.
    pub counted: Vec<Counted>,
    /// How many events were lost for each cause, where the capture knew it.
    pub losses: BTreeMap<LossCause, u64>,
    unsampled_since: Option<Nanos>,
}

impl Timeline {
    /// Notes that the capture has got at least this far.
    pub(super) fn reach(&mut self, time: Nanos) {
        self.duration = self.duration.max(time);
    }

    pub(super) fn add_collection(&mut self, collection: Collection) {
        self.reach(collection.end);
        insert(&mut self.collections, collection, |collection| collection.end);
    }

    pub(super) fn add_gap(&mut self, gap: Gap) {
        insert(&mut self.gaps, gap, |gap| gap.end);
    }

    /// A count that overlaps an earlier one is left out, so that no byte is counted twice.
    pub(super) fn add_counted(&mut self, counted: Counted) {
        if self.counted.last().map_or(self.start, |last| last.end) <= counted.start {
            self.counted.push(counted);
        }
    }

    pub(super) fn add_status(&mut self, status: Status) {
        if !status.sampling {
            self.unsampled_since.get_or_insert(status.time);
        } else if let Some(start) = self.unsampled_since.take() {
            self.add_gap(Gap { start, end: status.time.max(start), cause: GapCause::Budget, events: 0 });
        }
        insert(&mut self.statuses, status, |status| status.time);
    }

    /// The gaps that end after `time`, the one still open included.
    pub fn gaps(&self, time: Nanos) -> impl Iterator<Item = Gap> {
        let open = self.unsampled_since.map(|start| Gap {
            start,
            end: self.duration.max(start),
            cause: GapCause::Budget,
            events: 0,
        });
        self.gaps[self.gaps.partition_point(|gap| gap.end < time)..].iter().copied().chain(open)
    }

    /// How much of `span` allocations were being sampled.
    pub fn covered(&self, span: Range<Nanos>) -> Nanos {
        let span = span.start.max(self.start)..span.end;
        let blind =
            self.gaps(span.start).filter(|gap| gap.cause != GapCause::Lost).take_while(|gap| gap.start < span.end);
        let blind: Nanos = blind.map(|gap| gap.end.min(span.end).saturating_sub(gap.start.max(span.start))).sum();
        span.end.saturating_sub(span.start).saturating_sub(blind)
    }

    pub fn span(&self) -> Range<Nanos> {
        self.start..self.duration
    }

    pub fn is_complete(&self) -> bool {
        self.ending != Some(Ending::CutOff) && self.gaps.iter().all(|gap| gap.cause != GapCause::Damage)
    }

    /// What keeps the span from being all of what happened in it, if anything does.
    pub fn shortfall(&self, span: &Range<Nanos>) -> Option<&'static str> {
        let is_damaged = self.gaps(span.start).any(|gap| gap.cause == GapCause::Damage && gap.start <= span.end);
        match self.ending.filter(|_| span.end >= self.duration) {
            _ if is_damaged => Some("the file is damaged"),
            None | Some(Ending::Stopped | Ending::TargetExited) => None,
            Some(Ending::CutOff) => Some("the file is cut off"),
            Some(Ending::TargetDied) => Some("the target crashed or was killed"),
            Some(Ending::TargetOutOfMemory) => Some("the target was killed for memory"),
            Some(Ending::TargetReplaced) => Some("the target replaced itself with another program"),
            Some(Ending::OutputFailed) => Some("the recording stopped when its output failed"),
            Some(Ending::CaptureFailed) => Some("the recording stopped when Cinder could not go on"),
        }
    }

    pub fn status_at(&self, time: Nanos) -> Option<&Status> {
        self.statuses[..self.statuses.partition_point(|status| status.time <= time)].last()
    }

    pub fn collections_until(&self, time: Nanos) -> &[Collection] {
        &self.collections[..self.collections.partition_point(|collection| collection.end <= time)]
    }

    pub fn usage_until(&self, time: Nanos) -> &[Usage] {
        &self.usage[..self.usage.partition_point(|usage| usage.time <= time)]
    }

    /// The bytes in its lists.
    pub(super) fn memory(&self) -> usize {
        size_of_val(&*self.collections)
            + size_of_val(&*self.usage)
            + size_of_val(&*self.footprints)
            + size_of_val(&*self.counted)
            + size_of_val(&*self.statuses)
            + size_of_val(&*self.gaps)
            + size_of_val(self.marks.all())
    }

    /// The last usage and status from before `start` are kept, since they still hold then.
    pub(super) fn forget_before(&mut self, start: Nanos) {
        self.start = start;
        self.collections.retain(|collection| collection.end >= start);
        self.counted.retain(|counted| counted.start >= start);
        self.footprints.retain(|footprint| footprint.time >= start);
        self.gaps.retain(|gap| gap.end >= start);
        self.usage.drain(..self.usage_until(start).len().saturating_sub(1));
        self.statuses.drain(..self.statuses.partition_point(|status| status.time <= start).saturating_sub(1));
        self.marks.forget_before(start);
    }
}
