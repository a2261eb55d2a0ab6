//! Splits a table by the labels of some columns. Rows are dealt into buckets, and buckets into smaller ones,
//! so that neither the number of groups nor the size of the table has to fit in cache or in memory.

use std::ops::Range;

use super::{Batch, Chunk, Doubts, Packer, Pass, Table};
use crate::diagnostic::Result;
use crate::numeric::Columns;
use crate::runtime::{StoreWriter, prefetch};

const MOST_BUCKETS: usize = 128;
/// A table this long is worth all the threads by itself.
const LONG: usize = 1 << 19;
/// So many take too little memory to be worth packing.
const FEW_CELLS: usize = 1 << 19;

#[derive(Default)]
struct Dealer {
    order: Vec<u32>,
    sorted: Columns,
    packer: Packer,
    writer: StoreWriter,
}

struct Grouping<'a, Work> {
    columns: &'a [usize],
    work: &'a Work,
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
        Grouping { columns, work: &work }.visit(self, &[], None, &mut merge)
    }

    /// The chunks of each bucket, where a bucket takes `width` of the labels in `range`. Rows keep their order.
    fn deal(&self, column: usize, range: &Range<usize>, width: usize) -> Result<Vec<Vec<Chunk>>> {
        let (store, mut buckets) = (self.runtime.store(), vec![Vec::new(); range.len().div_ceil(width)]);
        let (columns, count) = (&self.schema.columns, buckets.len());
        let is_short = self.rows() * (columns.len() + 1) <= FEW_CELLS;
        let bucket_of: Vec<_> = (0..range.len()).map(|label| (label / width) as u8).collect();
        let deal = |dealt: &mut Vec<(usize, Chunk)>, dealer: &mut Dealer, batch: &Batch| {
            let buckets = || {
                batch.column(column).iter().map(|&label| usize::from(bucket_of[label as u32 as usize - range.start]))
            };
            let mut ends = [0; MOST_BUCKETS + 1];
            buckets().for_each(|bucket| ends[bucket + 1] += 1);
            (0..count).for_each(|bucket| ends[bucket + 1] += ends[bucket]);
            let starts = ends;
            dealer.order.resize(batch.rows(), 0);
            for (bucket, row) in buckets().zip(0..) {
                dealer.order[ends[bucket]] = row;
                ends[bucket] += 1;
            }
            // A column at a time, which stays in cache.
            dealer.sorted.reshape(batch.rows(), columns.len() + 1);
            for index in 0..=columns.len() {
                let values = batch.column(index);
                prefetch(bytemuck::cast_slice(values));
                let places = dealer.sorted.column_mut(index).iter_mut().zip(&dealer.order);
                places.for_each(|(sorted, &row)| *sorted = values[row as usize]);
            }
            for bucket in (0..count).filter(|&bucket| starts[bucket] < ends[bucket]) {
                let rows = starts[bucket]..ends[bucket];
                dealer.packer.start(rows.len(), 0);
                for index in 0..=columns.len() {
                    let values = &dealer.sorted.column(index)[rows.clone()];
                    match is_short {
                        true => dealer.packer.push_doubles(values),
                        false => dealer.packer.push_numbers(values, self.schema.places(index), Doubts::None),
                    }
                }
                dealt.push((bucket, dealer.packer.store(&store, &mut dealer.writer)?));
            }
            Ok(())
        };
        let pass = Pass::named("grouping")
            .in_blocks_of(((1 << 18) / (columns.len() + 2)).max(1 << 15).min((1 << 22) / (columns.len() + 2)).max(1));
        self.fold(pass, Vec::new, deal, |dealt| {
            dealt.into_iter().for_each(|(bucket, chunk)| buckets[bucket].push(chunk));
            Ok(())
        })?;
        Ok(buckets)
    }
}

impl<Outcome: Send, Work: Fn(&[usize], &Table) -> Outcome + Sync> Grouping<'_, Work> {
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
        let width = range.len().div_ceil(MOST_BUCKETS);
        let buckets = (range.start..)
            .step_by(width)
            .zip(table.deal(column, &range, width)?)
            .filter(|(_, chunks)| !chunks.is_empty());
        let mut buckets = buckets
            .map(|(start, chunks)| (start..range.end.min(start + width), chunks))
            .collect::<Vec<_>>()
            .into_iter();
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
