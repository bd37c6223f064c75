//! The heading: whose allocations these are, that they are sampled, the real clock, the main figures and the verdict.

use egui::{Align2, Painter, pos2};

use super::theme::{self, FAINT, FLAME, INK, RIM, SOFT, WARNING, code, prose};
use super::{Notes, area};
use crate::analysis::leak::{Finding, Verdict};
use crate::analysis::summary::Summary;
use crate::analysis::{format, names};
use crate::event::{Ending, Nanos, SECOND};
use crate::scene::{Scene, Width};

pub fn paint(painter: &Painter, scene: &Scene, time: Nanos, verdict: &Verdict, notes: &Notes) {
    let history = scene.history();
    let narrow = scene.stage().narrow;
    let rect = area(scene.stage().heading);
    let middle = rect.top() + 16.0;
    let figures = figures(scene, time);
    let figures_width = if narrow { 0.0 } else { FIGURE_WIDTH * figures.len() as f32 };

    painter.text(pos2(rect.right(), rect.top() + 10.0), Align2::RIGHT_CENTER, clock(time), code(19.0), INK);
    let (state, colour) = match (notes.speed, history.timeline.ending.filter(|_| time >= history.timeline.duration)) {
        _ if notes.live => ("live".into(), FLAME),
        (_, Some(ending)) if ending != Ending::Stopped => {
            (ending.name().replace("crashed or was killed", "died"), WARNING)
        }
        (Some(speed), _) if speed >= 10.0 => (format!("{speed:.0}× speed"), FLAME),
        (Some(speed), _) => (format!("{}× speed", (speed * 10.0).round() / 10.0), FLAME),
        (None, _) => ("real time".into(), FAINT),
    };
    painter.text(pos2(rect.right(), rect.top() + 29.0), Align2::RIGHT_CENTER, state, prose(12.0), colour);
    for (index, (value, meaning)) in figures.into_iter().enumerate() {
        let (left, top) = if narrow {
            (rect.left(), rect.top() + 42.0)
        } else {
            (rect.right() - CLOCK_WIDTH - figures_width, rect.top())
        };
        let left = left + index as f32 * if narrow { FIGURE_WIDTH.min(rect.width() / 4.0) } else { FIGURE_WIDTH };
        painter.text(
            pos2(left, top + 10.0),
            Align2::LEFT_CENTER,
            value,
            code(if rect.width() < 440.0 { 13.0 } else { 15.0 }),
            if index == 0 { FLAME } else { INK },
        );
        painter.text(pos2(left, top + 29.0), Align2::LEFT_CENTER, meaning, prose(12.0), FAINT);
    }

    let basis = if scene.view.width == Width::Cpu { "sampled" } else { history.basis() };
    let end = rect.right() - CLOCK_WIDTH - figures_width - 10.0;
    let name = names::printable(history.process.name.as_deref().unwrap_or("Unknown program"));
    let name = theme::fitted(painter, name, prose(26.0), INK, end - rect.left() - 85.0, 1);
    let badge = theme::badge(painter, pos2(rect.left() + name.size().x + 12.0, middle + 1.0), basis, FLAME);
    painter.galley(pos2(rect.left(), middle - name.size().y / 2.0), name, INK);
    let runtime = history.process.runtime.as_ref().map(|runtime| format!(".NET {}", names::printable(runtime)));
    let origin = [history.mode.map(|mode| mode.source().to_owned()), runtime]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" · ");
    let origin = theme::fitted(painter, origin, prose(12.5), FAINT, (end - badge.right() - 10.0).max(0.0), 1);
    painter.galley(pos2(badge.right() + 10.0, badge.center().y - origin.size().y / 2.0), origin, FAINT);

    let (word, colour) = match verdict.finding {
        Finding::Growing => ("leak", RIM),
        Finding::Steady => ("steady", theme::GENERATIONS[1]),
        Finding::Inconclusive => ("no verdict", FAINT),
    };
    let badge = theme::badge(painter, pos2(rect.left(), rect.top() + if narrow { 100.0 } else { 53.0 }), word, colour);
    let colour = if verdict.finding == Finding::Growing { INK } else { SOFT };
    let reason = theme::fitted(
        painter,
        verdict.reason.clone(),
        prose(14.0),
        colour,
        rect.right() - badge.right() - 10.0,
        if narrow { 2 } else { 1 },
    );
    painter.galley(pos2(badge.right() + 10.0, badge.center().y - 8.0), reason, colour);
}

const FIGURE_WIDTH: f32 = 112.0;
const CLOCK_WIDTH: f32 = 84.0;

/// Each with what it is. They change twice a second, which is as fast as they can be read.
fn figures(scene: &Scene, time: Nanos) -> Vec<(String, String)> {
    let history = scene.history();
    let time = if time >= history.timeline.duration && history.timeline.ending.is_some() {
        time
    } else {
        time - time % (SECOND / 2)
    };
    let last =
        |length: Nanos| Summary::new(history, time.saturating_sub(length).max(history.timeline.start).min(time)..time);
    let known = |text: Option<String>| text.unwrap_or_else(|| "unknown".into());
    let heap = history.timeline.collections_until(time).iter().rev().find_map(|collection| collection.heap);
    let mut figures = vec![
        (
            known(last(2 * SECOND).bytes_per_s.or_else(|| last(10 * SECOND).bytes_per_s).map(format::rate)),
            "allocated".into(),
        ),
        (known(heap.map(|heap| format::bytes(heap.total() as f64))), "heap after GC".into()),
    ];
    if !history.timeline.usage.is_empty() {
        let resident = history.timeline.usage_until(time).last().and_then(|usage| usage.resident);
        figures.push((known(resident.map(|bytes| format::bytes(bytes as f64))), "resident".into()));
        figures.push((
            known(last(30 * SECOND).overhead_percent().map(|percent| format!("≈{}", format::percent(percent)))),
            "cost to target".into(),
        ));
    }
    figures
}

pub fn clock(time: Nanos) -> String {
    let whole = time / SECOND;
    let tenths = time % SECOND / (SECOND / 10);
    match whole / 3600 {
        0 => format!("{}:{:02}.{tenths}", whole / 60, whole % 60),
        hours => format!("{hours}:{:02}:{:02}", whole / 60 % 60, whole % 60),
    }
}
