//! What each kind of session asks the runtime for.
//!
//! Every session that stays open asks for collections. The runtime notices a closed connection only when it next
//! writes to it, so this is what makes it drop all of Cinder's sessions after Cinder is killed.

use super::Options;
use crate::capture::nettrace::Provider;
use crate::target::ipc::{Request, Subscription};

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

/// Gives each Start and Stop the id of its activity, by which they are paired across threads.
const FLOW_ACTIVITY_IDS: u64 = 0x80;

const SAMPLES: u64 = GC | ALLOCATION_SAMPLING;
const CODE: u64 = LOADER | JIT;

fn of_runtime(keywords: u64, level: u32, buffer_mb: u32) -> Request {
    let subscription = Subscription { provider: Provider::RUNTIME.into(), keywords, level };
    Request { subscriptions: vec![subscription], buffer_mb, rundown: false }
}

pub fn main(sampling: bool, survivors: bool, options: &Options, buffer_mb: u32) -> Request {
    let (keywords, level) = if options.full {
        (GC | CODE | IL_MAPS | EVERY_OBJECT | TYPES_WITH_NAMES, VERBOSE)
    } else if sampling {
        (SAMPLES | CODE | IL_MAPS, VERBOSE)
    } else {
        (GC | CODE, INFORMATIONAL)
    };
    let ranges = if survivors { SURVIVOR_RANGES } else { 0 };
    let mut request = of_runtime(keywords | PRECOMPILED_ENTRIES | ranges, level, buffer_mb);
    let mut subscribe = |provider: &str, keywords: u64| {
        request.subscriptions.push(Subscription { provider: provider.into(), keywords, level: VERBOSE });
    };
    for provider in &options.marks {
        subscribe(provider, u64::MAX);
    }
    if !options.marks.is_empty() {
        subscribe(Provider::TASKS, FLOW_ACTIVITY_IDS);
    }
    if options.cpu {
        subscribe(Provider::CPU, 0);
    }
    request
}

pub fn asks_for_samples(request: &Request) -> bool {
    request.subscriptions.first().is_some_and(|runtime| runtime.keywords & GC != 0 && runtime.level == VERBOSE)
}

pub fn window(buffer_mb: u32) -> Request {
    of_runtime(SAMPLES | CODE | IL_MAPS, VERBOSE, buffer_mb)
}

pub fn twin(buffer_mb: u32) -> Request {
    of_runtime(SAMPLES, VERBOSE, buffer_mb)
}

/// The keywords of a stopped session stay in force while any other is open, until one like this starts.
pub fn reset() -> Request {
    of_runtime(LOADER, INFORMATIONAL, 1)
}

/// The whole list of methods has to fit a buffer of this size, which the runtime commits only as it fills.
pub const RUNDOWN_BUFFER_MB: u32 = 256;

pub fn rundown(buffer_mb: u32) -> Request {
    Request { buffer_mb, rundown: true, ..reset() }
}

pub fn collect() -> Request {
    of_runtime(FORCE_COLLECTION, INFORMATIONAL, 1)
}

/// Hears the heap being listed at the next collection that is forced. A session that forced it too would send nothing
/// until the pause was over, and so hold the whole list in the target's memory.
pub fn heap_listener(buffer_mb: u32) -> Request {
    of_runtime(GC | HEAP_DUMP | TYPES_WITH_NAMES, INFORMATIONAL, buffer_mb)
}
