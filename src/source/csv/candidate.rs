//! What is kept of a row that may be a total, until the numbers around it are known.

use std::borrow::Cow;

use super::Dialect;
use crate::diagnostic::quoted;
use crate::source::ReadOptions;
use crate::source::cell::{Cell, Number, aggregate};

/// So many rows at the end of a table may be totals whatever their labels are.
pub const CLOSING_ROWS: usize = 4;
/// A number that is so many times the largest of the others in its column, and equals their sum, does not do so by chance.
pub const DWARFING: f64 = 10.0;

/// A row that may be a total: by its label, or by being the first or among the last.
#[derive(Debug, Clone)]
pub struct Candidate {
    pub line: u64,
    /// Empty if it has none.
    pub label: String,
    pub is_first: bool,
    /// Whether it has a cell that is blank or holds words, where a label could stand.
    pub has_label_cell: bool,
    /// A bit for each column, in use or not, where it is at least the sum of the first rows and dwarfs each.
    pub outweighing: u32,
    /// Those of them where it is about what all the rows above it would add up to, if they are like the first.
    pub sum_sized: u32,
}

impl Candidate {
    /// The row on `line`, whose `cell` in each column is given. Its label is a known one in any column, or else its first word.
    pub(super) fn new<'a>(line: u64, cell: impl Fn(usize) -> Cow<'a, [u8]>, dialect: &Dialect) -> Self {
        /// A label stands near the start, and a few columns are evidence enough.
        const MOST_COLUMNS: usize = u32::BITS as usize;
        /// How far the mean of the first rows may be from that of all, as a share of it.
        const SAMPLING_ERROR: f64 = 0.2;
        let cells: Vec<_> = (0..dialect.names.len().min(MOST_COLUMNS)).map(cell).collect();
        let guesses: Vec<_> = cells.iter().map(|cell| Cell::guess(cell)).collect();
        let words = || cells.iter().zip(&guesses).filter(|(_, guess)| **guess == Cell::Text).map(|(cell, _)| cell);
        let label = words().find(|word| aggregate(word).is_some()).or_else(|| words().next());
        let rows_above = line.saturating_sub(dialect.data_line) as f64;
        let mut outweighing = 0;
        let mut sum_sized = 0;
        for (column, (guess, sampled)) in guesses.iter().zip(&dialect.sampled_numbers).enumerate() {
            let Cell::Number(Number { value, .. }) = *guess else { continue };
            let total = sampled.mean * rows_above;
            if sampled.largest > 0.0 && value >= (sampled.mean * sampled.count).max(DWARFING * sampled.largest) {
                outweighing |= 1 << column;
                sum_sized |= u32::from((value - total).abs() <= SAMPLING_ERROR * total) << column;
            }
        }
        Self {
            line,
            is_first: line == dialect.data_line,
            label: label.map_or_default(|label| String::from_utf8_lossy(label).trim().to_owned()),
            has_label_cell: guesses.iter().any(|guess| !guess.is_value()),
            outweighing,
            sum_sized,
        }
    }

    /// A label that the question or the model names as a level never marks a totals row.
    pub fn is_allowed(&self, options: &ReadOptions, levels: &[String]) -> bool {
        !options.keep_totals && !levels.contains(&self.label)
    }

    /// "line 9", with the label if there is one.
    pub fn describe(&self) -> String {
        if self.label.is_empty() {
            format!("line {}", self.line)
        } else {
            format!("line {} ({})", self.line, quoted(&self.label))
        }
    }

    /// Whether it stays a candidate once later rows show that it is not among the last.
    pub fn lasts(&self) -> bool {
        self.is_first || self.has_known_label()
    }

    pub fn has_known_label(&self) -> bool {
        aggregate(self.label.as_bytes()).is_some()
    }
}
