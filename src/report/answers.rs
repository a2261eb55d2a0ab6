//! What is asked of a fit beyond its summary.

use schemars::JsonSchema;
use serde::Serialize;

use super::Coefficient;
use crate::fit::FTest;

/// Each is there only if its option was given.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Answers {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hypothesis: Option<Hypothesis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anova: Option<Vec<TermTest>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub means: Option<Means>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effects: Option<Vec<AverageEffect>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cv: Option<CrossValidation>,
}

impl Answers {
    /// Every row that has a coefficient's figures, with the name of its table.
    pub fn lines(&self) -> impl Iterator<Item = (&'static str, &Coefficient)> {
        let restrictions = self.hypothesis.iter().flat_map(|hypothesis| &hypothesis.restrictions);
        let means = self.means.iter().flat_map(|means| &means.levels).map(|line| ("means", line));
        let pairs = self.means.iter().flat_map(|means| &means.pairs).map(|line| ("pairs", line));
        let effects = self.effects.iter().flatten().map(|effect| ("effects", &effect.coefficient));
        restrictions.map(|tested| ("restrictions", &tested.coefficient)).chain(means).chain(pairs).chain(effects)
    }
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Hypothesis {
    /// It has the rank of the restrictions.
    #[serde(flatten)]
    pub test: FTest,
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

/// The Type II Wald test of a term, under `cov_type`.
#[derive(Clone, Serialize, JsonSchema)]
pub struct TermTest {
    pub term: String,
    pub df: usize,
    pub df_den: f64,
    /// For least squares under classical errors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sum_sq: Option<f64>,
    pub f: f64,
    pub p_value: f64,
    /// Generalised: of the volume of the term's confidence region, squared.
    pub vif: f64,
}

/// The mean prediction over the fitted rows, with one column set to each of its levels.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Means {
    pub column: String,
    pub levels: Vec<Coefficient>,
    /// Each later level less each earlier, with Tukey's p-values and intervals.
    pub pairs: Vec<Coefficient>,
}

/// The average slope along a column, or the average difference of one of its levels from the first.
#[derive(Clone, Serialize, JsonSchema)]
pub struct AverageEffect {
    #[serde(flatten)]
    pub coefficient: Coefficient,
    pub column: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
}

/// The errors in each fold of a fit to the others, on the scale of the response and without weights.
#[derive(Clone, Serialize, JsonSchema)]
pub struct CrossValidation {
    pub folds: usize,
    /// The rows that could be predicted.
    pub n: usize,
    pub rmse: f64,
    pub mae: f64,
    /// For a binomial model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_loss: Option<f64>,
    /// For quantreg: the mean of the loss that it minimises.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check_loss: Option<f64>,
}

impl CrossValidation {
    /// Each figure that it has, by its key.
    pub fn figures(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let all = [
            ("rmse", Some(self.rmse)),
            ("mae", Some(self.mae)),
            ("log_loss", self.log_loss),
            ("check_loss", self.check_loss),
        ];
        all.into_iter().filter_map(|(key, figure)| Some((key, figure?)))
    }
}
