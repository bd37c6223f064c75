//! The app on the desktop: its event loop, and a window that outlives its GPU.

mod display;
mod editor;
pub(super) mod host;
mod jobs;
mod session;

use std::io::Read;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::WindowId;

use self::host::Host;
use super::shell::Shell;
use super::window::Window;
use super::{Opened, Settings};
use crate::recording::RecordingFile;
use crate::render::Backend;
use crate::session::live::Options;
use crate::target::Target;

/// How often a live session's events are picked up while nothing is drawn.
const RECEIVE_EVERY: Duration = Duration::from_millis(500);

pub enum Opening {
    /// With a file that is loaded meanwhile, and whose errors are shown in the window.
    Gallery(Option<PathBuf>),
    Recording(Box<Opened>),
    Live {
        target: Box<Target>,
        options: Options,
        file: Option<Box<RecordingFile>>,
    },
    /// A recording that is being made elsewhere.
    Stream(Box<dyn Read + Send>),
}

#[derive(Debug, thiserror::Error)]
pub enum NoWindow {
    #[error(
        "there is no display to open a window on; `cinder record`, `report`, `check` and `export` work without one"
    )]
    Display,
    #[error("{}", .0.missing())]
    Adapter(Backend),
}

enum Wake {
    Close,
    /// Work in the background has news.
    Redraw,
}

pub struct Desktop(EventLoop<Wake>);

impl Desktop {
    pub fn open() -> Result<Self, NoWindow> {
        if cfg!(windows) && display::is_in_service_session() {
            return Err(NoWindow::Display);
        }
        EventLoop::with_user_event().build().map(Self).map_err(|_| NoWindow::Display)
    }

    /// Closes the window as its own button does, from any thread.
    pub fn closer(&self) -> impl Fn() + Send + Sync + use<> {
        let proxy = self.0.create_proxy();
        move || _ = proxy.send_event(Wake::Close)
    }

    pub fn run(self, opening: Opening, backend: Backend, settings: Settings) -> Result<()> {
        let proxy = self.0.create_proxy();
        let shell = Shell::new(settings, Host::new(move || _ = proxy.send_event(Wake::Redraw)));
        let mut app = App { opening: Some(opening), backend, shell, window: None, next_frame: None, outcome: Ok(()) };
        let ran = self.0.run_app(&mut app);
        // Whatever ended the loop, the target is let go of properly.
        app.outcome.and(app.shell.host.release()).and(ran.map_err(Into::into))
    }
}

struct App {
    opening: Option<Opening>,
    backend: Backend,
    shell: Shell,
    window: Option<Window>,
    /// When something next moves. While nothing does, the loop sleeps.
    next_frame: Option<Instant>,
    outcome: Result<()>,
}

impl App {
    fn end_on_error(&mut self, events: &ActiveEventLoop, result: Result<()>) {
        if result.is_err() {
            self.outcome = result;
            events.exit();
        }
    }
}

impl ApplicationHandler<Wake> for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let Some(opening) = self.opening.take() else { return };
        // The attach waits until there is sure to be a picture, and then runs while the shaders compile.
        if matches!(opening, Opening::Gallery(_)) {
            self.shell.show_gallery();
        }
        let opened = display::open(events, self.backend, || self.shell.host.open(opening))
            .map(|window| self.window = Some(window));
        self.end_on_error(events, opened);
    }

    fn user_event(&mut self, events: &ActiveEventLoop, wake: Wake) {
        match wake {
            Wake::Close => events.exit(),
            Wake::Redraw => self.next_frame = Some(Instant::now()),
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(window) = &mut self.window else { return };
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => events.exit(),
            WindowEvent::DroppedFile(path) => self.shell.host.load(path),
            WindowEvent::RedrawRequested => {
                let drawn = window.draw(&mut self.shell).map(|next| self.next_frame = next);
                let drawn = match self.window.take_if(|window| window.is_lost()) {
                    Some(lost) => display::rebuild(lost, events, self.backend).map(|window| {
                        self.window = Some(window);
                        self.shell.notice.say("The GPU was reset. The picture has been rebuilt, and no data was lost.");
                    }),
                    None => drawn,
                };
                self.end_on_error(events, drawn);
                if self.shell.host.quit {
                    events.exit();
                }
            }
            event => window.input(&event),
        }
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        if let Some((window, _)) = self.window.as_ref().zip(self.next_frame.take_if(|next| *next <= Instant::now())) {
            window.request_redraw();
        }
        let live = self.shell.host.is_live().then(|| Instant::now() + RECEIVE_EVERY);
        if live.is_some() && self.window.as_ref().is_some_and(Window::is_hidden) {
            self.shell.receive();
        }
        events.set_control_flow(
            self.next_frame.into_iter().chain(live).min().map_or(ControlFlow::Wait, ControlFlow::WaitUntil),
        );
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.window = None;
    }
}
