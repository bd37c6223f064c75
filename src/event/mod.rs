//! The vocabulary that capture, recordings and the model share.
//!
//! In a stream of events, ids are dense and start at zero, and each is defined before its first use.
//! How events are stored is `recording`'s business, so a change here never changes a file.

mod code;
mod file_names;
mod heap;
mod notes;
mod session;
#[cfg(test)]
pub mod simulation;
mod stacks;

use std::sync::Arc;

pub use code::{Frame, Method, Rung, SourceLine, Symbol};
pub use file_names::{file_name, module_name, program_name};
pub use heap::{Collection, Counted, Fates, Heap, HeapSizes, Sample};
pub use notes::{Chain, Edge, Fact, Holder, Link, Mark, Retention};
pub use session::{End, Ending, Footprint, Gap, GapCause, Loss, LossCause, Mode, Process, Status, Survivors, Usage};
pub use stacks::{Interner, Stack, Stacks, Visit};

/// Nanoseconds: a span, or a moment counted from the start of the capture.
pub type Nanos = u64;
pub const MILLISECOND: Nanos = 1_000_000;
pub const SECOND: Nanos = 1_000_000_000;
/// The longest capture that Cinder reads. A later timestamp is taken for a lie.
pub const MAX_TIME: Nanos = 400 * 24 * 3600 * SECOND;
/// The most frames in one stack. The runtime itself stops at 100.
pub const MAX_STACK_DEPTH: usize = 4096;
/// The mean distance between the runtime's samples, in allocated bytes.
pub const SAMPLE_DISTANCE: f64 = 102_400.0;

pub fn seconds(time: Nanos) -> f64 {
    time as f64 / SECOND as f64
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident($int:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub $int);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// One code address during one method's tenancy of it.
    FrameId(u32);
    StackId(u32);
    TypeId(u32);
    SampleId(u64);
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Process(Process),
    Mode(Mode),
    Fact(Fact),
    /// What came before this time was left out on purpose.
    Begin(Nanos),
    Type(TypeId, Arc<str>),
    /// Defines a frame, or replaces its definition when its name or line comes late.
    Frame(FrameId, Frame),
    Stack(StackId, Stack),
    Sample(Sample),
    /// A sample from a part of the recording that is missing, known only because it was still alive afterwards.
    Inherited(Sample),
    /// A thread was found running managed code. The weight is nanoseconds, and the id means nothing.
    Cpu(Sample),
    Mark(Mark),
    Retention(Retention),
    Collection(Collection),
    Fates(Fates),
    Counted(Counted),
    Gap(Gap),
    Loss(Loss),
    Status(Status),
    Usage(Usage),
    Footprint(Footprint),
    /// The capture has reached this time, whether or not anything happened.
    Clock(Nanos),
    End(End),
}
