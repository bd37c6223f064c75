//! The commands and their options.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

use super::subject::Capturing;
use super::values;
use crate::analysis::groups::AreaRule;
use crate::analysis::when::{self, When};

const EXAMPLES: &str = "\
Examples:
  cinder                                        play the built-in recordings
  cinder attach MyService                       watch a process, by name or id
  cinder record 4821 -o app.cndr --duration 30 --gc-every 5s
  cinder report app.cndr                        who allocates, and what is leaking
  cinder export app.cndr -o leak.gif
  cinder record -o new.cndr --full -- dotnet App.dll
  cinder diff old.cndr new.cndr                 what a change did

FILE is a .cndr, a .nettrace, - for standard input, or gallery:calm, gallery:churn or gallery:leak.
WHEN is a time (12.5, 90s, 2m), a collection (gc:12), a mark (mark:NAME) or leak-reveal.
Exit codes: 0 done, 1 a check failed, 2 an error, 3 a check was inconclusive.";

/// Watch a .NET process's allocations as a flame graph that moves, and find what it leaks.
#[derive(Parser)]
#[command(name = "cinder", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the .NET processes that can be attached
    Ps {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Watch a running process in a window, or with no display, in the terminal
    Attach(Watch),
    /// Launch a program, and watch it from its first allocation
    #[command(override_usage = "cinder run [OPTIONS] -- <COMMAND>...")]
    Run(Watch),
    /// Record a process, or a program that it launches, to a .cndr file
    Record(Record),
    /// Say who allocates what, and whether anything leaks
    Report(Report),
    /// Compare two recordings, or two spans of one
    Diff(Diff),
    /// Fail a build on a leak or on too much allocation
    Check(Check),
    /// Make a picture, a clip, a page, another tool's profile or a shorter recording
    Export(super::export::Export),
    #[cfg(feature = "gui")]
    #[command(flatten)]
    Draw(super::draw::Command),
    /// Answer a launch's diagnostic port once the Cinder that launched it has gone
    #[command(hide = true, name = crate::target::KEEPER_COMMAND)]
    KeepPort { folder: PathBuf },
    /// Print a script that completes these commands in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Watch {
    #[command(flatten)]
    pub capturing: Capturing,
    /// Also record to this .cndr
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    #[cfg(feature = "gui")]
    #[command(flatten)]
    pub drawing: super::draw::Drawing,
}

#[derive(Args)]
pub struct Record {
    #[command(flatten)]
    pub capturing: Capturing,
    /// The .cndr to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// Keep only about this much of the latest time (10m), and the survivors from before it
    #[arg(long, value_name = "TIME", value_parser = values::length)]
    pub keep: Option<Duration>,
    /// Keep the file under this size (1GB), by dropping its oldest part
    #[arg(long, value_name = "SIZE", value_parser = values::file_size)]
    pub max_size: Option<u64>,
    /// At the end, pause the target to find out what holds the survivors
    #[arg(long)]
    pub snapshot: bool,
}

#[derive(Args, Default)]
pub struct Span {
    /// Start here
    #[arg(long, value_name = "WHEN")]
    pub from: Option<When>,
    /// End here
    #[arg(long, value_name = "WHEN")]
    pub to: Option<When>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum By {
    #[value(alias = "types")]
    Type,
    #[value(alias = "functions", alias = "method", alias = "methods")]
    Function,
    #[value(alias = "modules", alias = "assembly")]
    Module,
    #[value(alias = "areas", alias = "namespace")]
    Area,
    #[value(alias = "paths")]
    Path,
    #[value(alias = "collection", alias = "collections")]
    Gc,
    #[value(alias = "marks")]
    Mark,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Measured {
    #[default]
    #[value(alias = "allocations", alias = "alloc")]
    Bytes,
    /// Time in managed code, in a recording made with --cpu
    Cpu,
}

#[derive(Args, Default)]
pub struct Report {
    /// A .cndr or .nettrace
    pub file: PathBuf,
    /// Show one table, at length
    #[arg(long, value_enum, ignore_case = true)]
    pub by: Option<By>,
    /// Rows in each table; JSON has them all unless this is given
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
    #[command(flatten)]
    pub span: Span,
    /// An area: the types, or else the methods, whose names begin so; the first that matches counts
    #[arg(long, value_name = "PREFIX=NAME")]
    pub area: Vec<AreaRule>,
    /// What the tables count; JSON has both
    #[arg(long, value_enum, default_value = "bytes", ignore_case = true)]
    pub metric: Measured,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Compared {
    /// Bytes a second
    #[value(alias = "second")]
    Rate,
    /// Share of all bytes
    Share,
    /// All bytes
    Total,
}

#[derive(Args)]
pub struct Diff {
    /// The recording before, or the one that has both spans
    pub file: PathBuf,
    /// The recording after
    #[arg(value_name = "FILE")]
    pub other: Option<PathBuf>,
    /// The span of the first recording
    #[arg(long, value_name = "WHEN..WHEN")]
    pub before: Option<when::Span>,
    /// The span of the second
    #[arg(long, value_name = "WHEN..WHEN")]
    pub after: Option<when::Span>,
    /// What to compare [default: total for two programs recorded from launch to exit, or else rate]
    #[arg(long, value_enum, ignore_case = true)]
    pub by: Option<Compared>,
    /// Rows in each table; JSON has them all unless this is given
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
    /// Print JSON
    #[arg(long, group = "form")]
    pub json: bool,
    /// Print Markdown, for a pull request
    #[arg(long, group = "form")]
    pub markdown: bool,
    /// Open a window with a red and blue flame graph
    #[cfg(feature = "gui")]
    #[arg(long, group = "form")]
    pub show: bool,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("checks").required(true).multiple(true))]
pub struct Check {
    /// A .cndr or .nettrace
    pub file: PathBuf,
    /// Fail if memory is growing
    #[arg(long, group = "checks")]
    pub no_leak: bool,
    /// Fail if the mean allocation rate is above this (50MB/s)
    #[arg(long, value_name = "RATE", value_parser = values::rate, group = "checks")]
    pub max_rate: Option<f64>,
    /// Fail if allocation is up on this recording's by more than --max-increase
    #[arg(long, value_name = "FILE", group = "checks")]
    pub baseline: Option<PathBuf>,
    /// [default: 10%]
    #[arg(long, value_name = "PERCENT", value_parser = values::increase, requires = "baseline")]
    pub max_increase: Option<f64>,
}

pub fn parse(mut arguments: Vec<OsString>) -> Result<Option<Command>, clap::Error> {
    // `cinder FILE` is what a double-click runs. A bare word that is no file is left to be reported as a mistyped command.
    if let Some(first) = arguments.get(1).map(|first| first.to_string_lossy())
        && Cli::command().find_subcommand(&*first).is_none()
        && (first == "-"
            || (!first.starts_with('-') && (first.contains(['.', '/', '\\', ':']) || Path::new(&*first).is_file())))
    {
        arguments.insert(1, if cfg!(feature = "gui") { "play" } else { "report" }.into());
    }
    Cli::try_parse_from(arguments).map(|cli| cli.command)
}
