//! A call tree as a table that opens and closes: the Call tree tab, and a type's backtrace.

use std::hash::BuildHasher;
use std::sync::Arc;

use egui::Ui;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::TabContext;
use super::figures::Kept;
use super::parts::{self, within};
use super::table::{Cell, Column, ERROR, SAMPLES, SHARE, SURVIVING, Sort, Table, Touch};
use crate::analysis::calls::{Calls, ROOT};
use crate::analysis::format;
use crate::analysis::paths::{Name, Role};
use crate::analysis::selection::Selection;

const COLUMNS: [Column; 7] = [
    ("call", 300.0, "Click the arrow or press Enter to open it"),
    ("total", 78.0, "Here and in all that it leads to"),
    SHARE,
    ERROR,
    SAMPLES,
    SURVIVING,
    ("objects", 96.0, "How many objects"),
];

#[derive(Default)]
pub struct Tree {
    pub table: Table,
    /// By the names on their paths, which stay the same when the figures are worked out again.
    open: FxHashSet<u64>,
    changes: u64,
    rows: Kept<(u64, usize, Sort), Vec<usize>>,
}

fn key(calls: &Calls, node: usize) -> u64 {
    calls
        .path(node)
        .fold(0, |key, node| FxBuildHasher.hash_one((key, calls.name(node).map(|name| (name.role, &name.raw)))))
}

impl Tree {
    fn reveal(&mut self, calls: &Calls, node: usize) {
        let opened = calls.path(node).skip(1).filter(|&node| self.open.insert(key(calls, node))).count();
        (self.changes, self.table.seek) = (self.changes + opened as u64, true);
    }

    /// Gives where it ends.
    pub fn expand_hot_path(&mut self, calls: &mut Calls, from: usize) -> usize {
        let end = calls.hot_path(from).pop().unwrap_or(from);
        self.reveal(calls, end);
        end
    }

    /// Shows what is under `root`. Gives the node that the user has just selected.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        context: &mut TabContext,
        calls: &mut Calls,
        root: usize,
        selected: usize,
    ) -> Option<usize> {
        let selection = &context.figures.selection;
        let first_depth = calls.nodes[root].depth + 1;
        let rows = self.rows.get((context.figures.version + self.changes, root, self.table.sort), || {
            let mut rows = Vec::new();
            let mut work = vec![root];
            while let Some(node) = work.pop() {
                if node != root {
                    rows.push(node);
                }
                if node == root || self.open.contains(&key(calls, node)) {
                    let children = calls.children(node);
                    work.extend(
                        self.table
                            .sorted(context.search, children, |node, column| {
                                cell(calls, selection, node, column, (0, None))
                            })
                            .into_iter()
                            .rev(),
                    );
                }
            }
            rows
        });
        let place = rows.iter().position(|&node| node == selected);
        let branch = |node: usize| {
            (
                calls.nodes[node].depth - first_depth,
                calls.has_children(node).then(|| self.open.contains(&key(calls, node))),
            )
        };
        let shown =
            |node, column| cell(calls, selection, node, column, if column == 0 { branch(node) } else { (0, None) });
        let (node, touch) = self.table.show(ui, context, &COLUMNS, (rows, place), shown)?;
        if touch == Touch::Open {
            self.changes += 1;
            if !self.open.remove(&key(calls, node)) {
                self.open.insert(key(calls, node));
            }
        }
        Some(node)
    }
}

fn cell(
    calls: &Calls,
    selection: &Selection,
    node: usize,
    column: usize,
    (depth, open): (usize, Option<bool>),
) -> Cell {
    let counts = &calls.nodes[node].counts;
    match column {
        0 => Cell::Branch(calls.name(node).cloned().unwrap_or(Name { role: Role::Other, raw: "".into() }), depth, open),
        1 => Cell::amount(selection, counts),
        2 => Cell::share(selection, counts),
        3 => Cell::Error(selection.margin(counts)),
        4 => Cell::count(Some(counts.samples as f64)),
        5 => Cell::Figure(selection.surviving(counts), format::bytes),
        _ => Cell::count(counts.objects()),
    }
}

#[derive(Default)]
pub struct TreeTab {
    calls: Kept<u64, Calls>,
    tree: Tree,
    /// The selection that the tree was last opened to.
    revealed: Option<Vec<Arc<str>>>,
}

impl TreeTab {
    pub fn show(&mut self, ui: &mut Ui, context: &mut TabContext) {
        let calls = self.calls.get(context.figures.version, || context.figures.calls(false));
        let mut selected = calls.find(ROOT, context.selected.iter().map(|name| &**name));
        if self.revealed.is_none() && selected == ROOT {
            self.tree.expand_hot_path(calls, ROOT);
        }
        if self.revealed.as_ref() != Some(context.selected) {
            self.tree.reveal(calls, selected);
            self.revealed = Some(context.selected.clone());
        }
        let chosen = within(ui, "tree", context.main, |ui| {
            let hot = ui
                .button("Expand hot path")
                .on_hover_text("From the selected row, follow the largest call to the end (X)")
                .clicked();
            let hot = (hot || ui.input(|input| input.key_pressed(egui::Key::X)) && !ui.text_edit_focused())
                .then(|| self.tree.expand_hot_path(calls, selected));
            selected = hot.unwrap_or(selected);
            self.tree.show(ui, context, calls, ROOT, selected).or(hot)
        });
        if let Some(node) = chosen {
            *context.selected = parts::names_to(calls, node);
        }
        if let Some(side) = context.side {
            parts::details(ui, context, side, calls, selected);
        }
    }
}
