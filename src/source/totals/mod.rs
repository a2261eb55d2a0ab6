//! Totals rows: labelled as such, and borne out by the numbers around them.

mod ledger;
mod sheet;

pub use ledger::Ledger;
pub use sheet::Sheet;

use super::csv::Candidate;
use crate::diagnostic::Result;
use crate::table::{Batch, Mode, Origin, Pass, Schema, Table};

/// Labels that recur more often than this are levels.
pub const MOST_CANDIDATES: usize = 20_000;

/// For a long input, where only the columns in use can bear a total out.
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

/// Labels have no values until all inputs are read, so they come out as NaN here.
pub fn confirm(candidates: &[Candidate], table: &Table) -> Result<Vec<Candidate>> {
    let add = |all: &mut Ledger, (): &mut (), batch: &Batch| {
        all.append(ledger(candidates, &table.schema, batch));
        Ok(())
    };
    let new = || empty_ledger(&table.schema);
    Ok(table.reduce(Pass::named("checking totals"), new, add, Ledger::append)?.confirmed())
}
