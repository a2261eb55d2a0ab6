//! Symmetric matrices whose leading block is diagonal, and the quadratic forms taken with them.

use faer::linalg::solvers::Solve;
use faer::{Mat, MatRef, Side};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Block, Columns, vector};

/// ```text
/// [ diag(lead)  cross ]
/// [ crossᵀ      rest  ]
/// ```
/// `cross` and `rest` are stored row by row and have `width` columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Arrow<T = f64> {
    pub width: usize,
    pub lead: Vec<T>,
    pub cross: Vec<T>,
    pub rest: Vec<T>,
}

/// A vector that is sparse along the lead of an [`Arrow`] and dense along the rest.
#[derive(Debug, Clone, Default)]
pub struct Coordinates {
    pub lead: Vec<(usize, f64)>,
    pub rest: Vec<f64>,
}

impl Coordinates {
    /// Σ aₗ · bₗ · weight(l) over the lead.
    fn lead_product(&self, other: &Self, weight: impl Fn(usize) -> f64) -> f64 {
        let partner =
            |level| other.lead.binary_search_by_key(&level, |entry| entry.0).map_or(0.0, |at| other.lead[at].1);
        self.lead.iter().map(|&(level, value)| value * partner(level) * weight(level)).sum()
    }

    pub fn dot(&self, other: &Self) -> f64 {
        self.lead_product(other, |_| 1.0) + vector::dot(&self.rest, &other.rest)
    }
}

impl<T: Copy + Default> Arrow<T> {
    pub fn zeros(lead: usize, width: usize) -> Self {
        let zeros = |length| vec![T::default(); length];
        Self { width, lead: zeros(lead), cross: zeros(lead * width), rest: zeros(width * width) }
    }

    pub fn set(&mut self, i: usize, j: usize, value: T) {
        self.rest[i * self.width + j] = value;
        self.rest[j * self.width + i] = value;
    }

    #[inline(always)]
    pub fn cross_row(&self, level: usize) -> &[T] {
        &self.cross[level * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn rest_row(&self, index: usize) -> &[T] {
        &self.rest[index * self.width..][..self.width]
    }

    pub fn map<U>(&self, change: impl Fn(T) -> U) -> Arrow<U> {
        let all = |values: &[T]| values.iter().map(|&value| change(value)).collect();
        Arrow { width: self.width, lead: all(&self.lead), cross: all(&self.cross), rest: all(&self.rest) }
    }
}

impl Arrow {
    pub fn has_shape(&self, lead: usize, width: usize) -> bool {
        (self.width, self.lead.len(), self.cross.len(), self.rest.len()) == (width, lead, lead * width, width * width)
    }

    /// aᵀ · self · b
    pub fn form(&self, a: &Coordinates, b: &Coordinates) -> f64 {
        let mixed = |a: &Coordinates, b: &Coordinates| -> f64 {
            a.lead.iter().map(|&(level, value)| value * vector::dot(self.cross_row(level), &b.rest)).sum()
        };
        let rest = a.rest.iter().enumerate().filter(|(_, value)| **value != 0.0);
        let rest: f64 = rest.map(|(index, value)| value * vector::dot(self.rest_row(index), &b.rest)).sum();
        a.lead_product(b, |level| self.lead[level]) + mixed(a, b) + mixed(b, a) + rest
    }

    /// qᵀ · self · q for each row q of `rows`, whose one slot, if any, is the lead.
    pub fn row_forms(&self, rows: &Block, product: &mut Columns, out: &mut Vec<f64>) {
        product.multiply(&rows.dense, self.width, self.width, |index| self.rest_row(index));
        out.clear();
        out.resize(rows.rows(), 0.0);
        for index in 0..self.width {
            if let Some(slot) = rows.slots.first() {
                for (sum, (level, value)) in product.column_mut(index).iter_mut().zip(slot.entries()) {
                    *sum += 2.0 * value * self.cross[level * self.width + index];
                }
            }
            vector::multiply(product.column_mut(index), rows.dense.column(index));
            vector::add_scaled(out, 1.0, product.column(index));
        }
        for ((level, value), sum) in rows.slots.iter().flat_map(|slot| slot.entries()).zip(out) {
            *sum += value * value * self.lead[level];
        }
    }

    /// What remains of `rest` once the lead is eliminated: rest − crossᵀ · diag(lead)⁻¹ · cross.
    /// Levels whose diagonal is zero are passed over.
    pub fn schur_complement(&self) -> Mat<f64> {
        let mut complement = MatRef::from_row_major_slice(&self.rest, self.width, self.width).to_owned();
        if !self.lead.is_empty() {
            let scales: Vec<_> = self.lead.iter().map(|&d| if d > 0.0 { d.sqrt().recip() } else { 0.0 }).collect();
            let scaled =
                Mat::from_fn(self.width, scales.len(), |j, level| self.cross[level * self.width + j] * scales[level]);
            complement -= &scaled * scaled.transpose();
        }
        complement
    }
}

/// Vᵀ · matrix⁻¹ · V, or `None` where the symmetric `matrix` is singular to rounding.
pub fn inverse_form(matrix: &Mat<f64>, vectors: &Mat<f64>) -> Option<Mat<f64>> {
    const SINGULAR: f64 = 1e-12;
    let factor = matrix.llt(Side::Lower).ok()?;
    let regular = (0..matrix.nrows()).all(|i| factor.L()[(i, i)].powi(2) > SINGULAR * matrix[(i, i)]);
    regular.then(|| vectors.transpose() * factor.solve(vectors))
}
