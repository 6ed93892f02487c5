//! Appending to a byte buffer without `fmt`, for the loops that run once a record.

use crate::types::{LeaderEpoch, Offset, Position, ProducerId, Timestamp};

pub trait Piece {
    fn put(self, out: &mut Vec<u8>);
}

/// Appends each piece to a `&mut Vec<u8>`.
macro_rules! put {
    ($out:expr, $($piece:expr),+ $(,)?) => {{
        $($crate::render::buffer::Piece::put($piece, $out);)+
    }};
}
pub(crate) use put;

impl Piece for &[u8] {
    #[inline(always)]
    fn put(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }
}

impl Piece for &str {
    #[inline(always)]
    fn put(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.as_bytes());
    }
}

impl Piece for bool {
    #[inline(always)]
    fn put(self, out: &mut Vec<u8>) {
        if self {
            "true".put(out)
        } else {
            "false".put(out)
        }
    }
}

/// `None` is JSON's null.
impl<T: Piece> Piece for Option<T> {
    #[inline(always)]
    fn put(self, out: &mut Vec<u8>) {
        match self {
            Some(piece) => piece.put(out),
            None => "null".put(out),
        }
    }
}

macro_rules! numbers {
    ($($kind:ty),* ; $($newtype:ty),*) => {
        $(impl Piece for $kind {
            #[inline]
            fn put(self, out: &mut Vec<u8>) {
                // Most numbers in a log are -1 or one digit, and a copy of unknown length is a call.
                match i128::from(self) {
                    -1 => "-1".put(out),
                    digit @ 0..10 => out.push(b'0' + digit as u8),
                    _ => itoa::Buffer::new().format(self).put(out),
                }
            }
        })*
        $(impl Piece for $newtype {
            #[inline]
            fn put(self, out: &mut Vec<u8>) {
                self.0.put(out);
            }
        })*
    };
}
numbers!(i8, i16, i32, u32, i64, u64; Offset, Position, Timestamp, ProducerId, LeaderEpoch);

/// Appends each item between the brackets, with commas.
pub fn put_all<T>(
    out: &mut Vec<u8>,
    brackets: [&str; 2],
    items: impl IntoIterator<Item = T>,
    mut each: impl FnMut(&mut Vec<u8>, T),
) {
    put!(out, brackets[0]);
    for (number, item) in items.into_iter().enumerate() {
        if number > 0 {
            out.push(b',');
        }
        each(out, item);
    }
    put!(out, brackets[1]);
}

/// `all`, shaped for short slices: whole blocks that the compiler vectorises, the last one overlapping.
#[inline(always)]
pub fn all_bytes(bytes: &[u8], test: impl Fn(u8) -> bool) -> bool {
    fn blocks<const N: usize>(bytes: &[u8], test: impl Fn(u8) -> bool) -> bool {
        let whole = |block: &[u8; N]| block.iter().fold(true, |all, byte| all & test(*byte));
        bytes.as_chunks().0.iter().all(whole) && bytes.last_chunk().is_some_and(whole)
    }
    match bytes.len() {
        32.. => blocks::<32>(bytes, test),
        8.. => blocks::<8>(bytes, test),
        _ => bytes.iter().all(|byte| test(*byte)),
    }
}

/// The length of a key or a value, as Kafka and kcat give it: -1 for null.
#[inline]
pub fn size_of_field(bytes: Option<&[u8]>) -> i32 {
    bytes.map_or(-1, |bytes| bytes.len() as i32)
}

/// Bytes as two hexadecimal digits each.
pub struct Hex<'a>(pub &'a [u8]);

impl Piece for Hex<'_> {
    fn put(self, out: &mut Vec<u8>) {
        const DIGITS: &[u8; 16] = b"0123456789abcdef";
        out.extend(self.0.iter().flat_map(|byte| {
            [
                DIGITS[usize::from(byte >> 4)],
                DIGITS[usize::from(byte & 15)],
            ]
        }));
    }
}

pub struct Base64<'a>(pub &'a [u8]);

impl Piece for Base64<'_> {
    fn put(self, out: &mut Vec<u8>) {
        base64::Engine::encode(&base64::engine::general_purpose::STANDARD, self.0)
            .as_str()
            .put(out);
    }
}

/// Bytes that can do nothing to a terminal or a table: control characters, those that reorder
/// text, and invalid UTF-8 are spelled out.
pub struct Harmless<'a>(pub &'a [u8]);

pub fn is_harmful(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl Piece for Harmless<'_> {
    fn put(self, out: &mut Vec<u8>) {
        for chunk in self.0.utf8_chunks() {
            for c in chunk.valid().chars() {
                match c {
                    _ if !is_harmful(c) => (&*c.encode_utf8(&mut [0; 4])).put(out),
                    _ if c.is_ascii() => out.extend((c as u8).escape_ascii()),
                    _ => out.extend(c.escape_unicode().map(|c| c as u8)),
                }
            }
            out.extend(chunk.invalid().escape_ascii());
        }
    }
}

pub fn harmless(text: &str) -> String {
    let mut out = Vec::new();
    Harmless(text.as_bytes()).put(&mut out);
    String::from_utf8_lossy(&out).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_reaches_a_terminal_as_a_command() {
        let mut out = Vec::new();
        put!(
            &mut out,
            Harmless("\x1b[31m\n\u{9b}é\u{202e}".as_bytes()),
            Harmless(b"\xff\x7f")
        );
        assert_eq!(out, r"\x1b[31m\n\u{9b}é\u{202e}\xff\x7f".as_bytes());
    }
}
