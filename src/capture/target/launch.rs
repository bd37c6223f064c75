//! Starts a program with its runtime held at a diagnostic port, so that the capture sees its first allocation.
//!
//! Every runtime that the command starts calls the port. The SDK's tools are let go, the first other one is the
//! target, and all after that are let go too.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use sysinfo::{Pid, ProcessesToUpdate, Signal};

use super::port::{ask, let_go};
use super::{Refusal, Target, plain, snapshot};
use crate::capture::transport::{Endpoint, Port};

const PORTS: &str = "DOTNET_DiagnosticPorts";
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
/// Build servers would outlive the command, and pass the port on to runtimes that nobody lets go.
const NO_BUILD_SERVERS: [(&str, &str); 3] =
    [("MSBUILDDISABLENODEREUSE", "1"), ("DOTNET_CLI_USE_MSBUILD_SERVER", "0"), ("UseSharedCompilation", "false")];

/// `dotnet test` kills its host this many milliseconds after the last test, by default 100: before its last events are sent.
const TEST_HOST_PATIENCE: (&str, &str) = ("VSTEST_TESTHOST_SHUTDOWN_TIMEOUT", "30000");

/// A command that was launched. The port stays open for as long as this lives, since its children wait to be let go.
pub struct Program {
    child: Child,
    port: Port,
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
        let pid = Pid::from_u32(self.child.id());
        if let Ok(system) = snapshot(ProcessesToUpdate::Some(&[pid])) {
            system.process(pid).map(|process| process.kill_with(Signal::Term));
        }
    }

    /// The first runtime that is not a build tool, or nothing if the command ends without one.
    pub fn target(&mut self) -> Result<Option<Target>, Refusal> {
        while self.exit_code().is_none() {
            let Some(caller) = self.port.next(Duration::from_millis(20)) else { continue };
            let Ok(target) = ask(Endpoint::Caller(caller.clone())) else { continue };
            let target = match command_of(target.pid).filter(|_| cfg!(unix)) {
                Some(command) => target.run_as(command),
                None => target,
            };
            if is_tool(&target.command, target.pid == self.child.id()) {
                let_go(caller);
                continue;
            }
            self.port.pass_on(let_go);
            let supported = Target { local_pid: Some(target.pid), is_at_start: true, ..target }.if_supported();
            return supported.map(Some).inspect_err(|_| let_go(caller));
        }
        Ok(None)
    }
}

/// A program that is given up on would wait at its start for ever.
impl Drop for Program {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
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
    let port = Port::private()
        .map_err(|error| Refusal::Port("in the temporary folder".into(), format!("{error}; set TMPDIR to another")))?;
    let mut ports =
        std::env::var_os(PORTS).filter(|others| !others.is_empty()).map_or_else(OsString::new, |mut others| {
            others.push(";");
            others
        });
    ports.push(&port.path);
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env(PORTS, ports).envs(NO_BUILD_SERVERS);
    command.envs(Some(TEST_HOST_PATIENCE).filter(|(name, _)| std::env::var_os(name).is_none()));
    Ok(Program { child: command.spawn().map_err(refuse)?, port })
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
