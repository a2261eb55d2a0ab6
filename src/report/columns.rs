//! The result of `columns`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::diagnostic::Note;
use crate::source::InputFormat;
use crate::table::{Kind, Mark};

/// How the input was read, and what each column holds.
#[derive(Serialize, JsonSchema)]
pub struct ColumnsReport {
    pub n: usize,
    pub files: Vec<SourceReport>,
    pub columns: Vec<ColumnReport>,
    pub notes: Vec<Note>,
}

#[derive(Serialize, JsonSchema)]
pub struct SourceReport {
    pub name: String,
    pub format: InputFormat,
    /// Null unless it is CSV.
    pub separator: Option<char>,
    /// Null with `--no-header`, and for a format that has no header.
    pub header_line: Option<u64>,
    /// Null if no number shows it.
    pub decimal: Option<Mark>,
}

#[derive(Serialize, JsonSchema)]
pub struct ColumnReport {
    pub name: String,
    /// The name as a formula has to write it.
    pub formula_name: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub missing: usize,
    /// For a date, in days since 1970-01-01.
    pub min: f64,
    pub max: f64,
    pub unit: Option<String>,
    /// Null for numbers and dates, and past 100,000.
    pub n_levels: Option<usize>,
    /// The commonest levels.
    pub levels: Vec<LevelCount>,
    /// Why a formula could not use this column as it stands.
    pub problem: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct LevelCount {
    pub level: String,
    pub count: usize,
}
