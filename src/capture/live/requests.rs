//! What each kind of session asks the runtime for.
//!
//! Every session that stays open asks for collections. The runtime notices a closed connection only when it next
//! writes to it, so this is what makes it drop all of Cinder's sessions after Cinder is killed.

use super::Options;
use crate::capture::ipc::{Other, Request};
use crate::capture::nettrace::Provider;

const GC: u64 = 0x1;
const LOADER: u64 = 0x8;
const JIT: u64 = 0x10;
const IL_MAPS: u64 = 0x2_0000;
const TYPES_WITH_NAMES: u64 = 0x108_0000;
const HEAP_DUMP: u64 = 0x10_0000;
/// Either bit alone throttles the events by type.
const EVERY_OBJECT: u64 = 0x220_0000;
const SURVIVOR_RANGES: u64 = 0x40_0000;
const FORCE_COLLECTION: u64 = 0x80_0000;
const PRECOMPILED_ENTRIES: u64 = 0x20_0000_0000;
/// .NET 8 and 9 ignore it and send ticks; later runtimes send its samples instead.
const ALLOCATION_SAMPLING: u64 = 0x800_0000_0000;

const INFORMATIONAL: u32 = 4;
/// Ticks, IL maps and the names of compiled methods come only at this level.
const VERBOSE: u32 = 5;

pub fn main(sampling: bool, survivors: bool, options: &Options) -> Request {
    let buffer_mb = options.buffer_mb;
    let base = if options.full {
        let sampled = window(buffer_mb);
        Request { keywords: sampled.keywords & !ALLOCATION_SAMPLING | EVERY_OBJECT | TYPES_WITH_NAMES, ..sampled }
    } else if sampling {
        window(buffer_mb)
    } else {
        Request { keywords: GC | LOADER | JIT, level: INFORMATIONAL, buffer_mb, rundown: false }
    };
    Request { keywords: base.keywords | PRECOMPILED_ENTRIES | if survivors { SURVIVOR_RANGES } else { 0 }, ..base }
}

pub fn samples(request: Request) -> bool {
    request.keywords & GC != 0 && request.level == VERBOSE
}

/// What the main session asks of other providers.
pub fn others(options: &Options) -> Vec<Other> {
    /// Gives each Start and Stop the id of its activity, by which they are paired across threads.
    const FLOW_ACTIVITY_IDS: u64 = 0x80;
    let marks = options.marks.iter().map(|provider| (provider.clone(), u64::MAX));
    let activities = (!options.marks.is_empty()).then(|| (Provider::TASKS.into(), FLOW_ACTIVITY_IDS));
    marks.chain(activities).chain(options.cpu.then(|| (Provider::CPU.into(), 0))).collect()
}

pub fn window(buffer_mb: u32) -> Request {
    let twin = twin(buffer_mb);
    Request { keywords: twin.keywords | LOADER | JIT | IL_MAPS, ..twin }
}

pub fn twin(buffer_mb: u32) -> Request {
    Request { keywords: GC | ALLOCATION_SAMPLING, level: VERBOSE, buffer_mb, rundown: false }
}

/// The keywords of a stopped session stay in force while any other is open, until one like this starts.
pub const RESET: Request = Request { keywords: LOADER, level: INFORMATIONAL, buffer_mb: 1, rundown: false };

/// The whole list has to fit the buffer, which the runtime commits only as it fills.
pub const RUNDOWN: Request = Request { buffer_mb: 256, rundown: true, ..RESET };

pub const COLLECT: Request = Request { keywords: FORCE_COLLECTION, ..RESET };

/// The runtime holds the whole graph in this buffer until the pause is over, and commits it only as it fills.
pub const SNAPSHOT: Request =
    Request { keywords: GC | HEAP_DUMP | TYPES_WITH_NAMES | FORCE_COLLECTION, buffer_mb: 4096, ..RESET };
