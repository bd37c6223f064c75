//! The processes that were told to call a port of Cinder's, and why one of them does not.

use std::path::Path;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};
use sysinfo::{Process, ProcessStatus, ProcessesToUpdate, System};

use super::transport::setting_for;
use super::{PORTS, Refusal, diagnose, snapshot, system, variable};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// A runtime calls as it starts, and tries again at least twice a second.
const OVERDUE: Duration = Duration::from_secs(3);

/// The ports in a process's environment, each with its options.
pub fn ports_of(process: &Process) -> Vec<String> {
    variable(process, PORTS).map_or(Vec::new(), |list| list.split(';').map(|port| port.trim().into()).collect())
}

/// How a process spells this port, if it was told of it.
fn spelling(process: &Process, port: &Path) -> Option<String> {
    let paths = ports_of(process).into_iter().filter_map(|entry| Some(entry.split(',').next()?.trim().to_owned()));
    paths.into_iter().find(|path| setting_for(Path::new(path)) == setting_for(port))
}

/// The running processes that were told of the port, and will pass it on to their children.
pub fn told_of<'a>(system: &'a System, port: &'a Path) -> impl Iterator<Item = &'a Process> {
    let running = system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie);
    running.filter(move |process| process.pid().as_u32() != std::process::id() && spelling(process, port).is_some())
}

/// Watches for a runtime that should have called by now.
pub struct Expected {
    looked: Instant,
    /// When each runtime that has not called was first seen.
    silent_since: FxHashMap<u32, Instant>,
    /// Those that have called, or have been explained.
    settled: FxHashSet<u32>,
}

impl Expected {
    pub fn new() -> Self {
        Self { looked: Instant::now(), silent_since: FxHashMap::default(), settled: FxHashSet::default() }
    }

    pub fn called(&mut self, pid: u32) {
        self.settled.insert(pid);
    }

    /// Explains each such runtime once.
    pub fn next_absence(&mut self, port: &Path) -> Option<Refusal> {
        if self.looked.elapsed() < LOOK_EVERY {
            return None;
        }
        self.looked = Instant::now();
        let system = snapshot(ProcessesToUpdate::All).ok()?;
        for process in told_of(&system, port) {
            let pid = process.pid().as_u32();
            if self.settled.contains(&pid) {
                continue;
            }
            let Some(reason) = why_silent(process, port) else { continue };
            let is_sure = matches!(reason, Refusal::Disabled(..) | Refusal::Framework(_));
            if is_sure || self.silent_since.entry(pid).or_insert_with(Instant::now).elapsed() > OVERDUE {
                self.settled.insert(pid);
                return Some(reason);
            }
        }
        None
    }
}

/// `None` for a process that is no runtime.
fn why_silent(process: &Process, port: &Path) -> Option<Refusal> {
    let pid = process.pid().as_u32();
    if diagnose::is_native_aot(process) {
        return Some(Refusal::NativeAot(pid));
    }
    match diagnose::without_socket(process, None) {
        Refusal::NotDotnet(..) => None,
        reason @ (Refusal::Disabled(..) | Refusal::Framework(_)) => Some(reason),
        _ if system::has_thread(pid, system::PIPE_THREAD) == Some(false) => Some(Refusal::NoSocket(pid)),
        _ if process.status() == ProcessStatus::Stop => None,
        _ => {
            let setting = setting_for(port);
            let why = if spelling(process, port)? == setting {
                "its user may not enter a folder on that path, or its container does not have it; put the port, or for \
                 a launch TMPDIR, in a folder that it can reach"
                    .into()
            } else {
                format!("the runtime takes its {PORTS} for another place; start it with {PORTS}={setting}")
            };
            Some(Refusal::CannotCall(pid, port.display().to_string(), why))
        }
    }
}
