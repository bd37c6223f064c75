//! The Collections tab: each collection in the range, and the types that the selected one freed and left.

use egui::{RichText, Ui};

use super::figures::Kept;
use super::parts::{self, within};
use super::table::{Cell, Column, List};
use super::{TabContext, TabRequest};
use crate::analysis::collections::{self, Outcome};
use crate::analysis::format;
use crate::analysis::summary::Summary;
use crate::event::{Collection, Nanos};
use crate::render::hud::clock;
use crate::render::hud::theme::{GENERATIONS, SOFT, code};

const COLUMNS: [Column; 7] = [
    ("generation", 130.0, "The oldest one that it collected"),
    ("at", 72.0, "When it ended"),
    ("pause", 74.0, "How long the program stood still"),
    ("before", 80.0, "The heap after the collection before, and what was sampled since: an estimate"),
    ("after", 80.0, "The runtime's own figure"),
    ("reason", 190.0, "Why the runtime began it"),
    ("number", 62.0, "The runtime's count"),
];

#[derive(Default)]
pub struct Collections {
    /// By the runtime's number.
    selected: Option<u32>,
    list: List,
    outcome: Kept<(u64, usize), (u64, Option<Outcome>)>,
    lists: [List; 2],
    surveys: u64,
}

fn kind(collection: &Collection) -> String {
    format!("gen {}{}", collection.generation, if collection.background { ", background" } else { "" })
}

impl Collections {
    pub fn show(&mut self, ui: &mut Ui, context: &mut TabContext) {
        let history = context.history;
        let indexes = Summary::new(history, context.figures.filter.span.clone()).collection_indexes();
        let rows = &history.timeline.collections[indexes.clone()];
        let cell = |row: usize, column| match (&rows[row], column) {
            (gc, 0) => Cell::Text(kind(gc), GENERATIONS[usize::from(gc.generation)]),
            (gc, 1) => Cell::Figure(Some(gc.end as f64), |time| clock(time as Nanos)),
            (gc, 2) => Cell::Figure(gc.pause.map(|pause| pause as f64), |pause| format::span(pause as Nanos)),
            (_, 3) => Cell::Figure(collections::heap_before(history, indexes.start + row), |bytes| {
                format!("≈{}", format::bytes(bytes))
            }),
            (gc, 4) => Cell::Figure(gc.heap.map(|heap| heap.total() as f64), format::bytes),
            (gc, 5) => Cell::Text(if gc.induced { "triggered by Cinder" } else { gc.reason_name() }.into(), SOFT),
            (gc, _) => Cell::count(Some(gc.number.into())),
        };
        let selected = rows.iter().position(|gc| self.selected.is_none_or(|number| number == gc.number));
        // The count is part of the version, since a live session's oldest collections can go at any time.
        let state = (context.figures.version << 32 | rows.len() as u64, rows.len(), selected);
        if let Some((row, _)) =
            within(ui, "collections", context.main, |ui| self.list.show(ui, context, &COLUMNS, state, cell))
        {
            self.selected = Some(rows[row].number);
        }
        if let Some((side, row)) = context.side.zip(selected) {
            within(ui, "collection", side, |ui| self.details(ui, context, indexes.start + row));
        }
    }

    fn details(&mut self, ui: &mut Ui, context: &mut TabContext, index: usize) {
        let history = context.history;
        let gc = &context.history.timeline.collections[index];
        ui.label(RichText::new(format!("Collection {}: {}", gc.number, kind(gc))).font(code(14.0)));
        let added = if gc.added_pause > 0 {
            format!(", {} of it to report survivors", format::span(gc.added_pause))
        } else {
            String::new()
        };
        parts::fact(ui, "pause", gc.pause.map_or("unknown".into(), format::span) + &added);
        if let Some(heap) = gc.heap {
            let parts = ["gen 0", "gen 1", "gen 2", "large", "pinned"].into_iter().zip(heap.size);
            parts::fact(
                ui,
                "after",
                Vec::from_iter(parts.map(|(name, size)| format!("{name} {}", format::bytes(size as f64)))).join(", "),
            );
        }
        if ui.button("What led up to it").on_hover_text("Choose the range since the collection before").clicked() {
            context.requests.push(TabRequest::Range([
                index.checked_sub(1).map_or(history.timeline.start, |before| history.timeline.collections[before].end),
                gc.end,
            ]));
        }
        let (version, outcome) = self.outcome.get((context.figures.version, index), || {
            self.surveys += 1;
            (self.surveys, collections::outcome(history, index))
        });
        let Some(Outcome { collected, survived }) = outcome else {
            return parts::hint(
                ui,
                "What it freed and what came through is unknown: no sample was followed through it.",
            );
        };
        let halves: [_; 2] = ui.available_rect_before_wrap().split_top_bottom_at_fraction(0.5).into();
        for ((list, half), (title, types)) in
            self.lists.iter_mut().zip(halves).zip([("collected", collected), ("newly survived", survived)])
        {
            let name = |row: usize| &history.definitions.types[types[row].0.index()];
            let cell = |row: usize, column| {
                if column == 0 {
                    Cell::Name(parts::type_name(name(row)))
                } else {
                    Cell::Figure(Some(types[row].1), format::bytes)
                }
            };
            let columns = [(title, 0.0, "Click one to go to it"), (history.basis(), 90.0, "Bytes")];
            list.table.deaf = true;
            let touched = within(ui, title, half.shrink2(egui::vec2(0.0, 3.0)), |ui| {
                list.show(ui, context, &columns, (*version, types.len(), None), cell)
            });
            context.requests.extend(touched.map(|(row, _)| TabRequest::Type(name(row).clone())));
        }
    }
}
