//! The samples, and what became of each.

use std::ops::Range;

use super::life::{Change, Fate, Life, NEVER, Step};
use super::sorted::{insert, settle};
use crate::event::{Fates, Nanos, Retention, SampleId};

mod forget;

/// Four times the distance between samples, in bytes.
const SURELY_SAMPLED: u64 = 400_000;

/// Lists of things with a time are in order of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Samples {
    /// In order of sample id. The lists of samples below are indexes into it.
    pub lives: Vec<Life>,
    pub births: Vec<u32>,
    pub changes: Vec<Change>,
    /// The samples that came through a full collection, in order of doing so.
    pub tenured: Vec<u32>,
    /// The samples of objects so large that they were all but sure to be sampled.
    pub huge: Vec<u32>,
    /// The times of the full collections whose survivors are known.
    pub censuses: Vec<Nanos>,
    /// The times at which every live sample's fate became unknown.
    pub blackouts: Vec<Nanos>,
    /// Threads found running managed code, each weighing nanoseconds.
    pub cpu: Vec<Life>,
    /// The latest snapshot. Its samples are indexes into the lives.
    pub retention: Option<Retention>,
    /// The bytes of the live samples that were forgotten to save memory.
    pub forgotten_survivors: f64,
    /// The bytes allocated up to and including each birth.
    allocated: Vec<f64>,
    forgotten: forget::Forgotten,
}

impl Samples {
    /// The birth is out of order until [`Self::settle`].
    pub(super) fn add(&mut self, life: Life) {
        self.births.push(self.lives.len() as u32);
        if life.size >= SURELY_SAMPLED {
            self.huge.push(self.lives.len() as u32);
        }
        self.lives.push(life);
    }

    /// Puts in order what was added since there were so many births and changes. Gives the earliest time among them.
    pub(super) fn settle(&mut self, births: usize, changes: usize) -> Option<Nanos> {
        let lives = &self.lives;
        let (births, first_birth) = settle(&mut self.births, births, |&id| lives[id as usize].born);
        let (_, first_change) = settle(&mut self.changes, changes, |change| change.time);
        self.allocated.truncate(births);
        let mut sum = self.allocated.last().copied().unwrap_or(0.0);
        self.allocated.extend(self.births[births..].iter().map(|&id| &lives[id as usize]).map(|life| {
            sum += if life.inherited { 0.0 } else { life.weight };
            sum
        }));
        first_birth.into_iter().chain(first_change).min()
    }

    pub(super) fn set_retention(&mut self, mut retention: Retention) {
        self.renumber(&mut retention, |samples, id| samples.forgotten.index(id));
        self.retention = Some(retention);
    }

    pub(super) fn add_fates(&mut self, fates: &Fates) {
        if let Some(since) = fates.doubt_since {
            for change in self.changes.iter().rev().take_while(|change| change.time >= since) {
                let life = &mut self.lives[change.sample as usize];
                if life.fate == Fate::Dead && change.step == Step::Left {
                    life.fate = Fate::Doubted;
                }
            }
        }
        let steps =
            [(&fates.survived, Step::Survived), (&fates.tenured, Step::Survived), (&fates.tenured, Step::Tenured)];
        for (ids, step) in steps {
            ids.iter().for_each(|&id| self.change(id, fates.time, step, Fate::Alive));
        }
        fates.died.iter().for_each(|&id| self.change(id, fates.time, Step::Left, Fate::Dead));
        fates.unknown.iter().for_each(|&id| self.change(id, fates.time, Step::Left, Fate::Unknown));
        if fates.full {
            insert(&mut self.censuses, fates.time, |&time| time);
        } else if fates.doubt_since.is_some()
            || (!fates.unknown.is_empty() && fates.died.is_empty() && fates.survived.is_empty())
        {
            insert(&mut self.blackouts, fates.time, |&time| time);
        }
    }

    /// Each step happens once, in order, and never before the one before it.
    fn change(&mut self, id: SampleId, time: Nanos, step: Step, fate: Fate) {
        let Some(sample) = self.forgotten.index(id) else { return };
        let life = &mut self.lives[sample as usize];
        let time = [life.survived, life.tenured]
            .into_iter()
            .filter(|&time| time != NEVER)
            .fold(time.max(life.born), Nanos::max);
        let slot = match step {
            _ if life.left != NEVER => return,
            Step::Survived => &mut life.survived,
            Step::Tenured => &mut life.tenured,
            Step::Left => &mut life.left,
        };
        if *slot == NEVER {
            (*slot, life.fate) = (time, fate);
            self.changes.push(Change { time, sample, step });
            if step == Step::Tenured {
                self.tenured.push(sample);
            }
        }
    }

    /// How many samples were born before `time`.
    pub fn born_before(&self, time: Nanos) -> usize {
        self.births.partition_point(|&id| self.lives[id as usize].born < time)
    }

    pub fn born_in(&self, span: Range<Nanos>) -> impl DoubleEndedIterator<Item = &Life> {
        let first = self.born_before(span.start);
        self.births[first..self.born_before(span.end).max(first)].iter().map(|&id| &self.lives[id as usize])
    }

    pub fn cpu_in(&self, span: Range<Nanos>) -> &[Life] {
        let before = |time| self.cpu.partition_point(|run| run.born < time);
        &self.cpu[before(span.start)..before(span.end.max(span.start))]
    }

    /// Sampled bytes.
    pub fn allocated(&self, span: Range<Nanos>) -> f64 {
        let before = |time| self.allocated[..self.born_before(time)].last().copied().unwrap_or(0.0);
        before(span.end) - before(span.start)
    }
}
