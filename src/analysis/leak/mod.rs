//! The leak verdict. `docs/methodology.md` gives the rules and their reasons.
//!
//! The collector's exact figures decide whether memory grows, and the samples say where. Samples alone would mislead:
//! a cache, a pool and a batch all leave survivors, and only the floor under them all tells whether they add up.
//!
//! The two firm verdicts need different proof. "Growing" takes one part of the process that surely grows. "Steady" is
//! a claim about all of it, over all of the time, so anything unseen or still rising leaves the verdict inconclusive.

mod doubling;
mod floor;
mod outside;
mod suspects;
#[cfg(test)]
mod tests;

use self::floor::Floor;
use self::outside::Rest;
pub use self::suspects::Suspect;
use super::format;
use crate::event::{Mode, Nanos, SECOND};
use crate::model::History;

const FEWEST_COLLECTIONS: usize = 3;
const SHORTEST: Nanos = 5 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    Growing,
    Steady,
    Inconclusive,
}

impl Finding {
    pub fn name(self) -> &'static str {
        match self {
            Self::Growing => "growing",
            Self::Steady => "steady",
            Self::Inconclusive => "inconclusive",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub finding: Finding,
    /// The evidence, in one sentence.
    pub reason: String,
    /// Most likely first.
    pub suspects: Vec<Suspect>,
    pub full_collections: usize,
    pub bytes_per_s: Option<f64>,
    /// More full collections would settle it.
    pub needs_collections: bool,
    pub outside_heap: bool,
}

/// The verdict on everything up to `time`.
pub fn verdict(history: &History, time: Nanos) -> Verdict {
    verdict_from(history, history.timeline.start, time)
}

/// Leaves out what came before `from`, such as a warm-up.
pub fn verdict_from(history: &History, from: Nanos, time: Nanos) -> Verdict {
    let floor = Floor::of(&history.timeline, from, time);
    let managed = managed(history, &floor, time);
    match outside::growth(history, from, time).filter(|_| managed.finding != Finding::Growing) {
        Some(rate) => Verdict {
            finding: Finding::Growing,
            reason: format!(
                "resident memory is growing by {}, and the growth is outside the managed heap",
                format::rate(rate)
            ),
            bytes_per_s: Some(rate),
            needs_collections: false,
            outside_heap: true,
            ..managed
        },
        None => managed,
    }
}

fn managed(history: &History, floor: &Floor, time: Nanos) -> Verdict {
    let count = floor.points.len();
    let collections = format::counted(count as u64, "full collection");
    let found = |finding, reason: String| Verdict {
        finding,
        reason,
        suspects: Vec::new(),
        full_collections: count,
        bytes_per_s: None,
        needs_collections: false,
        outside_heap: false,
    };
    let too_few = |reason| Verdict { needs_collections: true, ..found(Finding::Inconclusive, reason) };
    if count < FEWEST_COLLECTIONS {
        return too_few(format!("{collections} seen, and a verdict takes at least {FEWEST_COLLECTIONS}"));
    }
    if floor.span() < SHORTEST {
        return too_few(format!(
            "its {collections} came within {}, and a verdict takes {} or more",
            format::span(floor.span()),
            format::span(SHORTEST)
        ));
    }
    if let Some((rate, suspects)) = growth(history, floor, time) {
        let unnamed = match suspects.is_empty() {
            false => "",
            true if history
                .samples
                .censuses
                .last()
                .is_some_and(|&last| last >= floor.points[count - 1].0.saturating_sub(SECOND)) =>
            {
                "; too few samples survive to say where"
            }
            true => "; survivors are off, so where is unknown",
        };
        let reason = format!("still growing after {collections}, {}{unnamed}", format::rate(rate));
        return Verdict { suspects, bytes_per_s: Some(rate), ..found(Finding::Growing, reason) };
    }
    let Some(limit) = floor.limit() else {
        return too_few(format!("after {collections} the heap has risen, but not steadily enough to call a leak"));
    };
    let hourly = |rate: f64| format!("{} an hour", format::bytes(rate * 3600.0));
    if let Some(rate) = floor.creeping() {
        return too_few(format!(
            "over {collections} the heap has kept rising, by {}, which is too little so far to call a leak",
            hourly(rate)
        ));
    }
    if !floor.holds_until(history, time) {
        return too_few(format!(
            "the heap was steady until {}, but has changed since with no full collection",
            format::span(floor.end())
        ));
    }
    let unsure = |but: String| found(Finding::Inconclusive, format!("the managed heap is steady, but {but}"));
    if let Some(shortfall) = history.timeline.shortfall(&(floor.from..time)) {
        return unsure(format!("{shortfall}, so the whole was not seen"));
    }
    let limit = match outside::rest(&history.timeline, floor.from, time) {
        Rest::Steady(outside) => limit.max(outside),
        Rest::Rising(what) => return unsure(format!("{what}; a warm-up would stop, so record for longer")),
        Rest::Unmeasured => {
            return unsure("the rest of the process was not measured; record where Cinder can see the process".into());
        }
    };
    let heap = format::bytes(floor.latest());
    let before = floor.predating(history).map_or("an unknown part".into(), format::bytes);
    found(
        Finding::Steady,
        format!(
            "no growth above {} after {collections}; {before} of the {heap} heap predates the attach",
            hourly(limit)
        ),
    )
}

/// The rate and the suspects, over the whole capture or else over its later part, for a leak that began within it.
fn growth(history: &History, floor: &Floor, time: Nanos) -> Option<(f64, Vec<Suspect>)> {
    let mut unexplained = None;
    for stretch in floor.stretches() {
        let climbing = stretch.climbing(&history.timeline, time);
        let mut suspects = suspects::find(history, &stretch, time, climbing.is_some());
        suspects.extend(
            doubling::find(history, &stretch, time)
                .into_iter()
                .filter(|array| suspects.iter().all(|other| other.sites != array.sites))
                .collect::<Vec<_>>(),
        );
        suspects.sort_by(|a, b| (a.exceeds_heap.cmp(&b.exceeds_heap)).then(b.bytes_per_s.total_cmp(&a.bytes_per_s)));
        if !suspects.is_empty() {
            if history.mode == Some(Mode::Tick) {
                let heaps_rate = climbing.unwrap_or_else(|| stretch.allowed_rate());
                suspects.iter_mut().for_each(|suspect| suspect.bound_by(heaps_rate));
            }
            return Some((
                climbing.unwrap_or_else(|| suspects.iter().map(|suspect| suspect.bytes_per_s).sum()),
                suspects,
            ));
        }
        unexplained = unexplained.or(climbing);
    }
    unexplained.map(|rate| (rate, Vec::new()))
}

/// The first moment from which the verdict is "growing", with the same first suspect, to the end of the history.
pub fn reveal(history: &History) -> Option<Nanos> {
    const MOST_TRIED: usize = 32;
    let prime = |verdict: Verdict| {
        let named = verdict.suspects.into_iter().next().map(|suspect| suspect.method);
        (verdict.finding == Finding::Growing).then_some((verdict.outside_heap, named))
    };
    let at_end = prime(verdict(history, history.timeline.duration))?;
    let moments: Vec<Nanos> = if at_end.0 {
        history.timeline.usage.iter().map(|usage| usage.time).collect()
    } else {
        history
            .timeline
            .collections
            .iter()
            .filter(|collection| collection.is_full())
            .map(|collection| collection.end)
            .collect()
    };
    // A stride that is a power of two keeps the moment in place while a live history grows.
    let tried = moments.iter().step_by(moments.len().div_ceil(MOST_TRIED).next_power_of_two()).rev();
    let held = tried.take_while(|&&time| prime(verdict(history, time)).as_ref() == Some(&at_end));
    Some(held.last().copied().unwrap_or(history.timeline.duration))
}
