//! The sessions that Cinder holds on a target, and the changes between them.
//!
//! One main session is enough until the budget first stops the sampling. From then on the main session follows only
//! collections and code, and windows bring the samples.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::session::{Message, Queue, Session};
use super::{Options, requests};
use crate::capture::interpreter::{Role, Source, Switch};
use crate::capture::ipc::{self, Request};
use crate::capture::target::Target;
use crate::capture::transport::Endpoint;
use crate::event::{Ending, Survivors};

const PATIENCE: Duration = Duration::from_secs(5);
/// For the calls that return only after a rundown or a full collection.
const LONG_PATIENCE: Duration = Duration::from_secs(300);

pub struct Sessions {
    endpoint: Endpoint,
    pub queue: Queue,
    options: Options,
    opened: u32,
    main: Option<Session>,
    main_samples: bool,
    window: Option<Session>,
    twin: Option<Session>,
    pub survivors: Survivors,
    /// The last call went unanswered, so further ones would only make the user wait.
    silent: bool,
}

impl Sessions {
    pub fn attach(target: &Target, queue: Queue, options: Options, survivors: Survivors) -> Result<Self, ipc::Error> {
        // A program that is over in a moment gets its rundown as it exits.
        let request =
            Request { rundown: target.is_at_start, ..requests::main(true, survivors == Survivors::On, &options) };
        let (endpoint, [main, window, twin]) = (target.endpoint.clone(), Default::default());
        let mut sessions = Self {
            endpoint,
            queue,
            options,
            opened: 0,
            main,
            main_samples: true,
            window,
            twin,
            survivors,
            silent: false,
        };
        sessions.main = Some(sessions.open(Role::Main, request)?);
        // One that is running already takes no notice.
        if matches!(target.endpoint, Endpoint::Caller(_)) {
            ipc::resume(&sessions.endpoint, PATIENCE)?;
        }
        Ok(sessions)
    }

    pub fn ending(&self) -> Option<Ending> {
        self.main.as_ref()?.ending()
    }

    pub fn is_sampling(&self) -> bool {
        self.main_samples || self.window.is_some()
    }

    pub fn sample(&mut self, on: bool) -> Result<(), ipc::Error> {
        if on {
            self.window = Some(self.open(Role::Window, requests::window(self.options.buffer_mb))?);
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
        let new = self.open(Role::Main, requests::main(samples, survivors == Survivors::On, &self.options))?;
        let ends_sampling = std::mem::replace(&mut self.main_samples, samples) && !samples;
        if let Some(old) = self.main.replace(new) {
            self.close(old, ends_sampling);
        }
        Ok(())
    }

    pub fn begin_twin(&mut self) -> Result<(), ipc::Error> {
        self.twin = Some(self.open(Role::Twin, requests::twin(self.options.buffer_mb))?);
        Ok(())
    }

    /// Its keywords stick, but they are the ones that the sampling session has in force anyway.
    pub fn end_twin(&mut self) {
        if let Some(twin) = self.twin.take() {
            self.close(twin, false);
        }
    }

    pub fn rundown(&mut self) {
        self.brief(requests::RUNDOWN, LONG_PATIENCE);
    }

    pub fn collect(&mut self) {
        self.induce(requests::COLLECT);
    }

    pub fn snapshot(&mut self) {
        self.queue.send(Message::Snapshot(true));
        self.induce(requests::SNAPSHOT);
        // The main session has to have told where that collection left the samples.
        std::thread::sleep(Duration::from_millis(300));
        self.queue.send(Message::Snapshot(false));
    }

    fn induce(&mut self, request: Request) {
        self.queue.send(Message::Inducing(Instant::now(), true));
        self.brief(request, LONG_PATIENCE);
        self.reset();
        self.queue.send(Message::Inducing(Instant::now(), false));
    }

    /// Stops every session, and waits a moment for their events to be decoded.
    pub fn detach(&mut self) {
        for session in [self.window.take(), self.twin.take(), self.main.take()].into_iter().flatten() {
            self.close(session, false);
        }
        self.reset();
        let (done, flushed) = mpsc::channel();
        self.queue.send(Message::Flush(done));
        _ = flushed.recv_timeout(Duration::from_secs(1));
    }

    fn reset(&mut self) {
        self.brief(requests::RESET, PATIENCE);
    }

    /// Opens a session for what opening or stopping it does.
    fn brief(&mut self, request: Request, patience: Duration) {
        let role = if request == requests::SNAPSHOT { Role::Snapshot } else { Role::Rundown };
        let source = self.next_source(role, request);
        if !self.silent
            && let Ok(session) = Session::open(&self.endpoint, source, (request, &[]), &self.queue, patience)
        {
            session.stop(&self.endpoint, patience);
            self.queue.send(if request.rundown {
                Message::Named(source)
            } else {
                closed(source, Instant::now(), false)
            });
        }
    }

    fn next_source(&mut self, role: Role, request: Request) -> Source {
        self.opened += 1;
        Source { number: self.opened, role, samples: requests::samples(request) }
    }

    fn open(&mut self, role: Role, request: Request) -> Result<Session, ipc::Error> {
        let source = self.next_source(role, request);
        let others = if role == Role::Main { requests::others(&self.options) } else { Vec::new() };
        let session = Session::open(&self.endpoint, source, (request, &others), &self.queue, PATIENCE);
        self.silent = session.is_err();
        session
    }

    fn close(&mut self, session: Session, ends_sampling: bool) {
        let (source, asked) = (session.source, Instant::now());
        self.silent = !session.stop(&self.endpoint, if self.silent { PATIENCE / 20 } else { PATIENCE });
        self.queue.send(closed(source, asked, ends_sampling));
    }
}

fn closed(source: Source, asked: Instant, ends_sampling: bool) -> Message {
    Message::Closed { source, asked, ends_sampling }
}
