//! A render pipeline, as the separate pieces of state that Direct3D 11 has instead.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use naga::ShaderStage;
use wgpu::custom::*;
use windows::Win32::Graphics::Direct3D::*;
use windows::Win32::Graphics::Direct3D11::*;
use windows::core::s;

use super::bindings::PipelineLayout;
use super::driver::{Driver, made};
use super::shader::Stage;
use super::{formats, ours};

#[derive(Debug)]
pub struct Pipeline(pub Option<Arc<States>>);

#[derive(Debug)]
pub struct States {
    /// Of each vertex buffer. Direct3D takes them with the buffers.
    pub strides: Vec<u32>,
    vertex: ID3D11VertexShader,
    fragment: ID3D11PixelShader,
    inputs: Option<ID3D11InputLayout>,
    topology: D3D_PRIMITIVE_TOPOLOGY,
    rasteriser: ID3D11RasterizerState,
    blend: ID3D11BlendState,
}

impl RenderPipelineInterface for Pipeline {
    refuse! {
        fn get_bind_group_layout(&self, _: u32) -> DispatchBindGroupLayout;
    }
}

impl Pipeline {
    pub fn new(driver: &Driver, wanted: &wgpu::RenderPipelineDescriptor) -> Self {
        Self(driver.attempt(|| States::new(&driver.device, wanted)).map(Arc::new))
    }
}

impl States {
    fn new(device: &ID3D11Device, wanted: &wgpu::RenderPipelineDescriptor) -> Result<Self> {
        let wgpu::RenderPipelineDescriptor { vertex, primitive, .. } = wanted;
        ensure!(
            wanted.depth_stencil.is_none() && wanted.multisample.count == 1 && wanted.multiview_mask.is_none(),
            "depth, stencil, multisampling and multiview are not supported"
        );
        let layout = ours(wanted.layout.context("a pipeline needs its layout")?.as_custom::<PipelineLayout>());
        let Some(fragment @ wgpu::FragmentState { targets: [Some(target)], .. }) = &wanted.fragment else {
            bail!("only pipelines with one colour target are supported")
        };
        let pixels =
            Stage::find(fragment.module, ShaderStage::Fragment, fragment.entry_point, &fragment.compilation_options)?;
        let vertices =
            Stage::find(vertex.module, ShaderStage::Vertex, vertex.entry_point, &vertex.compilation_options)?;
        let vertex_code = vertices.compile(layout, Some(&pixels))?;
        let pixel_code = pixels.compile(layout, None)?;
        let inputs = inputs(vertex.buffers)?;
        let rasteriser = rasteriser(primitive)?;
        let blend = blend(target)?;
        let topology = match primitive.topology {
            wgpu::PrimitiveTopology::TriangleList => D3D_PRIMITIVE_TOPOLOGY_TRIANGLELIST,
            wgpu::PrimitiveTopology::TriangleStrip => D3D_PRIMITIVE_TOPOLOGY_TRIANGLESTRIP,
            _ => bail!("only triangles are supported"),
        };
        // SAFETY: the descriptions and the bytecode outlive the calls.
        unsafe {
            Ok(Self {
                strides: vertex
                    .buffers
                    .iter()
                    .map(|buffer| buffer.as_ref().map_or(0, |buffer| buffer.array_stride as u32))
                    .collect(),
                vertex: made(|out| device.CreateVertexShader(&vertex_code, None, out))?,
                fragment: made(|out| device.CreatePixelShader(&pixel_code, None, out))?,
                inputs: (!inputs.is_empty())
                    .then(|| made(|out| device.CreateInputLayout(&inputs, &vertex_code, out)))
                    .transpose()?,
                topology,
                rasteriser: made(|out| device.CreateRasterizerState(&rasteriser, out))?,
                blend: made(|out| device.CreateBlendState(&blend, out))?,
            })
        }
    }

    pub fn bind(&self, context: &ID3D11DeviceContext) {
        // SAFETY: the context takes its own references.
        unsafe {
            context.IASetInputLayout(self.inputs.as_ref());
            context.IASetPrimitiveTopology(self.topology);
            context.VSSetShader(&self.vertex, None);
            context.RSSetState(&self.rasteriser);
            context.PSSetShader(&self.fragment, None);
            context.OMSetBlendState(&self.blend, None, u32::MAX);
        }
    }
}

fn inputs(buffers: &[Option<wgpu::VertexBufferLayout>]) -> Result<Vec<D3D11_INPUT_ELEMENT_DESC>> {
    let mut elements = Vec::new();
    for (slot, buffer) in (0..).zip(buffers).filter_map(|(slot, buffer)| Some((slot, buffer.as_ref()?))) {
        let instanced = buffer.step_mode == wgpu::VertexStepMode::Instance;
        for attribute in buffer.attributes {
            elements.push(D3D11_INPUT_ELEMENT_DESC {
                SemanticName: s!("LOC"),
                SemanticIndex: attribute.shader_location,
                Format: formats::vertex(attribute.format)?,
                InputSlot: slot,
                AlignedByteOffset: attribute.offset as u32,
                InputSlotClass: if instanced { D3D11_INPUT_PER_INSTANCE_DATA } else { D3D11_INPUT_PER_VERTEX_DATA },
                InstanceDataStepRate: instanced.into(),
            });
        }
    }
    Ok(elements)
}

fn rasteriser(wanted: &wgpu::PrimitiveState) -> Result<D3D11_RASTERIZER_DESC> {
    ensure!(wanted.polygon_mode == wgpu::PolygonMode::Fill && !wanted.conservative, "only plain filling is supported");
    Ok(D3D11_RASTERIZER_DESC {
        FillMode: D3D11_FILL_SOLID,
        CullMode: match wanted.cull_mode {
            None => D3D11_CULL_NONE,
            Some(wgpu::Face::Front) => D3D11_CULL_FRONT,
            Some(wgpu::Face::Back) => D3D11_CULL_BACK,
        },
        FrontCounterClockwise: (wanted.front_face == wgpu::FrontFace::Ccw).into(),
        DepthClipEnable: (!wanted.unclipped_depth).into(),
        ScissorEnable: true.into(),
        ..Default::default()
    })
}

fn blend(target: &wgpu::ColorTargetState) -> Result<D3D11_BLEND_DESC> {
    let state = target.blend.unwrap_or(wgpu::BlendState::REPLACE);
    let colour = formats::blend(state.color)?;
    let alpha = formats::blend(state.alpha)?;
    let each = D3D11_RENDER_TARGET_BLEND_DESC {
        BlendEnable: target.blend.is_some().into(),
        SrcBlend: colour.0,
        DestBlend: colour.1,
        BlendOp: colour.2,
        SrcBlendAlpha: alpha.0,
        DestBlendAlpha: alpha.1,
        BlendOpAlpha: alpha.2,
        RenderTargetWriteMask: target.write_mask.bits() as u8,
    };
    Ok(D3D11_BLEND_DESC { RenderTarget: [each; 8], ..Default::default() })
}
