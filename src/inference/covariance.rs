//! The covariance of the estimates, held in the orthonormal coordinates of their fit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sandwich;
use crate::diagnostic::{Error, Result};
use crate::fit::Fit;
use crate::numeric::{Arrow, Block, Columns, Coordinates, vector};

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

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Covariance {
    /// There are no residual degrees of freedom.
    Unknown,
    /// This variance times the identity.
    Spherical(f64),
    Sandwich {
        middle: Arrow,
        /// Σ qqᵀ over the rows of leverage 1, whose variance nothing estimates.
        undetermined: Option<Arrow>,
        /// A variance under this, for each unit of squared length, is only rounding: the scores cancel within every cluster.
        floor: f64,
    },
}

impl Covariance {
    /// The covariance of the two linear functions of the coefficients that have these coordinates.
    pub fn between(&self, a: &Coordinates, b: &Coordinates) -> f64 {
        match self {
            Self::Unknown => f64::NAN,
            Self::Spherical(variance) => variance * a.dot(b),
            Self::Sandwich { undetermined: Some(rows), .. }
                if [a, b].iter().any(|c| rows.form(c, c) > NEGLIGIBLE * c.dot(c)) =>
            {
                f64::NAN
            }
            Self::Sandwich { middle, floor, .. }
                if *floor > 0.0 && [a, b].iter().any(|c| middle.form(c, c) < floor * c.dot(c)) =>
            {
                f64::NAN
            }
            Self::Sandwich { middle, .. } => middle.form(a, b),
        }
    }

    pub fn standard_error(&self, coordinates: &Coordinates) -> f64 {
        at_least_zero(self.between(coordinates, coordinates)).sqrt()
    }

    /// The variance of the fitted value of each of the `rows`, which are in orthonormal coordinates.
    pub fn of_rows(&self, rows: &Block, product: &mut Columns, out: &mut Vec<f64>) {
        rows.row_squares(out);
        match self {
            Self::Unknown => out.fill(f64::NAN),
            &Self::Spherical(variance) => vector::map(out, move |length| variance * length),
            &Self::Sandwich { ref middle, ref undetermined, floor } => {
                let mut forms = Vec::new();
                if let Some(undetermined) = undetermined {
                    undetermined.row_forms(rows, product, &mut forms);
                    vector::combine(
                        out,
                        &forms,
                        |length, lean| if lean > NEGLIGIBLE * length { f64::NAN } else { length },
                    );
                }
                middle.row_forms(rows, product, &mut forms);
                vector::combine(out, &forms, |length, variance| {
                    if length.is_nan() || at_least_zero(variance) < floor * length {
                        f64::NAN
                    } else {
                        at_least_zero(variance)
                    }
                });
            }
        }
    }

    pub fn has_shape(&self, lead: usize, width: usize) -> bool {
        let Self::Sandwich { middle, undetermined, .. } = self else { return true };
        undetermined.iter().chain([middle]).all(|arrow| arrow.has_shape(lead, width))
    }
}

/// Rounding can take a variance of zero below it. NaN stays NaN.
#[inline(always)]
fn at_least_zero(variance: f64) -> f64 {
    if variance < 0.0 { 0.0 } else { variance }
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

    /// The standard error of one coefficient; NaN for a column that is left out.
    pub fn of_estimate(&self, fit: &Fit, column: usize) -> f64 {
        if !fit.solution.keeps(column) {
            return f64::NAN;
        }
        self.covariance.standard_error(&fit.solution.basis.of_estimates(fit.sample.layout(), &[(column, 1.0)]))
    }

    pub fn of(fit: &Fit, kind: CovarianceKind) -> Result<Self> {
        let mut errors = Self::spherical(kind, fit.sigma().powi(2), fit);
        let (rows, df) = (fit.sample.rows() as f64, errors.df);
        let (middle, factor, undetermined) = match kind {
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
                (sandwich::autocorrelated(fit, lags)?, rows / df, None)
            }
            CovarianceKind::Cluster => {
                let (middle, clusters) = sandwich::clustered(fit)?;
                (errors.clusters, errors.df) = (Some(clusters), clusters as f64 - 1.0);
                (middle, clusters as f64 / errors.df * (rows - 1.0) / df, None)
            }
            _ if fit.is_perfect() => return Ok(errors),
            _ => {
                let (middle, undetermined) = sandwich::independent(fit, kind)?;
                errors.unit_leverages = undetermined.as_ref().map_or(0, |rows| rows.1);
                (middle, if kind == CovarianceKind::Hc1 { rows / df } else { 1.0 }, undetermined.map(|rows| rows.0))
            }
        };
        if fit.is_perfect() {
            return Ok(errors);
        }
        let floor = if kind == CovarianceKind::Cluster { NEGLIGIBLE * fit.sigma().powi(2) } else { 0.0 };
        Ok(Self {
            covariance: Covariance::Sandwich { middle: middle.map(|value| value * factor), undetermined, floor },
            ..errors
        })
    }
}
