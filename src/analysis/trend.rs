//! Whether a series of sizes is rising, by methods that a few odd points cannot sway.

use crate::event::{Nanos, seconds};

/// The pairwise methods are quadratic, so longer series are thinned to this.
const MOST_POINTS: usize = 48;

pub type Point = (Nanos, f64);

#[derive(Clone, Copy, Debug)]
pub struct Trend {
    /// Per second: the median slope of all pairs (Theil-Sen).
    pub slope: f64,
    /// How many standard deviations the count of rising pairs is above chance (Mann-Kendall).
    pub z: f64,
    /// The typical distance of a point from the line.
    pub noise: f64,
    /// In seconds.
    pub span: f64,
}

impl Trend {
    /// `None` without two different times.
    pub fn of(points: &[Point]) -> Option<Self> {
        let points = floor(points);
        let pairs = points.iter().enumerate().flat_map(|(index, a)| points[index + 1..].iter().map(move |b| (a, b)));
        let slopes: Vec<f64> =
            pairs.filter(|(a, b)| b.0 > a.0).map(|(a, b)| (b.1 - a.1) / seconds(b.0 - a.0)).collect();
        let score: f64 = slopes.iter().filter(|&&slope| slope != 0.0).map(|slope| slope.signum()).sum();
        let count = points.len() as f64;
        let slope = median(slopes)?;
        let level = |point: &Point| point.1 - slope * seconds(point.0);
        let middle = median(points.iter().map(level).collect())?;
        Some(Self {
            slope,
            z: (score - score.signum()) / (count * (count - 1.0) * (2.0 * count + 5.0) / 18.0).sqrt(),
            noise: 1.5 * median(points.iter().map(|point| (level(point) - middle).abs()).collect())?,
            span: seconds(points.last()?.0 - points[0].0),
        })
    }

    pub fn rise(&self) -> f64 {
        self.slope * self.span
    }
}

/// The trend of a series that has risen by `least` or more, well clear of its noise, and has not stopped. The later half
/// is tried too, for a rise that began late.
pub fn unfinished_rise(points: &[Point], least: f64) -> Option<Trend> {
    const CLEAR_OF_NOISE: f64 = 4.0;
    /// A rise has stopped when its latest pace is under this share of its mean.
    const STOPPED: f64 = 0.4;
    [1.0, 0.5].into_iter().find_map(|share| {
        let points = last(points, share, 3);
        let whole = Trend::of(points)?;
        let late = Trend::of(last(points, 1.0 / 3.0, 2))?;
        let has_risen = whole.rise() >= least.max(CLEAR_OF_NOISE * whole.noise);
        (has_risen && late.slope > STOPPED * whole.slope).then_some(whole)
    })
}

/// The lowest point in each of at most [`MOST_POINTS`] runs.
fn floor(points: &[Point]) -> Vec<Point> {
    points.chunks(points.len().div_ceil(MOST_POINTS).max(1)).filter_map(lowest).collect()
}

pub fn lowest(points: &[Point]) -> Option<Point> {
    points.iter().copied().min_by(|a, b| a.1.total_cmp(&b.1))
}

/// The points in the last `share` of the time, and no fewer than `fewest`.
pub fn last(points: &[Point], share: f64, fewest: usize) -> &[Point] {
    let (Some(first), Some(end)) = (points.first(), points.last()) else { return points };
    let from = end.0 - ((end.0 - first.0) as f64 * share) as Nanos;
    &points[points.partition_point(|point| point.0 < from).min(points.len().saturating_sub(fewest))..]
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::SECOND;

    #[test]
    fn a_line_is_found_through_an_outlier() {
        let points: Vec<Point> = (0..10).map(|at| (at * SECOND, if at == 7 { 1e9 } else { 5.0 * at as f64 })).collect();
        let trend = Trend::of(&points).unwrap();
        assert_eq!((trend.slope, trend.noise, trend.span), (5.0, 0.0, 9.0));
        // 43 rising and 2 falling pairs, against a variance of 125.
        assert!((trend.z - 40.0 / 125f64.sqrt()).abs() < 1e-9);
    }
}
