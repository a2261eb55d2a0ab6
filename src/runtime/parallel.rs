//! The one way csvreg uses threads: tasks start in order, run anywhere, and are merged in order,
//! so that the number of threads never changes a result.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::Runtime;
use crate::diagnostic::Result;

/// How often a waiting thread yields before it sleeps.
const SPINS: u64 = 500;
/// Each sleep is longer than the last, up to this.
const LONGEST_SLEEP_MICROS: u64 = 500;

impl Runtime {
    /// Runs `work` on each task that `next` hands out and gives the outcomes to `merge` in that order.
    /// Each thread has a state of its own; they are returned. The earliest error wins.
    pub fn pipeline<State: Send, Task, Outcome: Send>(
        &self,
        most_threads: usize,
        new_state: impl Fn() -> State + Sync,
        mut next: impl FnMut(&mut State) -> Result<Option<Task>> + Send,
        work: impl Fn(&mut State, Task) -> Result<Outcome> + Sync,
        mut merge: impl FnMut(Outcome) -> Result<()> + Send,
    ) -> Result<Vec<State>> {
        let threads = if most_threads <= 1 { 1 } else { self.threads().min(most_threads) };
        if threads <= 1 {
            let mut state = new_state();
            while let Some(task) = next(&mut state)? {
                merge(work(&mut state, task)?)?;
            }
            return Ok(vec![state]);
        }
        let source = Mutex::new((0, next));
        let sink = Mutex::new(Ok(merge));
        let waiting = Mutex::new(BTreeMap::new());
        let merged = AtomicUsize::new(0);
        let finished = AtomicBool::new(false);
        let failed = AtomicBool::new(false);
        let merge_ready = || {
            // Whoever holds the sink looks again after letting go, so no outcome is left behind.
            let is_ready = || lock(&waiting).contains_key(&merged.load(Ordering::SeqCst));
            while is_ready() {
                let Ok(mut sink) = sink.try_lock() else { return };
                let Some(outcome) = lock(&waiting).remove(&merged.load(Ordering::SeqCst)) else { continue };
                if let Ok(merge) = &mut *sink
                    && let Err(error) = Result::and_then(outcome, merge)
                {
                    *sink = Err(error);
                    failed.store(true, Ordering::SeqCst);
                }
                merged.fetch_add(1, Ordering::SeqCst);
            }
        };
        let worker = || {
            let mut state = new_state();
            loop {
                let mut source = lock(&source);
                // Bounds the outcomes held in memory while an earlier task is slow.
                wait_until(|| source.0 < merged.load(Ordering::SeqCst) + 2 * threads + 2);
                if finished.load(Ordering::SeqCst) || failed.load(Ordering::SeqCst) {
                    return state;
                }
                let (started, next) = &mut *source;
                let index = *started;
                let task = next(&mut state);
                *started += 1;
                finished.store(!matches!(task, Ok(Some(_))), Ordering::SeqCst);
                drop(source);
                let Some(task) = task.transpose() else { return state };
                let outcome = task.and_then(|task| work(&mut state, task));
                lock(&waiting).insert(index, outcome);
                merge_ready();
            }
        };
        let states = std::thread::scope(|scope| {
            // A thread that the system refuses only makes the run slower.
            let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, worker).ok();
            let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
            let mut states = vec![worker()];
            for helper in helpers {
                states.push(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            states
        });
        merge_ready();
        sink.into_inner().unwrap_or_else(PoisonError::into_inner).map(|_| states)
    }

    /// [`Self::pipeline`] over the tasks `0..count`.
    pub fn each<State: Default + Send, Outcome: Send>(
        &self,
        count: usize,
        work: impl Fn(&mut State, usize) -> Result<Outcome> + Sync,
        merge: impl FnMut(Outcome) -> Result<()> + Send,
    ) -> Result<()> {
        let mut tasks = 0..count;
        self.pipeline(count, State::default, |_| Ok(tasks.next()), work, merge).map(drop)
    }
}

/// Locks are held for microseconds, less than it takes to wake a sleeping thread, so try for a while first.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    for _ in 0..SPINS {
        if let Ok(guard) = mutex.try_lock() {
            return guard;
        }
        std::thread::yield_now();
    }
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wait_until(ready: impl Fn() -> bool) {
    for attempt in 0_u64.. {
        match attempt {
            _ if ready() => return,
            0..SPINS => std::thread::yield_now(),
            _ => std::thread::sleep(Duration::from_micros((attempt / 4).min(LONGEST_SLEEP_MICROS))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Error;
    use crate::runtime::Progress;

    #[test]
    fn outcomes_are_merged_in_order_up_to_the_earliest_error() {
        let mut seen = Vec::new();
        let work = |_: &mut (), task: usize| {
            std::thread::sleep(Duration::from_micros(task as u64 * 37 % 100));
            if task >= 150 { Err(Error::data(task.to_string())) } else { Ok(task) }
        };
        let outcome = Runtime::new(Some(5), None, Progress::hidden()).each(200, work, |task| {
            seen.push(task);
            Ok(())
        });
        assert_eq!(outcome.unwrap_err().to_string(), "150");
        assert_eq!(seen, (0..150).collect::<Vec<_>>());
    }
}
