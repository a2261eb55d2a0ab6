//! A report in plain words, with its own numbers and names.

mod bayes;
mod coefficients;
mod compare;
mod figures;
mod fit;
mod meaning;
mod meanings;
mod variance_test;

use crate::diagnostic::figure;
use crate::fit::Estimate;
use crate::report::{Passage, Report};

/// What the user has asked for already, and so is not advised to.
#[derive(Clone, Copy)]
pub struct Requested {
    pub plot: bool,
    /// With `--by`, the plot shows the groups' intervals and no residuals.
    pub is_grouped: bool,
    pub model: bool,
    pub rows: bool,
}

impl Requested {
    /// The start of a sentence that sends the reader to the plots of `what`.
    fn look_at(self, what: &str) -> String {
        match (self.plot, self.is_grouped) {
            (true, false) => format!("Look at the plots of {what}"),
            (true, true) => format!("Pick one group with --where, and look at the plots of {what}"),
            (false, false) => format!("Look at {what} with --plot"),
            (false, true) => format!("Pick one group with --where, and look at {what} with --plot"),
        }
    }
}

/// `estimate` is the one behind `report`, or the first of them.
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

fn passage(topic: impl Into<String>, text: impl Into<String>) -> Passage {
    Passage { topic: topic.into(), text: text.into() }
}

/// A passage on `value`, if it is defined.
fn on(name: &str, value: f64, text: String) -> Option<Passage> {
    value.is_finite().then(|| passage(format!("{name} = {}", figure(value)), text))
}

/// "62.9%"
fn share(value: f64) -> String {
    format!("{:.1}%", 100.0 * value)
}
