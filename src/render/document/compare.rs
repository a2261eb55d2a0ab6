//! The layout of `compare`.

use super::fit::{Listed, listed};
use super::item::Item;
use super::table::TextTable;
use crate::diagnostic::{Precision, counted};
use crate::render::numbers::{estimate, fixed, p_value};
use crate::render::style::Style;
use crate::report::{Comparison, CovarianceKind, FitReport, Model};

/// One table, with a column for each fit that succeeded.
pub fn items(report: &Comparison, style: &Style) -> Vec<Item> {
    let Some((_, ols)) = report.done().next() else { return Vec::new() };
    let row = |label: &str, figure: &dyn Fn(&str, &FitReport) -> String| {
        [label.to_owned()].into_iter().chain(report.done().map(|(name, fit)| figure(name, fit))).collect()
    };
    // The robust columns share everything with OLS but its errors.
    let figure_row = |label: &str, figure: &dyn Fn(&FitReport) -> String| {
        row(label, &|_, fit| {
            if fit.model == Model::Ols && fit.cov_type != CovarianceKind::Classical {
                String::new()
            } else {
                figure(fit)
            }
        })
    };
    let mut rows = Vec::new();
    for entry in listed(ols, style) {
        match entry {
            Listed::Shown(place) => {
                let write = |fit: &FitReport, value| {
                    estimate(value, 4, Precision::of(fit.coefficients[place].std_error, style.digits))
                };
                rows.push(row(&ols.coefficients[place].term, &|_, fit| {
                    format!("{} ", write(fit, fit.coefficients[place].estimate))
                }));
                rows.push(row("", &|_, fit| format!("({})", write(fit, fit.coefficients[place].std_error))));
            }
            Listed::Gap(gap) => rows.push(vec![gap]),
        }
    }
    rows.extend([
        figure_row("Log-likelihood", &|fit| fixed(fit.log_likelihood, 2) + " "),
        figure_row("AIC", &|fit| fixed(fit.aic, 1) + " "),
        figure_row("R², original scale", &|fit| fixed(fit.r_squared_original, 4) + " "),
        figure_row("Breusch-Pagan p", &|fit| {
            fit.breusch_pagan.map_or_else(String::new, |test| p_value(test.p_value) + " ")
        }),
    ]);
    let header = row("", &|name, _| name.to_uppercase() + " ");
    vec![
        Item::Heading(format!("Estimators compared: {}", ols.formula)),
        Item::Text(format!("{}. Standard errors are in parentheses.", counted(ols.n, "row"))),
        Item::Table(TextTable { header, ..TextTable::new(&[], rows) }),
    ]
}
