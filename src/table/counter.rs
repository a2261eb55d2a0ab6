//! Rows that each stand for several observations.

use std::sync::Arc;

use super::{Batch, Pass, Table};
use crate::diagnostic::Result;

/// Works out the frequency of each row from its cells.
pub trait Counter: Send + Sync {
    /// The columns that it reads.
    fn columns(&self) -> &[usize];

    fn count(&self, batch: &Batch, out: &mut [f64]);
}

impl Table {
    /// The same rows, whose batches have frequencies. So have those of any part of it.
    pub fn counted_by(&self, counter: Arc<dyn Counter>) -> Self {
        Self { counter: Some(counter), ..self.clone() }
    }

    /// The sum of the frequencies. It takes a pass unless each row counts once.
    pub fn observations(&self) -> Result<f64> {
        if self.counter.is_none() {
            return Ok(self.rows() as f64);
        }
        let add = |total: &mut f64, (): &mut (), batch: &Batch| {
            *total += batch.frequencies().total(batch.rows());
            Ok(())
        };
        self.reduce(Pass::named("counting").reading(&[]), || 0.0, add, |all, some| *all += some)
    }
}
