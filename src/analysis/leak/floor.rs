//! The heap's floor: the live bytes that the collector counted at each full collection.

use super::{FEWEST_COLLECTIONS, SHORTEST};
use crate::analysis::trend::{self, Point, Trend};
use crate::event::{Collection, MILLISECOND, Nanos, SECOND, seconds};
use crate::model::{Fate, History, Timeline};

/// A floor that moves by less than this is at rest: the runtime's own caches and compiler account for as much.
const NEGLIGIBLE: f64 = 1e6;
/// A floor that keeps rising is not at rest once it has risen by this much, though that is too little to call a leak.
const CREEP: f64 = 150e3;
/// With no samples to go by, it takes this many collections, and this one-sided 5% score, to call a rise.
const FEWEST_ALONE: usize = 5;
const SIGNIFICANT: f64 = 1.645;
/// Growth has stopped when its latest pace is under this share of its mean.
const STOPPED: f64 = 0.4;

#[derive(Clone)]
pub struct Floor {
    pub points: Vec<Point>,
    /// Where this stretch begins, which is before its first point.
    pub from: Nanos,
}

impl Floor {
    pub fn of(timeline: &Timeline, from: Nanos, time: Nanos) -> Self {
        let mut points = Vec::new();
        let mut previous = None::<&Collection>;
        for collection in
            timeline.collections_until(time).iter().filter(|collection| collection.is_full() && collection.end >= from)
        {
            // On .NET 8 and 9 one request gives two collections, which are one piece of evidence.
            let echo = previous.replace(collection).is_some_and(|first| {
                first.induced && collection.induced && collection.start < first.end + 250 * MILLISECOND
            });
            points.extend(collection.live().filter(|_| !echo).map(|live| (collection.end, live as f64)));
        }
        Self { points, from }
    }

    pub fn span(&self) -> Nanos {
        self.end() - self.points[0].0
    }

    pub fn end(&self) -> Nanos {
        self.points[self.points.len() - 1].0
    }

    pub fn latest(&self) -> f64 {
        self.points[self.points.len() - 1].1
    }

    /// The whole, then the last half and the last quarter where they are long enough.
    pub fn stretches(&self) -> impl Iterator<Item = Self> {
        let later = [0.5, 0.25].into_iter().filter_map(|share| {
            let points = trend::last(&self.points, share, 0);
            let earlier_peak =
                self.points[..self.points.len() - points.len()].iter().fold(0.0, |peak, point| point.1.max(peak));
            let stretch = Self { points: points.to_vec(), from: points.first()?.0 };
            // The rising edge of a sawtooth stays under its earlier peaks.
            let enough = points.len() > FEWEST_COLLECTIONS && stretch.span() >= 2 * SHORTEST;
            // Seen by itself, the tail of a cache that fills ever more slowly is nearly straight.
            let early = Trend::of(&points[..points.len().div_ceil(2)])?;
            let late = Trend::of(&points[points.len() / 2..])?;
            let keeps_pace = late.slope + stretch.deepest_fall() / late.span > 0.7 * early.slope;
            (enough
                && keeps_pace
                && stretch.latest() - earlier_peak > 0.5 * (stretch.latest() - points[0].1).max(NEGLIGIBLE))
            .then_some(stretch)
        });
        [self.clone()].into_iter().chain(later)
    }

    /// How fast the lowest floors rose, from the first third to the last. Batches that come and go do not move them.
    fn trough_slope(&self) -> Option<f64> {
        let third = self.points.len().div_ceil(3);
        let first = trend::lowest(&self.points[..third])?;
        let last = trend::lowest(&self.points[self.points.len() - third..])?;
        Some((last.1 - first.1) / seconds(last.0.checked_sub(first.0).filter(|&span| span > 0)?))
    }

    /// The most growth, in bytes a second, that the exact figures allow over the stretch and still allow at its end.
    pub fn allowed_rate(&self) -> f64 {
        let (Some(whole), Some(late)) = (Trend::of(&self.points), Trend::of(trend::last(&self.points, 1.0 / 3.0, 2)))
        else {
            return 0.0;
        };
        // Where batches that come and go swamp the floor, only its troughs tell; and a batch can hide a late rise.
        let overall =
            if self.deepest_fall() > 0.3 * whole.rise() { self.trough_slope().unwrap_or(0.0) } else { whole.slope };
        overall.min((late.slope + self.deepest_fall() / late.span) / STOPPED)
    }

    fn deepest_fall(&self) -> f64 {
        let fall = |(peak, fall): (f64, f64), point: &Point| (peak.max(point.1), fall.max(peak - point.1));
        self.points.iter().fold((0.0, 0.0), fall).1
    }

    /// The rate, if the floor alone shows growth that has not stopped.
    pub fn climbing(&self, timeline: &Timeline, time: Nanos) -> Option<f64> {
        let whole = Trend::of(&self.points)?;
        let late = Trend::of(trend::last(&self.points, 1.0 / 3.0, 3))?;
        let rising = self.points.len() >= FEWEST_ALONE
            && whole.z > SIGNIFICANT
            && whole.rise() > NEGLIGIBLE.max(4.0 * whole.noise);
        let tail = Trend::of(trend::last(&self.points, 0.15, 2))?;
        let early = Trend::of(&self.points[..self.points.len().div_ceil(3).max(2)])?;
        let lasting = late.slope > STOPPED * whole.slope.max(early.slope)
            && tail.slope + self.deepest_fall() / tail.span > STOPPED * whole.slope;
        (rising && lasting && self.deepest_fall() < 0.3 * whole.rise() && self.continues(timeline, time, whole.slope))
            .then_some(whole.slope)
    }

    /// A heap that stops growing also stops having full collections, so the time since the last one has to agree.
    fn continues(&self, timeline: &Timeline, time: Nanos, slope: f64) -> bool {
        let size = |time| {
            timeline
                .collections_until(time)
                .iter()
                .rev()
                .find_map(|collection| Some((collection.end, collection.heap?.total() as f64)))
        };
        let since = time - self.end();
        let usual = (self.span() / (self.points.len() as u64 - 1)).max(SECOND);
        since <= 2 * usual
            || size(self.end() + since / 2)
                .zip(size(time))
                .is_some_and(|(then, now)| now.0 > then.0 && now.1 - then.1 > STOPPED * slope * seconds(now.0 - then.0))
    }

    /// The rate, if the floor is rising too slowly to be climbing, but at every turn.
    pub fn creeping(&self) -> Option<f64> {
        let rise = trend::unfinished_rise(&self.points, CREEP)?;
        (self.deepest_fall() < 0.5 * rise.rise()).then_some(rise.slope)
    }

    /// Whether the heap is known to have stayed put between the last floor and `time`.
    pub fn holds_until(&self, history: &History, time: Nanos) -> bool {
        let usual = self.span() / (self.points.len() as u64 - 1);
        let overlooked = (2 * usual).max((time - self.from.min(time)) / 5);
        let size = |time| {
            history.timeline.collections_until(time).iter().rev().find_map(|gc| Some((gc.end, gc.heap?.total())))
        };
        let Some(((_, at_floor), (last_seen, latest))) = size(self.end()).zip(size(time)) else { return false };
        let since_seen = if time - last_seen > overlooked { history.samples.allocated(last_seen..time) } else { 0.0 };
        time - self.end() <= overlooked
            || latest as f64 + since_seen - (at_floor as f64) < NEGLIGIBLE.max(swing(&self.points))
    }

    /// If the later floors are at rest, the fastest growth that could hide in them, in bytes a second.
    pub fn limit(&self) -> Option<f64> {
        let settled = |points: &[Point]| {
            let trend = Trend::of(points)?;
            (trend.rise().abs() < NEGLIGIBLE.max(trend.noise))
                .then(|| swing(points).max(NEGLIGIBLE / 10.0) / trend.span)
        };
        let at_rest = settled(&self.points)
            .into_iter()
            .chain(settled(trend::last(&self.points, 0.5, FEWEST_COLLECTIONS)))
            .reduce(f64::min);
        // A sawtooth is steady when it comes back down, whichever way its last teeth lean.
        let swing = swing(&self.points);
        let span = seconds(self.span());
        let returns = self.points.len() >= FEWEST_ALONE
            && self.deepest_fall() > 0.5 * swing
            && self.trough_slope()? * span < 0.25 * swing;
        at_rest.or(returns.then_some(swing / span))
    }

    /// The part of the latest floor that the samples do not account for, if every sample was followed.
    pub fn predating(&self, history: &History) -> Option<f64> {
        let end = self.end();
        let followed =
            history.samples.blackouts.first().is_none_or(|&first| first > end) && !history.samples.censuses.is_empty();
        let alive = history
            .samples
            .tenured
            .iter()
            .map(|&id| &history.samples.lives[id as usize])
            .filter(|life| life.tenured_by(end) && life.fate_at(end) == Fate::Alive);
        let sampled_share =
            history.timeline.covered(0..end).max(1) as f64 / end.saturating_sub(history.timeline.start).max(1) as f64;
        let since_attach = alive.map(|life| life.weight).sum::<f64>() / sampled_share;
        followed.then(|| (self.latest() - since_attach).max(0.0))
    }
}

fn swing(points: &[Point]) -> f64 {
    points.iter().fold(0.0, |peak, point| point.1.max(peak)) - trend::lowest(points).map_or(0.0, |lowest| lowest.1)
}
