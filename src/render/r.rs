//! A fit in the layout of R's `summary(lm)`.

use super::Style;
use super::document::{Extra, Listed, Table, extras, listed, statistic_name};
use super::numbers::{p_value, r_p_values, round, together};
use super::plain::aligned;
use crate::diagnostic::{Precision, counted, printable, significant};
use crate::report::{Coefficient, FitReport};

const DIGITS: usize = 4;

pub fn summary(fit: &FitReport, style: &Style) -> String {
    let heading = if fit.is_weighted() { "Weighted Residuals:" } else { "Residuals:" };
    let mut lines = vec![
        "Call:".to_owned(),
        format!("{}(formula = {})", fit.model.name(), printable(&fit.formula)),
        String::new(),
        heading.to_owned(),
    ];
    lines.extend(quantiles(fit));
    let left_out = fit.coefficients.iter().filter(|own| own.estimate.is_nan()).count();
    let singular =
        if left_out > 0 { format!(" ({left_out} not defined because of singularities)") } else { String::new() };
    lines.extend([String::new(), format!("Coefficients:{singular}")].into_iter().chain(coefficients(fit, style)));
    lines.extend(["---", "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1", ""].map(String::from));
    for Extra { title, table, footer } in extras(fit, style, p_value) {
        lines.extend([format!("{title}:")].into_iter().chain(aligned(&table, 1)).chain(footer).chain([String::new()]));
    }
    let short = |value: f64| significant(value, DIGITS);
    lines.push(format!(
        "Residual standard error: {} on {} degrees of freedom",
        together(&[fit.sigma], DIGITS)[0],
        fit.df_resid
    ));
    lines.extend(
        (fit.n_dropped > 0)
            .then(|| format!("  ({} deleted due to missingness)", counted(fit.n_dropped, "observation"))),
    );
    lines.extend((fit.df_model > 0 && !fit.r_squared.is_nan()).then(|| {
        format!("Multiple R-squared:  {},\tAdjusted R-squared:  {}", short(fit.r_squared), short(fit.adj_r_squared))
    }));
    if !fit.f.is_nan() {
        lines.push(format!(
            "F-statistic: {:>5} on {} and {} DF,  p-value: {}",
            short(fit.f),
            fit.df_model,
            fit.df_inference,
            r_p_values(&[fit.f_p_value], DIGITS)[0]
        ));
    }
    lines.extend(fit.chi_squared.map(|test| {
        format!(
            "Chi-squared: {} on {} DF,  p-value: {}",
            short(test.statistic),
            test.df,
            r_p_values(&[test.p_value], DIGITS)[0]
        )
    }));
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

fn quantiles(fit: &FitReport) -> Vec<String> {
    let own = &fit.residuals;
    let values = [own.min, own.q1, own.median, own.q3, own.max];
    // R's zapsmall()
    let places = (DIGITS as f64 + 1.0 - own.min.abs().max(own.max.abs()).log10()).clamp(0.0, 300.0).round() as i32;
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
    let both = [column(|own| own.estimate), column(|own| own.std_error)].concat();
    let least = both.iter().map(|value| value.abs()).filter(|&size| size > 0.0).fold(f64::INFINITY, f64::min);
    let places = (DIGITS as f64 - 1.0 - least.log10().floor()).clamp(1.0, 300.0) as i32;
    let both = together(&both.iter().map(|&value| round(value, places)).collect::<Vec<_>>(), DIGITS);
    let statistics = together(&column(|own| round(own.t, DIGITS as i32 - 1)), DIGITS);
    let p_values = r_p_values(&column(|own| own.p_value), DIGITS - 1);
    let row = |entry: &Listed| match entry {
        &Listed::Shown(place) => {
            let at = shown.partition_point(|&earlier| earlier < place);
            let own = &fit.coefficients[place];
            let stars = [(0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, ".")]
                .into_iter()
                .find(|level| own.p_value <= level.0)
                .map_or("", |level| level.1);
            let term = if place == 0 && own.term == "Intercept" { "(Intercept)" } else { &own.term };
            let precision = Precision::of(own.std_error, style.digits);
            let estimate = precision.write(own.estimate, both[at].clone());
            let std_error = precision.write(own.std_error, both[statistics.len() + at].clone());
            [term, &estimate, &std_error, &statistics[at], &p_values[at], stars].map(String::from).into()
        }
        Listed::Gap(text) => vec![text.clone()],
    };
    let name = statistic_name(fit);
    let header = ["", "Estimate", "Std. Error", &format!("{name} value"), &format!("Pr(>|{name}|)"), ""];
    aligned(&Table { is_text: |column| column % 5 == 0, ..Table::new(&header, entries.iter().map(row).collect()) }, 1)
}
