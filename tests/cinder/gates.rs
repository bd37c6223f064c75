//! `check` passes only what it has seen, and totals hold through the budget's gaps.

use std::fs;

use crate::support::*;

const QUIET_LEAKS: [(&str, &str); 5] = [
    ("Assemblies", "assemblies"),
    ("Threads", "threads"),
    ("SmallBlocks", "memory outside it"),
    ("UntouchedBlocks", "memory outside it"),
    ("Trickle", "kept rising"),
];

fn quiet_leaks_do_not_pass(place: &Place, options: &str) {
    let verdict = |scenario: &str| {
        let (_target, pid) = place.workload(scenario);
        succeeds(&mut place.cinder(&format!("record {pid} -o {scenario}.cndr {options}")));
        check(place.folder(), &format!("{scenario}.cndr --no-leak"))
    };
    std::thread::scope(|scope| {
        for (scenario, evidence) in QUIET_LEAKS {
            scope.spawn(move || {
                let (code, said) = verdict(scenario);
                assert!(code != 0 && said.contains(evidence), ".NET {} {scenario}: {said}", place.major);
            });
        }
        for scenario in ["GarbageOnly", "BoundedCache", "Pool"] {
            scope.spawn(move || {
                let (code, said) = verdict(scenario);
                assert_eq!(code, 0, ".NET {} {scenario}: {said}", place.major);
            });
        }
    });
}

#[test]
fn leaks_that_hardly_show_in_the_heap_do_not_pass_and_healthy_programs_do() {
    Place::newest().iter().for_each(|place| quiet_leaks_do_not_pass(place, "--duration 25 --gc-every 3"));
}

#[test]
#[ignore = "long"]
fn quiet_leaks_pass_on_no_runtime() {
    Place::all().iter().for_each(|place| quiet_leaks_do_not_pass(place, "--duration 45 --gc-every 5"));
}

#[test]
fn a_cut_off_or_damaged_file_passes_nothing_and_can_still_fail() {
    let folder = tempfile::tempdir().unwrap();
    let whole = include_bytes!("../../recordings/calm.cndr");
    let mut damaged = whole.to_vec();
    damaged[whole.len() / 10 * 9] ^= 1;
    for (bytes, cause) in [(&whole[..whole.len() / 10 * 9], "cut off"), (&damaged[..], "damaged")] {
        fs::write(folder.path().join("part.cndr"), bytes).unwrap();
        for words in [
            "part.cndr --no-leak",
            "part.cndr --max-rate 1GB/s",
            "part.cndr --baseline gallery:calm",
            "gallery:calm --baseline part.cndr",
        ] {
            let (code, said) = check(folder.path(), words);
            assert!(code == 3 && said.lines().next().unwrap().contains(cause), "{words}: {said}");
        }
        assert_eq!(check(folder.path(), "part.cndr --max-rate 1MB/s").0, 1);
    }
}

#[test]
fn a_bursty_programs_rate_and_shares_are_its_own_through_the_gaps() {
    for place in Place::all().iter().filter(|place| place.major != 9) {
        // The program's own count is from its start, so the recording is too.
        let mut program = place.launch("-o out.cndr --budget 2%", "bursts");
        sleep(10.0);
        let [burst, lull, seconds] = program.numbers()[..] else { panic!("three numbers") };
        program.ask("exit");
        assert_eq!(program.exit_code(), Some(0));
        let report = place.report("out.cndr");
        let rate = (burst + lull) / seconds;
        let share = number(&row(&report["functions"], "Bursts.Lull")["self_bytes"]) / number(&report["bytes"]);
        println!("{} for {rate}, and a share of {share} for {}", report["bytes_per_s"], lull / (burst + lull));
        assert!(number(&report["covered_s"]) < 0.6 * seconds && report["gaps_are_counted"] == true);
        assert!((number(&report["estimated_bytes"]) / (burst + lull) - 1.0).abs() < 0.05);
        assert!((0.6..1.6).contains(&(share * (burst + lull) / lull)));
        let code = |limit: f64| check(place.folder(), &format!("out.cndr --max-rate {:.0}B/s", limit * rate)).0;
        assert_eq!([0.8, 1.3].map(code), [1, 0]);

        let export = succeeds(&mut place.cinder("export out.cndr --format folded -o -"));
        let folded = text(&export.stdout);
        let sum: f64 = folded.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum();
        assert!((sum / (burst + lull) - 1.0).abs() < 0.05, "{sum}");
        assert!([&folded, &text(&export.stderr)].iter().all(|said| said.contains("sampling covered")));
    }
}

#[test]
fn gaps_that_nothing_counted_bound_no_rate() {
    let fixtures = std::path::Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures"));
    let (code, said) = check(fixtures, "format-1.cndr --max-rate 40MB/s");
    assert!(code == 3 && said.contains("could hold any amount"), "{said}");
}

/// The target's cost is counted in samples here, which the machine's load does not sway as it would a stopwatch.
#[test]
fn a_budget_holds_on_a_real_target() {
    for runtime in runtimes().iter().filter(|runtime| runtime.major != 9) {
        let target = runtime.workload("work 3000 DOTNET_GCgen0size=4000000");
        let [free, held] =
            ["off --duration 3", "2% --duration 15"].map(|budget| record(&target, &format!("--budget {budget}")));
        let [free_cost, held_cost] = [&free, &held].map(|report| number(&report["overhead"]["percent"]));
        let per_second = |report: &serde_json::Value| number(&report["samples"]) / number(&report["duration_s"]);
        println!("{free_cost}% and {held_cost}%; {} and {} samples a second", per_second(&free), per_second(&held));
        assert!(free_cost > 6.0 && held_cost < 2.5, "{free_cost}% free, and {}", held["overhead"]);
        assert!(per_second(&held) < per_second(&free) / 3.0 && per_second(&held) > 0.0);
    }
}

#[test]
fn survivors_give_way_when_collections_alone_would_take_the_budget() {
    let Some(runtime) = runtimes().pop() else { return };
    let report = record(&runtime.workload("work 3000 DOTNET_GCgen0size=100000"), "--duration 6 --budget 1%");
    assert!(report["survivors"]["reason"].to_string().contains("budget"), "{}", report["survivors"]);
}
