//! `cinder report --json`. Fields are only ever added.

use serde_json::{Value, json};

use super::Findings;
use crate::analysis::collections;
use crate::analysis::groups::{self, AreaRule, Group};
use crate::analysis::leak::{self, Suspect};
use crate::analysis::selection::{Counts, Filter, Metric, Selection};
use crate::analysis::summary::survivors_off;
use crate::analysis::tables::{Naming, Shape, Tables};
use crate::analysis::{names, warnings};
use crate::event::{GapCause, Link, Mode, Nanos, TypeId, seconds};
use crate::model::{History, Origin};

const SCHEMA: u32 = 1;

fn whole(bytes: f64) -> u64 {
    bytes.round() as u64
}

fn milliseconds(time: Nanos) -> f64 {
    time as f64 / 1e6
}

pub fn report(findings: &Findings, rules: &[AreaRule], top: usize) -> Value {
    let Findings { history, summary, selection, .. } = findings;
    let tables = Tables::new(&history.definitions, selection);
    let naming = Naming::new(&history.definitions, selection);
    let process = &history.process;
    // These fields are of the covered time, so that over `covered_s` they give a rate. The `estimated_` ones are of all.
    let covered = |amount: f64| whole(amount * summary.coverage());
    let surviving = |counts: &Counts| selection.surviving(counts).map(covered);
    let error = |counts: &Counts| covered(selection.margin(counts).amount);
    let types = tables.types.iter().take(top).map(|row| {
        json!({
            "name": row.name, "display": names::of_type(&row.name),
            "samples": row.counts.samples, "bytes": covered(row.counts.bytes), "surviving_bytes": surviving(&row.counts),
            "error_bytes": error(&row.counts),
            "too_few_samples": selection.margin(&row.counts).has_too_few_samples,
            "estimated_bytes": whole(row.counts.bytes),
            "objects": row.counts.objects().map(covered),
            "average_size": row.counts.average_size(),
            "kind": Shape::of(history, &row.name).map(Shape::name),
            "large_heap_samples": row.counts.large,
            "surviving_samples": row.counts.surviving, "dead_samples": row.counts.dead, "unknown_samples": row.counts.unknown,
        })
    });
    let functions = tables.functions.iter().take(top).map(|row| {
        json!({
            "name": row.method.name,
            "display": names::of_method(&row.method.name), "module": row.module,
            "self_bytes": covered(row.own.bytes), "total_bytes": covered(row.total.bytes), "surviving_bytes": surviving(&row.own),
            "estimated_self_bytes": whole(row.own.bytes), "estimated_total_bytes": whole(row.total.bytes),
            "self_unnamed_bytes": covered(row.unnamed_bytes),
            "self_samples": row.own.samples, "total_samples": row.total.samples,
            "self_error_bytes": error(&row.own),
            "total_error_bytes": error(&row.total),
            "resolution": row.rung.name(), "file": row.source.as_ref().map(|source| &source.file), "line": row.source.as_ref().map(|source| source.line),
        })
    });
    let group = |row: &Group| {
        json!({
            "name": row.name,
            "samples": row.own.samples,
            "bytes": covered(row.own.bytes),
            "total_bytes": covered(row.total.bytes),
            "estimated_bytes": whole(row.own.bytes),
            "error_bytes": error(&row.own),
            "surviving_bytes": surviving(&row.own),
        })
    };
    let mark = |row: &groups::MarkRow| {
        let (time, bytes) = (row.ranges > 0).then(|| (seconds(row.time), whole(row.bytes))).unzip();
        json!({ "name": row.name, "count": row.count, "ranges": row.ranges, "duration_s": time, "bytes": bytes })
    };
    let gaps = history.timeline.gaps(summary.span.start).filter(|gap| gap.start <= summary.span.end).map(|gap| {
        let cause = match gap.cause {
            GapCause::Lost => "lost",
            GapCause::Budget => "budget",
            GapCause::Damage => "damage",
        };
        json!({ "from_s": seconds(gap.start), "to_s": seconds(gap.end), "cause": cause, "events": (gap.cause == GapCause::Lost).then_some(gap.events) })
    });
    let [gen0, gen1, gen2] = summary.by_generation();
    let status = history.timeline.status_at(summary.span.end);
    json!({
        "schema": SCHEMA,
        "process": { "pid": process.pid, "name": process.name, "runtime": process.runtime, "started": process.started },
        "mode": history.mode.map(|mode| mode.name()),
        "exact": history.is_exact(),
        "bias": Metric::Bytes.caveat(history).filter(|_| history.mode == Some(Mode::Tick)),
        "complete": history.timeline.is_complete(),
        "ending": history.timeline.ending.map(|ending| ending.name()),
        "start_s": seconds(summary.span.start),
        "duration_s": seconds(summary.duration()),
        "covered_s": seconds(summary.covered),
        "events_lost": summary.events_lost,
        "samples": selection.all.samples,
        "bytes": covered(selection.all.bytes),
        "error_bytes": error(&selection.all),
        "estimated_bytes": summary.total.map(|total| whole(total.bytes)),
        "gaps_are_counted": summary.total.is_some_and(|total| total.is_counted),
        "bytes_per_s": summary.bytes_per_s.map(whole),
        "samples_without_stack": naming.without_stack,
        "frames": naming.frames,
        "unresolved_frames": naming.unresolved_frames,
        "collections": { "gen0": gen0, "gen1": gen1, "gen2": gen2 },
        "survivors": status.map(|status| json!({ "on": survivors_off(status.survivors).is_none(), "reason": survivors_off(status.survivors) })),
        "memory": { "resident_bytes": findings.resident(), "committed_bytes": findings.committed(), "live_bytes": findings.live() },
        "overhead": overhead(findings),
        "types": types.collect::<Vec<_>>(),
        "functions": functions.collect::<Vec<_>>(),
        "modules": Vec::from_iter(groups::modules(&history.definitions, selection).iter().take(top).map(group)),
        "areas": Vec::from_iter(groups::areas(&history.definitions, selection, rules).iter().take(top).map(group)),
        "marks": Vec::from_iter(groups::marks(history, &summary.span).iter().take(top).map(mark)),
        "cpu": (!history.samples.cpu.is_empty()).then(|| cpu(findings, top)),
        "snapshot": history.samples.retention.as_ref().map(|snapshot| json!({ "time_s": seconds(snapshot.time), "objects": snapshot.objects })),
        "gcs": Vec::from_iter(summary.collection_indexes().take(top).map(|index| collection(history, index))),
        "gaps": gaps.collect::<Vec<_>>(),
        "warnings": warnings::warnings(history),
        "leak": verdict(findings),
    })
}

fn overhead(Findings { history, summary, .. }: &Findings) -> Value {
    let status = history.timeline.status_at(summary.span.end);
    let spent = |part: fn(&crate::event::Usage) -> Option<Nanos>| {
        summary
            .usage
            .and_then(|(before, last)| Some(milliseconds(part(&last)?.saturating_sub(part(&before).unwrap_or(0)))))
    };
    json!({
        "percent": summary.overhead_percent(),
        "added_pause_ms": summary.usage.map(|_| milliseconds(summary.added_pause())),
        "budget_percent": status.and_then(|status| status.budget),
        "events_ms": spent(|usage| usage.events),
        "streaming_ms": spent(|usage| usage.streaming),
        "naming_ms": spent(|usage| usage.streaming.and(Some(usage.naming))),
        "induced_collections": summary.collections.iter().filter(|collection| collection.induced).count(),
        "cinder_cpu_percent": summary.own_cpu_percent(),
        "cinder_memory_bytes": summary.usage.and_then(|usage| usage.1.own_memory),
    })
}

fn verdict(Findings { history, summary, verdict, .. }: &Findings) -> Value {
    json!({
        "verdict": verdict.finding.name(),
        "reason": verdict.reason,
        "bytes_per_s": verdict.bytes_per_s.map(whole),
        "full_collections": verdict.full_collections,
        "outside_managed_heap": verdict.outside_heap,
        "reveal_s": leak::reveal(history).filter(|&time| time <= summary.span.end && verdict.finding == leak::Finding::Growing).map(seconds),
        "suspects": verdict.suspects.iter().map(|one| suspect(history, one)).collect::<Vec<_>>(),
    })
}

fn cpu(Findings { history, summary, .. }: &Findings, top: usize) -> Value {
    let selection = Selection::new(history, &Filter::of(summary.span.clone(), Metric::Cpu));
    let functions = Tables::new(&history.definitions, &selection).functions.into_iter().take(top).map(|row| {
        json!({
            "name": row.method.name,
            "display": names::of_method(&row.method.name),
            "self_samples": row.own.samples,
            "self_ms": row.own.bytes / 1e6,
            "total_ms": row.total.bytes / 1e6,
        })
    });
    let samples = selection.all.samples;
    let time = selection.all.bytes / 1e6;
    json!({ "measures": Metric::CPU_MEANING, "samples": samples, "ms": time, "functions": Vec::from_iter(functions) })
}

fn collection(history: &History, index: usize) -> Value {
    const TOP_TYPES: usize = 5;
    let collection = &history.timeline.collections[index];
    let outcome = collections::outcome(history, index);
    let row =
        |&(ty, bytes): &(TypeId, f64)| json!({ "name": history.definitions.types[ty.index()], "bytes": whole(bytes) });
    let top = |types: &[(TypeId, f64)]| Vec::from_iter(types.iter().take(TOP_TYPES).map(row));
    let sizes = |[gen0, gen1, gen2, large, pinned]: [u64; 5]| json!({ "gen0": gen0, "gen1": gen1, "gen2": gen2, "large": large, "pinned": pinned });
    json!({
        "number": collection.number, "generation": collection.generation, "reason": collection.reason_name(),
        "background": collection.background, "induced_by_cinder": collection.induced,
        "start_s": seconds(collection.start), "end_s": seconds(collection.end),
        "pause_ms": collection.pause.map(milliseconds), "added_pause_ms": milliseconds(collection.added_pause),
        "heap_bytes": collection.heap.map(|heap| sizes(heap.size)), "promoted_bytes": collection.heap.map(|heap| sizes(heap.promoted)),
        "committed_bytes": collection.committed,
        "estimated_bytes_before": collections::heap_before(history, index).map(whole),
        "collected": outcome.as_ref().map(|outcome| top(&outcome.collected)),
        "survived": outcome.as_ref().map(|outcome| top(&outcome.survived)),
    })
}

fn suspect(history: &History, suspect: &Suspect) -> Value {
    let frames = history
        .definitions
        .frames_of(suspect.sites[0].0)
        .into_iter()
        .map(|frame| &history.definitions.frames[frame.index()]);
    let source = suspect.source(&history.definitions);
    let chain = suspect.retained_by(history);
    let link = |link: &Link| json!({ "kind": link.kind.name(), "name": link.name, "repeats": link.repeats });
    json!({
        "type": history.definitions.types[suspect.ty.index()],
        "method": suspect.method.as_ref().map(|method| &method.name),
        "file": source.map(|source| &source.file), "line": source.map(|source| source.line),
        "stack": frames.map(names::of_frame).collect::<Vec<_>>(),
        "resumed": history.definitions.origin(suspect.sites[0].0) == Origin::Resumed,
        "paths": suspect.paths(&history.definitions),
        "samples": suspect.samples,
        "surviving_bytes": whole(suspect.surviving_bytes), "bytes_per_s": whole(suspect.bytes_per_s),
        "retained_by": chain.map(|chain| Vec::from_iter(chain.0.iter().map(link))),
        "retained_by_is_of_type": chain.map(|chain| chain.1),
    })
}
