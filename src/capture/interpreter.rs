//! Turns the runtime's events, taken in time order from any number of sessions, into Cinder's.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::collections::Collections;
use super::cost::CostMeter;
use super::counter::Counter;
use super::losses::{LOSS_MARGIN, Reach};
use super::nettrace::{EventKind, Item};
use super::payload::{self, Allocation, Gc, Payload};
use super::samples::{Origin, Samples};
use super::snapshot::Snapshot;
use super::survivors::Tracker;
use super::symbols::{Host, Symbols};
use super::types::Types;
use super::waits::is_wait;
use crate::bytes::{Cursor, Utf16};
use crate::event::{
    Event, Fact, Gap, GapCause, Heap, Loss, LossCause, MILLISECOND, Mark, Mode, Nanos, Status, Survivors, program_name,
};

const MOST_THREADS: usize = 4096;
/// From this size on an object is large, unless the runtime says that it is set otherwise.
const USUAL_LARGE_THRESHOLD: u64 = 85_000;

/// One EventPipe session. A later session has a higher number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamInfo {
    pub number: u32,
    pub role: Role,
    /// It asked for allocations. One that did not can still get an event meant for the session that closed before it.
    pub samples: bool,
    /// The size of the runtime's buffer for it; zero where that is unknown.
    pub buffer_mb: u16,
}

impl StreamInfo {
    pub fn buffer_bytes(self) -> Option<u64> {
        (self.buffer_mb > 0).then_some(u64::from(self.buffer_mb) << 20)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Follows collections and code, and unless windows are in use, allocations.
    Main,
    /// Samples allocations for a while.
    Window,
    /// Repeats another session's samples, to measure their cost.
    Twin,
    /// Lists the code that is already there.
    Rundown,
    /// Lists the heap.
    Snapshot,
}

/// A change in what Cinder asks the runtime for.
#[derive(Clone, Copy, Debug)]
pub enum Switch {
    Sampling(bool),
    Survivors(Survivors),
}

/// What waits its turn to be interpreted. An event's payload and stack go beside it.
pub enum Input {
    Event { source: StreamInfo, kind: EventKind, thread: u64, pointer_size: usize },
    Loss { source: StreamInfo, since: Nanos, events: u32, cause: Option<LossCause>, reach: Reach },
    Switch(Switch),
    Mark(StreamInfo, Box<Mark>),
}

pub struct Interpreter {
    pub symbols: Symbols,
    pub collections: Collections,
    pub cost: CostMeter,
    pub program: Option<String>,
    pub saw_ranges: bool,
    /// Every object has an event of its own, so those that only sample are passed over.
    pub full: bool,
    /// The runtime's sample profiler is sure to say which threads are in managed code.
    pub knows_waits: bool,
    /// There is one session, so no sample comes after its rundown.
    pub is_file: bool,
    pub types: Types,
    /// While one is being taken.
    pub snapshot: Option<Snapshot>,
    /// While this is set, samples and marks are only counted in it, since there is no room to pass them on.
    pub shed: Option<u64>,
    /// How many more are loaded than at the start.
    pub assemblies: i64,
    large_threshold: u64,
    counter: Counter,
    /// When each thread was last looked at by the CPU's sampler.
    looked: FxHashMap<u64, Nanos>,
    last_mark: Option<(u32, Mark)>,
    samples: Samples,
    tracker: Tracker,
    status: Status,
    /// The session whose samples count, and the time of the latest.
    sampler: Option<(u32, Nanos)>,
    /// Each thread's latest allocation: its session, address and time.
    latest: FxHashMap<u64, (u32, u64, Nanos)>,
}

impl Interpreter {
    pub fn new(host: Box<dyn Host>, status: Status) -> Self {
        let (collections, cost, samples, mut tracker, latest): (_, _, _, Tracker, _) = Default::default();
        tracker.switch(0, status.survivors == Survivors::On);
        let symbols = Symbols::new(host);
        Self {
            symbols,
            collections,
            cost,
            program: None,
            saw_ranges: false,
            full: false,
            knows_waits: false,
            is_file: false,
            types: Types::default(),
            snapshot: None,
            shed: None,
            assemblies: 0,
            large_threshold: USUAL_LARGE_THRESHOLD,
            counter: Counter::default(),
            looked: FxHashMap::default(),
            last_mark: None,
            samples,
            tracker,
            status,
            sampler: None,
            latest,
        }
    }

    /// Takes what cannot wait for its turn: the cost of an event, and the parts of a snapshot.
    pub fn arrived(&mut self, source: StreamInfo, time: Nanos, item: &Item, pointer_size: usize) {
        match (item, source.role, &mut self.snapshot) {
            (Item::Loss(_), Role::Snapshot, Some(snapshot)) => snapshot.lose(),
            (Item::Event(event), Role::Snapshot, Some(snapshot)) => {
                snapshot.event(time, event.kind, event.payload, pointer_size, &mut self.types)
            }
            (Item::Event(event), Role::Main | Role::Window | Role::Twin, _)
                if payload::costs_running_time(event.kind) =>
            {
                self.cost.count(event.stack.len() / pointer_size, payload::is_about_code(event.kind))
            }
            _ => {}
        }
    }

    pub fn take(&mut self, time: Nanos, input: Input, bytes: &[u8], stack: &[u8], out: &mut Vec<Event>) {
        match input {
            Input::Event { source, kind, thread, pointer_size } => match payload::parse(kind, bytes, pointer_size) {
                Ok(Some(payload)) => self.event(source, Origin { time, thread, stack, pointer_size }, payload, out),
                Ok(None) => {}
                Err(_) => {
                    let reach =
                        if payload::is_about_collection(kind) { Reach::Collections } else { Reach::ProgramOnly };
                    self.loss(source, time..time, 1, Some(LossCause::Undecodable), reach, out);
                }
            },
            Input::Loss { source, since, events, cause, reach } => {
                self.loss(source, since..time, events.into(), cause, reach, out);
            }
            Input::Switch(switch) => self.switch(time, switch, out),
            Input::Mark(source, mark) => self.mark(source, *mark, out),
        }
    }

    fn event(&mut self, source: StreamInfo, origin: Origin, payload: Payload, out: &mut Vec<Event>) {
        match payload {
            Payload::Allocation(object) if source.samples && !self.full => {
                self.allocation(source, origin, &object, out)
            }
            Payload::Object { address, ty, size } if self.full => self.object(source, origin, [address, ty, size], out),
            Payload::Allocation(_) | Payload::Object { .. } => {}
            Payload::Types(types) => _ = self.types.learn(types),
            Payload::Cpu { in_managed_code } => self.cpu(origin, in_managed_code, out),
            Payload::Gc(event) if source.role == Role::Main => self.gc(origin, event, out),
            Payload::Gc(_) => {}
            Payload::Code(code) if self.is_file && self.symbols.passes_over(&code) => {}
            Payload::Code(code) => self.symbols.learn(origin.time, code),
            Payload::Assemblies(change) if source.role == Role::Main => self.assemblies += change,
            Payload::Assemblies(_) => {}
            Payload::LargeThreshold(bytes) => self.large_threshold = bytes.max(USUAL_LARGE_THRESHOLD),
            Payload::CommandLine(line) => self.program = program_name(&line.decode()),
        }
    }

    pub fn finish(&mut self, out: &mut Vec<Event>) {
        self.samples = Samples::default();
        self.collections.finish(out);
        self.symbols.refresh(out);
    }

    /// While one session hands over to the next, each mark comes twice.
    fn mark(&mut self, source: StreamInfo, mark: Mark, out: &mut Vec<Event>) {
        let is_echo = self.last_mark.as_ref().is_some_and(|(session, last)| {
            source.number < *session || (source.number > *session && *last == Mark { time: last.time, ..mark.clone() })
        });
        if !is_echo && !self.sheds() {
            self.last_mark = Some((source.number, mark.clone()));
            out.push(Event::Mark(mark));
        }
    }

    /// Whether the event in hand has to be dropped. If so, it is counted.
    fn sheds(&mut self) -> bool {
        self.shed.as_mut().map(|count| *count += 1).is_some()
    }

    fn cpu(&mut self, origin: Origin, in_managed_code: bool, out: &mut Vec<Event>) {
        /// The sampler aims for every millisecond, and a round that is much later was held up by a collection.
        const LONGEST_ROUND: Nanos = 20 * MILLISECOND;
        if self.looked.len() > MOST_THREADS {
            self.looked.clear();
        }
        let since =
            self.looked.insert(origin.thread, origin.time).map_or(MILLISECOND, |last| origin.time.saturating_sub(last));
        let innermost = Cursor(origin.stack).pointer(origin.pointer_size).ok().filter(|_| !self.knows_waits);
        let mut is_running =
            |address| self.symbols.method(address, origin.time, out).is_some_and(|name| !is_wait(name));
        if (in_managed_code || innermost.is_some_and(&mut is_running)) && !self.sheds() {
            self.samples.add_cpu(origin, since.min(LONGEST_ROUND), &mut self.symbols, out);
        }
    }

    fn object(&mut self, source: StreamInfo, origin: Origin, [address, ty, size]: [u64; 3], out: &mut Vec<Event>) {
        let heap = if size >= self.large_threshold { Heap::Large } else { Heap::Small };
        let types = std::mem::take(&mut self.types);
        let type_name = types.get(ty).map_or(Utf16(b"?\0"), |ty| ty.name());
        if types.get(ty).is_some_and(|ty| ty.is_value) && self.shed.is_none() && !self.samples.knows(type_name) {
            out.push(Event::Fact(Fact::ValueType(type_name.decode().into())));
        }
        self.allocation(
            source,
            origin,
            &Allocation { mode: Mode::Full, heap, type_name, address, size, weight: size as f64 },
            out,
        );
        self.types = types;
    }

    fn allocation(&mut self, source: StreamInfo, origin: Origin, object: &Allocation, out: &mut Vec<Event>) {
        let time = origin.time;
        if self.latest.len() > MOST_THREADS {
            self.latest.clear();
        }
        let before = self.latest.insert(origin.thread, (source.number, object.address, time));
        let echo = before.filter(|&(other, address, then)| {
            other != source.number && address == object.address && time.abs_diff(then) < 50 * MILLISECOND
        });
        if let Some((_, _, then)) = echo {
            self.cost.pair(time.abs_diff(then), origin.stack.len() / origin.pointer_size);
        }
        // Where one session hands over to the next, both report the same objects, and each must count once.
        let counts = self.sampler.is_none_or(|(sampler, last)| {
            source.number == sampler || (source.number > sampler && echo.is_none() && time > last)
        });
        if source.role == Role::Twin || !counts {
            return;
        }
        if self.sampler.replace((source.number, time)).is_none_or(|(sampler, _)| sampler != source.number) {
            self.switch(time, Switch::Sampling(true), out);
        }
        if self.sheds() {
            return;
        }
        let id = self.samples.add(origin, object, &mut self.symbols, out);
        self.tracker.add(id, time, object, self.collections.in_background());
    }

    fn gc(&mut self, origin: Origin, event: Gc, out: &mut Vec<Event>) {
        let time = origin.time;
        if let Some(since) = self.collections.missed_since(&event) {
            self.counter.lose();
            self.tracker.lose(time, since, out);
        }
        if let Some(counted) = self.counter.step(time, &event) {
            out.push(Event::Counted(counted));
        }
        if matches!(event, Gc::Ranges(_) | Gc::Generation { .. }) && self.tracker.already_judged(time) {
            self.tracker.lose(time, time, out);
        } else if let Some(census) = self.collections.step(time, origin.thread, event, out) {
            self.saw_ranges |= census.reported;
            let number = census.number.filter(|_| census.full);
            self.tracker.judge(time, census, out);
            if let Some((snapshot, number)) = self.snapshot.as_mut().zip(number) {
                snapshot.places.push((number, self.tracker.places()));
            }
        }
    }

    /// Events of `source` from within `span` are missing. Their number may come later, as another loss.
    fn loss(
        &mut self,
        source: StreamInfo,
        span: Range<Nanos>,
        events: u64,
        cause: Option<LossCause>,
        reach: Reach,
        out: &mut Vec<Event>,
    ) {
        let has_samples = matches!(source.role, Role::Main | Role::Window);
        if has_samples {
            out.push(Event::Gap(Gap { start: span.start, end: span.end, cause: GapCause::Lost, events }));
        }
        if let Some(cause) = cause.filter(|&cause| has_samples || cause == LossCause::Names) {
            out.push(Event::Loss(Loss { time: span.end, cause, events }));
        }
        // How many blocks Cinder is dropping, and of what, is not known until it stops.
        let is_open_ended = cause == Some(LossCause::CinderBehind);
        let may_have_run = is_open_ended || self.collections.ran_since(span.start.saturating_sub(LOSS_MARGIN));
        let spoils_a_collection = reach == Reach::Collections && may_have_run;
        if source.role == Role::Main && spoils_a_collection {
            self.collections.lose(out);
            self.counter.lose();
            self.tracker.lose(span.end, span.start, out);
        }
    }

    fn switch(&mut self, time: Nanos, switch: Switch, out: &mut Vec<Event>) {
        let before = self.status;
        match switch {
            Switch::Sampling(on) => self.status.sampling = on,
            Switch::Survivors(survivors) => {
                self.status.survivors = survivors;
                self.tracker.switch(time, survivors == Survivors::On);
            }
        }
        if self.status != before {
            self.status.time = time.max(before.time);
            out.push(Event::Status(self.status));
        }
    }
}
