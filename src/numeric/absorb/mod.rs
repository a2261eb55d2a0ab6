//! Least squares on the levels of several effects, of any length.
//!
//! The first effect is eliminated exactly. That leaves the system S·α = DᵀW(x − its first effect's means) in the
//! levels of the others, which conjugate gradients solve. Those levels are numbered in one run, effect after effect.

mod cells;
mod elimination;
mod gradients;
mod quartet;

pub use cells::{CellSorter, Cells, Dealt};
pub use gradients::EffectSolver;
pub use quartet::{Quartet, WIDTH, add_multiples};
