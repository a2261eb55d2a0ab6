//! The means or the average effects of a fit, with their intervals.

use super::figure::Figure;
use super::levels::{Marked, marked_panel};
use crate::diagnostic::percent;
use crate::report::{AverageEffect, Coefficient, FitReport};

const MOST_PANELS: usize = 12;

/// `None` if neither was asked. Each column's effects have units of their own, and so a panel of their own.
pub fn margins(fit: &FitReport) -> Option<Figure> {
    let quantity = match fit.generalized() {
        Some(figures) if figures.kind.is_binomial() => "probability",
        _ => &fit.response,
    };
    let mut panels = Vec::new();
    if let Some(means) = &fit.answers.means {
        let marks = |lines: &[Coefficient]| lines.iter().map(|line| Marked::of(&line.term, line)).collect::<Vec<_>>();
        panels.push(marked_panel(
            format!("Means by {}", means.column),
            &means.column,
            quantity,
            &marks(&means.levels),
            false,
        ));
        let difference = format!("difference in {quantity}");
        panels.push(marked_panel(
            "Differences, by Tukey's method".to_owned(),
            "",
            &difference,
            &marks(&means.pairs),
            true,
        ));
    }
    for effects in fit.answers.effects.as_deref().unwrap_or_default().chunk_by(|a, b| a.column == b.column) {
        let mark = |effect: &AverageEffect| Marked::of(effect.level.as_deref().unwrap_or("slope"), &effect.coefficient);
        let column = &effects[0].column;
        let marks: Vec<_> = effects.iter().map(mark).collect();
        panels.push(marked_panel(
            format!("Average effect of {column}"),
            column,
            &format!("change in {quantity}"),
            &marks,
            true,
        ));
    }
    let cut = if panels.len() > MOST_PANELS { format!(", in the first {MOST_PANELS} panels") } else { String::new() };
    panels.truncate(MOST_PANELS);
    (!panels.is_empty()).then(|| Figure {
        title: fit.formula.clone(),
        caption: format!("Estimates and {} intervals{cut}", percent(fit.level)),
        legend: Vec::new(),
        columns: if panels.len() == 4 { 2 } else { panels.len().min(3) },
        size: (420, 300),
        panels,
    })
}
