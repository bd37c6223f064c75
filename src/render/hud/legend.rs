//! Says what width and height mean now, and gives the ridges their scale.

use egui::{Align2, Color32, Painter, Pos2, Shape, Stroke, pos2, vec2};

use super::theme::{self, FAINT, FROST, RIM, RULE, SMOKE, SOFT, WARNING, code, prose};
use super::{area, clock};
use crate::analysis::format;
use crate::analysis::selection::Metric;
use crate::analysis::summary::survivors_off;
use crate::event::Nanos;
use crate::scene::{Scene, Width};

pub fn paint(painter: &Painter, scene: &Scene, time: Nanos) {
    let stage = scene.stage();
    let rect = area(scene.stage().legend);
    let mut pen = pos2(rect.left(), rect.top() + 14.0);
    let write = |pen: &mut Pos2, text: &str, colour: Color32, gap: f32| {
        pen.x = painter.text(*pen, Align2::LEFT_CENTER, text, prose(12.5), colour).right() + gap;
    };
    write(&mut pen, "width", FAINT, 6.0);
    let width = match (scene.view.width, scene.view.range) {
        (Width::Pressure, _) => "share of recent allocation".into(),
        (Width::Surviving, _) => "share of surviving bytes".into(),
        (Width::Total, None) => "share of all bytes so far".into(),
        (Width::Total, Some([from, to])) => format!("share of bytes, {} to {}", clock(from), clock(to)),
        (Width::Cpu, _) => {
            write(&mut pen, "share of recent", SOFT, 4.0);
            let meaning =
                theme::fitted(painter, Metric::CPU_MEANING.into(), prose(12.5), SOFT, rect.right() - pen.x, 2);
            return painter.galley(pen - vec2(0.0, 7.0), meaning, SOFT);
        }
    };
    write(&mut pen, &width, SOFT, 14.0);
    let tiny = rect.width() < 480.0;
    // Its room is always kept, so that the rest of the line stays still.
    let widened = scene.bars().iter().any(|bar| bar.poses[1].widened > 0.2 && bar.poses[1].width > 0.01);
    let shown = |colour: Color32| if widened { colour } else { Color32::TRANSPARENT };
    let mut hatch = if stage.narrow { pen } else { pos2(rect.right() - 150.0, pen.y) };
    for stripe in [0.0, 4.0, 8.0] {
        painter.line_segment([hatch + vec2(stripe, 5.0), hatch + vec2(stripe + 7.0, -5.0)], (1.5, shown(SOFT)));
    }
    hatch.x += 21.0;
    write(&mut hatch, if tiny { "widened" } else { "widened to stay in sight" }, shown(SOFT), 0.0);

    pen = if stage.narrow { pos2(rect.left(), pen.y + 18.0) } else { pen + vec2(10.0, 0.0) };
    write(&mut pen, "ridge", FAINT, 6.0);
    let hill = |pen: &mut Pos2, colour: Color32, rim: f32| {
        let outline = [(0.0, 5.0), (3.0, -1.0), (5.0, -4.0), (7.0, -5.0), (9.0, -4.0), (11.0, -1.0), (14.0, 5.0)]
            .map(|(x, y)| *pen + vec2(x, y));
        painter.add(Shape::convex_polygon(outline.into(), colour.gamma_multiply(0.55), Stroke::NONE));
        painter.line(outline.into(), (rim.max(1.0), if rim > 0.0 { RIM } else { colour }));
        pen.x += 20.0;
    };
    hill(&mut pen, SMOKE, 0.0);
    match scene.history().timeline.status_at(time).and_then(|status| survivors_off(status.survivors)) {
        Some(why) => {
            write(&mut pen, "bytes since the last collection", SOFT, 10.0);
            write(
                &mut pen,
                &if stage.narrow { "survival unknown".into() } else { format!("survival unknown: {why}") },
                WARNING,
                0.0,
            );
        }
        None => {
            write(&mut pen, if tiny { "alive" } else { "bytes still alive" }, SOFT, 14.0);
            hill(&mut pen, FROST, 0.0);
            write(&mut pen, if tiny { "survived" } else { "survived a collection" }, SOFT, 14.0);
            hill(&mut pen, FROST, 2.0);
            write(&mut pen, if tiny { "survived a full GC" } else { "survived a full one" }, SOFT, 0.0);
        }
    }
    ruler(painter, scene);
}

/// Heights go as the square root, so twice the height is four times the bytes.
fn ruler(painter: &Painter, scene: &Scene) {
    let graph = area(scene.stage().graph);
    let camera = scene.cameras()[1];
    let height = camera.ridge / scene.stage().scale;
    let foot = pos2(graph.right() + 9.0, graph.top() + 20.0 + height * 0.4);
    painter.line_segment([foot, foot - vec2(0.0, height * 0.4)], (1.0, RULE));
    painter.text(pos2(foot.x, graph.top() + 4.0), Align2::RIGHT_CENTER, "ridge scale", prose(11.0), FAINT);
    for share in [0.0, 0.2, 0.4] {
        let mark = foot - vec2(0.0, height * share);
        painter.line_segment([mark, mark - vec2(5.0, 0.0)], (1.0, FAINT));
        let bytes = f64::from(camera.ridge_bytes * share * share);
        painter.text(
            mark - vec2(9.0, 0.0),
            Align2::RIGHT_CENTER,
            if share > 0.0 { format::bytes(bytes) } else { "0".into() },
            code(10.5),
            FAINT,
        );
    }
}
