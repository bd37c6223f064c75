//! Cuts a nettrace stream into whole blocks, however its bytes arrive.

use super::Error;
use crate::bytes::{Cursor, Short};

pub const MAGIC: &[u8; 8] = b"Nettrace";
const SERIALIZER: &[u8] = b"!FastSerialization.1";
/// The runtime's blocks are about 100 KB.
const MAX_BLOCK: usize = 64 << 20;
const TRACE_OBJECT_SIZE: usize = 48;
const TAG_NULL: u8 = 1;
const TAG_BEGIN: u8 = 5;
const TAG_END: u8 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Trace,
    Events,
    Metadata,
    SequencePoint,
    Stacks,
    Threads,
    RemovedThreads,
    Other,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    pub kind: BlockKind,
    /// Format 6 lays out the same kinds of block differently.
    pub v6: bool,
    pub body: &'a [u8],
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Start,
    Objects,
    Blocks,
    Ended,
}

#[derive(Default)]
pub struct Framer {
    buffer: Vec<u8>,
    consumed: usize,
    /// Where `buffer` starts in the stream, from which padding is counted.
    offset: u64,
    state: State,
}

impl Framer {
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..self.consumed);
        self.offset += std::mem::take(&mut self.consumed) as u64;
        if self.state != State::Ended {
            self.buffer.extend_from_slice(bytes);
        }
    }

    /// The next block, or `None` until more bytes are pushed.
    pub fn next_block(&mut self) -> Result<Option<Block<'_>>, Error> {
        let mut cursor = Cursor(&self.buffer[self.consumed..]);
        let end = self.offset + self.buffer.len() as u64;
        let mut state = self.state;
        match read(&mut cursor, &mut state, end) {
            Ok(block) => {
                self.consumed = self.buffer.len() - cursor.0.len();
                self.state = if block.kind == BlockKind::End { State::Ended } else { state };
                Ok(Some(block))
            }
            Err(Error::Short(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn read<'a>(cursor: &mut Cursor<'a>, state: &mut State, end: u64) -> Result<Block<'a>, Error> {
    if *state == State::Start {
        *state = preamble(cursor)?;
    }
    match state {
        State::Objects => object(cursor, end),
        State::Blocks => block(cursor),
        State::Start | State::Ended => Err(Short.into()),
    }
}

fn preamble(cursor: &mut Cursor) -> Result<State, Error> {
    if &cursor.array()? != MAGIC {
        return Err(Error::NotNettrace);
    }
    match cursor.u32()? as usize {
        0 => match (cursor.u32()?, cursor.u32()?) {
            (6, _) => Ok(State::Blocks),
            (major, _) => Err(Error::Version(major)),
        },
        length if length == SERIALIZER.len() && cursor.take(length)? == SERIALIZER => Ok(State::Objects),
        _ => Err(Error::NotNettrace),
    }
}

/// Formats 4 and 5. `end` is the stream offset of the cursor's end.
fn object<'a>(cursor: &mut Cursor<'a>, end: u64) -> Result<Block<'a>, Error> {
    const BAD_TAG: Error = Error::Malformed("a block does not begin or end where it should");
    match cursor.u8()? {
        TAG_NULL => return Ok(Block { kind: BlockKind::End, v6: false, body: &[] }),
        TAG_BEGIN if cursor.array()? == [TAG_BEGIN, TAG_NULL] => {}
        _ => return Err(BAD_TAG),
    }
    let version = cursor.u32()?;
    let oldest_reader = cursor.u32()?;
    let name_length = cursor.u32()?;
    if name_length > 256 {
        return Err(BAD_TAG);
    }
    let kind = match cursor.take(name_length as usize)? {
        b"Trace" if version < 4 || oldest_reader > 5 => return Err(Error::Version(version)),
        b"Trace" => BlockKind::Trace,
        b"EventBlock" => BlockKind::Events,
        b"MetadataBlock" => BlockKind::Metadata,
        b"StackBlock" => BlockKind::Stacks,
        b"SPBlock" => BlockKind::SequencePoint,
        _ => return Err(Error::Malformed("a block has an unknown name")),
    };
    if cursor.u8()? != TAG_END {
        return Err(BAD_TAG);
    }
    let mut size = TRACE_OBJECT_SIZE;
    if kind != BlockKind::Trace {
        size = cursor.u32()? as usize;
        if size > MAX_BLOCK {
            return Err(Error::BlockTooLarge(size));
        }
        let position = end - cursor.0.len() as u64;
        cursor.take((position.next_multiple_of(4) - position) as usize)?;
    }
    let body = cursor.take(size)?;
    if cursor.u8()? != TAG_END {
        return Err(BAD_TAG);
    }
    Ok(Block { kind, v6: false, body })
}

/// Format 6.
fn block<'a>(cursor: &mut Cursor<'a>) -> Result<Block<'a>, Error> {
    let header = cursor.u32()?;
    let kind = match header >> 24 {
        0 => BlockKind::End,
        1 => BlockKind::Trace,
        2 => BlockKind::Events,
        3 => BlockKind::Metadata,
        4 => BlockKind::SequencePoint,
        5 => BlockKind::Stacks,
        6 => BlockKind::Threads,
        7 => BlockKind::RemovedThreads,
        _ => BlockKind::Other,
    };
    Ok(Block { kind, v6: true, body: cursor.take((header & 0xFF_FFFF) as usize)? })
}
