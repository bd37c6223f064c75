//! The pipelines of `shaders/flame.wgsl`, and what they bind.

use wgpu::{
    BlendComponent, BlendFactor, BlendOperation, BlendState, RenderPipeline, TextureFormat, VertexAttribute,
    vertex_attr_array,
};

use super::Gpu;

pub const SOURCE: &str = include_str!("../../shaders/flame.wgsl");
pub const HDR: TextureFormat = TextureFormat::Rgb10a2Unorm;
pub const BLOOM: TextureFormat = TextureFormat::Rgba16Float;

const SUM: BlendComponent =
    BlendComponent { src_factor: BlendFactor::One, dst_factor: BlendFactor::One, operation: BlendOperation::Add };
const ADD: Option<BlendState> = Some(BlendState { color: SUM, alpha: SUM });

const OVER: Option<BlendState> = Some(BlendState::PREMULTIPLIED_ALPHA_BLENDING);

pub struct Pipelines {
    pub bars: RenderPipeline,
    pub fringes: RenderPipeline,
    pub stripes: RenderPipeline,
    pub ridges: RenderPipeline,
    pub sweeps: RenderPipeline,
    pub extract: RenderPipeline,
    pub shrink: RenderPipeline,
    pub spread: RenderPipeline,
    pub compose: RenderPipeline,
    pub glyphs: RenderPipeline,
    pub parts: Parts,
}

pub struct Parts {
    device: wgpu::Device,
    shader: wgpu::ShaderModule,
    view: wgpu::BindGroupLayout,
    /// A texture and a sampler.
    image: wgpu::BindGroupLayout,
    sampler: wgpu::Sampler,
}

impl Pipelines {
    pub fn new(gpu: &Gpu, output: TextureFormat) -> Self {
        let parts = Parts::new(&gpu.device);
        let screen =
            |fragment, images, format, blend| parts.pipeline(["screen_vertex", fragment], &[], images, format, blend);
        let three = vertex_attr_array![0 => Float32x4, 1 => Float32x4, 2 => Float32x4];
        let ridge = vertex_attr_array![0 => Float32x4, 1 => Float32x4, 2 => Float32x4, 3 => Float32x2];
        let glyph = vertex_attr_array![0 => Float32x4, 1 => Float32x4, 2 => Float32x3, 3 => Float32x3];
        Self {
            bars: parts.pipeline(["bar_vertex", "bar_fragment"], &three, 0, HDR, None),
            fringes: parts.pipeline(["fringe_vertex", "fringe_fragment"], &three, 0, HDR, ADD),
            stripes: parts.pipeline(["stripe_vertex", "stripe_fragment"], &three, 0, HDR, OVER),
            ridges: parts.pipeline(["ridge_vertex", "ridge_fragment"], &ridge, 0, HDR, ADD),
            sweeps: parts.pipeline(["sweep_vertex", "sweep_fragment"], &three[..1], 0, HDR, ADD),
            extract: screen("extract_fragment", 1, BLOOM, None),
            shrink: screen("shrink_fragment", 1, BLOOM, None),
            spread: screen("spread_fragment", 1, BLOOM, ADD),
            compose: screen("compose_fragment", 2, output, None),
            glyphs: parts.pipeline(["glyph_vertex", "glyph_fragment"], &glyph, 1, output, OVER),
            parts,
        }
    }
}

impl Parts {
    fn new(device: &wgpu::Device) -> Self {
        let layout = |types: &[wgpu::BindingType]| {
            let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::VERTEX_FRAGMENT,
                ty,
                count: None,
            };
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label: None,
                entries: &(0..).zip(types).map(entry).collect::<Vec<_>>(),
            })
        };
        let texture = wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Float { filterable: true },
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: false,
        };
        let smooth = wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        };
        Self {
            device: device.clone(),
            shader: device.create_shader_module(wgpu::ShaderModuleDescriptor {
                label: Some("flame"),
                source: wgpu::ShaderSource::Wgsl(SOURCE.into()),
            }),
            view: layout(&[wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Uniform,
                has_dynamic_offset: false,
                min_binding_size: None,
            }]),
            image: layout(&[texture, wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering)]),
            sampler: device.create_sampler(&smooth),
        }
    }

    pub fn bind_view(&self, buffer: &wgpu::Buffer) -> wgpu::BindGroup {
        self.bind(&self.view, vec![buffer.as_entire_binding()])
    }

    pub fn bind_image(&self, image: &wgpu::TextureView) -> wgpu::BindGroup {
        self.bind(
            &self.image,
            vec![wgpu::BindingResource::TextureView(image), wgpu::BindingResource::Sampler(&self.sampler)],
        )
    }

    fn bind(&self, layout: &wgpu::BindGroupLayout, resources: Vec<wgpu::BindingResource>) -> wgpu::BindGroup {
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }

    /// A pipeline of triangle strips that binds the view and so many images, with one instance buffer or none.
    pub fn pipeline(
        &self,
        [vertex, fragment]: [&str; 2],
        attributes: &[VertexAttribute],
        images: usize,
        format: TextureFormat,
        blend: Option<BlendState>,
    ) -> RenderPipeline {
        let groups = [Some(&self.view), Some(&self.image), Some(&self.image)];
        let layout =
            wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts: &groups[..=images], immediate_size: 0 };
        let array_stride = attributes.iter().map(|attribute| attribute.format.size()).sum();
        let buffers =
            [Some(wgpu::VertexBufferLayout { array_stride, step_mode: wgpu::VertexStepMode::Instance, attributes })];
        let module = &self.shader;
        let targets = &[Some(wgpu::ColorTargetState { format, blend, write_mask: wgpu::ColorWrites::ALL })];
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(fragment),
            layout: Some(&self.device.create_pipeline_layout(&layout)),
            vertex: wgpu::VertexState {
                module,
                entry_point: Some(vertex),
                compilation_options: Default::default(),
                buffers: &buffers[..attributes.len().min(1)],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: Some(fragment),
                compilation_options: Default::default(),
                targets,
            }),
            primitive: wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::TriangleStrip, ..Default::default() },
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        })
    }
}
