//! The chunk kinds from 19 on. They are protocol buffers, so each can gain fields that an older reader passes over.

use prost::{Enumeration, Message};

use crate::event::{self, Event, MAX_TIME};

/// What a capture observes beside its samples. Each list is in order of time.
#[derive(Message)]
pub struct Observations {
    #[prost(message, repeated, tag = "1")]
    counted: Vec<Counted>,
    #[prost(message, repeated, tag = "2")]
    footprints: Vec<Footprint>,
    #[prost(message, repeated, tag = "3")]
    losses: Vec<Loss>,
    /// Says more exactly how the End chunk that follows came about.
    #[prost(enumeration = "Ending", optional, tag = "4")]
    ending: Option<i32>,
}

#[derive(Message)]
struct Counted {
    #[prost(uint64, tag = "1")]
    start: u64,
    #[prost(uint64, tag = "2")]
    length: u64,
    #[prost(uint64, tag = "3")]
    bytes: u64,
    #[prost(bool, tag = "4")]
    is_lower_bound: bool,
}

#[derive(Message)]
struct Footprint {
    #[prost(uint64, tag = "1")]
    time: u64,
    #[prost(uint64, optional, tag = "2")]
    threads: Option<u64>,
    #[prost(uint64, optional, tag = "3")]
    private_bytes: Option<u64>,
    #[prost(sint64, tag = "4")]
    assemblies: i64,
}

#[derive(Message)]
struct Loss {
    #[prost(uint64, tag = "1")]
    time: u64,
    /// A place in [`LOSS_CAUSES`].
    #[prost(uint32, tag = "2")]
    cause: u32,
    #[prost(uint32, tag = "3")]
    events: u32,
}

/// Only ever added to, at the end.
const LOSS_CAUSES: [event::LossCause; 6] = [
    event::LossCause::BufferFull,
    event::LossCause::Refused,
    event::LossCause::Undecodable,
    event::LossCause::CinderBehind,
    event::LossCause::OutputStalled,
    event::LossCause::Names,
];

#[derive(Clone, Copy, Debug, Enumeration)]
enum Ending {
    TargetReplaced = 0,
    CaptureFailed = 1,
}

impl Observations {
    /// No real chunk is near this size, and a larger one could unpack to gigabytes.
    pub const MOST_BYTES: usize = 1 << 20;

    /// Takes the events that belong here, and passes over the rest.
    pub fn of<'a>(events: impl IntoIterator<Item = &'a Event>) -> Self {
        let mut all = Self::default();
        for event in events {
            match *event {
                Event::Counted(event::Counted { start, end, bytes, is_lower_bound }) => {
                    all.counted.push(Counted { start, length: end - start, bytes, is_lower_bound });
                }
                Event::Footprint(event::Footprint { time, threads, private_bytes, assemblies }) => {
                    all.footprints.push(Footprint { time, threads, private_bytes, assemblies });
                }
                Event::Loss(event::Loss { time, cause, events }) => {
                    let cause = LOSS_CAUSES.iter().take_while(|&&other| other != cause).count() as u32;
                    all.losses.push(Loss { time, cause, events: events.try_into().unwrap_or(u32::MAX) });
                }
                _ => {}
            }
        }
        all
    }

    /// `None` for an ending that the End chunk says in full.
    pub fn of_ending(ending: event::Ending) -> Option<Self> {
        let ending = match ending {
            event::Ending::TargetReplaced => Ending::TargetReplaced,
            event::Ending::CaptureFailed => Ending::CaptureFailed,
            _ => return None,
        };
        Some(Self { ending: Some(ending.into()), ..Self::default() })
    }

    pub fn exact_ending(&self) -> Option<event::Ending> {
        Some(match Ending::try_from(self.ending?).ok()? {
            Ending::TargetReplaced => event::Ending::TargetReplaced,
            Ending::CaptureFailed => event::Ending::CaptureFailed,
        })
    }

    /// `None` if a time is impossible.
    pub fn events(&self) -> Option<Vec<Event>> {
        let possible = |time: u64| (time <= MAX_TIME).then_some(time);
        let mut events = Vec::new();
        for &Counted { start, length, bytes, is_lower_bound } in &self.counted {
            let end = possible(start.saturating_add(length))?;
            events.push(Event::Counted(event::Counted { start, end, bytes, is_lower_bound }));
        }
        for &Footprint { time, threads, private_bytes, assemblies } in &self.footprints {
            let time = possible(time)?;
            events.push(Event::Footprint(event::Footprint { time, threads, private_bytes, assemblies }));
        }
        for loss in &self.losses {
            // A cause from a later version leaves its gap unexplained, and no more.
            if let Some(&cause) = LOSS_CAUSES.get(loss.cause as usize) {
                events.push(Event::Loss(event::Loss { time: possible(loss.time)?, cause, events: loss.events.into() }));
            }
        }
        Some(events)
    }
}
