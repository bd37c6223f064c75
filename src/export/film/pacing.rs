//! Fits a recording into a clip of about ten seconds: quick up to its key moment, real time through it, quick after.

use std::ops::Range;

use crate::event::{Nanos, seconds};
use crate::model::Tick;

/// In seconds of the clip.
const LENGTH: f64 = 10.0;
/// The part in real time, in seconds before and after the key moment.
const BEFORE: f64 = 0.7;
const AFTER: f64 = 2.8;
/// Any faster, and sweeps are too brief to follow, so the ends are left out instead.
const FASTEST: f64 = 8.0;
/// A change of speed is spread over this many seconds of the clip.
const RAMP: f64 = 0.5;
/// A recording opens on an empty stage, which would be a poor first frame.
const OPENING: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shot {
    /// Between ticks, where the frame rate does not divide theirs.
    pub tick: f64,
    pub speed: f64,
}

/// `span`, if given, is covered whole.
pub fn plan(span: Option<Range<Nanos>>, whole: Range<Nanos>, key: Option<Nanos>, rate: f64) -> Vec<Shot> {
    let fastest = if span.is_some() { f64::INFINITY } else { FASTEST };
    let (from, to) = span.map_or(
        (seconds(whole.start) + OPENING.min(seconds(whole.end - whole.start) / 10.0), seconds(whole.end)),
        |span| (seconds(span.start), seconds(span.end)),
    );
    let key = key.map(seconds).filter(|key| (from..=to).contains(key) && to - from > LENGTH);
    let (slow_from, slow_to) = key.map_or((to, to), |key| ((key - BEFORE).max(from), (key + AFTER).min(to)));
    // The two quick parts share the rest of the clip, at one speed.
    let quick = to - from - (slow_to - slow_from);
    let room = LENGTH - (slow_to - slow_from);
    let speed = (quick / room).clamp(1.0, fastest);
    let after = (to - slow_to).min((speed * room - (slow_from - from)).max(speed * room / 2.0));
    let before = (slow_from - from).min(speed * room - after);

    let clip = (before + after) / speed + slow_to - slow_from;
    let sharp = |at: f64| {
        let slow = (at - before / speed).clamp(0.0, slow_to - slow_from);
        slow_from - before + slow + (at - slow) * speed
    };
    // Averaging over a moment rounds the corners. It narrows to nothing at the ends, which stay where they are.
    let time = |at: f64| {
        let reach = (RAMP / 2.0).min(at).min(clip - at).max(0.0);
        (-8..=8).map(|step| sharp(at + reach * f64::from(step) / 8.0)).sum::<f64>() / 17.0
    };
    let frames = (clip * rate).round().max(1.0) as u32;
    let shot = |frame: u32| {
        let [then, now] = [frame, frame + 1].map(|frame| time(clip * f64::from(frame) / f64::from(frames)));
        Shot {
            tick: now * Tick::PER_SECOND as f64,
            speed: if clip > 0.0 { (now - then) * f64::from(frames) / clip } else { 1.0 },
        }
    };
    (0..frames).map(shot).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::SECOND;

    #[test]
    fn any_recording_runs_forward_for_ten_seconds_and_meets_its_key_moment_in_real_time() {
        for (end, key) in [(40, 13), (40, 39), (40, 3), (3600, 1800), (3600, 20), (86_400, 86_399)] {
            let shots = plan(None, 0..end * SECOND, Some(key * SECOND), 25.0);
            assert_eq!(shots.len(), 250, "{end} {key}");
            assert!(
                shots.windows(2).all(|pair| pair[1].tick > pair[0].tick) && shots[249].tick <= 60.0 * end as f64 + 1e-3
            );
            let at_key = shots.iter().find(|shot| shot.tick >= 60.0 * key as f64).unwrap();
            assert!((at_key.speed - 1.0).abs() < 0.01 && shots.iter().all(|shot| shot.speed < 8.01), "{end} {key}");
        }
    }

    #[test]
    fn a_short_span_plays_in_real_time_and_a_long_one_is_covered_whole() {
        let short = plan(Some(SECOND..5 * SECOND), 0..60 * SECOND, None, 25.0);
        assert!(short.len() == 100 && short.iter().all(|shot| (shot.speed - 1.0).abs() < 1e-6));
        let long = plan(Some(0..1000 * SECOND), 0..1000 * SECOND, None, 25.0);
        assert_eq!((long[0].tick.round(), long[249].tick.round(), long[9].speed.round()), (240.0, 60_000.0, 100.0));
    }
}
