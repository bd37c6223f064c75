//! A process as Windows shows it.
#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::{FromRawHandle, OwnedHandle};
use std::path::{Component, Path, PathBuf, Prefix};

use windows::Win32::Foundation::ERROR_BAD_LENGTH;
use windows::Win32::System::Diagnostics::ToolHelp::*;

use super::{Holdings, Mapping};
use crate::event::Nanos;

/// The modules of a process of either width, in order of address.
pub fn mappings(pid: u32) -> io::Result<Vec<Mapping>> {
    let mut all = Vec::new();
    let mut module = MODULEENTRY32W { dwSize: size_of::<MODULEENTRY32W>() as u32, ..Default::default() };
    // SAFETY: the snapshot is new and is closed once, and `module` states its own size.
    unsafe {
        let take = || CreateToolhelp32Snapshot(TH32CS_SNAPMODULE | TH32CS_SNAPMODULE32, pid);
        // It fails in this way while the process is loading a module.
        let is_busy = |error: &windows::core::Error| error.code() == ERROR_BAD_LENGTH.into();
        let snapshot =
            (0..20).map(|_| take()).find(|taken| !taken.as_ref().is_err_and(is_busy)).unwrap_or_else(take)?;
        let _owner = OwnedHandle::from_raw_handle(snapshot.0);
        let mut found = Module32FirstW(snapshot, &mut module);
        while found.is_ok() {
            let start = module.modBaseAddr as u64;
            let path = module.szExePath.split(|&unit| unit == 0).next();
            let path = String::from_utf16_lossy(path.unwrap_or_default()).into();
            all.push(Mapping { start, end: start + u64::from(module.modBaseSize), path });
            found = Module32NextW(snapshot, &mut module);
        }
    }
    all.sort_by_key(|mapping| mapping.start);
    Ok(all)
}

/// Windows refuses memory, and kills nothing for it.
pub fn out_of_memory_kills() -> Option<u64> {
    None
}

/// Where a target's file may be. Only a drive will do: opening a network path would send the user's credentials there.
pub fn places(_pid: Option<u32>, path: &str) -> Vec<PathBuf> {
    match Path::new(path).components().next() {
        Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_)) => {
            vec![path.into()]
        }
        _ => Vec::new(),
    }
}

pub fn holdings(pid: u32) -> Holdings {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};
    let Ok(mut system) = System::new() else { return Holdings::default() };
    let pid = Pid::from_u32(pid);
    let wanted = ProcessRefreshKind::nothing().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    // What sysinfo calls virtual memory is, on Windows, the private bytes that are committed.
    let private_bytes = system.process(pid).map(|process| process.virtual_memory()).filter(|&bytes| bytes > 0);
    Holdings { threads: None, private_bytes, anonymous_bytes: private_bytes }
}

pub fn has_thread(_pid: u32, _name: &str) -> Option<bool> {
    None
}

/// The runtime does not name its streaming threads here, so their time is unknown.
pub struct PipeThreads;

impl PipeThreads {
    pub fn new(_pid: u32) -> Self {
        Self
    }

    pub fn await_first_stream(&mut self) {}

    pub fn sessions(&self) -> usize {
        0
    }

    pub fn read(&mut self) -> Option<Nanos> {
        None
    }
}
