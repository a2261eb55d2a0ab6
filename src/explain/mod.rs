//! A report in plain words, with its own numbers and names.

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

/// The passages that explain `report`, in reading order. `estimate` is the one behind `report`, or the first of them.
pub fn explain(report: &Report, estimate: &Estimate, requested: Requested) -> Vec<Passage> {
    let meanings = &meanings::of(estimate);
    match report {
        Report::Fit(report) => fit::explain(report, meanings, requested),
        Report::Test(report) => variance_test::explain(report, requested),
        Report::Comparison(report) => compare::explain(report, meanings),
        Report::Bayes(report) => bayes::explain(report, meanings, requested),
        Report::Columns(_) => Vec::new(),
    }
}
