//! `compare`: several estimators on the same rows.

use std::sync::Arc;

use super::collinearity;
use super::fitted::Fitted;
use super::summary::{Reporting, Summary};
use crate::design::Sample;
use crate::diagnostic::{Note, NoteCode, Result};
use crate::fit::{Estimate, Method, VarianceTerms, Weighting, feasible_least_squares};
use crate::inference::CovarianceKind::{self, Classical, Hc0, Hc1, Hc2, Hc3};
use crate::inference::{Clustering, Uncertainty};
use crate::report::{Compared, Comparison, FitReport, Outcome, Report};

const CAUTION: &str = "R² is on the original scale, where OLS is always highest, so choose between weightings by AIC. \
    A weighted fit's own R² and residual standard error are on another scale, and are not shown.";

/// OLS under each of its covariances, WLS if there are weights, and FWLS by `method`. Only a failure of OLS is an error.
pub fn compare(
    sample: Arc<Sample>,
    method: Method,
    variance_terms: &VarianceTerms,
    reporting: &Reporting,
) -> Result<(Fitted, Report)> {
    let ols = Arc::new(Estimate::least_squares(sample.clone(), Weighting::default())?);
    let summary = Summary::new(&ols, reporting)?;
    let classical = Uncertainty::of(&ols, Classical)?;
    let mut fits = vec![("ols", Ok(summary.report(&classical)?))];
    let clustered = sample.specification.clusters.first().map(|_| CovarianceKind::Cluster(Clustering::Cr1));
    for kind in [Hc0, Hc1, Hc2, Hc3].into_iter().chain(clustered) {
        fits.push((kind.name(), Uncertainty::of(&ols, kind).and_then(|errors| summary.report(&errors))));
    }

    let mut estimates = vec![("ols", ols.clone(), classical)];
    let mut add = |name: &'static str, estimate: Result<Estimate>, kind: CovarianceKind| {
        let report = estimate.and_then(|estimate| -> Result<FitReport> {
            let errors = Uncertainty::of(&estimate, kind)?;
            let report = Summary::new(&estimate, reporting)?.comparable().report(&errors)?;
            estimates.push((name, Arc::new(estimate), errors));
            Ok(report)
        });
        fits.push((name, report));
    };
    if sample.specification.weights.is_some() {
        add("wls", Estimate::with_given_weights(sample.clone()), clustered.unwrap_or(Classical));
    }
    add("fwls", feasible_least_squares(ols.clone(), method, variance_terms), clustered.unwrap_or(Hc3));

    let notes = notes(&ols, &fits, &estimates);
    let compared = |(name, fit): (_, Result<_>)| Compared {
        name,
        outcome: fit.map_or_else(|error| Outcome::Failed { error: error.one_line() }, Outcome::Done),
    };
    let comparison = Comparison { fits: fits.into_iter().map(compared).collect(), notes };
    Ok((Fitted::Compared(estimates), Report::Comparison(comparison)))
}

fn notes(
    ols: &Estimate,
    fits: &[(&str, Result<FitReport>)],
    estimates: &[(&str, Arc<Estimate>, Uncertainty)],
) -> Vec<Note> {
    let sample = &ols.sample;
    let mut notes = sample.notes.clone();
    notes.extend(collinearity::notes(ols, &sample.labels()));
    for (name, fit) in fits {
        match fit {
            Err(error) => notes.push(Note::new(NoteCode::FailedFit, format!("No {name} fit: {}.", error.one_line()))),
            Ok(report) => {
                notes.extend(report.notes.iter().filter(|note| note.code == NoteCode::FormulaSuspect).cloned())
            }
        }
    }
    for modelled in estimates.iter().filter_map(|(_, estimate, _)| estimate.modelled_variance.as_ref()) {
        let message = format!("fwls models the variance on {}.", modelled.terms.terms);
        notes.push(Note::new(NoteCode::VarianceTerms, message));
    }
    notes.push(Note::new(NoteCode::ComparableFigures, CAUTION).routine_if(true));
    notes
}
