//! What a thread has already worked out about the text of a cell.

use std::ops::Range;

use foldhash::HashMap;

/// Past this many cells, or this length, the work is done again each time.
const MOST_CELLS: usize = 1 << 18;
const LONGEST: usize = 256;

/// Short text is its own key, which spares following a pointer for every cell.
pub struct Memo<T> {
    short: HashMap<(u64, u64), T>,
    long: HashMap<Box<[u8]>, T>,
}

impl<T> Memo<T> {
    pub fn new() -> Self {
        Self { short: HashMap::default(), long: HashMap::default() }
    }

    #[inline(always)]
    pub fn get(&self, bytes: &[u8], span: Range<usize>) -> Option<&T> {
        match key(bytes, &span) {
            Some(key) => self.short.get(&key),
            None => self.long.get(&bytes[span]),
        }
    }

    pub fn insert(&mut self, bytes: &[u8], span: Range<usize>, value: T) {
        match key(bytes, &span) {
            _ if self.short.len() + self.long.len() >= MOST_CELLS || span.len() > LONGEST => None,
            Some(key) => self.short.insert(key, value),
            None => self.long.insert(bytes[span].into(), value),
        };
    }
}

/// Up to 15 bytes, and their count in the last.
#[inline(always)]
fn key(bytes: &[u8], span: &Range<usize>) -> Option<(u64, u64)> {
    let following = u128::from_le_bytes(*bytes[span.start..].first_chunk().filter(|_| span.len() < 16)?);
    let key = following & ((1 << (8 * span.len())) - 1) | (span.len() as u128) << 120;
    Some((key as u64, (key >> 64) as u64))
}
