//! Keeps paths with much surviving in sight, by widening those that are too narrow. A widened bar is marked as such.

use super::director::Spotlight;
use super::ease::smooth;
use super::{View, Width};
use crate::model::{Model, NodeId};

/// A path is kept in sight from this share of the surviving bytes, and from this many bytes.
const LEAST_SHARE: f32 = 0.08;
const LEAST_BYTES: f32 = 600e3;
const LEAST_WIDTH: f32 = 0.035;
/// The width that the reveal gives its suspect.
const SPOTLIGHT_WIDTH: f32 = 0.22;
/// A leak spread over more sites than this is lit at its heaviest.
const MOST_LIT: usize = 256;

#[derive(Clone, Copy, Default)]
pub struct Pin {
    /// Width added for this node itself, and for it and all its descendants.
    pub own: f32,
    pub total: f32,
    /// It is on the way to the suspect.
    pub lit: bool,
}

impl Pin {
    /// If not, none of the node's descendants has a pin either.
    pub fn is_set(self) -> bool {
        self.lit || self.total > 0.0
    }
}

#[derive(Default)]
pub struct Pins {
    by_node: Vec<Pin>,
    touched: Vec<NodeId>,
    work: Vec<NodeId>,
}

impl Pins {
    pub fn of(&self, node: NodeId) -> Pin {
        self.by_node[node.index()]
    }

    /// `share` gives a node's honest share of the width.
    pub fn place(&mut self, model: &Model, view: &View, spotlight: Option<Spotlight>, share: impl Fn(NodeId) -> f32) {
        self.touched.drain(..).for_each(|node| self.by_node[node.index()] = Pin::default());
        self.by_node.resize(model.tree.nodes.len(), Pin::default());
        let survived = |node| model.tally(node).survived as f32;
        let least = (survived(view.focus) * LEAST_SHARE).max(LEAST_BYTES);
        if view.width != Width::Cpu {
            self.work.push(view.focus);
        }
        while let Some(node) = self.work.pop() {
            let before = self.work.len();
            self.work.extend(model.tree.children(node).iter().filter(|&&child| survived(child) >= least));
            if self.work.len() == before && node != view.focus {
                self.widen(
                    model,
                    node,
                    LEAST_WIDTH * smooth(2.0 * (survived(node) / least - 1.0)) - share(node),
                    false,
                );
            }
        }
        let Some(Spotlight { suspect, strength, .. }) = spotlight else { return };
        let leaves =
            suspect.sites.iter().take(MOST_LIT).map(|&(site, bytes)| (model.tree.leaves[site.index()], bytes as f32));
        let bytes: f32 = leaves.clone().map(|leaf| leaf.1).sum();
        for (leaf, own) in leaves {
            let extra = (SPOTLIGHT_WIDTH / (1.0 - SPOTLIGHT_WIDTH) - LEAST_WIDTH) * strength * own / bytes;
            self.widen(model, leaf, extra * (1.0 - share(leaf) / SPOTLIGHT_WIDTH), true);
        }
    }

    fn widen(&mut self, model: &Model, node: NodeId, extra: f32, lit: bool) {
        self.by_node[node.index()].own += extra.max(0.0);
        for node in model.tree.path(node) {
            let pin = &mut self.by_node[node.index()];
            (pin.total, pin.lit) = (pin.total + extra.max(0.0), pin.lit | lit);
            self.touched.push(node);
        }
    }
}
