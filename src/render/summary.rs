//! A fit in the layout of statsmodels' `summary()`.

use unicode_width::UnicodeWidthStr;

use super::Style;
use super::document::{Extra, Table, extras, introduction, main_table};
use super::numbers::{fixed, general};
use super::plain::{WIDTH, wrapped};
use crate::diagnostic::printable;
use crate::report::{CovarianceKind, FitReport};

/// The least width of each column of a coefficient table, as in statsmodels.
const WIDTHS: [usize; 7] = [10, 11, 11, 11, 11, 12, 12];

type Pairs = Vec<(&'static str, String)>;

pub fn summary(fit: &FitReport, style: &Style) -> String {
    let p_value = |p| fixed(p, 3);
    let main = main_table(fit, style, p_value);
    let extras = extras(fit, style, p_value);
    let mut widths = WIDTHS;
    for row in [&main]
        .into_iter()
        .chain(extras.iter().map(|extra| &extra.table))
        .flat_map(|table| table.rows.iter().chain([&table.header]))
        .filter(|row| row.len() > 1)
    {
        widths.iter_mut().zip(row).enumerate().for_each(|(column, (width, cell))| {
            *width = (printable(cell).width() + usize::from(column > 0)).max(*width)
        });
    }
    let (top, bottom) = (overview(fit), residual_figures(fit));
    let width = widths.iter().sum::<usize>().max(half_width(&top.0) + half_width(&top.1) + 3).max(WIDTH);
    widths[0] += width - widths.iter().sum::<usize>();
    let (thick, thin) = ("=".repeat(width), "-".repeat(width));
    let table = |table: &Table| {
        [line(&table.header, &widths), thin.clone()]
            .into_iter()
            .chain(table.rows.iter().map(|row| line(row, &widths)))
            .collect::<Vec<_>>()
    };
    let title = format!("{} Regression Results", introduction(fit).title);
    let mut lines = vec![" ".repeat((width - title.len()) / 2) + &title, thick.clone()];
    lines.extend(side_by_side(&top, width).into_iter().chain([thick.clone()]).chain(table(&main)));
    for Extra { title, table: extra, footer } in &extras {
        lines.extend(
            [thick.clone(), title.clone()]
                .into_iter()
                .chain(table(extra))
                .chain(footer.iter().map(|text| wrapped(text, "", "  "))),
        );
    }
    lines.extend([thick.clone()].into_iter().chain(side_by_side(&bottom, width)).chain([thick]));
    lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

fn line(row: &[String], widths: &[usize]) -> String {
    let cell = |(column, (cell, width)): (usize, (&String, &usize))| {
        let cell = printable(cell);
        let padding = " ".repeat(width.saturating_sub(cell.width()));
        if column == 0 { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
    };
    row.iter().zip(widths).enumerate().map(cell).collect()
}

fn half_width(pairs: &Pairs) -> usize {
    pairs.iter().map(|(name, value)| name.len() + 1 + value.width()).max().unwrap_or(0)
}

fn side_by_side((left, right): &(Pairs, Pairs), width: usize) -> Vec<String> {
    let left_width = (width / 2 - 2).min(width - 3 - half_width(right)).max(half_width(left));
    let half = |pairs: &Pairs, row: usize, width: usize| {
        let (name, value) = pairs.get(row).map_or(("", ""), |(name, value)| (name, value));
        format!("{name}{}{value}", " ".repeat(width.saturating_sub(name.len() + value.width())))
    };
    (0..left.len().max(right.len()))
        .map(|row| format!("{}   {}", half(left, row, left_width), half(right, row, width - 3 - left_width)))
        .collect()
}

fn overview(fit: &FitReport) -> (Pairs, Pairs) {
    let covariance = match fit.cov_type {
        word @ (CovarianceKind::Classical | CovarianceKind::FixedScale | CovarianceKind::Cluster) => {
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
        return (left, [counts, introduction.results].concat());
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
    if let Some(test) = fit.chi_squared {
        left.push(("Chi-squared:", general(test.statistic, 4)));
        right.push(("Prob (Chi-squared):", general(test.p_value, 3)));
    }
    (left, right)
}

fn residual_figures(fit: &FitReport) -> (Pairs, Pairs) {
    let own = &fit.residuals;
    let mut left = vec![
        ("Omnibus:", fixed(own.omnibus, 3)),
        ("Prob(Omnibus):", fixed(own.omnibus_p_value, 3)),
        ("Skew:", fixed(own.skew, 3)),
        ("Kurtosis:", fixed(own.kurtosis, 3)),
    ];
    let mut right = vec![
        ("Durbin-Watson:", fixed(own.durbin_watson, 3)),
        ("Jarque-Bera (JB):", fixed(own.jarque_bera, 3)),
        ("Prob(JB):", general(own.jarque_bera_p_value, 3)),
        ("Cond. No.", general(fit.condition_number, 3)),
    ];
    if let Some(test) = fit.breusch_pagan {
        left.push(("Breusch-Pagan (BP):", fixed(test.statistic, 3)));
        right.push(("Prob(BP):", general(test.p_value, 3)));
    }
    (left, right)
}
