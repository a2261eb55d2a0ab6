//! Totals rows: labelled as such, and borne out by the numbers around them.

mod ledger;
mod sheet;
mod words;

pub use ledger::Ledger;
pub use sheet::Sheet;
pub use words::is_totals_label;

use super::text::unquote;
use super::{Batch, Origin, ReadOptions, Schema, Sweep, Table};
use crate::diagnostic::Result;

/// Labels that recur more often than this are levels.
pub const MOST_CANDIDATES: usize = 20_000;

/// A row that is labelled like a total.
#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub line: u64,
    pub label: String,
}

impl Candidate {
    pub fn new(line: u64, raw_label: &[u8]) -> Self {
        Self { line, label: String::from_utf8_lossy(&unquote(raw_label)).trim().to_owned() }
    }

    /// A label that the question or the model names as a level never marks a totals row.
    pub fn is_allowed(&self, options: &ReadOptions, levels: &[String]) -> bool {
        !options.keep_totals && !levels.contains(&self.label)
    }

    pub fn has_known_label(&self) -> bool {
        words::figure(self.label.as_bytes()).is_some()
    }
}

/// For a long input, where only the columns in use can bear a total out.
pub fn ledger(candidates: &[Candidate], schema: &Schema, batch: &Batch) -> Ledger {
    let lines: Vec<_> = batch.origins().iter().map(|&origin| Origin::from_value(origin).line()).collect();
    Ledger::of(candidates, &lines, &numeric_columns(schema).map(|column| batch.column(column)).collect::<Vec<_>>())
}

pub fn empty_ledger(schema: &Schema) -> Ledger {
    Ledger::new(numeric_columns(schema).count())
}

fn numeric_columns(schema: &Schema) -> impl Iterator<Item = usize> {
    (0..schema.columns.len()).filter(|&column| !schema.columns[column].kind.has_labels())
}

/// Labels have no values until all inputs are read, so they come out as NaN here.
pub fn confirm(candidates: &[Candidate], table: &Table) -> Result<Vec<Candidate>> {
    let add = |all: &mut Ledger, (): &mut (), batch: &mut Batch| {
        all.append(ledger(candidates, &table.schema, batch));
        Ok(())
    };
    let new = || empty_ledger(&table.schema);
    Ok(table.reduce(Sweep::named("checking totals"), new, add, Ledger::append)?.confirmed())
}
