//! Compares two recordings, or two spans of one, and calls a change only what sampling noise cannot explain.

use std::collections::BTreeMap;
use std::ops::Range;

use super::error::NINETY_FIVE;
use super::gaps::Total;
use super::groups::blamed;
use super::selection::{Counts, Filter, Selection};
use super::summary::Summary;
use super::{format, names, tables};
use crate::event::{Ending, Mode, Nanos, seconds};
use crate::model::History;

/// Two runs of one program differ by about this much for reasons other than sampling, such as when code was compiled.
const SMALLEST_CHANGE: f64 = 0.02;
/// A row's change also has to be this share of all bytes.
const SMALLEST_SHARE: f64 = 0.002;
/// Ticks that fall in step with a program have given a row five times its bytes, so any change of up to this share of
/// the larger side can be theirs.
const TICKS_CAN_MOVE: f64 = 0.8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Rate,
    Share,
    Total,
}

impl Basis {
    pub fn name(self) -> &'static str {
        match self {
            Self::Rate => "rate",
            Self::Share => "share",
            Self::Total => "total",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Rate => "bytes a second",
            Self::Share => "share of all bytes",
            Self::Total => "all bytes",
        }
    }

    pub fn format(self, value: f64) -> String {
        match self {
            Self::Rate => format::rate(value),
            Self::Share => format::percent(100.0 * value),
            Self::Total => format::bytes(value),
        }
    }
}

pub struct Side {
    pub selection: Selection,
    pub covered: Nanos,
    pub duration: Nanos,
    pub events_lost: u64,
    total: Option<Total>,
    shortfall: Option<&'static str>,
    pub mode: Option<Mode>,
    /// From the program's start to its exit.
    is_whole_run: bool,
    /// Each by its name across builds, with its own name.
    types: BTreeMap<String, (String, Counts)>,
    functions: BTreeMap<String, (String, Counts)>,
}

impl Side {
    pub fn new(history: &History, filter: &Filter) -> Self {
        let selection = Selection::new(history, filter);
        let summary = Summary::new(history, filter.span.clone());
        let mut by_frame = BTreeMap::<_, Counts>::new();
        selection
            .used()
            .for_each(|(site, counts)| by_frame.entry(blamed(&history.definitions, site)).or_default().add(counts));
        let method = |frame: Option<crate::event::FrameId>| history.definitions.frames[frame?.index()].symbol.method();
        let functions =
            by_name(by_frame.into_iter().filter_map(|(frame, counts)| Some((&*method(frame)?.name, counts))));
        let types =
            by_name(tables::types(&history.definitions, &selection.sites).iter().map(|row| (&*row.name, row.counts)));
        let is_whole_run = history.launched
            && history.timeline.ending == Some(Ending::TargetExited)
            && summary.covered == history.timeline.duration;
        Self {
            selection,
            covered: summary.covered,
            duration: summary.duration(),
            total: summary.total,
            shortfall: history.timeline.shortfall(&filter.span),
            events_lost: summary.events_lost,
            mode: history.mode,
            is_whole_run,
            types,
            functions,
        }
    }

    pub fn of(history: &History, span: Range<Nanos>) -> Self {
        Self::new(history, &Filter { span, ..Filter::default() })
    }

    /// A figure, and its variance.
    pub fn estimate(&self, counts: &Counts, basis: Basis) -> (f64, f64) {
        let all = &self.selection.all;
        let scale = match basis {
            Basis::Rate => 1.0 / seconds(self.duration.max(1)),
            Basis::Share => 1.0 / all.bytes.max(1.0),
            Basis::Total => 1.0,
        };
        // Where the whole is fixed, as it is for a share and, to within a few of them, for ticks, only the split varies.
        let variance = if basis == Basis::Share || self.mode == Some(Mode::Tick) {
            counts.variance * (1.0 - counts.bytes / all.bytes.max(1.0)).max(0.0)
                + 4.0 * all.variance / all.samples.max(1) as f64
        } else {
            counts.variance
        };
        // What the gaps leave open is a share of every row.
        let open = self
            .total
            .filter(|total| total.is_counted && basis != Basis::Share)
            .map_or(0.0, |total| total.guessed.max(total.at_most_more.unwrap_or(0.0)) / total.bytes.max(1.0));
        let unknown = (open * counts.bytes + counts.maybe_unused) / NINETY_FIVE;
        (counts.bytes * scale, (variance + unknown * unknown) * scale * scale)
    }
}

fn by_name<'a>(rows: impl Iterator<Item = (&'a str, Counts)>) -> BTreeMap<String, (String, Counts)> {
    let mut sums = BTreeMap::<_, (String, Counts)>::new();
    rows.for_each(|(name, counts)| {
        sums.entry(names::across_builds(name)).or_insert_with(|| (name.into(), Counts::default())).1.add(&counts)
    });
    sums
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Change {
    pub before: f64,
    pub after: f64,
    /// Half of the difference's interval.
    pub margin: f64,
    /// The same for their ratio, to which the error of `before` adds in proportion to `after`.
    ratio_margin: f64,
    pub samples: [u64; 2],
    pub is_real: bool,
}

impl Change {
    pub fn difference(&self) -> f64 {
        self.after - self.before
    }

    pub fn word(&self) -> &'static str {
        match self.is_real {
            false => "unchanged",
            true if self.after > self.before => "increased",
            true => "decreased",
        }
    }

    /// The difference and its margin, in percent of what there was.
    pub fn percent(&self) -> Option<(f64, f64)> {
        (self.before > 0.0).then(|| (100.0 * self.difference() / self.before, 100.0 * self.ratio_margin))
    }

    pub fn text(&self) -> String {
        match self.percent() {
            None if self.after > 0.0 => "new".into(),
            None => "none".into(),
            Some(_) if self.after == 0.0 => "gone".into(),
            Some((change, margin)) => format!("{change:+.1}% ±{margin:.1}"),
        }
    }
}

pub struct Row {
    pub name: String,
    pub change: Change,
}

/// Rows are in order of their difference, the real ones first.
pub struct Diff {
    pub sides: [Side; 2],
    pub basis: Basis,
    /// By rate, where the rows are by share.
    pub total: Change,
    pub types: Vec<Row>,
    /// By the function that each sample is blamed on, which inlining inside the framework does not move.
    pub functions: Vec<Row>,
    /// In standard errors: so wide that noise makes a real change of any row in one diff out of twenty.
    reach: f64,
}

impl Diff {
    /// Two whole runs did the same work however long they took, so by default they are compared by their totals.
    pub fn new(before: Side, after: Side, basis: Option<Basis>) -> Self {
        let basis = basis.unwrap_or(if before.is_whole_run && after.is_whole_run { Basis::Total } else { Basis::Rate });
        let rows = [&before, &after].iter().map(|side| side.types.len() + side.functions.len()).max().unwrap_or(0);
        let reach = (196..800)
            .map(|z| f64::from(z) / 100.0)
            .find(|z| libm::erfc(z / 2f64.sqrt()) * rows as f64 <= 0.05)
            .unwrap_or(8.0);
        let sides = [before, after];
        let total = change(&sides, sides.each_ref().map(|side| &side.selection.all), Self::whole(basis), NINETY_FIVE);
        let mut diff = Self { sides, basis, total, types: Vec::new(), functions: Vec::new(), reach };
        (diff.types, diff.functions) = (diff.rows(|side| &side.types), diff.rows(|side| &side.functions));
        diff
    }

    /// The basis of the total.
    pub fn whole(basis: Basis) -> Basis {
        if basis == Basis::Share { Basis::Rate } else { basis }
    }

    pub fn change(&self, counts: [&Counts; 2]) -> Change {
        change(&self.sides, counts, self.basis, self.reach)
    }

    fn rows(&self, table: fn(&Side) -> &BTreeMap<String, (String, Counts)>) -> Vec<Row> {
        let [before, after] = self.sides.each_ref().map(table);
        let none = Counts::default();
        let row = |(key, (name, _)): (&String, &(String, Counts))| Row {
            name: name.clone(),
            change: self.change([before, after].map(|side| side.get(key).map_or(&none, |row| &row.1))),
        };
        let mut rows: Vec<_> =
            after.iter().chain(before.iter().filter(|row| !after.contains_key(row.0))).map(row).collect();
        rows.sort_by(|a, b| {
            b.change
                .is_real
                .cmp(&a.change.is_real)
                .then(b.change.difference().abs().total_cmp(&a.change.difference().abs()))
        });
        rows
    }

    /// Why the two cannot be trusted to be alike.
    pub fn warnings(&self) -> Vec<String> {
        let [before, after] = self.sides.each_ref().map(|side| side.mode.map_or("unknown", Mode::name));
        let mut warnings = Vec::from_iter(
            (before != after).then(|| format!("the modes differ ({before} and {after}), and each has its own bias")),
        );
        for (side, which) in self.sides.iter().zip(["before", "after"]) {
            if side.events_lost > 0 {
                warnings.push(format!("{} lost in the recording {which}", format::counted(side.events_lost, "event")));
            }
            if let Some(shortfall) = side.shortfall {
                warnings.push(format!("in the recording {which}, {shortfall}"));
            }
            if side.covered == 0 {
                warnings.push(format!("no time was sampled in the recording {which}"));
            } else if side.total.is_some_and(|total| total.at_most_more.is_none()) {
                warnings.push(format!("the recording {which} has gaps that no count of the collector's covers"));
            }
        }
        warnings
    }
}

fn change(sides: &[Side; 2], counts: [&Counts; 2], basis: Basis, reach: f64) -> Change {
    let [(before, first), (after, second)] = [0, 1].map(|side| sides[side].estimate(counts[side], basis));
    let bias = share_that_ticks_could_move(sides, counts, basis) * before.max(after);
    let margin = reach * (first + second).sqrt() + bias;
    let whole = sides[0].estimate(&sides[0].selection.all, basis).0;
    let is_real = (after - before).abs() > margin.max(SMALLEST_CHANGE * before).max(SMALLEST_SHARE * whole);
    let ratio_margin =
        if before > 0.0 { (reach * (second + first * (after / before).powi(2)).sqrt() + bias) / before } else { 0.0 };
    Change { before, after, margin, ratio_margin, samples: counts.map(|counts| counts.samples), is_real }
}

/// Any change to a program can change its rhythm, and so move ticks between rows whose code is the same. But ticks have
/// the total right. So a row is in doubt only as far as its change differs from the total's, which is what the rest lost
/// or gained. Gives that as a share of the row's larger side.
fn share_that_ticks_could_move(sides: &[Side; 2], counts: [&Counts; 2], basis: Basis) -> f64 {
    if sides.iter().all(|side| side.mode != Some(Mode::Tick)) {
        return 0.0;
    }
    let figure = |side: usize, counts: &Counts| sides[side].estimate(counts, Diff::whole(basis)).0;
    let [before, after] = [0, 1].map(|side| figure(side, counts[side]));
    let [all_before, all_after] = [0, 1].map(|side| figure(side, &sides[side].selection.all));
    let rests_change = (all_after - after) - (all_before - before);
    (rests_change.abs() / before.max(after).max(f64::MIN_POSITIVE)).min(TICKS_CAN_MOVE)
}
