//! Under a right formula, OLS and a weighted fit estimate the same coefficients. A gap between them
//! beyond chance therefore speaks against the formula, and the weighted fit can then be far off where
//! the weights are small.

use crate::diagnostic::{Note, NoteCode, Result, figure};
use crate::fit::Estimate;
use crate::inference::{CovarianceKind, Uncertainty};
use crate::numeric::distributions::t_multiplier;
use crate::report::SIGNIFICANCE;

/// A note on the coefficient that weighting moves furthest, if that is beyond chance.
///
/// The gap's variance is at most about that of OLS (Hausman 1978), so this test errs towards silence.
pub fn of_estimates(ols: &Estimate, weighted: &Estimate, labels: &[String]) -> Result<Option<Note>> {
    // The levels of a long factor have too few rows each for robust errors.
    let columns = &ols.sample.layout().dense;
    let most = t_multiplier(1.0 - SIGNIFICANCE / columns.len().max(1) as f64, ols.df_resid() as f64);
    let widest = |errors: Uncertainty| {
        let gap = |&column: &usize| {
            let gap = weighted.coefficient(column) - ols.coefficient(column);
            (column, gap.abs() / errors.of_coefficient(ols, column).std_error)
        };
        columns.iter().map(gap).filter(|gap| gap.1.is_finite()).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    };
    // Classical errors are free, and spare most fits the pass for robust ones.
    if widest(Uncertainty::of(ols, CovarianceKind::Classical)?).1 <= most {
        return Ok(None);
    }
    let (column, gap) = widest(Uncertainty::of(ols, CovarianceKind::Hc3)?);
    if gap <= most || most.is_nan() {
        return Ok(None);
    }
    let [before, after] = [ols, weighted].map(|estimate| figure(estimate.coefficient(column)));
    let message = format!(
        "Weighting moves {} from {before} to {after}, further than chance would. The formula probably misses a curve \
         or an interaction, and the weighted fit may be far off in the noisier rows. Plot the residuals, and mend that first.",
        labels[column]
    );
    Ok(Some(Note::new(NoteCode::FormulaSuspect, message)))
}
