//! Forgets old samples. Later events still name samples by id, so the places of those that stay are remembered.

use super::Samples;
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

impl Samples {
    /// The bytes in the lists that grow with time.
    pub fn memory(&self) -> usize {
        let per_life = size_of::<Life>() + size_of::<u32>() + size_of::<f64>();
        self.lives.len() * per_life + size_of_val(&*self.changes) + size_of_val(&*self.cpu)
    }

    /// Those still alive at `start` are kept, as inherited.
    pub fn forget_before(&mut self, start: Nanos) {
        self.lives.iter_mut().for_each(|life| life.inherited |= life.born < start);
        self.keep_lives(|life| !life.inherited || life.fate_at(start) == Fate::Alive);
        self.cpu.retain(|run| run.born >= start);
        self.censuses.retain(|&time| time >= start);
        self.blackouts.retain(|&time| time >= start);
    }

    /// Forgets the inherited samples too, and counts those that were alive `now`.
    pub fn forget_inherited(&mut self, now: Nanos) {
        let alive = self.lives.iter().filter(|life| life.inherited && life.fate_at(now) == Fate::Alive);
        self.forgotten_survivors += alive.map(|life| life.weight).sum::<f64>();
        self.keep_lives(|life| !life.inherited);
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
