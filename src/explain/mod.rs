//! A report in plain words, with its own numbers and names.

mod answers;
mod bayes;
mod coefficients;
mod compare;
mod figures;
mod fit;
mod meaning;
mod meanings;
mod passage;
mod requested;
mod variance_test;

pub use requested::Requested;

use crate::fit::Estimate;
use crate::report::{Passage, Report};

/// The passages that explain `report`, in reading order. `estimates` are those behind it.
pub fn explain(report: &Report, estimates: &[&Estimate], requested: Requested) -> Vec<Passage> {
    let meanings = &meanings::of(estimates[0]);
    match report {
        Report::Fit(report) => fit::explain(report, meanings, requested),
        Report::Fits(report) => {
            fit::explain_several(&report.fits, estimates.iter().map(|estimate| meanings::of(estimate)), requested)
        }
        Report::Test(report) => variance_test::explain(report, requested),
        Report::Comparison(report) => compare::explain(report, meanings),
        Report::Bayes(report) => bayes::explain(report, meanings, requested),
        Report::Columns(_) | Report::Table(_) => Vec::new(),
    }
}
