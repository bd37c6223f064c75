//! Running `cinder`, real .NET programs and an X server. The benchmarks use this too, each only in part.
#![allow(dead_code, unused_imports)]

mod cgroup;
mod display;
mod dotnet;
mod place;
mod skip;

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::time::{Duration, Instant};

pub use cgroup::MemoryLimit;
pub use display::Display;
pub use dotnet::{Runtime, runtimes, samples};
pub use place::Place;
use serde_json::Value;
pub use skip::needs;

/// With its words split at spaces, run in `folder`, and with no display unless one is added.
pub fn cinder(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cinder"));
    command.args(words.split_whitespace()).current_dir(folder).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    command
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

#[track_caller]
pub fn succeeds(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?} gave {}: {}{}",
        output.status,
        text(&output.stdout),
        text(&output.stderr)
    );
    output
}

/// Exit code 2, nothing on standard output, and one error that has these words.
#[track_caller]
pub fn refuses(command: &mut Command, words: &[&str]) {
    let output = command.output().unwrap();
    let said = text(&output.stderr);
    assert_eq!(
        (output.status.code(), output.stdout.len(), said.matches("error:").count()),
        (Some(2), 0, 1),
        "{command:?}: {said}"
    );
    assert!(words.iter().all(|word| said.contains(word)), "{command:?}: {said}");
}

#[track_caller]
pub fn report(folder: &Path, words: &str) -> Value {
    serde_json::from_slice(&succeeds(&mut cinder(folder, &format!("report --json {words}"))).stdout).unwrap()
}

/// The exit code of `cinder check`, and what it printed.
pub fn check(folder: &Path, words: &str) -> (i32, String) {
    let output = cinder(folder, &format!("check {words}")).output().unwrap();
    (output.status.code().unwrap(), text(&output.stdout) + &text(&output.stderr))
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// The row of a report's list whose name ends so.
#[track_caller]
pub fn row<'a>(rows: &'a Value, name: &str) -> &'a Value {
    let found = rows.as_array().unwrap().iter().find(|row| row["name"].as_str().unwrap().ends_with(name));
    found.unwrap_or_else(|| panic!("there is no {name} in {rows}"))
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "waited a minute for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn sleep(seconds: f64) {
    std::thread::sleep(Duration::from_secs_f64(seconds));
}

pub fn on_path(program: &str) -> Option<std::path::PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// A figure of `/proc/PID/status`, in bytes.
pub fn resident(pid: &str, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    Some(1024.0 * status.split_once(field)?.1.split_whitespace().next()?.parse::<f64>().ok()?)
}

/// What `work` gives, and how many seconds it took.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let began = Instant::now();
    (work(), began.elapsed().as_secs_f64())
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Prints a benchmark's figure beside the most that it should be.
pub fn against(what: &str, value: f64, target: f64) {
    println!("{what:58} {value:9.3}  target {target:7.2}  {}", if value <= target { "met" } else { "missed" });
}

/// A process that a test started, which ends with it.
pub struct Process {
    pub child: Child,
    lines: BufReader<ChildStdout>,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()), child }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn line(&mut self) -> String {
        let mut line = String::new();
        self.lines.read_line(&mut line).unwrap();
        line.trim().into()
    }

    pub fn ask(&mut self, line: &str) -> String {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
        self.line()
    }

    pub fn numbers(&mut self) -> Vec<f64> {
        self.ask("count").split(' ').map(|number| number.parse().unwrap()).collect()
    }

    pub fn signal(&self, name: &str) {
        succeeds(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.pid())]));
    }

    /// Reads one line of answer to a line of input, as a number.
    pub fn ask_number(&mut self, line: &str) -> f64 {
        self.ask(line).parse().unwrap()
    }

    /// `None` if a signal ended it.
    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("a process to exit", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }

    /// Its CPU time in seconds and its resident memory in bytes.
    pub fn usage(&self) -> (f64, u64) {
        let mut system = sysinfo::System::new().unwrap();
        let pid = sysinfo::Pid::from_u32(self.pid());
        system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
        system.process(pid).map(|process| (process.accumulated_cpu_time() as f64 / 1e3, process.memory())).unwrap()
    }

    /// Waits for its end, and gives the most memory that it had. Zero without `/proc`.
    pub fn peak_memory(&mut self) -> f64 {
        let mut peak = 0.0;
        while self.child.try_wait().unwrap().is_none() {
            peak = resident(&self.pid().to_string(), "VmHWM:").unwrap_or(peak);
            sleep(0.002);
        }
        peak
    }

    /// Each EventPipe session has a thread, beside the diagnostics server's. Unknown without `/proc`.
    pub fn sessions(&self) -> Option<usize> {
        let names = std::fs::read_dir(format!("/proc/{}/task", self.pid()))
            .ok()?
            .flatten()
            .flat_map(|task| std::fs::read(task.path().join("comm")));
        Some(names.filter(|name| name.starts_with(b".NET EventPipe")).count() - 1)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// `cinder record` into `out.cndr`, once it is attached.
pub fn recording(folder: &Path, target: &Process, options: &str) -> Process {
    _ = std::fs::remove_file(folder.join("out.cndr"));
    let log = std::fs::File::create(folder.join("log")).unwrap();
    let recorder =
        Process::start(cinder(folder, &format!("record {} -o out.cndr {options}", target.pid())).stderr(log));
    eventually("the recording to begin", || folder.join("out.cndr").exists());
    recorder
}

/// Stops a recording as Ctrl+C does, and gives its report.
pub fn finish(folder: &Path, mut recorder: Process) -> Value {
    recorder.signal("INT");
    assert_eq!(recorder.exit_code(), Some(0));
    report(folder, "out.cndr")
}

pub fn record(target: &Process, options: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    succeeds(&mut cinder(folder.path(), &format!("record {} -o out.cndr {options}", target.pid())));
    report(folder.path(), "out.cndr")
}
