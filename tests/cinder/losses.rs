//! Lost events are given their true cause, and cost no more than they must.

use crate::support::*;

#[test]
fn an_event_that_is_too_large_is_not_blamed_on_the_buffer_and_costs_no_survivor() {
    for place in Place::all() {
        let (mut target, _) = place.workload("oddities");
        let recorder = recording(place.folder(), &target, "--marks Workloads-Oddities --budget off");
        for line in ["keep 20", "oversize 4", "keep 20"] {
            target.ask(line);
        }
        let report = finish(place.folder(), recorder);
        let warnings = report["warnings"].to_string();
        assert!(
            report["events_lost"] == 4 && warnings.contains("64 KB") && !warnings.contains("--buffer"),
            "{warnings}"
        );
        let kept = row(&report["types"], "System.Int64[]");
        assert!(kept["unknown_samples"] == 0 && kept["surviving_samples"] == kept["samples"], "{kept}");
    }
}

#[test]
fn the_buffer_is_sized_by_the_threads_and_a_full_one_is_named() {
    let Some(place) = Place::newest() else { return };
    let crowded = |options: &str| {
        let (mut target, _) = place.workload("oddities");
        target.ask("gather 400");
        let recorder = recording(place.folder(), &target, &format!("--budget off {options}"));
        target.ask("release 20000");
        finish(place.folder(), recorder)
    };
    assert_eq!(crowded("")["events_lost"], 0);
    let small = crowded("--buffer 2MB");
    assert!(small["warnings"].to_string().contains("a larger --buffer helps"), "{}", small["warnings"]);
}
