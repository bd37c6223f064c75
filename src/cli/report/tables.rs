//! The tables of a report.

use super::Findings;
use crate::analysis::groups::{self, AreaRule, Group};
use crate::analysis::selection::{Counts, Metric};
use crate::analysis::tables::{self, Tables};
use crate::analysis::{collections, format, names, paths};
use crate::event::{SourceLine, TypeId, seconds};

fn at(source: Option<&SourceLine>) -> String {
    source.map_or(String::new(), |source| format!("  {}", names::of_source(source)))
}

fn unknown_or<T>(figure: Option<T>, text: impl FnOnce(T) -> String) -> String {
    figure.map_or("unknown".into(), text)
}

/// The heading, so many rows, and how many are left out where that is worth a line.
fn table(head: String, rows: impl ExactSizeIterator<Item = String>, most: usize) -> Vec<String> {
    let more = rows.len().saturating_sub(most) as u64;
    let more = (more > 0 && most > super::OVERVIEW_ROWS)
        .then(|| format!("and {} more; --top shows them", format::count(more)));
    [head].into_iter().chain(rows.take(most)).chain(more).collect()
}

impl Findings<'_> {
    fn line(&self, [amount, error, share, samples, surviving]: [&str; 5], rest: &str) -> String {
        let surviving = if self.selection.metric == Metric::Cpu { String::new() } else { format!(" {surviving:>10}") };
        format!("{amount:>10} {error:>6} {share:>6} {samples:>9}{surviving}{rest}")
    }

    fn head(&self, first: &str, more: &str, title: &str) -> String {
        let first = if self.selection.metric == Metric::Cpu { "Time" } else { first };
        self.line(
            [first, "Error", "Share", "Samples", "Surviving"],
            &format!("{more}  {title} ({})", self.selection.metric.basis(self.history)),
        )
    }

    fn row(&self, counts: &Counts, rest: &str) -> String {
        let selection = &self.selection;
        let samples = format::count(counts.samples);
        let surviving = unknown_or(selection.surviving(counts), format::bytes);
        self.line(
            [
                &selection.metric.format(counts.bytes),
                &selection.margin(counts).text(),
                &selection.share(counts),
                &samples,
                &surviving,
            ],
            rest,
        )
    }

    fn row_with_total(&self, own: &Counts, total: &Counts, name: &str) -> String {
        self.row(own, &format!(" {:>10}  {name}", self.selection.metric.format(total.bytes)))
    }

    fn type_name(&self, ty: TypeId) -> String {
        names::of_type(&self.history.definitions.types[ty.index()])
    }

    pub(super) fn paths(&self, most: usize) -> Vec<String> {
        let row = |path: groups::TopPath| {
            let mut methods = path.methods.iter().map(|method| names::of_method(method));
            let via = if path.through_unnamed { "unnamed code < " } else { "" };
            let first = methods.next().map_or(" with no named frame".into(), |first| {
                format!(" from {via}{first}{}", at(path.source).replacen("  ", " at ", 1))
            });
            let callers = methods.chain(path.is_resumed.then(|| paths::RESUMED.into()));
            let start = format!("  {}{first}", self.type_name(path.ty));
            self.row(&path.counts, &callers.fold(start, |line, caller| format!("{line} < {caller}")))
        };
        table(
            self.head("Bytes", "", "Path"),
            groups::top_paths(&self.history.definitions, &self.selection, most).map(row),
            most,
        )
    }

    pub(super) fn functions(&self, most: usize) -> Vec<String> {
        let functions = Tables::new(&self.history.definitions, &self.selection).functions;
        let rows = functions.iter().map(|row| {
            let mut name = names::of_method(&row.method.name) + &at(row.source.as_ref());
            if let Some(share) = row.unnamed_share() {
                name += &format!("  ({share} of self is in unnamed code that it called)");
            }
            self.row_with_total(&row.own, &row.total, &name)
        });
        table(self.head("Self", "      Total", "Function"), rows, most)
    }

    pub(super) fn modules(&self, most: usize) -> Vec<String> {
        let row = |module: &Group| self.row_with_total(&module.own, &module.total, &names::printable(&module.name));
        table(
            self.head("Self", "      Total", "Module"),
            groups::modules(&self.history.definitions, &self.selection).iter().map(row),
            most,
        )
    }

    pub(super) fn areas(&self, rules: &[AreaRule], most: usize) -> Vec<String> {
        let row = |area: &Group| self.row(&area.own, &format!("  {}", names::printable(&area.name)));
        let areas = groups::areas(&self.history.definitions, &self.selection, rules);
        let unused = rules.iter().filter(|rule| areas.iter().all(|area| area.name != rule.name)).map(|rule| {
            format!("Nothing is in {}; a prefix begins a full name, namespace included", names::printable(&rule.name))
        });
        table(self.head("Bytes", "", "Area"), areas.iter().map(row), most).into_iter().chain(unused).collect()
    }

    fn type_table<'a>(
        &self,
        title: &str,
        rows: impl ExactSizeIterator<Item = &'a crate::analysis::tables::TypeRow>,
        most: usize,
    ) -> Vec<String> {
        let objects = |counts: &Counts| unknown_or(counts.objects(), |objects| format::count(objects.round() as u64));
        let rows = rows
            .map(|row| self.row(&row.counts, &format!(" {:>12}  {}", objects(&row.counts), self.type_name(row.id))));
        table(self.head("Bytes", "      Objects", title), rows, most)
    }

    pub(super) fn types(&self, most: usize) -> Vec<String> {
        self.type_table("Type", tables::types(&self.history.definitions, &self.selection.sites).iter(), most)
    }

    pub(super) fn survivors(&self, most: usize) -> Vec<String> {
        let mut rows = tables::types(&self.history.definitions, &self.selection.sites);
        rows.retain(|row| row.counts.surviving > 0);
        if rows.is_empty() {
            return Vec::new();
        }
        rows.sort_by(|a, b| b.counts.surviving_bytes.total_cmp(&a.counts.surviving_bytes));
        self.type_table("Survivors so far", rows.iter(), most)
    }

    pub(super) fn collections(&self, most: usize) -> Vec<String> {
        let line = |[number, time, generation, pause, before, after, reason, types]: [&str; 8]| {
            format!("{number:>7} {time:>10} {generation:>4} {pause:>9} {before:>10} {after:>10}  {reason:28} {types}")
        };
        let row = |index: usize| {
            let gc = &self.history.timeline.collections[index];
            let top = |types: &[(TypeId, f64)]| {
                types
                    .first()
                    .map_or("nothing".into(), |top| format!("{} {}", format::bytes(top.1), self.type_name(top.0)))
            };
            line([
                &gc.number.to_string(),
                &format!("{:.3} s", seconds(gc.end)),
                &gc.generation.to_string(),
                &unknown_or(gc.pause, format::span),
                &unknown_or(collections::heap_before(self.history, index), |bytes| {
                    format!("≈{}", format::bytes(bytes))
                }),
                &unknown_or(gc.heap, |heap| format::bytes(heap.total() as f64)),
                &format!("{}{}", gc.reason_name(), if gc.background { ", background" } else { "" }),
                &unknown_or(collections::outcome(self.history, index), |outcome| {
                    format!("{}; {}", top(&outcome.collected), top(&outcome.survived))
                }),
            ])
        };
        let types = format!("Most collected; most survived ({})", self.history.basis());
        table(
            line(["GC", "At", "Gen", "Pause", "Before", "After", "Reason", &types]),
            self.summary.collection_indexes().map(row),
            most,
        )
    }

    pub(super) fn marks(&self, most: usize) -> Vec<String> {
        let line =
            |[count, time, each, all, name]: [&str; 5]| format!("{count:>8} {time:>10} {each:>11} {all:>10}  {name}");
        let row = |mark: &groups::MarkRow| {
            let of_ranges = |text: &dyn Fn() -> String| if mark.ranges > 0 { text() } else { "-".into() };
            let time = of_ranges(&|| format::span(mark.time / mark.ranges));
            let each = of_ranges(&|| format::bytes(mark.bytes / mark.ranges as f64));
            line([
                &format::count(mark.count),
                &time,
                &each,
                &of_ranges(&|| format::bytes(mark.bytes)),
                &names::printable(mark.name),
            ])
        };
        let title = format!("Mark (bytes are all threads' during it, {})", self.history.basis());
        table(
            line(["Count", "Mean time", "Bytes each", "Bytes", &title]),
            groups::marks(self.history, &self.summary.span).iter().map(row),
            most,
        )
    }
}
