//! The Windows build, under Wine.

#[cfg(feature = "gui")]
use std::process::Stdio;

use crate::support::*;
use crate::{launch, outputs, production};

#[test]
fn it_lists_attaches_over_a_pipe_and_finds_methods_and_lines() {
    let Some(place) = Place::windows() else { return };
    let (mut target, pid) = place.workload("GarbageOnly");
    let listed = text(&succeeds(&mut place.cinder("ps")).stdout);
    assert!(
        listed
            .lines()
            .any(|line| line.split_whitespace().next() == Some(&pid) && line.contains("Workloads.dll GarbageOnly")),
        "{listed}"
    );
    succeeds(place.cinder(&format!("record {pid} --duration 3 -o")).arg("größe 試.cndr"));
    let report: serde_json::Value =
        serde_json::from_slice(&succeeds(place.cinder("report --json").arg("größe 試.cndr")).stdout).unwrap();
    let row = row(&report["functions"], "Growth.MakeGarbage");
    assert!(
        row["resolution"] == "line"
            && number(&row["total_samples"]) > 300.0
            && number(&report["memory"]["resident_bytes"]) > 1e7,
        "{row}"
    );
    assert_eq!(target.ask("0"), "filled");
    refuses(&mut place.cinder("record 999999 -o out.cndr"), &["999999"]);
    assert_eq!(place.cinder("check gallery:leak --no-leak").output().unwrap().status.code(), Some(1));
}

#[test]
fn it_launches_and_counts_exactly_and_marks_ranges() {
    let Some(place) = Place::windows() else { return };
    launch::counts_are_exact(&place);
    production::marks_are_ranges(&place);
}

/// Under Wine the runtime can stop a thread only at a call to the system, so the target is one that often makes them.
fn cpu_time_is_found(place: &Place) {
    let (_target, pid) = place.workload("GarbageOnly");
    let cpu = &place.record(&format!("{pid} --duration 3 --cpu"))["cpu"];
    let functions = cpu["functions"].as_array().unwrap();
    let is_its_own = |row: &serde_json::Value| row["name"].as_str().unwrap().starts_with("Workloads.Program");
    assert!(functions.iter().any(is_its_own) && (1.0..2000.0).contains(&number(&cpu["ms"])), "{cpu}");
}

/// The runtime adds the prefix to whatever it is given, so the advice must leave it out.
fn a_port_is_named_with_its_prefix(place: &Place) {
    let name = format!("cinder-prefixed-{}", std::process::id());
    let log = std::fs::File::create(place.folder().join("log")).unwrap();
    let words = format!(r"record --diagnostic-port \\.\pipe\{name} -o out.cndr --duration 1");
    let mut recorder = Process::start(place.cinder(&words).stderr(log));
    eventually("the advice", || place.log().contains(&format!("DOTNET_DiagnosticPorts={name}")));
    let mut target = Process::start(place.starter("GarbageOnly").env("DOTNET_DiagnosticPorts", &name));
    assert_eq!((target.line(), recorder.exit_code()), ("ready".into(), Some(0)));
}

#[test]
fn it_works_on_a_server() {
    let Some(place) = Place::windows() else { return };
    production::a_port_is_listened_on(&place, &format!("cinder-test-{}", std::process::id()));
    a_port_is_named_with_its_prefix(&place);
    outputs::a_second_writer_is_refused(&place);
    production::the_terminal_shows_it_live(&place);
    production::the_flight_recorder_keeps_the_end(&place);
    cpu_time_is_found(&place);
    production::two_share_a_target(&place);
    production::chains_name_their_roots(&place, &production::ROOTS[..2], "--duration 14 --gc-every 1");
    std::fs::remove_file(place.folder().join("out.cndr")).unwrap();
    production::a_process_is_waited_for(&place);
}

#[test]
#[cfg(feature = "gui")]
fn its_model_and_its_pictures_are_those_of_this_platform() {
    let Some((place, display)) = Place::windows().zip(Display::start()) else { return };
    for words in ["gallery:leak 7.25", "gallery:leak leak-reveal", "gallery:churn 20"] {
        let [there, here] = [place.cinder("state"), cinder(place.folder(), "state")]
            .map(|mut command| succeeds(command.args(words.split(' '))).stdout);
        assert_eq!(text(&there).trim(), text(&here).trim());
    }
    for words in ["gallery:leak --at 30", "gallery:churn --aspect 9:16 --width total"] {
        assert_eq!(
            display.launch(place.cinder(&format!("export {words} -o there.png")).stderr(Stdio::null())).exit_code(),
            Some(0)
        );
        succeeds(&mut cinder(place.folder(), &format!("export {words} -o here.png")));
        let [there, here] = ["there.png", "here.png"]
            .map(|name| image::open(place.folder().join(name)).unwrap().into_rgb8().into_raw());
        let squares: f64 = there.iter().zip(&here).map(|(&a, &b)| f64::from(a.abs_diff(b)).powi(2)).sum();
        let difference = (squares / here.len() as f64).sqrt() / 255.0;
        println!("{words}: root mean square difference {:.4}%", 100.0 * difference);
        assert!(there.len() == here.len() && difference < 0.02);
    }
}

#[test]
#[cfg(feature = "gui")]
fn its_window_plays_and_outlives_its_device_and_a_resize() {
    let Some((place, display)) = Place::windows().zip(Display::start()) else { return };
    let mut app = display.open(place.cinder("play gallery:leak --at 5 --speed 0.1").stderr(Stdio::null()));
    for words in ["key F9 sleep 3", "search --name Cinder windowsize 1100 780 sleep 2"] {
        display.xdotool(words);
        let before = display.graph();
        eventually("the picture to move", || display.has_bars() && display.graph() != before);
    }
    display.xdotool("key ctrl+q");
    assert_eq!(app.exit_code(), Some(0));
}
