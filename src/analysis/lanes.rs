//! The live objects and bytes among those allocated during the capture, over time.

use std::ops::Range;

use crate::event::{Nanos, Survivors};
use crate::model::History;

#[derive(Clone, Copy, Default)]
pub struct Column {
    /// At its end. The objects are not a number where the runtime gave no sizes.
    pub objects: f64,
    pub bytes: f64,
    /// Bytes that came and that went during it.
    pub born: f64,
    pub gone: f64,
    /// Otherwise the figures are only of what was allocated since the last collection.
    pub followed: bool,
}

pub fn columns(history: &History, span: Range<Nanos>, count: usize) -> Vec<Column> {
    let mut columns = vec![Column::default(); count];
    let step = (span.end - span.start) / count as u64 + 1;
    let index = |time: Nanos| (time.saturating_sub(span.start) / step) as usize;
    for life in &history.samples.lives {
        let objects = life.objects().unwrap_or(f64::NAN);
        if let Some(column) = columns.get_mut(index(life.born)) {
            column.born += if life.inherited { 0.0 } else { life.weight };
            (column.objects, column.bytes) = (column.objects + objects, column.bytes + life.weight);
        }
        if let Some(column) = life.left().and_then(|left| columns.get_mut(index(left))) {
            column.gone += life.weight;
            (column.objects, column.bytes) = (column.objects - objects, column.bytes - life.weight);
        }
    }
    let mut sums = (0.0, 0.0);
    for (column, index) in columns.iter_mut().zip(1..) {
        sums = (sums.0 + column.objects, sums.1 + column.bytes);
        let followed = history
            .timeline
            .status_at(span.start + index * step)
            .is_some_and(|status| status.survivors == Survivors::On);
        *column = Column { objects: sums.0, bytes: sums.1.max(0.0), followed, ..*column };
    }
    columns
}
