//! Everything that a summary says about the weighted residuals, from one pass.

use super::breusch_pagan::{Explained, Screen};
use crate::diagnostic::Result;
use crate::fit::{Fit, Work};
use crate::numeric::{Extent, Moments, Series, vector};
use crate::table::{Batch, Sweep};

pub struct ResidualSummary {
    /// The least, the quartiles and the greatest.
    pub quantiles: [f64; 5],
    /// Of the residuals over their root mean square.
    pub moments: Moments,
    pub durbin_watson: f64,
    /// Σ ln(weight)
    pub log_weights: f64,
    /// Σ residual² without weights, for a weighted fit.
    pub unweighted_squares: f64,
    /// The shifted response without weights, for a weighted fit.
    pub response: Moments,
    /// Whether the response is 0 or 1 in every row.
    pub is_binary: bool,
    /// The Breusch-Pagan regression on the model's terms, where the fit's own basis gives it for free.
    pub explained: Option<Explained>,
}

#[derive(Default)]
struct Sums {
    values: Vec<f64>,
    ends: Option<(f64, f64)>,
    moments: Moments,
    extent: Extent,
    steps: f64,
    log_weights: f64,
    unweighted_squares: f64,
    response: Moments,
    has_other_responses: bool,
    screen: Option<Screen>,
}

impl Sums {
    /// `ends` are the first and last of the scaled residuals that follow.
    fn join(&mut self, ends: Option<(f64, f64)>) {
        if let (Some((_, last)), Some((next, _))) = (self.ends, ends) {
            self.steps += (next - last).powi(2);
        }
        self.ends = ends.map(|(first, last)| (self.ends.map_or(first, |own| own.0), last)).or(self.ends);
    }
}

impl ResidualSummary {
    /// The quartiles need every residual kept, so without `with_quartiles` they are NaN.
    pub fn of(fit: &Fit, with_quartiles: bool) -> Result<Self> {
        let sample = fit.sample;
        let per_unit = (sample.rows() as f64 / fit.solution.residual_squares).sqrt();
        let new = || Sums { screen: Screen::new(fit), ..Sums::default() };
        let add = |sums: &mut Sums, work: &mut Work, batch: &mut Batch| {
            fit.weighting.load_residuals(sample, &fit.solution.coefficients, batch, work);
            let centre = sample.response.centre;
            sums.has_other_responses = sums.has_other_responses
                || vector::any(work.x.block.response(), move |y| (y + centre != 0.0) & (y + centre != 1.0));
            let residuals = &mut work.residuals;
            if fit.is_perfect() {
                residuals.fill(0.0);
            }
            if with_quartiles {
                sums.values.extend_from_slice(residuals);
            }
            sums.extent.merge(Extent::of(residuals));
            if !work.roots.is_empty() {
                sums.response.merge(Moments::of(work.x.block.response()));
                sums.log_weights += 2.0 * vector::sum_of_logs(&work.roots);
                sums.unweighted_squares += vector::sum_pairs(residuals, &work.roots, |e, root| (e / root).powi(2));
            }
            vector::map(residuals, move |e| e * per_unit);
            sums.moments.merge(Moments::of(residuals));
            sums.join(Some((residuals[0], residuals[residuals.len() - 1])));
            sums.steps += vector::sum_pairs(&residuals[1..], residuals, |next, last| (next - last).powi(2));
            sums.screen.iter_mut().for_each(|screen| screen.add(fit, work));
            Ok(())
        };
        let (mut all, mut series) = (new(), Series::new(&sample.table.runtime));
        sample.table.fold(Sweep::named("residuals"), new, add, |some| {
            all.join(some.ends);
            all.moments.merge(some.moments);
            all.response.merge(some.response);
            all.extent.merge(some.extent);
            all.steps += some.steps;
            all.has_other_responses |= some.has_other_responses;
            all.log_weights += some.log_weights;
            all.unweighted_squares += some.unweighted_squares;
            all.screen.iter_mut().zip(some.screen).for_each(|(all, some)| all.merge(some));
            if with_quartiles { series.extend(&some.values) } else { Ok(()) }
        })?;
        let quartiles = if with_quartiles { series.quantiles(&[0.25, 0.5, 0.75])? } else { vec![f64::NAN; 3] };
        let moments = all.moments;
        Ok(Self {
            quantiles: [all.extent.min, quartiles[0], quartiles[1], quartiles[2], all.extent.max],
            moments,
            durbin_watson: all.steps / (moments.squares + moments.count * moments.mean * moments.mean),
            log_weights: all.log_weights,
            unweighted_squares: all.unweighted_squares,
            response: all.response,
            is_binary: !all.has_other_responses,
            explained: all.screen.map(|screen| screen.finish(fit)),
        })
    }
}
