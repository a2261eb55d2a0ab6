//! Each command's statistics, from a study to reports.

mod anova;
mod answers;
mod bayesian;
mod coefficient;
mod collinearity;
mod columns;
mod compare;
mod covariance_notes;
mod cross_validation;
mod family_notes;
mod fitted;
mod groups;
mod hypothesis;
mod margins;
mod notes;
mod shift;
mod summary;
mod table;
mod variance_test;

pub use answers::Asked;
pub use columns::describe_columns;
pub use fitted::Fitted;
pub use groups::{Analysis, GroupResult, Task};
pub use summary::Reporting;
pub use table::read_table;
