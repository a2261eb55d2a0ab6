//! A formula and a table to blocks of X, y and weights, the same way for fitting and for predicting.

mod centre;
mod compile;
mod cuts;
mod expression;
mod labels;
mod matrix;
mod monomial;
mod question;
mod sample;
mod spec;
mod spread;
mod survey;
mod term;
mod variable;
mod weights;

pub use compile::{NeededColumns, Role};
pub use labels::Part;
pub use matrix::{Frame, Matrix};
pub use question::{Question, Study};
pub use sample::{Omissions, Response, Sample};
pub use spec::MatrixSpec;
pub use survey::{Prepare, Side};
pub use variable::{Frozen, Variable, VariableSpec};
pub use weights::{WeightKind, Weights};
