//! Results as plain values: the JSON contract, and all that rendering may know. A figure that is
//! undefined is NaN here and null in JSON.

mod answers;
mod bayes;
mod columns;
mod compare;
mod fit;
mod outline;
mod several;
mod variance_test;

use schemars::JsonSchema;
use serde::Serialize;

pub use crate::fit::{
    ChiSquaredTest, FTest, Family, Figures, GeneralizedFigures, InstrumentFigures, Method, Model, Norm, RobustFigures,
    SIGNIFICANCE, VarianceFigures,
};
pub use crate::inference::{CovarianceKind, Variant};
pub use crate::model::Score;
pub use crate::source::{InputFormat, format_days};
pub use crate::table::{Kind, Mark};
pub use answers::{Answers, AverageEffect, CrossValidation, Hypothesis, Means, TermTest, Tested};
pub use bayes::{BayesReport, Parameter};
pub use columns::{ColumnReport, ColumnsReport, LevelCount, SourceReport};
pub use compare::{Compared, Comparison};
pub use fit::{AbsorbedEffect, Coefficient, FirstStageTest, FitReport, LARGE_CONDITION, LONG_TERM, Ratio, Residuals};
pub use outline::{Outline, OutlinedCoefficient};
pub use several::SeveralFits;
pub use variance_test::TestReport;

use crate::diagnostic::Note;

/// The result of any command.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Report {
    Fit(Box<FitReport>),
    Fits(SeveralFits),
    Test(TestReport),
    Comparison(Comparison),
    Bayes(Box<BayesReport>),
    Columns(ColumnsReport),
    /// Fits that were read back from JSON.
    Table(Vec<Outline>),
}

impl Report {
    /// The fit, or those that stand side by side. Other results have none.
    pub fn fits(&self) -> &[FitReport] {
        match self {
            Self::Fit(fit) => std::slice::from_ref(fit),
            Self::Fits(several) => &several.fits,
            _ => &[],
        }
    }

    pub fn notes(&self) -> &[Note] {
        match self {
            Self::Fit(report) => &report.notes,
            Self::Fits(report) => &report.notes,
            Self::Test(report) => &report.notes,
            Self::Comparison(report) => &report.notes,
            Self::Bayes(report) => &report.notes,
            Self::Columns(report) => &report.notes,
            Self::Table(_) => &[],
        }
    }
}

/// A result, or why there is none.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Outcome<T> {
    Done(T),
    Failed { error: String },
}

impl<T> Outcome<T> {
    /// The result, if there is one.
    pub fn done(&self) -> Option<&T> {
        if let Self::Done(result) = self { Some(result) } else { None }
    }
}

/// The result for all rows, or with `--by` for one group.
#[derive(Serialize, JsonSchema)]
pub struct Entry<T = Report> {
    /// With `--by`: each of its columns, and this group's label in it.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "crate::name::as_object", default)]
    #[schemars(with = "std::collections::BTreeMap<String, String>")]
    pub group: Vec<(String, String)>,
    #[serde(flatten)]
    pub outcome: Outcome<T>,
    /// With `--explain`.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    pub explanation: Vec<Passage>,
}

impl<T> Entry<T> {
    /// "region = north, year = 2020"
    pub fn group_title(&self) -> String {
        crate::name::group_title(&self.group)
    }
}

/// One topic in plain words.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Passage {
    pub topic: String,
    pub text: String,
}
