//! What the operating system says of a process.

#[cfg_attr(unix, path = "procfs.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod room;

use std::sync::Arc;

pub use self::platform::{PipeThreads, has_thread, holdings, mappings, out_of_memory_kills, places};
pub use self::room::{Limits, Room};

/// The runtime's names for its diagnostics threads, and for one that it starts only once it may run managed code.
pub const PIPE_THREAD: &str = ".NET EventPipe";
pub const FINALIZER_THREAD: &str = ".NET Finalizer";

pub struct Mapping {
    pub start: u64,
    pub end: u64,
    pub path: Arc<str>,
}

#[derive(Clone, Copy, Default)]
pub struct Holdings {
    pub threads: Option<u64>,
    /// Writable memory of its own, whether it has been touched or not.
    pub private_bytes: Option<u64>,
    /// What of that is resident. It is what a memory limit cannot take back.
    pub anonymous_bytes: Option<u64>,
}
