//! The choices of how a result is written.

use crate::diagnostic::{Error, Result};

/// How a result is written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    /// The layout of statsmodels
    Summary,
    /// The layout of R's summary(lm)
    R,
    /// One object, or with --by one to a line
    Json,
    /// The coefficient table
    Csv,
    /// Tables for pasting
    Markdown,
    /// Tables for pasting, with booktabs
    Latex,
    /// One self-contained page with the tables, the explanation and the plots
    Html,
}

impl Format {
    /// Whether the notes are part of the output. If not, they go to standard error.
    pub fn holds_notes(self) -> bool {
        matches!(self, Self::Summary | Self::R | Self::Json)
    }
}

/// The format, and how much it shows.
pub struct Style {
    pub format: Format,
    /// Whether to list every level of a long term.
    pub is_full: bool,
    /// The significant digits of each standard error, if the user chose them.
    pub digits: Option<usize>,
    /// Whether notes are kept off standard error.
    pub is_quiet: bool,
}

impl Style {
    /// It is an error to choose the digits of a format that has them all.
    pub fn new(format: Format, is_full: bool, digits: Option<u8>, is_quiet: bool) -> Result<Self> {
        if digits.is_some() && matches!(format, Format::Json | Format::Csv) {
            return Err(Error::usage("--digits is for the tables that people read; JSON and CSV carry every digit"));
        }
        Ok(Self { format, is_full, digits: digits.map(usize::from), is_quiet })
    }
}
