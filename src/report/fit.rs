//! The result of `ols`, `wls`, `fwls` and `rlm`.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;

use super::Meanings;
use crate::diagnostic::Note;
use crate::fit::{Method, Norm};
use crate::inference::CovarianceKind;

/// The level at which sentences call a result significant.
pub const SIGNIFICANCE: f64 = 0.05;
/// statsmodels' threshold for a footnote.
pub const LARGE_CONDITION: f64 = 1000.0;

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Model {
    Ols,
    Wls,
    Fwls,
    Rlm,
}

impl Model {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ols => "ols",
            Self::Wls => "wls",
            Self::Fwls => "fwls",
            Self::Rlm => "rlm",
        }
    }
}

/// A fit and its summary.
#[derive(Clone, Serialize, JsonSchema)]
pub struct FitReport {
    pub model: Model,
    pub formula: String,
    pub response: String,
    /// The rows fitted.
    pub n: usize,
    /// The rows left out for a missing value.
    pub n_dropped: usize,
    pub df_model: usize,
    pub df_resid: usize,
    /// nonrobust, fixed scale, hc0 to hc3, hac, cluster, or h1 for rlm.
    #[schemars(with = "String")]
    pub cov_type: CovarianceKind,
    pub level: f64,
    pub coefficients: Vec<Coefficient>,
    /// Weighted for a weighted fit, and about zero if the model has no constant.
    pub r_squared: f64,
    pub adj_r_squared: f64,
    /// From the unweighted residuals, so comparable between weightings.
    pub r_squared_original: f64,
    /// The Wald test of all coefficients but the constant, under `cov_type`.
    pub f: f64,
    pub f_p_value: f64,
    pub log_likelihood: f64,
    pub aic: f64,
    pub bic: f64,
    /// The residual standard error of a row of weight 1; for rlm, the MAD scale.
    pub sigma: f64,
    pub condition_number: f64,
    /// Whether the columns span a constant, by an intercept or otherwise.
    pub has_constant: bool,
    /// The degrees of freedom of t and F; null for normal quantiles.
    pub df_inference: f64,
    pub residuals: Residuals,
    /// The test of constant variance; null where there is nothing to test.
    pub breusch_pagan: Option<ChiSquaredTest>,
    /// With `--fixed-scale`: the test that the residuals are no larger than the stated errors allow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chi_squared: Option<ChiSquaredTest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weights: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lags: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clusters: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hypothesis: Option<Hypothesis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variance: Option<VarianceReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub robust: Option<RobustReport>,
    pub notes: Vec<Note>,
    /// The terms with many coefficients, and which those are.
    #[serde(skip)]
    pub long_terms: Vec<(String, Range<usize>)>,
    /// Whether weighting moved an estimate further than chance would, which a right formula does not allow.
    #[serde(skip)]
    pub is_formula_suspect: bool,
    /// What the response and each coefficient stand for, if an explanation was asked for.
    #[serde(skip)]
    pub meanings: Option<Meanings>,
    /// Whether the response is 0 or 1 in every row.
    #[serde(skip)]
    pub has_binary_response: bool,
}

impl FitReport {
    pub fn is_weighted(&self) -> bool {
        self.weights.is_some() || self.variance.is_some()
    }

    /// The correlation of neighbouring residuals that Durbin-Watson implies, if it is beyond chance.
    pub fn autocorrelation(&self) -> Option<f64> {
        Some(1.0 - self.residuals.durbin_watson / 2.0).filter(|own| own.abs() * (self.n as f64).sqrt() > 1.96)
    }

    /// How to get the errors that `options` give, which this fit's own command or options may not take.
    pub fn how_to_use(&self, options: &str) -> String {
        match self.cov_type {
            CovarianceKind::Classical => format!("add {options}"),
            CovarianceKind::FixedScale => format!("use {options} in place of --fixed-scale"),
            CovarianceKind::HuberH1 => {
                format!("use csvreg {} with {options}", if self.is_weighted() { "wls" } else { "ols" })
            }
            _ => format!("use {options} in place of --cov {}", self.cov_type.name()),
        }
    }

    pub fn assumes_known_variances(&self) -> bool {
        matches!(self.cov_type, CovarianceKind::Classical | CovarianceKind::FixedScale)
    }

    pub fn assumes_independence(&self) -> bool {
        !matches!(self.cov_type, CovarianceKind::Hac(_) | CovarianceKind::Cluster)
    }
}

/// Every figure is null for a column left out as collinear.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Coefficient {
    pub term: String,
    pub estimate: f64,
    pub std_error: f64,
    pub t: f64,
    pub p_value: f64,
    pub ci_low: f64,
    pub ci_high: f64,
}

/// Figures of the residuals, each times the root of its weight.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Residuals {
    pub min: f64,
    pub q1: f64,
    pub median: f64,
    pub q3: f64,
    pub max: f64,
    pub skew: f64,
    /// 3 for a normal distribution.
    pub kurtosis: f64,
    pub omnibus: f64,
    pub omnibus_p_value: f64,
    pub jarque_bera: f64,
    pub jarque_bera_p_value: f64,
    pub durbin_watson: f64,
}

/// A test whose statistic is chi-squared under its null hypothesis.
#[derive(Clone, Copy, Serialize, JsonSchema)]
pub struct ChiSquaredTest {
    pub statistic: f64,
    pub df: usize,
    pub p_value: f64,
}

impl ChiSquaredTest {
    /// At 5%.
    pub fn rejects(&self) -> bool {
        self.p_value < SIGNIFICANCE
    }
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Hypothesis {
    pub f: f64,
    pub df_num: usize,
    pub df_den: f64,
    pub p_value: f64,
    pub restrictions: Vec<Tested>,
    /// The interactions that contain a tested term. The test and the estimates take them to be zero (Type II).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub set_aside: Vec<String>,
}

/// The restriction, with the estimate and interval of its coefficients' side; t and p are for that equalling `value`.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Tested {
    #[serde(flatten)]
    pub coefficient: Coefficient,
    pub value: f64,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct VarianceReport {
    pub method: Method,
    pub terms: String,
    /// Of the log variance; for abs-resid, of the standard deviation; for groups, the variances themselves.
    pub coefficients: Vec<VarianceCoefficient>,
    /// The likelihood-ratio test against constant variance, for ml.
    pub lr: f64,
    pub lr_df: usize,
    pub lr_p_value: f64,
    pub iterations: Option<usize>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct VarianceCoefficient {
    pub term: String,
    pub estimate: f64,
    pub std_error: f64,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct RobustReport {
    pub norm: Norm,
    pub iterations: usize,
    /// How many rows keep under half their weight.
    pub n_halved: usize,
    /// The most down-weighted rows.
    pub outliers: Vec<Outlier>,
    /// Whether a line number says enough without its file.
    #[serde(skip)]
    pub has_one_file: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Outlier {
    pub file: String,
    pub line: u64,
    /// In units of `sigma`; null if that is zero.
    pub scaled_residual: f64,
    pub weight: f64,
}
