//! The Diff tab: the range against a baseline, as a red and blue flame graph and a table of changes.

use std::sync::Arc;

use egui::{Color32, ComboBox, RichText, Ui};

use super::figures::{Kept, Known};
use super::flame::Flame;
use super::parts::{self, within};
use super::table::{Cell, Column, List};
use super::{TabContext, TabRequest};
use crate::analysis::calls::{Call, Calls, ROOT};
use crate::analysis::diff::{Basis, Change, Diff, Side};
use crate::analysis::format;
use crate::analysis::paths::Paths;
use crate::analysis::selection::Filter;
use crate::app::Baseline;
use crate::app::keys::Action;
use crate::model::History;
use crate::render::hud::clock;
use crate::render::hud::theme::{FAINT, SOFT, WARNING, code};

const MORE: Color32 = Color32::from_rgb(255, 120, 104);
const LESS: Color32 = Color32::from_rgb(112, 176, 255);
const SAME: Color32 = Color32::from_rgb(56, 52, 70);

pub fn tint(change: &Change) -> Option<Color32> {
    change.is_real.then_some(if change.after > change.before { MORE } else { LESS })
}

#[derive(Default)]
pub struct DiffTab {
    pub zoom: Vec<Arc<str>>,
    baseline: Option<Baseline>,
    /// Counts the changes of basis and of table.
    pub(super) changes: u64,
    by_type: bool,
    paths: Kept<(Known, bool), Arc<Paths>>,
    diff: Kept<u64, (Diff, Calls)>,
    flame: Flame,
    list: List,
}

/// The same filter for another recording, whose types and threads have other numbers.
fn for_baseline(filter: &Filter, own: &History, baseline: &Baseline) -> Filter {
    let filter = Filter { span: baseline.span.clone(), ..filter.clone() };
    let Some(other) = &baseline.other else { return filter };
    let same = |ty: crate::event::TypeId| {
        other
            .definitions
            .types
            .iter()
            .position(|name| *name == own.definitions.types[ty.index()])
            .unwrap_or(other.definitions.types.len())
    };
    Filter { ty: filter.ty.map(|ty| crate::event::TypeId(same(ty) as u32)), thread: None, ..filter }
}

impl DiffTab {
    pub fn against(baseline: Baseline) -> Self {
        Self { baseline: Some(baseline), ..Self::default() }
    }

    pub fn show(&mut self, ui: &mut Ui, context: &mut TabContext, fold: bool) {
        within(ui, "diff", context.main, |ui| {
            ui.horizontal_wrapped(|ui| self.choices(ui, context));
            let Some(baseline) = &self.baseline else {
                return parts::hint(
                    ui,
                    "Drag a range in the lanes and make it the baseline, then drag another. Or open or drop a recording of the program as it was before.",
                );
            };
            let history = context.history;
            let version = context.figures.version + self.changes;
            let before = baseline.other.as_deref().unwrap_or(history);
            let (diff, calls) = self.diff.get(version, || {
                // The sides are of the history as it is now, which can be ahead of the other tabs' figures.
                let paths = self.paths.get((Known::of(history), fold), || Paths::new(&[before, history], fold).into());
                let filter = Filter {
                    metric: Default::default(),
                    thread: context.figures.filter.thread.filter(|_| baseline.other.is_none()),
                    ..context.figures.filter.clone()
                };
                let diff = Diff::new(
                    Side::new(before, &for_baseline(&filter, history, baseline)),
                    Side::new(history, &filter),
                    baseline.basis,
                );
                let calls = Calls::new(paths.clone(), Some(&diff.sides[0].selection), &diff.sides[1].selection, false);
                (diff, calls)
            });
            ui.horizontal_wrapped(|ui| verdict(ui, diff));
            let style = |call: &Call, _: Option<&_>| {
                let change = diff.change([&call.before, &call.counts]);
                let strength =
                    (change.difference().abs() / change.before.max(change.after).max(f64::MIN_POSITIVE)).sqrt() as f32;
                let full = if change.after > change.before {
                    Color32::from_rgb(200, 52, 44)
                } else {
                    Color32::from_rgb(40, 104, 204)
                };
                (
                    change.before + change.after,
                    if change.is_real { SAME.lerp_to_gamma(full, 0.3 + 0.7 * strength) } else { SAME },
                )
            };
            let tip = |ui: &mut Ui, call: &Call| {
                let change = diff.change([&call.before, &call.counts]);
                for (side, (value, samples)) in
                    ["before", "after"].into_iter().zip([change.before, change.after].into_iter().zip(change.samples))
                {
                    parts::fact(
                        ui,
                        side,
                        format!("{}, from {}", diff.basis.format(value), format::counted(samples, "sample")),
                    );
                }
                parts::fact(ui, change.word(), RichText::new(change.text()).color(tint(&change).unwrap_or(SOFT)));
            };
            let focus = calls.find(ROOT, self.zoom.iter().map(|name| &**name));
            if let Some(node) =
                self.flame.show(ui, context.search, (calls, version + context.search.version, focus), &style, tip)
            {
                self.zoom = parts::names_to(calls, node);
            }
            if let Some(side) = context.side {
                let mut ui = ui.new_child(egui::UiBuilder::new().id_salt("changes").max_rect(side));
                ui.set_clip_rect(side.expand(2.0));
                self.changes += changes(&mut ui, context, diff, &mut self.list, &mut self.by_type, version);
            }
        });
    }

    fn choices(&mut self, ui: &mut Ui, context: &mut TabContext) {
        if ui.button("Make this range the baseline").clicked() {
            *self = Self::against(Baseline { other: None, span: context.figures.filter.span.clone(), basis: None });
        }
        context
            .requests
            .extend(ui.button("Open a baseline…").clicked().then_some(TabRequest::Action(Action::OpenFile)));
        let Some(Baseline { other, span, basis }) = &mut self.baseline else { return };
        let was = *basis;
        let title = |basis: Option<Basis>| basis.map_or("as fits", Basis::meaning);
        ComboBox::from_id_salt("basis").selected_text(format!("Compare {}", title(*basis))).show_ui(ui, |ui| {
            [None, Some(Basis::Rate), Some(Basis::Share), Some(Basis::Total)]
                .into_iter()
                .for_each(|choice| _ = ui.selectable_value(basis, choice, title(choice)));
        });
        self.changes += u64::from(was != *basis);
        let whose = if other.is_some() { " of the other recording" } else { "" };
        ui.label(RichText::new(format!("against {} to {}{whose}", clock(span.start), clock(span.end))).color(FAINT));
    }
}

fn verdict(ui: &mut Ui, diff: &Diff) {
    let total = &diff.total;
    let basis = Diff::whole(diff.basis);
    let words =
        format!("{}: {} to {}, {}", total.word(), basis.format(total.before), basis.format(total.after), total.text());
    ui.label(RichText::new(words).font(code(12.5)).color(tint(total).unwrap_or(SOFT)));
    for (text, colour) in [("red is more,", MORE), ("blue is less,", LESS), ("grey is within the noise", FAINT)] {
        ui.label(RichText::new(text).color(colour));
    }
    diff.warnings().into_iter().for_each(|warning| _ = ui.label(RichText::new(warning).color(WARNING)));
}

/// Gives 1 if the user has switched tables.
fn changes(
    ui: &mut Ui,
    context: &mut TabContext,
    diff: &Diff,
    list: &mut List,
    by_type: &mut bool,
    version: u64,
) -> u64 {
    const COLUMNS: [Column; 5] = [
        ("name", 0.0, "A function's bytes are those that it allocates itself or through the framework"),
        ("change", 124.0, "With its interval, in percent of before. Grey is within the noise"),
        ("before", 86.0, "In the baseline"),
        ("after", 86.0, "In the range"),
        ("samples", 72.0, "On both sides"),
    ];
    let was = *by_type;
    ui.horizontal(|ui| {
        [(false, "Functions"), (true, "Types")].map(|(choice, title)| ui.selectable_value(by_type, choice, title))
    });
    let rows = if was { &diff.types } else { &diff.functions };
    let format: fn(f64) -> String = match diff.basis {
        Basis::Rate => format::rate,
        Basis::Share => |share| Basis::Share.format(share),
        Basis::Total => format::bytes,
    };
    let cell = |row: usize, column| match (&rows[row], column) {
        (row, 0) => Cell::Name(if was { parts::type_name } else { parts::method_name }(&row.name.as_str().into())),
        (row, 1) => Cell::Change(row.change),
        (row, 2) => Cell::Figure(Some(row.change.before), format),
        (row, 3) => Cell::Figure(Some(row.change.after), format),
        (row, _) => Cell::count(Some(row.change.samples.iter().sum::<u64>() as f64)),
    };
    let touched = list.show(ui, context, &COLUMNS, (version, rows.len(), None), cell);
    context.requests.extend(
        touched
            .map(|(row, _)| if was { TabRequest::Type } else { TabRequest::Function }(rows[row].name.as_str().into())),
    );
    u64::from(was != *by_type)
}
