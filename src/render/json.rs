//! The pieces of the JSON lines that come by the million, and are too many to go through serde.

use std::path::Path;

use serde::Serialize;

use super::buffer::{Base64, Piece, is_harmful, put};
use crate::format::record::RecordHeader;
use crate::lines::JsonLine;
use crate::lines::common::InFile;
use crate::query::outlet::{Outlet, PIECE_BYTES};
use crate::types::TopicPartition;
use crate::vector::put_json_string;

/// The exact bytes: a string if they are UTF-8, else `{"base64":"..."}`.
pub struct Exact<'a>(pub &'a [u8]);

impl Piece for Exact<'_> {
    #[inline]
    fn put(self, out: &mut Vec<u8>) {
        put_exact(out, Outlet::CLOSED, Some(self.0));
    }
}

/// [`Exact`], or null.
#[inline]
pub fn put_exact(out: &mut Vec<u8>, outlet: Outlet, bytes: Option<&[u8]>) {
    let Some(bytes) = bytes else {
        return put!(out, "null");
    };
    if bytes.len() > PIECE_BYTES || !put_json_string(out, bytes) {
        put_huge_or_binary(out, outlet, bytes);
    }
}

fn put_huge_or_binary(out: &mut Vec<u8>, outlet: Outlet, bytes: &[u8]) {
    if bytes.len() > PIECE_BYTES && simdutf8::basic::from_utf8(bytes).is_ok() {
        out.push(b'"');
        outlet.text(out, bytes, |out, piece| {
            let mut quoted = Vec::new();
            if put_json_string(&mut quoted, piece) {
                put!(out, &quoted[1..quoted.len() - 1]);
            }
        });
        out.push(b'"');
    } else {
        put!(out, "{\"base64\":\"");
        outlet.each(out, bytes.chunks(PIECE_BYTES), |out, piece| {
            put!(out, Base64(piece))
        });
        put!(out, "\"}");
    }
}

/// A record's headers, as a list.
#[inline]
pub fn put_headers<'a>(
    out: &mut Vec<u8>,
    outlet: Outlet,
    headers: impl Iterator<Item = RecordHeader<'a>>,
) {
    out.push(b'[');
    outlet.list(out, headers, |out, header| {
        put!(out, "{\"key\":");
        put_exact(out, outlet, Some(header.key));
        put!(out, ",\"value\":");
        put_exact(out, outlet, header.value);
        out.push(b'}');
    });
    out.push(b']');
}

/// The fields that start a line about a file, without the closing brace.
pub fn line_start(kind: &str, name: Option<&TopicPartition>, file: &Path) -> String {
    #[derive(Serialize)]
    struct Start<'a> {
        r#type: &'a str,
        #[serde(flatten)]
        place: InFile<'a>,
    }
    let mut text = String::from(JsonLine::of(&Start {
        r#type: kind,
        place: InFile::new(name, file),
    }));
    text.pop();
    text
}

/// The same JSON, with the characters that it allows raw and a terminal obeys escaped.
pub fn for_terminal(lines: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(lines.len());
    for c in String::from_utf8_lossy(lines).chars() {
        if c >= ' ' && is_harmful(c) {
            put!(&mut out, format!("\\u{:04x}", c as u32).as_str());
        } else {
            put!(&mut out, &*c.encode_utf8(&mut [0; 4]));
        }
    }
    out
}
