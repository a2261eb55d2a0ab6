//! Cuts a stream into pieces of whole records. This is the only step of reading that runs on one
//! thread at a time, so it does no more than follow quotes and count lines.

use std::io::{self, Cursor, ErrorKind, Read};
use std::ops::Range;
use std::sync::Arc;

use super::aligned::SingleSpaced;
use super::names::fold_name;
use super::scan::{count_lines, cut, cut_lines, is_line_end};
use super::{Decoded, Decoder, Defect, Dialect, Fault, Pace};
use crate::diagnostic::{Error, Result};
use crate::source::formats::{JsonKeys, ParquetFile, sheet_as_csv};
use crate::source::input::Opened;
use crate::source::lines::SelectedLines;
use crate::source::{Input, InputFormat, ReadOptions};

const LONGEST_ROW: usize = 64 << 20;
const HEAD: usize = 64 << 10;
const BLOCK: usize = 64;

/// Some text, with room on both sides for vector loads.
#[derive(Clone)]
pub struct Piece {
    pub buffer: Vec<u8>,
    pub end: usize,
    pub first_line: u64,
    pub lines: u64,
    /// Lines that could not be made into records, and are blank in the text.
    pub blanked: Vec<Fault>,
    pub decoded: Decoded,
}

impl Default for Piece {
    fn default() -> Self {
        Self {
            buffer: vec![b'\n'; Self::START + BLOCK],
            end: Self::START,
            first_line: 1,
            lines: 0,
            blanked: Vec::new(),
            decoded: Decoded::default(),
        }
    }
}

impl Piece {
    pub const START: usize = BLOCK;

    pub fn text(&self) -> &[u8] {
        &self.buffer[Self::START..self.end]
    }

    pub fn set_text(&mut self, text: &[u8]) {
        self.end = Self::START;
        self.append(text);
        self.buffer[self.end] = 0;
    }

    /// Turns some text into blank lines, so that the lines after it keep their numbers.
    pub fn blank(&mut self, span: Range<usize>) {
        self.buffer[span].iter_mut().filter(|byte| !is_line_end(**byte)).for_each(|byte| *byte = b' ');
    }

    fn append(&mut self, text: &[u8]) {
        self.spare(text.len()).copy_from_slice(text);
        self.end += text.len();
    }

    fn spare(&mut self, length: usize) -> &mut [u8] {
        if self.buffer.len() < self.end + length + BLOCK {
            self.buffer.resize(self.end + length + BLOCK, 0);
        }
        &mut self.buffer[self.end..][..length]
    }
}

pub struct Cutter<'a> {
    input: &'a Input,
    opened: Opened,
    /// Text that has been read and not yet handed out, from `handed` on.
    pending: Piece,
    handed: usize,
    line: u64,
    ended: bool,
    /// Hands out what has arrived without waiting for a full piece.
    eager: bool,
    skip_bad_rows: bool,
    piece_size: usize,
}

impl<'a> Cutter<'a> {
    /// Opens `input` and reads up to its first row. `names` are the columns that the header should have.
    pub fn open(input: &'a Input, options: &ReadOptions, names: &[String], pace: Pace) -> Result<(Self, Dialect)> {
        let format = input.format(options.format);
        let (cutter, dialect) = match format {
            InputFormat::Csv | InputFormat::Jsonl => {
                Self::open_text(input, input.open(options.encoding)?, options, names, pace)?
            }
            InputFormat::Xlsx => {
                let (text, note) = sheet_as_csv(&input.read_bytes()?, &input.name(), options.sheet.as_deref())?;
                let options = ReadOptions { delimiter: Some(b','), ..options.clone() };
                let (cutter, mut dialect) = Self::open_text(input, Opened::of_text(text), &options, names, pace)?;
                dialect.notes.splice(..0, note);
                (cutter, dialect)
            }
            InputFormat::Parquet => Self::open_parquet(input, options)?,
        };
        Ok((cutter, Dialect { format, ..dialect }))
    }

    fn new(input: &'a Input, opened: Opened, options: &ReadOptions, pace: Pace) -> Self {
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

    fn open_parquet(input: &'a Input, options: &ReadOptions) -> Result<(Self, Dialect)> {
        let source = input.name();
        if options.skip > 0 || options.lines.is_some() || options.no_header {
            return Err(Error::usage(format!(
                "{source} is Parquet, which has no lines to skip and always names its columns"
            ))
            .help("leave out --skip, --lines and --no-header"));
        }
        let file = Arc::new(match input.seekable_path()? {
            Some(path) => ParquetFile::open(path, &source)?,
            None => ParquetFile::from_bytes(input.read_bytes()?, &source)?,
        });
        let mut dialect =
            Dialect::of_records(&source, file.names(), Decoder::Parquet(file.clone()), &Piece::default())?;
        dialect.notes.extend(file.note());
        let opened = Opened { size: Some(file.rows() as u64), ..Opened::of_text(Vec::new()) };
        Ok((Self::new(input, opened, options, Pace::Whole), dialect))
    }

    fn open_text(
        input: &'a Input,
        mut opened: Opened,
        options: &ReadOptions,
        names: &[String],
        pace: Pace,
    ) -> Result<(Self, Dialect)> {
        let is_json = input.format(options.format) == InputFormat::Jsonl;
        let mut skipped = options.skip;
        if let Some(ranges) = &options.lines {
            opened.reader = Box::new(SelectedLines::new(opened.reader, ranges.clone()));
            skipped = skipped.max(ranges.skipped());
        }
        if options.delimiter == Some(b' ') && !is_json {
            opened.reader = Box::new(SingleSpaced::new(opened.reader));
        }
        let mut cutter = Self::new(input, opened, options, pace);
        let mut head = Piece::default();
        cutter.skip_lines(&mut head, skipped)?;
        let mut dialect = if is_json {
            cutter.read_json_head(&mut head, names)?
        } else {
            cutter.read_head(&mut head, options, names)?
        };
        dialect.is_transcoded = cutter.opened.is_transcoded;
        // Enough rows to make work by column worthwhile, and few enough to stay in cache.
        cutter.piece_size = options.piece_size.unwrap_or((128 * dialect.row_bytes).clamp(256 << 10, 8 << 20));
        cutter.handed = dialect.data_start - Piece::START;
        cutter.line = dialect.data_line;
        cutter.pending = head;
        Ok((cutter, dialect))
    }

    /// Reads into `head` until it shows the dialect.
    fn read_head(&mut self, head: &mut Piece, options: &ReadOptions, names: &[String]) -> Result<Dialect> {
        loop {
            let length = head.text().len();
            self.fill(head, if length < HEAD { HEAD } else { 2 * length })?;
            let length = head.text().len();
            let lines = memchr::memchr2_iter(b'\n', b'\r', head.text()).count();
            let is_enough = self.ended
                || (length >= HEAD && lines >= 60)
                || (length >= 64 * HEAD && lines >= 4)
                || length > LONGEST_ROW;
            if lines == 0 && length > LONGEST_ROW {
                return Err(self.too_long());
            }
            if !(is_enough || (self.eager && lines >= 2)) {
                continue;
            }
            let detected = Dialect::detect(head, self.line, &self.input.name(), options, names);
            if let Ok(dialect) = &detected
                && options.delimiter.is_none()
                && self.is_aligned(head, dialect, options, names)
            {
                let rest = std::mem::replace(&mut self.opened.reader, Box::new(io::empty()));
                self.opened.reader = Box::new(SingleSpaced::new(Cursor::new(head.text().to_vec()).chain(rest)));
                self.ended = false;
                head.set_text(&[]);
                return self.read_head(head, &ReadOptions { delimiter: Some(b' '), ..options.clone() }, names);
            }
            if is_enough || detected.as_ref().is_ok_and(|dialect| dialect.is_settled) {
                return detected;
            }
        }
    }

    /// Reads into `head` until it has a key for each of `names`, or as much as may be held.
    fn read_json_head(&mut self, head: &mut Piece, names: &[String]) -> Result<Dialect> {
        let source = self.input.name();
        let keys = loop {
            self.fill(head, HEAD.max(2 * head.text().len()))?;
            let keys = JsonKeys::of(head.text());
            let folded: foldhash::HashSet<_> = keys.names.iter().map(|key| fold_name(key)).collect();
            let has_all = !folded.is_empty() && names.iter().all(|name| folded.contains(&fold_name(name)));
            if has_all || self.ended || head.text().len() > LONGEST_ROW {
                break Arc::new(keys);
            }
        };
        let names = keys.names.clone();
        let decoder = Decoder::JsonLines(keys);
        let mut rows = Piece { first_line: self.line, ..head.clone() };
        decoder.decode(&mut rows, &[], &mut Vec::new())?;
        if let Some(fault) = rows.blanked.first().filter(|_| names.is_empty()) {
            return Err(fault.error(&source));
        }
        Ok(Dialect { data_line: self.line, ..Dialect::of_records(&source, names, decoder, &rows)? })
    }

    /// Whether runs of spaces give `head` the wanted columns, where the `dialect` that was found for it does not.
    fn is_aligned(&self, head: &Piece, dialect: &Dialect, options: &ReadOptions, names: &[String]) -> bool {
        let has_names = !names.is_empty() && !options.no_header;
        if (has_names && dialect.is_settled) || (!has_names && dialect.names.len() > 1) {
            return false;
        }
        let mut text = Vec::new();
        SingleSpaced::new(head.text()).read_to_end(&mut text).expect("the text is in memory");
        let mut spaced = Piece::default();
        spaced.set_text(&text);
        let options = ReadOptions { delimiter: Some(b' '), ..options.clone() };
        // With no names to go by, only numbers tell a table from one column of phrases or times.
        Dialect::detect(&spaced, self.line, "", &options, names).is_ok_and(|aligned| {
            aligned.is_settled
                && aligned.names.len() > 1
                && (has_names || aligned.sampled_numbers.iter().filter(|column| column.count > 0.0).count() > 1)
        })
    }

    /// How much there is to read, if that is known: the rows of Parquet, and otherwise bytes.
    pub fn size(&self) -> Option<u64> {
        self.opened.size
    }

    /// Whether the rest of the input is in memory.
    pub fn has_read_all(&self) -> bool {
        self.ended
    }

    /// All the rows, if the input was short enough to have been read with its header.
    pub fn whole(&self, dialect: &Dialect) -> Option<Piece> {
        (self.ended && dialect.decoder.is_none()).then(|| {
            let mut piece = Piece { first_line: self.line, ..Piece::default() };
            piece.set_text(&self.pending.text()[self.handed..]);
            piece
        })
    }

    /// Hands out `piece` in place of the [`Self::whole`] that it was made from.
    pub fn replace_whole(&mut self, piece: Piece) {
        (self.pending, self.handed) = (piece, 0);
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
            let is_last = self.ended && !has_pending;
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
        piece.lines = count_lines(piece.text());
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

    fn too_long(&self) -> Error {
        let message =
            format!("{}, line {}: a row is longer than 64 MiB, which is the limit", self.input.name(), self.line);
        Error::data(message).help("check that this is a CSV file with one row to a line")
    }

    /// Reads until `piece` holds `wanted` bytes. At the end of the input it makes sure of a last line end.
    fn fill(&mut self, piece: &mut Piece, wanted: usize) -> Result<()> {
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

    fn skip_lines(&mut self, head: &mut Piece, count: u64) -> Result<()> {
        let mut after_return = false;
        while (self.line <= count || after_return) && !(self.ended && head.text().is_empty()) {
            self.fill(head, HEAD)?;
            let mut skipped = 0;
            for &byte in head.text() {
                let ends_pair = std::mem::take(&mut after_return) && byte == b'\n';
                if !ends_pair && self.line > count {
                    break;
                }
                self.line += u64::from(is_line_end(byte) && !ends_pair);
                (after_return, skipped) = (byte == b'\r', skipped + 1);
            }
            head.buffer.copy_within(Piece::START + skipped..head.end, Piece::START);
            head.end -= skipped;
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
