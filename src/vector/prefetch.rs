//! Asking for memory before it is read. A log is read straight on, but the processor's own
//! prefetching stops at the end of each page, and rests while a batch is worked on.

/// How far ahead a loop asks if it does little with each byte.
#[cfg(target_arch = "x86_64")]
pub(super) const NEAR_BYTES: usize = 3072;
const CACHE_LINE_BYTES: usize = 64;

/// Asks for the cache line at this address, which need not be valid.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(super) fn line_at(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unused_unsafe, reason = "older compilers ask for it")]
    // SAFETY: a prefetch reads nothing, and never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast())
    };
}

/// Asks for the `len` bytes that lie `distance` bytes after the start of `bytes`, in it or beyond.
#[inline(always)]
pub fn prefetch_beyond(bytes: &[u8], distance: usize, len: usize) {
    let start = bytes.as_ptr().wrapping_add(distance);
    for line in 0..len.div_ceil(CACHE_LINE_BYTES) {
        line_at(start.wrapping_add(line * CACHE_LINE_BYTES));
    }
}
