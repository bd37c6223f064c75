//! Under a real memory limit, nothing that Cinder does gets its target killed.

use std::fs::File;
use std::process::{Command, Stdio};

use crate::support::*;

/// Twelve million small objects, in 440 MB.
fn large_target(place: &Place, group: &MemoryLimit) -> Process {
    let mut target = Process::start(&mut group.around(&place.starter("GarbageOnly 380")));
    assert_eq!(target.line(), "ready");
    target
}

#[test]
fn a_snapshot_fits_the_targets_limit_or_is_refused() {
    for place in Place::all().iter().filter(|place| place.major != 9) {
        let Some(group) = MemoryLimit::of(700_000_000) else { return };
        let mut target = large_target(place, &group);
        let record = || place.cinder(&format!("record {} -o out.cndr --duration 1 --snapshot", target.pid()));
        let said = text(&succeeds(&mut record()).stderr);
        let report = place.report("out.cndr");
        // Whether the buffer is drained in time depends on what else the machine is doing, and if not, it has to say so.
        match report["snapshot"]["objects"].as_u64() {
            Some(objects) => assert!(objects > 380 * 32_767, "{objects}"),
            None => assert!(said.contains("did not arrive whole"), "{said}"),
        }
        assert_eq!(report["ending"], "stopped", "{said}");

        group.leave(40_000_000);
        refuses(&mut record(), &["--snapshot is refused", "is free under the limit"]);
        assert_eq!((group.kills(), target.ask("0")), (0, "filled".into()));
    }
}

#[test]
fn a_collection_that_could_fill_the_limit_is_not_triggered() {
    let Some((place, group)) = Place::newest().zip(MemoryLimit::of(700_000_000)) else { return };
    let mut target = large_target(&place, &group);
    group.leave(20_000_000);
    let words = format!("record {} -o out.cndr --duration 3 --gc-every 1", target.pid());
    let said = text(&succeeds(&mut place.cinder(&words)).stderr);
    assert_eq!(said.matches("the target was not paused").count(), 1, "{said}");
    assert_eq!(place.report("out.cndr")["overhead"]["induced_collections"], 0);
    assert_eq!((group.kills(), target.ask("0")), (0, "filled".into()));
}

/// Records into a pipe that nobody reads for a while, and then takes what is there.
fn record_into_a_stalled_pipe(place: &Place, mut record: Command, seconds: f64) -> serde_json::Value {
    let mut recorder = record.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    sleep(seconds);
    std::io::copy(&mut recorder.stdout.take().unwrap(), &mut File::create(place.folder().join("out.cndr")).unwrap())
        .unwrap();
    assert!(recorder.wait().unwrap().success());
    place.report("out.cndr")
}

#[test]
fn a_pipe_that_nobody_reads_costs_neither_the_budget_nor_the_targets_life() {
    let Some((place, group)) = Place::newest().zip(MemoryLimit::of(2_000_000_000)) else { return };
    let mut target = Process::start(group.around(&place.starter("work 3000")).env("DOTNET_GCgen0size", "2000000"));
    assert_eq!(target.line(), "ready");
    sleep(1.0);
    group.leave(47_000_000);
    let record = |options: &str| group.around(&place.cinder(&format!("record {} -o - {options}", target.pid())));

    let unbudgeted = record_into_a_stalled_pipe(&place, record("--duration 14 --budget off"), 15.0);
    assert!(unbudgeted["warnings"].to_string().contains("output was not being taken"), "{}", unbudgeted["warnings"]);
    assert!(unbudgeted["ending"] == "stopped" && !unbudgeted["warnings"].to_string().contains("--buffer"));

    let budgeted = record_into_a_stalled_pipe(&place, record("--duration 14 --budget 2%"), 15.0);
    assert!(number(&budgeted["overhead"]["percent"]) < 3.0, "{}", budgeted["overhead"]);
    assert_eq!(group.kills(), 0);
    assert!(target.numbers()[0] > 0.0);
}

#[cfg(unix)]
#[test]
fn running_out_of_its_own_memory_is_an_error_and_no_abort() {
    // An export to a recording keeps all of its input, which here has no end.
    let script = r#"ulimit -d 200000; cat "$1" /dev/zero | "$0" export - -o out.cndr"#;
    let folder = tempfile::tempdir().unwrap();
    let recording = concat!(env!("CARGO_MANIFEST_DIR"), "/recordings/leak.cndr");
    let mut command = Command::new("sh");
    command.args(["-c", script, env!("CARGO_BIN_EXE_cinder"), recording]).current_dir(&folder);
    refuses(&mut command, &["ran out of memory"]);
}
