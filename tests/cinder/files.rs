//! Reports and checks of stored recordings.

use std::path::Path;

use serde_json::Value;

use crate::support::*;

fn fixtures() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures"))
}

/// Every field of `expected` is in `found`, which may have more.
fn assert_holds(found: &Value, expected: &Value, path: &str) {
    match expected {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| assert_holds(&found[name], field, &format!("{path}.{name}")))
        }
        Value::Array(rows) => {
            assert_eq!(found.as_array().map(Vec::len), Some(rows.len()), "{path}");
            rows.iter()
                .enumerate()
                .for_each(|(index, row)| assert_holds(&found[index], row, &format!("{path}[{index}]")));
        }
        _ => assert_eq!(found, expected, "{path}"),
    }
}

/// These are never replaced: they are the promise that format 1.0 opens for good. Each report is by the release that made it.
const FORMAT_1: [&str; 4] = ["format-1", "format-1-full", "format-1-lossy", "format-1-snapshot"];

#[test]
fn recordings_of_format_1_give_their_reports() {
    for name in FORMAT_1 {
        let expected = serde_json::from_slice(&std::fs::read(fixtures().join(name).with_extension("json")).unwrap());
        assert_holds(&report(fixtures(), &format!("{name}.cndr --top 3")), &expected.unwrap(), name);
    }
}

#[test]
fn those_recordings_have_every_kind_of_chunk_of_format_1() {
    let mut kinds = std::collections::BTreeSet::new();
    for name in FORMAT_1 {
        let file = std::fs::read(fixtures().join(name).with_extension("cndr")).unwrap();
        let mut rest = &file[16..];
        while let Some(header) = rest.first_chunk::<22>() {
            kinds.insert(u16::from_le_bytes([header[4], header[5]]));
            rest = &rest[22 + u32::from_le_bytes(header[6..10].try_into().unwrap()) as usize..];
        }
    }
    assert!(kinds.into_iter().eq(1..=18));
}

#[test]
fn standard_input_works_and_a_cut_file_gives_its_data_with_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let bytes = std::fs::read(fixtures().join("format-1.cndr")).unwrap();
    std::fs::write(folder.path().join("Cut File.CNDR"), &bytes[..bytes.len() / 2]).unwrap();
    let output = succeeds(
        cinder(folder.path(), "report - --json")
            .stdin(std::fs::File::open(folder.path().join("Cut File.CNDR")).unwrap()),
    );
    let (cut, whole): (Value, _) =
        (serde_json::from_slice(&output.stdout).unwrap(), report(fixtures(), "format-1.cndr"));
    assert!(cut["complete"] == false && text(&output.stderr).contains("warning: the file is cut off"));
    assert!((0.2..0.8).contains(&(number(&cut["samples"]) / number(&whole["samples"]))));
}

#[test]
fn two_halves_add_up_to_the_whole() {
    let samples = |span: &str| number(&report(fixtures(), &format!("gallery:churn {span}"))["samples"]);
    assert_eq!(samples("--to 12.5") + samples("--from 12500ms"), samples(""));
}

#[test]
fn the_gallery_tells_its_three_stories_and_checks_gate_on_them() {
    let suspect = &report(fixtures(), "gallery:leak")["leak"]["suspects"][0];
    assert_eq!((&suspect["method"], &suspect["type"]), (&"Shop.PriceHistory..ctor".into(), &"System.Decimal[]".into()));
    let rate = number(&report(fixtures(), "gallery:calm")["bytes_per_s"]);
    for (words, code) in [
        ("gallery:leak --no-leak".into(), 1),
        ("gallery:calm --no-leak".into(), 0),
        ("gallery:churn --no-leak --max-rate 1GB/s".into(), 0),
        ("gallery:calm --no-leak --max-rate 1MB/s".into(), 1),
        (format!("gallery:calm --max-rate {rate}B/s"), 3),
    ] {
        assert_eq!(
            cinder(fixtures(), &format!("check {words}")).output().unwrap().status.code(),
            Some(code),
            "{words}"
        );
    }
}

#[test]
fn text_reports_say_sampled_and_a_closed_pipe_is_no_error() {
    for (by, word) in [("type", "decimal[]"), ("FUNCTION", "Catalog.cs:"), ("gc", "induced by Cinder")] {
        let said = text(&succeeds(&mut cinder(fixtures(), &format!("report gallery:leak --by {by}"))).stdout);
        assert!(said.contains("sampled") && said.contains(word), "{said}");
    }
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(succeeds(cinder(fixtures(), "report gallery:leak --json").stdout(writer)).stderr.is_empty());
}

#[test]
fn a_spans_verdict_is_that_of_the_span_saved_by_itself() {
    let folder = tempfile::tempdir().unwrap();
    for (span, verdict) in [("--from 10 --to 38", "growing"), ("--from 35", "inconclusive")] {
        succeeds(&mut cinder(folder.path(), &format!("export gallery:leak {span} -o part.cndr")));
        let [whole, part] = [&format!("gallery:leak {span}"), "part.cndr"].map(|words| report(folder.path(), words));
        assert!(
            whole["leak"]["verdict"] == verdict && whole["leak"]["reason"] == part["leak"]["reason"],
            "{}",
            whole["leak"]
        );
    }
}
