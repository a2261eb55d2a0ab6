//! CSV text to cells: cutting it into pieces, and finding the header, the rows and what is neither.

mod aligned;
mod cutter;
mod driver;
mod fault;
mod header;
mod index;
mod names;
mod opening;
mod parser;
mod piece;
mod records;
mod review;
mod rows;
mod scan;

pub use cutter::Cutter;
pub use driver::{Inputs, Pace};
pub use fault::{Defect, Fault};
pub use header::Dialect;
pub use index::{Index, Record};
pub use names::{find_column, fold_name};
pub use parser::{ColumnPlan, Parser, Plan};
pub use piece::Piece;
pub use records::{Decoded, Decoder, Decoding};
pub use review::Review;
pub use rows::{DataRows, Finding, Findings, Remark};
pub use scan::{count_lines, unquote};
