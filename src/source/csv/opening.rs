//! Opens an input of any format, and reads as far as it takes to know its columns.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use super::aligned::SingleSpaced;
use super::cutter::LONGEST_ROW;
use super::names::fold_name;
use super::scan::is_line_end;
use super::{Cutter, Decoder, Decoding, Dialect, Pace, Piece};
use crate::diagnostic::{Error, Result};
use crate::source::formats::{JsonKeys, ParquetFile, sheet_as_csv};
use crate::source::input::Opened;
use crate::source::lines::SelectedLines;
use crate::source::{Input, InputFormat, ReadOptions};

/// How much is read at first, to find the header in.
const HEAD: usize = 64 << 10;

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
        let rows = ((2 << 20) / dialect.row_bytes.max(1)).clamp(128, 512);
        cutter.piece_size = options.piece_size.unwrap_or((rows * dialect.row_bytes).clamp(256 << 10, 8 << 20));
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
        decoder.decode(&mut rows, &[], &mut Decoding::default())?;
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
            aligned.is_settled && aligned.names.len() > 1 && (has_names || aligned.number_columns.len() > 1)
        })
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
