//! Huge pages, which make fresh memory three times faster to fill, and large tables quicker to look up in.

use std::mem::MaybeUninit;

pub(super) const HUGE_PAGE: usize = 2 << 20;

/// Collects a table that will be read in no order.
pub fn lookup_table<T>(values: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut table = Vec::with_capacity(values.len());
    ask_for_huge_pages(table.spare_capacity_mut());
    table.extend(values);
    table
}

/// For the whole huge pages within `memory`. A refusal only loses time.
#[cfg(target_os = "linux")]
pub(super) fn ask_for_huge_pages<T>(memory: &mut [MaybeUninit<T>]) {
    use rustix::mm::{Advice, madvise};
    let start = memory.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let length = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range lies within an exclusive borrow, and this advice never changes its contents.
        let _ = unsafe { madvise(start.wrapping_add(skipped).cast(), length, Advice::LinuxHugepage) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn ask_for_huge_pages<T>(_: &mut [MaybeUninit<T>]) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_of_any_length_holds_its_values() {
        for length in [0, 1, HUGE_PAGE as u32 / 4, HUGE_PAGE as u32 + 3] {
            assert!(lookup_table(0..length).into_iter().eq(0..length));
        }
    }
}
