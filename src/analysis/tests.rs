use super::diff::{Diff, Side};
use super::selection::{Filter, Metric, Selection};
use super::tables::Tables;
use super::{collections, groups, names};
use crate::event::SECOND;
use crate::event::simulation::{Allocator, Simulation, WEIGHT};
use crate::model::History;

fn history(allocators: Vec<Allocator>, seed: u64) -> History {
    Simulation { allocators, seed, ..Simulation::default() }.events().into_iter().collect()
}

/// 100 samples a second that recur in `App.Walk`, 200 in the framework under `Web.Send`, and 100 that stay.
fn shop() -> (History, Selection) {
    let history = history(
        vec![
            Allocator::new("System.Run App.Main App.Walk App.Walk App.Walk", "App.Model.Node", |_| 100.0, |t, _| t),
            Allocator::new(
                "System.Run App.Main Web.Out.Send System.Text.Join System.Text.Grow",
                "System.String",
                |_| 200.0,
                |t, _| t,
            ),
            Allocator::new("System.Run App.Main App.Walk App.Keep", "System.Byte[]", |_| 100.0, |_, _| f64::INFINITY),
        ],
        1,
    );
    let selection = Selection::new(&history, &Filter::of(10 * SECOND + 1..20 * SECOND, Metric::Bytes));
    (history, selection)
}

#[test]
fn recursion_counts_once_and_areas_go_by_type_and_then_by_frame() {
    let (history, selection) = shop();
    let tables = Tables::new(&history.definitions, &selection);
    let walk = tables.functions.iter().find(|row| &*row.method.name == "App.Walk").unwrap();
    assert_eq!(
        (selection.all.samples, walk.own.samples, walk.total.samples, walk.total.surviving),
        (4000, 1000, 2000, 1000)
    );
    let areas = |rules: &[&str]| -> Vec<_> {
        let rules: Vec<_> = rules.iter().map(|rule| rule.parse().unwrap()).collect();
        groups::areas(&history.definitions, &selection, &rules)
            .into_iter()
            .map(|area| format!("{} {}", area.name, area.own.samples))
            .collect()
    };
    assert_eq!(areas(&[]), ["(no namespace) 2000", "Web 2000"]);
    assert_eq!(
        areas(&["app.model = Model", "App.=Rest", "Web.*=Web", "App.Model=Never"]),
        ["Web 2000", "Model 1000", "Rest 1000"]
    );
}

#[test]
fn a_collection_tells_what_it_freed_and_what_came_through() {
    let (history, _) = shop();
    let outcome = collections::outcome(&history, 2).unwrap();
    let samples = |types: &[(crate::event::TypeId, f64)]| -> Vec<_> {
        types.iter().map(|ty| (&*history.definitions.types[ty.0.index()], ty.1 / WEIGHT)).collect()
    };
    assert_eq!(samples(&outcome.collected), [("System.String", 100.0), ("App.Model.Node", 50.0)]);
    assert_eq!(samples(&outcome.survived), [("System.Byte[]", 50.0)]);
}

#[cfg(feature = "gui")]
#[test]
fn call_trees_fold_invert_and_agree_with_callers() {
    use super::calls::{Calls, ROOT};
    let (history, selection) = shop();
    let hot = |fold, inverted| {
        let mut calls = Calls::new(super::paths::Paths::new(&[&history], fold).into(), None, &selection, inverted);
        let node = calls.find(ROOT, if inverted { vec![] } else { vec!["System.Run", "App.Main", "Web.Out.Send"] });
        let path = calls.hot_path(node).into_iter().filter(|&node| node != ROOT);
        path.map(|node| calls.name(node).unwrap().display()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(hot(true, false), "Out.Send Text.Join … string");
    assert_eq!(hot(false, true), "string Text.Grow Text.Join Out.Send App.Main System.Run");
    let around = super::function::surroundings(&history.definitions, &selection, "App.Walk");
    let callers: Vec<_> = around.callers.iter().map(|caller| (&*caller.0.name, caller.1.samples)).collect();
    assert_eq!(callers, [("App.Main", 2000), ("App.Walk", 1000)]);
}

#[test]
fn noise_is_seldom_a_change_and_a_tenth_more_is_found_across_builds() {
    // A rate far under one a step makes the simulation's samples as random as the runtime's.
    let run = |seed, lambda: &str, rate: fn(f64) -> f64| {
        let steady = (0..30).map(|index| Allocator::new(&format!("App.Step{index}"), "App.Item", |_| 5.0, |t, _| t));
        let history = history(
            steady.chain((0..4).map(|_| Allocator::new(lambda, "System.String", rate, |t, _| t))).collect(),
            seed,
        );
        Side::of(&history, history.timeline.span())
    };
    let diff = |seed, rate| {
        Diff::new(run(seed, "App.<Main>b__0_1", |_| 5.0), run(seed + 1000, "App.<Main>b__3_12", rate), None)
    };
    let false_alarms =
        (0..40).map(|seed| diff(seed, |_| 5.0)).filter(|diff| diff.total.is_real || diff.functions[0].change.is_real);
    assert!(false_alarms.count() <= 6);
    let planted = diff(7, |_| 9.25);
    let (change, margin) = planted.total.percent().unwrap();
    let first = &planted.functions[0];
    assert!(planted.total.word() == "increased" && (change - 10.0).abs() < margin, "{change} {margin}");
    assert!(first.change.is_real && first.change.before > 0.0 && names::of_method(&first.name) == "App.Main (lambda)");
}
