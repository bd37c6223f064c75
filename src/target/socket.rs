//! Where a runtime on Linux or macOS puts its diagnostics socket.

use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sysinfo::Process;

use super::transport::{Endpoint, LONGEST_PATH};
use super::{ipc, variable};

pub fn find(process: &Process) -> Option<Endpoint> {
    let pid = process.pid().as_u32();
    let (inner_pid, key) = identity(process)?;
    let whole_name = format!("dotnet-diagnostic-{inner_pid}-{key}-socket");
    let temporary = variable(process, "TMPDIR").unwrap_or_else(|| "/tmp".into());
    // The runtime cuts the path to what an address can hold.
    let name = &whole_name[..whole_name.len().min(room_for_name(&temporary))];
    let folder = process.cwd().unwrap_or(Path::new("/")).join(temporary);
    let through_proc = PathBuf::from(format!("/proc/{pid}/root{}", folder.display()));
    // Another user's environment is hidden, so Cinder's own folder is tried too.
    let places = [folder, through_proc, std::env::temp_dir()].map(|folder| folder.join(name));
    let sockets = places.into_iter().filter(|path| fs::metadata(path).is_ok_and(|file| file.file_type().is_socket()));
    // A name that is cut before the end of the id can be that of any process with the same folder.
    let has_whole_id = name.starts_with(&format!("dotnet-diagnostic-{inner_pid}-"));
    let answers_as_it = |endpoint: &Endpoint| {
        ipc::process_info(endpoint, &Duration::from_millis(500)).is_ok_and(|info| info.pid == inner_pid)
    };
    sockets.map(Endpoint::Server).find(|endpoint| has_whole_id || answers_as_it(endpoint))
}

fn room_for_name(folder: &str) -> usize {
    LONGEST_PATH.saturating_sub(folder.len() + usize::from(!folder.ends_with('/')))
}

/// The length of its `TMPDIR`, if that leaves too little room for a socket's name that is its own.
pub fn overlong_folder(process: &Process) -> Option<usize> {
    const PREFIX_AND_ID: usize = "dotnet-diagnostic-4194304-".len();
    variable(process, "TMPDIR").filter(|folder| room_for_name(folder) < PREFIX_AND_ID).map(|folder| folder.len())
}

/// The id that the process has for itself, and its start time, which tells it from earlier holders of that id.
#[cfg(target_os = "linux")]
fn identity(process: &Process) -> Option<(u32, u64)> {
    const START_TIME_AFTER_NAME: usize = 19;
    let read = |file: &str| {
        fs::read(format!("/proc/{}/{file}", process.pid())).ok().map(|text| String::from_utf8_lossy(&text).into_owned())
    };
    let key = read("stat")?.rsplit_once(')')?.1.split_whitespace().nth(START_TIME_AFTER_NAME)?.parse().ok()?;
    let inner =
        read("status")?.lines().find_map(|line| line.strip_prefix("NSpid:")?.split_whitespace().last()?.parse().ok());
    Some((inner.unwrap_or(process.pid().as_u32()), key))
}

#[cfg(not(target_os = "linux"))]
fn identity(process: &Process) -> Option<(u32, u64)> {
    Some((process.pid().as_u32(), process.start_time()))
}

/// Whether a process with this id was killed and left its socket.
pub fn left_behind(pid: u32) -> bool {
    let prefix = format!("dotnet-diagnostic-{pid}-");
    let mut files = fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
    files.any(|file| file.file_name().to_string_lossy().starts_with(&prefix))
}
