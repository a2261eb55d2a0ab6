//! The result of `bptest`.

use schemars::JsonSchema;
use serde::Serialize;

use super::ChiSquaredTest;
use crate::diagnostic::Note;
use crate::inference::Variant;

/// A test for unequal error variance.
#[derive(Serialize, JsonSchema)]
pub struct TestReport {
    pub test: Variant,
    #[serde(flatten)]
    pub result: ChiSquaredTest,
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

impl TestReport {
    /// What to do about unequal variance.
    pub fn remedy(&self) -> &'static str {
        match self.weights {
            None => {
                "Use csvreg ols --cov hc3 for standard errors that allow for unequal variance, or csvreg fwls to model it."
            }
            Some(_) => {
                "Use csvreg wls --cov hc3 for standard errors that allow for what these weights leave, or try others."
            }
        }
    }
}
