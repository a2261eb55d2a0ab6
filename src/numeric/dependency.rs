//! Columns that are combinations of others.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Block, Layout, vector};
use crate::diagnostic::figure;

/// What is left of an entry after elimination is rounding error under this share of what went into it.
const NEGLIGIBLE: f64 = 1e-10;

/// A column that is a combination of others.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dependency {
    pub column: usize,
    /// The shifted column is Σ weight · shifted part. No parts means all zeros.
    pub parts: Vec<(usize, f64)>,
    /// The same for the columns as the user wrote them, without what is only rounding.
    #[serde(skip)]
    pub(super) written: Vec<(usize, f64)>,
}

impl Dependency {
    /// "x2 is a combination of other columns: 2 * x"
    pub fn describe(&self, labels: &[String]) -> String {
        const SHOWN: usize = 6;
        let label = &labels[self.column];
        let mut sum = String::new();
        for &(part, weight) in self.written.iter().take(SHOWN) {
            let size = figure(weight.abs());
            let sign = [["", "-"], [" + ", " - "]][usize::from(!sum.is_empty())][usize::from(weight < 0.0)];
            sum += &if size == "1" {
                format!("{sign}{}", labels[part])
            } else {
                format!("{sign}{size} * {}", labels[part])
            };
        }
        match self.written.len() {
            0 => format!("{label} is zero in every fitted row"),
            1..=SHOWN => format!("{label} is a combination of other columns: {sum}"),
            count => format!("{label} is a combination of {count} other columns: {sum} + ..."),
        }
    }

    /// Makes `out` NaN in the rows of `block` for which the combination does not hold.
    pub fn spoil(&self, layout: &Layout, block: &Block, out: &mut [f64]) {
        // Rounding is relative to the terms that cancel, and to the offsets that were taken off them.
        const OF_TERMS: f64 = 1e-9;
        const OF_OFFSETS: f64 = 2e-14;
        let (weights, mut gaps) = (null_vector(self.column, &self.parts, layout.columns()), Vec::new());
        block.combine(layout, &weights, 0.0, &mut gaps);
        let floor: f64 = layout.shifted().map(|(column, shift)| OF_OFFSETS * (weights[column] * shift).abs()).sum();
        vector::map(&mut gaps, move |gap| gap.abs() - floor);
        for (index, &column) in layout.dense.iter().enumerate() {
            let weight = OF_TERMS * weights[column];
            vector::combine(&mut gaps, block.dense.column(index), move |gap, value| gap - (weight * value).abs());
        }
        for (slot, columns) in block.slots.iter().zip(&layout.slots) {
            gaps.iter_mut()
                .zip(slot.entries())
                .for_each(|(gap, (index, value))| *gap -= OF_TERMS * (weights[columns.start + index] * value).abs());
        }
        vector::combine(out, &gaps, |value, gap| if gap > 0.0 { f64::NAN } else { value });
    }
}

/// The weights on `count` columns that give `parts` less `column`, which is zero.
fn null_vector(column: usize, parts: &[(usize, f64)], count: usize) -> Vec<f64> {
    let mut null = vec![0.0; count];
    parts.iter().copied().chain([(column, -1.0)]).for_each(|(part, weight)| null[part] = weight);
    null
}

/// The columns to leave out so that each is a combination of earlier ones: Gaussian elimination on the
/// null space, from the last column back.
pub(super) fn latest_columns(dependencies: &[Dependency], count: usize) -> Vec<usize> {
    let mut reduced: Vec<(usize, Vec<f64>)> = Vec::new();
    for dependency in dependencies.iter().filter(|dependency| !dependency.written.is_empty()) {
        let mut null = null_vector(dependency.column, &dependency.written, count);
        while let Some(last) = null.iter().rposition(|&value| value != 0.0) {
            let Some((_, pivot)) = reduced.iter().find(|(column, _)| *column == last) else {
                reduced.push((last, null));
                break;
            };
            let factor = null[last] / pivot[last];
            vector::combine(&mut null, pivot, move |own, other| {
                if (own - factor * other).abs() <= NEGLIGIBLE * own.abs() { 0.0 } else { own - factor * other }
            });
        }
    }
    reduced.into_iter().map(|(column, _)| column).collect()
}
