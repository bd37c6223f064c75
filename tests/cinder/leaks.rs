//! Survivors and verdicts on real runtimes, against programs that know what they hold.

use serde_json::Value;

use crate::support::*;

const LEAKS: [(&str, &str); 8] = [
    ("StaticList", "StaticList"),
    ("EventHandler", "EventHandler"),
    ("UnboundedCache", "UnboundedCache"),
    ("ForgottenTimer", "ForgottenTimer"),
    ("Backlog", "Backlog"),
    ("SmallObjects", "SmallObjects"),
    ("DoublingArray", "DoublingArray"),
    ("ManyCallers", "Remember"),
];
const LOOK_ALIKES: [&str; 7] =
    ["GarbageOnly", "CacheThatFills", "BoundedCache", "RandomEviction", "Pool", "Sawtooth", "ListThatFills"];

/// No held sample may be dead or unaccounted for, and under 1% of the dropped ones alive.
#[track_caller]
fn assert_fates(report: &Value, what: &str) {
    let sum = |prefix: &str, field: &str| -> f64 {
        let rows = report["types"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| row["display"].as_str().unwrap().trim_start_matches("Fates.").starts_with(prefix));
        rows.map(|row| number(&row[field])).sum()
    };
    let held = sum("Held", "samples");
    let dropped = sum("Dropped", "samples");
    let ghosts = sum("Dropped", "surviving_samples");
    println!(
        "{what}: {held} held, {} alive; {dropped} dropped, {ghosts} alive; {}",
        sum("Held", "surviving_samples"),
        report["collections"]
    );
    assert!(
        ["HeldSmall", "HeldLarge", "HeldPinned", "DroppedLarge", "DroppedPinned"]
            .iter()
            .all(|ty| sum(ty, "samples") > 5.0),
        "{what}"
    );
    assert_eq!(sum("Held", "dead_samples"), 0.0, "{what}");
    assert!(
        sum("Held", "surviving_samples") >= 0.98 * held
            && sum("Dropped", "dead_samples") >= 0.98 * dropped
            && ghosts < 0.01 * dropped,
        "{what}"
    );
}

fn follow_fates(runtime: &Runtime, settings: &str) {
    let folder = tempfile::tempdir().unwrap();
    let mut target = runtime.workload(&format!("fates {settings}"));
    let recorder = recording(folder.path(), &target, "--survivors on --budget off");
    assert_eq!(target.ask("go"), "done");
    assert_fates(&finish(folder.path(), recorder), &format!(".NET {} {settings}", runtime.major));
}

#[test]
fn held_objects_live_and_dropped_ones_die() {
    runtimes().iter().for_each(|runtime| follow_fates(runtime, ""));
}

#[test]
fn a_trace_with_range_events_has_fates_too() {
    for runtime in runtimes().iter().take(1) {
        let folder = tempfile::tempdir().unwrap();
        let output = format!("DOTNET_EventPipeOutputPath={}", folder.path().join("fates.nettrace").display());
        let mut target = runtime.workload(&format!(
            "fates DOTNET_EnableEventPipe=1 {output} DOTNET_EventPipeConfig=Microsoft-Windows-DotNETRuntime:0x400001:5"
        ));
        target.ask("go");
        target.ask("exit");
        target.exit_code();
        assert_fates(&report(folder.path(), "fates.nettrace"), "a trace");
    }
}

#[test]
#[ignore = "long"]
fn fates_are_right_in_every_gc_mode() {
    for runtime in runtimes() {
        for heaps in [
            "DOTNET_gcServer=0",
            "DOTNET_gcServer=1 DOTNET_GCDynamicAdaptationMode=0",
            "DOTNET_gcServer=1 DOTNET_GCDynamicAdaptationMode=1",
        ] {
            for more in ["", "DOTNET_gcConcurrent=0", "DOTNET_GCgen0size=400000"] {
                follow_fates(&runtime, &format!("{heaps} {more}"));
            }
        }
        follow_fates(&runtime, "DOTNET_GCName=libclrgc.so");
        follow_fates(&runtime, "DOTNET_GCName=libclrgc.so DOTNET_gcServer=1");
    }
}

/// Records the scenarios side by side.
fn verdicts(runtime: &Runtime, scenarios: &[&str], options: &str) -> Vec<Value> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = scenarios
            .iter()
            .map(|scenario| scope.spawn(move || record(&runtime.workload(scenario), options)))
            .collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[track_caller]
fn assert_names(report: &Value, method: &str) {
    let leak = &report["leak"];
    let top = report["functions"][0]["name"].as_str().unwrap();
    assert!(
        leak["verdict"] == "growing" && leak["suspects"][0]["method"] == format!("Workloads.Leaks.{method}"),
        "{method}: {leak}"
    );
    assert!(leak["reveal_s"].is_f64() && !top.contains("Leaks."), "{method}: {top}");
}

#[test]
fn a_leak_is_named_and_a_full_cache_is_not() {
    for runtime in runtimes().iter().rev().take(1) {
        let reports = verdicts(runtime, &["EventHandler", "BoundedCache"], "--duration 12 --gc-every 1s");
        assert_names(&reports[0], "EventHandler");
        // The scenario keeps 8,024 bytes and two small objects, a hundred times a second.
        assert!((number(&reports[0]["leak"]["bytes_per_s"]) / 811e3 - 1.0).abs() < 0.1, "{}", reports[0]["leak"]);
        assert!(
            reports[1]["leak"]["verdict"] == "steady" && number(&reports[1]["overhead"]["induced_collections"]) >= 8.0,
            "{}",
            reports[1]["leak"]
        );
    }
}

#[test]
#[ignore = "long"]
fn every_leak_is_named_first_and_no_look_alike_is_growing() {
    for (runtime, every) in runtimes().iter().zip([2, 10, 5]) {
        let options = format!("--duration 30 --gc-every {every}");
        for (report, (_, method)) in verdicts(runtime, &LEAKS.map(|leak| leak.0), &options).iter().zip(LEAKS) {
            assert_names(report, method);
        }
        for (report, name) in verdicts(runtime, &LOOK_ALIKES, &options).iter().zip(LOOK_ALIKES) {
            assert_ne!(report["leak"]["verdict"], "growing", "{name}: {}", report["leak"]);
        }
    }
}

#[test]
#[ignore = "long"]
fn slow_native_and_long_standing_leaks_are_found() {
    for runtime in runtimes().iter().rev().take(1) {
        let old = runtime.workload("StaticList 100");
        let reports = verdicts(runtime, &["SlowLarge", "Native", "CacheThatFills"], "--duration 30");
        assert!(
            reports[0]["leak"]["suspects"][0]["method"] == "Workloads.Leaks.SlowLarge"
                && reports[0]["overhead"]["induced_collections"] == 0,
            "{}",
            reports[0]["leak"]
        );
        assert!(reports[1]["leak"]["outside_managed_heap"] == true, "{}", reports[1]["leak"]);
        assert_ne!(reports[2]["leak"]["verdict"], "growing");
        assert_names(&record(&old, "--duration 30 --gc-every 5"), "StaticList");
    }
}

#[test]
#[ignore = "long"]
fn on_a_two_gigabyte_heap_survivors_are_off_unless_forced_and_the_verdict_goes_on() {
    for runtime in runtimes().iter().rev().take(1) {
        let folder = tempfile::tempdir().unwrap();
        let mut target = runtime.workload("StaticList 2000");
        let report = record(&target, "--duration 35 --gc-every 6");
        assert!(
            report["survivors"]["on"] == false
                && report["leak"]["verdict"] == "growing"
                && report["types"][0]["surviving_bytes"].is_null(),
            "{}",
            report["leak"]
        );
        let recorder = recording(folder.path(), &target, "--survivors on --gc-every 6");
        sleep(22.0);
        target.ask("collect in the background");
        sleep(8.0);
        let forced = finish(folder.path(), recorder);
        assert_names(&forced, "StaticList");
        let walk = forced["gcs"].as_array().unwrap().iter().find(|gc| gc["background"] == true).unwrap();
        println!("predicted: {}; measured: {} ms", report["survivors"]["reason"], walk["added_pause_ms"]);
        assert!(number(&walk["added_pause_ms"]) > 50.0);
    }
}

#[test]
#[ignore = "long"]
fn a_heap_that_outgrows_the_pause_budget_keeps_its_evidence() {
    for runtime in runtimes().iter().rev().take(1) {
        let folder = tempfile::tempdir().unwrap();
        let mut target = runtime.workload("EventHandler");
        let recorder = recording(folder.path(), &target, "--gc-every 2");
        sleep(15.0);
        target.ask("800");
        sleep(15.0);
        let after = finish(folder.path(), recorder);
        let before = report(folder.path(), "out.cndr --to 14");
        assert_eq!((&before["survivors"]["on"], &after["survivors"]["on"]), (&true.into(), &false.into()));
        assert!(after["leak"]["suspects"].to_string().contains("Leaks.EventHandler"), "{}", after["leak"]);
    }
}
