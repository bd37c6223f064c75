//! Small pieces that the tabs share: panes, names, facts, links to source, and a stack as text.

use std::sync::Arc;

use egui::{Color32, Label, Rect, RichText, Ui, UiBuilder};

use super::{TabContext, TabRequest};
use crate::analysis::calls::Calls;
pub use crate::analysis::names::clipped;
use crate::analysis::paths::{Name, Role};
use crate::analysis::selection::{Counts, Metric};
use crate::analysis::{format, names};
use crate::app::keys::Action;
use crate::event::{Link, SourceLine};
use crate::model::{Definitions, is_users};
use crate::render::hud::theme::{self, FAINT, INK, SOFT, WARNING, code};

pub const TYPE: Color32 = Color32::from_rgb(255, 204, 150);
pub const LINK: Color32 = Color32::from_rgb(126, 190, 232);

pub fn within<T>(ui: &mut Ui, name: &str, rect: Rect, contents: impl FnOnce(&mut Ui) -> T) -> T {
    let mut child = ui.new_child(UiBuilder::new().id_salt(name).max_rect(rect));
    child.set_clip_rect(rect.expand(2.0).intersect(ui.clip_rect()));
    contents(&mut child)
}

pub fn colour(role: Role) -> Color32 {
    match role {
        Role::Users => INK,
        Role::Type => TYPE,
        Role::Framework | Role::Folded => SOFT,
        Role::Other => FAINT,
    }
}

pub fn type_name(raw: &Arc<str>) -> Name {
    Name { role: Role::Type, raw: raw.clone() }
}

pub fn method_name(raw: &Arc<str>) -> Name {
    Name { role: Role::Users, raw: raw.clone() }
}

/// As C# people write it, and under that as the runtime does.
pub fn title(ui: &mut Ui, name: &Name) {
    let width = ui.available_width();
    ui.label(theme::fitted(ui.painter(), clipped(&name.display()), code(14.0), colour(name.role), width, 3));
    if name.role != Role::Other {
        ui.label(theme::fitted(ui.painter(), clipped(&name.raw), code(10.5), FAINT, width, 4));
    }
    ui.add_space(4.0);
}

pub fn heading(ui: &mut Ui, text: &str) {
    ui.add_space(8.0);
    ui.label(RichText::new(text).font(code(10.5)).color(FAINT));
}

pub fn hint(ui: &mut Ui, text: &str) {
    ui.add(Label::new(RichText::new(text).color(SOFT)).wrap());
}

pub fn fact(ui: &mut Ui, name: &str, value: impl Into<RichText>) {
    ui.horizontal_top(|ui| {
        let left = ui.cursor().left();
        ui.label(RichText::new(name).color(FAINT));
        ui.add_space((left + 74.0 - ui.cursor().left()).max(0.0));
        ui.add(Label::new(value.into()).wrap());
    });
}

pub fn facts(ui: &mut Ui, context: &TabContext, counts: &Counts) {
    let selection = &context.figures.selection;
    let metric = context.figures.filter.metric;
    let what = if metric == Metric::Cpu { "time" } else { "allocated" };
    fact(ui, what, format!("{}, {} of all", metric.format(counts.bytes), selection.share(counts)));
    let margin = selection.margin(counts);
    let samples = format!("{}, {}", format::count(counts.samples), margin.text());
    match margin.has_too_few_samples {
        _ if metric.basis(context.history) == "exact" => {}
        true => fact(ui, "samples", RichText::new(format!("{samples} too few to rely on")).color(WARNING)),
        false => fact(ui, "samples", samples),
    }
    if metric == Metric::Bytes {
        let objects = counts.objects().zip(counts.average_size());
        let objects = objects
            .map(|(count, size)| format!("{} of {} each", format::count(count.round() as u64), format::bytes(size)));
        fact(ui, "objects", objects.unwrap_or_else(|| "unknown".into()));
        fact(ui, "surviving", selection.surviving(counts).map_or("unknown".into(), format::bytes));
    }
}

pub fn source_link(ui: &mut Ui, context: &mut TabContext, source: Option<SourceLine>) {
    let Some(source) = source else { return };
    if ui.button(RichText::new(names::of_source(&source)).color(LINK)).on_hover_text("Go to source").clicked() {
        context.requests.push(TabRequest::Source(source));
    }
}

/// The line of a node's heaviest stack that is in its method, or else the nearest of the user's that leads to it.
pub fn source_of(definitions: &Definitions, calls: &Calls, node: usize) -> Option<SourceLine> {
    let name = calls.name(node)?;
    let frames = definitions.frames_of(calls.heaviest_site(node)?);
    let inward = frames.iter().rev().map(|frame| &definitions.frames[frame.index()]);
    let mut from_it = inward.skip_while(|frame| {
        name.role != Role::Type && frame.symbol.method().is_none_or(|method| method.name != name.raw)
    });
    from_it.find_map(|frame| frame.symbol.source().filter(|_| is_users(frame) || name.role == Role::Framework)).cloned()
}

/// A node's heaviest stack, innermost first, as .NET prints one.
pub fn stack_text(definitions: &Definitions, calls: &Calls, node: usize) -> Option<String> {
    let site = calls.heaviest_site(node)?;
    let frames = definitions.inward(site).map(|frame| &definitions.frames[frame.index()]).map(|frame| {
        let place =
            frame.symbol.source().map_or(String::new(), |source| format!(" in {}:line {}", source.file, source.line));
        format!("   at {}{place}", names::of_frame(frame))
    });
    let origin = crate::analysis::paths::marker(definitions.origin(site)).map(|marker| format!("   {marker}"));
    let lines = [definitions.types[definitions.sites[site.index()].ty.index()].to_string()]
        .into_iter()
        .chain(frames)
        .chain(origin);
    Some(lines.map(|line| names::printable(&line) + "\n").collect())
}

pub fn stack_buttons(ui: &mut Ui, context: &mut TabContext, calls: &Calls, node: usize) {
    source_link(ui, context, source_of(&context.history.definitions, calls, node));
    if ui.button("Copy stack").on_hover_text("The heaviest stack through here").clicked() {
        context.requests.extend(
            stack_text(&context.history.definitions, calls, node).map(|text| TabRequest::Action(Action::Copy(text))),
        );
    }
}

/// All about one node of a call tree.
pub fn details(ui: &mut Ui, context: &mut TabContext, side: Rect, calls: &Calls, node: usize) {
    within(ui, "details", side, |ui| egui::ScrollArea::vertical().show(ui, |ui| describe(ui, context, calls, node)));
}

fn describe(ui: &mut Ui, context: &mut TabContext, calls: &Calls, node: usize) {
    match calls.name(node) {
        Some(name) => title(ui, name),
        None => _ = ui.label(RichText::new("all threads").font(code(14.0))),
    }
    facts(ui, context, &calls.nodes[node].counts);
    ui.add_space(6.0);
    let Some(name) = calls.name(node) else { return verdict(ui, context) };
    ui.horizontal_wrapped(|ui| {
        stack_buttons(ui, context, calls, node);
        match name.role {
            Role::Type => context
                .requests
                .extend(ui.button("Show in Allocations").clicked().then(|| TabRequest::Type(name.raw.clone()))),
            Role::Other => {}
            _ => context
                .requests
                .extend(ui.button("Callers and callees").clicked().then(|| TabRequest::Function(name.raw.clone()))),
        }
    });
}

fn verdict(ui: &mut Ui, context: &mut TabContext) {
    let history = context.history;
    let verdict = context.verdict;
    heading(ui, &format!("LEAK VERDICT: {}", verdict.finding.name().to_uppercase()));
    hint(ui, &verdict.reason);
    for suspect in verdict.suspects.iter().take(3) {
        ui.add_space(6.0);
        ui.add(
            Label::new(RichText::new(clipped(&suspect.title(&history.definitions))).font(code(12.5)).color(theme::RIM))
                .wrap(),
        );
        fact(ui, "growing", format::rate(suspect.bytes_per_s));
        if let Some((links, _)) = suspect.retained_by(history) {
            held_by(ui, links);
        }
        ui.horizontal_wrapped(|ui| {
            source_link(ui, context, suspect.source(&history.definitions).cloned());
            if ui.button("Backtrace").clicked() {
                context.requests.push(TabRequest::Type(history.definitions.types[suspect.ty.index()].clone()));
            }
        });
    }
}

pub fn held_by(ui: &mut Ui, links: &[Link]) {
    fact(ui, "held by", clipped(&Vec::from_iter(links.iter().map(names::of_link)).join(" > ")));
}

/// The raw names from a tree's root to a node.
pub fn names_to(calls: &Calls, node: usize) -> Vec<Arc<str>> {
    let mut names: Vec<_> = calls.path(node).filter_map(|node| Some(calls.name(node)?.raw.clone())).collect();
    names.reverse();
    names
}
