//! What one collection did: the heap before it, and the sampled types that it freed and that came through it.

use rustc_hash::FxHashMap;

use crate::event::{Nanos, TypeId};
use crate::model::{Fate, History, Step};

/// The heap after the collection before, and what was sampled since. Unknown across a gap.
pub fn heap_before(history: &History, index: usize) -> Option<f64> {
    let start = history.timeline.collections[index].start;
    let previous = history
        .timeline
        .collections_until(start)
        .last()
        .filter(|previous| previous.end < history.timeline.collections[index].end)?;
    let whole = history.timeline.gaps(previous.end).next().is_none_or(|gap| gap.start >= start);
    previous.heap.filter(|_| whole).map(|heap| heap.total() as f64 + history.samples.allocated(previous.end..start))
}

/// Types with their bytes, largest first.
pub struct Outcome {
    pub collected: Vec<(TypeId, f64)>,
    /// For the first time; in a full collection, for the first time through a full one.
    pub survived: Vec<(TypeId, f64)>,
}

/// Unknown for a collection whose survivors were not followed.
pub fn outcome(history: &History, index: usize) -> Option<Outcome> {
    let collection = &history.timeline.collections[index];
    let before = |time: Nanos| history.samples.changes.partition_point(|change| change.time < time);
    // A background collection has others inside it, and their changes are their own.
    let is_nested = |time: Nanos| {
        let inner = history.timeline.collections[..index]
            .get(history.timeline.collections[..index].partition_point(|other| other.end < time));
        inner.is_some_and(|inner| inner.start <= time)
    };
    let mut sums = [FxHashMap::<TypeId, f64>::default(), FxHashMap::default()];
    let survival = if collection.is_full() { Step::Tenured } else { Step::Survived };
    for change in history.samples.changes[before(collection.start)..before(collection.end + 1)]
        .iter()
        .filter(|change| !is_nested(change.time))
    {
        let life = &history.samples.lives[change.sample as usize];
        let died = change.step == Step::Left && life.fate_at(change.time) == Fate::Dead;
        if died || change.step == survival {
            *sums[usize::from(!died)].entry(history.definitions.sites[life.site.index()].ty).or_default() +=
                life.weight;
        }
    }
    let [collected, survived] = sums.map(|sums| {
        let mut types: Vec<_> = sums.into_iter().collect();
        types.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        types
    });
    (collected.len() + survived.len() > 0).then_some(Outcome { collected, survived })
}
