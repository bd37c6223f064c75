//! The analyst view with 100,000 rows in each table: the CPU's time for a frame, from its input to its triangles.

#[path = "../tests/cinder/support/mod.rs"]
mod support;

use std::sync::Arc;

use cinder::unstable::*;
use egui::{Context, Event as Input, Key, Modifiers, Pos2, RawInput, Rect, Shape, pos2, vec2};
use support::{against, median, timed};

const ROWS: u32 = 100_000;
const FRAME: f64 = 1e3 / 60.0;
/// An answer that comes this soon, in milliseconds, is felt to be immediate.
const AT_ONCE: f64 = 100.0;

/// Each method allocates a type of its own, straight from `Main`.
fn history() -> History {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut events = vec![Event::Mode(Mode::Sampled)];
    let frame = |id: u32, name: String| {
        let method = Arc::new(Method { name: name.into(), signature: "".into() });
        let symbol = Symbol::Method { method, module: Some("Shop".into()), source: None };
        Event::Frame(FrameId(id), Frame { address: id.into(), symbol })
    };
    events.push(frame(0, "Shop.Program.Main".into()));
    for row in 0..ROWS {
        let word = String::from_iter((0..8).map(|_| rng.lowercase()));
        let size = rng.u64(24..80_000);
        let id = SampleId(row.into());
        let stack = StackId(row);
        let ty = TypeId(row);
        let time = id.0 * MILLISECOND;
        let weight = 1e5 + size as f64;
        events.extend([
            Event::Type(ty, format!("System.Collections.Generic.List`1[Shop.Orders.Item{word}]").into()),
            frame(row + 1, format!("Shop.Orders.Desk{word}+<HandleAsync>d__{row}.MoveNext")),
            Event::Stack(stack, Stack { base: None, own: [FrameId(0), FrameId(row + 1)].into(), truncated: false }),
            Event::Sample(Sample { id, time, thread: 1, heap: Heap::Small, size, weight, stack: Some(stack), ty }),
        ]);
    }
    events.push(Event::End(End { time: u64::from(ROWS) * MILLISECOND, ending: Ending::Stopped }));
    History::from_iter(events)
}

struct Window {
    context: Context,
    analyst: Analyst,
    player: Player,
    /// What the last frame wrote, and where.
    words: Vec<(String, Pos2)>,
}

impl Window {
    /// Gives milliseconds.
    fn frame(&mut self, events: Vec<Input>) -> f64 {
        let whole = Rect::from_min_size(Pos2::ZERO, vec2(1280.0, 800.0));
        let input = RawInput { screen_rect: Some(whole), events, ..RawInput::default() };
        let (shapes, time) = timed(|| {
            let mut output =
                self.context.run_ui(input, |ui| self.analyst.show(ui, whole, &mut self.player, &mut Vec::new()));
            output.textures_delta.clear();
            self.context.tessellate(output.shapes.clone(), 1.0);
            output.shapes
        });
        let word = |shape: Shape| match shape {
            Shape::Text(text) => Some((text.galley.text().into(), text.visual_bounding_rect().center())),
            _ => None,
        };
        self.words = shapes.into_iter().filter_map(|clipped| word(clipped.shape)).collect();
        1e3 * time
    }

    /// The slowest of the frames that it takes to answer, which must change what is written.
    fn answer(&mut self, events: Vec<Input>) -> f64 {
        let before = self.words.clone();
        let slowest = [events, Vec::new(), Vec::new()].map(|events| self.frame(events)).into_iter().fold(0.0, f64::max);
        assert_ne!(self.words, before);
        slowest
    }

    fn click(&mut self, words: &str) -> f64 {
        let pos = self.words.iter().find(|word| word.0 == words).expect("the words in sight").1;
        self.frame(vec![Input::PointerMoved(pos)]);
        let button = egui::PointerButton::Primary;
        let modifiers = Modifiers::NONE;
        self.answer([true, false].map(|pressed| Input::PointerButton { pos, button, pressed, modifiers }).into())
    }
}

fn main() {
    let history = history();
    let at = Some(history.timeline.duration);
    let player = Player::new(Opened { at, ..Opened::new(history, "tables".into()) }, View::default());
    let mut window = Window { context: Context::default(), analyst: Analyst::default(), player, words: Vec::new() };
    apply_theme(&window.context);
    for (tab, names) in [(Tab::Allocations, "type"), (Tab::Functions, "function"), (Tab::Tree, "call")] {
        let title = tab.title();
        let modifiers = Modifiers::NONE;
        window.analyst = Analyst::default();
        window.analyst.tab = tab;
        println!("{title}: opens in {:.0} ms", window.answer(vec![Input::PointerMoved(pos2(0.0, 0.0))]));
        against(&format!("{title}: sort by a figure, ms"), window.click("error"), AT_ONCE);
        against(&format!("{title}: sort by name, ms"), window.click(names), AT_ONCE);
        let page = Input::Key { key: Key::PageDown, physical_key: None, pressed: true, repeat: false, modifiers };
        let paging = median((0..200).map(|_| window.frame(vec![page.clone()])).collect());
        against(&format!("{title}: a frame that moves a page, ms"), paging, FRAME);
        window.analyst.begin_search();
        window.frame(Vec::new());
        let [first, second, third] = ["k", "a", "b"].map(|letter| window.answer(vec![Input::Text(letter.into())]));
        against(&format!("{title}: the first letter of a search, ms"), first, AT_ONCE);
        against(&format!("{title}: a later letter, ms"), second.max(third), AT_ONCE);
    }
}
