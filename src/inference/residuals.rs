//! Everything that a summary says about the weighted residuals, from one pass.

use super::variance_test::{AuxiliaryFit, Screen, per_root_mean_square};
use crate::diagnostic::Result;
use crate::fit::{Estimate, Loader, Roots};
use crate::numeric::{Extent, Moments, Observations, Series, vector};
use crate::table::{Batch, Pass};

/// A fitted value may pass 0 or 1 by this much, as the mean of a group that never varies can.
const PROBABILITY_ROUNDING: f64 = 1e-9;

/// Figures of the residuals, each times the root of its weight.
pub struct ResidualSummary {
    /// The least, the quartiles and the greatest.
    pub quantiles: [f64; 5],
    /// Of the residuals over their root mean square.
    pub moments: Moments,
    pub durbin_watson: f64,
    /// Between neighbours in the table.
    pub autocorrelation: f64,
    /// Σ ln(weight)
    pub log_weights: f64,
    /// Σ residual² without weights, for a weighted fit.
    pub unweighted_squares: f64,
    /// The centred response without weights, for a weighted fit.
    pub response: Moments,
    /// Whether the response is 0 or 1 in every row.
    pub is_binary: bool,
    /// If so, how many fitted values lie outside 0 to 1.
    pub impossible_fits: usize,
    /// The Breusch-Pagan regression on the model's terms, where the fit's own basis gives it for free.
    pub auxiliary: Option<AuxiliaryFit>,
}

#[derive(Default)]
struct ResidualSums {
    values: Observations,
    /// The first and last of the scaled residuals.
    ends: Option<(f64, f64)>,
    moments: Moments,
    extent: Extent,
    /// Of the differences between neighbours.
    step_squares: f64,
    log_weights: f64,
    unweighted_squares: f64,
    response: Moments,
    has_other_responses: bool,
    impossible_fits: f64,
    screen: Option<Screen>,
}

impl ResidualSums {
    /// `ends` are the first and last of the scaled residuals that follow.
    fn join(&mut self, ends: Option<(f64, f64)>) {
        if let (Some((_, last)), Some((next, _))) = (self.ends, ends) {
            self.step_squares += (next - last).powi(2);
        }
        if let Some((first, last)) = ends {
            self.ends = Some((self.ends.map_or(first, |earlier| earlier.0), last));
        }
    }
}

impl ResidualSummary {
    /// The quartiles need every residual kept, so without `with_quartiles` they are NaN.
    pub fn of(estimate: &Estimate, with_quartiles: bool) -> Result<Self> {
        let sample = &estimate.sample;
        let per_unit = per_root_mean_square(estimate);
        let new = || ResidualSums { screen: Screen::new(estimate), ..ResidualSums::default() };
        let add = |sums: &mut ResidualSums, (loader, unweighted): &mut (Loader, Vec<f64>), batch: &Batch| {
            let (rows, residuals) =
                loader.rows_and_residuals(estimate.regression(), &estimate.solution.coefficients, batch);
            if estimate.projection.is_some() {
                sample.response.fill(batch, rows.mean.block.response_mut());
                rows.mean.subtract_offset();
            }
            let block = &rows.mean.block;
            let frequencies = batch.frequencies();
            let centre = sample.response.centre;
            sums.has_other_responses = sums.has_other_responses
                || vector::any(block.response(), move |y| (y + centre != 0.0) & (y + centre != 1.0));

            if estimate.is_perfect() {
                residuals.fill(0.0);
            }
            if !sums.has_other_responses {
                unweighted.clear();
                unweighted.extend_from_slice(residuals);
                rows.roots.combine(unweighted, |e, root| e / root);
                vector::combine(unweighted, block.response(), move |e, y| y + centre - e);
                let is_impossible = |fit: f64| (fit - 0.5).abs() > 0.5 + PROBABILITY_ROUNDING;
                sums.impossible_fits += frequencies.sum_of(unweighted, |fit| f64::from(is_impossible(fit)));
            }
            if with_quartiles {
                sums.values.extend(residuals, frequencies);
            }
            sums.extent.merge(Extent::of(residuals));
            if let Roots::Each(roots) = rows.roots
                && estimate.loss.is_squares()
            {
                sums.response.merge(frequencies.moments(block.response()));
                sums.log_weights += 2.0 * frequencies.sum_of_logs(roots);
                unweighted.clear();
                unweighted.extend_from_slice(residuals);
                vector::combine(unweighted, roots, |e, root| e / root);
                sums.unweighted_squares += frequencies.sum_of_squares(unweighted);
            }
            vector::map(residuals, move |e| e * per_unit);
            sums.moments.merge(frequencies.moments(residuals));
            sums.join(Some((residuals[0], residuals[residuals.len() - 1])));
            sums.step_squares += vector::sum_pairs(&residuals[1..], residuals, |next, last| (next - last).powi(2));
            sums.screen.iter_mut().for_each(|screen| screen.add(sample.layout(), block, residuals, frequencies));
            Ok(())
        };
        let mut all = new();
        let mut series = Series::new(&sample.table.runtime);
        sample.table.fold(Pass::named("residuals"), new, add, |some| {
            all.join(some.ends);
            all.moments.merge(some.moments);
            all.response.merge(some.response);
            all.extent.merge(some.extent);
            all.step_squares += some.step_squares;
            all.has_other_responses |= some.has_other_responses;
            all.impossible_fits += some.impossible_fits;
            all.log_weights += some.log_weights;
            all.unweighted_squares += some.unweighted_squares;
            all.screen.iter_mut().zip(some.screen).for_each(|(all, some)| all.merge(some));
            if with_quartiles { series.extend(&some.values) } else { Ok(()) }
        })?;
        let quartiles = if with_quartiles { series.quantiles(&[0.25, 0.5, 0.75])? } else { vec![f64::NAN; 3] };
        let moments = all.moments;
        // The residuals of a quantile lie to one side by design, which is no likeness between neighbours.
        let centre = if estimate.loss.quantile().is_some() { 0.0 } else { moments.mean };
        let squares = moments.squares + moments.count * centre * centre;
        let (first, last) =
            all.ends.map_or_default(|(first, last)| (first + centre - moments.mean, last + centre - moments.mean));
        Ok(Self {
            quantiles: [all.extent.min, quartiles[0], quartiles[1], quartiles[2], all.extent.max],
            moments,
            durbin_watson: all.step_squares / squares,
            autocorrelation: 1.0 - (all.step_squares + first * first + last * last) / (2.0 * squares),
            log_weights: all.log_weights,
            unweighted_squares: all.unweighted_squares,
            response: all.response,
            is_binary: !all.has_other_responses,
            impossible_fits: all.impossible_fits as usize,
            auxiliary: all.screen.map(|screen| screen.finish(estimate)),
        })
    }
}
