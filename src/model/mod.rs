//! What the events add up to: the whole [`History`], and the call tree as it stood at one tick.
//!
//! Nothing here calls the system or reads a clock, and everything that moves is counted in integers, so the state at a
//! tick is the same however it was reached, on every platform.

mod definitions;
mod framework;
mod history;
#[cfg(any(feature = "gui", feature = "unstable"))]
mod ledger;
mod life;
mod marks;
#[cfg(any(feature = "gui", feature = "unstable"))]
mod playhead;
#[cfg(any(feature = "gui", feature = "unstable"))]
mod recent;
mod resumption;
mod samples;
mod sorted;
mod timeline;
#[cfg(any(feature = "gui", feature = "unstable"))]
mod tree;

pub use definitions::{Definitions, Origin, SiteId};
pub use framework::{begins_folded, folded_runs, is_users};
pub use history::History;
pub use life::{Fate, Life, Step};
pub use marks::Marked;
#[cfg(any(feature = "gui", feature = "unstable"))]
pub use playhead::{Model, Tick};
pub use samples::Samples;
pub use timeline::Timeline;
#[cfg(feature = "gui")]
pub use tree::{Kind, Label, LabelId, NodeId};
