//! Draws a figure as PNG, by rendering its SVG with an embedded font.

use anyhow::Context;
use resvg::{tiny_skia, usvg};

use super::figure::Figure;
use crate::diagnostic::Result;

/// Pixels to a point.
const ZOOM: f32 = 1.5;

impl Figure {
    /// The bytes of a PNG file. It is an error if the figure is too large to draw.
    pub fn png(&self) -> Result<Vec<u8>> {
        Ok(rasterize(&self.svg()?).context("cannot draw the plot")?)
    }
}

fn rasterize(svg: &str) -> anyhow::Result<Vec<u8>> {
    let resolvers = usvg::Resolvers { font: &EmbeddedFont, ..usvg::Resolvers::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers)?;
    let size = tree.size().to_int_size().scale_by(ZOOM);
    let mut image =
        size.and_then(|size| tiny_skia::Pixmap::new(size.width(), size.height())).context("it is too large")?;
    resvg::render(&tree, tiny_skia::Transform::from_scale(ZOOM, ZOOM), &mut image.as_mut());
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, image.width(), image.height());
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(image.data())?;
    writer.finish()?;
    Ok(bytes)
}

struct EmbeddedFont;

impl usvg::FontResolver for EmbeddedFont {
    fn select_font(&self, _: &usvg::Font) -> Option<usvg::FontKey> {
        Some(usvg::FontKey(0))
    }

    fn select_fallback(&self, _: char, _: &usvg::Font, _: &[usvg::FontKey]) -> Option<usvg::FontKey> {
        None
    }

    fn load(&self, _: usvg::FontKey) -> Option<usvg::FontData> {
        Some(usvg::FontData::new(dejavu::sans::regular(), 0))
    }
}
