//! What the user can ask for, the keys that ask for it, and the page that lists them.

use egui::{Align2, Key, Modifiers, RichText, Ui};

use super::analyst::Tab;
use super::host;
use crate::model::NodeId;
use crate::render::hud::theme;
use crate::scene::Width;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Toggle,
    Skip(f64),
    Frame(f64),
    Speed { faster: bool },
    Collection { next: bool, full: bool },
    Start,
    End,
    Reveal,
    Fastest,
    Zoom(NodeId),
    Back,
    Width(Width),
    Fold,
    Direct,
    ReduceMotion,
    Analyse,
    Tab(Tab),
    Search,
    Copy(String),
    Gallery,
    Entry(usize),
    OpenFile,
    Help,
    Host(host::Request),
}

const HELP: &[(&str, &str)] = &[
    ("A", "the analyst view, and back"),
    ("1 to 6", "one of its tabs"),
    ("/", "search"),
    ("Space", "play or pause"),
    ("← →", "five seconds back or on"),
    (", .", "one frame back or on"),
    ("- +", "slower or faster"),
    ("P N", "previous or next collection; with Shift, full ones"),
    ("Home End", "the start; the end, or back to live"),
    ("L", "the leak reveal"),
    ("H", "zoom to the fastest-growing path"),
    ("click, Esc", "zoom to a bar; zoom out"),
    ("wheel", "move up and down a deep stack"),
    ("W T C", "width as surviving bytes; all bytes; CPU time"),
    ("F", "fold framework frames"),
    ("D", "let the camera find the leak"),
    ("M", "reduced motion"),
    ("O", "the gallery"),
    ("Ctrl+O", "open a file"),
];

fn action(key: Key, modifiers: Modifiers) -> Option<Action> {
    let Modifiers { shift, command, alt, .. } = modifiers;
    if let Some(request) = host::Request::of_key(key, modifiers) {
        return Some(Action::Host(request));
    }
    let digits = [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5, Key::Num6];
    Some(match key {
        Key::O if command => Action::OpenFile,
        Key::F if command => Action::Search,
        _ if command || alt => return None,
        Key::A => Action::Analyse,
        Key::Slash => Action::Search,
        Key::C => Action::Width(Width::Cpu),
        Key::Space => Action::Toggle,
        Key::ArrowLeft => Action::Skip(-5.0),
        Key::ArrowRight => Action::Skip(5.0),
        Key::Comma => Action::Frame(-1.0),
        Key::Period => Action::Frame(1.0),
        Key::Minus => Action::Speed { faster: false },
        Key::Plus | Key::Equals => Action::Speed { faster: true },
        Key::P | Key::N => Action::Collection { next: key == Key::N, full: shift },
        Key::Home => Action::Start,
        Key::End => Action::End,
        Key::L => Action::Reveal,
        Key::H => Action::Fastest,
        Key::Escape | Key::Backspace => Action::Back,
        Key::W => Action::Width(Width::Surviving),
        Key::T => Action::Width(Width::Total),
        Key::F => Action::Fold,
        Key::D => Action::Direct,
        Key::M => Action::ReduceMotion,
        Key::O => Action::Gallery,
        Key::Questionmark | Key::F1 => Action::Help,
        _ => Action::Tab(Tab::ALL[digits.iter().position(|&digit| digit == key)?]),
    })
}

/// Takes the keys that have an action out of the input. Only moving through time repeats while a key is held.
pub fn pressed(ui: &Ui) -> Vec<Action> {
    let mut actions = Vec::new();
    // egui takes the keyboard from a text field at Escape before this runs, so the field leaves word that it had it.
    if ui.data_mut(|data| data.remove_temp::<bool>(typing())).unwrap_or(false) {
        return actions;
    }
    ui.input_mut(|input| {
        input.events.retain(|event| {
            let &egui::Event::Key { key, pressed: true, repeat, modifiers, .. } = event else { return true };
            let Some(action) = action(key, modifiers) else { return true };
            let repeats = matches!(action, Action::Skip(_) | Action::Frame(_) | Action::Collection { .. });
            let shared = action == Action::Back;
            if !repeat || repeats {
                actions.push(action);
            }
            shared
        });
        // The slash that begins a search is no part of it.
        input.events.retain(|event| !(actions.contains(&Action::Search) && *event == egui::Event::Text("/".into())));
    });
    actions
}

fn typing() -> egui::Id {
    egui::Id::unique("typing")
}

/// Leaves the next frame's keys to a text field.
pub fn leave_to_field(ui: &Ui) {
    ui.data_mut(|data| data.insert_temp(typing(), true));
}

pub fn show_help(ui: &Ui) {
    egui::Area::new(ui.scope_id().with("help")).anchor(Align2::CENTER_CENTER, [0.0, 0.0]).show(ui, |ui| {
        egui::Frame::popup(ui.style()).inner_margin(20.0).show(ui, |ui| {
            egui::ScrollArea::vertical()
                .max_height(ui.content_rect().height() - 60.0)
                .min_scrolled_height(ui.content_rect().height() - 60.0)
                .show(ui, |ui| {
                    egui::Grid::new("keys").spacing([22.0, 1.0]).min_row_height(17.0).show(ui, |ui| {
                        for &(keys, meaning) in HELP.iter().chain(host::HELP) {
                            ui.label(RichText::new(keys).font(theme::code(12.5)).color(theme::FLAME));
                            ui.add(egui::Label::new(RichText::new(meaning).font(theme::prose(14.0))).extend());
                            ui.end_row();
                        }
                    });
                });
        });
    });
}
