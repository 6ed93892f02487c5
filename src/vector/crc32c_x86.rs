//! CRC-32C in three streams at once, at any length.
//!
//! The instruction takes three cycles, and can start one each cycle. The `crc32c` crate uses that
//! only from 768 bytes on, which most batches of a real cluster never reach.

use std::arch::x86_64::{
    __m128i, _mm_clmulepi64_si128, _mm_crc32_u8, _mm_crc32_u64, _mm_cvtsi64_si128,
    _mm_cvtsi128_si64, _mm_xor_si128,
};

use super::prefetch;

const POLYNOMIAL: u32 = 0x82f6_3b78;
const MOST_WORDS_OF_A_STREAM: usize = 32;

/// Multiplying by entry n, and then reducing, is like appending n words of zeros. It is x to the
/// power of 64 n - 33.
const SHIFTS: [u32; 2 * MOST_WORDS_OF_A_STREAM + 1] = {
    let mut shifts = [0; 2 * MOST_WORDS_OF_A_STREAM + 1];
    let mut power = 1 << 31;
    let mut exponent = 0;
    while (exponent + 33) / 64 < shifts.len() {
        if (exponent + 33) % 64 == 0 {
            shifts[(exponent + 33) / 64] = power;
        }
        power = (power >> 1) ^ (POLYNOMIAL * (power & 1));
        exponent += 1;
    }
    shifts
};

#[inline]
#[target_feature(enable = "pclmulqdq")]
fn shifted(state: u64, words: usize) -> __m128i {
    _mm_clmulepi64_si128::<0>(
        _mm_cvtsi64_si128(state as i64),
        _mm_cvtsi64_si128(SHIFTS[words].into()),
    )
}

#[target_feature(enable = "sse4.2,pclmulqdq")]
pub(super) fn append(crc: u32, bytes: &[u8]) -> u32 {
    let Some(head) = bytes.first_chunk::<16>() else {
        return !bytes
            .iter()
            .fold(!crc, |state, byte| _mm_crc32_u8(state, *byte));
    };
    // Zeros in front change nothing while the state is zero. They make whole words of the rest,
    // with no branch.
    let padding = bytes.len().wrapping_neg() % 8;
    let head = (u128::from_le_bytes(*head) ^ u128::from(!crc)) << (8 * padding);
    let mut state = _mm_crc32_u64(_mm_crc32_u64(0, head as u64), (head >> 64) as u64);
    let step = |state, word: &[u8; 8]| _mm_crc32_u64(state, u64::from_le_bytes(*word));
    let mut words = bytes[16 - padding..].as_chunks::<8>().0;
    while words.len() >= 3 {
        let len = (words.len() / 3).min(MOST_WORDS_OF_A_STREAM);
        let ahead = words
            .as_ptr()
            .cast::<u8>()
            .wrapping_add(prefetch::NEAR_BYTES);
        let mut second = 0;
        let mut third = 0;
        for (number, ((a, b), c)) in words[..len]
            .iter()
            .zip(&words[len..2 * len])
            .zip(&words[2 * len..3 * len])
            .enumerate()
        {
            prefetch::line_at(ahead.wrapping_add(32 * number));
            state = step(state, a);
            second = step(second, b);
            third = step(third, c);
        }
        let product = _mm_xor_si128(shifted(state, 2 * len), shifted(second, len));
        state = _mm_crc32_u64(0, _mm_cvtsi128_si64(product) as u64) ^ third;
        words = &words[3 * len..];
    }
    !(words.iter().fold(state, step) as u32)
}
