//! The covariance of the estimates, held in the orthonormal coordinates of their fit.

use faer::{Mat, Side};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::numeric::{Basis, Block, Columns, Coordinates, Meat, Stack, vector};

/// A direction leans on a row of leverage 1 if more than this share of its squared length does.
const NEGLIGIBLE: f64 = 1e-14;

/// Of the three meats of two-way clusters.
const SIGNS: [f64; 3] = [1.0, 1.0, -1.0];
/// Their sum keeps no variance under this share of the largest.
const ROUNDING_OF_DIFFERENCES: f64 = 1e-13;

/// The covariance of a fit's effects.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Covariance {
    /// Nothing is left to estimate it from.
    Unknown,
    /// This variance times the identity.
    Spherical(f64),
    /// `factor` times the meat.
    Sandwich {
        meat: Meat,
        factor: f64,
        /// The standard deviation that rounding alone would give a unit vector under the meat. A smaller one
        /// is no estimate: the residuals are zero in the rows that matter, or cancel within every cluster.
        noise: f64,
        /// Σ qqᵀ over the rows of leverage 1, whose variance nothing estimates.
        undetermined: Option<Box<Meat>>,
    },
    /// `factor` times the first two meats less the third. Some variances may come out below zero, and are then unknown.
    TwoWay { meats: Box<[Meat; 3]>, factor: f64, noise: f64 },
}

impl Covariance {
    /// Whether the variance of the estimate with these coordinates depends on a row of leverage 1.
    pub(super) fn is_undetermined(&self, vector: &Coordinates) -> bool {
        matches!(self, Self::Sandwich { undetermined: Some(rows), .. } if rows.variance(vector) > NEGLIGIBLE * vector.squared_length())
    }

    /// Of the estimates with these coordinates; NaN where there is none.
    pub fn standard_errors(&self, vectors: &[Coordinates]) -> Vec<f64> {
        let (variances, factor, noise) = match self {
            Self::Unknown => return vec![f64::NAN; vectors.len()],
            Self::Spherical(variance) => {
                return vectors.iter().map(|vector| (variance * vector.squared_length()).sqrt()).collect();
            }
            Self::Sandwich { meat, factor, noise, .. } => (meat.variances(vectors), factor, noise),
            Self::TwoWay { meats, factor, noise } => {
                let mut sums = vec![0.0; vectors.len()];
                meats
                    .iter()
                    .zip(SIGNS)
                    .for_each(|(meat, sign)| vector::add_scaled(&mut sums, sign, &meat.variances(vectors)));
                (sums, factor, noise)
            }
        };
        let error = |(vector, variance): (&Coordinates, f64)| match self.is_undetermined(vector) {
            true => f64::NAN,
            false => (factor * above_noise(variance, *noise, vector.squared_length())).sqrt(),
        };
        vectors.iter().zip(variances).map(error).collect()
    }

    /// A matrix U with UᵀU the covariance of the estimates that have these coordinates, and the standard
    /// deviation that rounding alone would give a unit vector. `None` unless it is a sandwich with no variance below zero.
    pub(super) fn root_of_sandwich(&self, vectors: &Stack) -> Option<(Mat<f64>, f64)> {
        match self {
            Self::Unknown | Self::Spherical(_) => None,
            Self::Sandwich { meat, factor, noise, .. } => {
                Some((meat.root_of(vectors, *noise) * factor.sqrt(), noise * factor.sqrt()))
            }
            Self::TwoWay { meats, factor, noise } => {
                let [first, second, pairs] = meats.each_ref().map(|meat| {
                    let root = meat.root_of(vectors, *noise);
                    root.transpose() * &root
                });
                let factors = (first + second - pairs).self_adjoint_eigen(Side::Lower).ok()?;
                let variances = factors.S().column_vector();
                let size = variances.nrows();
                let root =
                    Mat::from_fn(size, size, |i, j| (factor * variances[i].max(0.0)).sqrt() * factors.U()[(j, i)]);
                let rounding = ROUNDING_OF_DIFFERENCES * variances[size - 1];
                (variances[0] >= -rounding).then(|| (root, (noise + rounding.sqrt()) * factor.sqrt()))
            }
        }
    }

    /// The variance of the fitted value of each of the `rows`, which are in orthonormal coordinates.
    pub fn of_rows(&self, rows: &Block, product: &mut Columns, out: &mut Vec<f64>) {
        rows.row_squares(out);
        match *self {
            Self::Unknown => out.fill(f64::NAN),
            Self::Spherical(variance) => vector::map(out, move |squares| variance * squares),
            Self::Sandwich { ref meat, factor, noise, ref undetermined } => {
                let mut variances = Vec::new();
                if let Some(undetermined) = undetermined {
                    undetermined.row_variances(rows, product, &mut variances);
                    vector::combine(
                        out,
                        &variances,
                        |squares, lean| if lean > NEGLIGIBLE * squares { f64::NAN } else { squares },
                    );
                }
                meat.row_variances(rows, product, &mut variances);
                vector::combine(out, &variances, move |squares, variance| {
                    factor * above_noise(variance, noise, squares)
                });
            }
            Self::TwoWay { ref meats, factor, noise } => {
                let mut variances = vec![0.0; rows.rows()];
                let mut of_meat = Vec::new();
                for (meat, sign) in meats.iter().zip(SIGNS) {
                    meat.row_variances(rows, product, &mut of_meat);
                    vector::add_scaled(&mut variances, sign, &of_meat);
                }
                vector::combine(out, &variances, move |squares, variance| {
                    factor * above_noise(variance, noise, squares)
                });
            }
        }
    }

    /// Whether this could be the covariance of a fit with `basis`.
    pub fn fits(&self, basis: &Basis) -> bool {
        match self {
            Self::Unknown => true,
            Self::Spherical(variance) => *variance >= 0.0,
            Self::TwoWay { meats, factor, noise } => {
                *factor > 0.0 && *noise >= 0.0 && meats.iter().all(|meat| meat.fits(basis))
            }
            Self::Sandwich { meat, factor, noise, undetermined } => {
                *factor > 0.0
                    && *noise >= 0.0
                    && undetermined.as_deref().into_iter().chain([meat]).all(|meat| meat.fits(basis))
            }
        }
    }
}

/// The `variance` of a vector with that squared length, or NaN if rounding could be all of it.
#[inline(always)]
fn above_noise(variance: f64, noise: f64, squared_length: f64) -> f64 {
    let variance = if variance < 0.0 { 0.0 } else { variance };
    if variance >= noise * noise * squared_length { variance } else { f64::NAN }
}
