//! A process as `/proc` shows it. Where there is none, as on macOS, its images and threads are unknown.

use std::fs;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::{Holdings, Mapping};
use crate::event::Nanos;

/// The files mapped into a process, in order of address.
pub fn mappings(pid: u32) -> std::io::Result<Vec<Mapping>> {
    let parse = |line: &str| {
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        let path = line[line.find('/')?..].trim_end_matches(" (deleted)").into();
        Some(Mapping { start: u64::from_str_radix(start, 16).ok()?, end: u64::from_str_radix(end, 16).ok()?, path })
    };
    Ok(String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/maps"))?).lines().filter_map(parse).collect())
}

/// How many processes the system has killed for memory, whether its own or a container's ran out.
pub fn out_of_memory_kills() -> Option<u64> {
    fs::read_to_string("/proc/vmstat").ok()?.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}

/// Where a target's file may be: inside its container, or else here.
pub fn places(pid: Option<u32>, path: &str) -> Vec<PathBuf> {
    let inside = pid.map(|pid| PathBuf::from(format!("/proc/{pid}/root{path}")));
    inside.into_iter().chain([path.into()]).filter(|_| path.starts_with('/') && !path.starts_with("//")).collect()
}

pub fn holdings(pid: u32) -> Holdings {
    let status = fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let field = |name: &str| -> Option<u64> {
        status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
    };
    let bytes = |name: &str| field(name).map(|kibibytes| kibibytes * 1024);
    Holdings { threads: field("Threads:"), private_bytes: bytes("VmData:"), anonymous_bytes: bytes("RssAnon:") }
}

/// Whether one of its threads has this name. Unknown where they cannot be listed.
pub fn has_thread(pid: u32, name: &str) -> Option<bool> {
    Some(thread_ids(pid)?.into_iter().any(|id| thread_name(pid, id) == name))
}

/// In the order in which they were made.
fn thread_ids(pid: u32) -> Option<Vec<u32>> {
    let tasks = fs::read_dir(format!("/proc/{pid}/task")).ok()?;
    Some(tasks.flatten().filter_map(|task| task.file_name().to_str()?.parse().ok()).collect())
}

fn thread_name(pid: u32, id: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/task/{id}/comm")).unwrap_or_default().trim_end().into()
}

/// Sums the CPU time of the target's EventPipe threads, from the first reading on.
pub struct PipeThreads {
    pid: u32,
    /// The last reading of each thread; `None` for one that is not EventPipe's.
    threads: FxHashMap<u32, Option<Nanos>>,
    total: Option<Nanos>,
    awaits_first_stream: bool,
}

impl PipeThreads {
    pub fn new(pid: u32) -> Self {
        let mut threads = Self { pid, threads: FxHashMap::default(), total: None, awaits_first_stream: false };
        threads.total = threads.read().map(|_| 0);
        threads
    }

    /// A session that opens before the runtime has started gets its thread from the main one, and so that one's name.
    /// The runtime names all else that it starts before the program, so it is the first new thread to be called so.
    pub fn await_first_stream(&mut self) {
        self.awaits_first_stream = true;
    }

    /// Each session has a thread, beside the diagnostics server's.
    pub fn sessions(&self) -> usize {
        self.threads.values().flatten().count().saturating_sub(1)
    }

    pub fn read(&mut self) -> Option<Nanos> {
        let Some(ids) = thread_ids(self.pid) else { return self.total };
        let before = std::mem::take(&mut self.threads);
        for id in ids {
            let last = before.get(&id).copied().unwrap_or_else(|| self.is_event_pipes(id).then_some(0));
            let now = last.and_then(|_| self.cpu_time(id));
            if let Some((now, last)) = now.zip(last) {
                *self.total.get_or_insert(0) += now.saturating_sub(last);
            }
            self.threads.insert(id, now);
        }
        self.total
    }

    fn is_event_pipes(&mut self, id: u32) -> bool {
        let name = thread_name(self.pid, id);
        let is_first_stream = self.awaits_first_stream && name == thread_name(self.pid, self.pid);
        self.awaits_first_stream &= !is_first_stream;
        is_first_stream || name == super::PIPE_THREAD
    }

    fn cpu_time(&self, id: u32) -> Option<Nanos> {
        fs::read_to_string(format!("/proc/{}/task/{id}/schedstat", self.pid)).ok()?.split(' ').next()?.parse().ok()
    }
}
