//! Tells the user's own code from the runtime's and the frameworks', and folds the rest.

use crate::event::{Frame, FrameId};

const FRAMEWORK: [&str; 11] = [
    "System.",
    "Microsoft.AspNetCore.",
    "Microsoft.EntityFrameworkCore.",
    "Microsoft.Extensions.",
    "Microsoft.FSharp.",
    "Microsoft.Net.",
    "Microsoft.Win32.",
    "Internal.Runtime.",
    "Interop+",
    "Interop.",
    "dynamicClass.",
];

/// False for a frame with no name, which could be anyone's.
pub fn is_users(frame: &Frame) -> bool {
    frame.symbol.method().is_some_and(|method| !FRAMEWORK.iter().any(|prefix| method.name.starts_with(prefix)))
}

/// Cuts a stack, outermost first, into runs of frames that fold into one bar and single frames that do not.
pub fn folded_runs(frames: &[FrameId], folds: impl Fn(FrameId) -> bool) -> impl Iterator<Item = &[FrameId]> {
    // With none of the user's frames to go by, the one that allocated is kept in sight.
    let (outer, inner) = frames.split_at(frames.len().saturating_sub(frames.iter().copied().all(&folds).into()));
    outer.chunk_by(move |&a, &b| folds(a) && folds(b)).chain(inner.chunks(1))
}

/// Whether a resumed path begins with frames that fold. Their bar then says that it was resumed, and saves a row.
pub fn begins_folded(frames: &[FrameId], folds: impl Fn(FrameId) -> bool) -> bool {
    frames.len() > 1 && folds(frames[0])
}
