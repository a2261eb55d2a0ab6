//! How near predictions come to the responses that are known.

use schemars::JsonSchema;
use serde::Serialize;

use super::Predictions;
use crate::numeric::DoubleDouble;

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
    with_interval: usize,
    below: usize,
    above: usize,
    /// For each one-sided limit: the rows that have it, and those at or under it.
    quantiles: Vec<[usize; 2]>,
}

impl Tally {
    /// Adds the rows that have a fit and one of `responses`. Quantile fits have no `interval` but their outermost.
    pub fn add(&mut self, predictions: &Predictions, interval: [&[f64]; 2], responses: &[f64]) {
        let [low, high] = interval;
        self.quantiles.resize(predictions.quantiles.len(), [0; 2]);
        for (row, &response) in responses.iter().enumerate() {
            let error = predictions.fit[row] - response;
            if !error.is_finite() {
                continue;
            }
            self.rows += 1;
            self.errors = self.errors + error.into();
            self.sizes = self.sizes + error.abs().into();
            self.squares = self.squares + (error * error).into();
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
        self.with_interval += other.with_interval;
        self.below += other.below;
        self.above += other.above;
        self.quantiles.resize(self.quantiles.len().max(other.quantiles.len()), [0; 2]);
        for (count, other) in self.quantiles.as_flattened_mut().iter_mut().zip(other.quantiles.as_flattened()) {
            *count += other;
        }
    }

    /// `names` are those of the one-sided limits. Without `has_one_fit`, there is no error to measure.
    pub fn score(&self, names: &[String], has_one_fit: bool) -> Score {
        let mean = |sum: DoubleDouble| if has_one_fit { sum.high / self.rows as f64 } else { f64::NAN };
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
            quantiles: names.iter().cloned().zip(shares_under).collect(),
        }
    }
}
