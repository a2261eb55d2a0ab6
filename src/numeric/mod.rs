//! Linear algebra and distributions. Nothing here knows about files or formulas.

mod arrow;
mod basis;
mod block;
mod columns;
mod dependency;
pub mod distributions;
mod double_double;
mod gram;
mod moments;
mod products;
mod select;
mod solve;
mod spectrum;
pub mod vector;

pub use arrow::{Arrow, Coordinates, inverse_form};
pub use basis::Basis;
pub use block::{Block, Layout, Slot};
pub use columns::Columns;
pub use dependency::Dependency;
pub use double_double::DoubleDouble;
pub use gram::{Gram, Scalar};
pub use moments::{Extent, Moments};
pub use products::Products;
pub use select::{Series, quantile};
pub use solve::Solution;
pub(crate) use vector::vectorized;
