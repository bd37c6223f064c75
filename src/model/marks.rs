//! The program's own marks, with each start joined to its stop.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::event::{Edge, Mark, Nanos};

#[derive(Clone, Debug, PartialEq)]
pub struct Marked {
    pub name: Arc<str>,
    pub start: Nanos,
    /// The same as the start for an instant, and unknown until the stop has come.
    pub end: Option<Nanos>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Marks {
    all: Vec<Marked>,
    /// Those with no stop yet, innermost last.
    open: FxHashMap<(Arc<str>, u64), Vec<usize>>,
}

impl Marks {
    /// In order of start.
    pub fn all(&self) -> &[Marked] {
        &self.all
    }

    pub(super) fn add(&mut self, Mark { time, name, edge, activity }: Mark) {
        let key = (name.clone(), activity);
        let time = time.max(self.all.last().map_or(0, |last| last.start));
        match edge {
            Edge::Instant => self.all.push(Marked { name, start: time, end: Some(time) }),
            Edge::Start => {
                self.open.entry(key).or_default().push(self.all.len());
                self.all.push(Marked { name, start: time, end: None });
            }
            // A stop whose start came before the capture marks nothing.
            Edge::Stop => {
                let Some(mut open) = self.open.remove(&key) else { return };
                open.pop().into_iter().for_each(|index| self.all[index].end = Some(time));
                if !open.is_empty() {
                    self.open.insert(key, open);
                }
            }
        }
    }

    pub(super) fn forget_before(&mut self, time: Nanos) {
        let gone = self.all.drain(..self.all.partition_point(|mark| mark.start < time)).len();
        self.open.retain(|_, open| {
            open.retain_mut(|index| index.checked_sub(gone).map(|place| *index = place).is_some());
            !open.is_empty()
        });
    }
}
