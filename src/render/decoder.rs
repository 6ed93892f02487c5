//! What is made of a key or a value besides its exact bytes.

use std::cell::RefCell;

use super::buffer::{Base64, Harmless, Hex, Piece, put};
use super::json::Exact;
use crate::decode::{Carrier, Decoding, Encoding, Failure, Lens, Named, Side};
use crate::format::record::Record;
use crate::internal_topics::{Decoded, InternalTopic, Struct, Undecoded, Value};
use crate::query::layout::{Layout, Misread, Shown};
use crate::query::outlet::{Outlet, PIECE_BYTES};
use crate::wire::Malformed;

#[derive(Clone, Copy, Debug)]
pub enum Decoder<'a> {
    /// For keys and for values.
    Plain([Lens<'a>; 2]),
    Internal(InternalTopic),
}

/// Appends what `make` gives, in a form that is safe on a terminal if that is asked for.
#[inline(always)]
pub fn put_text<T>(
    out: &mut Vec<u8>,
    outlet: Outlet,
    harmless: bool,
    make: impl FnOnce(&mut Vec<u8>, Outlet) -> T,
) -> T {
    if harmless {
        put_harmless(out, outlet, make)
    } else {
        make(out, outlet)
    }
}

#[cold]
fn put_harmless<T>(
    out: &mut Vec<u8>,
    outlet: Outlet,
    make: impl FnOnce(&mut Vec<u8>, Outlet) -> T,
) -> T {
    let (out, mut text) = (RefCell::new(out), Vec::new());
    let escape = |text: &mut Vec<u8>| {
        let out = &mut out.borrow_mut();
        outlet.text(out, text, |out, piece| put!(out, Harmless(piece)));
        text.clear();
        outlet.drain(out)
    };
    let result = make(&mut text, Outlet(outlet.0.and(Some(&escape))));
    let _ = escape(&mut text);
    result
}

/// Appends the bytes in an encoding, or nothing if they do not fit it.
#[inline]
pub fn put_encoded(
    out: &mut Vec<u8>,
    outlet: Outlet,
    encoding: Encoding,
    bytes: &[u8],
) -> Result<(), Malformed> {
    match encoding {
        Encoding::String => outlet.text(out, bytes, |out, piece| put!(out, piece)),
        Encoding::Hex => outlet.each(out, bytes.chunks(PIECE_BYTES), |out, piece| {
            put!(out, Hex(piece))
        }),
        Encoding::Base64 => outlet.each(out, bytes.chunks(PIECE_BYTES), |out, piece| {
            put!(out, Base64(piece))
        }),
        Encoding::Json | Encoding::Int32 | Encoding::Int64 => return encoding.text(bytes, out),
    }
    Ok(())
}

/// [`Lens::text`], through the outlet.
#[inline]
pub fn put_shown(
    out: &mut Vec<u8>,
    outlet: Outlet,
    lens: Lens,
    record: &Record,
) -> Result<(), Misread> {
    if let (Some(_), Decoding::Plain(encoding), Some(bytes)) =
        (outlet.0, lens.decoding, record.payload(lens.side))
    {
        let put = |out: &mut Vec<u8>, encoding| put_encoded(out, outlet, encoding, bytes);
        return put(out, *encoding)
            .or_else(|cause| put(out, Encoding::String).and(Err(cause)))
            .map_err(Misread::Misfit);
    }
    Ok(lens.text(record, out)?)
}

/// Appends the fields that a decoding adds to a record's JSON.
#[inline(always)]
pub fn put_decoded(
    out: &mut Vec<u8>,
    outlet: Outlet,
    lens: Lens,
    record: &Record,
) -> Result<(), Misread> {
    if lens.is_clear() {
        Ok(())
    } else {
        put_decoded_fields(out, outlet, lens, record)
    }
}

fn put_decoded_fields(
    out: &mut Vec<u8>,
    outlet: Outlet,
    lens: Lens,
    record: &Record,
) -> Result<(), Misread> {
    let (start, is_key) = (out.len(), lens.side == Side::Key);
    put!(
        out,
        if is_key {
            ",\"key_decoded\":"
        } else {
            ",\"value_decoded\":"
        }
    );
    if let Decoding::Plain(encoding) = lens.decoding {
        return put_plain(
            out,
            outlet,
            *encoding,
            if is_key { record.key } else { record.value },
        );
    }
    let read = lens.json(record, out);
    if !matches!(read, Some(Ok(_))) {
        out.truncate(start);
    }
    let Some(read) = read else { return Ok(()) };
    let (Ok(Named { id, guid })
    | Err(Failure {
        named: Named { id, guid },
        ..
    })) = read;
    if let Some(id) = id {
        put!(
            out,
            if is_key {
                ",\"key_schema_id\":"
            } else {
                ",\"value_schema_id\":"
            },
            id.0
        );
    }
    if let Some(guid) = guid {
        put!(
            out,
            ",\"",
            lens.side.name(),
            "_schema_guid\":\"",
            guid.to_string().as_str(),
            "\""
        );
    }
    let Err(failure) = read else { return Ok(()) };
    put!(
        out,
        ",\"",
        lens.side.name(),
        "_error\":",
        Exact(failure.to_string().as_bytes())
    );
    Err(Misread::Undecoded(failure.into()))
}

/// Bytes that do not fit are null.
fn put_plain(
    out: &mut Vec<u8>,
    outlet: Outlet,
    encoding: Encoding,
    bytes: Option<&[u8]>,
) -> Result<(), Misread> {
    let quote = if matches!(encoding, Encoding::Hex | Encoding::Base64) {
        "\""
    } else {
        ""
    };
    let Some(bytes) = bytes else {
        put!(out, "null");
        return Ok(());
    };
    put!(out, quote);
    put_encoded(out, outlet, encoding, bytes)
        .inspect(|()| put!(out, quote))
        .inspect_err(|_| put!(out, "null"))
        .map_err(Misread::Misfit)
}

/// Prints nothing, but finds the records that their schemas do not decode.
pub struct CheckLayout<'a>(pub [Lens<'a>; 2]);

impl Layout for CheckLayout<'_> {
    #[inline]
    fn record(&self, out: &mut Vec<u8>, _: Shown, record: &Record) -> Result<(), Misread> {
        let start = out.len();
        let result = self
            .0
            .iter()
            .filter(|lens| lens.has_schemas())
            .try_for_each(|lens| lens.text(record, out));
        out.truncate(start);
        result.map_err(Misread::from)
    }
}

/// A decoded key or value as our JSON: Kafka's field names, every tagged field, and unknown ones raw.
impl Piece for &Decoded<'_> {
    fn put(self, out: &mut Vec<u8>) {
        match self {
            Ok(message) => {
                put!(
                    out,
                    "{\"name\":\"",
                    message.kind.name,
                    "\",\"type\":",
                    message.kind.number
                );
                put!(
                    out,
                    ",\"version\":",
                    message.version,
                    ",\"data\":",
                    &message.data,
                    "}"
                );
            }
            Err(Undecoded::UnknownType(number)) => {
                put!(
                    out,
                    "{\"name\":null,\"type\":",
                    *number,
                    ",\"unknown\":\"type\"}"
                )
            }
            Err(Undecoded::UnknownVersion { number, version }) => {
                put!(
                    out,
                    "{\"name\":null,\"type\":",
                    *number,
                    ",\"version\":",
                    *version,
                    ",\"unknown\":\"version\"}"
                );
            }
            Err(Undecoded::Malformed(cause)) => put!(
                out,
                "{\"name\":null,\"error\":",
                Exact(cause.0.as_bytes()),
                "}"
            ),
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
        put_all(out, ["{", ""], &self.fields, |out, (field, value)| {
            put!(out, "\"", field.name, "\":", value)
        });
        if !self.unknown_tags.is_empty() {
            put!(out, if self.fields.is_empty() { "" } else { "," });
            put_all(
                out,
                ["\"unknownTaggedFields\":[", "]"],
                &self.unknown_tags,
                |out, (tag, bytes)| {
                    put!(
                        out,
                        "{\"tag\":",
                        *tag,
                        ",\"base64\":\"",
                        Base64(bytes),
                        "\"}"
                    );
                },
            );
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
