//! One EventPipe session, and the thread that drains it into a bounded queue.

use std::io::{ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::capture::interpreter::{Role, Source, Switch};
use crate::capture::ipc::{self, Other, Request};
use crate::capture::nettrace::{BlockKind, Framer};
use crate::capture::transport::Endpoint;
use crate::event::{Ending, Usage};

/// Past this many waiting bytes, blocks of events are dropped.
const QUEUE_LIMIT: usize = 32 << 20;
/// The same for full mode and for a snapshot, which are worth nothing with a part missing.
const WHOLE_QUEUE_LIMIT: usize = 1 << 30;

pub enum Message {
    Block {
        source: Source,
        kind: BlockKind,
        v6: bool,
        body: Vec<u8>,
        arrived: Instant,
    },
    Dropped(Source),
    /// The stream is over; `asked` is when Cinder asked for that.
    Closed {
        source: Source,
        asked: Instant,
        ends_sampling: bool,
    },
    /// A rundown's stream is over.
    Named(Source),
    Switch(Instant, Switch),
    Inducing(Instant, bool),
    /// A snapshot begins, or is over.
    Snapshot(bool),
    /// The readings that come from the system.
    Usage(Instant, Usage),
    /// Asks for everything held to be released, and for an answer when it has been.
    Flush(Sender<()>),
    /// The recording ends at this moment, though names and late events are still to come.
    Stopping(Instant),
    Finished(Ending),
}

#[derive(Clone)]
pub struct Queue {
    whole: bool,
    sender: Sender<Message>,
    waiting: Arc<AtomicUsize>,
}

pub struct Drained {
    receiver: Receiver<Message>,
    waiting: Arc<AtomicUsize>,
}

pub fn queue(whole: bool) -> (Queue, Drained) {
    let ((sender, receiver), waiting) = (mpsc::channel(), Arc::<AtomicUsize>::default());
    (Queue { whole, sender, waiting: waiting.clone() }, Drained { receiver, waiting })
}

impl Queue {
    pub fn send(&self, message: Message) {
        _ = self.sender.send(message);
    }
}

impl Drained {
    pub fn next(&self, patience: Duration) -> Result<Message, RecvTimeoutError> {
        let message = self.receiver.recv_timeout(patience)?;
        if let Message::Block { body, .. } = &message {
            self.waiting.fetch_sub(body.len(), Relaxed);
        }
        Ok(message)
    }
}

pub struct Session {
    pub source: Source,
    id: u64,
    drain: JoinHandle<()>,
    end_mark: Arc<AtomicBool>,
    close: Box<dyn FnOnce() + Send>,
}

impl Session {
    pub fn open(
        endpoint: &Endpoint,
        source: Source,
        (request, others): (Request, &[Other]),
        queue: &Queue,
        patience: Duration,
    ) -> Result<Self, ipc::Error> {
        let (id, connection) = ipc::start(endpoint, request, others, patience)?;
        let (close, queue, end_mark) = (connection.closer()?, queue.clone(), Arc::<AtomicBool>::default());
        let seen = end_mark.clone();
        let drain = thread::spawn(move || seen.store(drain(connection, source, &queue), Relaxed));
        Ok(Self { source, id, drain, end_mark, close })
    }

    /// How the target ended the stream, if it has.
    pub fn ending(&self) -> Option<Ending> {
        self.drain
            .is_finished()
            .then(|| if self.end_mark.load(Relaxed) { Ending::TargetExited } else { Ending::TargetDied })
    }

    /// Gives whether the runtime answered. If not, closing the connection makes it drop the session when it wakes.
    pub fn stop(self, endpoint: &Endpoint, patience: Duration) -> bool {
        let answered = self.ending().is_none() && ipc::stop(endpoint, self.id, patience).is_ok();
        // A target that is exiting refuses the call, but is still sending its last events.
        let deadline = Instant::now() + Duration::from_secs(1);
        while !self.drain.is_finished() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
        (self.close)();
        _ = self.drain.join();
        answered
    }
}

/// Reads to the end of the stream without ever waiting for the decoder. Gives whether the end mark came.
fn drain(mut connection: impl Read, source: Source, queue: &Queue) -> bool {
    let (mut framer, mut buffer, mut dropping) = (Framer::default(), vec![0; 128 << 10], false);
    let limit = if queue.whole || source.role == Role::Snapshot { WHOLE_QUEUE_LIMIT } else { QUEUE_LIMIT };
    loop {
        match connection.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return false,
            Ok(count) => framer.push(&buffer[..count]),
        }
        loop {
            let block = match framer.next_block() {
                Ok(Some(block)) => block,
                Ok(None) => break,
                Err(_) => return false,
            };
            let droppable = matches!(block.kind, BlockKind::Events | BlockKind::Stacks);
            if block.kind == BlockKind::End {
                return true;
            } else if droppable && queue.waiting.load(Relaxed) > limit {
                if !std::mem::replace(&mut dropping, true) {
                    queue.send(Message::Dropped(source));
                }
            } else {
                dropping &= !droppable;
                queue.waiting.fetch_add(block.body.len(), Relaxed);
                queue.send(Message::Block {
                    source,
                    kind: block.kind,
                    v6: block.v6,
                    body: block.body.to_vec(),
                    arrived: Instant::now(),
                });
            }
        }
    }
}
