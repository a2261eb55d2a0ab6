//! Parquet. Each thread decodes the needed columns of its own run of rows.

use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use bytes::Bytes;
use parquet::column::page::PageReader;
use parquet::column::reader::get_column_reader;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::end_row;
use super::guard::guarded;
use super::parquet_cells::{ColumnRows, DecodedColumn};
use crate::diagnostic::{Error, Note, NoteCode, Result, some_of};

/// Rows are decoded about this many at a time. A page is decoded again for each run that it reaches into, and
/// this is the usual page of doubles.
const ROWS_AT_ONCE: usize = 1 << 17;
/// They are handed on in parts that stay in cache.
const ROWS_IN_PART: usize = 1 << 13;
/// A very wide table gets fewer rows, to stay within this.
const MOST_CELLS_AT_ONCE: usize = 1 << 24;

/// How a column is wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Unused,
    /// As numbers if it holds plain ones, and otherwise as text.
    Values,
    Text,
    /// As text that no figure is computed from.
    Copy,
}

impl Need {
    pub fn is_in_use(&self) -> bool {
        matches!(self, Self::Values | Self::Text)
    }
}

#[derive(Debug)]
enum Content {
    /// Each reader opens it anew, as threads cannot share a place in a file.
    File(PathBuf),
    Memory(Bytes),
}

/// An open file, whose rows are counted from 0.
#[derive(Debug)]
pub struct ParquetFile {
    content: Content,
    source: String,
    metadata: ParquetMetaData,
    /// Each column that holds one value to a row, and its place among all.
    columns: Vec<(usize, ColumnDescPtr)>,
    /// For each row group, the rows up to its end.
    group_ends: Vec<usize>,
}

impl ParquetFile {
    pub fn open(path: PathBuf, source: &str) -> Result<Self> {
        Self::new(Content::File(path), source)
    }

    pub fn from_bytes(bytes: Vec<u8>, source: &str) -> Result<Self> {
        Self::new(Content::Memory(bytes.into()), source)
    }

    fn new(content: Content, source: &str) -> Result<Self> {
        keep_freed_pages();
        let read = || -> anyhow::Result<_> {
            let reader = ParquetMetaDataReader::new();
            let metadata = match &content {
                Content::File(path) => reader.parse_and_finish(&File::open(path)?)?,
                Content::Memory(bytes) => reader.parse_and_finish(bytes)?,
            };
            let mut group_ends = Vec::new();
            for group in metadata.row_groups() {
                let rows = u32::try_from(group.num_rows()).context("a row group has an impossible number of rows")?;
                group_ends.push(group_ends.last().unwrap_or(&0) + rows as usize);
            }
            Ok((metadata, group_ends))
        };
        let (metadata, group_ends) =
            guarded(source, read).with_context(|| format!("cannot read {source} as Parquet"))?;
        let all_columns = metadata.file_metadata().schema_descr().columns().iter().cloned().enumerate();
        let columns = all_columns.filter(|(_, column)| column.max_rep_level() == 0).collect();
        Ok(Self { content, source: source.to_owned(), metadata, columns, group_ends })
    }

    /// The fields of a struct are named with a point, as in `a.b`.
    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|(_, column)| column.path().string()).collect()
    }

    /// Says so if some columns cannot be read.
    pub fn note(&self) -> Option<Note> {
        let all_columns = self.metadata.file_metadata().schema_descr().columns();
        let mut lists: Vec<_> = all_columns
            .iter()
            .filter(|column| column.max_rep_level() > 0)
            .map(|column| &column.path().parts()[0])
            .collect();
        lists.dedup();
        let message = format!("Passed over the lists and maps in {}: {}.", self.source, some_of(&lists, 5));
        (!lists.is_empty()).then(|| Note::new(NoteCode::UnusableColumn, message))
    }

    pub fn rows(&self) -> usize {
        self.group_ends.last().copied().unwrap_or(0)
    }

    /// The run of rows from `first` on that is decoded at once. It is empty at the end of the file.
    pub fn run_from(&self, first: usize) -> Range<usize> {
        let group_end = self.group_ends.iter().copied().find(|&end| end > first).unwrap_or(first);
        let most_rows = MOST_CELLS_AT_ONCE.div_ceil(self.columns.len().max(1)).min(ROWS_AT_ONCE);
        let runs = (group_end - first).div_ceil(most_rows).max(1);
        first..first + (group_end - first).div_ceil(runs)
    }

    /// Makes `decoded` the needed columns of `rows`, which are within one of [`Self::run_from`].
    pub fn decode(&self, rows: Range<usize>, needs: &[Need], decoded: &mut DecodedRows) -> Result<()> {
        let group = self.group_ends.partition_point(|&end| end <= rows.start);
        // Fresh memory is slow to come by, so each column is decoded over the last one in its place.
        let mut earlier = std::mem::take(&mut decoded.columns).into_iter();
        for (place, &need) in needs.iter().enumerate().filter(|(_, need)| **need != Need::Unused) {
            let spare =
                if let Some((_, DecodedColumn::Numbers(values))) = earlier.next() { values } else { Vec::new() };
            let name = || self.columns[place].1.path().string();
            let column = guarded(&self.source, || self.decode_column(place, group, &rows, need, spare))
                .with_context(|| format!("cannot read {} as Parquet, in the column {}", self.source, name()))?;
            decoded.columns.push((place, column));
        }
        // Cells are found by 32-bit places.
        if decoded.columns.iter().map(|(_, column)| column.text_length()).sum::<usize>() > i32::MAX as usize {
            let message = format!("{} has over 2 GiB of text in {} rows, which is the limit", self.source, rows.len());
            return Err(Error::data(message));
        }
        decoded.width = self.columns.len();
        decoded.left = 0..rows.len();
        Ok(())
    }

    fn decode_column(
        &self,
        place: usize,
        group: usize,
        rows: &Range<usize>,
        need: Need,
        spare: Vec<f64>,
    ) -> anyhow::Result<DecodedColumn> {
        let (index, column) = &self.columns[place];
        let chunk = self.metadata.row_group(group).columns().get(*index).context("a row group lacks it")?;
        let offsets = [chunk.dictionary_page_offset().unwrap_or(0), chunk.data_page_offset(), chunk.compressed_size()];
        anyhow::ensure!(offsets.iter().all(|&offset| offset >= 0), "it has an impossible place in the file");
        let group_start = group.checked_sub(1).map_or(0, |previous| self.group_ends[previous]);
        let group_rows = self.group_ends[group] - group_start;
        let pages: Box<dyn PageReader> = match &self.content {
            Content::File(path) => {
                Box::new(SerializedPageReader::new(Arc::new(File::open(path)?), chunk, group_rows, None)?)
            }
            Content::Memory(bytes) => {
                Box::new(SerializedPageReader::new(Arc::new(bytes.clone()), chunk, group_rows, None)?)
            }
        };
        let wanted = ColumnRows { column, skipped: rows.start - group_start, count: rows.len() };
        wanted.decode(get_column_reader(column.clone(), pages), need == Need::Values, spare)
    }
}

/// The decoder allocates and frees two buffers for each page, and glibc would return them to the system every time.
/// It stops doing so for blocks up to the size of the largest that it has seen freed.
fn keep_freed_pages() {
    const SEVERAL_PAGES: usize = 4 << 20;
    drop(std::hint::black_box(Vec::<u8>::with_capacity(SEVERAL_PAGES)));
}

/// The needed columns of a run of rows.
#[derive(Default)]
pub struct DecodedRows {
    /// Each with its place among all.
    columns: Vec<(usize, DecodedColumn)>,
    width: usize,
    /// The rows that have not been taken.
    left: Range<usize>,
}

impl DecodedRows {
    pub fn is_spent(&self) -> bool {
        self.left.is_empty()
    }

    /// Appends a CSV record to `text` for each of the next rows, and returns how many they are. `numbers` gets the
    /// columns that are not written there. An unused column's cells are empty.
    pub fn take_part(&mut self, text: &mut Vec<u8>, numbers: &mut Vec<Option<Vec<f64>>>) -> usize {
        let rows = self.left.start..self.left.end.min(self.left.start + ROWS_IN_PART);
        self.left.start = rows.end;
        numbers.resize(self.width, None);
        let mut cells = Vec::new();
        for (place, column) in &self.columns {
            match column {
                DecodedColumn::Numbers(values) => {
                    values[rows.clone()].clone_into(numbers[*place].get_or_insert_default())
                }
                DecodedColumn::Cells(column) => {
                    numbers[*place] = None;
                    cells.push((*place, column));
                }
            }
        }
        if cells.is_empty() {
            // With no cell to look at, a record needs no commas.
            text.resize(text.len() + rows.len(), b'\n');
            return rows.len();
        }
        for row in rows.clone() {
            let mut written = 0;
            for &(place, column) in &cells {
                text.extend(std::iter::repeat_n(b',', place - written));
                text.extend_from_slice(column.cell(row));
                written = place;
            }
            text.extend(std::iter::repeat_n(b',', self.width - written));
            end_row(text);
        }
        rows.len()
    }
}
