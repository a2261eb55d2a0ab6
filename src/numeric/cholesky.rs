//! Cholesky's factorization XᵀX = RᵀR of a cross-product, with the inverse W of R, which also decides rank.
//!
//! It is done in doubles where those lose little. Otherwise it is done in double-double, one column at a
//! time, and a column is dropped if what the earlier ones leave of it is only rounding.

use faer::{Mat, MatMut};

use super::root::{Root, reciprocals};
use super::tiles::{Wanted, add_product};
use super::{Basis, Bordered, Combination, Coordinates, DoubleDouble, Weight, vectorized};

/// A product of doubles holds a dependency to about 1e-16, and collinear columns magnify that in its weights.
const LEAST_WEIGHT_ERROR: f64 = 2.5e-14;

/// The factors of a cross-product.
pub(super) struct Cholesky {
    pub basis: Basis,
    pub root: Root,
    /// Each dropped column, in ascending order, with the combination of it and kept columns that is zero.
    pub dropped: Vec<(usize, Combination)>,
}

impl Cholesky {
    /// As [`Root::quick`], with the inverse.
    pub fn quick(matrix: &Bordered, noise: &[f64]) -> Option<Self> {
        let (root, inverse) = Root::with_inverse_corner(matrix, noise)?;
        let partition = matrix.partition();
        let width = inverse.ncols();
        let level_scales = reciprocals(&root.diagonal);
        let mut rows = vec![0.0; noise.len() * width];
        for index in 0..width {
            rows[partition.column_of_rest(index) * width..][..width].copy_from_slice(inverse.col_as_slice(index));
        }
        let of_levels = &mut rows[partition.first_level * width..][..partition.levels * width];
        let on_levels = MatMut::from_column_major_slice_mut(of_levels, width, partition.levels);
        add_product(on_levels, Wanted::All, 1.0, inverse.as_ref(), root.border.transpose());
        for (level, scale) in level_scales.iter().enumerate() {
            of_levels[level * width..][..width].iter_mut().for_each(|value| *value *= -scale);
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
        let pivots = self.kept.iter().map(|pivot| pivot.index).collect();
        let root = Root::new(partition, reciprocals(&level_scales), border, corner, pivots);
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
