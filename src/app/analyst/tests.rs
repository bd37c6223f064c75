//! The analyst view with no window, over a session that grows under it.

use egui::{Context, Pos2, RawInput, Rect, Shape, vec2};

use super::{Analyst, Tab};
use crate::app::player::Player;
use crate::app::{Baseline, Opened};
use crate::event::simulation::{Allocator, Simulation};
use crate::event::{Event, SECOND};
use crate::model::History;
use crate::render::hud::theme;
use crate::scene::View;

/// Draws a frame, and gives all that it wrote.
fn draw(context: &Context, analyst: &mut Analyst, player: &mut Player) -> String {
    let whole = Rect::from_min_size(Pos2::ZERO, vec2(1280.0, 800.0));
    let input = RawInput { screen_rect: Some(whole), ..RawInput::default() };
    let mut output = context.run_ui(input, |ui| analyst.show(ui, whole, player, &mut Vec::new()));
    output.textures_delta.clear();
    let words = output.shapes.into_iter().filter_map(|clipped| match clipped.shape {
        Shape::Text(text) => Some(text.galley.text().to_owned()),
        _ => None,
    });
    words.collect::<Vec<_>>().join("\n")
}

#[test]
fn every_tab_takes_new_stacks_in_a_live_session_and_the_diff_finds_them() {
    let late =
        Allocator::new("App.Main App.Import App.Newcomer", "App.Row", |t| if t > 4.0 { 500.0 } else { 0.0 }, |t, _| t);
    let events = Simulation { seconds: 8, ..Simulation::default().with([late]) }.events();
    let (early, later) = events.split_at(events.iter().position(|event| *event == Event::Clock(3 * SECOND)).unwrap());
    for tab in Tab::ALL {
        let context = Context::default();
        theme::apply(&context);
        let opened = Opened { lag: Some(1.0), ..Opened::new(History::from_iter(early.to_vec()), "live".into()) };
        let mut player = Player::new(opened, View::default());
        let mut analyst = Analyst::default();
        player.go_to_end();
        analyst.compare(Baseline { other: None, span: 0..2 * SECOND, basis: None });
        analyst.tab = tab;
        draw(&context, &mut analyst, &mut player);
        // The tabs' figures are held still for a moment, but a click in the diff has it worked out again at once.
        player.scene.extend(later.to_vec());
        player.go_to_end();
        analyst.diff.changes += 1;
        draw(&context, &mut analyst, &mut player);
        player.choose(Some([5 * SECOND, 8 * SECOND]));
        player.scene.view.fold = false;
        let written = draw(&context, &mut analyst, &mut player);
        assert!(tab != Tab::Diff || (written.contains("App.Newcomer") && written.contains("increased")), "{written}");
    }
}
