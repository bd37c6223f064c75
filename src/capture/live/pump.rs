//! Decodes what the sessions drained, a fixed moment behind the target, and hands it to the sink.

use std::io;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use super::pauses::Forecast;
use super::session::{Drained, Message};
use super::{Options, Remote, Sink};
use crate::capture::interpreter::{Interpreter, Role, Source, Switch};
use crate::capture::machine::Machine;
use crate::capture::merger::Merger;
use crate::capture::nettrace::Block;
use crate::capture::snapshot::Snapshot;
use crate::capture::target::Target;
use crate::event::{End, Ending, Event, Fact, MILLISECOND, Mode, Nanos, Process, SECOND, Status, Usage};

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
        }
    }
}

pub struct Pump {
    merger: Merger,
    interpreter: Interpreter,
    remote: Remote,
    sink: Sink,
    process: Option<Process>,
    out: Vec<Event>,
    /// Time zero on this machine's clock. Nothing arrives before it happens, so the earliest estimate is the best.
    zero: Instant,
    /// How far behind the target the pump runs. It grows when a loaded machine delivers late.
    delay: Nanos,
    released: Nanos,
    /// Where the clock stops, once that is known.
    end: Option<Nanos>,
    named: bool,
    samples_cpu: bool,
    costs: Usage,
}

impl Pump {
    pub fn new(target: &Target, options: &Options, status: Status, remote: Remote, sink: Sink) -> Self {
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
        Self {
            merger: Merger::default(),
            interpreter,
            remote,
            sink,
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

    pub fn run(mut self, drained: &Drained) -> io::Result<()> {
        let result = self.pump(drained);
        self.remote.stop();
        result
    }

    fn pump(&mut self, drained: &Drained) -> io::Result<()> {
        let mut stepped = Instant::now();
        loop {
            // With a backlog, the present is when the block in hand arrived.
            let now = match drained.next(STEP.saturating_sub(stepped.elapsed())) {
                Ok(Message::Finished(ending)) => return self.finish(ending),
                Err(RecvTimeoutError::Disconnected) => return self.finish(Ending::CutOff),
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
                    self.release(until)?;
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
    fn take(&mut self, message: Message) -> io::Result<Option<Instant>> {
        match message {
            Message::Block { source, kind, v6, body, arrived } => {
                self.block(source, Block { kind, v6, body: &body }, arrived)?;
                return Ok(Some(arrived));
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
                let (time, spans) = (self.time(at), &mut self.interpreter.collections.inducing);
                match spans.last_mut() {
                    Some(span) if !begins => span.1 = time,
                    _ => spans.push((time, Nanos::MAX)),
                }
            }
            Message::Snapshot(true) => self.interpreter.snapshot = Some(Snapshot::default()),
            Message::Snapshot(false) => {
                self.release(self.time(Instant::now()).saturating_sub(USUAL_DELAY))?;
                let Interpreter { snapshot, types, .. } = &mut self.interpreter;
                self.out
                    .extend(snapshot.take().map(|snapshot| Event::Retention(snapshot.finish(self.released, types))));
            }
            Message::Usage(at, readings) => {
                let (Usage { added_pause, induced_pause, .. }, events) =
                    (self.costs, self.interpreter.cost.total().measured);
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
                self.release(self.time(Instant::now()))?;
                self.signal();
                _ = done.send(());
            }
            Message::Stopping(at) => self.end = Some(self.time(at)),
            Message::Finished(_) => {}
        }
        Ok(None)
    }

    fn block(&mut self, source: Source, block: Block, arrived: Instant) -> io::Result<()> {
        let unreadable = |error| io::Error::other(format!("the runtime sent a stream that cannot be read: {error}"));
        let block =
            self.merger.block(source, block, |time, item, size| self.interpreter.arrived(source, time, item, size));
        let progress = block.map_err(unreadable)?;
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
        self.merger.release(until, |time, input, bytes, stack| {
            self.interpreter.take(time, input, bytes, stack, &mut self.out)
        });
    }

    fn release(&mut self, until: Nanos) -> io::Result<()> {
        self.released = self.released.max(until);
        self.interpret(self.released);
        self.interpreter.symbols.refresh(&mut self.out);
        self.out.push(Event::Clock(self.released.min(self.end.unwrap_or(Nanos::MAX))));
        self.deliver()
    }

    fn deliver(&mut self) -> io::Result<()> {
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
        (self.sink)(std::mem::take(&mut self.out))
    }

    fn signal(&mut self) {
        let (interpreter, mut signals) = (&mut self.interpreter, self.remote.signals());
        (signals.work, signals.cost_pairs) = (interpreter.cost.total().budgeted, interpreter.cost.pairs);
        signals.added_pause = self.costs.added_pause;
        signals.incomplete_at =
            interpreter.symbols.newest_incomplete().map(|time| self.zero + Duration::from_nanos(time));
    }

    fn finish(&mut self, ending: Ending) -> io::Result<()> {
        self.interpret(Nanos::MAX);
        self.interpreter.finish(&mut self.out);
        self.out.push(Event::End(End { time: self.end.unwrap_or(self.released), ending }));
        self.deliver()
    }
}
