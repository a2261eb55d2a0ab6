//! Totals rows: labelled as such or at either end of the table, and borne out by the numbers around them.

mod ledger;
mod sheet;

pub use ledger::Ledger;
pub use sheet::Sheet;

use std::sync::Arc;

use super::csv::Candidate;
use crate::diagnostic::Result;
use crate::runtime::Runtime;
use crate::table::{Batch, Chunk, Mode, Origin, Pass, Schema, Table};

/// Past this many, rows with a label such as Total are only looked at where they close the table.
pub const MOST_CANDIDATES: usize = 20_000;

/// That of the columns in use.
pub fn ledger(candidates: &[Candidate], schema: &Schema, batch: &Batch) -> Ledger {
    let lines: Vec<_> = batch.origins().iter().map(|&origin| Origin::from_value(origin).line()).collect();
    Ledger::of(candidates, &lines, &numeric_columns(schema).map(|column| batch.column(column)).collect::<Vec<_>>())
}

pub fn empty_ledger(schema: &Schema) -> Ledger {
    Ledger::new(numeric_columns(schema).count())
}

fn numeric_columns(schema: &Schema) -> impl Iterator<Item = usize> {
    (0..schema.columns.len())
        .filter(|&column| !schema.columns[column].kind.has_labels() && schema.columns[column].mode != Mode::Residue)
}

/// Those of `candidates` that the columns in use bear out, among the rows of `chunks`.
pub fn confirm(
    candidates: &[Candidate],
    schema: &Schema,
    chunks: &[Chunk],
    runtime: &Runtime,
) -> Result<Vec<Candidate>> {
    /// Enough rows that the last few seldom stand out from them by chance.
    const LAST_CHUNKS: usize = 2;
    // Labels have no values until all inputs are read, so they come out as NaN here.
    let schema = Arc::new(schema.clone());
    let ledger_of = |chunks: &[Chunk]| {
        let add = |all: &mut Ledger, (): &mut (), batch: &Batch| {
            all.append(ledger(candidates, &schema, batch));
            Ok(())
        };
        let table = Table::new(schema.clone(), runtime.clone(), chunks.to_vec());
        table.reduce(Pass::named("checking totals"), || empty_ledger(&schema), add, Ledger::append)
    };
    // Every table has first and last rows, and most are spared a pass over all the others.
    let last_chunks = &chunks[chunks.len().saturating_sub(LAST_CHUNKS)..];
    let needs_pass = candidates.iter().any(Candidate::has_known_label)
        || ledger_of(last_chunks)?.has_outstanding_row()
        || ledger_of(&chunks[..chunks.len().min(1)])?.has_outstanding_first_row();
    Ok(if needs_pass { ledger_of(chunks)?.confirmed() } else { Vec::new() })
}
