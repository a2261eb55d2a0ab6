//! The layout of `compare`.

use super::item::Item;
use super::models::{coefficient_rows, covariance_rows, figure_row, side_by_side};
use crate::diagnostic::counted;
use crate::render::numbers::{fixed, p_value};
use crate::render::style::Style;
use crate::report::{Comparison, CovarianceKind, FitReport, Model, Outline};

/// One table, with a column for each fit that succeeded.
pub fn items(report: &Comparison, style: &Style) -> Vec<Item> {
    let Some((_, ols)) = report.done().next() else { return Vec::new() };
    // The robust columns share everything with OLS but its errors.
    let repeats_ols = |fit: &FitReport| fit.model == Model::Ols && fit.cov_type != CovarianceKind::Classical;
    let row = |label: &str, figure: &dyn Fn(&FitReport) -> Option<String>| {
        figure_row(label, report.done().map(|(_, fit)| figure(fit).filter(|_| !repeats_ols(fit))))
    };
    let figures = [
        row("Log-likelihood", &|fit| Some(fixed(fit.log_likelihood, 2))),
        row("AIC", &|fit| Some(fixed(fit.aic, 1))),
        row("R², original scale", &|fit| Some(fixed(fit.r_squared_original, 4))),
        row("Breusch-Pagan p", &|fit| Some(p_value(fit.breusch_pagan?.p_value))),
    ];
    let outlines: Vec<_> = report.done().map(|(_, fit)| Outline::of(fit)).collect();
    let sections = vec![
        coefficient_rows(&outlines, false, style),
        figures.into_iter().flatten().chain(covariance_rows(&outlines)).collect(),
    ];
    vec![
        Item::Heading(format!("Estimators compared: {}", ols.formula)),
        Item::Text(format!("{}. Standard errors are in parentheses.", counted(ols.n, "row"))),
        Item::Table(side_by_side(report.done().map(|(name, _)| name.to_uppercase()), sections)),
    ]
}
