//! From the runtime's streams, live or in a `.nettrace`, to events.
//!
//! Only `machine` and `trace/ahead` talk to the system. Everything else is fed bytes.

mod collections;
mod cost;
mod counter;
pub mod interpreter;
mod losses;
#[cfg(not(target_family = "wasm"))]
pub mod machine;
mod marks;
pub mod merger;
pub mod nettrace;
mod order;
mod payload;
mod samples;
pub mod snapshot;
mod survivors;
mod symbols;
#[cfg(test)]
mod tests;
mod trace;
pub mod types;
mod waits;

pub use symbols::Host;
pub use trace::TraceReader;
