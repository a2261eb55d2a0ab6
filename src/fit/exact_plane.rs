//! Finds a plane on which most rows lie exactly. It is the robust fit whatever the other rows are, but
//! iteration by itself only reaches it if those are few and none has much leverage.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::{Fit, Work, least_squares};
use crate::diagnostic::Result;
use crate::numeric::{Block, Solution, vector};
use crate::table::{Batch, Origin, Sweep};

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

/// The size up to which a weighted residual is only rounding.
pub fn tolerance(fit: &Fit) -> Result<f64> {
    let sample = fit.sample;
    let mut work = Work::default();
    fit.weighting.load(sample, &mut sample.table.glimpse()?, &mut work);
    // No outlier changes a median.
    let typical = |values: &[f64]| {
        let mut sizes: Vec<_> = values.iter().map(|value| value.abs()).filter(|&size| size > 0.0).collect();
        sizes.sort_unstable_by(f64::total_cmp);
        sizes.get(sizes.len() / 2).copied()
    };
    let response = typical(work.x.block.response()).unwrap_or_else(|| fit.solution.residual_squares.sqrt());
    let centre = sample.response.centre.abs() * typical(&work.roots).unwrap_or(1.0);
    Ok(ROUNDING * response + 8.0 * f64::EPSILON * centre)
}

/// Looks for a plane on which most rows lie to within `tolerance`. If there is one, `fit` takes its coefficients.
pub fn find(fit: &mut Fit, tolerance: f64) -> Result<bool> {
    let rows = fit.sample.rows();
    let rank = fit.solution.rank();
    // Any `rank` rows lie on a plane, so in a short table a bare majority shows nothing.
    let needed = (rows / 2 + 1).max(2 * rank).min((rows + rank).div_ceil(2));
    let Some(on_plane) = (rank <= MOST_COLUMNS).then(|| promising_rows(fit, tolerance)).transpose()?.flatten() else {
        return Ok(false);
    };
    let plane = refit(fit, |origin, _| on_plane.binary_search(&origin).is_ok())?;
    let count = |count: &mut f64, work: &mut Work, batch: &mut Batch| {
        fit.weighting.load_residuals(fit.sample, &plane.coefficients, batch, work);
        *count += vector::sum_of(&work.residuals, move |e| f64::from(e.abs() <= tolerance));
        Ok(())
    };
    let found = fit.sample.table.reduce(Sweep::named("checking a plane"), || 0.0, count, |all, some| *all += some)?;
    if found < needed as f64 {
        return Ok(false);
    }
    fit.solution.adopt_coefficients(plane);
    Ok(true)
}

/// Gives a `fit` that most rows lie on, to within `tolerance`, the coefficients of those rows alone.
pub fn settle(fit: &mut Fit, tolerance: f64) -> Result<()> {
    let plane = refit(fit, |_, residual| residual.abs() <= tolerance)?;
    fit.solution.adopt_coefficients(plane);
    Ok(())
}

/// The least-squares fit to the rows that `is_on_plane`, given their origin and present residual.
fn refit(fit: &Fit, is_on_plane: impl Fn(Origin, f64) -> bool + Sync) -> Result<Solution> {
    let sample = fit.sample;
    least_squares(&sample.table, sample.layout(), sample.response.magnification, &|batch, work| {
        fit.weighting.load(sample, batch, work);
        work.x.block.residuals(sample.layout(), &fit.solution.coefficients, &mut work.residuals);
        let typical = (fit.solution.squares[sample.layout().columns()] / sample.rows() as f64).sqrt();
        for (row, residual) in work.residuals.iter_mut().enumerate() {
            // However far off a row is, its pull stays negligible.
            let pull = NEGLIGIBLE_ROOT * (typical / residual.abs()).min(1.0).sqrt();
            *residual = if is_on_plane(batch.origin(row), *residual) { 1.0 } else { pull };
        }
        work.x.block.scale_rows(&work.residuals);
        &work.x.block
    })
}

/// The sampled rows, in order, that lie on the best of some planes through a few of them, if they are many.
fn promising_rows(fit: &Fit, tolerance: f64) -> Result<Option<Vec<Origin>>> {
    let sample = fit.sample;
    let rank = fit.solution.rank();
    let mut batch = sample.table.glimpse()?;
    let mut work = Work::default();
    fit.weighting.load(sample, &mut batch, &mut work);
    work.x.block.residuals(sample.layout(), &fit.solution.coefficients, &mut work.residuals);
    fit.solution.basis.written_out(sample.layout().columns()).transform(sample.layout(), &work.x.block, &mut work.q);
    let mut nearest_first: Vec<_> = (0..batch.rows()).collect();
    nearest_first.sort_by(|&a, &b| work.residuals[a].abs().total_cmp(&work.residuals[b].abs()));

    let mut search = Search::new(&work.q, work.x.block.response());
    let tries = (TRIES_PER_CHANCE << rank.min(16)).min(MOST_WORK / (rank * rank)).max(2);
    let mut best = Vec::new();
    for attempt in 0..tries {
        // The rows nearest to the present fit are likeliest to be on the plane, unless outliers have drawn it away.
        let pool = if attempt % 2 == 0 { batch.rows().div_ceil(2) } else { batch.rows() };
        let drawn = (0..if attempt == 0 { 0 } else { rank })
            .map(|draw| nearest_first[FixedState::with_seed(0).hash_one((attempt, draw)) as usize % pool]);
        search.pass_through(drawn.chain(nearest_first.iter().copied()));
        let on_plane = search.rows_on_plane(tolerance);
        if on_plane.len() > best.len() {
            best = on_plane;
        }
    }
    let is_promising = best.len() > rank && best.len() as f64 >= PROMISING * batch.rows() as f64;
    Ok(is_promising.then(|| best.into_iter().map(|row| batch.origin(row)).collect()))
}

/// Planes through chosen rows of a dense block.
struct Search<'a> {
    x: &'a Block,
    y: &'a [f64],
    coefficients: Vec<f64>,
    /// Orthonormal vectors, one after another, that span the rows passed through so far.
    directions: Vec<f64>,
    residuals: Vec<f64>,
}

impl<'a> Search<'a> {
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

    fn rows_on_plane(&mut self, tolerance: f64) -> Vec<usize> {
        /// A plane through so few rows is less accurate than one through all, so this first look is more lenient.
        const LENIENCE: f64 = 1e3;
        self.y.clone_into(&mut self.residuals);
        for (index, &coefficient) in self.coefficients.iter().enumerate() {
            vector::add_scaled(&mut self.residuals, -coefficient, self.x.dense.column(index));
        }
        (0..self.y.len()).filter(|&row| self.residuals[row].abs() <= LENIENCE * tolerance).collect()
    }
}
