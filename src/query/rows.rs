//! Records in a compact form that outlives their batch, for work that needs many of them at once.
//!
//! | Field | Bytes, little-endian |
//! |---|---|
//! | offset, timestamp | 8 each |
//! | outcome | 1 |
//! | key, value, all headers | each a length of 4, which is -1 for null, and the bytes |
//!
//! The headers are keys and values in turn, in that same form.

use super::layout::{Layout, Misread, Shown};
use crate::decode::{Carrier, Side};
use crate::format::record::{Record, RecordHeader};
use crate::log::outcomes::Outcome;
use crate::types::{Offset, Timestamp};
use crate::vector::{prefetch_beyond, put_short_bytes};

const NULL: u32 = u32::MAX;

/// Two bytes in a batch make a header, which takes a hundred on its way into a table.
const MOST_HEADERS: usize = 1_000_000;

/// Writes records as rows.
pub struct RowLayout;

#[inline(always)]
fn put(out: &mut Vec<u8>, bytes: Option<&[u8]>) {
    out.extend_from_slice(&bytes.map_or(NULL, |bytes| bytes.len() as u32).to_le_bytes());
    put_short_bytes(out, bytes.unwrap_or_default());
}

impl Layout for RowLayout {
    #[inline]
    fn record(&self, out: &mut Vec<u8>, shown: Shown, record: &Record) -> Result<(), Misread> {
        if record.content_bytes() > MOST_HEADERS
            && record.headers.clone().nth(MOST_HEADERS).is_some()
        {
            return Err(Misread::TooManyHeaders(MOST_HEADERS));
        }
        out.extend_from_slice(&record.offset.0.to_le_bytes());
        out.extend_from_slice(&record.timestamp.0.to_le_bytes());
        out.push(shown.outcome as u8);
        put(out, record.key);
        put(out, record.value);
        put(out, None);
        let start = out.len();
        for header in record.headers.clone() {
            put(out, Some(header.key));
            put(out, header.value);
        }
        let len = (out.len() - start) as u32;
        out[start - 4..start].copy_from_slice(&len.to_le_bytes());
        Ok(())
    }
}

/// One record.
pub struct Row<'a> {
    pub offset: Offset,
    pub timestamp: Timestamp,
    pub outcome: Outcome,
    key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
    headers: &'a [u8],
}

/// The rows that `RowLayout` wrote.
pub struct Rows<'a>(pub &'a [u8]);

impl<'a> Rows<'a> {
    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (array, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*array)
    }

    #[inline]
    fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = Some(u32::from_le_bytes(self.array()?)).filter(|len| *len != NULL)?;
        self.0.split_off(..len as usize)
    }
}

impl<'a> Iterator for Rows<'a> {
    type Item = Row<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Row<'a>> {
        // Rows wait in their millions, so they have left the cache.
        prefetch_beyond(self.0, 2048, 256);
        Some(Row {
            offset: Offset(i64::from_le_bytes(self.array()?)),
            timestamp: Timestamp(i64::from_le_bytes(self.array()?)),
            outcome: [Outcome::Committed, Outcome::Aborted, Outcome::Open]
                [usize::from(self.array::<1>()?[0])],
            key: self.bytes(),
            value: self.bytes(),
            headers: self.bytes()?,
        })
    }
}

impl Carrier for Row<'_> {
    #[inline]
    fn payload(&self, side: Side) -> Option<&[u8]> {
        if side == Side::Key {
            self.key
        } else {
            self.value
        }
    }

    #[inline]
    fn headers(&self) -> impl Iterator<Item = RecordHeader<'_>> {
        let mut rest = Rows(self.headers);
        std::iter::from_fn(move || {
            Some(RecordHeader {
                key: rest.bytes()?,
                value: rest.bytes(),
            })
        })
    }
}
