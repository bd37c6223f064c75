//! A clip's 255 colours, and the dithering that makes up for those between them.

use anyhow::Result;
use quantette::deps::palette::{Srgb, cast};
use quantette::wu::{BinnerU8x3, WuU8x3};
use rustc_hash::FxHashSet;

/// The one index that is no colour.
pub const SPARE: u8 = 255;
/// The pattern varies from row to row only, which leaves the long runs that GIF compresses.
const THRESHOLDS: [u8; 4] = [32, 160, 96, 224];

pub struct Palette {
    pub colours: Vec<[u8; 3]>,
    /// For each colour met so far, at seven bits a channel: the two indices that it lies between, and how far along.
    mixes: Vec<[u8; 3]>,
}

impl Palette {
    pub fn of(frames: impl Iterator<Item = Result<Vec<[u8; 3]>>>) -> Result<Self> {
        let mut pixels = Vec::new();
        for frame in frames {
            // By area alone the dark stage would take most of the colours, and a passing sweep would get none.
            let mut seen = FxHashSet::default();
            pixels.extend(
                frame?
                    .into_iter()
                    .enumerate()
                    .filter(|(place, colour)| seen.insert(colour.map(|part| part >> 1)) || place % 7 == 0)
                    .map(|pixel| pixel.1),
            );
        }
        let pixels: Vec<Srgb<u8>> = cast::from_array_vec(pixels);
        let colours = WuU8x3::run_slice(&pixels, BinnerU8x3::<64, 64, 64>::new())?
            .palette(quantette::PaletteSize::from_u8_clamped(SPARE));
        let mut colours: Vec<[u8; 3]> = colours.iter().map(|&colour| colour.into()).collect();
        colours.resize(256, colours[0]);
        Ok(Self { colours, mixes: vec![[SPARE; 3]; 1 << 21] })
    }

    pub fn index(&mut self, colour: [u8; 3], row: usize) -> u8 {
        let key = colour.into_iter().fold(0, |key, part| key << 7 | usize::from(part >> 1));
        if self.mixes[key][0] == SPARE {
            self.mixes[key] = self.mix(colour.map(|part| f32::from(part & !1) + 0.5));
        }
        let [near, far, along] = self.mixes[key];
        if along > THRESHOLDS[row % THRESHOLDS.len()] { far } else { near }
    }

    /// The nearest colour, and the partner whose mixture with it comes closest without being a visible stripe.
    fn mix(&self, wanted: [f32; 3]) -> [u8; 3] {
        const STRIPE_PENALTY: f32 = 0.03;
        let offset = |index: u8| [0, 1, 2].map(|part| f32::from(self.colours[usize::from(index)][part]) - wanted[part]);
        let dot = |a: [f32; 3], b: [f32; 3]| 3.0 * a[0] * b[0] + 4.0 * a[1] * b[1] + 2.0 * a[2] * b[2];
        let near = (0..SPARE).min_by_key(|&index| dot(offset(index), offset(index)) as u32).unwrap_or(0);
        let from = offset(near);
        let mixture = |far: u8| {
            let step = [0, 1, 2].map(|part| offset(far)[part] - from[part]);
            let length = dot(step, step).max(1.0);
            let toward = -dot(from, step);
            let along = (toward / length).clamp(0.0, 0.5);
            (along * (along * length - 2.0 * toward + STRIPE_PENALTY * length), [near, far, (along * 255.0) as u8])
        };
        (0..SPARE).map(mixture).min_by(|a, b| a.0.total_cmp(&b.0)).map_or([near, near, 0], |best| best.1)
    }
}
