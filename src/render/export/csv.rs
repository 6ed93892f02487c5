//! Records as CSV. Text is always in quotes, so that an empty one differs from a null, which is an
//! empty cell. The `csv` crate cannot quote by cell.

use std::io::{self, Write};

use super::transaction;
use crate::decode::sink::{Instant, Scalar, Unit, Zone};
use crate::decode::{Branches, Carrier, Failure, Lens, Side, text};
use crate::query::export::{Extras, Table};
use crate::query::outlet::Outlet;
use crate::query::rows::{Row, Rows};
use crate::render::buffer::{Hex, put};
use crate::render::decoder::put_branches;
use crate::render::json::put_headers;
use crate::types::Offset;

/// The CSV format, with these columns besides the usual ones.
pub struct Csv<'a>(pub Extras<'a>);

/// Whether a spreadsheet might run it. Some trim the cell first.
fn is_formula(text: &[u8]) -> bool {
    matches!(text.first(), Some(b'\t' | b'\r' | b'\n'))
        || matches!(
            text.trim_ascii_start().first(),
            Some(b'=' | b'+' | b'-' | b'@')
        )
}

/// A leading apostrophe keeps a formula text.
fn cell(out: &mut Vec<u8>, text: &[u8]) {
    put!(out, if is_formula(text) { ",\"'" } else { ",\"" });
    let mut from = 0;
    for quote in memchr::memchr_iter(b'"', text) {
        put!(out, &text[from..=quote]);
        from = quote;
    }
    put!(out, &text[from..], "\"");
}

fn is_text(bytes: &[u8]) -> bool {
    simdutf8::basic::from_utf8(bytes).is_ok() && memchr::memchr(0, bytes).is_none()
}

/// The cells that say which types a key or a value has. They come after those of both.
#[derive(Default)]
struct Types<'a> {
    name: Option<&'a str>,
    branches: Branches,
}

/// Appends the decoded value, its schema's id and its error.
fn decoded<'a>(
    out: &mut Vec<u8>,
    scratch: &mut Vec<u8>,
    lens: Lens<'a>,
    row: &Row,
) -> Result<Types<'a>, Failure> {
    scratch.clear();
    let read = lens.json(row, scratch).unwrap_or(Ok(Default::default()));
    match scratch.first() {
        // Of all JSON, only a number can start like a formula, and it is none.
        None | Some(b'-' | b'0'..=b'9') => put!(out, ",", scratch.as_slice()),
        _ => cell(out, scratch),
    }
    put!(out, ",");
    let named = match &read {
        Ok(decoded) => decoded.named,
        Err(failure) => failure.named,
    };
    if let Some(id) = named.id {
        put!(out, id.0);
    }
    let types = read.and_then(|decoded| {
        Ok(Types {
            name: decoded.type_name,
            branches: lens.branches(row, decoded)?,
        })
    });
    match &types {
        Ok(_) => put!(out, ","),
        Err(failure) => cell(out, failure.to_string().as_bytes()),
    }
    types
}

impl Csv<'_> {
    /// Appends one line, and gives its first failure to decode.
    fn line(&self, row: &Row, out: &mut Vec<u8>, scratch: &mut Vec<u8>) -> Option<Failure> {
        put!(out, row.offset, ",");
        let time = Instant::new(row.timestamp.0, Unit::Millis, Zone::Utc);
        text::put(Scalar::Instant(time), out);
        // The bytes that their own cell does not hold exactly.
        let mut inexact = [None; 2];
        for side in Side::BOTH {
            match row.payload(side) {
                Some(bytes) if is_text(bytes) => {
                    cell(out, bytes);
                    if is_formula(bytes) {
                        inexact[side as usize] = Some(bytes);
                    }
                }
                other => {
                    put!(out, ",");
                    inexact[side as usize] = other;
                }
            }
        }
        scratch.clear();
        put_headers(scratch, Outlet::CLOSED, row.headers());
        cell(out, scratch);
        for bytes in inexact {
            match bytes {
                Some(bytes) => put!(out, ",\"", Hex(bytes), "\""),
                None => put!(out, ","),
            }
        }
        if self.0.has_transactions {
            put!(out, ",", transaction(row.outcome).unwrap_or_default());
        }
        let mut first_failure = None;
        let mut all_types = [Types::default(), Types::default()];
        for (lens, types) in self.0.decoded.iter().zip(&mut all_types) {
            match decoded(out, scratch, *lens, row) {
                Ok(found) => *types = found,
                Err(failure) => first_failure = first_failure.or(Some(failure)),
            }
        }
        for types in &all_types[..self.0.decoded.len()] {
            match types.name {
                Some(name) => cell(out, name.as_bytes()),
                None => put!(out, ","),
            }
            if types.branches.is_empty() {
                put!(out, ",");
            } else {
                scratch.clear();
                put_branches(scratch, &types.branches);
                cell(out, scratch);
            }
        }
        put!(out, "\n");
        first_failure
    }
}

impl Table for Csv<'_> {
    const EXTENSION: &'static str = "csv";
    type Piece = Vec<u8>;
    type File<W: Write + Send> = W;

    fn encode(&self, rows: Rows, failed: &mut dyn FnMut(Offset, Failure)) -> io::Result<Vec<u8>> {
        let mut lines = Vec::with_capacity(rows.0.len());
        let mut scratch = Vec::new();
        for row in rows {
            if let Some(failure) = self.line(&row, &mut lines, &mut scratch) {
                failed(row.offset, failure);
            }
        }
        Ok(lines)
    }

    fn start<W: Write + Send>(&self, mut out: W) -> io::Result<W> {
        let mut titles = String::from("offset,timestamp,key,value,headers,key_hex,value_hex");
        if self.0.has_transactions {
            titles += ",transaction";
        }
        for lens in &self.0.decoded {
            titles += &format!(",{0}_decoded,{0}_schema_id,{0}_error", lens.side.name());
        }
        for lens in &self.0.decoded {
            titles += &format!(",{0}_type,{0}_branches", lens.side.name());
        }
        out.write_all((titles + "\n").as_bytes())?;
        Ok(out)
    }

    fn append<W: Write + Send>(file: &mut W, piece: Vec<u8>) -> io::Result<()> {
        file.write_all(&piece)
    }

    fn finish<W: Write + Send>(file: W) -> io::Result<W> {
        Ok(file)
    }
}
