//! Hands events to the sink on a thread of its own, so that decoding goes on whatever the sink does.
//!
//! The budget is steered by what the decoder sees, so the decoder must never wait. When the sink falls too far behind,
//! the outbox stalls: it keeps only what later events depend on, which is bounded, and counts the rest as lost.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use super::{Remote, Sink, StopOnDrop};
use crate::event::{Event, Fates, Gap, GapCause, Loss, LossCause, Nanos, Status};

pub struct Outbox {
    batches: Sender<Vec<Event>>,
    waiting: Arc<AtomicUsize>,
    stall: Option<Stall>,
}

#[derive(Default)]
struct Stall {
    since: Nanos,
    lost: u64,
    kept: Vec<Event>,
    status: Option<Status>,
}

fn memory(batch: &Vec<Event>) -> usize {
    let beside = |event: &Event| match event {
        Event::Stack(_, stack) => size_of_val(&*stack.own),
        Event::Fates(Fates { survived, tenured, died, unknown, .. }) => {
            [survived, tenured, died, unknown].iter().map(|ids| size_of_val(&***ids)).sum()
        }
        _ => 0,
    };
    batch.capacity() * size_of::<Event>() + batch.iter().map(beside).sum::<usize>()
}

impl Outbox {
    /// The thread ends with the outbox or at the sink's first error, and stops the capture either way.
    pub fn start(mut sink: Sink, remote: Remote) -> (Self, JoinHandle<io::Result<()>>) {
        let (batches, receiver) = mpsc::channel::<Vec<Event>>();
        let waiting = Arc::<AtomicUsize>::default();
        let still_waiting = waiting.clone();
        let writer = thread::spawn(move || {
            let _stop = StopOnDrop(remote);
            for batch in receiver {
                let size = memory(&batch);
                sink(batch)?;
                still_waiting.fetch_sub(size, Relaxed);
            }
            Ok(())
        });
        (Self { batches, waiting, stall: None }, writer)
    }

    /// Begins a stall at `now` if over `limit` bytes are waiting, or ends one if under half are. While this gives true,
    /// no sample may be sent, since their ids can have no holes.
    pub fn is_stalled(&mut self, limit: usize, now: Nanos) -> bool {
        let waiting = self.waiting.load(Relaxed);
        if waiting > limit {
            self.stall.get_or_insert_with(|| Stall { since: now, ..Stall::default() });
        } else if waiting <= limit / 2 {
            self.end_stall(now);
        }
        self.stall.is_some()
    }

    /// `shed` is how many events were left out of the batch because of a stall.
    pub fn send(&mut self, mut batch: Vec<Event>, shed: u64) {
        let Some(stall) = &mut self.stall else {
            batch.shrink_to_fit();
            self.waiting.fetch_add(memory(&batch), Relaxed);
            _ = self.batches.send(batch);
            return;
        };
        stall.lost += shed;
        for event in batch {
            match event {
                Event::Status(status) => stall.status = Some(status),
                Event::Gap(gap) => stall.lost += gap.events,
                Event::Collection(_) => stall.lost += 1,
                Event::Clock(_) | Event::Usage(_) | Event::Footprint(_) | Event::Counted(_) | Event::Loss(_) => {}
                // There are no new samples, and each old one changes at most three times.
                Event::Fates(Fates { ref survived, ref tenured, ref died, ref unknown, .. })
                    if [survived, tenured, died, unknown].iter().all(|ids| ids.is_empty()) => {}
                event => stall.kept.push(event),
            }
        }
    }

    pub fn end_stall(&mut self, now: Nanos) {
        let Some(Stall { since, lost, mut kept, status }) = self.stall.take() else { return };
        let events = lost.min(u32::MAX.into());
        kept.extend(status.map(Event::Status));
        kept.push(Event::Gap(Gap { start: since, end: now.max(since), cause: GapCause::Lost, events }));
        kept.push(Event::Loss(Loss { time: now, cause: LossCause::OutputStalled, events }));
        self.send(kept, 0);
    }
}
