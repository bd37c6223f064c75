//! Work that would stall the picture: loading, choosing a file, exporting and saving.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;

use anyhow::Result;

use crate::app::{News, Opened};
use crate::export::film::{self, Request};
use crate::loading;
use crate::model::History;
use crate::recording::Output;
use crate::render::Gpu;
use crate::session::input;

pub struct Jobs {
    reporter: Reporter,
    pub news: Receiver<Result<News>>,
    export: Option<JoinHandle<()>>,
    closing: Arc<AtomicBool>,
}

#[derive(Clone)]
struct Reporter(Sender<Result<News>>, Arc<dyn Fn() + Send + Sync>);

impl Reporter {
    fn report(&self, news: Result<News>) {
        _ = self.0.send(news);
        self.1();
    }
}

impl Jobs {
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (sender, news) = mpsc::channel();
        Self { reporter: Reporter(sender, Arc::new(wake)), news, export: None, closing: Arc::default() }
    }

    fn spawn(&self, job: impl FnOnce(&Reporter) -> Result<News> + Send + 'static) -> JoinHandle<()> {
        let reporter = self.reporter.clone();
        std::thread::spawn(move || reporter.report(job(&reporter)))
    }

    pub fn load(&self, path: PathBuf) {
        self.spawn(move |reporter| load(&path, reporter));
    }

    pub fn choose_file(&self) {
        self.spawn(|reporter| {
            match rfd::FileDialog::new().add_filter("Recordings", &["cndr", "nettrace"]).pick_file() {
                Some(path) => load(&path, reporter),
                None => Ok(News::Said("No file was chosen. You can also drop one on this window.".into())),
            }
        });
    }

    pub fn tell(&self, news: Result<News>) {
        self.reporter.report(news);
    }

    /// Works something out, and has the window drawn again when it is there.
    pub fn fetch<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Receiver<T> {
        let (sender, result) = mpsc::channel();
        let wake = self.reporter.1.clone();
        std::thread::spawn(move || {
            _ = sender.send(work());
            wake();
        });
        result
    }

    pub fn save(&self, spill: &Path, name: &str) {
        let spill = std::fs::File::open(spill);
        let path = unused_name(name, "cndr");
        self.spawn(move |_| {
            let mut output = Output::create(&path)?;
            crate::recording::copy_as_finished(spill?, &mut output)?;
            output.flush()?;
            Ok(News::Said(format!("Saved {}", path.display())))
        });
    }

    pub fn is_exporting(&self) -> bool {
        self.export.as_ref().is_some_and(|export| !export.is_finished())
    }

    pub fn export(&mut self, gpu: &Gpu, history: History, request: Request, name: &str) {
        let gpu = gpu.clone();
        let path = unused_name(name, request.format.endings()[0]);
        let closing = self.closing.clone();
        self.export = Some(self.spawn(move |reporter| {
            let mut progress = |done: usize, all: usize| {
                if done % 10 == 1 {
                    reporter.report(Ok(News::Said(format!("Exporting: {}%", 100 * done / all))));
                }
                !closing.load(Ordering::Relaxed)
            };
            let mut output = Output::create(&path)?;
            film::export(&gpu, history, &request, &mut output, &mut progress)?;
            output.flush()?;
            Ok(News::Said(format!("Exported {}", path.display())))
        }));
    }
}

/// An export that is under way stops, and clears its temporary file.
impl Drop for Jobs {
    fn drop(&mut self) {
        self.closing.store(true, Ordering::Relaxed);
        _ = self.export.take().map(JoinHandle::join);
    }
}

fn load(path: &Path, reporter: &Reporter) -> Result<News> {
    reporter.report(Ok(News::Said(format!("Opening {}", path.display()))));
    Ok(News::Loaded(Opened::new(loading::load(path)?, input::stem(path)).into()))
}

/// A name in the current folder that replaces nothing. `name` can come from the target, so it cannot make a path.
fn unused_name(name: &str, extension: &str) -> PathBuf {
    let name: String =
        name.chars().map(|c| if c.is_alphanumeric() || "-_.".contains(c) { c } else { '_' }).take(80).collect();
    let numbered = |number: u32| {
        std::env::current_dir().unwrap_or_default().join(if number == 1 {
            format!("{name}.{extension}")
        } else {
            format!("{name}-{number}.{extension}")
        })
    };
    (1..).map(numbered).find(|path| !path.exists()).unwrap_or_default()
}
