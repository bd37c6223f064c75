//! Answers a launch's diagnostic port once Cinder is gone.
//!
//! Whatever a launched command starts inherits the port, and a runtime waits at its start until the port answers. No
//! setting makes it give up, and Cinder can be killed at any moment. So each launch has a keeper: a second, idle Cinder
//! process that takes the port over when the first one ends, and exits when no process knows of the port any more.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use sysinfo::{Pid, ProcessesToUpdate};

use super::expected::told_of;
use super::port::let_go;
use super::snapshot;
use super::transport::{Port, port_in};

/// The hidden command that runs [`keep`].
pub const KEEPER_COMMAND: &str = "keep-port";
const LOOK_EVERY: Duration = Duration::from_millis(500);

pub struct Keeper {
    /// Cinder holds the other end of its input, which so ends when Cinder does, however that happens.
    process: Child,
    folder: PathBuf,
}

impl Keeper {
    pub fn start(folder: tempfile::TempDir) -> io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(KEEPER_COMMAND).arg(folder.path()).current_dir(folder.path().parent().unwrap_or(folder.path()));
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // What ends Cinder's whole job or console must not end its keeper.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(
            &mut command,
            windows::Win32::System::Threading::DETACHED_PROCESS.0,
        );
        Ok(Self { process: command.spawn()?, folder: folder.keep() })
    }
}

/// Nearly always the command has left nothing running, and then Cinder leaves nothing either.
impl Drop for Keeper {
    fn drop(&mut self) {
        if users(&port_in(&self.folder), ProcessesToUpdate::All).is_empty() {
            _ = self.process.kill();
            _ = self.process.wait();
            _ = std::fs::remove_dir(&self.folder);
        }
    }
}

fn users(port: &Path, among: ProcessesToUpdate) -> Vec<Pid> {
    snapshot(among).map_or(Vec::new(), |system| told_of(&system, port).map(|process| process.pid()).collect())
}

/// The keeper's whole life.
pub fn keep(folder: &Path) {
    _ = io::copy(&mut io::stdin(), &mut io::sink());
    let path = port_in(folder);
    let mut port = None;
    let mut known = Vec::new();
    // A process can hand over to a child in the middle of one search, so it takes two that find nothing.
    let mut empty_searches = 0;
    while empty_searches < 2 {
        // The first try can come while the dying Cinder still has the port.
        if port.is_none() {
            port = Port::listen(&path).ok();
            port.iter_mut().for_each(|port| port.pass_on(let_go));
        }
        known = users(&path, ProcessesToUpdate::Some(&known));
        if known.is_empty() {
            known = users(&path, ProcessesToUpdate::All);
        }
        empty_searches = if known.is_empty() { empty_searches + 1 } else { 0 };
        std::thread::sleep(LOOK_EVERY);
    }
    drop(port);
    _ = std::fs::remove_dir(folder);
}
