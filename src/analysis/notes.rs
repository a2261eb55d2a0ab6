//! The footnotes of a fit.

use super::{collinearity, covariance_notes, family_notes};
use crate::diagnostic::{Note, NoteCode, counted, figure, p_clause, significant};
use crate::fit::{Estimate, Family};
use crate::inference::Uncertainty;
use crate::numeric::Coordinates;
use crate::report::{ChiSquaredTest, Figures, FitReport, LARGE_CONDITION};

/// A variance inflation factor above this is what makes a condition number large.
const COLLINEAR: f64 = 100.0;

/// Staiger and Stock's rule of thumb for the first stage's F.
const WEAK: f64 = 10.0;
/// A chi-squared this far into its lower tail says that the stated errors are too large.
const TOO_GOOD: f64 = 0.999;

/// statsmodels' own footnotes come first, then those on the input, then the advice.
pub fn of_fit(
    report: &FitReport,
    estimate: &Estimate,
    errors: &Uncertainty,
    labels: &[String],
    constant: Option<&Coordinates>,
) -> Vec<Note> {
    let mut notes = vec![covariance_notes::of_assumptions(report, estimate, errors, labels)];
    if report.condition_number > LARGE_CONDITION {
        notes.push(condition(report, estimate, labels, constant));
    }
    notes.extend(degenerate_figures(report, estimate));
    notes.extend(test_of_fit(report));
    notes.extend(covariance_notes::of_gaps(report, estimate, errors));
    notes.extend_from_slice(&estimate.sample.notes);
    notes.extend(of_effects(report));
    notes.extend(collinearity::notes(estimate, labels));
    notes.extend(of_instruments(report));
    notes.extend(family_notes::of_fit(report));
    notes.extend_from_slice(&estimate.notes);
    notes.extend(report.breusch_pagan.and_then(|test| unequal_variance(report, test)));
    notes.extend(covariance_notes::dependence(report));
    notes
}

/// Why the usual figures are missing, or mean something else.
fn degenerate_figures(report: &FitReport, estimate: &Estimate) -> Vec<Note> {
    let mut notes = Vec::new();
    if !report.has_constant && report.is_least_squares {
        let message = "R² is computed without centring, since the model has no constant. It cannot be compared with that of a model that has one.";
        notes.push(Note::new(NoteCode::Uncentered, message));
    }
    if estimate.loss.family().is_some_and(Family::has_known_dispersion) {
        return notes;
    }
    if report.df_resid == 0 && report.chi_squared.is_none() {
        let message =
            "There are as many coefficients as rows, so the fit is exact and nothing is left to estimate errors from.";
        notes.push(Note::new(NoteCode::NoDegreesOfFreedom, message));
    }
    if estimate.is_perfect() && report.df_resid > 0 && report.chi_squared.is_none() {
        let message = "The fit is exact to rounding error, so tests and residual figures are undefined.";
        notes.push(Note::new(NoteCode::PerfectFit, message));
    }
    notes
}

fn test_of_fit(report: &FitReport) -> Option<Note> {
    let test = report.chi_squared?;
    let result = format!("chi-squared {} on {} df", figure(test.statistic), test.df);
    let ratio = significant(report.sigma, 2);
    if test.rejects() {
        let message = format!(
            "The fit fails its test ({result}, {}): the residuals are {ratio} times the stated errors. Either those are too small or the \
             formula is wrong, and these standard errors are too small. Without --fixed-scale they are scaled to the residuals.",
            p_clause(test.p_value)
        );
        return Some(Note::new(NoteCode::PoorFit, message));
    }
    let message = format!(
        "The residuals are only {ratio} times the stated errors ({result}), so those, and these standard errors, are probably too large."
    );
    (test.p_value > TOO_GOOD).then(|| Note::new(NoteCode::ErrorsOverstated, message))
}

fn of_effects(report: &FitReport) -> Vec<Note> {
    let mut notes = Vec::new();
    if let Some(singletons @ 1..) = report.n_singletons {
        let message = format!(
            "Left out {} alone at a level of the effects, which would fit them exactly.",
            counted(singletons, "row")
        );
        notes.push(Note::new(NoteCode::Singletons, message));
    }
    if report.absorbed.len() > 2 {
        let message = "With more than two effects, some redundant levels may be counted, which can only make the errors a little larger.";
        notes.push(Note::new(NoteCode::Absorbed, message).routine_if(true));
    }
    notes
}

fn of_instruments(report: &FitReport) -> Vec<Note> {
    let weak = report.first_stage.iter().filter(|stage| stage.test.f < WEAK).map(|stage| {
        let message = format!(
            "The instruments are weak for {} (first-stage F = {}, under {WEAK}): the estimates lean towards those of OLS, and the intervals cannot be trusted.",
            stage.term,
            significant(stage.test.f, 3)
        );
        Note::new(NoteCode::WeakInstruments, message)
    });
    let mut notes: Vec<_> = weak.collect();
    if let Some(Figures::Instruments(figures)) = &report.figures
        && let Some(sargan) = figures.sargan.filter(ChiSquaredTest::rejects)
    {
        let message = format!(
            "The instruments disagree (Sargan {}), so at least one may act on the response directly.",
            p_clause(sargan.p_value)
        );
        notes.push(Note::new(NoteCode::InstrumentsDisagree, message));
    }
    notes
}

fn condition(report: &FitReport, estimate: &Estimate, labels: &[String], constant: Option<&Coordinates>) -> Note {
    let inflations = estimate.solution.inflation_factors(constant);
    // The levels of a long factor are inflated by a small reference level, which is no collinearity.
    let candidates = estimate.sample.layout().dense.iter().filter(|&&column| !estimate.parameters.is_cut(column));
    let largest = candidates.map(|&column| (column, inflations[column])).max_by(|a, b| a.1.total_cmp(&b.1));
    let collinear = largest.filter(|&(_, inflation)| inflation > COLLINEAR);
    let cause = match collinear {
        Some((column, inflation)) => format!(
            "The cause is collinearity: {} is nearly a combination of other columns (variance inflation {}), which widens its standard error.",
            labels[column],
            significant(inflation, 3)
        ),
        None => "The cause is the units and offsets of the columns, not collinearity, and it does the results no harm."
            .to_owned(),
    };
    let scope = if estimate.parameters.cuts().is_empty() { "" } else { " of the columns that are kept" };
    let message = format!("The condition number{scope} is large, {}. {cause}", significant(report.condition_number, 3));
    Note::new(NoteCode::ConditionNumber, message).routine_if(collinear.is_none())
}

fn unequal_variance(report: &FitReport, test: ChiSquaredTest) -> Option<Note> {
    let result = format!("Breusch-Pagan {}", p_clause(test.p_value));
    if !test.rejects() {
        let message = format!("No unequal variance is detected after weighting ({result}).");
        return report.is_weighted().then(|| Note::new(NoteCode::NoUnequalVariance, message).routine_if(true));
    }
    if report.is_weighted() {
        let other = if report.has_modelled_variance {
            "Try other --variance terms"
        } else {
            "Try other weights, or csvreg fwls to estimate them"
        };
        let errors = match report.assumes_known_variances() {
            true => format!("{} for errors that allow for it", report.how_to_use("--cov hc3")),
            false => "these standard errors allow for it".to_owned(),
        };
        let message = format!("Unequal variance remains after weighting ({result}). {other}; {errors}.");
        return Some(Note::new(NoteCode::UnequalVarianceRemains, message));
    }
    let advice = match (report.assumes_known_variances(), report.has_binary_response) {
        (true, _) if !report.absorbed.is_empty() => {
            "so these standard errors may be wrong. Add --cluster, or --cov hc1, for errors that allow for it."
        }
        (false, _) if !report.absorbed.is_empty() => "which these standard errors allow for.",
        (true, false) => {
            "so these standard errors may be wrong. Add --cov hc3 for errors that allow for it, or use csvreg fwls to model it."
        }
        (true, true) => {
            "as with any 0/1 response, so these standard errors may be wrong. Add --cov hc3 for errors that allow for it."
        }
        (false, false) => {
            "which these standard errors allow for. csvreg fwls models it, and may give tighter estimates."
        }
        (false, true) => "which these standard errors allow for.",
    };
    let note = Note::new(NoteCode::UnequalVariance, format!("The error variance is not constant ({result}), {advice}"));
    Some(note.routine_if(!report.assumes_known_variances()))
}
