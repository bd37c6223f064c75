//! `cinder report`.

mod json;
mod prose;
mod tables;

use std::ops::Range;

use anyhow::{Result, bail};

use super::args::{By, Report};
use super::{load, print};
use crate::analysis::leak::{self, Verdict};
use crate::analysis::selection::{Filter, Metric, Selection};
use crate::analysis::summary::Summary;
use crate::event::Nanos;
use crate::model::History;

const OVERVIEW_ROWS: usize = 6;
const TABLE_ROWS: usize = 40;

pub struct Findings<'a> {
    history: &'a History,
    summary: Summary<'a>,
    selection: Selection,
    verdict: Verdict,
}

pub fn run(args: &Report) -> Result<()> {
    let history = load(&args.file)?;
    let span = args.span.resolve(&history)?;
    let metric = args.metric.of(&history)?;
    if args.json {
        let findings = Findings::new(&history, span, Metric::Bytes);
        return print(&serde_json::to_string_pretty(&json::report(
            &findings,
            &args.area,
            args.top.unwrap_or(usize::MAX),
        ))?);
    }
    let findings = Findings::new(&history, span, metric);
    let rows = args.top.unwrap_or(TABLE_ROWS);
    let implied = if !args.area.is_empty() { Some(By::Area) } else { (metric == Metric::Cpu).then_some(By::Function) };
    let Some(by) = args.by.or(implied) else { return print(&findings.overview(args.top)) };
    let table = match by {
        By::Type if metric == Metric::Cpu => bail!("CPU time has no types; use --by function, module, area or path"),
        By::Mark if history.timeline.marks.all().is_empty() => {
            bail!("the recording has no marks; record with --marks and an EventSource's name")
        }
        By::Type => findings.types(rows),
        By::Function => findings.functions(rows),
        By::Module => findings.modules(rows),
        By::Area => findings.areas(&args.area, rows),
        By::Path => findings.paths(rows),
        By::Gc => findings.collections(rows),
        By::Mark => findings.marks(rows),
    };
    print(&join([findings.heading(), table, findings.notes()]))
}

fn join(sections: impl IntoIterator<Item = Vec<String>>) -> String {
    Vec::from_iter(sections.into_iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n"))).join("\n\n")
}

/// What `cinder` alone does where it cannot open a window.
pub fn tour() -> Result<()> {
    print("There is no window to open here, so this is the report of the built-in recording gallery:leak.\n")?;
    run(&Report { file: "gallery:leak".into(), ..Report::default() })?;
    print(
        "\nTry next:\n  \
         cinder ps                                    list the .NET processes here\n  \
         cinder record PID -o app.cndr --duration 30  record one\n  \
         cinder report app.cndr                       see who allocates, and what leaks",
    )
}

impl<'a> Findings<'a> {
    pub fn new(history: &'a History, span: Range<Nanos>, metric: Metric) -> Self {
        let selection = Selection::new(history, &Filter::of(span.clone(), metric));
        Self {
            history,
            verdict: leak::verdict_from(history, span.start, span.end),
            selection,
            summary: Summary::new(history, span),
        }
    }

    pub fn overview(&self, rows: Option<usize>) -> String {
        let rows = rows.unwrap_or(OVERVIEW_ROWS);
        std::thread::scope(|scope| {
            // The paths take as long as all the rest.
            let paths = scope.spawn(|| self.paths(rows));
            let types = self.types(rows);
            let cpu = self.cpu();
            let footing = [self.footing(), self.notes()].concat();
            let paths = paths.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            join([self.heading(), self.leak(), paths, types, cpu, footing])
        })
    }

    /// `self` is the latest time of `whole`.
    pub fn live_view(&self, whole: &Self) -> String {
        join([self.heading(), whole.leak(), self.paths(OVERVIEW_ROWS), whole.survivors(3), self.cpu(), whole.footing()])
    }

    fn cpu(&self) -> Vec<String> {
        let sampled = (!self.history.samples.cpu.is_empty())
            .then(|| Self::new(self.history, self.summary.span.clone(), Metric::Cpu));
        sampled.map_or(Vec::new(), |cpu| [cpu.functions(3), vec![format!("Time is {}", Metric::CPU_MEANING)]].concat())
    }

    fn resident(&self) -> Option<u64> {
        self.history.timeline.usage_until(self.summary.span.end).iter().rev().find_map(|usage| usage.resident)
    }

    fn committed(&self) -> Option<u64> {
        self.summary.collections.iter().rev().find_map(|collection| collection.committed)
    }

    fn live(&self) -> Option<u64> {
        self.summary.collections.iter().rev().find_map(|collection| collection.live())
    }
}
