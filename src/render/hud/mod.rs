//! The words and figures around the graph. The window and the exports paint the same ones.

mod callouts;
mod heading;
mod legend;
pub mod theme;
pub mod timeline;

use egui::{Painter, Rect, pos2, vec2};

pub use self::heading::clock;
use crate::scene::{self, Scene};

/// What the scene does not know about how it is being shown.
#[derive(Clone, Copy, Debug, Default)]
pub struct Notes {
    /// Of the playback, when it is not real time.
    pub speed: Option<f64>,
    /// The picture is following a running process.
    pub live: bool,
}

pub fn paint(painter: &Painter, scene: &mut Scene, notes: &Notes) {
    let time = scene.tick().time().min(scene.history().timeline.duration);
    let verdict = scene.director.verdict(&scene.model.history, time).clone();
    heading::paint(painter, scene, time, &verdict, notes);
    legend::paint(painter, scene, time);
    callouts::paint(painter, scene, time, &verdict);
    timeline::paint(painter, scene, time);
}

pub fn area(rect: scene::Rect) -> Rect {
    Rect::from_min_size(pos2(rect.x, rect.y), vec2(rect.width, rect.height))
}
