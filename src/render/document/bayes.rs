//! The layout of `bayes`, which is Stan's.

use super::item::Item;
use super::table::TextTable;
use crate::diagnostic::{Precision, counted, percent, significant};
use crate::render::numbers::fixed;
use crate::render::style::Style;
use crate::report::{BayesReport, Parameter};

/// The interval that the columns 2.5% and 97.5% hold already.
const USUAL_LEVEL: f64 = 0.95;
/// Outside these decimal places, a figure is written by its significant digits.
const FIXED_PLACES: std::ops::RangeInclusive<i32> = -4..=6;

/// The model, a row for each parameter and `lp__`, and how they were sampled.
pub fn items(report: &BayesReport, style: &Style) -> Vec<Item> {
    let BayesReport { chains, warmup, draws, seed, divergences, .. } = report;
    vec![
        Item::Heading(format!("Bayesian regression: {}", report.formula)),
        Item::Text(model(report)),
        Item::Table(table(report, style)),
        Item::Text(format!(
            "Sampled by NUTS: {} of {draws} draws after {warmup} of warm-up, seed {seed}, {}. n_eff is the bulk effective sample size, and Rhat is 1 at convergence.",
            counted(*chains, "chain"),
            counted(*divergences, "divergence")
        )),
    ]
}

fn model(report: &BayesReport) -> String {
    let mut text = format!("{}. ", counted(report.n, "row"));
    if let Some(weights) = &report.weights {
        text += &format!("With {weights}. ");
    }
    if let Some(terms) = &report.variance_terms {
        text += &format!("The log variance is linear in {terms}. ");
    }
    if report.priors.is_empty() {
        text += "Flat priors.";
    } else {
        text += &format!("Priors: {}; any others are flat.", report.priors.join("; "));
    }
    text
}

fn table(report: &BayesReport, style: &Style) -> TextTable {
    let with_interval = report.level != USUAL_LEVEL;
    let parameters = report.parameters.iter().chain([&report.lp]);
    let rows = parameters.map(|parameter| row(parameter, with_interval, style)).collect();
    let mut table =
        TextTable::new(&["", "mean", "se_mean", "sd", "2.5%", "25%", "50%", "75%", "97.5%", "n_eff", "Rhat"], rows);
    if with_interval {
        table.header.push(format!("[{}", percent(0.5 - report.level / 2.0)));
        table.header.push(format!("{}]", percent(0.5 + report.level / 2.0)));
    }
    table
}

fn row(parameter: &Parameter, with_interval: bool, style: &Style) -> Vec<String> {
    let Parameter { mean, se_mean, sd, q2_5, q25, q50, q75, q97_5, .. } = *parameter;
    // Enough decimals for three digits of the spread.
    let places = if sd > 0.0 { 2 - sd.log10().floor() as i32 } else { 2 };
    let digits = (places + 1 + mean.abs().max(sd).log10() as i32).clamp(3, 15) as usize;
    let usual = |value: f64| {
        if FIXED_PLACES.contains(&places) { fixed(value, places.max(0) as usize) } else { significant(value, digits) }
    };
    let show = |value: f64| Precision::of(sd, style.digits).write(value, usual(value));
    let mut cells = vec![parameter.name.clone(), show(mean)];
    cells.push(Precision::of(se_mean, style.digits).write(se_mean, usual(se_mean)));
    cells.extend([sd, q2_5, q25, q50, q75, q97_5].map(show));
    cells.extend([fixed(parameter.ess_bulk, 0), fixed(parameter.rhat, 2)]);
    if with_interval {
        cells.extend([parameter.ci_low, parameter.ci_high].map(show));
    }
    cells
}
