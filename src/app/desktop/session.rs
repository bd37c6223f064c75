//! A live session in the window: its events, a recording to save at any time, and what can be asked of its target.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::analysis::{format, warnings};
use crate::app::notice::SHOWN_FOR;
use crate::app::player::Player;
use crate::event::{Event, Survivors};
use crate::recording::{Limits, Output, RecordingFile};
use crate::session::Feed;

/// Past these, the oldest events are dropped: from the window's memory, and from what Save would write.
const MOST_MEMORY: u64 = 512 << 20;
const MOST_SPILLED: u64 = 1 << 30;
const SPILL: &str = "live.cndr";
pub const NO_TARGET: &str = "That needs a process that this window is attached to.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    Collect,
    Snapshot,
    Follow,
}

pub struct Session {
    pub live: Feed,
    folder: TempDir,
    most_memory: usize,
    /// A command that pauses the target, whose cost has been shown and which a repeat confirms.
    pub offered: Option<(Command, Instant)>,
}

impl Session {
    /// `start` is given the files to write. The user's own comes first, so that it has the most if either fails.
    pub fn start(file: Option<RecordingFile>, start: impl FnOnce(Vec<RecordingFile>) -> Result<Feed>) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("cinder-").tempdir();
        let folder =
            folder.context("cannot write to the temporary folder; set TMPDIR (on Windows, TEMP) to another")?;
        let spill = RecordingFile::new(
            Output::create(&folder.path().join(SPILL))?,
            Limits { keep: None, bytes: Some(MOST_SPILLED) },
        )?;
        let most_memory = crate::session::live::fitting_own_room(MOST_MEMORY) as usize;
        Ok(Self { live: start(file.into_iter().chain([spill]).collect())?, folder, most_memory, offered: None })
    }

    pub fn spill(&self) -> PathBuf {
        self.folder.path().join(SPILL)
    }

    /// Gives what the user should hear of.
    pub fn receive(&mut self, player: &mut Player) -> Result<Option<String>> {
        if player.lag.is_none() {
            return Ok(None);
        }
        let (events, outcome) = self.live.poll();
        let mut news = Vec::new();
        if events.iter().any(|event| matches!(event, Event::Retention(snapshot) if snapshot.objects.is_some())) {
            news.push("The snapshot is in. Allocations, in the analyst view, shows what holds each type.".to_owned());
        }
        news.extend(
            self.live.remote.iter().flat_map(|remote| remote.notices()).map(|notice| format!("Note: {notice}.")),
        );
        let forgotten = player.scene.history().samples.forgotten_survivors;
        player.scene.extend(events);
        player.scene.keep_within(self.most_memory);
        if player.scene.history().samples.forgotten_survivors > forgotten {
            news.extend(
                warnings::forgotten_survivors(&player.scene.history().samples).map(|warning| format!("{warning}.")),
            );
        }
        player.lag.take_if(|_| !self.live.is_running());
        outcome.map(|()| news.pop())
    }

    /// What would get the session to a verdict, or past it, with its cost.
    pub fn offer(&self, player: &mut Player) -> Option<String> {
        let forecast = self.live.remote.as_ref().filter(|_| self.live.is_running())?.forecast();
        let history = &player.scene.model.history;
        let time = player.scene.tick().time();
        if history.timeline.statuses.last()?.survivors != Survivors::On {
            return Some(format!(
                "S turns survivors on, adding about {} to each full collection",
                format::span(forecast.walk())
            ));
        }
        if player.scene.director.reveal.is_some() && history.samples.retention.is_none() {
            return Some(format!("R finds what holds the leak, pausing about {}", format::span(forecast.snapshot())));
        }
        let pause = format::span(forecast.collection() * forecast.collections_per_trigger);
        let needed = player.scene.director.verdict(history, time).needs_collections;
        needed.then(|| format!("G triggers a full collection for the verdict, pausing about {pause}"))
    }

    /// Gives what to say. What pauses the target is done only once its cost has been shown.
    pub fn command(&mut self, command: Command, player: &Player) -> String {
        let Some(remote) = self.live.remote.as_ref().filter(|_| self.live.is_running()) else {
            return NO_TARGET.into();
        };
        let confirmed =
            self.offered.take().is_some_and(|(offered, when)| offered == command && when.elapsed() < SHOWN_FOR);
        let following =
            player.scene.history().timeline.statuses.last().is_some_and(|status| status.survivors == Survivors::On);
        let forecast = remote.forecast();
        self.offered = (!confirmed).then(|| (command, Instant::now()));
        match command {
            Command::Collect if confirmed => {
                remote.collect();
                "Collecting.".into()
            }
            Command::Collect => {
                let pause = format::span(forecast.collection() * forecast.collections_per_trigger);
                format!("A full collection will pause the target for about {pause}. Press G again to do it.")
            }
            Command::Snapshot if confirmed => {
                remote.snapshot();
                "Taking the snapshot.".into()
            }
            Command::Snapshot => {
                let pause = format::span(forecast.snapshot());
                let memory = format::bytes(forecast.snapshot_needs().whole_list as f64);
                format!(
                    "A snapshot of the heap will pause the target for about {pause}, and can add up to {memory} to its memory, as far as its limit has room. Press R again to take it."
                )
            }
            Command::Follow => {
                remote.follow(!following);
                let on = format!(
                    "Survivors are on, and add about {} to each full collection.",
                    format::span(forecast.walk())
                );
                if following { "Survivors are off.".into() } else { on }
            }
        }
    }
}
