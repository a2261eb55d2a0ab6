//! Least squares, and the feasible and robust fits that are loops around it.

mod exact_plane;
mod feasible;
mod least_squares;
mod likelihood;
mod robust;
mod weighting;

pub use feasible::{Feasible, Method, VarianceTerms};
pub use least_squares::{Fit, Work, least_squares};
pub use likelihood::{Maximum, maximize};
pub use robust::{Norm, Robust, RobustWeights};
pub use weighting::{Link, Pilot, VarianceModel, Weighting};
