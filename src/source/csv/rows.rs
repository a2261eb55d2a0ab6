//! Tells a piece's rows of data from its blank lines, remarks, repeated headers and broken rows.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use super::scan::{count_lines, is_line_end};
use super::{Defect, Dialect, Fault, Index, Piece, Record, unquote};
use crate::source::InputFormat;
use crate::source::cell::{Cell, aggregate, is_totals_label};
use crate::source::totals::{CLOSING_ROWS, Candidate, Ledger};

/// A row of words that is a footnote if no data follows it.
pub struct Remark {
    /// What is wrong with it otherwise. A remark as wide as the table is listed among the rows as well.
    pub fault: Fault,
    pub is_row: bool,
    /// Whether it reads as a sentence, and not as what is left of a row.
    pub is_prose: bool,
}

/// What a line is. Whether that matters depends on the rest of the file.
pub enum Finding {
    /// The last line of some rows of data.
    Data,
    /// A row of data with so many cells, which lacks only columns not known to hold any.
    Short(usize),
    Blank,
    Comment,
    Header,
    Remark(Remark),
    Fault(Fault),
}

/// What a piece holds besides the cells of its rows.
#[derive(Default)]
pub struct Findings {
    /// In order, each with its line.
    pub lines: Vec<(u64, Finding)>,
    /// The columns up to the last that holds anything.
    pub filled: usize,
    /// Some of the JSON keys that are no column.
    pub other_keys: BTreeSet<String>,
    pub ledger: Ledger,
}

/// The rows of data in a piece.
#[derive(Default)]
pub struct DataRows {
    pub index: Index,
    pub records: Vec<Record>,
    /// The line of each row; empty if they simply count up from the piece's first.
    pub lines: Vec<f64>,
    /// The cells in each row, if the rows are all the records and all alike.
    pub stride: Option<usize>,
    /// The places of the rows that are labelled as totals, and of those that are blank or remarks.
    labelled: Vec<usize>,
    hollow: Vec<usize>,
}

impl DataRows {
    /// With `keep_blank`, a row of empty cells is a row, as a prediction has to line up with its input.
    pub fn read(&mut self, piece: &Piece, dialect: &Dialect, keep_blank: bool) -> Findings {
        self.index.build(piece, dialect.delimiter);
        [&mut self.labelled, &mut self.hollow].into_iter().for_each(Vec::clear);
        self.lines.clear();
        let mut found =
            Findings { filled: dialect.filled, other_keys: piece.decoded.other_keys.clone(), ..Findings::default() };
        let is_line_a_record = dialect.decoder.is_some() || piece.lines == self.index.records.len() as u64;
        let row = |record: Record| Row { piece, index: &self.index, record, dialect };
        let records = &self.index.records;
        // A piece with numbers of its own has nothing but rows, and its text has only some of their cells.
        let ordinary = if dialect.format == InputFormat::Parquet || !piece.decoded.numbers.is_empty() {
            let with_words = if piece.text().len() > records.len() * dialect.width { records.len() } else { 0 };
            let is_text = |column: &usize| piece.decoded.numbers.get(*column).is_none_or(Option::is_none);
            let text_columns: Vec<_> = (0..dialect.width).filter(is_text).collect();
            let places = (0..with_words).filter(|&place| row(records[place]).has_totals_word(&text_columns));
            self.labelled.extend(places.filter(|&place| row(records[place]).has_totals_label()));
            records.len()
        } else if is_line_a_record {
            count_ordinary(piece, &self.index, dialect)
        } else {
            0
        };
        self.records.clear();
        self.records.extend_from_slice(&records[..ordinary]);
        self.stride = (ordinary == records.len()).then_some(dialect.width);
        let mut line = piece.first_line + ordinary as u64;
        found.lines.extend((ordinary > 0).then(|| (line - 1, Finding::Data)));
        for &record in &records[ordinary..] {
            let row = row(record);
            let inner_lines = if is_line_a_record { 0 } else { count_lines(row.text()) };
            let is_ordinary = row.is_ordinary(found.filled);
            let finding = match () {
                () if inner_lines > 0 && row.holds_rows() => {
                    Finding::Fault(Fault::new(line, Defect::StrayQuotes, row.text()))
                }
                () if is_ordinary => Finding::Data,
                () => row.judge(line, &mut found.filled),
            };
            let is_data = matches!(finding, Finding::Data | Finding::Short(_));
            let is_hollow = match &finding {
                Finding::Blank => keep_blank && (record.cells > 1 || dialect.names.len() == 1),
                finding => matches!(finding, Finding::Remark(Remark { is_row: true, .. })),
            };
            let count = self.records.len();
            self.labelled.extend((is_data && !is_ordinary && row.has_totals_label()).then_some(count));
            self.hollow.extend(is_hollow.then_some(count));
            if is_data || is_hollow {
                if !self.lines.is_empty() || line != piece.first_line + count as u64 {
                    self.lines.extend((self.lines.len()..count).map(|row| (piece.first_line + row as u64) as f64));
                    self.lines.push(line as f64);
                }
                self.records.push(record);
            }
            if !matches!(finding, Finding::Data | Finding::Blank) {
                found.lines.push((line, finding));
            }
            if is_data {
                found.lines.pop_if(|last| matches!(last.1, Finding::Data));
                found.lines.push((line + inner_lines, Finding::Data));
            }
            line += 1 + inner_lines;
        }
        found.lines.extend(piece.blanked.iter().map(|fault| (fault.line, Finding::Fault(fault.clone()))));
        found.lines.sort_by_key(|finding| finding.0);
        found
    }

    /// Their ledger, with room for `columns`. The piece may be the first or the last, so its outer rows are candidates.
    pub fn ledger(&self, piece: &Piece, dialect: &Dialect, columns: usize) -> Ledger {
        let data = (0..self.records.len()).filter(|place| self.hollow.binary_search(place).is_err());
        let outer = data.clone().take(1).chain(data.rev().take(CLOSING_ROWS));
        let places: BTreeSet<_> = outer.chain(self.labelled.iter().copied()).collect();
        let candidate = |place: usize| {
            let row = Row { piece, index: &self.index, record: self.records[place], dialect };
            (place, row.as_candidate(self.line(piece, place)))
        };
        Ledger::new(self.records.len(), columns, places.into_iter().map(candidate))
    }

    /// Takes out the rows on `lines`.
    pub fn leave_out(&mut self, piece: &Piece, lines: &[u64]) {
        let all = (0..self.records.len()).map(|row| (self.records[row], self.line(piece, row)));
        (self.records, self.lines) = all.filter(|row| !lines.contains(&row.1)).map(|row| (row.0, row.1 as f64)).unzip();
        self.stride = None;
    }

    pub fn line(&self, piece: &Piece, row: usize) -> u64 {
        self.lines.get(row).map_or(piece.first_line + row as u64, |&line| line as u64)
    }

    #[inline(always)]
    pub fn span(&self, row: usize, column: usize) -> Range<usize> {
        self.index.span(self.records[row], column)
    }
}

/// How many of the first records are ordinary. One test at a time is made of them all, which keeps each loop short.
fn count_ordinary(piece: &Piece, index: &Index, dialect: &Dialect) -> usize {
    let (bytes, ends) = (&piece.buffer[..], &index.ends[..]);
    let heading = dialect.headings[0].first().copied();
    let Dialect { width, filled, delimiter, .. } = *dialect;
    let is_ordinary = |&&record: &&Record| {
        let is_full = record.cells as usize == width && filled == width;
        (is_full && starts_number(bytes, record, heading, delimiter) && !record.span(ends, 1).is_empty())
            || Row { piece, index, record, dialect }.has_ordinary_cells(filled)
    };
    let mut count = index.records.iter().take_while(is_ordinary).count();
    for &column in dialect.label_columns.iter().skip(1) {
        let is_label = |record: &Record| is_totals_label(&bytes[record.span(ends, column)]);
        count = index.records[..count].iter().position(is_label).unwrap_or(count);
    }
    count
}

/// Such a row is neither blank nor a remark nor the header again, whose first byte is `heading`.
#[inline(always)]
fn starts_number(bytes: &[u8], record: Record, heading: Option<u8>, delimiter: u8) -> bool {
    let first = first_byte(bytes, record);
    (first.is_ascii_digit() | (first == b'-')) && Some(first) != heading && first != delimiter
}

/// After any quote.
#[inline(always)]
fn first_byte(bytes: &[u8], record: Record) -> u8 {
    match bytes[record.start as usize] {
        b'"' => bytes[record.start as usize + 1],
        byte => byte,
    }
}

struct Row<'a> {
    piece: &'a Piece,
    index: &'a Index,
    record: Record,
    dialect: &'a Dialect,
}

impl<'a> Row<'a> {
    #[inline(always)]
    fn raw(&self, column: usize) -> &'a [u8] {
        &self.piece.buffer[self.index.span(self.record, column)]
    }

    fn cell(&self, column: usize) -> Cow<'a, [u8]> {
        unquote(self.raw(column))
    }

    fn is_blank(&self, column: usize) -> bool {
        self.raw(column).is_empty() || self.cell(column).trim_ascii().is_empty()
    }

    fn ends_after(&self, columns: usize) -> bool {
        (columns..self.record.cells as usize).all(|column| self.is_blank(column))
    }

    /// A quick test that clears nearly every row as data. Only the first `filled` columns are known to hold any.
    fn is_ordinary(&self, filled: usize) -> bool {
        self.has_ordinary_cells(filled) && !self.has_totals_word(&self.dialect.label_columns[1..])
    }

    /// All of that test but the labels after the first cell.
    #[inline(never)]
    fn has_ordinary_cells(&self, filled: usize) -> bool {
        let Self { piece, record, dialect, .. } = *self;
        let starts_number =
            starts_number(&piece.buffer, record, dialect.headings[0].first().copied(), dialect.delimiter);
        record.cells as usize == dialect.width
            && (filled == dialect.width || self.ends_after(filled))
            && ((starts_number && !self.raw(1).is_empty()) || self.is_plain())
            && (first_byte(&piece.buffer, record) != dialect.delimiter
                || !self.first_filled().is_some_and(is_totals_label))
            && (starts_number || !is_totals_label(self.raw(0)))
    }

    fn text(&self) -> &'a [u8] {
        &self.piece.buffer[self.index.line(self.record)]
    }

    /// The cells where a totals row would have its label.
    fn labels(&self) -> impl Iterator<Item = &'a [u8]> {
        self.first_filled().into_iter().chain(self.dialect.label_columns.iter().map(|&column| self.raw(column)))
    }

    /// In any of `columns`. Every decoded row comes by here, and `Iterator::any` is not inlined.
    #[inline(always)]
    fn has_totals_word(&self, columns: &[usize]) -> bool {
        for &column in columns {
            if is_totals_label(self.raw(column)) {
                return true;
            }
        }
        false
    }

    fn has_totals_label(&self) -> bool {
        self.labels().any(is_totals_label)
    }

    fn as_candidate(&self, line: u64) -> Candidate {
        let known = self.labels().find(|label| is_totals_label(label));
        let words = || self.labels().filter(|label| Cell::guess(&unquote(label)) == Cell::Text);
        let label = known.or_else(|| words().min_by_key(|word| aggregate(word).is_none())).map_or_default(unquote);
        let claim = aggregate(&label);
        Candidate {
            line,
            label: String::from_utf8_lossy(&label).trim().to_owned(),
            claim,
            is_labelled: known.is_some(),
        }
    }

    #[inline(always)]
    fn is_plain(&self) -> bool {
        let (first, second) = (self.raw(0), self.raw(1));
        let has_second = second.last().is_some_and(u8::is_ascii_alphanumeric) || !self.is_blank(1);
        let (first, heading) = (first.trim_ascii(), &self.dialect.headings[0]);
        let inner = first.strip_suffix(b"\"").map_or(first, |quoted| quoted.strip_prefix(b"\"").unwrap_or(quoted));
        has_second && !(inner.last() == heading.last() && inner.ends_with(heading)) && !is_marked(inner)
    }

    /// What a row that is not ordinary is. Data raises `most_filled` to the columns that it fills.
    #[cold]
    fn judge(&self, line: u64, most_filled: &mut usize) -> Finding {
        let dialect = self.dialect;
        let cells = self.record.cells as usize;
        let named = dialect.names.len();
        let filled = (0..cells).rposition(|column| !self.is_blank(column)).map_or(0, |last| last + 1);
        let first = self.cell(0);
        // An extra empty cell is a stray separator, unless it could be an empty last cell pushed along.
        let is_long = filled > named || (cells > dialect.width && filled == named && dialect.last_can_be_blank);
        let is_broken = is_long || cells < dialect.filled;
        let misfit = || Fault::new(line, Defect::Width { cells, named }, self.text());
        match () {
            () if filled == 0 => Finding::Blank,
            () if self.repeats_header() => Finding::Header,
            () if first.starts_with(b"#") && cells < dialect.filled && self.has_no_values() => Finding::Comment,
            () if let Some(is_prose) = self.as_remark(&first, filled, is_broken) => {
                Finding::Remark(Remark { fault: misfit(), is_row: !is_broken, is_prose })
            }
            () if is_broken => Finding::Fault(misfit()),
            () if self.may_be_commented_out() => Finding::Fault(Fault::new(line, Defect::Comment, self.text())),
            () => {
                *most_filled = filled.max(*most_filled);
                if cells < named { Finding::Short(cells) } else { Finding::Data }
            }
        }
    }

    /// "# Bob" or, among numbers, "#12". Labels such as "#1" and "#ff0000" are data, as is "#N/A".
    fn may_be_commented_out(&self) -> bool {
        let is_comment = |rest: &[u8]| match rest {
            [b' ' | b'\t' | b'#', ..] => Cell::guess(self.raw(0)) != Cell::Placeholder,
            _ => self.dialect.starts_with_number && Cell::guess(rest).is_value(),
        };
        self.dialect.may_have_comments && self.raw(0).strip_prefix(b"#").is_some_and(is_comment)
    }

    fn first_filled(&self) -> Option<&'a [u8]> {
        (0..self.record.cells as usize).find(|&column| !self.is_blank(column)).map(|column| self.raw(column))
    }

    fn has_no_values(&self) -> bool {
        !(0..self.record.cells as usize).any(|column| Cell::guess(&self.cell(column)).is_value())
    }

    /// If the row could be a footnote, whether it reads like one.
    fn as_remark(&self, first: &[u8], filled: usize, is_broken: bool) -> Option<bool> {
        let (is_marked, is_out_of_place) = (is_marked(first), is_broken || self.dialect.starts_with_number);
        let is_cited = is_marked && first.contains(&b':');
        let spaces = first.iter().filter(|&&byte| byte == b' ').count();
        let is_candidate =
            self.dialect.filled > 1 && (filled == 1 || is_broken || is_marked || (spaces > 0 && is_out_of_place));
        let is_words = match is_candidate.then(|| Cell::guess(first))? {
            Cell::Text => filled == 1 || is_cited || (is_marked && is_broken) || self.has_no_values(),
            // Such as "(8 rows)", and a rule or a fence of signs.
            Cell::Number(number) => is_broken && filled == 1 && !number.unit.is_empty(),
            Cell::Placeholder => is_broken && filled == 1,
            _ => false,
        };
        // "New York,,," is a row that misses its values.
        let is_sentence = first.contains(&b':') || spaces >= if is_out_of_place { 1 } else { 3 };
        is_words.then(|| is_marked || is_sentence || !first.iter().any(u8::is_ascii_alphanumeric) && first.is_ascii())
    }

    /// Whether its several lines are each a row, with a value where it has one: two stray quotes have paired up.
    fn holds_rows(&self) -> bool {
        let is_row = |line: &[u8]| {
            let cells = || line.split(|&byte| byte == self.dialect.delimiter);
            let is_value = |cell| Cell::guess(&unquote(cell)).is_value();
            cells().count() == self.dialect.width
                && cells().enumerate().any(|(column, cell)| is_value(cell) && is_value(self.raw(column)))
        };
        self.text().split(|&byte| is_line_end(byte)).filter(|line| !line.is_empty()).all(is_row)
    }

    fn repeats_header(&self) -> bool {
        let mut headings = self.dialect.headings[usize::from(self.dialect.row_names)..].iter().enumerate();
        let is_same = |(column, heading): (usize, &Vec<u8>)| {
            let raw = self.raw(column);
            unquote(raw.strip_prefix("\u{feff}".as_bytes()).unwrap_or(raw)).trim_ascii() == heading.trim_ascii()
        };
        headings.all(is_same)
    }
}

/// Whether a first cell starts the way footnotes do.
#[inline(always)]
fn is_marked(cell: &[u8]) -> bool {
    let starts = |word: &[u8]| cell.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    match cell.first().map(u8::to_ascii_lowercase) {
        Some(b'#' | b'*') => true,
        Some(b's' | b'n') => [&b"source:"[..], b"sources:", b"note:", b"notes:"].into_iter().any(starts),
        _ => false,
    }
}
