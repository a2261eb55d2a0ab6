//! One thread's work on one input: a piece of text in, a packed chunk out.

use super::cell::{Cell, Marks, Number};
use super::chunk::Packer;
use super::column::{Cells, ColumnReader, Scratch};
use super::evidence::{Evidence, Surroundings};
use super::labels::Labels;
use super::text::{Dialect, Findings, Piece, Rows, unquote};
use super::{Mode, Origin, ReadOptions};

/// What all threads need to parse one input.
pub struct Task<'a> {
    pub dialect: &'a Dialect,
    pub options: &'a ReadOptions,
    pub source: usize,
    /// For each column: its place in this input, how to read it, and its labels.
    columns: Vec<(usize, Mode, &'a Labels)>,
    missing_numbers: Vec<f64>,
}

impl<'a> Task<'a> {
    pub fn new(
        dialect: &'a Dialect,
        options: &'a ReadOptions,
        source: usize,
        columns: Vec<(usize, Mode, &'a Labels)>,
    ) -> Self {
        let missing_numbers =
            options.na.iter().filter_map(|text| Number::parse(text)).map(|number| number.value).collect();
        Self { dialect, options, source, columns, missing_numbers }
    }

    pub fn surroundings(&'a self, in_use: &[Evidence], other_marks: Marks) -> Surroundings<'a> {
        Surroundings::new(self.options, self.dialect.delimiter, in_use, other_marks)
    }
}

pub struct Parser<'a> {
    task: &'a Task<'a>,
    scratch: Scratch,
    pub piece: Piece,
    pub rows: Rows,
    pub packer: Packer,
    pub readers: Vec<ColumnReader<'a>>,
    /// The decimal marks shown by columns that are not in use.
    pub other_marks: Marks,
}

impl<'a> Parser<'a> {
    pub fn new(task: &'a Task<'a>) -> Self {
        let readers = task
            .columns
            .iter()
            .map(|&(place, mode, labels)| ColumnReader::new(place, mode, labels, &task.missing_numbers));
        let (scratch, piece, rows, packer) = Default::default();
        Self { task, scratch, piece, rows, packer, readers: readers.collect(), other_marks: task.dialect.marks }
    }

    /// Parses `piece` into `packer`.
    pub fn parse(&mut self, keep_blank: bool) -> Findings {
        let Task { dialect, options, source, .. } = *self.task;
        let findings = self.rows.read(&self.piece, dialect, keep_blank);
        self.packer.start(self.rows.records.len(), source);
        let cells = Cells { piece: &self.piece, rows: &self.rows, dialect, options, source };
        for reader in &mut self.readers {
            reader.read(&cells, &mut self.scratch, &mut self.packer);
        }
        let first = Origin::new(source, 0).value();
        if self.rows.lines.is_empty() {
            self.packer.push_counting(first + self.piece.first_line as f64);
        } else {
            self.packer.push_numbers(&self.rows.lines.iter().map(|line| first + line).collect::<Vec<_>>(), 0, None);
        }
        let is_open = |reader: &ColumnReader| {
            reader.evidence.marks().is_empty() && reader.evidence.open_mark(dialect.delimiter).is_some()
        };
        if self.other_marks.is_empty() && options.decimal.is_none() && self.readers.iter().any(is_open) {
            self.look_at_other_columns();
        }
        findings
    }

    pub fn evidence(&self) -> Vec<Evidence> {
        self.readers.iter().map(|reader| reader.evidence.clone()).collect()
    }

    fn look_at_other_columns(&mut self) {
        let in_use: foldhash::HashSet<_> = self.task.columns.iter().map(|column| column.0).collect();
        for place in (0..self.task.dialect.names.len()).filter(|place| !in_use.contains(place)) {
            for row in 0..self.rows.records.len() {
                let raw = &self.piece.buffer[self.rows.span(row, place)];
                if memchr::memchr2(b'.', b',', raw).is_some() {
                    self.other_marks.observe(&Cell::guess(&unquote(raw)));
                }
            }
        }
    }
}
