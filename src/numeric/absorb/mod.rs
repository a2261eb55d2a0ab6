//! Least squares on the levels of several effects, of any length.
//!
//! The first effect is eliminated exactly. That leaves the system S·α = DᵀW(x − its first effect's means) in the
//! levels of the others, which conjugate gradients solve. Those levels are numbered in one run, effect after effect.

mod cells;
mod elimination;
mod gradients;

pub use cells::{CellSorter, Cells, Dealt};
pub use gradients::EffectSolver;

/// So many columns are solved together, which fills a vector register.
pub const WIDTH: usize = 4;

/// One number for each of the columns that are solved together.
pub type Lanes = [f64; WIDTH];

/// target += factor · other
#[inline(always)]
pub fn add_scaled(target: &mut Lanes, factor: f64, other: Lanes) {
    for lane in 0..WIDTH {
        target[lane] += factor * other[lane];
    }
}
