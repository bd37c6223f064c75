//! Cinder shows a running .NET process's allocations as a flame graph that moves, and names its leaks.
//!
//! What Cinder promises to keep is its command line, its JSON and its `.cndr` format. This library only runs the command.

// The web player has no use for what writes recordings and reports, and the linker leaves that out.
#![cfg_attr(target_family = "wasm", allow(dead_code, unused_imports))]

mod analysis;
#[cfg(feature = "gui")]
mod app;
mod bytes;
mod capture;
#[cfg(not(target_family = "wasm"))]
mod cli;
mod event;
#[cfg(not(target_family = "wasm"))]
mod export;
mod loading;
mod model;
mod recording;
#[cfg(feature = "gui")]
mod render;
#[cfg(feature = "gui")]
mod scene;
mod session;
#[cfg(not(target_family = "wasm"))]
mod target;
#[cfg(test)]
mod testing;
#[cfg(feature = "unstable")]
#[doc(hidden)]
pub mod unstable;

#[cfg(not(target_family = "wasm"))]
pub use cli::run;
