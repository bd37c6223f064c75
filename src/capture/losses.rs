//! Tells why a session's events were lost, and whether a collection's could have been among them.
//!
//! The runtime gives no reason: a loss is only a jump in one thread's sequence numbers. But a buffer that overflows has
//! just delivered about its size, or is spread over very many threads. Without either sign, a larger one would not help.

use rustc_hash::FxHashSet;

use super::nettrace::{EventKind, Loss, Provider, RawEvent};
use super::payload::{self, id};
use crate::event::{LossCause, Nanos, SECOND};

/// What an event takes in the buffer, beside its payload and its stack.
const EVENT_HEADER: usize = 100;
/// Each thread that writes takes at least this much of the buffer.
const THREADS_SHARE: u64 = 100 << 10;
/// The traffic is summed over stretches of this length, of which the latest two count.
const STRETCH: Nanos = 2 * SECOND;
/// The buffer may have been full when that traffic is this share of its size. Threads leave much of theirs unused.
const CROWDED: f64 = 0.5;

#[derive(Default)]
struct Stretch {
    start: Nanos,
    bytes: u64,
    threads: FxHashSet<u64>,
}

impl Stretch {
    fn demand(&self) -> u64 {
        self.bytes + THREADS_SHARE * self.threads.len() as u64
    }
}

/// What one session has delivered lately.
#[derive(Default)]
pub struct Traffic {
    current: Stretch,
    earlier_demand: u64,
    last_thread: u64,
    /// A thread's loss shows only at its next event, which can be long after the buffer was full.
    crowded_at: Option<Nanos>,
    in_rundown: bool,
    /// Cinder has thrown blocks away, and no event has come since.
    pub is_dropping: bool,
    /// The first event after it last did.
    dropped_at: Option<Nanos>,
}

impl Traffic {
    /// `buffer` is the session's, in bytes. A file does not say what its buffer was.
    pub fn note(&mut self, time: Nanos, event: &RawEvent, buffer: Option<u64>) {
        self.in_rundown |= event.kind.provider == Provider::Rundown;
        let Some(buffer) = buffer else { return };
        if time > self.current.start + STRETCH {
            self.earlier_demand = if time > self.current.start + 2 * STRETCH { 0 } else { self.current.demand() };
            self.current = Stretch { start: time, ..Stretch::default() };
            self.last_thread = 0;
        }
        self.current.bytes += (EVENT_HEADER + event.payload.len() + event.stack.len()) as u64;
        if std::mem::replace(&mut self.last_thread, event.thread) != event.thread {
            self.current.threads.insert(event.thread);
        }
        if (self.earlier_demand + self.current.demand()) as f64 > CROWDED * buffer as f64 {
            self.crowded_at = Some(time);
        }
        if std::mem::take(&mut self.is_dropping) {
            self.dropped_at = Some(time);
        }
    }

    /// Of a loss that began at `since`. Unknown in a file, unless it is in the closing list of methods.
    pub fn cause(&self, since: Nanos, buffer: Option<u64>) -> Option<LossCause> {
        let is_recent = |time: Option<Nanos>| time.is_some_and(|time| time + STRETCH >= since);
        if self.in_rundown {
            Some(LossCause::Names)
        } else if self.is_dropping || is_recent(self.dropped_at) {
            Some(LossCause::CinderBehind)
        } else if is_recent(self.crowded_at) {
            Some(LossCause::BufferFull)
        } else {
            buffer.map(|_| LossCause::Refused)
        }
    }
}

/// What a loss means for the collections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// The thread was running the program. It could have run whole collections too, but their numbers would show that.
    Program,
    /// The thread was in the middle of a collection.
    Collection,
    /// The thread may be one of the collector's own, which write only during a collection.
    Unknown,
}

impl Reach {
    pub fn of(loss: &Loss) -> Self {
        let is_programs = |kind: EventKind| {
            payload::is_allocation(kind) || payload::is_about_code(kind) || kind.provider != Provider::Runtime
        };
        let is_in_collection = |kind: EventKind| payload::is_about_collection(kind) && kind.id != id::RESTART_END;
        if loss.previous.is_some_and(is_in_collection) {
            Self::Collection
        } else if loss.previous.is_some_and(is_programs) || loss.next.is_some_and(is_programs) {
            Self::Program
        } else {
            Self::Unknown
        }
    }
}
