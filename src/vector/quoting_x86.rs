//! JSON strings for text that is full of quotes, as a value that is itself JSON is.
//!
//! A general escaper starts anew after each quote. This spreads eight bytes out at a time with one
//! shuffle, which also puts the backslashes in.

use std::arch::x86_64::{
    __m128i, _mm_cmpeq_epi8, _mm_loadu_si128, _mm_min_epu8, _mm_movemask_epi8, _mm_or_si128,
    _mm_set_epi64x, _mm_set1_epi8, _mm_setzero_si128, _mm_shuffle_epi8, _mm_storeu_si128,
    _mm_unpackhi_epi64, _mm_unpacklo_epi64,
};

/// For each set of bytes that need a backslash, where each byte of the output comes from. Place 8
/// has a backslash.
static SPREADS: [[u8; 16]; 256] = {
    let mut spreads = [[8; 16]; 256];
    let mut set = 0;
    while set < 256 {
        let mut from = 0;
        let mut to = 0;
        while from < 8 {
            to += set >> from & 1;
            spreads[set][to] = from as u8;
            from += 1;
            to += 1;
        }
        set += 1;
    }
    spreads
};

/// Appends the bytes in quotes and gives true, unless they are fewer than eight, or have a control
/// character, or are not UTF-8.
#[target_feature(enable = "avx2,popcnt")]
pub(super) fn put(out: &mut Vec<u8>, bytes: &[u8]) -> bool {
    let (Some(first), Some(last)) = (bytes.first_chunk::<8>(), bytes.last_chunk::<8>()) else {
        return false;
    };
    out.reserve(2 * bytes.len() + 64);
    let room = out.spare_capacity_mut();
    let backslashes = _mm_set1_epi8(b'\\' as i8);
    room[0].write(b'"');
    let start = room.as_mut_ptr();
    // The least byte in each lane shows a control character, and the bits of all show UTF-8.
    let mut least = _mm_set1_epi8(-1);
    let mut all = _mm_setzero_si128();
    let mut len = 1;
    // Each half of a block may begin with some bytes that were written before, and are now written
    // again.
    let mut write = |block: __m128i, repeated: [usize; 2]| {
        least = _mm_min_epu8(least, block);
        all = _mm_or_si128(all, block);
        let escaped = _mm_or_si128(
            _mm_cmpeq_epi8(block, _mm_set1_epi8(b'"' as i8)),
            _mm_cmpeq_epi8(block, backslashes),
        );
        let sets = (_mm_movemask_epi8(escaped) as u16).to_le_bytes();
        let halves = [
            _mm_unpacklo_epi64(block, backslashes),
            _mm_unpackhi_epi64(block, backslashes),
        ];
        for ((half, set), repeated) in halves.into_iter().zip(sets).zip(repeated) {
            let back = repeated + (u32::from(set) & ((1 << repeated) - 1)).count_ones() as usize;
            // Should a mapped file change between two looks at a byte, the text is wrong but stays
            // in its room.
            len = if repeated == 0 {
                len
            } else {
                usize::saturating_sub(len, back)
            };
            // SAFETY: each byte so far has made at most two, so 16 more fit in what was reserved.
            unsafe {
                let spread = _mm_loadu_si128(SPREADS[usize::from(set)].as_ptr().cast());
                _mm_storeu_si128(start.add(len).cast(), _mm_shuffle_epi8(half, spread));
            }
            len += 8 + set.count_ones() as usize;
        }
    };
    let pair = |low: &[u8; 8], high: &[u8; 8]| {
        _mm_set_epi64x(i64::from_le_bytes(*high), i64::from_le_bytes(*low))
    };
    let (blocks, rest) = bytes.as_chunks::<16>();
    for block in blocks {
        // SAFETY: a block has 16 bytes.
        write(unsafe { _mm_loadu_si128(block.as_ptr().cast()) }, [0, 0]);
    }
    match (
        rest.first_chunk(),
        blocks.last().and_then(|block| block.last_chunk()),
    ) {
        (Some(low), _) => write(pair(low, last), [0, 16 - rest.len()]),
        (None, low) => write(pair(low.unwrap_or(first), last), [8, 8 - rest.len()]),
    }
    let has_control = _mm_movemask_epi8(_mm_cmpeq_epi8(
        _mm_min_epu8(least, _mm_set1_epi8(0x1f)),
        least,
    )) != 0;
    if has_control || (_mm_movemask_epi8(all) != 0 && simdutf8::basic::from_utf8(bytes).is_err()) {
        return false;
    }
    // SAFETY: the stores have filled the room up to `len`.
    unsafe { out.set_len(out.len() + len) };
    out.push(b'"');
    true
}
