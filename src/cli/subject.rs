//! What the capturing commands share: their options, and finding, waiting for or launching their target.

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};

use super::{say, signals, values};
use crate::analysis::format;
use crate::analysis::selection::Metric;
use crate::event::Nanos;
use crate::session::live::{Allowance, Follow, Forecast, Options};
use crate::target::{self, Port, Program, Target};

const NEEDS_LAUNCH: &str = "--full needs a launch: the runtime reports every object only if asked before the program \
    starts. Use `cinder record -o app.cndr --full -- dotnet App.dll`, or leave out --full to sample";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Switch {
    Auto,
    On,
    Off,
}

#[derive(Args)]
pub struct Capturing {
    /// A process id, or the name of its entry assembly or executable
    pub target: Option<String>,
    /// After --, a command to launch
    #[arg(last = true)]
    pub command: Vec<OsString>,
    /// Stop after this long (30, 90s, 2m); otherwise on Ctrl+C, or when the target exits
    #[arg(long, value_name = "TIME", value_parser = values::length)]
    duration: Option<Duration>,
    /// Wait for a process of that name to start
    #[arg(long, requires = "target")]
    wait: bool,
    /// Connect to a runtime's socket, or listen for one started with DOTNET_DiagnosticPorts=PATH
    #[arg(long, value_name = "PATH[,listen|connect]", conflicts_with_all = ["target", "command"])]
    diagnostic_port: Option<String>,
    /// Record every object of a launched program, which slows it several times over
    #[arg(long)]
    full: bool,
    /// Follow sampled objects through collections; auto does while that adds under 50 ms to a collection
    #[arg(long, value_enum, default_value = "auto", ignore_case = true)]
    survivors: Switch,
    /// The most that sampling may cost the target, or off; past it, allocations are sampled in windows [default: 5%, or off for a launch]
    #[arg(long, value_name = "PERCENT", value_parser = values::budget)]
    budget: Option<values::Budget>,
    /// Trigger a full collection this often, for a leak verdict; each one pauses the target
    #[arg(long, value_name = "TIME", value_parser = values::length)]
    gc_every: Option<Duration>,
    /// The runtime's event buffer, which is the target's memory [default: 16MB and 300kB a thread; 128MB for a launch, or 512MB with --full]
    #[arg(long, value_name = "SIZE", value_parser = values::buffer)]
    buffer: Option<u32>,
    /// Turn this EventSource's events into marks, and its Start and Stop pairs into ranges
    #[arg(long, value_name = "PROVIDER", value_delimiter = ',')]
    marks: Vec<String>,
    /// Also sample the time in managed code, which pauses the target about every millisecond
    #[arg(long)]
    cpu: bool,
}

pub struct Subject {
    pub target: Target,
    pub options: Options,
    pub program: Option<Program>,
    _port: Option<Port>,
}

impl Capturing {
    fn options(&self, snapshot: bool) -> Result<Options> {
        let usual = Options::default();
        let is_attach = self.command.is_empty() && !self.full;
        ensure!(!self.full || self.target.is_none(), NEEDS_LAUNCH);
        ensure!(
            !self.full || self.budget.is_none_or(|budget| budget.0.is_none()),
            "--full records everything, so it cannot keep to a --budget; leave one out"
        );
        ensure!(
            !snapshot || self.survivors != Switch::Off,
            "--snapshot explains the survivors, so it needs them; leave out --survivors off"
        );
        let survivors = match self.survivors {
            Switch::Auto if !self.full => Follow::Auto,
            Switch::Auto | Switch::On => Follow::On,
            Switch::Off => Follow::Off,
        };
        Ok(Options {
            survivors,
            budget: self.budget.map_or(usual.budget.filter(|_| is_attach), |budget| budget.0),
            buffer_mb: self.buffer,
            marks: self.marks.iter().map(|name| name.trim().into()).filter(|name: &String| !name.is_empty()).collect(),
            gc_every: self.gc_every,
            duration: self.duration,
            full: self.full,
            cpu: self.cpu,
            snapshot,
        })
    }

    /// Finds the target, and says what is about to be done to it.
    pub fn subject(&self, snapshot: bool) -> Result<Subject> {
        const STOPPED: &str = "stopped while waiting, so nothing was recorded";
        let options = self.options(snapshot)?;
        let go_on = || !signals::asked();
        signals::asked();
        let (target, program, port) = match (&self.target, self.command.is_empty(), &self.diagnostic_port) {
            (Some(name), true, _) if self.wait => {
                say(&format!("Waiting for {name} to start. Ctrl+C stops."));
                (target::wait_for(name, go_on)?.context(STOPPED)?, None, None)
            }
            (Some(wanted), true, _) => (target::find(wanted)?, None, None),
            (None, true, Some(spec)) => {
                let first = std::sync::Once::new();
                let waiting = |setting: &str| {
                    first.call_once(|| {
                        say(&format!("Waiting for a runtime to call. Start it with {}={setting}", target::PORTS));
                    });
                    go_on()
                };
                let (target, port) = target::at_port(spec, waiting)?.context(STOPPED)?;
                ensure!(target.is_at_start || !self.full, NEEDS_LAUNCH);
                (target, None, port)
            }
            (None, false, _) => {
                let mut program = target::launch(&self.command)?;
                let target = first_runtime(&mut program, go_on)?.context(STOPPED)?;
                (target, Some(program), None)
            }
            (Some(_), false, _) => bail!("there is both a target and a command; put all of the command after --"),
            (None, true, None) => {
                bail!("there is no target; give a process id or name from `cinder ps`, or -- and a command to launch")
            }
        };
        let allowance = Allowance::of(&target);
        allowance.check_start()?;
        if snapshot {
            allowance.plan_snapshot(&Forecast::new(&target), options.buffer_mb).context("--snapshot is refused")?;
        }
        announce(&target, &options, &allowance);
        Ok(Subject { target, options, program, _port: port })
    }
}

/// Nothing, if told to stop waiting.
fn first_runtime(program: &mut Program, go_on: impl Fn() -> bool) -> Result<Option<Target>> {
    let mut passed_over = None;
    let found = program.target(go_on, |reason| {
        say(&format!("warning: {reason}"));
        passed_over = Some(reason);
    })?;
    match (found, program.exit_code(), passed_over) {
        (None, Some(_), Some(reason)) => Err(reason).context("nothing was recorded"),
        (None, Some(code), None) => bail!(
            "the command ended, with code {code}, without starting a .NET program other than the SDK's tools, or started \
             one with diagnostics turned off; build it, and launch `dotnet App.dll`"
        ),
        (found, ..) => Ok(found),
    }
}

fn announce(target: &Target, options: &Options, allowance: &Allowance) {
    let verb = if target.is_at_start { "Starting" } else { "Attaching to" };
    let forecast = Forecast::new(target);
    say(&format!(
        "{verb} {} (process {}, .NET {})",
        target.name,
        target.pid,
        target.runtime.as_deref().unwrap_or("unknown")
    ));
    if target.suspended_at.is_some() {
        say(&format!("It is suspended at its start by {}, waiting for a tool. Cinder resumes it.", target::SUSPEND));
    }
    let wanted_mb = options.buffer_for(target);
    let buffer_mb = allowance.buffer_mb(wanted_mb);
    if buffer_mb < wanted_mb && (options.buffer_mb.is_some() || !target.is_at_start || options.full) {
        say(&format!("warning: its event buffer is {buffer_mb} MB and not {wanted_mb}, since it has no room for more"));
    }
    // A program that has not begun has no heap to go by.
    let (size, forecast) = match target.is_at_start {
        true => ("for each GB of its heap", forecast.of_heap(1_000_000_000)),
        false => ("at its present size", forecast),
    };
    if let Some(every) = options.gc_every {
        let twice = if forecast.collections_per_trigger > 1 { ", twice in a row on this runtime" } else { "" };
        let every = format::span(every.as_nanos() as Nanos);
        let pause = format::span(forecast.collection());
        say(&format!("Every {every} a full collection will pause it for up to about {pause} {size}{twice}."));
    }
    if options.full {
        say(
            "warning: recording every object costs the program a microsecond or more for each, and can slow it many times over",
        );
    }
    if options.cpu {
        say(&format!(
            "The CPU's figures are {}. Sampling pauses the target about every millisecond, outside the budget.",
            Metric::CPU_MEANING
        ));
    }
    if options.snapshot {
        let pause = format::span(forecast.snapshot());
        let plan = allowance.plan_snapshot(&forecast, options.buffer_mb);
        let memory = plan.map_or(forecast.snapshot_needs().whole_list, |plan| u64::from(plan.buffer_mb) << 20);
        let memory = format::bytes(memory as f64);
        say(&format!(
            "warning: {size}, the snapshot at the end will pause it for up to about {pause}, and take up to {memory} more of its memory"
        ));
    }
    if target.sessions() > 0 {
        let ticks = if target.major_version() >= Some(10) {
            " While Cinder samples, that one gets no allocation ticks."
        } else {
            ""
        };
        say(&format!(
            "Another tracing session is open on it. Cinder's figures are not affected, and its overhead counts only its own.{ticks}"
        ));
    }
}

impl Subject {
    /// Waits for a launched program, whose exit code is then Cinder's.
    pub fn finish(self, outcome: Result<()>) -> Result<ExitCode> {
        /// From a terminal, the program has had the same signal, and gets this long to act on it.
        const GRACE: Duration = Duration::from_secs(2);
        let Some(mut program) = self.program else { return outcome.map(|()| ExitCode::SUCCESS) };
        let began = Instant::now();
        let mut signalled = None;
        let mut said = false;
        let code = loop {
            if let Some(code) = program.exit_code() {
                break code;
            }
            if began.elapsed() > GRACE && !signals::asked() && !std::mem::replace(&mut said, true) {
                say("The capture is over. Waiting for the program to exit; Ctrl+C ends it.");
            }
            if signals::asked() && signalled.get_or_insert_with(Instant::now).elapsed() > GRACE {
                program.terminate();
                signalled = Some(Instant::now());
            }
            std::thread::sleep(Duration::from_millis(10));
        };
        outcome?;
        drop(program);
        // Only Windows has wider codes, and only this way of passing them on.
        Ok(u8::try_from(code).map_or_else(|_| std::process::exit(code), ExitCode::from))
    }
}
