//! Puts the collector's events together into collections, and into reports of what survived them.
//!
//! While one session hands over to another, each event arrives twice in a row, so every step here can be repeated.

use super::payload::{Gc, Range, Ranges};
use crate::event::{Collection, Event, Nanos};

/// What one pass of the collector said about the objects that it examined.
#[derive(Default)]
pub struct Census {
    /// When the program stopped for this pass. Later objects are not part of it.
    pub stopped: Nanos,
    /// Later objects were listed without having been found reachable.
    pub proves_before: Nanos,
    pub full: bool,
    /// Of a blocking collection.
    pub number: Option<u32>,
    /// Whether the range events came at all.
    pub reported: bool,
    /// The start and end of each stretch of memory in a generation older than those collected.
    pub spared: Vec<(u64, u64)>,
    pub ranges: Vec<Range>,
}

#[derive(Default)]
pub struct Collections {
    /// When the current pause for a collection began.
    paused: Option<Nanos>,
    blocking: Option<Collection>,
    background: Option<Collection>,
    /// Over, but waiting for its heap sizes or the end of its pause.
    ended: Vec<Collection>,
    last_number: Option<u32>,
    last_start: Nanos,
    last_end: Option<Nanos>,
    /// The pause under way belongs to a blocking collection alone.
    pause_is_blocking: bool,
    census: Census,
    listing: bool,
    walked: bool,
    committed: Option<u64>,
    /// The thread and time of the last batch of ranges, and the time per range between two such batches.
    last_batch: Option<(u64, Nanos)>,
    range_cost: f64,
    /// The thread that last stopped the program for another reason, as the CPU's sampler does, and since when.
    intruder: Option<(u64, Nanos)>,
    /// The sum of those pauses.
    pub other_pauses: Nanos,
    /// The thread that is ending the pause, and one whose news of that comes after the next pause has begun.
    restarting: Option<u64>,
    overtaken: Option<u64>,
    /// The spans in which Cinder was asking for a collection.
    pub inducing: Vec<(Nanos, Nanos)>,
}

impl Collections {
    pub fn in_background(&self) -> bool {
        self.background.is_some()
    }

    /// Whether one has been under way at any moment from `time` on.
    pub fn ran_since(&self, time: Nanos) -> bool {
        self.paused.is_some() || self.blocking.is_some() || self.background.is_some() || self.last_end >= Some(time)
    }

    /// If this event starts a collection, and shows that others were missed or the last one's end was: since when.
    pub fn missed_since(&self, event: &Gc) -> Option<Nanos> {
        let &Gc::Start { number, .. } = event else { return None };
        let last = self.last_number.filter(|&last| last != number)?;
        (number > last.saturating_add(1) || self.blocking.is_some()).then_some(self.last_start)
    }

    /// Takes the next event in time order. Gives a census when the event completes one.
    pub fn step(&mut self, time: Nanos, thread: u64, event: Gc, out: &mut Vec<Event>) -> Option<Census> {
        let intrusion = self.intruder.filter(|intruder| intruder.0 == thread).map(|intruder| intruder.1);
        if matches!(event, Gc::Suspend { .. }) && intrusion.is_some() {
            self.intruder = None;
        }
        match event {
            Gc::Suspend { for_gc: false } => self.intruder = Some((thread, time)),
            Gc::RestartBegin if intrusion.is_some() => {}
            Gc::RestartEnd if intrusion.is_some() => {
                self.other_pauses += time.saturating_sub(intrusion?);
                self.intruder = Some((thread, time));
            }
            Gc::Suspend { for_gc: true } if self.paused.is_none() => self.pause(time, out),
            // A thread announces its suspension before it waits for another's to end, so its own may begin only here.
            Gc::Suspended if intrusion.is_none() => {
                if let Some(restarter) = self.restarting.take() {
                    self.overtaken = Some(restarter);
                    self.resume(time, out);
                }
                if self.paused.is_none() {
                    self.pause(time, out);
                }
            }
            Gc::Suspend { .. } | Gc::Suspended => {}
            Gc::Start { number, depth, reason, background } if self.last_number != Some(number) => {
                self.start(
                    time,
                    Collection { number, generation: depth.min(2) as u8, reason, background, ..Default::default() },
                    out,
                );
            }
            Gc::Start { .. } | Gc::NewSpace { .. } => {}
            Gc::Generation { generation, start, used } if self.listing => {
                self.census.reported = true;
                if self.blocking.as_ref().is_some_and(|open| generation > open.generation) {
                    self.census.spared.push((start, start.saturating_add(used)));
                }
            }
            Gc::Generation { .. } => {}
            Gc::Marked => self.listing = false,
            Gc::Ranges(ranges) => self.add_ranges(time, thread, ranges),
            Gc::End { number } => return self.end(time, number),
            Gc::Committed(bytes) => self.committed = Some(bytes),
            Gc::HeapStats(heap) => {
                if let Some(ended) = self.ended.last_mut() {
                    (ended.heap, ended.committed) = (Some(heap), self.committed);
                }
                if self.paused.is_none() {
                    self.flush(out);
                }
            }
            Gc::RestartBegin => {
                self.restarting = Some(thread);
                return self.background_walk(time);
            }
            Gc::RestartEnd if self.overtaken == Some(thread) => self.overtaken = None,
            Gc::RestartEnd => self.resume(time, out),
        }
        None
    }

    fn pause(&mut self, time: Nanos, out: &mut Vec<Event>) {
        if self.blocking.is_none() {
            self.flush(out);
            (self.paused, self.pause_is_blocking, self.census) = (Some(time), false, Census::default());
        }
    }

    fn start(&mut self, time: Nanos, mut collection: Collection, out: &mut Vec<Event>) {
        const INDUCED: u32 = 1;
        self.last_number = Some(collection.number);
        self.last_start = time;
        self.inducing.retain(|span| span.1 >= time);
        collection.induced = collection.reason == INDUCED && self.inducing.iter().any(|span| span.0 <= time);
        collection.start = self.paused.unwrap_or(time).min(time);
        collection.end = time;
        let unfinished = if collection.background {
            self.walked = false;
            self.background.replace(collection)
        } else {
            self.pause_is_blocking = true;
            self.listing = true;
            self.last_batch = None;
            self.census = Census {
                stopped: time,
                proves_before: time,
                full: collection.is_full(),
                number: Some(collection.number),
                ..Default::default()
            };
            self.blocking.replace(collection)
        };
        out.extend(unfinished.map(Event::Collection));
    }

    fn add_ranges(&mut self, time: Nanos, thread: u64, ranges: Ranges) {
        /// The runtime sends a batch when it has about 2,700 ranges, and a smaller one at the end.
        const MEASURABLE: usize = 500;
        self.listing = false;
        let before = self.census.ranges.len();
        self.census.ranges.extend(ranges);
        let count = self.census.ranges.len() - before;
        if let Some((last_thread, last_time)) = self.last_batch.replace((thread, time))
            && last_thread == thread
            && count >= MEASURABLE
            && self.blocking.is_some()
        {
            let cost = time.saturating_sub(last_time) as f64 / count as f64;
            self.range_cost = if self.range_cost > 0.0 { 0.8 * self.range_cost + 0.2 * cost } else { cost };
        }
    }

    fn end(&mut self, time: Nanos, number: u32) -> Option<Census> {
        self.last_end = Some(time);
        if let Some(mut collection) = self.blocking.take_if(|open| open.number == number) {
            let walk = (self.range_cost * self.census.ranges.len() as f64) as Nanos;
            collection.added_pause = walk.min(time.saturating_sub(collection.start));
            self.ended.push(Collection { end: time, ..collection });
            self.listing = false;
            return Some(std::mem::take(&mut self.census));
        }
        let collection = self.background.take_if(|open| open.number == number)?;
        self.ended.push(Collection { end: time, ..collection });
        // Under server GC a collection announced as background can run blocking, and end inside its first pause.
        self.take_walk(time, collection.start)
            .or_else(|| (!self.walked).then(|| Census { stopped: time, ..Default::default() }))
    }

    fn background_walk(&mut self, time: Nanos) -> Option<Census> {
        let paused = self.paused?;
        let start = self.background.as_ref().map_or(0, |open| open.start);
        let census = self.take_walk(time, start)?;
        if let Some(open) = self.background.as_mut().filter(|open| open.start < paused) {
            open.added_pause += time.saturating_sub(paused);
        }
        Some(census)
    }

    /// Ranges outside any blocking collection are a background collection's walk over the whole heap.
    fn take_walk(&mut self, time: Nanos, proves_before: Nanos) -> Option<Census> {
        if self.paused.is_none() || self.blocking.is_some() || self.census.ranges.is_empty() {
            return None;
        }
        self.walked = true;
        Some(Census { stopped: time, proves_before, full: true, reported: true, ..std::mem::take(&mut self.census) })
    }

    fn resume(&mut self, time: Nanos, out: &mut Vec<Event>) {
        // Whoever was waiting to stop the program has only now begun to.
        self.intruder = self.intruder.map(|(thread, _)| (thread, time));
        self.restarting = None;
        let Some(paused) = self.paused.take() else { return };
        let owner = match self.ended.iter_mut().rfind(|ended| ended.background != self.pause_is_blocking) {
            None if !self.pause_is_blocking => self.background.as_mut(),
            owner => owner,
        };
        if let Some(owner) = owner {
            owner.pause = Some(owner.pause.unwrap_or(0).saturating_add(time.saturating_sub(paused)));
        }
        self.flush(out);
    }

    fn flush(&mut self, out: &mut Vec<Event>) {
        out.extend(self.ended.drain(..).map(Event::Collection));
    }

    /// Events were lost, so the census under way cannot be trusted, nor can the length of this pause.
    pub fn lose(&mut self, out: &mut Vec<Event>) {
        self.flush(out);
        out.extend(self.blocking.take().map(Event::Collection));
        (self.paused, self.listing, self.census) = (None, false, Census::default());
        (self.restarting, self.overtaken) = (None, None);
        self.last_number = None;
    }

    /// Gives up on the collections that are still open. They happened, but their pauses and sizes are unknown.
    pub fn finish(&mut self, out: &mut Vec<Event>) {
        self.lose(out);
        out.extend(self.background.take().map(|open| Event::Collection(Collection { pause: None, ..open })));
    }
}
