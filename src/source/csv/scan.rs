//! Finds records and cells, 64 bytes at a time. It reads quotes as the `csv` crate does, except that
//! spaces may stand around a quoted cell.

use std::borrow::Cow;
use std::ops::Range;

use super::Piece;
use super::lanes::{Lanes, with_lanes};

pub fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// LF, CRLF and CR each end a line, in any mixture, as they end a record. Rows are told apart by their lines.
pub fn count_lines(text: &[u8]) -> u64 {
    let ((blocks, rest), mut last) = (text.as_chunks::<64>(), [0; 64]);
    last[..rest.len()].copy_from_slice(rest);
    let (mut count, mut after_return) = (0, 0);
    with_lanes!(|lanes| for block in blocks.iter().chain([&last]) {
        let returns = lanes.matches(block, b'\r');
        count += u64::from((returns | lanes.matches(block, b'\n') & !(returns << 1 | after_return)).count_ones());
        after_return = returns >> 63;
    });
    count
}

/// What each of 64 bytes is, a bit to a byte.
struct Masks {
    separators: u64,
    returns: u64,
    line_ends: u64,
    quotes: u64,
    /// From each opening quote up to its closing one.
    inside: u64,
    closers: u64,
}

struct Scanner<'a> {
    bytes: &'a [u8],
    end: usize,
    delimiter: u8,
    /// All ones if the last block ended inside quotes.
    inside: u64,
    /// 1 if the last block ended in a closing quote.
    closed: u64,
    /// 1 if the last block ended in a separator or line end.
    bounded: u64,
}

impl<'a> Scanner<'a> {
    fn new(piece: &'a Piece, delimiter: u8) -> Self {
        Self { bytes: &piece.buffer, end: piece.end, delimiter, inside: 0, closed: 0, bounded: 1 }
    }

    #[inline(always)]
    fn block(&mut self, lanes: impl Lanes, base: usize, with_quotes: bool) -> Masks {
        let block = self.bytes[base..].first_chunk().expect("a piece is padded by a whole block");
        let valid = if base + 64 <= self.end { u64::MAX } else { (1 << (self.end - base)) - 1 };
        let (separators, returns) = (lanes.matches(block, self.delimiter) & valid, lanes.matches(block, b'\r') & valid);
        let line_ends = lanes.matches(block, b'\n') & valid | returns;
        if !with_quotes {
            return Masks { separators, returns, line_ends, quotes: 0, inside: 0, closers: 0 };
        }
        let (quotes, bounds) = (lanes.matches(block, b'"') & valid, separators | line_ends);
        let (mut active, mut inside) = (quotes, running_parity(quotes) ^ self.inside);
        let may_open = (bounds | quotes & !inside) << 1 | self.bounded | self.closed;
        if quotes & inside & !may_open != 0 {
            active = self.active_quotes(base, quotes);
            inside = running_parity(active) ^ self.inside;
        }
        let closers = active & !inside;
        (self.inside, self.closed, self.bounded) = ((inside as i64 >> 63) as u64, closers >> 63, bounds >> 63);
        Masks { separators, returns, line_ends, quotes, inside, closers }
    }

    /// Those of `quotes` that open or close, where some stand in mid-cell and are only text.
    #[cold]
    fn active_quotes(&self, base: usize, quotes: u64) -> u64 {
        let (mut active, mut inside) = (0, self.inside != 0);
        for bit in bits(quotes) {
            let is_doubled = (active << 1 | self.closed) >> bit & 1 == 1;
            if inside || is_doubled || self.reaches_bound(self.bytes[..base + bit].iter().rev()) {
                active |= 1 << bit;
                inside = !inside;
            }
        }
        active
    }

    /// Whether only spaces come before the next separator or line end.
    fn reaches_bound(&self, mut bytes: impl Iterator<Item = &'a u8>) -> bool {
        let is_bound = |byte: u8| byte == self.delimiter || is_line_end(byte);
        bytes.find(|&&byte| is_bound(byte) || byte != b' ').is_none_or(|&byte| is_bound(byte))
    }

    /// The quote that opened the cell in which `at` lies.
    fn opener(&self, mut at: usize) -> usize {
        while let Some(last) = memchr::memrchr(b'"', &self.bytes[..at]) {
            let run = self.bytes[..=last].iter().rev().take_while(|&&byte| byte == b'"').count();
            at = last + 1 - run;
            if run % 2 == 1 {
                break;
            }
        }
        at
    }
}

#[inline(always)]
fn running_parity(mut mask: u64) -> u64 {
    for shift in [1, 2, 4, 8, 16, 32] {
        mask ^= mask << shift;
    }
    mask
}

#[inline(always)]
fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}

/// How far a piece holds whole records.
pub(super) struct WholeRecords {
    pub end: usize,
    /// A quote that is open at the end of the text.
    pub open: Option<usize>,
    /// A quote that ran over a line end and then met one that cannot be its partner. Scanning stops there.
    pub runaway: Option<usize>,
}

/// For text in which every line is a record.
pub(super) fn cut_lines(piece: &Piece, start: usize) -> WholeRecords {
    let last_end = memchr::memrchr2(b'\n', b'\r', &piece.buffer[start..piece.end]);
    WholeRecords { end: last_end.map_or(start, |at| start + at + 1), open: None, runaway: None }
}

/// Scans `piece` from `start`, the start of a record.
pub(super) fn cut(piece: &Piece, start: usize, delimiter: u8) -> WholeRecords {
    if memchr::memchr(b'"', &piece.buffer[start..piece.end]).is_none() {
        return cut_lines(piece, start);
    }
    let mut cut = WholeRecords { end: start, open: None, runaway: None };
    let (mut scanner, mut quoted_line_ends) = (Scanner::new(piece, delimiter), 0);
    with_lanes!(|lanes| 'scan: for base in (start..piece.end).step_by(64) {
        let was_closed = scanner.closed;
        let masks = scanner.block(lanes, base, true);
        quoted_line_ends |= masks.line_ends & masks.inside;
        let mut record_ends = masks.line_ends & !masks.inside;
        let after_closers = (masks.closers << 1 | was_closed) & !(masks.separators | masks.line_ends | masks.quotes);
        for bit in bits(if quoted_line_ends == 0 { 0 } else { after_closers }) {
            let at = base + bit;
            if at < piece.end && !scanner.reaches_bound(piece.buffer[at..piece.end].iter()) {
                let opener = scanner.opener(at - 1);
                if memchr::memchr2(b'\n', b'\r', &piece.buffer[opener..at]).is_some() {
                    record_ends &= (1 << bit) - 1;
                    cut.runaway = Some(opener);
                    break;
                }
            }
        }
        if record_ends != 0 {
            cut.end = base + 64 - record_ends.leading_zeros() as usize;
        }
        if cut.runaway.is_some() {
            break 'scan;
        }
    });
    cut.open = (cut.runaway.is_none() && scanner.inside != 0).then(|| scanner.opener(piece.end));
    cut
}

#[derive(Debug, Clone, Copy)]
pub struct Record {
    /// The place of its first byte.
    pub start: u32,
    /// The place of its first cell among all the cells.
    pub first: u32,
    pub cells: u32,
}

impl Record {
    /// Empty for a column that the record is too short to have.
    #[inline(always)]
    pub fn span(self, ends: &[u32], column: usize) -> Range<usize> {
        let cell = self.first as usize + column;
        match column {
            _ if column >= self.cells as usize => self.start as usize..self.start as usize,
            0 => self.start as usize..ends[cell] as usize,
            _ => ends[cell - 1] as usize + 1..ends[cell] as usize,
        }
    }
}

/// Where the cells and records of a piece lie. An unfinished last record is not listed.
#[derive(Default)]
pub struct Index {
    /// For each cell, the place of the byte after it.
    pub ends: Vec<u32>,
    pub records: Vec<Record>,
    pub has_quotes: bool,
}

impl Index {
    pub fn build(&mut self, piece: &Piece, delimiter: u8) {
        self.records.clear();
        self.has_quotes = memchr::memchr(b'"', piece.text()).is_some();
        with_lanes!(|lanes| if self.has_quotes {
            self.scan(lanes, piece, delimiter, true)
        } else {
            self.scan(lanes, piece, delimiter, false)
        });
    }

    #[inline(always)]
    fn scan(&mut self, lanes: impl Lanes, piece: &Piece, delimiter: u8, with_quotes: bool) {
        let mut scanner = Scanner::new(piece, delimiter);
        let (mut count, mut after_return, mut start, mut first) = (0, 0, Piece::START, 0);
        for base in (Piece::START..piece.end).step_by(64) {
            let masks = scanner.block(lanes, base, with_quotes);
            // The line feed of a CRLF ends nothing.
            let record_ends = masks.line_ends & !masks.inside & (masks.returns | !(masks.returns << 1 | after_return));
            after_return = masks.returns >> 63;
            let cell_ends = masks.separators & !masks.inside | record_ends;
            if self.ends.len() < count + 64 {
                self.ends.resize(2 * count + 64, 0);
            }
            lanes.places(cell_ends, base as u32, self.ends[count..].first_chunk_mut().expect("room was just made"));
            for bit in bits(record_ends) {
                let next = count + (cell_ends << (63 - bit)).count_ones() as usize;
                self.records.push(Record { start: start as u32, first: first as u32, cells: (next - first) as u32 });
                (start, first) = (base + bit + 1, next);
                if masks.returns >> bit & 1 == 1 && piece.buffer[start] == b'\n' {
                    start += 1;
                }
            }
            count += cell_ends.count_ones() as usize;
        }
    }

    #[inline(always)]
    pub fn span(&self, record: Record, column: usize) -> Range<usize> {
        record.span(&self.ends, column)
    }

    /// The whole record, without its line end.
    pub fn line(&self, record: Record) -> Range<usize> {
        record.start as usize..self.ends[(record.first + record.cells - 1) as usize] as usize
    }
}

/// A cell's content: without the spaces and quotes around it, and with doubled quotes made single.
pub fn unquote(raw: &[u8]) -> Cow<'_, [u8]> {
    let raw = raw.trim_ascii();
    let Some(mut rest) = raw.strip_prefix(b"\"") else { return raw.into() };
    if let Some(inner) = rest.strip_suffix(b"\"").filter(|inner| !inner.contains(&b'"')) {
        return inner.into();
    }
    let mut content = Vec::with_capacity(rest.len());
    while let Some(at) = memchr::memchr(b'"', rest) {
        let is_doubled = rest.get(at + 1) == Some(&b'"');
        content.extend(&rest[..at + usize::from(is_doubled)]);
        rest = &rest[at + 1 + usize::from(is_doubled)..];
        if !is_doubled {
            break;
        }
    }
    content.extend(rest);
    content.into()
}
