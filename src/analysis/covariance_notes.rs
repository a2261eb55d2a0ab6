//! The footnotes on what a fit's standard errors assume, and on where they fail.

use crate::diagnostic::{Note, NoteCode, counted, figure, p_clause, significant, some_of};
use crate::fit::Estimate;
use crate::inference::{Clustering, Covariance, CovarianceKind, Uncertainty};
use crate::report::{Coefficient, FitReport};

/// Under this many clusters, clustered errors are too small in simulations.
const FEW_CLUSTERS: f64 = 30.0;
/// Even clusters that are alike have an effective number of about this share, as their rows differ by chance.
const USUAL_EFFECTIVE_SHARE: f64 = 0.5;
/// How many coefficients a note names.
const MOST_WITHOUT_ERROR: usize = 3;

/// The first footnote of every fit.
pub fn of_assumptions(report: &FitReport, estimate: &Estimate, errors: &Uncertainty, labels: &[String]) -> Note {
    let is_timed = estimate.sample.specification.clock.time.is_some();
    let message = assumption(report, errors, labels, is_timed);
    Note::new(NoteCode::Covariance, message).routine_if(few_clusters(errors, labels).is_none())
}

/// Why some errors or tests are missing.
pub fn of_gaps(report: &FitReport, estimate: &Estimate, errors: &Uncertainty) -> impl Iterator<Item = Note> {
    [undefined_tests, within_clusters, exact_rows].into_iter().filter_map(|note| note(report, estimate, errors))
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

/// That neighbouring rows are correlated, under errors that assume otherwise.
pub fn dependence(report: &FitReport) -> Option<Note> {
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
