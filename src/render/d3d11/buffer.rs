//! Buffers. Those that shaders read are on the GPU; those that results come back through are ordinary memory.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use wgpu::BufferUsages as Usage;
use wgpu::custom::*;
use windows::Win32::Graphics::Direct3D11::*;

use super::driver::{Awaited, Driver, lock, made};

const ON_GPU: Usage = Usage::VERTEX.union(Usage::INDEX).union(Usage::UNIFORM);

#[derive(Clone, Debug)]
pub struct Buffer {
    driver: Arc<Driver>,
    usage: Usage,
    size: usize,
    gpu: Option<ID3D11Buffer>,
    /// Everything, for a buffer of results, and for uniforms, which Direct3D 11.0 updates only whole. Other buffers have
    /// these only while they are mapped at creation.
    bytes: Arc<Mutex<Vec<u8>>>,
}

pub fn create(driver: &Driver, bytes: &[u8], usage: Usage) -> Result<ID3D11Buffer> {
    let flag = |one: Usage, flag: D3D11_BIND_FLAG| if usage.contains(one) { flag.0 as u32 } else { 0 };
    let wanted = D3D11_BUFFER_DESC {
        ByteWidth: bytes.len().try_into()?,
        Usage: D3D11_USAGE_DEFAULT,
        BindFlags: flag(Usage::VERTEX, D3D11_BIND_VERTEX_BUFFER)
            | flag(Usage::INDEX, D3D11_BIND_INDEX_BUFFER)
            | flag(Usage::UNIFORM, D3D11_BIND_CONSTANT_BUFFER),
        ..Default::default()
    };
    let first = D3D11_SUBRESOURCE_DATA { pSysMem: bytes.as_ptr().cast(), ..Default::default() };
    // SAFETY: `bytes` is as long as the buffer.
    made(|out| unsafe { driver.device.CreateBuffer(&wanted, Some(&first), out) })
}

impl Buffer {
    pub fn new(driver: &Arc<Driver>, wanted: &wgpu::BufferDescriptor) -> Self {
        let usage = wanted.usage;
        let size = wanted.size as usize;
        let mut bytes = vec![0; size.max(1).next_multiple_of(16)];
        let gpu = driver.attempt(|| {
            if (Usage::MAP_READ | Usage::QUERY_RESOLVE | Usage::COPY_SRC | Usage::COPY_DST).contains(usage) {
                return Ok(None);
            }
            ensure!((ON_GPU | Usage::COPY_DST).contains(usage), "a buffer for {usage:?} is not supported");
            create(driver, &bytes, usage).map(Some)
        });
        if usage.intersects(Usage::VERTEX | Usage::INDEX) && !wanted.mapped_at_creation {
            bytes = Vec::new();
        }
        Self { driver: driver.clone(), usage, size, gpu: gpu.flatten(), bytes: Arc::new(Mutex::new(bytes)) }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn on_gpu(&self, usage: Usage) -> Result<&ID3D11Buffer> {
        self.gpu
            .as_ref()
            .filter(|_| self.usage.contains(usage))
            .with_context(|| format!("the buffer is not for {usage:?}"))
    }

    /// Lends part of a buffer of results.
    pub fn results<T>(&self, range: Range<usize>, with: impl FnOnce(&mut [u8]) -> T) -> Result<T> {
        ensure!(
            !self.usage.intersects(ON_GPU),
            "copies are supported only between textures, queries and mappable buffers"
        );
        Ok(with(lock(&self.bytes)[..self.size].get_mut(range).context("a copy runs past the end of a buffer")?))
    }

    pub fn write(&self, offset: usize, data: &[u8]) -> Result<()> {
        let end = offset + data.len();
        ensure!(end <= self.size, "a write runs past the end of a buffer");
        let Some(gpu) = &self.gpu else { bail!("writing to a mappable buffer is not supported") };
        if self.usage.contains(Usage::UNIFORM) {
            let mut bytes = lock(&self.bytes).clone();
            bytes[offset..end].copy_from_slice(data);
            // SAFETY: `bytes` is as long as the buffer.
            unsafe { self.driver.immediate().context.UpdateSubresource(gpu, 0, None, bytes.as_ptr().cast(), 0, 0) };
            *lock(&self.bytes) = bytes;
        } else if !data.is_empty() {
            let part = D3D11_BOX { left: offset as u32, right: end as u32, top: 0, bottom: 1, front: 0, back: 1 };
            // SAFETY: the box is inside the buffer, and as long as `data`.
            unsafe {
                self.driver.immediate().context.UpdateSubresource(gpu, 0, Some(&part), data.as_ptr().cast(), 0, 0)
            };
        }
        Ok(())
    }
}

impl BufferInterface for Buffer {
    fn map_async(&self, mode: wgpu::MapMode, _: Range<u64>, callback: BufferMapCallback) {
        let readable = mode == wgpu::MapMode::Read && self.usage.contains(Usage::MAP_READ);
        let tell = move |well: bool| callback(if well && readable { Ok(()) } else { Err(wgpu::BufferAsyncError) });
        self.driver.immediate().awaited.push_back(Awaited::Callback(Box::new(tell)));
    }

    fn get_mapped_range(&self, range: Range<u64>) -> Result<DispatchBufferMappedRange, wgpu::MapRangeError> {
        let range = range.start as usize..range.end as usize;
        let copy = lock(&self.bytes)[range.clone()].to_vec();
        Ok(DispatchBufferMappedRange::custom(Mapped { home: self.bytes.clone(), range, copy, written: false }))
    }

    fn unmap(&self) {
        if self.gpu.is_some() {
            let bytes = lock(&self.bytes)[..self.size].to_vec();
            self.driver.attempt(|| self.write(0, &bytes));
        }
    }

    fn destroy(&self) {}
}

#[derive(Debug)]
struct Mapped {
    home: Arc<Mutex<Vec<u8>>>,
    range: Range<usize>,
    copy: Vec<u8>,
    written: bool,
}

impl BufferMappedRangeInterface for Mapped {
    fn len(&self) -> usize {
        self.copy.len()
    }

    unsafe fn read_slice(&self) -> &[u8] {
        &self.copy
    }

    unsafe fn write_slice(&mut self) -> wgpu::WriteOnly<'_, [u8]> {
        self.written = true;
        wgpu::WriteOnly::from_mut(&mut self.copy)
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        if self.written {
            lock(&self.home)[self.range.clone()].copy_from_slice(&self.copy);
        }
    }
}
