//! How soon an attach shows bars, how soon an allocation reaches the screen, and what `record` itself uses.

#[path = "../tests/cinder/support/mod.rs"]
mod support;

use std::time::Instant;

use support::*;

fn main() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    for runtime in runtimes() {
        let target = runtime.workload("shares 102.4");
        let name = format!(".NET {}", runtime.major);
        let recorder = recording(folder.path(), &target, "");
        sleep(20.0);
        let (cpu, memory) = recorder.usage();
        let report = finish(folder.path(), recorder);
        let seconds = number(&report["duration_s"]);
        let samples = number(&report["samples"]);
        println!(
            "{name}: record at {:.0} samples/s uses {:.2}% of a core and {:.1} MB",
            samples / seconds,
            100.0 * cpu / seconds,
            memory as f64 / 1e6
        );

        let Some(display) = Display::start() else { continue };
        let until_bars = |began: Instant| {
            while !display.has_bars() {
                sleep(0.002);
            }
            began.elapsed().as_secs_f64() * 1e3
        };
        let attach = |target: &Process| display.launch(&mut cinder(folder.path(), &format!("attach {}", target.pid())));
        let close = |mut app: Process| {
            app.signal("INT");
            app.exit_code();
            eventually("the window to go", || !display.has_bars());
        };
        let first_bars = (0..5).map(|_| {
            let began = Instant::now();
            let app = attach(&target);
            (until_bars(began), close(app)).0
        });
        summarise(&format!("{name}: from starting Cinder to bars on screen"), first_bars.collect());

        drop(target);
        let mut target = runtime.workload("shares 0");
        let app = attach(&target);
        let latency = (0..5).map(|round| {
            // The last allocation has to fade from the picture first.
            sleep(10.0 + 0.023 * f64::from(round));
            eventually("an empty graph", || !display.has_bars());
            let began = Instant::now();
            target.ask("pulse");
            until_bars(began)
        });
        summarise(&format!("{name}: from an allocation to its bar on screen"), latency.collect());
        close(app);
    }
}

fn summarise(what: &str, mut times: Vec<f64>) {
    times.sort_by(f64::total_cmp);
    println!("{what}: median {:.0} ms, {:.0} to {:.0}", times[times.len() / 2], times[0], times[times.len() - 1]);
}
