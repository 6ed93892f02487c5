//! A record of magic 2. Every length and delta is a zigzag varint; a negative length means null.
//!
//! | Field |
//! |---|
//! | length of the rest |
//! | attributes, i8, unused |
//! | timestamp delta (64 bits), offset delta |
//! | key length, key, value length, value |
//! | header count, then for each: key length, key, value length, value |

use super::batch::{Header, NO_SEQUENCE, TimestampType};
use crate::types::{Offset, Timestamp};
use crate::wire::{Malformed, Reader, put_varint, varint_len};

/// A record of any magic. It borrows the batch's bytes.
#[derive(Clone, Debug)]
pub struct Record<'a> {
    pub offset: Offset,
    pub timestamp: Timestamp,
    pub sequence: i32,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub headers: Headers<'a>,
    /// Only legacy messages have a checksum of their own.
    pub crc: Option<StoredCrc>,
}

/// The CRC that a message of magic 0 or 1 has for itself.
#[derive(Clone, Copy, Debug)]
pub struct StoredCrc {
    pub value: u32,
    pub matches: bool,
}

impl Record<'_> {
    /// The bytes of its key, its value and its headers.
    #[inline]
    pub fn content_bytes(&self) -> usize {
        self.key.unwrap_or_default().len()
            + self.value.unwrap_or_default().len()
            + self.headers.0.0.len()
    }

    /// Whether it has a CRC of its own, and does not match it.
    #[inline]
    pub fn fails_crc(&self) -> bool {
        self.crc.is_some_and(|crc| !crc.matches)
    }
}

/// One header of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordHeader<'a> {
    pub key: &'a [u8],
    pub value: Option<&'a [u8]>,
}

/// A record's headers, in their order.
#[derive(Clone, Debug)]
pub struct Headers<'a>(Reader<'a>);

impl Headers<'_> {
    /// The headers of a record that has none.
    pub const NONE: Self = Self(Reader(&[]));
}

impl<'a> Iterator for Headers<'a> {
    type Item = RecordHeader<'a>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.0.is_empty() {
            None
        } else {
            read_header(&mut self.0).ok()
        }
    }
}

#[inline(always)]
fn read_bytes<'a>(input: &mut Reader<'a>) -> Result<Option<&'a [u8]>, Malformed> {
    let len = input.varint()?;
    input.nullable(len)
}

#[inline(always)]
fn read_header<'a>(input: &mut Reader<'a>) -> Result<RecordHeader<'a>, Malformed> {
    let key = read_bytes(input)?.ok_or(Malformed("a header's key is null"))?;
    Ok(RecordHeader {
        key,
        value: read_bytes(input)?,
    })
}

/// Takes the next record of `batch` off `input`.
#[inline(always)]
pub(super) fn read<'a>(batch: &Header, input: &mut Reader<'a>) -> Result<Record<'a>, Malformed> {
    let mut body = Reader(read_bytes(input)?.ok_or(Malformed("a record's length is negative"))?);
    body.i8()?;
    let created = Timestamp(batch.base_timestamp.0.wrapping_add(body.varlong()?));
    let offset_delta = body.varint()?;
    let key = read_bytes(&mut body)?;
    let value = read_bytes(&mut body)?;
    let header_count = u32::try_from(body.varint()?)
        .map_err(|_| Malformed("a record's header count is negative"))?;
    let headers = Headers(body.clone());
    for _ in 0..header_count {
        read_header(&mut body)?;
    }
    if !body.is_empty() {
        return Err(Malformed("a record is shorter than its length says"));
    }
    Ok(Record {
        offset: Offset(batch.base_offset.0.wrapping_add(offset_delta.into())),
        timestamp: if batch.timestamp_type() == TimestampType::LogAppendTime {
            batch.max_timestamp
        } else {
            created
        },
        sequence: if batch.base_sequence < 0 {
            NO_SEQUENCE
        } else {
            batch.sequence(offset_delta)
        },
        key,
        value,
        headers,
        crc: None,
    })
}

/// What a producer puts in a record.
#[derive(Clone, Copy, Debug, Default)]
pub struct Content<'a> {
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub headers: &'a [RecordHeader<'a>],
}

fn stored_len(bytes: Option<&[u8]>) -> usize {
    bytes.map_or(1, |bytes| varint_len(bytes.len() as i64) + bytes.len())
}

fn put_bytes(out: &mut Vec<u8>, bytes: Option<&[u8]>) {
    put_varint(out, bytes.map_or(-1, |bytes| bytes.len() as i64));
    out.extend_from_slice(bytes.unwrap_or_default());
}

impl Content<'_> {
    /// The bytes that it takes in a record.
    pub fn size(&self) -> usize {
        let headers = self
            .headers
            .iter()
            .map(|header| stored_len(Some(header.key)) + stored_len(header.value));
        stored_len(self.key)
            + stored_len(self.value)
            + varint_len(self.headers.len() as i64)
            + headers.sum::<usize>()
    }

    /// Appends the record as a batch of magic 2 stores it.
    pub(super) fn encode(&self, timestamp_delta: i64, offset_delta: i64, out: &mut Vec<u8>) {
        put_varint(
            out,
            (1 + varint_len(timestamp_delta) + varint_len(offset_delta) + self.size()) as i64,
        );
        out.push(0);
        put_varint(out, timestamp_delta);
        put_varint(out, offset_delta);
        put_bytes(out, self.key);
        put_bytes(out, self.value);
        put_varint(out, self.headers.len() as i64);
        for header in self.headers {
            put_bytes(out, Some(header.key));
            put_bytes(out, header.value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rustfmt::skip]
    const RECORD: [u8; 12] = [
        22, 0,       // length 11, attributes
        5, 4,        // timestamp delta -3, offset delta 2
        1,           // null key
        4, b'h', b'i',
        2,           // one header
        2, b'k', 1,  // with a null value
    ];
    const BATCH: Header = Header {
        base_offset: Offset(10),
        base_timestamp: Timestamp(100),
        ..Header::BLANK
    };

    #[test]
    fn reads_and_encodes() {
        let record = read(&BATCH, &mut Reader(&RECORD)).unwrap();
        assert_eq!(
            (record.offset, record.timestamp),
            (Offset(12), Timestamp(97))
        );
        let headers: Vec<_> = record.headers.collect();
        assert_eq!(
            headers,
            [RecordHeader {
                key: b"k",
                value: None
            }]
        );
        let mut out = Vec::new();
        Content {
            key: record.key,
            value: record.value,
            headers: &headers,
        }
        .encode(-3, 2, &mut out);
        assert_eq!(out, RECORD);
    }

    #[test]
    fn a_cut_record_or_a_wrong_length_is_malformed() {
        for len in 0..RECORD.len() {
            assert!(read(&BATCH, &mut Reader(&RECORD[..len])).is_err());
        }
        for at in [0, 5, 8, 9] {
            let mut bytes = [&RECORD[..], &[0; 8]].concat();
            bytes[at] += 2;
            assert!(read(&BATCH, &mut Reader(&bytes)).is_err(), "byte {at}");
        }
    }
}
