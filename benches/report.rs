//! `cinder report` beside `gzip -1`, on the large trace that `CINDER_BENCH_TRACE` names, and that trace as a `.cndr`.

#[path = "../tests/cinder/support/mod.rs"]
mod support;

use std::fs;
use std::process::{Command, Stdio};

use support::*;

fn main() {
    let Some(trace) = needs("a large .nettrace in CINDER_BENCH_TRACE", std::env::var_os("CINDER_BENCH_TRACE")) else {
        return;
    };
    let folder = tempfile::tempdir().expect("a temporary folder");
    let trace = fs::canonicalize(trace).expect("the trace");
    let time = |command: &mut Command| timed(|| succeeds(command.arg(&trace).stdout(Stdio::null()))).1;
    let (own, gzip): (Vec<_>, Vec<_>) =
        (0..5).map(|_| (time(&mut cinder(folder.path(), "report")), time(Command::new("gzip").arg("-1c")))).unzip();
    let own = median(own);
    let gzip = median(gzip);
    let size = trace.metadata().expect("its size").len() as f64;
    println!("{:.0} MB: report {own:.3} s, gzip -1 {gzip:.3} s", size / 1e6);
    against("report, as a multiple of gzip -1", own / gzip, 0.25);
    against("its memory, MB", Process::start(cinder(folder.path(), "report").arg(&trace)).peak_memory() / 1e6, 90.0);
    succeeds(cinder(folder.path(), "export -o out.cndr").arg(&trace));
    against(
        "the .cndr, as a share of the trace",
        folder.path().join("out.cndr").metadata().expect("the export").len() as f64 / size,
        0.1,
    );
}
