//! The results of `bptest`, `compare`, `bayes` and `columns`.

use schemars::JsonSchema;
use serde::Serialize;

use super::{FitReport, Outcome, VarianceTest};
use crate::diagnostic::Note;
use crate::inference::Variant;
use crate::table::{Kind, Mark};

/// A test for unequal error variance.
#[derive(Serialize, JsonSchema)]
pub struct TestReport {
    pub test: Variant,
    #[serde(flatten)]
    pub result: VarianceTest,
    pub n: usize,
    pub n_dropped: usize,
    pub formula: String,
    /// What the squared residuals were regressed on.
    pub terms: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weights: Option<String>,
    /// The result at 5%, in a sentence.
    pub verdict: String,
    pub notes: Vec<Note>,
}

/// Several estimators on the same rows.
#[derive(Serialize, JsonSchema)]
pub struct Comparison {
    pub fits: Vec<Compared>,
    pub notes: Vec<Note>,
}

#[derive(Serialize, JsonSchema)]
pub struct Compared {
    /// ols, hc0, hc1, hc2, hc3, wls or fwls.
    pub name: &'static str,
    #[serde(flatten)]
    pub outcome: Outcome<FitReport>,
}

impl Comparison {
    /// The fits that succeeded, by name. OLS is always the first.
    pub fn done(&self) -> impl Iterator<Item = (&'static str, &FitReport)> + Clone {
        self.fits.iter().filter_map(|fit| Some((fit.name, fit.outcome.done()?)))
    }
}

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
    #[serde(skip)]
    pub meanings: Option<(super::Quantity, Vec<super::Meaning>)>,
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

/// How the input was read, and what each column holds.
#[derive(Serialize, JsonSchema)]
pub struct ColumnsReport {
    pub n: usize,
    pub files: Vec<SourceReport>,
    pub columns: Vec<ColumnReport>,
    pub notes: Vec<Note>,
}

#[derive(Serialize, JsonSchema)]
pub struct SourceReport {
    pub name: String,
    pub separator: char,
    /// Null with `--no-header`.
    pub header_line: Option<u64>,
    /// Null if no number shows it.
    pub decimal: Option<Mark>,
}

#[derive(Serialize, JsonSchema)]
pub struct ColumnReport {
    pub name: String,
    /// The name as a formula has to write it.
    pub formula_name: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub missing: usize,
    /// For a date, in days since 1970-01-01.
    pub min: f64,
    pub max: f64,
    pub unit: Option<String>,
    /// Null for numbers and dates, and past 100,000.
    pub n_levels: Option<usize>,
    /// The commonest levels.
    pub levels: Vec<LevelCount>,
    /// Why a formula could not use this column as it stands.
    pub problem: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct LevelCount {
    pub level: String,
    pub count: usize,
}
