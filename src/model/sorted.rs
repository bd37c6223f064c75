//! Keeps lists in order of time.

use crate::event::Nanos;

/// Events come nearly in order, so this moves little.
pub(super) fn insert<T>(sorted: &mut Vec<T>, item: T, time: impl Fn(&T) -> Nanos) {
    let is_last = sorted.last().is_none_or(|last| time(last) <= time(&item));
    let place = if is_last { sorted.len() } else { sorted.partition_point(|other| time(other) <= time(&item)) };
    sorted.insert(place, item);
}

/// Sorts the items from `new` on into those before. Gives the first place that changed, and their earliest time.
pub(super) fn settle<T>(items: &mut [T], new: usize, time: impl Fn(&T) -> Nanos) -> (usize, Option<Nanos>) {
    let earliest = items[new..].iter().map(&time).min();
    let first = earliest.map_or(new, |earliest| items[..new].partition_point(|item| time(item) <= earliest));
    items[first..].sort_by_key(time);
    (first, earliest)
}
