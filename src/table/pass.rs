//! The pass over blocks of rows that every statistic is a fold of. Blocks are counted in rows of the table,
//! not cut where its chunks are, so threads, spilling and the file's own spelling never change a bit.

use std::ops::Range;

use super::derived::DerivedCursor;
use super::unpack::{Packed, Picked};
use super::{Batch, Table};
use crate::diagnostic::Result;

/// Up to this many columns, a block of 1,024 rows stays in cache. Wider tables take 256.
const MOST_NARROW: usize = 48;
/// Merging an accumulator costs about as much as adding one row for each so many numbers that it holds.
const NUMBERS_PER_ROW: usize = 16;

/// How a pass is cut up. It must depend only on the question, never on the machine.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    name: &'static str,
    accumulator_size: usize,
    /// Rows to a block, where each block is a task of its own.
    single_block: Option<usize>,
    columns: Option<&'a [usize]>,
}

impl<'a> Pass<'a> {
    /// `name` is shown beside the progress bar.
    pub fn named(name: &'static str) -> Self {
        Self { name, accumulator_size: 0, single_block: None, columns: None }
    }

    /// Fills only those of the schema's columns, and no origins. The others then hold anything.
    pub fn reading(self, columns: &'a [usize]) -> Self {
        Self { columns: Some(columns), ..self }
    }

    /// For accumulators that hold so many numbers. Large ones are given more rows before they are merged.
    pub fn accumulating(self, numbers: usize) -> Self {
        Self { accumulator_size: numbers, ..self }
    }

    /// Gives each accumulator one block, of so many rows.
    pub fn in_blocks_of(self, rows: usize) -> Self {
        Self { single_block: Some(rows), ..self }
    }

    /// Rows to a block and to a task.
    fn sizes(self, columns: usize) -> (usize, usize) {
        if let Some(rows) = self.single_block {
            return (rows, rows);
        }
        let (block, blocks) = if columns <= MOST_NARROW { (1024, 32) } else { (256, 16) };
        let task = (block * blocks).max(self.accumulator_size / NUMBERS_PER_ROW);
        (block, task.next_multiple_of(block))
    }
}

/// One thread's place in a table.
#[derive(Default)]
struct Cursor {
    /// The chunk that `buffer` and `kept` are of.
    loaded: Option<usize>,
    buffer: Vec<u64>,
    kept: Vec<u32>,
    derived: Vec<DerivedCursor>,
    batch: Batch,
}

impl Cursor {
    fn load(&mut self, table: &Table, rows: Range<usize>, columns: Option<&[usize]>) -> Result<&Batch> {
        self.batch.reshape(&table.schema, rows.len());
        self.batch.start = rows.start;
        self.copy(table, rows.clone(), 0, columns)?;
        if let Some(counter) = &table.counter {
            if columns.is_some() {
                self.copy(table, rows, 0, Some(counter.columns()))?;
            }
            self.batch.count_by(&**counter);
        }
        Ok(&self.batch)
    }

    /// Puts `rows` of the table into the batch, from its row `offset` on.
    fn copy(&mut self, table: &Table, rows: Range<usize>, offset: usize, columns: Option<&[usize]>) -> Result<()> {
        let schema = &table.schema;
        let mut next = rows.start;
        while next < rows.end {
            let index = table.ends.partition_point(|&end| end <= next);
            let chunk = &table.chunks[index];
            let end = table.ends[index];
            if self.loaded.replace(index) != Some(index) {
                chunk.data.load(&mut self.buffer)?;
                if chunk.keep.is_some() {
                    chunk.kept_rows(&mut self.kept);
                }
            }
            let first = chunk.kept - (end - next);
            let count = end.min(rows.end) - next;
            let within = first..first + count;
            let picked = if chunk.keep.is_some() { Picked::Listed(&self.kept[within]) } else { Picked::Run(within) };
            let packed = Packed { shape: &chunk.shape, bytes: chunk.data.loaded(&self.buffer) };
            let start = offset + next - rows.start;
            let at = start..start + count;
            match columns {
                Some(columns) => self.batch.fill(columns.iter().copied(), at, schema, packed, &picked),
                None => self.batch.fill(0..=schema.columns.len(), at, schema, packed, &picked),
            }
            next += count;
        }
        self.derived.resize_with(table.derived.len(), DerivedCursor::default);
        let derived = self.batch.derived_mut(table.derived.len());
        for (index, (cursor, column)) in self.derived.iter_mut().zip(&table.derived).enumerate() {
            cursor.copy(column, rows.clone(), &mut derived.column_mut(index)[offset..])?;
        }
        Ok(())
    }
}

impl Table {
    /// Adds each block to an accumulator, on all threads, and gives the accumulators to `merge` in row order.
    /// `Scratch` is a thread's buffers. No block is empty.
    pub fn fold<Scratch: Default + Send, Sums: Send>(
        &self,
        pass: Pass,
        new: impl Fn() -> Sums + Sync,
        add: impl Fn(&mut Sums, &mut Scratch, &Batch) -> Result<()> + Sync,
        mut merge: impl FnMut(Sums) -> Result<()> + Send,
    ) -> Result<()> {
        let (block, task) = pass.sizes(self.schema.columns.len());
        let rows = self.rows();
        self.runtime.progress.stage(pass.name, Some(rows as u64));
        let work = |(cursor, scratch): &mut (Cursor, Scratch), index: usize| {
            let mut sums = new();
            let end = rows.min((index + 1) * task);
            for start in (index * task..end).step_by(block) {
                add(&mut sums, scratch, cursor.load(self, start..end.min(start + block), pass.columns)?)?;
            }
            self.runtime.progress.advance(end - index * task);
            Ok(sums)
        };
        // Behind `dyn`, the pipeline is compiled once for each type of accumulator and not for each pass.
        let work: &(dyn Fn(&mut _, usize) -> Result<Sums> + Sync) = &work;
        self.runtime.each(rows.div_ceil(task), work, &mut merge as &mut (dyn FnMut(Sums) -> Result<()> + Send))
    }

    /// [`Self::fold`] into one accumulator.
    pub fn reduce<Scratch: Default + Send, Sums: Send>(
        &self,
        pass: Pass,
        new: impl Fn() -> Sums + Sync,
        add: impl Fn(&mut Sums, &mut Scratch, &Batch) -> Result<()> + Sync,
        merge: impl Fn(&mut Sums, Sums) + Sync,
    ) -> Result<Sums> {
        let mut total = None;
        self.fold(pass, &new, add, |sums| {
            match &mut total {
                Some(total) => merge(total, sums),
                None => total = Some(sums),
            }
            Ok(())
        })?;
        Ok(total.unwrap_or_else(new))
    }

    /// A few hundred rows from all over the table, in order: all of them, or evenly spaced runs.
    pub fn spot_sample(&self) -> Result<Batch> {
        const RUNS: usize = 8;
        const RUN: usize = 32;
        let mut cursor = Cursor::default();
        let rows = self.rows();
        if rows <= 2 * RUNS * RUN {
            cursor.load(self, 0..rows, None)?;
            return Ok(cursor.batch);
        }
        cursor.batch.reshape(&self.schema, RUNS * RUN);
        for run in 0..RUNS {
            let start = run * (rows - RUN) / (RUNS - 1);
            cursor.copy(self, start..start + RUN, run * RUN, None)?;
        }
        self.counter.iter().for_each(|counter| cursor.batch.count_by(&**counter));
        Ok(cursor.batch)
    }
}
