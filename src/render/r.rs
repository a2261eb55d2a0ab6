//! A fit in the layout of R's `summary(lm)`.

use super::document::{Extra, Introduction, Listed, TextTable, degrees, extras, introduction, listed, statistic_name};
use super::numbers::{p_value, r_p_values, round, together};
use super::plain::aligned;
use super::style::Style;
use crate::diagnostic::{Precision, counted, printable, significant};
use crate::report::{Coefficient, FitReport};

/// The significant digits that R prints by default.
const DIGITS: usize = 4;
/// The mark of a p-value up to each bound.
const STARS: [(f64, &str); 4] = [(0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, ".")];

/// The summary without its notes.
pub fn summary(fit: &FitReport, style: &Style) -> String {
    let heading = match fit.generalized() {
        Some(_) => "Pearson Residuals:",
        None if fit.is_weighted() => "Weighted Residuals:",
        None => "Residuals:",
    };
    let mut lines = vec![
        "Call:".to_owned(),
        format!("{}(formula = {})", fit.model.name(), printable(&fit.formula)),
        String::new(),
        heading.to_owned(),
    ];
    lines.extend(quantiles(fit));
    let left_out = fit.coefficients.iter().filter(|coefficient| coefficient.estimate.is_nan()).count();
    let singular =
        if left_out > 0 { format!(" ({left_out} not defined because of singularities)") } else { String::new() };
    lines.extend([String::new(), format!("Coefficients:{singular}")]);
    lines.extend(coefficients(fit, style));
    lines.extend(["---", "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1", ""].map(String::from));
    for Extra { title, table, footer } in extras(fit, style, p_value) {
        lines.push(format!("{title}:"));
        lines.extend(aligned(&table, 1));
        lines.extend(footer);
        lines.push(String::new());
    }
    lines.extend(overall_figures(fit));
    lines.join("\n") + "\n"
}

fn overall_figures(fit: &FitReport) -> Vec<String> {
    let short = |value: f64| significant(value, DIGITS);
    let short_p = |value: f64| r_p_values(&[value], DIGITS).remove(0);
    let sigma = together(&[fit.sigma], DIGITS).remove(0);
    let Introduction { settings, results, .. } = introduction(fit);
    let mut lines = match fit.assumes_normal_errors() {
        true => vec![format!("Residual standard error: {sigma} on {} degrees of freedom", fit.df_resid)],
        false => settings.into_iter().chain(results).map(|(name, text)| format!("{name} {text}")).collect(),
    };
    lines.extend(fit.generalized().map(|_| format!("AIC: {}", significant(fit.aic, DIGITS + 1))));
    if fit.n_dropped > 0 {
        lines.push(format!("  ({} deleted due to missingness)", counted(fit.n_dropped, "observation")));
    }
    if fit.df_model > 0 && !fit.r_squared.is_nan() {
        lines.push(format!(
            "Multiple R-squared:  {},\tAdjusted R-squared:  {}",
            short(fit.r_squared),
            short(fit.adj_r_squared)
        ));
    }
    if !fit.f.is_nan() {
        lines.push(format!(
            "F-statistic: {:>5} on {} and {} DF,  p-value: {}",
            short(fit.f),
            fit.df_model,
            degrees(fit.df_inference),
            short_p(fit.f_p_value)
        ));
    }
    if let Some(test) = fit.chi_squared {
        lines.push(format!(
            "Chi-squared: {} on {} DF,  p-value: {}",
            short(test.statistic),
            test.df,
            short_p(test.p_value)
        ));
    }
    lines
}

fn quantiles(fit: &FitReport) -> Vec<String> {
    let residuals = &fit.residuals;
    let values = [residuals.min, residuals.q1, residuals.median, residuals.q3, residuals.max];
    // R's zapsmall()
    let places =
        (DIGITS as f64 + 1.0 - residuals.min.abs().max(residuals.max.abs()).log10()).clamp(0.0, 300.0).round() as i32;
    let cells = together(&values.map(|value| round(value, places)), DIGITS);
    let width = cells.iter().map(String::len).max().unwrap_or(0).max("Median".len());
    let line = |cells: &[String]| cells.iter().map(|cell| format!("{cell:>width$}")).collect::<Vec<_>>().join(" ");
    vec![line(&["Min", "1Q", "Median", "3Q", "Max"].map(String::from)), line(&cells)]
}

/// R's `printCoefmat()`.
fn coefficients(fit: &FitReport, style: &Style) -> Vec<String> {
    let entries = listed(fit, style);
    let shown: Vec<_> =
        entries.iter().filter_map(|entry| if let Listed::Shown(place) = entry { Some(*place) } else { None }).collect();
    let column = |figure: fn(&Coefficient) -> f64| {
        shown.iter().map(|&place| figure(&fit.coefficients[place])).collect::<Vec<_>>()
    };
    let both = [column(|coefficient| coefficient.estimate), column(|coefficient| coefficient.std_error)].concat();
    let least = both.iter().map(|value| value.abs()).filter(|&size| size > 0.0).fold(f64::INFINITY, f64::min);
    let places = (DIGITS as f64 - 1.0 - least.log10().floor()).clamp(1.0, 300.0) as i32;
    let both = together(&both.iter().map(|&value| round(value, places)).collect::<Vec<_>>(), DIGITS);
    let statistics = together(&column(|coefficient| round(coefficient.t, DIGITS as i32 - 1)), DIGITS);
    let p_values = r_p_values(&column(|coefficient| coefficient.p_value), DIGITS - 1);
    let row = |entry: &Listed| match entry {
        &Listed::Shown(place) => {
            let at = shown.partition_point(|&earlier| earlier < place);
            let coefficient = &fit.coefficients[place];
            let stars = STARS.iter().find(|(bound, _)| coefficient.p_value <= *bound).map_or("", |(_, stars)| stars);
            let term = if place == 0 && coefficient.term == "Intercept" { "(Intercept)" } else { &coefficient.term };
            let precision = Precision::of(coefficient.std_error, style.digits);
            let estimate = precision.write(coefficient.estimate, both[at].clone());
            let std_error = precision.write(coefficient.std_error, both[statistics.len() + at].clone());
            [term, &estimate, &std_error, &statistics[at], &p_values[at], stars].map(String::from).into()
        }
        Listed::Gap(text) => vec![text.clone()],
    };
    let name = statistic_name(fit);
    let header = ["", "Estimate", "Std. Error", &format!("{name} value"), &format!("Pr(>|{name}|)"), ""];
    let mut table = TextTable::new(&header, entries.iter().map(row).collect());
    // The terms and the stars.
    table.is_text = |column| matches!(column, 0 | 5);
    aligned(&table, 1)
}
