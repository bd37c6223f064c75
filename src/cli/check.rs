//! `cinder check`: gates for a build.

use std::process::ExitCode;

use anyhow::Result;

use super::args::Check;
use super::{load, print};
use crate::analysis::diff::{Diff, Side};
use crate::analysis::error::Margin;
use crate::analysis::leak::{self, Finding};
use crate::analysis::selection::{Filter, Metric, Selection};
use crate::analysis::summary::Summary;
use crate::analysis::{format, names};
use crate::event::{Mode, SAMPLE_DISTANCE, seconds};
use crate::model::History;

/// In percent.
const USUAL_INCREASE: f64 = 10.0;

/// In order of which decides the exit code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Passed,
    Inconclusive,
    Failed,
}

pub fn run(args: &Check) -> Result<ExitCode> {
    let history = load(&args.file)?;
    let baseline = args.baseline.as_deref().map(load).transpose()?;
    let checks = [
        args.no_leak.then(|| ("no-leak", no_leak(&history))),
        args.max_rate.map(|limit| ("max-rate", max_rate(&history, limit))),
        baseline
            .map(|baseline| ("baseline", increase(&baseline, &history, args.max_increase.unwrap_or(USUAL_INCREASE)))),
    ];
    let mut worst = Outcome::Passed;
    for (name, (outcome, evidence)) in checks.into_iter().flatten() {
        print(&format!("{name} {}: {evidence}", ["passed", "inconclusive", "failed"][outcome as usize]))?;
        worst = worst.max(outcome);
    }
    Ok(ExitCode::from([0, 3, 1][worst as usize]))
}

fn no_leak(history: &History) -> (Outcome, String) {
    let verdict = leak::verdict(history, history.timeline.duration);
    let suspect = verdict.suspects.first().map_or(String::new(), |suspect| {
        format!("; the first suspect is {} ({})", suspect.title(&history.definitions), history.basis())
    });
    match verdict.finding {
        Finding::Growing => (Outcome::Failed, verdict.reason + &suspect),
        Finding::Steady => (Outcome::Passed, verdict.reason),
        Finding::Inconclusive if verdict.needs_collections => {
            let advice = match history.timeline.shortfall(&history.timeline.span()) {
                Some(shortfall) => format!(", and {shortfall}"),
                None => "; record for longer, or with --gc-every 5s".into(),
            };
            (Outcome::Inconclusive, verdict.reason + &advice)
        }
        Finding::Inconclusive => (Outcome::Inconclusive, verdict.reason),
    }
}

fn max_rate(history: &History, limit: f64) -> (Outcome, String) {
    let summary = Summary::new(history, history.timeline.span());
    let Some((rate, total)) = summary.bytes_per_s.zip(summary.total) else {
        return (Outcome::Inconclusive, "no time was sampled".into());
    };
    let duration = seconds(summary.duration());
    // One more sample could have come, so that a recording with none does not claim to be sure. What the collector
    // counted has no such error.
    let samples = history.samples.lives.len() + 1;
    let by_chance = Margin::of_count(SAMPLE_DISTANCE * samples as f64, samples, None).amount;
    let error = match history.mode {
        Some(Mode::Full) => 0.0,
        _ if total.is_counted => by_chance / duration,
        _ => by_chance / seconds(summary.covered),
    };
    let unused = Selection::new(history, &Filter::of(history.timeline.span(), Metric::Bytes)).all.maybe_unused;
    let below = error + (unused + if total.is_counted { total.guessed } else { 0.0 }) / duration;
    let above = error + total.at_most_more.unwrap_or(0.0) / duration;
    let basis = [history.basis().to_owned()].into_iter().chain(summary.scaling()).collect::<Vec<_>>().join("; ");
    let evidence = format!(
        "{} ± {}, {basis}, against a limit of {}",
        format::rate(rate),
        format::rate(below.max(above)),
        format::rate(limit)
    );
    let unsure = |why: &str| (Outcome::Inconclusive, format!("{evidence}, {why}"));
    if rate - below > limit {
        (Outcome::Failed, evidence.clone())
    } else if let Some(shortfall) = history.timeline.shortfall(&history.timeline.span()) {
        unsure(&format!("but {shortfall}, so the whole was not seen"))
    } else if summary.events_lost > 0 {
        unsure("but events were lost")
    } else if total.at_most_more.is_none() {
        unsure("but the gaps could hold any amount; record with --budget off, or for long enough to see collections")
    } else if rate + above > limit {
        unsure("which is too close to tell; record for longer")
    } else {
        (Outcome::Passed, evidence.clone())
    }
}

fn increase(baseline: &History, history: &History, limit: f64) -> (Outcome, String) {
    let diff =
        Diff::new(Side::of(baseline, baseline.timeline.span()), Side::of(history, history.timeline.span()), None);
    let evidence = format!("{}, {}, against a limit of +{limit}%", super::diff::total(&diff), history.basis());
    let excess = diff.total.difference() - diff.total.before * limit / 100.0;
    let margin = diff.total.margin;
    match diff.warnings().first() {
        Some(warning) => {
            (Outcome::Inconclusive, format!("{evidence}, but {warning}; record both again in the same way"))
        }
        None if excess - margin > 0.0 => {
            let worst = diff.functions.iter().find(|row| row.change.is_real && row.change.difference() > 0.0);
            (
                Outcome::Failed,
                evidence
                    + &worst.map_or(String::new(), |row| format!("; most of all in {}", names::of_method(&row.name))),
            )
        }
        None if excess + margin > 0.0 => {
            (Outcome::Inconclusive, format!("{evidence}, which is too close to tell; record for longer"))
        }
        None => (Outcome::Passed, evidence),
    }
}
