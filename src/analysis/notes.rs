//! The footnotes of a fit.

use super::{collinearity, family_notes};
use crate::diagnostic::{Note, NoteCode, counted, figure, p_clause, significant, some_of};
use crate::fit::{Estimate, Family};
use crate::inference::{Clustering, Covariance, CovarianceKind, Uncertainty};
use crate::numeric::Coordinates;
use crate::report::{ChiSquaredTest, Coefficient, Figures, FitReport, LARGE_CONDITION, SIGNIFICANCE};

/// A variance inflation factor above this is what makes a condition number large.
const COLLINEAR: f64 = 100.0;

/// Under this many clusters, clustered errors are too small in simulations.
const FEW_CLUSTERS: f64 = 30.0;
/// Even clusters that are alike have an effective number of about this share, as their rows differ by chance.
const USUAL_EFFECTIVE_SHARE: f64 = 0.5;
/// Staiger and Stock's rule of thumb for the first stage's F.
const WEAK: f64 = 10.0;
/// A chi-squared this far into its lower tail says that the stated errors are too large.
const TOO_GOOD: f64 = 0.999;
/// How many coefficients a note names.
const MOST_WITHOUT_ERROR: usize = 3;

/// statsmodels' own footnotes come first, then those on the input, then the advice.
pub fn of_fit(
    report: &FitReport,
    estimate: &Estimate,
    errors: &Uncertainty,
    labels: &[String],
    constant: Option<&Coordinates>,
) -> Vec<Note> {
    let is_timed = estimate.sample.specification.clock.time.is_some();
    let mut notes = vec![
        Note::new(NoteCode::Covariance, assumption(report, errors, labels, is_timed))
            .routine_if(few_clusters(errors, labels).is_none()),
    ];
    if report.condition_number > LARGE_CONDITION {
        notes.push(condition(report, estimate, labels, constant));
    }
    notes.extend(degenerate_figures(report, estimate));
    notes.extend(test_of_fit(report));
    notes.extend(undefined_tests(report, estimate, errors));
    notes.extend(within_clusters(report, estimate, errors));
    notes.extend(exact_rows(report, estimate, errors));
    notes.extend_from_slice(&estimate.sample.notes);
    notes.extend(of_effects(report));
    notes.extend(collinearity::notes(estimate, labels));
    notes.extend(of_instruments(report));
    notes.extend(family_notes::of_fit(report));
    notes.extend_from_slice(&estimate.notes);
    notes.extend(report.breusch_pagan.and_then(|test| unequal_variance(report, test)));
    notes.extend(dependence(report));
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

/// Robust errors come from the residuals of the rows that determine each coefficient.
fn exact_rows(report: &FitReport, estimate: &Estimate, errors: &Uncertainty) -> Option<Note> {
    let is_explained =
        errors.clusters.is_some() || errors.unit_leverages > 0 || estimate.is_perfect() || !report.has_overall_test();
    if is_explained {
        return None;
    }
    let without_error = report.coefficients.iter().filter(|coefficient| has_no_error(coefficient));
    let labels = some_of(without_error.map(|coefficient| &coefficient.term), MOST_WITHOUT_ERROR);
    let message =
        format!("There is no robust standard error for {labels}: the rows that it would come from are fitted exactly.");
    (!labels.is_empty()).then(|| Note::new(NoteCode::NoRobustError, message))
}

fn has_no_error(coefficient: &Coefficient) -> bool {
    coefficient.std_error.is_nan() && !coefficient.estimate.is_nan()
}

fn undefined_tests(report: &FitReport, estimate: &Estimate, errors: &Uncertainty) -> Option<Note> {
    if errors.unit_leverages > 0 && errors.clusters.is_some() {
        let message = "Some coefficients are determined by one cluster alone, so the jackknife cannot give their standard errors, or the F-statistic.";
        return Some(Note::new(NoteCode::UnitLeverage, message));
    }
    if errors.unit_leverages > 0 {
        let message = format!(
            "The fit passes exactly through {} (leverage 1), so {} cannot give the standard errors that depend on such a row, or the F-statistic.",
            counted(errors.unit_leverages, "row"),
            report.cov_type.name()
        );
        return Some(Note::new(NoteCode::UnitLeverage, message));
    }
    if !report.f.is_nan() || report.df_model == 0 || estimate.is_perfect() || !report.has_overall_test() {
        return None;
    }
    let message = match report.clusters {
        Some(clusters) if clusters <= report.df_model => {
            format!(
                "There is no F-statistic: {clusters} clusters cannot test {} coefficients at once.",
                report.df_model
            )
        }
        _ if matches!(errors.covariance, Covariance::TwoWay { .. }) => {
            "There is no F-statistic: the two-way covariance is singular, or has a variance below zero.".to_owned()
        }
        _ => "There is no F-statistic: the robust covariance is singular.".to_owned(),
    };
    Some(Note::new(NoteCode::NoFStatistic, message))
}

/// The residuals of a cluster that has a coefficient to itself cancel, so they say nothing of its error.
fn within_clusters(report: &FitReport, estimate: &Estimate, errors: &Uncertainty) -> Option<Note> {
    let sample = &estimate.sample;
    let clusters = &sample.specification.clusters;
    clusters.first()?;
    let is_term = |name: &String| {
        sample
            .matrix
            .variables
            .iter()
            .any(|variable| variable.is_category() && variable.expression.node.label() == *name)
    };
    let subject = if let Some(name) = clusters.iter().map(|cluster| cluster.label()).find(is_term) {
        format!("The coefficients for the levels of {name}")
    } else if !report.coefficients.iter().any(has_no_error) || estimate.is_perfect() || errors.unit_leverages > 0 {
        return None;
    } else if clusters.len() > 1 {
        let message = "Some two-way variances are zero or negative, which can happen with few clusters, so those errors are missing.";
        return Some(Note::new(NoteCode::NegativeVariance, message));
    } else {
        "Some coefficients".to_owned()
    };
    let message = format!(
        "{subject} are each fitted within single clusters, whose residuals cancel. Their standard errors, and the \
         intercept's, are missing or far too small: test only terms that vary within clusters."
    );
    Some(Note::new(NoteCode::NoClusterVariation, message))
}

fn dependence(report: &FitReport) -> Option<Note> {
    // A correlation of this size can make the true errors half as large again.
    const STRONG: f64 = 0.4;
    let least = if report.breusch_godfrey.is_some() { 0.0 } else { STRONG };
    if report.autocorrelation()? <= least || !report.assumes_independence() {
        return None;
    }
    if let Some(test) = report.breusch_godfrey {
        let remedy = report.how_to_use("--cov hac, or for a panel --cluster by its unit");
        let message = format!(
            "The residuals are autocorrelated (Breusch-Godfrey {}), so these standard errors may be too small: {remedy}.",
            p_clause(test.p_value)
        );
        return Some(Note::new(NoteCode::DependentRows, message));
    }
    let remedy = report.how_to_use("--cov hac (for time) or --cluster (for groups)");
    let message = format!(
        "Neighbouring rows have similar residuals (Durbin-Watson {}). If the rows are in time order or come in related \
         groups, these standard errors may be too small: {remedy}.",
        significant(report.residuals.durbin_watson, 3)
    );
    Some(Note::new(NoteCode::DependentRows, message))
}

fn assumption(report: &FitReport, errors: &Uncertainty, labels: &[String], is_timed: bool) -> String {
    match errors.kind {
        CovarianceKind::HuberH1 => {
            "Standard Errors assume independent errors that share one symmetric distribution (Huber's H1).".to_owned()
        }
        CovarianceKind::Nid => {
            "Standard Errors assume independent errors, whose spread and shape may differ from row to row (nid)."
                .to_owned()
        }
        CovarianceKind::Classical if let Some(figures) = report.generalized() => {
            format!("Standard Errors assume independent rows, with the variance of the {} family.", figures.family)
        }
        CovarianceKind::Classical => {
            "Standard Errors assume that the covariance matrix of the errors is correctly specified.".to_owned()
        }
        CovarianceKind::FixedScale => format!(
            "Standard Errors assume that the weights are exact inverse variances. The reduced chi-squared, which should then be near 1, is {}.",
            figure(report.sigma * report.sigma)
        ),
        CovarianceKind::Hac(_) => {
            let lags = counted(errors.lags.unwrap_or(0), "lag");
            match errors.periods {
                Some(periods) => {
                    let caution = if (periods as f64) < FEW_CLUSTERS {
                        " With so few times they tend to be too small."
                    } else {
                        ""
                    };
                    format!(
                        "Standard Errors allow any correlation between units at each of {periods} times, and over time up to {lags} (Driscoll-Kraay).{caution}"
                    )
                }
                None if is_timed => format!(
                    "Standard Errors allow for unequal variance, and for autocorrelation up to {lags} (Newey-West)."
                ),
                None => format!(
                    "Standard Errors assume that the rows are in time order in the file. They allow for unequal variance and for autocorrelation up to {lags} (Newey-West)."
                ),
            }
        }
        CovarianceKind::Cluster(clustering) => {
            let name = report.cluster.as_deref().unwrap_or_default();
            let clusters = report.clusters.unwrap_or(0);
            let subject = match errors.covariance {
                Covariance::TwoWay { .. } => format!(
                    "rows are independent unless they share a cluster of either of {name} (the fewer are {clusters})"
                ),
                _ => format!("the {clusters} clusters of {name} are independent"),
            };
            let method = match clustering {
                Clustering::Cr0 => "CR0".to_owned(),
                Clustering::Cr1 => "CR1".to_owned(),
                Clustering::Cr2 => {
                    format!("CR2, with degrees of freedom for each coefficient, from {}", significant(errors.df, 3))
                }
                Clustering::Jackknife => "jackknife".to_owned(),
            };
            let caution = few_clusters(errors, labels).unwrap_or_default();
            format!("Standard Errors assume that {subject}, and allow any correlation within them ({method}).{caution}")
        }
        _ => format!(
            "Standard Errors assume independent errors, and are robust to unequal variance ({}).",
            report.cov_type.name().to_uppercase()
        ),
    }
}

/// A warning, if the errors are not corrected for clusters that are few or unequal.
fn few_clusters(errors: &Uncertainty, labels: &[String]) -> Option<String> {
    let counts = errors
        .clusters
        .filter(|_| matches!(errors.kind, CovarianceKind::Cluster(Clustering::Cr0 | Clustering::Cr1)))?;
    let remedy = match errors.covariance {
        Covariance::TwoWay { .. } => "--cov hc2 corrects for that, with one way of clustering",
        _ => "--cov hc2 corrects for that",
    };
    match counts.effective {
        _ if (counts.clusters as f64) < FEW_CLUSTERS => {
            Some(format!(" With so few clusters they tend to be too small: {remedy}."))
        }
        Some((column, effective)) if effective < USUAL_EFFECTIVE_SHARE * FEW_CLUSTERS => Some(format!(
            " In effect {} rests on only about {effective:.0} of them, so its error tends to be too small: {remedy}.",
            labels[column]
        )),
        _ => None,
    }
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
        && let Some(sargan) = figures.sargan.filter(|sargan| sargan.p_value < SIGNIFICANCE)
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
