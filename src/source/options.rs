//! What the user and the question say about how to read the input.

use encoding_rs::Encoding;

use super::{InputFormat, LineRanges};
use crate::table::{Mark, Mode};

/// What the user says about the input, for what the file itself cannot settle.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    /// By default the ending of each name decides.
    pub format: Option<InputFormat>,
    pub sheet: Option<String>,
    pub delimiter: Option<u8>,
    pub decimal: Option<Mark>,
    pub date_format: Option<String>,
    pub encoding: Option<&'static Encoding>,
    pub skip: u64,
    pub lines: Option<LineRanges>,
    pub no_header: bool,
    pub na: Vec<String>,
    pub not_na: Vec<String>,
    pub skip_bad_rows: bool,
    pub keep_totals: bool,
    pub no_comments: bool,
    /// Whether 1.10 is the label 1.1, as it was when a model of format 1 was fitted.
    pub trims_label_zeros: bool,
    /// Overrides how much text is parsed at a time, so that tests can put a boundary anywhere.
    pub piece_size: Option<usize>,
}

impl ReadOptions {
    pub(super) const ENCODING_HELP: &str =
        "name the file's encoding, such as --encoding windows-1252 or --encoding latin1";
}

/// One column to read.
#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    pub name: String,
    pub mode: Mode,
    /// Reading is refused, or for a tolerant request the rest are lumped together, past this many labels.
    pub most_labels: usize,
    /// Whether a column that cannot be read is described, and not refused.
    pub is_tolerant: bool,
}

impl Request {
    pub const ANY_NUMBER_OF_LABELS: usize = i32::MAX as usize - 1;
}
