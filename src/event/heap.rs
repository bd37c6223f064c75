//! The heap: sampled objects, collections, and what the collections did to the samples.

use super::{Nanos, SampleId, StackId, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heap {
    Small,
    Large,
    Pinned,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub id: SampleId,
    pub time: Nanos,
    pub thread: u64,
    pub heap: Heap,
    /// The object's own bytes; zero where the runtime is too old to say.
    pub size: u64,
    /// The allocated bytes that this sample stands for.
    pub weight: f64,
    pub stack: Option<StackId>,
    pub ty: TypeId,
}

impl Sample {
    /// Above any real sample (a terabyte), and low enough that sums cannot overflow.
    pub const MAX_WEIGHT: f64 = 1e12;
}

/// Bytes in generations 0, 1 and 2, the large heap and the pinned heap, as the collector counts them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HeapSizes {
    /// After the collection, free space between objects included.
    pub size: [u64; 5],
    /// Found alive by the collection, in the generations that it examined.
    pub promoted: [u64; 5],
}

impl HeapSizes {
    pub fn total(&self) -> u64 {
        self.size.iter().fold(0, |sum, &size| sum.saturating_add(size))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Collection {
    pub number: u32,
    pub generation: u8,
    /// The runtime's own code; see [`Collection::reason_name`].
    pub reason: u32,
    pub background: bool,
    /// Cinder triggered it.
    pub induced: bool,
    pub start: Nanos,
    pub end: Nanos,
    /// How long the program stood still, over all of this collection's pauses.
    pub pause: Option<Nanos>,
    /// The part of the pause spent reporting survivors to Cinder.
    pub added_pause: Nanos,
    pub heap: Option<HeapSizes>,
    pub committed: Option<u64>,
}

impl Collection {
    pub fn is_full(&self) -> bool {
        self.generation == 2
    }

    /// The bytes in live objects, which only a full collection knows.
    pub fn live(&self) -> Option<u64> {
        let HeapSizes { size, mut promoted } = self.heap.filter(|_| self.is_full())?;
        // A background collection leaves the young generations' figures as an earlier collection set them.
        if self.background {
            [promoted[0], promoted[1]] = [0, size[1]];
        }
        Some(promoted.into_iter().fold(0, u64::saturating_add))
    }

    pub fn reason_name(&self) -> &'static str {
        match self.reason {
            _ if self.induced => "induced by Cinder",
            0 => "small allocation",
            1 | 7 => "induced",
            2 | 9 | 12 | 13 => "low memory",
            4 => "large allocation",
            5 | 6 => "out of space",
            10 => "induced, compacting",
            _ => "other",
        }
    }
}

/// What became of samples at one moment. Each list is in ascending order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fates {
    pub time: Nanos,
    /// Came through a collection for the first time.
    pub survived: Vec<SampleId>,
    /// Came through a full collection for the first time.
    pub tenured: Vec<SampleId>,
    pub died: Vec<SampleId>,
    /// Can no longer be followed: neither alive nor dead.
    pub unknown: Vec<SampleId>,
    /// Events were lost, so the deaths reported from this time on are withdrawn.
    pub doubt_since: Option<Nanos>,
    /// This was a full collection, and its survivors were reported.
    pub full: bool,
}

/// The bytes that were allocated between two blocking collections, by the collector's own count. It needs no samples,
/// so it holds through their gaps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counted {
    pub start: Nanos,
    pub end: Nanos,
    pub bytes: u64,
    /// A background collection ran meanwhile, and what it freed is missing from the count.
    pub is_lower_bound: bool,
}
