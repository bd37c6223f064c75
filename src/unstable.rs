//! The insides that `benches/` and `fuzz/` reach for. None of this is promised to stay.

pub use crate::analysis::leak::verdict;
pub use crate::analysis::selection::{Filter, Metric, Selection};
pub use crate::analysis::tables::Tables;
#[cfg(feature = "gui")]
pub use crate::analysis::{calls::Calls, paths::Paths};
pub use crate::capture::nettrace::builder::{Builder, Bytes, Dialect};
pub use crate::capture::nettrace::{EventKind, Provider};
pub use crate::capture::snapshot::Snapshot;
pub use crate::capture::types::Types;
pub use crate::event::*;
pub use crate::loading::{Loader, load};
pub use crate::model::{History, Model, Tick};
pub use crate::recording::Writer;
pub use crate::recording::{Limits, Output, RecordingFile};
#[cfg(feature = "gui")]
pub use crate::scene::{Scene, Stage, View};
pub use crate::session::stored::Decoder;
pub use crate::target::ipc::{parse_process_info, read_reply};
#[cfg(feature = "gui")]
pub use crate::{
    app::{Analyst, Opened, Player, Tab},
    render::hud::theme::apply as apply_theme,
};
