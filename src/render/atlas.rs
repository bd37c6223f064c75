//! The labels' glyphs, rasterised at exactly the size at which they are shown.

use rustc_hash::FxHashMap;

use super::Gpu;
use super::fonts::Ink;
use super::pipelines::Parts;

/// The most that WebGL2 promises.
const SIDE: u32 = 2048;
const TEXT_POINTS: f32 = 13.0;

/// In pixels. The offset is from the pen, which is level with the middle of a lower-case letter's row.
#[derive(Clone, Copy, Default)]
pub struct Glyph {
    pub offset: [f32; 2],
    pub size: [f32; 2],
    pub place: [f32; 2],
    pub advance: f32,
}

pub struct Atlas {
    pub binding: wgpu::BindGroup,
    pub scale: f32,
    texture: wgpu::Texture,
    queue: wgpu::Queue,
    glyphs: FxHashMap<char, Glyph>,
    /// Where the next glyph goes, and the bottom of its shelf.
    pen: [u32; 3],
}

impl Atlas {
    pub fn new(gpu: &Gpu, parts: &Parts, scale: f32) -> Self {
        let texture = gpu.texture(
            [SIDE; 2],
            wgpu::TextureFormat::Rg8Unorm,
            wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
        );
        let binding = parts.bind_image(&texture.create_view(&Default::default()));
        Self { binding, scale, texture, queue: gpu.queue.clone(), glyphs: FxHashMap::default(), pen: [0; 3] }
    }

    pub fn glyph(&mut self, character: char) -> Glyph {
        if let Some(&glyph) = self.glyphs.get(&character) {
            return glyph;
        }
        let glyph = self.add(&Ink::of(character, TEXT_POINTS * self.scale));
        self.glyphs.insert(character, glyph);
        glyph
    }

    fn add(&mut self, ink: &Ink) -> Glyph {
        let blank = Glyph { advance: ink.advance, ..Glyph::default() };
        let border = self.scale.ceil() as u32;
        let [width, height] = ink.size.map(|side| side + 2 * border);
        if self.pen[0] + width > SIDE {
            self.pen = [0, self.pen[2], self.pen[2]];
        }
        let [x, y, bottom] = self.pen;
        if ink.cover.is_empty() || width > SIDE || y + height > SIDE {
            return blank;
        }
        self.pen = [x + width, y, bottom.max(y + height)];

        let mut texels = vec![[0u8; 2]; (width * height) as usize];
        for (index, &cover) in (0..).zip(&ink.cover) {
            let column = index % ink.size[0];
            let row = index / ink.size[0];
            // Light text on a dark ground looks thinner than it is, which the root makes up for.
            let ink = (cover.sqrt() * 0.6 * 255.0 + cover * 0.4 * 255.0) as u8;
            texels[((row + border) * width + column + border) as usize][0] = ink;
            for near in (row..=row + 2 * border)
                .flat_map(|row| (column..=column + 2 * border).map(move |column| row * width + column))
            {
                texels[near as usize][1] =
                    texels[near as usize][1].saturating_add(ink / (2 * border * border + 1) as u8);
            }
        }
        self.queue.write_texture(
            wgpu::TexelCopyTextureInfo { origin: wgpu::Origin3d { x, y, z: 0 }, ..self.texture.as_image_copy() },
            texels.as_flattened(),
            wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(2 * width), rows_per_image: None },
            wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        );
        let baseline = (0.3 * TEXT_POINTS * self.scale).round();
        let offset = [ink.offset[0] - border as f32, ink.offset[1] + baseline - border as f32];
        Glyph { offset, size: [width as f32, height as f32], place: [x as f32, y as f32], ..blank }
    }
}
