//! The bounded queue from the threads that talk to the target to the one that decodes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use crate::capture::interpreter::{StreamInfo, Switch};
use crate::capture::nettrace::BlockKind;
use crate::event::{Ending, Footprint, Usage};

/// The most bytes that wait in a queue.
const USUAL_LIMIT: usize = 32 << 20;
/// The same for full mode and for a snapshot, which are worth nothing with a part missing.
const WHOLE_LIMIT: usize = 1 << 30;

pub enum Message {
    Block {
        source: StreamInfo,
        kind: BlockKind,
        v6: bool,
        body: Vec<u8>,
        arrived: Instant,
    },
    Dropped(StreamInfo),
    /// The stream is over; `asked` is when Cinder asked for that.
    Closed {
        source: StreamInfo,
        asked: Instant,
        ends_sampling: bool,
    },
    /// A rundown's stream is over.
    Named(StreamInfo),
    Switch(Instant, Switch),
    Inducing(Instant, bool),
    /// With the most memory that it may take.
    SnapshotBegins(usize),
    /// Asks the decoder to leave the processor to the target until the sender is dropped, or the queue is half full.
    StandBack(Receiver<()>),
    SnapshotEnds,
    /// What comes from the system, to which the decoder adds what it knows.
    Readings(Instant, Usage, Footprint),
    /// Asks for everything held to be released, and for an answer when it has been.
    Flush(Sender<()>),
    /// The recording ends at this moment, though names and late events are still to come.
    Stopping(Instant),
    Finished(Ending),
}

/// What both ends of the queue keep count of.
pub struct Gauges {
    waiting: AtomicUsize,
    /// The most that the room in Cinder's memory allows a queue.
    allowed: usize,
    /// A snapshot is on its way through the queue.
    pub has_snapshot: AtomicBool,
    /// All the bytes that the target has sent, which is a sign of its life.
    pub received: AtomicU64,
}

impl Gauges {
    pub fn waiting(&self) -> usize {
        self.waiting.load(Relaxed)
    }

    pub fn limit(&self, must_be_whole: bool) -> usize {
        self.allowed.min(if must_be_whole { WHOLE_LIMIT } else { USUAL_LIMIT })
    }
}

#[derive(Clone)]
pub struct Queue {
    must_be_whole: bool,
    sender: Sender<Message>,
    pub gauges: Arc<Gauges>,
}

pub struct Drained {
    receiver: Receiver<Message>,
    pub gauges: Arc<Gauges>,
}

pub fn queue(must_be_whole: bool, allowed: usize) -> (Queue, Drained) {
    let (sender, receiver) = mpsc::channel();
    let gauges = Arc::new(Gauges { waiting: 0.into(), allowed, has_snapshot: false.into(), received: 0.into() });
    (Queue { must_be_whole, sender, gauges: gauges.clone() }, Drained { receiver, gauges })
}

impl Queue {
    pub fn send(&self, message: Message) {
        if let Message::Block { body, .. } = &message {
            self.gauges.waiting.fetch_add(body.len(), Relaxed);
        }
        _ = self.sender.send(message);
    }

    pub fn is_full(&self) -> bool {
        self.gauges.waiting() > self.gauges.limit(self.must_be_whole || self.gauges.has_snapshot.load(Relaxed))
    }
}

impl Drained {
    pub fn next(&self, timeout: Duration) -> Result<Message, RecvTimeoutError> {
        let message = self.receiver.recv_timeout(timeout)?;
        if let Message::Block { body, .. } = &message {
            self.gauges.waiting.fetch_sub(body.len(), Relaxed);
        }
        Ok(message)
    }
}
