//! Records commands for the queue to replay, so that the queue's own writes land first, as wgpu promises.

use std::fmt;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use wgpu::custom::*;
use windows::Win32::Graphics::Direct3D11::{ID3D11Buffer, ID3D11DeviceContext};

use super::buffer::Buffer;
use super::driver::{Awaited, Driver, Immediate, Reading, lock};
use super::ours;
use super::pass::Pass;
use super::queries::QuerySet;
use super::texture::Region;

type Command = Box<dyn FnOnce(&Driver, &mut Immediate) -> Result<()> + Send>;

#[derive(Clone, Default)]
pub struct Commands(Arc<Mutex<Vec<Command>>>);

impl fmt::Debug for Commands {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} commands", lock(&self.0).len())
    }
}

impl CommandBufferInterface for Commands {}

impl Commands {
    pub fn push(&self, command: impl FnOnce(&Driver, &ID3D11DeviceContext) -> Result<()> + Send + 'static) {
        lock(&self.0).push(Box::new(|driver, immediate| command(driver, &immediate.context)));
    }

    /// A command whose result comes back to the CPU later.
    fn read(&self, start: impl FnOnce(&Driver, &ID3D11DeviceContext) -> Result<Reading> + Send + 'static) {
        lock(&self.0).push(Box::new(|driver, immediate| {
            immediate.awaited.push_back(Awaited::Reading(start(driver, &immediate.context)?));
            Ok(())
        }));
    }

    /// Stops at the first that fails, and leaves nothing bound.
    pub fn replay(&self, driver: &Driver) -> Result<()> {
        let mut immediate = driver.immediate();
        let replayed = lock(&self.0).drain(..).try_for_each(|command| command(driver, &mut immediate));
        // SAFETY: neither call has parameters.
        unsafe {
            immediate.context.ClearState();
            immediate.context.Flush();
        }
        replayed
    }
}

#[derive(Debug)]
pub struct Encoder {
    commands: Commands,
    offsets: ID3D11Buffer,
}

impl Encoder {
    pub fn new(offsets: ID3D11Buffer) -> Self {
        Self { commands: Commands::default(), offsets }
    }
}

impl CommandEncoderInterface for Encoder {
    fn begin_render_pass(&self, wanted: &wgpu::RenderPassDescriptor) -> DispatchRenderPass {
        DispatchRenderPass::custom(Pass::begin(self.commands.clone(), self.offsets.clone(), wanted))
    }

    fn copy_buffer_to_buffer(
        &self,
        from: &DispatchBuffer,
        start: u64,
        to: &DispatchBuffer,
        place: u64,
        size: Option<u64>,
    ) {
        let [from, to] = [from, to].map(|buffer| ours(buffer.as_custom::<Buffer>()).clone());
        let start = start as usize;
        let place = place as usize;
        let size = size.map_or(from.size().saturating_sub(start), |size| size as usize);
        self.commands.read(move |_, _| {
            Ok(Box::new(move |_| {
                let bytes = from.results(start..start + size, |bytes| bytes.to_vec())?;
                to.results(place..place + size, |place| place.copy_from_slice(&bytes)).map(|()| true)
            }))
        });
    }

    fn copy_texture_to_buffer(
        &self,
        from: wgpu::TexelCopyTextureInfo,
        to: wgpu::TexelCopyBufferInfo,
        size: wgpu::Extent3d,
    ) {
        let region = Region::new(&from, to.layout, size);
        let buffer = ours(to.buffer.as_custom::<Buffer>()).clone();
        self.commands.read(|driver, context| region?.read(driver, context, buffer));
    }

    fn resolve_query_set(&self, set: &DispatchQuerySet, first: u32, count: u32, to: &DispatchBuffer, offset: u64) {
        let set = ours(set.as_custom::<QuerySet>()).clone();
        let buffer = ours(to.as_custom::<Buffer>()).clone();
        self.commands.read(move |_, context| {
            set.resolve(context, first as usize..(first + count) as usize, buffer, offset as usize)
        });
    }

    fn finish(&mut self) -> DispatchCommandBuffer {
        DispatchCommandBuffer::custom(std::mem::take(&mut self.commands))
    }

    fn insert_debug_marker(&self, _: &str) {}

    fn push_debug_group(&self, _: &str) {}

    fn pop_debug_group(&self) {}

    /// Direct3D 11 tracks the states of resources itself.
    fn transition_resources<'a>(
        &mut self,
        _: &mut dyn Iterator<Item = wgpu::BufferTransition<&'a DispatchBuffer>>,
        _: &mut dyn Iterator<Item = wgpu::TextureTransition<&'a DispatchTexture>>,
    ) {
    }

    fn mark_acceleration_structures_built<'a>(
        &self,
        _: &mut dyn Iterator<Item = &'a wgpu::Blas>,
        _: &mut dyn Iterator<Item = &'a wgpu::Tlas>,
    ) {
        unreachable!("no acceleration structure can be made");
    }

    fn build_acceleration_structures<'a>(
        &self,
        _: &mut dyn Iterator<Item = &'a wgpu::BlasBuildEntry<'a>>,
        _: &mut dyn Iterator<Item = &'a wgpu::Tlas>,
    ) {
        unreachable!("no acceleration structure can be made");
    }

    refuse! {
        fn copy_buffer_to_texture(&self, _: wgpu::TexelCopyBufferInfo, _: wgpu::TexelCopyTextureInfo, _: wgpu::Extent3d);
        fn copy_texture_to_texture(&self, _: wgpu::TexelCopyTextureInfo, _: wgpu::TexelCopyTextureInfo, _: wgpu::Extent3d);
        fn begin_compute_pass(&self, _: &wgpu::ComputePassDescriptor) -> DispatchComputePass;
        fn clear_texture(&self, _: &DispatchTexture, _: &wgpu::ImageSubresourceRange);
        fn clear_buffer(&self, _: &DispatchBuffer, _: u64, _: Option<u64>);
        fn write_timestamp(&self, _: &DispatchQuerySet, _: u32);
    }
}
