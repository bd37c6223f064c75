//! Opens what the user names: a file, standard input, or a recording of the gallery.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::sync::mpsc;

use anyhow::{Context, Result, bail};

pub use super::loader::PIECE;
use super::{Decoder, gallery, loader};
use crate::capture::machine::Machine;
use crate::model::History;
use crate::target::system::Limits;

pub fn load(path: &Path) -> Result<History> {
    reading(path, history)
}

/// Opens `path` for `read`, and says of any error that it is this file's.
pub fn reading<T>(path: &Path, read: impl FnOnce(Box<dyn Read + Send>) -> Result<T>) -> Result<T> {
    open(path).and_then(read).with_context(|| {
        format!("cannot read {}", if path == "-" { "standard input".into() } else { path.to_string_lossy() })
    })
}

/// This thread decodes, while another arranges what has been decoded.
pub fn history(input: impl Read + Send) -> Result<History> {
    const MOST_WAITING: usize = 8;
    let (sender, batches) = mpsc::sync_channel(MOST_WAITING);
    let arranging = std::thread::spawn(move || {
        let mut history = History::default();
        // Names, look-ups and the tables that follow take about as much again.
        let room = Limits::of(std::process::id()).room().map_or(u64::MAX, |room| room.free / 2);
        batches.into_iter().try_for_each(|events| loader::add(&mut history, events, room)).map(|()| history)
    });
    let fault = Decoder::new(Machine::host(None)).read(input, move |events| Ok(sender.send(events)?));
    loader::accept(arranging.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?, fault?)
}

/// The history, if the input comes to its end in a moment. Otherwise it is still being made, and is given back whole.
#[cfg(feature = "gui")]
pub fn if_whole(mut input: Box<dyn Read + Send>) -> Result<Result<History, Box<dyn Read + Send>>> {
    use std::time::{Duration, Instant};
    let (mut bytes, mut piece, mut waited) = (Vec::new(), vec![0; PIECE], Duration::ZERO);
    while waited < Duration::from_millis(300) && bytes.len() < 1 << 30 {
        let (began, count) = (Instant::now(), input.read(&mut piece)?);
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
    Ok(Err(Box::new(io::Cursor::new(bytes).chain(input))))
}

fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if let Some(name) = path.to_string_lossy().trim().to_lowercase().strip_prefix(gallery::PREFIX) {
        let entry = gallery::ENTRIES.iter().find(|entry| entry.name == name.trim());
        return Ok(Box::new(entry.context("the gallery has gallery:calm, gallery:churn and gallery:leak")?.bytes));
    }
    match path {
        _ if path == "-" && io::stdin().is_terminal() => bail!("it is a terminal; pipe a recording in, or name a file"),
        _ if path == "-" => Ok(Box::new(io::stdin())),
        _ if path.is_dir() => bail!("it is a folder; name a .cndr or .nettrace file"),
        _ if !path.exists() => bail!("there is no such file; check the path"),
        _ => Ok(Box::new(File::open(path)?)),
    }
}

/// The name that outputs made from this input take by default.
pub fn stem(input: &Path) -> String {
    match input.file_stem().map(|stem| stem.to_string_lossy()) {
        Some(stem) if stem.to_lowercase().starts_with(gallery::PREFIX) => {
            stem[gallery::PREFIX.len()..].trim().to_lowercase()
        }
        Some(stem) if stem != "-" => stem.into(),
        _ => "cinder".into(),
    }
}
