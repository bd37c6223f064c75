//! A flame graph that stands still, from the root up or from the types down: the Flame tab, and the diff's picture.

use std::hash::BuildHasher;
use std::sync::Arc;

use egui::{Color32, Rect, ScrollArea, Sense, Ui, pos2, vec2};

use super::TabContext;
use super::figures::Kept;
use super::parts::{self, within};
use super::search::Search;
use crate::analysis::calls::{Call, Calls, ROOT};
use crate::analysis::paths::{Name, Role};
use crate::render::hud::theme::{self, INK, code};

/// A narrower bar is left as part of its parent, in points.
const THINNEST: f32 = 0.8;
const MATCH: Color32 = Color32::from_rgb(26, 140, 172);

struct Bar {
    node: usize,
    /// As shares of the width.
    x: f32,
    width: f32,
    colour: Color32,
}

/// How wide a node is, and its colour.
pub type Style<'a> = &'a dyn Fn(&Call, Option<&Name>) -> (f64, Color32);

#[derive(Default)]
pub struct Flame {
    bars: Kept<(u64, usize, u32), Vec<Bar>>,
}

impl Flame {
    /// `version` changes whenever `calls` or the search does. Gives the node that was clicked.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        search: &Search,
        (calls, version, focus): (&mut Calls, u64, usize),
        style: Style,
        tip: impl Fn(&mut Ui, &Call),
    ) -> Option<usize> {
        let room = ui.available_size();
        let bars =
            self.bars.get((version, focus, room.x as u32), || lay_out(calls, focus, THINNEST / room.x, search, style));
        let rows = bars.iter().map(|bar| calls.nodes[bar.node].depth + 1).max().unwrap_or(1) as f32;
        let row = (room.y / rows).clamp(15.0, 24.0).floor();
        let area = ScrollArea::vertical()
            .id_salt((calls.inverted, focus == ROOT))
            .auto_shrink(false)
            .stick_to_bottom(!calls.inverted && focus == ROOT);
        let shown = area.show(ui, |ui| {
            let (whole, response) =
                ui.allocate_exact_size(vec2(ui.available_width(), room.y.max(rows * row)), Sense::CLICK);
            let pointer = response.hover_pos().or(response.interact_pointer_pos());
            let mut under = None;
            for bar in bars.iter() {
                let rise = calls.nodes[bar.node].depth as f32 * row;
                let corner = pos2(
                    whole.left() + bar.x * whole.width(),
                    if calls.inverted { whole.top() + rise } else { whole.bottom() - rise - row },
                );
                let cell = Rect::from_min_size(corner, vec2(bar.width * whole.width(), row));
                let rect = Rect::from_min_size(corner, cell.size() - vec2((cell.width() * 0.25).min(1.0), 1.0));
                if !ui.is_rect_visible(rect) {
                    continue;
                }
                ui.painter().rect_filled(rect, if rect.width() > 6.0 { 2.0 } else { 0.0 }, bar.colour);
                if rect.width() > 28.0 {
                    let name =
                        calls.name(bar.node).map_or("all threads".into(), |name| parts::clipped(&name.display()));
                    let fits = name.chars().count() as f32 * 6.7 < rect.width() - 8.0
                        || calls.name(bar.node).is_none_or(|name| matches!(name.role, Role::Type | Role::Other));
                    let name = name.rsplit_once('.').filter(|_| !fits).map_or(&*name, |parts| parts.1).to_owned();
                    let words = theme::fitted(ui.painter(), name, code(11.0), INK, rect.width() - 7.0, 1);
                    ui.painter().galley(pos2(rect.left() + 4.0, rect.center().y - words.size().y / 2.0), words, INK);
                }
                if pointer.is_some_and(|pointer| cell.contains(pointer)) {
                    ui.painter().rect_stroke(rect, 2.0, (1.0, INK), egui::StrokeKind::Inside);
                    under = Some(bar.node);
                }
            }
            if let Some(node) = under.filter(|_| response.hovered()) {
                egui::Tooltip::always_open(
                    ui.ctx().clone(),
                    ui.layer_id(),
                    response.id.with(node),
                    egui::PopupAnchor::Pointer,
                )
                .gap(16.0)
                .show(|ui| {
                    ui.set_max_width((ui.content_rect().width() - 30.0).min(480.0));
                    calls.name(node).into_iter().for_each(|name| parts::title(ui, name));
                    tip(ui, &calls.nodes[node]);
                });
            }
            under.filter(|_| response.clicked()).or(response.secondary_clicked().then_some(calls.nodes[focus].parent))
        });
        shown.inner.inspect(|_| ui.request_repaint())
    }
}

fn lay_out(calls: &mut Calls, focus: usize, thinnest: f32, search: &Search, style: Style) -> Vec<Bar> {
    let bar = |calls: &Calls, node: usize, x: f32, width: f32| {
        let colour = match style(&calls.nodes[node], calls.name(node)).1 {
            own if !search.is_on() => own,
            _ if calls.name(node).is_some_and(|name| search.admits(name)) => MATCH,
            own => own.lerp_to_gamma(theme::PANEL, 0.6),
        };
        Bar { node, x, width, colour }
    };
    let weight = |calls: &Calls, node: usize| style(&calls.nodes[node], None).0;
    let whole = weight(calls, focus).max(f64::MIN_POSITIVE);
    let mut work = vec![(focus, 0.0)];
    let mut bars: Vec<_> = calls.path(focus).map(|node| bar(calls, node, 0.0, 1.0)).collect();
    while let Some((parent, mut x)) = work.pop() {
        for node in calls.children(parent) {
            let width = (weight(calls, node) / whole) as f32;
            if width >= thinnest {
                bars.push(bar(calls, node, x, width));
                work.push((node, x));
            }
            x += width;
        }
    }
    bars
}

/// The user's code is warm and the framework's is not. A name keeps its shade, so it can be followed across the graph.
fn by_role(call: &Call, name: Option<&Name>) -> (f64, Color32) {
    let (from, to) = match name.map(|name| name.role) {
        Some(Role::Users) => ((150, 56, 44), (190, 96, 36)),
        Some(Role::Type) => ((96, 56, 118), (128, 62, 116)),
        _ => ((54, 48, 72), (70, 60, 84)),
    };
    let shade = rustc_hash::FxBuildHasher.hash_one(name.map(|name| &name.raw)) % 64;
    (
        call.counts.bytes,
        Color32::from_rgb(from.0, from.1, from.2)
            .lerp_to_gamma(Color32::from_rgb(to.0, to.1, to.2), shade as f32 / 63.0),
    )
}

#[derive(Default)]
pub struct FlameTab {
    calls: Kept<(u64, bool), Calls>,
    flames: [Flame; 2],
    inverted: bool,
    /// An inverted path begins at a type, so the other views cannot share it.
    inverted_zoom: Vec<Arc<str>>,
}

impl FlameTab {
    pub fn zoom<'a>(&'a mut self, selected: &'a mut Vec<Arc<str>>) -> &'a mut Vec<Arc<str>> {
        if self.inverted { &mut self.inverted_zoom } else { selected }
    }

    pub fn show(&mut self, ui: &mut Ui, context: &mut TabContext) {
        let inverted = self.inverted;
        let zoom = self.zoom(context.selected).clone();
        let calls = self.calls.get((context.figures.version, inverted), || context.figures.calls(inverted));
        let focus = calls.find(ROOT, zoom.iter().map(|name| &**name));
        let clicked = within(ui, "flame", context.main, |ui| {
            ui.horizontal(|ui| {
                let button = ui
                    .add(egui::Button::new("Inverted").selected(inverted).sense(Sense::CLICK))
                    .on_hover_text("Types first, then who allocates them (I)");
                if button.clicked() || ui.input(|input| input.key_pressed(egui::Key::I)) && !ui.text_edit_focused() {
                    self.inverted ^= true;
                    ui.request_repaint();
                }
                ui.label(egui::RichText::new("Click a bar to zoom, Esc to go back.").color(theme::FAINT));
            });
            let tip = |ui: &mut Ui, call: &Call| parts::facts(ui, context, &call.counts);
            self.flames[usize::from(inverted)].show(
                ui,
                context.search,
                (calls, context.figures.version + context.search.version, focus),
                &by_role,
                tip,
            )
        });
        if let Some(side) = context.side {
            parts::details(ui, context, side, calls, focus);
        }
        if let Some(names) = clicked.map(|node| parts::names_to(calls, node)) {
            *self.zoom(context.selected) = names;
        }
    }
}
