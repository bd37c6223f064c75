//! Files as the user names them: opening a recording of any kind, and writing an output without harming the old one.

pub mod gallery;
#[cfg(not(target_family = "wasm"))]
pub mod input;
#[cfg(not(target_family = "wasm"))]
mod live;
mod loader;
#[cfg(not(target_family = "wasm"))]
mod output;
#[cfg(not(target_family = "wasm"))]
mod recording_file;

pub use loader::Decoder;
#[cfg(any(target_family = "wasm", feature = "unstable"))]
pub use loader::Loader;
#[cfg(not(target_family = "wasm"))]
pub use {
    input::{load, stem},
    live::Live,
    output::Output,
    recording_file::{Limits, RecordingFile},
};
