//! The two precisions in which products are summed.

use std::ops::{Add, Mul, Sub};

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, MatMut, Par};

use super::{Columns, DoubleDouble, narrow_gram, vector, vectorized};

/// A double, or a double-double.
pub trait Scalar:
    Copy + Default + From<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Send + Sync
{
    /// a · b, which a double-double holds exactly.
    fn product(a: f64, b: f64) -> Self;

    /// Σ aᵢbᵢ
    fn dot(a: &[Self], b: &[f64]) -> Self;

    /// Adds `columnsᵀ · columns` to the lower triangle of the column-major `sums`.
    fn add_cross_product(sums: &mut [Self], columns: &Columns);

    fn to_double_double(self) -> DoubleDouble;

    fn from_double_double(value: DoubleDouble) -> Self;

    /// The nearest double.
    #[inline(always)]
    fn rounded(self) -> f64 {
        self.to_double_double().high
    }
}

impl Scalar for f64 {
    #[inline(always)]
    fn product(a: f64, b: f64) -> Self {
        a * b
    }

    #[inline(always)]
    fn dot(a: &[Self], b: &[f64]) -> Self {
        vector::dot(a, b)
    }

    fn add_cross_product(sums: &mut [Self], columns: &Columns) {
        use BlockStructure::{Rectangular, TriangularLower};
        if columns.count() <= narrow_gram::MOST_NARROW {
            return narrow_gram::add_cross_product(sums, columns);
        }
        let sums = MatMut::from_column_major_slice_mut(sums, columns.count(), columns.count());
        let x = columns.as_matrix();
        matmul(sums, TriangularLower, Accum::Add, x.transpose(), Rectangular, x, Rectangular, 1.0, Par::Seq);
    }

    #[inline(always)]
    fn to_double_double(self) -> DoubleDouble {
        self.into()
    }

    #[inline(always)]
    fn from_double_double(value: DoubleDouble) -> Self {
        value.high
    }
}

impl Scalar for DoubleDouble {
    #[inline(always)]
    fn product(a: f64, b: f64) -> Self {
        Self::product(a, b)
    }

    #[inline(always)]
    fn dot(a: &[Self], b: &[f64]) -> Self {
        Self::dot(a, b)
    }

    fn add_cross_product(sums: &mut [Self], columns: &Columns) {
        let count = columns.count();
        vectorized!(for j in 0..count {
            for i in j..count {
                sums[j * count + i] = sums[j * count + i] + exact_dot(columns.column(i), columns.column(j));
            }
        })
    }

    #[inline(always)]
    fn to_double_double(self) -> DoubleDouble {
        self
    }

    #[inline(always)]
    fn from_double_double(value: DoubleDouble) -> Self {
        value
    }
}

/// Dot2 of Ogita, Rump and Oishi (2005), in lanes.
#[inline(always)]
fn exact_dot(a: &[f64], b: &[f64]) -> DoubleDouble {
    const LANES: usize = 8;
    let ((a_lanes, a_rest), (b_lanes, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let (mut high, mut low) = ([0.0; LANES], [0.0; LANES]);
    let mut add = |a: &[f64; LANES], b: &[f64; LANES]| {
        for lane in 0..LANES {
            let product = DoubleDouble::product(a[lane], b[lane]);
            let sum = DoubleDouble::sum(high[lane], product.high);
            high[lane] = sum.high;
            low[lane] += sum.low + product.low;
        }
    };
    for (a, b) in a_lanes.iter().zip(b_lanes) {
        add(a, b);
    }
    let padded = |rest: &[f64]| std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(0.0));
    add(&padded(a_rest), &padded(b_rest));
    // Kept opaque so that the compiler vectorises the loop above by lane, not by this tree.
    let (high, low) = std::hint::black_box((high, low));
    let lane = |lane: usize| DoubleDouble { high: high[lane], low: low[lane] };
    ((lane(0) + lane(1)) + (lane(2) + lane(3))) + ((lane(4) + lane(5)) + (lane(6) + lane(7)))
}
