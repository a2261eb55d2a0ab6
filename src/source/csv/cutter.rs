//! Cuts a stream into pieces of whole records. This is the only step of reading that runs on one
//! thread at a time, so it does no more than follow quotes and count lines.

use std::io::{ErrorKind, Read};

use super::scan::{count_lines, cut, cut_lines, is_line_end};
use super::{Decoder, Defect, Dialect, Fault, Pace, Piece};
use crate::diagnostic::{Error, Result};
use crate::source::input::Opened;
use crate::source::{Input, ReadOptions};

pub(super) const LONGEST_ROW: usize = 64 << 20;

/// Hands out the rows of one input, a piece at a time.
pub struct Cutter<'a> {
    pub(super) input: &'a Input,
    pub(super) opened: Opened,
    /// Text that has been read and not yet handed out, from `handed` on.
    pub(super) pending: Piece,
    pub(super) handed: usize,
    pub(super) line: u64,
    pub(super) ended: bool,
    /// Hands out what has arrived without waiting for a full piece.
    pub(super) eager: bool,
    skip_bad_rows: bool,
    pub(super) piece_size: usize,
}

impl<'a> Cutter<'a> {
    pub(super) fn new(input: &'a Input, opened: Opened, options: &ReadOptions, pace: Pace) -> Self {
        Self {
            input,
            eager: pace == Pace::Streaming && opened.is_pipe,
            opened,
            pending: Piece::default(),
            handed: 0,
            line: 1,
            ended: false,
            skip_bad_rows: options.skip_bad_rows,
            piece_size: 0,
        }
    }

    /// How much there is to read, if that is known: the rows of Parquet, and otherwise bytes.
    pub fn size(&self) -> Option<u64> {
        self.opened.size
    }

    /// Whether the rest of the input is in memory.
    pub fn has_read_all(&self) -> bool {
        self.ended
    }

    /// Fills `piece` with the next records; false once there are none.
    pub fn next(&mut self, piece: &mut Piece, dialect: &Dialect) -> Result<bool> {
        piece.set_text(&[]);
        piece.blanked.clear();
        if let Some(Decoder::Parquet(file)) = &dialect.decoder {
            piece.first_line = self.line;
            piece.lines = file.run_from(self.line as usize - 1).len() as u64;
            self.line += piece.lines;
            return Ok(piece.lines > 0);
        }
        let mut wanted = self.piece_size;
        let mut end = Piece::START;
        loop {
            let pending = &self.pending.text()[self.handed..];
            let taken = pending.len().min(wanted.saturating_sub(piece.text().len()));
            piece.append(&pending[..taken]);
            self.handed += taken;
            let has_pending = taken < pending.len();
            if !(has_pending || (self.eager && taken > 0)) {
                self.fill(piece, wanted)?;
            }
            piece.survey();
            let is_last = self.ended && !has_pending;
            piece.is_outer = is_last || self.line == dialect.data_line;
            end = self.whole_records(piece, end, is_last, dialect)?;
            // A carriage return at the very end may be half of a CRLF.
            if end == piece.end && !is_last && piece.buffer[end - 1] == b'\r' {
                (wanted, end) = (piece.text().len() + 1, Piece::START);
            } else if end > Piece::START || is_last {
                break;
            } else {
                wanted = wanted.max(2 * piece.text().len()).min(LONGEST_ROW + 2);
            }
        }
        let tail = &piece.buffer[end..piece.end];
        if tail.len() <= self.handed {
            self.handed -= tail.len();
            self.pending.buffer[Piece::START + self.handed..][..tail.len()].copy_from_slice(tail);
        } else {
            let rest = [tail, &self.pending.text()[self.handed..]].concat();
            self.pending.set_text(&rest);
            self.handed = 0;
        }
        (piece.end, piece.first_line) = (end, self.line);
        piece.buffer[end] = 0;
        piece.lines = piece.lines_in_text();
        self.line += piece.lines;
        Ok(end > Piece::START)
    }

    /// The end of the last whole record, scanning on from `start`.
    fn whole_records(&self, piece: &mut Piece, mut start: usize, is_last: bool, dialect: &Dialect) -> Result<usize> {
        loop {
            let cut =
                if dialect.decoder.is_some() { cut_lines(piece, start) } else { cut(piece, start, dialect.delimiter) };
            let is_too_long = piece.end - cut.end > LONGEST_ROW;
            let Some(quote) = cut.runaway.or(cut.open.filter(|_| is_last || is_too_long)) else {
                return if is_too_long { Err(self.too_long()) } else { Ok(cut.end) };
            };
            let line_end =
                memchr::memchr2(b'\n', b'\r', &piece.buffer[quote..piece.end]).ok_or_else(|| self.too_long())? + quote;
            let line = self.line + count_lines(&piece.buffer[Piece::START..quote]);
            let fault = Fault::new(line, Defect::UnclosedQuote, &piece.buffer[cut.end..line_end]);
            if !self.skip_bad_rows {
                return Err(fault.error(&self.input.name()));
            }
            piece.blanked.push(fault);
            piece.blank(cut.end..line_end);
            start = cut.end;
        }
    }

    pub(super) fn too_long(&self) -> Error {
        let message =
            format!("{}, line {}: a row is longer than 64 MiB, which is the limit", self.input.name(), self.line);
        Error::data(message).help("check that this is a CSV file with one row to a line")
    }

    /// Reads until `piece` holds `wanted` bytes. At the end of the input it makes sure of a last line end.
    pub(super) fn fill(&mut self, piece: &mut Piece, wanted: usize) -> Result<()> {
        while !self.ended && piece.text().len() < wanted {
            // The buffer doubles, so that a short input never pays for a long one's.
            let room = (wanted - piece.text().len()).min(piece.buffer.len().max(4096));
            let count = match self.opened.reader.read(piece.spare(room)) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                outcome => outcome.map_err(|error| self.input.unreadable(error))?,
            };
            piece.end += count;
            self.ended = count == 0;
            if self.eager {
                break;
            }
        }
        if self.ended && piece.text().last().is_some_and(|&byte| !is_line_end(byte)) {
            piece.append(b"\n");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::source::csv::{Index, unquote};

    fn records(text: &str, piece_size: usize) -> Vec<Vec<Vec<u8>>> {
        let input = Input::Text("test".to_owned(), format!("a,b\n1,2\n{text}").into_bytes());
        let options = ReadOptions { piece_size: Some(piece_size), delimiter: Some(b','), ..ReadOptions::default() };
        let (mut cutter, dialect) = Cutter::open(&input, &options, &["a", "b"].map(String::from), Pace::Whole).unwrap();
        let (mut piece, mut index, mut found) = (Piece::default(), Index::default(), Vec::new());
        while cutter.next(&mut piece, &dialect).unwrap() {
            index.build(&piece, b',');
            for &record in index.records.iter().filter(|&&record| !index.line(record).is_empty()) {
                found.push(
                    (0..record.cells as usize)
                        .map(|column| unquote(&piece.buffer[index.span(record, column)]).to_vec())
                        .collect(),
                );
            }
        }
        found.split_off(1)
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(1500))]
        #[test]
        fn cells_equal_those_of_the_csv_crate_wherever_pieces_are_cut(
            text in r#"((|[a1]{1,70}|a["a]{1,3}|"([a,\n\r ]|""){0,40}"|"a,"a"?)(,|,|\n|\r\n|\r)){0,30}a?"#,
            piece_size in 1_usize..200,
        ) {
            let reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
            let expected: Vec<Vec<Vec<u8>>> = reader.into_byte_records().map(|record| record.unwrap().iter().map(Vec::from).collect()).collect();
            prop_assert_eq!(records(&text, piece_size), expected);
        }
    }
}
