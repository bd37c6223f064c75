//! Bounds a live session's memory, by forgetting its beginning. The samples still alive from then are kept.

use super::History;
use crate::event::{Nanos, Retention, SampleId};
use crate::model::{Fate, Life};

/// Where a sample is among the lives, once some are gone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Forgotten {
    /// The ids of the first lives.
    kept: Vec<u64>,
    /// The id of the life after those. From it on, ids have no holes.
    next: u64,
}

impl Forgotten {
    pub fn index(&self, SampleId(id): SampleId) -> Option<u32> {
        let later = id.checked_sub(self.next).map(|later| self.kept.len() + later as usize);
        later.or_else(|| self.kept.binary_search(&id).ok()).map(|index| index as u32)
    }

    fn id(&self, index: usize) -> u64 {
        self.kept.get(index).copied().unwrap_or_else(|| self.next + (index - self.kept.len()) as u64)
    }
}

impl History {
    /// The bytes in the lists that grow with time.
    pub fn memory(&self) -> usize {
        let per_life = size_of::<Life>() + size_of::<u32>() + size_of::<f64>();
        let lists = [
            size_of_val(&*self.changes),
            size_of_val(&*self.cpu),
            size_of_val(&*self.collections),
            size_of_val(&*self.usage),
            size_of_val(&*self.footprints),
            size_of_val(&*self.counted),
            size_of_val(&*self.statuses),
            size_of_val(&*self.gaps),
            size_of_val(self.marks.all()),
        ];
        self.lives.len() * per_life + lists.iter().sum::<usize>()
    }

    /// Forgets the older half if the history takes more than `limit` bytes. Gives whether it did.
    pub fn keep_within(&mut self, limit: usize) -> bool {
        if self.memory() <= limit {
            return false;
        }
        self.forget_before(self.start.midpoint(self.duration));
        // Survivors alone can fill the room. The oldest then go too, or this would be done again at every step.
        if self.memory() > limit / 4 * 3 {
            let alive = self.lives.iter().filter(|life| life.inherited && life.fate_at(self.duration) == Fate::Alive);
            self.forgotten_survivors += alive.map(|life| life.weight).sum::<f64>();
            self.keep_lives(|life| !life.inherited);
        }
        true
    }

    fn forget_before(&mut self, start: Nanos) {
        self.start = start;
        self.lives.iter_mut().for_each(|life| life.inherited |= life.born < start);
        self.keep_lives(|life| !life.inherited || life.fate_at(start) == Fate::Alive);
        self.cpu.retain(|run| run.born >= start);
        self.collections.retain(|collection| collection.end >= start);
        self.censuses.retain(|&time| time >= start);
        self.blackouts.retain(|&time| time >= start);
        self.counted.retain(|counted| counted.start >= start);
        self.footprints.retain(|footprint| footprint.time >= start);
        self.gaps.retain(|gap| gap.end >= start);
        self.usage.drain(..self.usage_until(start).len().saturating_sub(1));
        self.statuses.drain(..self.statuses.partition_point(|status| status.time <= start).saturating_sub(1));
        self.marks.forget_before(start);
    }

    fn keep_lives(&mut self, keep: impl Fn(&Life) -> bool) {
        let mut count = 0;
        let dense_from = self.lives.iter().rposition(|life| !keep(life)).map_or(0, |last| last + 1);
        let place = |life| keep(life).then(|| (count, count += 1).0);
        let places: Vec<Option<u32>> = self.lives.iter().map(place).collect();
        let dense_from = dense_from.max(self.forgotten.kept.len());
        let kept = (0..dense_from).filter(|&index| places[index].is_some()).map(|index| self.forgotten.id(index));
        self.forgotten = Forgotten { kept: kept.collect(), next: self.forgotten.id(dense_from) };
        let relocate = |index: &mut u32| places[*index as usize].map(|place| *index = place).is_some();
        self.allocated.truncate(count as usize);
        self.lives.retain(keep);
        for list in [&mut self.births, &mut self.tenured, &mut self.huge] {
            list.retain_mut(relocate);
        }
        self.changes.retain_mut(|change| relocate(&mut change.sample));
        let mut sum = 0.0;
        for (allocated, life) in self.allocated.iter_mut().zip(self.births.iter().map(|&id| &self.lives[id as usize])) {
            sum += if life.inherited { 0.0 } else { life.weight };
            *allocated = sum;
        }
        if let Some(mut retention) = self.retention.take() {
            self.renumber(&mut retention, |_, id| places[id.index()]);
            self.retention = Some(retention);
        }
    }

    pub(super) fn renumber(&self, retention: &mut Retention, index: impl Fn(&Self, SampleId) -> Option<u32>) {
        for chain in &mut retention.chains {
            chain.samples.retain_mut(|id| index(self, *id).map(|index| id.0 = index.into()).is_some());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::simulation::{Allocator, Simulation};

    #[test]
    fn what_is_kept_equals_the_whole_historys_end_and_its_survivors() {
        let allocators = Allocator::garbage().into_iter().chain([Allocator::leak()]).collect();
        let events = Simulation { allocators, seconds: 60, ..Simulation::default() }.events();
        let whole = History::from_iter(events.clone());
        let mut bounded = History::default();
        for batch in events.chunks(500) {
            bounded.extend(batch.to_vec());
            bounded.keep_within(400_000);
            assert!(bounded.memory() <= 400_000);
        }
        let (start, end) = (bounded.start, bounded.duration);
        let from_start = |history: &History| -> Vec<_> {
            let lives =
                history.born_in(0..end + 1).filter(|life| life.born >= start || life.fate_at(start) == Fate::Alive);
            lives.map(|life| (life.born, life.site, life.left(), life.tenured_by(end))).collect()
        };
        assert!(start > end / 2 && from_start(&bounded) == from_start(&whole));
        assert_eq!(bounded.allocated(0..end), whole.allocated(start..end));
        assert_eq!(bounded.forgotten_survivors, 0.0);
    }

    #[test]
    fn survivors_that_have_to_go_too_are_counted_and_told_of() {
        let leak = Allocator::new("App.Keep", "App.Row", |_| 100.0, |_, _| f64::INFINITY);
        let events = Simulation { allocators: vec![leak], seconds: 60, ..Simulation::default() }.events();
        let mut bounded = History::default();
        for batch in events.chunks(100) {
            bounded.extend(batch.to_vec());
            bounded.keep_within(200_000);
        }
        let kept: f64 = bounded.lives.iter().map(|life| life.weight).sum();
        assert!(bounded.forgotten_survivors > 0.0);
        assert_eq!(kept + bounded.forgotten_survivors, 6000.0 * crate::event::simulation::WEIGHT);
        assert!(crate::analysis::warnings::warnings(&bounded)[0].contains("old survivors"));
    }
}
