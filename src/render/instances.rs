//! A tick's bars, ridges and glyphs, in the layouts that `shaders/flame.wgsl` reads.

use rustc_hash::FxHashMap;

use super::Gpu;
use super::atlas::{Atlas, Glyph};
use crate::model::Kind;
use crate::scene::{Bar, Pose, Scene, label_text, ramp};

/// A label fades in between these widths of its bar, in points.
const LABEL_FROM: f32 = 26.0;
const LABEL_FULL: f32 = 40.0;
/// Under this many pixels a bar's gaps are less than one. The shader has the same number, as its mark of such a bar.
const THIN: f32 = 4.0;
const LONGEST_LABEL: usize = 160;

/// A vertex buffer that grows as needed, and the rows on their way to it.
pub struct Rows<const FLOATS: usize> {
    pub rows: Vec<[f32; FLOATS]>,
    buffer: Option<wgpu::Buffer>,
}

impl<const FLOATS: usize> Default for Rows<FLOATS> {
    fn default() -> Self {
        Self { rows: Vec::new(), buffer: None }
    }
}

impl<const FLOATS: usize> Rows<FLOATS> {
    pub fn upload(&mut self, gpu: &Gpu) {
        let bytes: &[u8] = bytemuck::cast_slice(self.rows.as_flattened());
        self.buffer.take_if(|buffer| buffer.size() < bytes.len() as u64);
        let room = (bytes.len() as u64).next_power_of_two().max(1 << 16);
        let buffer = self
            .buffer
            .get_or_insert_with(|| gpu.buffer(room, wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::COPY_DST));
        gpu.queue.write_buffer(buffer, 0, bytes);
    }

    /// All rows in one instanced call.
    pub fn draw(&self, pass: &mut wgpu::RenderPass, pipeline: &wgpu::RenderPipeline) {
        if let Some(buffer) = self.buffer.as_ref().filter(|_| !self.rows.is_empty()) {
            pass.set_pipeline(pipeline);
            pass.set_vertex_buffer(0, buffer.slice(..));
            pass.draw(0..4, 0..self.rows.len() as u32);
        }
    }
}

/// A line of glyphs, each with its pen position, and its width.
struct Text(Vec<(f32, Glyph)>, f32);

impl Text {
    fn shape(text: &str, atlas: &mut Atlas) -> Self {
        let mut pen = 0.0;
        let mut place = |character| {
            let glyph = atlas.glyph(character);
            pen += glyph.advance;
            (pen - glyph.advance, glyph)
        };
        Self(text.chars().take(LONGEST_LABEL).map(&mut place).filter(|(_, glyph)| glyph.size[0] > 0.0).collect(), pen)
    }
}

#[derive(Default)]
pub struct Instances {
    pub bars: Rows<12>,
    pub stripes: Rows<12>,
    /// The thin bars again, for the edge pixels that they share with their neighbours.
    pub fringes: Rows<12>,
    pub ridges: Rows<14>,
    pub glyphs: Rows<14>,
    /// Each label's full and short forms.
    texts: FxHashMap<u32, (Text, Option<Text>)>,
}

impl Instances {
    pub fn fill(&mut self, scene: &Scene, atlas: &mut Atlas) {
        self.bars.rows.clear();
        self.stripes.rows.clear();
        self.fringes.rows.clear();
        self.ridges.rows.clear();
        self.glyphs.rows.clear();
        let points = scene.stage().graph.width;
        let pixels = scene.stage().graph.width * scene.stage().scale;
        for bar in scene.bars() {
            let [before, now] = &bar.poses;
            let depth = bar.depth as f32;
            let thin = now.width.min(before.width) * pixels < THIN;
            let ends = [before.x + before.width, now.x + now.width];
            let kind = f32::from(bar.kind as u8) + if thin { THIN } else { 0.0 };
            let row = [
                before.x,
                ends[0],
                now.x,
                ends[1],
                before.heat,
                before.widened,
                before.light,
                depth,
                now.heat,
                now.widened,
                now.light,
                kind,
            ];
            self.bars.rows.push(row);
            if thin {
                self.fringes.rows.push(row);
            }
            if now.widened.max(before.widened) > 0.1 {
                self.stripes.rows.push(row);
            }
            if now.ridge[0].max(before.ridge[0]) > 0.001 && now.top.max(before.top) * points > 0.2 {
                let [a, b, c] = before.ridge;
                let [d, e, f] = now.ridge;
                self.ridges.rows.push([
                    ends[0] - before.top,
                    ends[0],
                    ends[1] - now.top,
                    ends[1],
                    a,
                    b,
                    c,
                    before.light,
                    d,
                    e,
                    f,
                    now.light,
                    depth + 1.0,
                    now.heat,
                ]);
            }
            if now.width.max(before.width) * points > LABEL_FROM {
                self.label(scene, bar, atlas);
            }
        }
    }

    fn label(&mut self, scene: &Scene, bar: &Bar, atlas: &mut Atlas) {
        let (full, short) = &*self.texts.entry(bar.label.0).or_insert_with(|| {
            let (full, short) = label_text(scene.model.tree.label(bar.label));
            (Text::shape(&full, atlas), short.map(|short| Text::shape(&short, atlas)))
        });
        let points = scene.stage().graph.width;
        let scale = scene.stage().scale;
        let [before, now] = &bar.poses;
        let shown =
            |pose: &Pose| ramp(pose.width * points, LABEL_FROM, LABEL_FULL) * (1.0 + 0.35 * pose.light.min(0.0));
        // Where the whole name no longer fits, the short form takes over, by way of a dip so that the two never overlap.
        let fits = |pose: &Pose| (pose.width * points - full.1 / scale - 8.0) / 2.0;
        let of_full = |pose: &Pose| {
            if short.is_some() { (0.3 + fits(pose)).min(1.0) * f32::from(fits(pose) >= 0.0) } else { 1.0 }
        };
        let of_short = |pose: &Pose| (0.3 - fits(pose)).min(1.0) * f32::from(fits(pose) < 0.0);
        let forms =
            [(Some(full), bar.poses.each_ref().map(of_full)), (short.as_ref(), bar.poses.each_ref().map(of_short))];
        let ink = if matches!(bar.kind, Kind::Users | Kind::Type) { 1.0 } else { 0.74 };
        for (text, [from, to]) in forms
            .into_iter()
            .filter_map(|(text, share)| Some((text?, share)))
            .filter(|form| form.1[0] + form.1[1] > 0.0)
        {
            let room = now.width.max(before.width) * points * scale;
            self.glyphs.rows.extend(text.0.iter().take_while(|(pen, _)| *pen < room).map(|(pen, glyph)| {
                let Glyph { offset: [x, y], size: [width, height], place: [u, v], .. } = *glyph;
                let span = [before.x, before.x + before.width, now.x, now.x + now.width];
                [
                    span[0],
                    span[1],
                    span[2],
                    span[3],
                    pen + x,
                    y,
                    width,
                    height,
                    u,
                    v,
                    bar.depth as f32,
                    from * shown(before),
                    to * shown(now),
                    ink,
                ]
            }));
        }
    }

    pub fn upload(&mut self, gpu: &Gpu) {
        self.bars.upload(gpu);
        self.stripes.upload(gpu);
        self.fringes.upload(gpu);
        self.ridges.upload(gpu);
        self.glyphs.upload(gpu);
    }
}
