//! The coefficients of fits as CSV, followed by the rows of whatever else was asked.

use super::csv::{COEFFICIENT, Writer, coefficient_figures};
use crate::report::{FitReport, Report};

const OF_TERMS: [&str; 4] = ["df", "sum_sq", "f", "vif"];

/// The columns that stand beside a coefficient's. Each is there only if some row needs it.
#[derive(Clone, Copy)]
pub struct FitLayout {
    has_formulas: bool,
    has_quantiles: bool,
    /// Which table each row is from.
    has_tables: bool,
    has_terms: bool,
}

impl FitLayout {
    pub fn of<'a>(reports: impl Iterator<Item = &'a Report> + Clone) -> Self {
        let any = |holds: fn(&FitReport, &FitReport) -> bool| {
            reports.clone().map(Report::fits).any(|fits| fits.iter().any(|fit| holds(fit, &fits[0])))
        };
        let has_terms = any(|fit, _| fit.answers.anova.is_some());
        Self {
            has_formulas: any(|fit, first| fit.formula != first.formula),
            has_quantiles: any(|fit, first| fit.quantile() != first.quantile()),
            has_tables: has_terms || any(|fit, _| fit.answers.cv.is_some() || fit.answers.lines().next().is_some()),
            has_terms,
        }
    }

    pub fn header(self) -> Vec<&'static str> {
        let keys = [self.has_formulas.then_some("formula"), self.has_quantiles.then_some("quantile")];
        let of_terms = OF_TERMS.into_iter().filter(|_| self.has_terms);
        keys.into_iter()
            .flatten()
            .chain(COEFFICIENT)
            .chain(self.has_tables.then_some("table"))
            .chain(of_terms)
            .collect()
    }
}

pub fn write_fit(
    writer: &mut Writer,
    group: &[(String, String)],
    layout: FitLayout,
    fit: &FitReport,
) -> csv::Result<()> {
    const NONE: f64 = f64::NAN;
    let quantile = fit.quantile().filter(|_| layout.has_quantiles).map(|quantile| quantile.to_string());
    let mut row = |table: &str, term: &str, figures: [f64; 6], of_term: [f64; 4]| {
        let keys =
            group.iter().map(|(_, label)| label).chain(layout.has_formulas.then_some(&fit.formula)).chain(&quantile);
        writer.cells(keys.map(String::as_str).chain([term]), &figures)?;
        writer.row(layout.has_tables.then_some(table), if layout.has_terms { &of_term } else { &[] })
    };
    for (table, line) in fit.coefficients.iter().map(|line| ("coefficients", line)).chain(fit.answers.lines()) {
        row(table, &line.term, coefficient_figures(line), [NONE; 4])?;
    }
    for test in fit.answers.anova.iter().flatten() {
        let of_term = [test.df as f64, test.sum_sq.unwrap_or(NONE), test.f, test.vif];
        row("anova", &test.term, [NONE, NONE, NONE, test.p_value, NONE, NONE], of_term)?;
    }
    for (key, error) in fit.answers.cv.iter().flat_map(|cv| cv.figures()) {
        row("cv", key, [error, NONE, NONE, NONE, NONE, NONE], [NONE; 4])?;
    }
    Ok(())
}
