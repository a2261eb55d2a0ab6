//! A formula and a table to blocks of X, y and weights, the same way for fitting and for predicting.

mod absorbed;
mod centre;
mod clock;
mod compile;
mod counts;
mod cuts;
mod expression;
mod grouping;
mod implied;
#[cfg(test)]
mod in_memory;
mod labels;
mod least_squares;
mod level_notes;
mod matrix;
mod monomial;
mod profile;
mod question;
mod sample;
mod spec;
mod specification;
mod spread;
mod study;
mod survey;
mod term;
mod timeline;
mod variable;
mod weights;

pub use absorbed::{Absorbed, RowLevels};
pub use clock::{Clock, Gathered, Ordered, Shifted};
pub use compile::{NeededColumns, Role};
pub use expression::FITTED;
pub use grouping::{Grouping, KeyBuffers, Levels};
pub use labels::Part;
pub use least_squares::{least_squares, least_squares_within};
pub use matrix::{Frame, Matrix};
pub use profile::Profile;
pub use question::Question;
pub use sample::{Instruments, Response, Sample};
pub use spec::MatrixSpec;
pub use specification::Specification;
pub use study::{Omissions, Study};
pub use survey::Side;
pub use timeline::Step;
pub use variable::{Frozen, Variable, VariableSpec};
pub use weights::{WeightKind, Weights};
