//! What a table of models shows of one fit. It is read from the fit's JSON, so a saved report makes the same table.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{AbsorbedEffect, FitReport};

/// Some of a fit's keys, each null where the fit has none.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Outline {
    /// With `--by`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub group: Map<String, Value>,
    /// Only the report of bayes has none.
    #[serde(default = "bayes")]
    pub model: String,
    pub formula: String,
    pub response: String,
    pub n: usize,
    pub cov_type: Option<String>,
    #[serde(alias = "parameters")]
    pub coefficients: Vec<OutlinedCoefficient>,
    pub quantile: Option<f64>,
    pub family: Option<String>,
    pub link: Option<String>,
    pub r_squared: Option<f64>,
    pub r_squared_within: Option<f64>,
    pub pseudo_r_squared: Option<f64>,
    pub aic: Option<f64>,
    #[serde(default)]
    pub absorbed: Vec<AbsorbedEffect>,
    #[serde(default)]
    pub first_stage: Vec<OutlinedTest>,
    pub weights: Option<String>,
    pub frequency: Option<String>,
    pub lags: Option<usize>,
    pub cluster: Option<String>,
    pub clusters: Option<usize>,
    pub cv: Option<OutlinedErrors>,
}

fn bayes() -> String {
    "bayes".to_owned()
}

/// For bayes, the estimate and its error are the posterior mean and standard deviation.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct OutlinedCoefficient {
    #[serde(alias = "name")]
    pub term: String,
    #[serde(alias = "mean")]
    pub estimate: Option<f64>,
    #[serde(alias = "sd")]
    pub std_error: Option<f64>,
    pub t: Option<f64>,
    pub p_value: Option<f64>,
    pub ci_low: Option<f64>,
    pub ci_high: Option<f64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct OutlinedTest {
    pub f: Option<f64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct OutlinedErrors {
    pub folds: usize,
    pub rmse: Option<f64>,
    pub mae: Option<f64>,
    pub log_loss: Option<f64>,
    pub check_loss: Option<f64>,
}

impl Outline {
    pub fn of(fit: &FitReport) -> Self {
        serde_json::to_value(fit).and_then(serde_json::from_value).expect("a report has the keys of an outline")
    }

    /// "OLS", or for glm "Logit" and the like.
    pub fn estimator(&self) -> String {
        match (self.family.as_deref(), self.link.as_deref()) {
            (Some("binomial"), Some(name)) | (Some(name), _) => {
                name.chars().take(1).flat_map(char::to_uppercase).chain(name.chars().skip(1)).collect()
            }
            (None, _) => self.model.to_uppercase(),
        }
    }

    /// Its label in a column of `--by`.
    pub fn label_in(&self, column: &str) -> Option<String> {
        self.group.get(column)?.as_str().map(str::to_owned)
    }
}

impl OutlinedCoefficient {
    /// "g:x" for `g[T.b]:x`.
    pub fn whole_term(&self) -> String {
        self.term.split(['[', ']']).step_by(2).collect()
    }
}
