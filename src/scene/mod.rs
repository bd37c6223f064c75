//! What is drawn at a tick, with no GPU in sight: a pure function of the events, the tick and the view.
//!
//! Each tick has a target layout, which follows the data, and a shown layout, which eases toward it (`ease`).

mod bar;
mod camera;
mod director;
mod ease;
mod inspect;
mod layout;
mod pins;
mod stage;
mod sweeps;
#[cfg(test)]
mod tests;

pub use self::bar::{Bar, Pose};
pub use self::camera::Camera;
pub use self::director::Director;
use self::ease::EPOCH;
pub use self::ease::ramp;
pub use self::inspect::{Details, label_text};
use self::layout::Layout;
pub use self::stage::{Rect, Stage};
pub use self::sweeps::sweeps;
use crate::event::{Event, Nanos};
use crate::model::{History, Model, NodeId, Tick};

/// What a bar's width is a share of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Width {
    #[default]
    Pressure,
    Surviving,
    /// Everything allocated so far, or in the view's range.
    Total,
    /// Recent time in managed code. There are no ridges.
    Cpu,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    pub width: Width,
    pub focus: NodeId,
    pub fold: bool,
    /// The span that the user has chosen.
    pub range: Option<[Nanos; 2]>,
    /// Rows that the user has scrolled the camera up by.
    pub scroll: f32,
    /// Let the camera find the suspect at the reveal.
    pub directed: bool,
    /// No travelling sweeps and no pulsing glow.
    pub reduced_motion: bool,
}

impl Default for View {
    fn default() -> Self {
        Self {
            width: Width::Pressure,
            focus: NodeId::ROOT,
            fold: true,
            range: None,
            scroll: 0.0,
            directed: true,
            reduced_motion: false,
        }
    }
}

pub struct Scene {
    pub model: Model,
    pub director: Director,
    /// A change shows from the next tick on, or at once with [`Self::settle`].
    pub view: View,
    stage: Stage,
    layout: Layout,
    /// Counts the layouts, so that a renderer uploads each once.
    generation: u64,
}

impl Scene {
    pub fn new(history: History, view: View, stage: Stage) -> Self {
        let director = Director::new(&history);
        let model = Model::new(history, view.fold);
        let mut scene = Self { model, director, view, stage, layout: Layout::default(), generation: 0 };
        scene.seek(Tick(0));
        scene
    }

    pub fn history(&self) -> &History {
        &self.model.history
    }

    pub fn tick(&self) -> Tick {
        self.model.tick()
    }

    pub fn last_tick(&self) -> Tick {
        Tick::showing(self.history().timeline.duration)
    }

    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    /// In depth-first order, each with its pose at the previous tick and at this one.
    pub fn bars(&self) -> &[Bar] {
        &self.layout.bars
    }

    /// At the previous tick and at this one.
    pub fn cameras(&self) -> [Camera; 2] {
        self.layout.cameras
    }

    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// Takes a live session's next events. Whatever they change eases into place.
    pub fn extend(&mut self, events: Vec<Event>) {
        self.model.extend(events);
        self.director.update(&self.model.history);
        // From its end on it is a recording, and shows exactly what its replay would.
        if self.history().timeline.ending.is_some() {
            self.seek(self.tick().min(self.last_tick()));
        }
    }

    /// See [`History::keep_within`].
    pub fn keep_within(&mut self, limit: usize) {
        if self.model.keep_within(limit) {
            self.director = Director::new(&self.model.history);
        }
    }

    pub fn set_stage(&mut self, stage: Stage) {
        if std::mem::replace(&mut self.stage, stage) != stage {
            self.seek(self.tick());
        }
    }

    /// Moves to `tick` by whichever is less work, stepping or seeking. Both give the same picture.
    pub fn go_to(&mut self, tick: Tick) {
        match tick.0.checked_sub(self.tick().0) {
            Some(ahead) if ahead <= 2 * EPOCH => (0..ahead).for_each(|_| self.step()),
            _ => self.seek(tick),
        }
    }

    pub fn step(&mut self) {
        self.model.step();
        self.lay_out(ease::Step::at(self.tick()));
    }

    pub fn seek(&mut self, tick: Tick) {
        let start = (tick.0.saturating_sub(1) / EPOCH).saturating_sub(1) * EPOCH;
        self.model.seek(Tick(start));
        self.lay_out(ease::Step::Jump);
        (start..tick.0).for_each(|_| self.step());
    }

    /// Eases one step toward the view while time stands still. Gives whether there is further to go.
    pub fn settle(&mut self) -> bool {
        self.lay_out(ease::Step::Ease);
        self.layout.is_moving()
    }

    fn lay_out(&mut self, step: ease::Step) {
        if self.view.fold != self.model.tree.fold {
            self.view.focus = NodeId::ROOT;
            self.model.set_fold(self.view.fold);
        }
        self.model.choose(self.view.range.filter(|_| self.view.width == Width::Total));
        let spotlight = self
            .director
            .spotlight(self.model.tick())
            .filter(|_| self.view.directed && self.view.focus == NodeId::ROOT && self.view.width != Width::Cpu);
        self.layout.run(&self.model, &self.view, &self.stage, spotlight, step);
        self.generation += 1;
    }
}
