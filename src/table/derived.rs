//! Columns that are computed from others. They count against the memory budget, and spill, like any other.

use std::ops::Range;
use std::sync::Arc;

use super::{Batch, Pass, Table};
use crate::diagnostic::Result;
use crate::runtime::{StoreWriter, Stored};

/// One number for each row of a table, in pieces.
#[derive(Default)]
pub(super) struct DerivedColumn {
    pieces: Vec<Stored>,
    /// For each piece, the rows up to its end.
    ends: Vec<usize>,
}

/// One thread's place in a [`DerivedColumn`].
#[derive(Default)]
pub(super) struct DerivedCursor {
    loaded: Option<usize>,
    buffer: Vec<u64>,
}

impl DerivedCursor {
    /// Writes the values of `rows` to `out`. The cursor must always be given the same `column`.
    pub fn copy(&mut self, column: &DerivedColumn, rows: Range<usize>, mut out: &mut [f64]) -> Result<()> {
        let mut next = rows.start;
        while next < rows.end {
            let index = column.ends.partition_point(|&end| end <= next);
            let piece = &column.pieces[index];
            if self.loaded.replace(index) != Some(index) {
                piece.load(&mut self.buffer)?;
            }
            let values: &[f64] = bytemuck::cast_slice(piece.loaded(&self.buffer));
            let from_next = &values[values.len() - (column.ends[index] - next)..];
            let count = from_next.len().min(rows.end - next);
            let (written, rest) = out.split_at_mut(count);
            written.copy_from_slice(&from_next[..count]);
            out = rest;
            next += count;
        }
        Ok(())
    }
}

impl Table {
    /// The same rows with one more derived column, which `compute` writes for each batch.
    /// `Scratch` is a thread's buffers.
    pub fn derive<Scratch: Default + Send>(
        &self,
        pass: Pass,
        compute: impl Fn(&mut Scratch, &Batch, &mut Vec<f64>) + Sync,
    ) -> Result<Self> {
        let store = self.runtime.store();
        let mut writer = StoreWriter::default();
        let mut column = DerivedColumn::default();
        let add = |values: &mut Vec<f64>, (scratch, block): &mut (Scratch, Vec<f64>), batch: &Batch| {
            compute(scratch, batch, block);
            assert_eq!(block.len(), batch.rows(), "a derived column has a value for each row");
            values.extend_from_slice(block);
            Ok(())
        };
        self.fold(pass, Vec::new, add, |values| {
            column.ends.push(column.ends.last().unwrap_or(&0) + values.len());
            column.pieces.push(writer.put(&store, bytemuck::cast_slice(&values))?);
            Ok(())
        })?;
        let mut table = self.clone();
        table.derived.push(Arc::new(column));
        Ok(table)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::{Progress, Runtime};

    #[test]
    fn a_derived_column_lines_up_with_its_rows_in_memory_and_spilled() {
        let numbers: Vec<_> = (0..70_001).map(f64::from).collect();
        for memory in [None, Some(0)] {
            let runtime = Runtime::new(Some(3), memory, Progress::hidden());
            let table = Table { runtime, ..Table::of_numbers(&[("x", &numbers)]) };
            let square =
                |(): &mut (), batch: &Batch, out: &mut Vec<f64>| *out = batch.column(0).iter().map(|x| x * x).collect();
            let table = table.derive(Pass::named("test"), square).unwrap();
            let count = |count: &mut usize, (): &mut (), batch: &Batch| {
                *count +=
                    batch.column(0).iter().zip(batch.derived(0)).filter(|(x, square)| *x * *x == **square).count();
                Ok(())
            };
            // Blocks of this size straddle the pieces.
            let matches = table.reduce(Pass::named("test").in_blocks_of(999), || 0, count, |all, some| *all += some);
            assert_eq!(matches.unwrap(), numbers.len());
        }
    }
}
