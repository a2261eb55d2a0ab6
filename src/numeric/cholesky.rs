//! Cholesky's factorization XᵀX = RᵀR of a cross-product, with the inverse W of R, which also decides rank.
//!
//! It is done in doubles where those lose little. Otherwise it is done in double-double, one column at a
//! time, and a column is dropped if what the earlier ones leave of it is only rounding.

use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::triangular::matmul;
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Accum, Mat, MatRef, Par, Side};

use super::bordered::{Partition, Section};
use super::{Basis, Bordered, Combination, Coordinates, DoubleDouble, Weight, vector, vectorized};

/// Doubles are used only while they lose under five digits: while the other columns leave more than one
/// part in this many of each column's sum of squares.
const MOST_INFLATION: f64 = 1e5;
/// And only while what is left is so many times its rounding error that no verdict on rank is close.
const LEAST_CLEARANCE: f64 = 3e4;
/// A product of doubles holds a dependency to about 1e-16, and collinear columns magnify that in its weights.
const LEAST_WEIGHT_ERROR: f64 = 2.5e-14;

/// Whether doubles suffice for a column with that sum of `squares`, of which the others leave `remainder`.
pub(super) fn is_safe_in_doubles(squares: f64, remainder: f64, noise: f64) -> bool {
    squares < MOST_INFLATION * remainder && LEAST_CLEARANCE * noise < remainder.sqrt()
}

/// The factors of a cross-product.
pub(super) struct Cholesky {
    pub basis: Basis,
    pub root: Root,
    /// Each dropped column, in ascending order, with the combination of it and kept columns that is zero.
    pub dropped: Vec<(usize, Combination)>,
}

/// R, whose column j holds the orthonormal coordinates of column j of X. Its blocks are those of [`Bordered`].
#[derive(Debug, Clone)]
pub(super) struct Root {
    partition: Partition,
    /// Zero for a level that is dropped.
    diagonal: Vec<f64>,
    border: Mat<f64>,
    /// A row for each of the rest that is kept, and a column for each whether kept or not.
    corner: Mat<f64>,
}

impl Root {
    /// Factors the first `noise.len()` columns in doubles, or gives `None` if they need [`Elimination`].
    /// `noise` is the length of the rounding error in each column.
    pub fn quick(matrix: &Bordered, noise: &[f64]) -> Option<Self> {
        Self::with_inverse_corner(matrix, noise).map(|(root, _)| root)
    }

    /// The same, with the inverse of the corner's transpose.
    fn with_inverse_corner(matrix: &Bordered, noise: &[f64]) -> Option<(Self, Mat<f64>)> {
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
        let across = border.transpose();
        matmul(&mut complement, TriangularLower, Accum::Add, across, Rectangular, &border, Rectangular, -1.0, Par::Seq);
        let factors = complement.llt(Side::Lower).ok()?;
        let mut inverse = complement;
        inverse.fill(0.0);
        invert_lower_triangular(inverse.as_mut(), factors.L(), Par::Seq);
        let is_safe = |index: usize| {
            let remainder = vector::sum_of(inverse.col_as_slice(index), |value| value * value).recip();
            is_safe_in_doubles(matrix.corner_row(index)[index], remainder, noise[partition.column_of_rest(index)])
        };
        if !(0..width).all(is_safe) {
            return None;
        }
        let corner = factors.L().transpose().to_owned();
        Some((Self { partition, diagonal, border, corner }, inverse))
    }

    /// Rb: the coordinates of the sum of columns that has these weights.
    pub fn times(&self, weights: impl IntoIterator<Item = (usize, f64)>) -> Coordinates {
        let mut along_levels = vec![0.0; self.diagonal.len()];
        let mut rest = vec![0.0; self.corner.nrows()];
        for (column, weight) in weights {
            match self.partition.part_of(column) {
                Section::Level(level) => along_levels[level] += weight * self.diagonal[level],
                Section::Rest(index) => {
                    vector::add_scaled(&mut along_levels, weight, self.border.col_as_slice(index));
                    vector::add_scaled(&mut rest, weight, self.corner.col_as_slice(index));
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
                vector::dot(self.border.col_as_slice(index), &along_levels)
                    + vector::dot(self.corner.col_as_slice(index), &z.rest)
            }
        };
        Vec::from_fn(self.diagonal.len() + self.corner.ncols(), product)
    }

    /// R · `matrix`, where the levels are the first columns of R.
    pub fn times_matrix(&self, matrix: MatRef<f64>) -> Mat<f64> {
        let levels = self.diagonal.len();
        let (of_levels, of_rest) = matrix.split_at_row(levels);
        let mut product = Mat::zeros(levels + self.corner.nrows(), matrix.ncols());
        let (mut upper, mut lower) = product.as_mut().split_at_row_mut(levels);
        upper.copy_from(faer::ColRef::from_slice(&self.diagonal).as_diagonal() * of_levels + &self.border * of_rest);
        lower.copy_from(&self.corner * of_rest);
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
        let mut rest = Vec::with_capacity(self.corner.nrows());
        for index in 0..self.corner.ncols() {
            let (above, below) = self.corner.col_as_slice(index).split_at(rest.len());
            // A dropped column has no pivot.
            let Some(pivot) = below.first().filter(|&&pivot| pivot != 0.0) else { continue };
            let known = vector::dot(self.border.col_as_slice(index), &along_levels) + vector::dot(above, &rest);
            rest.push((entry(self.partition.column_of_rest(index)) - known) / pivot);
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

/// One over each of `values`, but zero for zero.
fn reciprocals(values: &[f64]) -> Vec<f64> {
    values.iter().map(|&value| if value == 0.0 { 0.0 } else { value.recip() }).collect()
}

impl Cholesky {
    /// As [`Root::quick`], with the inverse.
    pub fn quick(matrix: &Bordered, noise: &[f64]) -> Option<Self> {
        let (root, inverse) = Root::with_inverse_corner(matrix, noise)?;
        let partition = root.partition;
        let width = inverse.ncols();
        let level_scales = reciprocals(&root.diagonal);
        let mut on_levels = Mat::zeros(width, partition.levels);
        let across = root.border.transpose();
        matmul(
            &mut on_levels,
            Rectangular,
            Accum::Replace,
            &inverse,
            TriangularLower,
            across,
            Rectangular,
            1.0,
            Par::Seq,
        );
        let mut rows = Vec::with_capacity(noise.len() * width);
        for column in 0..noise.len() {
            match partition.part_of(column) {
                Section::Level(level) => {
                    rows.extend(on_levels.col_as_slice(level).iter().map(|value| -value * level_scales[level]))
                }
                Section::Rest(index) => rows.extend(inverse.col_as_slice(index)),
            }
        }
        let basis = Basis { first_level: partition.first_level, level_scales, width, rows };
        Some(Self::new(basis, root, Vec::new()))
    }

    /// `dropped` lists only those of the rest.
    fn new(basis: Basis, root: Root, mut dropped: Vec<(usize, Combination)>) -> Self {
        dropped.extend(root.dropped_levels());
        dropped.sort_by_key(|entry| entry.0);
        Self { basis, root, dropped }
    }
}

/// Cholesky's factorization in double-double: the levels first, and then the rest in their order.
pub(super) struct Elimination<'a> {
    matrix: &'a Bordered<DoubleDouble>,
    /// The length of the rounding error in each column.
    noise: &'a [f64],
    /// One over each level's sum of squares, or zero if it is dropped.
    level_inverses: Vec<DoubleDouble>,
    kept: Vec<Pivot>,
}

/// One of the rest that is kept, and its column of R.
struct Pivot {
    index: usize,
    /// Its coordinates along the earlier pivots.
    effects: Vec<DoubleDouble>,
    /// One over the length of what they leave of it.
    scale: DoubleDouble,
}

/// A column's regression on those that are kept.
pub(super) struct Projection {
    /// For each column of the matrix.
    pub coefficients: Vec<DoubleDouble>,
    /// The coordinates of the fitted values along each pivot.
    effects: Vec<DoubleDouble>,
    /// The residual sum of squares.
    pub remainder: DoubleDouble,
    /// The length of the residuals that rounding in the columns would leave by itself.
    pub noise: f64,
}

impl<'a> Elimination<'a> {
    /// `noise` has an entry for each column of `matrix`.
    pub fn new(matrix: &'a Bordered<DoubleDouble>, noise: &'a [f64]) -> Self {
        let partition = matrix.partition();
        let inverse = |level: usize| {
            let squares = matrix.diagonal[level];
            let is_real = squares.high.sqrt() > noise[partition.column_of_level(level)];
            if is_real { DoubleDouble::from(1.0) / squares } else { DoubleDouble::default() }
        };
        Self { matrix, noise, level_inverses: Vec::from_fn(partition.levels, inverse), kept: Vec::new() }
    }

    /// Factors the first `columns` columns, which include all the levels. Call it once.
    pub fn factor(&mut self, columns: usize) -> Cholesky {
        let partition = self.matrix.partition();
        let width = columns - partition.levels;
        let lengths: Vec<_> = self.matrix.squares().map(|squares| squares.high.sqrt()).collect();
        let mut basis_columns = Vec::new();
        let mut root_columns = Vec::new();
        let mut dropped = Vec::new();
        for index in 0..width {
            let column = partition.column_of_rest(index);
            let projection = self.project(index);
            let mut root_column: Vec<_> = projection.effects.iter().map(|effect| effect.high).collect();
            if projection.remainder.high > projection.noise.powi(2) {
                root_column.push(projection.remainder.sqrt().high);
                basis_columns.push(self.keep(index, projection));
            } else {
                dropped.push((column, projection.null_vector(column, &lengths)));
            }
            root_columns.push(root_column);
        }
        let level_scales: Vec<_> = self.level_inverses.iter().map(|inverse| inverse.high.sqrt()).collect();
        let border = Mat::from_fn(partition.levels, width, |level, j| {
            self.matrix.border_row(level)[j].high * level_scales[level]
        });
        let corner = Mat::from_fn(self.kept.len(), width, |i, j| root_columns[j].get(i).copied().unwrap_or(0.0));
        let rows = (0..columns).flat_map(|row| basis_columns.iter().map(move |column| column[row])).collect();
        let root = Root { partition, diagonal: reciprocals(&level_scales), border, corner };
        let basis = Basis { first_level: partition.first_level, level_scales, width: self.kept.len(), rows };
        Cholesky::new(basis, root, dropped)
    }

    /// Regresses the last column on those that [`Self::factor`] kept. Also gives the coordinates of the fitted values.
    pub fn project_last(&self) -> (Projection, Coordinates) {
        let last = self.matrix.width - 1;
        let projection = self.project(last);
        let kept_levels = self.level_inverses.iter().enumerate().filter(|(_, inverse)| inverse.high != 0.0);
        let along_level = |(level, inverse): (usize, &DoubleDouble)| {
            (level, self.matrix.border_row(level)[last].high * inverse.high.sqrt())
        };
        let levels = kept_levels.map(along_level).collect();
        let rest = projection.effects.iter().map(|effect| effect.high).collect();
        (projection, Coordinates { levels, rest })
    }

    /// `index` is a place among the rest, after all that are kept so far.
    fn project(&self, index: usize) -> Projection {
        let matrix = self.matrix;
        let partition = matrix.partition();
        let mut products = matrix.corner_row(index)[..=index].to_vec();
        let mut effects = Vec::with_capacity(self.kept.len());
        let mut on_rest = vec![DoubleDouble::default(); index];
        let mut coefficients = vec![DoubleDouble::default(); self.noise.len()];
        let remainder = vectorized!({
            // Take off the levels' part.
            for (level, &inverse) in self.level_inverses.iter().enumerate() {
                let row = matrix.border_row(level);
                if row[index].high != 0.0 {
                    DoubleDouble::add_scaled(&mut products, -row[index] * inverse, row);
                }
            }
            // Forward substitution: Rᵀ · effects = products.
            for pivot in &self.kept {
                effects.push((products[pivot.index] - DoubleDouble::dot(&pivot.effects, &effects)) * pivot.scale);
            }
            // Back substitution: R · coefficients = effects.
            let mut unexplained = effects.clone();
            for (place, pivot) in self.kept.iter().enumerate().rev() {
                on_rest[pivot.index] = unexplained[place] * pivot.scale;
                DoubleDouble::add_scaled(&mut unexplained, -on_rest[pivot.index], &pivot.effects);
            }
            for (level, &inverse) in self.level_inverses.iter().enumerate() {
                let row = matrix.border_row(level);
                coefficients[partition.column_of_level(level)] =
                    (row[index] - DoubleDouble::dot(&on_rest, row)) * inverse;
            }
            products[index] - DoubleDouble::dot(&effects, &effects)
        });
        for (other, &coefficient) in on_rest.iter().enumerate() {
            coefficients[partition.column_of_rest(other)] = coefficient;
        }
        let inherited: f64 = coefficients.iter().zip(self.noise).map(|(b, noise)| (b.high * noise).powi(2)).sum();
        let noise = inherited.sqrt() + self.noise[partition.column_of_rest(index)];
        Projection { coefficients, effects, remainder, noise }
    }

    /// Makes a pivot of the column that was projected, and returns its column of W.
    fn keep(&mut self, index: usize, projection: Projection) -> Vec<f64> {
        let scale = DoubleDouble::from(1.0) / projection.remainder.sqrt();
        let mut direction: Vec<_> = vectorized!(projection.coefficients.iter().map(|&b| (-b * scale).high).collect());
        direction[self.matrix.partition().column_of_rest(index)] = scale.high;
        self.kept.push(Pivot { index, effects: projection.effects, scale });
        direction
    }
}

impl Projection {
    /// The projected `column` less its fitted values. `lengths` are those of all the columns.
    fn null_vector(&self, column: usize, lengths: &[f64]) -> Combination {
        // Data that hold the dependency only to rounding leave that much in every weight.
        let residual = self.remainder.high.abs().sqrt().min(self.noise);
        let error = residual.max(LEAST_WEIGHT_ERROR * lengths[column]);
        let parts = self.coefficients.iter().enumerate().filter(|(_, coefficient)| coefficient.high != 0.0);
        let weighted =
            parts.map(|(part, &coefficient)| (part, Weight { value: -coefficient, error: error / lengths[part] }));
        weighted.chain([(column, Weight::exact(1.0))]).collect()
    }
}
