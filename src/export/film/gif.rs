//! GIF. One palette serves the whole clip and the dither pattern never moves, so nothing flickers; and a pixel is sent
//! again only when it has visibly changed, which keeps the file small.

use std::borrow::Cow;
use std::io::Write;

use anyhow::Result;

use super::pacing::Shot;
use super::palette::{Palette, SPARE};
use super::{Film, Unflushed};

/// In hundredths of a second, as GIF counts.
const DELAY: u16 = 6;
pub const FRAME_RATE: f64 = 100.0 / DELAY as f64;
/// The frames that the palette is made from.
const PALETTE_FRAMES: usize = 24;
/// Many sites refuse a GIF over 10 MB.
const BYTES: f32 = 9.4e6;
/// The change in a dark channel that is worth sending, in steps of 255. A busy clip raises it to stay inside `BYTES`.
const NOTICEABLE: f32 = 1.5;
/// The clip rests on its last frame before it loops, in hundredths of a second.
const REST: u16 = 50;

pub fn write(film: &mut Film, shots: &[Shot], out: &mut dyn Write) -> Result<()> {
    let [width, height] = film.size().map(|side| side as u16);
    let mut palette =
        Palette::of(shots.iter().step_by(shots.len().div_ceil(PALETTE_FRAMES)).map(|&shot| film.draw(shot)))?;
    let mut encoder = gif::Encoder::new(Unflushed(out), width, height, palette.colours.as_flattened())?;
    encoder.set_repeat(gif::Repeat::Infinite)?;
    // For each pixel: the colour that it was last sent for, and the index that it shows.
    let mut sent = vec![([0u8; 3], SPARE); usize::from(width) * usize::from(height)];
    let mut indices = vec![0; sent.len()];
    let mut frames_left = shots.len();
    let mut bytes_left = BYTES;
    let mut noticeable = NOTICEABLE;
    let mut previous = Vec::new();
    film.play(shots, |pixels| {
        // The dark shows a small difference more than the light does.
        let limits: [u8; 256] = std::array::from_fn(|level| (noticeable * (1.0 + level as f32 / 80.0)) as u8);
        let mut left = SPARE;
        for (place, ((index, sent), &colour)) in indices.iter_mut().zip(&mut sent).zip(&pixels).enumerate() {
            // A pixel that has come to rest is put right, so that nothing leaves a trail.
            let limit = |level: u8| if previous.get(place) == Some(&colour) { 1 } else { limits[usize::from(level)] };
            let moved = sent.1 == SPARE
                || (0..3).any(|channel| colour[channel].abs_diff(sent.0[channel]) > limit(colour[channel]));
            *index = SPARE;
            // Runs compress best, so one of colour or of "unchanged" goes on for as long as it is right.
            if moved || left != SPARE {
                let wanted = palette.index(colour, place / usize::from(width));
                if wanted == left || (moved && wanted != sent.1) {
                    *index = wanted;
                }
                *sent = if moved || wanted == left { (colour, wanted) } else { *sent };
            }
            left = *index;
        }
        previous = pixels;
        frames_left -= 1;
        let delay = if frames_left == 0 { REST } else { DELAY };
        let mut frame = gif::Frame {
            width,
            height,
            delay,
            transparent: Some(SPARE),
            dispose: gif::DisposalMethod::Keep,
            buffer: Cow::Borrowed(&indices),
            ..Default::default()
        };
        frame.make_lzw_pre_encoded();
        bytes_left -= frame.buffer.len() as f32;
        let excess = frame.buffer.len() as f32 * frames_left as f32 / bytes_left.max(1.0);
        noticeable = (noticeable * excess.clamp(0.8, 1.25)).clamp(NOTICEABLE, 255.0);
        Ok(encoder.write_lzw_pre_encoded_frame(&frame)?)
    })?;
    encoder.into_inner()?;
    Ok(())
}
