//! What only the desktop can do: attach, save, export, and open source files.

use std::path::PathBuf;
use std::sync::mpsc::Receiver;

use anyhow::Result;
use egui::{Key, Modifiers, RichText, Ui};

use super::Opening;
pub use super::editor::read_source;
use super::jobs::Jobs;
use super::session::{Command, NO_TARGET, Session};
use crate::analysis::format;
use crate::analysis::names::printable;
use crate::analysis::summary::Summary;
use crate::app::controls::button;
use crate::app::keys::Action;
use crate::app::player::Player;
use crate::app::{News, Opened, gallery};
use crate::event::{SECOND, SourceLine};
use crate::export::Format;
use crate::export::film::{self, Aspect};
use crate::loading;
use crate::model::{History, NodeId};
use crate::render::Gpu;
use crate::render::hud::theme::SOFT;
use crate::scene::View;
use crate::session::Feed;
use crate::session::gallery::{ENTRIES, PREFIX};
use crate::session::live::Options;
use crate::target::{self, Target};

pub const TIMES_FRAMES: bool = true;
/// In ticks. A stream's events come ten times a second.
const CAPTURE_LAG: f64 = 1.0;
const STREAM_LAG: f64 = 15.0;

pub const HELP: &[(&str, &str)] = &[
    ("G", "trigger a full collection; shows its pause first"),
    ("R", "find what holds the survivors; shows its pause first"),
    ("S", "survivors on or off"),
    ("Ctrl+S", "save a live session"),
    ("E", "export a still; with Shift, a GIF"),
    ("Ctrl+Q", "quit"),
];

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Target(Command),
    Save,
    Export(Format, Aspect),
    Refresh,
    Attach(u32),
    Edit(SourceLine),
    Quit,
}

impl Request {
    pub fn of_key(key: Key, Modifiers { shift, command, alt, .. }: Modifiers) -> Option<Self> {
        Some(match key {
            Key::S if command => Self::Save,
            Key::Q | Key::W if command => Self::Quit,
            _ if command || alt => return None,
            Key::G => Self::Target(Command::Collect),
            Key::R => Self::Target(Command::Snapshot),
            Key::S => Self::Target(Command::Follow),
            Key::E => Self::Export(if shift { Format::Gif } else { Format::Still }, Aspect::Wide),
            _ => return None,
        })
    }

    pub fn edit(source: &SourceLine) -> Option<Self> {
        Some(Self::Edit(source.clone()))
    }
}

pub struct Host {
    pub quit: bool,
    jobs: Jobs,
    session: Option<Session>,
    processes: Vec<Target>,
    listing: Option<Receiver<Result<Vec<Target>>>>,
}

impl Host {
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self { quit: false, jobs: Jobs::new(wake), session: None, processes: Vec::new(), listing: None }
    }

    pub fn open(&mut self, opening: Opening) -> Result<()> {
        let (session, name, lag) = match opening {
            Opening::Gallery(file) => {
                self.play_entry(0);
                file.into_iter().for_each(|file| self.load(file));
                return Ok(());
            }
            Opening::Recording(opened) => {
                self.jobs.tell(Ok(News::Loaded(opened)));
                return Ok(());
            }
            Opening::Live { target, options, file } => {
                self.release()?;
                (
                    Session::start(file.map(|file| *file), |files| Feed::capture(&target, options, files))?,
                    target.name,
                    CAPTURE_LAG,
                )
            }
            Opening::Stream(input) => {
                (Session::start(None, |files| Feed::stream(input, files))?, String::new(), STREAM_LAG)
            }
        };
        self.session = Some(session);
        self.jobs.tell(Ok(News::Loaded(Opened { lag: Some(lag), ..Opened::new(History::default(), name) }.into())));
        Ok(())
    }

    pub fn load(&self, path: PathBuf) {
        self.jobs.load(path);
    }

    pub fn play_entry(&self, index: usize) {
        let name = ENTRIES[index].name;
        let opened = |history| News::Loaded(Opened { looping: true, ..Opened::new(history, name.into()) }.into());
        self.jobs.tell(loading::load(format!("{PREFIX}{name}").as_ref()).map(opened));
    }

    pub fn choose_file(&self) {
        self.jobs.choose_file();
    }

    pub fn look_for_processes(&mut self) {
        self.listing = Some(self.jobs.fetch(|| Ok(target::list()?)));
    }

    pub(in crate::app) fn news(&mut self) -> Option<Result<News>> {
        match self.listing.as_ref().and_then(|listing| listing.try_recv().ok()) {
            Some(Ok(processes)) => self.processes = processes,
            Some(Err(error)) => return Some(Err(error)),
            None => {}
        }
        self.jobs.news.try_recv().ok()
    }

    pub fn is_live(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.live.is_running())
    }

    pub fn receive(&mut self, player: &mut Player) -> Result<()> {
        match &mut self.session {
            Some(session) => session.receive(player)?.into_iter().for_each(|text| self.say(&text)),
            None => player.lag = None,
        }
        Ok(())
    }

    /// Lets go of the target, if there is one.
    pub fn release(&mut self) -> Result<()> {
        self.session.take().map_or(Ok(()), |mut session| session.live.stop())
    }

    pub fn withdraw_offer(&mut self) {
        self.session.iter_mut().for_each(|session| session.offered = None);
    }

    pub fn copy(&self, ui: &Ui, text: String) {
        ui.copy_text(text);
    }

    fn say(&self, text: &str) {
        self.jobs.tell(Ok(News::Said(text.into())));
    }

    pub fn ask(&mut self, request: Request, player: &Player, gpu: &Gpu) -> Result<()> {
        match (request, &mut self.session) {
            (Request::Target(command), Some(session)) => {
                let answer = session.command(command, player);
                self.say(&answer);
            }
            (Request::Target(_), None) => self.say(NO_TARGET),
            (Request::Save, Some(session)) => self.jobs.save(&session.spill(), player.name()),
            (Request::Save, None) => self.say("This is a recording already. Saving is for a live session."),
            (Request::Export(..), _) if self.jobs.is_exporting() => self.say("An export is under way."),
            (Request::Export(format, aspect), _) => {
                let view = View { focus: NodeId::ROOT, ..player.scene.view };
                let is_still = format == Format::Still;
                let span = view.range.filter(|_| !is_still).map(|[from, to]| from..to);
                let request = film::Request { format, aspect, view, at: is_still.then(|| player.time()), span };
                self.jobs.export(gpu, player.scene.history().clone(), request, player.name());
            }
            (Request::Refresh, _) => self.look_for_processes(),
            (Request::Attach(pid), _) => {
                let target = target::find(&pid.to_string())?.into();
                self.open(Opening::Live { target, options: Options::default(), file: None })?;
            }
            (Request::Edit(source), _) => super::editor::edit(&source)?,
            (Request::Quit, _) => self.quit = true,
        }
        Ok(())
    }

    pub fn offer(&self, player: &mut Player) -> Option<String> {
        self.session.as_ref()?.offer(player)
    }

    pub fn own_cost(&self, player: &Player) -> Option<String> {
        self.session.as_ref().filter(|session| session.live.is_running())?.live.remote.as_ref()?;
        let history = player.scene.history();
        let summary =
            Summary::new(history, history.timeline.duration.saturating_sub(5 * SECOND)..history.timeline.duration);
        let memory = format::bytes(summary.usage?.1.own_memory? as f64);
        Some(format!(" · Cinder uses {:.0}% of a core and {memory}", summary.own_cpu_percent()?))
    }

    pub fn buttons(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.menu_button("Export", |ui| {
            egui::Grid::new("exports").show(ui, |ui| {
                for (format, name) in [(Format::Still, "Still"), (Format::Gif, "GIF"), (Format::Mp4, "MP4")] {
                    ui.label(RichText::new(name).color(SOFT));
                    for (aspect, shape) in [(Aspect::Wide, "16:9"), (Aspect::Square, "1:1"), (Aspect::Tall, "9:16")] {
                        button(
                            ui,
                            actions,
                            (shape, false),
                            "Into the current folder",
                            Action::Host(Request::Export(format, aspect)),
                        );
                    }
                    ui.end_row();
                }
            });
        });
        if self.session.is_some() {
            button(ui, actions, ("Save", false), "Save this session as a .cndr (Ctrl+S)", Action::Host(Request::Save));
        }
    }

    pub fn gallery(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        gallery::heading(ui, "RUNNING NOW");
        for process in &self.processes {
            // The arguments tell two copies of one program apart.
            let arguments = process.command.split_once(&format!("{}.dll ", process.name)).map_or("", |words| words.1);
            let about = format!(
                "process {}, .NET {} {arguments}",
                process.pid,
                process.runtime.as_deref().unwrap_or("unknown")
            );
            let clicked = gallery::card(ui, &printable(&process.name), &printable(&about), false);
            if clicked {
                actions.push(Action::Host(Request::Attach(process.pid)));
            }
        }
        if self.processes.is_empty() {
            ui.label(RichText::new("No .NET process was found.").color(SOFT));
        }
        if ui.button("Look again").clicked() {
            actions.push(Action::Host(Request::Refresh));
        }
    }
}
