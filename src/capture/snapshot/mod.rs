//! A snapshot of the heap: the runtime's graph of objects, and from it the chains that hold the surviving samples.
//!
//! The runtime sends addresses, sizes, types and references, and no object's contents.

mod chains;
mod graph;
mod roots;
#[cfg(test)]
mod tests;

use self::graph::Graph;
use super::nettrace::{EventKind, Provider};
use super::payload::id;
use super::types::Types;
use crate::bytes::{Cursor, Short};
use crate::event::{Nanos, Retention, SampleId};

/// Why a snapshot has no result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    /// Some of it did not arrive.
    Incomplete,
    /// Searching it would take more memory than Cinder may have.
    TooLarge,
}

/// Takes one session's events as they come. The runtime writes the graph from one thread, so it needs no sorting.
pub struct Snapshot {
    /// A failure frees it at once.
    graph: Result<Graph, Failure>,
    most_bytes: usize,
    /// The time and number of each collection.
    starts: Vec<(Nanos, u32)>,
    began: Option<Nanos>,
    /// If the runtime lists the heap again, that is passed over.
    ended: Option<Nanos>,
    /// Where the live samples were after each full collection, by its number.
    pub places: Vec<(u32, Vec<(SampleId, u64)>)>,
}

impl Default for Snapshot {
    fn default() -> Self {
        Self::within(usize::MAX)
    }
}

impl Snapshot {
    pub fn within(most_bytes: usize) -> Self {
        Self {
            graph: Ok(Graph::default()),
            most_bytes,
            starts: Vec::new(),
            began: None,
            ended: None,
            places: Vec::new(),
        }
    }

    pub fn event(&mut self, time: Nanos, kind: EventKind, payload: &[u8], pointer_size: usize, types: &mut Types) {
        if kind.provider == Provider::Runtime
            && self.ended.is_none_or(|ended| time <= ended)
            && self.read(time, kind.id, Cursor(payload), pointer_size, types).is_err()
        {
            self.graph = Err(Failure::Incomplete);
        }
    }

    /// Some of the session's events were lost. Once the list is over, that is no matter: its parts are checked to fit.
    pub fn lose(&mut self) {
        if self.ended.is_none() && self.graph.is_ok() {
            self.graph = Err(Failure::Incomplete);
        }
    }

    fn read(
        &mut self,
        time: Nanos,
        id: u32,
        mut payload: Cursor,
        pointer_size: usize,
        types: &mut Types,
    ) -> Result<(), Short> {
        match id {
            id::GC_START => self.starts.push((time, payload.u32()?)),
            id::GC_END if self.began.is_some_and(|began| began <= time) => self.ended = Some(time),
            id::TYPES => types.learn(payload)?,
            id::ROOTS..=id::REFERENCES | id::STATIC_ROOTS => {
                self.began.get_or_insert(time);
                let Ok(graph) = &mut self.graph else { return Ok(()) };
                graph.add(id, payload, pointer_size)?;
                if graph.memory_to_search() > self.most_bytes {
                    self.graph = Err(Failure::TooLarge);
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn finish(self, types: &Types) -> Result<Retention, Failure> {
        let heap = self.graph?.link().ok_or(Failure::Incomplete)?;
        let time = self.ended.ok_or(Failure::Incomplete)?;
        let number = self.starts.iter().filter(|start| Some(start.0) <= self.began).max().map(|start| start.1);
        let places = self.places.iter().find(|places| Some(places.0) == number).map_or(&[][..], |places| &places.1);
        Ok(Retention { time, objects: Some(heap.len() as u64), chains: chains::find(&heap, places, types) })
    }
}
