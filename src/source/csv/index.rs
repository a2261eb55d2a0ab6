//! Lists where the cells and records of a piece lie.

use std::ops::Range;

use super::Piece;
use super::scan::{Holds, LineEnds, Masks, Scanner, is_line_end};
use crate::source::lanes::{Lanes, with_lanes};

#[derive(Debug, Clone, Copy, Default)]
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
    /// The cells that end in a block, which most blocks of the last piece did not exceed.
    usual_ends: u32,
}

impl Index {
    pub fn build(&mut self, piece: &Piece, delimiter: u8) {
        let text = piece.text();
        let index = &mut *self;
        // Each arm is compiled for its own constants.
        let found = with_lanes!(|lanes| match piece.holds {
            Holds { quotes: true, .. } => index.find_ends(lanes, piece, delimiter, Holds::ANYTHING),
            Holds { returns: true, .. } =>
                index.find_ends(lanes, piece, delimiter, Holds { quotes: false, returns: true }),
            Holds { .. } => index.find_ends(lanes, piece, delimiter, Holds { quotes: false, returns: false }),
        });
        // An eighth more than the mean, rounded up.
        self.usual_ends = (found.cells * 72).div_ceil(text.len().max(1)) as u32;
        self.records.resize(found.records, Record::default());
        list_records(&piece.buffer, &self.ends[..found.cells], &mut self.records);
    }

    #[inline(always)]
    fn find_ends(&mut self, lanes: impl Lanes, piece: &Piece, delimiter: u8, holds: Holds) -> Found {
        let mut scanner = Scanner::new(piece, delimiter);
        let mut found = Found::default();
        let mut base = Piece::START;
        let mut ends = std::mem::take(&mut self.ends);
        for block in piece.text().as_chunks().0 {
            let masks = scanner.block(lanes, block, base, u64::MAX, holds);
            found.add(lanes, masks, base, self.usual_ends, &mut ends);
            base += 64;
        }
        found.add(lanes, scanner.block_at(lanes, base, holds), base, 0, &mut ends);
        self.ends = ends;
        found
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

/// Fills `records`, which are as many as the line ends among the `ends` of cells.
fn list_records(bytes: &[u8], ends: &[u32], records: &mut [Record]) {
    // If every so many cells end a line, and that makes all the records, no other cell need be looked at.
    let width = ends.len().checked_div(records.len()).unwrap_or(1);
    if !try_records(bytes, ends.chunks_exact(width), records) {
        try_records(bytes, ends.split_inclusive(|&end| is_line_end(bytes[end as usize])), records);
    }
}

/// Makes a record of each of `rows`, and says whether all of them end a line.
fn try_records<'a>(bytes: &[u8], rows: impl Iterator<Item = &'a [u32]>, records: &mut [Record]) -> bool {
    let mut start = Piece::START as u32;
    let mut first = 0;
    for (record, ends) in records.iter_mut().zip(rows) {
        *record = Record { start, first, cells: ends.len() as u32 };
        first += record.cells;
        let end = ends[ends.len() - 1];
        start = match bytes[end as usize] {
            b'\n' => end + 1,
            b'\r' => end + 1 + u32::from(bytes[end as usize + 1] == b'\n'),
            _ => return false,
        };
    }
    true
}

/// How many cells and records have ended so far.
#[derive(Default)]
struct Found {
    cells: usize,
    records: usize,
    line_ends: LineEnds,
}

impl Found {
    /// Adds those that end in the block at `base`, and writes the places of its cells after the others in `ends`.
    #[inline(always)]
    fn add(&mut self, lanes: impl Lanes, masks: Masks, base: usize, usual: u32, ends: &mut Vec<u32>) {
        let record_ends = self.line_ends.once_each(masks.line_ends & !masks.inside, masks.returns);
        let cell_ends = masks.separators & !masks.inside | record_ends;
        if ends.len() < self.cells + 64 {
            ends.resize(2 * self.cells + 64, 0);
        }
        lanes.places(
            cell_ends,
            base as u32,
            usual,
            ends[self.cells..self.cells + 64].as_mut_array().expect("it has that length"),
        );
        self.cells += cell_ends.count_ones() as usize;
        self.records += record_ends.count_ones() as usize;
    }
}
