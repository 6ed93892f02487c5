//! The loops that the benchmark shows to be worth writing by hand. Three are for one processor.
//! Each of those is chosen at run time, and has a library that gives the same result on any other.
//!
//! With the variable `KDUMP_PORTABLE_LOOPS` set, the libraries are always used. That is how the
//! benchmark measures what the loops are worth.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod crc32c_x86;
#[cfg(target_arch = "x86_64")]
mod finding_x86;
mod plain;
mod prefetch;
#[cfg(target_arch = "x86_64")]
mod quoting_x86;

pub use plain::{Special, as_text, put_plain, put_short_bytes};
pub use prefetch::prefetch_beyond;

/// Whether the processor has the instructions of all the loops.
#[cfg(target_arch = "x86_64")]
static USES_X86_LOOPS: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
    std::env::var_os("KDUMP_PORTABLE_LOOPS").is_none()
        && is_x86_feature_detected!("sse4.2")
        && is_x86_feature_detected!("pclmulqdq")
        && is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("popcnt")
});

/// The CRC-32C of what gave `crc`, followed by `bytes`.
#[inline(always)]
pub fn crc32c_append(crc: u32, bytes: &[u8]) -> u32 {
    #[cfg(target_arch = "x86_64")]
    if *USES_X86_LOOPS {
        // SAFETY: the processor has these instructions.
        return unsafe { crc32c_x86::append(crc, bytes) };
    }
    crc32c::crc32c_append(crc, bytes)
}

/// Whether a search minds the case of ASCII letters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    Exact,
    Ignored,
}

/// A place before which `needle` does not start, or `None` if it is nowhere. The caller searches
/// on from there. Without the loop for this processor, the caller searches everything.
#[inline]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn skip_to(bytes: &[u8], needle: &[u8], case: Case) -> Option<usize> {
    #[cfg(target_arch = "x86_64")]
    if *USES_X86_LOOPS && bytes.len() >= finding_x86::FEWEST_BYTES && !needle.is_empty() {
        let mask = match case {
            Case::Exact => u8::MAX,
            Case::Ignored => !(b'a' ^ b'A'),
        };
        // SAFETY: the processor has these instructions.
        return unsafe { finding_x86::find(bytes, needle, mask) };
    }
    Some(0)
}

/// Appends the bytes as a JSON string and gives true, if they are UTF-8. It reserves six times
/// their length.
#[inline]
pub fn put_json_string(out: &mut Vec<u8>, bytes: &[u8]) -> bool {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the processor has these instructions.
    if *USES_X86_LOOPS && unsafe { quoting_x86::put(out, bytes) } {
        return true;
    }
    put_json_string_anywhere(out, bytes)
}

fn put_json_string_anywhere(out: &mut Vec<u8>, bytes: &[u8]) -> bool {
    simdutf8::basic::from_utf8(bytes)
        .map(|text| json_escape_simd::escape_into(text, out))
        .is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checksum_is_the_same_on_any_processor() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise: Vec<u8> = std::iter::repeat_with(|| random.u8(..))
            .take(100_000)
            .collect();
        for len in (0..2500).chain([65_536, 99_991]) {
            let crc = random.u32(..);
            let bytes = &noise[len % 9..][..len];
            assert_eq!(
                crc32c_append(crc, bytes),
                crc32c::crc32c_append(crc, bytes),
                "{len} bytes"
            );
        }
    }

    #[test]
    fn a_search_skips_no_place_that_has_the_string() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |len| -> Vec<u8> { (0..len).map(|_| b"abAB"[random.usize(..4)]).collect() };
        for round in 0..20_000 {
            let bytes = text(round % 400);
            let needle = text(1 + round % 11);
            for case in [Case::Exact, Case::Ignored] {
                let first = bytes.windows(needle.len()).position(|window| match case {
                    Case::Exact => window == needle,
                    Case::Ignored => window.eq_ignore_ascii_case(&needle),
                });
                let found = skip_to(&bytes, &needle, case);
                assert!(found == first || found == Some(0), "round {round}");
            }
        }
    }

    #[test]
    fn a_json_string_is_the_same_on_any_processor() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet: [&[u8]; 10] = [
            b"\"",
            b"\\",
            b"a",
            b" ",
            b"\x7f",
            "é".as_bytes(),
            b"\n",
            b"\x1f",
            b"\xff",
            b"\0",
        ];
        for round in 0..20_000 {
            let kinds = 1 + round % alphabet.len();
            let mut letter = |place: usize| {
                if place.is_multiple_of(1 + round % 7) {
                    alphabet[random.usize(..kinds)]
                } else {
                    b"x"
                }
            };
            let bytes: Vec<u8> = (0..round / 100).flat_map(&mut letter).copied().collect();
            let expected = str::from_utf8(&bytes)
                .ok()
                .map(|text| serde_json::to_vec(text).unwrap());
            for put in [put_json_string, put_json_string_anywhere] {
                let mut out = b"kept".to_vec();
                assert_eq!(put(&mut out, &bytes), expected.is_some());
                assert_eq!(
                    out,
                    [b"kept", expected.as_deref().unwrap_or_default()].concat()
                );
            }
        }
    }
}
