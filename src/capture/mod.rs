//! From a running process or a `.nettrace` to events.
//!
//! `ipc`, `target`, `live`, `machine` and `trace/ahead` talk to the system. Everything else is fed bytes.

mod bytes;
mod collections;
mod cost;
mod interpreter;
#[cfg(not(target_family = "wasm"))]
pub mod ipc;
#[cfg(not(target_family = "wasm"))]
pub mod live;
#[cfg(not(target_family = "wasm"))]
pub mod machine;
mod marks;
mod merger;
pub mod nettrace;
mod order;
mod payload;
mod samples;
pub mod snapshot;
mod survivors;
mod symbols;
#[cfg(not(target_family = "wasm"))]
pub mod target;
#[cfg(test)]
mod tests;
mod trace;
#[cfg(not(target_family = "wasm"))]
mod transport;
pub mod types;
mod waits;

pub use symbols::Host;
pub use trace::TraceReader;
