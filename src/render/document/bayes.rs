//! The layout of `bayes`, which is Stan's.

use super::{Item, Table};
use crate::diagnostic::{Precision, counted, percent, significant};
use crate::render::Style;
use crate::render::numbers::fixed;
use crate::report::{BayesReport, Parameter};

pub fn items(report: &BayesReport, style: &Style) -> Vec<Item> {
    // The usual columns hold the 95% interval already.
    let bounds = if report.level == 0.95 { 0 } else { 2 };
    let row = |own: &Parameter| {
        // Enough decimals for three digits of the spread.
        let places = if own.sd > 0.0 { 2 - own.sd.log10().floor() as i32 } else { 2 };
        let digits = (places + 1 + own.mean.abs().max(own.sd).log10() as i32).clamp(3, 15) as usize;
        let usual = |value: f64| {
            if (-4..=6).contains(&places) { fixed(value, places.max(0) as usize) } else { significant(value, digits) }
        };
        let show = |value: f64| Precision::of(own.sd, style.digits).write(value, usual(value));
        let mut figures = [own.mean, own.se_mean, own.sd, own.q2_5, own.q25, own.q50, own.q75, own.q97_5].map(show);
        figures[1] = Precision::of(own.se_mean, style.digits).write(own.se_mean, usual(own.se_mean));
        let interval = [own.ci_low, own.ci_high].map(show).into_iter().take(bounds);
        let convergence = [fixed(own.ess_bulk, 0), fixed(own.rhat, 2)];
        [own.name.clone()].into_iter().chain(figures).chain(convergence).chain(interval).collect()
    };
    let [low, high] = [0.5 - report.level / 2.0, 0.5 + report.level / 2.0].map(percent);
    let (low, high) = (format!("[{low}"), format!("{high}]"));
    let header = ["", "mean", "se_mean", "sd", "2.5%", "25%", "50%", "75%", "97.5%", "n_eff", "Rhat", &low, &high];
    let header = &header[..header.len() - 2 + bounds];
    let mut model = format!("{}. ", counted(report.n, "row"));
    model.extend(report.weights.iter().map(|weights| format!("With {weights}. ")));
    model.extend(report.variance_terms.iter().map(|terms| format!("The log variance is linear in {terms}. ")));
    model += &if report.priors.is_empty() {
        "Flat priors.".to_owned()
    } else {
        format!("Priors: {}; any others are flat.", report.priors.join("; "))
    };
    let BayesReport { chains, warmup, draws, seed, divergences, .. } = report;
    vec![
        Item::Heading(format!("Bayesian regression: {}", report.formula)),
        Item::Text(model),
        Item::Table(Table::new(header, report.parameters.iter().chain([&report.lp]).map(row).collect())),
        Item::Text(format!(
            "Sampled by NUTS: {} of {draws} draws after {warmup} of warm-up, seed {seed}, {}. n_eff is the bulk effective sample size, and Rhat is 1 at convergence.",
            counted(*chains, "chain"),
            counted(*divergences, "divergence")
        )),
    ]
}
