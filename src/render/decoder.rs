//! What is made of a key or a value besides its exact bytes.

use std::cell::RefCell;

use super::buffer::{Base64, Harmless, Hex, Piece, put, put_all};
use super::json::Exact;
use crate::decode::{Branches, Carrier, Decoding, Encoding, Lens, Named, Side};
use crate::format::record::Record;
use crate::internal_topics::{Decoded, InternalTopic, Struct, Undecoded, Value};
use crate::query::layout::{Layout, Misread, Shown};
use crate::query::outlet::{Outlet, PIECE_BYTES};
use crate::wire::Malformed;

/// How the keys and the values of one topic are decoded.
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
    let out = RefCell::new(out);
    let mut text = Vec::new();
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
    let start = out.len();
    put_name(out, lens.side, "_decoded\":");
    if let Decoding::Plain(encoding) = lens.decoding {
        return put_plain(out, outlet, *encoding, record.payload(lens.side));
    }
    let Some(read) = lens.json(record, out) else {
        out.truncate(start);
        return Ok(());
    };
    let read = read.and_then(|decoded| Ok((decoded, lens.branches(record, decoded)?)));
    let (decoded, branches) = match read {
        Ok(both) => both,
        Err(failure) => {
            out.truncate(start);
            put_named(out, lens.side, failure.named);
            put_name(out, lens.side, "_error\":");
            put!(out, Exact(failure.to_string().as_bytes()));
            return Err(Misread::Undecoded(failure.into()));
        }
    };
    put_named(out, lens.side, decoded.named);
    if let Some(name) = decoded.type_name {
        put_name(out, lens.side, "_type\":");
        put!(out, Exact(name.as_bytes()));
    }
    if !branches.is_empty() {
        put_name(out, lens.side, "_branches\":");
        put_branches(out, &branches);
    }
    Ok(())
}

/// Starts a field whose name is `key` or `value`, and then this ending.
#[inline(always)]
fn put_name(out: &mut Vec<u8>, side: Side, ending: &str) {
    match side {
        Side::Key => put!(out, ",\"key", ending),
        Side::Value => put!(out, ",\"value", ending),
    }
}

#[inline]
fn put_named(out: &mut Vec<u8>, side: Side, named: Named) {
    if let Some(id) = named.id {
        put_name(out, side, "_schema_id\":");
        put!(out, id.0);
    }
    if let Some(guid) = named.guid {
        put_name(out, side, "_schema_guid\":");
        put!(out, "\"", guid.to_string().as_str(), "\"");
    }
}

/// Appends the branches of a value's unions as a JSON object.
pub fn put_branches(out: &mut Vec<u8>, branches: &Branches) {
    put_all(out, ["{", "}"], branches, |out, (place, name)| {
        put!(out, Exact(place.as_bytes()), ":", Exact(name.as_bytes()));
    });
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
        for lens in self.0 {
            if lens.has_schemas() {
                let result = lens.text(record, out);
                out.truncate(start);
                result?;
            }
        }
        Ok(())
    }
}

/// A decoded key or value as our JSON: Kafka's field names, every tagged field, and unknown ones
/// raw.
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
