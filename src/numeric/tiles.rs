//! Products of matrices that are largely zeros, as those of a slope for each level are.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};

/// The side of a tile. Smaller ones find more zeros, and larger ones multiply faster. Tests have many in a small matrix.
const TILE: usize = if cfg!(test) { 3 } else { 192 };

/// The entries of a product that are wanted.
#[derive(Debug, Clone, Copy)]
pub(super) enum Wanted {
    All,
    /// Those on and below the diagonal. Some of the others are changed too.
    Lower,
}

/// out += factor · left · right, with no work for tiles of zeros.
pub(super) fn add_product(mut out: MatMut<f64>, wanted: Wanted, factor: f64, left: MatRef<f64>, right: MatRef<f64>) {
    for inner in tiles(left.ncols()) {
        let left = left.get(.., inner.clone());
        let filled: Vec<_> = tiles(left.nrows()).filter(|rows| !is_zero(left.get(rows.clone(), ..))).collect();
        for columns in tiles(right.ncols()) {
            let right = right.get(inner.clone(), columns.clone());
            let skipped = match wanted {
                Wanted::All => 0,
                Wanted::Lower => filled.partition_point(|rows| rows.start < columns.start),
            };
            if is_zero(right) {
                continue;
            }
            for run in filled[skipped..].chunk_by(|above, below| above.end == below.start) {
                let rows = run[0].start..run[run.len() - 1].end;
                let out = out.as_mut().get_mut(rows.clone(), columns.clone());
                matmul(out, Accum::Add, left.get(rows, ..), right, factor, Par::Seq);
            }
        }
    }
}

/// A vector for each column a of `vectors` whose product with a is aᵀSa, for half the work of Sa.
pub(super) fn folded_product(symmetric: MatRef<f64>, vectors: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(vectors.nrows(), vectors.ncols());
    for tile in tiles(symmetric.ncols()) {
        let right = vectors.get(tile.clone(), ..);
        // The tiles below the diagonal stand for those above it too.
        for (rows, factor) in [(tile.clone(), 1.0), (tile.end..symmetric.nrows(), 2.0)] {
            let left = symmetric.get(rows.clone(), tile.clone());
            add_product(product.get_mut(rows, ..), Wanted::All, factor, left, right);
        }
    }
    product
}

fn tiles(length: usize) -> impl Iterator<Item = Range<usize>> {
    (0..length).step_by(TILE).map(move |start| start..length.min(start + TILE))
}

fn is_zero(tile: MatRef<f64>) -> bool {
    let as_stored = if tile.row_stride() == 1 { tile } else { tile.transpose() };
    as_stored.col_iter().all(|column| column.iter().all(|&entry| entry == 0.0))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{seeded, sparse_matrix};

    proptest! {
        #![proptest_config(seeded(200))]
        #[test]
        fn skipping_zeros_leaves_a_product_as_it_is(left in sparse_matrix(11, 8), right in sparse_matrix(10, 8)) {
            let expected = Mat::<f64>::ones(11, 10) - &left * right.transpose();
            for wanted in [Wanted::All, Wanted::Lower] {
                let mut found = Mat::ones(11, 10);
                add_product(found.as_mut(), wanted, -1.0, left.as_ref(), right.transpose());
                if let Wanted::Lower = wanted {
                    found.copy_from_strict_triangular_upper(&expected);
                }
                prop_assert!((found - &expected).norm_max() < 1e-14);
            }
        }

        #[test]
        fn folding_keeps_quadratic_forms(half in sparse_matrix(10, 10), vectors in sparse_matrix(10, 4)) {
            let symmetric = &half + half.transpose();
            let gap = folded_product(symmetric.as_ref(), vectors.as_ref()) - symmetric * &vectors;
            prop_assert!((vectors.transpose() * gap).diagonal().column_vector().norm_max() < 1e-13);
        }
    }
}
