//! A live capture, in four kinds of thread so that nothing Cinder or its output does can stall or overload the target.
//!
//! Each EventPipe session has a thread that only drains it (`stream`). `control` starts and stops sessions. `decoder`
//! turns what was drained into events, and tells `control` what they cost. `outbox` hands them to the sink, and is the
//! only one that ever waits for a disk or a window. When any of the last three ends, in whatever way, the capture stops.

mod allowance;
mod budget;
mod control;
mod decoder;
mod forecast;
mod outbox;
mod patience;
mod queue;
mod readings;
mod requests;
mod stream;
mod streams;
#[cfg(all(test, unix))]
mod tests;

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fmt, io};

pub use self::allowance::{Allowance, NoRoom, fitting_own_room};
use self::control::{Command, Control};
use self::decoder::{Decoder, Signals};
pub use self::forecast::{Forecast, PAUSE_BUDGET};
use self::outbox::Outbox;
use crate::capture::{nettrace, snapshot};
use crate::event::Event;
use crate::target::{Refusal, Target, system};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Follow {
    Auto,
    On,
    Off,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub survivors: Follow,
    /// In percent of the target's running time.
    pub budget: Option<f64>,
    pub gc_every: Option<Duration>,
    /// By default it goes by the number of threads. The target gets less where it has no room for it.
    pub buffer_mb: Option<u32>,
    pub duration: Option<Duration>,
    /// Every object. The target must not have started yet.
    pub full: bool,
    pub cpu: bool,
    /// The EventSources whose events become marks.
    pub marks: Vec<String>,
    /// Take a snapshot of the heap before detaching.
    pub snapshot: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            survivors: Follow::Auto,
            budget: Some(5.0),
            gc_every: None,
            buffer_mb: None,
            duration: None,
            full: false,
            cpu: false,
            marks: Vec::new(),
            snapshot: false,
        }
    }
}

impl Options {
    /// The buffer that is wanted at the start, in mebibytes.
    pub fn buffer_for(&self, target: &Target) -> u32 {
        let threads = target.local_pid.and_then(|pid| system::holdings(pid).threads);
        self.buffer_mb.unwrap_or_else(|| allowance::usual_buffer_mb(threads, target.is_at_start, self.full))
    }
}

/// Why a capture did not do all that was asked. The target has been let go of.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Output(io::Error),
    #[error("the runtime sent a stream that cannot be read: {0}")]
    Unreadable(nettrace::Error),
    #[error(transparent)]
    NoRoom(NoRoom),
    #[error(transparent)]
    SnapshotRefused(NoRoom),
    #[error("Cinder met a fault of its own, described above; please report it")]
    Panic,
}

/// What the user should hear of while a capture goes on.
#[derive(Debug)]
pub enum Notice {
    PauseRefused(NoRoom),
    SnapshotFailed(snapshot::Failure),
    /// With what they cost, in percent.
    CollectionsOverBudget(f64),
}

impl fmt::Display for Notice {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::CollectionsOverBudget(percent) => write!(
                out,
                "the target collects so often that just following its collections costs it about {percent:.1}%, which \
                 is over the budget; less sampling cannot mend that"
            ),
            Self::PauseRefused(no_room) => write!(out, "the target was not paused: {no_room}"),
            Self::SnapshotFailed(snapshot::Failure::Incomplete) => out.write_str(
                "the snapshot did not arrive whole, so what holds the survivors is unknown. Either the target did not \
                 answer, or it listed its objects faster than its buffer could pass them on; that buffer is held to \
                 the room under its memory limit, or from a sidecar, to --buffer",
            ),
            Self::SnapshotFailed(snapshot::Failure::TooLarge) => out.write_str(
                "the snapshot has more objects than fit the room in Cinder's memory, so what holds the survivors is \
                 unknown; raise the limit, or run Cinder outside it, as on the host",
            ),
        }
    }
}

/// Takes the events in batches. An error stops the capture.
pub type Sink = Box<dyn FnMut(Vec<Event>) -> io::Result<()> + Send>;

/// Dropping it stops it.
pub struct Capture {
    pub remote: Remote,
    control: JoinHandle<Result<(), Failure>>,
    decoder: JoinHandle<Result<(), Failure>>,
    writer: JoinHandle<io::Result<()>>,
    _stop: StopOnDrop,
}

/// Steers a capture from any thread. Once the capture is over, it does nothing.
#[derive(Clone)]
pub struct Remote {
    commands: Sender<Command>,
    signals: Arc<Mutex<Signals>>,
    notices: Arc<Mutex<Vec<Notice>>>,
}

/// Held by whatever the capture cannot go on without.
struct StopOnDrop(Remote);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.signals().has_failed = true;
        self.0.stop();
    }
}

impl Capture {
    pub fn start(target: &Target, options: Options, sink: Sink) -> anyhow::Result<Self> {
        let allowance = Allowance::of(target);
        allowance.check_start()?;
        let (commands, inbox) = mpsc::channel();
        let (queue, drained) = queue::queue(options.full, allowance.queue_bytes());
        let remote = Remote { commands, signals: Arc::new(Mutex::new(Signals::new(target))), notices: Arc::default() };
        let control = Control::attach(target, options.clone(), queue, allowance, remote.clone())
            .map_err(|error| Refusal::Ipc(target.pid, error))?;
        let (outbox, writer) = Outbox::start(sink, remote.clone());
        let decoder = Decoder::new(target, &options, control.status(), remote.clone(), outbox, drained.gauges.clone());
        Ok(Self {
            _stop: StopOnDrop(remote.clone()),
            remote,
            control: thread::spawn(move || control.run(&inbox)),
            decoder: thread::spawn(move || decoder.run(&drained)),
            writer,
        })
    }

    /// Whether every session on the target is closed. The sink may still be busy.
    pub fn is_detached(&self) -> bool {
        self.control.is_finished()
    }

    /// Whether the sink has had the last event.
    pub fn is_finished(&self) -> bool {
        self.is_detached() && self.writer.is_finished()
    }

    /// Waits until the sink has had the last event.
    pub fn wait(self) -> Result<(), Failure> {
        let steered = self.control.join().unwrap_or(Err(Failure::Panic));
        let decoded = self.decoder.join().unwrap_or(Err(Failure::Panic));
        let written = self.writer.join().map_or(Err(Failure::Panic), |written| written.map_err(Failure::Output));
        written.and(decoded).and(steered)
    }
}

impl Remote {
    pub fn stop(&self) {
        self.signals().must_stop = true;
        self.send(Command::Stop);
    }

    /// Those since the last call.
    pub fn notices(&self) -> Vec<Notice> {
        std::mem::take(&mut self.notices.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn notify(&self, notice: Notice) {
        self.notices.lock().unwrap_or_else(PoisonError::into_inner).push(notice);
    }

    /// Triggers a full, blocking collection.
    #[cfg(feature = "gui")]
    pub fn collect(&self) {
        self.send(Command::Collect);
    }

    #[cfg(feature = "gui")]
    pub fn snapshot(&self) {
        self.send(Command::Snapshot);
    }

    /// Turns survivors on whatever their pause, or off.
    #[cfg(feature = "gui")]
    pub fn follow(&self, on: bool) {
        self.send(Command::Follow(on));
    }

    #[cfg(feature = "gui")]
    pub fn forecast(&self) -> Forecast {
        self.signals().forecast
    }

    fn send(&self, command: Command) {
        _ = self.commands.send(command);
    }

    fn signals(&self) -> MutexGuard<'_, Signals> {
        self.signals.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
