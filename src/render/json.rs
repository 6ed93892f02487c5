//! What all JSON lines share: their first fields, and how bytes and paths are spelled.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::buffer::{Base64, Piece, is_harmful, put};
use crate::store::or_current;
use crate::types::TopicPartition;

/// The exact bytes: a string if they are UTF-8, else `{"base64":"..."}`.
pub struct Exact<'a>(pub &'a [u8]);

impl Piece for Exact<'_> {
    #[inline]
    fn put(self, out: &mut Vec<u8>) {
        match simdutf8::basic::from_utf8(self.0) {
            // The fast one reserves six times the text, which a huge value must not cost.
            Ok(text) if text.len() < 64 << 10 => json_escape_simd::escape_into(text, out),
            Ok(text) => serde_json::to_writer(out, text).expect("a Vec takes any bytes"),
            Err(_) => put!(out, "{\"base64\":\"", Base64(self.0), "\"}"),
        }
    }
}

pub fn path(path: &Path) -> Value {
    or_current(path).to_string_lossy().into()
}

/// The fields of each object in turn, as one object.
pub fn merged(objects: impl IntoIterator<Item = Value>) -> Value {
    let fields =
        objects.into_iter().filter_map(|object| if let Value::Object(fields) = object { Some(fields) } else { None });
    Value::Object(fields.flatten().collect::<Map<_, _>>())
}

/// Where a line's subject lies.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    File(&'a Path),
    Dir(&'a Path),
}

/// A line about a partition.
pub fn line(kind: &str, name: Option<&TopicPartition>, place: Place, fields: Value) -> Value {
    let place = match place {
        Place::File(file) => json!({ "file": path(file) }),
        Place::Dir(dir) => json!({ "dir": path(dir) }),
    };
    merged([
        json!({ "type": kind, "topic": name.map(|name| &name.topic), "partition": name.map(|name| name.partition) }),
        place,
        fields,
    ])
}

/// The start of such a line, without its closing brace, for lines that are built by the million.
pub fn line_start(kind: &str, name: Option<&TopicPartition>, file: &Path) -> String {
    let mut text = line(kind, name, Place::File(file), Value::Null).to_string();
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
