//! Files to typed columns. Nothing here knows what a model is.
//!
//! Text is parsed once, in parallel, into a table's chunks. What a column is, and how its doubtful cells
//! are read, is settled only when all the evidence is in, so no result depends on where chunks fall.

mod archive;
mod cell;
mod column;
mod csv;
mod decimals;
mod decompress;
mod doubt;
mod evidence;
mod formats;
mod input;
mod labels;
mod lanes;
mod lines;
mod load;
mod memo;
mod options;
mod recipe;
mod stream;
#[cfg(test)]
mod tests;
mod totals;

pub use archive::{Archive, Original};
pub use cell::{Date, days_since_epoch, format_days, label, residue, without_closing_zeros};
pub use csv::{Dialect, Inputs, find_column, fold_name};
pub use formats::{InputFormat, write_cell};
pub use input::Input;
pub use lines::LineRanges;
pub use load::Wanted;
pub use options::{ReadOptions, Request};
pub use stream::Expected;
