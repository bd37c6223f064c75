//! The capture itself: its target, what it could and could not see, what it cost and how it ended.

use super::Nanos;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Process {
    pub pid: Option<u32>,
    /// The entry assembly. Arguments can hold secrets and are never kept.
    pub name: Option<String>,
    pub runtime: Option<String>,
    /// When the capture began, in RFC 3339.
    pub started: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Tick,
    Sampled,
    /// Every object.
    Full,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Tick => "tick",
            Self::Sampled => "sampled",
            Self::Full => "full",
        }
    }

    /// The runtime's name for the event that the samples come from.
    pub fn source(self) -> &'static str {
        match self {
            Self::Tick => "AllocationTick",
            Self::Sampled => "AllocationSampled",
            Self::Full => "every object",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapCause {
    /// Some events were dropped, by the runtime or by Cinder. Others from the same span may be present.
    Lost,
    /// Allocations were not sampled, to stay inside the overhead budget.
    Budget,
    /// This part of the file is damaged.
    Damage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gap {
    pub start: Nanos,
    pub end: Nanos,
    pub cause: GapCause,
    /// How many events were lost, where that is the cause.
    pub events: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LossCause {
    /// The runtime's buffer filled up.
    BufferFull,
    /// The runtime dropped them although its buffer had room, as it does with an event of over 64 KB.
    Refused,
    /// They arrived, and were shorter than their layout.
    Undecodable,
    /// Cinder could not decode as fast as they came.
    CinderBehind,
    /// Whatever takes the recording was not taking it.
    OutputStalled,
    /// They were part of the runtime's list of its methods.
    Names,
}

/// Why events are missing. Where samples can be among them, there is a [`Gap`] too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Loss {
    pub time: Nanos,
    pub cause: LossCause,
    pub events: u64,
}

/// What a process can pile up while its resident memory hardly moves.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Footprint {
    pub time: Nanos,
    pub threads: Option<u64>,
    /// Writable memory of its own, whether it has been touched or not.
    pub private_bytes: Option<u64>,
    /// How many more are loaded than at the start of the capture.
    pub assemblies: i64,
}

/// Whether sampled objects are being followed through collections, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Survivors {
    On,
    Declined,
    /// Following them would add about this pause to a collection.
    PauseTooLong(Nanos),
    /// The added pauses and events would not fit the overhead budget.
    OverBudget,
    /// The trace was collected without the range events.
    NotInTrace,
}

/// What is being captured from `time` until the next status.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Status {
    pub time: Nanos,
    pub sampling: bool,
    pub survivors: Survivors,
    /// The overhead budget in percent.
    pub budget: Option<f64>,
}

/// Memory at `time`, and costs summed from the start of the capture.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub time: Nanos,
    pub resident: Option<u64>,
    pub target_cpu: Option<Nanos>,
    /// The target's threads writing events and walking stacks. Unknown until it has been measured.
    pub events: Option<Nanos>,
    /// The runtime's threads that send the events.
    pub streaming: Option<Nanos>,
    /// The runtime listing its methods, on a thread of its own. It is paid once, so it is not part of the percentage.
    pub naming: Nanos,
    /// Pauses for reporting survivors.
    pub added_pause: Nanos,
    /// Pauses that the user asked for: triggered collections, snapshots, and sampling the CPU.
    pub induced_pause: Nanos,
    pub own_cpu: Option<Nanos>,
    pub own_memory: Option<u64>,
}

impl Usage {
    /// The share of the target's running time that the capture took after `earlier`, in percent.
    ///
    /// A pause stops every thread, so it counts against the clock. Work is spread over the threads that are running, so
    /// it counts against their CPU time, or against the clock when the target uses less than one core.
    pub fn percent_since(&self, earlier: &Self) -> Option<f64> {
        let since = |now: Option<Nanos>, then: Option<Nanos>| now.unwrap_or(0).saturating_sub(then.unwrap_or(0)) as f64;
        let wall = self.time.checked_sub(earlier.time).filter(|&wall| wall > 0)? as f64;
        let work = since(Some(self.events?), earlier.events) + since(self.streaming, earlier.streaming);
        let pauses = since(Some(self.added_pause), Some(earlier.added_pause))
            + since(Some(self.induced_pause), Some(earlier.induced_pause));
        Some(100.0 * (work / wall.max(since(self.target_cpu, earlier.target_cpu)) + pauses / wall))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Stopped,
    TargetExited,
    /// The connection closed in mid-stream: the target crashed or was killed.
    TargetDied,
    /// The file stops before its end mark.
    CutOff,
    /// The system killed the target for want of memory.
    TargetOutOfMemory,
    /// The disk filled up, or failed.
    OutputFailed,
    /// The process lives on as another program.
    TargetReplaced,
    /// Cinder let go because it had no room left, or because of a fault of its own.
    CaptureFailed,
}

impl Ending {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stopped => "stopped",
            Self::TargetExited => "target exited",
            Self::TargetDied => "target crashed or was killed",
            Self::CutOff => "cut off",
            Self::TargetOutOfMemory => "target was killed for memory",
            Self::OutputFailed => "output could not be written",
            Self::TargetReplaced => "target replaced itself with another program",
            Self::CaptureFailed => "capture could not go on",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct End {
    pub time: Nanos,
    pub ending: Ending,
}
