//! A streaming reader of nettrace formats 4, 5 and 6. It is fed bytes, and knows nothing of what the events mean.
//!
//! [`Framer`] cuts the stream into blocks, and [`Parser`] reads events out of them. Both lend what is in their buffers.

#[cfg(any(test, feature = "unstable"))]
pub mod builder;
mod framer;
mod parser;
mod tables;
mod threads;

pub use framer::{Block, BlockKind, Framer, MAGIC};
pub use parser::{Item, Parser, RawEvent};
pub use tables::{EventKind, Header, Provider};
pub use threads::Loss;

use crate::bytes::Short;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("it is not a nettrace stream")]
    NotNettrace,
    #[error("it is nettrace format {0}, and this Cinder reads formats 4 to 6; update Cinder")]
    Version(u32),
    #[error("a block claims {0} bytes, over the limit of 64 MiB")]
    BlockTooLarge(usize),
    #[error("{0}")]
    Malformed(&'static str),
    #[error(transparent)]
    Short(#[from] Short),
}
