//! What the window shows, and what the user's actions do to it.

use anyhow::Result;
use egui::Ui;
use web_time::Duration;

use super::analyst::{Analyst, Tab};
use super::host::Host;
use super::keys::{self, Action};
use super::notice::Notice;
use super::player::Player;
use super::{Baseline, News, Opened, Settings, controls, gallery, hover};
use crate::analysis::names;
use crate::model::{History, NodeId};
use crate::render::{Gpu, Renderer, hud};
use crate::scene::{Director, Stage, Width};

pub struct Shell {
    pub host: Host,
    pub notice: Notice,
    pub player: Player,
    pub analyst: Analyst,
    /// The analyst view is in front.
    pub analysing: bool,
    /// The renderer has yet to hear that the scene is another.
    replaced: bool,
    gallery: bool,
    help: bool,
}

impl Shell {
    pub fn new(settings: Settings, host: Host) -> Self {
        Self {
            host,
            notice: Notice::default(),
            player: Player::new(Opened::new(History::default(), String::new()), settings.view),
            analyst: Analyst::default(),
            analysing: settings.analyst,
            replaced: true,
            gallery: false,
            help: false,
        }
    }

    pub fn title(&self) -> String {
        format!("{} – Cinder", names::printable(self.player.name()))
    }

    pub fn prepare(&mut self, renderer: &mut Renderer) {
        if std::mem::take(&mut self.replaced) {
            renderer.forget_scene();
        }
        renderer.prepare(&self.player.scene, self.player.look());
    }

    /// Picks up what was loaded, and a live session's events.
    pub fn receive(&mut self) {
        while let Some(news) = self.host.news() {
            let heard = news.and_then(|news| self.hear(news));
            self.notice.report(heard);
        }
        self.notice.report(self.host.receive(&mut self.player));
    }

    pub fn frame(&mut self, ui: &mut Ui, pixels: [u32; 2], gpu: &Gpu, device: &str) {
        self.receive();
        let mut actions = keys::pressed(ui);
        actions.drain(..).for_each(|action| self.act(action, ui, gpu));

        let scale = ui.pixels_per_point();
        let whole = ui.max_rect();
        let beside = if self.gallery && whole.width() >= gallery::BESIDE_FROM { gallery::WIDTH } else { 0.0 };
        self.player.scene.set_stage(Stage::beside(beside, pixels, scale, controls::HEIGHT));
        let moving = self.player.advance();
        if self.analysing {
            self.analyst.show(ui, whole.with_min_x(beside), &mut self.player, &mut actions);
        } else {
            let notes = self.player.notes();
            hud::paint(ui.painter(), &mut self.player.scene, &notes);
            hover::show(ui, &mut self.player, &mut actions);
            controls::scrubber(ui, &mut self.player);
        }
        controls::show(ui, &mut self.player, &self.host, (self.analysing, device), &mut actions);
        if self.gallery {
            gallery::show(ui, self.player.name(), &self.host, &mut actions);
        }
        if self.help {
            keys::show_help(ui);
        }
        if moving || !actions.is_empty() {
            ui.request_repaint();
        } else if self.player.lag.is_some() {
            ui.request_repaint_after(Duration::from_millis(250));
        }
        actions.into_iter().for_each(|action| self.act(action, ui, gpu));
        self.notice.show(ui, hud::area(self.player.scene.stage().graph));
    }

    fn hear(&mut self, news: News) -> Result<()> {
        let opened = match news {
            News::Said(text) => {
                self.notice.say(&text);
                return Ok(());
            }
            News::Loaded(opened) => *opened,
        };
        let warnings = crate::analysis::warnings::warnings(&opened.history);
        let is_file = !opened.looping && opened.lag.is_none();
        self.gallery &= opened.looping;
        self.notice.dismiss();
        if is_file && self.analysing && self.analyst.tab == Tab::Diff {
            self.analyst.compare(Baseline {
                span: opened.history.timeline.span(),
                other: Some(opened.history.into()),
                basis: None,
            });
        } else {
            self.replace(opened)?;
        }
        anyhow::ensure!(warnings.is_empty(), warnings.join("; "));
        Ok(())
    }

    fn replace(&mut self, mut opened: Opened) -> Result<()> {
        let released = if opened.lag.is_none() { self.host.release() } else { Ok(()) };
        self.analyst = Analyst::default();
        if let Some(baseline) = opened.baseline.take() {
            self.analyst.compare(baseline);
            self.analysing = true;
        }
        // The analyst's figures are of all that came before the moment, so they open on the last one.
        let still = self.analysing && opened.lag.is_none();
        opened.at = opened.at.or(still.then_some(opened.history.timeline.duration));
        (self.player, self.replaced) = (Player::new(opened, self.player.scene.view), true);
        self.player.playing = !still;
        released
    }

    pub fn show_gallery(&mut self) {
        self.gallery = true;
        self.host.look_for_processes();
    }

    /// The moment and the selected path go along, both ways.
    fn analyse(&mut self, analysing: bool) {
        if std::mem::replace(&mut self.analysing, analysing) == analysing {
            return;
        }
        if analysing {
            self.analyst.select(self.player.scene.names_to(self.player.scene.view.focus));
            self.player.playing &= self.player.notes().live;
            self.gallery = false;
        } else {
            self.player.zoom(self.player.scene.find(self.analyst.selected()));
        }
    }

    fn act(&mut self, action: Action, ui: &Ui, gpu: &Gpu) {
        let player = &mut self.player;
        let view = &mut player.scene.view;
        match action {
            Action::Toggle => player.toggle(),
            Action::Skip(seconds) => player.skip(seconds),
            Action::Frame(frames) => player.step_frame(frames),
            Action::Speed { faster } => player.change_speed(faster),
            Action::Collection { next, full } => player.go_to_collection(next, full),
            Action::Start => player.go_to(0),
            Action::End => player.go_to_end(),
            Action::Reveal if player.scene.director.reveal.is_none() => self.notice.say("There is no leak to reveal."),
            Action::Reveal => {
                self.analyse(false);
                self.player.go_to_reveal();
            }
            Action::Fastest => {
                player.zoom(Director::fastest_growing(&player.scene.model).unwrap_or(NodeId::ROOT));
                self.analyst.select(player.scene.names_to(player.scene.view.focus));
            }
            Action::Zoom(node) => player.zoom(node),
            Action::Back => self.back(),
            Action::Width(width) => view.width = if view.width == width { Width::Pressure } else { width },
            Action::Fold => view.fold ^= true,
            Action::Direct => view.directed ^= true,
            Action::ReduceMotion => view.reduced_motion ^= true,
            Action::Analyse => self.analyse(!self.analysing),
            Action::Tab(tab) => {
                self.analyse(true);
                self.analyst.tab = tab;
            }
            Action::Search => {
                self.analyse(true);
                self.analyst.begin_search();
            }
            Action::Copy(text) => {
                self.host.copy(ui, text);
                self.notice.say("Copied.");
            }
            Action::Gallery if self.gallery => self.gallery = false,
            Action::Gallery => self.show_gallery(),
            Action::Entry(index) => {
                self.gallery &= ui.max_rect().width() >= gallery::BESIDE_FROM;
                self.host.play_entry(index);
            }
            Action::OpenFile => self.host.choose_file(),
            Action::Help => self.help ^= true,
            Action::Host(request) => self.notice.report(self.host.ask(request, player, gpu)),
        }
    }

    /// Undoes one thing, the most passing first.
    fn back(&mut self) {
        self.host.withdraw_offer();
        if std::mem::take(&mut self.help) | self.notice.dismiss() || (self.analysing && self.analyst.back()) {
            return;
        }
        match self.player.scene.view {
            view if !self.analysing && (view.focus != NodeId::ROOT || view.scroll != 0.0) => {
                self.player.zoom(NodeId::ROOT)
            }
            view if view.range.is_some() => self.player.choose(None),
            _ => self.gallery = false,
        }
    }
}
