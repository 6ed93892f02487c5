//! A search for thousands of literal strings at once, such as a file of customers' keys.
//!
//! An automaton for so many strings does not fit the processor's cache, and waits for memory at
//! each byte. Here each string is known by one short piece of it, and a small table of bits tells
//! at each place of the text whether such a piece may start there.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::{ControlFlow, Range};

use memchr::memmem::Finder;

/// With fewer strings, the `regex` crate has faster ways.
const FEWEST_KEYS: usize = 100;
/// Shorter pieces occur everywhere.
const SHORTEST_PIECE_BYTES: usize = 4;
/// A piece is one 64-bit word.
const LONGEST_PIECE_BYTES: usize = 8;
/// Keys that all start with this many bytes are looked for only where those bytes are.
const SHORTEST_PREFIX_BYTES: usize = 3;
/// With so many bits for each key, under one place in a thousand is looked at in vain.
const BITS_PER_KEY: usize = 64;
const MOST_BITS: usize = 1 << 26;
const CASE_BIT: u8 = b'a' ^ b'A';
/// An odd number whose bits are well mixed: 2^64 divided by the golden ratio.
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A key, and where in it the piece starts that it is known by.
#[derive(Debug)]
struct Key {
    bytes: Box<[u8]>,
    piece_at: usize,
}

/// Many literal strings.
#[derive(Debug)]
pub struct KeySet {
    piece_bytes: usize,
    /// What is set in every piece. One bit of each byte tells an ASCII letter's case.
    folding: u64,
    /// Two bits are set for the hash of each piece. The length is a power of two.
    bits: Vec<u64>,
    by_piece: HashMap<u64, Vec<Key>, BuildHasherDefault<PieceHasher>>,
    /// What all keys start with, and how far from their start their pieces begin.
    prefix: Option<(Finder<'static>, Range<usize>)>,
}

/// The standard hash would cost more than all the rest of a match. The keys are the user's own, so
/// nobody chooses them to collide.
#[derive(Default)]
struct PieceHasher(u64);

impl Hasher for PieceHasher {
    fn write(&mut self, _: &[u8]) {
        unreachable!("a piece is hashed as one word")
    }

    fn write_u64(&mut self, piece: u64) {
        self.0 = hash(piece).rotate_left(32);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// Up to eight bytes as a number.
fn word(piece: &[u8]) -> u64 {
    let mut bytes = [0; LONGEST_PIECE_BYTES];
    bytes[..piece.len()].copy_from_slice(piece);
    u64::from_le_bytes(bytes)
}

/// A product's upper half depends on all of the lower half of its factor, and less on the upper
/// one. So that is mixed in first.
#[inline(always)]
fn hash(piece: u64) -> u64 {
    (piece ^ (piece >> 32)).wrapping_mul(MULTIPLIER)
}

/// Which of `words` words has the bits for a piece, and those bits.
#[inline(always)]
fn bit_of(piece: u64, words: usize) -> (usize, u64) {
    let hash = hash(piece);
    let bits = 1 << (hash >> 58) | 1 << (hash >> 52 & 63);
    ((hash >> 29) as usize & (words - 1), bits)
}

/// What all the keys start with.
fn common_prefix(keys: &[Vec<u8>]) -> &[u8] {
    let mut prefix = keys.first().map_or(&[][..], Vec::as_slice);
    for key in keys {
        let len = prefix.iter().zip(key).take_while(|(a, b)| a == b).count();
        prefix = &prefix[..len];
    }
    prefix
}

impl KeySet {
    /// `None` if the keys are too few or too short for this way to pay. Only the case of ASCII
    /// letters can be ignored.
    pub fn new(keys: &[Vec<u8>], ignores_case: bool) -> Option<Self> {
        let shortest = keys.iter().map(Vec::len).min()?;
        if keys.len() < FEWEST_KEYS || shortest < SHORTEST_PIECE_BYTES {
            return None;
        }
        let piece_bytes = shortest.min(LONGEST_PIECE_BYTES);
        let folding = if ignores_case {
            word(&[CASE_BIT; LONGEST_PIECE_BYTES][..piece_bytes])
        } else {
            0
        };
        let word = |piece: &[u8]| word(piece) | folding;
        let bits = (keys.len() * BITS_PER_KEY).min(MOST_BITS);
        let words = bits.next_power_of_two() / 64;

        // What many keys share, such as `customer-`, is also in many records that do not match. So
        // each key is known by its rarest piece. Counting by hash is close enough for that.
        let mut counts = vec![0u8; words * 32];
        let slot = |piece: &[u8]| bit_of(word(piece), words * 32).0;
        for key in keys {
            for piece in key.windows(piece_bytes) {
                counts[slot(piece)] = counts[slot(piece)].saturating_add(1);
            }
        }
        let mut set = Self {
            piece_bytes,
            folding,
            bits: vec![0; words],
            by_piece: HashMap::default(),
            prefix: None,
        };
        let mut nearest = usize::MAX;
        let mut farthest = 0;
        for key in keys {
            let pieces = key.windows(piece_bytes).enumerate();
            let (piece_at, piece) = pieces.min_by_key(|(_, piece)| counts[slot(piece)])?;
            let (at, bit) = bit_of(word(piece), words);
            nearest = nearest.min(piece_at);
            farthest = farthest.max(piece_at);
            set.bits[at] |= bit;
            set.by_piece.entry(word(piece)).or_default().push(Key {
                bytes: key.as_slice().into(),
                piece_at,
            });
        }
        let prefix = common_prefix(keys);
        if prefix.len() >= SHORTEST_PREFIX_BYTES && !ignores_case {
            set.prefix = Some((Finder::new(prefix).into_owned(), nearest..farthest + 1));
        }
        Some(set)
    }

    /// Gives `found` each place where a key occurs, in no certain order, until it breaks.
    pub fn find_each(
        &self,
        text: &[u8],
        mut found: impl FnMut(Range<usize>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let Some((prefix, pieces_at)) = &self.prefix else {
            return self.try_places(text, 0..text.len(), &mut found);
        };
        let mut from = 0;
        let mut tried = 0;
        while let Some(distance) = prefix.find(&text[from..]) {
            let start = from + distance;
            let end = text.len().min(start + pieces_at.end);
            self.try_places(text, tried.max(start + pieces_at.start)..end, &mut found)?;
            tried = end;
            from = start + 1;
        }
        ControlFlow::Continue(())
    }

    /// Looks for a piece at each of these places.
    #[inline]
    fn try_places(
        &self,
        text: &[u8],
        places: Range<usize>,
        found: &mut impl FnMut(Range<usize>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mask = u64::MAX >> (8 * (LONGEST_PIECE_BYTES - self.piece_bytes));
        let table = self.bits.as_slice();
        for at in places {
            let stored = match text[at..].first_chunk() {
                Some(bytes) => u64::from_le_bytes(*bytes),
                None if text.len() - at >= self.piece_bytes => word(&text[at..]),
                None => break,
            };
            let piece = (stored & mask) | self.folding;
            let (place, bits) = bit_of(piece, table.len());
            if table[place] & bits == bits {
                self.compare(text, at, piece, found)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Tries the keys that are known by the piece which starts at `at`.
    #[cold]
    fn compare(
        &self,
        text: &[u8],
        at: usize,
        piece: u64,
        found: &mut impl FnMut(Range<usize>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        for key in self.by_piece.get(&piece).into_iter().flatten() {
            let Some(start) = at.checked_sub(key.piece_at) else {
                continue;
            };
            let range = start..start + key.bytes.len();
            let is_equal = match text.get(range.clone()) {
                Some(bytes) if self.folding != 0 => bytes.eq_ignore_ascii_case(&key.bytes),
                Some(bytes) => *bytes == *key.bytes,
                None => false,
            };
            if is_equal {
                found(range)?;
            }
        }
        ControlFlow::Continue(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_plain_search_finds() {
        let mut random = fastrand::Rng::with_seed(7);
        for (shortest, prefix) in (4..11).flat_map(|len| [(len, ""), (len, "aba")]) {
            let mut text_of = |len: Range<usize>| -> Vec<u8> {
                let len = random.usize(len);
                (0..len).map(|_| b"ab\0"[random.usize(..3)]).collect()
            };
            let mut keys: Vec<_> = (0..400)
                .map(|_| [prefix.into(), text_of(shortest..shortest + 6)].concat())
                .collect();
            keys.sort();
            keys.dedup();
            let set = KeySet::new(&keys, false).unwrap();
            for key in &keys[..60] {
                let text = [text_of(0..9), key.clone(), text_of(0..9)].concat();
                let mut found = Vec::new();
                let _ = set.find_each(&text, |range| {
                    found.push((range.start, range.end));
                    ControlFlow::Continue(())
                });
                let mut expected = Vec::new();
                for start in 0..text.len() {
                    for key in keys.iter().filter(|key| text[start..].starts_with(key)) {
                        expected.push((start, start + key.len()));
                    }
                }
                found.sort();
                expected.sort();
                assert_eq!(found, expected);
            }
        }
    }
}
