//! The kinds of chunk, and the payloads that exist only in the file.

use serde::{Deserialize, Serialize};

use crate::event::{FrameId, Heap, Mode, Nanos, Process, Sample, SampleId, StackId, Status, TypeId};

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

/// Everything that was counted before a segment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub samples: u64,
    pub bytes: f64,
    pub collections: [u64; 3],
    pub events_lost: u64,
}

/// Opens a segment with all that a reader who starts here needs, but for the live samples, which follow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    pub number: u64,
    pub start: Nanos,
    pub process: Process,
    pub mode: Option<Mode>,
    pub status: Option<Status>,
    pub before: Totals,
}

#[derive(Serialize, Deserialize)]
pub struct WholeStack {
    pub id: StackId,
    /// Outermost first.
    pub frames: Vec<FrameId>,
    pub truncated: bool,
}

/// Samples that were born before the segment and are still followed.
#[derive(Serialize, Deserialize)]
pub struct Live {
    pub samples: Samples,
    /// For each sample: 0 young, 1 survived a collection, 2 survived a full one.
    pub stages: Vec<u8>,
}

/// Samples by column, which compresses better than by row. Ids and times are steps from the sample before.
#[derive(Default, Serialize, Deserialize)]
pub struct Samples {
    ids: Vec<u64>,
    times: Vec<i64>,
    threads: Vec<u64>,
    heaps: Vec<Heap>,
    sizes: Vec<u64>,
    weights: Vec<f64>,
    /// Zero for none, or else one more than the id.
    stacks: Vec<u32>,
    types: Vec<TypeId>,
}

impl Samples {
    pub fn pack<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> Self {
        let (mut columns, mut id, mut time) = (Self::default(), 0, 0);
        for sample in samples {
            columns.ids.push(sample.id.0.wrapping_sub(std::mem::replace(&mut id, sample.id.0)));
            columns.times.push(sample.time.wrapping_sub(std::mem::replace(&mut time, sample.time)) as i64);
            columns.threads.push(sample.thread);
            columns.heaps.push(sample.heap);
            columns.sizes.push(sample.size);
            columns.weights.push(sample.weight);
            columns.stacks.push(sample.stack.map_or(0, |stack| stack.0 + 1));
            columns.types.push(sample.ty);
        }
        columns
    }

    /// `None` if a column is too short.
    pub fn unpack(&self) -> Option<impl Iterator<Item = Sample>> {
        let Self { ids, times, threads, heaps, sizes, weights, stacks, types } = self;
        let lengths = [times.len(), threads.len(), heaps.len(), sizes.len(), weights.len(), stacks.len(), types.len()];
        let (mut id, mut time) = (0u64, 0u64);
        let row = move |row: usize| {
            (id, time) = (id.wrapping_add(ids[row]), time.wrapping_add_signed(times[row]));
            Sample {
                id: SampleId(id),
                time,
                thread: threads[row],
                heap: heaps[row],
                size: sizes[row],
                weight: weights[row],
                stack: stacks[row].checked_sub(1).map(StackId),
                ty: types[row],
            }
        };
        lengths.iter().all(|&length| length >= ids.len()).then(|| (0..ids.len()).map(row))
    }
}
