//! Checks Cinder's overhead readout against a paired measurement: the same process with and without Cinder, in turn.
//!
//!     cargo bench --bench overhead -- [PAIRS] [CASE...]
//!
//! Each target is held to one core, with Cinder and any load on the others, so that all of the cost shows as lost work.
//! The shop serves a fixed rate of requests, so its cost shows as more of that core in use.

#[path = "../tests/cinder/support/mod.rs"]
mod support;

use std::process::Command;

use support::*;

/// Seconds of each half of a pair, and before it for the attach to settle.
const MEASURED: f64 = 2.0;
const SETTLING: f64 = 1.0;
const REQUESTS: u32 = 6000;

/// A name, a workload or none for the shop, and Cinder's options.
const CASES: [(&str, Option<&str>, &str); 7] = [
    ("10", Some("work 10"), "--budget off"),
    ("30", Some("work 30"), "--budget off"),
    ("100", Some("work 100"), "--budget off"),
    ("1000", Some("work 1000"), "--budget off"),
    ("budget", Some("work 1000"), "--budget 1%"),
    ("cpu", Some("work 10"), "--cpu"),
    ("shop", None, "--budget off"),
];

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let pairs: usize = words.first().map_or(12, |pairs| pairs.parse().expect("a number of pairs"));
    let folder = tempfile::tempdir().expect("a temporary folder");
    let cores = std::thread::available_parallelism().expect("cores");
    let pin = |pid: u32, cores: &str| {
        drop(succeeds(Command::new("taskset").args(["-a", "-p", "-c", cores, &pid.to_string()])))
    };
    pin(std::process::id(), &format!("1-{}", cores.get() - 1));
    for runtime in runtimes() {
        for (name, workload, options) in
            CASES.into_iter().filter(|case| words.len() < 2 || words[1..].contains(&case.0.into()))
        {
            let (mut target, address) = workload
                .map_or_else(|| runtime.shop("counted"), |workload| (runtime.workload(workload), String::new()));
            pin(target.pid(), "0");
            // A budget takes some seconds to repay its first, unmeasured moment.
            let (settling, measured) = if name == "budget" { (8.0, 3.0 * MEASURED) } else { (SETTLING, MEASURED) };
            let _load = workload.is_none().then(|| (runtime.shoppers(&address, REQUESTS, 3600), sleep(25.0)));
            let speed = |target: &mut Process| {
                let before = target.numbers();
                let cpu = target.usage().0;
                sleep(measured);
                let after = target.numbers();
                let cpu = target.usage().0 - cpu;
                (after[0] - before[0]) / if workload.is_some() { after[1] - before[1] } else { cpu }
            };
            let mut slowdowns = Vec::new();
            let mut readouts = Vec::new();
            let mut rates = Vec::new();
            let mut alone = speed(&mut target);
            for _ in 0..pairs {
                let recorder = recording(folder.path(), &target, options);
                sleep(settling);
                let watched = speed(&mut target);
                finish(folder.path(), recorder);
                let before = std::mem::replace(&mut alone, speed(&mut target));
                let busy = if workload.is_some() { 1.0 } else { f64::from(REQUESTS) / watched };
                slowdowns.push(100.0 * busy * (1.0 - watched / before.midpoint(alone)));
                let report = report(folder.path(), &format!("out.cndr --from {settling}"));
                readouts.push(number(&report["overhead"]["percent"]));
                rates.extend(report["bytes_per_s"].as_f64());
            }
            let (paired, error) = mean(&slowdowns);
            let readout = mean(&readouts).0;
            let rate = mean(&rates).0 / 1e6;
            println!(
                ".NET {} {name:>6}: {rate:5.0} MB/s, paired {paired:5.2}% ± {error:.2}, readout {readout:5.2}%",
                runtime.major
            );
        }
    }
}

/// With the half-width of its 95% interval.
fn mean(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
    // Within 2% of Student's t from six values on.
    (mean, (1.96 + 2.8 / (count - 1.0)) * (variance / count).sqrt())
}
