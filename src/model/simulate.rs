//! Posterior intervals for a row, from the draws of a Bayesian fit.

use super::{Limits, Predictions, Predictor};
use crate::fit::Rows;
use crate::numeric::distributions::normal_quantile;
use crate::numeric::{Block, Layout, Moments, quantiles_in_place, vector};
use crate::table::Batch;

/// 2⁶⁴ over the golden ratio. Its successive multiples, wrapped, spread evenly.
const SCRAMBLER: u64 = 0x9e37_79b9_7f4a_7c15;

/// The draws that a Bayesian fit predicts from.
pub struct Simulation {
    /// For each centred column of the mean, and then of the log variance, the draws of its coefficient.
    pub draws: Vec<Vec<f64>>,
    /// A standard normal error for each draw. They are evenly spaced quantiles in scrambled order, which
    /// is repeatable, and far less noisy than random ones.
    errors: Vec<f64>,
}

impl Simulation {
    /// Every coefficient must have the same number of `draws`.
    pub fn new(draws: Vec<Vec<f64>>) -> Self {
        let count = draws.first().map_or(0, Vec::len);
        let mut order: Vec<_> = (0..count as u64).collect();
        order.sort_by_key(|index| index.wrapping_mul(SCRAMBLER));
        let errors = order.iter().map(|&rank| normal_quantile((rank as f64 + 0.5) / count as f64)).collect();
        Self { draws, errors }
    }

    /// Fills in the rest of `out`, given its fits and noise for `rows`.
    pub(super) fn predict(
        &self,
        predictor: &Predictor,
        batch: &Batch,
        rows: &Rows,
        limits: &Limits,
        out: &mut Predictions,
    ) {
        let layout = &predictor.matrix.layout;
        let weighting = &predictor.weighting;
        let (of_mean, of_variance) = self.draws.split_at(layout.columns());
        let shares: Vec<_> = limits.shares().collect();
        let mut means = Vec::new();
        let mut spreads = Vec::new();
        let mut roots = vec![1.0; batch.rows()];
        if let Some(given) = &weighting.given {
            given.roots(batch, &mut roots);
        }
        for column in out.mean.iter_mut().chain(&mut out.new_row).chain(&mut out.quantiles).chain([&mut out.se_fit]) {
            column.clear();
            column.resize(batch.rows(), f64::NAN);
        }
        for row in (0..batch.rows()).filter(|&row| !out.fit[row].is_nan()) {
            combine(
                &rows.mean.block,
                layout,
                row,
                of_mean,
                predictor.response.centre + rows.mean.offset_at(row),
                &mut means,
            );
            out.se_fit[row] = Moments::of(&means).variance().sqrt();
            if !out.noise[row].is_nan() {
                match weighting.model.as_ref().zip(rows.variance.as_ref()) {
                    Some((model, frame)) => {
                        combine(&frame.block, &model.matrix.layout, row, of_variance, 0.0, &mut spreads)
                    }
                    None => spreads.clone_from(&of_variance[0]),
                }
                let per_root = roots[row].recip();
                vector::map(&mut spreads, move |log_variance| per_root * vector::exp(0.5 * log_variance));
                out.noise[row] = vector::dot(&spreads, &spreads) / spreads.len() as f64;
                vector::multiply(&mut spreads, &self.errors);
                vector::add_scaled(&mut spreads, 1.0, &means);
                let bounds = out.new_row.iter_mut().chain(&mut out.quantiles);
                bounds.zip(quantiles_in_place(&mut spreads, &shares)).for_each(|(bound, value)| bound[row] = value);
            }
            out.mean
                .iter_mut()
                .zip(quantiles_in_place(&mut means, &shares[..2]))
                .for_each(|(bound, value)| bound[row] = value);
        }
    }
}

/// out = offset + Σ (the row's entry) · (that column's draws)
fn combine(block: &Block, layout: &Layout, row: usize, draws: &[Vec<f64>], offset: f64, out: &mut Vec<f64>) {
    out.clear();
    out.resize(draws[0].len(), offset);
    for (column, value) in block.entries(layout, row) {
        vector::add_scaled(out, value, &draws[column]);
    }
}
