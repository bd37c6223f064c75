//! Real traces against the figures that Microsoft's TraceEvent gives for them.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

#[test]
#[ignore = "needs CINDER_TEST_TRACES, a folder of NAME.nettrace.xz and NAME.expected.json"]
fn reference_traces_give_their_expected_figures() {
    let root = PathBuf::from(std::env::var_os("CINDER_TEST_TRACES").unwrap());
    let files = [root.join("public"), root].into_iter().flat_map(|folder| std::fs::read_dir(folder).unwrap());
    let traces: Vec<_> =
        files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "xz")).collect();
    assert!(traces.len() >= 13);
    for trace in traces {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("trace"), succeeds(Command::new("xz").arg("-dc").arg(&trace)).stdout)
            .unwrap();
        match std::fs::read(trace.with_extension("").with_extension("expected.json")) {
            Ok(expected) => {
                compare(folder.path(), &serde_json::from_slice(&expected).unwrap(), &trace.to_string_lossy())
            }
            Err(_) => {
                let name = trace.file_name().unwrap().to_string_lossy();
                let other_format = ["netperf", ".gcdump"].into_iter().find(|format| name.contains(format));
                refuses(&mut cinder(folder.path(), "report trace"), &[other_format.unwrap_or("no allocation events")]);
            }
        }
    }
}

fn compare(folder: &Path, expected: &Value, name: &str) {
    let output = succeeds(&mut cinder(folder, "report trace --json"));
    let found: Value = serde_json::from_slice(&output.stdout).unwrap();
    for key in ["mode", "complete", "events_lost", "samples", "bytes", "samples_without_stack", "collections", "frames"]
    {
        assert_eq!(found[key], expected[key], "{key} of {name}");
    }
    assert_eq!(text(&output.stderr).contains("cut off"), expected["complete"] == false, "{name}");
    let unnamed = number(&found["unresolved_frames"]) / number(&found["frames"]);
    if unnamed > 0.5 && (expected["complete"] == false || expected["events_lost"] != 0) {
        assert!(text(&output.stderr).contains("(the rundown)"), "{name}");
        let functions = found["functions"].as_array().unwrap();
        assert!(functions.iter().take(3).any(|row| row["self_unnamed_bytes"] == row["self_bytes"]), "{name}");
    }
    let types =
        found["types"].as_array().unwrap().iter().map(|row| {
            (row["name"].as_str().unwrap().into(), json!({ "samples": row["samples"], "bytes": row["bytes"] }))
        });
    assert_eq!(Value::Object(types.collect()), expected["types"], "{name}");
    assert!(number(&found["unresolved_frames"]) <= number(&expected["unresolved_frames"]), "{name}");
    // Where Cinder names more frames, the innermost named one is another.
    if found["unresolved_frames"] == expected["unresolved_frames"] {
        for (method, bytes) in expected["self_bytes_by_method"].as_object().unwrap() {
            assert_eq!(
                &found["functions"].as_array().unwrap().iter().find(|row| row["name"] == **method).unwrap()["self_bytes"],
                bytes,
                "{method} in {name}"
            );
        }
    }
}
