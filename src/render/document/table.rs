//! A table of text, and how a long one is cut short.

use crate::render::style::Style;

/// How many levels of a long term are listed.
pub const SHOWN_LEVELS: usize = 10;
/// A table with more rows than this is cut short.
const MOST_ROWS: usize = 5 * SHOWN_LEVELS;

/// Cells that are already written out. A row may have fewer than the header.
pub struct TextTable {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// The columns that hold words, and are set to the left.
    pub is_text: fn(usize) -> bool,
    /// The rows that have a rule above them.
    pub rules: Vec<usize>,
    /// Whether stars and closing brackets hang to the right of the digits.
    pub hangs_marks: bool,
}

impl TextTable {
    /// With only the first column set to the left.
    pub fn new(header: &[&str], rows: Vec<Vec<String>>) -> Self {
        Self {
            header: header.iter().map(|&name| name.to_owned()).collect(),
            rows,
            is_text: |column| column == 0,
            rules: Vec::new(),
            hangs_marks: false,
        }
    }

    /// A `cell` of that `column`, apart from any marks that hang to its right.
    pub fn split_marks<'a>(&self, column: usize, cell: &'a str) -> (&'a str, &'a str) {
        let digits = match cell.strip_suffix(')') {
            _ if !self.hangs_marks || (self.is_text)(column) => cell,
            Some(rest) if cell.starts_with('(') => rest,
            _ => cell.trim_end_matches('*'),
        };
        cell.split_at(digits.len())
    }
}

/// A table that follows the coefficients, with a line above it and perhaps one below.
pub struct Extra {
    pub title: String,
    pub table: TextTable,
    pub footer: Option<String>,
}

/// What stands for so many rows that are not shown.
pub fn gap(hidden: usize) -> String {
    format!("... {hidden} more (--full lists all)")
}

/// Keeps only the first of many `rows`, unless all were asked for.
pub fn shorten(rows: &mut Vec<Vec<String>>, style: &Style) {
    if rows.len() > MOST_ROWS && !style.is_full {
        let hidden = rows.drain(SHOWN_LEVELS..).len();
        rows.push(vec![gap(hidden)]);
    }
}
