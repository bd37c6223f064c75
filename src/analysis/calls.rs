//! A call tree, from the root up or from the types down. A node's children are worked out when they are first asked for.

use std::ops::Range;
use std::sync::Arc;

use super::paths::{Name, Paths};
use super::selection::{Counts, Selection};

pub const ROOT: usize = 0;

pub struct Call {
    name: Option<u32>,
    pub parent: usize,
    pub depth: usize,
    pub counts: Counts,
    /// In the selection that this is compared with.
    pub before: Counts,
    rows: Range<usize>,
    children: Option<Range<usize>>,
}

pub struct Calls {
    pub nodes: Vec<Call>,
    pub paths: Arc<Paths>,
    pub inverted: bool,
    /// The counts of the paths' rows: those before, if any, and then the rest.
    sides: [Arc<Vec<Counts>>; 2],
    /// Ordered so that each node's rows lie together.
    rows: Vec<u32>,
}

impl Calls {
    pub fn new(paths: Arc<Paths>, before: Option<&Selection>, selection: &Selection, inverted: bool) -> Self {
        let sides = [before.map(|before| before.sites.clone()).unwrap_or_default(), selection.sites.clone()];
        let rows = sides
            .iter()
            .flat_map(|side| side.iter())
            .zip(0..)
            .filter(|row| !row.0.is_empty())
            .map(|row| row.1)
            .collect();
        let mut calls = Self { nodes: Vec::new(), paths, inverted, sides, rows };
        calls.nodes.push(calls.call(None, ROOT, 0, 0..calls.rows.len()));
        calls
    }

    fn call(&self, name: Option<u32>, parent: usize, depth: usize, rows: Range<usize>) -> Call {
        let [mut before, mut counts] = [Counts::default(); 2];
        for &row in &self.rows[rows.clone()] {
            match (row as usize).checked_sub(self.sides[0].len()) {
                Some(site) => counts.add(&self.sides[1][site]),
                None => before.add(&self.sides[0][row as usize]),
            }
        }
        Call { name, parent, depth, counts, before, rows, children: None }
    }

    pub fn name_id(&self, node: usize) -> Option<usize> {
        self.nodes[node].name.map(|name| name as usize)
    }

    pub fn name(&self, node: usize) -> Option<&Name> {
        self.name_id(node).map(|name| &self.paths.names[name])
    }

    /// Largest first.
    pub fn children(&mut self, node: usize) -> Range<usize> {
        if let Some(known) = &self.nodes[node].children {
            return known.clone();
        }
        let Call { depth, rows, counts, before, .. } = &self.nodes[node];
        let paths = &self.paths;
        let inverted = self.inverted;
        let depth = *depth;
        let rows = rows.clone();
        let counts = *counts;
        let before = *before;
        let step = |row: &u32| {
            let path = paths.of(*row as usize);
            if inverted { path.iter().nth_back(depth).copied() } else { path.get(depth).copied() }
        };
        let own = &mut self.rows[rows.clone()];
        let mut children = match own
            .first()
            .and_then(step)
            .filter(|&first| own.iter().all(|row| step(row) == Some(first)))
        {
            Some(only) => {
                vec![Call { name: Some(only), parent: node, depth: depth + 1, counts, before, rows, children: None }]
            }
            None => {
                own.sort_by_cached_key(step);
                let mut end = rows.start;
                let runs = self.rows[rows].chunk_by(|a, b| step(a) == step(b)).filter_map(|run| {
                    end += run.len();
                    step(&run[0]).map(|name| self.call(Some(name), node, depth + 1, end - run.len()..end))
                });
                runs.collect()
            }
        };
        children.sort_by(|a, b| (b.counts.bytes + b.before.bytes).total_cmp(&(a.counts.bytes + a.before.bytes)));
        let first = self.nodes.len();
        self.nodes.extend(children);
        let all = first..self.nodes.len();
        self.nodes[node].children.insert(all).clone()
    }

    pub fn has_children(&self, node: usize) -> bool {
        let Call { rows, depth, .. } = &self.nodes[node];
        self.rows[rows.clone()].iter().any(|&row| self.paths.of(row as usize).len() > *depth)
    }

    /// From `node` up to the root.
    pub fn path(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| (node != ROOT).then(|| self.nodes[node].parent))
    }

    /// The deepest node that these names lead to from `from`, passing over any that lead nowhere.
    pub fn find<'a>(&mut self, from: usize, names: impl IntoIterator<Item = &'a str>) -> usize {
        names.into_iter().fold(from, |node, raw| {
            let mut children = self.children(node);
            children.find(|&child| self.name(child).is_some_and(|name| &*name.raw == raw)).unwrap_or(node)
        })
    }

    /// Follows the largest child to the end.
    pub fn hot_path(&mut self, from: usize) -> Vec<usize> {
        std::iter::successors(Some(from), |&node| self.children(node).next()).collect()
    }

    /// The bytes of the paths that have any of these names, each path counted once.
    pub fn matching(&self, matches: &[bool]) -> f64 {
        let own = self.rows.iter().filter_map(|&row| Some((row, (row as usize).checked_sub(self.sides[0].len())?)));
        own.filter(|row| self.paths.of(row.0 as usize).iter().any(|&name| matches[name as usize]))
            .map(|row| self.sides[1][row.1].bytes)
            .sum()
    }

    /// The heaviest site that passes through a node.
    pub fn heaviest_site(&self, node: usize) -> Option<crate::model::SiteId> {
        let sites = self.rows[self.nodes[node].rows.clone()]
            .iter()
            .filter_map(|&row| (row as usize).checked_sub(self.sides[0].len()));
        sites
            .max_by(|&a, &b| self.sides[1][a].bytes.total_cmp(&self.sides[1][b].bytes))
            .map(|site| crate::model::SiteId(site as u32))
    }
}
