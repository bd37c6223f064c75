//! A render pass: what it binds and draws, as commands on its encoder's list.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use wgpu::custom::*;
use windows::Win32::Foundation::RECT;
use windows::Win32::Graphics::Direct3D11::*;
use windows::Win32::Graphics::Dxgi::Common::{DXGI_FORMAT_R16_UINT, DXGI_FORMAT_R32_UINT};

use super::bindings::{BindGroup, GROUPS, OFFSETS_REGISTER};
use super::buffer::Buffer;
use super::encoder::Commands;
use super::ours;
use super::pipeline::{Pipeline, States};
use super::queries::QuerySet;
use super::texture::View;

#[derive(Debug)]
pub struct Pass {
    commands: Commands,
    offsets: ID3D11Buffer,
    /// What `offsets` holds, once this pass has drawn.
    offsets_now: Option<[u32; 2]>,
    pipeline: Option<Arc<States>>,
    /// With their offsets. They are bound at each draw, when their strides are known.
    vertex_buffers: Vec<Option<(Buffer, u32)>>,
    last_stamp: Option<(QuerySet, u32)>,
}

impl Pass {
    pub fn begin(commands: Commands, offsets: ID3D11Buffer, wanted: &wgpu::RenderPassDescriptor) -> Self {
        let stamp = |index: fn(&wgpu::RenderPassTimestampWrites) -> Option<u32>| {
            let writes = wanted.timestamp_writes.as_ref()?;
            Some((ours(writes.query_set.as_custom::<QuerySet>()).clone(), index(writes)?))
        };
        let last_stamp = stamp(|writes| writes.end_of_pass_write_index);
        let constants = offsets.clone();
        let mut pass =
            Self { commands, offsets, offsets_now: None, pipeline: None, vertex_buffers: Vec::new(), last_stamp };
        pass.stamp(stamp(|writes| writes.beginning_of_pass_write_index));
        let attachment = match wanted.color_attachments {
            [Some(one)] if one.resolve_target.is_none() && wanted.depth_stencil_attachment.is_none() => Some(one),
            _ => None,
        };
        let view = attachment.map(|attachment| ours(attachment.view.as_custom::<View>()));
        let (target, [width, height]) = view.map(|view| (view.target.clone(), view.size)).unwrap_or_default();
        let clear = attachment.and_then(|attachment| match attachment.ops.load {
            wgpu::LoadOp::Clear(wgpu::Color { r, g, b, a }) => Some([r, g, b, a].map(|part| part as f32)),
            _ => None,
        });
        pass.commands.push(move |_, context| {
            let target = target.context("only passes onto one colour target are supported")?;
            // SAFETY: the context takes its own references. The last pass's state goes first, since a texture cannot be
            // bound for reading and for writing at once.
            unsafe {
                context.ClearState();
                clear.inspect(|colour| context.ClearRenderTargetView(&target, colour));
                context.OMSetRenderTargets(Some(&[Some(target)]), None);
                context.VSSetConstantBuffers(OFFSETS_REGISTER, Some(&[Some(constants)]));
            }
            Ok(())
        });
        pass.set_viewport(0.0, 0.0, width as f32, height as f32, 0.0, 1.0);
        pass.set_scissor_rect(0, 0, width, height);
        pass
    }

    fn stamp(&self, stamp: Option<(QuerySet, u32)>) {
        if let Some((set, index)) = stamp {
            self.commands.push(move |driver, context| set.write(driver, context, index));
        }
    }

    /// For a command that cannot fail.
    fn then(&self, command: impl FnOnce(&ID3D11DeviceContext) + Send + 'static) {
        self.commands.push(|_, context| {
            command(context);
            Ok(())
        });
    }

    /// `firsts` are the vertex and the instance that the shader's indices start from.
    fn prepare_draw(&mut self, firsts: [u32; 2]) {
        let pipeline = self.pipeline.clone();
        let buffers = self.vertex_buffers.clone();
        let offsets = (self.offsets_now.replace(firsts) != Some(firsts)).then(|| self.offsets.clone());
        self.commands.push(move |_, context| -> Result<()> {
            for (slot, &stride) in pipeline.context("a draw has no working pipeline")?.strides.iter().enumerate() {
                let (buffer, offset) =
                    buffers.get(slot).and_then(Option::as_ref).context("a draw lacks a vertex buffer")?;
                let buffer = Some(buffer.on_gpu(wgpu::BufferUsages::VERTEX)?.clone());
                // SAFETY: each pointer is to one value, as the count says.
                unsafe { context.IASetVertexBuffers(slot as u32, 1, Some(&buffer), Some(&stride), Some(offset)) };
            }
            let constants = [firsts[0], firsts[1], 0, 0];
            // SAFETY: the buffer has 16 bytes.
            offsets.inspect(|offsets| unsafe {
                context.UpdateSubresource(offsets, 0, None, constants.as_ptr().cast(), 0, 0)
            });
            Ok(())
        });
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        let stamp = self.last_stamp.take();
        self.stamp(stamp);
    }
}

impl RenderPassInterface for Pass {
    fn set_pipeline(&mut self, pipeline: &DispatchRenderPipeline) {
        self.pipeline = ours(pipeline.as_custom::<Pipeline>()).0.clone();
        if let Some(states) = self.pipeline.clone() {
            self.then(move |context| states.bind(context));
        }
    }

    fn set_bind_group(&mut self, index: u32, group: Option<&DispatchBindGroup>, _: &[wgpu::DynamicOffset]) {
        let group = group.map(|group| ours(group.as_custom::<BindGroup>()).clone());
        self.commands.push(move |_, context| {
            ensure!(index < GROUPS, "only {GROUPS} bind groups are supported");
            group.inspect(|group| group.bind(context, index));
            Ok(())
        });
    }

    fn set_index_buffer(
        &mut self,
        buffer: &DispatchBuffer,
        format: wgpu::IndexFormat,
        offset: u64,
        _: Option<wgpu::BufferSize>,
    ) {
        let buffer = ours(buffer.as_custom::<Buffer>()).clone();
        let format = if format == wgpu::IndexFormat::Uint16 { DXGI_FORMAT_R16_UINT } else { DXGI_FORMAT_R32_UINT };
        self.commands.push(move |_, context| {
            // SAFETY: the context takes its own reference.
            unsafe { context.IASetIndexBuffer(buffer.on_gpu(wgpu::BufferUsages::INDEX)?, format, offset as u32) };
            Ok(())
        });
    }

    fn set_vertex_buffer(
        &mut self,
        slot: u32,
        buffer: Option<&DispatchBuffer>,
        offset: u64,
        _: Option<wgpu::BufferSize>,
    ) {
        self.vertex_buffers.resize(self.vertex_buffers.len().max(slot as usize + 1), None);
        self.vertex_buffers[slot as usize] =
            buffer.map(|buffer| (ours(buffer.as_custom::<Buffer>()).clone(), offset as u32));
    }

    fn set_scissor_rect(&mut self, x: u32, y: u32, width: u32, height: u32) {
        let rect = RECT { left: x as i32, top: y as i32, right: (x + width) as i32, bottom: (y + height) as i32 };
        // SAFETY: the slice outlives the call.
        self.then(move |context| unsafe { context.RSSetScissorRects(Some(&[rect])) });
    }

    fn set_viewport(&mut self, x: f32, y: f32, width: f32, height: f32, near: f32, far: f32) {
        let port =
            D3D11_VIEWPORT { TopLeftX: x, TopLeftY: y, Width: width, Height: height, MinDepth: near, MaxDepth: far };
        // SAFETY: the slice outlives the call.
        self.then(move |context| unsafe { context.RSSetViewports(Some(&[port])) });
    }

    fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) {
        self.prepare_draw([vertices.start, instances.start]);
        // SAFETY: Direct3D reads zeros past the end of a buffer.
        self.then(move |context| unsafe {
            context.DrawInstanced(vertices.len() as u32, instances.len() as u32, vertices.start, instances.start);
        });
    }

    fn draw_indexed(&mut self, indices: Range<u32>, base: i32, instances: Range<u32>) {
        self.prepare_draw([base as u32, instances.start]);
        // SAFETY: Direct3D reads zeros past the end of a buffer.
        self.then(move |context| unsafe {
            context.DrawIndexedInstanced(
                indices.len() as u32,
                instances.len() as u32,
                indices.start,
                base,
                instances.start,
            );
        });
    }

    fn insert_debug_marker(&mut self, _: &str) {}

    fn push_debug_group(&mut self, _: &str) {}

    fn pop_debug_group(&mut self) {}

    refuse! {
        fn set_immediates(&mut self, _: u32, _: &[u8]);
        fn set_blend_constant(&mut self, _: wgpu::Color);
        fn set_stencil_reference(&mut self, _: u32);
        fn draw_mesh_tasks(&mut self, _: u32, _: u32, _: u32);
        fn draw_indirect(&mut self, _: &DispatchBuffer, _: u64);
        fn draw_indexed_indirect(&mut self, _: &DispatchBuffer, _: u64);
        fn draw_mesh_tasks_indirect(&mut self, _: &DispatchBuffer, _: u64);
        fn multi_draw_indirect(&mut self, _: &DispatchBuffer, _: u64, _: u32);
        fn multi_draw_indexed_indirect(&mut self, _: &DispatchBuffer, _: u64, _: u32);
        fn multi_draw_mesh_tasks_indirect(&mut self, _: &DispatchBuffer, _: u64, _: u32);
        fn multi_draw_indirect_count(&mut self, _: &DispatchBuffer, _: u64, _: &DispatchBuffer, _: u64, _: u32);
        fn multi_draw_indexed_indirect_count(&mut self, _: &DispatchBuffer, _: u64, _: &DispatchBuffer, _: u64, _: u32);
        fn multi_draw_mesh_tasks_indirect_count(&mut self, _: &DispatchBuffer, _: u64, _: &DispatchBuffer, _: u64, _: u32);
        fn write_timestamp(&mut self, _: &DispatchQuerySet, _: u32);
        fn begin_occlusion_query(&mut self, _: u32);
        fn end_occlusion_query(&mut self);
        fn begin_pipeline_statistics_query(&mut self, _: &DispatchQuerySet, _: u32);
        fn end_pipeline_statistics_query(&mut self);
        fn execute_bundles(&mut self, _: &mut dyn Iterator<Item = &DispatchRenderBundle>);
    }
}
