//! The command line: arguments, terminal output and exit codes.

mod args;
mod check;
#[cfg(windows)]
mod console;
mod diff;
#[cfg(feature = "gui")]
mod draw;
mod export;
mod ps;
mod record;
mod report;
mod signals;
mod subject;
mod values;
mod watch;

use std::ffi::OsString;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail};

use self::args::{Command, Measured, Span};
use crate::analysis::names::printable;
use crate::analysis::selection::Metric;
use crate::analysis::warnings::warnings;
use crate::analysis::when;
use crate::event::Nanos;
use crate::loading;
use crate::model::History;

const ERROR: u8 = 2;

/// Runs the `cinder` command with these arguments, the first of which is the program's name.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    #[cfg(all(windows, feature = "gui"))]
    if arguments.len() <= 2
        && arguments.iter().skip(1).all(|file| Path::new(file).is_absolute())
        && console::leave_if_alone()
    {
        let shown = draw::from_desktop(arguments.get(1).map(Into::into));
        return ExitCode::from(shown.inspect_err(|error| console::alert(&format!("{error:#}"))).map_or(ERROR, |()| 0));
    }
    let command = match args::parse(arguments) {
        Ok(command) => command,
        Err(usage) => {
            _ = usage.print();
            return ExitCode::from(if usage.use_stderr() { ERROR } else { 0 });
        }
    };
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| dispatch(command)));
    let fault =
        "Cinder could not go on, for the reason above; unless the system ran out of something, please report it";
    outcome.unwrap_or_else(|_| Err(anyhow!(fault))).unwrap_or_else(|error| {
        say(&format!("error: {error:#}"));
        ExitCode::from(ERROR)
    })
}

fn dispatch(command: Option<Command>) -> Result<ExitCode> {
    match command {
        Some(Command::Check(args)) => return check::run(&args),
        Some(Command::Ps { json }) => ps::run(json),
        Some(Command::Record(args)) => return record::run(&args),
        Some(Command::Attach(args)) => return watch::run(&args, false),
        Some(Command::Run(args)) => return watch::run(&args, true),
        Some(Command::Diff(args)) => diff::run(&args),
        Some(Command::Export(args)) => export::run(&args),
        Some(Command::KeepPort { folder }) => {
            // A signal to every Cinder is not meant for it, and it ends by itself.
            _ = ctrlc::set_handler(|| {});
            crate::target::keep(&folder);
            Ok(())
        }
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut <args::Cli as clap::CommandFactory>::command(), "cinder", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
        Some(Command::Report(args)) => report::run(&args),
        #[cfg(feature = "gui")]
        Some(Command::Draw(command)) => draw::run(command),
        #[cfg(feature = "gui")]
        None => draw::gallery(),
        #[cfg(not(feature = "gui"))]
        None => report::tour(),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// Writes a result. A reader that has had enough, like `head`, is no error.
fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => bail!("cannot write to standard output: {error}"),
        _ => Ok(()),
    }
}

/// Writes progress, a warning or an error, any of which can quote untrusted names.
fn say(text: &str) {
    _ = writeln!(io::stderr(), "{}", text.lines().map(printable).collect::<Vec<_>>().join("\n"));
}

fn load(path: &Path) -> Result<History> {
    loading::load(path).map(warn_of)
}

fn warn_of(history: History) -> History {
    warnings(&history).iter().for_each(|warning| say(&format!("warning: {warning}")));
    history
}

impl Span {
    fn resolve(&self, history: &History) -> Result<Range<Nanos>> {
        when::Span { from: self.from.clone(), to: self.to.clone() }
            .resolve(history)
            .map_err(|error| anyhow!("--from and --to: {error}"))
    }
}

impl Measured {
    fn of(self, history: &History) -> Result<Metric> {
        match self {
            Self::Bytes => Ok(Metric::Bytes),
            Self::Cpu if history.samples.cpu.is_empty() => bail!("the recording has no CPU samples; record with --cpu"),
            Self::Cpu => Ok(Metric::Cpu),
        }
    }
}
