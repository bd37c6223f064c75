//! How much memory a capture may take, in the target and in Cinder.
//!
//! A session's buffer is the target's memory, and Cinder often runs in the target's container, so either can get the
//! target killed. Everything that can grow is therefore held to a share of the room that is left under the limit.

use super::Forecast;
use crate::target::Target;
use crate::target::system::{self, Limits, Room};

const MB: u64 = 1 << 20;
/// The usual buffer is this much, and this much more for each thread. The runtime hands each thread that writes a piece
/// of its own, of 100 KB and then of 200, and takes none back until it has been sent.
const BASE_BUFFER: u64 = 16 * MB;
const BUFFER_PER_THREAD: u64 = 300 << 10;
/// A program that has not started can have any number of threads before Cinder can act on it.
const BUFFER_AT_START: u64 = 128 * MB;
const FULL_MODE_BUFFER: u64 = 512 * MB;
/// The runtime keeps the size in a word, in which 4 GB wraps to nothing on a 32-bit target; nor has it the addresses.
const MOST_BUFFER_32_BIT: u64 = 512 * MB;
const MOST_BUFFER: u64 = 4096 * MB;
/// A buffer may take one part in this many of the target's room, and each of Cinder's three queues one in this many.
const BUFFER_PARTS: u64 = 4;
const QUEUE_PARTS: u64 = 8;
/// What a capture needs whatever its queues hold: the runtime's first session, and Cinder's names.
const LEAST_ROOM: u64 = 12 * MB;
/// A snapshot's buffer where the target's limit cannot be seen, as from a sidecar.
const BLIND_SNAPSHOT_BUFFER: u64 = 64 * MB;

#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "{what} needs about {} in {whose} memory, and only {} is free under the limit of {}; {advice}",
    size(*.needs), size(.room.free), size(.room.limit)
)]
pub struct NoRoom {
    what: &'static str,
    whose: &'static str,
    needs: u64,
    room: Room,
    advice: &'static str,
}

fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}

const RAISE: &str = "raise the limit";
const RAISE_OR_LEAVE: &str = "raise the limit, or run Cinder outside it, as on the host";

#[derive(Clone, Copy, Debug)]
pub struct SnapshotPlan {
    pub buffer_mb: u32,
    /// The whole list might not fit the buffer, so it has to be taken as fast as it comes.
    pub is_tight: bool,
    /// The most that Cinder may take to search the graph.
    pub graph_bytes: usize,
}

#[derive(Clone)]
pub struct Allowance {
    own: Limits,
    /// Unknown for a target that this system cannot be asked about.
    targets: Option<Limits>,
    is_32_bit: bool,
    /// Cinder's room and its own memory when the capture began.
    room_at_start: Option<Room>,
    memory_at_start: u64,
}

fn own_memory() -> u64 {
    system::holdings(std::process::id()).anonymous_bytes.unwrap_or(0)
}

/// The buffer that a target should have, before any limit, in mebibytes.
pub fn usual_buffer_mb(threads: Option<u64>, is_at_start: bool, full: bool) -> u32 {
    let by_threads = BASE_BUFFER + BUFFER_PER_THREAD * threads.unwrap_or(0);
    let least = match (full, is_at_start) {
        (true, _) => FULL_MODE_BUFFER,
        (false, true) => BUFFER_AT_START,
        (false, false) => 0,
    };
    (by_threads.max(least).min(MOST_BUFFER) / MB) as u32
}

/// The most bytes of its own that a reader or a live view should keep, given how many it would like.
pub fn fitting_own_room(wanted: u64) -> u64 {
    Limits::of(std::process::id()).room().map_or(wanted, |room| wanted.min(room.free / BUFFER_PARTS))
}

impl Allowance {
    pub fn of(target: &Target) -> Self {
        let own = Limits::of(std::process::id());
        Self {
            room_at_start: own.room(),
            memory_at_start: own_memory(),
            own,
            targets: target.local_pid.map(Limits::of),
            is_32_bit: target.is_32_bit,
        }
    }

    fn targets_room(&self) -> Option<Room> {
        self.targets.as_ref()?.room()
    }

    /// Whether there is room to begin at all.
    pub fn check_start(&self) -> Result<(), NoRoom> {
        for (room, whose, advice) in
            [(self.room_at_start, "Cinder's", RAISE_OR_LEAVE), (self.targets_room(), "the target's", RAISE)]
        {
            if let Some(room) = room.filter(|room| room.free < LEAST_ROOM) {
                return Err(NoRoom { what: "a capture", whose, needs: LEAST_ROOM, room, advice });
            }
        }
        Ok(())
    }

    /// Fails once Cinder's own growth has helped to use up most of the room that it found. A target that fills its
    /// limit by itself is recorded to its end.
    pub fn check_own_growth(&self) -> Result<(), NoRoom> {
        let Some((start, room)) = self.room_at_start.zip(self.own.room()) else { return Ok(()) };
        let grown = own_memory().saturating_sub(self.memory_at_start);
        if grown > start.free / 2 && room.free < start.free / 3 {
            return Err(NoRoom { what: "going on", whose: "Cinder's", needs: grown, room, advice: RAISE_OR_LEAVE });
        }
        Ok(())
    }

    /// As much of a buffer as the target can bear now.
    pub fn buffer_mb(&self, wanted_mb: u32) -> u32 {
        let room = self.targets_room().map_or(u64::MAX, |room| room.free / BUFFER_PARTS);
        self.in_mebibytes(room.min(u64::from(wanted_mb) * MB))
    }

    fn in_mebibytes(&self, buffer: u64) -> u32 {
        let most = if self.is_32_bit { MOST_BUFFER_32_BIT } else { MOST_BUFFER };
        (buffer.clamp(MB, most) / MB) as u32
    }

    /// The most that each of Cinder's queues may hold.
    pub fn queue_bytes(&self) -> usize {
        self.room_at_start.map_or(usize::MAX, |room| (room.free / QUEUE_PARTS).try_into().unwrap_or(usize::MAX))
    }

    /// The target's room, less what a collection that Cinder triggers can take of it.
    fn room_beside_collection(
        &self,
        what: &'static str,
        forecast: &Forecast,
        more: u64,
    ) -> Result<Option<u64>, NoRoom> {
        let Some(room) = self.targets_room() else { return Ok(None) };
        let for_collection = forecast.collection_needs(room.limit);
        let needs = for_collection + more;
        if room.free < needs {
            return Err(NoRoom { what, whose: "the target's", needs, room, advice: RAISE });
        }
        Ok(Some(room.free - for_collection))
    }

    pub fn check_collection(&self, forecast: &Forecast) -> Result<(), NoRoom> {
        self.room_beside_collection("a full collection", forecast, LEAST_ROOM / 2).map(drop)
    }

    /// The list of objects streams out while the runtime walks them, and what Cinder has not taken yet waits in the
    /// buffer. With too small a one the target would be paused for a list with holes in it, so that is refused.
    pub fn plan_snapshot(&self, forecast: &Forecast, asked_mb: Option<u32>) -> Result<SnapshotPlan, NoRoom> {
        let what = "a snapshot";
        let needs = forecast.snapshot_needs();
        // In percent of the room. A buffer overruns its size by a twentieth, and Cinder has its queue beside the graph.
        let is_shared = self.targets.as_ref().is_some_and(|targets| targets.shares_a_group_with(&self.own));
        let (for_buffer, for_graph) = if is_shared { (35, 35) } else { (85, 70) };
        let targets_room = self.room_beside_collection(what, forecast, needs.least_buffer * 100 / for_buffer)?;
        let blind_buffer = asked_mb.map_or(BLIND_SNAPSHOT_BUFFER, |asked| u64::from(asked) * MB);
        let buffer = targets_room.map_or(blind_buffer, |room| room / 100 * for_buffer);
        let mut graph = u64::MAX;
        if let Some(room) = self.own.room() {
            let free = if is_shared { room.free.min(targets_room.unwrap_or(u64::MAX)) } else { room.free };
            graph = free / 100 * for_graph;
            if graph < needs.least_graph {
                let needs = needs.least_graph * 100 / for_graph + (room.free - free);
                return Err(NoRoom { what, whose: "Cinder's", needs, room, advice: RAISE_OR_LEAVE });
            }
        }
        Ok(SnapshotPlan {
            buffer_mb: self.in_mebibytes(buffer.min(needs.whole_list)),
            is_tight: buffer < needs.whole_list,
            graph_bytes: graph.try_into().unwrap_or(usize::MAX),
        })
    }
}
