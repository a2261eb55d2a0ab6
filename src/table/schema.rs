//! What a table's columns are, and where its rows came from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Rereading, Spelling};
use crate::diagnostic::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Numbers, dates, booleans or text, whichever the cells are.
    Detect,
    /// Every cell is the name of a level.
    Label,
    LowercaseLabel,
    /// As [`Self::Detect`], but a time keeps its own clock and is not moved to UTC.
    Clock,
    /// Each cell's residue, by which whole numbers that are too long for a double are compared. None is missing.
    Residue,
}

impl Mode {
    /// Whether the cells decide the column's kind.
    pub fn is_detected(self) -> bool {
        matches!(self, Self::Detect | Self::Clock)
    }

    /// Whether every cell is a label, whatever it looks like.
    pub fn is_label(self) -> bool {
        matches!(self, Self::Label | Self::LowercaseLabel)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Number,
    Date,
    Boolean,
    Text,
}

impl Kind {
    pub fn has_labels(self) -> bool {
        matches!(self, Self::Boolean | Self::Text)
    }
}

#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    pub mode: Mode,
    /// How many steps back in time its values are taken from, once they have been read.
    pub shift: i32,
    pub kind: Kind,
    /// In level order. A cell's value is its place here; one past the end is any other label.
    pub labels: Vec<String>,
    pub unit: Option<String>,
    /// That of the first input.
    pub spelling: Spelling,
    pub has_missing: bool,
    /// For a tolerant request: why the column could not be used.
    pub problem: Option<Error>,
    /// The cells that hold words, which are read as missing in a tolerant column of numbers.
    pub words: usize,
    /// In a column of whole numbers, the first that is written with a leading zero.
    pub zero_padded: Option<String>,
    /// The value of each code that labels were given while reading.
    pub recode: Vec<f64>,
    /// The same for labels that were stored as the whole numbers that they are.
    pub renumber: Renumbering,
    /// The most digits after the decimal mark.
    pub places: u8,
}

impl Column {
    pub fn new(name: String, mode: Mode, kind: Kind, labels: Vec<String>) -> Self {
        let recode = (0..if kind.has_labels() { labels.len() + 1 } else { 0 }).map(|code| code as f64).collect();
        let spelling = Spelling::default();
        Self {
            name,
            mode,
            shift: 0,
            kind,
            labels,
            unit: None,
            spelling,
            has_missing: true,
            problem: None,
            words: 0,
            zero_padded: None,
            recode,
            renumber: Renumbering::Listed(Vec::new()),
            places: 0,
        }
    }

    /// Whether its values are the numbers or dates in its cells.
    pub fn is_quantity(&self) -> bool {
        self.mode.is_detected() && !self.kind.has_labels()
    }

    /// Its name, within `lag()` or `lead()` if it is shifted.
    pub fn title(&self) -> String {
        match self.shift {
            0 => self.name.clone(),
            back @ 1.. => format!("lag({}, {back})", self.name),
            back => format!("lead({}, {})", self.name, -back),
        }
    }

    pub fn with_spelling(self, unit: Option<String>, spelling: Spelling) -> Self {
        Self { unit, spelling, ..self }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Schema {
    pub columns: Vec<Column>,
    /// The name of each input.
    pub sources: Vec<String>,
    /// For each input and column, how its doubtful cells turned out to be meant.
    rereadings: Vec<Vec<Option<Rereading>>>,
}

impl Schema {
    /// The most decimal places in a column, or in the origins that follow the last.
    pub(super) fn places(&self, column: usize) -> u8 {
        self.columns.get(column).map_or(0, |column| column.places)
    }

    pub fn new(columns: Vec<Column>, sources: Vec<String>) -> Self {
        Self { columns, sources, rereadings: Vec::new() }
    }

    /// Says, for each column of one input, which of its doubtful cells are to be read the other way.
    pub fn set_rereadings(&mut self, source: usize, rereadings: Vec<Option<Rereading>>) {
        self.rereadings.resize(self.rereadings.len().max(source + 1), Vec::new());
        self.rereadings[source] = rereadings;
    }

    pub(super) fn rereading(&self, source: usize, column: usize) -> Option<Rereading> {
        *self.rereadings.get(source)?.get(column)?
    }

    /// The name of each of `columns`, with its label at the same place in `key`.
    pub fn group_labels(&self, columns: &[usize], key: &[usize]) -> Vec<(String, String)> {
        let columns = columns.iter().map(|&column| &self.columns[column]);
        columns.zip(key).map(|(column, &label)| (column.name.clone(), column.labels[label].clone())).collect()
    }

    /// "homes.csv, line 7"
    pub fn place(&self, origin: Origin) -> String {
        origin.place(&self.sources)
    }
}

/// Which line of which input a row came from. It fits a double exactly, so it travels as a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin(u64);

impl Origin {
    const LINE_BITS: u32 = 36;

    pub fn new(source: usize, line: u64) -> Self {
        Self((source as u64) << Self::LINE_BITS | line)
    }

    pub fn from_value(value: f64) -> Self {
        Self(value as u64)
    }

    pub fn value(self) -> f64 {
        self.0 as f64
    }

    pub fn source(self) -> usize {
        (self.0 >> Self::LINE_BITS) as usize
    }

    pub fn line(self) -> u64 {
        self.0 % (1 << Self::LINE_BITS)
    }

    pub fn place(self, sources: &[String]) -> String {
        format!("{}, line {}", sources[self.source()], self.line())
    }
}

/// From whole numbers to their places among a column's labels.
#[derive(Debug, Clone)]
pub enum Renumbering {
    /// A place for each number; NaN for those that do not occur.
    Listed(Vec<f64>),
    /// Each is its number plus this. Identifiers that leave no gap are spared a lookup, which would miss the cache.
    Shifted(f64),
}

impl Renumbering {
    /// The same as `Listed(places)`, for the numbers that occur.
    pub fn new(places: Vec<f64>) -> Self {
        let mut shifts =
            places.iter().zip(0..).map(|(place, number)| place - f64::from(number)).filter(|shift| !shift.is_nan());
        match shifts.next() {
            Some(first) if shifts.all(|shift| shift == first) => Self::Shifted(first),
            _ => Self::Listed(places),
        }
    }
}
