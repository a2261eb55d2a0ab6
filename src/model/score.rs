//! How near predictions come to the responses that are known.

use schemars::JsonSchema;
use serde::Serialize;

use super::Plan;
use super::Predictions;
use crate::numeric::DoubleDouble;

/// −ln of the chance that `probability` gave to what happened, where that `share` of trials succeeded.
pub fn log_loss(share: f64, probability: f64) -> f64 {
    /// A probability this near to 1 rounds to it, so no chance counts as less.
    const LEAST_CHANCE: f64 = f64::EPSILON / 2.0;
    let loss = |share: f64, chance: f64| -share * chance.max(LEAST_CHANCE).ln();
    loss(share, probability) + loss(1.0 - share, 1.0 - probability)
}

/// How well a model predicts some rows. Shares are null where it gives no such limit.
#[derive(Serialize, JsonSchema)]
pub struct Score {
    /// The rows that have both a prediction and a response.
    pub n: usize,
    pub rmse: f64,
    pub mae: f64,
    /// The mean of the fit less the response.
    pub bias: f64,
    /// The shares of rows inside, below and above their prediction interval.
    pub coverage: f64,
    pub below: f64,
    pub above: f64,
    /// For a binomial model: the mean of −ln of the probability that it gave to what happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_loss: Option<f64>,
    /// For each one-sided limit, such as q0.99: the share of rows at or under it.
    #[serde(flatten, serialize_with = "crate::name::as_object")]
    #[schemars(with = "std::collections::BTreeMap<String, f64>")]
    pub quantiles: Vec<(String, f64)>,
}

/// Sums over rows. They have spare digits, so that it makes no difference where a pipe was cut.
#[derive(Clone, Default)]
pub struct Tally {
    rows: usize,
    errors: DoubleDouble,
    sizes: DoubleDouble,
    squares: DoubleDouble,
    log_losses: DoubleDouble,
    with_interval: usize,
    below: usize,
    above: usize,
    /// For each one-sided limit: the rows that have it, and those at or under it.
    quantiles: Vec<[usize; 2]>,
}

impl Tally {
    /// Adds the rows that have a fit and one of `responses`. Quantile fits have no `interval` but their outermost.
    pub fn add(&mut self, predictions: &Predictions, interval: [&[f64]; 2], responses: &[f64], has_log_loss: bool) {
        let [low, high] = interval;
        self.quantiles.resize(predictions.quantiles.len(), [0; 2]);
        for (row, &response) in responses.iter().enumerate() {
            let error = predictions.fit[row] - response;
            if error.is_nan() || response.is_infinite() {
                continue;
            }
            self.rows += 1;
            self.errors = self.errors + error.into();
            self.sizes = self.sizes + error.abs().into();
            self.squares = self.squares + (error * error).into();
            if has_log_loss {
                self.log_losses = self.log_losses + log_loss(response, predictions.fit[row]).into();
            }
            self.with_interval += usize::from(!low[row].is_nan());
            self.below += usize::from(response < low[row]);
            self.above += usize::from(response > high[row]);
            for ([with_limit, under], limits) in self.quantiles.iter_mut().zip(&predictions.quantiles) {
                *with_limit += usize::from(!limits[row].is_nan());
                *under += usize::from(response <= limits[row]);
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        self.errors = self.errors + other.errors;
        self.sizes = self.sizes + other.sizes;
        self.squares = self.squares + other.squares;
        self.log_losses = self.log_losses + other.log_losses;
        self.with_interval += other.with_interval;
        self.below += other.below;
        self.above += other.above;
        self.quantiles.resize(self.quantiles.len().max(other.quantiles.len()), [0; 2]);
        for (count, other) in self.quantiles.as_flattened_mut().iter_mut().zip(other.quantiles.as_flattened()) {
            *count += other;
        }
    }

    /// Several quantiles have no one error to measure.
    pub fn score(&self, plan: &Plan) -> Score {
        let mean = |sum: DoubleDouble| if plan.has_one_fit { sum.high / self.rows as f64 } else { f64::NAN };
        let share = |count: usize| count as f64 / self.with_interval as f64;
        let shares_under = self.quantiles.iter().map(|&[with_limit, under]| under as f64 / with_limit as f64);
        Score {
            n: self.rows,
            rmse: mean(self.squares).sqrt(),
            mae: mean(self.sizes),
            bias: mean(self.errors),
            coverage: share(self.with_interval - self.below - self.above),
            below: share(self.below),
            above: share(self.above),
            log_loss: plan.has_log_loss.then(|| mean(self.log_losses)),
            quantiles: plan.quantile_names.iter().cloned().zip(shares_under).collect(),
        }
    }
}
