//! The device as wgpu sees it: it makes the other objects, and waits for the GPU.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::Result;
use wgpu::custom::*;
use windows::Win32::Graphics::Direct3D11::ID3D11Buffer;

use super::adapter;
use super::bindings::{BindGroup, BindGroupLayout, PipelineLayout, Sampler};
use super::buffer::{self, Buffer};
use super::driver::{Awaited, Driver, lock};
use super::encoder::Encoder;
use super::pipeline::Pipeline;
use super::queries::{self, QuerySet};
use super::shader::Shader;
use super::texture::Texture;

#[derive(Debug)]
pub struct Device {
    pub driver: Arc<Driver>,
    /// A draw's first vertex and instance, which HLSL's own ids leave out.
    offsets: ID3D11Buffer,
}

impl Device {
    pub fn new(driver: &Arc<Driver>) -> Result<Self> {
        Ok(Self { driver: driver.clone(), offsets: buffer::create(driver, &[0; 16], wgpu::BufferUsages::UNIFORM)? })
    }
}

impl DeviceInterface for Device {
    fn features(&self) -> wgpu::Features {
        adapter::FEATURES
    }

    fn limits(&self) -> wgpu::Limits {
        adapter::limits()
    }

    fn adapter_info(&self) -> wgpu::AdapterInfo {
        self.driver.info.clone()
    }

    fn create_shader_module(
        &self,
        wanted: wgpu::ShaderModuleDescriptor,
        _: wgpu::ShaderRuntimeChecks,
    ) -> DispatchShaderModule {
        DispatchShaderModule::custom(Shader::new(&self.driver, &wanted.source))
    }

    fn create_bind_group_layout(&self, wanted: &wgpu::BindGroupLayoutDescriptor) -> DispatchBindGroupLayout {
        DispatchBindGroupLayout::custom(BindGroupLayout::new(&self.driver, wanted))
    }

    fn create_bind_group(&self, wanted: &wgpu::BindGroupDescriptor) -> DispatchBindGroup {
        DispatchBindGroup::custom(BindGroup::new(&self.driver, wanted))
    }

    fn create_pipeline_layout(&self, wanted: &wgpu::PipelineLayoutDescriptor) -> DispatchPipelineLayout {
        DispatchPipelineLayout::custom(PipelineLayout::new(&self.driver, wanted))
    }

    fn create_render_pipeline(&self, wanted: &wgpu::RenderPipelineDescriptor) -> DispatchRenderPipeline {
        DispatchRenderPipeline::custom(Pipeline::new(&self.driver, wanted))
    }

    fn create_buffer(&self, wanted: &wgpu::BufferDescriptor) -> DispatchBuffer {
        DispatchBuffer::custom(Buffer::new(&self.driver, wanted))
    }

    fn create_texture(&self, wanted: &wgpu::TextureDescriptor) -> DispatchTexture {
        DispatchTexture::custom(Texture::new(&self.driver, wanted))
    }

    fn create_sampler(&self, wanted: &wgpu::SamplerDescriptor) -> DispatchSampler {
        DispatchSampler::custom(Sampler::new(&self.driver, wanted))
    }

    fn create_query_set(&self, wanted: &wgpu::QuerySetDescriptor) -> DispatchQuerySet {
        DispatchQuerySet::custom(QuerySet::new(&self.driver, wanted))
    }

    fn create_command_encoder(&self, _: &wgpu::CommandEncoderDescriptor) -> DispatchCommandEncoder {
        DispatchCommandEncoder::custom(Encoder::new(self.offsets.clone()))
    }

    fn set_device_lost_callback(&self, callback: BoxDeviceLostCallback) {
        lock(&self.driver.faults).on_loss = Some(callback);
    }

    fn on_uncaptured_error(&self, handler: Arc<dyn wgpu::UncapturedErrorHandler>) {
        lock(&self.driver.faults).on_error = Some(handler);
    }

    fn poll(&self, how: wgpu::wgt::PollType<u64>) -> Result<wgpu::PollStatus, wgpu::PollError> {
        let wgpu::wgt::PollType::Wait { timeout, .. } = how else {
            self.driver.collect();
            return Ok(wgpu::PollStatus::Poll);
        };
        let began = Instant::now();
        let done = Arc::new(AtomicBool::new(false));
        let finished = done.clone();
        queries::after_all_work(
            &self.driver,
            Awaited::Callback(Box::new(move |_| finished.store(true, Ordering::Release))),
        );
        while !self.driver.collect() && !done.load(Ordering::Acquire) {
            if timeout.is_some_and(|timeout| began.elapsed() > timeout) {
                return Err(wgpu::PollError::Timeout);
            }
            // Direct3D 11.0 has nothing to wait on.
            std::thread::sleep(std::time::Duration::from_micros(100));
        }
        Ok(wgpu::PollStatus::WaitSucceeded)
    }

    fn destroy(&self) {
        self.driver.lose(wgpu::DeviceLostReason::Destroyed, String::new());
    }

    refuse! {
        unsafe fn create_shader_module_passthrough(&self, _: &wgpu::ShaderModuleDescriptorPassthrough) -> DispatchShaderModule;
        fn create_mesh_pipeline(&self, _: &wgpu::MeshPipelineDescriptor) -> DispatchRenderPipeline;
        fn create_compute_pipeline(&self, _: &wgpu::ComputePipelineDescriptor) -> DispatchComputePipeline;
        unsafe fn create_pipeline_cache(&self, _: &wgpu::PipelineCacheDescriptor) -> DispatchPipelineCache;
        fn create_external_texture(&self, _: &wgpu::ExternalTextureDescriptor, _: &[&wgpu::TextureView]) -> DispatchExternalTexture;
        fn create_blas(&self, _: &wgpu::CreateBlasDescriptor, _: wgpu::BlasGeometrySizeDescriptors) -> (Option<u64>, DispatchBlas);
        fn create_tlas(&self, _: &wgpu::CreateTlasDescriptor) -> DispatchTlas;
        fn create_render_bundle_encoder(&self, _: &wgpu::RenderBundleEncoderDescriptor) -> DispatchRenderBundleEncoder;
        fn push_error_scope(&self, _: wgpu::ErrorFilter) -> u32;
        fn pop_error_scope(&self, _: u32) -> Pin<Box<dyn PopErrorScopeFuture>>;
        unsafe fn start_graphics_debugger_capture(&self);
        unsafe fn stop_graphics_debugger_capture(&self);
        fn get_internal_counters(&self) -> wgpu::InternalCounters;
        fn generate_allocator_report(&self) -> Option<wgpu::AllocatorReport>;
    }
}
