//! Gathers records into a batch of any magic.

use super::batch::{HEADER_BYTES, Header, TimestampType, attribute};
use super::legacy;
use super::payload::lz4_checksum;
use super::record::Content;
use crate::codec::Codec;
use crate::types::{Offset, Timestamp};

/// The most that a record's length, attributes and deltas take.
const RECORD_OVERHEAD_BYTES: usize = 21;

/// Gathers records into one batch.
#[derive(Default)]
pub struct BatchBuilder {
    /// `None` while there are no records.
    header: Option<Header>,
    records: Vec<u8>,
}

impl BatchBuilder {
    /// Whether it has no record yet.
    pub fn is_empty(&self) -> bool {
        self.header.is_none()
    }

    /// How many records it has.
    pub fn count(&self) -> i32 {
        self.header.map_or(0, |header| header.count)
    }

    /// Whether this record can join without passing `limit_bytes`, before compression.
    /// A first record always can.
    pub fn has_room(&self, offset: Offset, content: &Content, limit_bytes: usize) -> bool {
        self.header.is_none_or(|header| {
            // An uncompressed legacy message is a batch by itself.
            (header.is_wrapper() || !header.is_legacy())
                && offset
                    .relative_to(header.base_offset)
                    .is_some_and(|delta| delta.0 < i32::MAX)
                && HEADER_BYTES + self.records.len() + RECORD_OVERHEAD_BYTES + content.size()
                    <= limit_bytes
        })
    }

    /// The first record's `template` gives the batch its magic, attributes, epoch and producer.
    pub fn push(
        &mut self,
        template: &Header,
        offset: Offset,
        timestamp: Timestamp,
        content: &Content,
    ) {
        let header = self.header.get_or_insert(Header {
            base_offset: offset,
            base_timestamp: timestamp,
            max_timestamp: Timestamp::NONE,
            count: 0,
            ..*template
        });
        header.count += 1;
        header.last_offset_delta = (offset - header.base_offset) as i32;
        header.max_timestamp = header.max_timestamp.max(timestamp);
        if !header.is_legacy() {
            let timestamp_delta = timestamp.0.wrapping_sub(header.base_timestamp.0);
            return content.encode(
                timestamp_delta,
                header.last_offset_delta.into(),
                &mut self.records,
            );
        }
        let relative = header.is_wrapper() && header.magic == 1;
        let message = Header {
            base_offset: if relative {
                Offset(header.last_offset_delta.into())
            } else {
                offset
            },
            attributes: header.attributes & !attribute::CODEC,
            max_timestamp: timestamp,
            ..*header
        };
        legacy::encode(&message, content.key, content.value, &mut self.records);
    }

    /// Replaces `out` with the batch and starts anew. `None` if there are no records.
    pub fn finish(&mut self, out: &mut Vec<u8>) -> Option<Header> {
        let mut header = self.header.take()?;
        let codec = header.codec().unwrap_or(Codec::None);
        let checksum = lz4_checksum(header.magic);
        if header.timestamp_type() == TimestampType::None {
            header.max_timestamp = Timestamp::NONE;
        }
        out.clear();
        if !header.is_legacy() {
            out.resize(HEADER_BYTES, 0);
            codec.compress(&self.records, checksum, out);
            header.seal(out);
        } else if header.is_wrapper() {
            let mut value = Vec::new();
            codec.compress(&self.records, checksum, &mut value);
            legacy::encode(
                &Header {
                    base_offset: header.last_offset(),
                    ..header
                },
                None,
                Some(&value),
                out,
            );
        } else {
            out.extend_from_slice(&self.records);
        }
        self.records.clear();
        Header::parse(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::Inflater;
    use crate::format::payload::Payload;

    #[test]
    fn offsets_with_gaps_read_back_under_every_magic_and_codec() {
        for (magic, codec) in [
            (0, Codec::Lz4),
            (1, Codec::Gzip),
            (1, Codec::Snappy),
            (2, Codec::None),
            (2, Codec::Zstd),
        ] {
            let template = Header {
                magic,
                attributes: codec as i16,
                ..Header::BLANK
            };
            let mut builder = BatchBuilder::default();
            for offset in [5_000_000_000, 5_000_000_003] {
                builder.push(
                    &template,
                    Offset(offset),
                    Timestamp(9),
                    &Content {
                        value: Some(b"v"),
                        ..Content::default()
                    },
                );
            }
            let mut bytes = Vec::new();
            let header = builder.finish(&mut bytes).unwrap();
            assert!(header.crc_matches(&bytes));
            assert_eq!(header.last_offset(), Offset(5_000_000_003));
            let mut inflater = Inflater::new(1000);
            let payload = Payload::open(&header, &bytes, &mut inflater).unwrap();
            let read: Vec<_> = payload
                .records()
                .map(|record| record.map(|r| (r.offset.0, r.timestamp.0)))
                .collect();
            let time = if magic == 0 { -1 } else { 9 };
            assert_eq!(read, [Ok((5_000_000_000, time)), Ok((5_000_000_003, time))]);
        }
    }
}
