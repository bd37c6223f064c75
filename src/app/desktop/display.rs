//! Opens a desktop window, and finds an adapter that can draw in it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use winit::dpi::LogicalSize;
use winit::event_loop::ActiveEventLoop;

use super::NoWindow;
use crate::app::window::Window;
use crate::render::{Backend, Gpu};

/// Windows runs services, and so SSH and WinRM, in session 0, where a window opens and nobody can see it.
pub fn is_in_service_session() -> bool {
    let (Ok(mut system), own) = (System::new(), Pid::from_u32(std::process::id())) else { return false };
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, ProcessRefreshKind::nothing());
    system.process(own).and_then(|process| process.session_id()) == Some(Pid::from_u32(0))
}

/// `ready` runs as soon as it is known that there is a window and an adapter to draw in it.
pub fn open(events: &ActiveEventLoop, backend: Backend, ready: impl FnOnce() -> Result<()>) -> Result<Window> {
    let icon = image::load_from_memory(include_bytes!("../../../assets/icon.png"))?.into_rgba8();
    let attributes = winit::window::Window::default_attributes()
        .with_title("Cinder")
        .with_inner_size(LogicalSize::new(1280, 800))
        .with_min_inner_size(LogicalSize::new(560, 440))
        .with_window_icon(Some(winit::window::Icon::from_rgba(icon.to_vec(), icon.width(), icon.height())?))
        .with_theme(Some(winit::window::Theme::Dark));
    connect(events, Arc::new(events.create_window(attributes).map_err(|_| NoWindow::Display)?), backend, ready)
}

/// The same window on a new device. A driver that is being reset or replaced is gone for some seconds.
pub fn rebuild(lost: Window, events: &ActiveEventLoop, backend: Backend) -> Result<Window> {
    let window = lost.window.clone();
    let began = Instant::now();
    let had_gpu = !lost.gpu().is_software();
    drop(lost);
    loop {
        let outcome = connect(events, window.clone(), backend, || Ok(()));
        // WARP is always there, so it is no sign that the driver is back.
        let is_back = outcome.as_ref().is_ok_and(|new| !had_gpu || !new.gpu().is_software());
        if is_back || began.elapsed() > Duration::from_secs(10) {
            return outcome;
        }
        drop(outcome);
        std::thread::sleep(Duration::from_millis(250));
    }
}

fn connect(
    events: &ActiveEventLoop,
    window: Arc<winit::window::Window>,
    backend: Backend,
    ready: impl FnOnce() -> Result<()>,
) -> Result<Window> {
    let connect = |instance: wgpu::Instance| {
        let surface = instance.create_surface(window.clone()).ok()?;
        Some((pollster::block_on(Gpu::open(&instance, Some(&surface))).ok()?, surface))
    };
    let mut instances = backend.instances(|plain| plain.with_display_handle(Box::new(events.owned_display_handle())));
    let (gpu, surface) = instances.find_map(connect).ok_or(NoWindow::Adapter(backend))?;
    ready()?;
    Window::new(window.clone(), &gpu, surface)
}
