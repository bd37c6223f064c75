//! The pointer in the graph: a card about the bar under it, a click to zoom, and the wheel to move through a deep stack.

use egui::{Rect, RichText, Sense, Ui, pos2};

use super::keys::Action;
use super::player::Player;
use crate::analysis::format;
use crate::analysis::names::clipped;
use crate::event::Survivors;
use crate::model::{Kind, NodeId, Tick};
use crate::render::hud::{self, theme};
use crate::scene::{Details, Scene};

pub fn show(ui: &mut Ui, player: &mut Player, actions: &mut Vec<Action>) {
    let graph = hud::area(player.scene.stage().graph);
    let scene = &mut player.scene;
    let response = ui.interact(graph, ui.scope_id().with("graph"), Sense::CLICK);
    let Some(pointer) = response.hover_pos() else { return };
    let wheel = ui.input(|input| input.smooth_scroll_delta.y);
    if wheel != 0.0 {
        let first = scene.cameras()[1].first;
        let deepest = scene.model.depth_quantile(1.0) as f32;
        if (wheel > 0.0 && first + 4.0 < deepest) || (wheel < 0.0 && first > 0.05) {
            scene.view.scroll = (scene.view.scroll + wheel / 16.0).clamp(-deepest, deepest);
        }
        ui.request_repaint();
    }
    if response.secondary_clicked() {
        actions.push(Action::Zoom(scene.model.tree.node(scene.view.focus).parent));
    }
    let Some(&bar) = scene.bar_at(pointer.into()) else { return };
    if response.clicked() {
        actions.push(Action::Zoom(bar.node));
    }
    let camera = scene.cameras()[1];
    let pose = bar.poses[1];
    let corner = |x: f32, depth: u32| {
        pos2(graph.left() + x * graph.width(), graph.bottom() - camera.rise(depth as f32) / scene.stage().scale)
    };
    let outline = Rect::from_two_pos(corner(pose.x, bar.depth), corner(pose.x + pose.width, bar.depth + 1));
    ui.painter().rect_stroke(outline, 1.0, (1.0, theme::INK), egui::StrokeKind::Middle);

    player
        .hovered
        .take_if(|(details, at)| details.node != bar.node || at.0.abs_diff(scene.tick().0) > Tick::PER_SECOND);
    let (details, _) = player.hovered.get_or_insert_with(|| (scene.details(bar.node), scene.tick()));
    egui::Tooltip::always_open(
        ui.ctx().clone(),
        ui.layer_id(),
        response.id.with(bar.node.0),
        egui::PopupAnchor::Pointer,
    )
    .gap(16.0)
    .show(|ui| card(ui, scene, details));
}

fn card(ui: &mut Ui, scene: &Scene, details: &Details) {
    ui.set_max_width((ui.content_rect().width() - 30.0).min(520.0));
    ui.label(RichText::new(clipped(&details.title)).font(theme::code(14.0)));
    if let Some(name) = &details.full_name {
        ui.label(RichText::new(clipped(name)).font(theme::code(11.0)).color(theme::SOFT));
    }
    let model = &scene.model;
    let tally = scene.model.tally(details.node);
    let share = |own: f64, all: f64| format::percent(100.0 * own / all.max(1.0));
    let bytes = |bytes: u64| format::bytes(bytes as f64);
    let recent = share(model.pressure(details.node).into(), model.pressure(NodeId::ROOT).into());
    let so_far = share(tally.allocated as f64, model.tally(NodeId::ROOT).allocated as f64);
    let mut rows = vec![
        ("share", format!("{recent} of recent allocation, {so_far} so far")),
        (
            "allocated",
            format!(
                "{}, {}, from {}",
                bytes(tally.allocated),
                scene.history().basis(),
                format::counted(tally.samples, "sample")
            ),
        ),
    ];
    let can_run = model.tree.node(details.node).kind != Kind::Type || tally.samples == 0;
    if can_run && !scene.history().samples.cpu.is_empty() {
        let cpu = share(model.cpu(details.node).into(), model.cpu(NodeId::ROOT).into());
        rows.push(("CPU", format!("{cpu} of recent time in managed code, sampled")));
    }
    rows.push(match scene.history().timeline.status_at(scene.tick().time()).map(|status| status.survivors) {
        Some(Survivors::On) => (
            "alive",
            format!(
                "{}; {} survived, {} a full collection",
                bytes(tally.live),
                bytes(tally.survived),
                bytes(tally.tenured)
            ),
        ),
        _ => ("alive", format!("unknown; {} since the last collection", bytes(tally.live))),
    });
    rows.extend(details.module.as_ref().map(|module| ("module", clipped(module))));
    rows.extend(details.rung.map(|rung| ("known to", format!("its {}", rung.name()))));
    if details.folded > 1 {
        rows.push(("folded", format!("up to {} frames; F unfolds them", details.folded)));
    }
    for (index, (source, allocated)) in details.lines.iter().enumerate().take(3) {
        rows.push((
            if index == 0 { "source" } else { "" },
            format!("{}:{}  {}", clipped(&source.file), source.line, bytes(*allocated)),
        ));
    }
    ui.add_space(4.0);
    egui::Grid::new("facts").spacing([12.0, 2.0]).min_row_height(15.0).show(ui, |ui| {
        for (name, value) in rows {
            ui.label(RichText::new(name).color(theme::FAINT));
            ui.label(value);
            ui.end_row();
        }
    });
}
