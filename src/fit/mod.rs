//! The estimators. Each takes a sample and returns an [`Estimate`], which is all that later stages see.

mod candidates;
mod effect_basis;
mod estimate;
mod exact_plane;
mod family;
mod feasible;
mod generalized;
mod instrumental;
mod leave_out;
mod likelihood;
mod projection;
mod quantile;
mod quantile_plane;
mod robust;
mod rows;
mod separation;
mod significance;
mod term_search;
mod weighting;
mod working;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

pub use effect_basis::{EffectBasis, EffectBuffers};
pub use estimate::{Estimate, Loss, ModelledVariance, ScoreBuffers, Scores};
pub use family::Family;
pub use feasible::{Method, VarianceFigures, VarianceTerms, feasible_least_squares};
pub use generalized::GeneralizedFigures;
pub use instrumental::{FirstStage, InstrumentFigures, Stage};
pub use leave_out::{LeaveOut, LeaveOutBuffers};
pub use likelihood::{Maximum, maximize};
pub use projection::Projection;
pub use quantile::QuantileFigures;
pub use robust::{Norm, RobustFigures};
pub use rows::{Loader, Regression, Roots, Rows};
pub use significance::{CRITICAL_Z, ChiSquaredTest, FTest, SIGNIFICANCE};
pub use weighting::{Link, Pilot, VarianceModel, Weighting};
pub use working::FamilyRows;

use crate::design::Sample;
use crate::diagnostic::Result;

/// A way to estimate a model, with its settings.
#[derive(Debug, Clone, Copy)]
pub enum Estimator {
    /// Weighted if the sample has weights.
    LeastSquares,
    Feasible(Method),
    Robust(Norm),
    Quantile(f64),
    Instrumental,
    Generalized(Family),
}

impl Estimator {
    /// `variance_terms` are those of the sample's specification.
    pub fn estimate(self, sample: Arc<Sample>, variance_terms: &VarianceTerms) -> Result<Estimate> {
        let start = || Estimate::with_given_weights(sample.clone());
        match self {
            Self::LeastSquares => start(),
            Self::Feasible(method) => feasible_least_squares(Arc::new(start()?), method, variance_terms),
            Self::Robust(norm) => robust::m_estimate(start()?, norm),
            Self::Quantile(quantile) => quantile::quantile_regression(&start()?, quantile),
            Self::Instrumental => instrumental::two_stage_least_squares(sample),
            Self::Generalized(family) => generalized::generalized(sample, family),
        }
    }
}

/// The name of what made an estimate.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Model {
    Ols,
    Wls,
    Fwls,
    Rlm,
    Quantreg,
    Iv,
    Glm,
}

impl Model {
    /// As in JSON, which is also the name of its command.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ols => "ols",
            Self::Wls => "wls",
            Self::Fwls => "fwls",
            Self::Rlm => "rlm",
            Self::Quantreg => "quantreg",
            Self::Iv => "iv",
            Self::Glm => "glm",
        }
    }
}

/// The figures that only one estimator has. Later stages show them, and read only a family's deviance and likelihood.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Figures {
    Variance(VarianceFigures),
    Robust(RobustFigures),
    #[serde(untagged)]
    Quantile(QuantileFigures),
    #[serde(untagged)]
    Instruments(InstrumentFigures),
    #[serde(untagged)]
    Generalized(GeneralizedFigures),
}
