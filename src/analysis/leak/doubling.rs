//! Finds the single array that keeps doubling: a growing list of values, which never has more than one live sample.

use std::collections::BTreeMap;

use super::floor::Floor;
use super::suspects::{Key, Suspect, key};
use crate::event::{Nanos, seconds};
use crate::model::{Definitions, Fate, History, Life};

const FEWEST_SIZES: usize = 3;
/// Lists double, and hash tables go to a prime near the double.
const GROWTH: f64 = 1.4;
/// Filled at a steady pace, the next doubling takes twice as long as the last. This is how late it may be.
const OVERDUE: f64 = 2.3;

pub fn find(history: &History, floor: &Floor, time: Nanos) -> Vec<Suspect> {
    let mut groups = BTreeMap::<Key, Vec<&Life>>::new();
    for life in
        history.samples.huge.iter().map(|&id| &history.samples.lives[id as usize]).filter(|life| life.born <= time)
    {
        groups.entry(key(&history.definitions, life.site)).or_default().push(life);
    }
    groups.values().filter_map(|arrays| doubling(&history.definitions, floor, time, arrays)).collect()
}

fn doubling(definitions: &Definitions, floor: &Floor, time: Nanos, arrays: &[&Life]) -> Option<Suspect> {
    let run =
        1 + arrays.windows(2).rev().take_while(|pair| pair[1].size as f64 >= GROWTH * pair[0].size as f64).count();
    let [.., before, last] = arrays else { return None };
    // A list that is built up and dropped has been this large before.
    let largest_yet = arrays[..arrays.len() - 1].iter().all(|array| array.size < last.size);
    let interval = seconds(last.born.checked_sub(before.born)?);
    // Whichever of the two was current at the last full collection must have come through it, and lifted the floor.
    let judged = if last.born < floor.end() { last } else { before };
    let lifted = floor.latest() - floor.points[0].1 > 0.3 * judged.size as f64;
    let growing = run >= FEWEST_SIZES && largest_yet && seconds(time - last.born) < OVERDUE * interval;
    if !(growing && lifted && judged.tenured_by(time) && last.fate_at(time) == Fate::Alive) {
        return None;
    }
    // An array is replaced when it is full, so in the last interval half of the one before it was filled.
    Suspect::of(definitions, &[last], before.size as f64 / 2.0 / interval)
}
