//! `bptest`.

use std::sync::Arc;

use super::collinearity;
use super::fitted::Fitted;
use crate::design::Sample;
use crate::diagnostic::{Error, Note, NoteCode, Result, p_clause};
use crate::fit::Estimate;
use crate::inference::{CovarianceKind, Uncertainty, Variant, test_variance};
use crate::report::{ChiSquaredTest, Report, TestReport};

/// Tests the least-squares fit for unequal variance. It is an error if there is nothing to test.
pub fn test(sample: Arc<Sample>, variant: Variant) -> Result<(Fitted, Report)> {
    let estimate = Estimate::with_given_weights(sample.clone())?;
    if estimate.is_perfect() {
        return Err(Error::data("the model fits every row exactly, so there is no variance to test"));
    }
    let specification = &sample.specification;
    let terms = specification.variance.as_ref();
    let auxiliary = test_variance(&estimate, terms, variant)?;
    let result = auxiliary.test(variant).ok_or_else(|| {
        Error::data("there is nothing to test the variance against: the terms do not vary")
            .help("name some with --variance")
    })?;
    let mut report = TestReport {
        test: variant,
        result,
        n: sample.observations,
        n_dropped: sample.dropped,
        formula: specification.formula.clone(),
        terms: terms.unwrap_or(&specification.mean).terms.to_string(),
        weights: specification.weights.as_ref().map(|weights| weights.describe()),
        verdict: verdict(result, specification.weights.is_some()),
        notes: sample.notes.clone(),
    };
    if !estimate.parameters.cuts().is_empty() {
        report.notes.extend(collinearity::cuts(&estimate, &sample.labels()));
    }
    if result.rejects() {
        report.notes.push(Note::new(NoteCode::UnequalVariance, report.remedy()));
    }
    let errors = Uncertainty::of(&estimate, CovarianceKind::Classical)?;
    Ok((Fitted::Points(vec![(estimate, errors)]), Report::Test(report)))
}

fn verdict(result: ChiSquaredTest, is_weighted: bool) -> String {
    let subject = if is_weighted { "After weighting, constant" } else { "Constant" };
    let p = p_clause(result.p_value);
    match result.rejects() {
        true => format!(
            "{subject} variance is rejected at the 5% level ({p}): the spread of the errors changes with these terms."
        ),
        false => format!(
            "{subject} variance is not rejected at the 5% level ({p}): the data do not show the spread changing with these terms."
        ),
    }
}
