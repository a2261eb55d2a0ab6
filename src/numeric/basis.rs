//! The change of coordinates W that makes a model's columns orthonormal: (XW)ᵀ(XW) = I, so (XᵀX)⁻¹ = WWᵀ.
//! Leverage, standard errors and sandwiches are all computed in these coordinates, where
//! ill-conditioning costs digits once and not twice.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Block, Coordinates, Layout, Slot, vector};

/// W has a column for each lead level, holding only that level's `lead` entry, and `width` full columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Basis {
    pub width: usize,
    pub lead: Vec<f64>,
    /// The full columns, with a row for each model column. A column that is left out has a row of zeros.
    pub rows: Vec<f64>,
}

impl Basis {
    pub fn row(&self, column: usize) -> &[f64] {
        &self.rows[column * self.width..][..self.width]
    }

    pub fn rank(&self) -> usize {
        self.width + self.lead.iter().filter(|&&scale| scale != 0.0).count()
    }

    pub fn fits(&self, layout: &Layout) -> bool {
        self.lead.len() == layout.lead().len() && layout.columns().checked_mul(self.width) == Some(self.rows.len())
    }

    /// The layout of the blocks that [`Self::transform`] makes.
    pub fn layout(&self) -> Layout {
        let lead = self.lead.len();
        Layout {
            dense: (lead..lead + self.width).collect(),
            slots: (lead > 0).then_some(0..lead).into_iter().collect(),
            has_lead: lead > 0,
            ..Layout::dense(self.width)
        }
    }

    /// Wᵀc for the vector c with these entries, in ascending order of column.
    pub fn coordinates(&self, layout: &Layout, entries: impl IntoIterator<Item = (usize, f64)>) -> Coordinates {
        let (lead, mut coordinates) = (layout.lead(), Coordinates { lead: Vec::new(), rest: vec![0.0; self.width] });
        for (column, value) in entries {
            vector::add_scaled(&mut coordinates.rest, value, self.row(column));
            if lead.contains(&column) {
                coordinates.lead.push((column - lead.start, value * self.lead[column - lead.start]));
            }
        }
        coordinates
    }

    /// The coordinates of Σ weight · coefficient, for coefficients as reported: the intercept of shifted
    /// columns is not the reported one.
    pub fn of_estimates(&self, layout: &Layout, weights: &[(usize, f64)]) -> Coordinates {
        let mut coordinates = self.coordinates(layout, weights.iter().copied());
        if let Some(&(_, weight)) = weights.first().filter(|first| first.0 == 0 && layout.intercept) {
            for (column, shift) in layout.shifted() {
                vector::add_scaled(&mut coordinates.rest, -weight * shift, self.row(column));
            }
        }
        coordinates
    }

    /// Wz: the coefficients of the shifted columns that have coordinates z.
    pub fn coefficients(&self, layout: &Layout, z: &Coordinates) -> Vec<f64> {
        let mut coefficients: Vec<_> =
            (0..layout.columns()).map(|column| vector::dot(self.row(column), &z.rest)).collect();
        for &(level, value) in &z.lead {
            coefficients[layout.lead().start + level] += self.lead[level] * value;
        }
        coefficients
    }

    /// out = XW
    pub fn transform(&self, layout: &Layout, x: &Block, out: &mut Block) {
        out.dense.multiply(&x.dense, layout.dense.len(), self.width, |index| self.row(layout.dense[index]));
        for (slot, columns) in x.slots.iter().zip(&layout.slots) {
            let rows = &self.rows[columns.start * self.width..columns.end * self.width];
            for column in 0..self.width {
                for (sum, (level, value)) in out.dense.column_mut(column).iter_mut().zip(slot.entries()) {
                    *sum += value * rows[level * self.width + column];
                }
            }
        }
        out.slots.resize_with(usize::from(!self.lead.is_empty()), Slot::default);
        if let Some(scaled) = out.slots.first_mut() {
            scaled.index.clone_from(&x.slots[0].index);
            scaled.value.clear();
            scaled.value.extend(x.slots[0].entries().map(|(level, value)| value * self.lead[level]));
        }
    }
}

impl Block {
    /// Each row's sum of squares: for rows of XW, the leverage.
    pub fn row_squares(&self, out: &mut Vec<f64>) {
        out.clear();
        out.resize(self.rows(), 0.0);
        let dense = (0..self.dense.count()).map(|index| self.dense.column(index));
        for column in dense.chain(self.slots.iter().map(|slot| &slot.value[..])) {
            vector::combine(out, column, |sum, value| value.mul_add(value, sum));
        }
    }
}
