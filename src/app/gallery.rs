//! The panel beside the picture: the built-in recordings, the processes that can be attached, and files.

use egui::{Align2, Rect, RichText, Sense, Ui, UiBuilder, vec2};

use super::host::Host;
use super::keys::Action;
use crate::render::hud::theme::{self, FAINT, FLAME, INK, PANEL, RULE, SOFT, code, prose};
use crate::session::gallery::ENTRIES;

/// In points.
pub const WIDTH: f32 = 250.0;
/// In a narrower window it covers the picture.
pub const BESIDE_FROM: f32 = 760.0;

pub fn show(ui: &mut Ui, playing: &str, host: &Host, actions: &mut Vec<Action>) {
    let panel = Rect::from_min_size(ui.max_rect().min, vec2(WIDTH, ui.max_rect().height()));
    ui.painter().rect_filled(panel, 0.0, PANEL);
    // What it covers takes no clicks.
    ui.interact(panel, ui.scope_id().with("gallery"), Sense::CLICK | Sense::DRAG);
    ui.scope_builder(UiBuilder::new().max_rect(panel.shrink(18.0)), |ui| {
        egui::ScrollArea::vertical().show(ui, |ui| {
            ui.horizontal(|ui| {
                ui.label(RichText::new("Cinder").font(prose(26.0)).color(FLAME));
                let close = ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                    ui.small_button("×").on_hover_text("Close (O)")
                });
                if close.inner.clicked() {
                    actions.push(Action::Gallery);
                }
            });
            ui.label(RichText::new("Watch a .NET process allocate.").color(SOFT));
            heading(ui, "RECORDINGS");
            for (index, entry) in ENTRIES.iter().enumerate() {
                actions
                    .extend(card(ui, entry.name, entry.story, entry.name == playing).then_some(Action::Entry(index)));
            }
            host.gallery(ui, actions);
            heading(ui, "YOUR OWN");
            if ui.button("Open a file…").clicked() {
                actions.push(Action::OpenFile);
            }
            ui.label(RichText::new("Or drop a .cndr or .nettrace here.").color(SOFT));
        });
    });
}

pub fn heading(ui: &mut Ui, text: &str) {
    ui.add_space(18.0);
    ui.label(RichText::new(text).font(code(11.0)).color(FAINT));
}

/// Gives whether it was clicked.
pub fn card(ui: &mut Ui, title: &str, about: &str, current: bool) -> bool {
    let width = ui.available_width();
    let title =
        theme::fitted(ui.painter(), title.into(), code(14.0), if current { FLAME } else { INK }, width - 24.0, 1);
    let about = theme::fitted(ui.painter(), about.into(), prose(12.5), SOFT, width - 24.0, 3);
    let (rect, response) = ui.allocate_exact_size(vec2(width, about.size().y + 42.0), Sense::click());
    let fill = if response.hovered() || response.has_focus() { RULE } else { RULE.gamma_multiply(0.35) };
    ui.painter().rect(
        rect,
        6.0,
        fill,
        (1.0, if current { FLAME.gamma_multiply(0.7) } else { RULE }),
        egui::StrokeKind::Inside,
    );
    ui.painter().galley(rect.min + vec2(12.0, 10.0), title, INK);
    ui.painter().galley(rect.min + vec2(12.0, 31.0), about, SOFT);
    if current {
        ui.painter().text(rect.right_top() + vec2(-10.0, 18.0), Align2::RIGHT_CENTER, "playing", prose(11.5), FAINT);
    }
    response.on_hover_cursor(egui::CursorIcon::PointingHand).clicked()
}
