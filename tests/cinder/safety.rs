//! However a capture ends, the target is unharmed and the recording is of use.

use std::process::{Command, Stdio};

use crate::support::*;

#[track_caller]
fn assert_unharmed(mut target: Process) {
    eventually("the target to drop its sessions", || target.sessions().unwrap_or(0) == 0);
    let before = target.numbers()[0];
    eventually("the target to allocate", || target.numbers()[0] > before);
    target.ask("exit");
    assert_eq!(target.exit_code(), Some(0));
}

#[test]
fn a_signal_stops_cleanly_and_a_kill_loses_at_most_two_seconds() {
    for runtime in runtimes() {
        // The last is far enough over its budget to be sampled in windows, with a second session.
        for (signal, options) in [("INT", ""), ("TERM", ""), ("KILL", "--budget off"), ("KILL", "--budget 0.3%")] {
            let folder = tempfile::tempdir().unwrap();
            let target = runtime.workload("shares 200");
            let mut recorder = recording(folder.path(), &target, options);
            assert_ne!(target.sessions(), Some(0));
            sleep(2.7);
            recorder.signal(signal);
            assert_eq!(recorder.exit_code(), (signal != "KILL").then_some(0));
            let report = report(folder.path(), "out.cndr");
            assert!(
                report["complete"] == (signal != "KILL") && number(&report["duration_s"]) > 1.0,
                "{signal}: {}",
                report["duration_s"]
            );
            row(&report["functions"], "Shares.Most");
            assert_unharmed(target);
        }
    }
}

#[test]
fn a_target_that_exits_crashes_or_is_killed_ends_the_capture_with_its_data() {
    const DIED: &str = "target crashed or was killed";
    for runtime in runtimes() {
        for (how, ending) in [("exit", "target exited"), ("crash", DIED), ("KILL", DIED)] {
            let folder = tempfile::tempdir().unwrap();
            let mut target = runtime.workload("shares 50");
            let mut recorder = recording(folder.path(), &target, "");
            sleep(0.7);
            if how == "KILL" {
                target.signal(how)
            } else {
                drop(target.ask(how))
            };
            assert_eq!((target.exit_code() == Some(0), recorder.exit_code()), (how == "exit", Some(0)));
            let report = report(folder.path(), "out.cndr");
            assert!(report["complete"] == true && report["ending"] == ending, "{how}: {}", report["ending"]);
            row(&report["functions"], "Shares.Most");
            assert_eq!(check(folder.path(), "out.cndr --max-rate 1GB/s").0, if ending == DIED { 3 } else { 0 });
        }
    }
}

#[test]
fn a_stalled_disk_never_holds_the_target() {
    for runtime in runtimes().iter().take(1) {
        let folder = tempfile::tempdir().unwrap();
        let target = runtime.workload("work 3000");
        let pipe = folder.path().join("pipe");
        succeeds(Command::new("mkfifo").arg(&pipe));
        let mut recorder = Process::start(
            cinder(folder.path(), &format!("record {} -o pipe --budget off", target.pid())).stderr(Stdio::null()),
        );
        let mut disk = std::fs::File::open(&pipe).unwrap();
        // Long enough to fill the pipe, and then Cinder's own queue.
        let before = recorder.usage().1;
        eventually("Cinder's memory to reach its bound", || {
            let earlier = recorder.usage().1;
            sleep(2.0);
            earlier > before + (30 << 20) && recorder.usage().1 < earlier + (1 << 20)
        });
        recorder.signal("INT");
        assert_unharmed(target);
        std::io::copy(&mut disk, &mut std::fs::File::create(folder.path().join("out.cndr")).unwrap()).unwrap();
        assert_eq!(recorder.exit_code(), Some(0));
        let report = report(folder.path(), "out.cndr");
        assert!(
            report["complete"] == true && number(&report["events_lost"]) > 0.0 && report["gaps"][0]["cause"] == "lost",
            "{}",
            report["gaps"]
        );
    }
}

/// While Cinder's keywords are in force .NET 10 sends no ticks, so another session's ticks show that they were cleared.
#[test]
fn keywords_do_not_stick_beside_another_session() {
    for runtime in runtimes().iter().filter(|runtime| runtime.major >= 10) {
        let folder = tempfile::tempdir().unwrap();
        let trace = folder.path().join("other.nettrace");
        let other = format!(
            "DOTNET_EnableEventPipe=1 DOTNET_EventPipeOutputPath={} DOTNET_EventPipeConfig=Microsoft-Windows-DotNETRuntime:0x1:5",
            trace.display()
        );
        let mut target = runtime.workload(&format!("shares 0 {other}"));
        record(&target, "--duration 1");
        target.ask("pulse");
        target.ask("exit");
        assert_eq!(target.exit_code(), Some(0));
        assert_eq!(row(&report(folder.path(), "other.nettrace")["functions"], "Shares.Pulse")["self_samples"], 1);
    }
}

#[test]
#[ignore = "long"]
fn two_hundred_attaches_that_are_stopped_killed_or_suspended_leave_the_target_well() {
    for runtime in runtimes() {
        let folder = tempfile::tempdir().unwrap();
        let mut target = runtime.workload("GarbageOnly");
        let mut rng = fastrand::Rng::with_seed(7);
        let files =
            |target: &Process| std::fs::read_dir(format!("/proc/{}/fd", target.pid())).map_or(0, Iterator::count);
        let before = files(&target);
        for round in 0..200 {
            let mut command = cinder(folder.path(), &format!("record {} -o out.cndr", target.pid()));
            let mut recorder = Process::start(command.stderr(std::process::Stdio::null()));
            sleep(0.02 + 0.25 * rng.f64());
            if round % 8 == 0 {
                recorder.signal("STOP");
                assert_eq!(target.ask("0"), "filled");
                recorder.signal("CONT");
            }
            recorder.signal(if round % 4 == 1 { "KILL" } else { "INT" });
            recorder.exit_code();
        }
        target.ask("collect");
        eventually("the sessions to end", || target.sessions().is_none_or(|count| count == 0));
        println!(".NET {}: {before} open files, then {}", runtime.major, files(&target));
        assert!(files(&target) < before + 20);
        target.ask("exit");
        assert_eq!(target.exit_code(), Some(0));
    }
}
