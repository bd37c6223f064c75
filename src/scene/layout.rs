//! Lays out one tick's bars and ridges. The work follows what is visible, and nothing is allocated once it has warmed up.

use super::bar::{Bar, Pose};
use super::camera::{Camera, Dolly};
use super::director::Spotlight;
use super::ease::{Eased, Step};
use super::pins::{Pin, Pins};
use super::sweeps::CROSSING;
use super::{Stage, View, Width};
use crate::model::{self, Model, NodeId};

/// A narrower bar is left as part of its parent, in pixels.
const THINNEST: f32 = 0.3;
const NONE: u32 = u32::MAX;

/// The easing of one bar that is, or lately was, in sight.
#[derive(Clone, Copy, Default)]
struct Slot {
    /// Width, heat, widening and light.
    body: Eased<4>,
    ridge: Eased<4>,
    /// In the target layout, where a width of zero means that it is on its way out.
    target_middle: f32,
    target_width: f32,
    /// Its place in the bars.
    bar: u32,
    /// Its left edge and its uncovered top at the last tick.
    x: f32,
    top: f32,
    /// It is in the layout's list of ridges.
    ridged: bool,
}

/// A node whose children are being walked.
#[derive(Clone, Copy)]
struct Parent {
    node: NodeId,
    next_child: u32,
    bar: u32,
    in_target: bool,
    pinned: bool,
    /// Where the next child goes, as shown and in the target layout.
    x: f32,
    target_x: f32,
    /// Width handed down from a widened ancestor, for each surviving byte.
    per_survivor: f32,
    /// The live, survived and tenured bytes that no child in sight has taken.
    ridge: [u64; 3],
}

#[derive(Default)]
pub struct Layout {
    pub bars: Vec<Bar>,
    pub cameras: [Camera; 2],
    slots: Vec<Slot>,
    free: Vec<u32>,
    slot_of: Vec<u32>,
    parents: Vec<Parent>,
    /// The slots that have a ridge. Most bars are covered by their children, and have none.
    ridged: Vec<u32>,
    pins: Pins,
    dolly: Dolly,
}

impl Layout {
    pub fn run(&mut self, model: &Model, view: &View, stage: &Stage, spotlight: Option<Spotlight>, step: Step) {
        let camera = self.dolly.step(model, view, stage, step);
        self.cameras = [if step == Step::Jump { camera } else { self.cameras[1] }, camera];
        self.slot_of.resize(model.tree.nodes.len(), NONE);
        if step == Step::Jump {
            self.bars.iter().for_each(|bar| self.slot_of[bar.node.index()] = NONE);
            self.slots.clear();
            self.free.clear();
        }
        self.bars.clear();
        self.place_bars(model, view, THINNEST / (stage.graph.width * stage.scale), spotlight, step);
        if !view.reduced_motion && view.width != Width::Cpu {
            self.await_sweeps(model, model.tree.node(view.focus).depth);
        }
        self.raise_ridges(camera.ridge_bytes, step);
        if step == Step::Jump {
            self.bars.iter_mut().for_each(|bar| bar.poses[0] = bar.poses[1]);
        }
    }

    pub fn is_moving(&self) -> bool {
        self.cameras[0] != self.cameras[1] || self.bars.iter().any(|bar| bar.poses[0] != bar.poses[1])
    }

    fn place_bars(&mut self, model: &Model, view: &View, thinnest: f32, spotlight: Option<Spotlight>, step: Step) {
        let value = |node| match view.width {
            Width::Pressure => model.pressure(node),
            Width::Surviving => model.tally(node).survived as f32,
            Width::Total => model.allocated(node) as f32,
            Width::Cpu => model.cpu(node),
        };
        let whole = value(view.focus);
        let per_value = if whole > 0.0 { 1.0 / whole } else { 0.0 };
        self.pins.place(model, view, spotlight, |node| value(node) * per_value);
        // With nothing being allocated, the paths that are kept in sight share the width among themselves.
        let fit = 1.0 / (whole * per_value + self.pins.of(view.focus).total).max(1e-9);
        let focus_depth = model.tree.node(view.focus).depth;
        let (lit, unlit) = spotlight.map_or((0.0, 0.0), |spotlight| (spotlight.strength, -spotlight.dimming));
        // A lull shows as one: heat is measured against the longer run when that is higher.
        let is_cpu = view.width == Width::Cpu;
        let usual = |node| if is_cpu { model.cpu(node) } else { model.pressure(node) };
        let heat = |node| if view.reduced_motion || is_cpu { usual(node) } else { model.heat(node) };
        let per_heat = 1.0 / heat(view.focus).max(usual(view.focus)).max(1.0);

        let mut parent = Parent {
            node: NodeId::ROOT,
            next_child: 0,
            bar: NONE,
            in_target: true,
            pinned: true,
            x: 0.0,
            target_x: 0.0,
            per_survivor: 0.0,
            ridge: [0; 3],
        };
        let mut next = Some(NodeId::ROOT);
        while let Some(id) = next {
            let node = model.tree.node(id);
            let tally = model.tally(id);
            let pin = if parent.pinned { self.pins.of(id) } else { Pin::default() };
            let (honest, width) = if !parent.in_target {
                (0.0, 0.0)
            } else if node.depth <= focus_depth {
                if model.tree.path(view.focus).nth((focus_depth - node.depth) as usize) == Some(id) {
                    (1.0, 1.0)
                } else {
                    (0.0, 0.0)
                }
            } else {
                let honest = value(id) * per_value;
                let handed_down = parent.per_survivor * tally.survived as i64 as f32;
                (honest, (honest + pin.total + handed_down) * fit)
            };
            let in_target = width >= thinnest;
            if in_target || self.slot_of[id.index()] != NONE {
                let mut target = [0.0; 4];
                let mut ridge = [0; 3];
                if in_target {
                    let widened = if width > 1.25 * honest { 1.0 - 1.25 * honest / width } else { 0.0 };
                    target = [width, warmth(heat(id) * per_heat, honest), widened, if pin.lit { lit } else { unlit }];
                    ridge = if node.depth >= focus_depth && !is_cpu {
                        [tally.live, tally.survived, tally.tenured]
                    } else {
                        ridge
                    };
                }
                let x = parent.x;
                let target_x = parent.target_x;
                let bar = self.bars.len() as u32;
                let slot = self.slot(id);
                let before = Pose::new(slot.x, slot.top, slot.body.shown, slot.ridge.shown);
                let now = Pose::new(x, 0.0, slot.body.toward(target, step), [0.0; 4]);
                (slot.x, slot.bar, slot.target_middle, slot.target_width) =
                    (x, bar, target_x + target[0] / 2.0, target[0]);
                let before = if before.width == 0.0 { Pose { x, ..Pose::default() } } else { before };
                self.bars.push(Bar {
                    node: id,
                    label: node.label,
                    kind: node.kind,
                    depth: node.depth,
                    poses: [before, now],
                    ridge_bytes: [0.0; 3],
                });

                (parent.x, parent.target_x) = (x + now.width, target_x + target[0]);
                if node.depth > focus_depth {
                    parent.ridge = [0, 1, 2].map(|tier| parent.ridge[tier] - ridge[tier]);
                }
                let per_survivor =
                    parent.per_survivor + if pin.own > 0.0 { pin.own / tally.survived.max(1) as f32 } else { 0.0 };
                self.parents.push(std::mem::replace(
                    &mut parent,
                    Parent {
                        node: id,
                        next_child: 0,
                        bar,
                        in_target,
                        pinned: pin.is_set(),
                        x,
                        target_x,
                        per_survivor,
                        ridge,
                    },
                ));
            }
            next = self.next_node(model, &mut parent);
        }
    }

    fn slot(&mut self, node: NodeId) -> &mut Slot {
        let index = &mut self.slot_of[node.index()];
        if *index == NONE {
            *index = self.free.pop().unwrap_or_else(|| {
                self.slots.push(Slot::default());
                self.slots.len() as u32 - 1
            });
        }
        &mut self.slots[*index as usize]
    }

    /// The next node in depth-first order. Each parent that has run out of children gets its top and its ridge.
    #[inline]
    fn next_node(&mut self, model: &Model, parent: &mut Parent) -> Option<NodeId> {
        while parent.bar != NONE {
            if let Some(&child) = model.tree.children(parent.node).get(parent.next_child as usize) {
                parent.next_child += 1;
                return Some(child);
            }
            let childless = parent.bar as usize + 1 == self.bars.len();
            let index = self.slot_of[parent.node.index()];
            let bar = &mut self.bars[parent.bar as usize];
            let slot = &mut self.slots[index as usize];
            slot.top = (bar.poses[1].x + bar.poses[1].width - parent.x).max(0.0);
            (bar.poses[1].top, bar.ridge_bytes) = (slot.top, parent.ridge.map(|bytes| bytes as i64 as f32));
            slot.ridged = parent.ridge[0] > 0 || !slot.ridge.is_zero();
            if slot.ridged {
                self.ridged.push(index);
            }
            // A bar that has eased away entirely is as if it had never been, so dropping it changes nothing.
            if !parent.in_target && childless && bar.poses[0].width == 0.0 && slot.body.is_zero() && !slot.ridged {
                self.slot_of[parent.node.index()] = NONE;
                self.free.push(index);
                self.bars.pop();
            }
            *parent = self.parents.pop()?;
        }
        None
    }

    /// Holds back what a collection did to each ridge until its sweep gets there.
    fn await_sweeps(&mut self, model: &Model, focus_depth: u32) {
        let history = &model.history;
        let now = model.tick().time();
        let until = history.samples.changes.partition_point(|change| change.time <= now);
        for change in history.samples.changes[..until].iter().rev().take_while(|change| now - change.time < CROSSING) {
            let life = &history.samples.lives[change.sample as usize];
            let mut slots =
                model.tree.path(model.tree.leaves[life.site.index()]).map(|node| self.slot_of[node.index()]);
            let Some(index) = slots.find(|&index| index != NONE && self.slots[index as usize].target_width > 0.0)
            else {
                continue;
            };
            let slot = &mut self.slots[index as usize];
            let bar = &mut self.bars[slot.bar as usize];
            if slot.target_middle > (now - change.time) as f32 / CROSSING as f32 && bar.depth >= focus_depth {
                if !std::mem::replace(&mut slot.ridged, true) {
                    self.ridged.push(index);
                }
                let undo = match change.step {
                    model::Step::Survived => [0.0, -1.0, 0.0],
                    model::Step::Tenured => [0.0, 0.0, -1.0],
                    model::Step::Left => [true, life.survived_by(now), life.tenured_by(now)].map(f32::from),
                };
                bar.ridge_bytes = [0, 1, 2].map(|tier| bar.ridge_bytes[tier] + undo[tier] * life.weight as f32);
            }
        }
    }

    fn raise_ridges(&mut self, scale: f32, step: Step) {
        let per_byte = 1.0 / scale;
        for slot in self.ridged.drain(..) {
            let slot = &mut self.slots[slot as usize];
            let bar = &mut self.bars[slot.bar as usize];
            let [live, survived, tenured] = bar.ridge_bytes.map(|bytes| (bytes * per_byte).clamp(0.0, 1.2).sqrt());
            let [live, survived, tenured, _] = slot.ridge.toward([live, survived, tenured, 0.0], step);
            (bar.poses[1].ridge, slot.ridged) = ([live, survived, tenured], false);
        }
    }
}

/// Heat from a path's share of the last moment's bytes, and from how far that is above its usual share.
fn warmth(share_now: f32, usual_share: f32) -> f32 {
    // The added share keeps one stray sample on a thin path from flashing.
    let surge = (share_now / (usual_share + 0.01)).min(2.0);
    (share_now.min(0.3) * (1.0 / 0.3)).sqrt().sqrt() * (0.25 + 0.375 * surge)
}
