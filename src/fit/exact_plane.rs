//! Finds a plane on which most rows lie exactly. It is the robust fit whatever the other rows are, but
//! iteration by itself only reaches it if those are few and none has much leverage.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::{Estimate, Loader, Roots};
use crate::diagnostic::Result;
use crate::numeric::{Block, Solution, vector};
use crate::table::{Batch, Origin, Pass};

/// A residual is rounding up to this share of an ordinary row's response.
const ROUNDING: f64 = 1e-12;
/// Planes are tried through a sample of a few hundred rows, which cannot settle more coefficients than this.
const MOST_COLUMNS: usize = 64;
/// With half of the rows on the plane, p random ones all are once in 2ᵖ tries. So many tries miss it once in 160,000.
const TRIES_PER_CHANCE: usize = 12;
/// No more than about this many products are spent on the tries.
const MOST_WORK: usize = 60_000;
/// A plane with this share of the sample on it is worth a pass over all the rows.
const PROMISING: f64 = 0.35;
/// The root of the weight of a row that is off the plane. It leaves such rows a say only where no other has one.
const NEGLIGIBLE_ROOT: f64 = 1e-10;

/// The size up to which a weighted residual is only rounding. `start` is the least-squares fit.
pub fn rounding(start: &Estimate) -> Result<f64> {
    let sample = &start.sample;
    let mut loader = Loader::default();
    let rows = loader.weighted_rows(start.regression(), &sample.table.spot_sample()?);
    // No outlier changes a median.
    let typical = |values: &[f64]| {
        let mut sizes: Vec<_> = values.iter().map(|value| value.abs()).filter(|&size| size > 0.0).collect();
        sizes.sort_unstable_by(f64::total_cmp);
        sizes.get(sizes.len() / 2).copied()
    };
    let response = typical(rows.x.response()).unwrap_or_else(|| start.solution.residual_squares.sqrt());
    let root = if let Roots::Each(roots) = rows.roots { typical(roots).unwrap_or(1.0) } else { 1.0 };
    let centre = sample.response.centre.abs() * root;
    Ok(ROUNDING * response + 8.0 * f64::EPSILON * centre)
}

/// A plane on which most rows lie to within `rounding`, if there is one. The search begins near `coefficients`.
pub fn find(start: &Estimate, coefficients: &[f64], rounding: f64) -> Result<Option<Solution>> {
    let rows = start.observations();
    let rank = start.rank();
    if rank > MOST_COLUMNS {
        return Ok(None);
    }
    let Some(on_plane) = promising_rows(start, coefficients, rounding)? else { return Ok(None) };
    let plane = refit(start, coefficients, |origin, _| on_plane.binary_search(&origin).is_ok())?;
    let count = |count: &mut f64, loader: &mut Loader, batch: &Batch| {
        let (_, residuals) = loader.rows_and_residuals(start.regression(), &plane.coefficients, batch);
        *count += batch.frequencies().sum_of(residuals, move |e| f64::from(e.abs() <= rounding));
        Ok(())
    };
    let found = start.sample.table.reduce(Pass::named("checking a plane"), || 0.0, count, |all, some| *all += some)?;
    // Any `rank` rows lie on a plane, so in a short table a bare majority shows nothing.
    let needed = (rows / 2 + 1).max(2 * rank).min((rows + rank).div_ceil(2));
    Ok((found >= needed as f64).then_some(plane))
}

/// The fit to just those rows that lie on the plane of `coefficients`, to within `rounding`.
pub fn settle(start: &Estimate, coefficients: &[f64], rounding: f64) -> Result<Solution> {
    refit(start, coefficients, |_, residual| residual.abs() <= rounding)
}

/// The least-squares fit to the rows that `is_on_plane`, given their origin and their residual under `coefficients`.
/// The other rows only settle what those leave open.
fn refit(start: &Estimate, coefficients: &[f64], is_on_plane: impl Fn(Origin, f64) -> bool + Sync) -> Result<Solution> {
    let typical_response = (start.solution.squares[coefficients.len()] / start.observations() as f64).sqrt();
    let solve = |root_off_plane: f64| {
        start.regression().solve_reweighted(&start.sample.table, coefficients, |batch, residuals| {
            for (row, residual) in residuals.iter_mut().enumerate() {
                // However far off a row is, its pull stays negligible.
                let pull = root_off_plane * (typical_response / residual.abs()).min(1.0).sqrt();
                *residual = if is_on_plane(batch.origin(row), *residual) { 1.0 } else { pull };
            }
        })
    };
    let alone = solve(0.0)?;
    if alone.rank() == start.rank() { Ok(alone) } else { solve(NEGLIGIBLE_ROOT) }
}

/// The sampled rows, in order, that lie on the best of some planes through a few of them, if they are many.
fn promising_rows(start: &Estimate, coefficients: &[f64], rounding: f64) -> Result<Option<Vec<Origin>>> {
    let layout = start.sample.layout();
    let rank = start.rank();
    let batch = start.sample.table.spot_sample()?;
    let mut loader = Loader::default();
    let (rows, residuals) = loader.weighted_rows_and_residuals(start.regression(), coefficients, &batch);
    let mut coordinates = Block::default();
    start.solution.basis.written_out(layout.columns()).transform(layout, rows.x, &mut coordinates);
    let mut nearest_first: Vec<_> = (0..batch.rows()).collect();
    nearest_first.sort_by(|&a, &b| residuals[a].abs().total_cmp(&residuals[b].abs()));

    let mut search = PlaneSearch::new(&coordinates, rows.x.response());
    let tries = (TRIES_PER_CHANCE << rank.min(16)).min(MOST_WORK / (rank * rank)).max(2);
    let observations = |rows: &[usize]| rows.iter().map(|&row| batch.frequencies().of(row)).sum::<f64>();
    let mut best = Vec::new();
    for attempt in 0..tries {
        // The rows nearest to the present fit are likeliest to be on the plane, unless outliers have drawn it away.
        let pool = if attempt % 2 == 0 { batch.rows().div_ceil(2) } else { batch.rows() };
        let drawn = (0..if attempt == 0 { 0 } else { rank })
            .map(|draw| nearest_first[FixedState::with_seed(0).hash_one((attempt, draw)) as usize % pool]);
        search.pass_through(drawn.chain(nearest_first.iter().copied()));
        let on_plane = search.rows_on_plane(rounding);
        if observations(&on_plane) > observations(&best) {
            best = on_plane;
        }
    }
    let found = observations(&best);
    let is_promising = found > rank as f64 && found >= PROMISING * batch.frequencies().total(batch.rows());
    Ok(is_promising.then(|| best.into_iter().map(|row| batch.origin(row)).collect()))
}

/// Planes through chosen rows of a dense block.
struct PlaneSearch<'a> {
    x: &'a Block,
    y: &'a [f64],
    coefficients: Vec<f64>,
    /// Orthonormal vectors, one after another, that span the rows passed through so far.
    directions: Vec<f64>,
    residuals: Vec<f64>,
}

impl<'a> PlaneSearch<'a> {
    fn new(x: &'a Block, y: &'a [f64]) -> Self {
        Self { x, y, coefficients: vec![0.0; x.dense.count()], directions: Vec::new(), residuals: Vec::new() }
    }

    /// Makes the plane pass through as many of the first `rows` as it can, skipping those that add no direction.
    fn pass_through(&mut self, rows: impl Iterator<Item = usize>) {
        /// A row adds a direction if more than this share of its squared length is new.
        const NEW: f64 = 1e-10;
        let width = self.coefficients.len();
        self.coefficients.fill(0.0);
        self.directions.clear();
        let mut x = vec![0.0; width];
        for row in rows {
            x.iter_mut().enumerate().for_each(|(index, value)| *value = self.x.dense.column(index)[row]);
            let residual = self.y[row] - vector::dot(&x, &self.coefficients);
            let whole = vector::dot(&x, &x);
            for direction in self.directions.chunks(width) {
                let overlap = vector::dot(&x, direction);
                vector::add_scaled(&mut x, -overlap, direction);
            }
            let new = vector::dot(&x, &x);
            if new > NEW * whole {
                // A step along the new direction leaves the earlier rows on the plane.
                vector::add_scaled(&mut self.coefficients, residual / new, &x);
                self.directions.extend(x.iter().map(|value| value / new.sqrt()));
            }
            if self.directions.len() == width * width {
                return;
            }
        }
    }

    fn rows_on_plane(&mut self, rounding: f64) -> Vec<usize> {
        /// A plane through so few rows is less accurate than one through all, so this first look is more lenient.
        const LENIENCE: f64 = 1e3;
        self.y.clone_into(&mut self.residuals);
        for (index, &coefficient) in self.coefficients.iter().enumerate() {
            vector::add_scaled(&mut self.residuals, -coefficient, self.x.dense.column(index));
        }
        (0..self.y.len()).filter(|&row| self.residuals[row].abs() <= LENIENCE * rounding).collect()
    }
}
