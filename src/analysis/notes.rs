//! The footnotes of a fit.

use super::collinearity;
use super::summary::Estimator;
use crate::design::Variable;
use crate::diagnostic::{Note, counted, figure, p_clause, significant, some_of};
use crate::fit::Fit;
use crate::inference::{CovarianceKind, Uncertainty};
use crate::numeric::Coordinates;
use crate::report::{Coefficient, FitReport, LARGE_CONDITION, VarianceTest};

/// A variance inflation factor above this is what makes a condition number large.
const COLLINEAR: f64 = 100.0;

/// statsmodels' own footnotes come first, then those on the input, then the advice.
pub fn of_fit(
    report: &FitReport,
    estimator: Estimator,
    errors: &Uncertainty,
    labels: &[String],
    constant: Option<&Coordinates>,
    input: Vec<Note>,
) -> Vec<Note> {
    let fit = estimator.fit();
    let mut notes = vec![Note::new("covariance", assumption(report, fit, errors))];
    if report.condition_number > LARGE_CONDITION {
        notes.push(Note::new("condition_number", condition(report, fit, labels, constant)));
    }
    let mut add = |applies: bool, code, message: &str| notes.extend(applies.then(|| Note::new(code, message)));
    add(
        !report.has_constant && report.robust.is_none(),
        "uncentered",
        "R² is computed without centring, since the model has no constant. It cannot be compared with that of a model that has one.",
    );
    add(
        report.df_resid == 0,
        "no_degrees_of_freedom",
        "There are as many coefficients as rows, so the fit is exact and nothing is left to estimate errors from.",
    );
    add(
        fit.is_perfect() && report.df_resid > 0,
        "perfect_fit",
        "The fit is exact to rounding error, so tests and residual figures are undefined.",
    );
    add(
        report.hypothesis.as_ref().is_some_and(|hypothesis| hypothesis.f.is_nan()),
        "no_hypothesis_test",
        "The hypothesis has no joint test: the covariance of its restrictions is singular or unknown.",
    );
    if let Some(hypothesis) = report.hypothesis.as_ref().filter(|hypothesis| !hypothesis.set_aside.is_empty()) {
        let message = format!(
            "The hypothesis is tested, and its rows are estimated, as if {} had no effect (Type II), so no reference level changes the test.",
            some_of(&hypothesis.set_aside, 4)
        );
        notes.push(Note::new("type_ii_test", message));
    }
    notes.extend(undefined_tests(report, fit, errors));
    notes.extend(within_clusters(report, fit));
    notes.extend(input);
    notes.extend(collinearity::notes(fit, labels));
    if let (Estimator::Feasible(feasible, _), Some(variance)) = (estimator, &report.variance)
        && feasible.estimate.was_chosen
    {
        let message = format!(
            "The variance follows {}, the likelier of the two defaults, fitted() and log(fitted()). --variance sets other terms.",
            variance.terms
        );
        notes.push(Note::new("variance_terms", message));
    }
    notes.extend(report.breusch_pagan.and_then(|test| unequal_variance(report, test, errors.kind)));
    notes.extend(dependence(report));
    notes
}

fn undefined_tests(report: &FitReport, fit: &Fit, errors: &Uncertainty) -> Option<Note> {
    if errors.unit_leverages > 0 {
        let message = format!(
            "The fit passes exactly through {} (leverage 1), so {} cannot give the standard errors that depend on such a row, or the F-statistic.",
            counted(errors.unit_leverages, "row"),
            report.cov_type.name()
        );
        return Some(Note::new("unit_leverage", message));
    }
    if !report.f.is_nan() || report.df_model == 0 || fit.is_perfect() || report.robust.is_some() {
        return None;
    }
    let message = match errors.clusters {
        Some(clusters) if clusters <= report.df_model => {
            format!(
                "There is no F-statistic: {clusters} clusters cannot test {} coefficients at once.",
                report.df_model
            )
        }
        _ => "There is no F-statistic: the robust covariance is singular.".to_owned(),
    };
    Some(Note::new("no_f_statistic", message))
}

/// The residuals of a cluster that has a coefficient to itself cancel, so they say nothing of its error.
fn within_clusters(report: &FitReport, fit: &Fit) -> Option<Note> {
    let (sample, columns) = (fit.sample, &fit.sample.table.schema.columns);
    let name = &columns[sample.study.cluster?].name;
    let is_cluster = |variable: &Variable| {
        variable.is_category() && variable.expression.as_column().is_some_and(|column| columns[column].name == *name)
    };
    let has_no_error = |own: &Coefficient| own.std_error.is_nan() && !own.estimate.is_nan();
    let subject = match () {
        () if sample.matrix.variables.iter().any(is_cluster) => format!("The coefficients for the levels of {name}"),
        () if report.coefficients.iter().any(has_no_error) && !fit.is_perfect() => "Some coefficients".to_owned(),
        () => return None,
    };
    let message = format!(
        "{subject} are each fitted within single clusters, whose residuals cancel. Their standard errors, and the \
         intercept's, are missing or far too small: test only terms that vary within clusters."
    );
    Some(Note::new("no_cluster_variation", message))
}

fn dependence(report: &FitReport) -> Option<Note> {
    // A correlation of this size can make the true errors half as large again.
    const STRONG: f64 = 0.4;
    report.autocorrelation().filter(|&correlation| correlation > STRONG && report.assumes_independence())?;
    let remedy = match report.robust {
        Some(_) => "csvreg ols allows for that with --cov hac or --cluster",
        None => "add --cov hac for time, or --cluster for groups",
    };
    let message = format!(
        "Neighbouring rows have similar residuals (Durbin-Watson {}). If the rows are in time order or come in related \
         groups, these standard errors may be too small: {remedy}.",
        significant(report.residuals.durbin_watson, 3)
    );
    Some(Note::new("dependent_rows", message))
}

fn assumption(report: &FitReport, fit: &Fit, errors: &Uncertainty) -> String {
    match errors.kind {
        CovarianceKind::HuberH1 => {
            "Standard Errors assume independent errors that share one symmetric distribution (Huber's H1).".to_owned()
        }
        CovarianceKind::Classical => {
            "Standard Errors assume that the covariance matrix of the errors is correctly specified.".to_owned()
        }
        CovarianceKind::FixedScale => format!(
            "Standard Errors assume that the weights are exact inverse variances. The reduced chi-squared, which should then be near 1, is {}.",
            figure(report.sigma * report.sigma)
        ),
        CovarianceKind::Hac(_) => format!(
            "Standard Errors assume that the rows are in time order in the file. They allow for unequal variance and for autocorrelation up to {} (Newey-West).",
            counted(errors.lags.unwrap_or(0), "lag")
        ),
        CovarianceKind::Cluster => {
            let name = fit.sample.study.cluster.map_or("", |column| &fit.sample.table.schema.columns[column].name);
            let clusters = errors.clusters.unwrap_or(0);
            let caution = if clusters < 30 { " With so few clusters they tend to be too small." } else { "" };
            format!(
                "Standard Errors assume that the {clusters} clusters of {name} are independent, and allow any correlation within them (CR1).{caution}"
            )
        }
        _ => format!(
            "Standard Errors assume independent errors, and are robust to unequal variance ({}).",
            report.cov_type.name().to_uppercase()
        ),
    }
}

fn condition(report: &FitReport, fit: &Fit, labels: &[String], constant: Option<&Coordinates>) -> String {
    let inflations = fit.solution.inflation_factors(constant);
    // The levels of a long factor are inflated by a small reference level, which is no collinearity.
    let candidates = fit.sample.layout().dense.iter().filter(|&&column| !fit.parameters.is_cut(column));
    let cause = match candidates.map(|&column| (column, inflations[column])).max_by(|a, b| a.1.total_cmp(&b.1)) {
        Some((column, inflation)) if inflation > COLLINEAR => format!(
            "The cause is collinearity: {} is nearly a combination of other columns (variance inflation {}), which widens its standard error.",
            labels[column],
            significant(inflation, 3)
        ),
        _ => "The cause is the units and offsets of the columns, not collinearity, and it does the results no harm."
            .to_owned(),
    };
    let scope = if fit.parameters.cuts().is_empty() { "" } else { " of the columns that are kept" };
    format!("The condition number{scope} is large, {}. {cause}", significant(report.condition_number, 3))
}

fn unequal_variance(report: &FitReport, test: VarianceTest, kind: CovarianceKind) -> Option<Note> {
    let (result, is_classical) = (
        format!("Breusch-Pagan {}", p_clause(test.p_value)),
        matches!(kind, CovarianceKind::Classical | CovarianceKind::FixedScale),
    );
    Some(match (report.is_weighted(), test.rejects()) {
        (false, false) => return None,
        (false, true) => {
            let advice = match is_classical {
                true => {
                    "so these standard errors may be wrong. Add --cov hc3 for errors that allow for it, or use csvreg fwls to model it."
                }
                false => {
                    "which these standard errors allow for. csvreg fwls models it, and may give tighter estimates."
                }
            };
            Note::new("unequal_variance", format!("The error variance is not constant ({result}), {advice}"))
        }
        (true, true) => {
            let other = if report.variance.is_some() {
                "Try other --variance terms"
            } else {
                "Try other weights, or csvreg fwls to estimate them"
            };
            let errors = if is_classical {
                "add --cov hc3 for errors that allow for it"
            } else {
                "these standard errors allow for it"
            };
            Note::new(
                "unequal_variance_remains",
                format!("Unequal variance remains after weighting ({result}). {other}; {errors}."),
            )
        }
        (true, false) => {
            Note::new("no_unequal_variance", format!("No unequal variance is detected after weighting ({result})."))
        }
    })
}
