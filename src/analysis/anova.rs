//! `--anova`.

use super::hypothesis::MOST_RESTRICTIONS;
use crate::diagnostic::{Note, NoteCode, Result, some_of};
use crate::fit::{Estimate, FTest};
use crate::inference::{CovarianceKind, TermsAdded, Uncertainty, test_restrictions, variance_inflation};
use crate::report::TermTest;

/// The Type II test of each term.
pub fn anova(estimate: &Estimate, errors: &Uncertainty) -> Result<(Vec<TermTest>, Vec<Note>)> {
    let constant = estimate.constant()?;
    let has_squares =
        errors.kind == CovarianceKind::Classical && estimate.loss.is_squares() && estimate.stage.is_none();
    let terms: Vec<_> = estimate.sample.matrix.terms().collect();
    let test = |(): &mut (), place: usize| {
        let (term, columns) = terms[place].clone();
        let added = TermsAdded::of(estimate, &[place]);
        let tested: Vec<_> = added.coefficients_of(place).collect();
        let assumed = added.of_interactions();
        let FTest { f, df_num, df_den, p_value } = match tested.len().max(assumed.len()) {
            ..=MOST_RESTRICTIONS => test_restrictions(estimate, errors, &tested, &assumed).test(),
            _ => FTest::new(f64::NAN, tested.len(), errors.df),
        };
        let is_small = columns.len() <= MOST_RESTRICTIONS;
        let vif = if is_small { variance_inflation(estimate, columns, constant.as_ref()) } else { f64::NAN };
        let sum_sq = has_squares.then_some(f * df_num as f64 * estimate.dispersion);
        Ok(TermTest { term, df: df_num, df_den, sum_sq, f, p_value, vif })
    };
    let mut tests = Vec::new();
    estimate.sample.table.runtime.each(terms.len(), test, |test| {
        tests.push(test);
        Ok(())
    })?;
    let untested = some_of(tests.iter().filter(|test| test.f.is_nan()).map(|test| &test.term), 4);
    let message = format!(
        "There is no test of {untested}. A term has none if it adds nothing to the others, if its covariance is singular or unknown, \
         or past {MOST_RESTRICTIONS} coefficients."
    );
    let notes = (!untested.is_empty()).then(|| Note::new(NoteCode::NoHypothesisTest, message));
    Ok((tests, notes.into_iter().collect()))
}
