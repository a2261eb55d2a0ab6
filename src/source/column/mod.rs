//! Parses one column of a piece: plain decimals on the fast path, and whatever is left one cell at a time.

mod by_cell;

use super::cell::{Number, regrouped, residue, trim};
use super::csv::{DataRows, Dialect, Piece, unquote};
use super::decimals::{CellText, Decimals};
use super::doubt::{Doubt, doubts};
use super::evidence::{Evidence, Sign};
use super::labels::Labels;
use super::memo::Memo;
use super::totals::Ledger;
use super::{InputFormat, ReadOptions};
use crate::numeric::vector;
use crate::table::{Doubts, Mark, Mode, Origin, POWERS_OF_TEN, Packer};
use by_cell::{Reading, Rest};

/// The rows being parsed.
pub struct Cells<'a> {
    pub piece: &'a Piece,
    pub rows: &'a DataRows,
    pub dialect: &'a Dialect,
    pub options: &'a ReadOptions,
    pub source: usize,
}

impl Cells<'_> {
    fn origin(&self, row: usize) -> Origin {
        Origin::new(self.source, self.rows.line(self.piece, row))
    }
}

/// Buffers that a thread's columns take turns with.
#[derive(Default)]
pub struct Scratch {
    decimals: Decimals,
    values: Vec<f64>,
    codes: Vec<f64>,
    doubts: Vec<u8>,
    unread: Vec<usize>,
}

/// What a thread has counted in a column so far.
#[derive(Clone, Copy, Default)]
pub struct CellCounts {
    pub has_missing: bool,
    pub words: usize,
    pub places: u8,
}

/// One thread's reader of one column of one input.
pub struct ColumnReader<'a> {
    place: usize,
    mode: Mode,
    labels: &'a Labels,
    /// The numbers that `--na` names.
    missing_numbers: &'a [f64],
    remembered: Memo<Reading>,
    /// Whether the last piece had any numbers, and so whether the fast path is worth trying.
    had_numbers: bool,
    /// The same for labels that are whole numbers.
    had_numbered_labels: bool,
    /// What the fast path has learnt: whether numbers come in quotes or spaces, and whether they are short.
    is_wrapped: bool,
    are_short: bool,
    pub evidence: Evidence,
    pub counts: CellCounts,
}

impl<'a> ColumnReader<'a> {
    pub fn new(place: usize, mode: Mode, labels: &'a Labels, missing_numbers: &'a [f64]) -> Self {
        Self {
            place,
            mode,
            labels,
            missing_numbers,
            remembered: Memo::new(),
            had_numbers: mode == Mode::Detect,
            had_numbered_labels: mode == Mode::Label && labels.takes_any_number(),
            is_wrapped: false,
            are_short: true,
            evidence: Evidence::default(),
            counts: CellCounts::default(),
        }
    }

    pub fn read(&mut self, cells: &Cells, scratch: &mut Scratch, packer: &mut Packer) {
        let count = cells.rows.records.len();
        scratch.values.resize(count, 0.0);
        scratch.doubts.clear();
        if self.mode == Mode::Residue {
            return self.read_residues(cells, &mut scratch.values, packer);
        }
        if let Some(Some(numbers)) = cells.piece.decoded.numbers.get(self.place) {
            return self.take_numbers(cells, numbers, &mut scratch.values, packer);
        }
        if self.parse_numbered_labels(cells, scratch) {
            return packer.push_numbered(&scratch.values);
        }
        match self.parse(cells, scratch) {
            Some(places) => packer.push_numbers(&scratch.values, places, doubts(&scratch.values, &scratch.doubts)),
            None => packer.push_codes(&scratch.codes[..count]),
        }
    }

    /// Reads the cells into `scratch`. Returns the most decimal places among them, or `None` if none has a value.
    pub fn parse(&mut self, cells: &Cells, scratch: &mut Scratch) -> Option<u8> {
        let count = cells.rows.records.len();
        scratch.values.resize(count, 0.0);
        scratch.doubts.clear();
        let mut places = 0;
        // A date format such as %Y%m%d or %Y.%m claims cells that look like numbers.
        let may_be_dates =
            cells.options.date_format.as_ref().is_some_and(|format| {
                format.bytes().all(|byte| matches!(byte, b'%' | b'.') || byte.is_ascii_alphabetic())
            });
        let is_plain =
            self.had_numbers && !may_be_dates && cells.options.not_na.iter().all(|text| Number::parse(text).is_none());
        // By earlier pieces only: a sighting in this one could come after the cell that it would excuse.
        let is_decimal =
            is_plain && [Sign::Bare, Sign::Decimal(Mark::Point)].iter().all(|sign| self.evidence.has(sign));
        if is_plain {
            places = self.read_decimals(cells, scratch);
        } else {
            scratch.values.fill(f64::NAN);
        }
        let mut rest = Rest::default();
        if vector::any(&scratch.values, f64::is_nan) {
            rest = self.read_rest(cells, scratch, is_decimal);
        }
        let places = places.max(rest.places);
        self.counts.words += rest.words;
        self.counts.has_missing |= rest.words < rest.codes;
        let has_numbers = rest.codes + rest.dates < count;
        if places == 0 && has_numbers {
            let is_padded = |row: usize| {
                is_zero_padded(&cells.piece.buffer[cells.rows.span(row, self.place)]) && !scratch.values[row].is_nan()
            };
            let padded =
                (!self.evidence.has(&Sign::ZeroPadded)).then(|| (0..count).find(|&row| is_padded(row))).flatten();
            self.look_for(cells, Sign::ZeroPadded, || padded);
        }
        self.had_numbers = has_numbers;
        self.counts.places = self.counts.places.max(places);
        (rest.codes < count).then_some(places)
    }

    /// Says whether the cells are labels that are all plain whole numbers, and then gives `scratch` their values.
    /// Such identifiers need no dictionary, which costs far more than reading them.
    fn parse_numbered_labels(&mut self, cells: &Cells, scratch: &mut Scratch) -> bool {
        /// A table with a place for each number is kept in proportion to the rows.
        const LEAST_LINE: u64 = 2000;
        const FREE_NUMBERS: u64 = 1 << 20;
        const NUMBERS_PER_LINE: u64 = 4;
        let line = cells.piece.first_line + cells.piece.lines;
        if !self.had_numbered_labels
            || line < LEAST_LINE
            || !self.missing_numbers.is_empty()
            || !self.evidence.has(&Sign::Text)
        {
            return false;
        }
        let source = CellText {
            bytes: &cells.piece.buffer,
            rows: cells.rows,
            column: self.place,
            mark: b'.',
            is_wrapped: false,
        };
        scratch.decimals.parse(source, &mut self.are_short, &mut scratch.values);
        self.had_numbered_labels = source.are_plain_whole(&scratch.values);
        let most = (FREE_NUMBERS + NUMBERS_PER_LINE * line).min(i32::MAX as u64) as f64;
        if !self.had_numbered_labels || vector::any(&scratch.values, move |value| value >= most) {
            return false;
        }
        self.counts.has_missing |= vector::any(&scratch.values, f64::is_nan);
        self.labels.add_numbers(&scratch.values);
        true
    }

    /// For a format that has the column as `numbers` already. `values` is scratch space.
    fn take_numbers(&mut self, cells: &Cells, numbers: &[f64], values: &mut [f64], packer: &mut Packer) {
        values.copy_from_slice(numbers);
        self.blank_missing_numbers(values);
        self.counts.has_missing |= vector::any(values, f64::is_nan);
        let mut look_for = |sign: Sign, shows: fn(f64) -> bool| {
            if !self.evidence.has(&sign)
                && let Some(row) = values.iter().position(|&value| shows(value))
            {
                self.evidence.record(sign, cells.origin(row), || values[row].to_string());
            }
        };
        look_for(Sign::Number, |value| !value.is_nan());
        look_for(Sign::Bare, |value| value.abs() > 0.0);
        let places = likely_places(values);
        if places > 0 {
            look_for(Sign::Decimal(Mark::Point), |value| value.fract().abs() > 0.0);
        }
        self.counts.places = self.counts.places.max(places);
        packer.push_numbers(values, places, Doubts::None);
    }

    fn blank_missing_numbers(&self, values: &mut [f64]) {
        for &missing in self.missing_numbers {
            vector::map(values, move |value| if value == missing { f64::NAN } else { value });
        }
    }

    fn read_residues(&self, cells: &Cells, values: &mut [f64], packer: &mut Packer) {
        /// Without an exponent, no shorter cell holds a number that has a residue.
        const LEAST_LENGTH: usize = "9007199254740992".len();
        for (row, value) in values.iter_mut().enumerate() {
            let raw = &cells.piece.buffer[cells.rows.span(row, self.place)];
            let may_be_long = raw.len() >= LEAST_LENGTH || memchr::memchr2(b'e', b'E', raw).is_some();
            *value = if may_be_long { residue::residue(trim(&String::from_utf8_lossy(&unquote(raw)))) } else { 0.0 };
        }
        packer.push_numbers(values, 0, Doubts::None);
    }

    /// Returns the most places seen.
    fn read_decimals(&mut self, cells: &Cells, scratch: &mut Scratch) -> u8 {
        let sure = self.evidence.marks().only();
        let likely = if self.evidence.has(&Sign::DoubtfulMark(Mark::Comma)) { Mark::Comma } else { Mark::Point };
        let mark = cells.options.decimal.or(sure).or(cells.dialect.marks.only()).unwrap_or(likely);
        let bytes = &cells.piece.buffer;
        self.is_wrapped |= !scratch.values.is_empty() && is_wrapped(&bytes[cells.rows.span(0, self.place)]);
        let source =
            CellText { bytes, rows: cells.rows, column: self.place, mark: mark.byte(), is_wrapped: self.is_wrapped };
        let places = scratch.decimals.parse(source, &mut self.are_short, &mut scratch.values);
        self.blank_missing_numbers(&mut scratch.values);
        let decimals = &scratch.decimals;
        let values = &scratch.values;
        self.look_for(cells, Sign::Number, || values.iter().position(|value| !value.is_nan()));
        self.look_for(cells, Sign::Bare, || values.iter().position(|value| value.abs() > 0.0));
        if places > 0 && sure != Some(mark) {
            self.look_for(cells, Sign::Decimal(mark), || decimals.first_sure(values));
            if !self.evidence.has(&Sign::Decimal(mark)) {
                decimals.mark_doubts(values, Doubt::from(mark) as u8, &mut scratch.doubts);
                self.look_for(cells, Sign::DoubtfulMark(mark), || scratch.doubts.iter().position(|&doubt| doubt != 0));
            }
        }
        places
    }

    fn look_for(&mut self, cells: &Cells, sign: Sign, find: impl FnOnce() -> Option<usize>) {
        if !self.evidence.has(&sign)
            && let Some(row) = find()
        {
            self.record(cells, row, sign);
        }
    }

    fn record(&mut self, cells: &Cells, row: usize, sign: Sign) {
        let raw = &cells.piece.buffer[cells.rows.span(row, self.place)];
        let text = || trim(&String::from_utf8_lossy(&unquote(raw))).chars().take(200).collect();
        // Only CSV can group thousands by a point. Other formats write their numbers in one way.
        let is_sure = sign == Sign::DoubtfulMark(Mark::Point) && cells.dialect.format != InputFormat::Csv;
        let sign = if is_sure { Sign::Decimal(Mark::Point) } else { sign };
        self.evidence.record(sign, cells.origin(row), text);
    }
}

/// The decimal places that the first of `values` need, which the packer checks against the rest.
fn likely_places(values: &[f64]) -> u8 {
    const SAMPLE: usize = 32;
    let sample = || values.iter().filter(|value| !value.is_nan()).take(SAMPLE);
    let too_few = |scale: &&f64| sample().any(|value| (value * *scale).round() / *scale != *value);
    POWERS_OF_TEN.iter().take_while(too_few).count() as u8
}

#[inline(always)]
fn is_zero_padded(raw: &[u8]) -> bool {
    matches!(raw, [b'0', b'0'..=b'9', ..] | [b'"' | b' ', b'0', b'0'..=b'9', ..])
}

fn is_wrapped(raw: &[u8]) -> bool {
    [raw.first(), raw.last()].into_iter().flatten().any(|byte| matches!(byte, b'"' | b' '))
}

impl Scratch {
    /// Adds the column that was read last to `ledger`.
    pub fn tally(&self, ledger: &mut Ledger) {
        let is_mark = |doubt: u8| doubt == Doubt::Point as u8 || doubt == Doubt::Comma as u8;
        let other_reading = |(&value, &doubt): (&f64, &u8)| if is_mark(doubt) { regrouped(value) } else { value };
        let others: Vec<_> = self.values.iter().zip(&self.doubts).map(other_reading).collect();
        ledger.add_column(&self.values, (!others.is_empty()).then_some(&others));
    }
}
