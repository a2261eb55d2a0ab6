//! Works out from the start of a file which separator it uses, which line is its header, and what its
//! rows look like.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::names::{fold_name, tidy_name};
use super::scan::is_line_end;
use super::{Decoder, Index, Piece, Record, count_lines, unquote};
use crate::diagnostic::{Error, Note, NoteCode, Result, counted, quoted};
use crate::source::cell::{Cell, Marks};
use crate::source::{InputFormat, ReadOptions};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many records are tried as the header, and how many rows are sampled below it.
const CANDIDATES: usize = 1000;
const SAMPLE: usize = 100;

#[derive(Debug, Clone, Default)]
pub struct Dialect {
    pub source: String,
    pub format: InputFormat,
    /// For a format that is not cut as CSV is.
    pub decoder: Option<Decoder>,
    pub delimiter: u8,
    /// Empty for an unnamed column.
    pub names: Vec<String>,
    /// The columns that each folded name stands for.
    pub(super) places: HashMap<String, Vec<usize>>,
    /// The names as they were written.
    pub headings: Vec<Vec<u8>>,
    pub header_line: Option<u64>,
    /// Whether the rows start with a name that the header has no cell for, as R's `write.table` writes them.
    pub row_names: bool,
    /// The cells in an ordinary row: more than the names where rows end in a separator.
    pub width: usize,
    /// The columns up to the last that holds anything in the sample.
    pub filled: usize,
    pub last_can_be_blank: bool,
    /// Whether the first column holds numbers or dates.
    pub starts_with_number: bool,
    /// False where `#` starts nearly every row, or the user says that it starts no comment.
    pub may_have_comments: bool,
    /// The first columns of text, where a totals row would have its label.
    pub label_columns: Vec<usize>,
    /// The decimal marks that the sample shows for certain, in any column.
    pub marks: Marks,
    /// The columns that have a number in the sample.
    pub number_columns: Vec<usize>,
    pub notes: Vec<Note>,
    /// Whether the text is decoded from something other than UTF-8.
    pub is_transcoded: bool,
    pub(super) data_start: usize,
    pub(super) data_line: u64,
    pub(super) row_bytes: usize,
    /// Whether the header has all the wanted names and a row below it.
    pub(super) is_settled: bool,
}

/// The start of a file, split by one separator, without its blank lines.
struct Head<'a> {
    piece: &'a Piece,
    delimiter: u8,
    index: Index,
    records: Vec<Record>,
}

impl<'a> Head<'a> {
    fn new(piece: &'a Piece, delimiter: u8) -> Self {
        let mut head = Self { piece, delimiter, index: Index::default(), records: Vec::new() };
        head.index.build(piece, delimiter);
        let has_content = |record: &Record| {
            head.filled(*record) > 0 && separator_line(&piece.buffer[head.index.line(*record)]).is_none()
        };
        head.records = head.index.records.iter().copied().filter(has_content).take(CANDIDATES + SAMPLE).collect();
        head
    }

    fn raw(&self, record: Record, column: usize) -> &'a [u8] {
        &self.piece.buffer[self.index.span(record, column)]
    }

    fn cells(&self, record: Record) -> impl DoubleEndedIterator<Item = Cow<'a, [u8]>> + ExactSizeIterator {
        (0..record.cells as usize).map(move |column| unquote(self.raw(record, column)))
    }

    fn guess(&self, record: Record, column: usize) -> Cell {
        Cell::guess(&unquote(self.raw(record, column)))
    }

    fn filled(&self, record: Record) -> usize {
        self.cells(record).rposition(|cell| !cell.trim_ascii().is_empty()).map_or(0, |last| last + 1)
    }

    fn named(&self, record: Record) -> usize {
        self.cells(record).filter(|cell| !cell.trim_ascii().is_empty()).count()
    }

    fn is_wordy(&self, record: Record) -> bool {
        !self.cells(record).any(|cell| Cell::guess(&cell).is_value())
    }

    fn below(&self, place: usize, most: usize) -> &[Record] {
        &self.records[place + 1..self.records.len().min(place + 1 + most)]
    }

    fn has_row_names(&self, place: usize) -> bool {
        let (header, mut seen) = (self.records[place], HashSet::default());
        let is_named = |row: &Record| {
            row.cells == header.cells + 1 && self.raw(*row, 0).starts_with(b"\"") && seen.insert(self.raw(*row, 0))
        };
        self.below(place, SAMPLE).iter().all(is_named)
            && self.below(place, SAMPLE).iter().any(|row| self.filled(*row) > header.cells as usize)
    }

    /// Whether a record has the shape of a header for the rows below it.
    fn fits(&self, place: usize) -> bool {
        let (record, below) = (self.records[place], self.below(place, 15));
        let (cells, filled) =
            (median(below.iter().map(|row| row.cells as usize)), median(below.iter().map(|&row| self.filled(row))));
        let width = record.cells as usize;
        let named = self.named(record) + usize::from(unquote(self.raw(record, 0)).is_empty());
        // Names straight above values are the header of a broken table, even if they are one too few.
        let tops_values = named == width
            && width > 1
            && width + 1 >= filled
            && self.is_wordy(record)
            && below.first().map_or(place == 0, |&next| !self.is_wordy(next) && next.cells >= record.cells);
        (width >= filled && 2 * named > filled && 2 * cells > width) || tops_values || self.has_row_names(place)
    }

    /// Whether a few settings start here, such as an instrument's, with a blank line and a longer table after them.
    fn is_preamble(&self, place: usize) -> bool {
        const LONGEST: usize = 30;
        let follows_gap = |later: usize| {
            count_lines(
                &self.piece.buffer[self.index.line(self.records[later - 1]).end..self.records[later].start as usize],
            ) > 1
        };
        let is_header = |later: usize| {
            self.is_wordy(self.records[later])
                && self.fits(later)
                && self.below(later, 2).iter().filter(|&&row| !self.is_wordy(row)).count() == 2
        };
        let names = |place: usize| self.cells(self.records[place]).collect::<Vec<_>>();
        (place + 1..self.records.len().min(place + LONGEST))
            .find(|&later| follows_gap(later))
            .is_some_and(|later| is_header(later) && names(later) != names(place))
    }

    /// The likeliest header, with a score that can be compared between separators.
    fn best_header(&self, wanted: &HashSet<String>) -> Option<(impl Ord + use<>, usize)> {
        let mut best = None;
        for (place, &record) in self.records.iter().enumerate().take(CANDIDATES) {
            let is_marked = self.raw(record, 0).starts_with(b"#");
            let mut names: HashSet<_> =
                self.cells(record).map(|cell| fold_name(&String::from_utf8_lossy(&cell))).collect();
            names.extend(is_marked.then(|| fold_name(&String::from_utf8_lossy(&self.raw(record, 0)[1..]))));
            let (matched, fits) = (names.intersection(wanted).count(), self.fits(place));
            let next = self.below(place, 1).first().copied();
            // A title may look like a header, but then a fuller row of words follows it.
            let is_title = next.is_some_and(|next| {
                self.is_wordy(next) && (is_marked || self.named(next) > self.named(record) + usize::from(matched > 0))
            });
            let is_comment = is_marked && record.cells == 1;
            let is_likely = fits && !(is_title || is_comment || (wanted.is_empty() && self.is_preamble(place)));
            best = best.max(Some(((matched, is_likely, record.cells > 1, Reverse(record.start), record.cells), place)));
            if matched == wanted.len() && is_likely && record.cells > 1 {
                break;
            }
        }
        best
    }
}

impl Dialect {
    /// `piece` is the start of `source`, beginning on `first_line`.
    pub(super) fn detect(
        piece: &Piece,
        first_line: u64,
        source: &str,
        options: &ReadOptions,
        names: &[String],
    ) -> Result<Self> {
        let text = piece.text();
        refuse_binary(text, source, options.delimiter)?;
        let stated = options.delimiter.or_else(|| separator_line(text.split(|&byte| is_line_end(byte)).next()?));
        let (mut tried, absent): (Vec<_>, Vec<_>) =
            SEPARATORS.iter().partition(|&&byte| memchr::memchr(byte, text).is_some());
        // One that is absent stands for a file of one column.
        tried.extend(absent.first());
        let wanted = names.iter().map(|name| fold_name(name)).filter(|_| !options.no_header).collect();
        let heads = stated
            .map_or(tried, |delimiter| vec![delimiter])
            .into_iter()
            .rev()
            .map(|delimiter| Head::new(piece, delimiter));
        let scored = heads.filter_map(|head| {
            let (score, place) = head.best_header(&wanted)?;
            // Decimal commas split every row evenly too, so without a header any other separator is likelier.
            let is_preferred = options.no_header && head.delimiter != b',' && head.records[place].cells > 1;
            Some(((is_preferred, score), place, head))
        });
        let Some((_, place, head)) = scored.max_by(|a, b| a.0.cmp(&b.0)) else {
            return Err(match text.contains(&b'"') {
                true => Error::data(format!("{source}, line {first_line}: a quote in the header is never closed")),
                false => Error::data(format!("{source} is empty")).help("csvreg needs a header line and rows of data"),
            });
        };
        let mut dialect = Self { source: source.to_owned(), delimiter: head.delimiter, ..Self::default() };
        dialect.describe(&head, place, first_line, options, &wanted);
        Ok(dialect)
    }

    /// That of a format which gives the `names` itself. `rows` are the first of its records.
    pub(super) fn of_records(source: &str, names: Vec<String>, decoder: Decoder, rows: &Piece) -> Result<Self> {
        if names.is_empty() {
            return Err(Error::data(format!("{source} has no columns")));
        }
        let mut dialect = Self {
            source: source.to_owned(),
            decoder: Some(decoder),
            delimiter: b',',
            names: names.iter().map(|name| tidy_name(name)).collect(),
            headings: names.into_iter().map(String::into_bytes).collect(),
            data_start: Piece::START,
            ..Self::default()
        };
        dialect.index_names();
        let head = Head::new(rows, dialect.delimiter);
        dialect.sample(&head, &head.records[..head.records.len().min(SAMPLE)]);
        dialect.filled = dialect.names.len();
        Ok(dialect)
    }

    fn index_names(&mut self) {
        for (place, name) in self.names.iter().enumerate() {
            self.places.entry(fold_name(name)).or_default().push(place);
        }
    }

    fn describe(
        &mut self,
        head: &Head,
        place: usize,
        first_line: u64,
        options: &ReadOptions,
        wanted: &HashSet<String>,
    ) {
        let buffer = &head.piece.buffer;
        let line_of = |at: usize| first_line + count_lines(&buffer[Piece::START..at]);
        let after = |record: Record| {
            let end = head.index.line(record).end;
            end + if buffer[end..head.piece.end].starts_with(b"\r\n") { 2 } else { 1 }
        };
        let header = head.records[place];
        let mut rows = head.below(place, SAMPLE);
        if place > 0 {
            let lines = counted((line_of(header.start as usize) - first_line) as usize, "line");
            self.notes
                .push(Note::new(NoteCode::Title, format!("Passed over {lines} above the table in {}.", self.source)));
        }
        if options.no_header {
            self.names = (1..=header.cells).map(|number| format!("c{number}")).collect();
            self.headings = self.names.iter().map(|name| name.clone().into_bytes()).collect();
            (self.data_start, rows) = (header.start as usize, &head.records[place..=place + rows.len()]);
        } else {
            self.row_names = head.has_row_names(place);
            self.headings =
                self.row_names.then(Vec::new).into_iter().chain(head.cells(header).map(Cow::into_owned)).collect();
            self.names = self.headings.iter().map(|heading| tidy_name(&String::from_utf8_lossy(heading))).collect();
            // NumPy writes its header as a comment.
            if let Some(name) = self.names[0].strip_prefix('#').filter(|name| wanted.contains(&fold_name(name))) {
                self.names[0] = name.trim().to_owned();
            }
            (self.header_line, self.data_start) = (Some(line_of(header.start as usize)), after(header));
        }
        let extra = extra_header_rows(head, rows);
        for &row in &rows[..extra] {
            let line = line_of(row.start as usize);
            let text = quoted(&String::from_utf8_lossy(&buffer[head.index.line(row)]));
            let message = format!("Left out line {line} of {}, a row of units or descriptions: {text}.", self.source);
            self.notes.push(Note::new(NoteCode::UnitsRow, message));
            self.data_start = after(row);
        }
        rows = &rows[extra..];
        self.data_line = line_of(self.data_start);
        self.index_names();
        self.is_settled = !rows.is_empty() && wanted.iter().all(|name| self.places.contains_key(name));
        let marked = rows.iter().filter(|&&row| head.raw(row, 0).starts_with(b"#")).count();
        self.may_have_comments = !options.no_comments && (marked == 0 || 10 * marked < 9 * rows.len());
        self.sample(head, rows);
    }

    fn sample(&mut self, head: &Head, rows: &[Record]) {
        let named = self.names.len();
        self.width =
            median(rows.iter().filter(|&&row| head.filled(row) <= named).map(|row| row.cells as usize)).max(named);
        self.filled = rows.iter().map(|&row| head.filled(row)).filter(|&filled| filled <= named).max().unwrap_or(0);
        // If every row is short of a name, there is no telling which name has no cells.
        let last_named = self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        if !rows.is_empty() && rows.iter().all(|row| (row.cells as usize) < last_named) {
            self.filled = last_named;
        }
        self.last_can_be_blank =
            rows.iter().any(|&row| (2..named).contains(&head.filled(row)) && row.cells as usize == self.width);
        self.row_bytes = median(rows.iter().map(|&row| head.index.line(row).len()));
        let mut numbers = vec![0; named];
        // Very wide files are sampled by fewer rows.
        let rows = &rows[..rows.len().min(2 + 4000 / named)];
        for &row in rows.iter().filter(|row| row.cells as usize <= self.width) {
            for (column, cell) in head.cells(row).enumerate().take(named) {
                let cell = Cell::guess(&cell);
                self.marks.observe(&cell);
                numbers[column] += usize::from(matches!(cell, Cell::Number(_)));
            }
        }
        self.starts_with_number = 2 * rows.iter().filter(|&&row| head.guess(row, 0).is_value()).count() > rows.len();
        self.label_columns =
            (0..named).filter(|&column| column == 0 || 2 * numbers[column] < rows.len()).take(3).collect();
        self.number_columns = (0..named).filter(|&column| numbers[column] > 0).collect();
    }
}

/// How many of the first `rows` belong to the header: units, questions or codes.
///
/// Such a row has no value. That it is not a row of data shows by two words where the rows below have values, by
/// nothing but words that are strangers to their columns, or by nothing but signs.
fn extra_header_rows(head: &Head, rows: &[Record]) -> usize {
    const MOST: usize = 10;
    let wordy = rows.iter().take(MOST).take_while(|&&row| head.is_wordy(row)).count();
    let (above, below) = rows.split_at(wordy);
    let cells_below = |column: usize| below.iter().map(move |&row| unquote(head.raw(row, column)));
    let has_values =
        |column: usize| 2 * cells_below(column).filter(|cell| Cell::guess(cell).is_value()).count() > below.len();
    let has_few_labels = |column: usize| 2 * cells_below(column).collect::<HashSet<_>>().len() <= below.len();
    let is_extra = |&&row: &&Record| {
        let words: Vec<_> = (0..row.cells as usize).filter(|&column| head.guess(row, column) == Cell::Text).collect();
        let is_new = |&column: &usize| cells_below(column).all(|cell| cell != unquote(head.raw(row, column)));
        let over_values = words.iter().filter(|&&column| has_values(column)).count();
        let is_only_words = words.len() == head.named(row);
        let is_sign = |cell: Cow<[u8]>| !cell.iter().any(u8::is_ascii_alphanumeric) && *cell != *b"?" && *cell != *b".";
        match over_values {
            2.. => true,
            0 if words.is_empty() => head.named(row) > 1 && head.cells(row).all(is_sign),
            _ => {
                is_only_words
                    && words.len() > 1
                    && words.iter().all(|column| is_new(column) && (has_values(*column) || has_few_labels(*column)))
            }
        }
    };
    let has_values = (0..below.first().map_or(0, |row| row.cells as usize)).any(has_values);
    if has_values { above.iter().take_while(is_extra).count() } else { 0 }
}

fn separator_line(line: &[u8]) -> Option<u8> {
    match unquote(line).strip_prefix(b"sep=")? {
        [] if line.ends_with(b"\t") => Some(b'\t'),
        [separator] if separator.is_ascii() && *separator != b'"' => Some(*separator),
        _ => None,
    }
}

/// Text has next to no control characters, where other files are a tenth of them or more.
fn refuse_binary(text: &[u8], source: &str, delimiter: Option<u8>) -> Result<()> {
    let start = &text[..text.len().min(1024)];
    let is_control = |&&byte: &&u8| byte.is_ascii_control() && !byte.is_ascii_whitespace() && Some(byte) != delimiter;
    if start.iter().filter(is_control).count() <= 1 + start.len() / 16 {
        return Ok(());
    }
    Err(Error::data(format!("{source} is not a text file")).help(
        "csvreg reads CSV and JSON Lines, plain or in gzip or zstd, and Excel, ODS and Parquet. It goes by the ending of \
         the name, or by --input. UTF-16 without a byte-order mark needs --encoding",
    ))
}

fn median(values: impl Iterator<Item = usize>) -> usize {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable();
    values.get(values.len() / 2).copied().unwrap_or(0)
}
