//! `cinder attach` and `cinder run`, and their view in a terminal, for where there is no display.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use console::Term;

use super::args::Watch;
use super::report::Findings;
use super::{print, say, signals};
use crate::analysis::selection::Metric;
use crate::event::SECOND;
use crate::model::History;
use crate::recording::{Limits, Output, RecordingFile};
use crate::session::Feed;

const MOST_MEMORY: u64 = 128 << 20;
/// The rate and the top paths are of this much of the latest time.
const RECENT: u64 = 10 * SECOND;

pub fn run(args: &Watch, launches: bool) -> Result<ExitCode> {
    ensure!(
        !launches || !args.capturing.command.is_empty(),
        "the command to launch goes after --, as in `cinder run -- dotnet App.dll`"
    );
    ensure!(
        args.output.as_deref().is_none_or(|output| output != "-"),
        "to stream a recording, use `cinder record -o -`"
    );
    let file = args
        .output
        .as_deref()
        .map(|path| RecordingFile::new(Output::for_recording(path)?, Limits::default()))
        .transpose()?;
    let subject = args.capturing.subject(false)?;
    #[cfg(feature = "gui")]
    let file = match args.drawing.desktop() {
        None => file,
        Some(desktop) => {
            let opening = crate::app::Opening::Live {
                target: subject.target.clone().into(),
                options: subject.options.clone(),
                file: file.map(Box::new),
            };
            return match super::draw::show_on(desktop, opening, &args.drawing) {
                Err(error) if error.is::<crate::app::NoWindow>() || error.is::<crate::target::Refusal>() => Err(error),
                outcome => subject.finish(outcome),
            };
        }
    };
    let live = Feed::capture(&subject.target, subject.options.clone(), file.into_iter().collect())?;
    let outcome = in_terminal(live, subject.program.is_some());
    subject.finish(outcome)
}

/// Redraws a summary until the session ends, and then prints its report. Beside a program that has the terminal, it
/// only prints the report, and to standard error.
pub fn in_terminal(mut live: Feed, beside_program: bool) -> Result<()> {
    let terminal = Term::buffered_stdout();
    let mut history = History::default();
    let mut drawn = None::<Instant>;
    let mut lines = 0;
    let every = Duration::from_millis(if terminal.is_term() { 500 } else { 2000 });
    let most_memory = crate::session::live::fitting_own_room(MOST_MEMORY) as usize;
    // Not from the loop below, which can be waiting for a terminal that nobody reads.
    if let Some(remote) = live.remote.clone() {
        signals::on_signal(move || remote.stop());
    }
    let mut outcome = Ok(());
    while live.is_running() {
        std::thread::sleep(Duration::from_millis(50));
        if signals::asked() && live.is_stream() {
            break;
        }
        let (events, ended) = live.poll();
        for notice in live.remote.iter().flat_map(|remote| remote.notices()) {
            // It is left standing above the summary.
            terminal.clear_last_lines(std::mem::take(&mut lines)).and_then(|()| terminal.flush())?;
            say(&format!("warning: {notice}"));
        }
        history.extend(events);
        history.keep_within(most_memory);
        outcome = ended;
        if beside_program
            || history.timeline.duration < SECOND / 2
            || drawn.is_some_and(|drawn| drawn.elapsed() < every)
        {
            continue;
        }
        drawn = Some(Instant::now());
        let recent = Findings::new(
            &history,
            history.timeline.duration.saturating_sub(RECENT).max(history.timeline.start)..history.timeline.duration,
            Metric::Bytes,
        );
        let frame = recent.live_view(&Findings::new(&history, history.timeline.span(), Metric::Bytes));
        match terminal.size_checked() {
            Some((rows, columns)) => {
                terminal.clear_last_lines(lines)?;
                let shown = frame.lines().take(usize::from(rows).saturating_sub(1));
                lines = shown.clone().count();
                shown.into_iter().try_for_each(|line| {
                    terminal.write_line(&console::truncate_str(line, usize::from(columns).saturating_sub(1), "…"))
                })?;
                terminal.flush()?;
            }
            None if std::io::Write::write_all(&mut std::io::stdout(), format!("{frame}\n\n").as_bytes()).is_err() => {
                return live.stop();
            }
            None => {}
        }
    }
    if lines > 0 {
        terminal.clear_last_lines(lines).and_then(|()| terminal.flush())?;
    }
    if history.mode.is_some() {
        crate::analysis::warnings::losses(&history.timeline)
            .iter()
            .for_each(|warning| say(&format!("warning: {warning}")));
        let report = Findings::new(&history, history.timeline.span(), Metric::Bytes).overview(None);
        if beside_program { say(&report) } else { print(&report)? }
    }
    outcome
}
