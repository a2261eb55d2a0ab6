//! Draws a figure as PNG, by rendering its SVG with an embedded font.

use resvg::{tiny_skia, usvg};

use super::Figure;
use crate::diagnostic::{Error, Result};

impl Figure {
    pub fn png(&self) -> Result<Vec<u8>> {
        const ZOOM: f32 = 1.5;
        let failed = |error: &dyn std::fmt::Display| Error::data(format!("cannot draw the plot: {error}"));
        let resolvers = usvg::Resolvers { font: &EmbeddedFont, ..usvg::Resolvers::default() };
        let tree = usvg::Tree::from_str(&self.svg()?, &usvg::Options::default(), &resolvers)
            .map_err(|error| failed(&error))?;
        let size = tree.size().to_int_size().scale_by(ZOOM);
        let mut image = size
            .and_then(|size| tiny_skia::Pixmap::new(size.width(), size.height()))
            .ok_or_else(|| failed(&"it is too large"))?;
        resvg::render(&tree, tiny_skia::Transform::from_scale(ZOOM, ZOOM), &mut image.as_mut());
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, image.width(), image.height());
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(image.data()).and_then(|()| writer.finish()))
            .map_err(|error| failed(&error))?;
        Ok(bytes)
    }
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
