//! What events refer to: the trace's header, its kinds of event, and its stacks.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Block, Error};
use crate::bytes::{Cursor, Short};

#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// The wall clock at `start_ticks`, in RFC 3339.
    pub started: String,
    pub start_ticks: u64,
    pub ticks_per_second: u64,
    pub pointer_size: usize,
    pub pid: Option<u32>,
}

impl Header {
    pub(super) fn parse(block: Block) -> Result<Self, Error> {
        let mut body = Cursor(block.body);
        let mut utc = [0; 8];
        for field in &mut utc {
            *field = body.u16()?;
        }
        let [year, month, _weekday, day, hour, minute, second, _] = utc;
        let mut header = Self {
            started: format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z"),
            start_ticks: body.u64()?,
            ticks_per_second: body.u64()?,
            pointer_size: body.u32()? as usize,
            pid: None,
        };
        if header.ticks_per_second == 0 || ![4, 8].contains(&header.pointer_size) {
            return Err(Error::Malformed("its header has an impossible clock or pointer size"));
        }
        if block.v6 {
            for _ in 0..body.u32()? {
                if let (b"ProcessId", value) = (body.utf8()?, body.utf8()?) {
                    header.pid = String::from_utf8_lossy(value).parse().ok();
                }
            }
        } else {
            header.pid = Some(body.u32()?);
        }
        Ok(header)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Runtime,
    Rundown,
    EventPipe,
    Cpu,
    /// An EventSource, whose events are marks.
    Program,
    Other,
}

impl Provider {
    pub const RUNTIME: &str = "Microsoft-Windows-DotNETRuntime";
    pub const CPU: &str = "Microsoft-DotNETCore-SampleProfiler";
    pub const TASKS: &str = "System.Threading.Tasks.TplEventSource";

    fn named(name: &str) -> Self {
        match name {
            Self::RUNTIME => Self::Runtime,
            "Microsoft-Windows-DotNETRuntimeRundown" => Self::Rundown,
            "Microsoft-DotNETCore-EventPipe" => Self::EventPipe,
            Self::CPU => Self::Cpu,
            Self::TASKS | "System.Runtime" => Self::Other,
            _ if name.starts_with(Self::RUNTIME) => Self::Other,
            _ => Self::Program,
        }
    }
}

/// The runtime's own events describe no fields, so these three are all that tells their layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventKind {
    pub provider: Provider,
    pub id: u32,
    pub version: u32,
}

/// A kind of event, with what only an EventSource says of its own.
pub(super) struct Description {
    pub kind: EventKind,
    pub name: Box<str>,
    pub opcode: u8,
}

impl Description {
    /// A metadata payload of formats 4 and 5, and the id that it defines.
    pub fn parse(mut payload: Cursor) -> Result<(u32, Self), Short> {
        let key = payload.u32()?;
        let provider = Provider::named(&payload.utf16()?.decode());
        let id = payload.u32()?;
        let name = payload.utf16()?.decode().into();
        let _keywords = payload.u64()?;
        let kind = EventKind { provider, id, version: payload.u32()? };
        Ok((key, Self { kind, name, opcode: Self::tagged_opcode(payload).unwrap_or(0) }))
    }

    /// It comes after the level and the descriptions of the fields, if at all.
    fn tagged_opcode(mut rest: Cursor) -> Result<u8, Short> {
        const OBJECT: u32 = 1;
        const OPCODE_TAG: u8 = 1;
        let _level = rest.u32()?;
        // The fields still to come at each depth. An object's name follows its own fields.
        let mut left = vec![rest.u32()?];
        while let Some(count) = left.pop() {
            if count > 0 {
                left.push(count - 1);
                if rest.u32()? == OBJECT {
                    left.push(rest.u32()?);
                    continue;
                }
            }
            if !left.is_empty() {
                rest.utf16()?;
            }
        }
        loop {
            match (rest.u32()?, rest.u8()?) {
                (_, OPCODE_TAG) => return rest.u8(),
                (size, _) => _ = rest.take(size as usize)?,
            }
        }
    }

    /// A metadata row of format 6, and the id that it defines.
    pub fn parse_v6(mut row: Cursor) -> Result<(u32, Self), Short> {
        let key = row.varint32()?;
        let provider = Provider::named(&String::from_utf8_lossy(row.utf8()?));
        let mut kind = EventKind { provider, id: row.varint32()?, version: 0 };
        let mut opcode = 0;
        let name = String::from_utf8_lossy(row.utf8()?).into();
        for _field in 0..row.u16()? {
            row.row()?;
        }
        let mut options = if row.is_empty() { row } else { row.row()? };
        while !options.is_empty() {
            let _skipped = match options.u8()? {
                1 => options.take(1).inspect(|byte| opcode = byte[0])?,
                8 => options.take(1)?,                             // level
                3 => options.take(8)?,                             // keywords
                4 | 5 => options.utf8()?,                          // message, description
                6 => options.utf8().and_then(|_| options.utf8())?, // key and value
                7 => options.take(16)?,                            // provider id
                9 => {
                    kind.version = options.u8()?.into();
                    break;
                }
                _ => break,
            };
        }
        Ok((key, Self { kind, name, opcode }))
    }
}

/// The stacks since the last sequence point, as raw addresses, innermost first.
#[derive(Default)]
pub(super) struct Stacks {
    bytes: Vec<u8>,
    ranges: Vec<Range<usize>>,
    /// By the first id of each block, where its stacks are among the ranges.
    blocks: BTreeMap<u32, Range<usize>>,
}

impl Stacks {
    pub fn add(&mut self, mut block: Cursor) -> Result<(), Short> {
        let first = block.u32()?;
        let count = block.u32()?;
        let before = self.ranges.len();
        self.bytes.extend_from_slice(block.0);
        for _ in 0..count {
            let length = block.u32()? as usize;
            let start = self.bytes.len() - block.0.len();
            block.take(length)?;
            self.ranges.push(start..start + length);
        }
        self.blocks.insert(first, before..self.ranges.len());
        Ok(())
    }

    /// Empty for an event with no stack, and for one whose stack block was dropped.
    pub fn get(&self, id: u32) -> &[u8] {
        let block = self.blocks.range(..=id).next_back();
        let range = block.and_then(|(first, block)| self.ranges[block.clone()].get((id - first) as usize));
        range.map_or(&[], |range| &self.bytes[range.clone()])
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ranges.clear();
        self.blocks.clear();
    }
}
