//! The sentences of a report: whose it is, the verdict, and what the figures rest on.

use super::Findings;
use crate::analysis::error::Margin;
use crate::analysis::selection::Metric;
use crate::analysis::summary::survivors_off;
use crate::analysis::tables::Naming;
use crate::analysis::{format, names, paths, warnings};
use crate::event::{Ending, Mode, Nanos};
use crate::model::{Origin, is_users};

/// The heading tells of buffers that may be unused once they are this share of all bytes.
const MUCH_UNUSED: f64 = 0.1;

impl Findings<'_> {
    pub(super) fn heading(&self) -> Vec<String> {
        let process = &self.history.process;
        let summary = &self.summary;
        let all = &self.selection.all;
        let mut who = vec![process.name.clone().unwrap_or_else(|| "Unknown program".into())];
        who.extend(process.pid.map(|pid| format!("process {pid}")));
        who.extend(process.runtime.as_ref().map(|runtime| format!(".NET {runtime}")));
        who.push(match summary.span.start {
            0 => format::span(summary.duration()),
            start => format!("{} to {}", format::span(start), format::span(summary.span.end)),
        });
        who.extend(
            self.history.timeline.ending.filter(|&ending| ending != Ending::Stopped).map(|ending| ending.name().into()),
        );
        let mut lines = vec![names::printable(&who.join(", "))];
        let source = self.history.mode.map_or("none", Mode::source);
        let basis = self.history.basis();
        let rate = summary.bytes_per_s.map_or(String::new(), |rate| format!(", {}", format::rate(rate)));
        let samples = format::counted(all.samples, "sample");
        let objects = format::counted(all.samples, "object");
        lines.push(match (self.selection.metric, self.history.mode) {
            (Metric::Cpu, _) => format!("Ran managed code for {}, sampled ({samples})", Metric::Cpu.format(all.bytes)),
            (_, Some(Mode::Full)) => format!("Allocated {}{rate}, {basis} ({objects})", format::bytes(all.bytes)),
            _ => format!("Allocated {}{rate}, sampled ({samples}, {source})", format::bytes(all.bytes)),
        });
        if let Some(scaling) = summary.scaling().filter(|_| self.selection.metric == Metric::Bytes) {
            lines.push(format!("These are estimates for the whole span: {scaling}"));
        }
        if all.maybe_unused > MUCH_UNUSED * all.bytes {
            lines.push(format!(
                "The true total may be as low as {}: ticks charge each thread for 8 KB at a time, however little it uses",
                format::bytes(all.bytes - all.maybe_unused)
            ));
        }
        lines
    }

    pub(super) fn leak(&self) -> Vec<String> {
        let history = self.history;
        let verdict = &self.verdict;
        let mut lines = vec![format!("Leak verdict: {}: {}", verdict.finding.name(), verdict.reason)];
        if verdict.needs_collections {
            lines.push(match self.summary.span.start {
                0 => "  To settle it, record for longer, or with --gc-every 5s to trigger full collections.".into(),
                start => {
                    format!("  To settle it, take a longer span: what came before {} is left out.", format::span(start))
                }
            });
        }
        for (rank, suspect) in verdict.suspects.iter().enumerate().take(3) {
            let source = suspect
                .source(&history.definitions)
                .map_or(String::new(), |source| format!("  {}", names::of_source(source)));
            lines.push(format!("  {}. {}{source}", rank + 1, suspect.title(&history.definitions)));
            let bytes = format::bytes(suspect.surviving_bytes);
            let samples = format::counted(suspect.samples as u64, "sample");
            let is_estimate = history.mode != Some(Mode::Full) && suspect.samples > 1;
            let error = 100.0 * Margin::of_count(suspect.bytes_per_s, suspect.samples, history.mode).share;
            let error = if is_estimate && !suspect.is_bounded { format!(" ±{error:.0}%") } else { String::new() };
            let (up_to, doubt) = match (suspect.is_bounded, suspect.exceeds_heap) {
                (true, _) => ("up to ", "; that is the heap's exact growth, which its ticks overstate"),
                (false, true) => ("", "; the heap's exact growth is less"),
                (false, false) => ("", ""),
            };
            lines.push(format!(
                "     {bytes} surviving, growing {up_to}{}{error} ({}, {samples}){doubt}",
                format::rate(suspect.bytes_per_s),
                history.basis()
            ));
            lines.extend(suspect.retained_by(history).map(|(links, by_type)| {
                let links = Vec::from_iter(links.iter().map(names::of_link)).join(" > ");
                format!("     {} {links}", if by_type { "most of its type is held by" } else { "held by" })
            }));
            let frames =
                history.definitions.inward(suspect.sites[0].0).map(|frame| &history.definitions.frames[frame.index()]);
            let mut callers: Vec<_> =
                frames.filter(|frame| is_users(frame)).map(|frame| names::of_method(&names::of_frame(frame))).collect();
            callers.dedup();
            let outermost = history
                .definitions
                .inward(suspect.sites[0].0)
                .last()
                .map(|frame| &history.definitions.frames[frame.index()]);
            if outermost.is_some_and(is_users) && history.definitions.origin(suspect.sites[0].0) == Origin::Resumed {
                callers.push(paths::RESUMED.into());
            }
            let others = Some(suspect.paths(&history.definitions) as u64 - 1).filter(|&others| others > 0);
            let others =
                others.map_or(String::new(), |others| format!(", and {}", format::counted(others, "other path")));
            lines.extend(
                callers
                    .get(1..callers.len().min(5))
                    .filter(|callers| !callers.is_empty())
                    .map(|callers| format!("     called by {}{others}", callers.join(" < "))),
            );
        }
        let off = history.timeline.statuses.iter().take_while(|status| status.time <= self.summary.span.end);
        let off = off.collect::<Vec<_>>().chunk_by(|a, b| a.survivors == b.survivors).last().map(|run| *run[0]);
        if let Some((status, why)) = off.and_then(|status| Some((status, survivors_off(status.survivors)?))) {
            let since = if status.time > 0 { format!(" from {}", format::span(status.time)) } else { String::new() };
            lines.push(format!("  Survivors are off{since}: {why}. `cinder record --survivors on` follows them."));
        }
        lines
    }

    pub(super) fn footing(&self) -> Vec<String> {
        let summary = &self.summary;
        let naming = Naming::new(&self.history.definitions, &self.selection);
        let [gen0, gen1, gen2] = summary.by_generation().map(format::count);
        let pauses = || summary.collections.iter().filter_map(|collection| collection.pause);
        let paused = pauses().max().map_or(String::new(), |longest| {
            format!(
                "; paused {} in all, {} at most",
                format::span(pauses().fold(0, Nanos::saturating_add)),
                format::span(longest)
            )
        });
        let known = |bytes: Option<u64>| bytes.map_or("unknown".into(), |bytes| format::bytes(bytes as f64));
        let named = 100.0 * (naming.frames - naming.unresolved_frames) as f64 / naming.frames.max(1) as f64;
        let heap = summary.collections.iter().rev().find_map(|collection| collection.heap).map(|heap| heap.total());
        let mut lines = vec![
            format!("Collections: {gen0} gen0, {gen1} gen1, {gen2} gen2{paused}"),
            format!(
                "Memory:      resident {}, committed by the collector {}, heap {}, live {}",
                known(self.resident()),
                known(self.committed()),
                known(heap),
                known(self.live())
            ),
            format!("Overhead:    {}", self.overhead()),
            format!(
                "Data:        {} of frames named, {} without a stack, {} lost",
                if naming.frames == 0 { "0%".into() } else { format::percent((named * 10.0).floor() / 10.0) },
                format::counted(naming.without_stack, "sample"),
                format::counted(summary.events_lost, "event"),
            ),
        ];
        lines.extend(
            warnings::forgotten_survivors(&self.history.samples).map(|warning| format!("Survivors:   {warning}")),
        );
        if self.history.samples.retention.as_ref().is_some_and(|snapshot| snapshot.objects.is_none()) {
            lines.push("Snapshot:    it did not arrive whole, so what holds the survivors is unknown".into());
        }
        lines
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let errors = (self.selection.all.variance > 0.0)
            .then_some("errors are 95% intervals, and ? marks a row with too few samples");
        let inherited = (self.history.timeline.start > 0 && self.summary.span.start == self.history.timeline.start)
            .then_some("the recording's beginning was left out, but its survivors count as surviving");
        errors
            .into_iter()
            .chain(self.selection.metric.caveat(self.history))
            .chain(inherited)
            .map(|note| format!("Note:        {note}"))
            .collect()
    }

    pub(super) fn overhead(&self) -> String {
        let Some((_, usage)) = self.summary.usage else {
            return "unknown; only Cinder's own recordings measure it".into();
        };
        let unknown = if self.history.mode == Some(Mode::Full) {
            "not measured in full mode"
        } else {
            "too few samples to measure"
        };
        let target = self
            .summary
            .overhead_percent()
            .map_or(unknown.into(), |percent| format!("about {} of the target's time", format::percent(percent)));
        let own = self.summary.own_cpu_percent().zip(usage.own_memory);
        let own = own.map_or(String::new(), |(cpu, memory)| {
            format!("; Cinder used {} of a core and {}", format::percent(cpu), format::bytes(memory as f64))
        });
        format!("{target}, {} of added pauses{own}", format::span(self.summary.added_pause()))
    }
}
