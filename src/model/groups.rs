//! Finds each row's group, and hands the rows of each group over together.

use foldhash::HashMap;

use crate::diagnostic::Result;
use crate::table::Batch;

/// One item for each group, found by the labels of some columns. With no columns there is one group.
pub struct Groups<T> {
    pub columns: Vec<usize>,
    pub items: Vec<(Vec<usize>, T)>,
    places: HashMap<Vec<usize>, u32>,
}

impl<T> Groups<T> {
    /// Each of `items` comes with its key: for each of `columns`, a place among its labels.
    pub fn new(columns: Vec<usize>, items: Vec<(Vec<usize>, T)>) -> Self {
        let places = items.iter().map(|(key, _)| key.clone()).zip(0..).collect();
        Self { columns, items, places }
    }

    /// Shows `visit` each group's place and item, and its `rows` as a batch of their own. Rows of no group are passed over.
    pub(super) fn split(
        &self,
        batch: &Batch,
        rows: impl Iterator<Item = u32>,
        part: &mut Batch,
        mut visit: impl FnMut(usize, &T, &mut Batch, &[u32]) -> Result<()>,
    ) -> Result<()> {
        // Few enough rows to stay in cache.
        const BLOCK: usize = 512;
        let mut key = vec![0; self.columns.len()];
        let place = |row: u32| {
            for (place, &column) in key.iter_mut().zip(&self.columns) {
                let label = batch.column(column)[row as usize];
                if label.is_nan() {
                    return None;
                }
                *place = label as usize;
            }
            let group = if key.is_empty() { 0 } else { *self.places.get(&key)? };
            Some((group, row))
        };
        let mut placed: Vec<_> = rows.filter_map(place).collect();
        placed.sort_unstable();
        for block in placed.chunk_by(|a, b| a.0 == b.0).flat_map(|group| group.chunks(BLOCK)) {
            let rows: Vec<_> = block.iter().map(|entry| entry.1).collect();
            part.gather(batch, &rows);
            let group = block[0].0 as usize;
            visit(group, &self.items[group].1, part, &rows)?;
        }
        Ok(())
    }
}
