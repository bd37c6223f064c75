//! Holds events until they can be released in time order. The runtime orders them only within a thread.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, VecDeque};

use crate::event::Nanos;

/// Released bytes that may stay in the arena, so that a small backlog is not copied at every release.
const SLACK: usize = if cfg!(test) { 100 } else { 1 << 20 };

struct Held<T> {
    time: Nanos,
    /// Breaks ties, so that a thread's events keep their order.
    arrival: u64,
    start: usize,
    lengths: (usize, usize),
    tag: T,
}

impl<T> Ord for Held<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.time, self.arrival).cmp(&(other.time, other.arrival))
    }
}

impl<T> PartialOrd for Held<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Held<T> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<T> Eq for Held<T> {}

/// Payloads and stacks are copied into one reused arena, so holding an event allocates nothing.
pub struct Order<T> {
    /// Most events come in order, and only the rest need a heap.
    queued: VecDeque<Held<T>>,
    late: BinaryHeap<Reverse<Held<T>>>,
    arena: Vec<u8>,
    spare: Vec<u8>,
    held_bytes: usize,
    arrivals: u64,
}

impl<T> Default for Order<T> {
    fn default() -> Self {
        let (queued, late, arena, spare) = Default::default();
        Self { queued, late, arena, spare, held_bytes: 0, arrivals: 0 }
    }
}

impl<T> Order<T> {
    pub fn hold(&mut self, time: Nanos, tag: T, payload: &[u8], stack: &[u8]) {
        let start = self.arena.len();
        let lengths = (payload.len(), stack.len());
        self.arena.extend_from_slice(payload);
        self.arena.extend_from_slice(stack);
        self.held_bytes += payload.len() + stack.len();
        self.arrivals += 1;
        let held = Held { time, arrival: self.arrivals, start, lengths, tag };
        if self.queued.back().is_none_or(|last| last.time <= time) {
            self.queued.push_back(held)
        } else {
            self.late.push(Reverse(held))
        }
    }

    pub fn memory(&self) -> usize {
        self.held_bytes + (self.queued.len() + self.late.len()) * size_of::<Held<T>>()
    }

    /// Gives `out` the time, tag, payload and stack of everything held up to `until`.
    pub fn release(&mut self, until: Nanos, mut out: impl FnMut(Nanos, T, &[u8], &[u8])) {
        while let Some(Held { time, start, lengths, tag, .. }) = self.next(until) {
            let (payload, stack) = self.arena[start..][..lengths.0 + lengths.1].split_at(lengths.0);
            self.held_bytes -= lengths.0 + lengths.1;
            out(time, tag, payload, stack);
        }
        if self.arena.len() > self.memory() + self.memory().max(SLACK) {
            self.compact();
        }
    }

    fn next(&mut self, until: Nanos) -> Option<Held<T>> {
        match self.late.peek() {
            Some(Reverse(late)) if late.time <= until && self.queued.front().is_none_or(|first| late < first) => {
                self.late.pop().map(|late| late.0)
            }
            _ => self.queued.pop_front_if(|first| first.time <= until),
        }
    }

    fn compact(&mut self) {
        let mut late = std::mem::take(&mut self.late).into_vec();
        self.spare.clear();
        for event in late.iter_mut().map(|late| &mut late.0).chain(&mut self.queued) {
            let start = std::mem::replace(&mut event.start, self.spare.len());
            self.spare.extend_from_slice(&self.arena[start..][..event.lengths.0 + event.lengths.1]);
        }
        std::mem::swap(&mut self.arena, &mut self.spare);
        self.late = late.into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_what_a_stable_sort_gives() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut order = Order::default();
        let mut expected = Vec::new();
        let mut released = Vec::new();
        for batch in 0..200u64 {
            for _ in 0..rng.usize(..30) {
                let time = batch * 10 + rng.u64(1..40);
                let payload = vec![rng.u8(..); rng.usize(..300)];
                order.hold(time, expected.len(), &payload, &[batch as u8]);
                expected.push((time, expected.len(), payload, vec![batch as u8]));
            }
            let until = if batch == 199 { u64::MAX } else { batch * 10 };
            order.release(until, |time, tag, payload, stack| {
                released.push((time, tag, payload.to_vec(), stack.to_vec()))
            });
        }
        expected.sort_by_key(|event| event.0);
        assert_eq!(released, expected);
        assert_eq!(order.memory(), 0);
    }
}
