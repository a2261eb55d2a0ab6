//! `compare`: every estimator on the same rows.

use super::summary::{Estimator, Summary};
use super::{Context, Kept, collinearity, shift};
use crate::design::Sample;
use crate::diagnostic::{Note, Result};
use crate::fit::{Feasible, Fit, Method, Weighting};
use crate::inference::CovarianceKind::{self, Classical, Hc0, Hc1, Hc2, Hc3};
use crate::model::Predictor;
use crate::plot;
use crate::report::{Compared, Comparison, FitReport, Outcome, Report};

impl Context<'_> {
    pub(super) fn compare(&self, sample: &Sample, method: Method, kept: &mut Kept) -> Result<Report> {
        let (draws_curves, mut curves) = (self.draws_figure && plot::has_curve(sample), Vec::new());
        let mut report = |name: &'static str, estimator: Estimator, kind: CovarianceKind| -> Result<FitReport> {
            let errors = estimator.errors(kind)?;
            if draws_curves {
                curves.push((name, Predictor::new(estimator.fit(), &errors, estimator.sigma())?));
            }
            Summary::new(self, estimator)?.report(&errors)
        };
        let ols = Fit::new(sample, Weighting::default())?;
        let mut fits = vec![("ols", Ok(report("ols", Estimator::LeastSquares(&ols), Classical)?))];
        let summary = Summary::new(self, Estimator::LeastSquares(&ols))?;
        fits.extend([Hc0, Hc1, Hc2, Hc3].map(|kind| {
            (kind.name(), Estimator::LeastSquares(&ols).errors(kind).and_then(|errors| summary.report(&errors)))
        }));
        if self.study.weights.is_some() {
            fits.push((
                "wls",
                Fit::new(sample, Weighting::given(sample))
                    .and_then(|fit| report("wls", Estimator::LeastSquares(&fit), Classical)),
            ));
        }
        fits.push((
            "fwls",
            Feasible::new(&ols, method, &self.variance_terms)
                .and_then(|fit| report("fwls", Estimator::Feasible(&fit, &ols), Hc3)),
        ));

        let mut notes =
            [self.input_notes(sample), collinearity::notes(&ols, &sample.matrix.labels(&sample.table.schema))].concat();
        for (name, fit) in &fits {
            match fit {
                Err(error) => notes.push(Note::new("failed_fit", format!("No {name} fit: {}.", error.one_line()))),
                Ok(FitReport { variance: Some(variance), notes: own, .. }) => {
                    notes.extend(own.iter().filter(|note| note.code == shift::CODE).cloned());
                    notes.push(Note::new(
                        "variance_terms",
                        format!("fwls models the variance on {}, and has hc3 errors.", variance.terms),
                    ));
                }
                Ok(_) => {}
            }
        }
        let caution = "R² is on the original scale, where OLS is always highest, so choose between weightings by AIC. \
            A weighted fit's own R² and residual standard error are on another scale, and are not shown.";
        notes.push(Note::new("comparable_figures", caution).routine_if(true));
        let compared = |(name, fit): (_, Result<_>)| Compared {
            name,
            outcome: fit.map_or_else(|error| Outcome::Failed { error: error.one_line() }, Outcome::Done),
        };
        let comparison = Comparison { fits: fits.into_iter().map(compared).collect(), notes };
        if self.draws_figure {
            kept.figure = Some(if draws_curves {
                plot::compared_curves(&ols, &curves, self.analysis.level)?
            } else {
                plot::compared_intervals(&comparison)
            });
        }
        Ok(Report::Comparison(comparison))
    }
}
