//! The vertical view: how high a row is, which rows get that height, and how high a ridge stands.
//!
//! Stacks can be 100 frames deep and a label needs about 14 points, so the camera is a lens. Rows inside it have their
//! full height, and those above and below are squeezed into a margin, so the whole shape always fits.

use super::ease::{Eased, Step};
use super::{Stage, View};
use crate::model::Model;

const ROW_POINTS: std::ops::RangeInclusive<f32> = 15.0..=30.0;
/// Shares of the graph's height: for the highest ridge, and for each margin.
const RIDGE_SHARE: std::ops::RangeInclusive<f32> = 0.3..=0.6;
const MARGIN_SHARE: f32 = 0.1;
/// Ridges stand at every depth, so only part of their height is kept clear above the rows.
const SKY_SHARE: f32 = 0.3;

/// Lengths are in pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Camera {
    pub row: f32,
    /// The depth at which the lens begins, and how many rows it holds.
    pub first: f32,
    pub rows: f32,
    pub margin: f32,
    /// The height of a ridge of `ridge_bytes`. Heights go as the square root, so a small leak shows beside much garbage.
    pub ridge: f32,
    pub ridge_bytes: f32,
}

impl Camera {
    /// The height above the graph's base at which a depth begins. `shaders/flame.wgsl` has the same function.
    pub fn rise(&self, depth: f32) -> f32 {
        let squeeze = |rows: f32| self.margin * rows * self.row / (self.margin + rows * self.row);
        let inside = depth - self.first;
        squeeze(self.first) - squeeze((-inside).max(0.0))
            + inside.clamp(0.0, self.rows) * self.row
            + squeeze((inside - self.rows).max(0.0))
    }
}

#[derive(Default)]
pub struct Dolly {
    /// Two stages of easing, so that the whole picture starts moving gently.
    eased: [Eased<4>; 2],
}

impl Dolly {
    pub fn step(&mut self, model: &Model, view: &View, stage: &Stage, step: Step) -> Camera {
        let height = stage.graph.height;
        let focus = model.tree.node(view.focus).depth as f32;
        // Depths are counted over all samples so far, and rounded up, so the camera comes to rest.
        let depth = |share| ((model.depth_quantile(share) + 1).next_multiple_of(2).max(8)) as f32;
        let room = height * (1.0 - SKY_SHARE);
        let row = (room / depth(0.99)).clamp(*ROW_POINTS.start(), *ROW_POINTS.end());
        let squeezed = depth(0.99) * row > room;
        let room = if squeezed { height * (1.0 - 2.0 * MARGIN_SHARE - SKY_SHARE / 2.0) } else { room };
        let first = if focus > 0.0 && squeezed { focus - 1.0 } else { (depth(0.6) - room / row).max(0.0).round() };
        let ridge = (1.1 - depth(0.6) * row / height).clamp(*RIDGE_SHARE.start(), *RIDGE_SHARE.end());
        let targets = [(row * stage.scale).floor(), (first + view.scroll).max(0.0), (room / row).round(), ridge];
        let [row, first, rows, ridge] = self.eased.iter_mut().fold(targets, |target, eased| eased.toward(target, step));
        let pixels = height * stage.scale;
        Camera {
            row,
            first,
            rows,
            margin: pixels * MARGIN_SHARE,
            ridge: pixels * ridge,
            ridge_bytes: ridge_scale(model.peak()),
        }
    }
}

/// The round number of bytes at or above `peak` that the highest ridge stands for.
pub fn ridge_scale(peak: u64) -> f32 {
    let round = (7..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
    round.clone().find(|&bytes| bytes >= peak).unwrap_or(u64::MAX) as f32
}
