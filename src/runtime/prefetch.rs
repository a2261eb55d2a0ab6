//! Asking for memory ahead of its use.

/// Starts to bring `bytes` into the cache. It has no other effect, and none on most kinds of processor.
#[inline(always)]
pub fn prefetch(bytes: &[u8]) {
    const CACHE_LINE: usize = 64;
    for _line in bytes.chunks(CACHE_LINE) {
        #[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
        if let Some(simd) = pulp::core_arch::x86::Sse::try_new() {
            simd._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line.as_ptr().cast());
        }
    }
}
