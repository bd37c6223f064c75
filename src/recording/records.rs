//! The kinds of chunk, and the payloads that exist only in the file.

use super::frozen::Samples;
use crate::event::{FrameId, Mode, Nanos, Process, StackId, Status};

pub const SEGMENT: u16 = 1;
pub const TYPES: u16 = 2;
pub const FRAMES: u16 = 3;
pub const STACKS: u16 = 4;
pub const LIVE: u16 = 5;
pub const SAMPLES: u16 = 6;
pub const COLLECTIONS: u16 = 7;
pub const FATES: u16 = 8;
pub const GAPS: u16 = 9;
pub const STATUSES: u16 = 10;
pub const USAGE: u16 = 11;
pub const MODE: u16 = 12;
pub const CLOCK: u16 = 13;
pub const END: u16 = 14;
pub const FACTS: u16 = 15;
pub const CPU: u16 = 16;
pub const MARKS: u16 = 17;
pub const RETENTION: u16 = 18;
pub const OBSERVATIONS: u16 = 19;

/// Everything that was counted before a segment.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub samples: u64,
    pub bytes: f64,
    pub collections: [u64; 3],
    pub events_lost: u64,
}

/// Opens a segment with all that a reader who starts here needs, but for the live samples, which follow.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Segment {
    pub number: u64,
    pub start: Nanos,
    pub process: Process,
    pub mode: Option<Mode>,
    pub status: Option<Status>,
    pub before: Totals,
}

pub struct WholeStack {
    pub id: StackId,
    /// Outermost first.
    pub frames: Vec<FrameId>,
    pub truncated: bool,
}

/// Samples that were born before the segment and are still followed.
pub struct Live {
    pub samples: Samples,
    /// For each sample: 0 young, 1 survived a collection, 2 survived a full one.
    pub stages: Vec<u8>,
}
