//! Reads events, losses and ordering marks out of blocks.

use rustc_hash::FxHashMap;

use super::tables::{Description, Stacks};
use super::threads::Threads;
use super::{Block, BlockKind, Error, EventKind, Header, Loss};
use crate::bytes::{Cursor, Short};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RawEvent<'a> {
    pub kind: EventKind,
    /// Empty for the runtime's own events.
    pub name: &'a str,
    pub opcode: u8,
    /// Zero for none.
    pub activity: u128,
    pub ticks: u64,
    pub thread: u64,
    pub stack: &'a [u8],
    pub payload: &'a [u8],
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item<'a> {
    Header(Header),
    Event(RawEvent<'a>),
    Loss(Loss),
    /// No event after this one in the stream has an earlier timestamp.
    Sorted(u64),
}

impl Item<'_> {
    pub fn ticks(&self) -> u64 {
        match self {
            Self::Header(header) => header.start_ticks,
            Self::Event(event) => event.ticks,
            Self::Loss(loss) => loss.until,
            &Self::Sorted(ticks) => ticks,
        }
    }
}

#[derive(Default)]
pub struct Parser {
    kinds: FxHashMap<u32, Description>,
    stacks: Stacks,
    threads: Threads,
    latest: u64,
}

impl Parser {
    pub fn parse(&mut self, block: Block, mut out: impl FnMut(Item)) -> Result<(), Error> {
        let mut body = Cursor(block.body);
        match block.kind {
            BlockKind::Trace => out(Item::Header(Header::parse(block)?)),
            BlockKind::Events => self.events(block, &mut out)?,
            BlockKind::Metadata if block.v6 => {
                let _header = body.row()?;
                while !body.is_empty() {
                    self.kinds.extend([Description::parse_v6(body.row()?)?]);
                }
            }
            BlockKind::Metadata => {
                let mut records = Records::new(block)?;
                while let Some(payload) = records.advance()? {
                    self.kinds.extend([Description::parse(Cursor(payload))?]);
                }
            }
            BlockKind::Stacks => self.stacks.add(body)?,
            BlockKind::SequencePoint => self.sequence_point(block, &mut out)?,
            BlockKind::Threads => {
                while !body.is_empty() {
                    self.threads.describe(body.row()?)?;
                }
            }
            BlockKind::RemovedThreads => {
                while !body.is_empty() {
                    let thread = body.varint()?;
                    let sequence = body.varint32()?;
                    if let Some(loss) = self.threads.advance(thread, sequence, None, self.latest) {
                        out(Item::Loss(loss));
                    }
                    self.threads.remove(thread);
                }
            }
            BlockKind::Other | BlockKind::End => {}
        }
        Ok(())
    }

    fn events(&mut self, block: Block, out: &mut impl FnMut(Item)) -> Result<(), Error> {
        let mut records = Records::new(block)?;
        while let Some(payload) = records.advance()? {
            let record = &records.current;
            let &Description { kind, ref name, opcode } =
                self.kinds.get(&record.metadata).ok_or(Error::Malformed("an event has no description"))?;
            self.latest = self.latest.max(record.ticks);
            if let Some(loss) = self.threads.advance(record.capturing_thread, record.sequence, Some(kind), record.ticks)
            {
                out(Item::Loss(loss));
            }
            let thread = self.threads.os_id(record.thread);
            let stack = self.stacks.get(record.stack);
            out(Item::Event(RawEvent {
                kind,
                name,
                opcode,
                activity: record.activity,
                ticks: record.ticks,
                thread,
                stack,
                payload,
            }));
            if record.sorted {
                out(Item::Sorted(record.ticks));
            }
        }
        Ok(())
    }

    fn sequence_point(&mut self, block: Block, out: &mut impl FnMut(Item)) -> Result<(), Short> {
        const FORGET_THREADS: u32 = 1;
        const FORGET_METADATA: u32 = 2;
        let mut body = Cursor(block.body);
        let ticks = body.u64()?;
        let flags = if block.v6 { body.u32()? } else { 0 };
        for _ in 0..body.u32()? {
            let (thread, sequence) =
                if block.v6 { (body.varint()?, body.varint32()?) } else { (body.u64()?, body.u32()?) };
            if let Some(loss) = self.threads.advance(thread, sequence, None, ticks) {
                out(Item::Loss(loss));
            }
        }
        self.threads.passed_point(ticks);
        self.stacks.clear();
        if flags & FORGET_THREADS != 0 {
            self.threads.clear();
        }
        if flags & FORGET_METADATA != 0 {
            self.kinds.clear();
        }
        out(Item::Sorted(ticks));
        Ok(())
    }
}

#[derive(Default)]
struct Record {
    metadata: u32,
    sequence: u32,
    capturing_thread: u64,
    thread: u64,
    stack: u32,
    ticks: u64,
    activity: u128,
    sorted: bool,
    size: u32,
}

/// The records of one block. A compressed record leaves out the fields that the one before it had the same.
struct Records<'a> {
    body: Cursor<'a>,
    v6: bool,
    compressed: bool,
    current: Record,
}

impl<'a> Records<'a> {
    fn new(block: Block<'a>) -> Result<Self, Short> {
        let mut header = Cursor(block.body);
        let size = header.u16()?;
        let flags = header.u16()?;
        let body = Cursor(block.body.get(size.into()..).ok_or(Short)?);
        Ok(Self { body, v6: block.v6, compressed: flags & 1 != 0, current: Record::default() })
    }

    /// Moves to the next record and gives its payload.
    fn advance(&mut self) -> Result<Option<&'a [u8]>, Short> {
        match (self.body.is_empty(), self.compressed) {
            (true, _) => Ok(None),
            (false, true) => self.compressed().map(Some),
            (false, false) => self.plain().map(Some),
        }
    }

    fn compressed(&mut self) -> Result<&'a [u8], Short> {
        let body = &mut self.body;
        let record = &mut self.current;
        let flags = body.u8()?;
        if flags & 0x01 != 0 {
            record.metadata = body.varint32()?;
        }
        if flags & 0x02 != 0 {
            record.sequence = record.sequence.wrapping_add(body.varint32()?);
            record.capturing_thread = body.varint()?;
            let _processor = body.varint()?;
        }
        if self.v6 || record.metadata != 0 {
            record.sequence = record.sequence.wrapping_add(1);
        }
        if flags & 0x04 != 0 {
            record.thread = body.varint()?;
        }
        if flags & 0x08 != 0 {
            record.stack = body.varint32()?;
        }
        record.ticks = record.ticks.wrapping_add(body.varint()?);
        if !self.v6 {
            record.activity = if flags & 0x10 != 0 { u128::from_le_bytes(body.array()?) } else { record.activity };
            let _related_activity = body.take(if flags & 0x20 != 0 { 16 } else { 0 })?;
        } else if flags & 0x10 != 0 {
            let _labels = body.varint()?;
        }
        record.sorted = flags & 0x40 != 0;
        if flags & 0x80 != 0 {
            record.size = body.varint32()?;
        }
        body.take(record.size as usize)
    }

    fn plain(&mut self) -> Result<&'a [u8], Short> {
        const SORTED: u32 = 1 << 31;
        let length = self.body.u32()? as usize;
        let mut row = Cursor(self.body.take(length)?);
        if !self.v6 {
            self.body.take((length.next_multiple_of(4) - length).min(self.body.0.len()))?;
        }
        let metadata = row.u32()?;
        let sequence = row.u32()?;
        let thread = row.u64()?;
        let capturing_thread = row.u64()?;
        let _processor = row.u32()?;
        let stack = row.u32()?;
        let ticks = row.u64()?;
        let activity = if self.v6 { 0 } else { u128::from_le_bytes(row.array()?) };
        let _labels_or_related_activity = row.take(if self.v6 { 4 } else { 16 })?;
        let size = row.u32()?;
        let sorted = metadata & SORTED != 0;
        self.current = Record {
            metadata: metadata & !SORTED,
            sequence,
            capturing_thread,
            thread,
            stack,
            ticks,
            activity,
            sorted,
            size,
        };
        row.take(size as usize)
    }
}
