//! M-estimation by iteratively reweighted least squares, with the conventions of statsmodels' `RLM`.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Fit, Work, exact_plane, least_squares};
use crate::diagnostic::{Error, Result};
use crate::numeric::{Series, vector};
use crate::table::{Batch, Origin, Sweep};

/// The median of |Z| for a standard normal Z.
const NORMAL_MAD: f64 = 0.674_489_750_196_081_7;
const MOST_STEPS: usize = 1000;
/// A scale under this share of the largest rounding error has collapsed to zero.
const COLLAPSED: f64 = 0.1;
/// How many of the most down-weighted rows are listed.
const LISTED: usize = 5;

/// How quickly a row loses weight as its residual grows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Norm {
    /// Rows beyond 1.345 scales lose weight gradually
    Huber,
    /// Rows beyond 4.685 scales lose all their weight
    Bisquare,
}

impl Norm {
    const HUBER: f64 = 1.345;
    const BISQUARE: f64 = 4.685;

    /// ψ(z)/z, for a residual of z scales.
    #[inline(always)]
    pub fn weight(self, z: f64) -> f64 {
        match self {
            Self::Huber => Self::HUBER / z.abs().max(Self::HUBER),
            Self::Bisquare => (1.0 - (z / Self::BISQUARE).powi(2)).max(0.0).powi(2),
        }
    }

    /// ψ′(z)
    #[inline(always)]
    fn slope(self, z: f64) -> f64 {
        let share = (z / Self::BISQUARE).powi(2);
        match self {
            Self::Huber => f64::from(z.abs() <= Self::HUBER),
            Self::Bisquare => (1.0 - share).max(0.0) * (1.0 - 5.0 * share.min(1.0)),
        }
    }
}

/// The share of its weight that a row keeps.
#[derive(Debug, Clone, Copy)]
pub struct RobustWeights {
    pub norm: Norm,
    /// The median absolute residual, scaled to estimate a normal standard deviation. Zero if most rows are fitted exactly.
    pub scale: f64,
    /// A residual up to this size is only rounding.
    tolerance: f64,
}

impl RobustWeights {
    #[inline(always)]
    pub fn of(self, residual: f64) -> f64 {
        if self.scale > 0.0 {
            self.norm.weight(residual / self.scale)
        } else {
            f64::from(residual.abs() <= self.tolerance)
        }
    }
}

pub struct Robust {
    pub weights: RobustWeights,
    pub steps: usize,
    /// What (XᵀX)⁻¹ is multiplied by to give Huber's H1 covariance.
    pub dispersion: f64,
    /// How many rows have under half weight.
    pub halved: usize,
    /// The rows with the largest residuals.
    pub outliers: Vec<(Origin, f64)>,
}

#[derive(Default)]
struct Sums {
    squares: f64,
    psi_squares: f64,
    slopes: f64,
    slope_squares: f64,
    halved: f64,
    outliers: Vec<(Origin, f64)>,
}

impl Sums {
    fn keep_largest(&mut self) {
        self.outliers.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        self.outliers.truncate(LISTED);
    }
}

impl Robust {
    /// Replaces the least-squares coefficients of `fit` with robust ones. Its basis stays, as H1 needs it.
    pub fn refit(fit: &mut Fit, norm: Norm) -> Result<Self> {
        let tolerance = exact_plane::tolerance(fit)?;
        let mut steps = 0;
        let mut scale = iterate(fit, Norm::Huber, tolerance, &mut steps);
        if exact_plane::find(fit, tolerance)? {
            scale = Ok(0.0);
        }
        let mut scale = scale?;
        if norm == Norm::Bisquare && scale > 0.0 {
            scale = iterate(fit, norm, tolerance, &mut steps)?;
        }
        if scale == 0.0 {
            exact_plane::settle(fit, tolerance)?;
        }
        let weights = RobustWeights { norm, scale, tolerance };
        let sums = final_sums(fit, weights)?;
        fit.solution.residual_squares = if scale == 0.0 && sums.halved == 0.0 { 0.0 } else { sums.squares };
        let (rows, rank) = (fit.sample.rows() as f64, fit.solution.rank() as f64);
        let slope = sums.slopes / rows;
        let correction = 1.0 + rank / rows * (sums.slope_squares / rows - slope * slope) / (slope * slope);
        let h1 = (correction / slope).powi(2) * sums.psi_squares / (rows - rank);
        let dispersion = if scale > 0.0 { h1 } else { f64::NAN };
        Ok(Self { weights, steps, dispersion, halved: sums.halved as usize, outliers: sums.outliers })
    }
}

/// Returns the scale, which is zero once it falls within `rounding`, and adds to `all_steps`.
fn iterate(fit: &mut Fit, norm: Norm, rounding: f64, all_steps: &mut usize) -> Result<f64> {
    let (sample, layout) = (fit.sample, fit.sample.layout());
    // In standard errors. Steps on long tables cost more, and each gains about a digit.
    let tolerance = (1e-10 * sample.rows() as f64).min(1e-4);
    let (mut change, mut last_size) = (Vec::new(), f64::INFINITY);
    for steps in 0..MOST_STEPS {
        let (scale, moved) = scale_and_movement(fit, &change)?;
        if fit.df_resid() == 0 || scale <= rounding * COLLAPSED {
            return Ok(0.0);
        }
        if steps > 0 {
            // Rounding can set a floor above the tolerance.
            let size = moved / scale;
            if size < tolerance || (size >= last_size && size < if steps > 50 { 0.01 } else { 1e-4 }) {
                return Ok(scale);
            }
            last_size = size;
        }
        let next = least_squares(&sample.table, layout, sample.response.magnification, &|batch, work| {
            fit.weighting.load(sample, batch, work);
            work.x.block.residuals(layout, &fit.solution.coefficients, &mut work.residuals);
            let per_scale = scale.recip();
            match norm {
                Norm::Huber => vector::map(&mut work.residuals, move |e| Norm::Huber.weight(e * per_scale).sqrt()),
                Norm::Bisquare => {
                    vector::map(&mut work.residuals, move |e| Norm::Bisquare.weight(e * per_scale).sqrt())
                }
            }
            work.x.block.scale_rows(&work.residuals);
            &work.x.block
        })?;
        if next.rank() < fit.solution.rank() {
            let cuts = sample.matrix.parameters(&next, 0.0);
            let lost =
                cuts.cuts().iter().map(|cut| cut.column).find(|&column| !fit.parameters.is_cut(column)).unwrap_or(0);
            let label = sample.matrix.labels(&sample.table.schema).swap_remove(lost);
            return Err(Error::data(format!("all the rows that determine {label} have lost their weight"))
                .help("use --norm huber, which never gives a row zero weight"));
        }
        change = next.coefficients.iter().zip(&fit.solution.coefficients).map(|(new, old)| new - old).collect();
        fit.solution.adopt_coefficients(next);
        *all_steps += 1;
    }
    Err(Error::data(format!("the robust fit did not converge in {MOST_STEPS} steps"))
        .help("try the other --norm, or fewer terms"))
}

/// The MAD scale of the residuals, and the length of the change that `change` made in the fitted values.
fn scale_and_movement(fit: &Fit, change: &[f64]) -> Result<(f64, f64)> {
    let (sample, mut movement) = (fit.sample, 0.0);
    let mut sizes = Series::new(&sample.table.runtime);
    let add = |(sizes, movement): &mut (Vec<f64>, f64), work: &mut Work, batch: &mut Batch| {
        fit.weighting.load_residuals(sample, &fit.solution.coefficients, batch, work);
        sizes.extend(work.residuals.iter().map(|e| e.abs()));
        if !change.is_empty() {
            work.x.block.combine(sample.layout(), change, 0.0, &mut work.spare);
            vector::multiply(&mut work.spare, &work.roots);
            *movement += vector::dot(&work.spare, &work.spare);
        }
        Ok(())
    };
    sample.table.fold(Sweep::named("scaling residuals"), Default::default, add, |(some, moved)| {
        movement += moved;
        sizes.extend(&some)
    })?;
    Ok((sizes.quantiles(&[0.5])?[0] / NORMAL_MAD, movement.sqrt()))
}

fn final_sums(fit: &Fit, weights: RobustWeights) -> Result<Sums> {
    let RobustWeights { norm, scale, tolerance } = weights;
    let add = |sums: &mut Sums, work: &mut Work, batch: &mut Batch| {
        fit.weighting.load_residuals(fit.sample, &fit.solution.coefficients, batch, work);
        let residuals = &work.residuals;
        sums.squares += vector::dot(residuals, residuals);
        sums.psi_squares += vector::sum_of(residuals, move |e| (e * weights.of(e)).powi(2));
        sums.slopes += vector::sum_of(residuals, move |e| norm.slope(e / scale));
        sums.slope_squares += vector::sum_of(residuals, move |e| norm.slope(e / scale).powi(2));
        sums.halved += vector::sum_of(residuals, move |e| f64::from(weights.of(e) < 0.5));
        let least = sums
            .outliers
            .get(LISTED - 1)
            .map_or(if scale > 0.0 { Norm::HUBER * scale } else { tolerance }, |last| last.1.abs());
        sums.outliers.extend(
            (0..residuals.len())
                .filter(|&row| residuals[row].abs() > least)
                .map(|row| (batch.origin(row), residuals[row])),
        );
        sums.keep_largest();
        Ok(())
    };
    fit.sample.table.reduce(Sweep::named("robust errors"), Sums::default, add, |all, some| {
        all.squares += some.squares;
        all.psi_squares += some.psi_squares;
        all.slopes += some.slopes;
        all.slope_squares += some.slope_squares;
        all.halved += some.halved;
        all.outliers.extend(some.outliers);
        all.keep_largest();
    })
}
