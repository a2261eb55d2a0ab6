//! Intervals side by side: a panel for each coefficient, and a line in it for each estimator or group.

use super::axis::Axis;
use super::figure::{Figure, Ink, Layer, Panel};
use crate::diagnostic::percent;
use crate::report::{Entry, FitReport, Report};

const MOST_PANELS: usize = 12;
const MOST_LINES: usize = 40;

struct Line {
    name: String,
    ink: Ink,
    /// For each term: its label, estimate and interval.
    estimates: Vec<(String, [f64; 3])>,
}

fn estimates(fit: &FitReport) -> Vec<(String, [f64; 3])> {
    fit.coefficients.iter().map(|own| (own.term.clone(), [own.estimate, own.ci_low, own.ci_high])).collect()
}

/// A line for each fit of a comparison. Any other report has none.
pub fn compared_intervals(report: &Report) -> Figure {
    let fits: Vec<_> =
        if let Report::Comparison(comparison) = report { comparison.done().collect() } else { Vec::new() };
    let line = |(name, fit): (&str, &FitReport)| Line {
        name: name.to_uppercase(),
        ink: Ink::Series(usize::from(fit.is_weighted())),
        estimates: estimates(fit),
    };
    let (formula, level) = fits.first().map_or(("", 0.0), |(_, fit)| (&fit.formula, fit.level));
    intervals(formula, level, &fits.iter().copied().map(line).collect::<Vec<_>>())
}

pub fn groups(entries: &[Entry]) -> Figure {
    let (mut lines, mut formula, mut level) = (Vec::new(), "", 0.0);
    for (entry, report) in entries.iter().filter_map(|entry| Some((entry, entry.outcome.done()?))) {
        let fit = match report {
            Report::Fit(fit) => Some(&**fit),
            Report::Comparison(comparison) => comparison.done().next().map(|ols| ols.1),
            _ => None,
        };
        let estimates = match (fit, report) {
            (Some(fit), _) => {
                (formula, level) = (&fit.formula, fit.level);
                estimates(fit)
            }
            (_, Report::Bayes(bayes)) => {
                (formula, level) = (&bayes.formula, bayes.level);
                bayes.parameters.iter().map(|own| (own.name.clone(), [own.mean, own.ci_low, own.ci_high])).collect()
            }
            _ => continue,
        };
        lines.push(Line {
            name: entry.group.iter().map(|own| own.1.as_str()).collect::<Vec<_>>().join(", "),
            ink: Ink::Series(0),
            estimates,
        });
    }
    intervals(formula, level, &lines)
}

fn intervals(formula: &str, level: f64, all: &[Line]) -> Figure {
    let (lines, mut terms) = (&all[..all.len().min(MOST_LINES)], Vec::new());
    for (term, _) in lines.iter().flat_map(|line| line.estimates.iter().take(MOST_PANELS + 1)) {
        terms.extend((!terms.contains(&term)).then_some(term));
    }
    let panel = |term: &&String| {
        let (mut layers, mut spans_zero) = (Vec::new(), false);
        for (place, line) in lines.iter().enumerate() {
            let Some(&(_, [estimate, low, high])) =
                line.estimates.iter().find(|own| own.0 == **term && own.1[0].is_finite())
            else {
                continue;
            };
            let y = -(place as f64);
            layers.extend(low.is_finite().then(|| Layer::Line(vec![(low, y), (high, y)], line.ink)));
            layers.push(Layer::Dots(vec![(estimate, y)], line.ink));
            spans_zero |= low.abs().min(high.abs()) < high - low;
        }
        let y = Axis::names(lines.iter().map(|line| line.name.clone()).collect());
        if spans_zero {
            layers.insert(0, Layer::Line(vec![(0.0, y.extent.min), (0.0, y.extent.max)], Ink::Reference));
        }
        Panel::new(*term, Axis::numbers("estimate"), y, layers)
    };
    let mut caption = format!("Estimates and {} intervals", percent(level));
    if terms.len() > MOST_PANELS {
        caption += &format!(", for the first {MOST_PANELS} coefficients");
    }
    if all.len() > MOST_LINES {
        caption += &format!(", in the first {MOST_LINES} of {} groups", all.len());
    }
    let panels: Vec<_> = terms.iter().take(MOST_PANELS).map(panel).collect();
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
