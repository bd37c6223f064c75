//! One source of events: a stored recording or trace, a stream of one, or a live capture.

#[cfg(not(target_family = "wasm"))]
mod feed;
pub mod gallery;
#[cfg(not(target_family = "wasm"))]
pub mod input;
#[cfg(not(target_family = "wasm"))]
pub mod live;
pub mod stored;

#[cfg(not(target_family = "wasm"))]
pub use feed::Feed;
