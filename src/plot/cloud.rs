//! Many rows as a bounded number of marks: shaded cells where they crowd, dots where they stand alone.

use std::ops::Range;

use super::figure::{Panel, Point};

/// Five panels of this many marks stay under a megabyte of SVG.
const MOST_MARKS: usize = 1600;
pub const SHADES: usize = 8;

#[derive(Default)]
pub struct Marks {
    /// In the panel's shares.
    pub dots: Vec<Point>,
    /// Each cell's extent across and up in the panel's shares, and its shade.
    pub cells: Vec<(Range<f64>, Range<f64>, usize)>,
}

pub fn marks(panel: &Panel, rows: &[(Point, f64)]) -> Marks {
    let rows: Vec<_> = rows
        .iter()
        .map(|&(point, weight)| (panel.shares(point), weight))
        .filter(|((x, y), _)| x.is_finite() && y.is_finite())
        .collect();
    if rows.len() <= MOST_MARKS {
        return Marks { dots: rows.into_iter().map(|row| row.0).collect(), cells: Vec::new() };
    }
    // The coarsest grid has few enough cells whatever the rows are.
    let mut grids = [(88, 62), (66, 46), (56, 39), (47, 33)].into_iter().map(|grid| binned(&rows, grid));
    grids.find(|marks| marks.dots.len() + marks.cells.len() <= MOST_MARKS).unwrap_or_default()
}

fn binned(rows: &[(Point, f64)], (across, up): (usize, usize)) -> Marks {
    let mut grid = vec![(0.0, 0, (0.0, 0.0)); across * up];
    for &(point, weight) in rows {
        let cell = &mut grid[((point.1 * up as f64) as usize).min(up - 1) * across
            + ((point.0 * across as f64) as usize).min(across - 1)];
        *cell = (cell.0 + weight, cell.1 + 1, point);
    }
    let most = grid.iter().map(|cell| cell.0).fold(8.0, f64::max);
    // The shade follows the logarithm of the count.
    let shade = |&(weight, ..): &(f64, usize, Point)| {
        (weight > 1.5).then(|| ((weight.ln() / most.ln() * SHADES as f64) as usize).min(SHADES - 1))
    };
    let mut marks = Marks {
        dots: grid.iter().filter(|cell| cell.1 > 0 && shade(cell).is_none()).map(|cell| cell.2).collect(),
        cells: Vec::new(),
    };
    for (level, cells) in grid.chunks(across).enumerate() {
        let mut start = 0;
        for run in cells.chunk_by(|a, b| shade(a) == shade(b)) {
            let span = |from: usize, to: usize, count: usize| from as f64 / count as f64..to as f64 / count as f64;
            marks.cells.extend(
                shade(&run[0]).map(|shade| (span(start, start + run.len(), across), span(level, level + 1, up), shade)),
            );
            start += run.len();
        }
    }
    marks
}

/// Whether some rows are drawn as shaded cells.
pub fn is_binned(rows: usize) -> bool {
    rows > MOST_MARKS
}
