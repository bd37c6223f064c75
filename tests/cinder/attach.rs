//! Capture from real runtimes, against what the programs themselves know.

use serde_json::Value;

use crate::support::*;

fn line_of(method: &str) -> usize {
    1 + include_str!("../../samples/Workloads/Shares.cs")
        .lines()
        .position(|line| line.ends_with(&format!("// line: {method}")))
        .unwrap()
}

#[track_caller]
fn assert_named(report: &Value) {
    assert!(
        number(&report["unresolved_frames"]) <= 0.005 * number(&report["frames"]),
        "{} of {}",
        report["unresolved_frames"],
        report["frames"]
    );
}

#[test]
fn finds_methods_lines_and_shares_of_code_that_was_already_running() {
    for runtime in runtimes() {
        let mut target = runtime.workload("shares 150 DOTNET_GCgen0size=2000000");
        sleep(0.5);
        let report = record(&target, "--duration 4 --budget off");
        let counted = target.numbers();
        assert_eq!(report["mode"], if runtime.major >= 10 { "sampled" } else { "tick" });
        assert_eq!((&report["complete"], &report["events_lost"]), (&true.into(), &0.into()));
        assert_named(&report);
        for (method, bytes) in ["Most", "Some", "Few"].into_iter().zip(&counted) {
            let function = row(&report["functions"], &format!("Workloads.Shares.{method}"));
            let share = number(&function["self_bytes"]) / number(&report["bytes"]);
            let expected = bytes / counted.iter().sum::<f64>();
            assert!((share - expected).abs() < 0.035, "{method} has {share}, not {expected}, on {runtime:?}");
            assert_eq!(
                (&function["resolution"], &function["module"], &function["line"]),
                (&"line".into(), &"Workloads".into(), &line_of(method).into())
            );
            assert!(function["file"].as_str().unwrap().ends_with("Shares.cs"));
        }
        // 600 MB go through a young generation of 32.
        assert!(report["gcs"].as_array().unwrap().len() >= 10, "{}", report["collections"]);
        let gc = &report["gcs"][0];
        assert!(
            number(&gc["pause_ms"]) > 0.0 && gc["reason"] == "small allocation" && gc["heap_bytes"]["gen0"].is_u64(),
            "{gc}"
        );
    }
}

#[test]
fn counts_the_bytes_of_code_compiled_after_the_attach() {
    for runtime in runtimes() {
        let folder = tempfile::tempdir().unwrap();
        let mut target = runtime.workload("shares 0");
        let recorder = recording(folder.path(), &target, "");
        (0..5).for_each(|_| assert_eq!(target.ask("pulse"), "pulsed"));
        let report = finish(folder.path(), recorder);
        let pulse = row(&report["functions"], "Shares.Pulse");
        assert!((number(&pulse["self_bytes"]) / 10e6 - 1.0).abs() < 0.02 && pulse["resolution"] == "line", "{pulse}");
    }
}

#[test]
fn takes_lines_from_an_embedded_pdb_and_none_from_another_builds() {
    for runtime in runtimes().iter().take(1) {
        let folder = tempfile::tempdir().unwrap();
        let embedded = folder.path().join("Embedded.dll");
        let stale = folder.path().join("Stale.dll");
        runtime.compile("Workloads", &embedded, "embedded");
        runtime.compile("Workloads", &stale, "portable");
        std::fs::copy(samples().join("Shop.pdb"), stale.with_extension("pdb")).unwrap();
        for (assembly, resolution, line) in [(embedded, "line", line_of("Most").into()), (stale, "method", Value::Null)]
        {
            let report = record(&runtime.start(&assembly, "shares 50"), "--duration 1");
            let most = row(&report["functions"], "Shares.Most");
            assert_eq!((&most["resolution"], &most["line"]), (&resolution.into(), &line));
        }
    }
}

#[test]
fn dynamic_methods_keep_their_names_when_their_addresses_are_reused() {
    for runtime in runtimes() {
        let report = record(&runtime.workload("dynamic"), "--duration 3 --budget off");
        for (prefix, ty) in [("dynamicClass.Even", "System.Int16[]"), ("dynamicClass.Odd", "System.Double[]")] {
            let methods = report["functions"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|function| function["name"].as_str().unwrap().starts_with(prefix));
            let (count, samples) = methods
                .fold((0, 0.0), |(count, samples), function| (count + 1, samples + number(&function["self_samples"])));
            assert!(count > 10, "{count}");
            assert_eq!(samples, number(&row(&report["types"], ty)["samples"]), "{runtime:?}");
        }
    }
}

#[test]
fn names_a_web_service_that_warms_up_under_its_eyes() {
    for runtime in runtimes() {
        let folder = tempfile::tempdir().unwrap();
        let (shop, address) = runtime.shop("calm");
        let recorder = recording(folder.path(), &shop, "");
        runtime.shoppers(&address, 1000, 3).line();
        let report = finish(folder.path(), recorder);
        assert_named(&report);
        assert_eq!(row(&report["functions"], "Shop.Storefront.ProductPage")["resolution"], "line");
        assert_eq!(row(&report["functions"], "System.String.SplitInternal")["module"], "System.Private.CoreLib");
    }
}

#[test]
fn lists_a_process_and_attaches_by_its_name_unless_two_have_it() {
    for runtime in runtimes().iter().take(1) {
        let folder = tempfile::tempdir().unwrap();
        let name = format!("Named{}", std::process::id());
        let here = folder.path();
        let assembly = here.join(format!("{name}.dll"));
        runtime.compile("Workloads", &assembly, "portable");
        let first = runtime.start(&assembly, "idle secret-argument");
        let listed: Value = serde_json::from_slice(&succeeds(&mut cinder(here, "ps --json")).stdout).unwrap();
        let entry = row(&listed, &name);
        assert!(
            entry["pid"] == first.pid() && entry["runtime"].as_str().unwrap().starts_with(&runtime.major.to_string()),
            "{entry}"
        );

        let said = text(
            &succeeds(&mut cinder(here, &format!("record {}.DLL -o out.cndr --duration 1.5", name.to_uppercase())))
                .stderr,
        );
        let recorded = report(here, "out.cndr");
        assert!(recorded["process"]["pid"] == first.pid() && !recorded.to_string().contains("secret"), "{said}");

        let second = runtime.start(&assembly, "idle");
        refuses(
            &mut cinder(here, &format!("record {name} -o out.cndr")),
            &["2 processes", &first.pid().to_string(), &second.pid().to_string()],
        );
    }
}

#[test]
fn an_idle_target_is_no_error() {
    for runtime in runtimes().iter().take(1) {
        let folder = tempfile::tempdir().unwrap();
        let target = runtime.workload("idle");
        // The runtime allocates a little for the first session that it ever has.
        record(&target, "--duration 0.3");
        let said = text(
            &succeeds(&mut cinder(folder.path(), &format!("record {} -o out.cndr --duration 2", target.pid()))).stderr,
        );
        let report = report(folder.path(), "out.cndr");
        assert!(said.contains("waiting") && report["complete"] == true && number(&report["samples"]) < 5.0, "{said}");
    }
}

#[test]
fn a_budget_samples_in_windows_and_rates_use_the_covered_time() {
    for runtime in runtimes() {
        // Even on a quick machine, sampling all of this costs four times the budget.
        let mut target = runtime.workload("shares 800");
        let report = record(&target, "--duration 8 --budget 0.5% --survivors on");
        let counted = target.numbers();
        let covered = number(&report["covered_s"]);
        let gaps = report["gaps"].as_array().unwrap();
        assert!(
            covered > 0.05 && covered < 6.0 && gaps.iter().all(|gap| gap["cause"] == "budget"),
            "{covered} {gaps:?}"
        );
        let unsampled: f64 = gaps.iter().map(|gap| number(&gap["to_s"]) - number(&gap["from_s"])).sum();
        assert!((covered + unsampled - number(&report["duration_s"])).abs() < 0.01);
        assert!((number(&report["bytes_per_s"]) * covered / number(&report["bytes"]) - 1.0).abs() < 0.001);
        assert!(number(&report["bytes"]) < 0.8 * counted.iter().sum::<f64>());
        // Collections are followed throughout, and each counts once.
        let numbers: Vec<_> = report["gcs"].as_array().unwrap().iter().map(|gc| number(&gc["number"])).collect();
        assert!(numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0), "{numbers:?}");
        assert_named(&report);
        assert_eq!(row(&report["functions"], "Shares.Most")["line"], line_of("Most"));
    }
}
