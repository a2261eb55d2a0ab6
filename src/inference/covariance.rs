//! The covariance of the estimates, held in the orthonormal coordinates of their fit.

use faer::Mat;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sandwich::{self, Filling};
use crate::diagnostic::{Error, Result};
use crate::fit::Fit;
use crate::numeric::{Basis, Block, Columns, Contrast, Coordinates, Meat, Stack, vector};

/// A direction leans on a row of leverage 1 if more than this share of its squared length does.
const NEGLIGIBLE: f64 = 1e-14;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CovarianceKind {
    Classical,
    /// The weights are exact inverse variances.
    FixedScale,
    Hc0,
    Hc1,
    Hc2,
    Hc3,
    /// With this many lags, or the default number.
    Hac(Option<usize>),
    Cluster,
    /// That of a robust fit.
    HuberH1,
}

impl CovarianceKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Classical => "nonrobust",
            Self::FixedScale => "fixed scale",
            Self::Hc0 => "hc0",
            Self::Hc1 => "hc1",
            Self::Hc2 => "hc2",
            Self::Hc3 => "hc3",
            Self::Hac(_) => "hac",
            Self::Cluster => "cluster",
            Self::HuberH1 => "h1",
        }
    }
}

impl Serialize for CovarianceKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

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
}

impl Covariance {
    /// Whether the variance of the estimate with these coordinates depends on a row of leverage 1.
    pub(super) fn is_undetermined(&self, vector: &Coordinates) -> bool {
        matches!(self, Self::Sandwich { undetermined: Some(rows), .. } if rows.variance(vector) > NEGLIGIBLE * vector.squared_length())
    }

    /// Of the estimate with these coordinates; NaN where it has none.
    pub fn standard_error(&self, vector: &Coordinates) -> f64 {
        let variance = match self {
            Self::Spherical(variance) => variance * vector.squared_length(),
            Self::Sandwich { meat, factor, noise, .. } if !self.is_undetermined(vector) => {
                factor * above_noise(meat.variance(vector), *noise, vector.squared_length())
            }
            Self::Sandwich { .. } | Self::Unknown => f64::NAN,
        };
        variance.sqrt()
    }

    /// A matrix U with UᵀU the covariance of the estimates that have these coordinates, and the standard
    /// deviation that rounding alone would give a unit vector.
    pub(super) fn root_of(&self, vectors: &Stack) -> Option<(Mat<f64>, f64)> {
        match self {
            Self::Unknown => None,
            Self::Spherical(variance) => Some((vectors.matrix() * variance.sqrt(), 0.0)),
            Self::Sandwich { meat, factor, noise, .. } => {
                Some((meat.root_of(vectors, *noise) * factor.sqrt(), noise * factor.sqrt()))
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
        }
    }

    /// Whether this could be the covariance of a fit with `basis`.
    pub fn fits(&self, basis: &Basis) -> bool {
        match self {
            Self::Unknown => true,
            Self::Spherical(variance) => *variance >= 0.0,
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

/// A covariance, and what goes with it.
pub struct Uncertainty {
    pub kind: CovarianceKind,
    pub covariance: Covariance,
    /// For t and F; infinite for normal quantiles.
    pub df: f64,
    pub lags: Option<usize>,
    pub clusters: Option<usize>,
    /// How many rows have leverage 1 under hc2 or hc3.
    pub unit_leverages: usize,
}

impl Uncertainty {
    pub fn spherical(kind: CovarianceKind, variance: f64, fit: &Fit) -> Self {
        let covariance = if variance.is_nan() { Covariance::Unknown } else { Covariance::Spherical(variance) };
        Self { kind, covariance, df: fit.df_resid() as f64, lags: None, clusters: None, unit_leverages: 0 }
    }

    /// Whether there are clusters enough to test so many restrictions at once. Their scores add up to zero.
    pub fn can_test(&self, restrictions: usize) -> bool {
        self.clusters.is_none_or(|clusters| restrictions < clusters)
    }

    pub fn of_contrast(&self, fit: &Fit, contrast: &Contrast) -> f64 {
        self.covariance.standard_error(&contrast.coordinates(&fit.solution.basis))
    }

    /// The standard error of one coefficient; NaN for a column that is cut.
    pub fn of_estimate(&self, fit: &Fit, column: usize) -> f64 {
        fit.parameters.coefficient(column).map_or(f64::NAN, |contrast| self.of_contrast(fit, &contrast))
    }

    pub fn of(fit: &Fit, kind: CovarianceKind) -> Result<Self> {
        let mut errors = Self::spherical(kind, fit.sigma().powi(2), fit);
        let (rows, df) = (fit.sample.rows() as f64, errors.df);
        let (Filling { meat, noise }, factor, undetermined) = match kind {
            CovarianceKind::FixedScale => {
                return Ok(Self { covariance: Covariance::Spherical(1.0), df: f64::INFINITY, ..errors });
            }
            CovarianceKind::Classical | CovarianceKind::HuberH1 => return Ok(errors),
            CovarianceKind::Hac(lags) => {
                let lags = lags.unwrap_or((4.0 * (rows / 100.0).powf(2.0 / 9.0)) as usize);
                if lags >= fit.sample.rows() {
                    return Err(Error::data(format!("--lags {lags} needs more than the {rows} rows that there are"))
                        .help("use fewer lags"));
                }
                errors.lags = Some(lags);
                (sandwich::autocorrelated(fit, lags)?, rows / df / (lags + 1) as f64, None)
            }
            CovarianceKind::Cluster => {
                let (filling, clusters) = sandwich::clustered(fit)?;
                (errors.clusters, errors.df) = (Some(clusters), clusters as f64 - 1.0);
                (filling, clusters as f64 / errors.df * (rows - 1.0) / df, None)
            }
            _ if fit.is_perfect() => return Ok(errors),
            _ => {
                let (filling, undetermined) = sandwich::independent(fit, kind)?;
                errors.unit_leverages = undetermined.as_ref().map_or(0, |unit| unit.rows);
                (
                    filling,
                    if kind == CovarianceKind::Hc1 { rows / df } else { 1.0 },
                    undetermined.map(|unit| Box::new(unit.products)),
                )
            }
        };
        if fit.is_perfect() {
            return Ok(errors);
        }
        Ok(Self { covariance: Covariance::Sandwich { meat, factor, noise, undetermined }, ..errors })
    }
}
