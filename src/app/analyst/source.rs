//! The source pane: a file with the bytes of each line, or else where the file can be found.

use std::collections::BTreeMap;

use egui::{Align2, RichText, ScrollArea, Sense, Ui, pos2, vec2};

use super::figures::Kept;
use super::{TabContext, TabRequest, parts};
use crate::analysis::selection::Counts;
use crate::analysis::{function, names};
use crate::app::host;
use crate::app::keys::Action;
use crate::event::SourceLine;
use crate::render::hud::theme::{FAINT, FLAME, INK, SOFT, WARNING, code};

/// In points.
const LINE: f32 = 17.0;
const GUTTER: f32 = 116.0;

pub struct SourcePane {
    at: SourceLine,
    lines: Result<Vec<String>, String>,
    counts: Kept<u64, BTreeMap<u32, Counts>>,
    scrolled: bool,
}

impl SourcePane {
    /// Only a click leads here: no path from a recording is opened unasked.
    pub fn open(at: SourceLine) -> Self {
        let lines = |text: String| text.lines().map(|line| parts::clipped(&line.replace('\t', "    "))).collect();
        Self {
            lines: host::read_source(&at.file).map(lines).map_err(|error| format!("{error:#}")),
            at,
            counts: Kept::default(),
            scrolled: false,
        }
    }

    pub fn show(&mut self, ui: &mut Ui, context: &mut TabContext) {
        let url = context.history.definitions.source_links.get(&self.at.file);
        ui.horizontal_wrapped(|ui| {
            ui.label(RichText::new(names::of_source(&self.at)).font(code(14.0)))
                .on_hover_text(parts::clipped(&self.at.file));
            let edit = host::Request::edit(&self.at)
                .filter(|_| self.lines.is_ok())
                .map(|edit| ("Open in editor", Action::Host(edit)));
            let copies = [("Copy path", Some(&self.at.file)), ("Copy URL", url)]
                .map(|(title, text)| Some((title, Action::Copy(names::printable(text?)))));
            for (title, action) in [edit].into_iter().chain(copies).flatten() {
                if ui.button(title).clicked() {
                    context.requests.push(TabRequest::Action(action));
                }
            }
            context
                .requests
                .extend(ui.button("Close").on_hover_text("Esc").clicked().then_some(TabRequest::CloseSource));
        });
        let selection = &context.figures.selection;
        let metric = context.figures.filter.metric;
        let counts = self
            .counts
            .get(context.figures.version, || function::lines(&context.history.definitions, selection, &self.at.file));
        let numbers: Vec<_> = counts.keys().copied().collect();
        if let Err(why) = &self.lines {
            ui.label(RichText::new(format!("No text: {why}.")).color(WARNING));
            parts::fact(ui, "path", parts::clipped(&self.at.file));
            url.into_iter().for_each(|url| parts::fact(ui, "Source Link", parts::clipped(url)));
        }
        // With no text, only the lines that allocate are listed.
        let rows = self.lines.as_ref().map_or(numbers.len(), Vec::len);
        let top = counts.values().map(|counts| counts.bytes).fold(1.0, f64::max);
        let mut area = ScrollArea::both().auto_shrink(false);
        if !std::mem::replace(&mut self.scrolled, true) && self.lines.is_ok() {
            area = area.scroll_offset(vec2(0.0, (self.at.line as f32 * LINE - ui.available_height() / 2.0).max(0.0)));
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        area.show_rows(ui, LINE, rows, |ui, rows| {
            for row in rows {
                let (number, text) =
                    self.lines.as_ref().map_or_else(|_| (numbers[row], ""), |lines| (row as u32 + 1, &lines[row]));
                let here = counts.get(&number);
                let colour = if counts.contains_key(&number) { INK } else { SOFT };
                let words = ui.painter().layout_no_wrap(text.into(), code(12.0), colour);
                let (rect, response) =
                    ui.allocate_exact_size(vec2(ui.available_width().max(GUTTER + words.size().x), LINE), Sense::HOVER);
                let write = |x: f32, text: String, colour| {
                    ui.painter().text(
                        pos2(rect.left() + x, rect.center().y),
                        Align2::RIGHT_CENTER,
                        text,
                        code(11.0),
                        colour,
                    )
                };
                if let Some(here) = here {
                    ui.painter().rect_filled(rect, 0.0, FLAME.gamma_multiply(0.04 + 0.24 * (here.bytes / top) as f32));
                    write(
                        68.0,
                        metric.format(here.bytes)
                            + if context.figures.selection.margin(here).has_too_few_samples { "?" } else { "" },
                        FLAME,
                    );
                    response.on_hover_ui_at_pointer(|ui| parts::facts(ui, context, here));
                }
                if number == self.at.line {
                    ui.painter().rect_stroke(rect, 2.0, (1.0, FLAME.gamma_multiply(0.6)), egui::StrokeKind::Inside);
                }
                write(GUTTER - 10.0, number.to_string(), FAINT);
                ui.painter().galley(pos2(rect.left() + GUTTER, rect.center().y - words.size().y / 2.0), words, colour);
            }
        });
    }
}
