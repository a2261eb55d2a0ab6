//! Each command's statistics, from a study to reports.

mod bayesian;
mod coefficient;
mod collinearity;
mod columns;
mod compare;
mod family_notes;
mod fitted;
mod groups;
mod hypothesis;
mod notes;
mod shift;
mod summary;
mod variance_test;

pub use columns::describe_columns;
pub use fitted::Fitted;
pub use groups::{Analysis, GroupResult, Task};
pub use summary::Reporting;
