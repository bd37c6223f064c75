//! Decides what to ask of the target, and when: sampling windows, survivors, names, cost measurements and collections.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use super::allowance::{Allowance, NoRoom, usual_buffer_mb};
use super::budget::Budget;
use super::decoder::Signals;
use super::forecast::{Forecast, PAUSE_BUDGET};
use super::patience::LifeSigns;
use super::queue::{Message, Queue};
use super::readings::{self, Readings};
use super::streams::Streams;
use super::{Failure, Follow, Notice, Options, Remote};
use crate::event::{Ending, Nanos, Status, Survivors, Usage, seconds};
use crate::target::{Target, ipc};

const STEP: Duration = Duration::from_millis(25);
const READING_EVERY: Duration = Duration::from_millis(500);
/// The first batch of events has come by then, so the budget can act before the rundown keeps the runtime busy.
const FIRST_RUNDOWN: Duration = Duration::from_millis(150);
/// Rundowns take at most one part in this many of one core.
const RUNDOWN_SPACING: u32 = 50;
/// How many samples one cost measurement looks at.
const TWIN_SAMPLES: f64 = 100.0;
const MEASURE_EVERY: Duration = Duration::from_secs(60);
/// Survivors' pauses are held against the budget over stretches of this length, and may take this much of it.
const PAUSE_STRETCH: Duration = Duration::from_secs(10);
const SURVIVORS_SHARE: f64 = 0.7;

pub enum Command {
    Stop,
    #[cfg(feature = "gui")]
    Collect,
    #[cfg(feature = "gui")]
    Follow(bool),
    #[cfg(feature = "gui")]
    Snapshot,
}

pub struct Control {
    target: Target,
    streams: Streams,
    readings: Readings,
    remote: Remote,
    options: Options,
    budget: Option<Budget>,
    began: Instant,
    /// When the budget was last settled, and the work and pauses up to then.
    settled: (Instant, Nanos, Nanos),
    /// How many cores the target keeps busy, and at least one.
    cores: f64,
    sampled_for: Duration,
    read: (Instant, Usage),
    last_rundown: Option<Instant>,
    next_rundown: Instant,
    twin_until: Option<Instant>,
    next_twin: Instant,
    next_collection: Option<Instant>,
    /// Survivors are off only on the evidence of resident memory.
    guessed_off: bool,
    stretch: (Instant, Nanos),
    threads: Option<u64>,
    collection_was_refused: bool,
    told_of_overrun: bool,
}

impl Control {
    pub fn attach(
        target: &Target,
        options: Options,
        queue: Queue,
        allowance: Allowance,
        remote: Remote,
    ) -> Result<Self, ipc::Error> {
        let walk = Forecast::new(target).walk();
        let survivors = match options.survivors {
            Follow::Off => Survivors::Declined,
            Follow::Auto if walk > PAUSE_BUDGET => Survivors::PauseTooLong(walk),
            Follow::Auto | Follow::On => Survivors::On,
        };
        let readings = Readings::new(target);
        let signs = LifeSigns::new(remote.clone(), options.duration, queue.gauges.clone(), target.local_pid);
        let mut streams = Streams::new(target, queue, allowance, signs, options.clone());
        streams.attach(target, survivors)?;
        let now = Instant::now();
        Ok(Self {
            target: target.clone(),
            streams,
            read: (now, readings.latest),
            readings,
            remote,
            budget: options.budget.map(Budget::new),
            began: now,
            settled: (now, 0, 0),
            cores: 1.0,
            sampled_for: Duration::ZERO,
            last_rundown: None,
            next_rundown: now + FIRST_RUNDOWN,
            twin_until: None,
            next_twin: now + 2 * FIRST_RUNDOWN,
            // An early first collection sets the floor that the later ones are compared with.
            next_collection: options.gc_every.map(|every| now + every.min(Duration::from_secs(1))),
            guessed_off: matches!(survivors, Survivors::PauseTooLong(_)),
            stretch: (now, 0),
            threads: None,
            collection_was_refused: false,
            told_of_overrun: false,
            options,
        })
    }

    pub fn status(&self) -> Status {
        Status { time: 0, sampling: true, survivors: self.streams.survivors, budget: self.options.budget }
    }

    pub fn run(mut self, inbox: &Receiver<Command>) -> Result<(), Failure> {
        let (mut ending, mut outcome) = match self.steer(inbox) {
            Ok(ending) => (ending, Ok(())),
            Err(no_room) => (Ending::CaptureFailed, Err(Failure::NoRoom(no_room))),
        };
        if self.options.snapshot && ending == Ending::Stopped && !self.remote.signals().has_failed {
            outcome = self.snapshot().map_err(Failure::SnapshotRefused);
            ending = self.targets_ending().unwrap_or(ending);
        }
        let ended = Instant::now();
        self.streams.queue.send(Message::Stopping(ended));
        let last_readings = Message::Readings(ended, self.readings.take(), self.readings.footprint());
        self.streams.detach();
        let signals = *self.remote.signals();
        if ending == Ending::Stopped && self.wants_names(&signals) {
            self.streams.rundown();
        }
        self.streams.queue.send(last_readings);
        self.streams.queue.send(Message::Finished(ending));
        outcome
    }

    /// Goes on until the capture should end.
    fn steer(&mut self, inbox: &Receiver<Command>) -> Result<Ending, NoRoom> {
        loop {
            let window = self.budget.as_ref().and_then(Budget::time_left).map(Duration::from_secs_f64);
            let left = self.options.duration.map(|duration| duration.saturating_sub(self.began.elapsed()));
            let twin = self.twin_until.map(|until| until.saturating_duration_since(Instant::now()));
            let command = inbox.recv_timeout([window, left, twin].into_iter().flatten().fold(STEP, Duration::min));
            if let Some(ending) = self.targets_ending() {
                return Ok(ending);
            }
            if self.options.duration.is_some_and(|duration| self.began.elapsed() >= duration) {
                return Ok(Ending::Stopped);
            }
            if self.read.0.elapsed() >= READING_EVERY {
                self.read(Instant::now())?;
            }
            // A call fails when the target is suspended or exiting. The first mends itself, and the second is seen above.
            _ = match command {
                Ok(Command::Stop) => return Ok(Ending::Stopped),
                #[cfg(feature = "gui")]
                Ok(Command::Collect) => {
                    self.next_collection = Some(Instant::now());
                    Ok(())
                }
                #[cfg(feature = "gui")]
                Ok(Command::Follow(on)) => {
                    self.options.survivors = if on { Follow::On } else { Follow::Off };
                    self.streams.follow(if on { Survivors::On } else { Survivors::Declined })
                }
                #[cfg(feature = "gui")]
                Ok(Command::Snapshot) => {
                    if let Err(no_room) = self.snapshot() {
                        self.remote.notify(Notice::PauseRefused(no_room));
                    }
                    Ok(())
                }
                Err(_) => self.step(),
            };
        }
    }

    /// How the target has ended the capture, if it has.
    fn targets_ending(&self) -> Option<Ending> {
        /// A dying process closes its connections after it has given up its memory, but for a moment can still be listed.
        const LAST_BREATH: Duration = Duration::from_millis(100);
        let ending = self.streams.ending()?;
        if ending != Ending::TargetDied {
            return Some(ending);
        }
        let is_alive = || self.target.local_pid.and_then(readings::cpu_time).is_some();
        if is_alive() {
            std::thread::sleep(LAST_BREATH);
            if is_alive() {
                return Some(if self.target.is_same_runtime() {
                    Ending::CaptureFailed
                } else {
                    Ending::TargetReplaced
                });
            }
        }
        Some(if self.readings.memory_ran_out() { Ending::TargetOutOfMemory } else { Ending::TargetDied })
    }

    /// Tells of a refusal once, until a collection has gone ahead again.
    fn collect(&mut self, forecast: &Forecast) {
        let outcome = self.streams.allowance.check_collection(forecast);
        let was_refused = std::mem::replace(&mut self.collection_was_refused, outcome.is_err());
        match outcome {
            Ok(()) => _ = self.readings.set_aside(|| self.streams.collect()),
            Err(_) if was_refused && self.options.gc_every.is_some() => {}
            Err(no_room) => self.remote.notify(Notice::PauseRefused(no_room)),
        }
    }

    fn snapshot(&mut self) -> Result<(), NoRoom> {
        let forecast = self.remote.signals().forecast;
        let plan = self.streams.allowance.plan_snapshot(&forecast, self.options.buffer_mb)?;
        self.readings.set_aside(|| self.streams.snapshot(plan));
        Ok(())
    }

    fn step(&mut self) -> Result<(), ipc::Error> {
        let signals = *self.remote.signals();
        let now = Instant::now();
        let sample = self.settle(&signals, now);
        if self.twin_until.take_if(|until| now >= *until || !sample).is_some() {
            self.streams.end_twin();
        }
        if sample != self.streams.is_sampling() {
            self.streams.sample(sample)?;
        }
        if sample && now >= self.next_twin && signals.samples > 0 && !self.options.full {
            self.measure(&signals)?;
        }
        // The calls below keep the runtime's diagnostics thread busy, and would hold a short window open.
        if self.budget.as_ref().is_some_and(|budget| budget.time_left().is_some()) {
            return Ok(());
        }
        if now >= self.next_rundown && (self.last_rundown.is_none() || self.wants_names(&signals)) {
            let cost = self.readings.naming(|| self.streams.rundown()).unwrap_or_else(|| now.elapsed());
            (self.last_rundown, self.next_rundown) = (Some(now), now + (cost * RUNDOWN_SPACING).max(READING_EVERY));
        } else if self.next_collection.take_if(|due| now >= *due).is_some() {
            self.collect(&signals.forecast);
            // However long a collection takes, the target gets at least as long again before the next.
            self.next_collection = self.options.gc_every.map(|every| now + every.max(2 * now.elapsed()));
        } else if let Some(survivors) = self.reconsider_survivors(&signals, now) {
            self.streams.follow(survivors)?;
        } else if let Some(buffer_mb) = self.outgrown_buffer() {
            self.streams.enlarge_buffers(buffer_mb)?;
        }
        Ok(())
    }

    /// The buffer that the target's threads need, once that is half as much again as it has. Full mode cannot hand over.
    fn outgrown_buffer(&self) -> Option<u32> {
        let wanted = usual_buffer_mb(self.threads, false, false);
        let is_cinders_choice = self.options.buffer_mb.is_none() && !self.options.full;
        (is_cinders_choice && 2 * wanted > 3 * self.streams.buffer_mb).then_some(wanted)
    }

    fn read(&mut self, now: Instant) -> Result<(), NoRoom> {
        let usage = self.readings.take();
        let (then, before) = std::mem::replace(&mut self.read, (now, usage));
        let cpu = usage.target_cpu.unwrap_or(0).saturating_sub(before.target_cpu.unwrap_or(0));
        self.cores = (seconds(cpu) / (now - then).as_secs_f64()).max(1.0);
        let footprint = self.readings.footprint();
        self.threads = footprint.threads;
        self.streams.queue.send(Message::Readings(now, usage, footprint));
        self.streams.allowance.check_own_growth()
    }

    /// Charges the budget with the cost since the last step, as `Usage::percent_since` counts it. Gives whether to sample.
    fn settle(&mut self, signals: &Signals, now: Instant) -> bool {
        // With the CPU's sampler on, nearly all that the runtime's threads do is for it, and windows would not lessen that.
        let work = signals.work + self.readings.latest.streaming.filter(|_| !self.options.cpu).unwrap_or(0);
        let (then, work_then, pause_then) = std::mem::replace(&mut self.settled, (now, work, signals.added_pause));
        if self.streams.is_sampling() {
            self.sampled_for += now - then;
        }
        let cost = (seconds(work) - seconds(work_then)) / self.cores + seconds(signals.added_pause - pause_then);
        self.budget.as_mut().is_none_or(|budget| budget.step((now - then).as_secs_f64(), cost))
    }

    /// Opens a second sampling session for long enough to measure what an event costs.
    fn measure(&mut self, signals: &Signals) -> Result<(), ipc::Error> {
        let length = self.sampled_for.mul_f64(TWIN_SAMPLES / signals.samples as f64).min(Duration::from_secs(2));
        // A short window can be over before its twin has begun, so until there is a measurement, each one is tried.
        let is_measured = signals.cost_pairs as f64 >= TWIN_SAMPLES / 4.0;
        self.next_twin = Instant::now() + if is_measured { MEASURE_EVERY } else { 2 * length + READING_EVERY };
        self.streams.begin_twin()?;
        self.twin_until = Some(Instant::now() + length);
        Ok(())
    }

    fn wants_names(&self, signals: &Signals) -> bool {
        signals.incomplete_at > self.last_rundown
    }

    fn reconsider_survivors(&mut self, signals: &Signals, now: Instant) -> Option<Survivors> {
        let idle_share = self.budget.as_mut().and_then(Budget::take_idle_share).unwrap_or(0.0);
        let can_give_up = self.options.survivors == Follow::Auto && self.streams.survivors == Survivors::On;
        // A program that collects hundreds of times a second pays more for their ranges than for any window.
        if can_give_up && idle_share > SURVIVORS_SHARE {
            return Some(Survivors::OverBudget);
        }
        if idle_share > 1.0 && !std::mem::replace(&mut self.told_of_overrun, true) {
            self.remote.notify(Notice::CollectionsOverBudget(idle_share * self.options.budget.unwrap_or(0.0)));
        }
        if self.options.survivors != Follow::Auto {
            return None;
        }
        let walk = signals.forecast.walk();
        if self.guessed_off && signals.forecast.heap_is_known {
            self.guessed_off = false;
            return Some(if walk > PAUSE_BUDGET { Survivors::PauseTooLong(walk) } else { Survivors::On });
        }
        if now >= self.stretch.0 + PAUSE_STRETCH {
            self.stretch = (now, signals.added_pause);
        }
        let allowed =
            self.options.budget.map(|percent| percent / 100.0 * SURVIVORS_SHARE * PAUSE_STRETCH.as_secs_f64());
        if self.streams.survivors != Survivors::On {
            None
        } else if walk > PAUSE_BUDGET && signals.forecast.heap_is_known {
            Some(Survivors::PauseTooLong(walk))
        } else {
            allowed
                .filter(|&allowed| seconds(signals.added_pause - self.stretch.1) > allowed)
                .map(|_| Survivors::OverBudget)
        }
    }
}
