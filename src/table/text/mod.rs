//! Bytes to records: opening inputs, cutting them into pieces, and finding the header and the cells.

mod cutter;
mod header;
mod input;
mod lanes;
mod rows;
mod scan;

pub use cutter::{Cutter, Piece};
pub use header::{Dialect, find_column, fold_name};
pub use input::Input;
pub use rows::{Fault, Findings, Remark, Rows};
pub use scan::{Index, Record, unquote};
