//! The text of a scalar: what JSON has between the quotes, and what a text column holds.

use std::ops::RangeInclusive;

use base64::Engine;

use super::sink::{Instant, Scalar, Unit, Zone};

const DAY_SECONDS: i64 = 86_400;
/// The years 0000 to 9999, which RFC 3339 can spell. A time outside them stays a number.
const SPELLED_DAYS: RangeInclusive<i64> = -719_528..=2_932_896;

/// Whether JSON takes the text without quotes.
#[inline(always)]
pub fn is_bare(value: Scalar) -> bool {
    match value {
        Scalar::Null | Scalar::Bool(_) | Scalar::Integer(_) => true,
        Scalar::Float(number) => number.is_finite(),
        Scalar::Double(number) => number.is_finite(),
        Scalar::Date(days) => !SPELLED_DAYS.contains(&days.into()),
        Scalar::TimeOfDay(count, unit) => !(0..DAY_SECONDS * unit.per_second()).contains(&count),
        Scalar::Instant(instant) => {
            !SPELLED_DAYS.contains(&instant.seconds.div_euclid(DAY_SECONDS))
        }
        _ => false,
    }
}

/// Appends the value as text, with no quotes or escapes.
#[inline(always)]
pub fn put(value: Scalar, out: &mut Vec<u8>) {
    match value {
        Scalar::Null => out.extend_from_slice(b"null"),
        Scalar::Bool(true) => out.extend_from_slice(b"true"),
        Scalar::Bool(false) => out.extend_from_slice(b"false"),
        Scalar::Integer(number) | Scalar::QuotedInteger(number) => integer(number, out),
        Scalar::QuotedUnsigned(number) => integer(number, out),
        Scalar::Float(number) => real(number, out),
        Scalar::Double(number) => real(number, out),
        Scalar::Text(text) => out.extend_from_slice(text.as_bytes()),
        Scalar::Bytes(bytes) => base64(bytes, out),
        Scalar::Decimal { digits, scale } => decimal(digits, scale, out),
        Scalar::Date(days) if is_bare(value) => integer(days, out),
        Scalar::Date(days) => date(days.into(), out),
        Scalar::TimeOfDay(count, _) if is_bare(value) => integer(count, out),
        Scalar::TimeOfDay(count, unit) => time(Instant::new(count, unit, Zone::Local), out),
        Scalar::Instant(instant) if is_bare(value) => integer(instant.count(instant.unit), out),
        Scalar::Instant(instant) => {
            date(instant.seconds.div_euclid(DAY_SECONDS), out);
            out.push(b'T');
            time(instant, out);
        }
        Scalar::Uuid(bytes) => {
            for (number, part) in [0..4, 4..6, 6..8, 8..10, 10..16].into_iter().enumerate() {
                if number > 0 {
                    out.push(b'-');
                }
                hex(&bytes[part], out);
            }
        }
    }
}

/// The value as text, with no quotes or escapes.
pub fn string(value: Scalar) -> String {
    let mut out = Vec::new();
    put(value, &mut out);
    String::from_utf8(out).expect("the text of a scalar is UTF-8")
}

#[inline]
fn integer(number: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

fn real(number: impl Into<f64> + serde::Serialize + Copy, out: &mut Vec<u8>) {
    match number.into() {
        f64::INFINITY => out.extend_from_slice(b"Infinity"),
        f64::NEG_INFINITY => out.extend_from_slice(b"-Infinity"),
        wide if wide.is_nan() => out.extend_from_slice(b"NaN"),
        _ => serde_json::to_writer(out, &number).expect("a Vec takes any bytes"),
    }
}

/// Appends two hexadecimal digits for each byte.
pub fn hex(bytes: &[u8], out: &mut Vec<u8>) {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    out.extend(bytes.iter().flat_map(|byte| {
        [
            DIGITS[usize::from(byte >> 4)],
            DIGITS[usize::from(byte & 15)],
        ]
    }));
}

/// Appends the bytes in base64, with padding.
pub fn base64(bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + bytes.len().div_ceil(3) * 4, 0);
    base64::engine::general_purpose::STANDARD
        .encode_slice(bytes, &mut out[start..])
        .expect("the room was made");
}

#[inline(always)]
fn padded(mut number: u32, width: usize, out: &mut Vec<u8>) {
    let mut digits = [b'0'; 9];
    for digit in digits[..width].iter_mut().rev() {
        *digit += (number % 10) as u8;
        number /= 10;
    }
    out.extend_from_slice(&digits[..width]);
}

fn date(days: i64, out: &mut Vec<u8>) {
    // Midnight is within jiff's range on every day but the last, which is a common way to say
    // "never".
    let Ok(midnight) = jiff::Timestamp::from_second(days * DAY_SECONDS) else {
        return out.extend_from_slice(b"9999-12-31");
    };
    let date = jiff::tz::Offset::UTC.to_datetime(midnight).date();
    padded(date.year() as u32, 4, out);
    out.push(b'-');
    padded(date.month() as u32, 2, out);
    out.push(b'-');
    padded(date.day() as u32, 2, out);
}

fn time(instant: Instant, out: &mut Vec<u8>) {
    let seconds = instant.seconds.rem_euclid(DAY_SECONDS) as u32;
    padded(seconds / 3600, 2, out);
    out.push(b':');
    padded(seconds / 60 % 60, 2, out);
    out.push(b':');
    padded(seconds % 60, 2, out);
    fraction(instant.nanos, instant.unit, out);
    if instant.zone == Zone::Utc {
        out.push(b'Z');
    }
}

pub(super) fn fraction(nanos: u32, unit: Unit, out: &mut Vec<u8>) {
    if unit != Unit::Seconds {
        out.push(b'.');
        padded(nanos, 9, out);
        out.truncate(out.len() - (9 - unit as usize));
    }
}

/// A number as a column of decimals stores it, if the column can hold it. `precision` is at most
/// 38.
pub fn as_decimal(value: Scalar, precision: u32, scale: u32) -> Option<i128> {
    let (digits, own_scale) = match value {
        Scalar::Decimal { digits, scale } => (unscaled(digits)?, scale),
        Scalar::Integer(number) | Scalar::QuotedInteger(number) => (number.into(), 0),
        Scalar::QuotedUnsigned(number) => (number.into(), 0),
        _ => return None,
    };
    let zeros = u32::try_from(scale as i32 - own_scale).ok()?;
    let stored = digits.checked_mul(10_i128.checked_pow(zeros)?)?;
    if stored.unsigned_abs() >= 10_u128.pow(precision) {
        return None;
    }
    Some(stored)
}

/// The digits of a decimal, if they fit.
fn unscaled(digits: &[u8]) -> Option<i128> {
    let sign = if digits.first().is_some_and(|byte| *byte >= 0x80) {
        -1
    } else {
        0
    };
    digits.iter().try_fold(sign, |number: i128, byte| {
        Some(number.checked_mul(256)? | i128::from(*byte))
    })
}

fn decimal(digits: &[u8], scale: i32, out: &mut Vec<u8>) {
    let is_negative = digits.first().is_some_and(|byte| *byte >= 0x80);
    if is_negative {
        out.push(b'-');
    }
    let start = out.len();
    match unscaled(digits) {
        Some(number) => integer(number.unsigned_abs(), out),
        None => long_magnitude(digits, is_negative, out),
    }
    let Ok(scale) = usize::try_from(scale) else {
        if out[start..] != *b"0" {
            out.extend(std::iter::repeat_n(b'0', scale.unsigned_abs() as usize));
        }
        return;
    };
    let zeros = (scale + 1).saturating_sub(out.len() - start);
    out.splice(start..start, std::iter::repeat_n(b'0', zeros));
    if scale > 0 {
        out.insert(out.len() - scale, b'.');
    }
}

/// Converts to limbs of nine decimal digits, the lowest first.
fn long_magnitude(digits: &[u8], is_negative: bool, out: &mut Vec<u8>) {
    const LIMB: u64 = 1_000_000_000;
    let mut limbs = vec![0];
    let mut multiply_add = |factor: u64, mut carry: u64| {
        for limb in &mut limbs {
            carry += *limb * factor;
            *limb = carry % LIMB;
            carry /= LIMB;
        }
        if carry > 0 {
            limbs.push(carry);
        }
    };
    // The magnitude of a negative number is its complement, plus one.
    for byte in digits {
        multiply_add(256, u64::from(if is_negative { !byte } else { *byte }));
    }
    multiply_add(1, u64::from(is_negative));
    integer(limbs.pop().unwrap_or_default(), out);
    for limb in limbs.iter().rev() {
        padded(*limb as u32, 9, out);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_keep_every_digit() {
        let text = |digits: &[u8], scale| string(Scalar::Decimal { digits, scale });
        assert_eq!(
            [text(&[0xff], 2), text(&[], 1), text(&[0, 0x80], 0)],
            ["-0.01", "0.0", "128"]
        );
        assert_eq!([text(&[0xfb], -2), text(&[0], -2)], ["-500", "0"]);
        let two_to_the_160 = [&[1][..], &[0; 20]].concat();
        assert_eq!(
            text(&two_to_the_160, 3),
            "1461501637330902918203684832716283019655932542.976"
        );
        assert_eq!(
            text(&[&[0xff][..], &[0; 20]].concat(), 0),
            "-1461501637330902918203684832716283019655932542976"
        );
    }

    #[test]
    fn times_are_spelled_from_the_year_0_to_9999() {
        let text = |ms| string(Scalar::Instant(Instant::new(ms, Unit::Millis, Zone::Utc)));
        assert_eq!(text(-1), "1969-12-31T23:59:59.999Z");
        assert_eq!(text(253_402_300_799_999), "9999-12-31T23:59:59.999Z");
        assert_eq!(text(253_402_214_399_999), "9999-12-30T23:59:59.999Z");
        assert_eq!(text(-62_167_219_200_000), "0000-01-01T00:00:00.000Z");
        assert_eq!(
            [text(253_402_300_800_000), text(i64::MIN)],
            ["253402300800000", "-9223372036854775808"]
        );
    }
}
