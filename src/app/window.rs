//! The window and its surface: input in, frames out, and how long they took.

use std::sync::Arc;

use anyhow::{Context, Result};
use web_time::{Duration, Instant};
use winit::event::WindowEvent;

use super::host;
use super::shell::Shell;
use crate::render::{Gpu, Renderer, Timer};

pub struct Window {
    pub window: Arc<winit::window::Window>,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    configured: bool,
    renderer: Renderer,
    input: egui_winit::State,
    timer: Option<Timer>,
    /// Smoothed, in milliseconds: on the GPU where it can tell, or else the whole frame on the CPU.
    frame_time: Option<f64>,
    /// The shortest time between frames, for where presenting does not wait for the display.
    period: Duration,
    occluded: bool,
    title: String,
}

impl Window {
    pub fn new(window: Arc<winit::window::Window>, gpu: &Gpu, surface: wgpu::Surface<'static>) -> Result<Self> {
        const UNFIT: &str = "this display has no 8-bit format; try another --backend";
        let mut config = surface.get_default_config(&gpu.adapter, 1, 1).context(UNFIT)?;
        let plain = [wgpu::TextureFormat::Bgra8Unorm, wgpu::TextureFormat::Rgba8Unorm];
        config.format = surface
            .get_capabilities(&gpu.adapter)
            .formats
            .into_iter()
            .find(|format| plain.contains(format))
            .context(UNFIT)?;
        (config.present_mode, config.desired_maximum_frame_latency) = (wgpu::PresentMode::AutoVsync, 1);

        let renderer = Renderer::new(gpu, config.format);
        let largest = gpu.device.limits().max_texture_dimension_2d as usize;
        let input = egui_winit::State::new(
            renderer.overlay.context.clone(),
            egui::ViewportId::ROOT,
            &window,
            Some(window.scale_factor() as f32),
            None,
            Some(largest),
        );
        let refresh = window
            .current_monitor()
            .and_then(|monitor| monitor.refresh_rate_millihertz())
            .filter(|&rate| rate > 20_000)
            .unwrap_or(60_000);
        window.request_redraw();
        let timer = Timer::new(gpu).filter(|_| host::TIMES_FRAMES);
        let period = Duration::from_secs(900) / refresh;
        Ok(Self {
            window,
            surface,
            config,
            configured: false,
            renderer,
            input,
            timer,
            frame_time: None,
            period,
            occluded: false,
            title: String::new(),
        })
    }

    pub fn gpu(&self) -> &Gpu {
        &self.renderer.gpu
    }

    pub fn is_lost(&self) -> bool {
        self.gpu().is_lost()
    }

    pub fn is_hidden(&self) -> bool {
        self.occluded
            || <[u32; 2]>::from(self.window.inner_size()).contains(&0)
            || self.window.is_minimized() == Some(true)
    }

    pub fn request_redraw(&self) {
        self.window.request_redraw();
    }

    pub fn input(&mut self, event: &WindowEvent) {
        if let &WindowEvent::Occluded(occluded) = event {
            self.occluded = occluded;
        }
        // There is no asking a driver to reset, so this is how tests lose a device.
        #[cfg(debug_assertions)]
        if matches!(event, WindowEvent::KeyboardInput { event, .. } if event.state.is_pressed() && event.logical_key == winit::keyboard::NamedKey::F9)
        {
            self.renderer.gpu.device.destroy();
        }
        if self.input.on_window_event(&self.window, event).repaint {
            self.window.request_redraw();
        }
    }

    /// egui takes a frame's clicks to be where the pointer ends up. On a slow frame it can have moved on by then, so
    /// whatever follows a click and a move is left for the next frame.
    fn take_input(&mut self) -> egui::RawInput {
        let mut input = self.input.take_egui_input(&self.window);
        let is_click = |event: &egui::Event| matches!(event, egui::Event::PointerButton { .. });
        let is_move = |event: &egui::Event| matches!(event, egui::Event::PointerMoved(_) | egui::Event::PointerGone);
        if let Some(click) = input.events.iter().position(is_click)
            && let Some(later) = input.events[click..].iter().position(is_move)
        {
            self.input.egui_input_mut().events = input.events.split_off(click + later);
            self.window.request_redraw();
        }
        input
    }

    /// Gives when the next frame is due, if anything is moving.
    pub fn draw(&mut self, shell: &mut Shell) -> Result<Option<Instant>> {
        let began = Instant::now();
        let gpu = self.renderer.gpu.clone();
        let size = <[u32; 2]>::from(self.window.inner_size())
            .map(|side| side.min(gpu.device.limits().max_texture_dimension_2d));
        if self.is_hidden() {
            return Ok(None);
        }
        if !std::mem::replace(&mut self.configured, true) || [self.config.width, self.config.height] != size {
            [self.config.width, self.config.height] = size;
            self.surface.configure(&gpu.device, &self.config);
        }
        let frame = match self.surface.get_current_texture() {
            wgpu::CurrentSurfaceTexture::Success(frame) | wgpu::CurrentSurfaceTexture::Suboptimal(frame) => frame,
            // A surface that is out of date, or that the compositor is holding back.
            _ => {
                self.configured = false;
                return gpu.check().map(|()| Some(began + 6 * self.period));
            }
        };

        let adapter = format!("{} ({})", gpu.info.name.split(" (").next().unwrap_or_default(), gpu.backend());
        let device = match (self.frame_time, &self.timer) {
            _ if !host::TIMES_FRAMES => gpu.backend().into(),
            (None, _) => adapter,
            (Some(time), Some(_)) if !gpu.is_software() => format!("frame {time:.2} ms on the GPU · {adapter}"),
            (Some(time), _) => format!("frame {time:.1} ms on the CPU · {adapter}"),
        };
        let context = self.renderer.overlay.context.clone();
        let mut output = context.run_ui(self.take_input(), |ui| shell.frame(ui, size, &gpu, &device));
        let painted = self.renderer.overlay.paint(&mut output, size);
        self.input.handle_platform_output(&self.window, std::mem::take(&mut output.platform_output));
        if shell.title() != self.title {
            self.title = shell.title();
            self.window.set_title(&self.title);
        }

        shell.prepare(&mut self.renderer);
        if gpu.is_lost() {
            return Ok(None);
        }
        let measured = self.timer.as_mut().and_then(|timer| timer.collect(&gpu));
        let timer = self.timer.as_mut().filter(|timer| timer.is_idle());
        let encoder = self.renderer.encode(&frame.texture.create_view(&Default::default()), painted, timer.as_deref());
        match timer {
            Some(timer) => timer.start(&gpu, encoder),
            None => _ = gpu.queue.submit([encoder.finish()]),
        }
        self.window.pre_present_notify();
        gpu.queue.present(frame);
        if let Some(time) = measured.or(self.timer.is_none().then(|| began.elapsed().as_secs_f64() * 1e3)) {
            self.frame_time =
                Some(self.frame_time.map_or(time, |smoothed| (smoothed + 0.1 * (time - smoothed)).min(2.0 * time)));
        }
        let wait = output
            .viewport_output
            .get(&egui::ViewportId::ROOT)
            .map_or(Duration::MAX, |viewport| viewport.repaint_delay);
        gpu.check().map(|()| began.checked_add(wait.max(self.period)).filter(|_| wait < Duration::from_secs(3600)))
    }
}
