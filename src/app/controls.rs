//! The row of controls at the bottom, the timeline as a scrubber, and the status line.

use egui::{Align, Layout, Pos2, Rect, Sense, Ui, UiBuilder, pos2, vec2};

use super::host::Host;
use super::keys::Action;
use super::player::{Player, SPEEDS};
use crate::render::hud::timeline::Axis;
use crate::render::hud::{self, theme};
use crate::scene::Width;

/// In points.
pub const HEIGHT: f32 = 62.0;

pub fn scrubber(ui: &mut Ui, player: &mut Player) {
    let strip = hud::area(player.scene.stage().timeline);
    let scrubber = ui
        .interact(strip, ui.scope_id().with("scrubber"), Sense::CLICK | Sense::DRAG)
        .on_hover_cursor(egui::CursorIcon::ResizeHorizontal);
    if let Some(pointer) = scrubber.interact_pointer_pos() {
        player.go_to(Axis::new(&player.scene.history().timeline, strip.x_range()).time(pointer.x));
        ui.request_repaint();
    }
}

pub fn show(
    ui: &mut Ui,
    player: &mut Player,
    host: &Host,
    (analysing, device): (bool, &str),
    actions: &mut Vec<Action>,
) {
    let strip = hud::area(player.scene.stage().timeline);
    let row = |top: f32, height: f32, layout| {
        UiBuilder::new()
            .max_rect(Rect::from_min_max(
                pos2(strip.left(), strip.bottom() + top),
                pos2(strip.right(), strip.bottom() + top + height),
            ))
            .layout(layout)
    };
    ui.scope_builder(row(8.0, 26.0, Layout::left_to_right(Align::Center)), |ui| transport(ui, player, actions));
    ui.scope_builder(row(8.0, 26.0, Layout::right_to_left(Align::Center)), |ui| {
        let menu = |ui: &mut Ui, actions: &mut Vec<Action>| {
            button(ui, actions, ("?", false), "Keys", Action::Help);
            button(ui, actions, ("Open", false), "The gallery and your own files (O)", Action::Gallery);
            host.buttons(ui, actions);
        };
        let narrow = strip.width() < 620.0;
        let roomy = strip.width() >= 940.0;
        if !narrow {
            menu(ui, actions);
        }
        if roomy {
            looks(ui, player, analysing, actions);
        } else {
            ui.menu_button("More", |ui| {
                if narrow {
                    menu(ui, actions);
                }
                looks(ui, player, analysing, actions);
            });
        }
        button(
            ui,
            actions,
            ("Analyse", analysing),
            "The analyst view: tables, call tree, source and diff (A)",
            Action::Analyse,
        );
    });
    let status = ui.painter().text(
        pos2(strip.left(), strip.bottom() + 48.0),
        egui::Align2::LEFT_CENTER,
        format!("{device}{}", host.own_cost(player).unwrap_or_default()),
        theme::code(10.5),
        theme::FAINT,
    );
    if let Some(offer) = host.offer(player) {
        let offer = theme::fitted(
            ui.painter(),
            offer,
            theme::prose(12.5),
            theme::WARNING,
            strip.right() - status.right() - 16.0,
            1,
        );
        ui.painter().galley(
            pos2(strip.right() - offer.size().x, status.center().y - offer.size().y / 2.0),
            offer,
            theme::WARNING,
        );
    }
}

/// Gives the button's middle.
pub fn button(
    ui: &mut Ui,
    actions: &mut Vec<Action>,
    (text, selected): (&str, bool),
    hint: &str,
    action: Action,
) -> Pos2 {
    // Space and the arrows belong to the transport, so no button keeps the keyboard.
    let button = egui::Button::new(text).selected(selected).min_size(vec2(34.0, 24.0)).sense(Sense::CLICK);
    let response = ui.add(button).on_hover_text(hint);
    if response.clicked() {
        actions.push(action);
    }
    response.rect.center()
}

fn transport(ui: &mut Ui, player: &mut Player, actions: &mut Vec<Action>) {
    let painter = ui.painter().clone();
    let bar = |middle: Pos2, x: f32| {
        painter.rect_filled(Rect::from_center_size(middle + vec2(x, 0.0), vec2(2.5, 11.0)), 0.5, theme::INK)
    };
    let arrow = |middle: Pos2, way: f32| {
        let corners = [vec2(-4.5, -5.5), vec2(4.5, 0.0), vec2(-4.5, 5.5)].map(|corner| middle + corner * way);
        painter.add(egui::Shape::convex_polygon(corners.into(), theme::INK, egui::Stroke::NONE))
    };
    let previous =
        button(ui, actions, ("", false), "Previous collection (P)", Action::Collection { next: false, full: false });
    let toggle = button(ui, actions, ("", false), "Play or pause (Space)", Action::Toggle);
    let next = button(ui, actions, ("", false), "Next collection (N)", Action::Collection { next: true, full: false });
    for (middle, way) in [(previous, -1.0), (next, 1.0)] {
        arrow(middle - vec2(way, 0.0), way);
        bar(middle, 4.5 * way);
    }
    if player.playing {
        bar(toggle, -2.5);
        bar(toggle, 2.5);
    } else {
        arrow(toggle + vec2(1.0, 0.0), 1.0);
    }
    ui.menu_button(format!("{}×", player.speed), |ui| {
        for speed in SPEEDS {
            if ui.selectable_value(&mut player.speed, speed, format!("{speed}×")).clicked() {
                player.following = false;
            }
        }
    });
    if player.lag.is_some() {
        button(ui, actions, ("Live", player.notes().live), "Back to the present (End)", Action::End);
    }
    if player.scene.director.reveal.is_some() {
        button(ui, actions, ("Leak", false), "Go to the leak reveal (L)", Action::Reveal);
    }
}

fn looks(ui: &mut Ui, player: &Player, analysing: bool, actions: &mut Vec<Action>) {
    let view = player.scene.view;
    if !analysing {
        button(
            ui,
            actions,
            ("Reduce motion", view.reduced_motion),
            "No travelling sweeps and no pulsing glow (M)",
            Action::ReduceMotion,
        );
        button(
            ui,
            actions,
            ("Surviving", view.width == Width::Surviving),
            "Width as surviving bytes (W)",
            Action::Width(Width::Surviving),
        );
    }
    button(ui, actions, ("Fold", view.fold), "Fold runs of framework frames (F)", Action::Fold);
    if !player.scene.history().samples.cpu.is_empty() {
        button(
            ui,
            actions,
            ("CPU", view.width == Width::Cpu),
            "Time in managed code, in place of bytes (C)",
            Action::Width(Width::Cpu),
        );
    }
}
