//! Short texts, tested and copied a word at a time. Keys and most fields have a few bytes, and a
//! call into a library costs more than all the work on them.

use std::mem::MaybeUninit;

/// From this length on, the libraries' own loops are faster.
const LONG_BYTES: usize = 64;
const ONES: u64 = u64::from_ne_bytes([1; 8]);
const HIGH_BITS: u64 = 0x80 * ONES;

/// The bytes that keep a text from being copied as it is.
#[derive(Clone, Copy, Debug)]
pub enum Special {
    None,
    BeyondAscii,
    /// A quote, a backslash or a control character.
    EscapedInJson,
}

impl Special {
    /// A word with some byte's high bit set if one of these eight bytes is special.
    #[inline(always)]
    fn marks(self, word: u64) -> u64 {
        // Subtracting from a smaller byte borrows, and that sets a high bit which was clear.
        let below = |word: u64, limit: u8| word.wrapping_sub(u64::from(limit) * ONES) & !word;
        let equal = |byte: u8| below(word ^ (u64::from(byte) * ONES), 1);
        match self {
            Self::None => 0,
            Self::BeyondAscii => word,
            Self::EscapedInJson => below(word, b' ') | equal(b'"') | equal(b'\\'),
        }
    }

    /// The same for a block of 1, 4, 8, 16 or 32 bytes.
    #[inline(always)]
    fn marks_in<const N: usize>(self, block: &[u8; N]) -> u64 {
        if N < 8 {
            let mut word = [b'a'; 8];
            word[..N].copy_from_slice(block);
            return self.marks(u64::from_ne_bytes(word));
        }
        let mut marks = 0;
        for word in block.as_chunks().0 {
            marks |= self.marks(u64::from_ne_bytes(*word));
        }
        marks
    }

    /// Copies at least `N` bytes in blocks of `N`, the last of which overlaps the one before.
    #[inline(always)]
    fn copy_in_blocks<const N: usize>(self, bytes: &[u8], room: &mut [MaybeUninit<u8>]) -> u64 {
        let mut marks = 0;
        for (block, place) in bytes.as_chunks::<N>().0.iter().zip(room.as_chunks_mut().0) {
            marks |= self.marks_in(block);
            *place = block.map(MaybeUninit::new);
        }
        if let (Some(block), Some(place)) = (bytes.last_chunk::<N>(), room.last_chunk_mut()) {
            marks |= self.marks_in(block);
            *place = block.map(MaybeUninit::new);
        }
        marks
    }

    /// The same for `N` to twice `N` bytes, with no loop.
    #[inline(always)]
    fn copy_both_ends<const N: usize>(self, bytes: &[u8], room: &mut [MaybeUninit<u8>]) -> u64 {
        let last = bytes.len() - N;
        self.copy_in_blocks::<N>(&bytes[..N], &mut room[..N])
            | self.copy_in_blocks::<N>(&bytes[last..][..N], &mut room[last..][..N])
    }
}

/// Appends the bytes and gives true, unless one of them is special.
#[inline(always)]
pub fn put_plain(out: &mut Vec<u8>, bytes: &[u8], special: Special) -> bool {
    out.reserve(bytes.len());
    let room = &mut out.spare_capacity_mut()[..bytes.len()];
    let marks = match bytes.len() {
        32.. => special.copy_in_blocks::<32>(bytes, room),
        16.. => special.copy_both_ends::<16>(bytes, room),
        8.. => special.copy_both_ends::<8>(bytes, room),
        4.. => special.copy_both_ends::<4>(bytes, room),
        _ => special.copy_in_blocks::<1>(bytes, room),
    };
    if marks & HIGH_BITS != 0 {
        return false;
    }
    // SAFETY: each way of copying has filled all of `room`.
    unsafe { out.set_len(out.len() + bytes.len()) };
    true
}

/// `extend_from_slice`, for bytes that are usually few.
#[inline(always)]
pub fn put_short_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    if bytes.len() < LONG_BYTES {
        put_plain(out, bytes, Special::None);
    } else {
        out.extend_from_slice(bytes);
    }
}

/// `is_ascii` of the standard library goes byte by byte through a short slice.
#[inline(always)]
fn is_ascii(bytes: &[u8]) -> bool {
    #[inline(always)]
    fn marks<const N: usize>(bytes: &[u8]) -> u64 {
        let blocks = bytes.as_chunks::<N>().0.iter().chain(bytes.last_chunk());
        blocks.fold(0, |marks, block| {
            marks | Special::BeyondAscii.marks_in(block)
        })
    }
    let marks = match bytes.len() {
        8.. => marks::<8>(bytes),
        4.. => marks::<4>(bytes),
        _ => marks::<1>(bytes),
    };
    marks & HIGH_BITS == 0
}

/// The bytes as text, if they are UTF-8.
#[inline(always)]
pub fn as_text(bytes: &[u8]) -> Option<&str> {
    if bytes.len() < LONG_BYTES && is_ascii(bytes) {
        // SAFETY: ASCII is UTF-8.
        return Some(unsafe { str::from_utf8_unchecked(bytes) });
    }
    simdutf8::basic::from_utf8(bytes).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Texts of each length, with each byte in turn at each place.
    fn each_text(mut test: impl FnMut(&[u8], u8)) {
        test(b"", b'a');
        for len in 1..100 {
            let mut text = Vec::from_iter((b'a'..=b'z').cycle().take(len));
            for place in 0..len {
                let letter = text[place];
                for byte in 0..=u8::MAX {
                    text[place] = byte;
                    test(&text, byte);
                }
                text[place] = letter;
            }
        }
    }

    #[test]
    fn a_text_is_copied_whole_or_not_at_all() {
        each_text(|text, byte| {
            let is_escaped = byte < b' ' || byte == b'"' || byte == b'\\';
            for (special, is_plain) in [
                (Special::None, true),
                (Special::BeyondAscii, byte.is_ascii()),
                (Special::EscapedInJson, !is_escaped),
            ] {
                let mut out = b"kept".to_vec();
                assert_eq!(put_plain(&mut out, text, special), is_plain, "{text:?}");
                assert_eq!(&out[..4], b"kept");
                assert_eq!(&out[4..], if is_plain { text } else { b"" });
            }
        });
    }

    #[test]
    fn text_is_what_the_standard_library_takes_for_it() {
        each_text(|text, _| assert_eq!(as_text(text), str::from_utf8(text).ok()));
        assert_eq!(as_text("café".as_bytes()), Some("café"));
    }
}
