//! Decodes what the sessions drained, a fixed moment behind the target, and puts the events in the outbox.

use std::sync::Arc;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use super::forecast::Forecast;
use super::outbox::Outbox;
use super::queue::{Drained, Gauges, Message};
use super::{Failure, Notice, Options, Remote, StopOnDrop};
use crate::capture::interpreter::{Interpreter, Role, StreamInfo, Switch};
use crate::capture::machine::Machine;
use crate::capture::merger::Merger;
use crate::capture::nettrace::{self, Block};
use crate::capture::snapshot::Snapshot;
use crate::event::{
    End, Ending, Event, Fact, Footprint, MILLISECOND, Mode, Nanos, Process, Retention, SECOND, Status, Usage,
};
use crate::target::Target;

const STEP: Duration = Duration::from_millis(20);
/// The runtime sends a batch every 100 ms, so after this long every session has delivered a moment's events.
const USUAL_DELAY: Nanos = 125 * MILLISECOND;
/// The first samples wait this long at most for the names of the code that was already running.
const FIRST_NAMES: Nanos = 700 * MILLISECOND;

/// What the control thread needs to know of the events.
#[derive(Clone, Copy)]
pub struct Signals {
    /// The target's cost of writing the events that the budget covers.
    pub work: Nanos,
    pub added_pause: Nanos,
    pub samples: u64,
    pub cost_pairs: u64,
    /// When the newest frame that a rundown could improve was first seen.
    pub incomplete_at: Option<Instant>,
    pub forecast: Forecast,
    pub must_stop: bool,
    /// Nobody is left to take more events.
    pub has_failed: bool,
}

impl Signals {
    pub fn new(target: &Target) -> Self {
        Self {
            work: 0,
            added_pause: 0,
            samples: 0,
            cost_pairs: 0,
            incomplete_at: None,
            forecast: Forecast::new(target),
            must_stop: false,
            has_failed: false,
        }
    }
}

pub struct Decoder {
    merger: Merger,
    interpreter: Interpreter,
    remote: Remote,
    outbox: Outbox,
    gauges: Arc<Gauges>,
    process: Option<Process>,
    out: Vec<Event>,
    /// Time zero on this machine's clock. Nothing arrives before it happens, so the earliest estimate is the best.
    zero: Instant,
    /// How far behind the target the decoder runs. It grows when a loaded machine delivers late.
    delay: Nanos,
    released: Nanos,
    /// Where the clock stops, once that is known.
    end: Option<Nanos>,
    named: bool,
    samples_cpu: bool,
    costs: Usage,
}

impl Decoder {
    pub fn new(
        target: &Target,
        options: &Options,
        status: Status,
        remote: Remote,
        outbox: Outbox,
        gauges: Arc<Gauges>,
    ) -> Self {
        let mut interpreter = Interpreter::new(Machine::host(target.local_pid), status);
        interpreter.full = options.full;
        interpreter.knows_waits = target.major_version().is_some_and(|major| major <= 8);
        let launched = target.is_at_start.then_some(Event::Fact(Fact::Launched));
        let mode = if options.full {
            Mode::Full
        } else if target.major_version().is_some_and(|major| major >= 10) {
            Mode::Sampled
        } else {
            Mode::Tick
        };
        let mut merger = Merger::default();
        merger.most_held = Some(gauges.limit(true));
        Self {
            merger,
            interpreter,
            remote,
            outbox,
            gauges,
            process: Some(Process {
                pid: Some(target.pid),
                name: Some(target.name.clone()),
                runtime: target.runtime.clone(),
                started: None,
            }),
            out: [Event::Mode(mode), Event::Status(status)].into_iter().chain(launched).collect(),
            samples_cpu: options.cpu,
            zero: Instant::now(),
            delay: USUAL_DELAY,
            released: 0,
            end: None,
            named: false,
            costs: Usage::default(),
        }
    }

    pub fn run(mut self, drained: &Drained) -> Result<(), Failure> {
        let _stop = StopOnDrop(self.remote.clone());
        let ending = self.decode(drained);
        self.finish(*ending.as_ref().unwrap_or(&Ending::CaptureFailed));
        ending.map(drop).map_err(Failure::Unreadable)
    }

    fn decode(&mut self, drained: &Drained) -> Result<Ending, nettrace::Error> {
        let mut stepped = Instant::now();
        loop {
            // With a backlog, the present is when the block in hand arrived.
            let now = match drained.next(STEP.saturating_sub(stepped.elapsed())) {
                Ok(Message::Finished(ending)) => return Ok(ending),
                Err(RecvTimeoutError::Disconnected) => return Ok(Ending::CaptureFailed),
                Ok(message) => self.take(message)?,
                Err(RecvTimeoutError::Timeout) => {
                    // If Cinder itself was held up, its drains were too, and need time to catch up.
                    self.late_by(stepped.elapsed().as_nanos() as Nanos);
                    Some(Instant::now())
                }
            };
            if let Some(now) = now.filter(|_| stepped.elapsed() >= STEP) {
                self.delay -= (self.delay - USUAL_DELAY).div_ceil(32);
                let until = self.time(now).saturating_sub(self.delay);
                if self.named || until > FIRST_NAMES - USUAL_DELAY {
                    self.release(until);
                }
                self.signal();
                stepped = Instant::now();
            }
        }
    }

    fn time(&self, instant: Instant) -> Nanos {
        instant.saturating_duration_since(self.zero).as_nanos() as Nanos
    }

    fn late_by(&mut self, lateness: Nanos) {
        self.delay = self.delay.max((lateness + 10 * MILLISECOND).min(5 * SECOND));
    }

    /// Gives when the message arrived, if it is a block.
    fn take(&mut self, message: Message) -> Result<Option<Instant>, nettrace::Error> {
        match message {
            Message::Block { source, kind, v6, body, arrived } => {
                self.block(source, Block { kind, v6, body: &body }, arrived)?;
                return Ok(Some(arrived));
            }
            Message::Dropped(source) if source.role == Role::Snapshot => {
                self.interpreter.snapshot.iter_mut().for_each(Snapshot::lose);
            }
            Message::Dropped(source) => self.merger.dropped(source),
            Message::Closed { source, asked, ends_sampling } => {
                let progress = self.merger.close(source);
                if ends_sampling {
                    self.merger.switch(self.time(asked).max(progress.latest_sample), Switch::Sampling(false));
                }
            }
            Message::Named(source) => {
                self.merger.close(source);
                self.named = true;
            }
            Message::Switch(at, switch) => self.merger.switch(self.time(at), switch),
            Message::Inducing(at, begins) => {
                let time = self.time(at);
                let spans = &mut self.interpreter.collections.inducing;
                match spans.last_mut() {
                    Some(span) if !begins => span.1 = time,
                    _ => spans.push((time, Nanos::MAX)),
                }
            }
            Message::SnapshotBegins(most_bytes) => self.interpreter.snapshot = Some(Snapshot::within(most_bytes)),
            Message::StandBack(done) => {
                let has_room = || self.gauges.waiting() < self.gauges.limit(true) / 2;
                while has_room() && done.recv_timeout(STEP / 4) == Err(RecvTimeoutError::Timeout) {}
            }
            Message::SnapshotEnds => self.end_snapshot(),
            Message::Readings(at, readings, footprint) => {
                let assemblies = self.interpreter.assemblies;
                self.out.push(Event::Footprint(Footprint { time: self.time(at), assemblies, ..footprint }));
                let Usage { added_pause, induced_pause, .. } = self.costs;
                let events = self.interpreter.cost.total().measured;
                let sampler = if self.samples_cpu { self.interpreter.collections.other_pauses } else { 0 };
                self.out.push(Event::Usage(Usage {
                    time: self.time(at),
                    events,
                    added_pause,
                    induced_pause: induced_pause + sampler,
                    // The sampler is one of the runtime's sending threads, and what it does in a pause counts once.
                    streaming: readings.streaming.map(|time| time.saturating_sub(sampler)),
                    ..readings
                }));
            }
            Message::Flush(done) => {
                self.release(self.time(Instant::now()));
                self.signal();
                _ = done.send(());
            }
            Message::Stopping(at) => self.end = Some(self.time(at)),
            Message::Finished(_) => {}
        }
        Ok(None)
    }

    fn end_snapshot(&mut self) {
        self.gauges.has_snapshot.store(false, std::sync::atomic::Ordering::Relaxed);
        self.release(self.time(Instant::now()).saturating_sub(USUAL_DELAY));
        let Some(snapshot) = self.interpreter.snapshot.take() else { return };
        let retention = snapshot.finish(&self.interpreter.types).unwrap_or_else(|failure| {
            self.remote.notify(Notice::SnapshotFailed(failure));
            Retention { time: self.released, objects: None, chains: Vec::new() }
        });
        self.out.push(Event::Retention(retention));
    }

    fn block(&mut self, source: StreamInfo, block: Block, arrived: Instant) -> Result<(), nettrace::Error> {
        self.merger.arrival = self.time(arrived);
        let progress =
            self.merger.block(source, block, |time, item, size| self.interpreter.arrived(source, time, item, size))?;
        self.zero = self.zero.min(arrived.checked_sub(Duration::from_nanos(progress.latest)).unwrap_or(self.zero));
        if let Some(start) = progress.block_start.filter(|_| matches!(source.role, Role::Main | Role::Window)) {
            self.late_by(self.time(arrived).saturating_sub(start));
        }
        if let Some(header) = &self.merger.header
            && let Some(process) = self.process.take()
        {
            self.out.insert(0, Event::Process(Process { started: Some(header.started.clone()), ..process }));
        }
        Ok(())
    }

    fn interpret(&mut self, until: Nanos) {
        let is_stalled = self.outbox.is_stalled(self.gauges.limit(self.interpreter.full), self.released);
        self.interpreter.shed = is_stalled.then_some(0);
        self.merger.release(until, |time, input, bytes, stack| {
            self.interpreter.take(time, input, bytes, stack, &mut self.out)
        });
    }

    fn release(&mut self, until: Nanos) {
        let until = self.released.max(until);
        self.interpret(until);
        self.released = until;
        self.interpreter.symbols.refresh(&mut self.out);
        self.out.push(Event::Clock(self.released.min(self.end.unwrap_or(Nanos::MAX))));
        self.deliver();
    }

    fn deliver(&mut self) {
        let mut signals = self.remote.signals();
        for event in &self.out {
            match event {
                Event::Sample(_) => signals.samples += 1,
                Event::Collection(collection) => {
                    signals.forecast.learn(collection);
                    if collection.induced {
                        self.costs.induced_pause += collection.pause.unwrap_or(0);
                    } else {
                        self.costs.added_pause += collection.added_pause;
                    }
                }
                _ => {}
            }
        }
        drop(signals);
        self.outbox.send(std::mem::take(&mut self.out), self.interpreter.shed.take().unwrap_or(0));
    }

    fn signal(&mut self) {
        let interpreter = &mut self.interpreter;
        let mut signals = self.remote.signals();
        (signals.work, signals.cost_pairs) = (interpreter.cost.total().budgeted, interpreter.cost.pairs);
        signals.added_pause = self.costs.added_pause;
        signals.incomplete_at =
            interpreter.symbols.newest_incomplete().map(|time| self.zero + Duration::from_nanos(time));
    }

    fn finish(&mut self, ending: Ending) {
        let time = self.end.unwrap_or(self.released);
        self.interpret(Nanos::MAX);
        self.interpreter.finish(&mut self.out);
        self.deliver();
        self.outbox.end_stall(time);
        self.outbox.send(vec![Event::End(End { time, ending })], 0);
    }
}
