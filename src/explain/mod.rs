//! A report in plain words, with its own numbers and names.

mod coefficients;
mod fit;
mod others;

use crate::report::{Passage, Report};

pub fn explain(report: &Report) -> Vec<Passage> {
    match report {
        Report::Fit(report) => fit::explain(report),
        Report::Test(report) => others::test(report),
        Report::Comparison(report) => others::comparison(report),
        Report::Bayes(report) => others::bayes(report),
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
