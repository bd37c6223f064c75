//! The strip under the graph: allocation rate, the heap by generation, collections, gaps, the reveal and the playhead.

use egui::{Align2, Color32, Mesh, Painter, Rangef, Rect, pos2, vec2};

use super::area;
use super::theme::{self, FAINT, FLAME, FROST, GENERATIONS, INK, MARK, PANEL, RIM, WARNING, code};
use crate::analysis::{format, names};
use crate::event::{Collection, GapCause, MILLISECOND, Nanos, SECOND, seconds};
use crate::model::{History, Timeline};
use crate::scene::Scene;

/// Bottom to top: generation 2, the large and pinned heaps, generation 1, generation 0.
const LAYERS: [(&[usize], &str, Color32); 4] = [
    (&[2], "gen 2", FROST),
    (&[3, 4], "large", Color32::from_rgb(92, 84, 160)),
    (&[1], "gen 1", Color32::from_rgb(58, 140, 108)),
    (&[0], "gen 0", Color32::from_rgb(96, 104, 136)),
];

/// Where each moment lies across a strip.
#[derive(Clone, Copy)]
pub struct Axis {
    pub start: Nanos,
    pub length: Nanos,
    across: Rangef,
}

impl Axis {
    /// A live session's keeps some room ahead.
    pub fn new(timeline: &Timeline, across: Rangef) -> Self {
        let known = timeline.duration - timeline.start;
        let length = if timeline.ending.is_some() { known.max(1) } else { (known + known / 20).max(30 * SECOND) };
        Self { start: timeline.start, length, across }
    }

    pub fn x(self, time: Nanos) -> f32 {
        self.across.min
            + self.across.span() * (time.saturating_sub(self.start) as f64 / self.length as f64).min(1.0) as f32
    }

    pub fn time(self, x: f32) -> Nanos {
        self.start
            + (f64::from((x - self.across.min) / self.across.span()).clamp(0.0, 1.0) * self.length as f64) as Nanos
    }
}

struct Column<'a> {
    start: Nanos,
    end: Nanos,
    rate: Option<f64>,
    collections: &'a [Collection],
    heap: [f64; 4],
}

pub fn paint(painter: &Painter, scene: &Scene, time: Nanos) {
    let history = scene.history();
    let rect = area(scene.stage().timeline);
    let plot = Rect::from_min_max(rect.min + vec2(0.0, 4.0), rect.max - vec2(0.0, 11.0));
    let axis = Axis::new(&history.timeline, rect.x_range());
    let x = |time: Nanos| axis.x(time);
    let columns = columns(history, axis);
    let top_rate = columns.iter().filter_map(|column| column.rate).fold(1.0, f64::max);
    let top_heap = columns.iter().map(|column| column.heap.iter().sum()).fold(1.0, f64::max);
    let y = |share: f64| plot.bottom() - (plot.height() - 12.0) * share as f32;
    let lit = |colour: Color32, at: Nanos| if at <= time { colour } else { colour.gamma_multiply(0.35) };

    painter.rect_filled(rect, 4.0, PANEL);
    let mut mesh = Mesh::default();
    for column in &columns {
        let mut below = 0.0;
        for (bytes, (.., colour)) in column.heap.iter().zip(LAYERS).filter(|(bytes, _)| **bytes > 0.0) {
            let band = Rect::from_x_y_ranges(
                x(column.start)..=x(column.end),
                y((below + bytes) / top_heap)..=y(below / top_heap),
            );
            mesh.add_colored_rect(band, lit(colour.gamma_multiply(0.6), column.start));
            below += bytes;
        }
        if let Some(gc) = column.collections.iter().take(64).max_by_key(|gc| gc.generation) {
            let left = painter.round_to_pixel_center(x(gc.end));
            let height = 3.0 + 3.0 * f32::from(gc.generation);
            let mark = Rect::from_x_y_ranges(
                left - 0.5..=left + if gc.is_full() { 1.5 } else { 0.5 },
                rect.bottom() - height..=rect.bottom(),
            );
            mesh.add_colored_rect(mark, lit(GENERATIONS[usize::from(gc.generation)], gc.end));
        }
    }
    let mut painted_to = rect.left();
    for gap in history.timeline.gaps(0) {
        // Many short gaps in one pixel would add up to a solid bar.
        let left = x(gap.start).max(painted_to);
        let right = x(gap.end).max(x(gap.start) + 1.0).min(rect.right());
        if right - left >= 1.0 {
            let colour = if gap.cause == GapCause::Budget { FAINT } else { WARNING };
            mesh.add_colored_rect(Rect::from_x_y_ranges(left..=right, plot.y_range()), colour.gamma_multiply(0.13));
            mesh.add_colored_rect(Rect::from_x_y_ranges(left..=right, rect.top()..=rect.top() + 2.0), colour);
            painted_to = right;
        }
    }
    painter.add(mesh);
    for run in columns.chunk_by(|a, b| a.rate.is_some() == b.rate.is_some() && (a.start <= time) == (b.start <= time)) {
        let at = |column: &Column, time| Some(pos2(x(time), y(column.rate? / top_rate)));
        let (first, last) = (&run[0], &run[run.len() - 1]);
        let middles = run.iter().filter_map(|column| at(column, column.start.midpoint(column.end)));
        painter.line(
            at(first, first.start).into_iter().chain(middles).chain(at(last, last.end)).collect(),
            (1.3, lit(FLAME, first.start)),
        );
    }

    let painter = &painter.with_clip_rect(rect.expand(1.0));
    let mut pen = rect.left_top() + vec2(7.0, 9.0);
    let mut write =
        |text: String, colour| pen.x = painter.text(pen, Align2::LEFT_CENTER, text, code(10.0), colour).right() + 10.0;
    write(format!("rate to {}", format::rate(top_rate)), FLAME.gamma_multiply(0.85));
    if top_heap > 1.0 {
        write(format!("heap to {}:", format::bytes(top_heap)), FAINT);
        LAYERS.into_iter().for_each(|(_, name, colour)| write(name.into(), colour.lerp_to_gamma(INK, 0.25)));
    }
    for (cause, name, colour) in [
        (GapCause::Budget, "not sampled", FAINT),
        (GapCause::Lost, "events lost", WARNING),
        (GapCause::Damage, "damaged", WARNING),
    ] {
        if history.timeline.gaps(0).any(|gap| gap.cause == cause) {
            write(format!("shaded: {name}"), colour);
        }
    }
    marks(painter, &history.timeline, axis, Rangef::new(plot.top() + 13.0, plot.top() + 17.0));
    if let Some([from, to]) = scene.view.range {
        painter.rect_filled(Rect::from_x_y_ranges(x(from)..=x(to), rect.y_range()), 0.0, INK.gamma_multiply(0.1));
    }
    if let Some((revealed, _)) = scene.director.reveal {
        theme::diamond(painter, pos2(x(revealed), plot.bottom() - 5.0), 5.0, RIM);
        painter.text(pos2(x(revealed) - 9.0, plot.bottom() - 6.0), Align2::RIGHT_CENTER, "leak", code(10.0), RIM);
    }
    painter.vline(x(time), rect.y_range(), (1.5, INK));
}

/// The program's own marks, each named where there is room.
pub fn marks(painter: &Painter, timeline: &Timeline, axis: Axis, band: Rangef) {
    let mut rest = timeline.marks.all();
    let mut named_to = 0.0;
    while let Some(mark) = rest.first() {
        let left = axis.x(mark.start);
        let right = axis.x(mark.end.unwrap_or(timeline.duration)).max(left + 1.5);
        painter.rect_filled(Rect::from_x_y_ranges(left..=right, band), 0.0, MARK.gamma_multiply(0.7));
        if left >= named_to {
            let name = theme::fitted(painter, names::printable(&mark.name), code(10.0), MARK, 140.0, 1);
            named_to = left + name.size().x + 24.0;
            let plate = Rect::from_min_size(pos2(left, band.max), name.size());
            painter.rect_filled(plate.expand2(vec2(2.0, 0.0)), 2.0, PANEL.gamma_multiply(0.85));
            painter.galley(plate.min, name, MARK);
        }
        rest = &rest[rest.partition_point(|other| axis.x(other.start) < left + 3.0)..];
    }
}

/// Their edges are at fixed times, so that a growing recording does not make the curves crawl.
fn columns(history: &History, axis: Axis) -> Vec<Column<'_>> {
    let step = (axis.length / (axis.across.span() as u64 / 6).max(1)).max(16 * MILLISECOND).next_power_of_two();
    let column = |start: Nanos| {
        let (start, end) = (start.max(history.timeline.start), (start + step).min(history.timeline.duration));
        let past = history.timeline.collections_until(end);
        let covered = history.timeline.covered(start..end);
        let heap = past.iter().rev().take(8).find_map(|collection| collection.heap).unwrap_or_default();
        Column {
            start,
            end,
            // The last column can be too short to hold a fair number of samples.
            rate: (end - start > step / 2 && covered >= (step / 4).min(20 * MILLISECOND))
                .then(|| history.samples.allocated(start..end) / seconds(covered)),
            collections: &past[history.timeline.collections_until(start).len()..],
            heap: LAYERS.map(|(parts, ..)| parts.iter().map(|&part| heap.size[part] as f64).sum()),
        }
    };
    (history.timeline.start / step..history.timeline.duration.div_ceil(step))
        .map(|index| column(index * step))
        .collect()
}
