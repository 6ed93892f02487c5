//! Batches and records as rows: a line each, with tabs between harmless cells.

use std::ops::ControlFlow;

use super::buffer::{Harmless, Hex, put, put_all};
use super::decoder::{Decoder, put_shown};
use super::words::date;
use crate::decode::{Carrier, Lens};
use crate::format::control::ControlType;
use crate::format::record::Record;
use crate::internal_topics::Decoded;
use crate::log::outcomes::Outcome;
use crate::query::layout::{Layout, Misread, Shown};
use crate::query::outlet::Outlet;

const BATCH_COLUMNS: &[&str] = &[
    "position",
    "size",
    "first",
    "last",
    "count",
    "magic",
    "codec",
    "max time (UTC)",
    "producer",
    "notes",
];
/// The columns of a table of records.
pub const RECORD_COLUMNS: &[&str] = &[
    "partition",
    "offset",
    "time (UTC)",
    "key",
    "value",
    "headers",
    "notes",
];
/// One huge value would widen every row of its page.
const CELL_BYTES: usize = 2000;

/// Batches or records as the rows of a table.
pub struct TableLayout<'a> {
    pub partition: String,
    /// `None` for a table of batches.
    pub decoder: Option<Decoder<'a>>,
}

impl TableLayout<'_> {
    /// The headings of this table.
    pub fn columns(&self) -> &'static [&'static str] {
        if self.decoder.is_some() {
            RECORD_COLUMNS
        } else {
            BATCH_COLUMNS
        }
    }
}

fn cell<T>(out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>, Outlet) -> T) -> T {
    let mut text = Vec::new();
    let until_full = |text: &mut Vec<u8>| {
        if text.len() > 2 * CELL_BYTES {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let result = fill(&mut text, Outlet(Some(&until_full)));
    let cut = (CELL_BYTES..text.len()).find(|at| text[*at] & 0xc0 != 0x80);
    put!(
        out,
        Harmless(&text[..cut.unwrap_or(text.len())]),
        if cut.is_some() { "…\t" } else { "\t" }
    );
    result
}

fn plain_cell(out: &mut Vec<u8>, lens: Lens, record: &Record) -> Result<(), Misread> {
    cell(out, |text, outlet| {
        put!(
            text,
            if record.payload(lens.side).is_none() {
                "(null)"
            } else {
                ""
            }
        );
        put_shown(text, outlet, lens, record)
    })
}

fn decoded_cell(out: &mut Vec<u8>, decoded: Option<&Decoded>, bytes: Option<&[u8]>) {
    cell(out, |text, _| match (decoded, bytes) {
        (Some(Ok(message)), _) => put!(text, message.kind.name, " ", &message.data),
        (_, Some(bytes)) => put!(text, Hex(&bytes[..bytes.len().min(CELL_BYTES)])),
        (_, None) => put!(text, "(null)"),
    });
}

fn notes(out: &mut Vec<u8>, notes: &[(bool, &str)]) {
    put_all(
        out,
        ["", "\n"],
        notes.iter().filter(|(holds, _)| *holds),
        |out, (_, note)| put!(out, *note),
    );
}

impl Layout for TableLayout<'_> {
    fn batch(
        &self,
        out: &mut Vec<u8>,
        Shown {
            log,
            batch,
            crc_valid,
            ..
        }: Shown,
    ) {
        if self.decoder.is_some() {
            return;
        }
        let header = &batch.header;
        let (first, count) = log.first_offset_and_count(batch).unzip();
        put!(
            out,
            batch.position,
            "\t",
            header.size(),
            "\t",
            first,
            "\t",
            header.last_offset(),
            "\t",
            count,
            "\t",
            header.magic,
            "\t"
        );
        put!(
            out,
            header.codec().unwrap_or_default().name(),
            "\t",
            date(header.max_timestamp).as_str(),
            "\t",
            header.producer_id,
            "\t"
        );
        notes(
            out,
            &[
                (!crc_valid, "BAD CRC"),
                (header.is_transactional(), "transactional"),
                (header.is_control(), "control"),
            ],
        );
    }

    fn record(&self, out: &mut Vec<u8>, shown: Shown, record: &Record) -> Result<(), Misread> {
        put!(
            out,
            Harmless(self.partition.as_bytes()),
            "\t",
            record.offset,
            "\t",
            date(record.timestamp).as_str(),
            "\t"
        );
        let control = if shown.batch.header.is_control() {
            Some(ControlType::of(record))
        } else {
            None
        };
        let result = match (control, self.decoder) {
            (None, Some(Decoder::Plain([key, value]))) => {
                plain_cell(out, key, record).and(plain_cell(out, value, record))
            }
            (None, Some(Decoder::Internal(topic))) => {
                let decoded = topic.decode(record.key, record.value);
                decoded_cell(out, decoded.key.as_ref(), record.key);
                decoded_cell(out, decoded.value.as_ref(), record.value);
                decoded
                    .malformed()
                    .map_or(Ok(()), |cause| Err(cause.into()))
            }
            _ => {
                put!(out, "\t\t");
                control.transpose().map(drop).map_err(Misread::from)
            }
        };
        cell(out, |text, outlet| {
            super::kcat::headers(text, outlet, record)
        });
        notes(
            out,
            &[
                (!shown.crc_valid || record.fails_crc(), "BAD CRC"),
                (matches!(result, Err(Misread::Undecoded(_))), "not decoded"),
                (shown.outcome == Outcome::Aborted, "aborted"),
                (shown.outcome == Outcome::Open, "open"),
                (
                    control.is_some(),
                    control
                        .and_then(Result::ok)
                        .map_or("control", ControlType::name),
                ),
            ],
        );
        result
    }
}
