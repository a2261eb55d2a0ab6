//! What stands behind a report, and the other outputs that can be made from it.

use std::sync::Arc;

use crate::bayes::Posterior;
use crate::diagnostic::Result;
use crate::fit::{Estimate, Estimator, VarianceTerms};
use crate::inference::{ResidualScale, Surface, Uncertainty};
use crate::model::{Findings, ObservedErrors, Predictor, QuantileFit};
use crate::plot::{self, Figure};
use crate::report::{FitReport, Report};

/// From this many rows, and a p-value this small, the observed errors are a better guide than the normal law.
const LEAST_OBSERVED_ROWS: usize = 100;
const PLAIN: f64 = 0.01;
/// With a skew of this size, one side of a 95% interval is missed about three times as often as the other.
const NOTABLE_SKEW: f64 = 0.5;
/// A plot of fewer quantiles than [`LEAST_PLOTTED`] adds these.
const USUAL_QUANTILES: [f64; 5] = [0.1, 0.25, 0.5, 0.75, 0.9];
const LEAST_PLOTTED: usize = 3;

/// The model of one group. It holds on to the group's rows, so it lives only while outputs are made from it.
pub enum Fitted {
    /// One estimate, or several that stand side by side.
    Points(Vec<(Estimate, Uncertainty)>),
    Posterior(Box<Posterior>),
    /// Estimates of one model by name, with OLS first.
    Compared(Vec<(&'static str, Arc<Estimate>, Uncertainty)>),
}

impl Fitted {
    /// There is at least one.
    pub fn estimates(&self) -> Vec<&Estimate> {
        match self {
            Self::Points(points) => points.iter().map(|(estimate, _)| estimate).collect(),
            Self::Posterior(posterior) => vec![&posterior.estimate],
            Self::Compared(estimates) => estimates.iter().map(|(_, estimate, _)| &**estimate).collect(),
        }
    }

    /// What predicts new rows from the first model, or from all the quantiles. It has no observed errors.
    pub fn predictor(&self) -> Result<Predictor> {
        match self {
            Self::Points(points) => predictor_of(points.iter()),
            Self::Posterior(posterior) => Predictor::of_posterior(posterior),
            Self::Compared(estimates) => Predictor::new(&estimates[0].1, &estimates[0].2),
        }
    }

    /// Those of one fit, which `report` is of.
    pub fn observed_errors(&self, report: &Report) -> Result<Option<ObservedErrors>> {
        match (self, report) {
            (Self::Points(points), Report::Fit(fit)) if fit.assumes_normal_errors() && fit.absorbed.is_empty() => {
                let (estimate, errors) = &points[0];
                ObservedErrors::of(estimate, ResidualScale::of(estimate, errors.is_scale_known()), findings(fit))
            }
            _ => Ok(None),
        }
    }

    /// What gives `--augment` each row's figures, and what it measures each residual against.
    pub fn surface(&self) -> Result<(Surface, ResidualScale)> {
        let is_known = matches!(self, Self::Points(points) if points[0].1.is_scale_known());
        let estimate = self.estimates()[0];
        let surface = Surface::of(estimate);
        let scale = ResidualScale::of(estimate, is_known).with_dominant_row(estimate, &surface)?;
        Ok((surface, scale))
    }

    /// `report` is this model's, and `level` is that of its intervals.
    pub fn figure(&self, report: &Report, level: f64) -> Result<Figure> {
        let fits = report.fits();
        match self {
            _ if fits.iter().any(|fit| fit.formula != fits[0].formula) => Ok(plot::compared_intervals(report)),
            _ if let [fit] = fits
                && let Some(figure) = plot::margins(fit) =>
            {
                Ok(figure)
            }
            Self::Points(points) if points[0].0.loss.quantile().is_some() => quantile_figure(points, level),
            Self::Points(points) => {
                let with_default_errors = || {
                    let is_default = report.fits().first().is_some_and(|fit| findings(fit).is_default);
                    let observed = if is_default { self.observed_errors(report)? } else { None };
                    Ok(Predictor { observed, ..self.predictor()? })
                };
                plot::diagnostics(&points[0].0, &points[0].1, report.fits().first(), with_default_errors, level)
            }
            Self::Posterior(posterior) => Ok(plot::traces(posterior)),
            Self::Compared(estimates) => {
                Ok(plot::compared_curves(estimates, level)?.unwrap_or_else(|| plot::compared_intervals(report)))
            }
        }
    }
}

fn predictor_of<'a>(mut points: impl Iterator<Item = &'a (Estimate, Uncertainty)>) -> Result<Predictor> {
    let (estimate, errors) = points.next().expect("there is an estimate");
    let mut predictor = Predictor::new(estimate, errors)?;
    predictor.quantile_fits.extend(points.filter_map(|(estimate, _)| QuantileFit::of(estimate)));
    Ok(predictor)
}

fn findings(fit: &FitReport) -> Findings {
    let is_plainly_not_normal = fit.residuals.jarque_bera_p_value < PLAIN;
    Findings {
        is_default: fit.has_modelled_variance && fit.n >= LEAST_OBSERVED_ROWS && is_plainly_not_normal,
        is_skewed: is_plainly_not_normal && fit.residuals.skew.abs() > NOTABLE_SKEW,
        has_unequal_variance: !fit.has_modelled_variance && fit.breusch_pagan.is_some_and(|test| test.rejects()),
    }
}

/// The picture of the quantile fits in `points`, and of the usual ones if those are few.
fn quantile_figure(points: &[(Estimate, Uncertainty)], level: f64) -> Result<Figure> {
    let (first, errors) = &points[0];
    let quantile_of = |point: &(Estimate, Uncertainty)| point.0.loss.quantile().unwrap_or(f64::NAN);
    let is_wanted =
        |quantile: &f64| points.len() < LEAST_PLOTTED && points.iter().all(|point| quantile_of(point) != *quantile);
    let variance_terms = VarianceTerms::of(&first.sample.specification)?;
    let mut added = Vec::new();
    for quantile in USUAL_QUANTILES.into_iter().filter(is_wanted) {
        let estimate = Estimator::Quantile(quantile).estimate(first.sample.clone(), &variance_terms)?;
        let errors = Uncertainty::of(&estimate, errors.kind)?;
        added.push((estimate, errors));
    }
    let mut all: Vec<_> = points.iter().chain(&added).collect();
    all.sort_by(|a, b| quantile_of(a).total_cmp(&quantile_of(b)));
    plot::quantiles(&all, &predictor_of(all.iter().copied())?, level)
}
