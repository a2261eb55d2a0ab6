//! What a thread has already worked out about the text of a cell.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::runtime::prefetch;

/// Past this many cells, or this length, the work is done again each time.
const MOST_CELLS: usize = 1 << 18;
const LONGEST: usize = 256;
/// So many entries stay in cache while text streams by.
const MOST_CACHED: usize = 1 << 11;

/// Short text is its own key, which spares following a pointer for every cell.
type Key = (u64, u64);

pub struct Memo<T> {
    short: HashTable<(Key, T)>,
    hasher: RandomState,
    long: HashMap<Box<[u8]>, T>,
}

impl<T> Memo<T> {
    pub fn new() -> Self {
        Self { short: HashTable::new(), hasher: RandomState::default(), long: HashMap::default() }
    }

    /// Whether [`Self::prefetch`] saves more time than it takes.
    pub fn outgrows_cache(&self) -> bool {
        self.short.len() > MOST_CACHED
    }

    /// Starts to fetch the entry that [`Self::get`] is likely to need.
    #[inline(always)]
    pub fn prefetch(&self, bytes: &[u8], span: Range<usize>) {
        if let Some(key) = key(bytes, &span)
            && let Some(entry) = self.short.iter_hash(self.hasher.hash_one(key)).next()
        {
            prefetch(std::slice::from_ref(entry));
        }
    }

    #[inline(always)]
    pub fn get(&self, bytes: &[u8], span: Range<usize>) -> Option<&T> {
        let Some(key) = key(bytes, &span) else { return self.long.get(&bytes[span]) };
        let (_, value) = self.short.find(self.hasher.hash_one(key), |entry| entry.0 == key)?;
        Some(value)
    }

    /// For text that it does not have yet.
    pub fn insert(&mut self, bytes: &[u8], span: Range<usize>, value: T) {
        if self.short.len() + self.long.len() >= MOST_CELLS || span.len() > LONGEST {
            return;
        }
        let hash = |key: Key| self.hasher.hash_one(key);
        if let Some(key) = key(bytes, &span) {
            self.short.insert_unique(hash(key), (key, value), |entry| hash(entry.0));
        } else {
            self.long.insert(bytes[span].into(), value);
        }
    }
}

/// Up to 15 bytes, and their count in the last.
#[inline(always)]
fn key(bytes: &[u8], span: &Range<usize>) -> Option<Key> {
    let following = u128::from_le_bytes(*bytes[span.start..].first_chunk().filter(|_| span.len() < 16)?);
    let key = following & ((1 << (8 * span.len())) - 1) | (span.len() as u128) << 120;
    Some((key as u64, (key >> 64) as u64))
}
