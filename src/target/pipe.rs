//! Where a runtime on Windows puts its diagnostics pipe.

use sysinfo::Process;

use crate::target::transport::{self, Endpoint};

/// Asks for the one pipe rather than listing them all, which works under Wine as well.
pub fn find(process: &Process) -> Option<Endpoint> {
    let name = format!("dotnet-diagnostic-{}", process.pid()).into();
    Some(name).filter(|name: &std::path::PathBuf| transport::exists(name)).map(Endpoint::Server)
}

/// A pipe is in no folder.
pub fn overlong_folder(_process: &Process) -> Option<usize> {
    None
}

/// A pipe goes with its process.
pub fn left_behind(_pid: u32) -> bool {
    false
}
