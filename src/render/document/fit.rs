//! The tables of a fit, which every layout of it shares.

use super::{Item, Table};
use crate::diagnostic::{Precision, counted, figure, p_clause, significant};
use crate::render::Style;
use crate::render::numbers::{cell, estimate, fixed, p_value};
use crate::report::{Coefficient, FitReport, Hypothesis, Method, Norm};

/// How many levels of a long term are listed.
const SHOWN_LEVELS: usize = 10;

/// A line of the coefficient table.
pub enum Listed {
    /// The place of a coefficient.
    Shown(usize),
    /// What stands for the rest of a long term.
    Gap(String),
}

fn gap(hidden: usize) -> String {
    format!("... {hidden} more (--full lists all)")
}

fn shorten(rows: &mut Vec<Vec<String>>, style: &Style) {
    if rows.len() > 5 * SHOWN_LEVELS && !style.is_full {
        let hidden = rows.drain(SHOWN_LEVELS..).len();
        rows.push(vec![gap(hidden)]);
    }
}

pub fn listed(fit: &FitReport, style: &Style) -> Vec<Listed> {
    let entry =
        |place: usize| match fit.long_terms.iter().find(|(_, columns)| !style.is_full && columns.contains(&place)) {
            Some((_, columns)) if place == columns.start + SHOWN_LEVELS => {
                Some(Listed::Gap(gap(columns.len() - SHOWN_LEVELS)))
            }
            Some((_, columns)) if place > columns.start + SHOWN_LEVELS => None,
            _ => Some(Listed::Shown(place)),
        };
    (0..fit.coefficients.len()).filter_map(entry).collect()
}

/// "t", or "z" for normal quantiles.
pub fn statistic_name(fit: &FitReport) -> &'static str {
    if fit.df_inference.is_finite() { "t" } else { "z" }
}

pub fn main_table(fit: &FitReport, style: &Style, p_value: fn(f64) -> String) -> Table {
    let row = |line| match line {
        Listed::Shown(place) => coefficient_row(&fit.coefficients[place], style, p_value),
        Listed::Gap(text) => vec![text],
    };
    coefficient_table(fit, listed(fit, style).into_iter().map(row).collect())
}

fn coefficient_row(own: &Coefficient, style: &Style, p_value: fn(f64) -> String) -> Vec<String> {
    let precision = Precision::of(own.std_error, style.digits);
    vec![
        own.term.clone(),
        estimate(own.estimate, 4, precision),
        estimate(own.std_error, 3, precision),
        cell(own.t, 3),
        p_value(own.p_value),
        estimate(own.ci_low, 3, precision),
        estimate(own.ci_high, 3, precision),
    ]
}

fn coefficient_table(fit: &FitReport, rows: Vec<Vec<String>>) -> Table {
    let (name, tail) = (statistic_name(fit), (1.0 - fit.level) / 2.0);
    let [low, high] = [tail, 1.0 - tail].map(|share| significant(share, 9));
    Table::new(&["", "coef", "std err", name, &format!("P>|{name}|"), &format!("[{low}"), &format!("{high}]")], rows)
}

pub fn joint_test(hypothesis: &Hypothesis) -> String {
    let Hypothesis { f, df_num, df_den, p_value, .. } = *hypothesis;
    format!("Joint Wald test: F = {} on {df_num} and {df_den} df, {}", figure(f), p_clause(p_value))
}

/// What follows the coefficients: each table with a line above it and perhaps one below.
pub fn extras(fit: &FitReport, style: &Style, p_value: fn(f64) -> String) -> Vec<(String, Table, Option<String>)> {
    let mut extras = Vec::new();
    if let Some(variance) = &fit.variance {
        let (subject, method) = match variance.method {
            Method::Ml => ("Log variance", "maximum likelihood"),
            Method::LogResid => ("Log variance", "from log squared residuals"),
            Method::AbsResid => ("Standard deviation", "from absolute residuals"),
            Method::Groups => ("Variance", "from each group's residuals"),
        };
        let width = if variance.method == Method::Groups { 2 } else { 3 };
        let mut rows: Vec<_> = variance
            .coefficients
            .iter()
            .map(|own| {
                let precision = Precision::of(own.std_error, style.digits);
                [own.term.clone(), estimate(own.estimate, 4, precision), estimate(own.std_error, 3, precision)][..width]
                    .to_vec()
            })
            .collect();
        shorten(&mut rows, style);
        let test = (!variance.lr_p_value.is_nan()).then(|| {
            format!(
                "Likelihood ratio against constant variance: {} on {} df, {}",
                fixed(variance.lr, 3),
                variance.lr_df,
                p_clause(variance.lr_p_value)
            )
        });
        extras.push((format!("{subject} model ({method})"), Table::new(&["", "coef", "std err"][..width], rows), test));
    }
    if let Some(hypothesis) = &fit.hypothesis {
        let mut rows =
            hypothesis.restrictions.iter().map(|own| coefficient_row(&own.coefficient, style, p_value)).collect();
        shorten(&mut rows, style);
        extras.push(("Hypothesis".to_owned(), coefficient_table(fit, rows), Some(joint_test(hypothesis))));
    }
    if let Some(robust) = fit.robust.as_ref().filter(|robust| !robust.outliers.is_empty()) {
        let row = |own: &crate::report::Outlier| {
            let place = if robust.has_one_file {
                format!("line {}", own.line)
            } else {
                format!("{}, line {}", own.file, own.line)
            };
            vec![place, fixed(own.scaled_residual, 2), fixed(own.weight, 3)]
        };
        let count = format!("Under half weight: {} of {}", counted(robust.n_halved, "row"), fit.n);
        extras.push((
            "Most down-weighted rows".to_owned(),
            Table::new(&["", "resid/scale", "weight"], robust.outliers.iter().map(row).collect()),
            Some(count),
        ));
    }
    extras
}

pub fn norm_name(norm: Norm) -> &'static str {
    if norm == Norm::Huber { "Huber" } else { "Bisquare" }
}

pub fn items(fit: &FitReport, style: &Style) -> Vec<Item> {
    let mut items = vec![
        Item::Heading(format!("{}: {}", fit.model.name().to_uppercase(), fit.formula)),
        Item::Table(main_table(fit, style, p_value)),
    ];
    for (title, table, below) in extras(fit, style, p_value) {
        items.extend([Item::Text(title), Item::Table(table)].into_iter().chain(below.map(Item::Text)));
    }
    let (residuals, test) =
        (&fit.residuals, |statistic: f64, p_value: f64| format!("{} ({})", figure(statistic), p_clause(p_value)));
    let figures = [
        ("Observations", fit.n.to_string()),
        ("Residual df", fit.df_resid.to_string()),
        ("Covariance", fit.cov_type.name().to_owned()),
        (if fit.robust.is_some() { "Scale (MAD)" } else { "Residual std error" }, figure(fit.sigma)),
        (
            if !fit.has_constant {
                "R² (uncentred)"
            } else if fit.is_weighted() {
                "R² (weighted)"
            } else {
                "R²"
            },
            fixed(fit.r_squared, 3),
        ),
        ("Adjusted R²", fixed(fit.adj_r_squared, 3)),
        ("F", test(fit.f, fit.f_p_value)),
        ("Chi-squared", fit.chi_squared.map_or_else(|| "nan".to_owned(), |own| test(own.statistic, own.p_value))),
        ("Log-likelihood", fixed(fit.log_likelihood, 2)),
        ("AIC", fixed(fit.aic, 1)),
        ("BIC", fixed(fit.bic, 1)),
        ("Breusch-Pagan", fit.breusch_pagan.map_or_else(|| "nan".to_owned(), |own| test(own.statistic, own.p_value))),
        ("Omnibus", test(residuals.omnibus, residuals.omnibus_p_value)),
        ("Jarque-Bera", test(residuals.jarque_bera, residuals.jarque_bera_p_value)),
        ("Skew", fixed(residuals.skew, 3)),
        ("Kurtosis", fixed(residuals.kurtosis, 3)),
        ("Durbin-Watson", fixed(residuals.durbin_watson, 3)),
        ("Condition number", significant(fit.condition_number, 3)),
    ];
    let figures: Vec<_> = figures
        .into_iter()
        .filter(|(_, value)| !value.starts_with("nan"))
        .map(|(name, value)| [name.to_owned(), value])
        .collect();
    let (left, right) = figures.split_at(figures.len().div_ceil(2));
    let rows = left
        .iter()
        .enumerate()
        .map(|(row, own)| own.iter().chain(right.get(row).into_iter().flatten()).cloned().collect())
        .collect();
    items.push(Item::Table(Table { is_text: |column| column % 2 == 0, ..Table::new(&["Fit", "", "", ""], rows) }));
    items
}
