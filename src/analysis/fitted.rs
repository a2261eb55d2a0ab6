//! What stands behind a report, and the other outputs that can be made from it.

use std::sync::Arc;

use crate::bayes::Posterior;
use crate::diagnostic::Result;
use crate::fit::Estimate;
use crate::inference::{ResidualScale, Uncertainty};
use crate::model::Predictor;
use crate::plot::{self, Figure};
use crate::report::Report;

/// The model of one group. It holds on to the group's rows, so it lives only while outputs are made from it.
pub enum Fitted {
    Point(Box<Estimate>, Uncertainty),
    Posterior(Box<Posterior>),
    /// Estimates of one model by name, with OLS first.
    Several(Vec<(&'static str, Arc<Estimate>, Uncertainty)>),
}

impl Fitted {
    /// The point estimate, or the first of several.
    pub fn estimate(&self) -> &Estimate {
        match self {
            Self::Point(estimate, _) => estimate,
            Self::Posterior(posterior) => &posterior.estimate,
            Self::Several(estimates) => &estimates[0].1,
        }
    }

    /// What predicts new rows from this model, or from the first of several.
    pub fn predictor(&self) -> Result<Predictor> {
        match self {
            Self::Point(estimate, errors) => Predictor::new(estimate, errors),
            Self::Posterior(posterior) => Predictor::of_posterior(posterior),
            Self::Several(estimates) => Predictor::new(&estimates[0].1, &estimates[0].2),
        }
    }

    /// What `--augment` measures each residual against.
    pub fn residual_scale(&self) -> Result<ResidualScale> {
        let is_known = matches!(self, Self::Point(_, errors) if errors.is_scale_known());
        ResidualScale::of(self.estimate(), is_known).with_dominant_row(self.estimate())
    }

    /// `report` is this model's, and `level` is that of its intervals.
    pub fn figure(&self, report: &Report, level: f64) -> Result<Figure> {
        match self {
            Self::Point(estimate, errors) => plot::diagnostics(estimate, errors, level),
            Self::Posterior(posterior) => Ok(plot::traces(posterior)),
            Self::Several(estimates) => {
                Ok(plot::compared_curves(estimates, level)?.unwrap_or_else(|| plot::compared_intervals(report)))
            }
        }
    }
}
