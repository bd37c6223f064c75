//! What the renderer's own tests, which run on this backend too, do not reach.

use wgpu::{BufferUsages, TextureFormat, TextureUsages};

use crate::render::gpu::pass;
use crate::render::{Backend, Gpu};
use crate::testing::skip::needs;

/// Paints the target with the indices that the shader saw, less the vertex's own corner.
const SHADER: &str = "
    struct Out { @builtin(position) position: vec4f, @location(0) unread: f32, @location(1) colour: vec4f }
    @vertex fn vertex(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32) -> Out {
        let corner = vertex % 3u;
        let position = vec4f(f32(corner & 1u) * 4.0 - 1.0, f32(corner >> 1u) * 4.0 - 1.0, 0.0, 1.0);
        return Out(position, 1.0, vec4f(f32(vertex - corner) / 255.0, f32(instance) / 255.0, 0.5, 1.0));
    }
    @fragment fn fragment(@location(1) colour: vec4f) -> @location(0) vec4f { return colour; }";

fn gpu(backend: Backend) -> Option<Gpu> {
    needs("a GPU adapter", Gpu::headless(backend).ok())
}

fn painted(
    gpu: &Gpu,
    format: TextureFormat,
    vertices: std::ops::Range<u32>,
    instances: std::ops::Range<u32>,
) -> [u8; 4] {
    let source = wgpu::ShaderSource::Wgsl(SHADER.into());
    let module = &gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let pipeline = gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: Some(&gpu.device.create_pipeline_layout(&Default::default())),
        vertex: wgpu::VertexState { module, entry_point: None, compilation_options: Default::default(), buffers: &[] },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(format.into())],
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    });
    let texture = gpu.texture([1, 1], format, TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC);
    let buffer = gpu.buffer(4, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    let mut encoder = gpu.device.create_command_encoder(&Default::default());
    let mut drawing = pass(&mut encoder, &texture.create_view(&Default::default()), false, None);
    drawing.set_pipeline(&pipeline);
    drawing.draw(vertices, instances);
    drop(drawing);
    let to = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout: Default::default() };
    encoder.copy_texture_to_buffer(texture.as_image_copy(), to, texture.size());
    gpu.queue.submit([encoder.finish()]);
    gpu.read(&buffer, |bytes| bytes.try_into().unwrap()).unwrap()
}

#[test]
fn a_draws_offsets_reach_the_shader_and_an_unread_output_shifts_nothing() {
    let Some(gpu) = gpu(Backend::D3d11) else { return };
    assert!(matches!(painted(&gpu, TextureFormat::Rgba8Unorm, 6..9, 5..6), [6, 5, 127 | 128, 255]));
}

#[test]
fn an_srgb_target_encodes_its_light() {
    let Some(gpu) = gpu(Backend::D3d11) else { return };
    assert!(matches!(painted(&gpu, TextureFormat::Bgra8UnormSrgb, 0..3, 0..1), [187 | 188, 0, 0, 255]));
}

#[test]
fn warp_says_that_it_is_software() {
    let Some(gpu) = gpu(Backend::Warp) else { return };
    assert!(gpu.is_software() && gpu.info.name.contains("WARP") && gpu.backend() == "Direct3D 11");
}

#[test]
fn what_is_not_supported_is_named() {
    let Some(gpu) = gpu(Backend::D3d11) else { return };
    gpu.texture([4, 4], TextureFormat::Depth32Float, TextureUsages::RENDER_ATTACHMENT);
    assert!(gpu.check().unwrap_err().to_string().contains("Depth32Float is not supported"));
    let mut encoder = gpu.device.create_command_encoder(&Default::default());
    let compute = std::panic::AssertUnwindSafe(|| drop(encoder.begin_compute_pass(&Default::default())));
    assert!(
        std::panic::catch_unwind(compute).unwrap_err().downcast_ref::<&str>().unwrap().contains("begin_compute_pass")
    );
}

#[test]
fn a_lost_device_gives_an_error_and_no_bytes() {
    let Some(gpu) = gpu(Backend::D3d11) else { return };
    let buffer = gpu.buffer(4, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    gpu.device.destroy();
    assert!(gpu.is_lost() && gpu.read(&buffer, |_| ()).unwrap_err().to_string().contains("reset or removed"));
}
