//! The cross-product of a few long columns. faer would spend more on packing them than on multiplying.

use super::Columns;
use super::vector::dispatch_simd;

/// Wider products go to faer, as a run of their rows would outgrow the nearest cache.
pub(super) const MOST_NARROW: usize = 24;
/// The sums of so many columns with so many others stay in registers.
const TILE: usize = 3;
/// So many rows of every column stay in the nearest cache.
const RUN: usize = 256;

/// Adds `columnsᵀ · columns` to the lower triangle of the column-major `sums`.
pub(super) fn add_cross_product(sums: &mut [f64], columns: &Columns) {
    dispatch_simd(Kernel { sums, columns });
}

struct Kernel<'a> {
    sums: &'a mut [f64],
    columns: &'a Columns,
}

impl pulp::WithSimd for Kernel<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, simd: S) {
        let count = self.columns.count();
        for start in (0..self.columns.rows()).step_by(RUN) {
            let end = self.columns.rows().min(start + RUN);
            // A tile that reaches past the last column repeats it.
            let from = |first: usize| {
                std::array::from_fn(|place| &self.columns.column((first + place).min(count - 1))[start..end])
            };
            for j in (0..count).step_by(TILE) {
                for i in (j..count).step_by(TILE) {
                    let products = tile(simd, from(i), from(j));
                    for column in j..count.min(j + TILE) {
                        for row in i.max(column)..count.min(i + TILE) {
                            self.sums[column * count + row] += products[column - j][row - i];
                        }
                    }
                }
            }
        }
    }
}

/// For each of `right`, its products with each of `left`.
#[inline(always)]
fn tile<S: pulp::Simd>(simd: S, left: [&[f64]; TILE], right: [&[f64]; TILE]) -> [[f64; TILE]; TILE] {
    let [left, right] = [left, right].map(|columns| columns.map(S::as_simd_f64s));
    let length = left[0].0.len();
    let [a, b] = [left, right].map(|columns| columns.map(|(vectors, _)| &vectors[..length]));
    let mut sums = [[simd.splat_f64s(0.0); TILE]; TILE];
    for place in 0..length {
        for j in 0..TILE {
            for i in 0..TILE {
                sums[j][i] = simd.mul_add_f64s(a[i][place], b[j][place], sums[j][i]);
            }
        }
    }
    let mut products = [[0.0; TILE]; TILE];
    for j in 0..TILE {
        for i in 0..TILE {
            products[j][i] = simd.reduce_sum_f64s(sums[j][i]);
            for (a, b) in left[i].1.iter().zip(right[j].1) {
                products[j][i] += a * b;
            }
        }
    }
    products
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_gives_the_plain_sums_below_the_diagonal() {
        for (rows, count) in [(0, 2), (1, 1), (7, 4), (256, 3), (259, 5), (777, MOST_NARROW)] {
            let mut columns = Columns::default();
            columns.reshape(rows, count);
            // Small whole numbers, whose sums are exact in any order.
            let value =
                |row: usize, column: usize| ((row * 31 + column * column * 7 + row * column) % 23) as f64 - 11.0;
            for column in 0..count {
                columns.column_mut(column).iter_mut().enumerate().for_each(|(row, cell)| *cell = value(row, column));
            }
            let mut sums = vec![1.0; count * count];
            add_cross_product(&mut sums, &columns);
            let expected = Vec::from_fn(count * count, |place| {
                let [j, i] = [place / count, place % count];
                1.0 + (0..rows).filter(|_| i >= j).map(|row| value(row, i) * value(row, j)).sum::<f64>()
            });
            assert_eq!(sums, expected);
        }
    }
}
