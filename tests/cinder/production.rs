//! Servers: containers, ports, pipes, bounded files, snapshots, marks, CPU time, and other profilers.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::*;

/// The growth scenarios make 30.2 MB of garbage a second, at this line.
#[track_caller]
fn assert_garbage(report: &Value) {
    let row = row(&report["functions"], "Growth.MakeGarbage");
    let rate = number(&row["total_bytes"]) / number(&report["covered_s"]);
    assert!(
        (rate / 30.2e6 - 1.0).abs() < 0.25 && row["file"].as_str().is_some_and(|file| file.ends_with("Growth.cs")),
        "{rate} {row}"
    );
    assert!(report["complete"] == true && report["events_lost"] == 0, "{}", report["ending"]);
}

/// A shell in the new namespaces that these options of `unshare` make.
fn contained(namespaces: &str, script: &str) -> Option<Command> {
    let command = |script: &str| {
        let mut command = Command::new("unshare");
        command.args(namespaces.split(' ')).args(["sh", "-ec", script]);
        command
    };
    let works = command("mount -t tmpfs none /mnt").output().is_ok_and(|output| output.status.success());
    needs("Linux namespaces", works.then(|| command(script)))
}

#[test]
fn a_process_in_a_container_is_attached_by_its_host_pid_and_has_its_lines() {
    let script = r#"mount -t tmpfs none /mnt; mkdir /mnt/tmp; cp "${1%.dll}".* /mnt; TMPDIR=/mnt/tmp exec "$0" /mnt/Workloads.dll GarbageOnly"#;
    let Some((place, mut command)) = Place::newest().zip(contained("-Urpmf --mount-proc --kill-child", script)) else {
        return;
    };
    let mut container =
        Process::start(command.args(place.program("")).env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"));
    assert_eq!([container.line(), container.ask("pid")], ["ready", "1"]);
    let pid = fs::read_to_string(format!("/proc/{0}/task/{0}/children", container.pid())).unwrap();
    assert!(text(&succeeds(&mut place.cinder("ps")).stdout).split_whitespace().any(|word| word == pid.trim()));
    let report = place.record(&format!("{pid} --duration 3"));
    assert_garbage(&report);
    assert!(number(&report["memory"]["resident_bytes"]) > 20e6);
}

#[test]
fn a_full_disk_ends_the_recording_with_a_valid_file() {
    let script = r#"mount -t tmpfs -o size=32k none /mnt; "$0" record $1 -o /mnt/out.cndr --budget off || code=$?; cp /mnt/out.cndr .; exit $code"#;
    let Some((runtime, mut command)) = runtimes().pop().zip(contained("-Urm", script)) else { return };
    let folder = tempfile::tempdir().unwrap();
    let target = runtime.workload("work 200");
    refuses(
        command.arg(env!("CARGO_BIN_EXE_cinder")).arg(target.pid().to_string()).current_dir(&folder),
        &["No space left", "is whole"],
    );
    let report = report(folder.path(), "out.cndr");
    assert!(
        report["ending"] == "output could not be written"
            && number(&report["samples"]) > 100.0
            && target.sessions() == Some(0),
        "{}",
        report["ending"]
    );
    let (code, said) = check(folder.path(), "out.cndr --max-rate 100GB/s");
    assert!(code == 3 && said.contains("output failed"), "{said}");
}

pub fn a_port_is_listened_on(place: &Place, port: &str) {
    let mut recorder = Process::start(
        place.cinder(&format!("record --diagnostic-port {port} -o out.cndr --duration 4")).stderr(Stdio::null()),
    );
    let mut target = Process::start(place.starter("GarbageOnly").env("DOTNET_DiagnosticPorts", port));
    assert_eq!((target.line(), recorder.exit_code()), ("ready".into(), Some(0)));
    let report = place.report("out.cndr");
    assert!(
        number(&row(&report["functions"], "Growth.MakeGarbage")["total_samples"]) > 100.0
            && target.ask("0") == "filled"
    );
}

#[test]
fn a_sidecar_listens_or_connects() {
    let (Some(place), shared) = (Place::newest(), tempfile::tempdir().unwrap()) else { return };
    a_port_is_listened_on(&place, shared.path().join("port").to_str().unwrap());
    let mut target = Process::start(place.starter("GarbageOnly").env("TMPDIR", shared.path()));
    target.line();
    let mut names = fs::read_dir(&shared).unwrap().map(|entry| entry.unwrap().path().display().to_string());
    assert_garbage(&place.record(&format!(
        "--diagnostic-port {},connect --duration 3",
        names.find(|name| name.ends_with("-socket")).unwrap()
    )));
}

pub fn the_terminal_shows_it_live(place: &Place) {
    let (_target, pid) = place.workload("StaticList");
    let terminal = if place.is_windows() { "--terminal" } else { "" };
    let attached = text(&succeeds(&mut place.cinder(&format!("attach {pid} --duration 4 {terminal}"))).stdout);
    let mut recorder = place
        .cinder(&format!("record {pid} -o - --duration 4"))
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let streamed =
        text(&succeeds(place.cinder(&format!("play - {terminal}")).stdin(recorder.stdout.take().unwrap())).stdout);
    assert!(recorder.wait().unwrap().success());
    for shown in [attached, streamed] {
        // At least one live frame, and then the report.
        assert!(
            ["from Growth.MakeGarbage", "MB/s", "Leak verdict", "verhead"]
                .iter()
                .all(|words| shown.matches(words).count() >= 2),
            "{shown}"
        );
    }
}

#[test]
fn with_no_display_an_attach_and_a_stream_are_shown_in_the_terminal() {
    Place::newest().iter().for_each(the_terminal_shows_it_live);
}

#[test]
fn a_link_that_stalls_and_then_breaks_never_holds_the_target() {
    let Some(place) = Place::newest() else { return };
    let (mut target, pid) = place.workload("orders");
    let mut recorder = place
        .cinder(&format!("record {pid} -o - --budget off"))
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the session", || target.sessions() > Some(0));
    // Far more than the pipe holds.
    (0..4).for_each(|_| assert!(target.ask("2000000").parse::<f64>().unwrap() > 2e9));
    drop(recorder.stdout.take());
    assert!(recorder.wait().unwrap().success() && target.sessions() == Some(0));
}

pub fn the_flight_recorder_keeps_the_end(place: &Place) {
    let (_target, pid) = place.workload("StaticList");
    let report = place.record(&format!("{pid} --duration 12 --keep 4s --gc-every 2 --max-size 1MB"));
    assert_garbage(&report);
    assert!(
        (4.0..6.5).contains(&number(&report["duration_s"])) && number(&report["start_s"]) > 5.0,
        "{}",
        report["duration_s"]
    );
    // It keeps half a megabyte a second, and has from the start.
    assert!(
        number(&row(&report["functions"], "Leaks.StaticList")["surviving_bytes"]) > 3.3e6,
        "{}",
        row(&report["functions"], "Leaks.StaticList")
    );
}

#[test]
fn keep_bounds_the_file_and_still_knows_the_older_survivors() {
    Place::newest().iter().for_each(the_flight_recorder_keeps_the_end);
}

pub fn a_process_is_waited_for(place: &Place) {
    let name = format!("Awaited{}x{}", std::process::id(), place.major);
    let mut recorder = Process::start(place.cinder(&format!("record {name} --wait -o out.cndr")).stderr(Stdio::null()));
    for ending in ["dll", "runtimeconfig.json"] {
        fs::copy(samples().join("Workloads").with_extension(ending), place.folder().join(&name).with_extension(ending))
            .unwrap();
    }
    sleep(1.5);
    let starter = place.starter("GarbageOnly");
    let words = starter.get_args().map(|word| {
        if word.to_string_lossy().ends_with("Workloads.dll") { format!("{name}.dll").into() } else { word.to_owned() }
    });
    let mut target = Process::start(
        Command::new(starter.get_program())
            .args(words)
            .current_dir(place.folder())
            .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
    );
    eventually("the recording to begin", || place.folder().join("out.cndr").exists());
    sleep(3.0);
    target.child.kill().unwrap();
    assert_eq!(recorder.exit_code(), Some(0));
    let report = place.report("out.cndr");
    assert!(report["complete"] == true && report["ending"] == "target crashed or was killed", "{}", report["ending"]);
    assert!(number(&row(&report["functions"], "Growth.MakeGarbage")["total_samples"]) > 100.0);
}

#[test]
fn wait_catches_a_process_as_it_starts_and_its_kill_leaves_a_whole_file() {
    Place::newest().iter().for_each(a_process_is_waited_for);
}

#[test]
#[ignore = "long"]
fn a_kill_for_memory_leaves_a_whole_named_recording_that_says_so() {
    let Some((place, group)) = Place::newest().zip(MemoryLimit::of(50_000_000)) else { return };
    let (mut target, pid) = place.workload("Native");
    group.admit(&pid);
    let report = place.record(&format!("{pid} --duration 120"));
    assert_eq!(target.exit_code(), None);
    assert_eq!(report["ending"], "target was killed for memory");
    assert_garbage(&report);
    let (code, said) = check(place.folder(), "out.cndr --max-rate 1GB/s");
    assert!(code == 3 && said.contains("killed for memory"), "{said}");
}

/// For each scenario: a link's kind and name that its first suspect's chain must begin with.
pub fn chains_name_their_roots(place: &Place, leaks: &[(&str, &str, &str)], options: &str) {
    std::thread::scope(|scope| {
        for &(scenario, kind, name) in leaks {
            scope.spawn(move || {
                let (mut target, pid) = place.workload(scenario);
                let said = text(
                    &succeeds(&mut place.cinder(&format!("record {pid} -o {scenario}.cndr --snapshot {options}")))
                        .stderr,
                );
                let leak = &place.report(&format!("{scenario}.cndr"))["leak"];
                let chain = &leak["suspects"][0]["retained_by"];
                println!(".NET {} {scenario}: {chain}", place.major);
                assert!(
                    chain[0]["kind"] == kind && chain[0]["name"].as_str().is_some_and(|root| root.ends_with(name)),
                    "{scenario}: {leak}"
                );
                assert!(
                    chain.as_array().unwrap().len() < 10
                        && said.contains("will pause it")
                        && target.ask("0") == "filled",
                    "{said}"
                );
            });
        }
    });
}

pub const ROOTS: [(&str, &str, &str); 9] = [
    ("StaticList", "static field", "list"),
    ("EventHandler", "event", "Changed"),
    ("ForgottenTimer", "timer", "TimerQueueTimer"),
    ("UnboundedCache", "static field", "sessions"),
    ("Backlog", "static field", "backlog"),
    ("SmallObjects", "static field", "chain"),
    ("DoublingArray", "static field", "readings"),
    ("ManyCallers", "static field", "list"),
    ("SlowLarge", "static field", "list"),
];

#[test]
fn a_snapshot_says_what_holds_a_leak() {
    Place::newest().iter().for_each(|place| chains_name_their_roots(place, &ROOTS[..3], "--duration 14 --gc-every 1"));
}

#[test]
fn generic_and_thread_statics_are_called_statics_and_a_publisher_stays_in_its_chain() {
    let leaks = [
        ("GenericStatic", "static field", "does not name)"),
        ("ThreadStatic", "static field", "does not name)"),
        ("ListedPublisher", "static field", "list"),
    ];
    // .NET 9 changed how thread statics are kept.
    for place in Place::all().iter().filter(|place| place.major != 9) {
        chains_name_their_roots(place, &leaks, "--duration 14 --gc-every 1");
        let chain =
            |scenario: &str| place.report(&format!("{scenario}.cndr"))["leak"]["suspects"][0]["retained_by"].clone();
        row(&chain("ListedPublisher"), "Publisher");
        for (scenario, words) in [("GenericStatic", "generic class"), ("ThreadStatic", "thread static")] {
            let chain = chain(scenario);
            assert!(chain[0].to_string().contains(words) && chain[1].to_string().contains("List`1"), "{chain}");
        }
    }
}

#[test]
#[ignore = "long"]
fn a_snapshot_says_what_holds_every_leak() {
    Place::all().iter().for_each(|place| chains_name_their_roots(place, &ROOTS, "--duration 30 --gc-every 3"));
}

pub fn marks_are_ranges(place: &Place) {
    let mut program = place.launch("-o out.cndr --full --marks Workloads-Orders", "orders");
    let batches = ["10000", "30000"].map(|count| program.ask(count).parse::<f64>().unwrap());
    program.ask("exit");
    program.exit_code();
    let marks = &place.report("out.cndr")["marks"];
    assert!(row(marks, "Batch")["count"] == 2 && row(marks, "Shipped")["count"] == 2, "{marks}");
    for (bytes, mark) in batches.into_iter().zip(["mark:Batch", "mark:batch#2"]) {
        let report = place.report(&format!("out.cndr --from {mark} --to {mark}"));
        assert_eq!(number(&row(&report["functions"], "Orders.Batch")["total_bytes"]), bytes);
    }
    let diff =
        succeeds(&mut place.cinder("diff out.cndr --before mark:Batch --after mark:Batch#2 --by total --json")).stdout;
    assert_eq!(row(&serde_json::from_slice::<Value>(&diff).unwrap()["types"], "Order")["percent"], 200.0);
}

#[test]
fn marks_become_ranges_for_reports_and_diffs() {
    Place::all().iter().for_each(marks_are_ranges);
}

fn cpu_time_is_found(place: &Place) {
    let (_target, pid) = place.workload("work 5");
    let report = place.record(&format!("{pid} --duration 3 --cpu"));
    let (cpu, spin) = (&report["cpu"], row(&report["cpu"]["functions"], "Work.Spin"));
    // One thread does nothing else, and the main one waits.
    assert!(
        number(&spin["self_ms"]) > 0.8 * number(&cpu["ms"]) && (1500.0..3500.0).contains(&number(&cpu["ms"])),
        "{cpu}"
    );
    let folded = text(&succeeds(&mut place.cinder("export out.cndr --metric cpu --format folded -o -")).stdout);
    assert!(
        folded.contains("Work.Descend;Workloads.Work.Spin")
            && cpu["measures"].as_str().unwrap().contains("safe points"),
        "{folded}"
    );
}

#[test]
fn cpu_time_is_another_metric() {
    Place::all().iter().for_each(cpu_time_is_found);
}

pub fn two_share_a_target(place: &Place) {
    let (_target, pid) = place.workload("StaticList");
    let mut first = Process::start(
        place.cinder(&format!("record {pid} -o first.cndr --duration 10 --gc-every 2")).stderr(Stdio::null()),
    );
    eventually("the first to begin", || place.folder().join("first.cndr").exists());
    sleep(2.0);
    let second = place.record(&format!("{pid} --duration 4"));
    assert_eq!(first.exit_code(), Some(0));
    for report in [second, place.report("first.cndr"), place.report("first.cndr --from 8")] {
        assert_garbage(&report);
        assert!(number(&row(&report["functions"], "Growth.MakeGarbage")["surviving_bytes"]) < 1e6);
    }
}

#[test]
fn two_cinders_on_one_target_both_get_right_figures() {
    Place::all().iter().for_each(two_share_a_target);
}
