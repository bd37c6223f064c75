//! The records of chunk kinds 1 to 18, exactly as format 1.0 stored them.
//!
//! They are in bincode, which has no tags: a field or a variant is known by its place alone. So nothing here may be
//! added, removed or reordered. New facts go into new kinds of chunk, in [`super::tagged`].

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::records;
use crate::event;

/// A value that has a form in the file.
pub trait Stored: Sized {
    type Wire: Serialize + DeserializeOwned;

    fn to_wire(&self) -> Self::Wire;

    fn from_wire(wire: Self::Wire) -> Self;
}

macro_rules! stored_as_they_are {
    ($($plain:ty),*) => {$(
        impl Stored for $plain {
            type Wire = Self;

            fn to_wire(&self) -> Self {
                self.clone()
            }

            fn from_wire(wire: Self) -> Self {
                wire
            }
        }
    )*};
}

stored_as_they_are!(bool, u8, u32, u64, f64, [u64; 3], [u64; 5], String, Box<str>, Arc<str>, Samples);

macro_rules! stored_as_numbers {
    ($($id:ident: $number:ty),*) => {$(
        impl Stored for event::$id {
            type Wire = $number;

            fn to_wire(&self) -> $number {
                self.0
            }

            fn from_wire(wire: $number) -> Self {
                Self(wire)
            }
        }
    )*};
}

stored_as_numbers!(FrameId: u32, StackId: u32, TypeId: u32, SampleId: u64);

impl<T: Stored> Stored for Option<T> {
    type Wire = Option<T::Wire>;

    fn to_wire(&self) -> Self::Wire {
        self.as_ref().map(T::to_wire)
    }

    fn from_wire(wire: Self::Wire) -> Self {
        wire.map(T::from_wire)
    }
}

impl<T: Stored> Stored for Vec<T> {
    type Wire = Vec<T::Wire>;

    fn to_wire(&self) -> Self::Wire {
        self.iter().map(T::to_wire).collect()
    }

    fn from_wire(wire: Self::Wire) -> Self {
        wire.into_iter().map(T::from_wire).collect()
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    type Wire = (A::Wire, B::Wire);

    fn to_wire(&self) -> Self::Wire {
        (self.0.to_wire(), self.1.to_wire())
    }

    fn from_wire((first, second): Self::Wire) -> Self {
        (A::from_wire(first), B::from_wire(second))
    }
}

/// Declares each record's form in the file, and converts it field by field from and to the type of the same name.
macro_rules! frozen_records {
    ($($module:ident::$name:ident { $($field:ident: $wire:ty,)* })*) => {$(
        #[derive(Clone, Serialize, Deserialize)]
        pub struct $name {
            $($field: $wire,)*
        }

        impl Stored for $module::$name {
            type Wire = $name;

            fn to_wire(&self) -> $name {
                $name { $($field: self.$field.to_wire(),)* }
            }

            fn from_wire(wire: $name) -> Self {
                Self { $($field: Stored::from_wire(wire.$field),)* }
            }
        }
    )*};
}

frozen_records! {
    records::Segment {
        number: u64,
        start: u64,
        process: Process,
        mode: Option<Mode>,
        status: Option<Status>,
        before: Totals,
    }
    records::Totals { samples: u64, bytes: f64, collections: [u64; 3], events_lost: u64, }
    records::WholeStack { id: u32, frames: Vec<u32>, truncated: bool, }
    records::Live { samples: Samples, stages: Vec<u8>, }
    event::Process { pid: Option<u32>, name: Option<String>, runtime: Option<String>, started: Option<String>, }
    event::Frame { address: u64, symbol: Symbol, }
    event::SourceLine { file: Arc<str>, line: u32, }
    event::HeapSizes { size: [u64; 5], promoted: [u64; 5], }
    event::Collection {
        number: u32,
        generation: u8,
        reason: u32,
        background: bool,
        induced: bool,
        start: u64,
        end: u64,
        pause: Option<u64>,
        added_pause: u64,
        heap: Option<HeapSizes>,
        committed: Option<u64>,
    }
    event::Gap { start: u64, end: u64, cause: GapCause, events: u64, }
    event::Status { time: u64, sampling: bool, survivors: Survivors, budget: Option<f64>, }
    event::Usage {
        time: u64,
        resident: Option<u64>,
        target_cpu: Option<u64>,
        events: Option<u64>,
        streaming: Option<u64>,
        naming: u64,
        added_pause: u64,
        induced_pause: u64,
        own_cpu: Option<u64>,
        own_memory: Option<u64>,
    }
    event::End { time: u64, ending: Ending, }
    event::Mark { time: u64, name: Arc<str>, edge: Edge, activity: u64, }
    event::Link { kind: Holder, name: Arc<str>, repeats: bool, }
    event::Chain { links: Vec<Link>, samples: Vec<u64>, usual: bool, }
    event::Retention { time: u64, objects: Option<u64>, chains: Vec<Chain>, }
}

/// The same for enums. A variant that came after format 1.0 follows an `and`, with the one that stands in for it.
macro_rules! frozen_enums {
    ($($name:ident {
        $($variant:ident $(($value:ident: $plain:ty))? $({ $($field:ident: $wire:ty),* })?,)*
    } $(, and $later:ident as $stand_in:ident)*;)*) => {$(
        #[derive(Clone, Serialize, Deserialize)]
        pub enum $name {
            $($variant $(($plain))? $({ $($field: $wire),* })?,)*
        }

        impl Stored for event::$name {
            type Wire = $name;

            fn to_wire(&self) -> $name {
                match self {
                    $(Self::$variant $(($value))? $({ $($field),* })? =>
                        $name::$variant $(($value.to_wire()))? $({ $($field: $field.to_wire()),* })?,)*
                    $(Self::$later => $name::$stand_in,)*
                }
            }

            fn from_wire(wire: $name) -> Self {
                match wire {
                    $($name::$variant $(($value))? $({ $($field),* })? =>
                        Self::$variant $(($value))? $({ $($field: Stored::from_wire($field)),* })?,)*
                }
            }
        }
    )*};
}

frozen_enums! {
    Mode { Tick, Sampled, Full, };
    Heap { Small, Large, Pinned, };
    GapCause { Lost, Budget, Damage, };
    Edge { Instant, Start, Stop, };
    Holder { Static, Event, Timer, Stack, Handle, Finalizer, Object, Delegate, };
    Survivors { On, Declined, PauseTooLong(pause: u64), OverBudget, NotInTrace, };
    Fact { Launched, ValueType(name: Arc<str>), SourceLink { file: Arc<str>, url: Arc<str> }, };
    Symbol {
        Address,
        Module { module: Arc<str>, offset: Option<u64> },
        Method { method: Method, module: Option<Arc<str>>, source: Option<SourceLine> },
    };
    Ending {
        Stopped, TargetExited, TargetDied, CutOff, TargetOutOfMemory, OutputFailed,
    }, and TargetReplaced as TargetDied, and CaptureFailed as CutOff;
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Method {
    name: Arc<str>,
    signature: Box<str>,
}

impl Stored for Arc<event::Method> {
    type Wire = Method;

    fn to_wire(&self) -> Method {
        Method { name: self.name.clone(), signature: self.signature.clone() }
    }

    fn from_wire(Method { name, signature }: Method) -> Self {
        Arc::new(event::Method { name, signature })
    }
}

/// Its ids are stored as the steps between them, which are nearly all 1 and compress to almost nothing.
#[derive(Serialize, Deserialize)]
pub struct Fates {
    time: u64,
    survived: Vec<u64>,
    tenured: Vec<u64>,
    died: Vec<u64>,
    unknown: Vec<u64>,
    doubt_since: Option<u64>,
    full: bool,
}

impl Stored for event::Fates {
    type Wire = Fates;

    fn to_wire(&self) -> Fates {
        Fates {
            time: self.time,
            survived: to_steps(&self.survived),
            tenured: to_steps(&self.tenured),
            died: to_steps(&self.died),
            unknown: to_steps(&self.unknown),
            doubt_since: self.doubt_since,
            full: self.full,
        }
    }

    fn from_wire(wire: Fates) -> Self {
        Self {
            time: wire.time,
            survived: from_steps(wire.survived),
            tenured: from_steps(wire.tenured),
            died: from_steps(wire.died),
            unknown: from_steps(wire.unknown),
            doubt_since: wire.doubt_since,
            full: wire.full,
        }
    }
}

fn to_steps(ids: &[event::SampleId]) -> Vec<u64> {
    let mut last = 0;
    ids.iter().map(|id| id.0.wrapping_sub(std::mem::replace(&mut last, id.0))).collect()
}

fn from_steps(steps: Vec<u64>) -> Vec<event::SampleId> {
    let mut last = 0u64;
    let next = |step: u64| {
        last = last.wrapping_add(step);
        event::SampleId(last)
    };
    steps.into_iter().map(next).collect()
}

/// Samples by column, which compresses better than by row. Ids and times are steps from the sample before.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Samples {
    ids: Vec<u64>,
    times: Vec<i64>,
    threads: Vec<u64>,
    heaps: Vec<Heap>,
    sizes: Vec<u64>,
    weights: Vec<f64>,
    /// Zero for none, or else one more than the id.
    stacks: Vec<u32>,
    types: Vec<u32>,
}

impl Samples {
    pub fn pack<'a>(samples: impl IntoIterator<Item = &'a event::Sample>) -> Self {
        let mut columns = Self::default();
        let mut id = 0;
        let mut time = 0;
        for sample in samples {
            columns.ids.push(sample.id.0.wrapping_sub(id));
            columns.times.push(sample.time.wrapping_sub(time) as i64);
            columns.threads.push(sample.thread);
            columns.heaps.push(sample.heap.to_wire());
            columns.sizes.push(sample.size);
            columns.weights.push(sample.weight);
            columns.stacks.push(sample.stack.map_or(0, |stack| stack.0 + 1));
            columns.types.push(sample.ty.0);
            id = sample.id.0;
            time = sample.time;
        }
        columns
    }

    /// `None` if a column is too short.
    pub fn unpack(&self) -> Option<impl Iterator<Item = event::Sample>> {
        let Self { ids, times, threads, heaps, sizes, weights, stacks, types } = self;
        let lengths = [times.len(), threads.len(), heaps.len(), sizes.len(), weights.len(), stacks.len(), types.len()];
        let mut id = 0u64;
        let mut time = 0u64;
        let row = move |row: usize| {
            id = id.wrapping_add(ids[row]);
            time = time.wrapping_add_signed(times[row]);
            event::Sample {
                id: event::SampleId(id),
                time,
                thread: threads[row],
                heap: event::Heap::from_wire(heaps[row].clone()),
                size: sizes[row],
                weight: weights[row],
                stack: stacks[row].checked_sub(1).map(event::StackId),
                ty: event::TypeId(types[row]),
            }
        };
        lengths.iter().all(|&length| length >= ids.len()).then(|| (0..ids.len()).map(row))
    }
}
