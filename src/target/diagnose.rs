//! Why a process cannot be attached, and what to do about it.

use std::fs::File;
use std::io::ErrorKind;

use object::{Object, ObjectSection};
use sysinfo::Process;

use super::{Target, ipc, plain, server, system, variable};

/// What to do about a process that Cinder may not open.
const ELEVATE: &str = if cfg!(windows) {
    "is closed to this user (access denied); run Cinder as its user, or as administrator"
} else {
    "belongs to another user; run Cinder as that user or with sudo"
};

/// The variables that turn a runtime's diagnostics off when they are 0.
pub const SWITCHES: [&str; 4] = [
    "DOTNET_EnableDiagnostics",
    "DOTNET_EnableDiagnostics_IPC",
    "COMPlus_EnableDiagnostics",
    "COMPlus_EnableDiagnostics_IPC",
];

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("this system's processes cannot be listed: {0}")]
    NoProcesses(String),
    #[error("there is no process {0}; `cinder ps` lists those that can be attached")]
    NoSuchProcess(u32),
    #[error("no .NET process is named \"{0}\"; `cinder ps` lists those that can be attached")]
    NoSuchName(String),
    #[error("{count} processes are named \"{0}\"; give one's id:{list}", count = .1.len(), list = listing(.1))]
    Ambiguous(String, Vec<Target>),
    #[error("process {0} has exited and left a stale diagnostics socket; `cinder ps` lists those that can be attached")]
    Stale(u32),
    #[error("process {0} ({1}) is not a .NET process; `cinder ps` lists those that can be attached")]
    NotDotnet(u32, String),
    #[error("process {0} {ELEVATE}")]
    OtherUser(u32),
    #[error("process {0} has diagnostics turned off by {1}=0; start it again without that")]
    Disabled(u32, &'static str),
    #[error(
        "process {0} runs .NET but has no diagnostics server: diagnostics are turned off in its runtimeconfig.json, or \
         its temporary folder is read-only or was cleaned; mend that and start it again"
    )]
    NoSocket(u32),
    #[error(
        "process {0} has a TMPDIR of {1} bytes, which leaves no room in a socket's path for a name of its own; start it \
         again with a shorter TMPDIR, or launch it with `cinder record -o app.cndr -- COMMAND`"
    )]
    LongFolder(u32, usize),
    #[error(
        "process {0} is suspended at its start until a tool answers at its diagnostic port; be that tool with \
         --diagnostic-port {1}"
    )]
    AwaitsPort(u32, String),
    #[error("process {0} cannot reach Cinder's diagnostic port {1}: {2}")]
    CannotCall(u32, String, String),
    #[error("{0}=0 turns diagnostics off, and the launched program would inherit it; unset it")]
    DisabledHere(&'static str),
    #[error(
        "process {0} is a NativeAOT program, whose runtime sends no stacks or method names for allocations; profile a \
         build without PublishAot"
    )]
    NativeAot(u32),
    #[error(
        "process {0} runs .NET Framework or Mono, which has no diagnostics server to attach to; Cinder needs .NET 8 or \
         later, so use PerfView for this one"
    )]
    Framework(u32),
    #[error("process {0} runs .NET {1}, and Cinder needs .NET 8 or later; run it with DOTNET_ROLL_FORWARD=LatestMajor")]
    TooOld(u32, u32),
    #[error("cannot use the diagnostic port {0}: {1}")]
    Port(String, String),
    #[error("cannot start {0}: {1}; check the command after --, which for an assembly is `dotnet App.dll`")]
    Launch(String, String),
    #[error("cannot attach to process {0}: {1}")]
    Ipc(u32, ipc::Error),
}

fn listing(targets: &[Target]) -> String {
    targets.iter().map(|target| format!("\n  {:>7}  {}", target.pid, target.command.replace('\n', " "))).collect()
}

pub fn failed_call(pid: u32, error: ipc::Error) -> Refusal {
    match &error {
        ipc::Error::Io(cause) if cause.kind() == ErrorKind::PermissionDenied => Refusal::OtherUser(pid),
        ipc::Error::Io(cause) if cause.kind() == ErrorKind::ConnectionRefused => Refusal::Stale(pid),
        _ => Refusal::Ipc(pid, error),
    }
}

/// Whether the process's executable has a section or an exported symbol of one of these names.
fn executable_has(process: &Process, names: &[&str]) -> bool {
    // Through /proc, it can be read even inside a container.
    let places = [format!("/proc/{}/exe", process.pid()).into()].into_iter().chain(process.exe().map(Into::into));
    let Some(file) = places.flat_map(|path: std::path::PathBuf| File::open(path)).next() else { return false };
    object::File::parse(&object::ReadCache::new(file)).is_ok_and(|file| {
        let is_wanted = |name: &[u8]| names.iter().any(|wanted| wanted.as_bytes() == name);
        file.sections().flat_map(|section| section.name_bytes()).any(is_wanted)
            || file
                .exports()
                .into_iter()
                .flatten()
                .flatten()
                .any(|export| export.name().into_name().is_some_and(is_wanted))
    })
}

pub fn is_native_aot(process: &Process) -> bool {
    executable_has(process, &["__managedcode", "DotNetRuntimeDebugHeader"])
}

pub fn without_socket(process: &Process, cinder: Option<&Process>) -> Refusal {
    let pid = process.pid().as_u32();
    let mappings = system::mappings(pid);
    if mappings.is_err() && cinder.is_some_and(|cinder| cinder.user_id() != process.user_id()) {
        return Refusal::OtherUser(pid);
    }
    let mappings = mappings.unwrap_or_default();
    let maps = |files: &[&str]| {
        let names = mappings.iter().filter_map(|mapping| mapping.path.rsplit(['/', '\\']).next());
        names.map(str::to_lowercase).any(|name| files.contains(&&*name))
    };
    let core = maps(&["libcoreclr.so", "coreclr.dll"]);
    if maps(&["clr.dll", "mscorwks.dll", "mscorlib.dll", "mono-sgen"]) && !core {
        return Refusal::Framework(pid);
    }
    // A single-file program has the runtime linked in.
    if !core && plain(process.name()) != "dotnet" && !executable_has(process, &["DotNetRuntimeInfo"]) {
        return Refusal::NotDotnet(pid, process.name().to_string_lossy().into());
    }
    let off = SWITCHES.into_iter().find(|name| variable(process, name).is_some_and(|value| value.trim() == "0"));
    match (off, server::overlong_folder(process)) {
        (Some(name), _) => Refusal::Disabled(pid, name),
        (None, Some(length)) => Refusal::LongFolder(pid, length),
        (None, None) => Refusal::NoSocket(pid),
    }
}
