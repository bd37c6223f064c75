//! The Allocations tab: bytes by type, and for the selected one its backtrace and what holds it.

use std::sync::Arc;

use egui::Ui;

use super::figures::Kept;
use super::parts::{self, within};
use super::table::{Cell, Column, ERROR, List, SAMPLES, SHARE, SURVIVING, Touch};
use super::tree::Tree;
use super::{TabContext, TabRequest};
use crate::analysis::calls::{Calls, ROOT};
use crate::analysis::format;
use crate::analysis::tables::{Shape, TypeRow};

const COLUMNS: [Column; 8] = [
    ("type", 190.0, "Point at a name for its raw spelling and what its icon means"),
    ("total", 78.0, "Allocated in the range"),
    SHARE,
    ("objects", 96.0, "How many objects"),
    ("average", 68.0, "An object's size"),
    SURVIVING,
    ERROR,
    SAMPLES,
];

#[derive(Default)]
pub struct Allocations {
    pub selected: Option<Arc<str>>,
    list: List,
    calls: Kept<u64, Calls>,
    /// The selected type's place in the calls.
    root: Kept<(u64, Arc<str>), usize>,
    backtrace: Tree,
    /// The type that the backtrace was last opened for, and the path selected in it.
    traced: Vec<Arc<str>>,
}

impl Allocations {
    pub fn show(&mut self, ui: &mut Ui, context: &mut TabContext) {
        let history = context.history;
        let selection = &context.figures.selection;
        let rows = &context.figures.tables(&context.history.definitions).types;
        let cell = |row: usize, column| {
            let TypeRow { name, counts, .. } = &rows[row];
            match column {
                0 => Cell::Type(parts::type_name(name), Shape::of(history, name), counts.large > 0),
                1 => Cell::amount(selection, counts),
                2 => Cell::share(selection, counts),
                3 => Cell::count(counts.objects()),
                4 => Cell::Figure(counts.average_size(), format::bytes),
                5 => Cell::Figure(selection.surviving(counts), format::bytes),
                6 => Cell::Error(selection.margin(counts)),
                _ => Cell::count(Some(counts.samples as f64)),
            }
        };
        let selected = self.list.find(self.selected.as_deref(), rows.len(), |row| &rows[row].name);
        let state = (context.figures.version, rows.len(), selected);
        if let Some((row, touch)) =
            within(ui, "types", context.main, |ui| self.list.show(ui, context, &COLUMNS, state, cell))
        {
            self.selected = Some(rows[row].name.clone());
            context.requests.push(if touch == Touch::Open {
                TabRequest::OnlyType(rows[row].id)
            } else {
                TabRequest::CloseSource
            });
        }
        if let Some((side, row)) = context.side.zip(selected) {
            within(ui, "type", side, |ui| self.details(ui, context, &rows[row]));
        }
    }

    fn details(&mut self, ui: &mut Ui, context: &mut TabContext, row: &TypeRow) {
        let calls = self.calls.get(context.figures.version, || context.figures.calls(true));
        let root = *self.root.get((context.figures.version, row.name.clone()), || calls.find(ROOT, [&*row.name]));
        if self.traced.first() != Some(&row.name) {
            self.backtrace.expand_hot_path(calls, root);
            (self.traced, self.backtrace.table.deaf, self.list.table.seek) = (vec![row.name.clone()], true, true);
        }
        let node = calls.find(root, self.traced[1..].iter().map(|name| &**name));
        parts::title(ui, &parts::type_name(&row.name));
        let chains = context.history.samples.retention.iter().flat_map(|snapshot| &snapshot.chains);
        let of_type = chains.filter(|chain| chain.links.last().is_some_and(|link| link.name == row.name));
        if let Some(chain) = of_type.max_by_key(|chain| (chain.samples.len(), chain.usual)) {
            parts::held_by(ui, &chain.links);
        }
        ui.horizontal_wrapped(|ui| {
            parts::stack_buttons(ui, context, calls, node);
            if ui.button("Only this type").on_hover_text("Filter every tab (Enter)").clicked() {
                context.requests.push(TabRequest::OnlyType(row.id));
            }
        });
        parts::heading(ui, "BACKTRACE, INNERMOST FIRST");
        if root != ROOT
            && let Some(node) = self.backtrace.show(ui, context, calls, root, node)
        {
            self.traced = parts::names_to(calls, node);
        }
    }
}
