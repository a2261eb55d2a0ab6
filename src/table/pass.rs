//! The pass over blocks of rows that every statistic is a fold of. Blocks are counted in rows of the table,
//! not cut where its chunks are, so threads, spilling and the file's own spelling never change a bit.

use std::ops::Range;

use super::chunk::{Chunk, Picked, Shape};
use super::{Origin, Schema, Table};
use crate::diagnostic::Result;
use crate::numeric::Columns;

/// Some consecutive rows: the table's columns, then each row's origin, then room for `fitted()`.
/// Missing is NaN, and a label is its place among the column's labels.
#[derive(Default)]
pub struct Batch(Columns);

impl Batch {
    pub fn rows(&self) -> usize {
        self.0.rows()
    }

    pub fn column(&self, index: usize) -> &[f64] {
        self.0.column(index)
    }

    pub fn origins(&self) -> &[f64] {
        self.0.column(self.0.count() - 2)
    }

    pub fn origin(&self, row: usize) -> Origin {
        Origin::from_value(self.origins()[row])
    }

    pub fn fitted(&self) -> &[f64] {
        self.0.column(self.0.count() - 1)
    }

    pub fn fitted_mut(&mut self) -> &mut [f64] {
        self.0.column_mut(self.0.count() - 1)
    }

    pub fn column_mut(&mut self, index: usize) -> &mut [f64] {
        self.0.column_mut(index)
    }

    /// Makes this the listed rows of `source`.
    pub fn gather(&mut self, source: &Self, rows: &[u32]) {
        self.0.gather(&source.0, rows);
    }

    pub fn reshape(&mut self, schema: &Schema, rows: usize) {
        self.0.reshape(rows, schema.columns.len() + 2);
    }

    pub(super) fn fill(&mut self, at: Range<usize>, schema: &Schema, packed: (&Shape, &[u8]), picked: &Picked) {
        for column in 0..=schema.columns.len() {
            self.fill_column(column, at.clone(), schema, packed, picked);
        }
    }

    fn fill_column(
        &mut self,
        column: usize,
        at: Range<usize>,
        schema: &Schema,
        (shape, bytes): (&Shape, &[u8]),
        picked: &Picked,
    ) {
        shape.unpack(bytes, schema, column, picked, &mut self.0.column_mut(column)[at]);
    }
}

/// How a pass is cut up. It must depend only on the question, never on the machine.
#[derive(Clone, Copy)]
pub struct Sweep<'a> {
    name: &'static str,
    /// How many numbers an accumulator holds; large ones are given more rows before they are merged.
    heft: usize,
    /// Rows to a block, where each block is a task of its own.
    single_block: Option<usize>,
    columns: Option<&'a [usize]>,
}

impl<'a> Sweep<'a> {
    /// `name` is shown beside the progress bar.
    pub fn named(name: &'static str) -> Self {
        Self { name, heft: 0, single_block: None, columns: None }
    }

    /// Fills only `columns` of each batch, where they are given. The others then hold anything.
    pub fn reading(self, columns: Option<&'a [usize]>) -> Self {
        Self { columns, ..self }
    }

    pub fn with_heft(self, heft: usize) -> Self {
        Self { heft, ..self }
    }

    pub fn in_blocks_of(self, rows: usize) -> Self {
        Self { single_block: Some(rows), ..self }
    }

    /// Rows to a block and to a task.
    fn sizes(self, columns: usize) -> (usize, usize) {
        let (block, blocks) = if columns <= 48 { (1024, 32) } else { (256, 16) };
        self.single_block
            .map_or((block, (block * blocks).max(self.heft / 16).next_multiple_of(block)), |rows| (rows, rows))
    }
}

#[derive(Default)]
struct Cursor {
    loaded: Option<usize>,
    buffer: Vec<u64>,
    kept: Vec<u32>,
    batch: Batch,
}

impl Cursor {
    fn load(&mut self, table: &Table, rows: Range<usize>, columns: Option<&[usize]>) -> Result<&mut Batch> {
        self.batch.reshape(&table.schema, rows.len());
        self.copy(table, rows, 0, columns)?;
        Ok(&mut self.batch)
    }

    /// Puts `rows` of the table into the batch, from its row `offset` on.
    fn copy(&mut self, table: &Table, rows: Range<usize>, offset: usize, columns: Option<&[usize]>) -> Result<()> {
        let mut next = rows.start;
        while next < rows.end {
            let index = table.ends.partition_point(|&end| end <= next);
            let (chunk, end) = (&table.chunks[index], table.ends[index]);
            if self.loaded.replace(index) != Some(index) {
                chunk.data.load(&mut self.buffer)?;
                if chunk.keep.is_some() {
                    chunk.kept_rows(&mut self.kept);
                }
            }
            let (first, count) = (chunk.kept - (end - next), end.min(rows.end) - next);
            let picked = if chunk.keep.is_some() {
                Picked::Listed(&self.kept[first..first + count])
            } else {
                Picked::Run(first..first + count)
            };
            let at = offset + next - rows.start;
            let packed = (&*chunk.shape, chunk.data.loaded(&self.buffer));
            match columns {
                Some(columns) => columns
                    .iter()
                    .for_each(|&column| self.batch.fill_column(column, at..at + count, &table.schema, packed, &picked)),
                None => self.batch.fill(at..at + count, &table.schema, packed, &picked),
            }
            next += count;
        }
        Ok(())
    }
}

impl Table {
    /// Adds each block to an accumulator, on all threads, and gives the accumulators to `merge` in row order.
    /// `Work` is a thread's buffers.
    pub fn fold<Work: Default + Send, Sums: Send>(
        &self,
        sweep: Sweep,
        new: impl Fn() -> Sums + Sync,
        add: impl Fn(&mut Sums, &mut Work, &mut Batch) -> Result<()> + Sync,
        mut merge: impl FnMut(Sums) -> Result<()> + Send,
    ) -> Result<()> {
        let ((block, task), rows) = (sweep.sizes(self.schema.columns.len()), self.rows());
        self.runtime.progress.stage(sweep.name, Some(rows as u64));
        let work = |(cursor, work): &mut (Cursor, Work), index: usize| {
            let (mut sums, end) = (new(), rows.min((index + 1) * task));
            for start in (index * task..end).step_by(block) {
                add(&mut sums, work, cursor.load(self, start..end.min(start + block), sweep.columns)?)?;
            }
            self.runtime.progress.advance(end - index * task);
            Ok(sums)
        };
        // Behind `dyn`, the scheduler is compiled once for each type of accumulator and not for each pass.
        let work: &(dyn Fn(&mut _, usize) -> Result<Sums> + Sync) = &work;
        self.runtime.each(rows.div_ceil(task), work, &mut merge as &mut (dyn FnMut(Sums) -> Result<()> + Send))
    }

    /// [`Self::fold`] into one accumulator.
    pub fn reduce<Work: Default + Send, Sums: Send>(
        &self,
        sweep: Sweep,
        new: impl Fn() -> Sums + Sync,
        add: impl Fn(&mut Sums, &mut Work, &mut Batch) -> Result<()> + Sync,
        merge: impl Fn(&mut Sums, Sums) + Sync,
    ) -> Result<Sums> {
        let mut total = None;
        self.fold(sweep, &new, add, |sums| {
            match &mut total {
                Some(total) => merge(total, sums),
                None => total = Some(sums),
            }
            Ok(())
        })?;
        Ok(total.unwrap_or_else(new))
    }

    /// A few hundred rows from all over the table.
    pub fn glimpse(&self) -> Result<Batch> {
        const RUNS: usize = 8;
        const RUN: usize = 32;
        let (mut cursor, rows) = (Cursor::default(), self.rows());
        if rows <= 2 * RUNS * RUN {
            cursor.load(self, 0..rows, None)?;
            return Ok(cursor.batch);
        }
        cursor.batch.reshape(&self.schema, RUNS * RUN);
        for run in 0..RUNS {
            let start = run * (rows - RUN) / (RUNS - 1);
            cursor.copy(self, start..start + RUN, run * RUN, None)?;
        }
        Ok(cursor.batch)
    }

    /// The rows for which `judge` pushes true, and what it counted on the way.
    pub fn retain<Work: Default + Send, Counts: Default + Send>(
        &self,
        judge: impl Fn(&mut Counts, &mut Work, &Batch, &mut Vec<bool>) -> Result<()> + Sync,
        mut merge: impl FnMut(Counts) + Send,
    ) -> Result<Self> {
        let (mut chunks, mut verdicts, mut rows) = (Vec::with_capacity(self.chunks.len()), Vec::new(), Vec::new());
        let add = |(counts, verdicts): &mut (Counts, Vec<bool>), work: &mut Work, batch: &mut Batch| {
            judge(counts, work, batch, verdicts)
        };
        self.fold(Sweep::named("selecting rows"), Default::default, add, |(counts, more)| {
            merge(counts);
            verdicts.extend(more);
            let mut used = 0;
            while let Some(chunk) = self.chunks.get(chunks.len()).filter(|chunk| used + chunk.kept <= verdicts.len()) {
                let own = &verdicts[used..used + chunk.kept];
                chunks.push(if own.contains(&false) {
                    keep_where(chunk, &mut rows, own.iter().copied())
                } else {
                    chunk.clone()
                });
                used += chunk.kept;
            }
            verdicts.drain(..used);
            Ok(())
        })?;
        Ok(Self::new(self.schema.clone(), self.runtime.clone(), chunks))
    }

    /// `chunks`, which have all their rows, without those on the sorted `lines`.
    pub(super) fn without_lines(&self, chunks: &[Chunk], lines: &[u64]) -> Result<Vec<Chunk>> {
        let (mut buffer, mut origins, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        let thin = |chunk: &Chunk| {
            origins.resize(chunk.shape.rows, 0.0);
            chunk.shape.unpack(
                chunk.data.load(&mut buffer)?,
                &self.schema,
                self.schema.columns.len(),
                &Picked::Run(0..chunk.shape.rows),
                &mut origins,
            );
            Ok(keep_where(
                chunk,
                &mut rows,
                origins.iter().map(|&origin| lines.binary_search(&Origin::from_value(origin).line()).is_err()),
            ))
        };
        chunks.iter().map(thin).collect()
    }
}

fn keep_where(chunk: &Chunk, rows: &mut Vec<u32>, verdicts: impl Iterator<Item = bool>) -> Chunk {
    chunk.kept_rows(rows);
    let mut kept = 0;
    for (place, verdict) in verdicts.enumerate() {
        rows[kept] = rows[place];
        kept += usize::from(verdict);
    }
    chunk.with_rows(&rows[..kept])
}
