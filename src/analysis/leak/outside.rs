//! The rest of the process: what grows outside the managed heap.
//!
//! A runtime that is warming up grows here too, so it takes much to call this a leak. It takes little to withhold
//! "steady", which has to be true of the whole process.

use crate::analysis::format;
use crate::analysis::trend::{self, Point, Trend};
use crate::event::{Footprint, Nanos};
use crate::model::{History, Timeline};

/// A warming runtime adds a few tens of megabytes of code and metadata, and then stops.
const NEGLIGIBLE: f64 = 24e6;
const SHORTEST_SECONDS: f64 = 10.0;
/// Mann-Kendall's score for a rise that chance gives about one time in a thousand.
const SURELY_RISING: f64 = 3.0;
/// The least rises that are not at rest. Compiling a few methods, or one more thread in the pool, takes about as much.
const RESIDENT_STIR: f64 = 1.5e6;
const PRIVATE_STIR: f64 = 3e6;
const COUNT_STIR: f64 = 10.0;

/// What can be said of the rest of a process that is not plainly growing.
pub enum Rest {
    /// The fastest growth that could hide in it, in bytes a second.
    Steady(f64),
    /// What is still rising, in words.
    Rising(String),
    Unmeasured,
}

pub fn rest(timeline: &Timeline, from: Nanos, time: Nanos) -> Rest {
    let usage = timeline.usage_until(time).iter().filter(|usage| usage.time >= from);
    let resident: Vec<Point> = usage.filter_map(|usage| Some((usage.time, usage.resident? as f64))).collect();
    let footprint = |figure: fn(&Footprint) -> Option<f64>| -> Vec<Point> {
        let within = timeline.footprints.iter().filter(|footprint| (from..=time).contains(&footprint.time));
        within.filter_map(|footprint| Some((footprint.time, figure(footprint)?))).collect()
    };
    let counts = [
        ("assemblies", footprint(|footprint| Some(footprint.assemblies as f64))),
        ("threads", footprint(|footprint| Some(footprint.threads? as f64))),
    ];
    for (what, points) in counts {
        if let Some(rise) = trend::unfinished_rise(&points, COUNT_STIR) {
            return Rest::Rising(format!("the number of {what} keeps rising, by {:.0} a minute", 60.0 * rise.slope));
        }
    }
    let private = footprint(|footprint| Some(footprint.private_bytes? as f64));
    for (what, points, least) in [("resident", &resident, RESIDENT_STIR), ("private", &private, PRIVATE_STIR)] {
        // A heap that gives memory back would otherwise look like growth outside it.
        let in_all = Trend::of(trend::last(points, 0.5, 2)).is_some_and(|late| late.slope > 0.0);
        if let Some(rise) = trend::unfinished_rise(&less_the_heap(timeline, points), least).filter(|_| in_all) {
            let rate = format::rate(rise.slope);
            return Rest::Rising(format!("{what} memory outside it keeps rising, by {rate}"));
        }
    }
    let outside = less_the_heap(timeline, &resident);
    match Trend::of(&outside).zip(Trend::of(trend::last(&outside, 0.5, 2))) {
        Some((whole, late)) => Rest::Steady(whole.slope.min(late.slope).max(0.0) + whole.noise / whole.span),
        None => Rest::Unmeasured,
    }
}

/// The readings that follow collections, less what the collector then had committed. Between collections the heap's part
/// is not known.
fn less_the_heap(timeline: &Timeline, readings: &[Point]) -> Vec<Point> {
    let Some((first, last)) = readings.first().zip(readings.last()) else { return Vec::new() };
    let collections = timeline.collections_until(last.0).iter().filter(|collection| collection.end >= first.0);
    let after = |time: Nanos| readings.get(readings.partition_point(|reading| reading.0 < time));
    collections.filter_map(|gc| Some((gc.end, after(gc.end)?.1 - gc.committed.unwrap_or(0) as f64))).collect()
}

/// The rate in bytes a second, if it is steady and has not stopped.
pub fn growth(history: &History, from: Nanos, time: Nanos) -> Option<f64> {
    let usage = history.timeline.usage_until(time);
    let usage = &usage[usage.partition_point(|usage| usage.time < from)..];
    let resident = |at: Nanos| usage.get(usage.partition_point(|usage| usage.time < at))?.resident;
    // Committed pages become resident when first written, and by the next collection they have been.
    let at_collections = history.timeline.collections_until(time).iter().skip(1).filter(|gc| gc.end >= from);
    let mut outside: Vec<Point> =
        at_collections.filter_map(|gc| Some((gc.end, resident(gc.end)? as f64 - gc.committed? as f64))).collect();
    if outside.len() < 8 || outside.last()?.0 < time - time.saturating_sub(from) / 4 {
        // With few collections, the heap can have grown by no more than was allocated.
        let managed = |until: Nanos| {
            history.samples.allocated(0..until) * until as f64 / history.timeline.covered(0..until).max(1) as f64
        };
        outside = usage
            .iter()
            .step_by(usage.len().div_ceil(256).max(1))
            .filter_map(|usage| Some((usage.time, usage.resident? as f64 - managed(usage.time))))
            .collect();
    }
    let whole = Trend::of(&outside)?;
    let late = Trend::of(trend::last(&outside, 0.25, 3))?;
    let total: Vec<Point> = usage.iter().filter_map(|usage| Some((usage.time, usage.resident? as f64))).collect();
    // A heap that gives memory back would otherwise look like growth outside it.
    let rate = whole.slope.min(Trend::of(&total)?.slope);
    let steady = whole.span >= SHORTEST_SECONDS && whole.z > SURELY_RISING && late.slope > 0.5 * whole.slope;
    (steady && rate * whole.span > NEGLIGIBLE.max(4.0 * whole.noise)).then_some(rate)
}
