//! The app: the gallery, a recording or a running process, in the showcase view or the analyst view.
//!
//! What differs between the desktop and a browser is in `host`, which is `desktop` or `web`.

mod analyst;
mod controls;
#[cfg(not(target_family = "wasm"))]
mod desktop;
mod gallery;
mod hover;
mod keys;
mod notice;
mod player;
mod shell;
#[cfg(target_family = "wasm")]
mod web;
mod window;

use std::ops::Range;

#[cfg(not(target_family = "wasm"))]
use self::desktop::host;
#[cfg(not(target_family = "wasm"))]
pub use self::desktop::{Desktop, NoWindow, Opening};
#[cfg(target_family = "wasm")]
use self::web::host;
#[cfg(feature = "unstable")]
pub use self::{
    analyst::{Analyst, Tab},
    player::Player,
};
use crate::analysis::diff::Basis;
use crate::event::Nanos;
use crate::model::History;
use crate::scene::View;

#[derive(Clone, Copy)]
pub struct Settings {
    pub view: View,
    pub analyst: bool,
}

/// A history to show, and how to begin.
pub struct Opened {
    pub history: History,
    /// What exports and saves are named after.
    pub name: String,
    pub at: Option<Nanos>,
    pub speed: f64,
    pub range: Option<[Nanos; 2]>,
    pub baseline: Option<Baseline>,
    /// It is one of the gallery's, and plays in a loop.
    pub looping: bool,
    /// More events are to come, and the picture stays this many ticks behind the newest.
    pub lag: Option<f64>,
}

impl Opened {
    pub fn new(history: History, name: String) -> Self {
        Self { history, name, at: None, speed: 1.0, range: None, baseline: None, looping: false, lag: None }
    }
}

/// What the diff compares with.
pub struct Baseline {
    /// Another recording, unless it is a span of the one that is open.
    pub other: Option<Box<History>>,
    pub span: Range<Nanos>,
    pub basis: Option<Basis>,
}

/// What the host has to tell.
enum News {
    Loaded(Box<Opened>),
    Said(String),
}
