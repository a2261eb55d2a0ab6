//! Reads what the fast path leaves of a column, one cell at a time: labels, blanks, dates and unusual numbers.

use super::{Cells, ColumnReader, Scratch, is_wrapped};
use crate::runtime::LOOKUPS_AHEAD;
use crate::source::cell::{Cell, Number, Shows, UNKNOWN, label, resembles_season, trim, without_closing_zeros};
use crate::source::csv::unquote;
use crate::source::doubt::Doubt;
use crate::source::evidence::Sign;
use crate::table::{DateOrder, Mode};

/// What a cell's text stands for in this column.
#[derive(Clone, Copy)]
pub enum Reading {
    /// A label's code, or NaN for a blank.
    Code {
        code: f64,
        is_word: bool,
    },
    Date {
        days: f64,
        is_doubtful: bool,
    },
    Number {
        value: f64,
        places: u8,
        doubt: Option<Doubt>,
    },
}

/// What those cells of a piece were.
#[derive(Default)]
pub struct Rest {
    pub codes: usize,
    /// The codes that are not of blanks or placeholders.
    pub words: usize,
    pub dates: usize,
    /// The most decimal places of any number.
    pub places: u8,
}

impl Rest {
    /// Counts the cell in `row`, and gives `scratch` its value or its code.
    #[inline(always)]
    fn add(&mut self, reading: Reading, row: usize, scratch: &mut Scratch) {
        match reading {
            Reading::Code { code, is_word } => {
                scratch.codes[row] = code;
                self.codes += 1;
                self.words += usize::from(is_word);
            }
            Reading::Date { days, is_doubtful } => {
                scratch.set(row, days, is_doubtful.then_some(Doubt::DayFirst));
                self.dates += 1;
            }
            Reading::Number { value, places, doubt } => {
                scratch.set(row, value, doubt);
                self.places = self.places.max(places);
            }
        }
    }
}

impl Scratch {
    fn set(&mut self, row: usize, value: f64, doubt: Option<Doubt>) {
        self.values[row] = value;
        if let Some(doubt) = doubt {
            self.doubts.resize(self.values.len(), 0);
            self.doubts[row] = doubt as u8;
        }
    }
}

impl ColumnReader<'_> {
    /// Reads the cells that have no value in `scratch` yet. `is_decimal` says that the column is known to have plain
    /// decimals, where exponents and very long numbers can show nothing new.
    pub(super) fn read_rest(&mut self, cells: &Cells, scratch: &mut Scratch, is_decimal: bool) -> Rest {
        let mut rest = self.recall(cells, scratch);
        for place in 0..scratch.unread.len() {
            let row = scratch.unread[place];
            let span = cells.rows.span(row, self.place);
            let raw = &cells.piece.buffer[span.clone()];
            if is_decimal
                && raw.first().is_some_and(|&first| first.is_ascii_digit() || first == b'-')
                && let Ok(value) = fast_float2::parse::<f64, _>(raw)
                && value.is_finite()
                && !self.missing_numbers.contains(&value)
            {
                scratch.values[row] = value + 0.0;
                continue;
            }
            // An earlier row of this piece may have had the same text.
            let reading = match self.remembered.get(&cells.piece.buffer, span) {
                Some(&reading) => reading,
                None => self.interpret(cells, row),
            };
            self.is_wrapped |= matches!(reading, Reading::Number { .. }) && is_wrapped(raw);
            rest.add(reading, row, scratch);
        }
        rest
    }

    /// Reads those whose text is remembered, and lists the others as unread. A loop this short can wait for several
    /// lookups at once.
    #[inline(never)]
    fn recall(&self, cells: &Cells, scratch: &mut Scratch) -> Rest {
        let (bytes, ends) = (&cells.piece.buffer[..], &cells.rows.index.ends[..]);
        let records = &cells.rows.records[..];
        let first_ahead = if self.remembered.outgrows_cache() { LOOKUPS_AHEAD } else { records.len() };
        let mut rest = Rest::default();
        scratch.unread.clear();
        scratch.codes.resize(scratch.values.len(), 0.0);
        for (row, record) in records.iter().enumerate() {
            if let Some(ahead) = records.get(first_ahead + row) {
                self.remembered.prefetch(bytes, ahead.span(ends, self.place));
            }
            if !scratch.values[row].is_nan() {
                continue;
            }
            match self.remembered.get(bytes, record.span(ends, self.place)) {
                Some(&reading) => rest.add(reading, row, scratch),
                None => scratch.unread.push(row),
            }
        }
        rest
    }

    fn interpret(&mut self, cells: &Cells, row: usize) -> Reading {
        let raw = &cells.piece.buffer[cells.rows.span(row, self.place)];
        let content = unquote(raw);
        let blank = Reading::Code { code: f64::NAN, is_word: false };
        // A decoder puts the replacement character for any bytes that it cannot read, which would merge levels.
        let is_replaced = |text: &&str| cells.dialect.is_transcoded && text.contains(char::REPLACEMENT_CHARACTER);
        let text = std::str::from_utf8(&content).ok().filter(|text| !is_replaced(text));
        let date_format = cells.options.date_format.as_deref().filter(|_| !cells.dialect.format.is_stored_date(raw));
        let reading = match text.map(|text| (text, Cell::read(text, cells.options, date_format))) {
            None => {
                self.record(cells, row, Sign::Undecodable);
                blank
            }
            Some((_, Cell::Blank)) => blank,
            Some((_, Cell::Number(number))) if self.missing_numbers.contains(&number.value) => blank,
            Some((_, Cell::Number(number))) if self.mode.is_detected() => {
                self.record_number(cells, row, &number);
                // There are too many different numbers to remember.
                let doubt = if let Shows::Perhaps(mark) = number.mark { Some(mark.into()) } else { None };
                return Reading::Number { value: number.value, places: number.places.min(u8::MAX.into()) as u8, doubt };
            }
            Some((text, Cell::Date(date))) if self.mode.is_detected() => {
                let is_in_utc = self.mode != Mode::Clock;
                let days = if is_in_utc { date.days } else { date.days + date.ahead };
                self.look_for(cells, Sign::Date, || Some(row));
                self.look_for(cells, Sign::ShiftedDate, || (date.ahead != 0.0 && is_in_utc).then_some(row));
                let is_sure = || cells.options.date_format.is_some() || !resembles_season(trim(text));
                self.look_for(cells, Sign::SureDate, || is_sure().then_some(row));
                match date.order {
                    Shows::Surely(order) => self.record(cells, row, Sign::Order(order)),
                    Shows::Perhaps(_) => self.record(cells, row, Sign::DoubtfulOrder),
                    Shows::Nothing => {}
                }
                let reading = Reading::Date { days, is_doubtful: date.order == Shows::Perhaps(DateOrder::DayFirst) };
                // Days recur and are worth remembering; timestamps seldom do.
                if date.days.fract() != 0.0 {
                    return reading;
                }
                reading
            }
            // Unlike other placeholders it is never a level, unless a saved model has it as one.
            Some((text, Cell::Placeholder)) if trim(text) == UNKNOWN && !self.labels.has(UNKNOWN) => {
                self.record(cells, row, Sign::Placeholder(UNKNOWN.to_owned()));
                blank
            }
            Some((text, cell)) => {
                let name =
                    if cells.options.trims_label_zeros { without_closing_zeros(label(text)) } else { label(text) };
                let sign = match cell {
                    Cell::Placeholder => Sign::Placeholder(name.clone()),
                    Cell::Boolean => Sign::Boolean,
                    _ => Sign::Text,
                };
                self.record(cells, row, sign);
                let code = self.labels.code(if self.mode == Mode::LowercaseLabel { name.to_lowercase() } else { name });
                if code == self.labels.other() {
                    self.record(cells, row, Sign::OtherLabel);
                }
                Reading::Code { code: code.into(), is_word: cell != Cell::Placeholder }
            }
        };
        self.remembered.insert(&cells.piece.buffer, cells.rows.span(row, self.place), reading);
        reading
    }

    fn record_number(&mut self, cells: &Cells, row: usize, number: &Number) {
        self.record(cells, row, Sign::Number);
        if !number.unit.is_empty() {
            self.record(cells, row, Sign::Unit(number.unit.clone()));
        } else if number.value != 0.0 {
            self.record(cells, row, Sign::Bare);
        }
        match number.mark {
            Shows::Surely(mark) => self.record(cells, row, Sign::Decimal(mark)),
            Shows::Perhaps(mark) => self.record(cells, row, Sign::DoubtfulMark(mark)),
            Shows::Nothing => {}
        }
    }
}
