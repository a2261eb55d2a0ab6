//! Least squares from the cross-product [X y]ᵀ[X y].

use super::cholesky::{Cholesky, Elimination};
use super::root::{Root, is_safe_in_doubles};
use super::{Basis, Bordered, Combination, Coordinates, DoubleDouble, Layout, Scalar};

/// Data that were printed with 15 digits are this many times further from the truth than a double need be.
/// A column is collinear if the others leave no more of it than that.
const PRINTING: f64 = 16.0;
/// How many units in the last place a sum of products is allowed to be off by.
const SUMMING: f64 = 8.0;

/// How far each column, and last y, may be from the truth. A list that is too short goes on as for plain doubles.
#[derive(Clone, Default)]
pub struct Rounding {
    /// How many times its rounding error is that of a double. That is 1 unless an offset was taken off the data.
    pub magnifications: Vec<f64>,
    /// The length of any further error, such as projecting it has left.
    pub floors: Vec<f64>,
}

impl Rounding {
    /// For the columns of `layout`, and a response with that magnification.
    pub fn of(layout: &Layout, response_magnification: f64) -> Self {
        let mut magnifications = layout.magnifications.clone();
        magnifications.resize(layout.columns(), 1.0);
        magnifications.push(response_magnification);
        Self { magnifications, floors: Vec::new() }
    }

    /// The length of the error that each column with these sums of `squares` may hold.
    pub fn noise(&self, squares: &[f64]) -> Vec<f64> {
        Vec::from_fn(squares.len(), |column| {
            let magnification = self.magnifications.get(column).unwrap_or(&1.0);
            PRINTING * f64::EPSILON * magnification * squares[column].sqrt() + self.floors.get(column).unwrap_or(&0.0)
        })
    }
}

/// The coefficients b that minimise ‖y − Xb‖, and the factors of XᵀX.
///
/// If columns are collinear there are many such b. This is one of them, with zeros for some columns of the
/// solver's own choice. Only what all of them share means anything: see [`Parameters`](super::Parameters).
#[derive(Clone)]
pub struct Solution {
    pub basis: Basis,
    pub coefficients: Vec<f64>,
    /// The coordinates of the fitted values Xb in the basis.
    pub effects: Coordinates,
    /// Exactly zero if the residuals are only rounding error.
    pub residual_squares: f64,
    /// Each column's sum of squares, and last that of y.
    pub squares: Vec<f64>,
    /// What rounding to doubles took off each coefficient; empty if they were solved in doubles.
    remainders: Vec<f64>,
    /// The length of the residuals that the rounding of the data would leave by itself.
    data_rounding: f64,
    pub(super) root: Root,
    dropped: Vec<(usize, Combination)>,
}

impl Solution {
    /// Solves in doubles, or gives `None` if the problem needs [`Self::precise`].
    pub fn quick(gram: &Bordered, rounding: &Rounding) -> Option<Self> {
        let squares: Vec<_> = gram.squares().collect();
        let columns = squares.len() - 1;
        let noise = rounding.noise(&squares);
        let Cholesky { basis, root, dropped } = Cholesky::quick(gram, &noise[..columns])?;
        let effects = root.solve_transposed(|column| gram.product_with_last(column));
        let residual_squares = squares[columns] - effects.squared_length();
        if !is_safe_in_doubles(squares[columns], residual_squares, noise[columns]) {
            return None;
        }
        let coefficients = basis.coefficients(columns, &effects);
        let data_rounding = cancelling_length(&coefficients, &noise) / PRINTING;
        let remainders = Vec::new();
        Some(Self { basis, coefficients, effects, residual_squares, squares, remainders, data_rounding, root, dropped })
    }

    /// Solves in double-double, and decides the rank.
    pub fn precise(gram: &Bordered<DoubleDouble>, rounding: &Rounding) -> Self {
        let squares: Vec<_> = gram.squares().map(Scalar::rounded).collect();
        let columns = squares.len() - 1;
        let noise = rounding.noise(&squares);
        let mut elimination = Elimination::new(gram, &noise);
        let Cholesky { basis, root, dropped } = elimination.factor(columns);
        let (fit, effects) = elimination.project_last();
        // A response is held to a tighter bound than a column: calling real residuals zero hides an error bar.
        let data_rounding = fit.noise / PRINTING;
        let residual_squares = if fit.remainder.high > data_rounding.powi(2) { fit.remainder.high } else { 0.0 };
        let (coefficients, remainders) = fit.coefficients[..columns].iter().map(|b| (b.high, b.low)).unzip();
        Self { basis, coefficients, effects, residual_squares, squares, remainders, data_rounding, root, dropped }
    }

    pub fn rank(&self) -> usize {
        self.basis.rank()
    }

    /// Whether the columns are so far from collinear that doubles were enough.
    pub fn is_in_doubles(&self) -> bool {
        self.remainders.is_empty()
    }

    /// A coefficient with all the digits that it was solved to.
    pub fn coefficient(&self, column: usize) -> DoubleDouble {
        DoubleDouble { high: self.coefficients[column], low: self.remainders.get(column).copied().unwrap_or(0.0) }
    }

    /// These factors, with the coefficients of another fit to the same columns and what that leaves of y.
    pub fn with_coefficients_of(self, other: Self, residual_squares: f64) -> Self {
        let effects = self.root.times(other.coefficients.iter().copied().enumerate());
        Self { coefficients: other.coefficients, remainders: other.remainders, effects, residual_squares, ..self }
    }

    /// A basis of the combinations of columns that are zero in every row.
    pub fn null_space(&self) -> impl Iterator<Item = &Combination> {
        self.dropped.iter().map(|(_, null_vector)| null_vector)
    }

    /// The coordinates of a weighted sum of columns.
    pub fn coordinates_of(&self, columns: &Combination) -> Coordinates {
        self.root.times(columns.rounded())
    }

    /// Those of the change in the fitted values, from some coefficients to others.
    pub fn coordinates_between(&self, from: &[f64], to: &[f64]) -> Coordinates {
        self.root.times(to.iter().zip(from).map(|(to, from)| to - from).enumerate())
    }

    /// The product of each column with column 0. Where that is the intercept, these are the columns' sums.
    pub fn column_sums(&self) -> Vec<f64> {
        self.root.transpose_times(&self.root.times([(0, 1.0)]))
    }

    /// The sum of squares of the fitted values, after taking off their part along `constant` if there is one.
    /// It is exactly zero if y is constant to rounding.
    pub fn explained_squares(&self, constant: Option<&Coordinates>) -> f64 {
        let Some(constant) = constant else { return self.effects.squared_length() };
        let squares = self.effects.without(constant).squared_length();
        let is_rounding = self.residual_squares == 0.0 && squares.sqrt() <= self.data_rounding + self.summing_error();
        if is_rounding { 0.0 } else { squares }
    }

    /// The standard deviation that rounding alone gives the residuals of that many `rows`, in the worst direction.
    pub fn residual_noise(&self, rows: usize) -> f64 {
        // The data's rounding is spread over the rows. That of the coefficients can fall on one row or cluster.
        self.data_rounding / (rows as f64).sqrt() + self.summing_error()
    }

    /// The relative error of a row's orthonormal coordinates, which collinear columns magnify.
    pub fn coordinate_error(&self) -> f64 {
        let inflation = |column: usize| self.squares[column] * self.basis.inverse_diagonal(column);
        let largest = (0..self.coefficients.len()).map(inflation).fold(1.0, f64::max);
        SUMMING * f64::EPSILON * largest.sqrt()
    }

    /// The length of the error that summing y − Xb in doubles leaves in the residuals.
    fn summing_error(&self) -> f64 {
        let lengths: Vec<_> = self.squares.iter().map(|squares| squares.sqrt()).collect();
        SUMMING * f64::EPSILON * cancelling_length(&self.coefficients, &lengths)
    }
}

/// The length of y − Xb if nothing in it cancelled, where `lengths` are those of the columns and last of y.
fn cancelling_length(coefficients: &[f64], lengths: &[f64]) -> f64 {
    let of_terms: f64 = coefficients.iter().zip(lengths).map(|(b, length)| (b * length).powi(2)).sum();
    of_terms.sqrt() + lengths[coefficients.len()]
}
