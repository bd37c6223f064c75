//! Counts the bytes that were allocated between collections, from the collector's own sizes of its generations.
//!
//! New objects go into generation 0, the large heap or the pinned heap, and only a collection takes any out. So what
//! those three hold before a collection, less what they held after the one before, was allocated in between.

use std::collections::BTreeMap;

use super::payload::{Gc, NewSpace};
use crate::event::{Counted, Nanos};

#[derive(Default)]
pub struct Counter {
    /// The number of the blocking collection that is under way, and what each of the heaps has said of it.
    open: Option<u32>,
    heaps: BTreeMap<u32, NewSpace>,
    /// When the last one ended, and what it left.
    last: Option<(Nanos, u64)>,
    background: Option<u32>,
    /// A background collection has been under way since the last blocking one.
    swept: bool,
}

impl Counter {
    /// Takes the collector's events in time order, each perhaps twice in a row.
    pub fn step(&mut self, time: Nanos, event: &Gc) -> Option<Counted> {
        match *event {
            Gc::Start { number, background: true, .. } => {
                self.background = Some(number);
                self.swept = true;
            }
            Gc::Start { number, .. } if self.open != Some(number) => {
                self.open = Some(number);
                self.heaps.clear();
            }
            Gc::NewSpace { heap, space } if self.open.is_some() => _ = self.heaps.insert(heap, space),
            Gc::End { number } if self.background == Some(number) => self.background = None,
            Gc::End { number } if self.open == Some(number) => return self.end(time),
            _ => {}
        }
        None
    }

    fn end(&mut self, time: Nanos) -> Option<Counted> {
        self.open = None;
        let is_lower_bound = std::mem::replace(&mut self.swept, self.background.is_some());
        if self.heaps.is_empty() {
            self.last = None;
            return None;
        }
        let before = self.heaps.values().map(|space| space.before).fold(0, u64::saturating_add);
        let after = self.heaps.values().map(|space| space.after).fold(0, u64::saturating_add);
        let (start, left) = self.last.replace((time, after))?;
        Some(Counted { start: start.min(time), end: time, bytes: before.saturating_sub(left), is_lower_bound })
    }

    /// A collection may have been missed, so counting starts again after the next.
    pub fn lose(&mut self) {
        self.open = None;
        self.last = None;
    }
}
