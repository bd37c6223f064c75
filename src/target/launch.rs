//! Starts a program with its runtime held at a diagnostic port, so that the capture sees its first allocation.
//!
//! Every runtime that the command starts calls the port. The SDK's tools are let go, the first other one is the
//! target, and all after that are let go too.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use sysinfo::{Pid, ProcessesToUpdate, Signal};

use super::expected::Expected;
use super::keeper::Keeper;
use super::port::{ask, let_go};
use super::transport::{self, Caller, Endpoint, Port};
use super::{PORTS, Refusal, SUSPEND, Target, diagnose, plain, snapshot};

const TOOLS: [&str; 13] = [
    "dotnet",
    "dotnet-watch",
    "msbuild",
    "vbcscompiler",
    "csc",
    "vbc",
    "fsc",
    "rzc",
    "vstest.console",
    "datacollector",
    "nuget.commandline.xplat",
    "crossgen2",
    "illink",
];
const VERBS: [&str; 7] = ["run", "test", "vstest", "watch", "build", "msbuild", "publish"];
/// Build servers would outlive the command, and keep the port's keeper running with them.
const NO_BUILD_SERVERS: [(&str, &str); 3] =
    [("MSBUILDDISABLENODEREUSE", "1"), ("DOTNET_CLI_USE_MSBUILD_SERVER", "0"), ("UseSharedCompilation", "false")];

/// `dotnet test` kills its host this many milliseconds after the last test, by default 100: before its last events are sent.
const TEST_HOST_PATIENCE: (&str, &str) = ("VSTEST_TESTHOST_SHUTDOWN_TIMEOUT", "30000");

/// A command that was launched. The port stays open for as long as this lives, since its children wait to be let go.
pub struct Program {
    child: Child,
    port: Port,
    _keeper: Keeper,
}

impl Program {
    /// Its exit code once it has one; for a signal, 128 and its number, as in a shell.
    pub fn exit_code(&mut self) -> Option<i32> {
        let status = self.child.try_wait().ok()??;
        #[cfg(unix)]
        if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
            return Some(128 + signal);
        }
        status.code()
    }

    /// Asks it to end, where the system has a way to ask.
    pub fn terminate(&mut self) {
        send(self.child.id(), Signal::Term);
    }

    /// The first runtime that is not a build tool. Gives nothing if the command ends without one, or `go_on` says to stop.
    ///
    /// A runtime that cannot be traced need not be the one that is wanted, so `pass_over` hears of it and the wait goes on.
    pub fn target(
        &mut self,
        go_on: impl Fn() -> bool,
        mut pass_over: impl FnMut(Refusal),
    ) -> Result<Option<Target>, Refusal> {
        let mut expected = Expected::new();
        while self.exit_code().is_none() && go_on() {
            let Some(caller) = self.port.next(Duration::from_millis(20)) else {
                match expected.next_absence(&self.port.path) {
                    Some(stuck @ Refusal::CannotCall(pid, ..)) => {
                        // It has run none of its code, and never would.
                        send(pid, Signal::Kill);
                        return Err(stuck);
                    }
                    Some(reason) => pass_over(reason),
                    None => {}
                }
                continue;
            };
            if self.is_stranger(&caller) {
                let_go(caller);
                continue;
            }
            let Ok(target) = ask(Endpoint::Caller(caller.clone())) else { continue };
            // In a process namespace of its own, it has another id for itself.
            let pid = caller.peer.unwrap_or(target.pid);
            expected.called(pid);
            let target = match command_of(pid).filter(|_| cfg!(unix)) {
                Some(command) => target.run_as(command),
                None => target,
            };
            if is_tool(&target.command, pid == self.child.id()) {
                let_go(caller);
                continue;
            }
            self.port.pass_on(let_go);
            let supported = Target { local_pid: Some(pid), is_at_start: true, ..target }.if_supported();
            return supported.map(Some).inspect_err(|_| let_go(caller));
        }
        Ok(None)
    }

    /// Any user can call the port. Only Cinder's own user, and what the command has started, may become the target.
    fn is_stranger(&self, caller: &Caller) -> bool {
        let Some(peer) = caller.peer.filter(|&peer| peer != self.child.id()) else { return false };
        let Ok(system) = snapshot(ProcessesToUpdate::All) else { return true };
        let process = |pid: u32| system.process(Pid::from_u32(pid));
        let user = |pid: u32| process(pid).and_then(|process| process.user_id());
        let mut ancestors = std::iter::successors(process(peer), |child| system.process(child.parent()?));
        user(peer) != user(std::process::id()) && !ancestors.any(|ancestor| ancestor.pid().as_u32() == self.child.id())
    }
}

/// A program that could not be attached is not left to run untraced. One that has been outlives a fault of Cinder's.
impl Drop for Program {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn send(pid: u32, signal: Signal) {
    let pid = Pid::from_u32(pid);
    if let Ok(system) = snapshot(ProcessesToUpdate::Some(&[pid])) {
        system.process(pid).map(|process| process.kill_with(signal));
    }
}

fn command_of(pid: u32) -> Option<String> {
    let system = snapshot(ProcessesToUpdate::Some(&[Pid::from_u32(pid)])).ok()?;
    Some(system.process(Pid::from_u32(pid))?.cmd().join(" ".as_ref()).to_string_lossy().into())
}

/// A tool that the user launched by its assembly is the program that they mean.
fn is_tool(command_line: &str, is_the_command: bool) -> bool {
    let name = |word: &str| plain(word.rsplit(['/', '\\']).next().unwrap_or(word));
    let words: Vec<&str> = command_line.split([' ', '"']).filter(|word| !word.is_empty()).collect();
    // A path with spaces is several words here, of which the last still has a separator.
    let is_host = |(index, word): (usize, &&str)| name(word) == "dotnet" && (index == 0 || word.contains(['/', '\\']));
    let Some(host) = words.iter().enumerate().position(is_host) else {
        return !is_the_command && words.first().is_some_and(|word| TOOLS.contains(&&*name(word)));
    };
    let assembly =
        words[host + 1..].iter().find(|word| word.to_lowercase().ends_with(".dll") || word.ends_with(".exe"));
    let is_sdk_verb = words.get(host + 1).is_some_and(|word| VERBS.contains(word));
    is_sdk_verb || assembly.is_none_or(|assembly| !is_the_command && TOOLS.contains(&&*name(assembly)))
}

/// Its input and output are Cinder's own.
pub fn launch(words: &[OsString]) -> Result<Program, Refusal> {
    const MISSING: &str = "there is no such file";
    let refuse = |error: std::io::Error| {
        let why = if error.kind() == std::io::ErrorKind::NotFound { MISSING.into() } else { error.kind().to_string() };
        Refusal::Launch(words[0].to_string_lossy().into(), why)
    };
    // The host would take a mistyped assembly for a command of the SDK's, which would then be what is recorded.
    if let [host, assembly, ..] = words
        && Path::new(host).file_name().is_some_and(|name| plain(name) == "dotnet")
        && Path::new(assembly).extension().is_some_and(|ending| ending.eq_ignore_ascii_case("dll"))
        && !Path::new(assembly).exists()
    {
        return Err(Refusal::Launch(assembly.to_string_lossy().into(), MISSING.into()));
    }
    let is_off = |name: &&str| std::env::var(name).is_ok_and(|value| value.trim() == "0");
    if let Some(switch) = diagnose::SWITCHES.into_iter().find(is_off) {
        return Err(Refusal::DisabledHere(switch));
    }
    let no_port = |error| Refusal::Port("in the temporary folder".into(), format!("{error}; set TMPDIR to another"));
    let folder = transport::private_folder().map_err(no_port)?;
    let port = Port::listen(&transport::port_in(folder.path())).map_err(no_port)?;
    let keeper = Keeper::start(folder).map_err(|error| {
        Refusal::Port(port.path.display().to_string(), format!("its keeper did not start: {error}"))
    })?;
    let mut ports =
        std::env::var_os(PORTS).filter(|others| !others.is_empty()).map_or_else(OsString::new, |mut others| {
            others.push(";");
            others
        });
    ports.push(&port.path);
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env(PORTS, ports).env_remove(SUSPEND).envs(NO_BUILD_SERVERS);
    command.envs(Some(TEST_HOST_PATIENCE).filter(|(name, _)| std::env::var_os(name).is_none()));
    Ok(Program { child: command.spawn().map_err(refuse)?, port, _keeper: keeper })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sdks_tools_are_told_from_programs() {
        for (line, is_the_command, expected) in [
            ("/usr/lib/dotnet/dotnet run --project App", true, true),
            ("/usr/lib/dotnet/dotnet test bin/Tests.dll", true, true),
            ("/usr/lib/dotnet/dotnet exec /sdk/8.0/Roslyn/bincore/csc.dll /out:App.dll", false, true),
            (
                r#""C:\Program Files\dotnet\dotnet.exe" "C:\Program Files\dotnet\sdk\MSBuild.dll" /nodemode:1"#,
                false,
                true,
            ),
            ("/usr/lib/dotnet/dotnet /sdk/8.0/Roslyn/bincore/csc.dll App.cs", true, false),
            ("/usr/lib/dotnet/dotnet exec --runtimeconfig T.runtimeconfig.json /bin/testhost.dll", false, false),
            ("dotnet my app.dll run", true, false),
            ("/src/App/bin/Debug/App dotnet run", false, false),
        ] {
            assert_eq!(is_tool(line, is_the_command), expected, "{line}");
        }
    }
}
