//! Loads a whole file, on two threads.

use std::io::Read;
use std::path::Path;
use std::sync::mpsc;

use anyhow::Result;

use super::{accept, add};
use crate::capture::machine::Machine;
use crate::model::History;
use crate::session::input;
use crate::session::stored::Decoder;
use crate::target::system::Limits;

pub fn load(path: &Path) -> Result<History> {
    input::reading(path, history)
}

/// This thread decodes, while another arranges what has been decoded.
pub fn history(input: impl Read + Send) -> Result<History> {
    const MOST_WAITING: usize = 8;
    let (sender, batches) = mpsc::sync_channel(MOST_WAITING);
    let arranging = std::thread::spawn(move || {
        let mut history = History::default();
        // Names, look-ups and the tables that follow take about as much again.
        let room = Limits::of(std::process::id()).room().map_or(u64::MAX, |room| room.free / 2);
        batches.into_iter().try_for_each(|events| add(&mut history, events, room)).map(|()| history)
    });
    let fault = Decoder::new(Machine::host(None)).read(input, move |events| Ok(sender.send(events)?));
    accept(arranging.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?, fault?)
}

/// The history, if the input comes to its end in a moment. Otherwise it is still being made, and is given back whole.
#[cfg(feature = "gui")]
pub fn if_whole(mut input: Box<dyn Read + Send>) -> Result<Result<History, Box<dyn Read + Send>>> {
    use std::time::{Duration, Instant};

    use crate::session::stored::PIECE;
    let mut bytes = Vec::new();
    let mut piece = vec![0; PIECE];
    let mut waited = Duration::ZERO;
    while waited < Duration::from_millis(300) && bytes.len() < 1 << 30 {
        let began = Instant::now();
        let count = input.read(&mut piece)?;
        // A link may take any time to come up.
        waited += if bytes.is_empty() { Duration::ZERO } else { began.elapsed() };
        if bytes.len() < PIECE {
            Decoder::new(Box::new(())).push(&[&bytes, &piece[..count]].concat(), &mut Vec::new())?;
        }
        bytes.extend(&piece[..count]);
        if count == 0 {
            return history(&*bytes).map(Ok);
        }
    }
    Ok(Err(Box::new(std::io::Cursor::new(bytes).chain(input))))
}
