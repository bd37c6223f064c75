//! Other tools' formats, each read by its own tool, and shorter recordings. `web/test.mjs` has speedscope.

use std::process::Command;

use crate::support::*;

#[test]
fn inferno_draws_the_folded_stacks_with_the_reports_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let folded = succeeds(&mut cinder(folder.path(), "export gallery:leak --format folded -o -")).stdout;
    let mut picture = Vec::new();
    let mut options = inferno::flamegraph::Options::default();
    options.min_width = 0.0;
    inferno::flamegraph::from_reader(&mut options, &*folded, &mut picture).unwrap();
    let bytes = |name: &str| -> f64 {
        let titles = text(&picture);
        let title = format!("<title>{name} (");
        let counts = titles.split(&title).skip(1).map(|rest| rest.split(' ').next().unwrap().replace(',', ""));
        counts.map(|count| count.parse::<f64>().unwrap()).sum()
    };
    let report = report(folder.path(), "gallery:leak");
    assert!((bytes("all") / number(&report["bytes"]) - 1.0).abs() < 1e-6);
    assert!((bytes("System.Single[]") / number(&row(&report["types"], "System.Single[]")["bytes"]) - 1.0).abs() < 1e-3);
}

#[test]
fn pprof_reads_allocated_and_in_use_bytes_and_objects() {
    let Some(go) = needs("Go, for pprof", on_path("go")) else { return };
    let folder = tempfile::tempdir().unwrap();
    succeeds(&mut cinder(folder.path(), "export gallery:leak -o leak.pb.gz"));
    let report = report(folder.path(), "gallery:leak");
    let leak = row(&report["types"], "System.Decimal[]");
    let size = number(&leak["average_size"]);
    for (index, expected) in [
        ("alloc_space", number(&leak["bytes"])),
        ("alloc_objects", number(&leak["objects"])),
        ("inuse_space", number(&leak["surviving_bytes"])),
        ("inuse_objects", number(&leak["surviving_bytes"]) / size),
    ] {
        let unit = if index.ends_with("space") { "-unit=bytes" } else { "-unit=minimum" };
        let words =
            ["tool", "pprof", "-top", "-nodefraction=0", "-symbolize=none", unit, "-sample_index", index, "leak.pb.gz"];
        let top = text(&succeeds(Command::new(&go).args(words).current_dir(&folder)).stdout);
        let line = top.lines().find(|line| line.ends_with(" System.Decimal[]")).unwrap_or_else(|| panic!("{top}"));
        let flat: f64 = line.split_whitespace().next().unwrap().trim_end_matches('B').parse().unwrap();
        assert!((flat / expected - 1.0).abs() < 0.01, "{index}: {line}, not {expected}");
    }
}

#[test]
fn a_trimmed_recording_reports_what_its_range_did() {
    let folder = tempfile::tempdir().unwrap();
    succeeds(&mut cinder(folder.path(), "export gallery:leak --from 20 --to 30s -o part.cndr"));
    let part = report(folder.path(), "part.cndr");
    let range = report(folder.path(), "gallery:leak --from 20 --to 0:30");
    assert!(
        ["start_s", "duration_s", "samples", "bytes", "collections"].iter().all(|field| part[field] == range[field]),
        "{}",
        part["samples"]
    );
    let surviving = |report: &serde_json::Value| row(&report["types"], "System.Decimal[]")["surviving_bytes"].clone();
    assert_eq!(surviving(&part), surviving(&report(folder.path(), "gallery:leak --to 30")));
}

#[test]
fn areas_follow_the_first_rule_that_matches_and_add_up() {
    let report = report(
        &std::env::temp_dir(),
        "gallery:leak --area system.decimal[=Money --area Shop.Pricing=Prices --area Shop.=Rest",
    );
    let bytes = |rows: &str, name: &str| number(&row(&report[rows], name)["bytes"]);
    assert_eq!(bytes("areas", "Money"), bytes("types", "System.Decimal[]"));
    let sum: f64 = report["areas"].as_array().unwrap().iter().map(|row| number(&row["bytes"])).sum();
    assert!((sum - number(&report["bytes"])).abs() < 5.0 && bytes("areas", "Rest") > bytes("areas", "Prices"));
}

#[test]
fn a_page_says_how_to_get_the_player_where_there_is_none() {
    let folder = tempfile::tempdir().unwrap();
    refuses(
        cinder(folder.path(), "export gallery:calm -o calm.html").env("CINDER_PLAYER", folder.path()),
        &["web/build.sh"],
    );
}
