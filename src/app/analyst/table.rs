//! A table that sorts, and paints only the rows that are in sight.

use std::rc::Rc;

use egui::{Align2, Color32, Key, Painter, Pos2, Rect, ScrollArea, Sense, Ui, pos2, vec2};

use super::figures::Kept;
use super::parts::{self, LINK};
use super::search::Search;
use super::{TabContext, TabRequest};
use crate::analysis::diff::Change;
use crate::analysis::error::Margin;
use crate::analysis::paths::{Name, Role};
use crate::analysis::selection::{Counts, Metric, Selection};
use crate::analysis::tables::Shape;
use crate::analysis::{format, names};
use crate::event::SourceLine;
use crate::render::hud::theme::{self, FAINT, FLAME, INK, RULE, SOFT, WARNING, code, prose};

/// In points.
pub const ROW: f32 = 21.0;
const INDENT: f32 = 11.0;
const LEAST_FIRST: f32 = 170.0;

/// A title, a width and what it means. The first column takes the spare width, and the last ones give way for it.
pub type Column = (&'static str, f32, &'static str);

pub const SHARE: Column = ("share", 74.0, "Of everything in the range");
pub const ERROR: Column = ("error", 60.0, "Half of the 95% interval. A question mark: too few samples to rely on");
pub const SAMPLES: Column = ("samples", 72.0, "How many samples the row rests on");
pub const SURVIVING: Column = ("surviving", 78.0, "Alive at the range's end, after at least one collection");

pub enum Cell {
    Name(Name),
    /// With its shape, and whether it is on the large heap.
    Type(Name, Option<Shape>, bool),
    /// With its depth, and whether it is open, if it can be.
    Branch(Name, usize, Option<bool>),
    Text(String, Color32),
    Figure(Option<f64>, fn(f64) -> String),
    Share(f64),
    Error(Margin),
    Change(Change),
    Source(Option<SourceLine>),
}

impl Cell {
    pub fn amount(selection: &Selection, counts: &Counts) -> Self {
        Self::Figure(
            Some(counts.bytes),
            if selection.metric == Metric::Cpu { |time| Metric::Cpu.format(time) } else { format::bytes },
        )
    }

    pub fn count(count: Option<f64>) -> Self {
        Self::Figure(count, |count| format::count(count.round() as u64))
    }

    pub fn share(selection: &Selection, counts: &Counts) -> Self {
        Self::Share(counts.bytes / selection.all.bytes.max(1.0))
    }

    /// Text rises and figures fall.
    fn order(&self, search: &Search) -> (f64, Option<Rc<str>>) {
        match self {
            Self::Name(name) | Self::Type(name, ..) | Self::Branch(name, ..) => (0.0, Some(search.spellings(name))),
            Self::Text(text, _) => (0.0, Some(text.to_lowercase().into())),
            Self::Source(Some(source)) => (0.0, Some(names::of_source(source).into())),
            Self::Source(None) => (1.0, None),
            Self::Figure(value, _) => (-value.unwrap_or(-1.0), None),
            Self::Share(share) => (-share, None),
            Self::Error(margin) => (-margin.share, None),
            Self::Change(change) => (-change.difference(), None),
        }
    }

    fn name(&self) -> Option<&Name> {
        if let Self::Name(name) | Self::Type(name, ..) | Self::Branch(name, ..) = self { Some(name) } else { None }
    }

    fn is_text(&self) -> bool {
        self.name().is_some() || matches!(self, Self::Text(..) | Self::Source(_))
    }

    fn paint(&self, painter: &Painter, rect: Rect, lit: bool) {
        let text = |text: String, indent: f32, colour: Color32| {
            let words = theme::fitted(painter, parts::clipped(&text), code(12.0), colour, rect.width() - indent, 1);
            painter.galley(pos2(rect.left() + indent, rect.center().y - words.size().y / 2.0), words, colour);
        };
        let figure = |text: String, colour| {
            _ = painter.text(rect.right_center(), Align2::RIGHT_CENTER, text, code(12.0), colour)
        };
        let named =
            |name: &Name, indent| text(name.display(), indent, if lit { theme::RIM } else { parts::colour(name.role) });
        match self {
            Self::Name(name) => named(name, 0.0),
            Self::Type(name, shape, large) => {
                icon(painter, rect.left_center() + vec2(7.0, 0.0), *shape, *large);
                named(name, 22.0);
            }
            Self::Branch(name, depth, open) => {
                let indent = indent(*depth, rect.width());
                let corners = match open {
                    Some(true) => [(1.0, -2.0), (9.0, -2.0), (5.0, 3.0)],
                    _ => [(3.0, -4.0), (8.0, 0.0), (3.0, 4.0)],
                };
                let arrow = corners.map(|(x, y)| rect.left_center() + vec2(indent + x, y));
                painter.extend(open.map(|_| egui::Shape::convex_polygon(arrow.into(), FAINT, egui::Stroke::NONE)));
                named(name, indent + 14.0);
            }
            Self::Text(words, colour) => text(words.clone(), 0.0, *colour),
            Self::Source(source) => text(source.as_ref().map_or(String::new(), names::of_source), 0.0, LINK),
            Self::Figure(Some(value), format) => figure(format(*value), if *value == 0.0 { FAINT } else { INK }),
            Self::Figure(None, _) => figure("unknown".into(), FAINT),
            Self::Share(share) => {
                painter.rect_filled(
                    rect.shrink2(vec2(0.0, 3.0)).with_min_x(rect.right() - rect.width() * share.min(1.0) as f32),
                    2.0,
                    FLAME.gamma_multiply(0.3),
                );
                figure(format::percent(100.0 * share), INK);
            }
            Self::Error(margin) => figure(margin.text(), if margin.has_too_few_samples { WARNING } else { SOFT }),
            Self::Change(change) => figure(change.text(), super::diff::tint(change).unwrap_or(FAINT)),
        }
    }
}

/// Deep levels move in less and less, so that their names stay in sight.
fn indent(depth: usize, width: f32) -> f32 {
    let room = (width * 0.6).max(1.0);
    room * (depth as f32 * INDENT / room).tanh()
}

/// Three cells for an array, a dot in a box for a boxed value, a ring for a reference, and a bar under the large heap's.
fn icon(painter: &Painter, at: Pos2, shape: Option<Shape>, large: bool) {
    match shape {
        Some(Shape::Array) => [-4.5, 0.0, 4.5].into_iter().for_each(|x| {
            _ = painter.rect_filled(Rect::from_center_size(at + vec2(x, 0.0), vec2(3.2, 9.0)), 0.5, LINK)
        }),
        Some(Shape::Boxed) => {
            painter.rect_stroke(
                Rect::from_center_size(at, vec2(10.0, 10.0)),
                1.0,
                (1.2, WARNING),
                egui::StrokeKind::Middle,
            );
            painter.circle_filled(at, 2.0, WARNING);
        }
        Some(Shape::Reference) => _ = painter.circle_stroke(at, 4.2, (1.4, theme::GENERATIONS[1])),
        None => _ = painter.circle_filled(at, 1.5, FAINT),
    }
    if large {
        painter.hline(at.x - 7.0..=at.x + 7.0, at.y + 7.5, (2.0, theme::GENERATIONS[2]));
    }
}

/// The column, and whether it is turned round. With none, rows keep the order that they come in.
pub type Sort = Option<(usize, bool)>;

/// What the user did to a row.
#[derive(Clone, Copy, PartialEq)]
pub enum Touch {
    Select,
    /// A double click, Enter, or a click on a branch's arrow.
    Open,
}

#[derive(Default)]
pub struct Table {
    pub sort: Sort,
    /// Arrow keys go to another table on the same tab.
    pub deaf: bool,
    /// The selection has moved by other means than a click.
    pub seek: bool,
}

impl Table {
    pub fn sorted(
        &self,
        search: &Search,
        rows: impl Iterator<Item = usize>,
        cell: impl Fn(usize, usize) -> Cell,
    ) -> Vec<usize> {
        let Some((column, turned)) = self.sort else { return rows.collect() };
        let keyed = |row| {
            let (figure, text) = cell(row, column).order(search);
            // Most texts differ in their first bytes, which are kept at hand.
            let mut head = [0; 16];
            head.iter_mut().zip(text.as_deref().unwrap_or_default().bytes()).for_each(|(place, byte)| *place = byte);
            (figure, (u128::from_be_bytes(head), text), row)
        };
        let mut keyed = Vec::from_iter(rows.map(keyed));
        keyed.sort_by(|a, b| {
            let order = a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1));
            if turned { order.reverse() } else { order }
        });
        keyed.into_iter().map(|(.., row)| row).collect()
    }

    /// `selected` is a place in `rows`.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        context: &mut TabContext,
        columns: &[Column],
        (rows, selected): (&[usize], Option<usize>),
        cell: impl Fn(usize, usize) -> Cell,
    ) -> Option<(usize, Touch)> {
        let spans = spans(columns, ui.available_rect_before_wrap().shrink2(vec2(8.0, 0.0)));
        let (head, _) = ui.allocate_exact_size(vec2(ui.available_width(), ROW), Sense::HOVER);
        for (index, (span, (title, _, meaning))) in spans.iter().zip(columns).enumerate() {
            let rect = Rect::from_x_y_ranges(*span, head.y_range());
            let at_left = index == 0 || rows.first().is_some_and(|&row| cell(row, index).is_text());
            let (place, align) = if at_left {
                (rect.left_center() + vec2(if index > 0 { 6.0 } else { 0.0 }, 0.0), Align2::LEFT_CENTER)
            } else {
                (rect.right_center(), Align2::RIGHT_CENTER)
            };
            let turned = self.sort.filter(|sort| sort.0 == index).map(|sort| sort.1);
            let words =
                ui.painter().text(place, align, title, prose(12.5), if turned.is_some() { FLAME } else { FAINT });
            ui.painter().extend(turned.map(|turned| {
                egui::Shape::hline(words.x_range(), if turned { words.top() } else { words.bottom() }, (1.0, FLAME))
            }));
            if ui.interact(rect, ui.scope_id().with(index), Sense::CLICK).on_hover_text(*meaning).clicked() {
                self.sort = Some((index, turned == Some(false)));
                ui.request_repaint();
            }
        }
        if rows.is_empty() {
            parts::hint(ui, "Nothing here passes the range, the filters and the search.");
        }

        let key = |key| !self.deaf && ui.input(|input| input.key_pressed(key));
        let steps = [(Key::ArrowDown, 1), (Key::ArrowUp, -1), (Key::PageDown, 20), (Key::PageUp, -20)];
        let moved = steps.into_iter().find(|step| key(step.0) && !rows.is_empty());
        let moved =
            moved.map(|(_, step)| selected.map_or(0, |place| place.saturating_add_signed(step).min(rows.len() - 1)));
        let mut touched = moved
            .map(|place| (rows[place], Touch::Select))
            .or(selected.filter(|_| key(Key::Enter)).map(|place| (rows[place], Touch::Open)));
        let sought = moved.or(selected.filter(|_| std::mem::take(&mut self.seek)));
        ui.spacing_mut().item_spacing.y = 0.0;
        ScrollArea::vertical().auto_shrink(false).show_rows(ui, ROW, rows.len(), |ui, places| {
            if let Some(place) = sought {
                let top = ui.cursor().top() + (place as f32 - places.start as f32) * ROW;
                ui.scroll_to_rect_animation(
                    Rect::from_x_y_ranges(head.x_range(), top - ROW..=top + 2.0 * ROW),
                    None,
                    egui::style::ScrollAnimation::none(),
                );
            }
            for place in places {
                let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW), Sense::CLICK);
                if selected == Some(place) || response.hovered() {
                    let fill = if selected == Some(place) {
                        ui.visuals().selection.bg_fill.gamma_multiply(0.7)
                    } else {
                        RULE.gamma_multiply(0.5)
                    };
                    ui.painter().rect_filled(rect, 3.0, fill);
                }
                let mut touch = if response.double_clicked() { Touch::Open } else { Touch::Select };
                for (column, span) in spans.iter().enumerate() {
let cell = cell(rows[place], column);
let rect = Rect::from_x_y_ranges(*span, rect.y_range());
                    let rect = if column > 0 && cell.is_text() { rect.with_min_x(rect.left() + 6.0) } else { rect };
                    cell.paint(
                        ui.painter(),
                        rect,
                        matches!(&cell, Cell::Branch(name, ..) if context.search.is_on() && context.search.admits(name)),
                    );
                    let Some(pointer) = response
                        .hover_pos()
                        .or(response.interact_pointer_pos())
                        .filter(|&pointer| rect.contains(pointer))
                    else {
                        continue;
                    };
                    match &cell {
                        Cell::Source(Some(source)) if response.clicked() => {
                            context.requests.push(TabRequest::Source(source.clone()))
                        }
                        Cell::Source(Some(_)) => ui.set_cursor_icon(egui::CursorIcon::PointingHand),
                        Cell::Branch(_, depth, _) if pointer.x < rect.left() + indent(*depth, rect.width()) + 14.0 => {
                            touch = Touch::Open
                        }
                        _ => tip(&response, &cell),
                    }
                }
                touched = touched.or(response.clicked().then_some((rows[place], touch)));
            }
        });
        touched.inspect(|_| ui.request_repaint())
    }
}

fn tip(response: &egui::Response, cell: &Cell) {
    let Some(name) = cell.name().filter(|name| name.role != Role::Other) else { return };
    response.clone().on_hover_ui_at_pointer(|ui| {
        parts::title(ui, name);
        if let Cell::Type(_, shape, large) = cell {
            let shape = shape.map_or("the runtime does not say whether it is a class or a boxed value", Shape::name);
            parts::hint(ui, &format!("{shape}{}", if *large { ", on the large heap" } else { "" }));
        }
    });
}

fn spans(columns: &[Column], room: Rect) -> Vec<egui::Rangef> {
    let spare = room.width() - LEAST_FIRST.max(columns[0].1).min(room.width() * 0.45);
    let width = |count: usize| columns[1..count].iter().map(|column| column.1).sum::<f32>();
    let count = (1..=columns.len()).rfind(|&count| width(count) <= spare).unwrap_or(1);
    let edge = |column: usize| room.right() - width(count) + width(column + 1);
    (0..count)
        .map(|column| egui::Rangef::new(if column == 0 { room.left() } else { edge(column - 1) + 10.0 }, edge(column)))
        .collect()
}

/// A table of rows that the search picks among by their first cell, and that is sorted only when something has changed.
#[derive(Default)]
pub struct List {
    pub table: Table,
    sorted: Kept<(u64, Sort), Vec<usize>>,
    found: Kept<(u64, Sort, u64), Vec<usize>>,
    /// The row that was last selected, which is looked at before all others.
    likely: usize,
}

impl List {
    /// The row with the `wanted` name, or with none wanted, the first.
    pub fn find<'a>(&self, wanted: Option<&str>, count: usize, name: impl Fn(usize) -> &'a str) -> Option<usize> {
        let mut rows = wanted.and(Some(self.likely).filter(|&row| row < count)).into_iter().chain(0..count);
        rows.find(|&row| wanted.is_none_or(|wanted| name(row) == wanted))
    }

    /// `version` changes whenever the `count` rows do.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        context: &mut TabContext,
        columns: &[Column],
        (version, count, selected): (u64, usize, Option<usize>),
        cell: impl Fn(usize, usize) -> Cell,
    ) -> Option<(usize, Touch)> {
        let search = context.search;
        let sort = self.table.sort;
        let sorted = self.sorted.get((version, sort), || self.table.sorted(search, 0..count, &cell));
        let find = || {
            // Names lie in memory in the order of the rows, and are read much sooner in it.
            let admitted =
                Vec::from_iter((0..count).map(|row| cell(row, 0).name().is_none_or(|name| search.admits(name))));
            sorted.iter().copied().filter(|&row| admitted[row]).collect()
        };
        let rows = if search.is_on() && !self.table.deaf {
            self.found.get((version, sort, search.version), find)
        } else {
            &*sorted
        };
        let place = selected.and_then(|selected| rows.iter().position(|&row| row == selected));
        let touched = self.table.show(ui, context, columns, (rows, place), cell);
        self.likely = touched.map(|touched| touched.0).or(selected).unwrap_or(0);
        touched
    }
}
