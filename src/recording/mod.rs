//! The `.cndr` format, which `docs/format.md` specifies: checked chunks of events, in self-contained segments.

mod chunk;
#[cfg(not(target_family = "wasm"))]
mod file;
mod followed;
mod frozen;
#[cfg(not(target_family = "wasm"))]
mod output;
mod reader;
mod records;
mod tagged;
#[cfg(test)]
mod tests;
mod writer;

pub use reader::Reader;
pub use writer::{SEGMENT_LENGTH, Store, Writer};

use prost::Message;

use self::tagged::Observations;
#[cfg(not(target_family = "wasm"))]
pub use self::{
    file::{Limits, RecordingFile},
    output::Output,
};
use crate::event::End;

pub const MAGIC: &[u8; 8] = b"\x89CNDR\r\n\x1a";
const MAJOR: u16 = 1;
const MINOR: u16 = 1;
/// The magic, the version, and their CRC.
pub const HEADER_SIZE: usize = 16;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("it is .cndr format {0}, and this Cinder reads format {MAJOR}; update Cinder to open it")]
    Newer(u16),
    #[error("it inflates to over 250 times its size, which no recording does; get the file again from its source")]
    Inflated,
}

/// Copies a recording that is still being written, and ends the copy properly where it has got to.
#[cfg(feature = "gui")]
pub fn copy_as_finished(mut input: impl std::io::Read, out: &mut impl std::io::Write) -> std::io::Result<()> {
    use crate::event::Ending;
    let mut bytes = Vec::new();
    let mut whole = HEADER_SIZE;
    let mut clock = 0;
    let mut ended = false;
    input.read_to_end(&mut bytes)?;
    while let Some(chunk::Found::Chunk(chunk, size)) = bytes.get(whole..).map(chunk::find) {
        clock =
            Some(&chunk).filter(|chunk| chunk.kind == records::CLOCK).and_then(chunk::Chunk::decode).unwrap_or(clock);
        (whole, ended) = (whole + size, chunk.kind == records::END);
    }
    bytes.truncate(whole);
    if !ended {
        bytes.extend(end_chunk(End { time: clock, ending: Ending::Stopped })?);
    }
    out.write_all(&bytes)
}

/// What ends a recording after any whole chunk.
pub fn end_chunk(end: End) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(exact) = Observations::of_ending(end.ending) {
        chunk::write_plain(records::OBSERVATIONS, exact.encode_to_vec(), &mut bytes)?;
    }
    chunk::write(records::END, &end, &mut bytes).map(|()| bytes)
}

fn header(major: u16, minor: u16) -> Vec<u8> {
    let mut header = [&MAGIC[..], &major.to_le_bytes(), &minor.to_le_bytes()].concat();
    header.extend(crc32fast::hash(&header).to_le_bytes());
    header
}
