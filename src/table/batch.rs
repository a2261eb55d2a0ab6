//! Some rows of a table, unpacked.

use std::ops::Range;

use super::Counter;
use super::unpack::{Packed, Picked};
use super::{Chunk, Origin, Packer, Schema};
use crate::diagnostic::Result;
use crate::numeric::Columns;
use crate::numeric::Frequencies;

/// So many columns take as long to unpack as one does to arrive from memory.
const PREFETCH_AHEAD: usize = 2;

/// Some rows, column by column. Missing is NaN, and a label is its place among the column's labels.
#[derive(Default)]
pub struct Batch {
    /// The schema's columns, and then each row's origin.
    stored: Columns,
    derived: Columns,
    /// Empty if each row counts once.
    frequencies: Vec<f64>,
    /// In a pass, the place of its first row in the table.
    pub start: usize,
}

impl Batch {
    pub fn rows(&self) -> usize {
        self.stored.rows()
    }

    /// The column at that place in the schema.
    pub fn column(&self, index: usize) -> &[f64] {
        self.stored.column(index)
    }

    pub fn column_mut(&mut self, index: usize) -> &mut [f64] {
        self.stored.column_mut(index)
    }

    /// The column that was derived in that place: see [`Table::derive`](super::Table::derive).
    ///
    /// # Panics
    /// If the batch has no such column.
    pub fn derived(&self, index: usize) -> &[f64] {
        assert!(index < self.derived.count(), "the column has not been derived");
        self.derived.column(index)
    }

    /// Gives the batch `count` derived columns, which hold anything until they are written.
    pub fn derived_mut(&mut self, count: usize) -> &mut Columns {
        self.derived.reshape(self.rows(), count);
        &mut self.derived
    }

    /// How many observations each row stands for.
    pub fn frequencies(&self) -> Frequencies<'_> {
        if self.frequencies.is_empty() { Frequencies::Once } else { Frequencies::Each(&self.frequencies) }
    }

    /// Gives the rows their frequencies. They have the columns that `counter` reads.
    pub(super) fn count_by(&mut self, counter: &dyn Counter) {
        let mut frequencies = std::mem::take(&mut self.frequencies);
        frequencies.resize(self.rows(), 0.0);
        counter.count(self, &mut frequencies);
        self.frequencies = frequencies;
    }

    /// Each row's [`Origin`], as a number.
    pub fn origins(&self) -> &[f64] {
        self.stored.column(self.stored.count() - 1)
    }

    pub fn origin(&self, row: usize) -> Origin {
        Origin::from_value(self.origins()[row])
    }

    /// Makes this so many rows of the columns of `schema`, which hold anything until they are written.
    pub fn reshape(&mut self, schema: &Schema, rows: usize) {
        self.stored.reshape(rows, schema.columns.len() + 1);
        self.derived.reshape(rows, 0);
        self.frequencies.clear();
    }

    pub fn copy_from(&mut self, source: &Self) {
        self.gather(source, &(0..source.rows() as u32).collect::<Vec<_>>());
    }

    /// Takes the shape of `source`, and just those of its `columns`.
    pub fn copy_columns(&mut self, source: &Self, columns: &[usize]) {
        self.stored.reshape(source.rows(), source.stored.count());
        columns.iter().for_each(|&column| self.column_mut(column).copy_from_slice(source.column(column)));
    }

    /// Makes this the listed rows of `source`, which are in ascending order.
    pub fn gather(&mut self, source: &Self, rows: &[u32]) {
        self.stored.gather(&source.stored, rows);
        self.derived.gather(&source.derived, rows);
        self.frequencies.clear();
        self.frequencies.extend(rows.iter().filter_map(|&row| source.frequencies.get(row as usize)));
    }

    /// Makes this all the rows in `packer`.
    pub fn unpack(&mut self, schema: &Schema, packer: &Packer) {
        let packed = packer.packed();
        let rows = packed.shape.rows;
        self.reshape(schema, rows);
        self.fill(0..=schema.columns.len(), 0..rows, schema, packed, &Picked::Run(0..rows));
    }

    /// Makes this the listed `rows` of `chunk`, whether it keeps them or not. `buffer` is scratch space.
    pub fn unpack_rows(&mut self, schema: &Schema, chunk: &Chunk, rows: &[u32], buffer: &mut Vec<u64>) -> Result<()> {
        let packed = Packed { shape: &chunk.shape, bytes: chunk.data.load(buffer)? };
        self.reshape(schema, rows.len());
        self.fill(0..=schema.columns.len(), 0..rows.len(), schema, packed, &Picked::Listed(rows));
        Ok(())
    }

    /// Writes the `picked` rows of some `columns` to the rows `at`. One past the schema's last column is the origin.
    pub(super) fn fill(
        &mut self,
        columns: impl Iterator<Item = usize> + Clone,
        at: Range<usize>,
        schema: &Schema,
        packed: Packed,
        picked: &Picked,
    ) {
        let mut later = columns.clone().skip(PREFETCH_AHEAD);
        for column in columns {
            later.next().into_iter().for_each(|later| packed.prefetch(later, picked));
            packed.unpack(schema, column, picked, &mut self.stored.column_mut(column)[at.clone()]);
        }
    }
}
