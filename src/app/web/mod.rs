//! The app in a browser: what `web/player.js` calls, and the event loop on its canvas.

pub(super) mod host;
mod link;

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use wasm_bindgen::prelude::{JsError, wasm_bindgen};
use web_sys::HtmlCanvasElement;
use web_time::{Duration, Instant};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop, EventLoopProxy};
use winit::platform::web::{EventLoopExtWebSys, WindowAttributesExtWebSys};
use winit::window::WindowId;

use self::host::{Host, NEWS};
use super::shell::Shell;
use super::window::Window;
use super::{News, Opened, Settings, gallery};
use crate::loading::Loader;
use crate::render::Gpu;
use crate::scene::View;

thread_local! {
    static RUNNING: RefCell<Option<(Shell, EventLoopProxy<()>)>> = RefCell::default();
}

/// Draws again afterwards.
fn change<T>(change: impl FnOnce(&mut Shell) -> T) -> Option<T> {
    let (result, wake) =
        RUNNING.with_borrow_mut(|running| running.as_mut().map(|(shell, wake)| (change(shell), wake.clone())))?;
    _ = wake.send_event(());
    Some(result)
}

fn tell(news: Result<News>) {
    NEWS.with_borrow_mut(|queue| queue.push_back(news));
    change(Shell::receive);
}

/// Gives the name of the graphics interface.
#[wasm_bindgen]
pub async fn start(canvas: HtmlCanvasElement, reduced_motion: bool, with_gallery: bool) -> Result<String, JsError> {
    std::panic::set_hook(Box::new(|panic| host::failed(&panic.to_string())));
    let instance =
        wgpu::util::new_instance_with_webgpu_detection(wgpu::InstanceDescriptor::new_without_display_handle()).await;
    let surface = instance.create_surface(wgpu::SurfaceTarget::Canvas(canvas.clone()))?;
    let gpu = Gpu::open(&instance, Some(&surface)).await.map_err(|error| JsError::new(&format!("{error:#}")))?;
    let mut shell = Shell::new(Settings { view: View { reduced_motion, ..View::default() }, analyst: false }, Host);
    if with_gallery && canvas.client_width() as f32 >= gallery::BESIDE_FROM {
        shell.show_gallery();
    }
    let events = EventLoop::new()?;
    let backend = gpu.backend();
    RUNNING.set(Some((shell, events.create_proxy())));
    events.spawn_app(App { parts: Some((canvas, gpu, surface)), window: None, next_frame: None });
    Ok(backend.into())
}

#[wasm_bindgen]
pub fn say(text: String) {
    tell(Ok(News::Said(text)));
}

/// A recording on its way in, a piece at a time. Its errors are shown in the picture, and thrown.
#[wasm_bindgen]
pub struct Loading {
    loader: Loader,
    name: String,
}

fn shown<T>(outcome: Result<T>, name: &str) -> Result<T, JsError> {
    outcome.with_context(|| format!("cannot read {name}")).map_err(|error| {
        let thrown = JsError::new(&format!("{error:#}"));
        tell(Err(error));
        thrown
    })
}

#[wasm_bindgen]
impl Loading {
    #[wasm_bindgen(constructor)]
    pub fn new(name: String) -> Self {
        Self { loader: Loader::new(Box::new(())), name }
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<(), JsError> {
        shown(self.loader.push(bytes), &self.name)
    }

    pub fn finish(self, looping: bool) -> Result<(), JsError> {
        let history = shown(self.loader.finish(), &self.name)?;
        tell(Ok(News::Loaded(Opened { looping, ..Opened::new(history, self.name) }.into())));
        Ok(())
    }
}

#[wasm_bindgen]
pub fn link() -> Option<String> {
    RUNNING.with_borrow(|running| running.as_ref().map(|running| link::write(&running.0)))
}

#[wasm_bindgen]
pub fn follow(field: &str, value: &str) {
    change(|shell| {
        let read = link::read(shell, field, value);
        shell.notice.report(read.map_err(|error| anyhow!("the link's {field}: {error}")));
    });
}

/// What `cinder state` prints for the moment in the picture.
#[wasm_bindgen]
pub fn state() -> Option<String> {
    RUNNING.with_borrow(|running| running.as_ref().map(|running| running.0.player.scene.model.digest()))
}

struct App {
    parts: Option<(HtmlCanvasElement, Gpu, wgpu::Surface<'static>)>,
    window: Option<Window>,
    next_frame: Option<Instant>,
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let Some((canvas, gpu, surface)) = self.parts.take() else { return };
        // The page chooses which keys the browser keeps, and a frame must not take the focus from the page around it.
        let attributes = winit::window::Window::default_attributes()
            .with_canvas(Some(canvas))
            .with_prevent_default(false)
            .with_active(false);
        let opened = events.create_window(attributes).map_err(|error| anyhow!("{error}"));
        self.window = opened
            .and_then(|window| Window::new(Arc::new(window), &gpu, surface))
            .inspect_err(|error| host::failed(&format!("{error:#}")))
            .ok();
    }

    fn user_event(&mut self, _: &ActiveEventLoop, (): ()) {
        self.next_frame = Some(Instant::now());
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(window) = &mut self.window else { return };
        if event != WindowEvent::RedrawRequested {
            return window.input(&event);
        }
        let drawn =
            RUNNING.with_borrow_mut(|running| running.as_mut().map_or(Ok(None), |running| window.draw(&mut running.0)));
        match drawn.and_then(|next| window.gpu().check().map(|()| next)) {
            Ok(next) if !window.is_hidden() => {
                self.next_frame = next;
                host::drawn();
            }
            Ok(_) => {}
            Err(error) => {
                self.window = None;
                host::failed(&format!("{error:#}"));
            }
        }
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        // The browser paces frames itself, so one that is due soon is asked for now.
        let due = self.next_frame.take_if(|next| *next <= Instant::now() + Duration::from_millis(20));
        if let Some((window, _)) = self.window.as_ref().zip(due) {
            window.request_redraw();
        }
        events.set_control_flow(self.next_frame.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
    }
}
