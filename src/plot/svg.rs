//! Draws a figure as SVG with plotters.

use std::ops::Range;

use anyhow::Context;
use plotters::coord::Shift;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use unicode_width::UnicodeWidthStr;

use super::axis::{Axis, Ticks};
use super::cloud::{SHADES, marks};
use super::figure::{Figure, Ink, Layer, Panel, Point};
use super::text::truncated;
use crate::diagnostic::Result;

/// plotters places things on whole units, so there are several to a point.
const UNITS: i32 = 5;
const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
const SMALL: i32 = 11;
const NORMAL: i32 = 12;
/// The Okabe-Ito colours, which people with any common colour blindness can tell apart.
const SERIES: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];
const TEXT: RGBColor = RGBColor(34, 34, 34);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;
type Pixel = (i32, i32);

impl Figure {
    pub fn svg(&self) -> Result<String> {
        let header = if self.legend.is_empty() { 52 } else { 74 };
        let rows = self.panels.len().div_ceil(self.columns).max(1);
        let (width, height) = ((self.columns as u32 * self.size.0).max(480), header + rows as u32 * self.size.1);
        let (mut svg, units) = (String::new(), UNITS as u32);
        let root = SVGBackend::with_string(&mut svg, (width * units, height * units)).into_drawing_area();
        self.draw(&root, header * units, rows).context("cannot draw the plot")?;
        drop(root);
        let size = |units: u32| format!("width=\"{}\" height=\"{}\"", width * units, height * units);
        let sized = svg.replacen(&size(units), &format!("{} role=\"img\" stroke-linejoin=\"round\"", size(1)), 1);
        // Attributes that only restate the default are a third of the file.
        Ok(sized
            .replace(" stroke=\"none\" stroke-width=\"1\"", "")
            .replace(" stroke=\"none\"", "")
            .replace(" opacity=\"1\"", "")
            .replace("\" opacity=\"0.6\" fill", "\" fill-opacity=\"0.6\" fill"))
    }

    fn draw(&self, root: &Area, header: u32, rows: usize) -> Drawn {
        root.fill(&WHITE)?;
        let (top, body) = root.split_vertically(header);
        let room = root.dim_in_pixel().0 as i32 - 32 * UNITS;
        top.draw_text(&truncated(&self.title, characters(room, 15)), &style(15, HPos::Left), (16 * UNITS, 20 * UNITS))?;
        top.draw_text(
            &truncated(&self.caption, characters(room, SMALL)),
            &style(SMALL, HPos::Left).color(&RGBColor(90, 90, 90)),
            (16 * UNITS, 39 * UNITS),
        )?;
        let (mut x, y) = (16 * UNITS, 62 * UNITS);
        for (index, name) in self.legend.iter().enumerate() {
            self.stroke(&top, vec![(x, y), (x + 30 * UNITS, y)], Ink::Series(index), 2 * UNITS)?;
            top.draw_text(name, &style(NORMAL, HPos::Left), (x + 36 * UNITS, y))?;
            x += 54 * UNITS + text_width(name, NORMAL);
        }
        self.panels
            .iter()
            .zip(body.split_evenly((rows, self.columns)))
            .try_for_each(|(panel, area)| self.draw_panel(panel, &area))
    }

    fn draw_panel(&self, panel: &Panel, area: &Area) -> Drawn {
        let (width, height) = (area.dim_in_pixel().0 as i32, area.dim_in_pixel().1 as i32);
        let y_ticks = panel.y.ticks(if height > 250 * UNITS { 7 } else { 5 });
        let (top, right, bottom) = (30 * UNITS, 22 * UNITS, 46 * UNITS);
        let labels = y_ticks.iter().map(|tick| text_width(&tick.1, SMALL)).max().unwrap_or(0);
        let left = (labels + if panel.y.label.is_empty() { 22 * UNITS } else { 38 * UNITS }).max(66 * UNITS);
        let (across, up) = (width - left - right, height - top - bottom);
        // A label at the very end would hang over the edge.
        let mut x_ticks = panel.x.ticks_across(characters(across, SMALL));
        x_ticks.retain(|tick| {
            text_width(&tick.1, SMALL) / 2 < right + ((1.0 - panel.x.share(tick.0)) * f64::from(across)) as i32
        });
        let mut builder = ChartBuilder::on(area);
        builder.margin_top(top).margin_right(right).x_label_area_size(bottom).y_label_area_size(left);
        let mut chart = builder.build_cartesian_2d(Ticked(&panel.x, &x_ticks), Ticked(&panel.y, &y_ticks))?;
        let label = |ticks: &Ticks, value: &f64| {
            ticks.iter().find(|tick| tick.0 == *value).map_or_else(String::new, |tick| tick.1.clone())
        };
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(RGBColor(232, 232, 232).stroke_width(4))
            .axis_style(RGBColor(110, 110, 110).stroke_width(4))
            .set_all_tick_mark_size(4 * UNITS)
            .label_style(style(SMALL, HPos::Center))
            .x_label_formatter(&|value| label(&x_ticks, value))
            .y_label_formatter(&|value| label(&y_ticks, value))
            .draw()?;
        let (middle_x, middle_y) = (left + across / 2, top + up / 2);
        area.draw_text(
            &truncated(&panel.title, characters(across + right, NORMAL)),
            &style(NORMAL, HPos::Left),
            (left, 17 * UNITS),
        )?;
        area.draw_text(
            &truncated(&panel.x.label, characters(across, NORMAL)),
            &style(NORMAL, HPos::Center),
            (middle_x, height - 14 * UNITS),
        )?;
        let upright = style(NORMAL, HPos::Center).transform(FontTransform::Rotate270);
        area.draw_text(&truncated(&panel.y.label, characters(up, NORMAL)), &upright, (18 * UNITS, middle_y))?;
        self.draw_layers(panel, &chart.plotting_area().strip_coord_spec())
    }

    fn draw_layers(&self, panel: &Panel, area: &Area) -> Drawn {
        let (width, height) = (area.dim_in_pixel().0 as i32 - 1, area.dim_in_pixel().1 as i32 - 1);
        let at_share =
            |(x, y): Point| ((x * f64::from(width)).round() as i32, ((1.0 - y) * f64::from(height)).round() as i32);
        let at = |point: &Point| at_share(panel.shares(*point));
        let marked = panel
            .layers
            .iter()
            .filter_map(|layer| if let Layer::Label(point, _) = layer { Some(at(point)) } else { None });
        let mut taken: Vec<_> =
            marked.map(|(x, y)| (x - 4 * UNITS..x + 4 * UNITS, y - 4 * UNITS..y + 4 * UNITS)).collect();
        let mut dots = Vec::new();
        for layer in &panel.layers {
            match layer {
                Layer::Cloud(rows) => {
                    let marks = marks(panel, rows);
                    for (x, y, shade) in &marks.cells {
                        // Cells overlap a little, or a viewer would show the seams.
                        let (low, high) = (at_share((x.start, y.start)), at_share((x.end, y.end)));
                        area.draw(&Rectangle::new(
                            [(low.0 - 2, high.1 - 2), (high.0 + 2, low.1 + 2)],
                            shaded(*shade).filled(),
                        ))?;
                    }
                    let radius = if !marks.cells.is_empty() {
                        6
                    } else if marks.dots.len() > 300 {
                        9
                    } else {
                        13
                    };
                    dots = marks.dots.into_iter().map(at_share).collect();
                    dots.iter().try_for_each(|&dot| {
                        area.draw(&Circle::new(dot, radius, color(Ink::Data).mix(0.6).filled()))
                    })?;
                }
                Layer::Dots(points, ink) => {
                    points.iter().try_for_each(|point| area.draw(&Circle::new(at(point), 17, color(*ink).filled())))?
                }
                Layer::Line(points, ink) => self.stroke(
                    area,
                    points.iter().map(at).collect(),
                    *ink,
                    if *ink == Ink::Reference { UNITS } else { 9 },
                )?,
                Layer::Trace(points, ink) => {
                    let line = if points.len() > 150 {
                        color(*ink).mix(0.55).stroke_width(3)
                    } else {
                        color(*ink).stroke_width(6)
                    };
                    area.draw(&PathElement::new(points.iter().map(at).collect::<Vec<_>>(), line))?;
                }
                Layer::Band(edges, ink) => {
                    let [low, high] =
                        [0, 1].map(|side| edges.iter().map(|&(x, edges)| at(&(x, edges[side]))).collect::<Vec<_>>());
                    area.draw(&Polygon::new(
                        low.iter().chain(high.iter().rev()).copied().collect::<Vec<_>>(),
                        color(*ink).mix(0.08),
                    ))?;
                    [low, high].into_iter().try_for_each(|edge| self.stroke(area, edge, *ink, 6))?;
                }
                Layer::Label(point, text) => {
                    let (x, y) = at(point);
                    let place = place_label((x, y), text_width(text, SMALL), (width, height), &taken, &dots);
                    let (left, middle) = (place.0.start, place.1.start.midpoint(place.1.end));
                    if (middle - y).abs() > 10 * UNITS {
                        area.draw(&PathElement::new(
                            vec![(x, y), (x.clamp(left, place.0.end), y.clamp(place.1.start, place.1.end))],
                            SERIES[1].stroke_width(3),
                        ))?;
                    }
                    area.draw(&Circle::new((x, y), 15, SERIES[1].filled()))?;
                    area.draw(&Rectangle::new(
                        [(left, place.1.start), (place.0.end, place.1.end)],
                        WHITE.mix(0.7).filled(),
                    ))?;
                    area.draw_text(text, &style(SMALL, HPos::Left), (left, middle))?;
                    taken.push(place);
                }
            }
        }
        Ok(())
    }

    /// Series that share a panel differ in their dashes as well as their colour, for print in grey.
    fn stroke(&self, area: &Area, points: Vec<Pixel>, ink: Ink, width: i32) -> Drawn {
        let line = color(ink).stroke_width(width as u32);
        match ink {
            _ if points.len() < 2 => Ok(()),
            Ink::Reference => area.draw(&DashedPathElement::new(points, 4 * UNITS, 3 * UNITS, line)),
            Ink::Series(index @ 1..) if !self.legend.is_empty() && self.panels.len() == 1 => {
                area.draw(&DashedPathElement::new(points, [9, 3][(index - 1) % 2] * UNITS, 3 * UNITS, line))
            }
            _ => area.draw(&PathElement::new(points, line)),
        }
    }
}

type Bounds = (Range<i32>, Range<i32>);

/// The place near a point that stays inside the panel, clears other labels, and covers the fewest dots.
fn place_label((x, y): Pixel, length: i32, (width, height): Pixel, taken: &[Bounds], dots: &[Pixel]) -> Bounds {
    let (gap, line) = (6 * UNITS, (SMALL + 2) * UNITS);
    let places = [0, -1, 1, -2, 2, -3, 3]
        .into_iter()
        .flat_map(|lines: i32| [x + gap, x - gap - length].map(|left| (left, y - line / 2 + lines * line)));
    let cost = |(across, up): &Bounds| {
        let is_outside = across.start < 0 || across.end > width || up.start < -line / 2 || up.end > height;
        let clashes = taken.iter().any(|other| {
            across.start < other.0.end && other.0.start < across.end && up.start < other.1.end && other.1.start < up.end
        });
        let covered = dots.iter().filter(|dot| across.contains(&dot.0) && up.contains(&dot.1)).count() as i32;
        (is_outside, clashes, covered.min(3) * line + (up.start + line / 2 - y).abs() / 2)
    };
    places.map(|(left, top)| (left..left + length, top..top + line)).min_by_key(cost).unwrap_or((x..x, y..y))
}

fn color(ink: Ink) -> RGBColor {
    match ink {
        Ink::Data => RGBColor(38, 70, 100),
        Ink::Reference => RGBColor(60, 60, 60),
        Ink::Series(index) => SERIES[index % SERIES.len()],
    }
}

/// Greys that stay light enough for every series to show against them.
fn shaded(shade: usize) -> RGBColor {
    let grey = (226 - 66 * shade / (SHADES - 1)) as u8;
    RGBColor(grey, grey, grey)
}

fn style(points: i32, side: HPos) -> TextStyle<'static> {
    // plotters divides the size by this when it writes SVG.
    const EM: f64 = 1.24;
    (FONT, f64::from(points * UNITS) * EM).into_font().color(&TEXT).pos(Pos::new(side, VPos::Center))
}

/// The width of a digit of the font, which few strings exceed on average.
const ADVANCE: f64 = 0.62;

fn text_width(text: &str, points: i32) -> i32 {
    (text.width() as f64 * ADVANCE * f64::from(points * UNITS)) as i32
}

fn characters(room: i32, points: i32) -> usize {
    (f64::from(room) / (0.9 * ADVANCE * f64::from(points * UNITS))) as usize
}

/// An axis with the ticks that were chosen for it.
struct Ticked<'a>(&'a Axis, &'a Ticks);

impl Ranged for Ticked<'_> {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        start + (self.0.share(*value) * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        self.1.iter().map(|tick| tick.0).filter(|_| !hint.weight().allow_light_points()).collect()
    }

    fn range(&self) -> Range<f64> {
        self.0.extent.min..self.0.extent.max
    }
}
