//! Records as CSV. Text is always in quotes, so that an empty one differs from a null, which is an
//! empty cell. The `csv` crate cannot quote by cell.

use std::io::{self, Write};

use super::{Extras, Table, transaction};
use crate::decode::sink::{Instant, Scalar, Unit, Zone};
use crate::decode::{Carrier, Failure, Lens, Side, text};
use crate::query::outlet::Outlet;
use crate::query::rows::{Row, Rows};
use crate::render::buffer::{Hex, put};
use crate::render::json::put_headers;
use crate::types::Offset;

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

fn as_text(bytes: &[u8]) -> Option<&[u8]> {
    Some(bytes).filter(|bytes| {
        simdutf8::basic::from_utf8(bytes).is_ok() && memchr::memchr(0, bytes).is_none()
    })
}

fn decoded(out: &mut Vec<u8>, scratch: &mut Vec<u8>, lens: Lens, row: &Row) -> Option<Failure> {
    scratch.clear();
    let read = lens.json(row, scratch);
    match scratch.first() {
        // Of all JSON, only a number can start like a formula, and it is none.
        None | Some(b'-' | b'0'..=b'9') => put!(out, ",", scratch.as_slice()),
        _ => cell(out, scratch),
    }
    put!(out, ",");
    let read = read.unwrap_or(Ok(Default::default()));
    let (Ok(named) | Err(Failure { named, .. })) = &read;
    named.id.inspect(|id| put!(out, id.0));
    match &read {
        Ok(_) => put!(out, ","),
        Err(failure) => cell(out, failure.to_string().as_bytes()),
    }
    read.err()
}

impl Table for Csv<'_> {
    const EXTENSION: &'static str = "csv";
    type Piece = Vec<u8>;
    type File<W: Write + Send> = W;

    fn encode(&self, rows: Rows, failed: &mut dyn FnMut(Offset, Failure)) -> io::Result<Vec<u8>> {
        let (mut lines, scratch) = (Vec::with_capacity(rows.0.len()), &mut Vec::new());
        let out = &mut lines;
        for row in rows {
            put!(out, row.offset, ",");
            text::put(
                Scalar::Instant(Instant::new(row.timestamp.0, Unit::Millis, Zone::Utc)),
                out,
            );
            let payloads =
                Side::BOTH.map(|side| row.payload(side).map(|bytes| (bytes, as_text(bytes))));
            for payload in payloads {
                payload
                    .and_then(|(_, text)| text)
                    .map(|text| cell(out, text))
                    .unwrap_or_else(|| put!(out, ","));
            }
            scratch.clear();
            put_headers(scratch, Outlet::CLOSED, row.headers());
            cell(out, scratch);
            for payload in payloads {
                match payload.filter(|(_, text)| text.is_none_or(is_formula)) {
                    Some((bytes, _)) => put!(out, ",\"", Hex(bytes), "\""),
                    None => put!(out, ","),
                }
            }
            if self.0.has_transactions {
                put!(out, ",", transaction(row.outcome).unwrap_or_default());
            }
            let failures = self
                .0
                .decoded
                .iter()
                .filter_map(|lens| decoded(out, scratch, *lens, &row));
            failures
                .reduce(|first, _| first)
                .into_iter()
                .for_each(|failure| failed(row.offset, failure));
            put!(out, "\n");
        }
        Ok(lines)
    }

    fn start<W: Write + Send>(&self, mut out: W) -> io::Result<W> {
        let mut titles = String::from("offset,timestamp,key,value,headers,key_hex,value_hex");
        titles.push_str(if self.0.has_transactions {
            ",transaction"
        } else {
            ""
        });
        titles.extend(
            self.0
                .decoded
                .iter()
                .map(|lens| format!(",{0}_decoded,{0}_schema_id,{0}_error", lens.side.name())),
        );
        out.write_all((titles + "\n").as_bytes()).map(|()| out)
    }

    fn append<W: Write + Send>(file: &mut W, piece: Vec<u8>) -> io::Result<()> {
        file.write_all(&piece)
    }

    fn finish<W: Write + Send>(file: W) -> io::Result<W> {
        Ok(file)
    }
}
