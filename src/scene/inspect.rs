//! What a bar is called, which bar is under the pointer, and all that is known about it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Bar, Scene};
use crate::analysis::{names, paths};
use crate::event::{Rung, SourceLine};
use crate::model::{Label, NodeId, SiteId};

/// A bar's text, and a shorter form for a narrow one.
pub fn label_text(label: &Label) -> (String, Option<String>) {
    let method = |name: &str, mark: &str| {
        let shown = names::of_method(name);
        let short = shown.rsplit_once('.').map(|(_, member)| format!("{member}{mark}"));
        (shown + mark, short)
    };
    match label {
        Label::Root => ("all threads".into(), None),
        Label::Framework => (paths::FRAMEWORK.into(), Some("framework …".into())),
        Label::Method(called) => method(&called.name, ""),
        Label::Folded(called) => method(&called.name, " …"),
        Label::Type(name) => (names::of_type(name), None),
        Label::Module(name) => (format!("in {}", names::printable(name)), None),
        Label::Address(address) => (format!("{address:#x}"), None),
        Label::Unnamed => ("code with no name …".into(), Some("no name …".into())),
        Label::Truncated => ("stacks cut at 100 frames".into(), Some("cut stacks".into())),
        Label::NoStack => ("no stack".into(), None),
        Label::ResumedFramework => (paths::RESUMED_FRAMEWORK.into(), Some("resumed …".into())),
        Label::Resumed => ("resumed after an await".into(), Some("resumed".into())),
    }
}

pub struct Details {
    pub node: NodeId,
    pub title: String,
    /// The runtime's own spelling.
    pub full_name: Option<String>,
    pub module: Option<String>,
    /// The best among the frames behind the bar; none for a bar that is not code.
    pub rung: Option<Rung>,
    /// With the bytes allocated through each so far, largest first.
    pub lines: Vec<(SourceLine, u64)>,
    /// The most frames that the bar stands for in one stack.
    pub folded: usize,
}

impl Scene {
    /// The bar, or the bar whose ridge, is at a position in points.
    pub fn bar_at(&self, [x, y]: [f32; 2]) -> Option<&Bar> {
        let graph = self.stage.graph;
        let camera = self.cameras()[1];
        let x = (x - graph.x) / graph.width;
        let up = (graph.bottom() - y) * self.stage.scale;
        self.bars().iter().rev().find(|bar| {
            let pose = bar.poses[1];
            let top = camera.rise(bar.depth as f32 + 1.0);
            let ridge = if x >= pose.x + pose.width - pose.top { pose.ridge[0] * camera.ridge } else { 0.0 };
            (pose.x..pose.x + pose.width).contains(&x) && (camera.rise(bar.depth as f32)..top + ridge).contains(&up)
        })
    }

    /// A node's name in the analyst's call trees.
    fn raw_name(&self, node: NodeId) -> Arc<str> {
        match self.model.tree.label(self.model.tree.node(node).label) {
            Label::Method(method) | Label::Folded(method) => method.name.clone(),
            Label::Type(name) | Label::Module(name) => name.clone(),
            Label::Truncated => paths::CUT.into(),
            Label::NoStack => paths::NO_STACK.into(),
            Label::Resumed => paths::RESUMED.into(),
            label => label_text(label).0.into(),
        }
    }

    /// Outermost first.
    pub fn names_to(&self, node: NodeId) -> Vec<Arc<str>> {
        let path: Vec<_> = self.model.tree.path(node).filter(|&node| node != NodeId::ROOT).collect();
        path.into_iter().rev().map(|node| self.raw_name(node)).collect()
    }

    /// The deepest node that these names lead to, passing over any that lead nowhere.
    pub fn find(&self, names: &[Arc<str>]) -> NodeId {
        names.iter().fold(NodeId::ROOT, |node, name| {
            let named = self.model.tree.children(node).iter().copied().filter(|&child| self.raw_name(child) == *name);
            named.max_by_key(|&child| self.model.tally(child).allocated).unwrap_or(node)
        })
    }

    /// Whether more of the recording's bytes lie to the left of a node than to its right.
    pub fn leans_right(&self, node: NodeId) -> bool {
        let tree = &self.model.tree;
        let lean = |node: NodeId| {
            let mut sides = tree.children(tree.node(node).parent).split(|&sibling| sibling == node);
            let mut bytes = || {
                sides
                    .next()
                    .unwrap_or_default()
                    .iter()
                    .map(|&sibling| self.model.tally(sibling).allocated as f64)
                    .sum::<f64>()
            };
            bytes() - bytes()
        };
        tree.path(node).filter(|&node| node != NodeId::ROOT).map(lean).sum::<f64>() > 0.0
    }

    pub fn details(&self, node: NodeId) -> Details {
        let history = self.history();
        let tree = &self.model.tree;
        let label = tree.label(tree.node(node).label);
        let depth = tree.node(node).depth;
        let full_name = match label {
            Label::Method(method) | Label::Folded(method) => Some(format!(
                "{}{}",
                method.name,
                method.signature.find('(').map_or("", |start| &method.signature[start..])
            )),
            Label::Type(name) => Some(name.to_string()),
            _ => None,
        };
        let mut details = Details {
            node,
            title: label_text(label).0,
            full_name,
            module: None,
            rung: None,
            lines: Vec::new(),
            folded: 0,
        };
        let mut lines = BTreeMap::<&SourceLine, u64>::new();
        let is_type = matches!(label, Label::Type(_));
        for (site, (tally, &leaf)) in self.model.site_tallies().iter().zip(&tree.leaves).enumerate() {
            if depth == 0
                || tally.samples == 0
                || tree.path(leaf).find(|&on| tree.node(on).depth <= depth) != Some(node)
            {
                continue;
            }
            let stack = history.definitions.frames_of(SiteId(site as u32));
            let runs = tree.runs(&history.definitions, SiteId(site as u32), &stack);
            let frames = |run: &[crate::event::FrameId]| {
                run.iter().map(|frame| &history.definitions.frames[frame.index()]).collect::<Vec<_>>()
            };
            // A type has no code of its own, so it shows the nearest line that led to it.
            let source = if is_type {
                frames(&stack).into_iter().rev().find_map(|frame| frame.symbol.source())
            } else {
                let run = frames(runs[depth as usize - 1]);
                details.folded = details.folded.max(run.len());
                let Some(&frame) = run.iter().find(|frame| frame.symbol.method().is_some()).or(run.first()) else {
                    continue;
                };
                details.rung = details.rung.max(Some(frame.symbol.rung()));
                if details.module.is_none() && !matches!(label, Label::Framework | Label::ResumedFramework) {
                    details.module = if frame.symbol.rung() == Rung::Module {
                        Some(names::of_frame(frame))
                    } else {
                        frame.symbol.module().map(|module| module.to_string())
                    };
                }
                frame.symbol.source()
            };
            if let Some(source) = source {
                *lines.entry(source).or_default() += tally.allocated;
            }
        }
        details.lines = lines.into_iter().map(|(source, bytes)| (source.clone(), bytes)).collect();
        details.lines.sort_by_key(|line| std::cmp::Reverse(line.1));
        details
    }
}
