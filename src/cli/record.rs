//! `cinder record`.

use std::collections::BTreeMap;
use std::mem::discriminant;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;

use super::args::Record;
use super::say;
use super::signals::on_signal;
use crate::analysis::summary::survivors_off;
use crate::analysis::{format, warnings};
use crate::event::{Ending, Event, LossCause, Mode, Nanos, Retention, SECOND, Survivors, Usage, seconds};
use crate::recording::Writer;
use crate::recording::{Limits, Output, RecordingFile};
use crate::session::live::{Capture, Failure, PAUSE_BUDGET};

const SHOW_EVERY: Duration = Duration::from_millis(50);
/// The user is told what Cinder is waiting for, once its last write has taken this long.
const SLOW_OUTPUT: Duration = Duration::from_secs(5);

pub fn run(args: &Record) -> Result<ExitCode> {
    ensure!(
        args.output != *"-" || args.capturing.command.is_empty(),
        "standard output is the launched program's; name a file with -o"
    );
    let limits = Limits { keep: args.keep.map(|keep| keep.as_nanos() as Nanos), bytes: args.max_size };
    let mut file = RecordingFile::new(Output::for_recording(&args.output)?, limits)?;
    let restorations = file.restorations();
    let mut writer = Writer::new(file);
    let subject = args.capturing.subject(args.snapshot)?;
    let progress = Arc::new(Mutex::new(Progress::default()));
    let seen = progress.clone();
    let sink = move |events: Vec<Event>| {
        let progress = || seen.lock().unwrap_or_else(PoisonError::into_inner);
        progress().note_all(&events);
        events.iter().try_for_each(|event| writer.push(event))?;
        progress().is_written = writer.has_written();
        Ok(())
    };
    let capture = Capture::start(&subject.target, subject.options.clone(), Box::new(sink))?;
    let remote = capture.remote.clone();
    on_signal(move || remote.stop());
    // The terminal is a launched program's own.
    let line = if subject.program.is_some() { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
    let mut path = args.output.clone();
    let remote = capture.remote.clone();
    let mut show = || {
        let (mut notices, status) = {
            let mut progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
            (std::mem::take(&mut progress.notices), progress.line())
        };
        notices.extend(remote.notices().iter().map(|notice| format!("warning: {notice}")));
        for restored in restorations.try_iter() {
            notices.push(format!(
                "warning: {} was deleted, moved or replaced during the recording, which has been written again, whole, to {}",
                path.display(),
                restored.display()
            ));
            path = restored;
        }
        notices.iter().for_each(|notice| line.suspend(|| say(notice)));
        line.set_message(status);
    };
    while !capture.is_detached() {
        show();
        std::thread::sleep(SHOW_EVERY);
    }
    line.set_message("detached; finishing the file");
    let detached = Instant::now();
    while !capture.is_finished() && detached.elapsed() < SLOW_OUTPUT {
        std::thread::sleep(SHOW_EVERY / 10);
    }
    if !capture.is_finished() {
        line.suspend(|| say("The target has been let go of. Waiting to write the rest; Ctrl+C twice gives up."));
    }
    let finished = capture.wait();
    show();
    line.finish_and_clear();
    let closing = || {
        let progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
        if !subject.options.marks.is_empty() && !progress.marked {
            say("warning: no marks came; --marks takes an EventSource's exact name");
        }
        if args.snapshot && progress.ending.is_some_and(|ending| ending != Ending::Stopped) {
            say("warning: the target ended before a snapshot was complete; stop it earlier, with --duration or Ctrl+C");
        }
        for (&cause, &events) in progress.losses.iter().filter(|(_, events)| **events > 0) {
            if let Some(why) = warnings::explain(cause) {
                say(&format!("warning: {} lost: {why}", format::counted(events, "event")));
            }
        }
        say(&progress.closing(&path.to_string_lossy()));
    };
    let outcome = match finished {
        Err(Failure::Output(error)) if error.kind() == std::io::ErrorKind::BrokenPipe => {
            say("The reader of the recording has gone, so it stops here.");
            Ok(())
        }
        Ok(()) => {
            closing();
            Ok(())
        }
        Err(Failure::SnapshotRefused(no_room)) => {
            closing();
            Err(no_room).context("--snapshot is refused, and the target was not paused")
        }
        Err(failure) => {
            let left = match path.is_file() && progress.lock().is_ok_and(|progress| progress.is_written) {
                true => ", and what was written is whole",
                false => "",
            };
            Err(failure).context(format!("the recording to {} stopped early{left}", path.display()))
        }
    };
    subject.finish(outcome)
}

#[derive(Default)]
struct Progress {
    time: Nanos,
    samples: u64,
    bytes: f64,
    collections: u64,
    lost: u64,
    losses: BTreeMap<LossCause, u64>,
    is_written: bool,
    overhead: Option<f64>,
    survivors: Option<Survivors>,
    windowed: bool,
    full: bool,
    marked: bool,
    said_waiting: bool,
    ending: Option<Ending>,
    notices: Vec<String>,
}

impl Progress {
    fn note_all(&mut self, events: &[Event]) {
        events.iter().for_each(|event| self.note(event));
    }

    fn note(&mut self, event: &Event) {
        match event {
            Event::Sample(sample) => (self.samples, self.bytes) = (self.samples + 1, self.bytes + sample.weight),
            Event::Collection(_) => self.collections += 1,
            Event::Gap(gap) => self.lost += gap.events,
            Event::Loss(loss) => *self.losses.entry(loss.cause).or_default() += loss.events,
            Event::Usage(usage) => self.overhead = usage.percent_since(&Usage::default()),
            Event::Mode(mode) if self.samples == 0 && self.time == 0 && self.survivors.is_none() => {
                self.full = *mode == Mode::Full;
                let what =
                    if self.full { mode.source().into() } else { format!("sampled allocations ({})", mode.source()) };
                self.notices.push(format!("Recording {what}. Ctrl+C stops."));
            }
            Event::Mark(_) => self.marked = true,
            Event::Retention(Retention { objects: Some(objects), .. }) => {
                self.notices.push(format!("The snapshot has {}.", format::counted(*objects, "object")));
            }
            Event::Status(status) => {
                let before = self.survivors.replace(status.survivors);
                match survivors_off(status.survivors).filter(|_| status.survivors != Survivors::Declined) {
                    _ if before.as_ref().map(discriminant) == Some(discriminant(&status.survivors)) => {}
                    Some(why) => self.notices.push(format!(
                        "Survivors are off: {why}{}. --survivors on forces them.",
                        match status.survivors {
                            Survivors::PauseTooLong(_) => format!(" (the limit is {})", format::span(PAUSE_BUDGET)),
                            _ => String::new(),
                        }
                    )),
                    None if before.is_some() => self.notices.push("Survivors are on: the heap is small enough.".into()),
                    None => {}
                }
                if let Some(budget) =
                    status.budget.filter(|_| !status.sampling && !std::mem::replace(&mut self.windowed, true))
                {
                    self.notices.push(format!(
                        "Sampling in windows, to cost the target under {budget}%. --budget changes that."
                    ));
                }
            }
            &Event::Clock(time) => {
                self.time = time;
                if self.samples == 0 && time > SECOND && !std::mem::replace(&mut self.said_waiting, true) {
                    self.notices.push("The target is idle: waiting for it to allocate.".into());
                }
            }
            Event::End(end) => (self.time, self.ending) = (end.time, Some(end.ending)),
            _ => {}
        }
    }

    fn line(&self) -> String {
        let mut parts = vec![format!("{:.1} s", seconds(self.time))];
        parts.push(if self.samples == 0 {
            "waiting for allocations".into()
        } else {
            format!(
                "{} for {}",
                format::counted(self.samples, if self.full { "object" } else { "sample" }),
                format::bytes(self.bytes)
            )
        });
        parts.push(format::counted(self.collections, "collection"));
        parts.extend(self.overhead.map(|percent| format!("overhead {}", format::percent(percent))));
        if self.lost > 0 {
            parts.push(format!("{} lost", format::counted(self.lost, "event")));
        }
        parts.join(", ")
    }

    fn closing(&self, output: &str) -> String {
        let why = self
            .ending
            .filter(|&ending| ending != Ending::Stopped)
            .map_or(String::new(), |ending| format!("The {}. ", ending.name()));
        let line = self.line().replace("waiting for allocations", "no samples");
        let quote = if output.contains(' ') { "\"" } else { "" };
        let next = (output != "-" && std::path::Path::new(output).is_file())
            .then(|| format!("\nNext: cinder report {quote}{output}{quote}"));
        format!("{why}Recorded {line}.{}", next.unwrap_or_default())
    }
}
