//! Messages of magic 0 and 1. A compressed one wraps a run of others in its value.
//!
//! | At | Field |
//! |---|---|
//! | 0 | offset, i64 |
//! | 8 | length of the rest, i32 |
//! | 12 | CRC-32 from byte 16 on |
//! | 16 | magic, i8 |
//! | 17 | attributes, i8 |
//! | 18 | timestamp, i64, in magic 1 only |
//! | | key length, i32 (-1: null), key, value length, value |

use super::batch::{
    self, Header, LEGACY_CRC_AT, LENGTH_AT, MAGIC_AT, PREFIX_BYTES, TimestampType, legacy_header,
};
use super::crc::Crc;
use super::record::{Headers, Record, StoredCrc};
use crate::types::Offset;
use crate::wire::{Malformed, Reader};

pub use super::batch::{legacy_key_at as key_at, legacy_least_size as least_size};

type KeyAndValue<'a> = (Option<&'a [u8]>, Option<&'a [u8]>);

/// `message` is the whole entry that `header` came from.
pub(super) fn key_and_value<'a>(
    header: &Header,
    message: &'a [u8],
) -> Result<KeyAndValue<'a>, Malformed> {
    let mut input = Reader(message);
    input.take(key_at(header.magic))?;
    let mut next = || input.i32().and_then(|len| input.nullable(len));
    Ok((next()?, next()?))
}

/// Splits off the next message. Like Kafka, takes one that is cut short for the end.
fn split<'a>(rest: &mut &'a [u8]) -> Option<Result<(Header, &'a [u8]), Malformed>> {
    let header = legacy_header(rest)?;
    if !header.has_possible_length() || !header.is_legacy() {
        *rest = &[];
        return Some(Err(Malformed(
            "an inner message has an impossible length or magic",
        )));
    }
    rest.split_off(..header.size() as usize)
        .map(|message| Ok((header, message)))
}

/// The messages in a wrapper's inflated value, or a plain message by itself.
pub struct Messages<'a> {
    outer: &'a Header,
    rest: &'a [u8],
    /// What makes the inner offsets of magic 1 absolute.
    shift: i64,
}

impl<'a> Messages<'a> {
    /// The messages that `outer` stands for. `messages` are their bytes, after decompression.
    pub(super) fn new(outer: &'a Header, messages: &'a [u8]) -> Result<Self, Malformed> {
        let mut shift = 0;
        if outer.is_wrapper() {
            let mut rest = messages;
            let (last, _) = std::iter::from_fn(|| split(&mut rest))
                .last()
                .ok_or(Malformed("the wrapper is empty"))??;
            if outer.magic == 1 && outer.base_offset != Offset(0) {
                shift = outer.base_offset - last.base_offset;
            }
            if shift < 0 {
                return Err(Malformed(
                    "the wrapper's offset is below that of its last message",
                ));
            }
        }
        Ok(Self {
            outer,
            rest: messages,
            shift,
        })
    }

    fn record(&self, inner: Header, message: &'a [u8]) -> Result<Record<'a>, Malformed> {
        if inner.is_wrapper() {
            return Err(Malformed("a compressed message lies inside another"));
        }
        let (key, value) = key_and_value(&inner, message)?;
        let stamped =
            self.outer.timestamp_type() == TimestampType::LogAppendTime && inner.magic != 0;
        Ok(Record {
            offset: inner.base_offset + self.shift,
            timestamp: if stamped {
                self.outer.max_timestamp
            } else {
                inner.max_timestamp
            },
            sequence: batch::NO_SEQUENCE,
            key,
            value,
            headers: Headers::NONE,
            crc: Some(StoredCrc {
                value: inner.crc,
                matches: inner.crc_matches(message),
            }),
        })
    }
}

impl<'a> Iterator for Messages<'a> {
    type Item = Result<Record<'a>, Malformed>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(split(&mut self.rest)?.and_then(|(inner, message)| self.record(inner, message)))
    }
}

/// Appends a message with the offset, magic, attributes and timestamp of `header`.
pub(super) fn encode(header: &Header, key: Option<&[u8]>, value: Option<&[u8]>, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(&header.base_offset.0.to_be_bytes());
    out.extend_from_slice(&[0; 8]);
    out.extend_from_slice(&[header.magic as u8, header.attributes as u8]);
    if header.magic != 0 {
        out.extend_from_slice(&header.max_timestamp.0.to_be_bytes());
    }
    for bytes in [key, value] {
        out.extend_from_slice(&bytes.map_or(-1, |bytes| bytes.len() as i32).to_be_bytes());
        out.extend_from_slice(bytes.unwrap_or_default());
    }
    let message = &mut out[start..];
    let length = (message.len() - PREFIX_BYTES) as i32;
    let crc = Crc::Ieee.of(&message[MAGIC_AT..]);
    message[LENGTH_AT..LEGACY_CRC_AT].copy_from_slice(&length.to_be_bytes());
    message[LEGACY_CRC_AT..MAGIC_AT].copy_from_slice(&crc.to_be_bytes());
}
