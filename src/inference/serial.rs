//! How residuals resemble those before them, in the order of `--time` within each unit of `--panel`.

use crate::design::{Ordered, RowLevels};
use crate::diagnostic::Result;
use crate::fit::{Estimate, ScoreBuffers};
use crate::numeric::vector;
use crate::table::{Batch, Pass};

/// The weighted residuals of a fit, held in memory, with their timeline.
pub struct Serial<'a> {
    estimate: &'a Estimate,
    ordered: &'a Ordered,
    /// In the order of the sample.
    pub residuals: Vec<f64>,
    /// For each absorbed effect, each row's level.
    levels: Vec<Vec<u32>>,
}

impl<'a> Serial<'a> {
    /// `None` without `--time` or `--panel`.
    pub fn of(estimate: &'a Estimate) -> Result<Option<Self>> {
        let sample = &estimate.sample;
        let Some(ordered) = &sample.ordered else { return Ok(None) };
        let effects = sample.absorbed.as_ref().map_or(0, |absorbed| absorbed.effects.len());
        let new = || Self { estimate, ordered, residuals: Vec::new(), levels: vec![Vec::new(); effects] };
        let extend = |serial: &mut Self, residuals: &[f64], levels: &[Vec<u32>]| {
            serial.residuals.extend_from_slice(residuals);
            serial.levels.iter_mut().zip(levels).for_each(|(all, some)| all.extend_from_slice(some));
        };
        let add = |serial: &mut Self, (buffers, levels): &mut (ScoreBuffers, RowLevels), batch: &Batch| {
            sample.absorbed.iter().for_each(|absorbed| absorbed.fill(batch, levels));
            extend(serial, estimate.scores(batch, buffers).residuals, &levels.of_effect);
            Ok(())
        };
        sample
            .table
            .reduce(Pass::named("ordering residuals"), new, add, |all, some| extend(all, &some.residuals, &some.levels))
            .map(Some)
    }

    fn squares(&self) -> f64 {
        vector::dot(&self.residuals, &self.residuals)
    }

    /// Between rows that are so many `apart`.
    pub fn autocorrelation(&self, apart: usize) -> f64 {
        let products =
            self.ordered.timeline.pairs(apart).map(|(row, before)| self.residuals[row] * self.residuals[before]);
        products.sum::<f64>() / self.squares()
    }

    /// A panel has fewer neighbours than one series of its length, so its sum is scaled up to that.
    pub fn durbin_watson(&self) -> f64 {
        let steps = || {
            self.ordered.timeline.pairs(1).map(|(row, before)| (self.residuals[row] - self.residuals[before]).powi(2))
        };
        steps().sum::<f64>() / self.squares() * (self.residuals.len() - 1) as f64 / steps().count() as f64
    }

    /// n·R² of the residuals on the model's columns and the residual before, which is zero at the start of a series.
    /// It is χ² with 1 degree of freedom.
    pub fn breusch_godfrey(&self) -> Result<f64> {
        let estimate = self.estimate;
        let mut lagged = vec![0.0; self.residuals.len()];
        self.ordered.timeline.pairs(1).for_each(|(row, before)| lagged[row] = self.residuals[before]);
        let layout = estimate.solution.basis.layout();
        let add = |sums: &mut Vec<f64>, buffers: &mut ScoreBuffers, batch: &Batch| {
            estimate.scores(batch, buffers).coordinates.add_products(
                &layout,
                &lagged[self.ordered.rows_of(batch)],
                sums,
            );
            Ok(())
        };
        let zeros = || vec![0.0; layout.columns()];
        let effects =
            estimate.sample.table.reduce(Pass::named("testing autocorrelation"), zeros, add, |all, some| {
                vector::add_scaled(all, 1.0, &some)
            })?;
        let unexplained = vector::dot(&lagged, &lagged) - vector::dot(&effects, &effects);
        let product = vector::dot(&self.residuals, &lagged) + estimate.sigma.powi(2) * self.shared_leverage();
        Ok(self.residuals.len() as f64 * product * product / (unexplained * self.squares()))
    }

    /// Residuals at one absorbed level add up to zero, so even independent errors give neighbours there a product
    /// of about −σ² over the level's rows. This is the sum of those shares.
    fn shared_leverage(&self) -> f64 {
        let effects = self.estimate.sample.absorbed.iter().flat_map(|absorbed| &absorbed.effects).zip(&self.levels);
        let of_pair = |(row, before): (usize, usize)| {
            let shared = effects.clone().filter(|(_, levels)| levels[row] == levels[before]);
            shared.map(|(effect, levels)| f64::from(effect.counts[levels[row] as usize]).recip()).fold(0.0, f64::max)
        };
        self.ordered.timeline.pairs(1).map(of_pair).sum()
    }
}
