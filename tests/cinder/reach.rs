//! However a target is started, suspended or outlived, nothing waits for ever, and each obstacle is named truly.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::support::*;

const NOBODY: u32 = 65534;

/// `cinder record` of a shell script, in which `$0 $1` runs `Workloads.dll`.
fn script(place: &Place, options: &str, script: &str) -> Command {
    let mut command = place.cinder(&format!("record -o out.cndr {options} -- sh -c"));
    command.arg(script).args(&place.program("idle")[..2]).env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
    command.stderr(Stdio::null());
    command
}

#[test]
fn a_runtime_that_starts_after_cinder_has_gone_runs() {
    let Some(place) = Place::newest() else { return };
    let late = r#"while [ ! -e go ]; do sleep 0.1; done; "$0" "$1" idle </dev/null >late"#;
    for is_killed in [false, true] {
        let temporary = tempfile::tempdir().unwrap();
        let whole = format!(r#"({late}) & "$0" "$1" idle"#);
        let mut recorder = Process::start(script(&place, "", &whole).env("TMPDIR", temporary.path()));
        assert_eq!(recorder.line(), "ready");
        if is_killed {
            recorder.child.kill().unwrap();
        }
        drop(recorder.child.stdin.take());
        assert_eq!(recorder.exit_code(), (!is_killed).then_some(0));
        fs::write(place.folder().join("go"), "").unwrap();
        eventually("the late one to run", || {
            fs::read(place.folder().join("late")).is_ok_and(|said| said == b"ready\n")
        });
        eventually("the port's keeper to leave nothing", || fs::read_dir(&temporary).unwrap().count() == 0);
        ["go", "late"].iter().for_each(|name| fs::remove_file(place.folder().join(name)).unwrap());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_runtime_that_is_let_go_stops_calling() {
    let Some(place) = Place::newest() else { return };
    // The second copy is not the target.
    let mut recorder = Process::start(&mut script(&place, "", r#""$0" "$1" idle </dev/null; "$0" "$1" idle"#));
    assert_eq!([recorder.line(), recorder.line()], ["ready"; 2]);
    let pid = recorder.ask("pid");
    let switches = || -> f64 {
        let tasks = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
        let statuses = tasks.flat_map(|task| fs::read_to_string(task.path().join("status")));
        let count = |status: String| {
            status.split_once("\nvoluntary_ctxt_switches:")?.1.lines().next()?.trim().parse::<f64>().ok()
        };
        statuses.filter(|status| status.contains(".NET EventPipe")).filter_map(count).sum()
    };
    sleep(1.0);
    // Answering Cinder's calls takes a few dozen. Calling again and again takes thousands a second.
    assert!((1.0..200.0).contains(&switches()), "{}", switches());
    recorder.ask("exit");
    assert_eq!(recorder.exit_code(), Some(0));
}

#[test]
fn under_nohup_a_hang_up_stops_neither_cinder_nor_its_program() {
    let Some(place) = Place::newest() else { return };
    let mut nohup = Command::new("nohup");
    nohup.args([env!("CARGO_BIN_EXE_cinder"), "record", "-o", "out.cndr", "--"]).args(place.program("GarbageOnly"));
    nohup.current_dir(place.folder()).env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1").stderr(Stdio::null());
    let mut recorder = Process::start(&mut nohup);
    assert_eq!(recorder.line(), "ready");
    let pid = recorder.ask("pid");
    recorder.signal("HUP");
    succeeds(Command::new("sh").args(["-c", &format!("kill -HUP {pid}")]));
    sleep(3.0);
    assert_eq!(recorder.ask("0"), "filled");
    recorder.ask("exit");
    assert_eq!((recorder.exit_code(), &place.report("out.cndr")["ending"]), (Some(0), &"target exited".into()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_long_temporary_folder_is_attached_through_or_named() {
    for place in Place::all() {
        let base = tempfile::tempdir_in("/tmp").unwrap();
        let folder = |length: usize| {
            let folder = base.path().join("x".repeat(length - base.path().as_os_str().len() - 1));
            fs::create_dir_all(&folder).unwrap();
            folder
        };
        let start = |length: usize| {
            let mut target = Process::start(place.starter("GarbageOnly").env("TMPDIR", folder(length)));
            assert_eq!(target.line(), "ready");
            target
        };
        // At 90 the socket's name is cut before the process's id, so only the first one there has a socket.
        let [cut, first, second, none] = [70, 90, 90, 100].map(start);
        for target in [&cut, &first] {
            assert_eq!(place.record(&format!("{} --duration 0.5", target.pid()))["process"]["pid"], target.pid());
        }
        for (target, length) in [(&second, "TMPDIR of 90"), (&none, "TMPDIR of 100")] {
            refuses(&mut place.cinder(&format!("record {} -o out.cndr", target.pid())), &[length]);
        }
        for length in [70, 100, 120] {
            succeeds(script(&place, "", r#"exec "$0" "$1" idle"#).env("TMPDIR", folder(length)).stdin(Stdio::null()));
        }
    }
}

#[test]
fn a_target_that_waits_for_a_tool_is_resumed_or_its_port_is_named() {
    for place in Place::all() {
        let mut target = Process::start(place.starter("GarbageOnly").env("DOTNET_DefaultDiagnosticPortSuspend", "1"));
        let said =
            text(&succeeds(&mut place.cinder(&format!("record {} -o out.cndr --duration 2", target.pid()))).stderr);
        assert!(said.contains("DefaultDiagnosticPortSuspend") && said.contains("Starting Workloads"), "{said}");
        while target.line() != "ready" {}
        row(&place.report("out.cndr")["functions"], "Growth.MakeGarbage");
        let mut launch = script(&place, "", r#"exec "$0" "$1" idle"#);
        succeeds(launch.env("DOTNET_DefaultDiagnosticPortSuspend", "1").stdin(Stdio::null()));

        if cfg!(target_os = "linux") {
            let port = place.folder().join("other-tool");
            let target = Process::start(place.starter("idle").env("DOTNET_DiagnosticPorts", &port));
            refuses(&mut place.cinder(&format!("record {} -o out.cndr", target.pid())), &["suspended", "other-tool"]);
        }
    }
}

#[test]
fn a_launch_with_diagnostics_off_says_so() {
    let Some(place) = Place::newest() else { return };
    let mut inherited = script(&place, "", r#"exec "$0" "$1" idle"#);
    refuses(inherited.env("DOTNET_EnableDiagnostics", "0").stderr(Stdio::piped()), &["DOTNET_EnableDiagnostics=0"]);
    let mut own = script(&place, "", r#"sleep 3 | DOTNET_EnableDiagnostics=0 "$0" "$1" idle >/dev/null"#);
    refuses(own.stderr(Stdio::piped()), &["turned off by DOTNET_EnableDiagnostics=0"]);
}

#[cfg(target_os = "linux")]
#[test]
fn roots_port_serves_another_users_target_or_says_why_not() {
    let Some(place) = Place::newest() else { return };
    let is_root =
        Command::new("setpriv").args(["--reuid=65534", "true"]).output().is_ok_and(|run| run.status.success());
    let Some(()) = needs("root and setpriv", is_root.then_some(())) else { return };
    // The runtime and the checkout may be closed to other users.
    let open = tempfile::tempdir_in("/tmp").unwrap();
    let [dotnet, assembly] = [0, 1].map(|word| std::path::PathBuf::from(&place.program("idle")[word]));
    let copy = r#"mkdir shared && cp -r "$0/dotnet" "$0/host" . && cp -r "$0/shared/Microsoft.NETCore.App" shared && cp "${1%dll}"* . && chmod -R a+rwX ."#;
    succeeds(Command::new("sh").args(["-c", copy]).arg(dotnet.parent().unwrap()).arg(assembly).current_dir(&open));
    let closed = open.path().join("closed");
    fs::create_dir(&closed).unwrap();
    fs::set_permissions(&closed, fs::Permissions::from_mode(0o700)).unwrap();
    let as_nobody = |port: &std::path::Path| {
        let mut command = Command::new(open.path().join("dotnet"));
        command.args(["Workloads.dll", "idle"]).current_dir(&open).uid(NOBODY).env("DOTNET_DiagnosticPorts", port);
        Process::start(command.env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"))
    };
    let listen = |port: &std::path::Path| {
        cinder(open.path(), &format!("record -o out.cndr --duration 1 --diagnostic-port {}", port.display()))
    };
    let launch = || {
        let mut command =
            cinder(open.path(), "record -o out.cndr -- setpriv --reuid=65534 ./dotnet Workloads.dll idle");
        command.env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1").stdin(Stdio::null());
        command
    };

    let target = as_nobody(&open.path().join("port"));
    succeeds(&mut listen(&open.path().join("port")));
    assert_eq!(report(open.path(), "out.cndr")["process"]["pid"], target.pid());
    assert_eq!(text(&succeeds(&mut launch()).stdout), "ready\n");

    let _shut_out = as_nobody(&closed.join("port"));
    refuses(&mut listen(&closed.join("port")), &["cannot reach", "may not enter"]);
    refuses(launch().env("TMPDIR", &closed), &["cannot reach", "may not enter"]);
}

#[test]
fn a_target_that_is_stopped_in_a_call_holds_up_neither_a_duration_nor_a_signal() {
    let Some(runtime) = runtimes().pop() else { return };
    for duration in ["--duration 4", ""] {
        let folder = tempfile::tempdir().unwrap();
        let mut target = runtime.workload("GarbageOnly");
        // A collection is waited for far longer than a test waits for anything.
        let mut recorder = recording(folder.path(), &target, &format!("--gc-every 1 --snapshot {duration}"));
        target.signal("STOP");
        sleep(2.0);
        if duration.is_empty() {
            recorder.signal("TERM");
        }
        assert_eq!(recorder.exit_code(), Some(0));
        assert_eq!(report(folder.path(), "out.cndr")["complete"], true);
        target.signal("CONT");
        assert_eq!(target.ask("0"), "filled");
        eventually("the target to drop its sessions", || target.sessions().unwrap_or(0) == 0);
    }
}

#[test]
fn a_target_that_execs_has_not_crashed() {
    let Some(runtime) = runtimes().pop() else { return };
    let folder = tempfile::tempdir().unwrap();
    let mut target = runtime.workload("oddities");
    let mut recorder = recording(folder.path(), &target, "");
    std::io::Write::write_all(target.child.stdin.as_mut().unwrap(), b"exec\n").unwrap();
    assert_eq!((recorder.exit_code(), target.ask("echo")), (Some(0), "echo".into()));
    assert_eq!(report(folder.path(), "out.cndr")["ending"], "target replaced itself with another program");
}
