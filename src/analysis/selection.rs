//! The samples that a filter lets through, summed by site. Every table starts from one of these.

use std::ops::Range;
use std::sync::Arc;

use super::error::{Margin, TICK_BIAS, UnusedBuffers};
use super::format;
use super::gaps::Factors;
use crate::event::{Heap, Mode, Nanos, TypeId};
use crate::model::{Fate, History, SiteId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Metric {
    #[default]
    Bytes,
    /// Nanoseconds in managed code.
    Cpu,
}

impl Metric {
    /// What the CPU's figures are, for wherever they are shown.
    pub const CPU_MEANING: &str = "thread time in managed code, sampled at safe points; known waits are left out";

    pub fn format(self, amount: f64) -> String {
        match self {
            Self::Bytes => format::bytes(amount),
            Self::Cpu => format::span(amount as Nanos),
        }
    }

    pub fn basis(self, history: &History) -> &'static str {
        if self == Self::Cpu { "sampled" } else { history.basis() }
    }

    /// What no number of samples removes.
    pub fn caveat(self, history: &History) -> Option<&'static str> {
        match (self, history.mode) {
            (Self::Cpu, _) => Some(Self::CPU_MEANING),
            (_, Some(Mode::Tick)) => {
                Some("ticks bias a row's bytes by half or more, however many; .NET 10 has no such bias")
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// Both ends count.
    pub span: Range<Nanos>,
    pub metric: Metric,
    pub ty: Option<TypeId>,
    pub heap: Option<Heap>,
    /// An index into the history's threads.
    pub thread: Option<u32>,
}

impl Filter {
    pub fn of(span: Range<Nanos>, metric: Metric) -> Self {
        Self { span, metric, ..Self::default() }
    }
}

/// The samples born in a span, with their fates at its end. Where it has gaps, they stand for those too.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub samples: u64,
    /// Nanoseconds, for the CPU.
    pub bytes: f64,
    pub variance: f64,
    /// The bytes beyond the sampled objects' own, which are only taken to be like them.
    inferred_bytes: f64,
    /// The bytes that may be allocation buffers which were never filled.
    pub maybe_unused: f64,
    /// Not a number where the runtime gave no sizes.
    objects: f64,
    /// Samples on the large heap.
    pub large: u32,
    /// Alive, and came through at least one collection.
    pub surviving_bytes: f64,
    surviving_objects: f64,
    pub surviving: u32,
    pub dead: u32,
    pub unknown: u32,
}

impl Counts {
    pub fn add(&mut self, other: &Self) {
        self.samples += other.samples;
        self.bytes += other.bytes;
        self.variance += other.variance;
        self.inferred_bytes += other.inferred_bytes;
        self.maybe_unused += other.maybe_unused;
        self.objects += other.objects;
        self.large += other.large;
        self.surviving_bytes += other.surviving_bytes;
        self.surviving_objects += other.surviving_objects;
        self.surviving += other.surviving;
        self.dead += other.dead;
        self.unknown += other.unknown;
    }

    pub fn is_empty(&self) -> bool {
        self.samples == 0 && self.surviving == 0
    }

    pub fn objects(&self) -> Option<f64> {
        Some(self.objects).filter(|objects| objects.is_finite())
    }

    pub fn surviving_objects(&self) -> Option<f64> {
        Some(self.surviving_objects).filter(|objects| objects.is_finite())
    }

    pub fn average_size(&self) -> Option<f64> {
        self.objects().filter(|&objects| objects > 0.0).map(|objects| self.bytes / objects)
    }
}

#[derive(Clone, Default)]
pub struct Selection {
    pub metric: Metric,
    pub sites: Arc<Vec<Counts>>,
    pub all: Counts,
    is_ticks: bool,
}

impl Selection {
    pub fn new(history: &History, filter: &Filter) -> Self {
        let mut sites = vec![Counts::default(); history.definitions.sites.len()];
        let end = filter.span.end;
        let (factors, unused) = match filter.metric {
            Metric::Bytes => (Factors::of(history, &filter.span), UnusedBuffers::of(history, &filter.span)),
            // A budget never stops the CPU's sampler.
            Metric::Cpu => (Factors::none(), UnusedBuffers::default()),
        };
        let count = |life: &crate::model::Life| {
            let passes = filter.heap.is_none_or(|heap| heap == life.heap)
                && filter.thread.is_none_or(|thread| thread == life.thread)
                && filter.ty.is_none_or(|ty| ty == history.definitions.sites[life.site.index()].ty);
            if !passes {
                return;
            }
            let counts = &mut sites[life.site.index()];
            let fate = life.fate_at(end);
            let factor = if life.inherited { factors.mean() } else { factors.at(life.born) };
            let bytes = factor * life.weight;
            let objects = factor * life.objects().unwrap_or(f64::NAN);
            if fate == Fate::Alive && life.survived_by(end) {
                counts.surviving += 1;
                counts.surviving_bytes += bytes;
                counts.surviving_objects += objects;
            }
            if !life.inherited {
                let inferred = factor * (life.weight - life.size as f64).max(0.0);
                counts.samples += 1;
                counts.bytes += bytes;
                counts.objects += objects;
                // An object is picked with the chance size / weight, and this is the variance that such a pick adds.
                counts.variance += bytes * inferred;
                counts.inferred_bytes += inferred;
                counts.maybe_unused += inferred * unused.share(life.thread);
                counts.large += u32::from(life.heap == Heap::Large);
                counts.dead += u32::from(fate == Fate::Dead);
                counts.unknown += u32::from(matches!(fate, Fate::Unknown | Fate::Doubted));
            }
        };
        // From its very start, a trimmed history also has the survivors of what was left out.
        let from = if filter.span.start <= history.timeline.start { 0 } else { filter.span.start };
        match filter.metric {
            Metric::Bytes => history.samples.born_in(from..end + 1).for_each(count),
            Metric::Cpu => history.samples.cpu_in(from..end + 1).iter().for_each(count),
        }
        let mut all = Counts::default();
        sites.iter().for_each(|counts| all.add(counts));
        let is_ticks = history.mode == Some(Mode::Tick) && filter.metric == Metric::Bytes;
        Self { metric: filter.metric, sites: sites.into(), all, is_ticks }
    }

    /// Ticks move bytes only between a row and the rest, so the smaller of the two bounds their bias.
    pub fn margin(&self, counts: &Counts) -> Margin {
        let movable = counts.inferred_bytes.min(self.all.inferred_bytes - counts.inferred_bytes).max(0.0);
        let bias = if self.is_ticks { (TICK_BIAS * movable).max(counts.maybe_unused) } else { 0.0 };
        Margin::new(counts.bytes, counts.variance, bias)
    }

    pub fn used(&self) -> impl Iterator<Item = (SiteId, &Counts)> {
        (0..).map(SiteId).zip(self.sites.iter()).filter(|(_, counts)| !counts.is_empty())
    }

    /// Unknown when no sample's fate was observed, or when all of these that might be alive were lost sight of.
    pub fn surviving(&self, counts: &Counts) -> Option<f64> {
        let observed = self.all.dead + self.all.surviving > 0;
        (observed && (counts.surviving > 0 || counts.unknown == 0)).then_some(counts.surviving_bytes)
    }

    pub fn share(&self, counts: &Counts) -> String {
        format::percent(100.0 * counts.bytes / self.all.bytes.max(1.0))
    }
}
