//! Sampled bytes by type and by function.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::selection::{Counts, Selection};
use crate::event::{FrameId, Method, Mode, Rung, SourceLine, TypeId, Visit};
use crate::model::{Definitions, History};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Array,
    Boxed,
    Reference,
}

impl Shape {
    /// Samples give only a type's name, which tells for arrays and for the language's own types.
    pub fn of(history: &History, name: &str) -> Option<Self> {
        match super::names::keyword(name) {
            _ if name.strip_suffix(']').is_some_and(|rest| rest.trim_end_matches([',', '*']).ends_with('[')) => {
                Some(Self::Array)
            }
            Some("string" | "object") => Some(Self::Reference),
            Some(_) => Some(Self::Boxed),
            None if history.definitions.value_types.contains(name) => Some(Self::Boxed),
            None => (history.mode == Some(Mode::Full)).then_some(Self::Reference),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Array => "array",
            Self::Boxed => "boxed value",
            Self::Reference => "reference",
        }
    }
}

pub struct TypeRow {
    pub id: TypeId,
    pub name: Arc<str>,
    pub counts: Counts,
}

/// Overloads share a row.
pub struct FunctionRow {
    pub method: Arc<Method>,
    pub module: Option<Arc<str>>,
    /// Where it is the innermost named frame.
    pub own: Counts,
    /// The part of those that was allocated further in, by code with no name.
    pub unnamed_bytes: f64,
    /// Wherever it is on the path, once however often it recurs.
    pub total: Counts,
    pub rung: Rung,
    /// The line that allocates most, or failing that, the one whose calls do.
    pub source: Option<SourceLine>,
}

impl FunctionRow {
    /// The share of its own bytes that are really those of code with no name, if that is worth saying.
    pub fn unnamed_share(&self) -> Option<String> {
        const WORTH_SAYING: f64 = 0.02;
        let share = self.unnamed_bytes / self.own.bytes.max(1.0);
        (share >= WORTH_SAYING).then(|| format!("{:.0}%", 100.0 * share))
    }
}

/// A frame on the way through the stacks.
struct Entered {
    frame: FrameId,
    /// What has been found above it so far.
    above: Counts,
    /// Where on the way its path begins.
    path_start: usize,
    /// Where on the way its function was last entered before.
    outer_entry: Option<usize>,
}

/// How well the samples' stacks are known. Frames are counted over all samples.
#[derive(Default)]
pub struct Naming {
    pub without_stack: u64,
    pub frames: u64,
    pub unresolved_frames: u64,
}

impl Naming {
    pub fn new(definitions: &Definitions, selection: &Selection) -> Self {
        let unnamed = Vec::from_iter(definitions.frames.iter().map(|frame| frame.symbol.method().is_none()));
        let mut naming = Self::default();
        let stacks = definitions.stacks.count_frames(|frame| unnamed[frame.index()]);
        for (site, counts) in selection.used() {
            let [all, unresolved] = definitions.sites[site.index()].stack.map_or([0; 2], |stack| stacks[stack.index()]);
            naming.without_stack += if all == 0 { counts.samples } else { 0 };
            naming.frames += u64::from(all) * counts.samples;
            naming.unresolved_frames += u64::from(unresolved) * counts.samples;
        }
        naming
    }
}

/// Rows are largest first.
#[derive(Default)]
pub struct Tables {
    pub types: Vec<TypeRow>,
    pub functions: Vec<FunctionRow>,
}

impl Tables {
    pub fn new(definitions: &Definitions, selection: &Selection) -> Self {
        let mut tables = Self { types: types(definitions, &selection.sites), ..Self::default() };
        tables.add_functions(definitions, selection);
        tables
    }

    /// `rows` has each frame's function. Gives for each frame the bytes where it is innermost, and all its bytes.
    fn count(&mut self, definitions: &Definitions, selection: &Selection, rows: &[Option<u32>]) -> Vec<(f64, f64)> {
        const NONE: u32 = u32::MAX;
        // Each stack's sites, as a linked list.
        let mut first = vec![NONE; definitions.stacks.count()];
        let mut next = vec![NONE; selection.sites.len()];
        for (site, stack) in
            selection.used().filter_map(|(site, _)| Some((site, definitions.sites[site.index()].stack?)))
        {
            next[site.index()] = std::mem::replace(&mut first[stack.index()], site.0);
        }
        let mut way = Vec::<Entered>::new();
        let mut last_entries = vec![None; self.functions.len()];
        let mut frame_bytes = vec![(0.0, 0.0); rows.len()];
        let visit = |visit| match visit {
            Visit::Enter(frame) => {
                let begins_path = definitions.begins_path(frame, way.iter().rev().map(|outer| outer.frame));
                let path_start = if begins_path { way.len() } else { way.last().map_or(0, |outer| outer.path_start) };
                let outer_entry = rows[frame.index()].and_then(|row| last_entries[row as usize].replace(way.len()));
                way.push(Entered { frame, above: Counts::default(), path_start, outer_entry });
            }
            Visit::Reach(stack) => {
                let named = |entered: &Entered| Some((entered.frame, rows[entered.frame.index()]?));
                let innermost = way.iter().rev().find_map(named);
                let mut site = first[stack.index()];
                while let (Some(counts), Some(top)) = (selection.sites.get(site as usize), way.last_mut()) {
                    top.above.add(counts);
                    if let Some((frame, row)) = innermost {
                        let row = &mut self.functions[row as usize];
                        row.own.add(counts);
                        row.unnamed_bytes += if frame == top.frame { 0.0 } else { counts.bytes };
                        frame_bytes[frame.index()].0 += counts.bytes;
                    }
                    site = next[site as usize];
                }
            }
            Visit::Leave => {
                let Some(left) = way.pop() else { return };
                let is_called = left.path_start < way.len();
                if let Some(caller) = way.last_mut().filter(|_| is_called) {
                    caller.above.add(&left.above);
                }
                let Some(row) = rows[left.frame.index()].map(|row| row as usize) else { return };
                last_entries[row] = left.outer_entry;
                // A function that recurs on one path counts once, at its outermost frame.
                if left.outer_entry.is_none_or(|outer| outer < left.path_start) {
                    self.functions[row].total.add(&left.above);
                    frame_bytes[left.frame.index()].1 += left.above.bytes;
                }
            }
        };
        definitions.stacks.walk(|stack| first[stack.index()] != NONE, visit);
        frame_bytes
    }

    fn add_functions<'a>(&mut self, definitions: &'a Definitions, selection: &Selection) {
        let mut by_name = FxHashMap::<&str, usize>::default();
        let row_of = |frame: &'a crate::event::Frame| {
            let method = frame.symbol.method()?;
            let symbol = &frame.symbol;
            let row = *by_name.entry(&method.name).or_insert(self.functions.len());
            if row == self.functions.len() {
                self.functions.push(FunctionRow {
                    method: method.clone(),
                    module: None,
                    own: Counts::default(),
                    unnamed_bytes: 0.0,
                    total: Counts::default(),
                    rung: Rung::Method,
                    source: None,
                });
            }
            self.functions[row].module = self.functions[row].module.take().or_else(|| symbol.module().cloned());
            Some(row as u32)
        };
        let rows: Vec<Option<u32>> = definitions.frames.iter().map(row_of).collect();
        let frame_bytes = self.count(definitions, selection, &rows);
        let mut lines = std::collections::BTreeMap::<(usize, &SourceLine), (f64, f64)>::new();
        for ((frame, row), bytes) in
            definitions.frames.iter().zip(rows).zip(frame_bytes).filter(|(_, bytes)| bytes.0 + bytes.1 > 0.0)
        {
            if let Some(line) =
                row.map(|row| row as usize).zip(frame.symbol.source()).map(|key| lines.entry(key).or_default())
            {
                *line = (line.0 + bytes.0, line.1 + bytes.1);
            }
        }
        let mut lines: Vec<_> = lines.into_iter().collect();
        lines.sort_by(|a, b| a.1.0.total_cmp(&b.1.0).then(a.1.1.total_cmp(&b.1.1)));
        for ((row, source), _) in lines {
            (self.functions[row].rung, self.functions[row].source) = (Rung::Line, Some(source.clone()));
        }
        self.functions.retain(|row| !row.total.is_empty());
        self.functions.sort_by(|a, b| {
            b.own
                .bytes
                .total_cmp(&a.own.bytes)
                .then(b.total.bytes.total_cmp(&a.total.bytes))
                .then(a.method.name.cmp(&b.method.name))
        });
    }
}

pub fn types(definitions: &Definitions, sites: &[Counts]) -> Vec<TypeRow> {
    let mut rows: Vec<_> = definitions
        .types
        .iter()
        .zip(0..)
        .map(|(name, id)| TypeRow { id: TypeId(id), name: name.clone(), counts: Counts::default() })
        .collect();
    for (site, counts) in definitions.sites.iter().zip(sites) {
        rows[site.ty.index()].counts.add(counts);
    }
    rows.retain(|row| !row.counts.is_empty());
    rows.sort_by(|a, b| b.counts.bytes.total_cmp(&a.counts.bytes).then(a.name.cmp(&b.name)));
    rows
}
