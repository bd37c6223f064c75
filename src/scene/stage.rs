//! The picture's composition: where the heading, the graph and the timeline go at a given size.

/// In points, from the top left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl Rect {
    pub fn bottom(&self) -> f32 {
        self.y + self.height
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    pub pixels: [u32; 2],
    /// Pixels in a point.
    pub scale: f32,
    /// The heading's parts are stacked, not side by side.
    pub narrow: bool,
    pub heading: Rect,
    pub graph: Rect,
    pub legend: Rect,
    pub timeline: Rect,
}

impl Stage {
    pub fn new(pixels: [u32; 2], scale: f32) -> Self {
        Self::beside(0.0, pixels, scale, 0.0)
    }

    /// Leaves so many points free at the left and at the bottom, for a window's controls.
    pub fn beside(left: f32, pixels: [u32; 2], scale: f32, footer: f32) -> Self {
        let (width, height) = (pixels[0] as f32 / scale - left, pixels[1] as f32 / scale);
        let narrow = width < 820.0;
        let margin = if width < 1000.0 { 18.0 } else { 28.0 };
        let band = |y: f32, height: f32| Rect {
            x: left + margin,
            y,
            width: (width - 2.0 * margin).max(1.0),
            height: height.max(1.0),
        };
        let heading = band(margin * 0.7, if narrow { 128.0 } else { 70.0 });
        let floor = height - footer.max((margin * 0.7).round());
        let timeline_height = (floor * 0.1).clamp(44.0, 92.0).round();
        let timeline = band(floor - timeline_height, timeline_height);
        let legend = if narrow { band(timeline.y - 44.0, 44.0) } else { band(timeline.y - 28.0, 28.0) };
        Self {
            pixels,
            scale,
            narrow,
            heading,
            graph: band(heading.bottom(), legend.y - heading.bottom()),
            legend,
            timeline,
        }
    }
}
