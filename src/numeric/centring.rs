//! How the centred columns that are fitted relate to the columns as the user wrote them.
//!
//! A column such as t² is fitted as (t − c)² = t² − 2c·t + c²·1, where the model has t and 1 too. In
//! general X_centred = X_written · S, with ones on the diagonal of S. The span is the same, and the
//! coefficients of the written columns are S times those of the centred ones.

use super::{Combination, Weight};

/// The matrix S. By default it is the identity.
#[derive(Debug, Clone, Default)]
pub struct Centring {
    /// Each centred column, with what is added to the written one to make it. A column's parts come before it.
    columns: Vec<(usize, Combination)>,
    /// The same entries by row: for each written column, the centred ones that it is a part of.
    rows: Vec<Vec<(usize, Weight)>>,
}

impl Centring {
    /// `columns` lists each centred column with the written columns that are added to it, and lists no
    /// column before one of its own parts.
    pub fn new(columns: Vec<(usize, Combination)>) -> Self {
        let mut rows = Vec::new();
        for (column, parts) in &columns {
            for (part, weight) in parts.entries() {
                rows.resize_with(rows.len().max(part + 1), Vec::new);
                rows[part].push((*column, weight));
            }
        }
        Self { columns, rows }
    }

    /// Sᵀw: the weights on centred coefficients that give the same sum as `weights` on written ones.
    pub(super) fn centred_weights(&self, weights: &Combination) -> Combination {
        let through_parts = weights.entries().flat_map(|(written, weight)| {
            self.rows.get(written).into_iter().flatten().map(move |&(centred, share)| (centred, weight * share))
        });
        weights.entries().chain(through_parts).collect()
    }

    /// Sv for each v of `combinations` of centred columns: the same sums, of written columns.
    pub(super) fn as_written<'a>(&self, combinations: impl Iterator<Item = &'a Combination>) -> Vec<Combination> {
        let parts_of: foldhash::HashMap<_, _> = self.columns.iter().map(|(column, parts)| (*column, parts)).collect();
        let rewrite = |centred: &Combination| {
            let added = centred.entries().filter_map(|(column, weight)| Some(parts_of.get(&column)?.times(weight)));
            centred.entries().chain(added.flatten()).collect()
        };
        combinations.map(rewrite).collect()
    }

    /// That column of S⁻¹: a written column, as a sum of centred ones.
    pub(super) fn as_centred(&self, written: usize) -> Combination {
        let mut sum = Combination::unit(written);
        for (column, parts) in self.columns.iter().rev() {
            if let Some(weight) = sum.weight_of(*column) {
                sum = sum.entries().chain(parts.times(-weight)).collect();
            }
        }
        sum
    }

    /// v = S⁻¹v
    pub(super) fn solve(&self, v: &mut [f64]) {
        for (column, parts) in self.columns.iter().rev() {
            for (part, weight) in parts.rounded() {
                v[part] -= weight * v[*column];
            }
        }
    }

    /// v = S⁻ᵀv
    pub(super) fn solve_transposed(&self, v: &mut [f64]) {
        for (column, parts) in &self.columns {
            v[*column] -= parts.rounded().map(|(part, weight)| weight * v[part]).sum::<f64>();
        }
    }
}
