//! The result of a command that fits one model.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Answers;
use crate::diagnostic::Note;
use crate::fit::{CRITICAL_Z, ChiSquaredTest, FTest, Figures, GeneralizedFigures, Model};
use crate::inference::CovarianceKind;

/// A term with more coefficients than this is cut short in tables for people.
pub const LONG_TERM: usize = 50;
/// statsmodels' threshold for a footnote.
pub const LARGE_CONDITION: f64 = 1000.0;

/// A fit and its summary.
#[derive(Clone, Serialize, JsonSchema)]
pub struct FitReport {
    pub model: Model,
    pub formula: String,
    pub response: String,
    /// The rows fitted, each as often as its frequency says.
    pub n: usize,
    /// The rows left out for a missing value.
    pub n_dropped: usize,
    pub df_model: usize,
    pub df_resid: usize,
    /// nonrobust, fixed scale, hc0 to hc3, hac, cluster (followed by hc0, hc2 or hc3 if --cov gives one), h1 for rlm, or nid for quantreg.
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
    /// The residual standard error of a row of weight 1; for rlm, the MAD scale; for glm, the root of `dispersion`.
    pub sigma: f64,
    pub condition_number: f64,
    /// Whether the columns span a constant, by an intercept, absorbed effects or otherwise.
    pub has_constant: bool,
    /// The degrees of freedom of t and F; null for normal quantiles.
    pub df_inference: f64,
    pub residuals: Residuals,
    /// The test of constant variance; null where there is nothing to test.
    pub breusch_pagan: Option<ChiSquaredTest>,
    /// With `--time`: the test that each residual is unrelated to the one before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breusch_godfrey: Option<ChiSquaredTest>,
    /// With `--fixed-scale`: the test that the residuals are no larger than the stated errors allow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chi_squared: Option<ChiSquaredTest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weights: Option<String>,
    /// What `--frequency` gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frequency: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lags: Option<usize>,
    /// What `--cluster` named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clusters: Option<usize>,
    /// The effects after `|`.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    pub absorbed: Vec<AbsorbedEffect>,
    /// With effects: the R² of what they leave of the response.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r_squared_within: Option<f64>,
    /// With effects: the rows left out for being alone at a level.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub n_singletons: Option<usize>,
    /// For glm with effects: the rows left out for being at a level whose responses are all 0, or all 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub n_separated: Option<usize>,
    /// Under a logit or log link: e to the power of each coefficient, which is a ratio of odds or of means.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    pub ratios: Vec<Ratio>,
    /// For iv: the test of the instruments for each endogenous column, under `cov_type`.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    pub first_stage: Vec<FirstStageTest>,
    #[serde(flatten)]
    pub answers: Answers,
    #[serde(flatten)]
    pub figures: Option<Figures>,
    pub notes: Vec<Note>,
    /// The terms with many coefficients, and which those are.
    #[serde(skip)]
    pub long_terms: Vec<(String, Range<usize>)>,
    /// Whether weighting moved an estimate further than chance would, which a right formula does not allow.
    #[serde(skip)]
    pub is_formula_suspect: bool,
    /// Whether the weights were estimated.
    #[serde(skip)]
    pub has_modelled_variance: bool,
    /// Whether the fit minimises a sum of squares. If not, it has no R², F or likelihood.
    #[serde(skip)]
    pub is_least_squares: bool,
    /// Whether the response is 0 or 1 in every row.
    #[serde(skip)]
    pub has_binary_response: bool,
    /// If so, how many fitted values lie outside 0 to 1.
    #[serde(skip)]
    pub impossible_fits: usize,
}

impl FitReport {
    /// Whether the rows have weights, given or from a model of the variance.
    pub fn is_weighted(&self) -> bool {
        self.weights.is_some() || self.has_modelled_variance
    }

    /// Whether the shape of the residuals bears on its tests or intervals.
    pub fn assumes_normal_errors(&self) -> bool {
        !matches!(self.model, Model::Quantreg | Model::Glm)
    }

    /// Whether its estimator has an F-statistic.
    pub fn has_overall_test(&self) -> bool {
        self.is_least_squares || self.model == Model::Glm
    }

    /// For glm.
    pub fn generalized(&self) -> Option<&GeneralizedFigures> {
        if let Some(Figures::Generalized(figures)) = &self.figures { Some(figures) } else { None }
    }

    /// For quantreg.
    pub fn quantile(&self) -> Option<f64> {
        if let Some(Figures::Quantile(figures)) = &self.figures { Some(figures.quantile) } else { None }
    }

    /// The correlation of neighbouring residuals that Durbin-Watson implies, if it is beyond chance.
    pub fn autocorrelation(&self) -> Option<f64> {
        let correlation = 1.0 - self.residuals.durbin_watson / 2.0;
        let is_clear = correlation.abs() * (self.n as f64).sqrt() > CRITICAL_Z;
        self.breusch_godfrey.map_or(is_clear, |test| test.rejects()).then_some(correlation)
    }

    /// How to get the errors that `options` give, which this fit's own command or options may not take.
    pub fn how_to_use(&self, options: &str) -> String {
        match self.cov_type {
            CovarianceKind::Classical => format!("add {options}"),
            CovarianceKind::FixedScale => format!("use {options} in place of --fixed-scale"),
            CovarianceKind::Nid => "add --cluster".to_owned(),
            CovarianceKind::HuberH1 => {
                let command = if self.is_weighted() { "wls" } else { "ols" };
                format!("use csvreg {command} with {options}")
            }
            _ => format!("use {options} in place of --cov {}", self.cov_type.name()),
        }
    }

    /// Whether the standard errors take the variances to be equal, or as the weights state.
    pub fn assumes_known_variances(&self) -> bool {
        matches!(self.cov_type, CovarianceKind::Classical | CovarianceKind::FixedScale)
    }

    /// Whether the standard errors take the rows to be uncorrelated.
    pub fn assumes_independence(&self) -> bool {
        !matches!(self.cov_type, CovarianceKind::Hac(_) | CovarianceKind::Cluster(_))
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct AbsorbedEffect {
    pub term: String,
    pub levels: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct FirstStageTest {
    pub term: String,
    #[serde(flatten)]
    pub test: FTest,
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
    /// Its own degrees of freedom, under --cluster with --cov hc2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub df: Option<f64>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Ratio {
    pub term: String,
    pub estimate: f64,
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
