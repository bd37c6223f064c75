//! Words inside the graph: how much a rimmed ridge holds, the reveal's caption, the latest full collection, and why the
//! graph is empty when it is.

use egui::{Align2, Painter, Pos2, Rect, pos2, vec2};

use super::area;
use super::theme::{self, GENERATIONS, INK, PANEL, RIM, SOFT, WARNING, code, prose};
use crate::analysis::leak::{Suspect, Verdict};
use crate::analysis::{format, names};
use crate::event::{GapCause, Nanos, SECOND, seconds};
use crate::scene::{Bar, Scene, Width, ramp};

pub fn paint(painter: &Painter, scene: &Scene, time: Nanos, verdict: &Verdict) {
    let graph = area(scene.stage().graph);
    for bar in scene.bars().iter().filter(|bar| bar.poses[1].ridge[2] > 0.1 && bar.ridge_bytes[2] > 0.0) {
        let opacity = ramp(bar.poses[1].ridge[2], 0.15, 0.2) * ramp(bar.poses[1].top * graph.width(), 20.0, 32.0);
        painter.text(
            summit(scene, bar) - vec2(0.0, 6.0),
            Align2::CENTER_BOTTOM,
            format::bytes(bar.ridge_bytes[1].into()),
            code(12.0),
            RIM.gamma_multiply(opacity),
        );
    }
    let lit = scene.bars().iter().filter(|bar| bar.poses[1].light > 0.01 && bar.ridge_bytes[1] > 0.0);
    let tallest = lit.max_by(|a, b| a.ridge_bytes[1].total_cmp(&b.ridge_bytes[1]));
    if let Some((bar, (revealed, at_reveal))) = tallest.zip(scene.director.reveal.as_ref())
        && time >= *revealed
        && let Some(suspect) = verdict.suspects.first().or(at_reveal.suspects.first())
    {
        let mut painter = painter.clone();
        painter.set_opacity(ramp(bar.poses[1].light, 0.5, 0.95));
        caption(&painter, scene, bar, suspect);
    }
    news(painter, scene, time);
    if scene.bars().len() <= 1 {
        let text = match scene.history().timeline.status_at(time) {
            Some(status) if !status.sampling => "Not sampling now, to stay inside the overhead budget",
            _ if scene.view.width == Width::Cpu && scene.history().samples.cpu.is_empty() => {
                "No CPU time was sampled; --cpu records it"
            }
            _ if scene.view.width == Width::Cpu => "No managed code was seen to run in the last few seconds",
            _ if scene.view.width == Width::Surviving => "No sample is known to have survived a collection",
            _ if scene.history().timeline.ending.is_none() => "Waiting for the target to allocate",
            _ => "No allocations were sampled in the last few seconds",
        };
        let text = theme::fitted(painter, text.into(), prose(19.0), SOFT, graph.width(), 3);
        painter.galley(graph.center() - text.size() / 2.0, text, SOFT);
    }
}

fn summit(scene: &Scene, bar: &Bar) -> Pos2 {
    let graph = area(scene.stage().graph);
    let camera = scene.cameras()[1];
    let pose = bar.poses[1];
    let up = camera.rise(bar.depth as f32 + 1.0) + pose.ridge[0] * camera.ridge;
    pos2(
        graph.left() + (pose.x + pose.width - pose.top / 2.0) * graph.width(),
        graph.bottom() - up / scene.stage().scale,
    )
}

fn caption(painter: &Painter, scene: &Scene, bar: &Bar, suspect: &Suspect) {
    let history = scene.history();
    let graph = area(scene.stage().graph);
    let summit = summit(scene, bar);
    let widest = (graph.width() * 0.44).clamp(230.0, 400.0);
    let method = suspect.method.as_ref().map_or("code with no name".into(), |method| names::of_method(&method.name));
    let ty = names::of_type(&history.definitions.types[suspect.ty.index()]);
    let lines = [
        (method, code(16.0), INK),
        (
            suspect
                .source(&history.definitions)
                .map_or(ty.clone(), |source| format!("{ty} at {}", names::of_source(source))),
            code(12.5),
            SOFT,
        ),
        (format!("growing {}, {}", format::rate(suspect.bytes_per_s), history.basis()), prose(15.0), RIM),
    ];
    let root = suspect.retained_by(history).and_then(|(links, _)| links.first());
    let held = root.map(|root| (format!("held by {}", names::of_link(root)), prose(13.0), SOFT));
    let lines: Vec<_> = lines
        .into_iter()
        .chain(held)
        .map(|(text, font, colour)| theme::fitted(painter, text, font, colour, widest, 2))
        .collect();
    let size = lines
        .iter()
        .fold(vec2(0.0, 15.0), |size, line| vec2(size.x.max(line.size().x + 28.0), size.y + line.size().y + 5.0));
    // The side goes by all bytes so far, which settle, rather than by the ridge's place, which drifts.
    let side = if scene.leans_right(bar.node) { -1.0 } else { 1.0 };
    let clear = bar.poses[1].top * graph.width() * 0.3 + 34.0;
    let x = (summit.x + side * (clear + size.x / 2.0))
        .min(graph.right() - size.x / 2.0 - 50.0)
        .max(graph.left() + size.x / 2.0);
    let rect = Rect::from_center_size(pos2(x, (graph.top() + 30.0 + size.y / 2.0).max(summit.y - size.y)), size);
    let (from, to) = (rect.clamp(summit), summit + vec2(side * 26.0, 4.0));
    painter.line_segment([from, to], (1.0, RIM.gamma_multiply(0.6)));
    painter.rect(rect, 6.0, PANEL.gamma_multiply(0.92), (1.0, RIM.gamma_multiply(0.6)), egui::StrokeKind::Inside);
    lines.into_iter().fold(rect.min + vec2(14.0, 10.0), |pen, line| {
        let next = pen + vec2(0.0, line.size().y + 5.0);
        painter.galley(pen, line, INK);
        next
    });
}

/// Names the latest collection, so that its colour is not the only sign of its generation, and any gap in the data.
fn news(painter: &Painter, scene: &Scene, time: Nanos) {
    const SHOWN_FOR: Nanos = 2 * SECOND;
    let history = scene.history();
    let mut pen = area(scene.stage().graph).left_top() + vec2(0.0, 10.0);
    let mut write = |text: String, colour: egui::Color32, since: Nanos| {
        let opacity = (2.0 * seconds(SHOWN_FOR.saturating_sub(since))).min(1.0) as f32;
        pen.x = painter.text(pen, Align2::LEFT_CENTER, text, code(11.5), colour.gamma_multiply(opacity)).right() + 18.0;
    };
    let recent = history.timeline.collections_until(time).iter().rev().take_while(|gc| time - gc.end < SHOWN_FOR);
    // Among many collections, the first of each half second is named, so that there is time to read it.
    if let Some(gc) =
        recent.min_by_key(|gc| std::cmp::Reverse((gc.generation, gc.end / (SECOND / 2), std::cmp::Reverse(gc.end))))
    {
        let pause = gc.pause.map_or("pause unknown".into(), |pause| format!("{} pause", format::span(pause)));
        let reason = if scene.stage().graph.width < 440.0 { String::new() } else { format!("{}, ", gc.reason_name()) };
        write(
            format!("gen {} collection, {reason}{pause}", gc.generation),
            GENERATIONS[usize::from(gc.generation)],
            time - gc.end,
        );
    }
    let gaps = history.timeline.gaps(time.saturating_sub(SHOWN_FOR)).take(256).filter(|gap| gap.start <= time);
    if let Some(gap) = gaps.max_by_key(|gap| (gap.cause != GapCause::Budget, gap.end)) {
        let text = match gap.cause {
            GapCause::Lost => "events lost here",
            GapCause::Budget => "sampling in windows, for the budget",
            GapCause::Damage => "the file is damaged here",
        };
        write(text.into(), WARNING, time.saturating_sub(gap.end));
    }
}
