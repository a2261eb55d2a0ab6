//! Householder's factorization A = QR, for columns that each reach few rows beyond those before them.
//!
//! The rows are put in the order in which the columns reach them, which leaves a staircase of zeros below the
//! diagonal, and no reflection goes below the stairs. The coefficients of a factor then cost its levels squared.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_scratch as scratch_to_reflect,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as multiply_by_q,
    apply_block_householder_sequence_transpose_on_the_left_in_place_with_conj as multiply_by_q_transposed,
};
use faer::linalg::solvers::Qr;
use faer::{Conj, Mat, MatMut, MatRef, Par};

/// So many columns are factored at once. Tests have many stairs in a small matrix.
const STAIR: usize = if cfg!(test) { 2 } else { 96 };

/// The factors of the first columns of a matrix.
pub struct Staircase {
    /// The matrix's rows, in the order of the stairs.
    order: Vec<usize>,
    /// The factors of each stair, from the diagonal down.
    stairs: Vec<Qr<f64>>,
    /// Qᵀ times the whole matrix.
    reflected: Mat<f64>,
    count: usize,
}

impl Staircase {
    /// Factors the first `count` columns of `matrix`; `None` if it has fewer rows than that.
    pub fn of(matrix: MatRef<f64>, count: usize) -> Option<Self> {
        if matrix.nrows() < count {
            return None;
        }
        let first_columns = first_columns(matrix.get(.., ..count));
        let mut order: Vec<_> = (0..matrix.nrows()).collect();
        order.sort_by_key(|&row| first_columns[row]);
        let mut reflected = Mat::from_fn(order.len(), matrix.ncols(), |row, column| matrix[(order[row], column)]);
        let mut stairs = Vec::new();
        for start in (0..count).step_by(STAIR) {
            let end = count.min(start + STAIR);
            let depth = order.partition_point(|&row| first_columns[row] < end).max(end);
            let (mut stair, later) = reflected.get_mut(start..depth, start..).split_at_col_mut(end - start);
            let factors = stair.qr();
            stair.fill(0.0);
            stair.get_mut(..end - start, ..).copy_from(factors.thin_R());
            reflect(multiply_by_q_transposed, &factors, later);
            stairs.push(factors);
        }
        Some(Self { order, stairs, reflected, count })
    }

    /// R.
    pub fn triangle(&self) -> MatRef<'_, f64> {
        self.reflected.get(..self.count, ..self.count)
    }

    /// The columns that were not factored, by their coordinates along the columns of Q.
    pub fn others(&self) -> MatRef<'_, f64> {
        self.reflected.get(..self.count, self.count..)
    }

    /// Q, with as many columns as were factored.
    pub(super) fn orthonormal(&self) -> Mat<f64> {
        let mut q = Mat::identity(self.order.len(), self.count);
        for (place, factors) in self.stairs.iter().enumerate().rev() {
            let start = place * STAIR;
            reflect(multiply_by_q, factors, q.get_mut(start..start + factors.Q_basis().nrows(), start..));
        }
        let mut in_order = vec![0.0; self.order.len()];
        for column in 0..self.count {
            let entries = q.col_as_slice_mut(column);
            self.order.iter().zip(&*entries).for_each(|(&row, &entry)| in_order[row] = entry);
            entries.copy_from_slice(&in_order);
        }
        q
    }
}

/// For each row, the first column in which it is not zero, or else the number of columns.
fn first_columns(matrix: MatRef<f64>) -> Vec<usize> {
    let mut firsts = vec![matrix.ncols(); matrix.nrows()];
    for (place, column) in matrix.col_iter().enumerate().rev() {
        for (first, &entry) in firsts.iter_mut().zip(column.iter()) {
            *first = if entry == 0.0 { *first } else { place };
        }
    }
    firsts
}

type Reflection = fn(MatRef<f64>, MatRef<f64>, Conj, MatMut<f64>, Par, &mut MemStack);

fn reflect(reflection: Reflection, factors: &Qr<f64>, target: MatMut<f64>) {
    let scratch = scratch_to_reflect::<f64>(target.nrows(), factors.Q_coeff().nrows(), target.ncols());
    let mut memory = MemBuffer::new(scratch);
    reflection(factors.Q_basis(), factors.Q_coeff(), Conj::No, target, Par::Seq, MemStack::new(&mut memory));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{seeded, sparse_matrix};

    proptest! {
        #![proptest_config(seeded(300))]
        #[test]
        fn the_factors_give_back_the_matrix(matrix in sparse_matrix(12, 9), count in 1_usize..=9) {
            let staircase = Staircase::of(matrix.as_ref(), count).unwrap();
            let (first, others) = matrix.split_at_col(count);
            let q = staircase.orthonormal();
            let mut upper = Mat::zeros(count, count);
            upper.copy_from_triangular_upper(staircase.triangle());
            let gaps = [
                &q * upper - first,
                q.transpose() * &q - Mat::<f64>::identity(count, count),
                q.transpose() * others - staircase.others(),
            ];
            prop_assert!(gaps.iter().all(|gap| gap.norm_max() < 1e-13), "{gaps:?}");
        }
    }
}
