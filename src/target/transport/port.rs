//! A diagnostic port: Cinder listens, and each runtime that was told of the port calls it and waits for a command.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;
use std::{fmt, io, thread};

use rustc_hash::FxHashMap;

use super::Connection;
use super::system::Listener;

const GREETING: &[u8; 8] = b"ADVR_V1\0";

/// One runtime, and the calls from it that no command has used yet.
pub struct Caller {
    /// Its process, where the system tells who is calling.
    pub peer: Option<u32>,
    calls: Mutex<Receiver<Box<dyn Connection>>>,
}

impl fmt::Debug for Caller {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a runtime's calls")
    }
}

impl Caller {
    pub(super) fn next(&self, timeout: Duration) -> io::Result<Box<dyn Connection>> {
        let calls = self.calls.lock().unwrap_or_else(PoisonError::into_inner);
        calls.recv_timeout(timeout).map_err(|error| match error {
            RecvTimeoutError::Timeout => io::ErrorKind::TimedOut.into(),
            RecvTimeoutError::Disconnected => io::ErrorKind::ConnectionAborted.into(),
        })
    }
}

pub struct Port {
    pub path: PathBuf,
    /// Each runtime, when it first calls.
    callers: Option<Receiver<Arc<Caller>>>,
}

impl Port {
    pub fn listen(path: &Path) -> io::Result<Self> {
        let listener = Listener::bind(path)?;
        let (arrived, callers) = mpsc::channel();
        thread::spawn(move || answer(listener, &arrived));
        Ok(Self { path: path.into(), callers: Some(callers) })
    }

    pub fn next(&self, timeout: Duration) -> Option<Arc<Caller>> {
        self.callers.as_ref()?.recv_timeout(timeout).ok()
    }

    /// Hands all later runtimes to `take`.
    pub fn pass_on(&mut self, take: fn(Arc<Caller>)) {
        let callers = self.callers.take();
        thread::spawn(move || callers.into_iter().flatten().for_each(take));
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        Listener::unbind(&self.path);
    }
}

/// The way to a [`Caller`] for its next call.
struct Line {
    caller: Weak<Caller>,
    calls: Sender<Box<dyn Connection>>,
}

fn answer(mut listener: Listener, arrived: &Sender<Arc<Caller>>) {
    let mut lines = FxHashMap::<[u8; 16], Line>::default();
    while let Ok(mut connection) = listener.accept() {
        let Some(cookie) = greeting(&mut *connection) else { continue };
        // A runtime that was given up on, and calls after all, is news again.
        lines.retain(|_, line| line.caller.strong_count() > 0);
        let line = lines.entry(cookie).or_insert_with(|| {
            let (calls, unused_calls) = mpsc::channel();
            let caller = Arc::new(Caller { peer: connection.peer(), calls: Mutex::new(unused_calls) });
            let line = Line { caller: Arc::downgrade(&caller), calls };
            _ = arrived.send(caller);
            line
        });
        _ = line.calls.send(connection);
    }
}

/// The cookie that tells a runtime from all others.
fn greeting(connection: &mut dyn Connection) -> Option<[u8; 16]> {
    let mut bytes = [0; 34];
    connection.set_timeout(Some(Duration::from_secs(2))).and_then(|()| connection.read_exact(&mut bytes)).ok()?;
    bytes.strip_prefix(GREETING)?.first_chunk().copied()
}
