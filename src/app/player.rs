//! The transport: where in a recording or a live session the picture is, and how that moves.

use web_time::Instant;

use super::Opened;
use crate::event::{Nanos, seconds};
use crate::model::{NodeId, Tick};
use crate::render::Look;
use crate::render::hud::Notes;
use crate::scene::{Details, Scene, Stage, View, Width};

pub const SPEEDS: [f64; 8] = [0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0];
const TICKS: f64 = Tick::PER_SECOND as f64;
/// A jump to a collection or the reveal lands this many ticks early, so that it is seen to happen.
const RUN_UP: f64 = 6.0;

pub struct Player {
    pub scene: Scene,
    /// While more events are to come: how many ticks the picture stays behind the newest.
    pub lag: Option<f64>,
    name: String,
    pub playing: bool,
    pub speed: f64,
    pub looping: bool,
    /// The picture keeps up with a live session.
    pub following: bool,
    /// The bar under the pointer, and the tick at which it was looked up.
    pub hovered: Option<(Details, Tick)>,
    /// In ticks.
    position: f64,
    advanced: Option<Instant>,
    /// The view that the picture has finished easing to, or is easing to by playing.
    settled: Option<View>,
}

impl Player {
    pub fn new(Opened { history, name, at, speed, range, looping, lag, .. }: Opened, view: View) -> Self {
        let scene =
            Scene::new(history, View { focus: NodeId::ROOT, scroll: 0.0, ..view }, Stage::new([1280, 800], 1.0));
        let settled = Some(scene.view);
        let mut player = Self {
            scene,
            lag,
            name,
            playing: true,
            speed,
            looping,
            following: false,
            hovered: None,
            position: 0.0,
            advanced: None,
            settled,
        };
        player.go_to(at.unwrap_or(0));
        player.choose(range);
        player.following = lag.is_some();
        player
    }

    /// What exports and saves are named after.
    pub fn name(&self) -> &str {
        if self.name.is_empty() { self.scene.history().process.name.as_deref().unwrap_or("cinder") } else { &self.name }
    }

    pub fn time(&self) -> Nanos {
        let history = self.scene.history();
        Tick(self.position.ceil() as u64).time().min(history.timeline.duration).max(history.timeline.start)
    }

    /// Chooses the range that the analyst's figures and the showcase's widths are of.
    pub fn choose(&mut self, range: Option<[Nanos; 2]>) {
        let view = &mut self.scene.view;
        if std::mem::replace(&mut view.range, range).is_some() != range.is_some() && view.width != Width::Cpu {
            view.width = if range.is_some() { Width::Total } else { Width::Pressure };
        }
        if let Some([_, end]) = range {
            self.playing = false;
            self.go_to(end);
        }
    }

    fn start(&self) -> f64 {
        (Tick::showing(self.scene.history().timeline.start).0 as f64).min(self.end())
    }

    pub fn look(&self) -> Look {
        Look { between: 1.0 - (self.position.ceil() - self.position) as f32, grain: true }
    }

    pub fn notes(&self) -> Notes {
        let live = self.following && self.playing && self.lag.is_some();
        Notes { live, speed: Some(self.speed).filter(|&speed| speed != 1.0 && !live) }
    }

    /// The last tick whose events are all in.
    fn end(&self) -> f64 {
        if self.lag.is_some() {
            (seconds(self.scene.history().timeline.duration) * TICKS).floor()
        } else {
            self.scene.last_tick().0 as f64
        }
    }

    /// Moves on by the time since the last frame. Gives whether the picture is still moving.
    pub fn advance(&mut self) -> bool {
        let now = Instant::now();
        let end = self.end();
        let elapsed = self.advanced.replace(now).map_or(0.0, |then| (now - then).as_secs_f64()) * TICKS;
        if let Some(lag) = self.lag.filter(|_| self.playing && self.following) {
            // Events come in batches, so the picture runs on its own clock and leans toward the newest.
            let ahead = self.position + elapsed;
            let aim = end - lag;
            self.position =
                if aim - ahead > 12.0 + lag { aim } else { (ahead + 0.15 / lag * (aim - ahead)).max(self.position) };
        } else if self.playing {
            self.position += elapsed.min(TICKS / 2.0) * self.speed;
        }
        if self.position >= end && self.playing {
            (self.following, self.playing) = (self.lag.is_some(), self.lag.is_some() || self.looping);
            self.position = if self.looping { 0.0 } else { end };
        }
        self.position = if self.playing { self.position } else { self.position.ceil() }.clamp(self.start(), end);
        self.scene.go_to(Tick(self.position.ceil() as u64));
        if self.playing {
            return true;
        }
        self.advanced = None;
        if self.settled != Some(self.scene.view) {
            self.settled = Some(self.scene.view).filter(|_| !self.scene.settle());
        }
        self.settled.is_none()
    }

    pub fn toggle(&mut self) {
        if !self.playing && self.lag.is_none() && self.position >= self.end() {
            self.position = 0.0;
        }
        (self.playing, self.following) = (!self.playing, false);
    }

    pub fn go_to(&mut self, time: Nanos) {
        self.jump(Tick::showing(time).0 as f64);
    }

    fn jump(&mut self, tick: f64) {
        (self.position, self.following) = (tick.clamp(self.start(), self.end()), false);
    }

    pub fn skip(&mut self, seconds: f64) {
        self.jump(self.position + seconds * TICKS);
    }

    pub fn step_frame(&mut self, frames: f64) {
        self.playing = false;
        self.jump(self.position.ceil() + frames);
    }

    pub fn go_to_end(&mut self) {
        self.jump(f64::INFINITY);
        self.following = self.lag.is_some();
        self.playing |= self.following;
    }

    pub fn change_speed(&mut self, faster: bool) {
        let next = if faster {
            SPEEDS.into_iter().find(|&speed| speed > self.speed)
        } else {
            SPEEDS.into_iter().rfind(|&speed| speed < self.speed)
        };
        (self.speed, self.following) = (next.unwrap_or(self.speed), false);
    }

    pub fn go_to_collection(&mut self, next: bool, only_full: bool) {
        let early = if self.playing { RUN_UP } else { 0.0 };
        let collections = &self.scene.history().timeline.collections;
        let mut starts =
            collections.iter().filter(|gc| gc.is_full() || !only_full).map(|gc| Tick::showing(gc.end).0 as f64 - early);
        // While playing, "previous" passes over the one that has only just swept.
        let found = if next {
            starts.find(|&start| start > self.position + early)
        } else {
            starts.rfind(|&start| start < self.position - 8.0 * early)
        };
        if let Some(start) = found {
            self.jump(start);
        }
    }

    pub fn go_to_reveal(&mut self) {
        let Some((time, _)) = self.scene.director.reveal else { return };
        self.choose(None);
        self.jump(Tick::showing(time).0 as f64 - 5.0 * RUN_UP);
        (self.playing, self.scene.view.directed, self.scene.view.focus) = (true, true, NodeId::ROOT);
    }

    pub fn zoom(&mut self, node: NodeId) {
        (self.scene.view.focus, self.scene.view.scroll) = (node, 0.0);
    }
}
