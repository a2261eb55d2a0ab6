//! Maximum likelihood for the model y ~ Normal(Xb, σ²), with ln σ² = Zg in each row.
//!
//! With u = (y − Xb)² / σ², the log-likelihood is −½ Σ (ln σ² + u), up to a constant. Two moves alternate:
//!
//! - Given g, the best b is weighted least squares with weights 1/σ².
//! - Given b, the score for g is ½ Zᵀ(u − 1), and its curvature is ½ Zᵀ·diag(u)·Z, whose expectation is ½ ZᵀZ.
//!   The step uses a mixture c = a·u + (1 − a) in place of u, and so is the regression of (u − 1)/c on Z with
//!   weights c. Here a = 0 is Fisher's scoring and a = 1 is Newton's method.
//!
//! The first column of Z is the intercept, which scales every variance alike. Its best value, given the rest,
//! makes the mean of u equal to 1.

use std::sync::{Arc, Mutex, PoisonError};

use super::{Estimate, Loader, Regression, VarianceModel, Weighting};
use crate::design::{Sample, least_squares};
use crate::diagnostic::{Error, Result};
use crate::numeric::{Extent, Solution, vector};

const MOST_STEPS: usize = 2000;
/// The size of a step is the root mean square, weighted by c, of the change that it proposes in ln σ².
/// This is the size at which to stop, for [`TYPICAL_ROWS`].
const TOLERANCE: f64 = 1e-7;
const TYPICAL_ROWS: f64 = 1e4;
/// The tolerance is never made more than this many times tighter or looser.
const LEEWAY: f64 = 100.0;
/// Under this change, Newton's method is safe.
const NEAR: f64 = 0.2;
/// A standard deviation under this share of the pooled one has collapsed.
pub(super) const COLLAPSED: f64 = 1e-9;
/// A step may raise the deviance by this much, which is the rounding of a sum over many rows.
const DEVIANCE_ROUNDING: f64 = 1e-9;
/// A step that has been halved to under this share is taken as it is.
const SHORTEST_FRACTION: f64 = 1e-3;

/// The maximum of the likelihood that is reached from constant variance. There may be others.
pub struct Maximum {
    /// Weighted so that the mean of weight · residual² is 1.
    pub estimate: Estimate,
    pub model: VarianceModel,
    /// The factors of ZᵀZ, which is twice the information about g.
    pub information: Solution,
    /// Twice the gain in log-likelihood over constant variance.
    pub likelihood_ratio: f64,
    pub steps: usize,
}

/// Which curvature a step for g uses.
#[derive(Clone, Copy, PartialEq)]
enum Curvature {
    /// Fisher's, for the first step.
    Expected,
    /// Halfway to Newton's. It cannot overshoot a group's own variance; along a number it can, and is then halved.
    Mixed,
    /// Newton's, for the last steps.
    Observed,
}

impl Curvature {
    /// The share a of the observed curvature. It stays under 1, so that a residual of zero leaves its row a weight.
    fn observed_share(self) -> f64 {
        match self {
            Self::Expected => 0.0,
            Self::Mixed => 0.5,
            Self::Observed => 0.999,
        }
    }

    /// The most that one row's u − 1 may count. Fisher's step would follow an outlier far past the maximum,
    /// so it takes none as more than three standard deviations.
    fn greatest_excess(self) -> f64 {
        if self == Self::Expected { 8.0 } else { f64::INFINITY }
    }
}

/// Maximises over the coefficients of `model`, which has the log link. `start` is the fit with constant variance,
/// and `sample` is its sample with any column that the model's terms need derived.
///
/// It is an error if some variance runs to zero, or the steps do not settle.
pub fn maximize(start: &Estimate, sample: &Arc<Sample>, mut model: VarianceModel) -> Result<Maximum> {
    let rows = start.observations() as f64;
    let pooled_variance = start.solution.residual_squares / rows;
    model.coefficients[0] = pooled_variance.ln();
    // Fisher's step is an unweighted regression on Z, so one pass gives the factors of ZᵀZ and the first direction.
    let (information, _) = variance_step(start, sample, &model, Curvature::Expected)?;
    model.dependencies = model.matrix.dependencies(&information);
    let column_means = information.column_sums().iter().map(|sum| sum / rows).collect();
    let search = Search { start, sample, information: &information, column_means };

    // If the mean is right, each move disturbs the other by about 1/√rows, so a round of both leaves about
    // 1/rows of the error, and the tolerance can grow with the rows.
    let tolerance = TOLERANCE * (rows / TYPICAL_ROWS).clamp(LEEWAY.recip(), LEEWAY);
    let mut profile_deviance = pooled_variance.ln();
    let mut direction = information.coefficients.clone();
    let mut step_size = f64::INFINITY;
    for steps in 1..=MOST_STEPS {
        let estimate;
        (model, estimate) = search.descend(&model, &direction, profile_deviance)?;
        profile_deviance = search.profile_deviance(&model, &estimate);
        // The intercept's best value changes neither b nor the deviance, so `estimate` still holds.
        model.coefficients[0] += (estimate.solution.residual_squares / rows).ln();

        let curvature = if step_size < NEAR { Curvature::Observed } else { Curvature::Mixed };
        let (step, log_variances) = variance_step(&estimate, sample, &model, curvature)?;
        if log_variances.min < (pooled_variance * COLLAPSED * COLLAPSED).ln() {
            return Err(search.collapse(&model));
        }
        step_size = (step.effects.dot(&step.effects) / rows).sqrt();
        direction = step.coefficients;

        // On a flat ridge the steps shrink very slowly, and a looser tolerance has to do.
        let is_flat = steps > MOST_STEPS / 2 && step_size < LEEWAY * TOLERANCE;
        if step_size < tolerance || is_flat {
            vector::add_scaled(&mut model.coefficients, 1.0, &direction);
            let estimate = search.fit_mean(&model)?;
            let likelihood_ratio =
                (rows * (pooled_variance.ln() - search.profile_deviance(&model, &estimate))).max(0.0);
            return Ok(Maximum { estimate, model, information, likelihood_ratio, steps });
        }
    }
    Err(search.blame(&model, |term| {
        format!("the variance model did not converge in {MOST_STEPS} steps, most of all along {term}")
    }))
}

/// The step for g from `model`, with b held at that of `mean`; and the range of ln σ² before the step.
fn variance_step(
    mean: &Estimate,
    sample: &Sample,
    model: &VarianceModel,
    curvature: Curvature,
) -> Result<(Solution, Extent)> {
    let weighting = Weighting::new(mean.weighting.given.clone(), Some(model.clone()));
    let regression = Regression::of(sample, &weighting);
    let observed_share = curvature.observed_share();
    let greatest_excess = curvature.greatest_excess();
    // A weighted residual e is √u.
    let mixture = move |e: f64| observed_share * e * e + (1.0 - observed_share);
    let range = Mutex::new(Extent::default());
    let step = least_squares(
        &sample.table,
        &model.matrix.layout,
        1.0,
        |(loader, log_variances): &mut (Loader, Vec<f64>), batch| {
            let (rows, residuals) = loader.rows_and_residuals(regression, &mean.solution.coefficients, batch);
            let z = &mut rows.variance.expect("the weights are modelled").block;
            model.predict(z, log_variances);
            range.lock().unwrap_or_else(PoisonError::into_inner).merge(Extent::of(log_variances));
            vector::combine(z.response_mut(), residuals, move |_, e| (e * e - 1.0).min(greatest_excess) / mixture(e));
            if curvature != Curvature::Expected {
                vector::map(residuals, move |e| mixture(e).sqrt());
                z.scale_rows(residuals);
            }
            z
        },
    )?;
    Ok((step, range.into_inner().unwrap_or_else(PoisonError::into_inner)))
}

/// What stays the same from step to step.
struct Search<'a> {
    start: &'a Estimate,
    sample: &'a Arc<Sample>,
    information: &'a Solution,
    /// The mean of each column of Z.
    column_means: Vec<f64>,
}

impl Search<'_> {
    /// The best b for the variances of `model`.
    fn fit_mean(&self, model: &VarianceModel) -> Result<Estimate> {
        let weighting = Weighting::new(self.start.weighting.given.clone(), Some(model.clone()));
        Estimate::least_squares(self.sample.clone(), weighting)
    }

    /// −2/n times the log-likelihood once the intercept of g is at its best, up to a constant:
    /// mean(ln σ²) + ln mean(u). `estimate` is weighted by `model`.
    fn profile_deviance(&self, model: &VarianceModel, estimate: &Estimate) -> f64 {
        let mean_log_variance = vector::dot(&self.column_means, &model.coefficients);
        let mean_u = estimate.solution.residual_squares / estimate.observations() as f64;
        mean_log_variance + mean_u.ln()
    }

    /// Moves g from `model` along `direction`, halving the move until the deviance is no more than `profile_deviance`.
    fn descend(
        &self,
        model: &VarianceModel,
        direction: &[f64],
        profile_deviance: f64,
    ) -> Result<(VarianceModel, Estimate)> {
        let mut step_fraction = 1.0;
        loop {
            let mut trial = model.clone();
            vector::add_scaled(&mut trial.coefficients, step_fraction, direction);
            let is_last_try = step_fraction < SHORTEST_FRACTION;
            match self.fit_mean(&trial) {
                Ok(estimate) if estimate.is_perfect() || estimate.rank() < self.start.rank() => {
                    return Err(self.collapse(&trial));
                }
                Ok(estimate)
                    if is_last_try
                        || self.profile_deviance(&trial, &estimate) <= profile_deviance + DEVIANCE_ROUNDING =>
                {
                    return Ok((trial, estimate));
                }
                // The weights overflow.
                Err(_) if is_last_try => return Err(self.collapse(&trial)),
                _ => step_fraction /= 2.0,
            }
        }
    }

    fn collapse(&self, model: &VarianceModel) -> Error {
        self.blame(model, |term| {
            format!("the variance collapses to zero along {term}: the model can fit some rows exactly, so the likelihood has no maximum")
        })
    }

    /// An error that says the `problem` of the term that has moved the log variance furthest.
    fn blame(&self, model: &VarianceModel, problem: impl Fn(&str) -> String) -> Error {
        let rows = self.start.observations() as f64;
        let sums = self.information.column_sums();
        let reach = |column: usize| {
            let squares_about_mean = self.information.squares[column] - sums[column] * sums[column] / rows;
            model.coefficients[column].abs() * squares_about_mean.max(0.0).sqrt()
        };
        let terms = model.matrix.terms().map(|(label, columns)| (label, columns.map(reach).fold(0.0, f64::max)));
        let culprit =
            terms.max_by(|a, b| a.1.total_cmp(&b.1)).map_or_else(|| "the intercept".to_owned(), |term| term.0);
        Error::data(problem(&culprit)).help(format!("leave {culprit} out of --variance"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::design::Question;
    use crate::fit::Link;

    #[test]
    fn two_groups_with_their_own_means_get_their_own_mean_squares() {
        // The residuals are ±1 in a and ±3 in b, so the variances are 1 and 9, and pooled 5.
        let sample = Question::of("y ~ g").on(&[("y", "1 3 1 3 10 16 10 16"), ("g", "a a a a b b b b")]);
        let start = Estimate::with_given_weights(sample.clone()).unwrap();
        let model = VarianceModel::new(&sample.specification.mean, &sample, Link::LogVariance, None).unwrap();
        let maximum = maximize(&start, &sample, model).unwrap();
        let expected = [0.0, 9_f64.ln(), 8.0 * 5_f64.ln() - 4.0 * 9_f64.ln()];
        let actual = [maximum.model.coefficients[0], maximum.model.coefficients[1], maximum.likelihood_ratio];
        crate::testing::assert_close(&actual, &expected);
    }
}
