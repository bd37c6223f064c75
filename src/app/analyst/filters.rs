//! The top row: whose recording it is, the search field, and the filters by type, heap and thread.

use egui::{ComboBox, Key, RichText, TextEdit, Ui, vec2};

use super::search::Search;
use crate::analysis::names;
use crate::analysis::selection::Metric;
use crate::app::keys;
use crate::event::{Heap, TypeId};
use crate::model::{Definitions, History};
use crate::render::hud::theme::{self, FAINT, FLAME, INK};

const HEAPS: [(Option<Heap>, &str); 4] = [
    (None, "All heaps"),
    (Some(Heap::Small), "Small heap"),
    (Some(Heap::Large), "Large heap"),
    (Some(Heap::Pinned), "Pinned heap"),
];

#[derive(Default)]
pub struct Filters {
    pub search: Search,
    pub ty: Option<TypeId>,
    pub heap: Option<Heap>,
    pub thread: Option<u32>,
    pub wants_keyboard: bool,
    text: String,
}

impl Filters {
    /// The search, or else the filters. Gives whether there was anything to clear.
    pub fn clear(&mut self) -> bool {
        self.search.set("");
        !std::mem::take(&mut self.text).is_empty()
            || (self.ty.take(), self.heap.take(), self.thread.take()) != (None, None, None)
    }

    pub fn show(&mut self, ui: &mut Ui, history: &History, name: &str, metric: Metric) {
        ui.horizontal_wrapped(|ui| {
            let name = names::printable(history.process.name.as_deref().unwrap_or(name));
            ui.label(theme::fitted(ui.painter(), name, theme::prose(21.0), INK, 200.0, 1));
            let badge =
                theme::badge(ui.painter(), ui.cursor().left_top() + vec2(2.0, 13.0), metric.basis(history), FLAME);
            ui.add_space(badge.width() + 16.0);
            let field = TextEdit::singleline(&mut self.text)
                .hint_text(RichText::new("Search names  /").color(FAINT))
                .margin(vec2(8.0, 4.0));
            let field = ui.add(field.desired_width((ui.available_width() - 24.0).clamp(90.0, 260.0)));
            if std::mem::take(&mut self.wants_keyboard) {
                field.request_focus();
            }
            if field.lost_focus() && ui.input(|input| input.key_pressed(Key::Escape)) {
                self.text.clear();
            }
            if field.changed() || field.lost_focus() {
                self.search.set(&self.text);
            }
            if field.has_focus() {
                keys::leave_to_field(ui);
            }
            if ui.max_rect().width() < 620.0 {
                ui.end_row();
            }
            self.choices(ui, &history.definitions);
        });
    }

    fn choices(&mut self, ui: &mut Ui, definitions: &Definitions) {
        let heap = HEAPS.iter().find(|heap| heap.0 == self.heap).map_or("", |heap| heap.1);
        ComboBox::from_id_salt("heap").selected_text(heap).show_ui(ui, |ui| {
            HEAPS.into_iter().for_each(|(heap, name)| _ = ui.selectable_value(&mut self.heap, heap, name));
        });
        let thread = |index: Option<u32>| {
            index.map_or("All threads".into(), |index| format!("Thread {}", definitions.threads[index as usize]))
        };
        ComboBox::from_id_salt("thread").selected_text(thread(self.thread)).height(400.0).show_ui(ui, |ui| {
            egui::ScrollArea::vertical().max_height(380.0).show_rows(
                ui,
                22.0,
                definitions.threads.len() + 1,
                |ui, rows| {
                    for index in rows.map(|row| (row as u32).checked_sub(1)) {
                        ui.selectable_value(&mut self.thread, index, thread(index));
                    }
                },
            );
        });
        if let Some(ty) = self.ty {
            let name: String = names::of_type(&definitions.types[ty.index()]).chars().take(40).collect();
            let chip = ui
                .add(egui::Button::new(format!("only {name}  ×")).selected(true))
                .on_hover_text("Show all types again (Esc)");
            self.ty.take_if(|_| chip.clicked());
        }
    }
}
