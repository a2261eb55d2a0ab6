//! Pictures: first what to show, as a [`Figure`], then drawing it as SVG, PNG or text.

mod axis;
mod cloud;
mod compare;
mod curve;
mod diagnostics;
mod png;
mod rows;
mod svg;
mod terminal;
mod traces;

pub use compare::{compared_intervals, groups};
pub use curve::{compared_curves, has_curve};
pub use diagnostics::diagnostics;
pub use traces::traces;

use axis::Axis;

use crate::diagnostic::printable;

pub struct Figure {
    title: String,
    /// A line of small print under the title.
    caption: String,
    /// The name of each series, in the order of their inks.
    legend: Vec<String>,
    panels: Vec<Panel>,
    /// Panels to a row.
    columns: usize,
    /// Each panel's width and height in points.
    size: (u32, u32),
}

struct Panel {
    title: String,
    x: Axis,
    y: Axis,
    layers: Vec<Layer>,
}

type Point = (f64, f64);

enum Layer {
    /// Rows, each with the number of rows that it stands for.
    Cloud(Vec<(Point, f64)>),
    Dots(Vec<Point>, Ink),
    Line(Vec<Point>, Ink),
    /// A thin line among several, such as one chain's.
    Trace(Vec<Point>, Ink),
    /// Each x with the lower and upper edge.
    Band(Vec<(f64, [f64; 2])>, Ink),
    /// A marked point and its name.
    Label(Point, String),
}

#[derive(Clone, Copy, PartialEq)]
enum Ink {
    Data,
    Reference,
    Series(usize),
}

impl Panel {
    /// The axes take in all that the layers hold.
    fn new(title: impl Into<String>, mut x: Axis, mut y: Axis, layers: Vec<Layer>) -> Self {
        let mut include = |point: Point| {
            x.include(point.0);
            y.include(point.1);
        };
        for layer in &layers {
            match layer {
                Layer::Cloud(rows) => rows.iter().for_each(|row| include(row.0)),
                Layer::Dots(points, _) | Layer::Line(points, _) | Layer::Trace(points, _) => {
                    points.iter().copied().for_each(&mut include)
                }
                Layer::Band(edges, _) => {
                    edges.iter().for_each(|&(x, edges)| edges.into_iter().for_each(|y| include((x, y))))
                }
                Layer::Label(point, _) => include(*point),
            }
        }
        Self { title: title.into(), x: x.padded(), y: y.padded(), layers }
    }

    /// Where a point lies, from 0 to 1 along each axis.
    fn shares(&self, point: Point) -> Point {
        (self.x.share(point.0), self.y.share(point.1))
    }
}

/// `text` made safe and cut to at most `width` columns.
fn truncated(text: &str, width: usize) -> String {
    use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    if text.width() <= width {
        return text;
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
