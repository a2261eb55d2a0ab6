//! The result of `bayes`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::diagnostic::Note;

/// A summary of the posterior.
#[derive(Serialize, JsonSchema)]
pub struct BayesReport {
    pub formula: String,
    pub response: String,
    pub n: usize,
    pub n_dropped: usize,
    pub chains: usize,
    pub warmup: usize,
    /// In each chain, after warm-up.
    pub draws: usize,
    pub seed: u64,
    pub divergences: usize,
    pub level: f64,
    /// Parameters that are not named here have flat priors.
    pub priors: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variance_terms: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weights: Option<String>,
    /// The terms, then sigma or the coefficients of the log variance.
    pub parameters: Vec<Parameter>,
    /// Stan's `lp__`: the log density, up to a constant.
    pub lp: Parameter,
    pub notes: Vec<Note>,
    /// How many of `parameters` are coefficients of the mean.
    #[serde(skip)]
    pub mean_terms: usize,
    /// Whether no note warns of the sampling.
    #[serde(skip)]
    pub is_sound: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Parameter {
    pub name: String,
    pub mean: f64,
    pub se_mean: f64,
    pub sd: f64,
    pub q2_5: f64,
    pub q25: f64,
    pub q50: f64,
    pub q75: f64,
    pub q97_5: f64,
    pub ess_bulk: f64,
    pub ess_tail: f64,
    pub rhat: f64,
    /// The central interval that holds `level` of the draws.
    pub ci_low: f64,
    pub ci_high: f64,
}
