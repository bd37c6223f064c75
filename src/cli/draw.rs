//! The commands that draw: `play`, `bench`, the gallery, and the window and pictures of the others.

use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};

use super::{load, print, report, say, signals, values, warn_of, watch};
use crate::analysis::selection::Metric;
use crate::analysis::when::When;
use crate::app::{self, Baseline, Opened, Opening, Settings};
use crate::event::Nanos;
use crate::export::Format;
use crate::export::film::{self, Aspect, Request};
use crate::loading;
use crate::model::{History, Model, Tick};
use crate::render::{Backend, Gpu, bench};
use crate::scene::{View, Width};
use crate::session::{Feed, input};

#[derive(Subcommand)]
pub enum Command {
    /// Play a recording in a window
    Play {
        /// A .cndr or .nettrace, or - for one that comes on standard input, live
        file: PathBuf,
        /// Start here
        #[arg(long, value_name = "WHEN")]
        at: Option<When>,
        /// From 0.1 to 16
        #[arg(long, default_value = "1", value_parser = values::speed)]
        speed: f64,
        #[command(flatten)]
        drawing: Drawing,
    },
    /// Print a checksum of the model at a moment, by which tests compare platforms
    #[command(hide = true)]
    State { file: PathBuf, at: When },
    /// Measure the frame budget on this GPU
    Bench {
        /// How many bars to draw
        #[arg(long, default_value_t = 20_000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
        bars: u32,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// The graphics interface to draw with
        #[arg(long, value_enum, default_value = "auto", ignore_case = true)]
        backend: Backend,
    },
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Measure {
    #[default]
    Recent,
    Surviving,
    Total,
    /// Time in managed code, with --cpu
    Cpu,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Page {
    #[default]
    Showcase,
    Analyst,
}

#[derive(Args, Default)]
pub struct Drawing {
    /// The view that the window opens on
    #[arg(long, value_enum, default_value = "showcase", ignore_case = true)]
    view: Page,
    /// Show a live session in the terminal, even where there is a display
    #[arg(long)]
    terminal: bool,
    #[command(flatten)]
    look: Look,
}

impl Drawing {
    /// Where a live session's window goes, if it is to have one.
    pub fn desktop(&self) -> Option<app::Desktop> {
        (!self.terminal).then(app::Desktop::open)?.ok()
    }
}

#[derive(Args, Default)]
struct Look {
    /// The bytes that a bar's width is a share of
    #[arg(long, value_enum, default_value = "recent", ignore_case = true)]
    width: Measure,
    /// Show every framework frame
    #[arg(long)]
    no_fold: bool,
    /// No travelling sweeps and no pulsing glow
    #[arg(long)]
    reduced_motion: bool,
    /// The graphics interface to draw with
    #[arg(long, value_enum, default_value = "auto", ignore_case = true)]
    backend: Backend,
}

#[derive(Args)]
pub struct Picture {
    /// The picture's shape
    #[arg(long, value_enum, default_value = "16:9", ignore_case = true)]
    aspect: Aspect,
    /// A still's moment [default: the end], or the one that a clip slows down for [default: leak-reveal]
    #[arg(long, value_name = "WHEN")]
    at: Option<When>,
    #[command(flatten)]
    look: Look,
}

impl Look {
    fn view(&self) -> View {
        let width = match self.width {
            Measure::Recent => Width::Pressure,
            Measure::Surviving => Width::Surviving,
            Measure::Total => Width::Total,
            Measure::Cpu => Width::Cpu,
        };
        View { width, fold: !self.no_fold, reduced_motion: self.reduced_motion, ..View::default() }
    }
}

fn moment(at: Option<&When>, history: &History) -> Result<Option<Nanos>> {
    at.map(|at| at.resolve(history)).transpose().map_err(|error| anyhow!("--at: {error}"))
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Play { file, at, speed, drawing } => {
            let history = match input::reading(&file, |stream| {
                if file == *"-" && at.is_none() { loading::if_whole(stream) } else { loading::history(stream).map(Ok) }
            })? {
                Ok(history) => warn_of(history),
                Err(stream) => {
                    return match drawing.desktop() {
                        Some(desktop) => show_on(desktop, Opening::Stream(stream), &drawing),
                        None => watch::in_terminal(Feed::stream(stream, Vec::new())?, false),
                    };
                }
            };
            let at = moment(at.as_ref(), &history)?;
            show(Opening::Recording(Opened { at, speed, ..Opened::new(history, input::stem(&file)) }.into()), &drawing)
        }
        Command::State { file, at } => {
            let mut model = Model::new(load(&file)?, true);
            model.seek(Tick::showing(moment(Some(&at), &model.history)?.unwrap_or(0)));
            print(&model.digest())
        }
        Command::Bench { bars, json, backend } => measure(bars as usize, json, backend),
    }
}

/// What a double-click does, with or without a file.
#[cfg(windows)]
pub fn from_desktop(file: Option<PathBuf>) -> Result<()> {
    show(Opening::Gallery(file), &Drawing::default())
}

pub fn gallery() -> Result<()> {
    match show(Opening::Gallery(None), &Drawing::default()) {
        Err(error) if error.is::<app::NoWindow>() => report::tour(),
        shown => shown,
    }
}

pub fn show_diff(history: History, name: String, span: Range<Nanos>, baseline: Baseline) -> Result<()> {
    let range = (span != history.timeline.span()).then_some([span.start, span.end]);
    show(
        Opening::Recording(Opened { range, baseline: Some(baseline), ..Opened::new(history, name) }.into()),
        &Drawing::default(),
    )
}

fn show(opening: Opening, drawing: &Drawing) -> Result<()> {
    show_on(app::Desktop::open()?, opening, drawing)
}

pub fn show_on(desktop: app::Desktop, opening: Opening, Drawing { view, look, .. }: &Drawing) -> Result<()> {
    signals::on_signal(desktop.closer());
    desktop.run(opening, look.backend, Settings { view: look.view(), analyst: *view == Page::Analyst })
}

impl Picture {
    pub fn export(
        &self,
        history: History,
        format: Format,
        (span, metric): (Option<Range<Nanos>>, Metric),
        out: &mut dyn Write,
    ) -> Result<()> {
        let at = moment(self.at.as_ref(), &history)?;
        let mut view = self.look.view();
        view.width = if metric == Metric::Cpu { Width::Cpu } else { view.width };
        view.range = span.as_ref().filter(|_| format == Format::Still).map(|span| [span.start, span.end]);
        let bar = ProgressBar::no_length()
            .with_style(ProgressStyle::with_template("{bar:40} frame {pos} of {len}, {eta} left")?);
        let mut progress = |done: usize, all: usize| {
            bar.set_length(all as u64);
            bar.set_position(done as u64);
            !signals::asked()
        };
        signals::asked();
        let request = Request { format, aspect: self.aspect, view, at, span };
        let exported = film::export(&Gpu::headless(self.look.backend)?, history, &request, out, &mut progress);
        bar.finish_and_clear();
        exported
    }
}

fn measure(bars: usize, json: bool, backend: Backend) -> Result<()> {
    let results = bench::run(&Gpu::headless(backend)?, bars)?;
    if results.software {
        say("warning: this adapter draws on the CPU, so its times say nothing about a GPU");
    }
    print(&if json { serde_json::to_string_pretty(&results)? } else { results.to_string() })
}
