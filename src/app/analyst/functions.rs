//! The Functions tab: self and total by function and by module, and the selected function's types, callers and callees.

use std::sync::Arc;

use egui::{ComboBox, Ui};

use super::figures::Kept;
use super::parts::{self, within};
use super::table::{Cell, Column, ERROR, List, SAMPLES, SHARE, SURVIVING, Touch};
use super::{TabContext, TabRequest};
use crate::analysis::function::{self, Surroundings};
use crate::analysis::groups::{self, Group, UNKNOWN_MODULE};
use crate::analysis::paths::{Name, Role};
use crate::analysis::selection::{Counts, Selection};
use crate::analysis::tables::FunctionRow;
use crate::analysis::{format, names};
use crate::render::hud::theme::SOFT;

const OWN: Column = ("self", 78.0, "Where it is the innermost frame");
const TOTAL: Column = ("total", 78.0, "Wherever it is on the stack, counted once however often it recurs");
const COLUMNS: [Column; 8] = [
    ("function", 200.0, "Overloads share a row"),
    OWN,
    TOTAL,
    SHARE,
    ERROR,
    SAMPLES,
    ("source", 136.0, "The line that allocates most; click to go there"),
    SURVIVING,
];
const MODULE_COLUMNS: [Column; 7] =
    [("module", 220.0, "Click one for its functions"), OWN, TOTAL, SHARE, ERROR, SAMPLES, SURVIVING];

#[derive(Clone, Default, PartialEq)]
enum Scope {
    #[default]
    All,
    /// The functions that have source.
    Own,
    Modules,
    Module(Arc<str>),
}

#[derive(Default)]
pub struct Functions {
    pub selected: Option<Arc<str>>,
    scope: Scope,
    /// Counts the changes of scope and of selection.
    changes: u64,
    rows: Kept<(u64, Scope), Vec<usize>>,
    modules: Kept<u64, Vec<Group>>,
    lists: [List; 2],
    near: Kept<(u64, Arc<str>), (u64, Surroundings)>,
    near_lists: [List; 3],
    surveys: u64,
}

fn figure(selection: &Selection, [own, total]: [&Counts; 2], column: usize) -> Cell {
    match column {
        1 => Cell::amount(selection, own),
        2 => Cell::amount(selection, total),
        3 => Cell::share(selection, total),
        4 => Cell::Error(selection.margin(total)),
        5 => Cell::count(Some(total.samples as f64)),
        _ => Cell::Figure(selection.surviving(total), format::bytes),
    }
}

impl Functions {
    pub fn show(&mut self, ui: &mut Ui, context: &mut TabContext) {
        let all = &context.figures.tables(&context.history.definitions).functions;
        let before = self.scope.clone();
        let selected = within(ui, "functions", context.main, |ui| {
            let title = |scope: &Scope| match scope {
                Scope::All => "All functions".into(),
                Scope::Own => "With source".into(),
                Scope::Modules => "By module".into(),
                Scope::Module(name) => format!("In {}", parts::clipped(name)),
            };
            ComboBox::from_id_salt("scope").selected_text(title(&self.scope)).show_ui(ui, |ui| {
                [Scope::All, Scope::Own, Scope::Modules]
                    .into_iter()
                    .for_each(|scope| _ = ui.selectable_value(&mut self.scope, scope.clone(), title(&scope)));
            });
            self.changes += u64::from(before != self.scope);
            if self.scope == Scope::Modules { self.modules(ui, context) } else { self.functions(ui, context, all) }
        });
        match context.side.zip(selected) {
            Some((side, row)) => within(ui, "function", side, |ui| self.details(ui, context, &all[row])),
            None => context.side.into_iter().for_each(|side| {
                within(ui, "function", side, |ui| {
                    parts::hint(ui, "Select a function for its types, callers and callees.")
                })
            }),
        }
    }

    /// No function is selected while the modules are listed.
    fn modules(&mut self, ui: &mut Ui, context: &mut TabContext) -> Option<usize> {
        let selection = &context.figures.selection;
        let rows =
            self.modules.get(context.figures.version, || groups::modules(&context.history.definitions, selection));
        let cell = |row: usize, column| match column {
            0 => Cell::Text(names::printable(&rows[row].name), SOFT),
            _ => figure(selection, [&rows[row].own, &rows[row].total], column),
        };
        if let Some((row, _)) =
            self.lists[1].show(ui, context, &MODULE_COLUMNS, (context.figures.version, rows.len(), None), cell)
        {
            (self.scope, self.selected, self.changes) =
                (Scope::Module(rows[row].name.as_str().into()), None, self.changes + 1);
        }
        None
    }

    fn functions(&mut self, ui: &mut Ui, context: &mut TabContext, all: &[FunctionRow]) -> Option<usize> {
        let in_scope = |row: &FunctionRow| match &self.scope {
            Scope::Module(name) => row.module.as_deref().unwrap_or(UNKNOWN_MODULE) == &**name,
            scope => *scope != Scope::Own || row.source.is_some(),
        };
        let rows = self.rows.get((context.figures.version, self.scope.clone()), || {
            (0..all.len()).filter(|&row| in_scope(&all[row])).collect()
        });
        let selection = &context.figures.selection;
        let cell = |row: usize, column| match (&all[rows[row]], column) {
            // Its own bytes include those of the frames with no name above it, as a folded bar's do.
            (row, 0) if row.unnamed_share().is_some() => {
                Cell::Name(Name { role: Role::Folded, raw: row.method.name.clone() })
            }
            (row, 0) => Cell::Name(Name {
                role: if row.source.is_some() { Role::Users } else { Role::Framework },
                raw: row.method.name.clone(),
            }),
            (row, 6) => Cell::Source(row.source.clone()),
            (row, _) => figure(selection, [&row.own, &row.total], column),
        };
        let list = &self.lists[0];
        let wanted = self.selected.as_deref();
        let place = list.find(wanted, rows.len(), |place| &all[rows[place]].method.name);
        let selected = place.map(|place| rows[place]);
        let selected = selected.or_else(|| list.find(wanted, all.len(), |row| &all[row].method.name));
        let requests = context.requests.len();
        if let Some((row, touch)) =
            self.lists[0].show(ui, context, &COLUMNS, (context.figures.version + self.changes, rows.len(), place), cell)
        {
            let row = &all[rows[row]];
            self.selected = Some(row.method.name.clone());
            let request =
                row.source.clone().filter(|_| touch == Touch::Open).map_or(TabRequest::CloseSource, TabRequest::Source);
            context.requests.insert(requests, request);
        }
        selected
    }

    fn details(&mut self, ui: &mut Ui, context: &mut TabContext, row: &FunctionRow) {
        let history = context.history;
        let selection = &context.figures.selection;
        let name = &row.method.name;
        let (version, near) = self.near.get((context.figures.version, name.clone()), || {
            (self.surveys, self.lists[0].table.seek) = (self.surveys + 1, history.timeline.ending.is_some());
            (self.surveys, function::surroundings(&history.definitions, selection, name))
        });
        parts::title(ui, &parts::method_name(name));
        ui.horizontal_wrapped(|ui| {
            parts::source_link(ui, context, row.source.clone());
            parts::hint(ui, &parts::clipped(row.module.as_deref().unwrap_or(UNKNOWN_MODULE)));
        });
        if let Some(share) = row.unnamed_share() {
            parts::hint(ui, &format!("{share} of its self is in code with no name that it called."));
        }
        let rest = ui.available_rect_before_wrap();
        let lengths = [near.types.len(), near.callers.len(), near.callees.len()];
        let entry = |part: usize, row: usize| match part {
            0 => (parts::type_name(&history.definitions.types[near.types[row].0.index()]), &near.types[row].1),
            1 => (parts::method_name(&near.callers[row].0.name), &near.callers[row].1),
            _ => (parts::method_name(&near.callees[row].0.name), &near.callees[row].1),
        };
        // Each part gets a third of the height, and what the short ones leave goes to those after them.
        let mut top = rest.top();
        for (after, part) in [1, 2, 0].into_iter().enumerate().filter(|&(_, part)| lengths[part] > 0) {
            let height =
                ((rest.bottom() - top) / (3 - after) as f32).min((lengths[part] as f32 + 1.6) * super::table::ROW);
            let title = ["types allocated under it", "callers", "callees"][part];
            let cell = |row, column| match (entry(part, row), column) {
                ((name, _), 0) => Cell::Name(name),
                ((_, counts), column) => figure(selection, [counts; 2], column + 1),
            };
            let list = &mut self.near_lists[part];
            let columns = [(title, 0.0, "Click one to go to it"), TOTAL, SHARE, ERROR, SAMPLES];
            list.table.deaf = true;
            let touched = within(ui, title, rest.with_min_y(top).with_max_y(top + height), |ui| {
                list.show(ui, context, &columns, (*version, lengths[part], None), cell)
            });
            context.requests.extend(touched.map(
                |(row, _)| if part == 0 { TabRequest::Type } else { TabRequest::Function }(entry(part, row).0.raw),
            ));
            top += height + 4.0;
        }
    }
}
