//! The frame budget, measured at 1920×1080 from the GPU's own timestamps.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;

use super::gpu::pass;
use super::hud::Notes;
use super::instances::Rows;
use super::pipelines::HDR;
use super::{Gpu, Look, Offscreen, Timer};
use crate::event::*;
use crate::model::{History, Tick};
use crate::scene::{Camera, Rect, Scene, Stage, View, Width};

const SIZE: [u32; 2] = [1920, 1080];
const ROUNDS: usize = 400;
/// A software rasteriser stops short of all the rounds.
const LONGEST: Duration = Duration::from_secs(3);
/// The depth of the made-up tree's paths above their groups.
const CHAIN: usize = 25;
const BIG_TREE: usize = 1_000_000;

/// Times are medians in milliseconds.
#[derive(Serialize)]
pub struct Results {
    pub adapter: String,
    pub backend: &'static str,
    pub software: bool,
    pub bars: usize,
    pub bars_ms: f64,
    pub bare_ms: f64,
    pub frame_ms: f64,
    /// One tick of the model and the layout, with `visible_nodes` in sight.
    pub cpu_ms: f64,
    /// Turning that tick into instances and handing them over.
    pub upload_ms: f64,
    pub visible_nodes: usize,
    /// A tick and its upload, in a tree of a million nodes that all have width.
    pub million_nodes_cpu_ms: f64,
}

impl fmt::Display for Results {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} ({}), 1920×1080, medians", self.adapter, self.backend)?;
        let bars = format!("{} eased bars, {:.2}× the bare draw", self.bars, self.bars_ms / self.bare_ms);
        let rows = [
            ("GPU", self.bars_ms, &*bars),
            ("GPU", self.bare_ms, "the same rectangles, bare"),
            ("GPU", self.frame_ms, "a whole frame, with labels, bloom and overlay"),
            ("CPU", self.cpu_ms, &format!("a tick with {} nodes in sight", self.visible_nodes)),
            ("CPU", self.upload_ms, "its instances"),
            ("CPU", self.million_nodes_cpu_ms, "a tick and its instances in a tree of a million nodes"),
        ];
        rows.into_iter().try_for_each(|(unit, time, what)| write!(out, "\n{unit} {time:8.3} ms  {what}"))
    }
}

pub fn run(gpu: &Gpu, bars: usize) -> Result<Results> {
    let timer = Timer::new(gpu).context("this adapter has no timestamp queries; try another --backend")?;
    let mut screen = Offscreen::new(gpu, SIZE)?;
    let [bars_ms, bare_ms] = grid(&mut screen, &timer, bars)?;

    let mut scene = made_up_scene(bars.div_ceil(CHAIN), Width::Pressure);
    let [frame_ms] = medians(|| {
        scene.step();
        Ok([timer.measure(
            gpu,
            screen.encode(&mut scene, Look { between: 0.5, grain: true }, &Notes::default(), Some(&timer)),
        )?])
    })?;
    let [cpu_ms, upload_ms] = ticks(&mut screen, &mut scene)?;
    let visible_nodes = scene.bars().len();
    let [tick, upload] = ticks(&mut screen, &mut made_up_scene(BIG_TREE / CHAIN, Width::Total))?;
    let adapter = gpu.info.name.clone();
    let backend = gpu.backend();
    let software = gpu.is_software();
    Ok(Results {
        adapter,
        backend,
        software,
        bars,
        bars_ms,
        bare_ms,
        frame_ms,
        cpu_ms,
        upload_ms,
        visible_nodes,
        million_nodes_cpu_ms: tick + upload,
    })
}

fn medians<const N: usize>(mut round: impl FnMut() -> Result<[f64; N]>) -> Result<[f64; N]> {
    let began = Instant::now();
    let mut rounds = Vec::new();
    while rounds.len() < ROUNDS && (rounds.len() < 5 || began.elapsed() < LONGEST) {
        rounds.push(round()?);
    }
    Ok(std::array::from_fn(|index| {
        rounds.sort_by(|a, b| a[index].total_cmp(&b[index]));
        // Direct3D 11 gives zero for a round in which the GPU's clock changed speed.
        let void = rounds.partition_point(|round| round[index] == 0.0).min(rounds.len() - 1);
        rounds[void.midpoint(rounds.len())][index]
    }))
}

fn ticks(screen: &mut Offscreen, scene: &mut Scene) -> Result<[f64; 2]> {
    screen.renderer.forget_scene();
    medians(|| {
        let began = Instant::now();
        scene.step();
        let stepped = began.elapsed();
        screen.renderer.prepare(scene, Look::AT_TICK);
        let times = [stepped, began.elapsed() - stepped].map(|time| time.as_secs_f64() * 1e3);
        screen.renderer.gpu.queue.submit([]);
        Ok(times)
    })
}

/// Cinder's bars and the bare draw, in turn, over one grid that fills the picture. Neither time includes a clear.
fn grid(screen: &mut Offscreen, timer: &Timer, count: usize) -> Result<[f64; 2]> {
    let renderer = &mut screen.renderer;
    let [width, height] = SIZE.map(|side| side as f32);
    let gpu = renderer.gpu.clone();
    let rows = (count / 2).isqrt().clamp(1, 360);
    let mut bars = Rows::<12>::default();
    let mut bare = Rows::<4>::default();
    for row in 0..rows {
        let columns = (row + 1) * count / rows - row * count / rows;
        for column in 0..columns {
            // Each inner edge moves a tenth of a bar between the two ticks.
            let edge = |index: usize, drift: f32| {
                (index as f32 + if index.is_multiple_of(columns) { 0.0 } else { drift }) / columns as f32
            };
            let [a, b, c, d] =
                [edge(column, -0.05), edge(column + 1, -0.05), edge(column, 0.05), edge(column + 1, 0.05)];
            let heat = (row * 7 + column * 13) as f32 % 17.0 / 17.0;
            let y = |row: usize| (height - row as f32 * height / rows as f32).round();
            bars.rows.push([a, b, c, d, heat, 0.0, 0.0, row as f32, 1.0 - heat, 0.0, 0.0, (column % 3) as f32]);
            // The very pixels that Cinder shades: less its gap between bars, and plus the half pixel of a smoothed edge.
            let gap = (0.125 * width / columns as f32).min(0.5) - 0.5;
            bare.rows.push([
                edge(column, 0.0) * width + gap,
                y(row + 1) + ((y(row) - y(row + 1)) / 4.0).floor().min(1.0),
                edge(column + 1, 0.0) * width - gap,
                y(row),
            ]);
        }
    }
    bars.upload(&gpu);
    bare.upload(&gpu);
    let stage = Stage { graph: Rect { x: 0.0, y: 0.0, width, height }, ..Stage::new(SIZE, 1.0) };
    let camera = Camera { row: height / rows as f32, rows: rows as f32, margin: 1.0, ..Camera::default() };
    renderer.aim(&stage, [camera; 2], Look { between: 0.5, grain: true });
    let plain = renderer.pipelines.parts.pipeline(
        ["bare_vertex", "bare_fragment"],
        &wgpu::vertex_attr_array![0 => Float32x4],
        0,
        HDR,
        None,
    );
    let time = |draw: &dyn Fn(&mut wgpu::RenderPass)| {
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        drop(pass(&mut encoder, &renderer.targets.hdr.view, false, None));
        gpu.queue.submit([encoder.finish()]);
        gpu.device.poll(wgpu::PollType::wait_indefinitely())?;
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut timed = pass(&mut encoder, &renderer.targets.hdr.view, true, Some(timer.writes(true, true)));
        timed.set_bind_group(0, &renderer.view, &[]);
        draw(&mut timed);
        drop(timed);
        timer.measure(&gpu, encoder)
    };
    medians(|| Ok([time(&|pass| bars.draw(pass, &renderer.pipelines.bars))?, time(&|pass| bare.draw(pass, &plain))?]))
}

/// A tree of so many paths under groups that are wide enough for labels, at 1,000 samples and a collection a second.
pub fn made_up_scene(paths: usize, width: Width) -> Scene {
    const GROUPS: usize = 20;
    let method = |index: usize| {
        let method = Arc::new(Method { name: format!("Bench.Stage{index}.Process").into(), signature: "".into() });
        Event::Frame(
            FrameId(index as u32),
            Frame { address: index as u64, symbol: Symbol::Method { method, module: None, source: None } },
        )
    };
    let stack = |path: usize| {
        // Three levels branch, so that no node has a great many children.
        let frames = [path % GROUPS, path / GROUPS % 50, path / GROUPS / 50].into_iter().chain(0..CHAIN - 2);
        Event::Stack(
            StackId(path as u32),
            Stack { base: None, own: frames.map(|index| FrameId(index as u32)).collect(), truncated: false },
        )
    };
    let mut events: Vec<_> =
        (0..CHAIN.max(50).max(paths / GROUPS / 50 + 1)).map(method).chain((0..paths).map(stack)).collect();
    events.push(Event::Type(TypeId(0), "System.String".into()));
    let seconds = (paths as u64).div_ceil(1000) + 10;
    for id in 0..1000 * (seconds + 20) {
        let time = id * MILLISECOND;
        let stack = Some(StackId((id * 7919 % paths as u64) as u32));
        events.push(Event::Sample(Sample {
            id: SampleId(id),
            time,
            thread: 1,
            heap: Heap::Small,
            size: 64,
            weight: 1e5,
            stack,
            ty: TypeId(0),
        }));
        if id % 1000 == 999 {
            events.push(Event::Collection(Collection { start: time, end: time, ..Collection::default() }));
            events.push(Event::Fates(Fates {
                time,
                died: (id - 999..=id).map(SampleId).collect(),
                ..Fates::default()
            }));
        }
    }
    let mut scene = Scene::new(History::from_iter(events), View { width, ..View::default() }, Stage::new(SIZE, 1.0));
    scene.seek(Tick::showing(seconds * SECOND));
    scene
}
