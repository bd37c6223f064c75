use super::*;
use crate::event::simulation::{Allocator, Simulation, WEIGHT};
use crate::event::{End, Ending, Event, Fates, Footprint};

const FOR_GOOD: fn(f64, &mut fastrand::Rng) -> f64 = |_, _| f64::INFINITY;

fn judge(simulation: &Simulation) -> (Verdict, Option<String>) {
    let history = History::from_iter(simulation.events());
    let verdict = verdict(&history, history.timeline.duration);
    let first = verdict.suspects.first().map(|suspect| suspect.title(&history.definitions));
    (verdict, first)
}

/// The same program under several seeds and intervals between full collections.
fn variations(make: impl Fn() -> Simulation) -> impl Iterator<Item = Simulation> {
    (0..40).map(move |seed| Simulation { seed, full_every: [1, 2, 3, 5][seed as usize % 4], ..make() })
}

fn steady_garbage() -> Simulation {
    Simulation {
        allocators: vec![Allocator::new("App.Serve", "System.String", |_| 300.0, |t, _| t)],
        ..Simulation::default()
    }
}

#[test]
fn a_leak_of_one_percent_is_named_with_its_rate() {
    for simulation in variations(|| steady_garbage().with([Allocator::leak()])) {
        let (verdict, first) = judge(&simulation);
        assert_eq!(first.as_deref(), Some("byte[] from App.Remember"), "{}", verdict.reason);
        assert!((verdict.suspects[0].bytes_per_s / (4.0 * WEIGHT) - 1.0).abs() < 0.3);
    }
}

#[test]
fn a_leak_is_named_among_batches_that_swamp_the_floor() {
    let batches = || Allocator::new("App.Batch", "App.Row", |_| 40.0, |t, _| (t / 4.0).ceil() * 4.0);
    for seed in 0..6 {
        let (verdict, first) =
            judge(&Simulation { seed, full_every: 1, ..Simulation::default().with([Allocator::leak(), batches()]) });
        assert_eq!(
            (first.as_deref(), verdict.suspects.len()),
            (Some("byte[] from App.Remember"), 1),
            "{}",
            verdict.reason
        );
    }
}

#[test]
fn a_leak_spread_over_callers_or_methods_is_one_suspect() {
    let spread = |name: fn(u32) -> String| {
        (0..40).map(move |path| Allocator::new(&name(path), "System.Byte[]", |_| 0.15, FOR_GOOD))
    };
    for name in
        [|path| format!("App.Caller{path} App.Remember"), |path| format!("App.Method{path}")] as [fn(u32) -> String; 2]
    {
        let (verdict, _) = judge(&steady_garbage().with(spread(name)));
        assert!(verdict.suspects[0].sites.len() > 25 && verdict.suspects[0].samples > 120, "{verdict:?}");
    }
}

#[test]
fn a_queue_that_falls_behind_and_a_leak_that_starts_late_are_named() {
    let (_, first) =
        judge(&steady_garbage().with([Allocator::new("App.Enqueue", "App.Job", |_| 20.0, |t, _| t / 0.75)]));
    assert_eq!(first.as_deref(), Some("Job from App.Enqueue"));
    let late = Allocator::new("App.Late", "App.Job", |t| if t > 28.0 { 6.0 } else { 0.0 }, FOR_GOOD);
    assert_eq!(
        judge(&Simulation { seconds: 60, ..steady_garbage().with([late]) }).1.as_deref(),
        Some("Job from App.Late")
    );
}

#[test]
fn look_alikes_are_not_growing() {
    let one = |rate, until| steady_garbage().with([Allocator::new("App.Keep", "System.Byte[]", rate, until)]);
    let cases: [(&str, &dyn Fn() -> Simulation); 7] = [
        ("garbage", &Simulation::default),
        ("a cache that fills", &|| one(|t| if t < 22.0 { 10.0 } else { 0.0 }, FOR_GOOD)),
        ("a cache that fills ever more slowly", &|| one(|t| 60.0 * (-t / 7.0).exp(), FOR_GOOD)),
        ("a cache that fills and then evicts", &|| one(|_| 10.0, |t, _| t + 15.0)),
        ("random eviction", &|| one(|_| 20.0, |t, rng| t.max(10.0) - 10.0 * rng.f64().ln())),
        ("a sawtooth", &|| one(|_| 20.0, |t, _| (t / 11.0).ceil() * 11.0)),
        ("a full cache turning over", &|| Simulation {
            unsampled: |t| 60e6 - 10.0 * WEIGHT * t,
            ..one(|_| 10.0, FOR_GOOD)
        }),
    ];
    for (name, make) in cases {
        for simulation in variations(make) {
            let (verdict, _) = judge(&simulation);
            assert_ne!(verdict.finding, Finding::Growing, "{name}, seed {}: {}", simulation.seed, verdict.reason);
        }
    }
}

#[test]
fn steady_states_its_limit_and_what_predates_the_attach() {
    let (verdict, _) = judge(&steady_garbage());
    assert_eq!(
        verdict.reason,
        "no growth above 13.3 MB an hour after 10 full collections; 20.0 MB of the 20.0 MB heap predates the attach"
    );
}

#[test]
fn too_few_collections_are_inconclusive_and_no_survivors_leave_the_floor() {
    let (verdict, _) = judge(&Simulation { full_every: 14, ..steady_garbage().with([Allocator::leak()]) });
    assert!(verdict.finding == Finding::Inconclusive && verdict.needs_collections);
    let (verdict, first) = judge(&Simulation { followed: false, ..steady_garbage().with([Allocator::leak()]) });
    assert!(verdict.finding == Finding::Growing && first.is_none() && verdict.reason.contains("survivors are off"));
}

#[test]
fn evidence_from_before_a_loss_still_counts() {
    let mut history = History::default();
    for event in steady_garbage().with([Allocator::leak()]).events() {
        if event == Event::Clock(25 * SECOND) {
            let unknown = (0..history.samples.lives.len() as u64).map(crate::event::SampleId).collect();
            history.extend([Event::Fates(Fates {
                time: 25 * SECOND,
                unknown,
                doubt_since: Some(23 * SECOND),
                ..Fates::default()
            })]);
        }
        history.extend([event]);
    }
    assert!(
        history
            .samples
            .born_in(23 * SECOND..25 * SECOND)
            .all(|life| life.fate_at(history.timeline.duration) != crate::model::Fate::Dead)
    );
    assert!(verdict(&history, history.timeline.duration).suspects[0].samples > 90);
}

#[test]
fn the_reveal_is_when_the_verdict_turns_for_good() {
    let history = History::from_iter(steady_garbage().with([Allocator::leak()]).events());
    let time = reveal(&history).unwrap();
    assert!(!verdict(&history, time).suspects.is_empty() && verdict(&history, time - 3 * SECOND).suspects.is_empty());
    assert_eq!(reveal(&History::from_iter(steady_garbage().events())), None);
}

#[test]
fn growth_outside_the_heap_is_told_from_warming_up() {
    let with_resident = |resident| judge(&Simulation { resident, ..steady_garbage() }).0;
    let leaking = with_resident(|t| 80e6 + 2e6 * t);
    assert!(leaking.outside_heap && leaking.reason.contains("2.0 MB/s"));
    assert_eq!(with_resident(|t| 140e6 - 60e6 * (-t / 3.0).exp()).finding, Finding::Steady);
    // This one is still gaining 200 kB a second at the end.
    assert_eq!(with_resident(|t| 140e6 - 60e6 * (-t / 8.0).exp()).finding, Finding::Inconclusive);
    assert_eq!(with_resident(|t| 80e6 + 200e3 * t).finding, Finding::Inconclusive);
}

#[test]
fn steady_takes_the_whole_process_over_the_whole_time() {
    let reason = |events: Vec<Event>| {
        let history = History::from_iter(events);
        let verdict = verdict(&history, history.timeline.duration);
        assert_eq!(verdict.finding, Finding::Inconclusive, "{}", verdict.reason);
        verdict.reason
    };
    let steady = || steady_garbage().events().into_iter();
    let with = |footprint: fn(u64) -> Footprint| {
        let each_second = (0..30).map(|now| Event::Footprint(Footprint { time: now * SECOND, ..footprint(now) }));
        reason(steady().chain(each_second).collect())
    };
    assert!(with(|now| Footprint { threads: Some(20 + 5 * now), ..Footprint::default() }).contains("300 a minute"));
    assert!(with(|now| Footprint { assemblies: now as i64, ..Footprint::default() }).contains("assemblies"));
    assert!(with(|now| Footprint { private_bytes: Some(200_000 * now), ..Footprint::default() }).contains("private"));
    let trickle = Simulation { unsampled: |t| 20e6 + 60e6 / 3600.0 * t, ..steady_garbage() };
    assert!(reason(trickle.events()).contains("60.0 MB an hour"));
    assert!(reason(steady().filter(|event| !matches!(event, Event::Usage(_))).collect()).contains("not measured"));
    let killed = Event::End(End { time: 30 * SECOND, ending: Ending::TargetOutOfMemory });
    assert!(reason(steady().chain([killed]).collect()).contains("killed for memory"));
    let late = Simulation { unsampled: |t| 20e6 + 1e6 * (t - 13.0).max(0.0), ..steady_garbage() }.events();
    let is_late_and_full =
        |event: &Event| matches!(event, Event::Collection(gc) if gc.is_full() && gc.end > 13 * SECOND);
    assert!(reason(late.into_iter().filter(|event| !is_late_and_full(event)).collect()).contains("steady until"));
}
