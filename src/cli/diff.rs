//! `cinder diff`, as text, Markdown and JSON.

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};

use super::args::{self, Compared};
use super::{load, print, say};
use crate::analysis::diff::{Basis, Change, Diff, Row, Side};
use crate::analysis::selection::Metric;
use crate::analysis::{format, names, when};
use crate::event::seconds;
use crate::model::History;

const ROWS: usize = 10;

pub fn run(args: &args::Diff) -> Result<()> {
    ensure!(
        args.other.is_some() || (args.before.is_some() && args.after.is_some()),
        "there is only one recording; name another, or give two spans of it, as in --before 0..10s --after 10s.."
    );
    let first = load(&args.file)?;
    let second = args.other.as_deref().map(load).transpose()?;
    let histories = [&first, second.as_ref().unwrap_or(&first)];
    let span = |span: &Option<when::Span>, history, flag| {
        span.clone().unwrap_or_default().resolve(history).map_err(|error| anyhow!("{flag}: {error}"))
    };
    let before = span(&args.before, histories[0], "--before")?;
    let after = span(&args.after, histories[1], "--after")?;
    let basis = args.by.map(|by| match by {
        Compared::Rate => Basis::Rate,
        Compared::Share => Basis::Share,
        Compared::Total => Basis::Total,
    });
    #[cfg(feature = "gui")]
    if args.show {
        let (other, history) = match second {
            Some(second) => (Some(first.into()), second),
            None => (None, first),
        };
        return super::draw::show_diff(
            history,
            crate::session::input::stem(args.other.as_ref().unwrap_or(&args.file)),
            after,
            crate::app::Baseline { other, span: before, basis },
        );
    }
    let diff = Diff::new(Side::of(histories[0], before), Side::of(histories[1], after), basis);
    diff.warnings().iter().for_each(|warning| say(&format!("warning: {warning}")));
    if args.json {
        return print(&serde_json::to_string_pretty(&as_json(&diff, args.top.unwrap_or(usize::MAX)))?);
    }
    print(&as_text(&diff, histories, args.top.unwrap_or(ROWS), args.markdown))
}

/// In one sentence.
pub fn total(diff: &Diff) -> String {
    let total = diff.total;
    let basis = Diff::whole(diff.basis);
    format!("{} to {}, {}", basis.format(total.before), basis.format(total.after), total.text())
}

/// A name as code, in a table's cell. Nothing in code is markup, but a bar would end the cell.
fn markdown_code(name: &str) -> String {
    let fence = "`".repeat(name.matches('`').count() + 1);
    format!("{fence} {} {fence}", name.replace('\\', "⧵").replace('|', "\\|"))
}

fn as_text(diff: &Diff, histories: [&History; 2], most: usize, markdown: bool) -> String {
    let bold = if markdown { "**" } else { "" };
    let basis = if histories.iter().all(|history| history.is_exact()) {
        "exact"
    } else {
        histories[0].basis().max(histories[1].basis())
    };
    let [before, after] = diff.sides.each_ref().map(|side| {
        format!("{} in {}", format::counted(side.selection.all.samples, "sample"), format::span(side.covered))
    });
    let mut parts = vec![format!(
        "{bold}Allocation {}{bold}: {} ({basis}; {before}, then {after})",
        diff.total.word(),
        total(diff)
    )];
    let line = |[before, after, change, samples, name]: [&str; 5]| match markdown {
        true => format!("| {before} | {after} | {change} | {samples} | {name} |"),
        false => format!("{before:>11} {after:>11} {change:>16} {samples:>17}  {name}"),
    };
    for (title, rows, display) in
        [("Function", &diff.functions, names::of_method as fn(&str) -> String), ("Type", &diff.types, names::of_type)]
    {
        let changed = rows.iter().filter(|row| row.change.is_real);
        let mut lines = vec![line(["Before", "After", "Change", "Samples", title])];
        if markdown {
            lines.push("| ---: | ---: | ---: | ---: | :--- |".into());
        }
        lines.extend(changed.clone().take(most).map(|Row { name, change }| {
            let name = if markdown { markdown_code(&display(name)) } else { display(name) };
            let samples = change.samples.map(format::count).join(", ");
            line([&diff.basis.format(change.before), &diff.basis.format(change.after), &change.text(), &samples, &name])
        }));
        match changed.count() {
            0 => parts.push(format!("No {} changed by more than noise.", title.to_lowercase())),
            count => {
                parts.push(lines.join("\n"));
                if count > most {
                    parts.push(format!("{} more changed; --top shows them.", count - most));
                }
            }
        }
    }
    let mut notes = vec![format!(
        "Rows compare {}, by the innermost function of your own. ± is a 95% interval, over all rows together.",
        diff.basis.meaning()
    )];
    notes.extend(
        histories.iter().find_map(|history| Metric::Bytes.caveat(history)).map(|bias| format!("Note: {bias}.")),
    );
    notes.extend(diff.warnings().iter().filter(|_| markdown).map(|warning| format!("**Warning:** {warning}.")));
    parts.push(notes.join("\n"));
    parts.join("\n\n")
}

fn as_json(diff: &Diff, top: usize) -> Value {
    let change = |change: &Change| {
        json!({
            "before": change.before,
            "after": change.after,
            "difference": change.difference(),
            "interval": [change.difference() - change.margin, change.difference() + change.margin],
            "percent": change.percent().map(|percent| percent.0),
            "samples": change.samples,
            "verdict": change.word(),
        })
    };
    let rows = |rows: &[Row], display: fn(&str) -> String| -> Vec<Value> {
        let row = |row: &Row| {
            let mut fields = change(&row.change);
            (fields["name"], fields["display"]) = (row.name.clone().into(), display(&row.name).into());
            fields
        };
        rows.iter().take(top).map(row).collect()
    };
    let [before, after] = diff.sides.each_ref().map(|side| {
        json!({
            "mode": side.mode.map(|mode| mode.name()),
            "covered_s": seconds(side.covered),
            "samples": side.selection.all.samples,
            "bytes": (side.selection.all.bytes * side.covered as f64 / side.duration.max(1) as f64).round() as u64,
            "estimated_bytes": side.selection.all.bytes.round() as u64,
            "events_lost": side.events_lost,
        })
    });
    json!({
        "schema": 1,
        "by": diff.basis.name(),
        "before": before,
        "after": after,
        "warnings": diff.warnings(),
        "total": change(&diff.total),
        "functions": rows(&diff.functions, names::of_method),
        "types": rows(&diff.types, names::of_type),
    })
}
