//! The machine's share of a run: threads, memory with a spill file behind it, and a progress bar.

mod huge_pages;
mod parallel;
mod prefetch;
mod progress;
mod store;

use std::sync::{Arc, LazyLock};

pub use huge_pages::lookup_table;
pub use prefetch::{CACHE_LINE, LOOKUPS_AHEAD, foreseen, prefetch};
pub use progress::Progress;
pub use store::{Store, StoreWriter, Stored};

use store::Budget;

/// Clones share one memory budget and one progress bar.
#[derive(Clone)]
pub struct Runtime {
    threads: Option<usize>,
    budget: Arc<Budget>,
    pub progress: Progress,
}

impl Runtime {
    /// Without `threads`, all cores; without `memory`, half of what the process may use.
    pub fn new(threads: Option<usize>, memory: Option<u64>, progress: Progress) -> Self {
        Self { threads, budget: Arc::new(Budget::new(memory)), progress }
    }

    /// For work that is itself one task of a parallel pass.
    pub fn serial(&self) -> Self {
        Self { threads: Some(1), budget: self.budget.clone(), progress: Progress::hidden() }
    }

    /// Asked only when there is work for several, because asking takes as long as a small fit.
    fn threads(&self) -> usize {
        static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        self.threads.unwrap_or_else(|| *CORES)
    }

    /// A new, empty store that draws on the budget.
    pub fn store(&self) -> Arc<Store> {
        Arc::new(Store::new(self.budget.clone()))
    }
}
