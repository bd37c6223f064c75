//! Reads a `.cndr` from bytes as they come. Damage costs the rest of its segment, and is reported as a gap.

use std::sync::Arc;

use prost::Message;
use rustc_hash::FxHashMap;

use super::chunk::{self, Chunk, Found};
use super::frozen::{Samples, Stored};
use super::records::{self, Live, Segment, WholeStack};
use super::tagged::Observations;
use super::{Error, HEADER_SIZE, MAJOR, header};
use crate::event::*;

/// A whole file inflates to at most this many times its size, and one chunk more. Real ones stay far below.
const MOST_INFLATION: i64 = 250;

#[derive(Default)]
pub struct Reader {
    buffer: Vec<u8>,
    /// The bytes that the chunks so far inflate to, past what their size allows.
    inflated: i64,
    past_header: bool,
    stream: Stream,
}

impl Reader {
    pub fn push(&mut self, bytes: &[u8], out: &mut Vec<Event>) -> Result<(), Error> {
        self.buffer.extend_from_slice(bytes);
        let mut rest = self.buffer.as_slice();
        if !self.past_header {
            let Some(found) = rest.split_off(..HEADER_SIZE) else { return Ok(()) };
            let [major, minor] = [8, 10].map(|at| u16::from_le_bytes([found[at], found[at + 1]]));
            if found != header(major, minor) {
                out.push(Event::Gap(Gap { start: 0, end: 0, cause: GapCause::Damage, events: 0 }));
            } else if major > MAJOR {
                return Err(Error::Newer(major));
            }
            self.past_header = true;
        }
        while !self.stream.ended {
            let (intact, size) = match chunk::find(rest) {
                Found::NeedMore => break,
                Found::Damage(size) => (false, size),
                Found::Chunk(chunk, size) => {
                    self.inflated += chunk.plain_size as i64 - MOST_INFLATION * size as i64;
                    if self.inflated > chunk::MAX_PAYLOAD as i64 {
                        return Err(Error::Inflated);
                    }
                    (self.stream.chunk(&chunk, out).is_some(), size)
                }
            };
            self.stream.damaged |= !intact;
            rest = &rest[size..];
        }
        self.buffer.drain(..self.buffer.len() - if self.stream.ended { 0 } else { rest.len() });
        Ok(())
    }

    pub fn finish(mut self, out: &mut Vec<Event>) {
        if !self.stream.ended {
            self.stream.end(End { time: self.stream.clock, ending: Ending::CutOff }, out);
        }
    }
}

/// Turns intact chunks into events. Where parts of a file are missing its ids have holes, so all are numbered afresh.
#[derive(Default)]
struct Stream {
    types: FxHashMap<TypeId, TypeId>,
    frames: FxHashMap<FrameId, (FrameId, Frame)>,
    stacks: FxHashMap<StackId, StackId>,
    interner: Interner,
    /// Runs of samples whose ids follow each other: the first id in the file, the first id given out, and the length.
    runs: Vec<(u64, u64, u64)>,
    /// For each sample given out, whether it has no final fate yet.
    open: Vec<bool>,
    segment: Option<Segment>,
    clock: Nanos,
    /// Chunks are passed over until the next segment.
    damaged: bool,
    /// The open segment follows a missing stretch, so its live samples are news. Holds those that it has confirmed.
    recovering: Option<Vec<SampleId>>,
    /// For an ending that the End chunk has no word for.
    exact_ending: Option<Ending>,
    ended: bool,
}

impl Stream {
    /// `None` for a chunk whose CRC is right but whose contents make no sense.
    fn chunk(&mut self, chunk: &Chunk, out: &mut Vec<Event>) -> Option<()> {
        match chunk.kind {
            records::SEGMENT => return self.segment(chunk.decode()?, out),
            records::END => {
                self.end(chunk.decode().filter(|end: &End| end.time <= MAX_TIME)?, out);
                return Some(());
            }
            _ if self.damaged => return Some(()),
            records::TYPES | records::FRAMES | records::STACKS | records::LIVE => self.segment.as_ref().map(drop)?,
            records::SAMPLES..=records::OBSERVATIONS => {
                self.segment.as_ref().map(drop).map(|()| self.recovered(out))?
            }
            _ => {}
        }
        match chunk.kind {
            records::TYPES => {
                for (id, name) in chunk.list::<(TypeId, Arc<str>)>()? {
                    let new = TypeId(self.types.len() as u32);
                    if *self.types.entry(id).or_insert(new) == new {
                        out.push(Event::Type(new, name));
                    }
                }
            }
            records::FRAMES => chunk.list()?.into_iter().for_each(|(id, frame)| self.frame(id, frame, out)),
            records::STACKS => chunk.list()?.into_iter().try_for_each(|stack| self.stack(stack, out))?,
            records::LIVE if self.recovering.is_some() => self.live(&chunk.decode()?, out)?,
            records::SAMPLES => {
                for sample in chunk.decode::<Samples>()?.unpack()? {
                    out.push(Event::Sample(self.sample(sample)?));
                }
            }
            records::CPU => {
                for sample in chunk.decode::<Samples>()?.unpack()? {
                    out.push(Event::Cpu(self.resolve(sample)?));
                }
            }
            records::FACTS => list(chunk, Event::Fact, |_| true, out)?,
            records::MARKS => list(chunk, Event::Mark, |mark| mark.time <= MAX_TIME, out)?,
            records::RETENTION => {
                for mut retention in chunk.list::<Retention>()? {
                    retention.chains.iter_mut().for_each(|chain| self.keep_known(&mut chain.samples));
                    out.push(Event::Retention(retention));
                }
            }
            records::FATES => chunk.list()?.into_iter().try_for_each(|fates| self.fates(fates, out))?,
            records::COLLECTIONS => list(
                chunk,
                Event::Collection,
                |gc| gc.start <= gc.end && gc.end <= MAX_TIME && gc.generation <= 2,
                out,
            )?,
            records::GAPS => list(
                chunk,
                Event::Gap,
                |gap| gap.start <= gap.end && gap.end <= MAX_TIME && gap.events <= u32::MAX.into(),
                out,
            )?,
            records::STATUSES => list(chunk, Event::Status, |status| status.time <= MAX_TIME, out)?,
            records::USAGE => list(chunk, Event::Usage, |usage| usage.time <= MAX_TIME, out)?,
            records::OBSERVATIONS if chunk.plain_size > Observations::MOST_BYTES => return None,
            records::OBSERVATIONS => {
                let observations = Observations::decode(&*chunk.plain()?).ok()?;
                self.exact_ending = observations.exact_ending();
                out.extend(observations.events()?);
            }
            records::MODE => out.push(Event::Mode(chunk.decode()?)),
            records::CLOCK => {
                self.clock = self.clock.max(chunk.decode().filter(|&time| time <= MAX_TIME)?);
                out.push(Event::Clock(self.clock));
            }
            _ => {}
        }
        Some(())
    }

    fn segment(&mut self, segment: Segment, out: &mut Vec<Event>) -> Option<()> {
        if segment.start > MAX_TIME || self.segment.as_ref().is_some_and(|open| open.number >= segment.number) {
            return None;
        }
        let expected = self.segment.as_ref().map_or(0, |open| open.number + 1);
        if self.segment.is_none() {
            out.push(Event::Process(segment.process.clone()));
        }
        if self.damaged || segment.number != expected {
            // A file that opens cleanly on a later segment was trimmed.
            if std::mem::take(&mut self.damaged) || expected > 0 {
                self.gap(segment.start, out);
            } else {
                self.clock = segment.start;
                out.push(Event::Begin(segment.start));
            }
            out.extend(segment.mode.map(Event::Mode));
            out.extend(segment.status.map(|status| Event::Status(Status { time: self.clock, ..status })));
            self.recovering = Some(Vec::new());
        }
        self.segment = Some(segment);
        Some(())
    }

    fn gap(&mut self, until: Nanos, out: &mut Vec<Event>) {
        out.push(Event::Gap(Gap { start: self.clock, end: until.max(self.clock), cause: GapCause::Damage, events: 0 }));
        self.clock = self.clock.max(until);
    }

    fn end(&mut self, end: End, out: &mut Vec<Event>) {
        if self.damaged {
            self.gap(end.time, out);
            self.recovering = Some(Vec::new());
        }
        self.recovered(out);
        self.ended = true;
        out.push(Event::End(End { ending: self.exact_ending.unwrap_or(end.ending), ..end }));
    }

    fn frame(&mut self, id: FrameId, frame: Frame, out: &mut Vec<Event>) {
        let new = FrameId(self.frames.len() as u32);
        let (id, known) = self.frames.entry(id).or_insert_with(|| (new, frame.clone()));
        if *id == new || *known != frame {
            *known = frame.clone();
            out.push(Event::Frame(*id, frame));
        }
    }

    fn stack(&mut self, WholeStack { id, frames, truncated }: WholeStack, out: &mut Vec<Event>) -> Option<()> {
        if !self.stacks.contains_key(&id) {
            (1..=MAX_STACK_DEPTH).contains(&frames.len()).then_some(())?;
            let words = frames.iter().rev().map(|frame| Some(self.frames.get(frame)?.0.0.to_le_bytes()));
            let words = words.collect::<Option<Vec<_>>>()?;
            let (given, new) = self.interner.intern(&words, truncated, |&word| FrameId(u32::from_le_bytes(word)));
            self.stacks.insert(id, given);
            out.extend(new.map(|stack| Event::Stack(given, stack)));
        }
        Some(())
    }

    fn resolve(&self, sample: Sample) -> Option<Sample> {
        let stack = match sample.stack {
            Some(stack) => Some(*self.stacks.get(&stack)?),
            None => None,
        };
        let plausible = sample.time <= MAX_TIME && (0.0..=Sample::MAX_WEIGHT).contains(&sample.weight);
        plausible.then_some(Sample { stack, ty: *self.types.get(&sample.ty)?, ..sample })
    }

    fn sample(&mut self, sample: Sample) -> Option<Sample> {
        let sample = self.resolve(sample).filter(|sample| sample.id.0 < u64::MAX)?;
        let id = self.open.len() as u64;
        match self.runs.last_mut() {
            Some(run) if run.0 + run.2 > sample.id.0 => return None,
            Some(run) if run.0 + run.2 == sample.id.0 => run.2 += 1,
            _ => self.runs.push((sample.id.0, id, 1)),
        }
        self.open.push(true);
        Some(Sample { id: SampleId(id), ..sample })
    }

    fn keep_known(&self, ids: &mut Vec<SampleId>) {
        ids.retain_mut(|id| self.known(*id).map(|known| *id = known).is_some());
    }

    fn known(&self, id: SampleId) -> Option<SampleId> {
        let &(first, given, length) = self.runs[..self.runs.partition_point(|run| run.0 <= id.0)].last()?;
        (id.0 - first < length).then(|| SampleId(given + (id.0 - first)))
    }

    fn fates(&mut self, mut fates: Fates, out: &mut Vec<Event>) -> Option<()> {
        Some(fates.time).filter(|&time| time <= MAX_TIME)?;
        for ids in [&mut fates.survived, &mut fates.tenured, &mut fates.died, &mut fates.unknown] {
            self.keep_known(ids);
        }
        fates.died.iter().chain(&fates.unknown).for_each(|id| self.open[id.index()] = false);
        out.push(Event::Fates(fates));
        Some(())
    }

    fn live(&mut self, live: &Live, out: &mut Vec<Event>) -> Option<()> {
        let mut fates = Fates { time: self.clock, ..Fates::default() };
        for (sample, &stage) in live.samples.unpack()?.zip(&live.stages) {
            let id = match self.known(sample.id) {
                Some(id) => id,
                None => self.sample(sample).inspect(|&sample| out.push(Event::Inherited(sample)))?.id,
            };
            self.recovering.as_mut()?.push(id);
            if stage >= 1 {
                fates.survived.push(id);
            }
            if stage >= 2 {
                fates.tenured.push(id);
            }
        }
        out.push(Event::Fates(fates));
        Some(())
    }

    /// Samples that were open before a missing stretch, and are not live after it, met a fate that is unknown.
    fn recovered(&mut self, out: &mut Vec<Event>) {
        let Some(confirmed) = self.recovering.take() else { return };
        confirmed.iter().for_each(|id| self.open[id.index()] = false);
        let open = self.open.iter_mut().zip(0..).filter_map(|(open, id)| std::mem::take(open).then_some(SampleId(id)));
        let unknown = open.collect();
        confirmed.iter().for_each(|id| self.open[id.index()] = true);
        out.push(Event::Fates(Fates { time: self.clock, unknown, ..Fates::default() }));
    }
}

fn list<T: Stored>(chunk: &Chunk, event: fn(T) -> Event, valid: fn(&T) -> bool, out: &mut Vec<Event>) -> Option<()> {
    let records = chunk.list::<T>().filter(|records| records.iter().all(valid))?;
    out.extend(records.into_iter().map(event));
    Some(())
}
