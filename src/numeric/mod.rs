//! Linear algebra and distributions. Nothing here knows about files or formulas.
//!
//! The longest factor of a model is eliminated first, which keeps its block of every matrix diagonal.
//! That changes no answer, and no type outside this module shows it.

pub mod absorb;
mod basis;
mod block;
mod bordered;
mod centring;
mod check_loss;
mod cholesky;
mod cluster_sums;
mod columns;
mod combination;
mod coordinates;
mod dependency;
pub mod distributions;
mod double_double;
mod frequencies;
mod gram;
mod meat;
mod moments;
mod narrow_gram;
mod null_space;
mod parameters;
mod products;
mod row_list;
mod scalar;
mod select;
mod shuffle;
mod solve;
mod sparse_rows;
mod spectrum;
mod spline;
pub mod studentized_range;
mod subset;
pub mod vector;
mod vertex;
mod window_sums;

pub use basis::Basis;
pub use block::{Block, Layout, Slot};
pub use bordered::Bordered;
pub use centring::Centring;
pub use check_loss::CheckLoss;
pub use cluster_sums::ClusterSums;
pub use columns::Columns;
pub use combination::{Combination, Weight};
pub use coordinates::{Coordinates, Stack};
pub use dependency::Dependency;
pub use double_double::DoubleDouble;
pub use frequencies::Frequencies;
pub use gram::Gram;
pub use meat::{Meat, ScoreProducts};
pub use moments::{Extent, Moments};
pub use null_space::{Cut, NullSpace};
pub use parameters::{Contrast, Parameters};
pub use products::Products;
pub use row_list::RowList;
pub use scalar::Scalar;
pub use select::{Observations, Series, quantile, quantiles_in_place, sort_key};
pub use shuffle::Shuffle;
pub use solve::{Rounding, Solution};
pub use sparse_rows::InverseEntries;
pub use spline::Spline;
pub(crate) use vector::vectorized;
pub use window_sums::WindowSums;
