//! Predicts the pauses that Cinder can cause, from the size of the heap and the pauses measured so far.

use crate::event::{Collection, MILLISECOND, Nanos};
use crate::target::Target;

/// The most that `--survivors auto` adds to one collection.
pub const PAUSE_BUDGET: Nanos = 50 * MILLISECOND;
/// Nanoseconds per byte of small objects until this target has shown its own: 100 ms and 1 s a gigabyte.
const TYPICAL_WALK: f64 = 0.1;
const TYPICAL_COLLECTION: f64 = 1.0;
/// On a smaller heap, a long pause says more about the scheduler than about the heap.
const MEASURABLE_HEAP: u64 = 64 << 20;

/// Nanoseconds to list a byte of 24-byte objects, on a slow virtual machine. A quick one takes a quarter.
const LISTING: f64 = 15.0;

/// In bytes. How many objects a heap has is not known until they are listed.
pub struct SnapshotNeeds {
    /// The list of a heap of the smallest objects.
    pub whole_list: u64,
    /// With less than these, in the target and in Cinder, even a heap of usual objects would not fit.
    pub least_buffer: u64,
    pub least_graph: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast {
    /// Bytes in generations 0 to 2; until a collection says, all resident memory. Large objects are few and cost little.
    heap: u64,
    pub heap_is_known: bool,
    walk_rate: f64,
    /// What the latest blocking collection spent on ranges, which follows fragmentation more than size.
    blocking_walk: Nanos,
    collection_rate: f64,
    /// .NET 8 and 9 collect again when the session that asked for a collection stops.
    pub collections_per_trigger: u64,
}

impl Forecast {
    pub fn new(target: &Target) -> Self {
        Self::sized(target.resident, if target.major_version().is_some_and(|major| major >= 10) { 1 } else { 2 })
    }

    fn sized(heap: u64, collections_per_trigger: u64) -> Self {
        Self {
            heap,
            heap_is_known: false,
            walk_rate: TYPICAL_WALK,
            blocking_walk: 0,
            collection_rate: TYPICAL_COLLECTION,
            collections_per_trigger,
        }
    }

    pub fn of_heap(self, heap: u64) -> Self {
        Self { heap, ..self }
    }

    pub fn learn(&mut self, collection: &Collection) {
        let Some(sizes) = collection.heap else { return };
        (self.heap, self.heap_is_known) = (sizes.size[..3].iter().sum::<u64>().max(1), true);
        let per_byte = |pause: Nanos| pause as f64 / self.heap as f64;
        if collection.is_full() && !collection.background {
            self.collection_rate = collection.pause.map_or(self.collection_rate, per_byte);
        }
        if self.heap >= MEASURABLE_HEAP && collection.added_pause > 0 {
            if collection.background {
                self.walk_rate = per_byte(collection.added_pause);
            } else {
                self.blocking_walk = collection.added_pause;
            }
        }
    }

    /// What following survivors adds to a full collection.
    pub fn walk(&self) -> Nanos {
        ((self.walk_rate * self.heap as f64) as Nanos).max(self.blocking_walk)
    }

    /// The pause of a snapshot. The cost is for each object, so this is for a heap of the smallest ones.
    pub fn snapshot(&self) -> Nanos {
        (self.collection() + (LISTING * self.heap as f64) as Nanos) * self.collections_per_trigger
    }

    pub fn snapshot_needs(&self) -> SnapshotNeeds {
        /// The names of types, and the roots.
        const FIXED: u64 = 16 << 20;
        SnapshotNeeds {
            whole_list: FIXED * 4 + 2 * self.heap,
            least_buffer: FIXED + self.heap / 8,
            least_graph: FIXED + self.heap / 4,
        }
    }

    /// What a full collection can add to the target's memory, under a container's limit of this many bytes.
    ///
    /// The collector keeps its heap to three quarters of that limit. When the heap is near that, a forced collection
    /// compacts it, and on the way commits all the rest: 100 MB for a heap of 400 under a limit of 700.
    pub fn collection_needs(&self, limit: u64) -> u64 {
        let heap_limit = limit / 4 * 3;
        let near = heap_limit / 3 * 2;
        let compacting = match self.heap {
            heap if heap < near => 0,
            heap if self.heap_is_known => heap_limit.saturating_sub(heap),
            _ => heap_limit - near,
        };
        compacting.max(self.heap / 16)
    }

    /// The pause of one collection that Cinder triggers.
    pub fn collection(&self) -> Nanos {
        (self.collection_rate * self.heap as f64) as Nanos
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::HeapSizes;

    fn background(small: u64, large: u64, added_pause: Nanos) -> Collection {
        let heap = Some(HeapSizes { size: [0, 0, small, large, 0], ..Default::default() });
        Collection { generation: 2, background: true, added_pause, heap, ..Default::default() }
    }

    #[test]
    fn a_measured_walk_replaces_the_guess_and_scales_with_the_heap() {
        let mut forecast = Forecast::sized(2_000_000_000, 1);
        assert_eq!(forecast.walk(), 200 * MILLISECOND);
        forecast.learn(&background(100_000_000, 1_900_000_000, 0));
        assert_eq!(forecast.walk(), 10 * MILLISECOND);
        forecast.learn(&background(100_000_000, 0, 25 * MILLISECOND));
        forecast.learn(&background(400_000_000, 0, 0));
        assert_eq!(forecast.walk(), 100 * MILLISECOND);
    }

    #[test]
    fn one_slow_pause_on_a_small_heap_is_ignored() {
        let mut forecast = Forecast::sized(0, 1);
        forecast.learn(&background(5_000_000, 0, 80 * MILLISECOND));
        assert!(forecast.walk() < MILLISECOND);
    }
}
