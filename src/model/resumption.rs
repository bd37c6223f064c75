//! Finds where in a stack a waiting method was resumed.
//!
//! When an awaited task finishes, the method that awaited it goes on at once, on top of the finished one's stack. But
//! a finished method is not the caller of what it resumes, so a path begins afresh there:
//!
//! ```text
//! Callee.MoveNext > SetResult > RunContinuations > Box.MoveNext > ExecutionContext.Run > Caller.MoveNext > …
//! ordinary          machinery   completion         box            machinery              the path begins here
//! ```
//!
//! The compiler inlines any of those frames, so either a completion or a box is enough. Recordings keep whole stacks, and
//! this is worked out from names, so it holds for old ones too, and is mended when a name comes late.

use crate::event::{Frame, FrameId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Ordinary,
    /// Of tasks and execution contexts, or with no name. It may lead to a resumed method, or to nothing.
    Machinery,
    /// Machinery that runs whatever waits for something.
    Completion,
    /// Machinery that is the resumed method's own, and may have it inlined.
    Box,
}

const MACHINERY: [&str; 2] = ["System.Threading.", "System.Runtime.CompilerServices."];
const BOXES: [&str; 2] = ["StateMachineBox`1", "AsyncStateMachineBox"];
const BOX_METHODS: [&str; 4] = [".MoveNext", ".ExecutionContextCallback", ".ExecuteFromThreadPool", ".Execute"];
const COMPLETIONS: [&str; 7] = [
    ".RunContinuations",
    ".FinishContinuations",
    ".RunOrScheduleAction",
    ".SignalCompletion",
    "AwaitTaskContinuation.RunCallback",
    "ContinuationWrapper.Invoke",
    "+MoveNextRunner.Run",
];

impl Part {
    pub fn of(frame: &Frame) -> Self {
        let Some(name) = frame.symbol.method().map(|method| &*method.name) else { return Self::Machinery };
        if !MACHINERY.iter().any(|namespace| name.starts_with(namespace)) {
            return Self::Ordinary;
        }
        // A box's type arguments name the state machine that it holds.
        let owner = &name[..name.find('[').unwrap_or(name.len())];
        let has_ending = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        if BOXES.iter().any(|word| owner.contains(word)) && has_ending(&BOX_METHODS) {
            Self::Box
        } else if has_ending(&COMPLETIONS) {
            Self::Completion
        } else if owner.contains(">d__") {
            // Channels and semaphores have async methods of their own.
            Self::Ordinary
        } else {
            Self::Machinery
        }
    }

    /// Whether a path begins at this frame. `callers` are the parts of the frames outside it, nearest first.
    pub fn begins_path(self, mut callers: impl Iterator<Item = Self>) -> bool {
        match self {
            Self::Box => true,
            Self::Ordinary => callers.find(|&part| part != Self::Machinery).is_some_and(|part| part != Self::Ordinary),
            Self::Machinery | Self::Completion => false,
        }
    }
}

/// A stack's frames, innermost first, as far as the one at which its path begins.
pub fn inward(
    mut stack: impl Iterator<Item = FrameId> + Clone,
    parts: &[Part],
) -> impl Iterator<Item = FrameId> + Clone {
    let mut has_begun = false;
    std::iter::from_fn(move || {
        if has_begun {
            return None;
        }
        let frame = stack.next()?;
        has_begun = parts[frame.index()].begins_path(stack.clone().map(|caller| parts[caller.index()]));
        Some(frame)
    })
}
