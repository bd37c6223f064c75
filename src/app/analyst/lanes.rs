//! The swimlanes: live objects and bytes, their change, and collections. A click moves the moment; a drag chooses a range.

use egui::{Align2, Color32, Mesh, Painter, Rangef, Rect, Sense, Ui, pos2, vec2};

use super::figures::{Kept, Known};
use crate::analysis::format;
use crate::analysis::lanes::{self, Column};
use crate::app::player::Player;
use crate::event::{GapCause, Nanos};
use crate::model::History;
use crate::render::hud::theme::{
    self, FAINT, FLAME, FROST, GENERATIONS, INK, PANEL, RIM, SMOKE, SOFT, WARNING, code, prose,
};
use crate::render::hud::timeline::{self, Axis};

/// In points.
const COLUMN: f32 = 3.0;

#[derive(Default)]
pub struct Lanes {
    /// With the span that they cover.
    columns: Kept<(Known, usize), ([Nanos; 2], Vec<Column>)>,
    dragged_from: Option<Nanos>,
}

impl Lanes {
    pub fn show(&mut self, ui: &Ui, rect: Rect, player: &mut Player, known: Known) {
        let painter = ui.painter_at(rect);
        let history = player.scene.history();
        let plot =
            rect.with_min_x(rect.left() + if rect.width() < 620.0 { 112.0 } else { 176.0 }).shrink2(vec2(6.0, 3.0));
        let axis = Axis::new(&history.timeline, plot.x_range());
        let response = ui.interact(plot, ui.scope_id().with("lanes"), Sense::CLICK | Sense::DRAG);
        let at = |x: f32| axis.time(x).min(history.timeline.duration);
        let count = (plot.width() / COLUMN).max(1.0) as usize;
        let (span, columns) = self.columns.get((known, count), || {
            let count = ((axis.x(history.timeline.duration) - plot.left()) / COLUMN).max(1.0) as usize;
            (
                [history.timeline.start, history.timeline.duration],
                lanes::columns(history, history.timeline.span(), count),
            )
        });
        let moment = player.time();
        let pointer = response.hover_pos().or(response.interact_pointer_pos()).map(|pointer| at(pointer.x));
        let step = (span[1] - span[0]) / columns.len() as u64 + 1;
        let read = pointer.unwrap_or(moment);
        let here = columns[((read.saturating_sub(span[0]) / step) as usize).min(columns.len() - 1)];
        let lane = |index: usize| {
            Rangef::new(
                plot.top() + plot.height() * index as f32 / 4.0,
                plot.top() + plot.height() * (index + 1) as f32 / 4.0,
            )
            .shrink(1.5)
        };

        painter.rect_filled(rect, 6.0, PANEL);
        let known = |text: String| if here.followed { text } else { "unknown".into() };
        let change = here.born - here.gone;
        let readings = [
            (
                "live objects",
                if here.objects.is_finite() {
                    known(format::count(here.objects.round() as u64))
                } else {
                    "unknown".into()
                },
            ),
            ("live bytes", known(format::bytes(here.bytes))),
            ("change", known(format!("{}{}", if change < 0.0 { "-" } else { "+" }, format::bytes(change.abs())))),
            ("collections", format::count(history.timeline.collections_until(read).len() as u64)),
        ];
        for (index, (title, value)) in readings.into_iter().enumerate() {
            let y = lane(index).center();
            let size = if rect.width() < 620.0 { 9.0 } else { 12.0 };
            painter.text(pos2(rect.left() + size * 0.8, y), Align2::LEFT_CENTER, title, prose(size + 0.5), FAINT);
            painter.text(pos2(plot.left() - size * 0.8, y), Align2::RIGHT_CENTER, value, code(size - 0.5), SOFT);
        }
        let across = |index: usize| {
            Rangef::new(axis.x(span[0] + index as u64 * step), axis.x(span[0] + (index as u64 + 1) * step))
        };
        curves(&painter, columns, across, [0, 1, 2].map(lane));
        events(&painter, history, axis, lane(3), plot);
        if let Some((revealed, _)) = player.scene.director.reveal {
            theme::diamond(&painter, pos2(axis.x(revealed), plot.top() + 5.0), 4.5, RIM);
        }

        if response.drag_started() {
            self.dragged_from = ui.input(|input| input.pointer.press_origin()).map(|origin| at(origin.x));
        }
        let dragged = self.dragged_from.zip(pointer).map(|(from, to)| [from.min(to), from.max(to)]);
        let [from, to] =
            dragged.or(player.scene.view.range).unwrap_or([history.timeline.start, moment]).map(|time| axis.x(time));
        for outside in [plot.left()..=from, to..=plot.right()] {
            painter.rect_filled(Rect::from_x_y_ranges(outside, rect.y_range()), 0.0, PANEL.gamma_multiply(0.7));
        }
        if dragged.or(player.scene.view.range).is_some() {
            painter.rect_stroke(
                Rect::from_x_y_ranges(from..=to, rect.y_range()),
                2.0,
                (1.0, FLAME),
                egui::StrokeKind::Inside,
            );
        }
        painter.vline(axis.x(moment), rect.y_range(), (1.5, INK));
        if let Some(pointer) = pointer {
            painter.vline(axis.x(pointer), rect.y_range(), (1.0, FAINT));
        }

        let marked = pointer.filter(|_| response.double_clicked()).and_then(|time| {
            let mut marks = history.timeline.marks.all().iter().rev().filter(|mark| mark.start <= time);
            marks.find_map(|mark| Some([mark.start, mark.end.filter(|&end| end >= time)?]))
        });
        if response.drag_stopped() {
            self.dragged_from = None;
            player.choose(dragged.filter(|[from, to]| from < to));
        } else if let Some(time) = pointer.filter(|_| response.clicked()) {
            player.go_to(time);
            player.choose(marked);
        }
        let meaning = "Of what was allocated during the capture; grey where survival is unknown. Double-click a mark for its range.";
        ui.interact(rect.with_max_x(plot.left()), response.id.with("titles"), Sense::HOVER).on_hover_text(meaning);
    }
}

/// Where survivors were not followed, the columns are only of what was allocated since the last collection, and are grey.
fn curves(
    painter: &Painter,
    columns: &[Column],
    across: impl Fn(usize) -> Rangef,
    [objects, bytes, change]: [Rangef; 3],
) {
    let mut mesh = Mesh::default();
    let mut plot = |value: fn(&Column) -> f64, top: fn(&Column) -> f64, (base, tip): (f32, f32), colour: Color32| {
        let top = columns.iter().map(top).fold(1.0, f64::max);
        for (index, column) in columns.iter().enumerate().filter(|(_, column)| value(column) > 0.0) {
            let reach = base + (tip - base) * (value(column) / top) as f32;
            let colour = if column.followed { colour } else { FAINT.gamma_multiply(0.5) };
            mesh.add_colored_rect(Rect::from_x_y_ranges(across(index), base.min(reach)..=base.max(reach)), colour);
        }
    };
    plot(
        |column| column.objects,
        |column| column.objects,
        (objects.max, objects.min),
        GENERATIONS[0].gamma_multiply(0.75),
    );
    plot(|column| column.bytes, |column| column.bytes, (bytes.max, bytes.min), FROST);
    plot(|column| column.born - column.gone, |column| column.born, (change.center(), change.min), SMOKE);
    plot(
        |column| column.gone - column.born,
        |column| column.gone - column.born,
        (change.center(), change.max),
        GENERATIONS[1].gamma_multiply(0.8),
    );
    painter.add(mesh);
}

fn events(painter: &Painter, history: &History, axis: Axis, lane: Rangef, plot: Rect) {
    let mut rest = &history.timeline.collections[..];
    while let Some(first) = rest.first() {
        let x = axis.x(first.end);
        let (near, later) = rest.split_at(rest.partition_point(|gc| axis.x(gc.end) < x + 2.0));
        let generation = near.iter().take(256).map(|gc| gc.generation).max().unwrap_or(0);
        let height = lane.span() * (0.3 + 0.3 * f32::from(generation));
        painter.vline(
            x,
            lane.max - height..=lane.max,
            (1.0 + 0.5 * f32::from(generation), GENERATIONS[usize::from(generation)]),
        );
        rest = later;
    }
    let mut painted_to = plot.left();
    for gap in history.timeline.gaps(0) {
        let left = axis.x(gap.start).max(painted_to);
        let right = axis.x(gap.end).max(axis.x(gap.start) + 1.0);
        if right - left >= 1.0 {
            let colour = if gap.cause == GapCause::Budget { FAINT } else { WARNING };
            painter.rect_filled(Rect::from_x_y_ranges(left..=right, plot.y_range()), 0.0, colour.gamma_multiply(0.15));
            painted_to = right;
        }
    }
    timeline::marks(painter, &history.timeline, axis, Rangef::new(plot.top(), plot.top() + 4.0));
}
