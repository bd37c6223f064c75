//! Bind groups and samplers. Each group has a fixed share of the registers, so binding one needs no pipeline.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use naga::back::hlsl;
use wgpu::custom::*;
use wgpu::{BindingResource, BindingType};
use windows::Win32::Graphics::Direct3D11::*;

use super::buffer::Buffer;
use super::driver::{Driver, made};
use super::texture::View;
use super::{formats, ours};

pub const GROUPS: u32 = 4;
/// Of each kind. Direct3D has 14 registers for uniforms, and one of them is for a draw's offsets.
const PER_GROUP: usize = 3;
pub const OFFSETS_REGISTER: u32 = 13;

/// Each binding's number, with its place among the group's bindings of the same kind.
#[derive(Debug)]
pub struct BindGroupLayout(Vec<(u32, usize)>);

#[derive(Debug)]
pub struct PipelineLayout(pub hlsl::BindingMap);

#[derive(Clone, Debug)]
pub struct BindGroup(Arc<Resources>);

#[derive(Debug, Default)]
struct Resources {
    uniforms: [Option<ID3D11Buffer>; PER_GROUP],
    textures: [Option<ID3D11ShaderResourceView>; PER_GROUP],
    samplers: [Option<ID3D11SamplerState>; PER_GROUP],
}

#[derive(Debug)]
pub struct Sampler(Option<ID3D11SamplerState>);

impl BindGroupLayoutInterface for BindGroupLayout {}
impl PipelineLayoutInterface for PipelineLayout {}
impl BindGroupInterface for BindGroup {}
impl SamplerInterface for Sampler {}

pub fn register(register: u32) -> hlsl::BindTarget {
    hlsl::BindTarget { register, ..Default::default() }
}

impl BindGroupLayout {
    pub fn new(driver: &Driver, wanted: &wgpu::BindGroupLayoutDescriptor) -> Self {
        let mut counts = [0; 3];
        let place = |entry: &wgpu::BindGroupLayoutEntry| {
            let count = &mut counts[match entry.ty {
                _ if entry.count.is_some() => bail!("arrays of bindings are not supported"),
                BindingType::Buffer { ty: wgpu::BufferBindingType::Uniform, has_dynamic_offset: false, .. } => 0,
                BindingType::Texture { .. } => 1,
                BindingType::Sampler(_) => 2,
                other => bail!("a binding of {other:?} is not supported"),
            }];
            ensure!(*count < PER_GROUP, "a group can have only {PER_GROUP} bindings of a kind");
            *count += 1;
            Ok((entry.binding, *count - 1))
        };
        Self(driver.attempt(|| wanted.entries.iter().map(place).collect()).unwrap_or_default())
    }
}

impl PipelineLayout {
    pub fn new(driver: &Driver, wanted: &wgpu::PipelineLayoutDescriptor) -> Self {
        driver.attempt(|| {
            ensure!(wanted.immediate_size == 0, "immediates are not supported");
            ensure!(wanted.bind_group_layouts.len() <= GROUPS as usize, "only {GROUPS} bind groups are supported");
            Ok(())
        });
        let mut registers = hlsl::BindingMap::new();
        for (group, layout) in (0..).zip(wanted.bind_group_layouts) {
            for &(binding, place) in layout.iter().flat_map(|layout| &ours(layout.as_custom::<BindGroupLayout>()).0) {
                registers.insert(
                    naga::ResourceBinding { group, binding },
                    register(group * PER_GROUP as u32 + place as u32),
                );
            }
        }
        Self(registers)
    }
}

impl BindGroup {
    pub fn new(driver: &Driver, wanted: &wgpu::BindGroupDescriptor) -> Self {
        let layout = ours(wanted.layout.as_custom::<BindGroupLayout>());
        let mut resources = Resources::default();
        let add = |entry: &wgpu::BindGroupEntry| -> Result<()> {
            let place =
                layout.0.iter().find(|known| known.0 == entry.binding).context("a binding is not in its layout")?.1;
            match entry.resource {
                BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: 0, .. }) => {
                    resources.uniforms[place] =
                        Some(ours(buffer.as_custom::<Buffer>()).on_gpu(wgpu::BufferUsages::UNIFORM)?.clone());
                }
                BindingResource::TextureView(view) => {
                    let view = ours(view.as_custom::<View>()).resource.clone();
                    resources.textures[place] = Some(view.context("the texture is not for binding")?);
                }
                BindingResource::Sampler(sampler) => {
                    resources.samplers[place] = ours(sampler.as_custom::<Sampler>()).0.clone()
                }
                _ => bail!("only whole buffers, textures and samplers can be bound"),
            }
            Ok(())
        };
        driver.attempt(|| wanted.entries.iter().try_for_each(add));
        Self(Arc::new(resources))
    }

    pub fn bind(&self, context: &ID3D11DeviceContext, group: u32) {
        let first = group * PER_GROUP as u32;
        let Resources { uniforms, textures, samplers } = &*self.0;
        // SAFETY: the context takes its own references, and ignores registers that it does not have.
        unsafe {
            context.VSSetConstantBuffers(first, Some(uniforms));
            context.PSSetConstantBuffers(first, Some(uniforms));
            context.VSSetShaderResources(first, Some(textures));
            context.PSSetShaderResources(first, Some(textures));
            context.VSSetSamplers(first, Some(samplers));
            context.PSSetSamplers(first, Some(samplers));
        }
    }
}

impl Sampler {
    pub fn new(driver: &Driver, wanted: &wgpu::SamplerDescriptor) -> Self {
        Self(driver.attempt(|| {
            ensure!(
                wanted.compare.is_none() && wanted.anisotropy_clamp == 1,
                "comparing and anisotropic samplers are not supported"
            );
            let linear = |filter, shift: u32| i32::from(filter == wgpu::FilterMode::Linear) << shift;
            let description = D3D11_SAMPLER_DESC {
                Filter: D3D11_FILTER(
                    linear(wanted.min_filter, D3D11_MIN_FILTER_SHIFT)
                        | linear(wanted.mag_filter, D3D11_MAG_FILTER_SHIFT),
                ),
                AddressU: formats::address(wanted.address_mode_u)?,
                AddressV: formats::address(wanted.address_mode_v)?,
                AddressW: formats::address(wanted.address_mode_w)?,
                MaxAnisotropy: 1,
                ComparisonFunc: D3D11_COMPARISON_NEVER,
                MinLOD: wanted.lod_min_clamp,
                MaxLOD: wanted.lod_max_clamp,
                ..Default::default()
            };
            // SAFETY: the description outlives the call.
            made(|out| unsafe { driver.device.CreateSamplerState(&description, out) })
        }))
    }
}
