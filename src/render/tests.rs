use naga::back::{glsl, hlsl, msl, spv};

use super::hud::Notes;
use super::*;
use crate::event::SECOND;
use crate::event::simulation::{Allocator, Simulation};
use crate::model::Tick;
use crate::scene::{Scene, Stage, View};
use crate::testing::skip::needs;

const SIZE: [u32; 2] = [960, 540];

#[test]
fn the_shader_translates_for_every_backend() {
    let module = naga::front::wgsl::parse_str(pipelines::SOURCE).unwrap();
    let info = naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::empty())
        .validate(&module)
        .unwrap();
    spv::write_vec(&module, &info, &spv::Options::default(), None).unwrap();
    msl::write_string(&module, &info, &msl::Options::default(), &msl::PipelineOptions::default()).unwrap();
    let options = hlsl::Options { shader_model: hlsl::ShaderModel::V5_0, ..Default::default() };
    hlsl::Writer::new(&mut String::new(), &options, &hlsl::PipelineOptions::default())
        .write(&module, &info, None)
        .unwrap();
    let webgl2 =
        glsl::Options { version: glsl::Version::Embedded { version: 300, is_webgl: true }, ..Default::default() };
    for entry in &module.entry_points {
        let stage =
            glsl::PipelineOptions { shader_stage: entry.stage, entry_point: entry.name.clone(), multiview: None };
        glsl::Writer::new(&mut String::new(), &module, &info, &webgl2, &stage, Default::default())
            .unwrap()
            .write()
            .unwrap();
    }
}

struct Studio {
    scene: Scene,
    screen: Offscreen,
}

impl Studio {
    fn new(simulation: Simulation, view: View, scale: f32) -> Option<Self> {
        let gpu = needs("a GPU adapter", Gpu::headless(Backend::Auto).ok())?;
        let size = SIZE.map(|side| (side as f32 * scale) as u32);
        Some(Self {
            scene: Scene::new(simulation.events().into_iter().collect(), view, Stage::new(size, scale)),
            screen: Offscreen::new(&gpu, size).unwrap(),
        })
    }

    /// The rows of the graph, from the top, with the words and the ruler in its sky left out.
    fn graph(&mut self, tick: Tick, between: f32) -> Vec<Vec<[u8; 3]>> {
        self.scene.go_to(tick);
        let stage = *self.scene.stage();
        let pixels = self.screen.picture(&mut self.scene, Look { between, grain: false }, &Notes::default()).unwrap();
        let pixel = |points: f32| (points * stage.scale) as usize;
        let rows =
            pixels.chunks(stage.pixels[0] as usize).take(pixel(stage.graph.bottom())).skip(pixel(stage.graph.y + 22.0));
        rows.map(|row| row[pixel(stage.graph.x)..pixel(stage.graph.x + stage.graph.width)].to_vec()).collect()
    }
}

fn at(tenths: u64) -> Tick {
    Tick::showing(tenths * SECOND / 10)
}

fn difference(a: &[Vec<[u8; 3]>], b: &[Vec<[u8; 3]>]) -> f64 {
    let pairs = a.iter().flatten().flatten().zip(b.iter().flatten().flatten());
    pairs.map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / (3 * a.len() * a[0].len()) as f64
}

fn is_rim(&[red, green, blue]: &[u8; 3]) -> bool {
    blue > 200 && green > 190 && blue - red.min(blue) > 12
}

#[test]
fn a_leak_of_one_percent_visibly_climbs_in_the_default_view() {
    let Some(mut studio) = Studio::new(
        Simulation { seconds: 60, ..Simulation::default() }.with([Allocator::leak()]),
        View::default(),
        1.0,
    ) else {
        return;
    };
    let heights = [214, 334, 454, 574].map(|tenths| {
        let graph = studio.graph(at(tenths), 1.0);
        let suspect =
            studio.scene.bars().iter().max_by(|a, b| a.ridge_bytes[2].total_cmp(&b.ridge_bytes[2])).unwrap().poses[1];
        let left = (suspect.x * graph[0].len() as f32) as usize;
        let right = ((suspect.x + suspect.width) * graph[0].len() as f32) as usize;
        assert!(right - left > 100);
        // From the foot up, the rim is one unbroken outline; the caption above it is not part of it.
        let rimmed = graph.iter().rev().map(|row| row[left..right].iter().any(is_rim)).collect::<Vec<_>>();
        rimmed.chunk_by(|a, b| a == b).filter(|run| run[0]).map(<[bool]>::len).max().unwrap()
    });
    assert!(heights[0] > 30 && heights.windows(2).all(|pair| pair[1] > pair[0] + 8), "{heights:?}");
}

#[test]
fn unknown_survival_has_no_rim_and_heat_glows_warm() {
    let Some(mut studio) = Studio::new(
        Simulation { followed: false, ..Simulation::default() }.with([Allocator::leak()]),
        View::default(),
        1.0,
    ) else {
        return;
    };
    let graph = studio.graph(at(204), 1.0);
    let count = |wanted: fn(&[u8; 3]) -> bool| graph.iter().flatten().filter(|pixel| wanted(pixel)).count();
    assert_eq!(count(is_rim), 0);
    assert!(count(|&[red, green, blue]| red > 150 && red - green.min(red) > 50 && blue < 90) > 10_000);
    assert!(count(|pixel| pixel.iter().all(|&channel| channel < 30)) > 50_000);
}

#[test]
fn the_gpu_eases_from_one_tick_to_the_next_without_a_jump() {
    let Some(mut studio) = Studio::new(Simulation::default(), View { reduced_motion: true, ..View::default() }, 1.0)
    else {
        return;
    };
    let before = studio.graph(Tick(750), 1.0);
    let [start, middle, end] = [0.0, 0.5, 1.0].map(|between| studio.graph(Tick(751), between));
    let whole = difference(&start, &end);
    assert!(whole > 0.05 && difference(&before, &start) < 0.1 * whole, "{whole} {}", difference(&before, &start));
    assert!([&start, &end].iter().all(|side| (0.2..0.9).contains(&(difference(side, &middle) / whole))));
}

#[test]
fn a_sweep_crosses_from_left_to_right_unless_motion_is_reduced() {
    let front = |reduced_motion, tenths| {
        let graph =
            Studio::new(Simulation::default(), View { reduced_motion, ..View::default() }, 1.0)?.graph(at(tenths), 1.0);
        let blue = |column: usize| {
            graph.iter().map(|row| u32::from(row[column][2])).min().unwrap() + graph[100][column][2] as u32
        };
        Some(
            (0..graph[0].len() - 90)
                .max_by_key(|&column| blue(column))
                .filter(|&column| blue(column) > 70)
                .map(|column| column as f32 / graph[0].len() as f32),
        )
    };
    let Some(early) = front(false, 61) else { return };
    assert!((early.unwrap() - 1.0 / 6.0).abs() < 0.02 && (front(false, 64).unwrap().unwrap() - 4.0 / 6.0).abs() < 0.02);
    assert_eq!(front(true, 61).unwrap().filter(|share| (share - 1.0 / 6.0).abs() < 0.02), None);
}

#[test]
fn labels_are_sharp_at_every_scale() {
    for scale in [1.0, 1.25, 2.0] {
        let Some(mut studio) = Studio::new(Simulation::default(), View::default(), scale) else { return };
        let graph = studio.graph(at(57), 1.0);
        // A label that was scaled or fell between pixels would go from ink to bar in more than one step.
        let steps =
            graph.iter().flat_map(|row| row.windows(2)).filter(|pair| pair[0][2].abs_diff(pair[1][2]) > 130).count();
        assert!(steps as f32 > 300.0 * scale, "{steps} at {scale}");
    }
}

#[test]
fn a_thin_bar_keeps_its_brightness_wherever_it_falls() {
    let Some(gpu) = needs("a GPU adapter", Gpu::headless(Backend::Auto).ok()) else { return };
    // One deep, thin tower, which its growing neighbour pushes slowly across the pixels.
    let tower =
        Allocator::new("App.B App.C App.D App.E App.F App.G", "T", |t| if t < 1.0 { 100.0 } else { 0.0 }, |t, _| t);
    let allocators = vec![
        Allocator::new("App.A", "T", |_| 3000.0, |t, _| t),
        tower,
        Allocator::new("App.Z", "T", |t| 200.0 * t, |t, _| t),
    ];
    let view = View { width: crate::scene::Width::Total, reduced_motion: true, ..View::default() };
    let scene = Scene::new(
        Simulation { allocators, seconds: 16, ..Simulation::default() }.events().into_iter().collect(),
        view,
        Stage::new(SIZE, 1.0),
    );
    let mut studio = Studio { scene, screen: Offscreen::new(&gpu, SIZE).unwrap() };
    let brightness = (900..916).map(|tick| {
        let graph = studio.graph(Tick(tick), 1.0);
        let bar = studio.scene.bars().iter().find(|bar| bar.depth == 6).unwrap().poses[1];
        let camera = studio.scene.cameras()[1];
        let row = &graph[graph.len() - camera.rise(6.5) as usize];
        let left = (bar.x * graph[0].len() as f32) as usize;
        assert!((1.0..2.0).contains(&(bar.width * graph[0].len() as f32)));
        // The stage's own light is taken off, and the rest summed as the target stores it.
        let light =
            |pixel: [u8; 3]| (f32::from(pixel[0]).powi(2) - f32::from(row[left - 4][0]).powi(2)).max(0.0).sqrt();
        row[left - 1..left + 4].iter().map(|&pixel| light(pixel)).sum::<f32>()
    });
    let (least, most) = brightness.fold((f32::MAX, 0.0f32), |(least, most), one| (least.min(one), most.max(one)));
    assert!(least > 25.0 && most < 1.3 * least, "{least} to {most}");
}
