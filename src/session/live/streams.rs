//! The sessions that Cinder holds on a target, and the changes between them.
//!
//! One main session is enough until the budget first stops the sampling. From then on the main session follows only
//! collections and code, and windows bring the samples.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::allowance::{Allowance, SnapshotPlan};
use super::patience::LifeSigns;
use super::queue::{Message, Queue};
use super::stream::Stream;
use super::{Options, requests};
use crate::capture::interpreter::{Role, StreamInfo, Switch};
use crate::event::{Ending, Survivors};
use crate::target::Target;
use crate::target::ipc::{self, Request};
use crate::target::transport::Endpoint;

const PATIENCE: Duration = Duration::from_secs(5);
/// For the calls that return only after a rundown or a full collection.
const LONG_PATIENCE: Duration = Duration::from_secs(300);
/// How long a new session's thread is given to start.
const STREAM_START: Duration = Duration::from_millis(250);

pub struct Streams {
    endpoint: Endpoint,
    pub queue: Queue,
    pub allowance: Allowance,
    signs: LifeSigns,
    options: Options,
    /// What each new session should have, if there is room.
    pub buffer_mb: u32,
    opened: u32,
    main: Option<Stream>,
    main_samples: bool,
    window: Option<Stream>,
    twin: Option<Stream>,
    pub survivors: Survivors,
}

impl Streams {
    pub fn new(target: &Target, queue: Queue, allowance: Allowance, signs: LifeSigns, options: Options) -> Self {
        Self {
            endpoint: target.endpoint.clone(),
            queue,
            allowance,
            signs,
            buffer_mb: options.buffer_for(target),
            options,
            opened: 0,
            main: None,
            main_samples: true,
            window: None,
            twin: None,
            survivors: Survivors::Declined,
        }
    }

    /// Opens the first session, and lets a target go on that is waiting at its start.
    pub fn attach(&mut self, target: &Target, survivors: Survivors) -> Result<(), ipc::Error> {
        self.survivors = survivors;
        // A program that is over in a moment gets its rundown as it exits.
        let request = Request { rundown: target.is_at_start, ..self.main_request(true, survivors) };
        self.main = Some(self.open(Role::Main, &request, PATIENCE)?);
        // One that is running already takes no notice. Where nothing else tells if it is, it is told anyway.
        if matches!(target.endpoint, Endpoint::Caller(_)) || target.local_pid.is_none() {
            ipc::resume(&self.endpoint, &PATIENCE)?;
        }
        target.suspended_at.iter().try_for_each(|socket| ipc::resume(socket, &PATIENCE))
    }

    fn main_request(&self, samples: bool, survivors: Survivors) -> Request {
        requests::main(samples, survivors == Survivors::On, &self.options, self.allowance.buffer_mb(self.buffer_mb))
    }

    pub fn ending(&self) -> Option<Ending> {
        self.main.as_ref()?.ending()
    }

    pub fn is_sampling(&self) -> bool {
        self.main_samples || self.window.is_some()
    }

    pub fn sample(&mut self, on: bool) -> Result<(), ipc::Error> {
        if on {
            self.open_window()?;
            self.queue.send(Message::Switch(Instant::now(), Switch::Sampling(true)));
            return Ok(());
        }
        self.end_twin();
        match self.window.take() {
            Some(window) => self.close(window, true),
            None => self.replace_main(false, self.survivors)?,
        }
        self.reset();
        Ok(())
    }

    fn open_window(&mut self) -> Result<(), ipc::Error> {
        let new = self.open(Role::Window, &requests::window(self.allowance.buffer_mb(self.buffer_mb)), PATIENCE)?;
        if let Some(old) = self.window.replace(new) {
            self.close(old, false);
        }
        Ok(())
    }

    /// Hands the open sessions over to new ones with this buffer.
    pub fn enlarge_buffers(&mut self, buffer_mb: u32) -> Result<(), ipc::Error> {
        self.buffer_mb = buffer_mb;
        self.replace_main(self.main_samples, self.survivors)?;
        if self.window.is_some() {
            self.open_window()?;
        }
        Ok(())
    }

    pub fn follow(&mut self, survivors: Survivors) -> Result<(), ipc::Error> {
        // The tracker must let go before the ranges stop, and may take hold only once they are sure to come.
        let on = survivors == Survivors::On;
        if !on {
            self.queue.send(Message::Switch(Instant::now(), Switch::Survivors(survivors)));
        }
        if on != (self.survivors == Survivors::On) {
            self.replace_main(self.main_samples, survivors)?;
            self.reset();
        }
        self.survivors = survivors;
        self.queue.send(Message::Switch(Instant::now(), Switch::Survivors(survivors)));
        Ok(())
    }

    /// The new session opens before the old one stops, so that no collection falls between them.
    fn replace_main(&mut self, samples: bool, survivors: Survivors) -> Result<(), ipc::Error> {
        let new = self.open(Role::Main, &self.main_request(samples, survivors), PATIENCE)?;
        let ends_sampling = std::mem::replace(&mut self.main_samples, samples) && !samples;
        if let Some(old) = self.main.replace(new) {
            self.close(old, ends_sampling);
        }
        Ok(())
    }

    pub fn begin_twin(&mut self) -> Result<(), ipc::Error> {
        self.twin = Some(self.open(Role::Twin, &requests::twin(self.allowance.buffer_mb(self.buffer_mb)), PATIENCE)?);
        Ok(())
    }

    /// Its keywords stick, but they are the ones that the sampling session has in force anyway.
    pub fn end_twin(&mut self) {
        if let Some(twin) = self.twin.take() {
            self.close(twin, false);
        }
    }

    pub fn rundown(&mut self) {
        self.brief(&requests::rundown(self.allowance.buffer_mb(requests::RUNDOWN_BUFFER_MB)), LONG_PATIENCE);
    }

    pub fn collect(&mut self) {
        self.queue.send(Message::Inducing(Instant::now(), true));
        self.brief(&requests::collect(), LONG_PATIENCE);
        self.reset();
        self.queue.send(Message::Inducing(Instant::now(), false));
    }

    pub fn snapshot(&mut self, plan: SnapshotPlan) {
        self.queue.gauges.has_snapshot.store(true, Relaxed);
        self.queue.send(Message::SnapshotBegins(plan.graph_bytes));
        if let Ok(listener) = self.open(Role::Snapshot, &requests::heap_listener(plan.buffer_mb), PATIENCE) {
            // A thread cannot start during a collection, and without its own the session would send nothing until the end.
            std::thread::sleep(STREAM_START);
            let (_while_listing, listed) = mpsc::channel();
            if plan.is_tight {
                self.queue.send(Message::StandBack(listed));
            }
            self.collect();
            self.end_briefly(listener, false, LONG_PATIENCE);
            self.reset();
        }
        // The main session has to have told where that collection left the samples.
        std::thread::sleep(Duration::from_millis(300));
        self.queue.send(Message::SnapshotEnds);
    }

    /// Stops every session, and waits a moment for their events to be decoded.
    pub fn detach(&mut self) {
        for stream in [self.window.take(), self.twin.take(), self.main.take()].into_iter().flatten() {
            self.close(stream, false);
        }
        self.reset();
        let (done, flushed) = mpsc::channel();
        self.queue.send(Message::Flush(done));
        _ = flushed.recv_timeout(Duration::from_secs(1));
    }

    fn reset(&mut self) {
        self.brief(&requests::reset(), PATIENCE);
    }

    /// Opens a session for what opening or stopping it does.
    fn brief(&mut self, request: &Request, limit: Duration) {
        if let Ok(stream) = self.open(Role::Rundown, request, limit) {
            self.end_briefly(stream, request.rundown, limit);
        }
    }

    fn end_briefly(&mut self, stream: Stream, names: bool, limit: Duration) {
        let source = stream.source;
        stream.stop(&self.endpoint, &self.signs.waiting_up_to(limit));
        let closed = Message::Closed { source, asked: Instant::now(), ends_sampling: false };
        self.queue.send(if names { Message::Named(source) } else { closed });
    }

    fn open(&mut self, role: Role, request: &Request, limit: Duration) -> Result<Stream, ipc::Error> {
        self.opened += 1;
        let samples = requests::asks_for_samples(request);
        let source = StreamInfo { number: self.opened, role, samples, buffer_mb: request.buffer_mb as u16 };
        Stream::open(&self.endpoint, source, request, &self.queue, &self.signs.waiting_up_to(limit))
    }

    fn close(&mut self, stream: Stream, ends_sampling: bool) {
        let source = stream.source;
        let asked = Instant::now();
        stream.stop(&self.endpoint, &self.signs.waiting_up_to(PATIENCE));
        self.queue.send(Message::Closed { source, asked, ends_sampling });
    }
}

/// However a capture ends, a panic included, the target is let go of.
impl Drop for Streams {
    fn drop(&mut self) {
        if self.main.is_some() {
            self.detach();
        }
    }
}
