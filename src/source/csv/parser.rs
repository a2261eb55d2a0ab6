//! One thread's work on one input: a piece of text in, a packed chunk out.

use std::sync::LazyLock;

use super::{DataRows, Decoding, Dialect, Findings, Pace, Piece, unquote};
use crate::diagnostic::Result;
use crate::source::ReadOptions;
use crate::source::cell::{Cell, Marks, Number};
use crate::source::column::{Cells, ColumnReader, Scratch};
use crate::source::evidence::{Evidence, Surroundings};
use crate::source::formats::Need;
use crate::source::labels::Labels;
use crate::table::{Doubts, Mode, Origin, Packer};

/// So many columns are evidence enough of a totals row.
const MOST_TALLIED: usize = 32;

/// How to read one column of one input.
#[derive(Clone)]
pub struct ColumnPlan<'a> {
    /// Where it stands in the input.
    pub place: usize,
    pub mode: Mode,
    pub labels: &'a Labels,
}

/// What all threads need to parse one input.
#[derive(Clone)]
pub struct Plan<'a> {
    pub dialect: &'a Dialect,
    pub options: &'a ReadOptions,
    /// The input's place among all.
    pub source: usize,
    pub pace: Pace,
    columns: Vec<ColumnPlan<'a>>,
    missing_numbers: Vec<f64>,
    /// For each column of the input.
    needs: Vec<Need>,
    /// The columns in use that are tallied, by their places in `columns`.
    tallied: Vec<usize>,
    /// The places of the columns that are only read to be tallied.
    witnesses: Vec<usize>,
    /// Whether they are read in the pieces between the first and the last too.
    tallies_every_piece: bool,
    /// The lines of the totals, if those are known beforehand.
    totals: Option<Vec<u64>>,
}

impl<'a> Plan<'a> {
    pub fn new(
        dialect: &'a Dialect,
        options: &'a ReadOptions,
        source: usize,
        pace: Pace,
        columns: Vec<ColumnPlan<'a>>,
    ) -> Self {
        let missing_numbers =
            options.na.iter().filter_map(|text| Number::parse(text)).map(|number| number.value).collect();
        let mut needs = vec![Need::Unused; dialect.names.len()];
        for column in &columns {
            let takes_numbers =
                column.mode == Mode::Detect && options.date_format.is_none() && options.not_na.is_empty();
            if let Some(need) = needs.get_mut(column.place) {
                *need = if takes_numbers && *need != Need::Text { Need::Values } else { Need::Text };
            }
        }
        let tallied: Vec<_> =
            (0..columns.len()).filter(|&index| columns[index].mode == Mode::Detect).take(MOST_TALLIED).collect();
        let is_witness = |place: &usize| tallied.iter().all(|&index| columns[index].place != *place);
        let witnesses =
            dialect.number_columns.iter().copied().filter(is_witness).take(MOST_TALLIED - tallied.len()).collect();
        let totals = options.keep_totals.then(Vec::new);
        Self {
            dialect,
            options,
            source,
            pace,
            columns,
            missing_numbers,
            needs,
            tallied,
            witnesses,
            tallies_every_piece: false,
            totals,
        }
    }

    /// For an input that is not to be read again.
    pub fn tallying_every_piece(self, tallies_every_piece: bool) -> Self {
        Self { tallies_every_piece, ..self }
    }

    /// Leaves out the rows on `lines`, and looks for no other totals.
    pub fn without_totals(self, lines: Vec<u64>) -> Self {
        Self { totals: Some(lines), ..self }
    }

    /// How many of the columns in use are tallied.
    pub fn tallied_in_use(&self) -> usize {
        self.tallied.len()
    }

    /// For output that has every cell of the input.
    pub fn with_all_text(mut self) -> Self {
        for need in &mut self.needs {
            *need = if *need == Need::Unused { Need::Copy } else { Need::Text };
        }
        self
    }

    pub fn surroundings(&'a self, in_use: &[Evidence], other_marks: Marks) -> Surroundings<'a> {
        Surroundings::new(self.options, self.dialect.delimiter, in_use, other_marks)
    }
}

pub struct Parser<'a> {
    plan: &'a Plan<'a>,
    scratch: Scratch,
    decoding: Decoding,
    pub piece: Piece,
    pub rows: DataRows,
    pub packer: Packer,
    pub readers: Vec<ColumnReader<'a>>,
    witnesses: Vec<ColumnReader<'a>>,
    /// The decimal marks shown by columns that are not in use.
    pub other_marks: Marks,
}

impl<'a> Parser<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        let readers = plan
            .columns
            .iter()
            .map(|column| ColumnReader::new(column.place, column.mode, column.labels, &plan.missing_numbers));
        static NO_LABELS: LazyLock<Labels> = LazyLock::new(|| Labels::new(0));
        let witness = |&place: &usize| ColumnReader::new(place, Mode::Detect, &NO_LABELS, &plan.missing_numbers);
        Self {
            plan,
            witnesses: plan.witnesses.iter().map(witness).collect(),
            scratch: Scratch::default(),
            decoding: Decoding::default(),
            piece: Piece::default(),
            rows: DataRows::default(),
            packer: Packer::default(),
            readers: readers.collect(),
            other_marks: plan.dialect.marks,
        }
    }

    /// Makes CSV records of a `piece` that was just cut, if it is in another format.
    pub fn decode(&mut self) -> Result<()> {
        let Some(decoder) = &self.plan.dialect.decoder else { return Ok(()) };
        decoder.decode(&mut self.piece, &self.plan.needs, &mut self.decoding)
    }

    /// Moves on to the next part of a piece that was decoded to several; false if there is none.
    pub fn next_part(&mut self) -> bool {
        self.decoding.next_part(&mut self.piece)
    }

    /// Parses `piece` into `packer`.
    pub fn parse(&mut self) -> Findings {
        let Plan { dialect, options, source, .. } = *self.plan;
        let mut findings = self.rows.read(&self.piece, dialect, self.plan.pace == Pace::Streaming);
        match self.plan.totals.as_deref() {
            None => findings.ledger = self.rows.ledger(&self.piece, dialect, self.plan.tallied.len()),
            Some([]) => {}
            Some(lines) => self.rows.leave_out(&self.piece, lines),
        }
        self.packer.start(self.rows.records.len(), source);
        let cells = Cells { piece: &self.piece, rows: &self.rows, dialect, options, source };
        for (index, reader) in self.readers.iter_mut().enumerate() {
            reader.read(&cells, &mut self.scratch, &mut self.packer);
            if self.plan.tallied.binary_search(&index).is_ok() {
                self.scratch.tally(&mut findings.ledger);
            }
        }
        if self.plan.totals.is_none() && (self.plan.tallies_every_piece || self.piece.is_outer) {
            for witness in &mut self.witnesses {
                witness.parse(&cells, &mut self.scratch);
                self.scratch.tally(&mut findings.ledger);
            }
        } else {
            findings.ledger.is_partial = !self.witnesses.is_empty();
        }
        let first = Origin::new(source, 0).value();
        if self.rows.lines.is_empty() {
            self.packer.push_counting(Origin::new(source, self.piece.first_line));
        } else {
            self.packer.push_numbers(
                &self.rows.lines.iter().map(|line| first + line).collect::<Vec<_>>(),
                0,
                Doubts::None,
            );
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
        let in_use: foldhash::HashSet<_> = self.plan.columns.iter().map(|column| column.place).collect();
        for place in (0..self.plan.dialect.names.len()).filter(|place| !in_use.contains(place)) {
            for row in 0..self.rows.records.len() {
                let raw = &self.piece.buffer[self.rows.span(row, place)];
                if memchr::memchr2(b'.', b',', raw).is_some() {
                    self.other_marks.observe(&Cell::guess(&unquote(raw)));
                }
            }
        }
    }
}
