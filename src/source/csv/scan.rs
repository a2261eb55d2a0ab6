//! Finds separators, line ends and quotes, 64 bytes at a time. It reads quotes as the `csv` crate does, except that
//! spaces may stand around a quoted cell.

use std::borrow::Cow;

use super::Piece;
use crate::source::lanes::{Lanes, with_lanes};

pub fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// LF, CRLF and CR each end a line, in any mixture, as they end a record. Rows are told apart by their lines.
pub fn count_lines(text: &[u8]) -> u64 {
    let ((blocks, rest), mut last) = (text.as_chunks::<64>(), [0; 64]);
    last[..rest.len()].copy_from_slice(rest);
    with_lanes!(|lanes| {
        let mut count = 0;
        let mut line_ends = LineEnds::default();
        for blocks in [blocks, &[last]] {
            for block in blocks {
                let returns = lanes.matches(block, b'\r');
                let feeds = lanes.matches(block, b'\n');
                count += u64::from(line_ends.once_each(returns | feeds, returns).count_ones());
            }
        }
        count
    })
}

/// Follows line ends from one block of 64 bytes to the next.
#[derive(Default)]
pub(super) struct LineEnds {
    /// 1 if the last block ended in a carriage return.
    after_return: u64,
}

impl LineEnds {
    /// The `ends` in a block, less the line feed of each CRLF.
    #[inline(always)]
    pub fn once_each(&mut self, ends: u64, returns: u64) -> u64 {
        let after_returns = (returns << 1 | self.after_return) & !returns;
        self.after_return = returns >> 63;
        ends & !after_returns
    }
}

/// What each of 64 bytes is, a bit to a byte.
pub(super) struct Masks {
    pub separators: u64,
    pub returns: u64,
    pub line_ends: u64,
    quotes: u64,
    /// From each opening quote up to its closing one.
    pub inside: u64,
    closers: u64,
}

/// The bytes that some text may hold, of those that most text lacks.
#[derive(Clone, Copy)]
pub(super) struct Holds {
    pub quotes: bool,
    pub returns: bool,
}

impl Holds {
    pub const ANYTHING: Self = Self { quotes: true, returns: true };

    pub fn of(text: &[u8]) -> Self {
        let rest = memchr::memchr2(b'"', b'\r', text).map_or(&[][..], |first| &text[first..]);
        Self { quotes: memchr::memchr(b'"', rest).is_some(), returns: memchr::memchr(b'\r', rest).is_some() }
    }
}

pub(super) struct Scanner<'a> {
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
    pub fn new(piece: &'a Piece, delimiter: u8) -> Self {
        Self { bytes: &piece.buffer, end: piece.end, delimiter, inside: 0, closed: 0, bounded: 1 }
    }

    /// For the block at `base`, which may reach past the end of the text.
    #[inline(always)]
    pub fn block_at(&mut self, lanes: impl Lanes, base: usize, holds: Holds) -> Masks {
        let block = self.bytes[base..].first_chunk().expect("a piece is padded by a whole block");
        let valid = if base + 64 <= self.end { u64::MAX } else { (1 << (self.end - base)) - 1 };
        self.block(lanes, block, base, valid, holds)
    }

    /// For the `valid` bytes of a block.
    #[inline(always)]
    pub fn block(&mut self, lanes: impl Lanes, block: &[u8; 64], base: usize, valid: u64, holds: Holds) -> Masks {
        let separators = lanes.matches(block, self.delimiter) & valid;
        let returns = if holds.returns { lanes.matches(block, b'\r') & valid } else { 0 };
        let line_ends = lanes.matches(block, b'\n') & valid | returns;
        if !holds.quotes {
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
    if !piece.holds.quotes {
        return cut_lines(piece, start);
    }
    with_lanes!(|lanes| cut_quoted(lanes, piece, start, delimiter))
}

#[inline(always)]
fn cut_quoted(lanes: impl Lanes, piece: &Piece, start: usize, delimiter: u8) -> WholeRecords {
    let mut cut = WholeRecords { end: start, open: None, runaway: None };
    let mut scanner = Scanner::new(piece, delimiter);
    let mut quoted_line_ends = 0;
    for base in (start..piece.end).step_by(64) {
        let was_closed = scanner.closed;
        let masks = scanner.block_at(lanes, base, Holds::ANYTHING);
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
            break;
        }
    }
    cut.open = (cut.runaway.is_none() && scanner.inside != 0).then(|| scanner.opener(piece.end));
    cut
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
