//! A report in plain words, with its own numbers and names.

mod bayes;
mod coefficients;
mod compare;
mod fit;
mod variance_test;

use crate::report::{Passage, Report};

pub fn explain(report: &Report) -> Vec<Passage> {
    match report {
        Report::Fit(report) => fit::explain(report),
        Report::Test(report) => variance_test::explain(report),
        Report::Comparison(report) => compare::explain(report),
        Report::Bayes(report) => bayes::explain(report),
        Report::Columns(_) => Vec::new(),
    }
}

fn passage(topic: impl Into<String>, text: impl Into<String>) -> Passage {
    Passage { topic: topic.into(), text: text.into() }
}

/// "62.9%"
fn share(value: f64) -> String {
    format!("{:.1}%", 100.0 * value)
}
