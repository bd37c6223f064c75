//! The call tree's figures at one tick of a fixed 60 Hz clock.

use super::ledger::{Ledger, Tally};
use super::recent::Recent;
use super::tree::{NodeId, Tree};
use super::{History, Life};
use crate::event::{Event, MAX_TIME, Nanos, SECOND};

/// An allocation widens its path for this long, and warms it for this long.
const PRESSURE_TICKS: u64 = 8 * Tick::PER_SECOND;
const HEAT_TICKS: u64 = 3 * Tick::PER_SECOND / 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tick(pub u64);

impl Tick {
    pub const PER_SECOND: u64 = 60;

    /// The first tick that shows what happened at `time`.
    pub fn showing(time: Nanos) -> Self {
        Self((time.min(MAX_TIME) * Self::PER_SECOND).div_ceil(SECOND))
    }

    pub fn time(self) -> Nanos {
        self.0 * SECOND / Self::PER_SECOND
    }

    /// Everything before this time is shown by the tick `ticks` earlier.
    fn limit(self, ticks: u64) -> Nanos {
        self.0.checked_sub(ticks).map_or(0, |tick| Self(tick).time() + 1)
    }
}

/// A node's figures, its descendants' included.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figures {
    pub tally: Tally,
    pressure: Recent,
    heat: Recent,
    cpu: Recent,
}

impl Figures {
    fn add(&mut self, other: &Self) {
        self.tally.add(&other.tally);
        self.pressure.add(other.pressure);
        self.heat.add(other.heat);
        self.cpu.add(other.cpu);
    }
}

pub struct Model {
    pub history: History,
    pub tree: Tree,
    tick: Tick,
    ledger: Ledger,
    figures: Vec<Figures>,
    /// Samples so far by the depth of their leaf.
    depths: Vec<u64>,
    peak: u64,
    /// A span that the user chose, and each node's bytes in it.
    chosen: Option<([Nanos; 2], Vec<u64>)>,
}

impl Model {
    pub fn new(history: History, fold: bool) -> Self {
        let mut model = Self {
            history,
            tree: Tree::new(fold),
            tick: Tick(0),
            ledger: Ledger::default(),
            figures: Vec::new(),
            depths: Vec::new(),
            peak: 0,
            chosen: None,
        };
        model.tree.update(&model.history.definitions, &[]);
        model.find_peak();
        model.seek(Tick(0));
        model
    }

    /// Takes more events, and mends the present if they change the past.
    pub fn extend(&mut self, events: impl IntoIterator<Item = Event>) {
        let mended = self.history.extend(events);
        let moved = self.tree.update(&self.history.definitions, &mended.renamed);
        self.figures.resize(self.tree.nodes.len(), Figures::default());
        self.chosen.take_if(|(span, _)| moved || mended.since.is_some_and(|since| since <= span[1]));
        let undone = mended.since.is_some_and(|since| self.ledger.forget(since));
        if self.history.timeline.ending.is_some() {
            self.find_peak();
        }
        if undone || moved || self.history.timeline.ending.is_some() {
            self.seek(self.tick);
        }
    }

    /// See [`History::keep_within`].
    pub fn keep_within(&mut self, limit: usize) -> bool {
        let forgot = self.history.keep_within(limit);
        if forgot {
            (self.peak, self.ledger, self.chosen) = (self.peak(), Ledger::default(), None);
            self.seek(self.tick.max(Tick::showing(self.history.timeline.start)));
        }
        forgot
    }

    /// Makes [`Self::allocated`] count the bytes of a span, rather than those so far.
    pub fn choose(&mut self, span: Option<[Nanos; 2]>) {
        if self.chosen.as_ref().map(|chosen| chosen.0) == span {
            return;
        }
        self.chosen = span.map(|[start, end]| {
            let mut bytes = vec![0; self.tree.nodes.len()];
            for life in self.history.samples.born_in(start..end + 1).filter(|life| !life.inherited) {
                bytes[self.tree.leaves[life.site.index()].index()] += life.weight.round() as u64;
            }
            for (index, node) in self.tree.nodes.iter().enumerate().skip(1).rev() {
                bytes[node.parent.index()] += bytes[index];
            }
            ([start, end], bytes)
        });
    }

    pub fn allocated(&self, node: NodeId) -> u64 {
        self.chosen
            .as_ref()
            .map_or(self.tally(node).allocated, |chosen| chosen.1.get(node.index()).copied().unwrap_or(0))
    }

    /// Runs the ledger to the end, which also lays its checkpoints.
    fn find_peak(&mut self) {
        self.ledger.seek(&self.history, Tick::showing(self.history.timeline.duration).limit(0));
        self.peak = self.ledger.totals.peak;
    }

    pub fn set_fold(&mut self, fold: bool) {
        self.tree.fold = fold;
        self.tree.leaves.clear();
        self.chosen = None;
        self.tree.update(&self.history.definitions, &[]);
        self.seek(self.tick);
    }

    pub fn tick(&self) -> Tick {
        self.tick
    }

    pub fn step(&mut self) {
        let before = self.tick;
        let now = Tick(self.tick.0 + 1);
        let Self { history, tree, ledger, figures, depths, .. } = self;
        let mut spread =
            |leaf: NodeId, difference: &Figures| tree.path(leaf).for_each(|node| figures[node.index()].add(difference));
        ledger.advance(history, now.limit(0), |site, &tally| {
            let leaf = tree.leaves[site.index()];
            count_depth(depths, tree.node(leaf).depth, tally.samples);
            spread(leaf, &Figures { tally, ..Figures::default() });
        });
        let entering = |ticks| history.samples.born_in(before.limit(ticks)..now.limit(ticks));
        for life in entering(0) {
            spread(
                tree.leaves[life.site.index()],
                &Figures {
                    pressure: fading(life, PRESSURE_TICKS),
                    heat: fading(life, HEAT_TICKS),
                    ..Figures::default()
                },
            );
        }
        for life in entering(HEAT_TICKS) {
            spread(
                tree.leaves[life.site.index()],
                &Figures { heat: fading(life, HEAT_TICKS).negated(), ..Figures::default() },
            );
        }
        for life in entering(PRESSURE_TICKS) {
            spread(
                tree.leaves[life.site.index()],
                &Figures { pressure: fading(life, PRESSURE_TICKS).negated(), ..Figures::default() },
            );
        }
        for (ticks, sign) in [(0, (|recent| recent) as fn(Recent) -> Recent), (PRESSURE_TICKS, Recent::negated)] {
            for run in history.samples.cpu_in(before.limit(ticks)..now.limit(ticks)) {
                spread(
                    tree.leaves[run.site.index()],
                    &Figures { cpu: sign(fading(run, PRESSURE_TICKS)), ..Figures::default() },
                );
            }
        }
        self.tick = now;
    }

    /// Restores the totals from a checkpoint, and the fading figures from the last few seconds' samples.
    pub fn seek(&mut self, tick: Tick) {
        let Self { history, tree, ledger, figures, depths, .. } = self;
        ledger.seek(history, tick.limit(0));
        figures.clear();
        figures.resize(tree.nodes.len(), Figures::default());
        depths.clear();
        for (tally, &leaf) in ledger.totals.sites.iter().zip(&tree.leaves) {
            figures[leaf.index()].tally.add(tally);
            count_depth(depths, tree.node(leaf).depth, tally.samples);
        }
        for life in history.samples.born_in(tick.limit(PRESSURE_TICKS)..tick.limit(0)) {
            let leaf = &mut figures[tree.leaves[life.site.index()].index()];
            leaf.pressure.add(fading(life, PRESSURE_TICKS));
            if life.born >= tick.limit(HEAT_TICKS) {
                leaf.heat.add(fading(life, HEAT_TICKS));
            }
        }
        for run in history.samples.cpu_in(tick.limit(PRESSURE_TICKS)..tick.limit(0)) {
            figures[tree.leaves[run.site.index()].index()].cpu.add(fading(run, PRESSURE_TICKS));
        }
        for (index, node) in tree.nodes.iter().enumerate().skip(1).rev() {
            let own = figures[index];
            figures[node.parent.index()].add(&own);
        }
        self.tick = tick;
    }

    pub fn tally(&self, node: NodeId) -> &Tally {
        &self.figures[node.index()].tally
    }

    pub fn site_tallies(&self) -> &[Tally] {
        &self.ledger.totals.sites
    }

    /// Recent bytes, weighted so that a steady rate gives its bytes a second.
    pub fn pressure(&self, node: NodeId) -> f32 {
        self.figures[node.index()].pressure.at(self.tick.0) as f32 * per_second(PRESSURE_TICKS)
    }

    /// As [`Self::pressure`], over a shorter time.
    pub fn heat(&self, node: NodeId) -> f32 {
        self.figures[node.index()].heat.at(self.tick.0) as f32 * per_second(HEAT_TICKS)
    }

    /// As [`Self::pressure`], for nanoseconds in managed code.
    pub fn cpu(&self, node: NodeId) -> f32 {
        self.figures[node.index()].cpu.at(self.tick.0) as f32 * per_second(PRESSURE_TICKS)
    }

    /// A checksum of the tree and all its figures at this tick, by which one platform is compared with another.
    pub fn digest(&self) -> String {
        let mut sum = crc32fast::Hasher::new();
        for (node, Figures { tally, pressure, heat, cpu }) in self.tree.nodes.iter().zip(&self.figures) {
            let Tally { samples, allocated, live, survived, tenured } = *tally;
            let words = [node.parent.0.into(), node.label.0.into(), samples, allocated, live, survived, tenured];
            let fading = [pressure, heat, cpu].map(|recent| recent.at(self.tick.0));
            words.into_iter().chain(fading).for_each(|word: u64| sum.update(&word.to_le_bytes()));
        }
        format!("tick {}, {} nodes, {:08x}", self.tick.0, self.figures.len(), sum.finalize())
    }

    /// No ridge is higher than this many bytes: in a whole recording, or so far in a live session.
    pub fn peak(&self) -> u64 {
        self.peak.max(self.ledger.totals.peak)
    }

    /// The depth that this share of the samples so far do not exceed.
    pub fn depth_quantile(&self, share: f64) -> usize {
        let wanted = share * self.tally(NodeId::ROOT).samples as f64;
        let mut sum = 0;
        let reached = |count: &u64| {
            sum += count;
            sum as f64 >= wanted
        };
        self.depths.iter().position(reached).unwrap_or(0)
    }
}

fn fading(life: &Life, ticks: u64) -> Recent {
    Recent::of(if life.inherited { 0 } else { life.weight.round() as u64 }, Tick::showing(life.born).0 + ticks)
}

const fn per_second(ticks: u64) -> f32 {
    (6 * Tick::PER_SECOND) as f32 / (ticks * (ticks + 1) * (2 * ticks + 1)) as f32
}

fn count_depth(depths: &mut Vec<u64>, depth: u32, samples: u64) {
    depths.resize(depths.len().max(depth as usize + 1), 0);
    depths[depth as usize] += samples;
}
