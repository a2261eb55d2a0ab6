//! Totals rows: labelled as such, and borne out by the numbers around them.

mod ledger;
mod words;

pub use words::is_totals_label;

use super::cell::{Cell, Shows, regrouped};
use super::text::{Dialect, Piece, Rows, unquote};
use super::{Batch, Mark, Origin, Sweep, Table};
use crate::diagnostic::Result;
use ledger::Ledger;

/// A row's line and label.
pub type Candidate = (u64, String);

pub fn candidate(line: u64, raw_label: &[u8]) -> Candidate {
    (line, String::from_utf8_lossy(&unquote(raw_label)).trim().to_owned())
}

/// A short input, in which every cell can be a label and every column can bear a total out.
pub struct Sheet<'a> {
    piece: Piece,
    rows: Rows,
    dialect: &'a Dialect,
}

impl<'a> Sheet<'a> {
    pub fn new(mut piece: Piece, dialect: &'a Dialect) -> Self {
        let mut rows = Rows::default();
        piece.lines = dialect.count_lines(piece.text());
        rows.read(&piece, dialect, false);
        Self { piece, rows, dialect }
    }

    fn cells(&self, row: usize) -> impl Iterator<Item = &[u8]> {
        (0..self.dialect.names.len()).map(move |column| &self.piece.buffer[self.rows.span(row, column)])
    }

    /// The last row is one whatever its label, unless it starts with a number: totals come in every language.
    pub fn candidates(&self, last_line: u64) -> Vec<Candidate> {
        let labelled = |row: usize| {
            let line = self.rows.line(&self.piece, row);
            let unknown =
                || self.cells(row).next().filter(|first| line == last_line && !Cell::guess(&unquote(first)).is_value());
            let label = self
                .cells(row)
                .find(|cell| cell.last().is_some_and(|last| !last.is_ascii_digit()) && words::figure(cell).is_some());
            Some(candidate(line, label.or_else(unknown)?))
        };
        (0..self.rows.records.len()).filter_map(labelled).collect()
    }

    pub fn confirm(&self, candidates: &[Candidate]) -> Vec<u64> {
        let (mut ledger, decimal) =
            (Ledger::new(candidates, self.dialect.names.len()), self.dialect.marks.only().unwrap_or(Mark::Point));
        let value = |cell| match Cell::guess(&unquote(cell)) {
            Cell::Number(number) if number.mark == Shows::Perhaps(decimal.other()) => regrouped(number.value),
            Cell::Number(number) => number.value,
            _ => f64::NAN,
        };
        for row in 0..self.rows.records.len() {
            ledger.add(self.rows.line(&self.piece, row), &self.cells(row).map(value).collect::<Vec<_>>());
        }
        ledger.confirmed()
    }
}

/// For a long input, by the columns in use. Labels have no values yet, so they come out as NaN.
pub fn confirm(candidates: &[Candidate], table: &Table) -> Result<Vec<u64>> {
    let width = table.schema.columns.len();
    let mut ledger = Ledger::new(candidates, width);
    let by_row = |values: &mut Vec<f64>, (): &mut (), batch: &mut Batch| {
        (0..batch.rows()).for_each(|row| values.extend((0..=width).map(|column| batch.column(column)[row])));
        Ok(())
    };
    table.fold(Sweep::named("checking totals"), Vec::new, by_row, |values| {
        values.chunks(width + 1).for_each(|row| ledger.add(Origin::from_value(row[width]).line(), &row[..width]));
        Ok(())
    })?;
    Ok(ledger.confirmed())
}

/// Whether a label is one of the known words.
pub fn is_known(label: &str) -> bool {
    words::figure(label.as_bytes()).is_some()
}
