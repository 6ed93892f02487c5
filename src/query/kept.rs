//! A record that outlives its batch.

use super::layout::{Item, Layout, Misread, Shown};
use crate::decode::{Carrier, Side};
use crate::format::record::{Record, RecordHeader};
use crate::types::Offset;

/// A copy of a record's key, value and headers.
#[derive(Clone, Debug)]
pub struct KeptRecord {
    pub offset: Offset,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    /// The names and values of all headers, one after another. A record can have millions.
    header_bytes: Vec<u8>,
    /// The lengths of each header's name and value.
    header_lengths: Vec<(u32, Option<u32>)>,
}

impl From<&Record<'_>> for KeptRecord {
    fn from(record: &Record) -> Self {
        let mut kept = Self {
            offset: record.offset,
            key: record.key.map(Vec::from),
            value: record.value.map(Vec::from),
            header_bytes: Vec::new(),
            header_lengths: Vec::new(),
        };
        for header in record.headers.clone() {
            kept.header_bytes.extend_from_slice(header.key);
            kept.header_bytes
                .extend_from_slice(header.value.unwrap_or_default());
            let value_len = header.value.map(|value| value.len() as u32);
            kept.header_lengths
                .push((header.key.len() as u32, value_len));
        }
        kept
    }
}

impl Carrier for KeptRecord {
    fn payload(&self, side: Side) -> Option<&[u8]> {
        match side {
            Side::Key => self.key.as_deref(),
            Side::Value => self.value.as_deref(),
        }
    }

    fn headers(&self) -> impl Iterator<Item = RecordHeader<'_>> {
        let mut rest = self.header_bytes.as_slice();
        let mut take = move |len: u32| rest.split_off(..len as usize).unwrap_or_default();
        self.header_lengths
            .iter()
            .map(move |(key_len, value_len)| RecordHeader {
                key: take(*key_len),
                value: value_len.map(&mut take),
            })
    }
}

impl Item for KeptRecord {
    fn held_bytes(records: &[Self]) -> usize {
        // This is asked after each record, so it takes the last one for all.
        let last = records.last().map_or(0, |record| {
            let len = |side| record.payload(side).map_or(0, <[u8]>::len);
            size_of::<Self>() + len(Side::Key) + len(Side::Value) + record.header_bytes.len()
        });
        records.len() * last
    }
}

/// Hands each record on as it is.
pub struct KeepRecords;

impl Layout<KeptRecord> for KeepRecords {
    fn record(&self, out: &mut Vec<KeptRecord>, _: Shown, record: &Record) -> Result<(), Misread> {
        out.push(record.into());
        Ok(())
    }
}
