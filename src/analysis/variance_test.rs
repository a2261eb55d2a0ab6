//! `bptest`.

use super::summary::{Estimator, spell_terms, variance_test};
use super::{Context, Kept, collinearity};
use crate::diagnostic::{Error, Note, Result, p_clause};
use crate::fit::Fit;
use crate::inference::{CovarianceKind, Uncertainty, Variant, test_variance};
use crate::report::{Report, TestReport};

impl Context<'_> {
    pub(super) fn test(&self, fit: &Fit, variant: Variant, kept: &mut Kept) -> Result<Report> {
        let (sample, side) = (fit.sample, self.study.variance.as_ref());
        let result =
            variance_test(&test_variance(fit, side, variant)?, variant).ok_or_else(|| match fit.is_perfect() {
                true => Error::data("the model fits every row exactly, so there is no variance to test"),
                false => Error::data("there is nothing to test the variance against: the terms do not vary")
                    .help("name some with --variance"),
            })?;
        let weights = fit.weighting.known.as_ref().map(|weights| weights.describe());
        let (subject, p) =
            (if weights.is_some() { "After weighting, constant" } else { "Constant" }, p_clause(result.p_value));
        let verdict = match result.rejects() {
            true => format!(
                "{subject} variance is rejected at the 5% level ({p}): the spread of the errors changes with these terms."
            ),
            false => format!(
                "{subject} variance is not rejected at the 5% level ({p}): the data do not show the spread changing with these terms."
            ),
        };
        let mut notes = self.input_notes(sample);
        if !fit.parameters.cuts().is_empty() {
            notes.extend(collinearity::cuts(fit, &sample.matrix.labels(&sample.table.schema)));
        }
        self.keep(Estimator::LeastSquares(fit), &Uncertainty::of(fit, CovarianceKind::Classical)?, kept)?;
        let (formula, terms) = (self.study.formula.clone(), spell_terms(&side.unwrap_or(&self.study.mean).terms));
        let mut report = TestReport {
            test: variant,
            result,
            n: sample.rows(),
            n_dropped: sample.dropped,
            formula,
            terms,
            weights,
            verdict,
            notes,
        };
        if result.rejects() {
            report.notes.push(Note::new("unequal_variance", report.remedy()));
        }
        Ok(Report::Test(report))
    }
}
