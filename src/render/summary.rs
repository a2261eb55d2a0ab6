//! A fit in the layout of statsmodels' `summary()`.

use unicode_width::UnicodeWidthStr;

use super::document::{Extra, TextTable, extras, introduction, main_table};
use super::numbers::{fixed, general};
use super::plain::{WIDTH, wrapped};
use super::style::Style;
use crate::diagnostic::printable;
use crate::report::{CovarianceKind, FitReport};

/// The least width of each column of a coefficient table, as in statsmodels.
const WIDTHS: [usize; 7] = [10, 11, 11, 11, 11, 12, 12];
/// The spaces between two lists that stand side by side.
const GUTTER: usize = 3;

type Pairs = Vec<(&'static str, String)>;

/// The summary without its notes. It is wider than usual only where its contents need that.
pub fn summary(fit: &FitReport, style: &Style) -> String {
    let p_value = |p| fixed(p, 3);
    let main = main_table(fit, style, p_value);
    let extras = extras(fit, style, p_value);
    let mut widths = column_widths(&main, &extras);
    let top = overview(fit);
    let table_width: usize = widths.iter().sum();
    let top_width = half_width(&top.0) + GUTTER + half_width(&top.1);
    let width = table_width.max(top_width).max(WIDTH);
    widths[0] += width - table_width;

    let thick = "=".repeat(width);
    let title = format!("{} Regression Results", introduction(fit).title);
    let mut lines = vec![" ".repeat((width - title.len()) / 2) + &title, thick.clone()];
    lines.extend(side_by_side(&top, width));
    lines.push(thick.clone());
    lines.extend(table_lines(&main, &widths));
    for Extra { title, table, footer } in extras {
        lines.extend([thick.clone(), title]);
        lines.extend(table_lines(&table, &widths));
        if let Some(footer) = footer {
            lines.push(wrapped(&footer, "", "  "));
        }
    }
    lines.push(thick.clone());
    if fit.assumes_normal_errors() {
        lines.extend(side_by_side(&residual_figures(fit), width));
        lines.push(thick);
    }
    lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

/// The widths that all the tables share, so that their columns line up.
fn column_widths(main: &TextTable, extras: &[Extra]) -> [usize; 7] {
    let mut widths = WIDTHS;
    for table in [main].into_iter().chain(extras.iter().map(|extra| &extra.table)) {
        // A row of one cell stands for hidden rows, and runs across the columns.
        for row in table.rows.iter().chain([&table.header]).filter(|row| row.len() > 1) {
            for (column, cell) in row.iter().enumerate() {
                let space = usize::from(column > 0);
                widths[column] = widths[column].max(space + printable(cell).width());
            }
        }
    }
    widths
}

fn table_lines(table: &TextTable, widths: &[usize]) -> Vec<String> {
    let mut lines = vec![line(&table.header, widths), "-".repeat(widths.iter().sum())];
    lines.extend(table.rows.iter().map(|row| line(row, widths)));
    lines
}

fn line(row: &[String], widths: &[usize]) -> String {
    let mut line = String::new();
    for (column, cell) in row.iter().enumerate() {
        let cell = printable(cell);
        let padding = " ".repeat(widths[column].saturating_sub(cell.width()));
        line += &if column == 0 { format!("{cell}{padding}") } else { format!("{padding}{cell}") };
    }
    line
}

fn half_width(pairs: &Pairs) -> usize {
    pairs.iter().map(|(name, value)| name.len() + 1 + value.width()).max().unwrap_or(0)
}

fn side_by_side((left, right): &(Pairs, Pairs), width: usize) -> Vec<String> {
    let left_width = (width / 2 - 2).min(width - GUTTER - half_width(right)).max(half_width(left));
    let half = |pairs: &Pairs, row: usize, width: usize| {
        let (name, value) = pairs.get(row).map_or(("", ""), |(name, value)| (name, value));
        format!("{name}{}{value}", " ".repeat(width.saturating_sub(name.len() + value.width())))
    };
    let right_width = width - GUTTER - left_width;
    let gutter = " ".repeat(GUTTER);
    let rows = left.len().max(right.len());
    Vec::from_fn(rows, |row| half(left, row, left_width) + &gutter + &half(right, row, right_width))
}

fn overview(fit: &FitReport) -> (Pairs, Pairs) {
    let covariance = match fit.cov_type {
        word @ (CovarianceKind::Classical | CovarianceKind::FixedScale | CovarianceKind::Cluster(_)) => {
            word.name().to_owned()
        }
        initials => initials.name().to_uppercase(),
    };
    let introduction = introduction(fit);
    let mut left = vec![
        ("Dep. Variable:", printable(&fit.response).into_owned()),
        ("Model:", fit.model.name().to_uppercase()),
        ("Method:", introduction.method.to_owned()),
    ];
    left.extend(introduction.settings);
    let counts = vec![
        ("No. Observations:", fit.n.to_string()),
        ("Df Residuals:", fit.df_resid.to_string()),
        ("Df Model:", fit.df_model.to_string()),
    ];
    if !fit.is_least_squares {
        left.push(("Covariance Type:", covariance));
        let mut right = [counts, introduction.results].concat();
        if fit.has_overall_test() {
            left.extend([("F-statistic:", general(fit.f, 4)), ("Prob (F-statistic):", general(fit.f_p_value, 3))]);
            right.extend([
                ("Log-Likelihood:", general(fit.log_likelihood, 5)),
                ("AIC:", general(fit.aic, 4)),
                ("BIC:", general(fit.bic, 4)),
            ]);
        }
        return (left, right);
    }
    left.extend(counts);
    left.extend([("Covariance Type:", covariance), ("No. Missing:", fit.n_dropped.to_string())]);
    let (r_squared, adjusted) = match fit.has_constant {
        true => ("R-squared:", "Adj. R-squared:"),
        false => ("R-squared (uncentered):", "Adj. R-squared (uncentered):"),
    };
    let mut right = vec![
        (r_squared, fixed(fit.r_squared, 3)),
        (adjusted, fixed(fit.adj_r_squared, 3)),
        ("F-statistic:", general(fit.f, 4)),
        ("Prob (F-statistic):", general(fit.f_p_value, 3)),
        ("Log-Likelihood:", general(fit.log_likelihood, 5)),
        ("AIC:", general(fit.aic, 4)),
        ("BIC:", general(fit.bic, 4)),
        ("Residual Std. Error:", general(fit.sigma, 4)),
    ];
    if !fit.first_stage.is_empty() {
        // Two stages maximise no likelihood.
        right.drain(4..7);
    }
    if let Some(test) = fit.chi_squared {
        left.push(("Chi-squared:", general(test.statistic, 4)));
        right.push(("Prob (Chi-squared):", general(test.p_value, 3)));
    }
    (left, right)
}

fn residual_figures(fit: &FitReport) -> (Pairs, Pairs) {
    let residuals = &fit.residuals;
    let mut left = vec![
        ("Omnibus:", fixed(residuals.omnibus, 3)),
        ("Prob(Omnibus):", fixed(residuals.omnibus_p_value, 3)),
        ("Skew:", fixed(residuals.skew, 3)),
        ("Kurtosis:", fixed(residuals.kurtosis, 3)),
    ];
    let mut right = vec![
        ("Durbin-Watson:", fixed(residuals.durbin_watson, 3)),
        ("Jarque-Bera (JB):", fixed(residuals.jarque_bera, 3)),
        ("Prob(JB):", general(residuals.jarque_bera_p_value, 3)),
        ("Cond. No.", general(fit.condition_number, 3)),
    ];
    if let Some(test) = fit.breusch_pagan {
        left.push(("Breusch-Pagan (BP):", fixed(test.statistic, 3)));
        right.push(("Prob(BP):", general(test.p_value, 3)));
    }
    if let Some(test) = fit.breusch_godfrey {
        left.push(("Breusch-Godfrey (BG):", fixed(test.statistic, 3)));
        right.push(("Prob(BG):", general(test.p_value, 3)));
    }
    (left, right)
}
