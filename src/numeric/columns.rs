//! A reusable matrix of a few hundred rows, stored column by column.

use faer::MatRef;

use super::vector::dispatch_simd;
use crate::runtime::CACHE_LINE;

/// The most rows that a [`ProductKernel`] handles at once. Columns are padded to a multiple of it.
const STRIP: usize = 16;
/// The columns that it handles at once.
const WIDTH: usize = 4;

/// Columns of equal length. Each starts on a cache line, except perhaps in a clone.
#[derive(Clone, Default)]
pub struct Columns {
    values: Vec<f64>,
    start: usize,
    stride: usize,
    rows: usize,
    count: usize,
}

impl Columns {
    /// Changes the shape. The contents are then arbitrary.
    pub fn reshape(&mut self, rows: usize, count: usize) {
        let line = CACHE_LINE / size_of::<f64>();
        // The extra line keeps columns from landing on the same cache set.
        self.stride = rows.next_multiple_of(STRIP) + line;
        self.rows = rows;
        self.count = count;
        let needed = self.stride * count + line;
        if self.values.len() < needed {
            self.values = vec![0.0; needed];
            self.start = self.values.as_ptr().align_offset(CACHE_LINE).min(line);
        }
    }

    /// Keeps only so many columns.
    pub fn truncate(&mut self, count: usize) {
        self.count = self.count.min(count);
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn count(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub fn column(&self, index: usize) -> &[f64] {
        &self.values[self.start + index * self.stride..][..self.rows]
    }

    #[inline(always)]
    pub fn column_mut(&mut self, index: usize) -> &mut [f64] {
        &mut self.values[self.start + index * self.stride..][..self.rows]
    }

    /// Makes this the listed rows of `source`, which are in ascending order.
    pub fn gather(&mut self, source: &Self, rows: &[u32]) {
        self.reshape(rows.len(), source.count);
        for index in 0..source.count {
            let from = source.column(index);
            let to = self.column_mut(index);
            match rows {
                [first, .., last] if (last - first) as usize == rows.len() - 1 => {
                    to.copy_from_slice(&from[*first as usize..=*last as usize])
                }
                _ => to.iter_mut().zip(rows).for_each(|(value, &row)| *value = from[row as usize]),
            }
        }
    }

    pub fn as_matrix(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice_with_stride(&self.values[self.start..], self.rows, self.count, self.stride)
    }

    /// Makes this the `count` columns of `left · factor`, where `factor(j)` is row j of the right-hand
    /// matrix and only the first `inner` columns of `left` take part. Unlike a library product, it gives
    /// a row the same bits whichever other rows come with it, which streaming prediction relies on.
    pub fn multiply<'a>(&mut self, left: &Self, inner: usize, count: usize, factor: impl Fn(usize) -> &'a [f64]) {
        self.reshape(left.rows, count);
        let mut terms = Vec::with_capacity(inner);
        for first in (0..count).step_by(WIDTH) {
            let width = WIDTH.min(count - first);
            terms.clear();
            for j in 0..inner {
                let mut weights = [0.0; WIDTH];
                weights[..width].copy_from_slice(&factor(j)[first..first + width]);
                // Half of a triangular factor is skipped here.
                if weights != [0.0; WIDTH] {
                    terms.push((left.start + j * left.stride, weights));
                }
            }
            let out = &mut self.values[self.start + first * self.stride..][..width * self.stride];
            dispatch_simd(ProductKernel {
                left: &left.values,
                terms: &terms,
                rows: left.rows,
                out,
                stride: self.stride,
            });
        }
    }
}

/// Up to [`WIDTH`] columns of a product, whose sums stay in registers.
struct ProductKernel<'a> {
    left: &'a [f64],
    /// Where each column of `left` starts, and its weight in each column of `out`.
    terms: &'a [(usize, [f64; WIDTH])],
    rows: usize,
    out: &'a mut [f64],
    stride: usize,
}

impl pulp::WithSimd for ProductKernel<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, simd: S) {
        const VECTORS: usize = 2;
        let strip = VECTORS * size_of::<S::f64s>() / size_of::<f64>();
        for row in (0..self.rows).step_by(strip) {
            let mut sums = [[simd.splat_f64s(0.0); VECTORS]; WIDTH];
            for (column, weights) in self.terms {
                let values = S::as_simd_f64s(&self.left[column + row..][..strip]).0;
                for (sums, &weight) in sums.iter_mut().zip(weights) {
                    for vector in 0..VECTORS {
                        sums[vector] = simd.mul_add_f64s(simd.splat_f64s(weight), values[vector], sums[vector]);
                    }
                }
            }
            for (index, sums) in sums.iter().enumerate() {
                if let Some(out) = self.out.get_mut(index * self.stride + row..).and_then(|out| out.get_mut(..strip)) {
                    S::as_mut_simd_f64s(out).0.copy_from_slice(sums);
                }
            }
        }
    }
}
