//! From a stored source's events to a history, within the memory that there is.

#[cfg(not(target_family = "wasm"))]
mod file;

use anyhow::{Context, Result, anyhow, bail, ensure};

#[cfg(all(feature = "gui", not(target_family = "wasm")))]
pub use self::file::if_whole;
#[cfg(not(target_family = "wasm"))]
pub use self::file::{history, load};
use crate::analysis::format;
use crate::capture::nettrace;
use crate::event::Event;
use crate::model::History;
use crate::session::stored::COLLECT;
#[cfg(any(target_family = "wasm", feature = "unstable"))]
use crate::{capture::Host, session::stored::Decoder};

/// About 160 million samples, or in a browser, 13 million.
const MOST_MEMORY: u64 = if cfg!(target_family = "wasm") { 1200 << 20 } else { 16_000_000_000 };

/// From bytes to a history, a piece at a time.
#[cfg(any(target_family = "wasm", feature = "unstable"))]
pub struct Loader {
    decoder: Decoder,
    history: History,
}

#[cfg(any(target_family = "wasm", feature = "unstable"))]
impl Loader {
    pub fn new(host: Box<dyn Host>) -> Self {
        Self { decoder: Decoder::new(host), history: History::default() }
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        let mut events = Vec::new();
        self.decoder.push(bytes, &mut events)?;
        add(&mut self.history, events, u64::MAX)
    }

    pub fn finish(mut self) -> Result<History> {
        let mut events = Vec::new();
        let fault = self.decoder.finish(&mut events)?;
        add(&mut self.history, events, u64::MAX)?;
        accept(self.history, fault)
    }
}

/// `room` is the memory that the history can have here, if that is less than its limit.
fn add(history: &mut History, events: Vec<Event>, room: u64) -> Result<()> {
    history.extend(events);
    let memory = (history.memory() + history.definitions.stacks.memory()) as u64;
    ensure!(
        memory <= room,
        "its events take more memory than is free here; open it on another machine, or outside this memory limit"
    );
    ensure!(
        memory <= MOST_MEMORY,
        "its events take over the limit of {} of memory; record for less time, or with --keep",
        format::bytes(MOST_MEMORY as f64)
    );
    Ok(())
}

/// A recording of an idle process is a true answer, but a trace with no samples was collected for something else.
fn accept(history: History, fault: Option<nettrace::Error>) -> Result<History> {
    match fault {
        _ if !history.samples.lives.is_empty() || (history.mode.is_some() && history.timeline.duration > 0) => {
            Ok(history)
        }
        Some(fault) => Err(anyhow!("{fault}")).context("it is damaged or not of a kind that Cinder reads"),
        None if history.timeline.is_complete() => bail!("it has no allocation events; {COLLECT}"),
        None => bail!("it is cut off or damaged before its first allocation; {COLLECT}"),
    }
}
