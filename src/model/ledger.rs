//! Running totals for each site, with checkpoints to seek by. They do not depend on names, so late names leave them be.

use super::{History, SiteId, Step};
use crate::event::Nanos;

/// All checkpoints together stay under this many bytes; past it, every other one is dropped.
const CHECKPOINT_MEMORY: usize = 64 << 20;
const FIRST_SPACING: usize = if cfg!(test) { 64 } else { 1 << 15 };

/// Sampled bytes. A difference is kept in the same type, wrapped around.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub samples: u64,
    pub allocated: u64,
    /// Not known to be gone.
    pub live: u64,
    /// Live, and came through a collection.
    pub survived: u64,
    /// Live, and came through a full collection.
    pub tenured: u64,
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        self.samples = self.samples.wrapping_add(other.samples);
        self.allocated = self.allocated.wrapping_add(other.allocated);
        self.live = self.live.wrapping_add(other.live);
        self.survived = self.survived.wrapping_add(other.survived);
        self.tenured = self.tenured.wrapping_add(other.tenured);
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    /// Everything before this time is counted.
    until: Nanos,
    births: usize,
    changes: usize,
    pub sites: Vec<Tally>,
    live_by_type: Vec<u64>,
    /// The most live bytes that one type has had. No path's ridge has been higher.
    pub peak: u64,
}

pub struct Ledger {
    pub totals: Totals,
    checkpoints: Vec<Totals>,
    /// Births and changes between checkpoints.
    spacing: usize,
}

impl Default for Ledger {
    fn default() -> Self {
        Self { totals: Totals::default(), checkpoints: Vec::new(), spacing: FIRST_SPACING }
    }
}

impl Ledger {
    /// The history changed at `time`. Gives whether that undid totals already counted.
    pub fn forget(&mut self, time: Nanos) -> bool {
        self.checkpoints.truncate(self.checkpoints.partition_point(|checkpoint| checkpoint.until <= time));
        let undone = self.totals.until > time;
        if undone {
            self.totals = self.checkpoints.last().cloned().unwrap_or_default();
        }
        undone
    }

    pub fn seek(&mut self, history: &History, until: Nanos) {
        let best = self.checkpoints[..self.checkpoints.partition_point(|checkpoint| checkpoint.until <= until)].last();
        if self.totals.until > until || best.is_some_and(|best| best.until > self.totals.until) {
            self.totals = best.cloned().unwrap_or_default();
        }
        self.advance(history, until, |_, _| {});
    }

    /// Counts everything before `until`, and tells `counted` of each difference.
    pub fn advance(&mut self, history: &History, until: Nanos, mut counted: impl FnMut(SiteId, &Tally)) {
        self.totals.sites.resize(history.definitions.sites.len(), Tally::default());
        self.totals.live_by_type.resize(history.definitions.types.len(), 0);
        loop {
            let birth = history.samples.births.get(self.totals.births).map(|&id| &history.samples.lives[id as usize]);
            let change = history
                .samples
                .changes
                .get(self.totals.changes)
                .filter(|change| birth.is_none_or(|birth| change.time < birth.born));
            let Some(time) =
                change.map(|change| change.time).or(birth.map(|birth| birth.born)).filter(|&time| time < until)
            else {
                break;
            };
            if time >= self.totals.until {
                self.totals.until = time;
                self.checkpoint();
            }
            let Some(life) = change.map(|change| &history.samples.lives[change.sample as usize]).or(birth) else {
                break;
            };
            let bytes = life.weight.round() as u64;
            let gone = |counted: bool| if counted { bytes.wrapping_neg() } else { 0 };
            let difference = match change.map(|change| change.step) {
                None if life.inherited => Tally { live: bytes, ..Tally::default() },
                None => Tally { samples: 1, allocated: bytes, live: bytes, ..Tally::default() },
                Some(Step::Survived) => Tally { survived: bytes, ..Tally::default() },
                Some(Step::Tenured) => Tally { tenured: bytes, ..Tally::default() },
                Some(Step::Left) => Tally {
                    live: gone(true),
                    survived: gone(life.survived_by(time)),
                    tenured: gone(life.tenured_by(time)),
                    ..Tally::default()
                },
            };
            let totals = &mut self.totals;
            *if change.is_some() { &mut totals.changes } else { &mut totals.births } += 1;
            totals.until = time + 1;
            totals.sites[life.site.index()].add(&difference);
            let of_type = &mut totals.live_by_type[history.definitions.sites[life.site.index()].ty.index()];
            *of_type = of_type.wrapping_add(difference.live);
            totals.peak = totals.peak.max(*of_type);
            counted(life.site, &difference);
        }
        self.totals.until = until;
    }

    fn checkpoint(&mut self) {
        let steps = |totals: &Totals| totals.births + totals.changes;
        if steps(&self.totals) < self.checkpoints.last().map_or(0, steps) + self.spacing.max(self.totals.sites.len()) {
            return;
        }
        self.checkpoints.push(self.totals.clone());
        if self.checkpoints.iter().map(|totals| size_of_val(totals.sites.as_slice())).sum::<usize>() > CHECKPOINT_MEMORY
        {
            let mut keep = true;
            self.checkpoints.retain(|_| {
                keep = !keep;
                keep
            });
            self.spacing = 2 * self.spacing.max(self.totals.sites.len());
        }
    }
}
