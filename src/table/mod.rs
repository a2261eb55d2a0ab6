//! Typed columns at rest, and the passes over them. Nothing here knows a file format or a model.
//!
//! Rows are kept in compact chunks, in memory or spilled, and are only ever seen a [`Batch`] at a time.

mod batch;
mod chunk;
mod counter;
mod dealer;
mod derived;
mod groups;
#[cfg(test)]
mod in_memory;
mod pack;
mod pass;
mod rewrite;
mod schema;
mod select;
mod spelling;
mod unpack;

use std::sync::Arc;

pub use batch::Batch;
pub use chunk::{Chunk, Doubts, POWERS_OF_TEN, Rereading};
pub use counter::Counter;
pub use pack::Packer;
pub use pass::Pass;
pub use schema::{Column, Kind, Mode, Origin, Renumbering, Schema};
pub use spelling::{DateOrder, Mark, Spelling};

use crate::runtime::Runtime;
use derived::DerivedColumn;

/// Rows of typed columns. A clone, or a table with some rows left out, shares the data.
#[derive(Clone)]
pub struct Table {
    pub schema: Arc<Schema>,
    pub runtime: Runtime,
    chunks: Arc<[Chunk]>,
    /// For each chunk, the rows up to its end.
    ends: Arc<[usize]>,
    derived: Vec<Arc<DerivedColumn>>,
    counter: Option<Arc<dyn Counter>>,
}

impl Table {
    /// The rows that `chunks` keep, in that order. Each chunk has a field for each column of `schema`.
    pub fn new(schema: Arc<Schema>, runtime: Runtime, mut chunks: Vec<Chunk>) -> Self {
        chunks.retain(|chunk| chunk.kept > 0);
        let ends = chunks.iter().scan(0, |rows, chunk| {
            *rows += chunk.kept;
            Some(*rows)
        });
        Self { schema, runtime, ends: ends.collect(), chunks: chunks.into(), derived: Vec::new(), counter: None }
    }

    /// Other rows of the same columns, which are counted in the same way.
    fn with_chunks(&self, runtime: Runtime, chunks: Vec<Chunk>) -> Self {
        Self { counter: self.counter.clone(), ..Self::new(self.schema.clone(), runtime, chunks) }
    }

    pub fn rows(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }
}
