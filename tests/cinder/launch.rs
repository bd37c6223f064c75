//! Programs that Cinder launches, full mode, and the diff of two runs.

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;

use crate::support::*;

pub fn counts_are_exact(place: &Place) {
    let mut program = place.launch("-o out.cndr --full", "orders");
    let bytes: f64 = program.ask("50000").parse().unwrap();
    assert_eq!(program.ask("child"), "ready");
    program.ask("fail");
    assert_eq!(program.exit_code(), Some(7));
    let report = place.report("out.cndr");
    assert!(
        report["exact"] == true && report["mode"] == "full" && place.log().contains("warning: recording every object"),
        "{}",
        place.log()
    );
    for (name, count, kind) in [
        ("Order", 50_000, "reference"),
        ("Price", 50_000, "boxed value"),
        ("Price[]", 50_000, "array"),
        ("Greeting", 1, "reference"),
    ] {
        let row = row(&report["types"], name);
        assert!(row["objects"] == count && row["kind"] == kind && row["error_bytes"] == 0, "{row}");
    }
    assert_eq!(number(&row(&report["functions"], "Orders.Batch")["total_bytes"]), bytes);
}

#[test]
fn full_mode_counts_what_the_program_counts_and_passes_its_input_output_and_exit_code() {
    Place::all().iter().for_each(counts_are_exact);
}

#[test]
fn full_mode_refuses_an_attach_and_a_command_needs_a_runtime() {
    let folder = tempfile::tempdir().unwrap();
    refuses(&mut cinder(folder.path(), "record 1234 --full -o out.cndr"), &["needs a launch"]);
    refuses(&mut cinder(folder.path(), "record -o out.cndr -- no-such-program"), &["no-such-program"]);
    refuses(&mut cinder(folder.path(), "record -o out.cndr -- true"), &["without starting a .NET program"]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_diff_finds_ten_percent_more_and_calls_two_runs_unchanged() {
    for place in Place::all().into_iter().filter(|place| place.major != 9) {
        let diff = |other: &str| -> Value {
            serde_json::from_slice(&succeeds(&mut place.cinder(&format!("diff old.cndr {other} --json"))).stdout)
                .unwrap()
        };
        for (name, batch) in [("old", "3000000"), ("again", "3000000"), ("new", "3000000 10")] {
            let mut program = place.launch(&format!("-o {name}.cndr --survivors off"), "orders");
            program.ask(batch);
            program.ask("exit");
            assert_eq!(program.exit_code(), Some(0));
        }
        let [same, more] = ["again.cndr", "new.cndr"].map(diff);
        // The runtime's sampling has no seed, and by design noise crosses some row's interval in one diff out of twenty.
        // It crosses twice the interval about once in a billion. That the intervals are no wider than they should be is
        // for the seeded test in `analysis` to show.
        let beyond_noise = |diff: &Value| -> Vec<String> {
            let rows = ["functions", "types"].into_iter().flat_map(|table| diff[table].as_array().unwrap());
            let is_beyond = |row: &&Value| {
                let difference = number(&row["difference"]);
                row["verdict"] != "unchanged" && difference.abs() > 2.0 * (number(&row["interval"][1]) - difference)
            };
            rows.filter(is_beyond).map(|row| row["display"].as_str().unwrap().into()).collect()
        };
        assert!(same["total"]["verdict"] == "unchanged" && beyond_noise(&same).is_empty(), "{same}");
        assert!(beyond_noise(&more).iter().all(|name| ["Orders.Print", "ushort[]"].contains(&&**name)), "{more}");
        assert_eq!(row(&more["functions"], "Orders.Print")["verdict"], "increased", "{more}");
        assert_eq!(row(&more["types"], "UInt16[]")["verdict"], "increased", "{more}");
        assert!((number(&row(&more["functions"], "Orders.Print")["percent"]) - 10.0).abs() < 3.5, "{more}");
        let check =
            |words: &str| place.cinder(&format!("check --baseline old.cndr {words}")).output().unwrap().status.code();
        assert_eq!(
            ["again.cndr --max-increase 4%", "new.cndr --max-increase 4%", "new.cndr --max-increase 20"].map(check),
            [0, 1, 0].map(Some)
        );
        let page = text(&succeeds(&mut place.cinder("diff old.cndr new.cndr --markdown")).stdout);
        assert!(page.contains("| ` Orders.Print ` |"), "{page}");
    }
}

/// Records in full a verb of the SDK's, on a project of these files. Gives the command's output and the report.
fn under_the_sdk(runtime: &Runtime, verb: &str, files: [(&str, &str); 2]) -> (Output, Value) {
    let folder = tempfile::tempdir().unwrap();
    let properties =
        include_str!("../../samples/Directory.Build.props").replace("net8.0", &format!("net{}.0", runtime.major));
    let settings =
        [("Directory.Build.props", &*properties), ("nuget.config", include_str!("../../samples/nuget.config"))];
    for (name, contents) in files.into_iter().chain(settings) {
        fs::write(folder.path().join(name), contents).unwrap();
    }
    let dotnet = runtime.dotnet();
    let mut command = cinder(folder.path(), "record -o out.cndr --full --");
    command.arg(dotnet.get_program()).arg(verb).envs(dotnet.get_envs().map(|(name, value)| (name, value.unwrap())));
    (command.output().unwrap(), report(folder.path(), "out.cndr"))
}

#[test]
fn under_dotnet_run_the_program_is_recorded_and_not_the_build() {
    let Some(runtime) = runtimes().into_iter().next() else { return };
    let files = [
        ("Hello.csproj", r#"<Project Sdk="Microsoft.NET.Sdk" />"#),
        ("Hello.cs", "System.Console.WriteLine(new Greeting()); return 5; class Greeting { }"),
    ];
    let (output, report) = under_the_sdk(&runtime, "run", files);
    assert!(output.status.code() == Some(5) && text(&output.stdout).ends_with("Greeting\n"), "{output:?}");
    assert_eq!(report["process"]["name"], "Hello");
    assert_eq!(row(&report["types"], "Greeting")["objects"], 1);
}

#[test]
fn under_dotnet_test_the_test_host_is_recorded_to_its_own_end() {
    let Some(runtime) = runtimes().pop() else { return };
    let files = [
        ("Checks.csproj", include_str!("../../samples/Checks/Checks.csproj")),
        ("Checks.cs", include_str!("../../samples/Checks/Checks.cs")),
    ];
    let (output, report) = under_the_sdk(&runtime, "test", files);
    assert!(output.status.success() && text(&output.stdout).contains("Passed!"), "{output:?}");
    assert_eq!([&report["process"]["name"], &report["ending"]], ["testhost", "target exited"]);
    assert!(report["exact"] == true && row(&report["types"], "Receipt")["objects"] == 1234);
}

#[test]
fn full_mode_is_not_exact_when_the_program_is_killed() {
    let Some(place) = Place::newest() else { return };
    let mut recorder = place.launch("-o out.cndr --full", "orders");
    recorder.ask("1000");
    sleep(1.0);
    succeeds(Command::new("sh").args(["-c", &format!("kill -KILL {}", recorder.ask("pid"))]));
    assert_eq!(recorder.exit_code(), Some(137));
    let report = place.report("out.cndr");
    assert!(report["exact"] == false && row(&report["types"], "Order")["objects"] == 1000, "{}", place.log());
}

#[test]
fn run_with_no_display_leaves_the_output_to_the_program_and_reports_at_its_end() {
    let Some(place) = Place::newest() else { return };
    fs::write(place.folder().join("input"), "200000\n").unwrap();
    let output = succeeds(
        place
            .cinder("run --")
            .args(place.program("orders"))
            .stdin(fs::File::open(place.folder().join("input")).unwrap()),
    );
    assert!(
        text(&output.stdout).lines().count() == 2 && text(&output.stderr).contains("ushort[] from Orders.Print"),
        "{output:?}"
    );
}
