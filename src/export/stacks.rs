//! Whole stacks with their weights, the type on top: as folded lines, and for speedscope.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;

use serde_json::json;

use crate::analysis::format;
use crate::analysis::names::printable;
use crate::analysis::paths::Paths;
use crate::analysis::selection::{Metric, Selection};
use crate::analysis::summary::Summary;
use crate::event::Nanos;
use crate::model::History;

/// What the weights are, whether they are sampled, and what they leave out or are scaled up for.
pub fn title(history: &History, selection: &Selection, span: &Range<Nanos>) -> String {
    let summary = Summary::new(history, span.clone());
    let mut notes = vec![selection.metric.basis(history).to_owned()];
    if selection.metric == Metric::Bytes {
        notes.extend(summary.scaling());
    }
    if summary.events_lost > 0 {
        notes.push(format!("{} lost", format::counted(summary.events_lost, "event")));
    }
    if !history.timeline.is_complete() {
        notes.extend(history.timeline.shortfall(span).map(String::from));
    }
    let what = if selection.metric == Metric::Cpu { "time in managed code" } else { "allocated bytes" };
    format!("{what} ({})", notes.join(", "))
}

fn weights<'a>(paths: &'a Paths, selection: &Selection) -> BTreeMap<&'a [u32], u64> {
    let mut sums = BTreeMap::<_, f64>::new();
    selection.used().for_each(|(site, counts)| *sums.entry(paths.of(site.index())).or_default() += counts.bytes);
    sums.into_iter().map(|(path, sum)| (path, sum.round() as u64)).filter(|row| row.1 > 0).collect()
}

/// The format has no header, so the title is every stack's first frame.
pub fn folded(history: &History, selection: &Selection, span: &Range<Nanos>, out: &mut dyn Write) -> io::Result<()> {
    let paths = Paths::new(&[history], false);
    let title = title(history, selection, span);
    // A semicolon would begin another frame, and a last word of digits would be read as a second count.
    let plain = |raw: &str| {
        printable(raw).replace(';', "\\u{3b}").replace(|c| c == ' ' && raw.ends_with(char::is_numeric), "_")
    };
    let names: Vec<_> = paths.names.iter().map(|name| plain(&name.raw)).collect();
    for (path, weight) in weights(&paths, selection) {
        write!(out, "{title}")?;
        path.iter().try_for_each(|&name| write!(out, ";{}", names[name as usize]))?;
        writeln!(out, " {weight}")?;
    }
    Ok(())
}

pub fn speedscope(
    history: &History,
    selection: &Selection,
    span: &Range<Nanos>,
    out: &mut dyn Write,
) -> io::Result<()> {
    #[derive(serde::Serialize)]
    struct Profile<'a> {
        #[serde(flatten)]
        about: serde_json::Value,
        samples: Vec<&'a [u32]>,
        weights: Vec<u64>,
    }
    #[derive(serde::Serialize)]
    struct File<'a> {
        #[serde(flatten)]
        about: serde_json::Value,
        profiles: [Profile<'a>; 1],
    }
    let paths = Paths::new(&[history], false);
    let (samples, weights): (Vec<_>, Vec<u64>) = weights(&paths, selection).into_iter().unzip();
    let name = printable(&format!(
        "{}: {}",
        history.process.name.as_deref().unwrap_or("Unknown program"),
        title(history, selection, span)
    ));
    let frames: Vec<_> = paths.names.iter().map(|frame| json!({ "name": printable(&frame.raw) })).collect();
    let unit = if selection.metric == Metric::Cpu { "nanoseconds" } else { "bytes" };
    let end = weights.iter().fold(0u64, |sum, &weight| sum.saturating_add(weight));
    let profile = Profile {
        about: json!({ "type": "sampled", "name": name, "unit": unit, "startValue": 0, "endValue": end }),
        samples,
        weights,
    };
    let about = json!({
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": concat!("cinder@", env!("CARGO_PKG_VERSION")),
        "name": name,
        "shared": { "frames": frames },
    });
    Ok(serde_json::to_writer(out, &File { about, profiles: [profile] })?)
}
