//! The machine's share of a run: threads, memory with a spill file behind it, and a progress bar.

mod parallel;
mod progress;
mod store;

use std::sync::Arc;

pub use progress::Progress;
pub use store::{Shelf, Store, Stored};

use store::Budget;

#[derive(Clone)]
pub struct Runtime {
    threads: usize,
    budget: Arc<Budget>,
    pub progress: Progress,
}

impl Runtime {
    /// Without `threads`, all cores; without `memory`, half of what the process may use.
    pub fn new(threads: Option<usize>, memory: Option<u64>, progress: Progress) -> Self {
        let threads = threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        Self { threads, budget: Arc::new(Budget::new(memory)), progress }
    }

    /// For work that is itself one task of a parallel pass.
    pub fn serial(&self) -> Self {
        Self { threads: 1, budget: self.budget.clone(), progress: Progress::hidden() }
    }

    pub fn store(&self) -> Arc<Store> {
        Arc::new(Store::new(self.budget.clone()))
    }
}
