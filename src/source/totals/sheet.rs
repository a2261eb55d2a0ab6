//! A short input, which is at hand as a whole, so that columns that are not in use can also bear a total out.

use super::{Candidate, Ledger};
use crate::source::cell::{Cell, Shows, regrouped};
use crate::source::csv::{DataRows, Dialect, Piece, count_lines, unquote};
use crate::table::Mark;

pub struct Sheet<'a> {
    piece: Piece,
    rows: DataRows,
    lines: Vec<u64>,
    pub candidates: Vec<Candidate>,
    dialect: &'a Dialect,
}

impl<'a> Sheet<'a> {
    pub fn new(mut piece: Piece, dialect: &'a Dialect) -> Self {
        let mut rows = DataRows::default();
        piece.lines = count_lines(piece.text());
        let candidates = rows.read(&piece, dialect, false).totals;
        let lines = (0..rows.records.len()).map(|row| rows.line(&piece, row)).collect();
        Self { piece, rows, lines, candidates, dialect }
    }

    fn cell(&self, row: usize, column: usize) -> &[u8] {
        &self.piece.buffer[self.rows.span(row, column)]
    }

    /// Those of `candidates` that the numbers bear out.
    pub fn confirm(&self, candidates: &[Candidate]) -> Vec<Candidate> {
        if candidates.is_empty() {
            return Vec::new();
        }
        let decimal = self.dialect.marks.only().unwrap_or(Mark::Point);
        let value = |row, column| match Cell::guess(&unquote(self.cell(row, column))) {
            Cell::Number(number) if number.mark == Shows::Perhaps(decimal.other()) => regrouped(number.value),
            Cell::Number(number) => number.value,
            _ => f64::NAN,
        };
        let columns: Vec<Vec<_>> = (0..self.dialect.names.len())
            .map(|column| (0..self.lines.len()).map(|row| value(row, column)).collect())
            .collect();
        Ledger::of(candidates, &self.lines, &columns.iter().map(Vec::as_slice).collect::<Vec<_>>()).confirmed()
    }

    /// The text, with blank lines in place of `totals`.
    pub fn without(mut self, totals: &[Candidate]) -> Piece {
        for row in totals.iter().filter_map(|total| self.lines.binary_search(&total.line).ok()) {
            self.piece.blank(self.rows.index.line(self.rows.records[row]));
        }
        self.piece
    }
}
