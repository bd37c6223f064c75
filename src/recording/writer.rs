//! Writes events as a `.cndr`, forward only, so that a pipe works and a kill leaves a readable file.

use std::io;
use std::sync::Arc;

use prost::Message;

use super::chunk::{MOST_RECORDS, write_lists};
use super::followed::Followed;
use super::frozen::Samples;
use super::records::{self, Live, Segment, Totals, WholeStack};
use super::tagged::Observations;
use super::{MAJOR, MINOR, chunk, end_chunk, header};
use crate::event::*;

pub const SEGMENT_LENGTH: Nanos = 60 * SECOND;

/// Where a recording's bytes go.
pub trait Store {
    /// Takes whole chunks, which reach as far as `clock`.
    fn append(&mut self, bytes: &[u8], clock: Nanos, is_last: bool) -> io::Result<()>;

    /// How much of the capture's time each write holds.
    fn interval(&self) -> Nanos {
        SECOND
    }

    /// Asked after each write, with the open segment's start. If so, the next write opens another.
    fn begins_segment(&mut self, start: Nanos, clock: Nanos) -> bool {
        clock >= start + SEGMENT_LENGTH
    }
}

#[cfg(any(test, feature = "unstable"))]
impl Store for &mut Vec<u8> {
    fn append(&mut self, bytes: &[u8], _: Nanos, _: bool) -> io::Result<()> {
        self.extend(bytes);
        Ok(())
    }
}

/// The definitions so far, each with the number of the last segment that has it.
struct Definitions<T>(Vec<(T, Option<u64>)>);

impl<T: Clone> Definitions<T> {
    /// Gives the definition if the segment lacks it, and notes that it has it now.
    fn needed(&mut self, index: usize, segment: u64) -> Option<T> {
        let (definition, written) = self.0.get_mut(index)?;
        (written.replace(segment) != Some(segment)).then(|| definition.clone())
    }
}

/// What the next flush writes.
#[derive(Default)]
struct Batch {
    types: Vec<(TypeId, Arc<str>)>,
    frames: Vec<(FrameId, Frame)>,
    stacks: Vec<WholeStack>,
    samples: Vec<Sample>,
    collections: Vec<Collection>,
    fates: Vec<Fates>,
    gaps: Vec<Gap>,
    statuses: Vec<Status>,
    usage: Vec<Usage>,
    mode: Option<Mode>,
    facts: Vec<Fact>,
    cpu: Vec<Sample>,
    marks: Vec<Mark>,
    retentions: Vec<Retention>,
    observations: Vec<Event>,
}

pub struct Writer<W> {
    out: W,
    bytes: Vec<u8>,
    types: Definitions<Arc<str>>,
    frames: Definitions<Frame>,
    stacks: Stacks,
    stacks_written: Definitions<()>,
    facts: Vec<Fact>,
    live: Followed,
    batch: Batch,
    /// The open segment's number and start, and the latest of everything else.
    segment: Segment,
    clock: Nanos,
    flushed: Option<Nanos>,
    /// Until the clock gets here, events only prepare the first segment.
    begin: Option<Nanos>,
}

impl<W: Store> Writer<W> {
    pub fn new(out: W) -> Self {
        let types = Definitions(Vec::new());
        let frames = Definitions(Vec::new());
        let stacks_written = Definitions(Vec::new());
        let (stacks, facts, live, batch, segment, flushed, begin) = Default::default();
        Self {
            out,
            bytes: header(MAJOR, MINOR),
            types,
            frames,
            stacks,
            stacks_written,
            facts,
            live,
            batch,
            segment,
            clock: 0,
            flushed,
            begin,
        }
    }

    /// Leaves out what comes before `start`, but for the samples that are still alive then.
    pub fn from(start: Nanos, out: W) -> Self {
        Self { begin: (start > 0).then_some(start), ..Self::new(out) }
    }

    pub fn has_written(&self) -> bool {
        self.flushed.is_some()
    }

    /// Bytes reach `out` when the clock has moved on by its interval, and at the end.
    pub fn push(&mut self, event: &Event) -> io::Result<()> {
        let Totals { samples, bytes, collections, events_lost } = &mut self.segment.before;
        match event {
            Event::Process(process) => self.segment.process = process.clone(),
            &Event::Mode(mode) => (self.segment.mode, self.batch.mode) = (Some(mode), Some(mode)),
            Event::Fact(fact) => {
                self.facts.push(fact.clone());
                self.batch.facts.push(fact.clone());
            }
            &Event::Begin(start) => self.begin = self.begin.max(Some(start)),
            Event::Type(_, name) => self.types.0.push((name.clone(), None)),
            Event::Stack(_, stack) => {
                self.stacks.push(stack);
                self.stacks_written.0.push(((), None));
            }
            Event::Frame(id, frame) => match self.frames.0.get_mut(id.index()) {
                Some(known) => {
                    *known = (frame.clone(), Some(self.segment.number));
                    self.batch.frames.push((*id, frame.clone()));
                }
                None => self.frames.0.push((frame.clone(), None)),
            },
            Event::Sample(sample) => {
                (*samples, *bytes) = (*samples + 1, *bytes + sample.weight);
                self.define(sample);
                self.live.add(*sample);
                self.batch.samples.push(*sample);
            }
            Event::Inherited(sample) => self.live.add(*sample),
            Event::Cpu(sample) => {
                self.define(sample);
                self.batch.cpu.push(*sample);
            }
            Event::Mark(mark) => self.batch.marks.push(mark.clone()),
            Event::Retention(retention) => self.batch.retentions.push(retention.clone()),
            Event::Collection(collection) => {
                collections[usize::from(collection.generation)] += 1;
                self.batch.collections.push(collection.clone());
            }
            Event::Fates(fates) => {
                self.live.apply(fates);
                self.batch.fates.push(fates.clone());
            }
            Event::Gap(gap) => {
                *events_lost += gap.events;
                self.batch.gaps.push(*gap);
            }
            Event::Status(status) => {
                self.segment.status = Some(*status);
                self.batch.statuses.push(*status);
            }
            Event::Usage(usage) => self.batch.usage.push(*usage),
            Event::Counted(_) | Event::Footprint(_) | Event::Loss(_) => self.batch.observations.push(event.clone()),
            &Event::Clock(time) => {
                self.clock = time;
                if let Some(start) = self.begin {
                    return self.skip(start);
                } else if self.flushed.is_none_or(|flushed| time >= flushed + self.out.interval()) {
                    return self.flush(None);
                }
            }
            Event::End(end) => return self.flush(Some(end)),
        }
        Ok(())
    }

    fn skip(&mut self, start: Nanos) -> io::Result<()> {
        // Readings are sums, so the last one before the start is what the later ones are measured from.
        self.batch = Batch { usage: self.batch.usage.pop().into_iter().collect(), ..Batch::default() };
        if self.clock < start {
            return Ok(());
        }
        (self.begin, self.clock, self.flushed) = (None, start, Some(start));
        self.next_segment()
    }

    /// Puts what a sample refers to into the batch, unless the segment has it already.
    fn define(&mut self, sample: &Sample) {
        let number = self.segment.number;
        self.batch.types.extend(self.types.needed(sample.ty.index(), number).map(|name| (sample.ty, name)));
        if let Some(id) = sample.stack.filter(|id| self.stacks_written.needed(id.index(), number).is_some()) {
            let frames = self.stacks.frames(Some(id));
            let needed = frames.iter().filter_map(|&frame| Some((frame, self.frames.needed(frame.index(), number)?)));
            self.batch.frames.extend(needed);
            self.batch.stacks.push(WholeStack { id, frames, truncated: self.stacks.is_truncated(id) });
        }
    }

    fn flush(&mut self, end: Option<&End>) -> io::Result<()> {
        if self.flushed.replace(self.clock).is_none() {
            let first = Segment { before: Totals::default(), status: None, ..self.segment.clone() };
            chunk::write(records::SEGMENT, &first, &mut self.bytes)?;
        }
        self.write_batch()?;
        match end {
            Some(&end) => self.bytes.extend(end_chunk(end)?),
            None => chunk::write(records::CLOCK, &self.clock, &mut self.bytes)?,
        }
        self.out.append(&std::mem::take(&mut self.bytes), self.clock, end.is_some())?;
        if end.is_none() && self.out.begins_segment(self.segment.start, self.clock) {
            self.next_segment()?;
        }
        Ok(())
    }

    fn write_batch(&mut self) -> io::Result<()> {
        let batch = std::mem::take(&mut self.batch);
        let out = &mut self.bytes;
        batch.mode.iter().try_for_each(|mode| chunk::write(records::MODE, mode, out))?;
        // Names can be 64 KB each.
        write_lists(records::TYPES, &batch.types, MOST_RECORDS / 8, out)?;
        write_lists(records::FRAMES, &batch.frames, MOST_RECORDS / 16, out)?;
        write_lists(records::STACKS, &batch.stacks, MOST_RECORDS / 2, out)?;
        write_lists(records::FACTS, &batch.facts, MOST_RECORDS / 16, out)?;
        write_lists(records::STATUSES, &batch.statuses, MOST_RECORDS, out)?;
        for (kind, samples) in [(records::SAMPLES, &batch.samples), (records::CPU, &batch.cpu)] {
            samples
                .chunks(16 * MOST_RECORDS)
                .try_for_each(|samples| chunk::write(kind, &Samples::pack(samples), out))?;
        }
        write_lists(records::MARKS, &batch.marks, MOST_RECORDS / 8, out)?;
        write_lists(records::RETENTION, &batch.retentions, 1, out)?;
        write_lists(records::COLLECTIONS, &batch.collections, MOST_RECORDS, out)?;
        // One collection in full mode can decide the fates of millions.
        let size = |fates: &Fates| fates.survived.len() + fates.tenured.len() + fates.died.len() + fates.unknown.len();
        let largest = batch.fates.iter().map(size).max().unwrap_or(0);
        write_lists(records::FATES, &batch.fates, ((4 << 20) / (largest + 1)).clamp(1, MOST_RECORDS), out)?;
        write_lists(records::GAPS, &batch.gaps, MOST_RECORDS, out)?;
        for events in batch.observations.chunks(MOST_RECORDS) {
            chunk::write_plain(records::OBSERVATIONS, Observations::of(events).encode_to_vec(), out)?;
        }
        write_lists(records::USAGE, &batch.usage, MOST_RECORDS, out)
    }

    fn next_segment(&mut self) -> io::Result<()> {
        (self.segment.number, self.segment.start) = (self.segment.number + 1, self.clock);
        chunk::write(records::SEGMENT, &self.segment, &mut self.bytes)?;
        let live = self.live.all().to_vec();
        live.iter().for_each(|(sample, _)| self.define(sample));
        let usage = std::mem::take(&mut self.batch.usage);
        self.write_batch()?;
        (self.batch.facts, self.batch.usage) = (self.facts.clone(), usage);
        live.chunks(16 * MOST_RECORDS).try_for_each(|live| {
            let samples = Samples::pack(live.iter().map(|live| &live.0));
            let stages = live.iter().map(|live| live.1).collect();
            chunk::write(records::LIVE, &Live { samples, stages }, &mut self.bytes)
        })
    }
}
