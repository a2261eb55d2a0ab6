//! Tells a piece's rows of data from its blank lines, remarks, repeated headers and broken rows.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use super::scan::{count_lines, is_line_end};
use super::{CLOSING_ROWS, Candidate, Defect, Dialect, Fault, Index, Piece, Record, unquote};
use crate::source::InputFormat;
use crate::source::cell::{Cell, is_totals_label};

/// A row of words that is a footnote if no data follows it.
#[derive(Debug, Clone)]
pub struct Remark {
    /// What is wrong with it otherwise. A remark as wide as the table is listed among the rows as well.
    pub fault: Fault,
    pub is_row: bool,
    /// Whether it reads as a sentence, and not as what is left of a row.
    pub is_prose: bool,
}

/// The header again, and what comes before it in its piece.
#[derive(Debug)]
pub struct RepeatedHeader {
    pub line: u64,
    /// The line on which the last row of data ends.
    pub data_end: Option<u64>,
    pub follows_fault: bool,
}

/// What a piece holds besides plain rows. Whether these matter depends on the rest of the file.
#[derive(Debug, Default)]
pub struct Findings {
    pub faults: Vec<Fault>,
    /// Lines passed over as repeated headers or comments.
    pub repeats: Vec<u64>,
    pub headers: Vec<RepeatedHeader>,
    /// The remarks after the last row of data.
    pub tail: Vec<Remark>,
    pub last_data_line: Option<u64>,
    /// The line on which that row ends.
    pub last_data_end: Option<u64>,
    /// Rows with a label such as "Total", and the last rows, by line.
    pub totals: Vec<Candidate>,
    /// Short rows that lack only columns not known to hold data: the line and number of cells of each.
    pub short: Vec<(u64, usize)>,
    /// The columns up to the last that holds anything.
    pub filled: usize,
    /// Some of the JSON keys that are no column.
    pub other_keys: BTreeSet<String>,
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
}

impl DataRows {
    /// With `keep_blank`, a row of empty cells is a row, as a prediction has to line up with its input.
    pub fn read(&mut self, piece: &Piece, dialect: &Dialect, keep_blank: bool) -> Findings {
        self.index.build(piece, dialect.delimiter);
        self.lines.clear();
        let mut found = Findings {
            faults: piece.blanked.clone(),
            filled: dialect.filled,
            other_keys: piece.decoded.other_keys.clone(),
            ..Findings::default()
        };
        let is_line_a_record = dialect.decoder.is_some() || piece.lines == self.index.records.len() as u64;
        let row = |record: Record| Row { piece, index: &self.index, record, dialect, line: 0 };
        let ordinary = match is_line_a_record {
            // Parquet has no lines but rows, and its text may have only some of their cells.
            true if dialect.format == InputFormat::Parquet => {
                let rows = self
                    .index
                    .records
                    .iter()
                    .zip(piece.first_line..)
                    .map(|(&record, line)| Row { line, ..row(record) });
                let has_words = piece.text().len() > self.index.records.len() * dialect.width;
                if has_words {
                    found.totals.extend(
                        rows.filter(|row| row.first_filled().is_some_and(is_totals_label))
                            .map(|row| row.as_candidate()),
                    );
                }
                self.index.records.len()
            }
            true => self.index.records.iter().take_while(|&&record| row(record).is_ordinary(dialect.filled)).count(),
            false => 0,
        };
        self.records.clear();
        self.records.extend_from_slice(&self.index.records[..ordinary]);
        self.stride = (ordinary == self.index.records.len()).then_some(dialect.width);
        found.last_data_line = (ordinary > 0).then(|| piece.first_line + ordinary as u64 - 1);
        found.last_data_end = found.last_data_line;
        let mut line = piece.first_line;
        let mut counted_to = Piece::START;
        for (place, &record) in self.index.records.iter().enumerate().skip(ordinary) {
            if is_line_a_record {
                line = piece.first_line + place as u64;
            } else {
                line += count_lines(&piece.buffer[counted_to..record.start as usize]);
                counted_to = record.start as usize;
            }
            let row = Row { line, ..row(record) };
            let verdict = match () {
                () if !is_line_a_record && row.holds_rows() => row.refuse(Defect::StrayQuotes, &mut found),
                () if row.is_ordinary(found.filled) => Verdict::Data,
                () => row.judge(keep_blank, &mut found),
            };
            if verdict == Verdict::Data {
                found.last_data_line = Some(line);
                let inner_lines =
                    if is_line_a_record { 0 } else { count_lines(&piece.buffer[self.index.line(record)]) };
                found.last_data_end = Some(line + inner_lines);
                if !found.tail.is_empty() {
                    found
                        .faults
                        .extend(found.tail.drain(..).filter(|remark| !remark.is_row).map(|remark| remark.fault));
                }
            }
            if verdict != Verdict::LeftOut {
                let lines = &mut self.lines;
                let count = self.records.len();
                if !lines.is_empty() || line != piece.first_line + count as u64 {
                    lines.extend((lines.len()..count).map(|row| (piece.first_line + row as u64) as f64));
                    lines.push(line as f64);
                }
                self.records.push(record);
            }
        }
        found.faults.sort_by_key(|fault| fault.line);
        self.add_outer_rows(piece, dialect, &mut found);
        found
    }

    /// The piece may be the last, so its last rows of data are candidates for totals. So is the table's first row.
    fn add_outer_rows(&self, piece: &Piece, dialect: &Dialect, found: &mut Findings) {
        let lines = (0..self.records.len()).rev().map(|place| (place, self.line(piece, place)));
        let data = lines.filter(|&(_, line)| Some(line) <= found.last_data_line);
        let first = data.clone().next_back().filter(|&(_, line)| line == dialect.data_line);
        for (place, line) in data.take(CLOSING_ROWS).chain(first) {
            if let Err(at) = found.totals.binary_search_by_key(&line, |candidate| candidate.line) {
                let row = Row { piece, index: &self.index, record: self.records[place], dialect, line };
                found.totals.insert(at, row.as_candidate());
            }
        }
    }

    pub fn line(&self, piece: &Piece, row: usize) -> u64 {
        self.lines.get(row).map_or(piece.first_line + row as u64, |&line| line as u64)
    }

    #[inline(always)]
    pub fn span(&self, row: usize, column: usize) -> Range<usize> {
        self.index.span(self.records[row], column)
    }
}

#[derive(PartialEq)]
enum Verdict {
    Data,
    /// Listed as a row, though it may turn out to be a footnote or holds nothing.
    Hollow,
    LeftOut,
}

struct Row<'a> {
    piece: &'a Piece,
    index: &'a Index,
    record: Record,
    dialect: &'a Dialect,
    line: u64,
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
    #[inline(always)]
    fn is_ordinary(&self, filled: usize) -> bool {
        let (dialect, start) = (self.dialect, &self.piece.buffer[self.record.start as usize..]);
        let first = start[usize::from(start[0] == b'"')];
        // Such a row is neither blank nor a remark nor the header again.
        let starts_number = (first.is_ascii_digit() | (first == b'-'))
            & (Some(&first) != dialect.headings[0].first())
            & (first != dialect.delimiter);
        self.record.cells as usize == dialect.width
            && (filled == dialect.width || self.ends_after(filled))
            && ((starts_number && !self.raw(1).is_empty()) || self.is_plain())
            && (first != dialect.delimiter || !self.first_filled().is_some_and(is_totals_label))
            && !dialect.label_columns[usize::from(starts_number)..]
                .iter()
                .any(|&column| is_totals_label(self.raw(column)))
    }

    fn has_totals_label(&self) -> bool {
        let labels = self.dialect.label_columns.iter().map(|&column| self.raw(column));
        self.first_filled().into_iter().chain(labels).any(is_totals_label)
    }

    fn as_candidate(&self) -> Candidate {
        Candidate::new(self.line, |column| self.cell(column), self.dialect)
    }

    #[inline(always)]
    fn is_plain(&self) -> bool {
        let (first, second) = (self.raw(0), self.raw(1));
        let has_second = second.last().is_some_and(u8::is_ascii_alphanumeric) || !self.is_blank(1);
        let (first, heading) = (first.trim_ascii(), &self.dialect.headings[0]);
        let inner = first.strip_suffix(b"\"").map_or(first, |quoted| quoted.strip_prefix(b"\"").unwrap_or(quoted));
        has_second && !(inner.last() == heading.last() && inner.ends_with(heading)) && !is_marked(inner)
    }

    #[cold]
    fn judge(&self, keep_blank: bool, found: &mut Findings) -> Verdict {
        let (cells, dialect) = (self.record.cells as usize, self.dialect);
        let named = dialect.names.len();
        let filled = (0..cells).rposition(|column| !self.is_blank(column)).map_or(0, |last| last + 1);
        if filled == 0 {
            return if keep_blank && (cells > 1 || named == 1) { Verdict::Hollow } else { Verdict::LeftOut };
        }
        let first = self.cell(0);
        if self.repeats_header() {
            let follows_fault = !found.faults.is_empty();
            found.headers.push(RepeatedHeader { line: self.line, data_end: found.last_data_end, follows_fault });
            found.repeats.push(self.line);
            return Verdict::LeftOut;
        }
        if first.starts_with(b"#") && cells < dialect.filled && self.has_no_values() {
            found.repeats.push(self.line);
            return Verdict::LeftOut;
        }
        // An extra empty cell is a stray separator, unless it could be an empty last cell pushed along.
        let is_long = filled > named || (cells > dialect.width && filled == named && dialect.last_can_be_blank);
        let is_broken = is_long || cells < dialect.filled;
        if let Some(is_prose) = self.as_remark(&first, filled, is_broken) {
            found.tail.push(Remark { fault: self.fault(Defect::Width { cells, named }), is_row: !is_broken, is_prose });
            return if is_broken { Verdict::LeftOut } else { Verdict::Hollow };
        }
        if is_broken {
            return self.refuse(Defect::Width { cells, named }, found);
        }
        if self.may_be_commented_out() {
            return self.refuse(Defect::Comment, found);
        }
        found.filled = found.filled.max(filled);
        if cells < named {
            found.short.push((self.line, cells));
        }
        if self.has_totals_label() {
            found.totals.push(self.as_candidate());
        }
        Verdict::Data
    }

    fn refuse(&self, problem: Defect, found: &mut Findings) -> Verdict {
        found.faults.push(self.fault(problem));
        Verdict::LeftOut
    }

    fn fault(&self, problem: Defect) -> Fault {
        Fault::new(self.line, problem, &self.piece.buffer[self.index.line(self.record)])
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

    /// Whether it spans lines that are each a row, with a value where it has one: two stray quotes have paired up.
    fn holds_rows(&self) -> bool {
        let text = &self.piece.buffer[self.index.line(self.record)];
        let is_row = |line: &[u8]| {
            let cells = || line.split(|&byte| byte == self.dialect.delimiter);
            let is_value = |cell| Cell::guess(&unquote(cell)).is_value();
            cells().count() == self.dialect.width
                && cells().enumerate().any(|(column, cell)| is_value(cell) && is_value(self.raw(column)))
        };
        count_lines(text) > 0 && text.split(|&byte| is_line_end(byte)).filter(|line| !line.is_empty()).all(is_row)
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
