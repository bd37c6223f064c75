//! Finds a device: the hardware's, or else WARP, the rasteriser that Windows has in software.

use std::future::ready;
use std::pin::Pin;
use std::sync::Arc;

use anyhow::{Context, Result};
use wgpu::custom::*;
use windows::Win32::Foundation::HMODULE;
use windows::Win32::Graphics::Direct3D::*;
use windows::Win32::Graphics::Direct3D11::*;
use windows::Win32::Graphics::Dxgi::IDXGIDevice;
use windows::core::Interface;

use super::device::Device;
use super::driver::Driver;
use super::queue::Queue;
use super::surface::Surface;

pub const FEATURES: wgpu::Features = wgpu::Features::TIMESTAMP_QUERY;
/// What a machine with no display driver offers as its hardware is WARP under these ids.
const BASIC_RENDER_DRIVER: (u32, u32) = (0x1414, 0x8C);

pub fn limits() -> wgpu::Limits {
    let limits = wgpu::Limits::downlevel_webgl2_defaults();
    wgpu::Limits { max_texture_dimension_2d: D3D11_REQ_TEXTURE2D_U_OR_V_DIMENSION, ..limits }
}

#[derive(Debug)]
pub struct Instance {
    pub warp: bool,
}

#[derive(Debug)]
struct Adapter(Arc<Driver>);

fn open(kind: D3D_DRIVER_TYPE) -> Result<Driver> {
    let mut device = None;
    let mut context = None;
    let flags = D3D11_CREATE_DEVICE_BGRA_SUPPORT;
    let levels = Some(&[D3D_FEATURE_LEVEL_11_0][..]);
    let module = HMODULE::default();
    // SAFETY: both pointers are to locals that outlive the call.
    unsafe {
        let device = Some(&raw mut device);
        let context = Some(&raw mut context);
        D3D11CreateDevice(None, kind, module, flags, levels, D3D11_SDK_VERSION, device, None, context)?;
    }
    let (device, context): (ID3D11Device, _) = device.zip(context).context("Direct3D made no device")?;
    // SAFETY: neither call has parameters.
    let adapter = unsafe { device.cast::<IDXGIDevice>()?.GetAdapter()?.GetDesc()? };
    let (name, device_type) =
        if kind == D3D_DRIVER_TYPE_WARP || (adapter.VendorId, adapter.DeviceId) == BASIC_RENDER_DRIVER {
            ("WARP, in software".into(), wgpu::DeviceType::Cpu)
        } else {
            let name = adapter.Description.split(|&unit| unit == 0).next().unwrap_or_default();
            (String::from_utf16_lossy(name), wgpu::DeviceType::Other)
        };
    let info = wgpu::AdapterInfo::new(device_type, wgpu::Backend::Noop);
    let info = wgpu::AdapterInfo { name, vendor: adapter.VendorId, device: adapter.DeviceId, ..info };
    Ok(Driver::new(device, context, info))
}

impl InstanceInterface for Instance {
    fn new(_: wgpu::InstanceDescriptor) -> Self {
        Self { warp: false }
    }

    unsafe fn create_surface(
        &self,
        target: wgpu::SurfaceTargetUnsafe,
    ) -> Result<DispatchSurface, wgpu::CreateSurfaceError> {
        match target {
            wgpu::SurfaceTargetUnsafe::RawHandle {
                raw_window_handle: wgpu::rwh::RawWindowHandle::Win32(window),
                ..
            } => Ok(DispatchSurface::custom(Surface::new(window.hwnd.get()))),
            _ => panic!("Cinder's Direct3D 11 backend draws only in a Win32 window"),
        }
    }

    fn request_adapter(&self, options: &wgpu::RequestAdapterOptions) -> Pin<Box<dyn RequestAdapterFuture>> {
        let kinds = [D3D_DRIVER_TYPE_HARDWARE, D3D_DRIVER_TYPE_WARP];
        let found = kinds
            .into_iter()
            .skip((self.warp || options.force_fallback_adapter).into())
            .find_map(|kind| open(kind).ok());
        let none = wgpu::Backends::empty();
        Box::pin(ready(found.map(|driver| DispatchAdapter::custom(Adapter(Arc::new(driver)))).ok_or(
            wgpu::RequestAdapterError::NotFound {
                active_backends: none,
                requested_backends: none,
                supported_backends: none,
                no_fallback_backends: none,
                no_adapter_backends: none,
                incompatible_surface_backends: none,
            },
        )))
    }

    fn wgsl_language_features(&self) -> wgpu::WgslLanguageFeatures {
        wgpu::WgslLanguageFeatures::empty()
    }

    refuse! {
        fn poll_all_devices(&self, _: bool) -> bool;
        fn enumerate_adapters(&self, _: wgpu::Backends) -> Pin<Box<dyn EnumerateAdapterFuture>>;
    }
}

impl AdapterInterface for Adapter {
    fn request_device(&self, wanted: &wgpu::DeviceDescriptor) -> Pin<Box<dyn RequestDeviceFuture>> {
        let opened = if FEATURES.contains(wanted.required_features) && wanted.required_limits.check_limits(&limits()) {
            Device::new(&self.0).map_err(|error| error.to_string())
        } else {
            Err("Cinder's Direct3D 11 backend has only WebGL2's features and limits, and timestamps".into())
        };
        let handles = |device| (DispatchDevice::custom(device), DispatchQueue::custom(Queue(self.0.clone())));
        Box::pin(ready(opened.map(handles).map_err(wgpu::RequestDeviceError::from_message)))
    }

    fn is_surface_supported(&self, surface: &DispatchSurface) -> bool {
        surface.as_custom::<Surface>().is_some()
    }

    fn features(&self) -> wgpu::Features {
        FEATURES
    }

    fn limits(&self) -> wgpu::Limits {
        limits()
    }

    fn downlevel_capabilities(&self) -> wgpu::DownlevelCapabilities {
        let flags = wgpu::DownlevelFlags::BASE_VERTEX | wgpu::DownlevelFlags::VIEW_FORMATS;
        wgpu::DownlevelCapabilities { flags, ..Default::default() }
    }

    fn get_info(&self) -> wgpu::AdapterInfo {
        self.0.info.clone()
    }

    refuse! {
        fn get_texture_format_features(&self, _: wgpu::TextureFormat) -> wgpu::TextureFormatFeatures;
        fn get_presentation_timestamp(&self) -> wgpu::PresentationTimestamp;
        fn cooperative_matrix_properties(&self) -> Vec<wgpu::CooperativeMatrixProperties>;
    }
}
