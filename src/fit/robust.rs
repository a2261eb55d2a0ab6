//! M-estimation by iteratively reweighted least squares, with the conventions of statsmodels' `RLM`.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Fit, Work, least_squares};
use crate::diagnostic::{Error, Result};
use crate::numeric::{Series, vector};
use crate::table::{Batch, Origin, Sweep};

/// The median of |Z| for a standard normal Z.
const NORMAL_MAD: f64 = 0.674_489_750_196_081_7;
const MOST_STEPS: usize = 1000;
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

pub struct Robust {
    pub norm: Norm,
    /// The median absolute residual, scaled to estimate a normal standard deviation.
    pub scale: f64,
    pub steps: usize,
    /// What (XᵀX)⁻¹ is multiplied by to give Huber's H1 covariance.
    pub dispersion: f64,
    /// How many rows have under half weight.
    pub halved: usize,
    /// The rows with the largest residuals, in scales.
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
        let (mut scale, mut steps) = iterate(fit, Norm::Huber)?;
        if norm == Norm::Bisquare {
            let (last_scale, more_steps) = iterate(fit, norm)?;
            (scale, steps) = (last_scale, steps + more_steps);
        }
        let sums = final_sums(fit, norm, scale)?;
        fit.solution.residual_squares = sums.squares * scale * scale;
        let (rows, rank) = (fit.sample.rows() as f64, fit.solution.rank() as f64);
        let slope = sums.slopes / rows;
        let correction = 1.0 + rank / rows * (sums.slope_squares / rows - slope * slope) / (slope * slope);
        let dispersion = (correction * scale / slope).powi(2) * sums.psi_squares / (rows - rank);
        Ok(Self { norm, scale, steps, dispersion, halved: sums.halved as usize, outliers: sums.outliers })
    }
}

/// Returns the scale and the number of steps.
fn iterate(fit: &mut Fit, norm: Norm) -> Result<(f64, usize)> {
    let (sample, layout) = (fit.sample, fit.sample.layout());
    // In standard errors. Steps on long tables cost more, and each gains about a digit.
    let tolerance = (1e-10 * sample.rows() as f64).min(1e-4);
    let rounding = 1e-13 * typical_response(fit)?;
    let (mut change, mut last_size) = (Vec::new(), f64::INFINITY);
    for steps in 0..MOST_STEPS {
        let (scale, moved) = scale_and_movement(fit, &change)?;
        if fit.df_resid() == 0 || scale <= rounding {
            let error =
                Error::data("the model fits half of the rows or more exactly, so the scale of the residuals is zero");
            return Err(error.help("rlm needs residuals that vary; use csvreg ols"));
        }
        if steps > 0 {
            // Rounding can set a floor above the tolerance.
            let size = moved / scale;
            if size < tolerance || (size >= last_size && size < if steps > 50 { 0.01 } else { 1e-4 }) {
                return Ok((scale, steps));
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
    }
    Err(Error::data(format!("the robust fit did not converge in {MOST_STEPS} steps"))
        .help("try the other --norm, or fewer terms"))
}

/// The size of the weighted response in an ordinary row, which no outlier changes.
fn typical_response(fit: &Fit) -> Result<f64> {
    let (mut batch, mut work) = (fit.sample.table.glimpse()?, Work::default());
    fit.weighting.load_residuals(fit.sample, &vec![0.0; fit.solution.coefficients.len()], &mut batch, &mut work);
    let mut sizes: Vec<_> = work.residuals.iter().map(|value| value.abs()).filter(|&size| size > 0.0).collect();
    sizes.sort_unstable_by(f64::total_cmp);
    Ok(sizes.get(sizes.len() / 2).copied().unwrap_or_else(|| fit.sigma()))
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

fn final_sums(fit: &Fit, norm: Norm, scale: f64) -> Result<Sums> {
    let add = |sums: &mut Sums, work: &mut Work, batch: &mut Batch| {
        fit.weighting.load_residuals(fit.sample, &fit.solution.coefficients, batch, work);
        vector::map(&mut work.residuals, move |e| e / scale);
        let scaled = &work.residuals;
        sums.squares += vector::dot(scaled, scaled);
        sums.psi_squares += vector::sum_of(scaled, move |z| (z * norm.weight(z)).powi(2));
        sums.slopes += vector::sum_of(scaled, move |z| norm.slope(z));
        sums.slope_squares += vector::sum_of(scaled, move |z| norm.slope(z).powi(2));
        sums.halved += vector::sum_of(scaled, move |z| f64::from(norm.weight(z) < 0.5));
        let least = sums.outliers.get(LISTED - 1).map_or(Norm::HUBER, |last| last.1.abs());
        sums.outliers.extend(
            (0..scaled.len()).filter(|&row| scaled[row].abs() > least).map(|row| (batch.origin(row), scaled[row])),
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
