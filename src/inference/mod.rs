//! What can be said about a fit: covariances, tests, residual figures and influence.

mod breusch_pagan;
mod covariance;
mod influence;
mod normality;
mod residuals;
mod sandwich;
mod wald;

pub use breusch_pagan::{Explained, Variant, remaining_variance, test_variance};
pub use covariance::{Covariance, CovarianceKind, Uncertainty};
pub use influence::{Influence, Scale, Surface};
pub use normality::{jarque_bera, omnibus};
pub use residuals::ResidualSummary;
pub use wald::{Estimated, overall_wald, test_restrictions};
