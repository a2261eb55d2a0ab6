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
use super::cloud::{CloudMarks, SHADES, marks};
use super::figure::{Figure, Ink, Layer, Panel, Point};
use super::text::truncated;
use crate::diagnostic::Result;

/// plotters places things on whole units, so there are several to a point.
const UNITS: i32 = 5;
const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
const SMALL: i32 = 11;
const NORMAL: i32 = 12;
const LARGE: i32 = 15;
/// In points. A panel taller than this has room for more ticks.
const TALL_PANEL: i32 = 250;
/// More dots than this are drawn smaller, and a trace of more points fainter, so that they hide less of each other.
const MANY_DOTS: usize = 300;
const LONG_TRACE: usize = 150;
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
    /// The text of an SVG file.
    pub fn svg(&self) -> Result<String> {
        let header = if self.legend.is_empty() { 52 } else { 74 };
        let rows = self.panels.len().div_ceil(self.columns).max(1);
        let width = (self.columns as u32 * self.size.0).max(480);
        let height = header + rows as u32 * self.size.1;
        let mut svg = String::new();
        let units = UNITS as u32;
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
        top.draw_text(
            &truncated(&self.title, characters(room, LARGE)),
            &style(LARGE, HPos::Left),
            (16 * UNITS, 20 * UNITS),
        )?;
        top.draw_text(
            &truncated(&self.caption, characters(room, SMALL)),
            &style(SMALL, HPos::Left).color(&RGBColor(90, 90, 90)),
            (16 * UNITS, 39 * UNITS),
        )?;
        let mut x = 16 * UNITS;
        let y = 62 * UNITS;
        for (index, name) in self.legend.iter().enumerate() {
            self.stroke(&top, vec![(x, y), (x + 30 * UNITS, y)], Ink::Series(index), 2 * UNITS)?;
            top.draw_text(name, &style(NORMAL, HPos::Left), (x + 36 * UNITS, y))?;
            x += 54 * UNITS + text_width(name, NORMAL);
        }
        for (panel, area) in self.panels.iter().zip(body.split_evenly((rows, self.columns))) {
            self.draw_panel(panel, &area)?;
        }
        Ok(())
    }

    fn draw_panel(&self, panel: &Panel, area: &Area) -> Drawn {
        let width = area.dim_in_pixel().0 as i32;
        let height = area.dim_in_pixel().1 as i32;
        let y_ticks = panel.y.ticks(if height > TALL_PANEL * UNITS { 7 } else { 5 });
        let top = 30 * UNITS;
        let right = 22 * UNITS;
        let bottom = 46 * UNITS;
        let labels = y_ticks.iter().map(|tick| text_width(&tick.1, SMALL)).max().unwrap_or(0);
        let beside_labels = if panel.y.label.is_empty() { 22 * UNITS } else { 38 * UNITS };
        let left = (labels + beside_labels).max(66 * UNITS);
        let across = width - left - right;
        let up = height - top - bottom;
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
        let middle_x = left + across / 2;
        let middle_y = top + up / 2;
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
        let at = |point: &Point| pixel(area, panel.shares(*point));
        // Labels keep clear of the marked points and of each other, and cover as few dots as they can.
        let mut taken = Vec::new();
        for layer in &panel.layers {
            if let Layer::Label(point, _) = layer {
                let (x, y) = at(point);
                taken.push((x - 4 * UNITS..x + 4 * UNITS, y - 4 * UNITS..y + 4 * UNITS));
            }
        }
        let mut dots = Vec::new();
        let mut is_crowded = false;
        for layer in &panel.layers {
            match layer {
                Layer::Cloud(rows) => {
                    let marks = marks(panel, rows);
                    draw_cloud(area, &marks)?;
                    is_crowded = !marks.cells.is_empty();
                    dots = marks.dots.into_iter().map(|dot| pixel(area, dot)).collect();
                }
                Layer::Dots(points, ink) => {
                    for point in points {
                        area.draw(&Circle::new(at(point), 17, color(*ink).filled()))?;
                    }
                }
                Layer::Line(points, ink) => {
                    let width = if *ink == Ink::Reference { UNITS } else { 9 };
                    let pixels: Vec<_> = points.iter().map(at).collect();
                    // A pale edge keeps the line apart from a dark crowd.
                    if is_crowded && pixels.len() > 1 {
                        area.draw(&PathElement::new(pixels.clone(), WHITE.mix(0.8).stroke_width(width as u32 + 8)))?;
                    }
                    self.stroke(area, pixels, *ink, width)?;
                }
                Layer::Trace(points, ink) => {
                    let line = if points.len() > LONG_TRACE {
                        color(*ink).mix(0.55).stroke_width(3)
                    } else {
                        color(*ink).stroke_width(6)
                    };
                    area.draw(&PathElement::new(points.iter().map(at).collect::<Vec<_>>(), line))?;
                }
                Layer::Band(edges, ink) => {
                    let [low, high] =
                        [0, 1].map(|side| edges.iter().map(|&(x, edges)| at(&(x, edges[side]))).collect::<Vec<_>>());
                    let outline: Vec<_> = low.iter().chain(high.iter().rev()).copied().collect();
                    area.draw(&Polygon::new(outline, color(*ink).mix(0.08)))?;
                    self.stroke(area, low, *ink, 6)?;
                    self.stroke(area, high, *ink, 6)?;
                }
                Layer::Bars(bars, ink) => {
                    for &(x, ends) in bars {
                        let bar = ends.map(|y| at(&(x, y))).to_vec();
                        area.draw(&PathElement::new(bar, color(*ink).mix(0.7).stroke_width(UNITS as u32)))?;
                    }
                }
                Layer::Label(point, text) => {
                    let place = place_label(at(point), text_width(text, SMALL), last_pixel(area), &taken, &dots);
                    draw_label(area, at(point), text, &place)?;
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

/// The bottom right corner.
fn last_pixel(area: &Area) -> Pixel {
    let (width, height) = area.dim_in_pixel();
    (width as i32 - 1, height as i32 - 1)
}

/// The pixel at these shares of the way across and up.
fn pixel(area: &Area, (x, y): Point) -> Pixel {
    let (width, height) = last_pixel(area);
    ((x * f64::from(width)).round() as i32, ((1.0 - y) * f64::from(height)).round() as i32)
}

fn draw_cloud(area: &Area, marks: &CloudMarks) -> Drawn {
    /// Cells overlap a little, or a viewer would show the seams.
    const OVERLAP: i32 = 2;
    for (x, y, shade) in &marks.cells {
        let (left, bottom) = pixel(area, (x.start, y.start));
        let (right, top) = pixel(area, (x.end, y.end));
        let corners = [(left - OVERLAP, top - OVERLAP), (right + OVERLAP, bottom + OVERLAP)];
        area.draw(&Rectangle::new(corners, shaded(*shade).filled()))?;
    }
    let radius = if !marks.cells.is_empty() {
        6
    } else if marks.dots.len() > MANY_DOTS {
        9
    } else {
        13
    };
    for &dot in &marks.dots {
        area.draw(&Circle::new(pixel(area, dot), radius, color(Ink::Data).mix(0.6).filled()))?;
    }
    Ok(())
}

/// A box: its extent across, then down.
type Bounds = (Range<i32>, Range<i32>);

/// Marks a point, and writes `text` in its box.
fn draw_label(area: &Area, (x, y): Pixel, text: &str, (across, down): &Bounds) -> Drawn {
    /// A label further above or below its point than this is joined to it by a line.
    const FAR: i32 = 10 * UNITS;
    let middle = down.start.midpoint(down.end);
    if (middle - y).abs() > FAR {
        let nearest = (x.clamp(across.start, across.end), y.clamp(down.start, down.end));
        area.draw(&PathElement::new(vec![(x, y), nearest], SERIES[1].stroke_width(3)))?;
    }
    area.draw(&Circle::new((x, y), 15, SERIES[1].filled()))?;
    area.draw(&Rectangle::new([(across.start, down.start), (across.end, down.end)], WHITE.mix(0.7).filled()))?;
    area.draw_text(text, &style(SMALL, HPos::Left), (across.start, middle))
}

/// The place near a point that stays inside the panel, clears other labels, and covers the fewest dots.
fn place_label((x, y): Pixel, length: i32, (width, height): Pixel, taken: &[Bounds], dots: &[Pixel]) -> Bounds {
    let gap = 6 * UNITS;
    let line = (SMALL + 2) * UNITS;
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

/// From the colour of a single dot on white to a darker one, so that a crowd is never paler than a row alone.
fn shaded(shade: usize) -> RGBColor {
    const LIGHTEST: [f64; 3] = [125.0, 144.0, 162.0];
    const DARKEST: [f64; 3] = [24.0, 42.0, 62.0];
    let way = shade as f64 / (SHADES - 1) as f64;
    let [red, green, blue] = [0, 1, 2].map(|part| (LIGHTEST[part] + way * (DARKEST[part] - LIGHTEST[part])) as u8);
    RGBColor(red, green, blue)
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
        if hint.weight().allow_light_points() {
            return Vec::new();
        }
        self.1.iter().map(|tick| tick.0).collect()
    }

    fn range(&self) -> Range<f64> {
        self.0.extent.min..self.0.extent.max
    }
}
