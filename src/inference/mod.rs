//! What can be said about any estimate: covariances, tests, residual figures and influence.

mod averages;
mod clusters;
mod covariance;
mod hac;
mod influence;
mod normality;
mod residuals;
mod sandwich;
mod serial;
mod small_clusters;
mod terms;
mod uncertainty;
mod variance_test;
mod wald;

pub use averages::{Average, Averages};
pub use covariance::Covariance;
pub use influence::{Influence, ResidualScale, Surface};
pub use normality::{jarque_bera, omnibus};
pub use residuals::ResidualSummary;
pub use serial::Serial;
pub use terms::{TermsAdded, variance_inflation};
pub use uncertainty::{Clustering, CovarianceKind, Estimated, Uncertainty};
pub use variance_test::{Variant, remaining_variance, test_variance};
pub use wald::{overall_wald, test_and_adjust, test_restrictions};
