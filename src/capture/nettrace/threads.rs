//! Each thread's sequence numbers, which are the only sign that events were lost.

use rustc_hash::FxHashMap;

use super::EventKind;
use crate::bytes::{Cursor, Short};

/// Events that one thread wrote and that never arrived, with the timestamps between which that showed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Loss {
    pub thread: u64,
    pub since: u64,
    pub until: u64,
    pub events: u32,
    /// The thread's events on either side of them, where it has such.
    pub previous: Option<EventKind>,
    pub next: Option<EventKind>,
}

/// The latest that is known of a capturing thread.
struct Seen {
    sequence: u32,
    time: u64,
    kind: Option<EventKind>,
}

#[derive(Default)]
pub(super) struct Threads {
    seen: FxHashMap<u64, Seen>,
    /// Format 6 numbers its threads; this gives the system's ids.
    os_ids: FxHashMap<u64, u64>,
    last_point: u64,
}

impl Threads {
    /// Notes that by `time` a thread had numbered its events up to `sequence`, of which the last may have `arrived`.
    pub fn advance(&mut self, thread: u64, sequence: u32, arrived: Option<EventKind>, time: u64) -> Option<Loss> {
        let seen = self.seen.entry(thread).or_insert(Seen { sequence: 0, time: self.last_point, kind: None });
        let events = sequence.wrapping_sub(seen.sequence).wrapping_sub(arrived.is_some().into());
        // Going backwards is a new thread with an old id, or a sequence point's lower bound.
        let forward = events <= i32::MAX as u32;
        let loss = (forward && events > 0).then(|| Loss {
            thread: self.os_ids.get(&thread).copied().unwrap_or(thread),
            since: seen.time.min(time),
            until: time,
            events,
            previous: seen.kind,
            next: arrived,
        });
        if forward || arrived.is_some() {
            *seen = Seen { sequence, time, kind: arrived.or(seen.kind) };
        }
        loss
    }

    pub fn passed_point(&mut self, time: u64) {
        self.last_point = time;
    }

    pub fn os_id(&self, thread: u64) -> u64 {
        self.os_ids.get(&thread).copied().unwrap_or(thread)
    }

    pub fn describe(&mut self, mut row: Cursor) -> Result<(), Short> {
        let index = row.varint()?;
        while !row.is_empty() {
            match row.u8()? {
                1 => _ = row.utf8()?,   // name
                2 => _ = row.varint()?, // process
                3 => _ = self.os_ids.insert(index, row.varint()?),
                4 => _ = (row.utf8()?, row.utf8()?),
                _ => break,
            }
        }
        Ok(())
    }

    pub fn remove(&mut self, thread: u64) {
        self.seen.remove(&thread);
        self.os_ids.remove(&thread);
    }

    pub fn clear(&mut self) {
        self.seen.clear();
        self.os_ids.clear();
    }
}
