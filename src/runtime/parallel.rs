//! The one way csvreg uses threads: tasks start in order, run anywhere, and are merged in order,
//! so that the number of threads never changes a result.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst, fence};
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
        let next = Mutex::new(next);
        let states = Mutex::new(Vec::new());
        // So many outcomes at most are held in memory while an earlier task is slow.
        let slots = Vec::from_fn(2 * threads + 2, |_| Mutex::new(None));
        let worker = |schedule: &Schedule| {
            let mut state = new_state();
            let mut task = None;
            while let Some(slot) = schedule.start(&mut || {
                task = lock(&next)(&mut state).transpose();
                matches!(task, Some(Ok(_)))
            }) && let Some(task) = task.take()
            {
                let outcome = task.and_then(|task| work(&mut state, task));
                *lock(&slots[slot]) = Some(outcome);
                schedule.finish(slot);
            }
            lock(&states).push(state);
        };
        let mut merge_slot = |slot: usize| merge(lock(&slots[slot]).take().expect("its task has finished")?);
        Schedule::run(threads, slots.len(), &worker, &mut merge_slot)?;
        Ok(states.into_inner().unwrap_or_else(PoisonError::into_inner))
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

type MergeSlot<'a> = &'a mut (dyn FnMut(usize) -> Result<()> + Send);

/// Whose turn it is. Outcomes wait in a ring of slots that it knows only by number, so it is compiled just once.
struct Schedule<'a> {
    /// `None` once there is no more to start.
    started: Mutex<Option<usize>>,
    merged: AtomicUsize,
    is_ready: Vec<AtomicBool>,
    sink: Mutex<Result<MergeSlot<'a>>>,
    has_failed: AtomicBool,
}

impl<'a> Schedule<'a> {
    fn run(threads: usize, slots: usize, worker: &(dyn Fn(&Schedule) + Sync), merge: MergeSlot<'a>) -> Result<()> {
        let schedule = Self {
            started: Mutex::new(Some(0)),
            merged: AtomicUsize::new(0),
            is_ready: Vec::from_fn(slots, |_| AtomicBool::new(false)),
            sink: Mutex::new(Ok(merge)),
            has_failed: AtomicBool::new(false),
        };
        std::thread::scope(|scope| {
            for _ in 1..threads {
                // A thread that the system refuses only makes the run slower.
                let _ = std::thread::Builder::new().spawn_scoped(scope, || worker(&schedule));
            }
            worker(&schedule);
        });
        schedule.merge_ready();
        schedule.sink.into_inner().unwrap_or_else(PoisonError::into_inner).map(drop)
    }

    /// Waits for a free slot, and returns it once `take` has taken a task and said whether others may follow.
    fn start(&self, take: &mut dyn FnMut() -> bool) -> Option<usize> {
        let mut started = lock(&self.started);
        let index = (*started)?;
        wait_until(|| index < self.merged.load(SeqCst) + self.is_ready.len());
        if self.has_failed.load(SeqCst) {
            return None;
        }
        *started = take().then_some(index + 1);
        Some(index % self.is_ready.len())
    }

    fn finish(&self, slot: usize) {
        self.is_ready[slot].store(true, SeqCst);
        self.merge_ready();
    }

    fn merge_ready(&self) {
        let next_slot = || self.merged.load(SeqCst) % self.is_ready.len();
        // Whoever holds the sink looks again after letting go, so no outcome is left behind. The fence orders that.
        let is_due = || {
            fence(SeqCst);
            self.is_ready[next_slot()].load(SeqCst)
        };
        while is_due() {
            let Ok(mut sink) = self.sink.try_lock() else { return };
            let slot = next_slot();
            if !self.is_ready[slot].swap(false, SeqCst) {
                continue;
            }
            if let Ok(merge) = &mut *sink
                && let Err(error) = merge(slot)
            {
                *sink = Err(error);
                self.has_failed.store(true, SeqCst);
            }
            self.merged.fetch_add(1, SeqCst);
        }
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
