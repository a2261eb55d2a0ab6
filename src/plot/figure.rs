//! What a picture shows, apart from how it is drawn.

use super::axis::Axis;

/// Panels in a grid.
pub struct Figure {
    pub(super) title: String,
    /// A line of small print under the title.
    pub(super) caption: String,
    /// The name of each series, in the order of their inks.
    pub(super) legend: Vec<String>,
    pub(super) panels: Vec<Panel>,
    /// Panels to a row.
    pub(super) columns: usize,
    /// Each panel's width and height in points.
    pub(super) size: (u32, u32),
}

/// One pair of axes, with its layers drawn in order.
pub struct Panel {
    pub(super) title: String,
    pub(super) x: Axis,
    pub(super) y: Axis,
    pub(super) layers: Vec<Layer>,
}

/// Across, then up.
pub type Point = (f64, f64);

/// Something drawn in a panel, in the units of its axes.
pub enum Layer {
    /// Rows, each with the number of rows that it stands for.
    Cloud(Vec<(Point, f64)>),
    Dots(Vec<Point>, Ink),
    Line(Vec<Point>, Ink),
    /// A thin line among several, such as one chain's.
    Trace(Vec<Point>, Ink),
    /// Each x with the lower and upper edge.
    Band(Vec<(f64, [f64; 2])>, Ink),
    /// Each x with the ends of its error bar.
    Bars(Vec<(f64, [f64; 2])>, Ink),
    /// A marked point and its name.
    Label(Point, String),
}

/// What a mark is for, which decides its colour.
#[derive(Clone, Copy, PartialEq)]
pub enum Ink {
    Data,
    Reference,
    Series(usize),
}

impl Panel {
    /// The axes take in all that the layers hold.
    pub fn new(title: impl Into<String>, mut x: Axis, mut y: Axis, layers: Vec<Layer>) -> Self {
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
                Layer::Band(edges, _) | Layer::Bars(edges, _) => {
                    for &(x, [low, high]) in edges {
                        include((x, low));
                        include((x, high));
                    }
                }
                Layer::Label(point, _) => include(*point),
            }
        }
        Self { title: title.into(), x: x.padded(), y: y.padded(), layers }
    }

    /// Where a point lies, from 0 to 1 along each axis.
    pub fn shares(&self, point: Point) -> Point {
        (self.x.share(point.0), self.y.share(point.1))
    }
}
