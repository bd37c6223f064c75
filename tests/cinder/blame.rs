//! Bytes go to the code that allocated them, and no interval claims more than is known.

use serde_json::Value;

use crate::support::*;

/// Launches a scenario, gives it these lines, and lets it end. Gives its last answer.
fn run(place: &Place, options: &str, scenario: &str, lines: &[&str]) -> String {
    let mut program = place.launch(options, scenario);
    let answer = lines.iter().map(|line| program.ask(line)).last().unwrap();
    program.ask("exit");
    assert_eq!(program.exit_code(), Some(0));
    answer
}

#[test]
fn a_finished_method_is_not_charged_for_what_it_resumes() {
    for place in Place::all() {
        // Long enough for the methods to be compiled again, with the machinery inlined.
        run(&place, "-o out.cndr", "awaits", &["100000"]);
        let folded = text(&succeeds(&mut place.cinder("export out.cndr --format folded -o -")).stdout);
        let mut resumed = 0.0;
        for (path, bytes) in folded.lines().map(|line| line.rsplit_once(' ').unwrap()) {
            if path.ends_with(";System.Byte[]") && path.contains("<Caller>") {
                assert!(!path.contains("Callee"), "{path}");
                resumed += if path.contains(";(resumed);") { bytes.parse().unwrap() } else { 0.0 };
            }
        }
        let report = place.report("out.cndr");
        let functions = report["functions"].as_array().unwrap();
        let callees = functions.iter().filter(|row| row["display"] == "Awaits.Callee");
        let charged = callees.map(|row| number(&row["total_bytes"])).fold(0.0, f64::max);
        // The caller allocates 3 GB. The callee has only its state machine's box, which ticks overstate.
        assert!(resumed > 2e9 && charged <= number(&report["bytes"]) - resumed, "{resumed} {charged}");
        assert!(text(&succeeds(&mut place.cinder("report out.cndr --by path")).stdout).contains("< (resumed)"));
    }
}

#[test]
fn ticks_of_many_idle_threads_come_with_an_interval_that_holds_the_truth() {
    for place in Place::all().iter().take(1).filter(|place| place.major < 10) {
        let (mut target, _) = place.workload("oddities");
        target.ask("gather 2000");
        let recorder = recording(place.folder(), &target, "--budget off");
        let truth = target.ask_number("release 1");
        let report = finish(place.folder(), recorder);
        // The runtime's own count also has what the attach allocates, which is under a megabyte.
        let least = number(&report["bytes"]) - number(&report["error_bytes"]);
        assert!(number(&report["bytes"]) > 5.0 * truth && least < truth + 1e6, "{} for {truth}", report["bytes"]);
        let arrays = row(&report["types"], "System.Byte[]");
        assert!(number(&arrays["bytes"]) - number(&arrays["error_bytes"]) < truth, "{arrays}");
    }
}

#[test]
fn a_change_of_rhythm_is_no_change_in_untouched_code() {
    for place in Place::all().iter().take(1).filter(|place| place.major < 10) {
        let sizes = [200, 1000, 1704, 3000, 7000];
        for size in sizes {
            run(place, &format!("-o {size}.cndr --survivors off"), "oddities", &[&format!("rhythm {size}")]);
        }
        for size in &sizes[1..] {
            let diff = succeeds(&mut place.cinder(&format!("diff 200.cndr {size}.cndr --json"))).stdout;
            let diff: Value = serde_json::from_slice(&diff).unwrap();
            assert_eq!(row(&diff["functions"], "Untouched")["verdict"], "unchanged", "{size}: {}", diff["functions"]);
            assert_eq!(diff["total"]["verdict"], "increased");
        }
    }
}

#[test]
fn a_suspect_by_ticks_grows_no_faster_than_its_heap() {
    for runtime in runtimes().iter().take(1).filter(|runtime| runtime.major < 10) {
        let leak = &record(&runtime.workload("Backlog"), "--duration 14 --gc-every 1")["leak"];
        // It gains 25 arrays of 20 kB a second.
        assert!((number(&leak["bytes_per_s"]) / 500e3 - 1.0).abs() < 0.1, "{leak}");
        assert!(number(&leak["suspects"][0]["bytes_per_s"]) <= number(&leak["bytes_per_s"]), "{leak}");
    }
}

#[test]
fn full_mode_follows_objects_under_a_raised_large_object_threshold() {
    for place in Place::all() {
        let mut record = place.cinder("record -o out.cndr --full --");
        record.args(place.program("oddities")).env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
        let mut program =
            Process::start(record.env("DOTNET_GCLOHThreshold", "100000").stderr(std::process::Stdio::null()));
        assert_eq!(program.line(), "ready");
        // The first rundown says what the threshold is.
        eventually("the recording to begin", || place.folder().join("out.cndr").exists());
        program.ask("keep 100");
        program.ask("exit");
        assert_eq!(program.exit_code(), Some(0));
        let report = place.report("out.cndr");
        let kept = row(&report["types"], "System.Int64[]");
        assert!(report["exact"] == true && number(&kept["surviving_bytes"]) >= 100.0 * 200_024.0, "{kept}");
        assert_eq!(kept["large_heap_samples"], 0);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_launchs_overhead_has_its_streaming_thread() {
    for place in Place::all() {
        let mut program = place.launch("-o out.cndr --full", "orders");
        program.ask("300000");
        // A thread's time can be read only while it lives.
        sleep(1.5);
        program.ask("exit");
        program.exit_code();
        // Sending a million events takes over 20 ms on any machine, and all the runtime's other such threads under 5.
        let overhead = &place.report("out.cndr")["overhead"];
        assert!(number(&overhead["streaming_ms"]) > 20.0, "{overhead}");
    }
}
