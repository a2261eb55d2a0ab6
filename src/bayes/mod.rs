//! Bayesian regression by the No-U-Turn sampler.

mod convergence;
mod density;
mod likelihood;
mod mode;
mod posterior;
mod prior;
mod problem;
mod propriety;
mod sampler;
mod transform;

pub use convergence::{Convergence, Diagnoser};
pub use posterior::{Draws, Posterior, Settings};
pub use prior::Prior;
