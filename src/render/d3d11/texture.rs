//! Flat textures of one level, their views, and copies to and from them.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use wgpu::TextureUsages as Usage;
use wgpu::custom::*;
use windows::Win32::Graphics::Direct3D::D3D11_SRV_DIMENSION_TEXTURE2D;
use windows::Win32::Graphics::Direct3D11::*;
use windows::Win32::Graphics::Dxgi::Common::DXGI_SAMPLE_DESC;
use windows::Win32::Graphics::Dxgi::DXGI_ERROR_WAS_STILL_DRAWING;

use super::buffer::Buffer;
use super::driver::{Driver, Reading, made};
use super::{formats, ours};

#[derive(Clone, Debug)]
pub struct Texture {
    pub driver: Arc<Driver>,
    pub raw: Option<ID3D11Texture2D>,
    pub size: [u32; 2],
    pub format: wgpu::TextureFormat,
    pub usage: Usage,
}

#[derive(Debug, Default)]
pub struct View {
    pub target: Option<ID3D11RenderTargetView>,
    pub resource: Option<ID3D11ShaderResourceView>,
    pub size: [u32; 2],
}

impl TextureViewInterface for View {}

fn texel_size(format: wgpu::TextureFormat) -> u32 {
    format.block_copy_size(None).unwrap_or(0)
}

fn create(driver: &Driver, wanted: &wgpu::TextureDescriptor) -> Result<ID3D11Texture2D> {
    let wgpu::TextureDescriptor { size, format, usage, .. } = *wanted;
    ensure!(
        wanted.dimension == wgpu::TextureDimension::D2
            && [size.depth_or_array_layers, wanted.mip_level_count, wanted.sample_count] == [1; 3]
            && (Usage::COPY_SRC | Usage::COPY_DST | Usage::TEXTURE_BINDING | Usage::RENDER_ATTACHMENT).contains(usage),
        "only flat textures of one level and one sample are supported, and not for storage"
    );
    let flag = |one: Usage, flag: D3D11_BIND_FLAG| if usage.contains(one) { flag.0 as u32 } else { 0 };
    let one_format = wanted.view_formats.iter().all(|&view| view == format);
    let description = D3D11_TEXTURE2D_DESC {
        Width: size.width,
        Height: size.height,
        MipLevels: 1,
        ArraySize: 1,
        Format: if one_format { formats::texture(format)? } else { formats::typeless(format)? },
        SampleDesc: DXGI_SAMPLE_DESC { Count: 1, Quality: 0 },
        Usage: D3D11_USAGE_DEFAULT,
        BindFlags: flag(Usage::TEXTURE_BINDING, D3D11_BIND_SHADER_RESOURCE)
            | flag(Usage::RENDER_ATTACHMENT, D3D11_BIND_RENDER_TARGET),
        ..Default::default()
    };
    // wgpu promises zeros, and Direct3D does not.
    let pitch = size.width * texel_size(format);
    let zeros = vec![0u8; pitch as usize * size.height as usize];
    let first = D3D11_SUBRESOURCE_DATA { pSysMem: zeros.as_ptr().cast(), SysMemPitch: pitch, SysMemSlicePitch: 0 };
    // SAFETY: `zeros` has every row.
    made(|out| unsafe { driver.device.CreateTexture2D(&description, Some(&first), out) })
}

impl Texture {
    pub fn new(driver: &Arc<Driver>, wanted: &wgpu::TextureDescriptor) -> Self {
        let raw = driver.attempt(|| create(driver, wanted));
        let size = [wanted.size.width, wanted.size.height];
        Self { driver: driver.clone(), raw, size, format: wanted.format, usage: wanted.usage }
    }

    fn view(&self, wanted: &wgpu::TextureViewDescriptor) -> Result<View> {
        ensure!(
            wanted.dimension.is_none_or(|shape| shape == wgpu::TextureViewDimension::D2),
            "only flat views are supported"
        );
        let raw = self.raw.as_ref().context("the texture could not be made")?;
        let device = &self.driver.device;
        let format = formats::texture(wanted.format.unwrap_or(self.format))?;
        let target = D3D11_RENDER_TARGET_VIEW_DESC {
            Format: format,
            ViewDimension: D3D11_RTV_DIMENSION_TEXTURE2D,
            ..Default::default()
        };
        let resource = D3D11_SHADER_RESOURCE_VIEW_DESC {
            Format: format,
            ViewDimension: D3D11_SRV_DIMENSION_TEXTURE2D,
            Anonymous: D3D11_SHADER_RESOURCE_VIEW_DESC_0 {
                Texture2D: D3D11_TEX2D_SRV { MostDetailedMip: 0, MipLevels: 1 },
            },
        };
        // SAFETY: the descriptions outlive the calls.
        let target = || made(|out| unsafe { device.CreateRenderTargetView(raw, Some(&target), out) });
        let resource = || made(|out| unsafe { device.CreateShaderResourceView(raw, Some(&resource), out) });
        Ok(View {
            target: self.usage.contains(Usage::RENDER_ATTACHMENT).then(target).transpose()?,
            resource: self.usage.contains(Usage::TEXTURE_BINDING).then(resource).transpose()?,
            size: self.size,
        })
    }
}

impl TextureInterface for Texture {
    fn create_view(&self, wanted: &wgpu::TextureViewDescriptor) -> DispatchTextureView {
        DispatchTextureView::custom(self.driver.attempt(|| self.view(wanted)).unwrap_or_default())
    }

    fn destroy(&self) {}
}

/// A rectangle inside a texture, and where its rows lie in the bytes that it is copied to or from.
pub struct Region {
    raw: ID3D11Texture2D,
    part: D3D11_BOX,
    offset: usize,
    pitch: usize,
    row_size: usize,
}

impl Region {
    pub fn new(
        place: &wgpu::TexelCopyTextureInfo,
        layout: wgpu::TexelCopyBufferLayout,
        size: wgpu::Extent3d,
    ) -> Result<Self> {
        let texture = ours(place.texture.as_custom::<Texture>());
        let wgpu::Origin3d { x, y, z } = place.origin;
        let part = D3D11_BOX { left: x, right: x + size.width, top: y, bottom: y + size.height, front: 0, back: 1 };
        let row_size = (size.width * texel_size(texture.format)) as usize;
        let pitch = layout.bytes_per_row.map_or(row_size, |pitch| pitch as usize);
        ensure!(
            part.right <= texture.size[0]
                && part.bottom <= texture.size[1]
                && pitch >= row_size
                && (z, place.mip_level, size.depth_or_array_layers) == (0, 0, 1),
            "a copy runs outside its texture"
        );
        let raw = texture.raw.clone().context("the texture could not be made")?;
        Ok(Self { raw, part, offset: layout.offset as usize, pitch, row_size })
    }

    fn rows(&self) -> usize {
        (self.part.bottom - self.part.top) as usize
    }

    fn bytes(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.rows().checked_sub(1).map_or(0, |rows| rows * self.pitch + self.row_size)
    }

    pub fn write(&self, context: &ID3D11DeviceContext, data: &[u8]) -> Result<()> {
        let data = data.get(self.bytes()).context("a texture is written from too few bytes")?;
        // SAFETY: the box is inside the texture, and `data` has all of its rows.
        unsafe {
            context.UpdateSubresource(&self.raw, 0, Some(&self.part), data.as_ptr().cast(), self.pitch as u32, 0)
        };
        Ok(())
    }

    /// Starts a copy to memory that the CPU can see, and gives the reading that finishes it.
    pub fn read(self, driver: &Driver, context: &ID3D11DeviceContext, buffer: Buffer) -> Result<Reading> {
        let mut description = D3D11_TEXTURE2D_DESC::default();
        // SAFETY: the description is a local, and the box is inside the texture and as large as its copy.
        let staging = unsafe {
            self.raw.GetDesc(&mut description);
            (description.Width, description.Height) = (self.part.right - self.part.left, self.rows() as u32);
            (description.Usage, description.BindFlags, description.MiscFlags) = (D3D11_USAGE_STAGING, 0, 0);
            description.CPUAccessFlags = D3D11_CPU_ACCESS_READ.0 as u32;
            let staging: ID3D11Texture2D = made(|out| driver.device.CreateTexture2D(&description, None, out))?;
            context.CopySubresourceRegion(&staging, 0, 0, 0, 0, &self.raw, 0, Some(&self.part));
            staging
        };
        let bytes = self.bytes();
        let pitch = self.pitch;
        let row_size = self.row_size;
        Ok(Box::new(move |context| {
            let mut mapped = D3D11_MAPPED_SUBRESOURCE::default();
            let flags = D3D11_MAP_FLAG_DO_NOT_WAIT.0 as u32;
            // SAFETY: `mapped` is a local.
            match unsafe { context.Map(&staging, 0, D3D11_MAP_READ, flags, Some(&raw mut mapped)) } {
                Err(error) if error.code() == DXGI_ERROR_WAS_STILL_DRAWING => return Ok(false),
                outcome => outcome?,
            }
            let copied = buffer.results(bytes.clone(), |bytes| {
                for (index, row) in bytes.chunks_mut(pitch).enumerate() {
                    // SAFETY: until it is unmapped, the texture has as many rows as `bytes`, a pitch apart.
                    row[..row_size].copy_from_slice(unsafe {
                        std::slice::from_raw_parts(
                            mapped.pData.cast::<u8>().add(index * mapped.RowPitch as usize),
                            row_size,
                        )
                    });
                }
            });
            // SAFETY: it was mapped above.
            unsafe { context.Unmap(&staging, 0) };
            copied.map(|()| true)
        }))
    }
}
