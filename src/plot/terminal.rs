//! Draws a figure in braille dots, eight to a character.

use unicode_width::UnicodeWidthStr;

use super::figure::{Figure, Ink, Layer, Panel, Point};
use super::text::truncated;

/// Without colour, series are told apart by these.
const MARKERS: [char; 6] = ['o', '*', '+', 'x', '#', '@'];
/// The nearest of the 256 terminal colours to those of the SVG.
const COLORS: [u8; 6] = [32, 166, 36, 175, 214, 74];
/// Widths, in columns.
const NARROWEST_PANEL: usize = 39;
const NARROWEST_FIGURE: usize = 30;
const WIDEST_FIGURE: usize = 240;
/// The braille pattern with no dots. Each dot adds one bit to it.
const BLANK_BRAILLE: u32 = 0x2800;
/// A character with more of its eight dots set than this is a crowd.
const CROWDED_DOTS: u32 = 5;

/// One character of the canvas.
#[derive(Clone, Copy, Default)]
struct Glyph {
    dots: u8,
    /// Shown in place of the dots.
    letter: Option<char>,
    ink: Option<Ink>,
}

impl Glyph {
    fn character(&self) -> char {
        match self.letter {
            Some(letter) => letter,
            None if self.dots == 0 => ' ',
            None => char::from_u32(BLANK_BRAILLE + u32::from(self.dots)).unwrap_or(' '),
        }
    }
}

struct Canvas {
    cells: Vec<Glyph>,
    width: usize,
    height: usize,
}

impl Figure {
    /// Lines for a terminal that is `width` columns wide, with escape codes only if `has_color`.
    pub fn text(&self, width: usize, has_color: bool) -> String {
        let width = width.clamp(NARROWEST_FIGURE, WIDEST_FIGURE);
        let columns = (width / NARROWEST_PANEL).clamp(1, self.columns);
        let mut lines = vec![truncated(&self.title, width), truncated(&self.caption, width)];
        let uses_markers = self.panels.len() == 1;
        if !self.legend.is_empty() && (uses_markers || has_color) {
            for (index, name) in self.legend.iter().enumerate() {
                let symbol = if uses_markers { MARKERS[index % MARKERS.len()] } else { '⣿' };
                let sample = paint(&symbol.to_string().repeat(3), Some(Ink::Series(index)), has_color);
                lines.push(format!("{sample} {}", truncated(name, width - 4)));
            }
        }
        let panel_width = (width + 2) / columns - 2;
        let tallest = if uses_markers { 26 } else { 16 };
        // A character is taller than it is wide, so a panel of the same shape needs fewer lines.
        let usual = (panel_width * self.size.1 as usize / self.size.0 as usize * 2 / 5).clamp(8, tallest);
        for row in self.panels.chunks(columns) {
            let drawn: Vec<_> = row
                .iter()
                .map(|panel| draw(panel, panel_width, panel.y.name_count().unwrap_or(usual), uses_markers, has_color))
                .collect();
            lines.push(String::new());
            let blank = " ".repeat(panel_width);
            for line in 0..drawn.iter().map(Vec::len).max().unwrap_or(0) {
                let parts: Vec<_> = drawn.iter().map(|panel| panel.get(line).unwrap_or(&blank).as_str()).collect();
                lines.push(parts.join("  ").trim_end().to_owned());
            }
        }
        lines.join("\n") + "\n"
    }
}

/// Lines that are each `width` columns wide.
fn draw(panel: &Panel, width: usize, height: usize, uses_markers: bool, has_color: bool) -> Vec<String> {
    let y_ticks = panel.y.ticks(height / 2);
    let margin = y_ticks.iter().map(|tick| tick.1.width()).max().unwrap_or(0).min(width / 2);
    let mut canvas =
        Canvas { cells: vec![Glyph::default(); (width - margin - 1) * height], width: width - margin - 1, height };
    // Names get a line each, whatever the axis's padding is.
    let shares = |point: Point| match panel.y.name_count() {
        Some(count) => (panel.x.share(point.0), (1.0 + (point.1 - 0.45) / count as f64).clamp(0.0, 1.0)),
        None => panel.shares(point),
    };
    for layer in &panel.layers {
        canvas.add(layer, &shares, uses_markers);
    }
    let pad = |text: &str| {
        let text = truncated(text, width);
        format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
    };
    let mut lines = vec![pad(&panel.title), pad(&panel.y.label)];
    for (row, cells) in canvas.cells.chunks(canvas.width).enumerate() {
        let tick = y_ticks
            .iter()
            .find(|tick| canvas.dot(shares((panel.x.extent.min, tick.0))).is_some_and(|dot| dot.1 / 4 == row));
        let label = tick.map_or_else(String::new, |tick| truncated(&tick.1, margin));
        let body: String = cells
            .chunk_by(|a, b| a.ink == b.ink)
            .map(|run| paint(&run.iter().map(Glyph::character).collect::<String>(), run[0].ink, has_color))
            .collect();
        let indent = " ".repeat(margin.saturating_sub(label.width()));
        let edge = if tick.is_some() { '┤' } else { '│' };
        lines.push(format!("{indent}{label}{edge}{body}"));
    }
    let (rule, labels) = x_axis(panel, &canvas, margin, width);
    let centred = " ".repeat(margin + 1 + canvas.width.saturating_sub(panel.x.label.width()) / 2) + &panel.x.label;
    lines.extend([format!("{}└{rule}", " ".repeat(margin)), pad(&labels), pad(&centred)]);
    lines
}

/// The rule under the canvas, and the line of its labels, which starts at the edge of the panel.
fn x_axis(panel: &Panel, canvas: &Canvas, margin: usize, width: usize) -> (String, String) {
    let mut rule = vec!['─'; canvas.width];
    let mut labels = String::new();
    for (value, label) in panel.x.ticks_across(canvas.width) {
        let Some((dot, _)) = canvas.dot((panel.x.share(value), 0.0)) else { continue };
        let start = (margin + 1 + dot / 2).saturating_sub(label.len() / 2).min(width.saturating_sub(label.len()));
        if start > labels.len() || labels.is_empty() {
            rule[dot / 2] = '┬';
            labels = format!("{labels:start$}{label}");
        }
    }
    (String::from_iter(rule), labels)
}

fn paint(text: &str, ink: Option<Ink>, has_color: bool) -> String {
    match ink {
        Some(Ink::Series(index)) if has_color => format!("\x1b[38;5;{}m{text}\x1b[0m", COLORS[index % COLORS.len()]),
        Some(Ink::Reference) if has_color => format!("\x1b[2m{text}\x1b[0m"),
        _ => text.to_owned(),
    }
}

impl Canvas {
    /// The column and row of the dot at these shares, counted from the top left.
    fn dot(&self, (x, y): Point) -> Option<(usize, usize)> {
        let along = |share: f64, dots: usize| {
            (0.0..=1.0).contains(&share).then(|| ((share * dots as f64) as usize).min(dots - 1))
        };
        Some((along(x, 2 * self.width)?, along(1.0 - y, 4 * self.height)?))
    }

    fn mark(&mut self, shares: Point, letter: Option<char>, ink: Ink) {
        const BITS: [[u8; 4]; 2] = [[0x01, 0x02, 0x04, 0x40], [0x08, 0x10, 0x20, 0x80]];
        let Some((x, y)) = self.dot(shares) else { return };
        let cell = &mut self.cells[y / 4 * self.width + x / 2];
        // A line would be lost in a crowd of dots, so it cuts a path through them.
        if ink != Ink::Data && cell.ink == Some(Ink::Data) && cell.dots.count_ones() > CROWDED_DOTS {
            *cell = Glyph::default();
        }
        match letter {
            // A reference line hides nothing else.
            Some(_) if ink == Ink::Reference && cell.ink.is_some() => return,
            Some(_) => cell.letter = letter,
            None => {
                cell.dots |= BITS[x % 2][y % 4];
                if cell.ink == Some(Ink::Reference) {
                    cell.letter = None;
                }
            }
        }
        cell.ink = Some(ink);
    }

    /// Marks every `spacing`-th dot along the points.
    fn line(&mut self, points: impl Iterator<Item = Point>, letter: Option<char>, ink: Ink, spacing: usize) {
        let points: Vec<_> = points.collect();
        let mut passed = 0.0;
        for pair in points.windows(2) {
            let across = pair[1].0 - pair[0].0;
            let up = pair[1].1 - pair[0].1;
            let length = (across * 2.0 * self.width as f64).abs().max((up * 4.0 * self.height as f64).abs());
            while passed <= length {
                let share = if length > 0.0 { passed / length } else { 0.0 };
                self.mark((pair[0].0 + share * across, pair[0].1 + share * up), letter, ink);
                passed += spacing as f64;
            }
            passed -= length;
        }
    }

    fn add(&mut self, layer: &Layer, shares: &dyn Fn(Point) -> Point, uses_markers: bool) {
        let marker = |ink: Ink| match ink {
            Ink::Series(index) if uses_markers => Some(MARKERS[index % MARKERS.len()]),
            _ => None,
        };
        match layer {
            Layer::Cloud(rows) => rows.iter().for_each(|row| self.mark(shares(row.0), None, Ink::Data)),
            Layer::Dots(points, ink) => points.iter().for_each(|&point| self.mark(shares(point), Some('●'), *ink)),
            Layer::Line(points, ink) => {
                let letter = match (ink, &points[..]) {
                    (Ink::Reference, [a, b]) if a.0 == b.0 => Some('┆'),
                    (Ink::Reference, [a, b]) if a.1 == b.1 => Some('╌'),
                    (Ink::Reference, _) => Some('/'),
                    (_, [a, b]) if a.1 == b.1 => Some('─'),
                    _ => marker(*ink),
                };
                let spacing = if letter == Some('/') { 4 } else { 1 };
                self.line(points.iter().copied().map(shares), letter, *ink, spacing);
            }
            Layer::Trace(points, ink) => self.line(points.iter().copied().map(shares), None, *ink, 1),
            Layer::Band(edges, ink) => {
                let spacing = if uses_markers { 8 } else { 3 };
                for side in 0..2 {
                    let edge = edges.iter().map(|&(x, edges)| shares((x, edges[side])));
                    self.line(edge, marker(*ink), *ink, spacing);
                }
            }
            Layer::Bars(bars, ink) => {
                for &(x, ends) in bars {
                    self.line(ends.into_iter().map(|y| shares((x, y))), None, *ink, 1);
                }
            }
            Layer::Label(point, text) => {
                self.mark(shares(*point), Some('●'), Ink::Series(1));
                self.label(shares(*point), text.trim_start_matches("line "));
            }
        }
    }

    fn label(&mut self, shares: Point, text: &str) {
        let Some((x, y)) = self.dot(shares).map(|(x, y)| (x / 2, y / 4)) else { return };
        let rows = [Some(y), y.checked_sub(1), Some(y + 1)].into_iter().flatten().filter(|&row| row < self.height);
        let to_the_right = (x + 1 + text.len() <= self.width).then_some(x + 1);
        let to_the_left = x.checked_sub(text.len());
        let columns = [to_the_right, to_the_left];
        let mut starts = rows
            .flat_map(|row| columns.into_iter().flatten().map(move |column| (row, column)))
            .map(|(row, column)| row * self.width + column);
        let is_free = |&start: &usize| {
            self.cells[start.saturating_sub(1)..self.cells.len().min(start + text.len() + 1)]
                .iter()
                .all(|cell| !cell.letter.is_some_and(|c| c.is_ascii_alphanumeric()))
        };
        if let Some(start) = starts.find(is_free) {
            for (cell, letter) in self.cells[start..].iter_mut().zip(text.chars()) {
                cell.letter = Some(letter);
                cell.ink = Some(Ink::Series(1));
            }
        }
    }
}
