//! What is made of a key or a value besides its exact bytes.

use super::buffer::{Base64, Harmless, Hex, Piece, put};
use super::json::Exact;
use crate::internal_topics::{Decoded, InternalTopic, Struct, Undecoded, Value};
use crate::query::layout::Misread;
use crate::wire::Malformed;

/// How the user says that a key or a value is encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    String,
    Json,
    Hex,
    Base64,
    Int32,
    Int64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decoder {
    Plain { key: Encoding, value: Encoding },
    Internal(InternalTopic),
}

/// jq stops at 256 levels, and serde_json at 128.
const SURELY_SHALLOW_BRACKETS: usize = 127;

fn misfit(cause: &'static str) -> Misread {
    Misread { cause: Malformed(cause), is_guess: true }
}

impl Encoding {
    pub const ALL: [Self; 6] = [Self::String, Self::Json, Self::Hex, Self::Base64, Self::Int32, Self::Int64];

    pub fn name(self) -> &'static str {
        ["string", "json", "hex", "base64", "int32", "int64"][self as usize]
    }

    /// Appends the text form. On a misfit nothing is appended.
    fn decode(self, bytes: &[u8], out: &mut Vec<u8>) -> Result<(), Misread> {
        match self {
            Self::String => put!(out, bytes),
            Self::Hex => put!(out, Hex(bytes)),
            Self::Base64 => put!(out, Base64(bytes)),
            Self::Int32 => put!(out, i32::from_be_bytes(bytes.try_into().map_err(|_| misfit("an int32 is 4 bytes"))?)),
            Self::Int64 => put!(out, i64::from_be_bytes(bytes.try_into().map_err(|_| misfit("an int64 is 8 bytes"))?)),
            Self::Json => {
                let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
                let json = serde_json::from_slice::<&serde_json::value::RawValue>(text)
                    .map_err(|_| misfit("it is not JSON"))?;
                if memchr::memchr2_iter(b'[', b'{', text).count() > SURELY_SHALLOW_BRACKETS {
                    serde_json::from_slice::<serde_json::Value>(text)
                        .map_err(|_| misfit("its JSON is nested too deeply"))?;
                }
                // The text is kept, so that long numbers stay exact. A line break in JSON is only space.
                out.extend(json.get().bytes().map(|byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte }));
            }
        }
        Ok(())
    }

    /// Bytes that do not fit are shown as they are.
    #[inline]
    pub fn text(self, bytes: &[u8], harmless: bool, out: &mut Vec<u8>) -> Result<(), Misread> {
        if harmless {
            let mut text = Vec::new();
            let result = self.text(bytes, false, &mut text);
            put!(out, Harmless(&text));
            return result;
        }
        self.decode(bytes, out).inspect_err(|_| put!(out, bytes))
    }

    /// Bytes that do not fit are null.
    pub fn json(self, bytes: Option<&[u8]>, out: &mut Vec<u8>) -> Result<(), Misread> {
        let quote = if matches!(self, Self::Hex | Self::Base64) { "\"" } else { "" };
        let Some(bytes) = bytes else {
            put!(out, "null");
            return Ok(());
        };
        put!(out, quote);
        self.decode(bytes, out).inspect(|()| put!(out, quote)).inspect_err(|_| put!(out, "null"))
    }
}

/// A decoded key or value as our JSON: Kafka's field names, every tagged field, and unknown ones raw.
impl Piece for &Decoded<'_> {
    fn put(self, out: &mut Vec<u8>) {
        match self {
            Ok(message) => {
                put!(out, "{\"name\":\"", message.kind.name, "\",\"type\":", message.kind.number);
                put!(out, ",\"version\":", message.version, ",\"data\":", &message.data, "}");
            }
            Err(Undecoded::UnknownType(number)) => {
                put!(out, "{\"name\":null,\"type\":", *number, ",\"unknown\":\"type\"}")
            }
            Err(Undecoded::UnknownVersion { number, version }) => {
                put!(out, "{\"name\":null,\"type\":", *number, ",\"version\":", *version, ",\"unknown\":\"version\"}");
            }
            Err(Undecoded::Malformed(cause)) => put!(out, "{\"name\":null,\"error\":", Exact(cause.0.as_bytes()), "}"),
        }
    }
}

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

impl Piece for &Struct<'_> {
    fn put(self, out: &mut Vec<u8>) {
        put_all(out, ["{", ""], &self.fields, |out, (field, value)| put!(out, "\"", field.name, "\":", value));
        if !self.unknown_tags.is_empty() {
            put!(out, if self.fields.is_empty() { "" } else { "," });
            put_all(out, ["\"unknownTaggedFields\":[", "]"], &self.unknown_tags, |out, (tag, bytes)| {
                put!(out, "{\"tag\":", *tag, ",\"base64\":\"", Base64(bytes), "\"}");
            });
        }
        put!(out, "}");
    }
}

impl Piece for &Value<'_> {
    fn put(self, out: &mut Vec<u8>) {
        match self {
            Value::Text(bytes) => put!(out, Exact(bytes)),
            Value::List(items) => put_all(out, ["[", "]"], items, |out, item| put!(out, item)),
            Value::Struct(fields) => put!(out, fields),
            scalar => super::kafka::java::json(scalar, out),
        }
    }
}
