//! What the page does for the player: it fetches recordings, opens files and reaches the clipboard.

use std::cell::RefCell;
use std::collections::VecDeque;

use anyhow::{Result, bail};
use egui::{Key, Modifiers, RichText, Ui};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::app::controls::button;
use crate::app::keys::Action;
use crate::app::player::Player;
use crate::app::{News, gallery};
use crate::event::SourceLine;
use crate::render::Gpu;
use crate::render::hud::theme::SOFT;
use crate::session::gallery::ENTRIES;

/// A browser blunts its clocks, and does not say whether the adapter is a GPU.
pub const TIMES_FRAMES: bool = false;
pub const HELP: &[(&str, &str)] = &[("K", "copy a link to this moment and view")];

// `web/player.js` has these. None of them calls back before it returns.
#[wasm_bindgen(js_namespace = cinderPage)]
extern "C" {
    #[wasm_bindgen(js_name = playEntry)]
    fn play_entry(name: &str);
    #[wasm_bindgen(js_name = chooseFile)]
    fn choose_file();
    #[wasm_bindgen(js_name = copyLink)]
    fn copy_link();
    fn copy(text: &str);
    pub fn drawn();
    pub fn failed(reason: &str);
}

thread_local! {
    pub(in crate::app) static NEWS: RefCell<VecDeque<Result<News>>> = RefCell::default();
}

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Link,
}

impl Request {
    pub fn of_key(key: Key, modifiers: Modifiers) -> Option<Self> {
        (key == Key::K && modifiers.is_none()).then_some(Self::Link)
    }

    pub fn edit(_: &SourceLine) -> Option<Self> {
        None
    }
}

pub fn read_source(_: &str) -> Result<String> {
    bail!("a page cannot read your source files; the desktop app can")
}

pub struct Host;

impl Host {
    pub fn play_entry(&self, index: usize) {
        play_entry(ENTRIES[index].name);
    }

    pub fn choose_file(&self) {
        choose_file();
    }

    pub(in crate::app) fn news(&mut self) -> Option<Result<News>> {
        NEWS.with_borrow_mut(VecDeque::pop_front)
    }

    pub fn copy(&self, _: &Ui, text: String) {
        copy(&text);
    }

    pub fn ask(&mut self, Request::Link: Request, _: &Player, _: &Gpu) -> Result<()> {
        copy_link();
        Ok(())
    }

    pub fn buttons(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        button(ui, actions, ("Link", false), "Copy a link to this moment and view (K)", Action::Host(Request::Link));
    }

    pub fn gallery(&self, ui: &mut Ui, _: &mut Vec<Action>) {
        gallery::heading(ui, "PRIVACY");
        ui.label(RichText::new("A file that you open never leaves this browser.").color(SOFT));
    }

    // A page has no live session.

    pub fn look_for_processes(&mut self) {}

    pub fn withdraw_offer(&mut self) {}

    pub fn receive(&mut self, _: &mut Player) -> Result<()> {
        Ok(())
    }

    pub fn release(&mut self) -> Result<()> {
        Ok(())
    }

    pub fn offer(&self, _: &mut Player) -> Option<String> {
        None
    }

    pub fn own_cost(&self, _: &Player) -> Option<String> {
        None
    }
}
