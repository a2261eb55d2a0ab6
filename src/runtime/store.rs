//! Keeps bytes in memory while the budget lasts, and after that in a temporary file that has no name,
//! so that no exit can leave it behind.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use bytes::{Bytes, BytesMut};

use anyhow::{Context, anyhow};

use super::huge_pages::{HUGE_PAGE, ask_for_huge_pages};
use crate::diagnostic::{Error, Result};

const WORD: usize = size_of::<u64>();

/// How many bytes all stores together may keep in memory, and how many they do.
pub(super) struct Budget {
    limit: OnceLock<u64>,
    used: AtomicU64,
}

impl Budget {
    pub(super) fn new(limit: Option<u64>) -> Self {
        Self { limit: limit.map_or_else(OnceLock::new, OnceLock::from), used: AtomicU64::new(0) }
    }

    fn reserve(&self, bytes: u64) -> bool {
        // Small runs never ask the system, which takes longer than they do.
        const ALWAYS_AVAILABLE: u64 = 8 << 20;
        let fits = |total: u64| {
            if self.limit.get().is_none() && total <= ALWAYS_AVAILABLE {
                return true;
            }
            let limit = self.limit.get_or_init(|| usable_memory() / 2);
            // A quarter of the budget is left for buffers and matrices.
            total <= limit / 4 * 3
        };
        self.used.try_update(Relaxed, Relaxed, |used| fits(used + bytes).then_some(used + bytes)).is_ok()
    }
}

/// The least of the machine's memory, the container's limit and the process's own limits.
fn usable_memory() -> u64 {
    let mut limits = Vec::new();
    if let (Ok(mut system), Ok(pid)) = (sysinfo::System::new(), sysinfo::get_current_pid()) {
        system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
        let this_process = sysinfo::ProcessesToUpdate::Some(&[pid]);
        system.refresh_processes_specifics(this_process, false, sysinfo::ProcessRefreshKind::nothing());
        let groups = [system.cgroup_limits(), system.process(pid).and_then(|process| process.cgroup_limits())];
        limits.extend(groups.map(|group| Some(group?.total_memory)));
        limits.push(Some(system.total_memory()));
    }
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Resource, getrlimit};
        limits.extend([Resource::As, Resource::Data].map(|resource| getrlimit(resource).current));
    }
    limits.into_iter().flatten().filter(|&limit| limit > 0).min().unwrap_or(u64::MAX)
}

/// Things that are freed together. Their memory returns to the budget when the last is dropped.
pub struct Store {
    budget: Arc<Budget>,
    reserved: AtomicU64,
    file: OnceLock<io::Result<File>>,
    file_length: AtomicU64,
}

impl Store {
    pub(super) fn new(budget: Arc<Budget>) -> Self {
        Self { budget, reserved: AtomicU64::new(0), file: OnceLock::new(), file_length: AtomicU64::new(0) }
    }

    fn reserve(&self, bytes: usize) -> bool {
        let granted = self.budget.reserve(bytes as u64);
        if granted {
            self.reserved.fetch_add(bytes as u64, Relaxed);
        }
        granted
    }

    fn with_file(&self, act: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
        let outcome = match self.file.get_or_init(tempfile::tempfile) {
            Ok(file) => act(file).map_err(anyhow::Error::new),
            Err(error) => Err(anyhow!("{error}")),
        };
        outcome
            .with_context(|| format!("cannot spill rows to a temporary file in {}", std::env::temp_dir().display()))
            .map_err(|error| {
                Error::from(error).help("free some space there, point TMPDIR at a larger disk, or raise --memory")
            })
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(*self.reserved.get_mut(), Relaxed);
    }
}

/// One thread's way into a [`Store`]. It fills large slabs, because many small allocations cost a page
/// fault for every 4 KiB.
#[derive(Default)]
pub struct StoreWriter {
    slab: BytesMut,
    total: usize,
}

impl StoreWriter {
    /// Copies `bytes` into `store`. It fails only if they must be spilled and cannot be.
    pub fn put(&mut self, store: &Arc<Store>, bytes: &[u8]) -> Result<Stored> {
        let length = bytes.len();
        let padded = length.next_multiple_of(WORD);
        let residence = if self.slab.capacity() >= padded || self.open_slab(store, padded) {
            self.slab.extend_from_slice(bytes);
            self.slab.resize(padded, 0);
            self.total += padded;
            Residence::Memory(self.slab.split().freeze())
        } else {
            let offset = store.file_length.fetch_add(length as u64, Relaxed);
            store.with_file(|file| positioned::write(file, bytes, offset))?;
            Residence::File(offset)
        };
        Ok(Stored { store: store.clone(), residence, length })
    }

    /// Starts a slab of at least `least` bytes, and says whether the budget allowed it.
    fn open_slab(&mut self, store: &Store, least: usize) -> bool {
        let (size, alignment) = match self.total {
            0..HUGE_PAGE => (least, WORD),
            total => {
                let size = (total / 4).clamp(HUGE_PAGE, 8 * HUGE_PAGE).max(4 * least);
                (size.next_multiple_of(HUGE_PAGE), HUGE_PAGE)
            }
        };
        if !store.reserve(size) {
            return false;
        }
        self.slab = BytesMut::with_capacity(size + alignment);
        let skipped = self.slab.as_ptr().align_offset(alignment);
        // Splitting, unlike writing and advancing, leaves the skipped pages untouched.
        self.slab = self.slab.split_off(skipped);
        drop(self.slab.split_off(size));
        ask_for_huge_pages(self.slab.spare_capacity_mut());
        true
    }
}

/// Bytes in a [`Store`], aligned for any number type.
#[derive(Clone)]
pub struct Stored {
    store: Arc<Store>,
    residence: Residence,
    length: usize,
}

#[derive(Clone)]
enum Residence {
    Memory(Bytes),
    File(u64),
}

impl Stored {
    /// The bytes, by way of `buffer` if they were spilled.
    pub fn load<'a>(&'a self, buffer: &'a mut Vec<u64>) -> Result<&'a [u8]> {
        if let Residence::File(offset) = self.residence {
            buffer.resize(buffer.len().max(self.length.div_ceil(WORD)), 0);
            let bytes = &mut bytemuck::cast_slice_mut(buffer)[..self.length];
            self.store.with_file(|file| positioned::read(file, bytes, offset))?;
        }
        Ok(self.loaded(buffer))
    }

    /// The bytes again, after [`Self::load`] with the same `buffer`.
    pub fn loaded<'a>(&'a self, buffer: &'a [u64]) -> &'a [u8] {
        match &self.residence {
            // No bytes at all need not lie in a slab, and then only the buffer's address is aligned.
            Residence::Memory(bytes) if self.length > 0 => &bytes[..self.length],
            _ => &bytemuck::cast_slice(buffer)[..self.length],
        }
    }
}

#[cfg(unix)]
mod positioned {
    use std::{fs::File, io, os::unix::fs::FileExt};

    pub fn read(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        file.read_exact_at(bytes, offset)
    }

    pub fn write(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }
}

#[cfg(not(unix))]
mod positioned {
    use std::fs::File;
    use std::io::{self, Read, Seek, SeekFrom, Write};
    use std::sync::Mutex;

    static CURSOR: Mutex<()> = Mutex::new(());

    pub fn read(mut file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        let _held = CURSOR.lock();
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(bytes))
    }

    pub fn write(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        let _held = CURSOR.lock();
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.write_all(bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_bytes_are_aligned_even_as_the_first_that_a_thread_stores() {
        let store = Arc::new(Store::new(Arc::new(Budget::new(None))));
        let stored = StoreWriter::default().put(&store, &[]).unwrap();
        assert_eq!(bytemuck::try_cast_slice::<u8, u64>(stored.load(&mut Vec::new()).unwrap()), Ok(&[][..]));
    }

    #[test]
    fn bytes_come_back_from_slabs_and_from_the_file_and_the_budget_is_returned() {
        let budget = Arc::new(Budget::new(Some(12 << 20)));
        let store = Arc::new(Store::new(budget.clone()));
        let mut writer = StoreWriter::default();
        let blobs: Vec<Vec<u8>> = (0..60).map(|i| (0..250_001 + i).map(|j| (i * 7 + j) as u8).collect()).collect();
        let stored: Vec<_> = blobs.iter().map(|blob| writer.put(&store, blob).unwrap()).collect();
        assert!(
            matches!(stored[12].residence, Residence::Memory(_)) && matches!(stored[59].residence, Residence::File(_))
        );
        for (blob, stored) in blobs.iter().zip(&stored) {
            assert_eq!(stored.load(&mut Vec::new()).unwrap(), blob);
        }
        drop((stored, store));
        assert_eq!(budget.used.load(Relaxed), 0);
    }
}
