//! One function's surroundings: who calls it, what it calls, what is allocated under it, and its file's bytes by line.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::selection::{Counts, Selection};
use crate::event::{Method, TypeId};
use crate::model::Definitions;

/// Each list is largest first, and counts a sample once however often the function recurs in its stack.
#[derive(Default)]
pub struct Surroundings {
    pub callers: Vec<(Arc<Method>, Counts)>,
    pub callees: Vec<(Arc<Method>, Counts)>,
    pub types: Vec<(TypeId, Counts)>,
}

fn largest_first<K>(sums: impl IntoIterator<Item = (K, Counts)>) -> Vec<(K, Counts)> {
    let mut rows: Vec<_> = sums.into_iter().collect();
    rows.sort_by(|a, b| b.1.bytes.total_cmp(&a.1.bytes));
    rows
}

pub fn surroundings(definitions: &Definitions, selection: &Selection, name: &str) -> Surroundings {
    let methods: Vec<_> = definitions.frames.iter().map(|frame| frame.symbol.method()).collect();
    let is_it: Vec<_> = methods.iter().map(|method| method.is_some_and(|method| &*method.name == name)).collect();
    let mut sides = [BTreeMap::new(), BTreeMap::new()];
    let mut types = BTreeMap::<TypeId, Counts>::new();
    for (site, counts) in
        selection.used().filter(|&(site, _)| definitions.inward(site).any(|frame| is_it[frame.index()]))
    {
        let frames = definitions.frames_of(site);
        types.entry(definitions.sites[site.index()].ty).or_default().add(counts);
        for place in (0..frames.len()).filter(|&place| is_it[frames[place].index()]) {
            let named = |frame: &crate::event::FrameId| methods[frame.index()];
            let neighbours = [frames[..place].iter().rev().find_map(named), frames[place + 1..].iter().find_map(named)];
            for (side, method) in sides.iter_mut().zip(neighbours).filter_map(|(side, method)| Some((side, method?))) {
                let (_, sum, counted_for) = side.entry(&method.name).or_insert((method, Counts::default(), None));
                if counted_for.replace(site) != Some(site) {
                    sum.add(counts);
                }
            }
        }
    }
    let [callers, callees] =
        sides.map(|side| largest_first(side.into_values().map(|(method, counts, _)| (method.clone(), counts))));
    Surroundings { callers, callees, types: largest_first(types) }
}

/// What is allocated by each line of a file, or by what the line calls.
pub fn lines(definitions: &Definitions, selection: &Selection, file: &str) -> BTreeMap<u32, Counts> {
    let line_of = |frame: &crate::event::Frame| {
        frame.symbol.source().filter(|source| &*source.file == file).map(|source| source.line)
    };
    let lines = Vec::from_iter(definitions.frames.iter().map(line_of));
    let mut sums = BTreeMap::new();
    for (site, counts) in selection.used() {
        for line in definitions.inward(site).filter_map(|frame| lines[frame.index()]) {
            let (sum, counted_for) = sums.entry(line).or_insert((Counts::default(), None));
            if counted_for.replace(site) != Some(site) {
                sum.add(counts);
            }
        }
    }
    sums.into_iter().map(|(line, (counts, _))| (line, counts)).collect()
}
