//! Follows each sampled object's address through collections.
//!
//! The runtime never reports a death. It reports the ranges that survived, and a sample that a collection examined but
//! left out of them is dead.
//!
//! That makes every mistake permanent. A sample whose move is missed keeps a stale address, and the next collection
//! finds nothing there and calls it dead. So the tracker judges only by a census that it has seen whole, and when one may
//! have been missed it gives up on every live sample rather than guess. It also looks each sample up once, by its
//! address from before the collection, because one range's destination can be another's source.

use super::collections::Census;
use super::losses::LOSS_MARGIN;
use super::payload::Allocation;
use crate::event::{Event, Fates, Heap, Mode, Nanos, SampleId};

/// `AllocationTick` overstates a large object's size by up to this much.
const SIZE_ERROR: u64 = 32;

struct Followed {
    id: SampleId,
    /// `None` for a sample whose news came after that of a collection which may have moved it.
    address: Option<u64>,
    born: Nanos,
    heap: Heap,
    survived: bool,
    tenured: bool,
}

#[derive(Default)]
pub struct Tracker {
    live: Vec<Followed>,
    /// The start, end and time of each object sampled during a background collection, which may reuse swept memory.
    newcomers: Vec<(u64, u64, Nanos)>,
    /// The ranges of passes that began before this may be incomplete. `None` while survivors are off.
    trusted_from: Option<Nanos>,
    last_census: Nanos,
}

impl Tracker {
    pub fn switch(&mut self, time: Nanos, on: bool) {
        self.trusted_from = on.then(|| self.trusted_from.unwrap_or(time));
    }

    /// Whether an event of the collector at `time` comes too late for a census that needed it.
    pub fn already_judged(&self, time: Nanos) -> bool {
        self.trusted_from.is_some() && time < self.last_census
    }

    pub fn add(&mut self, id: SampleId, born: Nanos, object: &Allocation, in_background: bool) {
        let address = Some(object.address).filter(|&address| address != 0 && born >= self.last_census);
        if let Some(address) = address.filter(|_| in_background) {
            let size = if object.heap == Heap::Small { object.size } else { object.size.saturating_sub(SIZE_ERROR) };
            self.newcomers.push((address, address.saturating_add(size), born));
        }
        // Full mode's heap is a guess from the object's size, so there its address alone says which collections examine it.
        let heap = if object.mode == Mode::Full { Heap::Small } else { object.heap };
        self.live.push(Followed { id, address, born, heap, survived: false, tenured: false });
    }

    /// Where each live sample is now.
    pub fn places(&self) -> Vec<(SampleId, u64)> {
        self.live.iter().filter_map(|sample| Some((sample.id, sample.address?))).collect()
    }

    pub fn judge(&mut self, time: Nanos, mut census: Census, out: &mut Vec<Event>) {
        self.last_census = census.stopped;
        if !census.reported || self.trusted_from.is_none_or(|from| census.proves_before.max(1) < from) {
            return self.give_up(time, None, out);
        }
        census.ranges.sort_unstable_by_key(|range| range.start);
        census.spared.sort_unstable();
        self.newcomers.sort_unstable();
        let moved = census.ranges.iter().filter(|range| !census.full && range.destination != range.start);
        let mut landed: Vec<_> =
            moved.map(|range| (range.destination, range.destination.saturating_add(range.length))).collect();
        landed.sort_unstable();

        let mut fates = Fates { time, full: census.full, ..Default::default() };
        self.live.retain_mut(|sample| {
            if sample.born > census.stopped {
                return true;
            }
            let Some(address) = sample.address else {
                fates.unknown.push(sample.id);
                return false;
            };
            let overwritten =
                covering(&self.newcomers, address, |new| (new.0, new.1)).is_some_and(|new| new.2 > sample.born);
            let examined = census.full
                || (sample.heap == Heap::Small && covering(&census.spared, address, |&span| span).is_none());
            let alive = if overwritten {
                false
            } else if !examined {
                covering(&landed, address, |&span| span).is_none()
            } else if let Some(range) =
                covering(&census.ranges, address, |range| (range.start, range.start.saturating_add(range.length)))
            {
                sample.address = Some(range.destination.wrapping_add(address - range.start));
                if sample.born < census.proves_before {
                    if !std::mem::replace(&mut sample.survived, true) {
                        fates.survived.push(sample.id);
                    }
                    fates
                        .tenured
                        .extend((census.full && !std::mem::replace(&mut sample.tenured, true)).then_some(sample.id));
                }
                true
            } else {
                false
            };
            if !alive {
                fates.died.push(sample.id);
            }
            alive
        });
        self.newcomers.clear();
        out.push(Event::Fates(fates));
    }

    /// Events were lost after `since`: no live sample's address is sure any more, nor are the recent deaths.
    pub fn lose(&mut self, time: Nanos, since: Nanos, out: &mut Vec<Event>) {
        let doubt = self.trusted_from.map(|_| since.saturating_sub(LOSS_MARGIN));
        self.trusted_from = self.trusted_from.map(|_| time);
        self.give_up(time, doubt, out);
    }

    fn give_up(&mut self, time: Nanos, doubt_since: Option<Nanos>, out: &mut Vec<Event>) {
        self.newcomers.clear();
        let unknown: Vec<_> = self.live.drain(..).map(|sample| sample.id).collect();
        if !unknown.is_empty() || doubt_since.is_some() {
            out.push(Event::Fates(Fates { time, unknown, doubt_since, ..Default::default() }));
        }
    }
}

/// The one of `sorted` whose span holds `address`.
fn covering<T>(sorted: &[T], address: u64, span: impl Fn(&T) -> (u64, u64)) -> Option<&T> {
    sorted[..sorted.partition_point(|item| span(item).0 <= address)].last().filter(|item| address < span(item).1)
}
