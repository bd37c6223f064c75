//! Tells why a session's events were lost, and whether a collection's could have been among them.
//!
//! The runtime gives no reason: a loss is only a jump in one thread's sequence numbers. But a buffer that overflows has
//! just delivered about its size, or is spread over very many threads. Without either sign, a larger one would not help.
//!
//! Nor does the jump say where the loss was. It shows only when the thread takes its next piece of the buffer.

use rustc_hash::{FxHashMap, FxHashSet};

use super::nettrace::{EventKind, Loss, Provider, RawEvent};
use super::payload;
use crate::event::{LossCause, Nanos, SECOND};

/// A loss has been seen to show in the sequence numbers 1.4 s after it happened.
pub const LOSS_MARGIN: Nanos = 2 * SECOND;
/// What an event takes in the buffer, beside its payload and its stack.
const EVENT_HEADER: usize = 100;
/// Each thread that writes takes at least this much of the buffer.
const THREADS_SHARE: u64 = 100 << 10;
/// The traffic is summed over stretches of this length, of which the latest two count.
const STRETCH: Nanos = 2 * SECOND;
/// The buffer may have been full when that traffic is this share of its size. Threads leave much of theirs unused.
const CROWDED: f64 = 0.5;
/// Past this many, the threads that have not collected lately are forgotten.
const MOST_COLLECTORS: usize = 4096;

/// What a loss means for the collections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It was of no collection's events, unless of a whole collection's, which their numbers would show.
    ProgramOnly,
    /// It can have been of any collection's that ran about then.
    Collections,
}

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
    /// When each thread last had a hand in a collection.
    collectors: FxHashMap<u64, Nanos>,
}

impl Traffic {
    pub fn note(&mut self, time: Nanos, event: &RawEvent) {
        self.in_rundown |= event.kind.provider == Provider::Rundown;
        if std::mem::take(&mut self.is_dropping) {
            self.dropped_at = Some(time);
        }
        if payload::is_about_collection(event.kind) {
            self.collectors.insert(event.thread, time);
            if self.collectors.len().is_multiple_of(MOST_COLLECTORS) {
                self.collectors.retain(|_, last| *last + LOSS_MARGIN >= time);
            }
        }
    }

    /// For a live session, whose buffer has this many bytes. It goes by when events `arrived`, since a buffer that filled
    /// slowly, while nobody read it, still empties at once.
    pub fn weigh(&mut self, arrived: Nanos, event: &RawEvent, buffer: u64) {
        if arrived > self.current.start + STRETCH {
            self.earlier_demand = if arrived > self.current.start + 2 * STRETCH { 0 } else { self.current.demand() };
            self.current = Stretch { start: arrived, ..Stretch::default() };
            self.last_thread = 0;
        }
        self.current.bytes += (EVENT_HEADER + event.payload.len() + event.stack.len()) as u64;
        if std::mem::replace(&mut self.last_thread, event.thread) != event.thread {
            self.current.threads.insert(event.thread);
        }
        if (self.earlier_demand + self.current.demand()) as f64 > CROWDED * buffer as f64 {
            self.crowded_at = Some(arrived);
        }
    }

    /// Of a loss that showed after `since`. Unknown in a file, unless it is in the closing list of methods.
    pub fn cause(&self, since: Nanos, is_live: bool) -> Option<LossCause> {
        let is_recent = |time: Option<Nanos>| time.is_some_and(|time| time + LOSS_MARGIN >= since);
        if self.in_rundown {
            Some(LossCause::Names)
        } else if self.is_dropping || is_recent(self.dropped_at) {
            Some(LossCause::CinderBehind)
        } else if is_recent(self.crowded_at) {
            Some(LossCause::BufferFull)
        } else {
            is_live.then_some(LossCause::Refused)
        }
    }

    /// The collector keeps its events under the size that is refused. Otherwise it depends on the thread: one that is not
    /// known to run the program may be the collector's own.
    pub fn reach(&self, loss: &Loss, since: Nanos, cause: Option<LossCause>) -> Reach {
        let is_programs = |kind: EventKind| {
            payload::is_allocation(kind) || payload::is_about_code(kind) || kind.provider != Provider::Runtime
        };
        let runs_the_program = loss.previous.is_some_and(is_programs) || loss.next.is_some_and(is_programs);
        let has_collected = self.collectors.get(&loss.thread).is_some_and(|&last| last + LOSS_MARGIN >= since);
        if cause == Some(LossCause::Refused) || (runs_the_program && !has_collected) {
            Reach::ProgramOnly
        } else {
            Reach::Collections
        }
    }
}
