use super::*;
use crate::event::simulation::{Allocator, Simulation, WEIGHT};
use crate::event::{SECOND, seconds};

fn program() -> Simulation {
    let rare = (0..60).map(|path| {
        Allocator::new(
            &format!("App.Job{} App.Step{path}", path % 7),
            "App.Item",
            |_| 0.2,
            |t, rng| t + 5.0 * rng.f64(),
        )
    });
    Simulation { seconds: 24, full_every: 2, named_after: 3, ..Simulation::default() }
        .with([Allocator::leak()])
        .with(rare)
}

fn scene_of(history: History, view: View) -> Scene {
    Scene::new(history, view, Stage::new([1280, 720], 1.0))
}

/// All that is drawn, with names in place of ids.
fn picture(scene: &Scene) -> impl PartialEq + use<> {
    let drawn = scene.bars().iter().filter(|bar| bar.poses.iter().any(|pose| pose.width > 0.0));
    (
        drawn.map(|bar| (scene.model.tree.label(bar.label).clone(), bar.depth, bar.poses)).collect::<Vec<_>>(),
        scene.cameras(),
    )
}

fn bar<'a>(scene: &'a Scene, text: &str) -> Option<&'a Bar> {
    scene.bars().iter().find(|bar| label_text(scene.model.tree.label(bar.label)).0 == text)
}

#[test]
fn seeking_equals_playing_through() {
    let history = History::from_iter(program().events());
    let mut rng = fastrand::Rng::with_seed(8);
    for (width, fold) in [(Width::Pressure, true), (Width::Surviving, false), (Width::Total, true)] {
        let view = View { width, fold, ..View::default() };
        let mut played = scene_of(history.clone(), view);
        let mut sought = scene_of(history.clone(), view);
        while played.tick() < played.last_tick() {
            played.step();
            if rng.u8(..25) == 0 || played.tick().0 % EPOCH <= 1 {
                sought.seek(Tick(rng.u64(..played.last_tick().0)));
                sought.seek(played.tick());
                assert!(picture(&sought) == picture(&played), "{width:?} at {:?}", played.tick());
            }
        }
    }
}

#[test]
fn a_finished_live_session_equals_its_replay_though_names_and_samples_came_late() {
    let events = program().events();
    let mut file = Vec::new();
    let mut writer = crate::recording::Writer::new(&mut file);
    let mut live = scene_of(History::default(), View::default());
    for batch in events.chunks(23) {
        batch.iter().for_each(|event| writer.push(event).unwrap());
        live.extend(batch.to_vec());
        // Running a tick ahead of the events makes many of them late.
        live.go_to(Tick(live.last_tick().0 + 1));
    }
    let mut reader = crate::recording::Reader::default();
    let mut events = Vec::new();
    reader.push(&file, &mut events).unwrap();
    let mut replay = scene_of(events.into_iter().collect(), View::default());
    assert!(live.history() == replay.history());
    for tick in [live.tick().0, 30, 170, 700, 1300].map(Tick) {
        live.go_to(tick);
        replay.seek(tick);
        assert!(picture(&live) == picture(&replay), "{tick:?}");
    }
}

#[test]
fn bars_nest_keep_their_order_and_move_in_small_steps() {
    let mut scene = scene_of(program().events().into_iter().collect(), View::default());
    scene.seek(Tick(60));
    while scene.tick() < scene.last_tick() {
        scene.step();
        let mut rows: Vec<&Bar> = Vec::new();
        for bar in scene.bars() {
            let [before, now] = bar.poses;
            if let Some(parent) = rows.get((bar.depth as usize).wrapping_sub(1)).map(|parent| parent.poses[1]) {
                assert!(now.x >= parent.x - 1e-4 && now.x + now.width <= parent.x + parent.width + 1e-4);
            }
            if let Some(sibling) = rows.get(bar.depth as usize) {
                assert!(scene.model.tree.label(sibling.label) < scene.model.tree.label(bar.label));
            }
            assert!(
                (now.width - before.width).abs() < 0.015 && (now.ridge[0] - before.ridge[0]).abs() < 0.13,
                "{bar:?}"
            );
            rows.truncate(bar.depth as usize);
            rows.push(bar);
        }
    }
}

#[test]
fn width_is_the_share_of_pressure_and_heat_decays() {
    let allocators = vec![
        Allocator::new("App.Most", "A", |_| 300.0, |t, _| t),
        Allocator::new("App.Some", "B", |t| if t < 12.0 { 100.0 } else { 0.0 }, |t, _| t),
    ];
    let mut scene =
        scene_of(Simulation { allocators, ..Simulation::default() }.events().into_iter().collect(), View::default());
    let mut some_at = |time: u64| {
        scene.seek(Tick::showing(time * SECOND));
        bar(&scene, "App.Some").map(|bar| (bar.poses[1], f64::from(scene.model.pressure(bar.node))))
    };
    let (busy, rate) = some_at(11).unwrap();
    assert!((busy.width - 0.25).abs() < 0.005 && (rate / (100.0 * WEIGHT) - 1.0).abs() < 0.01 && busy.heat > 0.4);
    let (cooled, _) = some_at(15).unwrap();
    assert!(cooled.width < 0.1 && cooled.width > 0.02 && cooled.heat < 0.01);
    assert!(some_at(24).is_none());
}

#[test]
fn a_ridge_falls_when_the_sweep_reaches_it_and_only_by_what_died() {
    let allocators = vec![
        Allocator::new("App.Left", "A", |_| 100.0, |t, _| t),
        Allocator::new("App.Right", "B", |_| 100.0, |t, _| t),
    ];
    let mut scene =
        scene_of(Simulation { allocators, ..Simulation::default() }.events().into_iter().collect(), View::default());
    // The sweep of 10.0 s is half way across. The left ridge holds what came since, and the right one what came before too.
    scene.seek(Tick::showing(10 * SECOND + sweeps::CROSSING / 2));
    let samples = |name| (f64::from(bar(&scene, name).unwrap().ridge_bytes[0]) / WEIGHT).round();
    assert_eq!((samples("A"), samples("B")), (100.0 * seconds(sweeps::CROSSING / 2), 80.0));
}

#[test]
fn a_leak_that_has_stopped_stays_in_sight_and_is_marked() {
    let leak = Allocator::new(
        "System.Thread.Run App.Once",
        "Kept",
        |t| if t < 5.0 { 10.0 } else { 0.0 },
        |_, _| f64::INFINITY,
    );
    let mut scene = scene_of(Simulation::default().with([leak]).events().into_iter().collect(), View::default());
    scene.seek(scene.last_tick());
    let kept = bar(&scene, "Kept").unwrap();
    assert!(kept.poses[1].width > 0.025 && kept.poses[1].widened > 0.9 && kept.poses[1].ridge[2] > 0.2, "{kept:?}");
}

#[test]
fn framework_runs_fold_and_zoom_fills_the_width() {
    let mut scene = scene_of(program().events().into_iter().collect(), View::default());
    scene.seek(Tick(300));
    let folded = *bar(&scene, "Text.Decode …").unwrap();
    assert!(bar(&scene, "Buffer.Grow").is_none() && scene.details(folded.node).folded == 2);
    scene.view.focus = folded.node;
    while scene.settle() {}
    assert!(
        scene.bars().iter().all(|bar| bar.poses[1].width == 1.0 || bar.poses[1].width == 0.0)
            && bar(&scene, "App.Render").is_none()
    );
    let graph = scene.stage().graph;
    let camera = scene.cameras()[1];
    assert_eq!(
        scene.bar_at([400.0, graph.bottom() - camera.rise(folded.depth as f32 + 0.5)]).map(|bar| bar.node),
        Some(folded.node)
    );
    scene.view.fold = false;
    scene.settle();
    assert!(bar(&scene, "Buffer.Grow").is_some());
}

#[test]
fn a_tick_allocates_nothing_once_warm() {
    let mut scene = scene_of(program().events().into_iter().collect(), View::default());
    scene.go_to(Tick(0));
    (0..1400).for_each(|_| scene.step());
    scene.seek(Tick(1000));
    assert_eq!(crate::testing::allocations(|| (0..400).for_each(|_| scene.step())), 0);
}
