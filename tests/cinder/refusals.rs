//! Bad input gets one clear message and exit code 2.

use std::fs;
#[cfg(unix)]
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::support::*;

#[test]
fn files_of_other_kinds_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let mut etl = vec![0; 200];
    etl[72..76].copy_from_slice(&[2, 0, 2, 0xC0]);
    let cases: [(&[u8], &str); 8] = [
        (b"", "empty"),
        (b"\x14\0\0\0!FastSerialization.1\x04\x04\x01\x0a\0\0\0\x08\0\0\0\x0a\0\0\0GCHeapDump", ".gcdump"),
        (b"\x14\0\0\0!FastSerialization.1\x04\x04\x01\x03\0\0\0\0\0\0\0\x05\0\0\0Trace", "netperf"),
        (&etl, ".etl"),
        (b"PK\x03\x04rest", "zip"),
        (b"Nettrace\0\0\0\0\x07\0\0\0\0\0\0\0", "format 7"),
        (b"Nettrace\0\0\0\0\x06\0\0\0\0\0\0\0\0\0\0\0", "no allocation events; record one with"),
        (b"name,bytes\r\n", "neither"),
    ];
    for (bytes, words) in cases {
        fs::write(folder.path().join("input.nettrace"), bytes).unwrap();
        refuses(&mut cinder(folder.path(), "report input.nettrace"), &["input.nettrace", words]);
    }
    for (words, said) in [
        ("report missing.cndr", "no such file"),
        ("report .", "folder"),
        ("report gallery:storm", "gallery:calm"),
        ("report gallery:calm --from 2h", "past the end"),
        ("report gallery:calm --from 9 --to 3", "swap"),
        ("report gallery:calm --to gc:99999", "no collection 99999"),
        ("report gallery:calm --from leak-reveal", "no leak"),
        ("check gallery:calm", "--no-leak"),
        ("record 1 -o x.cndr --duration 1,5", "comma"),
    ] {
        refuses(&mut cinder(folder.path(), words), &[said]);
    }
}

#[test]
fn a_process_that_cannot_be_attached_leaves_an_existing_output_whole() {
    let folder = tempfile::tempdir().unwrap();
    let other = Process::start(&mut Command::new("cat"));
    let mut gone = Process::start(&mut Command::new("true"));
    gone.exit_code();
    fs::write(folder.path().join("out.cndr"), "precious").unwrap();
    let record = |target: &str| cinder(folder.path(), &format!("record {target} -o out.cndr"));
    let private = tempfile::tempdir().unwrap();
    refuses(record(&gone.pid().to_string()).env("TMPDIR", private.path()), &["no process", "cinder ps"]);
    refuses(&mut record(&other.pid().to_string()), &["(cat) is not a .NET process"]);
    refuses(&mut record("NoProgramHasThisName"), &["no .NET process is named"]);
    refuses(
        &mut cinder(folder.path(), &format!("record {} -o missing/out.cndr", other.pid())),
        &["cannot write", "folder"],
    );
    assert_eq!(
        (fs::read_to_string(folder.path().join("out.cndr")).unwrap(), fs::read_dir(folder.path()).unwrap().count()),
        ("precious".into(), 1)
    );
}

#[test]
fn diagnostics_turned_off_a_stale_socket_and_a_suspended_target_are_explained() {
    for runtime in runtimes().iter().take(1) {
        let folder = tempfile::tempdir().unwrap();
        let record = |target: &Process| cinder(folder.path(), &format!("record {} -o out.cndr", target.pid()));
        refuses(&mut record(&runtime.workload("idle DOTNET_EnableDiagnostics=0")), &["DOTNET_EnableDiagnostics=0"]);
        let mut target = runtime.workload(&format!("idle TMPDIR={}", folder.path().display()));
        target.signal("STOP");
        refuses(&mut record(&target), &["does not answer"]);
        target.signal("KILL");
        target.exit_code();
        refuses(record(&target).env("TMPDIR", folder.path()), &["stale"]);
    }
}

/// Only root can make a process of another user's; anyone else's own `init` would not be the test's to attach to.
#[cfg(unix)]
#[test]
fn another_users_process_is_explained() {
    const NOBODY: u32 = 65534;
    for runtime in runtimes().iter().take(1) {
        let folder = tempfile::tempdir().unwrap();
        let target = runtime.workload("idle");
        let Some(()) = needs("root", Command::new("true").uid(NOBODY).status().ok().map(drop)) else { return };
        // The checkout may be closed to other users. Another process makes the copy, so that none has it open to write.
        succeeds(Command::new("cp").arg(env!("CARGO_BIN_EXE_cinder")).arg(folder.path()));
        succeeds(Command::new("chmod").args(["-R", "a+rwx"]).arg(folder.path()));
        let mut record = Command::new(folder.path().join("cinder"));
        refuses(
            record.args(["record", &target.pid().to_string(), "-o", "out.cndr"]).current_dir(folder.path()).uid(NOBODY),
            &["another user", "sudo"],
        );
    }
}

/// These are stand-ins with the marks by which Cinder tells the real ones: a section of the executable, and a mapped file.
#[cfg(target_os = "linux")]
#[test]
fn native_aot_and_the_framework_are_explained() {
    let folder = tempfile::tempdir().unwrap();
    let source = "#include <unistd.h>\n#ifdef AOT\n__attribute__((section(\"__managedcode\")))\n#endif\nint main() { char c; return read(0, &c, 1); }\n";
    fs::write(folder.path().join("main.c"), source).unwrap();
    for (name, define, words) in [("aot", "-DAOT", "NativeAOT"), ("mono-sgen", "-DMONO", ".NET Framework")] {
        succeeds(Command::new("cc").args(["main.c", define, "-o", name]).current_dir(folder.path()));
        let target = Process::start(&mut Command::new(folder.path().join(name)));
        refuses(&mut cinder(folder.path(), &format!("record {} -o out.cndr", target.pid())), &[words]);
    }
}

#[cfg(all(feature = "gui", target_os = "linux"))]
#[test]
fn with_no_display_or_adapter_it_says_what_works() {
    let folder = tempfile::tempdir().unwrap();
    refuses(&mut cinder(folder.path(), "play gallery:leak"), &["no display", "report"]);
    refuses(&mut cinder(folder.path(), "export gallery:leak --backend metal"), &["no GPU adapter", "report"]);
    let tour = text(&succeeds(&mut cinder(folder.path(), "")).stdout);
    assert!(tour.contains("Leak verdict: growing") && tour.contains("cinder ps"), "{tour}");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_slip_in_a_command_replaces_no_file() {
    let folder = tempfile::tempdir().unwrap();
    ["App.pdb", "good.cndr"].iter().for_each(|name| fs::write(folder.path().join(name), "precious").unwrap());
    refuses(&mut cinder(folder.path(), "record -o App.pdb -- dotnet App.dll"), &["App.pdb is not a .cndr"]);
    refuses(&mut cinder(folder.path(), "record -o good.cndr -- dotnet Ap.dll"), &["Ap.dll", "no such file"]);
    assert!(fs::read_dir(&folder).unwrap().all(|file| fs::read(file.unwrap().path()).unwrap() == b"precious"));
}
