//! A formula and a table to blocks of X, y and weights, the same way for fitting and for predicting.

mod compile;
mod expression;
mod matrix;
mod question;
mod sample;
mod survey;
mod variable;
mod weights;

pub use compile::{NeededColumns, Role};
pub use matrix::{Frame, Matrix, MatrixSpec, Part};
pub use question::{Question, Study};
pub use sample::{Omissions, Response, Sample};
pub use survey::{Prepare, Side};
pub use variable::{Frozen, Variable, VariableSpec};
pub use weights::{WeightKind, Weights};
