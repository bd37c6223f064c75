//! The analyst view: filters and swimlanes above, and one of six tabs below, with details or source beside it.

mod allocations;
mod collections;
mod diff;
mod figures;
mod filters;
mod flame;
mod functions;
mod lanes;
mod parts;
mod search;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::Arc;

use egui::{Align, Color32, Layout, Rect, RichText, Sense, Ui, vec2};

use self::figures::Figures;
use self::parts::within;
use self::search::Search;
use self::source::SourcePane;
use super::keys::Action;
use super::player::Player;
use super::{Baseline, controls};
use crate::analysis::format;
use crate::analysis::leak::Verdict;
use crate::analysis::selection::{Filter, Metric};
use crate::event::{Nanos, SourceLine, TypeId};
use crate::model::History;
use crate::render::hud::theme::{self, FAINT, FLAME, INK, RULE, SOFT, WARNING, prose};
use crate::render::hud::{self, clock};
use crate::scene::Width;

const GROUND: Color32 = Color32::from_rgb(13, 12, 20);
/// In a narrower view, in points, the details go under the tab.
const BESIDE_FROM: f32 = 860.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tab {
    #[default]
    Flame,
    Allocations,
    Functions,
    Tree,
    Collections,
    Diff,
}

impl Tab {
    pub const ALL: [Self; 6] =
        [Self::Flame, Self::Allocations, Self::Functions, Self::Tree, Self::Collections, Self::Diff];

    pub fn title(self) -> &'static str {
        ["Flame", "Allocations", "Functions", "Call tree", "Collections", "Diff"][self as usize]
    }
}

/// What a tab asks for that is not its own to do.
enum TabRequest {
    Source(SourceLine),
    CloseSource,
    OnlyType(TypeId),
    Type(Arc<str>),
    Function(Arc<str>),
    Range([Nanos; 2]),
    Action(Action),
}

/// What a tab works with.
struct TabContext<'a> {
    history: &'a History,
    figures: &'a Figures,
    /// At the moment in the picture.
    verdict: &'a Verdict,
    search: &'a Search,
    /// The names on the selected path, outermost first.
    selected: &'a mut Vec<Arc<str>>,
    requests: Vec<TabRequest>,
    main: Rect,
    /// For details, unless the source pane has it.
    side: Option<Rect>,
}

#[derive(Default)]
pub struct Analyst {
    pub tab: Tab,
    filters: filters::Filters,
    figures: Figures,
    selected: Vec<Arc<str>>,
    source: Option<SourcePane>,
    lanes: lanes::Lanes,
    flame: flame::FlameTab,
    allocations: allocations::Allocations,
    functions: functions::Functions,
    tree: tree::TreeTab,
    collections: collections::Collections,
    diff: diff::DiffTab,
}

impl Analyst {
    pub fn select(&mut self, names: Vec<Arc<str>>) {
        self.selected = names;
    }

    pub fn selected(&self) -> &[Arc<str>] {
        &self.selected
    }

    pub fn begin_search(&mut self) {
        self.filters.wants_keyboard = true;
    }

    pub fn compare(&mut self, baseline: Baseline) {
        (self.diff, self.tab) = (diff::DiffTab::against(baseline), Tab::Diff);
    }

    /// Undoes one thing, and gives whether there was one.
    pub fn back(&mut self) -> bool {
        let zoomed = match self.tab {
            Tab::Flame => self.flame.zoom(&mut self.selected),
            Tab::Diff => &mut self.diff.zoom,
            _ => &mut Vec::new(),
        };
        self.source.take().is_some() || !std::mem::take(zoomed).is_empty() || self.filters.clear()
    }

    pub fn show(&mut self, ui: &mut Ui, whole: Rect, player: &mut Player, actions: &mut Vec<Action>) {
        ui.painter().rect_filled(whole, 0.0, GROUND);
        let across = hud::area(player.scene.stage().timeline).x_range();
        let inner = Rect::from_x_y_ranges(across, whole.top() + 12.0..=whole.bottom() - controls::HEIGHT);
        let body = within(ui, "top", inner, |ui| self.top(ui, player));
        let view = player.scene.view;

        let split = match (body.width() >= BESIDE_FROM, self.source.is_some()) {
            (true, true) => Some(0.5),
            (true, false) if self.tab == Tab::Flame || self.tab == Tab::Tree => Some(0.74),
            (true, false) if self.tab == Tab::Diff => Some(0.55),
            (true, false) => Some(0.62),
            (false, _) => None,
        };
        let (main, side) =
            split.map_or(body.split_top_bottom_at_fraction(0.58), |share| body.split_left_right_at_fraction(share));
        let side =
            if split.is_some() { side.with_min_x(side.left() + 12.0) } else { side.with_min_y(side.top() + 8.0) };
        ui.painter().rect_filled(side, 6.0, theme::PANEL);
        let time = player.time();
        let history = &player.scene.model.history;
        let side = side.shrink(12.0);
        let mut context = TabContext {
            history,
            figures: &self.figures,
            verdict: player.scene.director.verdict(history, time),
            search: &self.filters.search,
            selected: &mut self.selected,
            requests: Vec::new(),
            main,
            side: self.source.is_none().then_some(side),
        };
        match self.tab {
            Tab::Flame => self.flame.show(ui, &mut context),
            Tab::Allocations => self.allocations.show(ui, &mut context),
            Tab::Functions => self.functions.show(ui, &mut context),
            Tab::Tree => self.tree.show(ui, &mut context),
            Tab::Collections => self.collections.show(ui, &mut context),
            Tab::Diff => self.diff.show(ui, &mut context, view.fold),
        }
        if let Some(source) = &mut self.source {
            within(ui, "source", side, |ui| source.show(ui, &mut context));
        }
        for request in context.requests {
            ui.request_repaint();
            match request {
                TabRequest::Source(line) => self.source = Some(SourcePane::open(line)),
                TabRequest::CloseSource => self.source = None,
                TabRequest::OnlyType(ty) => self.filters.ty = Some(ty),
                TabRequest::Type(name) => (self.allocations.selected, self.tab) = (Some(name), Tab::Allocations),
                TabRequest::Function(name) => (self.functions.selected, self.tab) = (Some(name), Tab::Functions),
                TabRequest::Range(range) => player.choose(Some(range)),
                TabRequest::Action(action) => actions.push(action),
            }
        }
    }

    /// All that is above the tab's body. Gives the room that is left.
    fn top(&mut self, ui: &mut Ui, player: &mut Player) -> Rect {
        let view = player.scene.view;
        let history = player.scene.history();
        let time = player.time();
        let metric =
            if view.width == Width::Cpu && !history.samples.cpu.is_empty() { Metric::Cpu } else { Metric::Bytes };
        self.filters.show(ui, history, player.name(), metric);
        let ty = self.filters.ty;
        let heap = self.filters.heap;
        let thread = self.filters.thread;
        let span = view.range.map_or(history.timeline.start..time, |[from, to]| from..to);
        if let Some(wait) = self.figures.update(history, Filter { span, metric, ty, heap, thread }, view.fold) {
            ui.request_repaint_after(wait);
        }
        let height = (ui.max_rect().height() * 0.17).clamp(60.0, 132.0);
        let (lanes, _) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::HOVER);
        self.lanes.show(ui, lanes, player, self.figures.known);
        ui.add_space(2.0);
        ui.horizontal_wrapped(|ui| self.figures(ui, player));
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing.x = if ui.available_width() < 480.0 { 11.0 } else { 22.0 };
            for tab in Tab::ALL {
                let size = if ui.max_rect().width() < 480.0 { 12.0 } else { 15.0 };
                let title =
                    RichText::new(tab.title()).font(prose(size)).color(if tab == self.tab { INK } else { FAINT });
                let label = ui
                    .add(egui::Label::new(title).extend().sense(Sense::CLICK))
                    .on_hover_cursor(egui::CursorIcon::PointingHand);
                if tab == self.tab {
                    ui.painter().hline(label.rect.x_range(), label.rect.bottom() + 4.0, (2.0, FLAME));
                }
                if label.clicked() {
                    (self.tab, self.source) = (tab, None);
                }
            }
            if let Some(share) = self.filters.search.share(&self.figures) {
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    ui.label(RichText::new(share).color(theme::RIM))
                });
            }
        });
        let rest = ui.available_rect_before_wrap();
        ui.painter().hline(rest.x_range(), rest.top() + 2.0, (1.0, RULE));
        rest.with_min_y(rest.top() + 9.0)
    }

    /// What the tables add up to, and how far to trust it.
    fn figures(&self, ui: &mut Ui, player: &mut Player) {
        let history = player.scene.history();
        let Filter { span, metric, .. } = &self.figures.filter;
        let all = &self.figures.selection.all;
        let basis = metric.basis(history);
        ui.label(RichText::new(format!("{} to {}", clock(span.start), clock(span.end))).font(theme::code(12.5)));
        ui.label(RichText::new(metric.format(all.bytes)).font(theme::code(12.5)).color(FLAME));
        let trust = match all.samples {
            samples if basis == "exact" => format!("exact, {}", format::counted(samples, "object")),
            samples => format!(
                "{}, {basis}, from {}",
                self.figures.selection.margin(all).text(),
                format::counted(samples, "sample")
            ),
        };
        ui.label(RichText::new(trust).color(SOFT));
        if let Some(gap) = &self.figures.gap {
            ui.label(RichText::new(gap).color(WARNING));
        }
        if let Some(caveat) = metric.caveat(history) {
            ui.label(RichText::new(format!("· {caveat}")).color(FAINT));
        }
        if player.scene.view.range.is_none() {
            ui.label(RichText::new("· drag in the lanes for a range").color(FAINT));
        } else if ui.small_button("Clear range").on_hover_text("Esc").clicked() {
            player.choose(None);
        }
    }
}
