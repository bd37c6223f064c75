//! A window's flip-model swap chain.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use wgpu::custom::*;
use wgpu::{PresentMode, TextureFormat};
use windows::Win32::Foundation::HWND;
use windows::Win32::Graphics::Dxgi::Common::*;
use windows::Win32::Graphics::Dxgi::*;
use windows::core::Interface;

use super::device::Device;
use super::driver::{Driver, lock};
use super::texture::Texture;
use super::{formats, ours};

const BUFFERS: u32 = 2;

#[derive(Debug)]
pub struct Surface {
    window: isize,
    chain: Mutex<Option<Chain>>,
}

#[derive(Debug)]
struct Chain {
    raw: IDXGISwapChain1,
    driver: Arc<Driver>,
    config: wgpu::SurfaceConfiguration,
}

/// The swap chain, and how many refreshes to wait for.
#[derive(Debug)]
pub struct Frame(Option<(IDXGISwapChain1, u32)>);

impl SurfaceOutputDetailInterface for Frame {
    fn texture_discard(&self) {}

    fn texture_release(&self) {}
}

impl Frame {
    pub fn present(&self, driver: &Driver) -> Result<()> {
        let (chain, refreshes) = self.0.as_ref().context("there is no frame to present")?;
        let _context = driver.immediate();
        // SAFETY: DXGI uses the immediate context, which is locked.
        Ok(unsafe { chain.Present(*refreshes, DXGI_PRESENT(0)) }.ok()?)
    }
}

impl Surface {
    pub fn new(window: isize) -> Self {
        Self { window, chain: Mutex::default() }
    }

    fn fit(
        &self,
        driver: &Driver,
        old: Option<IDXGISwapChain1>,
        config: &wgpu::SurfaceConfiguration,
    ) -> Result<IDXGISwapChain1> {
        // A flip-model buffer cannot be sRGB, but its view can.
        let format = formats::texture(config.format.remove_srgb_suffix())?;
        let window = HWND(self.window as _);
        let description = DXGI_SWAP_CHAIN_DESC1 {
            Width: config.width,
            Height: config.height,
            Format: format,
            SampleDesc: DXGI_SAMPLE_DESC { Count: 1, Quality: 0 },
            BufferUsage: DXGI_USAGE_RENDER_TARGET_OUTPUT,
            BufferCount: BUFFERS,
            Scaling: DXGI_SCALING_STRETCH,
            SwapEffect: DXGI_SWAP_EFFECT_FLIP_DISCARD,
            AlphaMode: DXGI_ALPHA_MODE_IGNORE,
            ..Default::default()
        };
        let device = driver.device.cast::<IDXGIDevice1>()?;
        let immediate = driver.immediate();
        // SAFETY: wgpu keeps the window alive for as long as its surface, and DXGI uses the context, which is locked.
        unsafe {
            // Resizing fails while any view of a buffer lives, and a released one lives on until the next flush.
            immediate.context.Flush();
            device.SetMaximumFrameLatency(config.desired_maximum_frame_latency)?;
            if let Some(chain) = old {
                chain.ResizeBuffers(BUFFERS, config.width, config.height, format, DXGI_SWAP_CHAIN_FLAG(0))?;
                return Ok(chain);
            }
            let factory: IDXGIFactory2 = device.GetAdapter()?.GetParent()?;
            let chain = factory.CreateSwapChainForHwnd(&driver.device, window, &description, None, None)?;
            factory.MakeWindowAssociation(window, DXGI_MWA_NO_WINDOW_CHANGES | DXGI_MWA_NO_ALT_ENTER)?;
            Ok(chain)
        }
    }
}

/// A window can have only one flip-model chain, and this one is not gone until the context is flushed.
impl Drop for Surface {
    fn drop(&mut self) {
        if let Some(Chain { raw, driver, .. }) = lock(&self.chain).take() {
            let immediate = driver.immediate();
            drop(raw);
            // SAFETY: neither call has parameters.
            unsafe {
                immediate.context.ClearState();
                immediate.context.Flush();
            }
        }
    }
}

impl SurfaceInterface for Surface {
    fn get_capabilities(&self, _: &DispatchAdapter) -> wgpu::SurfaceCapabilities {
        let plain = [TextureFormat::Bgra8Unorm, TextureFormat::Rgba8Unorm];
        wgpu::SurfaceCapabilities {
            formats: [plain, plain.map(|format| format.add_srgb_suffix())].concat(),
            present_modes: vec![PresentMode::Fifo, PresentMode::Mailbox],
            alpha_modes: vec![wgpu::CompositeAlphaMode::Opaque],
            usages: wgpu::TextureUsages::RENDER_ATTACHMENT,
            ..Default::default()
        }
    }

    fn configure(&self, device: &DispatchDevice, config: &wgpu::SurfaceConfiguration) {
        let driver = &ours(device.as_custom::<Device>()).driver;
        let mut chain = lock(&self.chain);
        let raw = driver.attempt(|| self.fit(driver, chain.take().map(|chain| chain.raw), config));
        *chain = raw.map(|raw| Chain { raw, driver: driver.clone(), config: config.clone() });
    }

    fn get_current_texture(&self) -> (Option<DispatchTexture>, wgpu::SurfaceStatus, DispatchSurfaceOutputDetail) {
        let current = |Chain { raw, driver, config }: &Chain| {
            // SAFETY: DXGI may use the context, which is locked. In Direct3D 11, buffer 0 is always the one to draw in.
            let buffer = driver.attempt(|| Ok(unsafe { (driver.immediate(), raw.GetBuffer(0)?) }.1))?;
            let size = [config.width, config.height];
            let waits = matches!(config.present_mode, PresentMode::AutoVsync | PresentMode::Fifo);
            let texture =
                Texture { driver: driver.clone(), raw: Some(buffer), size, format: config.format, usage: config.usage };
            Some((DispatchTexture::custom(texture), (raw.clone(), waits.into())))
        };
        let (texture, frame) =
            lock(&self.chain).as_ref().filter(|chain| !chain.driver.is_lost()).and_then(current).unzip();
        let status = if texture.is_some() { wgpu::SurfaceStatus::Good } else { wgpu::SurfaceStatus::Lost };
        (texture, status, DispatchSurfaceOutputDetail::custom(Frame(frame)))
    }
}
