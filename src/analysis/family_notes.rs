//! The footnotes that bear on a response's family: of glm, and of a line fitted to a 0/1 response.

use crate::diagnostic::{Note, NoteCode, counted, quoted, significant};
use crate::numeric::distributions::chi_squared_tail;
use crate::report::{CovarianceKind, FitReport, GeneralizedFigures, Model, SIGNIFICANCE};

/// A dispersion above this makes classical errors a tenth too small.
const NOTABLE_DISPERSION: f64 = 1.2;

pub fn of_fit(report: &FitReport) -> Vec<Note> {
    let Some(figures) = report.generalized() else { return linear_probability(report).into_iter().collect() };
    let mut notes = Vec::new();
    if let Some(event) = &figures.event {
        let message = format!("The model is of the chance that {} is {}.", report.response, quoted(event));
        notes.push(Note::new(NoteCode::Event, message).routine_if(event == "true"));
    }
    if let Some(rows @ 1..) = report.n_separated {
        let bounds = if figures.kind.is_binomial() { "all 0 or all 1" } else { "all 0" };
        let message = format!(
            "Left out {} at levels of the effects whose responses are {bounds}. They say nothing of the coefficients.",
            counted(rows, "row")
        );
        notes.push(Note::new(NoteCode::SeparatedLevels, message));
    }
    notes.extend(dispersion(report, figures));
    notes
}

/// Where the standard errors take the family's variance for granted, or cannot do without it.
fn dispersion(report: &FitReport, figures: &GeneralizedFigures) -> Option<Note> {
    if !figures.kind.has_known_dispersion() {
        return None;
    }
    if report.cov_type != CovarianceKind::Classical {
        let message = format!(
            "The fit leaves no residuals for robust errors. --cov nonrobust gives those of the {} variance.",
            figures.family
        );
        return (figures.deviance == 0.0).then(|| Note::new(NoteCode::PerfectFit, message));
    }
    if report.weights.is_some() {
        let message = "These errors take a weight of 2 to be worth two rows. For sampling weights add --cov hc1; for a table of counts use --frequency.";
        return Some(Note::new(NoteCode::Overdispersion, message));
    }
    let df = report.df_resid as f64;
    let can_vary = !figures.kind.is_binomial() || figures.trials.is_some();
    let is_plain =
        figures.dispersion > NOTABLE_DISPERSION && chi_squared_tail(figures.dispersion * df, df) < SIGNIFICANCE;
    let message = format!(
        "The responses vary {} times as much as a {} variance allows, so these standard errors are too small. --cov hc1 allows for that.",
        significant(figures.dispersion, 3),
        figures.family
    );
    (can_vary && is_plain).then(|| Note::new(NoteCode::Overdispersion, message))
}

fn linear_probability(report: &FitReport) -> Option<Note> {
    if !report.has_binary_response
        || !matches!(report.model, Model::Ols | Model::Wls | Model::Fwls)
        || report.df_model == 0
    {
        return None;
    }
    let outside = match report.impossible_fits {
        0 => "for new rows they may fall outside 0 to 1".to_owned(),
        rows => format!("in {} they fall outside 0 to 1", counted(rows, "row")),
    };
    let message = format!(
        "{} is 0 or 1, so the fitted values are probabilities, and {outside}. csvreg logit keeps them within.",
        report.response
    );
    Some(Note::new(NoteCode::BinaryResponse, message).routine_if(report.impossible_fits == 0))
}
