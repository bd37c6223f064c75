//! Finds an adapter and opens a device on it.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Backend {
    #[default]
    Auto,
    #[value(alias = "dx11")]
    D3d11,
    /// Direct3D 11 in software
    Warp,
    Vulkan,
    Metal,
    #[value(alias = "dx12")]
    D3d12,
    #[value(alias = "opengl")]
    Gl,
}

impl Backend {
    /// The instances to try, in order. Starting GL costs time and prints warnings, so it waits until nothing else works.
    pub fn instances(
        self,
        describe: impl Fn(wgpu::InstanceDescriptor) -> wgpu::InstanceDescriptor,
    ) -> impl Iterator<Item = wgpu::Instance> {
        let sets: &[wgpu::Backends] = match self {
            Self::Auto if !cfg!(windows) => &[wgpu::Backends::PRIMARY, wgpu::Backends::GL],
            Self::Auto | Self::D3d11 | Self::Warp => &[],
            Self::Vulkan => &[wgpu::Backends::VULKAN],
            Self::Metal => &[wgpu::Backends::METAL],
            Self::D3d12 => &[wgpu::Backends::DX12],
            Self::Gl => &[wgpu::Backends::GL],
        };
        let instances = sets.iter().map(move |&backends| {
            let flags = wgpu::InstanceFlags::empty().with_env();
            let plain = wgpu::InstanceDescriptor::new_without_display_handle();
            wgpu::Instance::new(describe(wgpu::InstanceDescriptor { backends, flags, ..plain }))
        });
        #[cfg(windows)]
        let instances = instances.chain(sets.is_empty().then(|| super::d3d11::instance(self == Self::Warp)));
        instances
    }

    /// Why none of them had an adapter, and what to do.
    pub fn missing(self) -> String {
        const WITHOUT: &str = "or use `cinder record`, `report` and `check`, which need none";
        match self {
            Self::Auto if cfg!(windows) => {
                format!("there is no GPU adapter for Direct3D 11, not even WARP; try --backend vulkan, {WITHOUT}")
            }
            Self::Auto => format!(
                "there is no GPU adapter to draw with; install a Vulkan driver (on Debian, mesa-vulkan-drivers draws without a GPU), {WITHOUT}"
            ),
            _ => format!("there is no GPU adapter for that backend on this system; leave out --backend, {WITHOUT}"),
        }
    }
}

#[derive(Clone)]
pub struct Gpu {
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub info: wgpu::AdapterInfo,
    fault: Arc<OnceLock<String>>,
    lost: Arc<OnceLock<()>>,
}

impl Gpu {
    #[cfg(not(target_family = "wasm"))]
    pub fn headless(backend: Backend) -> Result<Self> {
        backend
            .instances(|plain| plain)
            .find_map(|instance| pollster::block_on(Self::open(&instance, None)).ok())
            .with_context(|| backend.missing())
    }

    pub async fn open(instance: &wgpu::Instance, surface: Option<&wgpu::Surface<'_>>) -> Result<Self> {
        let wanted = wgpu::RequestAdapterOptions {
            compatible_surface: surface,
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = instance.request_adapter(&wanted).await?;
        let (device, queue) = adapter
            .request_device(&wgpu::DeviceDescriptor {
                required_features: adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
                required_limits: wgpu::Limits::downlevel_webgl2_defaults().using_resolution(adapter.limits()),
                ..Default::default()
            })
            .await?;
        let fault = Arc::<OnceLock<String>>::default();
        let first = fault.clone();
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| _ = first.set(error.to_string())));
        let lost = Arc::<OnceLock<()>>::default();
        let loss = lost.clone();
        device.set_device_lost_callback(move |_, _| _ = loss.set(()));
        Ok(Self { info: adapter.get_info(), adapter, device, queue, fault, lost })
    }

    pub fn backend(&self) -> &'static str {
        match self.info.backend {
            wgpu::Backend::Vulkan => "Vulkan",
            wgpu::Backend::Metal => "Metal",
            wgpu::Backend::Dx12 => "Direct3D 12",
            wgpu::Backend::Gl if cfg!(target_family = "wasm") => "WebGL2",
            wgpu::Backend::Gl => "OpenGL",
            wgpu::Backend::BrowserWebGpu => "WebGPU",
            // wgpu has no name for a backend that is not its own.
            wgpu::Backend::Noop => "Direct3D 11",
        }
    }

    pub fn is_software(&self) -> bool {
        self.info.device_type == wgpu::DeviceType::Cpu
    }

    /// The driver was updated or reset, or the GPU was unplugged. Nothing made on this device works any more.
    pub fn is_lost(&self) -> bool {
        self.lost.get().is_some()
    }

    /// wgpu reports errors out of line; this brings the first one back in.
    pub fn check(&self) -> Result<()> {
        match self.fault.get() {
            _ if self.is_lost() => bail!("the GPU ({}) was reset or removed; try again", self.info.name),
            Some(fault) => bail!("the GPU ({}) failed, so try another --backend: {fault}", self.info.name),
            None => Ok(()),
        }
    }

    pub fn texture(
        &self,
        [width, height]: [u32; 2],
        format: wgpu::TextureFormat,
        usage: wgpu::TextureUsages,
    ) -> wgpu::Texture {
        self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: width.max(1), height: height.max(1), depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage,
            view_formats: &[],
        })
    }

    pub fn buffer(&self, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    }

    /// Waits for the GPU, and lends a mappable buffer's bytes to `read`.
    pub fn read<T>(&self, buffer: &wgpu::Buffer, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        buffer.map_async(wgpu::MapMode::Read, .., |_| {});
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        self.check()?;
        let result = read(&buffer.get_mapped_range(..)?);
        buffer.unmap();
        Ok(result)
    }
}

/// Begins a pass onto `target`, which is cleared to black unless `keep`.
pub fn pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    target: &wgpu::TextureView,
    keep: bool,
    timestamp_writes: Option<wgpu::RenderPassTimestampWrites>,
) -> wgpu::RenderPass<'a> {
    let ops = wgpu::Operations {
        load: if keep { wgpu::LoadOp::Load } else { wgpu::LoadOp::Clear(wgpu::Color::TRANSPARENT) },
        store: wgpu::StoreOp::Store,
    };
    let color = wgpu::RenderPassColorAttachment { view: target, depth_slice: None, resolve_target: None, ops };
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(color)],
        timestamp_writes,
        ..Default::default()
    })
}
