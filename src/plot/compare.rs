//! Intervals side by side: a panel for each coefficient, and a line in it for each estimator or group.

use foldhash::HashSet;

use super::axis::Axis;
use super::figure::{Figure, Ink, Layer, Panel};
use crate::diagnostic::percent;
use crate::report::{BayesReport, Entry, FitReport, Report};

/// Past these counts the figure is cut short, and its caption says so.
const MOST_PANELS: usize = 12;
const MOST_LINES: usize = 40;

struct Line {
    name: String,
    ink: Ink,
    /// For each term: its label, estimate and interval.
    estimates: Vec<(String, [f64; 3])>,
}

/// Its means and average effects if it has any, and otherwise its coefficients.
fn estimates(fit: &FitReport) -> Vec<(String, [f64; 3])> {
    let means = fit.answers.lines().filter(|(table, _)| matches!(*table, "means" | "effects"));
    let asked: Vec<_> = means.map(|(_, line)| line).collect();
    let lines = if asked.is_empty() { fit.coefficients.iter().collect() } else { asked };
    lines
        .into_iter()
        .map(|coefficient| (coefficient.term.clone(), [coefficient.estimate, coefficient.ci_low, coefficient.ci_high]))
        .collect()
}

fn posterior_estimates(bayes: &BayesReport) -> Vec<(String, [f64; 3])> {
    bayes
        .parameters
        .iter()
        .map(|parameter| (parameter.name.clone(), [parameter.mean, parameter.ci_low, parameter.ci_high]))
        .collect()
}

/// A line for each fit of a comparison, or of several formulas.
pub fn compared_intervals(report: &Report) -> Figure {
    let fits: Vec<_> = match report {
        Report::Comparison(comparison) => comparison.done().map(|(name, fit)| (name.to_uppercase(), fit)).collect(),
        _ => (1..).zip(report.fits()).map(|(number, fit)| (format!("({number})"), fit)).collect(),
    };
    let line = |(name, fit): &(String, &FitReport)| Line {
        name: name.clone(),
        ink: Ink::Series(usize::from(fit.is_weighted())),
        estimates: estimates(fit),
    };
    let (formula, level) = fits.last().map_or(("", 0.0), |(_, fit)| (&fit.formula, fit.level));
    intervals(formula, level, &fits.iter().map(line).collect::<Vec<_>>())
}

/// A line for each group that has estimates. Of a comparison, those of OLS are shown.
pub fn groups(entries: &[Entry]) -> Figure {
    let mut lines = Vec::new();
    let mut formula = "";
    let mut level = 0.0;
    for (entry, report) in entries.iter().filter_map(|entry| Some((entry, entry.outcome.done()?))) {
        let fit = match report {
            Report::Comparison(comparison) => comparison.done().next().map(|ols| ols.1),
            _ => report.fits().first(),
        };
        let estimates = match (fit, report) {
            (Some(fit), _) => {
                (formula, level) = (&fit.formula, fit.level);
                estimates(fit)
            }
            (_, Report::Bayes(bayes)) => {
                (formula, level) = (&bayes.formula, bayes.level);
                posterior_estimates(bayes)
            }
            _ => continue,
        };
        let name = entry.group.iter().map(|(_, label)| label.as_str()).collect::<Vec<_>>().join(", ");
        match report {
            Report::Fits(several) => lines.extend(several.fits.iter().enumerate().map(|(place, fit)| Line {
                name: format!("{name} ({})", fit.quantile().unwrap_or((place + 1) as f64)),
                ink: Ink::Series(place),
                estimates: self::estimates(fit),
            })),
            _ => lines.push(Line { name, ink: Ink::Series(0), estimates }),
        }
    }
    intervals(formula, level, &lines)
}

fn intervals(formula: &str, level: f64, all: &[Line]) -> Figure {
    let lines = &all[..all.len().min(MOST_LINES)];
    let mut seen = HashSet::default();
    let mut terms: Vec<_> = lines.iter().flat_map(|line| &line.estimates).map(|(term, _)| term).collect();
    terms.retain(|term| seen.insert(*term));
    // Slopes are what groups are compared on. The intercept and the levels' shifts follow them.
    terms.sort_by_key(|term| (term.contains('['), *term == "Intercept"));
    let mut caption = format!("Estimates and {} intervals", percent(level));
    if terms.len() > MOST_PANELS {
        caption += &format!(", for the first {MOST_PANELS} coefficients");
    }
    if all.len() > MOST_LINES {
        caption += &format!(", in the first {MOST_LINES} of {} groups", all.len());
    }
    let panels: Vec<_> = terms.iter().take(MOST_PANELS).map(|term| panel(term, lines)).collect();
    let columns = if panels.len() == 4 { 2 } else { panels.len().clamp(1, 3) };
    Figure {
        title: formula.to_owned(),
        caption,
        legend: Vec::new(),
        panels,
        columns,
        size: (400, 100 + 18 * lines.len().max(4) as u32),
    }
}

fn panel(term: &str, lines: &[Line]) -> Panel {
    let mut layers = Vec::new();
    let mut is_near_zero = false;
    for (place, line) in lines.iter().enumerate() {
        let found = line.estimates.iter().find(|(label, [estimate, ..])| label == term && estimate.is_finite());
        let Some(&(_, [estimate, low, high])) = found else { continue };
        let y = -(place as f64);
        if low.is_finite() {
            layers.push(Layer::Line(vec![(low, y), (high, y)], line.ink));
        }
        layers.push(Layer::Dots(vec![(estimate, y)], line.ink));
        is_near_zero |= low.abs().min(high.abs()) < high - low;
    }
    let y = Axis::names(lines.iter().map(|line| line.name.clone()).collect());
    if is_near_zero {
        layers.insert(0, Layer::Line(vec![(0.0, y.extent.min), (0.0, y.extent.max)], Ink::Reference));
    }
    Panel::new(term, Axis::numbers("estimate"), y, layers)
}
