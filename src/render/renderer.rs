//! One frame, from a scene to a finished picture.

use super::atlas::Atlas;
use super::gpu::pass;
use super::instances::{Instances, Rows};
use super::pipelines::Pipelines;
use super::targets::{Image, Targets};
use super::{Gpu, Overlay, Painted, Timer};
use crate::event::{Nanos, SECOND};
use crate::model::Tick;
use crate::scene::{Camera, Scene, Stage, sweeps};

#[derive(Clone, Copy, Debug)]
pub struct Look {
    /// From 0 at the scene's previous tick to 1 at its current one.
    pub between: f32,
    pub grain: bool,
}

impl Look {
    pub const AT_TICK: Self = Self { between: 1.0, grain: true };

    pub fn time(&self, scene: &Scene) -> Nanos {
        scene.tick().time().saturating_sub(((1.0 - self.between) * (SECOND / Tick::PER_SECOND) as f32) as Nanos)
    }
}

pub struct Renderer {
    pub gpu: Gpu,
    pub overlay: Overlay,
    pub(super) pipelines: Pipelines,
    pub(super) targets: Targets,
    pub(super) instances: Instances,
    pub(super) view: wgpu::BindGroup,
    uniforms: wgpu::Buffer,
    atlas: Atlas,
    sweeps: Rows<4>,
    /// The scene's generation that `instances` holds.
    uploaded: Option<u64>,
}

impl Renderer {
    /// `output` is a format that stores what it is given, not an sRGB one.
    pub fn new(gpu: &Gpu, output: wgpu::TextureFormat) -> Self {
        let pipelines = Pipelines::new(gpu, output);
        let uniforms =
            gpu.buffer(size_of::<[f32; 16]>() as u64, wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST);
        Self {
            gpu: gpu.clone(),
            overlay: Overlay::new(gpu, output),
            targets: Targets::new(gpu, &pipelines.parts, [1, 1]),
            instances: Instances::default(),
            view: pipelines.parts.bind_view(&uniforms),
            uniforms,
            atlas: Atlas::new(gpu, &pipelines.parts, 1.0),
            sweeps: Rows::default(),
            uploaded: None,
            pipelines,
        }
    }

    /// Call before drawing another scene, whose labels and generations are its own.
    pub fn forget_scene(&mut self) {
        (self.instances, self.uploaded) = Default::default();
    }

    /// Uploads the scene's instances if it has moved on a tick, and this frame's few uniforms.
    pub fn prepare(&mut self, scene: &Scene, look: Look) {
        let stage = scene.stage();
        if self.atlas.scale != stage.scale {
            self.atlas = Atlas::new(&self.gpu, &self.pipelines.parts, stage.scale);
            self.forget_scene();
        }
        if self.uploaded.replace(scene.generation()) != Some(scene.generation()) {
            self.instances.fill(scene, &mut self.atlas);
            self.instances.upload(&self.gpu);
        }
        const WAKE_POINTS: f32 = 170.0;
        let moving = sweeps(&scene.history().timeline, look.time(scene)).filter(|_| !scene.view.reduced_motion);
        self.sweeps.rows.clear();
        self.sweeps
            .rows
            .extend(moving.map(|sweep| [sweep.front, sweep.generation.into(), sweep.strength, WAKE_POINTS]));
        self.sweeps.upload(&self.gpu);
        self.aim(stage, scene.cameras(), look);
    }

    pub(super) fn aim(&mut self, stage: &Stage, [before, now]: [Camera; 2], look: Look) {
        if self.targets.size != stage.pixels {
            self.targets = Targets::new(&self.gpu, &self.pipelines.parts, stage.pixels);
        }
        let mix = |part: fn(&Camera) -> f32| part(&before) + (part(&now) - part(&before)) * look.between;
        let graph = stage.graph;
        let uniforms = [
            [graph.x, graph.bottom(), graph.width, graph.y].map(|points| (points * stage.scale).round()),
            [mix(|camera| camera.row), mix(|camera| camera.first), mix(|camera| camera.rows), now.margin],
            [stage.pixels[0] as f32, stage.pixels[1] as f32, stage.scale, look.between],
            [mix(|camera| camera.ridge), if look.grain { 1.0 / 255.0 } else { 0.0 }, 0.2, 0.0],
        ];
        self.gpu.queue.write_buffer(&self.uniforms, 0, bytemuck::cast_slice(&uniforms));
    }

    /// Draws what was prepared, and the overlay on top. The timer, if any, measures all of it.
    pub fn encode(
        &mut self,
        output: &wgpu::TextureView,
        painted: Painted,
        timer: Option<&Timer>,
    ) -> wgpu::CommandEncoder {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        self.overlay.prepare(&self.gpu, &mut encoder, painted);
        let Self { pipelines, targets, instances, view, .. } = &*self;
        let mut light = pass(&mut encoder, &targets.hdr.view, false, timer.map(|timer| timer.writes(true, false)));
        light.set_bind_group(0, view, &[]);
        instances.bars.draw(&mut light, &pipelines.bars);
        instances.fringes.draw(&mut light, &pipelines.fringes);
        instances.stripes.draw(&mut light, &pipelines.stripes);
        instances.ridges.draw(&mut light, &pipelines.ridges);
        self.sweeps.draw(&mut light, &pipelines.sweeps);
        drop(light);

        let mut filter = |pipeline, from: &Image, to: &Image, keep| {
            let mut pass = pass(&mut encoder, &to.view, keep, None);
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, view, &[]);
            pass.set_bind_group(1, &from.binding, &[]);
            pass.draw(0..3, 0..1);
        };
        filter(&pipelines.extract, &targets.hdr, &targets.bloom[0], false);
        targets.bloom.windows(2).for_each(|pair| filter(&pipelines.shrink, &pair[0], &pair[1], false));
        targets.bloom.windows(2).rev().for_each(|pair| filter(&pipelines.spread, &pair[1], &pair[0], true));

        let mut last =
            pass(&mut encoder, output, false, timer.map(|timer| timer.writes(false, true))).forget_lifetime();
        last.set_pipeline(&pipelines.compose);
        last.set_bind_group(0, view, &[]);
        last.set_bind_group(1, &targets.hdr.binding, &[]);
        last.set_bind_group(2, &targets.bloom[0].binding, &[]);
        last.draw(0..3, 0..1);
        last.set_bind_group(1, &self.atlas.binding, &[]);
        instances.glyphs.draw(&mut last, &pipelines.glyphs);
        self.overlay.draw(&mut last);
        drop(last);
        encoder
    }
}
