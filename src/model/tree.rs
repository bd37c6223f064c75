//! The call tree. Nodes are keyed by method, the allocated type is the leaf, and siblings are in order of name.
//!
//! Nodes are never removed. When a late name or a change of folding moves a site to another path, its old path is left
//! empty, so a node's id stays good and its bar can ease out.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::framework::{begins_folded, folded_runs, is_users};
use super::{Definitions, Origin, SiteId};
use crate::event::{Frame, FrameId, Method, Symbol};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Label {
    Root,
    /// The runtime's and the frameworks' frames under the user's first.
    Framework,
    Method(Arc<Method>),
    /// This method and the framework frames that it called.
    Folded(Arc<Method>),
    Type(Arc<str>),
    Module(Arc<str>),
    Address(u64),
    /// A run of frames with no names.
    Unnamed,
    Truncated,
    NoStack,
    /// What the methods stand on that went on after an `await`.
    Resumed,
    /// As [`Self::Framework`], where it was the framework that went on.
    ResumedFramework,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LabelId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(pub u32);

impl NodeId {
    pub const ROOT: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// `shaders/flame.wgsl` colours a bar by this number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Users = 0,
    Framework = 1,
    Type = 2,
    /// Code with no name, a cut stack, or none.
    Unknown = 3,
}

pub struct Node {
    pub label: LabelId,
    /// Always a lower id; the root is its own.
    pub parent: NodeId,
    pub depth: u32,
    pub kind: Kind,
    children: Children,
}

/// Most nodes have one child. Keeping it in the node saves a layout its slowest memory access.
#[derive(Clone, Copy)]
enum Children {
    None,
    One(NodeId),
    /// An index into the tree's families.
    Many(u32),
}

pub struct Tree {
    pub nodes: Vec<Node>,
    /// The leaf of each site.
    pub leaves: Vec<NodeId>,
    pub fold: bool,
    families: Vec<Vec<NodeId>>,
    labels: Vec<Label>,
    label_ids: FxHashMap<Label, LabelId>,
    /// Each frame's label, and whether it is the user's.
    frames: Vec<(LabelId, bool)>,
}

impl Tree {
    pub fn new(fold: bool) -> Self {
        let nodes = vec![Node {
            label: LabelId(0),
            parent: NodeId::ROOT,
            depth: 0,
            kind: Kind::Framework,
            children: Children::None,
        }];
        Self {
            nodes,
            leaves: Vec::new(),
            fold,
            families: Vec::new(),
            labels: vec![Label::Root],
            label_ids: FxHashMap::default(),
            frames: Vec::new(),
        }
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }

    pub fn children(&self, id: NodeId) -> &[NodeId] {
        match &self.node(id).children {
            Children::None => &[],
            Children::One(child) => std::slice::from_ref(child),
            &Children::Many(family) => &self.families[family as usize],
        }
    }

    pub fn label(&self, id: LabelId) -> &Label {
        &self.labels[id.0 as usize]
    }

    /// From `node` up to and including the root.
    pub fn path(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(node), |&node| (node != NodeId::ROOT).then(|| self.node(node).parent))
    }

    /// Places the history's new sites, and moves those with renamed frames. Gives whether any moved.
    pub fn update(&mut self, definitions: &Definitions, renamed: &[FrameId]) -> bool {
        let mut changed = Vec::new();
        for id in renamed.iter().filter(|id| id.index() < self.frames.len()).copied().collect::<Vec<_>>() {
            let label = self.frame_label(&definitions.frames[id.index()]);
            if std::mem::replace(&mut self.frames[id.index()], label) != label {
                changed.resize(definitions.frames.len(), false);
                changed[id.index()] = true;
            }
        }
        for frame in &definitions.frames[self.frames.len()..] {
            let label = self.frame_label(frame);
            self.frames.push(label);
        }
        let placed = self.leaves.len();
        for site in
            (if changed.is_empty() { placed } else { 0 }..definitions.sites.len()).map(|index| SiteId(index as u32))
        {
            if site.index() >= placed {
                let leaf = self.place(definitions, site);
                self.leaves.push(leaf);
            } else if definitions
                .stacks
                .inward(definitions.sites[site.index()].stack)
                .any(|frame| changed[frame.index()])
            {
                self.leaves[site.index()] = self.place(definitions, site);
            }
        }
        !changed.is_empty()
    }

    /// Which of a site's frames are behind each bar of its path, outermost first, without the root and the type.
    pub fn runs<'a>(&self, definitions: &Definitions, site: SiteId, frames: &'a [FrameId]) -> Vec<&'a [FrameId]> {
        let folds = |frame: FrameId| self.fold && !self.frames[frame.index()].1;
        let marker = match definitions.origin(site) {
            Origin::Thread => false,
            Origin::Resumed => !begins_folded(frames, folds),
            Origin::Truncated | Origin::NoStack => true,
        };
        let runs = folded_runs(frames, folds);
        marker.then_some(&frames[..0]).into_iter().chain(runs).collect()
    }

    fn place(&mut self, definitions: &Definitions, site: SiteId) -> NodeId {
        let mut node = NodeId::ROOT;
        let frames = definitions.frames_of(site);
        let is_resumed = definitions.origin(site) == Origin::Resumed;
        for (index, run) in self.runs(definitions, site, &frames).into_iter().enumerate() {
            let named = run.iter().find_map(|frame| definitions.frames[frame.index()].symbol.method());
            let (label, users) = match (run, named) {
                ([], _) if frames.is_empty() => (self.intern(Label::NoStack), false),
                ([], _) if is_resumed => (self.intern(Label::Resumed), false),
                _ if is_resumed && index == 0 => (self.intern(Label::ResumedFramework), false),
                ([], _) => (self.intern(Label::Truncated), false),
                ([frame], _) => self.frames[frame.index()],
                (_, None) => (self.intern(Label::Unnamed), false),
                (_, Some(_)) if index == 0 => (self.intern(Label::Framework), false),
                (_, Some(method)) => (self.intern(Label::Folded(method.clone())), false),
            };
            node = self.child(node, label, users);
        }
        let ty = self.intern(Label::Type(definitions.types[definitions.sites[site.index()].ty.index()].clone()));
        self.child(node, ty, false)
    }

    fn frame_label(&mut self, frame: &Frame) -> (LabelId, bool) {
        let label = match &frame.symbol {
            Symbol::Address => Label::Address(frame.address),
            Symbol::Module { module, .. } => Label::Module(module.clone()),
            Symbol::Method { method, .. } => Label::Method(method.clone()),
        };
        (self.intern(label), is_users(frame))
    }

    fn intern(&mut self, label: Label) -> LabelId {
        *self.label_ids.entry(label).or_insert_with_key(|label| {
            self.labels.push(label.clone());
            LabelId(self.labels.len() as u32 - 1)
        })
    }

    fn child(&mut self, parent: NodeId, label: LabelId, users: bool) -> NodeId {
        let order = |child: &NodeId| match self.node(*child).label {
            same if same == label => std::cmp::Ordering::Equal,
            other => self.label(other).cmp(self.label(label)),
        };
        match self.children(parent).binary_search_by(order) {
            Ok(place) => self.children(parent)[place],
            Err(place) => {
                let id = NodeId(self.nodes.len() as u32);
                let depth = self.node(parent).depth + 1;
                let kind = match self.label(label) {
                    _ if users => Kind::Users,
                    Label::Root
                    | Label::Resumed
                    | Label::ResumedFramework
                    | Label::Framework
                    | Label::Method(_)
                    | Label::Folded(_) => Kind::Framework,
                    Label::Type(_) => Kind::Type,
                    Label::Module(_) | Label::Address(_) | Label::Unnamed | Label::Truncated | Label::NoStack => {
                        Kind::Unknown
                    }
                };
                self.nodes.push(Node { label, parent, depth, kind, children: Children::None });
                let siblings = &mut self.nodes[parent.index()].children;
                match *siblings {
                    Children::None => *siblings = Children::One(id),
                    Children::One(only) => {
                        *siblings = Children::Many(self.families.len() as u32);
                        self.families.push(if place == 0 { vec![id, only] } else { vec![only, id] });
                    }
                    Children::Many(family) => self.families[family as usize].insert(place, id),
                }
                id
            }
        }
    }
}
