//! What a capture notes beside allocations: facts about the program, its own marks, and what holds its objects.

use std::sync::Arc;

use super::{Nanos, SampleId};

/// Something that is true of the whole capture.
#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    /// The capture began before the program's first allocation.
    Launched,
    /// Objects of this type are boxes. Only full mode can tell.
    ValueType(Arc<str>),
    SourceLink {
        file: Arc<str>,
        url: Arc<str>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    Instant,
    Start,
    Stop,
}

/// One of the program's own EventSource events. Its payload is never kept.
#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    pub time: Nanos,
    /// Without its `Start` or `Stop`.
    pub name: Arc<str>,
    pub edge: Edge,
    /// The same for a start and its stop.
    pub activity: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    Static,
    Event,
    Timer,
    Stack,
    Handle,
    Finalizer,
    Object,
    Delegate,
}

impl Holder {
    pub fn name(self) -> &'static str {
        match self {
            Self::Static => "static field",
            Self::Event => "event",
            Self::Timer => "timer",
            Self::Stack => "stack",
            Self::Handle => "handle",
            Self::Finalizer => "finalizer queue",
            Self::Object => "object",
            Self::Delegate => "delegate",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub kind: Holder,
    /// A field's name, or a type's.
    pub name: Arc<str>,
    /// The way passes through this type more than once, as in a linked list.
    pub repeats: bool,
}

/// The shortest way from a root to some objects.
#[derive(Clone, Debug, PartialEq)]
pub struct Chain {
    /// Root first. The last is the objects' own type.
    pub links: Vec<Link>,
    pub samples: Vec<SampleId>,
    /// It holds more of its type's bytes than any other chain, sampled or not.
    pub usual: bool,
}

/// What is kept of a snapshot of the heap.
#[derive(Clone, Debug, PartialEq)]
pub struct Retention {
    pub time: Nanos,
    /// Unknown when the snapshot did not arrive whole, and then there are no chains.
    pub objects: Option<u64>,
    pub chains: Vec<Chain>,
}
