//! How Java and Jackson print strings, numbers and JSON.

use crate::internal_topics::Value;
use crate::render::buffer::{Base64, Piece, put, put_all};
use crate::vector::{Special, put_plain};

/// Bytes through `new String(bytes, UTF_8)`.
pub struct JavaString<'a>(pub &'a [u8]);

impl Piece for JavaString<'_> {
    #[inline(always)]
    fn put(self, out: &mut Vec<u8>) {
        if !put_plain(out, self.0, Special::BeyondAscii) {
            self.put_beyond_ascii(out);
        }
    }
}

impl JavaString<'_> {
    #[inline(never)]
    fn put_beyond_ascii(self, out: &mut Vec<u8>) {
        if simdutf8::basic::from_utf8(self.0).is_ok() {
            return put!(out, self.0);
        }
        let mut rest = self.0;
        while let Some(chunk) = rest.utf8_chunks().next() {
            put!(out, chunk.valid());
            rest = &rest[chunk.valid().len()..];
            // Unlike Rust, Java gives one replacement for a whole encoded surrogate, or its first
            // two bytes.
            let invalid = match rest {
                [] => return,
                [0xed, 0xa0..=0xbf, 0x80..=0xbf, ..] => 3,
                [0xed, 0xa0..=0xbf, ..] => 2,
                _ => chunk.invalid().len(),
            };
            put!(out, "\u{fffd}");
            rest = &rest[invalid..];
        }
    }
}

/// As `OptionalLong.toString`.
pub struct OptionalLong<T>(pub Option<T>);

impl<T: Piece> Piece for OptionalLong<T> {
    #[inline(always)]
    fn put(self, out: &mut Vec<u8>) {
        match self.0 {
            Some(number) => put!(out, "OptionalLong[", number, "]"),
            None => put!(out, "OptionalLong.empty"),
        }
    }
}

/// `Double.toString`, quoted where JSON has no such number.
fn double(number: f64) -> String {
    if number.is_nan() {
        "\"NaN\"".into()
    } else if number.is_infinite() {
        format!("\"{}Infinity\"", if number < 0.0 { "-" } else { "" })
    } else if number == 0.0 || (1e-3..1e7).contains(&number.abs()) {
        format!("{number:?}")
    } else {
        let text = format!("{number:E}");
        if text.contains('.') {
            text
        } else {
            text.replace('E', ".0E")
        }
    }
}

fn string(bytes: &[u8], out: &mut Vec<u8>) {
    let mut text = Vec::new();
    put!(&mut text, JavaString(bytes));
    out.push(b'"');
    for byte in text {
        match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' => out.extend(byte.escape_ascii()),
            0x08 => put!(out, "\\b"),
            0x0c => put!(out, "\\f"),
            ..0x20 => put!(out, format!("\\u{byte:04X}").as_str()),
            _ => out.push(byte),
        }
    }
    out.push(b'"');
}

/// As Kafka's generated converters: tagged fields at their defaults, and unknown ones, are left
/// out.
pub fn json(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => put!(out, "null"),
        Value::Bool(flag) => put!(out, *flag),
        Value::Int(number) => put!(out, *number),
        Value::Float(number) => put!(out, double(*number).as_str()),
        Value::Uuid(id) => put!(out, "\"", id.to_string().as_str(), "\""),
        Value::Text(bytes) => string(bytes, out),
        Value::Bytes(bytes) => put!(out, "\"", Base64(bytes), "\""),
        Value::List(items) => put_all(out, ["[", "]"], items, |out, item| json(item, out)),
        Value::Struct(data) => {
            let shown = data
                .fields
                .iter()
                .filter(|(field, value)| field.tag.is_none() || *value != field.default_value());
            put_all(out, ["{", "}"], shown, |out, (field, value)| {
                put!(out, "\"", field.name, "\":");
                json(value, out);
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invalid_utf8_gets_as_many_replacements_as_in_java() {
        for (bytes, want) in [
            (&b"a\xed\xa0\x80b"[..], "a?b"),
            (b"\xed\xa0z", "?z"),
            (b"\xe0\x80\x80", "???"),
            (b"\xf0\x9f\x99", "?"),
        ] {
            let mut out = Vec::new();
            put!(&mut out, JavaString(bytes));
            assert_eq!(
                String::from_utf8(out).unwrap().replace('\u{fffd}', "?"),
                want
            );
        }
    }

    #[test]
    fn doubles() {
        let printed = [1024.0, 1e7, 1.5e-4, 0.001, -0.0, f64::NEG_INFINITY].map(double);
        assert_eq!(
            printed,
            [
                "1024.0",
                "1.0E7",
                "1.5E-4",
                "0.001",
                "-0.0",
                "\"-Infinity\""
            ]
        );
    }
}
