//! What Avro and Protobuf bodies share: varints, lengths, and the limits that hold for both.

use super::fault::{Fault, Result, fail};
use super::sink::{Scalar, Sink};
use crate::vector::as_text;

/// Levels of JSON. With the line around it, a value stays within the 128 that common parsers take.
pub const MOST_LEVELS: usize = 120;
/// What a value costs besides its name and its content.
pub const VALUE_COST_BYTES: usize = 8;

/// The rest of a body.
#[derive(Clone, Copy)]
pub struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    /// Takes an unsigned number with seven bits to a byte.
    #[inline(always)]
    pub fn varint(&mut self) -> Result<u64> {
        if let [byte @ 0..0x80, rest @ ..] = self.0 {
            self.0 = rest;
            return Ok(u64::from(*byte));
        }
        let mut value = 0;
        for (number, byte) in self.0.iter().take(10).enumerate() {
            value |= u64::from(byte & 0x7f) << (7 * number);
            if *byte < 0x80 {
                self.0 = &self.0[number + 1..];
                return Ok(value);
            }
        }
        Err(Fault::new(if self.0.len() < 10 {
            "the body ends too soon"
        } else {
            "a number has more than 10 bytes"
        }))
    }

    /// Takes a signed varint, whose lowest bit is the sign.
    #[inline(always)]
    pub fn zigzag(&mut self) -> Result<i64> {
        self.varint().map(unzigzag)
    }

    /// Takes `len` bytes, and fails if fewer are left.
    #[inline(always)]
    pub fn take(&mut self, len: u64) -> Result<&'a [u8]> {
        let Some((taken, rest)) = usize::try_from(len)
            .ok()
            .and_then(|len| self.0.split_at_checked(len))
        else {
            return Err(too_short(len, self.0.len()));
        };
        self.0 = rest;
        Ok(taken)
    }

    /// Takes `N` bytes, and fails if fewer are left.
    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N as u64)
            .map(|bytes| bytes.try_into().expect("N bytes were taken"))
    }
}

#[cold]
fn too_short(wanted: u64, left: usize) -> Fault {
    Fault::new(format!(
        "the body ends too soon ({left} of {wanted} bytes are there)"
    ))
}

/// The signed number that has its sign in the lowest bit of `value`.
#[inline(always)]
pub fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

/// Tells the sink of a string. As in Java, a byte that is not UTF-8 becomes U+FFFD, and so does not
/// cost the whole record.
#[inline(always)]
pub fn tell_text(bytes: &[u8], sink: &mut impl Sink) -> Result<()> {
    match as_text(bytes) {
        Some(text) => sink.scalar(Scalar::Text(text)),
        None => tell_mended_text(bytes, sink),
    }
}

#[cold]
#[inline(never)]
fn tell_mended_text(bytes: &[u8], sink: &mut impl Sink) -> Result<()> {
    sink.scalar(Scalar::Text(&String::from_utf8_lossy(bytes)))
}

/// The bytes as text, if they are.
#[inline(always)]
pub fn utf8(bytes: &[u8]) -> Result<&str> {
    as_text(bytes).ok_or_else(|| Fault::new("a string is not UTF-8"))
}

/// How much one body may still grow. Names, defaults and nulls take no bytes of it, so a short body
/// could otherwise ask for any amount of work.
pub struct Budget {
    left_bytes: usize,
    levels: usize,
}

impl Budget {
    /// A budget that grows with the body, up to 128 MiB.
    pub fn for_body(body: &[u8]) -> Self {
        Self {
            left_bytes: body
                .len()
                .saturating_mul(1024)
                .saturating_add(1 << 20)
                .min(128 << 20),
            levels: 0,
        }
    }

    /// Counts output, and fails once the budget is used up.
    #[inline(always)]
    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        let Some(left) = self.left_bytes.checked_sub(bytes) else {
            return Err(Fault::new(
                "it has more values than the limit for a body of its size",
            ));
        };
        self.left_bytes = left;
        Ok(())
    }

    /// Counts one more level of nesting, and fails if that is too deep for the stack.
    #[inline(always)]
    pub fn enter(&mut self) -> Result<()> {
        self.levels += 1;
        if self.levels > MOST_LEVELS {
            fail!("it is nested more than {MOST_LEVELS} levels deep");
        }
        Ok(())
    }

    /// Ends the level that `enter` began.
    #[inline(always)]
    pub fn leave(&mut self) {
        self.levels -= 1;
    }
}
