//! Collections as pulses that cross the graph from left to right.

use super::ease::smooth;
use crate::event::{MILLISECOND, Nanos};
use crate::model::Timeline;

/// How long a pulse takes to cross, and how long its wake lingers after that.
pub const CROSSING: Nanos = 600 * MILLISECOND;
const WAKE: Nanos = 300 * MILLISECOND;
/// Beyond this many at once, more would add only glare.
const MOST: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sweep {
    /// As a share of the graph's width; past 1 while it fades.
    pub front: f32,
    pub generation: u8,
    pub strength: f32,
}

/// The pulses in flight at `time`, newest first. Those that crowd each other are fainter, so that none strobes.
pub fn sweeps(timeline: &Timeline, time: Nanos) -> impl Iterator<Item = Sweep> {
    let past = timeline.collections_until(time);
    let in_flight = past.iter().enumerate().rev().take_while(move |(_, gc)| time - gc.end < CROSSING + WAKE).take(MOST);
    in_flight.map(move |(index, gc)| {
        let earlier = past[..index].iter().rev().take(MOST).find(|other| other.generation >= gc.generation);
        let room =
            earlier.map_or(1.0, |earlier| ((gc.end - earlier.end) as f32 / (2 * CROSSING) as f32).clamp(0.16, 1.0));
        let front = (time - gc.end) as f32 / CROSSING as f32;
        let fade = smooth(front * 12.0) * smooth(((CROSSING + WAKE) as f32 / CROSSING as f32 - front) * 2.0);
        Sweep { front, generation: gc.generation, strength: [0.5, 0.75, 1.0][usize::from(gc.generation)] * room * fade }
    })
}
