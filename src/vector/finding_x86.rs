//! A search for a short string, in which the case of ASCII letters may be ignored.
//!
//! `memchr` tests two bytes of the string at each place, and chooses them by how rare they are in
//! English text. In JSON, where the same names recur in each record, that stops it at each record.
//! This tests four bytes, spread over the string, at 64 places in each step.

use std::arch::x86_64::{
    __m256i, _mm256_and_si256, _mm256_cmpeq_epi8, _mm256_loadu_si256, _mm256_movemask_epi8,
    _mm256_or_si256, _mm256_set1_epi8, _mm256_setzero_si256, _mm256_xor_si256,
};

use super::prefetch;

/// In fewer bytes, the loop gains nothing.
pub(super) const FEWEST_BYTES: usize = 96;
const VECTOR_BYTES: usize = 32;
const STEP_BYTES: usize = 2 * VECTOR_BYTES;

/// The first place at which the bytes equal `needle` in the bits of `mask`.
#[target_feature(enable = "avx2")]
pub(super) fn find(bytes: &[u8], needle: &[u8], mask: u8) -> Option<usize> {
    let last = needle.len().checked_sub(1)?;
    let places = bytes.len().checked_sub(last)?;
    let is_at = |place: usize| {
        let mut pairs = bytes[place..].iter().zip(needle);
        pairs.all(|(byte, wanted)| (byte ^ wanted) & mask == 0)
    };
    if places < STEP_BYTES {
        return (0..places).find(|place| is_at(*place));
    }
    let probes = [0, last / 3, 2 * last / 3, last];
    let wanted = probes.map(|probe| _mm256_set1_epi8(needle[probe] as i8));
    let masks = _mm256_set1_epi8(mask as i8);
    // A bit for each of 32 places at which all four probes agree.
    let candidates = |start: usize| {
        debug_assert!(start + VECTOR_BYTES <= places);
        let mut differences = _mm256_setzero_si256();
        for (probe, wanted) in probes.into_iter().zip(wanted) {
            // SAFETY: no probe is above `last`, and `places + last` is the length of the bytes.
            let found =
                unsafe { _mm256_loadu_si256(bytes.as_ptr().add(start + probe).cast::<__m256i>()) };
            differences = _mm256_or_si256(differences, _mm256_xor_si256(found, wanted));
        }
        let equal = _mm256_cmpeq_epi8(_mm256_and_si256(differences, masks), _mm256_setzero_si256());
        u64::from(_mm256_movemask_epi8(equal) as u32)
    };

    let mut next = 0;
    while next < places {
        // The last step overlaps the one before it.
        let start = next.min(places - STEP_BYTES);
        prefetch::line_at(bytes.as_ptr().wrapping_add(start + prefetch::NEAR_BYTES));
        let mut set = candidates(start) | candidates(start + VECTOR_BYTES) << VECTOR_BYTES;
        while set != 0 {
            let place = start + set.trailing_zeros() as usize;
            if is_at(place) {
                return Some(place);
            }
            set &= set - 1;
        }
        next += STEP_BYTES;
    }
    None
}
