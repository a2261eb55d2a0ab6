//! The formats besides CSV. Each writes its rows as CSV text, so that a cell means the same in all of them.

mod guard;
mod json_lines;
mod json_numbers;
mod parquet;
mod parquet_cells;
mod spreadsheet;

use std::fmt::{self, Display};
use std::path::Path;

use serde::Serialize;

pub use self::parquet::{DecodedRows, Need, ParquetFile};
pub use json_lines::JsonKeys;
pub use spreadsheet::sheet_as_csv;

/// How an input is written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum InputFormat {
    #[default]
    Csv,
    /// Excel or ODS.
    Xlsx,
    Parquet,
    Jsonl,
}

impl InputFormat {
    /// By the ending of the name, before that of any compression.
    pub fn of(path: &Path) -> Self {
        let name = path.to_string_lossy().to_ascii_lowercase();
        match name.trim_suffix(".gz").trim_suffix(".zst").rsplit_once('.').map(|(_, ending)| ending) {
            Some("xlsx" | "xlsm" | "xlsb" | "xls" | "ods") => Self::Xlsx,
            Some("parquet") => Self::Parquet,
            Some("jsonl" | "ndjson") => Self::Jsonl,
            _ => Self::Csv,
        }
    }

    /// Whether a `raw` cell was stored as a date, and so was not spelled by the user. See [`stored_date`].
    pub(super) fn is_stored_date(self, raw: &[u8]) -> bool {
        let has_needless_quotes = |inner: &[u8]| !inner.iter().any(|byte| b",\"\r\n".contains(byte));
        self != Self::Csv && raw.strip_circumfix(b"\"", b"\"").is_some_and(has_needless_quotes)
    }
}

/// Appends `cell` to `out`, in quotes if `quoting` says that it needs them.
pub fn write_cell(quoting: &csv_core::Writer, cell: &[u8], out: &mut Vec<u8>) {
    if !quoting.should_quote(cell) {
        return out.extend_from_slice(cell);
    }
    out.push(b'"');
    let start = out.len();
    // Room for every byte to be a quote, and so doubled.
    out.resize(start + 2 * cell.len(), 0);
    let (_, _, written) = csv_core::quote(cell, &mut out[start..], b'"', b'\\', true);
    out.truncate(start + written);
    out.push(b'"');
}

/// The cell for a date in ISO 8601. Its quotes tell it from text, which has them only where it needs them.
fn stored_date(date: impl Display) -> impl Display {
    fmt::from_fn(move |f| write!(f, "\"{date}\""))
}

/// Ends a row each of whose cells is followed by a comma.
fn end_row(out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(b'\n');
}
