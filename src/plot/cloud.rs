//! Many rows as a bounded number of marks: shaded cells where they crowd, dots where they stand alone.

use std::ops::Range;

use super::figure::{Panel, Point};

/// Five panels of this many marks stay under a megabyte of SVG.
const MOST_MARKS: usize = 1600;
/// How many shades a cell can have.
pub const SHADES: usize = 8;
/// Cells across and up, finest first. The coarsest grid has few enough cells whatever the rows are.
const GRIDS: [(usize, usize); 4] = [(88, 62), (66, 46), (56, 39), (47, 33)];
/// A cell that stands for more rows than this is shaded, and any other is a dot.
const CROWD: f64 = 1.5;
/// The darkest shade stands for at least this many rows.
const LEAST_DARKEST: f64 = 8.0;

/// What is drawn for a cloud of rows.
#[derive(Default)]
pub struct CloudMarks {
    /// In the panel's shares.
    pub dots: Vec<Point>,
    /// Each cell's extent across and up in the panel's shares, and its shade.
    pub cells: Vec<(Range<f64>, Range<f64>, usize)>,
}

/// Each of `rows` comes with the number of rows that it stands for. Points that are not finite are left out.
pub fn marks(panel: &Panel, rows: &[(Point, f64)]) -> CloudMarks {
    let rows: Vec<_> = rows
        .iter()
        .map(|&(point, weight)| (panel.shares(point), weight))
        .filter(|((x, y), _)| x.is_finite() && y.is_finite())
        .collect();
    if rows.len() <= MOST_MARKS {
        return CloudMarks { dots: rows.into_iter().map(|row| row.0).collect(), cells: Vec::new() };
    }
    let mut grids = GRIDS.into_iter().map(|grid| binned(&rows, grid));
    grids.find(|marks| marks.dots.len() + marks.cells.len() <= MOST_MARKS).unwrap_or_default()
}

/// The rows in one cell of a grid.
#[derive(Clone, Copy, Default)]
struct Bin {
    weight: f64,
    last_point: Option<Point>,
}

fn binned(rows: &[(Point, f64)], (across, up): (usize, usize)) -> CloudMarks {
    let place = |share: f64, count: usize| ((share * count as f64) as usize).min(count - 1);
    let mut grid = vec![Bin::default(); across * up];
    for &(point, weight) in rows {
        let bin = &mut grid[place(point.1, up) * across + place(point.0, across)];
        bin.weight += weight;
        bin.last_point = Some(point);
    }
    let most = grid.iter().map(|bin| bin.weight).fold(LEAST_DARKEST, f64::max);
    // The shade follows the logarithm of the count.
    let shade = |bin: &Bin| {
        (bin.weight > CROWD).then(|| ((bin.weight.ln() / most.ln() * SHADES as f64) as usize).min(SHADES - 1))
    };
    let dots = grid.iter().filter(|bin| shade(bin).is_none()).filter_map(|bin| bin.last_point).collect();
    let span = |from: usize, to: usize, count: usize| from as f64 / count as f64..to as f64 / count as f64;
    let mut cells = Vec::new();
    for (level, bins) in grid.chunks(across).enumerate() {
        let mut start = 0;
        for run in bins.chunk_by(|a, b| shade(a) == shade(b)) {
            if let Some(shade) = shade(&run[0]) {
                cells.push((span(start, start + run.len(), across), span(level, level + 1, up), shade));
            }
            start += run.len();
        }
    }
    CloudMarks { dots, cells }
}

/// Whether some rows are drawn as shaded cells.
pub fn is_binned(rows: usize) -> bool {
    rows > MOST_MARKS
}
