//! Merges the blocks of one or more sessions by timestamp.
//!
//! The runtime orders events only within a thread, and each session has its own stream. Nearly all that follows depends
//! on the true order: an object's sample must come before the collection that moves it, and a method's load before its
//! frames. So events are held, and released up to a moment by which everything earlier must have come. A file says
//! which moment that is. Live sessions are quiet for too long to wait for, so there it is a fixed time behind the clock.

use rustc_hash::FxHashMap;

use super::interpreter::{Input, Role, StreamInfo, Switch};
use super::losses::{Reach, Traffic};
use super::marks::Marks;
use super::nettrace::{Block, Error, Header, Item, Parser, Provider};
use super::order::Order;
use super::payload;
use crate::event::{LossCause, MAX_TIME, Nanos, SECOND};

/// A stream that never says what is sorted is released anyway once this much is held.
const MOST_HELD: usize = 256 << 20;

/// How far one session has got.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    /// Nothing earlier is still to come.
    pub sorted: Nanos,
    pub latest: Nanos,
    pub latest_sample: Nanos,
    /// The earliest event in the latest block.
    pub block_start: Option<Nanos>,
}

#[derive(Default)]
struct Session {
    parser: Parser,
    progress: Progress,
    traffic: Traffic,
}

#[derive(Default)]
pub struct Merger {
    /// When the block in hand arrived, in a live capture.
    pub arrival: Nanos,
    /// Lowers [`MOST_HELD`], where memory is short.
    pub most_held: Option<usize>,
    /// The first session's, which sets time zero for all.
    pub header: Option<Header>,
    sessions: FxHashMap<u32, Session>,
    order: Order<Input>,
    marks: Marks,
}

impl Merger {
    /// `arrived` sees each event and loss at once, with its time and the size of a pointer. A snapshot's are not held.
    pub fn block(
        &mut self,
        source: StreamInfo,
        block: Block,
        mut arrived: impl FnMut(Nanos, &Item, usize),
    ) -> Result<Progress, Error> {
        let Session { parser, progress, traffic } = self.sessions.entry(source.number).or_default();
        progress.block_start = None;
        let mut take = |item: Item| {
            if let Item::Header(header) = &item {
                self.header.get_or_insert_with(|| header.clone());
            }
            let header = self.header.as_ref().ok_or(Error::Malformed("it has events before its header"))?;
            let time = time_of(header, item.ticks())?;
            let pointer_size = header.pointer_size;
            arrived(time, &item, pointer_size);
            match item {
                Item::Header(_) => progress.latest = time,
                Item::Sorted(_) => progress.sorted = progress.sorted.max(time),
                _ if source.role == Role::Snapshot => {}
                Item::Loss(loss) => {
                    let since = time_of(header, loss.since)?;
                    let cause = traffic.cause(since, source.buffer_bytes().is_some());
                    let reach = traffic.reach(&loss, since, cause);
                    let loss = Input::Loss { source, since, events: loss.events, cause, reach };
                    self.order.hold(time, loss, &[], &[]);
                }
                Item::Event(event) => {
                    traffic.note(time, &event);
                    if let Some(buffer) = source.buffer_bytes() {
                        traffic.weigh(self.arrival, &event, buffer);
                    }
                    progress.latest = progress.latest.max(time);
                    progress.block_start = Some(progress.block_start.map_or(time, |start| start.min(time)));
                    if event.kind.provider == Provider::Program {
                        if let Some(mark) = self.marks.of(time, &event) {
                            self.order.hold(time, Input::Mark(source, mark.into()), &[], &[]);
                        }
                        return Ok(());
                    }
                    let mut stack = if event.kind.provider == Provider::Cpu { event.stack } else { &[] };
                    if payload::is_allocation(event.kind) {
                        (stack, progress.latest_sample) = (event.stack, progress.latest_sample.max(time));
                    }
                    let input = Input::Event { source, kind: event.kind, thread: event.thread, pointer_size };
                    self.order.hold(time, input, event.payload, stack);
                }
            }
            Ok(())
        };
        let mut taken = Ok(());
        parser.parse(block, |item| {
            if taken.is_ok() {
                taken = take(item);
            }
        })?;
        taken.map(|()| *progress)
    }

    pub fn close(&mut self, source: StreamInfo) -> Progress {
        self.sessions.remove(&source.number).map(|session| session.progress).unwrap_or_default()
    }

    /// A block of `source` was thrown away. The sequence numbers will tell how many events it had.
    pub fn dropped(&mut self, source: StreamInfo) {
        let session = self.sessions.entry(source.number).or_default();
        session.traffic.is_dropping = true;
        let since = session.progress.sorted;
        let cause = Some(LossCause::CinderBehind);
        self.order.hold(since, Input::Loss { source, since, events: 0, cause, reach: Reach::Collections }, &[], &[]);
    }

    pub fn switch(&mut self, time: Nanos, switch: Switch) {
        self.order.hold(time, Input::Switch(switch), &[], &[]);
    }

    /// Gives `out` the time, input, payload and stack of everything up to `until`, in order.
    pub fn release(&mut self, until: Nanos, out: impl FnMut(Nanos, Input, &[u8], &[u8])) {
        let most_held = self.most_held.map_or(MOST_HELD, |most| most.min(MOST_HELD));
        self.order.release(if self.order.memory() > most_held { Nanos::MAX } else { until }, out);
    }
}

fn time_of(header: &Header, ticks: u64) -> Result<Nanos, Error> {
    let ticks = ticks.saturating_sub(header.start_ticks);
    let time = match header.ticks_per_second {
        SECOND => ticks.into(),
        rate => u128::from(ticks) * u128::from(SECOND) / u128::from(rate),
    };
    if time > MAX_TIME.into() {
        return Err(Error::Malformed("a timestamp is more than 400 days after its start"));
    }
    Ok(time as Nanos)
}
