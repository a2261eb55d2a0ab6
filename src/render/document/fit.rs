//! The tables of a fit, which every layout of it shares.

use super::answers::{answers, cross_validation};
use super::figures::{Introduction, estimator_table, introduction};
use super::item::Item;
use super::table::{Extra, SHOWN_LEVELS, TextTable, gap};
use crate::diagnostic::{Precision, figure, p_clause, significant};
use crate::render::numbers::{cell, estimate, fixed, p_value};
use crate::render::style::Style;
use crate::report::{ChiSquaredTest, Coefficient, FitReport};

/// A line of the coefficient table.
pub enum Listed {
    /// The place of a coefficient.
    Shown(usize),
    /// What stands for the rest of a long term.
    Gap(String),
}

/// The lines of the coefficient table, with long terms cut short unless all was asked for.
pub fn listed(fit: &FitReport, style: &Style) -> Vec<Listed> {
    let mut lines = Vec::new();
    for place in 0..fit.coefficients.len() {
        let long_term = fit.long_terms.iter().find(|(_, columns)| columns.contains(&place));
        match long_term {
            Some((_, columns)) if !style.is_full && place >= columns.start + SHOWN_LEVELS => {
                if place == columns.start + SHOWN_LEVELS {
                    lines.push(Listed::Gap(gap(columns.len() - SHOWN_LEVELS)));
                }
            }
            _ => lines.push(Listed::Shown(place)),
        }
    }
    lines
}

/// "t", or "z" for normal quantiles.
pub fn statistic_name(fit: &FitReport) -> &'static str {
    if fit.df_inference.is_finite() { "t" } else { "z" }
}

/// The coefficient table. `p_value` writes each p-value.
pub fn main_table(fit: &FitReport, style: &Style, p_value: fn(f64) -> String) -> TextTable {
    let row = |line| match line {
        Listed::Shown(place) => coefficient_row(&fit.coefficients[place], style, p_value),
        Listed::Gap(text) => vec![text],
    };
    coefficient_table(fit, listed(fit, style).into_iter().map(row).collect())
}

pub fn coefficient_row(line: &Coefficient, style: &Style, p_value: fn(f64) -> String) -> Vec<String> {
    let precision = Precision::of(line.std_error, style.digits);
    vec![
        line.term.clone(),
        estimate(line.estimate, 4, precision),
        estimate(line.std_error, 3, precision),
        cell(line.t, 3),
        p_value(line.p_value),
        estimate(line.ci_low, 3, precision),
        estimate(line.ci_high, 3, precision),
    ]
}

pub fn coefficient_table(fit: &FitReport, rows: Vec<Vec<String>>) -> TextTable {
    let name = statistic_name(fit);
    let [low, high] = interval_headings(fit.level);
    TextTable::new(&["", "coef", "std err", name, &format!("P>|{name}|"), &low, &high], rows)
}

/// "[0.025" and "0.975]"
pub fn interval_headings(level: f64) -> [String; 2] {
    let tail = (1.0 - level) / 2.0;
    [format!("[{}", significant(tail, 9)), format!("{}]", significant(1.0 - tail, 9))]
}

/// Degrees of freedom, which need not be whole.
pub fn degrees(df: f64) -> String {
    if df.is_finite() && df.fract() != 0.0 { fixed(df, 1) } else { df.to_string() }
}

/// The tables that follow the coefficients.
pub fn extras(fit: &FitReport, style: &Style, p_value: fn(f64) -> String) -> Vec<Extra> {
    let of_effects = (!fit.absorbed.is_empty()).then(|| {
        let rows = fit.absorbed.iter().map(|effect| vec![effect.term.clone(), effect.levels.to_string()]).collect();
        let footer = fit
            .r_squared_within
            .filter(|share| !share.is_nan())
            .map(|share| format!("R-squared within them: {}", fixed(share, 3)));
        Extra { title: "Absorbed effects".to_owned(), table: TextTable::new(&["", "levels"], rows), footer }
    });
    of_effects
        .into_iter()
        .chain(estimator_table(fit, style))
        .chain(answers(fit, style, p_value))
        .chain(fit.answers.cv.as_ref().map(cross_validation))
        .collect()
}

/// The coefficients, the tables that follow them, and the overall figures in two halves.
pub fn items(fit: &FitReport, style: &Style) -> Vec<Item> {
    let heading = format!("{}: {}", fit.model.name().to_uppercase(), fit.formula);
    let mut items = vec![Item::Heading(heading), Item::Table(main_table(fit, style, p_value))];
    items.extend(extras(fit, style, p_value).into_iter().flat_map(Extra::into_items));
    let figures = overall_figures(fit);
    let (left, right) = figures.split_at(figures.len().div_ceil(2));
    let row = |index: usize| left[index].iter().chain(right.get(index).into_iter().flatten()).cloned().collect();
    let table = TextTable::new(&["Fit", "", "", ""], Vec::from_fn(left.len(), row));
    items.push(Item::Table(TextTable { is_text: |column| column % 2 == 0, ..table }));
    items
}

/// The name and text of each figure that is defined.
fn overall_figures(fit: &FitReport) -> Vec<[String; 2]> {
    let defined = |value: f64, text: String| (!value.is_nan()).then_some(text);
    let to_places = |value: f64, places| defined(value, fixed(value, places));
    let test =
        |statistic: f64, p_value: f64| defined(statistic, format!("{} ({})", figure(statistic), p_clause(p_value)));
    let chi_squared = |result: ChiSquaredTest| test(result.statistic, result.p_value);
    let r_squared = match (fit.has_constant, fit.is_weighted()) {
        (false, _) => "R² (uncentred)",
        (true, true) => "R² (weighted)",
        (true, false) => "R²",
    };
    let residuals = &fit.residuals;
    let shows_shape = fit.assumes_normal_errors();
    let figures = [
        ("Observations", Some(fit.n.to_string())),
        ("Counted by", fit.frequency.clone()),
        ("Residual df", Some(fit.df_resid.to_string())),
        ("Covariance", Some(fit.cov_type.name().to_owned())),
        ("Clustered by", fit.cluster.clone()),
        ("Clusters", fit.clusters.map(|clusters| clusters.to_string())),
        ("Residual std error", defined(fit.sigma, figure(fit.sigma)).filter(|_| fit.is_least_squares)),
        (r_squared, to_places(fit.r_squared, 3)),
        ("Adjusted R²", to_places(fit.adj_r_squared, 3)),
        ("F", test(fit.f, fit.f_p_value)),
        ("Chi-squared", fit.chi_squared.and_then(chi_squared)),
        ("Log-likelihood", to_places(fit.log_likelihood, 2)),
        ("AIC", to_places(fit.aic, 1)),
        ("BIC", to_places(fit.bic, 1)),
        ("Breusch-Pagan", fit.breusch_pagan.and_then(chi_squared)),
        ("Breusch-Godfrey", fit.breusch_godfrey.and_then(chi_squared)),
        ("Omnibus", test(residuals.omnibus, residuals.omnibus_p_value).filter(|_| shows_shape)),
        ("Jarque-Bera", test(residuals.jarque_bera, residuals.jarque_bera_p_value).filter(|_| shows_shape)),
        ("Skew", to_places(residuals.skew, 3).filter(|_| shows_shape)),
        ("Kurtosis", to_places(residuals.kurtosis, 3).filter(|_| shows_shape)),
        ("Durbin-Watson", to_places(residuals.durbin_watson, 3)),
        ("Condition number", defined(fit.condition_number, significant(fit.condition_number, 3))),
    ];
    let Introduction { settings, results, .. } = introduction(fit);
    let of_estimator = settings.into_iter().chain(results).map(|(name, text)| (name.trim_end_matches(':'), Some(text)));
    of_estimator.chain(figures).filter_map(|(name, text)| Some([name.to_owned(), text?])).collect()
}
