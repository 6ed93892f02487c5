//! Appending to a byte buffer without `fmt`, for the loops that run once a record.

use crate::types::{LeaderEpoch, Offset, Position, ProducerId, Timestamp};

/// What [`put`] can append.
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
        out.flag(self);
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

const EIGHT_DIGITS: u64 = 100_000_000;

/// The four digits of each number below 10,000, the first in the lowest byte.
static FOUR_DIGITS: [u32; 10_000] = {
    let mut texts = [0; 10_000];
    let mut number = 0;
    while number < 10_000 {
        texts[number] = u32::from_le_bytes([
            b'0' + (number / 1000) as u8,
            b'0' + (number / 100 % 10) as u8,
            b'0' + (number / 10 % 10) as u8,
            b'0' + (number % 10) as u8,
        ]);
        number += 1;
    }
    texts
};

/// The eight digits of a number below 100,000,000, the first in the lowest byte.
#[inline(always)]
fn eight_digits(number: u64) -> u64 {
    let first = FOUR_DIGITS[number as usize / 10_000];
    let last = FOUR_DIGITS[number as usize % 10_000];
    u64::from(first) | u64::from(last) << 32
}

/// The text of a number from 1 to 99,999,999 in eight bytes, and how many of those it takes.
#[inline(always)]
fn leading_digits(number: u64) -> ([u8; 8], usize) {
    let digits = eight_digits(number);
    let zeros = (digits ^ u64::from_le_bytes(*b"00000000")).trailing_zeros() / 8;
    let text = digits.wrapping_shr(8 * zeros);
    (text.to_le_bytes(), 8 - zeros as usize)
}

/// The text of each number below 1,000, and in the last byte its length. Most sizes are such.
static SMALL_NUMBERS: [[u8; 4]; 1000] = {
    let mut texts = [[0; 4]; 1000];
    let mut number = 0;
    while number < 1000 {
        let hundreds = b'0' + (number / 100) as u8;
        let tens = b'0' + (number / 10 % 10) as u8;
        let ones = b'0' + (number % 10) as u8;
        texts[number] = match number {
            0..10 => [ones, 0, 0, 1],
            10..100 => [tens, ones, 0, 2],
            _ => [hundreds, tens, ones, 3],
        };
        number += 1;
    }
    texts
};

/// Where text goes. A copy of a fixed length is a few instructions, and any other is a call.
pub trait Out {
    /// Appends the first `len` of the bytes.
    fn put_first<const N: usize>(&mut self, bytes: &[u8; N], len: usize);

    /// Appends all the bytes.
    #[inline(always)]
    fn text<const N: usize>(&mut self, bytes: &[u8; N]) {
        self.put_first(bytes, N);
    }

    /// Appends `true` or `false`.
    #[inline(always)]
    fn flag(&mut self, flag: bool) {
        if flag {
            self.text(b"true")
        } else {
            self.text(b"false")
        }
    }

    /// Appends a number in decimal.
    #[inline(always)]
    fn number(&mut self, number: i64) {
        const SIXTEEN_DIGITS: u64 = EIGHT_DIGITS * EIGHT_DIGITS;
        match number as u64 {
            u64::MAX => self.text(b"-1"),
            small @ 0..1000 => {
                let text = &SMALL_NUMBERS[small as usize];
                self.put_first(text, text[3].into());
            }
            short @ ..EIGHT_DIGITS => {
                let (text, len) = leading_digits(short);
                self.put_first(&text, len);
            }
            long @ ..SIXTEEN_DIGITS => {
                let (text, len) = leading_digits(long / EIGHT_DIGITS);
                self.put_first(&text, len);
                self.text(&eight_digits(long % EIGHT_DIGITS).to_le_bytes());
            }
            _ => {
                let (text, len) = rare_number(number);
                self.put_first(&text, len);
            }
        }
    }
}

#[cold]
fn rare_number(number: i64) -> ([u8; 20], usize) {
    let mut text = [0; 20];
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number).as_bytes();
    text[..digits.len()].copy_from_slice(digits);
    (text, digits.len())
}

impl Out for Vec<u8> {
    #[inline(always)]
    fn put_first<const N: usize>(&mut self, bytes: &[u8; N], len: usize) {
        let end = self.len() + len;
        self.extend_from_slice(&bytes[..]);
        self.truncate(end);
    }
}

/// The most that [`put_short`] takes, with room for one more piece of a fixed length.
const SHORT_BYTES: usize = 127;
const ROOM_BYTES: usize = SHORT_BYTES + 33;

/// Room at the end of a buffer. Writing to it needs no check for space, and the length stays in a
/// register.
pub struct Room<'a> {
    bytes: &'a mut [u8; ROOM_BYTES],
    len: usize,
}

impl Out for Room<'_> {
    #[inline(always)]
    fn put_first<const N: usize>(&mut self, bytes: &[u8; N], len: usize) {
        debug_assert!(self.len <= SHORT_BYTES);
        // The mask changes nothing. It shows the compiler that the bytes fit.
        self.bytes[self.len & SHORT_BYTES..][..N].copy_from_slice(bytes);
        self.len += len;
    }
}

/// Appends what `fill` writes. Its last piece must start within 127 bytes.
#[inline(always)]
pub fn put_short(out: &mut Vec<u8>, fill: impl FnOnce(&mut Room)) {
    let start = out.len();
    out.extend_from_slice(&[0; ROOM_BYTES]);
    let bytes = out.last_chunk_mut().expect("the room was just made");
    let mut room = Room { bytes, len: 0 };
    fill(&mut room);
    let len = room.len;
    out.truncate(start + len);
}

impl Piece for u64 {
    #[inline]
    fn put(self, out: &mut Vec<u8>) {
        match i64::try_from(self) {
            Ok(number) => number.put(out),
            Err(_) => itoa::Buffer::new().format(self).put(out),
        }
    }
}

macro_rules! numbers {
    ($($kind:ty),* ; $($newtype:ty),*) => {
        $(impl Piece for $kind {
            #[inline]
            fn put(self, out: &mut Vec<u8>) {
                out.number(self.into());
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
numbers!(i8, i16, i32, u32, i64; Offset, Position, Timestamp, ProducerId, LeaderEpoch);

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

/// Bytes that are written in base64.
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

/// Whether the character could steer a terminal, or change the direction of the text.
pub fn is_harmful(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Most text is, and needs no closer look. With no early exit, the loop takes many bytes a step.
fn is_printable_ascii(bytes: &[u8]) -> bool {
    let mut is_printable = true;
    for byte in bytes {
        is_printable &= (b' '..=b'~').contains(byte);
    }
    is_printable
}

impl Piece for Harmless<'_> {
    fn put(self, out: &mut Vec<u8>) {
        if is_printable_ascii(self.0) {
            return self.0.put(out);
        }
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

/// The text with every harmful character escaped.
pub fn harmless(text: &str) -> String {
    let mut out = Vec::with_capacity(text.len());
    Harmless(text.as_bytes()).put(&mut out);
    String::from_utf8(out).expect("escapes are ASCII, and the rest was text")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_the_digits_that_fmt_gives() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut numbers: Vec<i64> = (-200..20_000).chain([i64::MIN, i64::MAX]).collect();
        for power in (1..19).map(|digits| 10_i64.pow(digits)) {
            numbers.extend([power - 1, power, power + 1, -power]);
            numbers.extend((0..2000).map(|_| random.i64(0..power)));
        }
        for number in numbers {
            let mut out = Vec::new();
            put!(&mut out, number);
            put_short(&mut out, |room| room.number(number));
            assert_eq!(out, format!("{number}{number}").as_bytes());
        }
    }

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
