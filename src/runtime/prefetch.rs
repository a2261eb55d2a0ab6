//! Asking for memory ahead of its use. That has no other effect, and none on most kinds of processor.

pub const CACHE_LINE: usize = 64;
/// A busy machine takes as long to fetch one entry of a table as to use so many that it has fetched.
pub const LOOKUPS_AHEAD: usize = 64;

/// Starts to bring `values` into the cache.
#[inline(always)]
pub fn prefetch<T>(values: &[T]) {
    for offset in (0..size_of_val(values)).step_by(CACHE_LINE) {
        prefetch_line(values.as_ptr().wrapping_byte_add(offset));
    }
}

/// Each of `places` in turn, while the entries of `table` at later ones are being fetched.
#[inline(always)]
pub fn foreseen<'a, T>(places: &'a [u32], table: &[T]) -> impl Iterator<Item = usize> + use<'a, T> {
    let table = table.as_ptr();
    let fetch = move |&place: &u32| prefetch_line(table.wrapping_add(place as usize));
    places.iter().take(LOOKUPS_AHEAD).for_each(fetch);
    places.iter().enumerate().map(move |(index, &place)| {
        places.get(index + LOOKUPS_AHEAD).inspect(|later| fetch(later));
        place as usize
    })
}

/// Any address will do, as nothing is read from it.
#[inline(always)]
fn prefetch_line<T>(_address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
    if let Some(simd) = pulp::core_arch::x86::Sse::try_new() {
        simd._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_comes_once_and_in_order_even_beyond_the_table() {
        for count in [0, 1, LOOKUPS_AHEAD, 3 * LOOKUPS_AHEAD + 1] {
            let places = Vec::from_fn(count, |index| u32::MAX - index as u32);
            assert!(foreseen(&places, &[0.0]).eq(places.iter().map(|&place| place as usize)));
        }
    }
}
