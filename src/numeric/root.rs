//! The root R of a cross-product XᵀX = RᵀR: how it is found in doubles, and its products with vectors.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, MatRef, Par};

use super::bordered::{Partition, Section};
use super::tiles::{Wanted, add_product};
use super::{Bordered, Combination, Coordinates, vector};

/// Doubles are used only while they lose under five digits: while the other columns leave more than one
/// part in this many of each column's sum of squares.
const MOST_INFLATION: f64 = 1e5;
/// And only while what is left is so many times its rounding error that no verdict on rank is close.
const LEAST_CLEARANCE: f64 = 3e4;

/// Whether doubles suffice for a column with that sum of `squares`, of which the others leave `remainder`.
pub(super) fn is_safe_in_doubles(squares: f64, remainder: f64, noise: f64) -> bool {
    squares < MOST_INFLATION * remainder && LEAST_CLEARANCE * noise < remainder.sqrt()
}

/// R, whose column j holds the orthonormal coordinates of column j of X. Its blocks are those of [`Bordered`].
#[derive(Debug, Clone)]
pub(super) struct Root {
    partition: Partition,
    /// Zero for a level that is dropped.
    pub diagonal: Vec<f64>,
    pub border: Mat<f64>,
    /// A row for each of `pivots`, and a column for each of the rest whether kept or not.
    corner: Mat<f64>,
    /// Those of the rest that are kept, in the order in which they were eliminated.
    pivots: Vec<usize>,
    /// For each of the rest, the rows of `border` and of `corner` outside which it is zero.
    spans: Vec<[Range<usize>; 2]>,
}

/// The entries of a column in some consecutive rows.
struct Stretch<'a> {
    rows: Range<usize>,
    entries: &'a [f64],
}

impl Stretch<'_> {
    fn dot(&self, other: &[f64]) -> f64 {
        vector::dot(self.entries, &other[self.rows.clone()])
    }

    fn add_to(&self, sums: &mut [f64], weight: f64) {
        vector::add_scaled(&mut sums[self.rows.clone()], weight, self.entries);
    }
}

impl Root {
    pub fn new(
        partition: Partition,
        diagonal: Vec<f64>,
        border: Mat<f64>,
        corner: Mat<f64>,
        pivots: Vec<usize>,
    ) -> Self {
        let spans =
            Vec::from_fn(corner.ncols(), |index| [&border, &corner].map(|part| vector::span(part.col_as_slice(index))));
        Self { partition, diagonal, border, corner, pivots, spans }
    }

    /// Factors the first `noise.len()` columns in doubles, or gives `None` if they need double-double.
    /// `noise` is the length of the rounding error in each column.
    pub fn quick(matrix: &Bordered, noise: &[f64]) -> Option<Self> {
        Self::with_inverse_corner(matrix, noise).map(|(root, _)| root)
    }

    /// The same, with the inverse of the corner's transpose.
    pub fn with_inverse_corner(matrix: &Bordered, noise: &[f64]) -> Option<(Self, Mat<f64>)> {
        let partition = matrix.partition();
        let width = noise.len() - partition.levels;
        let length_of = |level: usize| {
            let length = matrix.diagonal[level].sqrt();
            if length > noise[partition.column_of_level(level)] { length } else { 0.0 }
        };
        let diagonal = Vec::from_fn(partition.levels, length_of);
        let scales = reciprocals(&diagonal);
        let border = Mat::from_fn(partition.levels, width, |level, j| matrix.border_row(level)[j] * scales[level]);

        // What the levels leave of the rest: the Schur complement.
        let mut complement = Mat::from_fn(width, width, |i, j| matrix.corner_row(j)[i]);
        add_product(complement.as_mut(), Wanted::Lower, -1.0, border.transpose(), border.as_ref());

        let pivots = sparsest_first(&border);
        let between = |a: usize, b: usize| complement[(a.max(b), a.min(b))];
        let mut lower = Mat::from_fn(width, width, |i, j| if i < j { 0.0 } else { between(pivots[i], pivots[j]) });
        let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f64>(width, Par::Seq, Default::default()));
        cholesky_in_place(
            lower.as_mut(),
            Default::default(),
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        )
        .ok()?;
        let mut inverse = complement;
        inverse.fill(0.0);
        invert_lower_triangular(inverse.as_mut(), lower.as_ref(), Par::Seq);
        let is_safe = |(place, &index): (usize, &usize)| {
            let remainder = vector::sum_of(inverse.col_as_slice(place), |value| value * value).recip();
            is_safe_in_doubles(matrix.corner_row(index)[index], remainder, noise[partition.column_of_rest(index)])
        };
        if !pivots.iter().enumerate().all(is_safe) {
            return None;
        }

        // The columns go back to their own order.
        let mut corner = Mat::zeros(width, width);
        for (place, &index) in pivots.iter().enumerate() {
            corner.get_mut(..place + 1, index).copy_from(lower.get(place, ..place + 1).transpose());
        }
        let mut inverse_corner = lower;
        for (place, &index) in pivots.iter().enumerate() {
            inverse_corner.col_as_slice_mut(index).copy_from_slice(inverse.col_as_slice(place));
        }
        Some((Self::new(partition, diagonal, border, corner, pivots), inverse_corner))
    }

    /// A column of the rest in the border and in the corner, less the zeros at the ends of each.
    fn column(&self, index: usize) -> [Stretch<'_>; 2] {
        let [levels, rest] = self.spans[index].clone();
        [(&self.border, levels), (&self.corner, rest)]
            .map(|(part, rows)| Stretch { entries: &part.col_as_slice(index)[rows.clone()], rows })
    }

    /// Rb: the coordinates of the sum of columns that has these weights.
    pub fn times(&self, weights: impl IntoIterator<Item = (usize, f64)>) -> Coordinates {
        let mut along_levels = vec![0.0; self.diagonal.len()];
        let mut rest = vec![0.0; self.corner.nrows()];
        for (column, weight) in weights {
            match self.partition.part_of(column) {
                Section::Level(level) => along_levels[level] += weight * self.diagonal[level],
                Section::Rest(index) => {
                    let [in_border, in_corner] = self.column(index);
                    in_border.add_to(&mut along_levels, weight);
                    in_corner.add_to(&mut rest, weight);
                }
            }
        }
        Coordinates { levels: self.at_kept_levels(along_levels), rest }
    }

    /// Rᵀz: the product of each column with the vector whose coordinates are z.
    pub fn transpose_times(&self, z: &Coordinates) -> Vec<f64> {
        let mut along_levels = vec![0.0; self.diagonal.len()];
        for &(level, value) in &z.levels {
            along_levels[level] = value;
        }
        let product = |column| match self.partition.part_of(column) {
            Section::Level(level) => self.diagonal[level] * along_levels[level],
            Section::Rest(index) => {
                let [in_border, in_corner] = self.column(index);
                in_border.dot(&along_levels) + in_corner.dot(&z.rest)
            }
        };
        Vec::from_fn(self.diagonal.len() + self.corner.ncols(), product)
    }

    /// R · `matrix`, where the levels are the first columns of R.
    pub fn times_matrix(&self, matrix: MatRef<f64>) -> Mat<f64> {
        let levels = self.diagonal.len();
        let (of_levels, of_rest) = matrix.split_at_row(levels);
        let entry =
            |row: usize, column: usize| self.diagonal.get(row).map_or(0.0, |length| length * of_levels[(row, column)]);
        let mut product = Mat::from_fn(levels + self.corner.nrows(), matrix.ncols(), entry);
        let (upper, lower) = product.as_mut().split_at_row_mut(levels);
        add_product(upper, Wanted::All, 1.0, self.border.as_ref(), of_rest);
        add_product(lower, Wanted::All, 1.0, self.corner.as_ref(), of_rest);
        product
    }

    /// Solves Rᵀz = v, where `entry` gives v for each column that is kept. Then zᵀz = vᵀ(XᵀX)⁻¹v, and if v is Xᵀy,
    /// z holds the coordinates of the projection of y.
    pub fn solve_transposed(&self, entry: impl Fn(usize) -> f64) -> Coordinates {
        let along_level = |level: usize| match self.diagonal[level] {
            0.0 => 0.0,
            length => entry(self.partition.column_of_level(level)) / length,
        };
        let along_levels = Vec::from_fn(self.diagonal.len(), along_level);
        let mut rest = vec![0.0; self.pivots.len()];
        for (place, &index) in self.pivots.iter().enumerate() {
            let [in_border, in_corner] = self.column(index);
            let known = in_border.dot(&along_levels) + in_corner.dot(&rest);
            rest[place] = (entry(self.partition.column_of_rest(index)) - known) / self.corner[(place, index)];
        }
        Coordinates { levels: self.at_kept_levels(along_levels), rest }
    }

    /// Each level that is dropped, as a column that is zero by itself.
    pub fn dropped_levels(&self) -> impl Iterator<Item = (usize, Combination)> {
        let levels = (0..self.diagonal.len()).filter(|&level| self.diagonal[level] == 0.0);
        levels.map(|level| self.partition.column_of_level(level)).map(|column| (column, Combination::unit(column)))
    }

    fn at_kept_levels(&self, values: Vec<f64>) -> Vec<(usize, f64)> {
        values.into_iter().enumerate().filter(|&(level, _)| self.diagonal[level] != 0.0).collect()
    }
}

/// The columns, in the order of how many levels they meet. Eliminating one that meets all, such as the intercept,
/// before the levels' own slopes would fill the zeros between those.
fn sparsest_first(border: &Mat<f64>) -> Vec<usize> {
    let mut order: Vec<_> = (0..border.ncols()).collect();
    order.sort_by_cached_key(|&index| border.col_as_slice(index).iter().filter(|&&entry| entry != 0.0).count());
    order
}

/// One over each of `values`, but zero for zero.
pub(super) fn reciprocals(values: &[f64]) -> Vec<f64> {
    values.iter().map(|&value| if value == 0.0 { 0.0 } else { value.recip() }).collect()
}
