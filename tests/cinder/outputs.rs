//! No slip, second writer or deletion costs a recording.

use std::fs::{self, File};
use std::process::Stdio;

use crate::support::*;

const LEAK: &[u8] = include_bytes!("../../recordings/leak.cndr");

#[test]
fn an_export_does_not_replace_its_input_however_that_is_given() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("F");
    fs::write(&path, LEAK).unwrap();
    for format in ["cndr --to 5", "folded"] {
        let mut export = cinder(folder.path(), &format!("export - -o F --format {format}"));
        refuses(export.stdin(File::open(&path).unwrap()), &["the recording itself"]);
    }
    refuses(&mut cinder(folder.path(), "export gallery:calm -o F --format folded"), &["F is a recording"]);
    assert_eq!(fs::read(&path).unwrap(), LEAK);
}

pub fn a_second_writer_is_refused(place: &Place) {
    let (_target, pid) = place.workload("GarbageOnly");
    let record = || place.cinder(&format!("record {pid} -o shared.cndr --duration 6"));
    // Both may begin before there is any file to find.
    let mut recorders = [(); 2].map(|()| Process::start(record().stderr(Stdio::null())));
    eventually("the recording to begin", || place.folder().join("shared.cndr").exists());
    refuses(&mut record(), &["is writing it"]);
    refuses(&mut place.cinder("export gallery:calm -o shared.cndr"), &["is writing it"]);
    let mut codes = recorders.each_mut().map(Process::exit_code);
    codes.sort();
    assert_eq!(codes, [Some(0), Some(2)]);
    let report = place.report("shared.cndr");
    assert!(report["complete"] == true && number(&report["duration_s"]) > 5.0, "{}", report["duration_s"]);
}

#[test]
fn two_recorders_cannot_share_an_output() {
    Place::newest().iter().for_each(a_second_writer_is_refused);
}

#[test]
fn an_output_that_is_deleted_or_replaced_is_written_again_whole() {
    let Some(runtime) = runtimes().pop() else { return };
    let target = runtime.workload("GarbageOnly");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.cndr");
    let mut recorder = recording(folder.path(), &target, "");
    sleep(1.5);
    fs::remove_file(&path).unwrap();
    eventually("it to be back", || path.exists());
    fs::write(folder.path().join("other"), "precious").unwrap();
    fs::rename(folder.path().join("other"), &path).unwrap();
    recorder.signal("INT");
    assert_eq!(recorder.exit_code(), Some(0));
    let said = fs::read_to_string(folder.path().join("log")).unwrap();
    assert!(said.matches("deleted, moved or replaced").count() == 2 && said.trim().ends_with("out.2.cndr"), "{said}");
    assert_eq!(fs::read_to_string(&path).unwrap(), "precious");
    let report = report(folder.path(), "out.2.cndr");
    assert!(report["complete"] == true && report["start_s"] == 0.0 && number(&report["samples"]) > 300.0);

    let inner = folder.path().join("inner");
    fs::create_dir(&inner).unwrap();
    let mut recorder = recording(&inner, &target, "");
    fs::remove_dir_all(&inner).unwrap();
    assert_eq!(recorder.exit_code(), Some(2));
}
