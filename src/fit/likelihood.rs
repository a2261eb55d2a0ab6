//! Maximum likelihood for a normal model whose log variance is linear in some terms.
//!
//! It alternates weighted least squares for the mean with a step for the variance coefficients. With
//! u = weight · residual², their score is ½Zᵀ(u − 1). The step takes ½Zᵀ·diag(a·u + 1 − a)·Z as the
//! curvature: a = 0 is Fisher's scoring, a = 1 is Newton's method, and halfway between never overshoots.

use std::sync::{Mutex, PoisonError};

use super::{Fit, VarianceModel, Weighting, least_squares};
use crate::diagnostic::{Error, Result};
use crate::numeric::{Extent, Solution, vector};

const MOST_STEPS: usize = 2000;
/// The root mean square change in log variance at which to stop, for ten thousand rows.
const TOLERANCE: f64 = 1e-7;
/// Under this change, Newton's method is safe.
const NEAR: f64 = 0.2;
/// A standard deviation under this share of the pooled one has collapsed.
const COLLAPSED: f64 = 1e-9;

pub struct Maximum<'a> {
    /// Weighted so that the mean of weight · residual² is 1.
    pub fit: Fit<'a>,
    pub model: VarianceModel,
    /// The unweighted regression on the variance terms, for their rank and information.
    pub information: Solution,
    /// Twice the gain in log-likelihood over constant variance.
    pub likelihood_ratio: f64,
    pub steps: usize,
}

/// `start` is the fit with constant variance, and `model` has the terms.
pub fn maximize<'a>(start: &Fit<'a>, mut model: VarianceModel) -> Result<Maximum<'a>> {
    let (sample, rows) = (start.sample, start.sample.rows() as f64);
    let layout = model.matrix.layout.clone();
    let pooled = start.solution.residual_squares / rows;
    model.coefficients[0] = pooled.ln();
    let weighting = |model: &VarianceModel| Weighting { model: Some(model.clone()), ..start.weighting.clone() };
    // The first step is Fisher's, whose matrix is also the information, with outliers held back.
    let step = |model: &VarianceModel, mean: &[f64], newton: f64| {
        let (weighting, range) = (weighting(model), Mutex::new(Extent::default()));
        let solution = least_squares(&sample.table, &layout, 1.0, &|batch, work| {
            weighting.load_residuals(sample, mean, batch, work);
            work.z.block.combine(&layout, &model.coefficients, 0.0, &mut work.spare);
            range.lock().unwrap_or_else(PoisonError::into_inner).merge(Extent::of(&work.spare));
            let most = if newton > 0.0 { f64::INFINITY } else { 8.0 };
            let curvature = move |e: f64| newton * e * e + (1.0 - newton);
            vector::combine(work.z.block.response_mut(), &work.residuals, move |_, e| {
                (e * e - 1.0).min(most) / curvature(e)
            });
            if newton > 0.0 {
                vector::map(&mut work.residuals, move |e| curvature(e).sqrt());
                work.z.block.scale_rows(&work.residuals);
            }
            &work.z.block
        })?;
        Ok::<_, Error>((solution, range.into_inner().unwrap_or_else(PoisonError::into_inner)))
    };
    let (information, _) = step(&model, &start.solution.coefficients, 0.0)?;
    model.dependencies = model.matrix.dependencies(&information);
    let means: Vec<_> = information.column_sums().iter().map(|sum| sum / rows).collect();
    // −2/n times the log-likelihood with the best scale, up to a constant.
    let deviance =
        |model: &VarianceModel, squares: f64| vector::dot(&means, &model.coefficients) + (squares / rows).ln();
    let (mut best, mut direction) = (pooled.ln(), information.coefficients.clone());
    let mut size = f64::INFINITY;
    for steps in 1..=MOST_STEPS {
        let mut share = 1.0;
        let (trial, fit) = loop {
            let mut trial = model.clone();
            vector::add_scaled(&mut trial.coefficients, share, &direction);
            match Fit::new(sample, weighting(&trial)) {
                Ok(fit) if fit.is_perfect() || fit.solution.rank() < start.solution.rank() => {
                    return Err(failure(start, &trial, &information, true));
                }
                Ok(fit) if deviance(&trial, fit.solution.residual_squares) <= best + 1e-9 || share < 1e-3 => {
                    break (trial, fit);
                }
                Err(_) if share < 1e-3 => return Err(failure(start, &trial, &information, true)),
                _ => share /= 2.0,
            }
        };
        (best, model) = (deviance(&trial, fit.solution.residual_squares), trial);
        model.coefficients[0] += (fit.solution.residual_squares / rows).ln();
        let (next, range) = step(&model, &fit.solution.coefficients, if size < NEAR { 0.999 } else { 0.5 })?;
        if range.min < (pooled * COLLAPSED * COLLAPSED).ln() {
            return Err(failure(start, &model, &information, true));
        }
        size = (next.effects.dot(&next.effects) / rows).sqrt();
        // The two halves pull on each other by about 1/√rows, so with many rows this last step leaves next to
        // nothing. With few, convergence is slow but steps are cheap.
        if size < TOLERANCE * (rows / 1e4).clamp(0.01, 100.0) || (steps > MOST_STEPS / 2 && size < 100.0 * TOLERANCE) {
            vector::add_scaled(&mut model.coefficients, 1.0, &next.coefficients);
            let fit = Fit::new(sample, weighting(&model))?;
            let likelihood_ratio = (rows * (pooled.ln() - deviance(&model, fit.solution.residual_squares))).max(0.0);
            return Ok(Maximum { fit, model, information, likelihood_ratio, steps });
        }
        direction = next.coefficients;
    }
    Err(failure(start, &model, &information, false))
}

/// Blames the term that has moved the log variance furthest.
fn failure(start: &Fit, model: &VarianceModel, information: &Solution, has_collapsed: bool) -> Error {
    let rows = start.sample.rows() as f64;
    let sums = information.column_sums();
    let reach = |column: usize| {
        let (sum, squares) = (sums[column], information.squares[column]);
        model.coefficients[column].abs() * (squares - sum * sum / rows).max(0.0).sqrt()
    };
    let terms = model.matrix.terms().map(|(label, columns)| (label, columns.map(reach).fold(0.0, f64::max)));
    let culprit = terms.max_by(|a, b| a.1.total_cmp(&b.1)).map_or_else(|| "the intercept".to_owned(), |term| term.0);
    let problem = match has_collapsed {
        true => format!(
            "the variance collapses to zero along {culprit}: the model can fit some rows exactly, so the likelihood has no maximum"
        ),
        false => format!("the variance model did not converge in {MOST_STEPS} steps, most of all along {culprit}"),
    };
    Error::data(problem).help(format!("leave {culprit} out of --variance"))
}
