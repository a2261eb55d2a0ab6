//! Bytes to records: opening inputs, cutting them into pieces, and finding the header and the cells.

mod cutter;
mod fault;
mod header;
mod input;
mod lanes;
mod names;
mod rows;
mod scan;

pub use cutter::{Cutter, Piece};
pub use fault::{Fault, Problem};
pub use header::Dialect;
pub use input::Input;
pub use names::{find_column, fold_name};
pub use rows::{Candidate, Findings, Remark, Rows};
pub use scan::{Index, Record, count_lines, unquote};
