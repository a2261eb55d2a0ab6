//! Bytes to typed columns, and the passes over them. Nothing here knows what a model is.
//!
//! Text is parsed once, in parallel, into compact chunks. What a column is, and how its doubtful cells
//! are read, is settled only when all the evidence is in, so no result depends on where chunks fall.

mod archive;
mod cell;
mod chunk;
mod column;
mod decimals;
mod evidence;
mod groups;
mod labels;
mod memo;
mod parser;
mod pass;
mod read;
mod review;
mod schema;
mod stream;
#[cfg(test)]
mod tests;
mod text;
mod totals;

use std::sync::Arc;

use encoding_rs::Encoding;

pub use archive::{Archive, Original};
pub use cell::{Date, DateOrder, Mark, days_since_epoch, format_days, label, residue};
pub use pass::{Batch, Sweep};
pub use read::Reader;
pub use schema::{Column, Kind, Mode, Origin, Request, Schema, Spelling};
pub use stream::Stream;
pub use text::{Dialect, Input, find_column, fold_name};

use crate::runtime::Runtime;
use chunk::Chunk;

/// What the user says about the input, for what the file itself cannot settle.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    pub delimiter: Option<u8>,
    pub decimal: Option<Mark>,
    pub date_format: Option<String>,
    pub encoding: Option<&'static Encoding>,
    pub skip: u64,
    pub no_header: bool,
    pub na: Vec<String>,
    pub not_na: Vec<String>,
    pub skip_bad_rows: bool,
    pub keep_totals: bool,
    pub no_comments: bool,
    /// Overrides how much text is parsed at a time, so that tests can put a boundary anywhere.
    pub piece_size: Option<usize>,
}

impl ReadOptions {
    const ENCODING_HELP: &str = "name the file's encoding, such as --encoding windows-1252 or --encoding latin1";
}

/// Rows of typed columns. A clone, or a table with some rows left out, shares the data.
#[derive(Clone)]
pub struct Table {
    pub schema: Arc<Schema>,
    pub runtime: Runtime,
    chunks: Arc<[Chunk]>,
    /// For each chunk, the rows up to its end.
    ends: Arc<[usize]>,
}

impl Table {
    fn new(schema: Arc<Schema>, runtime: Runtime, mut chunks: Vec<Chunk>) -> Self {
        chunks.retain(|chunk| chunk.kept > 0);
        let ends = chunks.iter().scan(0, |rows, chunk| {
            *rows += chunk.kept;
            Some(*rows)
        });
        Self { schema, runtime, ends: ends.collect(), chunks: chunks.into() }
    }

    pub fn rows(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }
}
