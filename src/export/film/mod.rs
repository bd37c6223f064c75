//! Pictures and clips of a recording, drawn with no window.

mod gif;
mod mp4;
mod pacing;
mod palette;

use std::io::Write;
use std::ops::Range;

use anyhow::Result;
use image::ImageEncoder;

use self::pacing::Shot;
use super::Format;
use crate::event::Nanos;
use crate::model::{History, Tick};
use crate::render::hud::Notes;
use crate::render::{Gpu, Look, Offscreen};
use crate::scene::{Director, Scene, Stage, View};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Aspect {
    #[default]
    #[value(name = "16:9", aliases = ["16x9", "16/9", "wide"])]
    Wide,
    #[value(name = "1:1", aliases = ["1x1", "1/1", "square"])]
    Square,
    #[value(name = "9:16", aliases = ["9x16", "9/16", "tall"])]
    Tall,
}

impl Aspect {
    /// A GIF is seen at its own size, and the others scaled down, so those are composed with larger type.
    fn stage(self, format: Format) -> Stage {
        let (pixels, scale) = match (self, format == Format::Gif) {
            (Self::Wide, true) => ([864, 486], 0.85),
            (Self::Square, true) => ([648, 648], 0.9),
            (Self::Tall, true) => ([486, 864], 0.9),
            (Self::Wide, false) => ([1920, 1080], 1.5),
            (Self::Square, false) => ([1440, 1440], 1.8),
            (Self::Tall, false) => ([1080, 1920], 1.8),
        };
        Stage::new(pixels, scale)
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub format: Format,
    pub aspect: Aspect,
    pub view: View,
    /// A still's moment, or the one that a clip slows down for. The default is the reveal.
    pub at: Option<Nanos>,
    /// The part that a clip must cover whole. Without it, the pacing chooses.
    pub span: Option<Range<Nanos>>,
}

/// Told how many frames are drawn and how many there will be. Gives whether to go on.
pub type Progress<'a> = &'a mut dyn FnMut(usize, usize) -> bool;

/// Draws the frames of a clip.
struct Film<'a> {
    scene: Scene,
    screen: Offscreen,
    grain: bool,
    progress: Progress<'a>,
}

impl Film<'_> {
    fn size(&self) -> [u32; 2] {
        self.scene.stage().pixels
    }

    fn draw(&mut self, shot: Shot) -> Result<Vec<[u8; 3]>> {
        self.scene.go_to(Tick(shot.tick.ceil() as u64));
        let look = Look { between: 1.0 - (shot.tick.ceil() - shot.tick) as f32, grain: self.grain };
        self.screen.picture(
            &mut self.scene,
            look,
            &Notes { speed: Some(shot.speed).filter(|speed| (speed - 1.0).abs() >= 0.05), live: false },
        )
    }

    fn play(&mut self, shots: &[Shot], mut take: impl FnMut(Vec<[u8; 3]>) -> Result<()>) -> Result<()> {
        shots.iter().enumerate().try_for_each(|(index, &shot)| {
            take(self.draw(shot)?)?;
            anyhow::ensure!((self.progress)(index + 1, shots.len()), "the export was stopped, and nothing was written");
            Ok(())
        })
    }
}

/// Flushes `out` only if all went well.
pub fn export(gpu: &Gpu, history: History, request: &Request, out: &mut dyn Write, progress: Progress) -> Result<()> {
    let scene = Scene::new(history, request.view, request.aspect.stage(request.format));
    let reveal = scene.director.reveal.as_ref().map(|reveal| reveal.0);
    let end = scene.history().timeline.duration;
    let start = scene.history().timeline.start;
    let screen = Offscreen::new(gpu, scene.stage().pixels)?;
    let mut film = Film { scene, screen, grain: request.format != Format::Gif, progress };
    let shots = |rate| pacing::plan(request.span.clone(), start..end, request.at.or(reveal), rate);
    match request.format {
        Format::Gif => gif::write(&mut film, &shots(gif::FRAME_RATE), out)?,
        Format::Mp4 => mp4::write(&mut film, &shots(mp4::FRAME_RATE), out)?,
        _ => {
            let moment = request.at.or(request.span.as_ref().map(|span| span.end)).unwrap_or(end);
            // The picture of the reveal is the one in which the camera has arrived.
            let tick = Tick::showing(moment).0
                + if request.at.is_some() && request.at == reveal { Director::SETTLED } else { 0 };
            let pixels = film.draw(Shot { tick: tick.min(Tick::showing(end).0) as f64, speed: 1.0 })?;
            let [width, height] = film.size();
            image::codecs::png::PngEncoder::new(Unflushed(out)).write_image(
                pixels.as_flattened(),
                width,
                height,
                image::ExtendedColorType::Rgb8,
            )?;
        }
    }
    Ok(out.flush()?)
}

/// An output takes its place when it is flushed, which an encoder must not do halfway.
struct Unflushed<'a>(&'a mut dyn Write);

impl Write for Unflushed<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
