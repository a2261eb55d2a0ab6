//! Which new rows a collinear fit determines: those that keep the dependencies of the fitted rows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Block, Combination, Layout, vector};

/// A dependency holds in a row if it is off by under this share of the terms that cancel.
const OF_TERMS: f64 = 1e-9;
/// And by under this share of the offsets that were taken off them, which covers data printed with 15 digits.
const OF_OFFSETS: f64 = 2e-14;

/// A weighted sum of centred columns that is zero in every fitted row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dependency {
    /// Each column that takes part, and its weight.
    pub weights: Vec<(usize, f64)>,
    /// The size that the sum's terms would have if they were not centred, which sets its rounding error.
    pub offset: f64,
}

impl Dependency {
    /// `offset_of` gives the size of what centring takes off a column.
    pub fn new(null_vector: &Combination, offset_of: impl Fn(usize) -> f64) -> Self {
        let weights: Vec<_> = null_vector.rounded().collect();
        let offset = weights.iter().map(|&(column, weight)| weight.abs() * offset_of(column)).sum();
        Self { weights, offset }
    }

    /// Makes `out` NaN in the rows of `block` in which the sum is not zero.
    pub fn blank_violations(&self, layout: &Layout, block: &Block, out: &mut [f64]) {
        let mut weights = vec![0.0; layout.columns()];
        for &(column, weight) in &self.weights {
            weights[column] = weight;
        }
        let mut excess = Vec::new();
        block.combine(layout, &weights, 0.0, &mut excess);
        let allowed = OF_OFFSETS * self.offset;
        vector::map(&mut excess, move |sum| sum.abs() - allowed);
        for (index, &column) in layout.dense.iter().enumerate() {
            let share = OF_TERMS * weights[column];
            vector::combine(&mut excess, block.dense.column(index), move |excess, value| {
                excess - (share * value).abs()
            });
        }
        for (slot, columns) in block.slots.iter().zip(&layout.slots) {
            for (excess, (index, value)) in excess.iter_mut().zip(slot.entries()) {
                *excess -= OF_TERMS * (weights[columns.start + index] * value).abs();
            }
        }
        vector::combine(out, &excess, |value, excess| if excess > 0.0 { f64::NAN } else { value });
    }
}
