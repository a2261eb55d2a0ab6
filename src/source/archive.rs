//! The rows' own text, for output that lines up with the input.

use std::borrow::Cow;
use std::sync::Arc;

use super::csv::{DataRows, Dialect, Piece, unquote};
use crate::diagnostic::Result;
use crate::runtime::{Store, StoreWriter, Stored};
use crate::table::{Batch, Chunk, Table};

/// The text of a [`Batch`]'s rows.
pub struct Original<'a> {
    pub dialect: &'a Dialect,
    pub(super) piece: &'a Piece,
    pub(super) rows: &'a DataRows,
}

impl Original<'_> {
    pub fn bytes(&self) -> usize {
        self.piece.text().len()
    }

    pub fn cell(&self, row: usize, column: usize) -> Cow<'_, [u8]> {
        let raw = &self.piece.buffer[self.rows.span(row, column)];
        if raw.trim_ascii_start().starts_with(b"\"") { unquote(raw) } else { raw.into() }
    }

    /// The row as it was written, if that is already plain CSV with a cell for each name.
    pub fn verbatim(&self, row: usize) -> Option<&[u8]> {
        let record = self.rows.records[row];
        let is_plain = self.dialect.delimiter == b',' && record.cells as usize == self.dialect.names.len();
        let line = &self.piece.buffer[self.rows.index.line(record)];
        (is_plain && !(self.piece.may_have_quotes() && line.contains(&b'"'))).then_some(line)
    }
}

/// The text of a table's rows, chunk by chunk.
#[derive(Default)]
pub struct Archive {
    dialects: Vec<Dialect>,
    pieces: Vec<(KeptText, Chunk)>,
}

pub struct KeptText {
    text: Stored,
    first_line: u64,
    lines: u64,
}

impl Archive {
    pub(super) fn keep(piece: &Piece, store: &Arc<Store>, writer: &mut StoreWriter) -> Result<KeptText> {
        Ok(KeptText { text: writer.put(store, piece.text())?, first_line: piece.first_line, lines: piece.lines })
    }

    pub(super) fn add(&mut self, dialect: &Dialect, texts: Vec<KeptText>, chunks: &[Chunk]) {
        self.dialects.push(dialect.clone());
        self.pieces.extend(texts.into_iter().zip(chunks.iter().cloned()));
    }

    pub fn dialects(&self) -> &[Dialect] {
        &self.dialects
    }

    /// Runs `work` on each piece of `table`'s rows, and gives the outcomes to `write` in order.
    pub fn replay<Scratch: Default + Send, Outcome: Send>(
        &self,
        table: &Table,
        work: impl Fn(&mut Scratch, &Batch, &Original) -> Result<Outcome> + Sync,
        write: impl FnMut(Outcome) -> Result<()> + Send,
    ) -> Result<()> {
        type State<Scratch> = (Scratch, Batch, Piece, DataRows, Vec<u64>, Vec<u32>);
        table.runtime.progress.stage("writing rows", Some(self.pieces.len() as u64));
        let replay = |(buffers, batch, piece, rows, buffer, kept): &mut State<Scratch>, index: usize| {
            let (text, chunk) = &self.pieces[index];
            let dialect = &self.dialects[chunk.source()];
            piece.set_text(text.text.load(buffer)?);
            (piece.first_line, piece.lines) = (text.first_line, text.lines);
            rows.read(piece, dialect, false);
            chunk.kept_rows(kept);
            (rows.records, rows.stride) = (kept.iter().map(|&row| rows.records[row as usize]).collect(), None);
            batch.unpack_rows(&table.schema, chunk, kept, buffer)?;
            table.runtime.progress.advance(1);
            work(buffers, batch, &Original { dialect, piece, rows })
        };
        table.runtime.each(self.pieces.len(), replay, write)
    }
}
