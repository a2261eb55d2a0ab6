//! `bptest` in words.

use super::passage::passage;
use super::requested::Requested;
use crate::diagnostic::{counted, figure, p_clause};
use crate::report::{Passage, TestReport, Variant};

/// The test, its statistic and p-value, and what to do next.
pub fn explain(report: &TestReport, requested: Requested) -> Vec<Passage> {
    let result = &report.result;
    let terms = &report.terms;
    let weighted = if report.weights.is_some() { " weighted" } else { "" };
    let form = match report.test {
        Variant::Koenker => {
            "This is Koenker's form, the number of rows times that regression's R², which does not need normal errors."
        }
        Variant::Original => {
            "This is the original form. It needs normal errors, and rejects too often if their tails are heavy."
        }
        Variant::White => {
            "White's form adds the squares and cross products of the terms, so it can also react to a mean that has the wrong shape."
        }
    };
    let next = match result.rejects() {
        true => format!(
            "Unequal variance does not bias the coefficients, but it makes the usual standard errors and prediction intervals wrong. {}",
            report.remedy()
        ),
        false => format!(
            "Not rejecting does not prove that the variance is constant: in a small sample, or along other terms, the test can miss. {} as well.",
            requested.look_at("the residuals")
        ),
    };
    vec![
        passage(
            "The test",
            format!(
                "It fits {}, then regresses the squared{weighted} residuals on {terms}. If the error variance is constant, they explain nothing. {form}",
                report.formula
            ),
        ),
        passage(
            format!("Statistic = {}", figure(result.statistic)),
            format!(
                "With constant variance it follows a chi-squared distribution with {} of freedom, one for each column tested, and averages {}.",
                counted(result.df, "degree"),
                result.df
            ),
        ),
        passage(
            p_clause(result.p_value),
            "The probability of a statistic at least this large if the variance were constant. It is not the chance that the variance is constant, nor a measure of how unequal it is.",
        ),
        passage("What to do next", next),
    ]
}
