//! Splits a table by the labels of some columns. Rows are dealt into buckets, and buckets into smaller ones,
//! so that neither the number of groups nor the size of the table has to fit in cache or in memory.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::dealer::{Deal, Dealer};
use super::{Batch, Chunk, Pass, Table};
use crate::diagnostic::Result;
use crate::runtime::StoreWriter;

/// A table this long is worth all the threads by itself.
const LONG: usize = 1 << 19;
/// A block that is dealt has enough rows to give each bucket a chunk worth having, as far as memory allows.
const LEAST_BLOCK_ROWS: usize = 1 << 15;
const USUAL_BLOCK_CELLS: usize = 1 << 18;
const MOST_BLOCK_CELLS: usize = 1 << 22;

struct Grouping<'a, Work> {
    columns: &'a [usize],
    work: &'a Work,
    /// Those that no thread is using. Their buffers are too large to make anew for each bucket.
    idle_dealers: Mutex<Vec<Dealer>>,
}

impl Table {
    /// Runs `work` on each group, with its place among the labels of each of `columns`, and gives the
    /// outcomes to `merge` in level order. No row may be missing one of those labels. Groups have no derived columns.
    pub fn each_group<Outcome: Send>(
        &self,
        columns: &[usize],
        work: impl Fn(&[usize], &Table) -> Outcome + Sync,
        mut merge: impl FnMut(Outcome) -> Result<()> + Send,
    ) -> Result<()> {
        Grouping { columns, work: &work, idle_dealers: Mutex::default() }.visit(self, &[], None, &mut merge)
    }
}

impl<Outcome: Send, Work: Fn(&[usize], &Table) -> Outcome + Sync> Grouping<'_, Work> {
    /// The chunks of each bucket of `table`. Rows keep their order.
    fn deal(&self, table: &Table, deal: &Deal) -> Result<Vec<Vec<Chunk>>> {
        let store = table.runtime.store();
        let idle_dealers = || self.idle_dealers.lock().unwrap_or_else(PoisonError::into_inner);
        let add = |dealt: &mut Vec<(usize, Chunk)>, writer: &mut StoreWriter, batch: &Batch| {
            let mut dealer = idle_dealers().pop().unwrap_or_default();
            for (bucket, packer) in dealer.deal(deal, &table.schema, batch) {
                dealt.push((bucket, packer.store(&store, writer)?));
            }
            idle_dealers().push(dealer);
            Ok(())
        };
        let cells_per_row = table.schema.columns.len() + 2;
        let rows = (USUAL_BLOCK_CELLS / cells_per_row).max(LEAST_BLOCK_ROWS).min(MOST_BLOCK_CELLS / cells_per_row);
        let mut buckets = vec![Vec::new(); deal.buckets()];
        table.fold(Pass::named("grouping").in_blocks_of(rows.max(1)), Vec::new, add, |dealt| {
            dealt.into_iter().for_each(|(bucket, chunk)| buckets[bucket].push(chunk));
            Ok(())
        })?;
        Ok(buckets)
    }

    /// The rows of `table` all have the labels in `key`, and for the next column one in `range`.
    fn visit(
        &self,
        table: &Table,
        key: &[usize],
        range: Option<Range<usize>>,
        merge: &mut (dyn FnMut(Outcome) -> Result<()> + Send),
    ) -> Result<()> {
        let Some(&column) = self.columns.get(key.len()) else { return merge((self.work)(key, table)) };
        let range = range.unwrap_or(0..table.schema.columns[column].labels.len());
        if range.len() <= 1 {
            return self.visit(table, &[key, &[range.start]].concat(), None, merge);
        }
        let deal = Deal::new(table, column, range);
        let buckets = deal.ranges().zip(self.deal(table, &deal)?).filter(|(_, chunks)| !chunks.is_empty());
        let mut buckets = buckets.collect::<Vec<_>>().into_iter();
        let rows = |chunks: &[Chunk]| chunks.iter().map(|chunk| chunk.kept).sum::<usize>();
        let is_lopsided = buckets.as_slice().iter().any(|(_, chunks)| rows(chunks) > LONG.max(table.rows() / 4));
        let (threads, inner) =
            if is_lopsided { (1, table.runtime.clone()) } else { (buckets.len(), table.runtime.serial()) };
        let work = |(): &mut (), (range, chunks): (Range<usize>, Vec<Chunk>)| {
            let (bucket, mut outcomes) = (table.with_chunks(inner.clone(), chunks), Vec::new());
            self.visit(&bucket, key, Some(range), &mut |outcome| {
                outcomes.push(outcome);
                Ok(())
            })?;
            table.runtime.progress.advance(bucket.rows());
            Ok(outcomes)
        };
        table.runtime.progress.stage("fitting groups", Some(table.rows() as u64));
        let merge_all = |outcomes: Vec<Outcome>| outcomes.into_iter().try_for_each(&mut *merge);
        table.runtime.pipeline(threads, || (), |()| Ok(buckets.next()), work, merge_all).map(drop)
    }
}
