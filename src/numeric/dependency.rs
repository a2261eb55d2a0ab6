//! Columns that are combinations of others.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::vector;
use crate::diagnostic::figure;

/// A part under this share of a combination is rounding error.
const NEGLIGIBLE: f64 = 1e-11;

/// `column` = Σ weight · part, in the columns as the user wrote them. No parts means all zeros.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dependency {
    pub column: usize,
    pub parts: Vec<(usize, f64)>,
}

impl Dependency {
    /// "x2 is a combination of other columns: 2 * x"
    pub fn describe(&self, labels: &[String]) -> String {
        const SHOWN: usize = 6;
        let label = &labels[self.column];
        let mut sum = String::new();
        for &(part, weight) in self.parts.iter().take(SHOWN) {
            let size = figure(weight.abs());
            let sign = [["", "-"], [" + ", " - "]][usize::from(!sum.is_empty())][usize::from(weight < 0.0)];
            sum += &if size == "1" {
                format!("{sign}{}", labels[part])
            } else {
                format!("{sign}{size} * {}", labels[part])
            };
        }
        match self.parts.len() {
            0 => format!("{label} is zero in every fitted row"),
            ..=SHOWN => format!("{label} is a combination of other columns: {sum}"),
            count => format!("{label} is a combination of {count} other columns: {sum} + ..."),
        }
    }

    pub(super) fn new(column: usize, weights: &[f64], norms: &[f64]) -> Self {
        let matters = |&(part, weight): &(usize, f64)| weight.abs() * norms[part] > NEGLIGIBLE * norms[column];
        Self { column, parts: weights.iter().copied().enumerate().filter(matters).collect() }
    }
}

/// The columns to leave out so that each is a combination of earlier ones: Gaussian elimination on the
/// null space, from the last column back.
pub(super) fn latest_columns(dependencies: &[Dependency], norms: &[f64]) -> Vec<usize> {
    let mut reduced: Vec<(usize, Vec<f64>)> = Vec::new();
    let mut columns = Vec::new();
    for dependency in dependencies.iter().filter(|dependency| !dependency.parts.is_empty()) {
        let mut null = vec![0.0; norms.len()];
        null[dependency.column] = -1.0;
        for &(part, weight) in &dependency.parts {
            null[part] = weight * norms[part] / norms[dependency.column];
        }
        while let Some(last) = null.iter().rposition(|value| value.abs() > NEGLIGIBLE) {
            let Some((_, pivot)) = reduced.iter().find(|(column, _)| *column == last) else {
                columns.push(last);
                reduced.push((last, null));
                break;
            };
            let factor = -null[last] / pivot[last];
            vector::add_scaled(&mut null[..last], factor, pivot);
            null[last] = 0.0;
        }
    }
    columns
}
