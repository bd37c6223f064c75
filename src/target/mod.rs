//! Finding, launching and reaching a .NET process, and what the system says of it. This file finds one by id or by name.

mod diagnose;
mod expected;
pub mod ipc;
mod keeper;
mod launch;
mod port;
#[cfg_attr(unix, path = "socket.rs")]
#[cfg_attr(windows, path = "pipe.rs")]
mod server;
pub mod system;
pub mod transport;

use std::time::{Duration, Instant};

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

pub use self::diagnose::Refusal;
pub use self::keeper::{KEEPER_COMMAND, keep};
pub use self::launch::{Program, launch};
pub use self::port::at_port;
use self::system::PipeThreads;
use self::transport::Endpoint;
pub use self::transport::Port;
use crate::event::program_name;

pub const PORTS: &str = "DOTNET_DiagnosticPorts";
/// Makes a runtime wait at its start until a tool tells it, over its own socket, to go on.
pub const SUSPEND: &str = "DOTNET_DefaultDiagnosticPortSuspend";
const OLDEST_RUNTIME: u32 = 8;
/// A process this young may not have opened its socket, or loaded its entry assembly, yet.
const STARTUP: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct Target {
    pub pid: u32,
    /// The id by which this system can be asked about it. A sidecar's target may have none.
    pub local_pid: Option<u32>,
    /// It has run no managed code, and is waiting to be told to.
    pub is_at_start: bool,
    pub is_32_bit: bool,
    /// The entry assembly, or the executable where the runtime does not say.
    pub name: String,
    /// Unknown for a process that does not answer.
    pub runtime: Option<String>,
    pub command: String,
    pub resident: u64,
    executable: String,
    cookie: [u8; 16],
    /// Its own socket, if it is waiting there because of [`SUSPEND`].
    pub suspended_at: Option<Endpoint>,
    pub endpoint: Endpoint,
}

impl Target {
    pub fn major_version(&self) -> Option<u32> {
        self.runtime.as_ref()?.split('.').next()?.parse().ok()
    }

    /// How many tracing sessions it has open, where the system tells.
    pub fn sessions(&self) -> usize {
        self.local_pid.map_or(0, |pid| PipeThreads::new(pid).sessions())
    }

    /// Whether the same runtime still answers. After an `exec` the process has none, or another.
    pub fn is_same_runtime(&self) -> bool {
        ipc::process_info(&self.endpoint, &Duration::from_millis(500)).is_ok_and(|info| info.cookie == self.cookie)
    }

    fn if_supported(self) -> Result<Self, Refusal> {
        match self.major_version() {
            Some(major) if major < OLDEST_RUNTIME => Err(Refusal::TooOld(self.pid, major)),
            _ => Ok(self),
        }
    }

    fn unasked(process: &Process) -> Option<Self> {
        let executable =
            process.exe().and_then(|exe| exe.file_name()).unwrap_or(process.name()).to_string_lossy().into_owned();
        let command: Vec<_> = process.cmd().iter().map(|word| word.to_string_lossy()).collect();
        let pid = process.pid().as_u32();
        let endpoint = server::find(process)?;
        let resident = process.memory();
        Some(Self {
            pid,
            local_pid: Some(pid),
            is_at_start: false,
            is_32_bit: false,
            suspended_at: None,
            cookie: [0; 16],
            name: executable.clone(),
            runtime: None,
            command: command.join(" "),
            resident,
            executable,
            endpoint,
        })
    }

    fn ask(&mut self, process: &Process, patience: Duration) -> Result<(), ipc::Error> {
        let info = ipc::process_info(&self.endpoint, &patience)?;
        let has_started = || system::has_thread(self.pid, system::FINALIZER_THREAD).unwrap_or(!seems_at_start(&info));
        if variable(process, SUSPEND).is_some_and(|value| value.trim() != "0") && !has_started() {
            self.is_at_start = true;
            self.suspended_at = Some(self.endpoint.clone());
            self.name = program_name(&self.command).unwrap_or_default();
        }
        self.is_32_bit = info.is_32_bit;
        self.runtime = info.runtime_version.split('+').next().map(String::from);
        self.cookie = info.cookie;
        if !info.entry_assembly.is_empty() {
            self.name = info.entry_assembly;
        }
        if self.command.is_empty() {
            self.command = info.command_line;
        }
        Ok(())
    }
}

/// Before managed code runs, .NET 8 has no entry assembly, and on Unix the command line is only the executable.
fn seems_at_start(info: &ipc::ProcessInfo) -> bool {
    info.entry_assembly.is_empty() || !info.command_line.contains(".dll")
}

fn variable(process: &Process, name: &str) -> Option<String> {
    let value = |entry: &std::ffi::OsString| Some(entry.to_str()?.strip_prefix(name)?.strip_prefix('=')?.to_owned());
    process.environ().iter().find_map(value).filter(|value| !value.is_empty())
}

/// A program's name without its `.exe` or `.dll`, in lower case.
fn plain(name: impl AsRef<std::ffi::OsStr>) -> String {
    name.as_ref().to_string_lossy().to_lowercase().trim_end_matches(".dll").trim_end_matches(".exe").to_owned()
}

fn snapshot(which: ProcessesToUpdate) -> Result<System, Refusal> {
    let mut system = System::new().map_err(|error| Refusal::NoProcesses(error.to_string()))?;
    let always = UpdateKind::Always;
    let details = ProcessRefreshKind::nothing().without_tasks().with_memory().with_user(always);
    system.refresh_processes_specifics(
        which,
        true,
        details.with_cwd(always).with_cmd(always).with_exe(always).with_environ(always),
    );
    Ok(system)
}

fn attachable(system: &System) -> Vec<Target> {
    let reached = |process: &Process| {
        let mut target = Target::unasked(process)?;
        matches!(target.ask(process, Duration::from_millis(500)), Ok(()) | Err(ipc::Error::NoAnswer)).then_some(target)
    };
    let mut targets: Vec<_> = system.processes().values().filter_map(reached).collect();
    targets.sort_by_key(|target| target.pid);
    targets
}

pub fn list() -> Result<Vec<Target>, Refusal> {
    Ok(attachable(&snapshot(ProcessesToUpdate::All)?))
}

/// Takes a process id, or the name of an entry assembly or executable in any letter case.
pub fn find(wanted: &str) -> Result<Target, Refusal> {
    let wanted = wanted.trim();
    match wanted.parse() {
        Ok(pid) => by_id(pid),
        Err(_) => by_name(wanted),
    }
}

/// Waits for a process of this name to start, if none is running. Gives nothing if told to stop waiting.
pub fn wait_for(name: &str, go_on: impl Fn() -> bool) -> Result<Option<Target>, Refusal> {
    while go_on() {
        match find(name) {
            Err(Refusal::NoSuchName(_) | Refusal::NoSuchProcess(_) | Refusal::Stale(_) | Refusal::NotDotnet(..))
                if name.trim().parse::<u32>().is_err() =>
            {
                std::thread::sleep(Duration::from_millis(200))
            }
            found => return found.map(Some),
        }
    }
    Ok(None)
}

fn by_name(wanted: &str) -> Result<Target, Refusal> {
    let is_wanted = |name: &str| plain(name) == plain(wanted);
    let system = snapshot(ProcessesToUpdate::All)?;
    let mut matches = attachable(&system);
    // An assembly's file need not have the assembly's name.
    let file = |target: &Target| program_name(&target.command).unwrap_or_default();
    matches.retain(|target| [&target.name, &target.executable, &file(target)].into_iter().any(|name| is_wanted(name)));
    match matches.as_slice() {
        [one] => by_id(one.pid),
        [] => {
            // Such a process may be running and yet not attachable, and then the user needs to hear why.
            let runs = |process: &&Process| {
                let assembly = process
                    .cmd()
                    .iter()
                    .map(std::path::Path::new)
                    .find(|word| word.extension().is_some_and(|end| end == "dll"));
                let names = [
                    Some(process.name()),
                    assembly.filter(|_| plain(process.name()) == "dotnet").and_then(|path| path.file_name()),
                ];
                names.into_iter().flatten().any(|name| is_wanted(&name.to_string_lossy()))
            };
            let pid = system.processes().values().filter(runs).map(|process| process.pid().as_u32()).max();
            pid.map_or_else(|| Err(Refusal::NoSuchName(wanted.into())), by_id)
        }
        _ => Err(Refusal::Ambiguous(wanted.into(), matches)),
    }
}

fn by_id(pid: u32) -> Result<Target, Refusal> {
    let began = Instant::now();
    let ids = [Pid::from_u32(pid), Pid::from_u32(std::process::id())];
    loop {
        let system = snapshot(ProcessesToUpdate::Some(&ids[..if ids[0] == ids[1] { 1 } else { 2 }]))?;
        let Some(process) = system.process(ids[0]).filter(|process| process.status() != ProcessStatus::Zombie) else {
            return Err(if server::left_behind(pid) { Refusal::Stale(pid) } else { Refusal::NoSuchProcess(pid) });
        };
        let found = reach(process, system.process(ids[1]));
        let settled = match &found {
            Ok(target) => plain(&target.name) != "dotnet",
            Err(refusal) => !matches!(
                refusal,
                Refusal::NotDotnet(..)
                    | Refusal::NoSocket(_)
                    | Refusal::LongFolder(..)
                    | Refusal::AwaitsPort(..)
                    | Refusal::Stale(_)
            ),
        };
        if settled || process.run_time() > STARTUP.as_secs() || began.elapsed() > STARTUP {
            return found;
        }
        std::thread::sleep(Duration::from_millis(25));
    }
}

fn reach(process: &Process, cinder: Option<&Process>) -> Result<Target, Refusal> {
    let pid = process.pid().as_u32();
    if diagnose::is_native_aot(process) {
        return Err(Refusal::NativeAot(pid));
    }
    let mut target = Target::unasked(process).ok_or_else(|| diagnose::without_socket(process, cinder))?;
    target.ask(process, PATIENCE).map_err(|error| diagnose::failed_call(pid, error))?;
    let awaited = expected::ports_of(process).into_iter().find(|port| !port.to_lowercase().contains(",nosuspend"));
    if let Some(port) = awaited
        && system::has_thread(pid, system::FINALIZER_THREAD) == Some(false)
    {
        return Err(Refusal::AwaitsPort(pid, port.split(',').next().unwrap_or_default().into()));
    }
    target.if_supported()
}
