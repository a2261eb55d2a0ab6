//! Makes a table anew, with changes to its values.

use std::sync::Arc;

use super::{Batch, Chunk, Doubts, Packer, Pass, Schema, Table};
use crate::diagnostic::Result;
use crate::runtime::StoreWriter;

const CHUNK_ROWS: usize = 1 << 13;

impl Table {
    /// The same rows under `schema`, once `change` has been at each batch. It has no derived columns.
    pub fn rewritten(&self, schema: Arc<Schema>, change: impl Fn(&mut Batch) + Sync) -> Result<Self> {
        let store = self.runtime.store();
        let rewrite =
            |chunks: &mut Vec<Chunk>, (copy, packer, writer): &mut (Batch, Packer, StoreWriter), batch: &Batch| {
                copy.copy_from(batch);
                change(copy);
                packer.start(batch.rows(), 0);
                for index in 0..=schema.columns.len() {
                    packer.push_numbers(copy.column(index), schema.places(index), Doubts::None);
                }
                chunks.push(packer.store(&store, writer)?);
                Ok(())
            };
        let chunks =
            self.reduce(Pass::named("copying rows").in_blocks_of(CHUNK_ROWS), Vec::new, rewrite, Vec::extend)?;
        Ok(Self { counter: self.counter.clone(), ..Self::new(schema, self.runtime.clone(), chunks) })
    }
}
