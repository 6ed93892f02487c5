//! The header of an entry in a `.log`: a batch of magic 2, or a legacy message seen as one.
//!
//! | At | Field | At | Field |
//! |---|---|---|---|
//! | 0 | base offset, i64 | 27 | base timestamp, i64 |
//! | 8 | length of the rest, i32 | 35 | max timestamp, i64 |
//! | 12 | leader epoch, i32 | 43 | producer id, i64 |
//! | 16 | magic, i8 | 51 | producer epoch, i16 |
//! | 17 | CRC-32C from byte 21 on | 53 | base sequence, i32 |
//! | 21 | attributes, i16 | 57 | record count, i32 |
//! | 23 | last offset delta, i32 | 61 | records |

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::crc::Crc;
use crate::codec::Codec;
use crate::types::{LeaderEpoch, Offset, OffsetRange, ProducerId, Timestamp};
use crate::wire::field;

/// Where the length lies in a batch.
pub const LENGTH_AT: usize = 8;
/// The offset and the length, which the length does not count.
pub const PREFIX_BYTES: usize = 12;
/// Where the leader epoch lies in a batch of magic 2.
pub const LEADER_EPOCH_AT: usize = 12;
/// Where the magic lies, in every format.
pub const MAGIC_AT: usize = 16;
const CRC_AT: usize = 17;
const ATTRIBUTES_AT: usize = 21;
/// The size of a header of magic 2, up to the first record.
pub const HEADER_BYTES: usize = 61;
/// The format that Kafka has written since 0.11.
pub const CURRENT_MAGIC: i8 = 2;
/// The sequence of a batch whose producer is not idempotent.
pub const NO_SEQUENCE: i32 = -1;
/// The cleaner's empty batches have -1 here, and no reader looks at it when there are no records.
const FILLER_BASE_TIMESTAMP: Timestamp = Timestamp(0);

/// Whose clock gave the records their times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimestampType {
    None,
    CreateTime,
    LogAppendTime,
}

/// Why no producer or broker can have written a header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Impossibility {
    #[error("its codec is unknown")]
    UnknownCodec,
    #[error("its number of records does not fit its offsets")]
    CountDoesNotFit,
    #[error("it is transactional and has no producer")]
    TransactionWithoutProducer,
    #[error("it is too short for its format")]
    TooShort,
}

pub mod attribute {
    /// The bits that name the codec.
    pub const CODEC: i16 = 0x07;
    /// The broker's clock gave the times.
    pub const LOG_APPEND_TIME: i16 = 0x08;
    /// The batch is part of a transaction.
    pub const TRANSACTIONAL: i16 = 0x10;
    /// The batch holds a marker, or another control record.
    pub const CONTROL: i16 = 0x20;
    /// The base timestamp tells when the cleaner may remove tombstones and markers.
    pub const DELETE_HORIZON: i16 = 0x40;
}

/// The fields as stored: none has been checked. A legacy message has "none" for those it lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// Of a legacy wrapper: the offset of its last message.
    pub base_offset: Offset,
    pub length: i32,
    pub leader_epoch: LeaderEpoch,
    pub magic: i8,
    pub crc: u32,
    pub attributes: i16,
    pub last_offset_delta: i32,
    pub base_timestamp: Timestamp,
    pub max_timestamp: Timestamp,
    pub producer_id: ProducerId,
    pub producer_epoch: i16,
    pub base_sequence: i32,
    pub count: i32,
}

impl Header {
    /// One record, from no producer, without a time.
    pub const BLANK: Self = Self {
        base_offset: Offset(0),
        length: 0,
        leader_epoch: LeaderEpoch::NONE,
        magic: CURRENT_MAGIC,
        crc: 0,
        attributes: 0,
        last_offset_delta: 0,
        base_timestamp: Timestamp::NONE,
        max_timestamp: Timestamp::NONE,
        producer_id: ProducerId::NONE,
        producer_epoch: -1,
        base_sequence: NO_SEQUENCE,
        count: 1,
    };

    /// `None` if `bytes` ends within the header. As in Kafka, a magic above 2 reads as 2.
    #[inline(always)]
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        if (*bytes.get(MAGIC_AT)? as i8) < CURRENT_MAGIC {
            legacy_header(bytes)
        } else {
            Self::parse_current(bytes)
        }
    }

    /// Reads the layout of magic 2, whatever the magic byte says.
    #[inline(always)]
    pub fn parse_current(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.first_chunk::<HEADER_BYTES>()?;
        Some(Self {
            base_offset: Offset(i64::from_be_bytes(field(bytes, 0))),
            length: i32::from_be_bytes(field(bytes, LENGTH_AT)),
            leader_epoch: LeaderEpoch(i32::from_be_bytes(field(bytes, LEADER_EPOCH_AT))),
            magic: bytes[MAGIC_AT] as i8,
            crc: u32::from_be_bytes(field(bytes, CRC_AT)),
            attributes: i16::from_be_bytes(field(bytes, ATTRIBUTES_AT)),
            last_offset_delta: i32::from_be_bytes(field(bytes, 23)),
            base_timestamp: Timestamp(i64::from_be_bytes(field(bytes, 27))),
            max_timestamp: Timestamp(i64::from_be_bytes(field(bytes, 35))),
            producer_id: ProducerId(i64::from_be_bytes(field(bytes, 43))),
            producer_epoch: i16::from_be_bytes(field(bytes, 51)),
            base_sequence: i32::from_be_bytes(field(bytes, 53)),
            count: i32::from_be_bytes(field(bytes, 57)),
        })
    }

    /// Writes this header over the first [`HEADER_BYTES`] of `batch`, with the length and CRC
    /// that its records call for.
    pub fn seal(&mut self, batch: &mut [u8]) {
        self.length = (batch.len() - PREFIX_BYTES) as i32;
        let fields: [&[u8]; 13] = [
            &self.base_offset.0.to_be_bytes(),
            &self.length.to_be_bytes(),
            &self.leader_epoch.0.to_be_bytes(),
            &self.magic.to_be_bytes(),
            &[0; 4],
            &self.attributes.to_be_bytes(),
            &self.last_offset_delta.to_be_bytes(),
            &self.base_timestamp.0.to_be_bytes(),
            &self.max_timestamp.0.to_be_bytes(),
            &self.producer_id.0.to_be_bytes(),
            &self.producer_epoch.to_be_bytes(),
            &self.base_sequence.to_be_bytes(),
            &self.count.to_be_bytes(),
        ];
        batch[..HEADER_BYTES].copy_from_slice(&fields.concat());
        self.crc = Crc::Castagnoli.of(&batch[ATTRIBUTES_AT..]);
        batch[CRC_AT..ATTRIBUTES_AT].copy_from_slice(&self.crc.to_be_bytes());
    }

    /// Whether it is a message of magic 0 or 1.
    #[inline]
    pub fn is_legacy(&self) -> bool {
        self.magic < CURRENT_MAGIC
    }

    /// A compressed legacy message, whose first offset is known only once it is inflated.
    pub fn is_wrapper(&self) -> bool {
        self.is_legacy() && self.attributes & attribute::CODEC != 0
    }

    /// The bytes that the entry says it takes, prefix included.
    #[inline]
    pub fn size(&self) -> u64 {
        self.length.max(0) as u64 + PREFIX_BYTES as u64
    }

    /// Whether the length leaves room for the fields that this magic must have.
    #[inline]
    pub fn has_possible_length(&self) -> bool {
        self.size()
            >= if self.is_legacy() {
                legacy_least_size(self.magic)
            } else {
                HEADER_BYTES
            } as u64
    }

    /// Whether any release of Kafka writes this magic.
    #[inline]
    pub fn has_known_magic(&self) -> bool {
        (0..=CURRENT_MAGIC).contains(&self.magic)
    }

    /// Why no broker would have let this header into a log, even though its CRC matches.
    #[inline]
    pub fn impossibility(&self) -> Option<Impossibility> {
        if self.codec().is_none() {
            Some(Impossibility::UnknownCodec)
        } else if self.count < 0 || i64::from(self.count) > self.span() {
            Some(Impossibility::CountDoesNotFit)
        } else if self.is_transactional() && self.producer_id.0 < 0 {
            Some(Impossibility::TransactionWithoutProducer)
        } else {
            None
        }
    }

    /// Whether a broker could have written all of it but the length. Tells headers from noise.
    #[inline]
    pub fn has_plausible_fields(&self) -> bool {
        let known_attributes = if self.is_legacy() { 0x0f } else { 0x7f };
        self.has_known_magic()
            && self.attributes & !known_attributes == 0
            && self.impossibility().is_none()
            && self.base_offset.0 >= 0
            && self.producer_id >= ProducerId::NONE
            && self.producer_epoch >= -1
    }

    /// Whether a broker could have written it. Its CRC is not checked.
    #[inline]
    pub fn is_plausible(&self) -> bool {
        self.has_possible_length() && self.has_plausible_fields()
    }

    /// The checksum of this magic, and the first byte that it covers.
    #[inline]
    pub fn checksum(&self) -> (Crc, usize) {
        if self.is_legacy() {
            (Crc::Ieee, MAGIC_AT)
        } else {
            (Crc::Castagnoli, ATTRIBUTES_AT)
        }
    }

    /// Where the checksum itself is stored.
    pub fn checksum_field(&self) -> Range<usize> {
        let end = self.checksum().1;
        end - 4..end
    }

    /// `batch` is the whole entry.
    #[inline]
    pub fn crc_matches(&self, batch: &[u8]) -> bool {
        let (crc, from) = self.checksum();
        batch
            .get(from..)
            .is_some_and(|covered| crc.of(covered) == self.crc)
    }

    /// The last offset that it covers, even if the cleaner has removed that record.
    #[inline]
    pub fn last_offset(&self) -> Offset {
        Offset(
            self.base_offset
                .0
                .wrapping_add(self.last_offset_delta.into()),
        )
    }

    /// The offset after its last.
    pub fn next_offset(&self) -> Offset {
        self.last_offset() + 1
    }

    /// All the offsets that it covers.
    pub fn offsets(&self) -> OffsetRange {
        OffsetRange {
            first: self.base_offset,
            last: self.last_offset().max(self.base_offset),
        }
    }

    /// How many offsets it takes up, whether or not compaction left their records.
    #[inline]
    pub fn span(&self) -> i64 {
        i64::from(self.last_offset_delta) + 1
    }

    /// `None` if the bits name no codec.
    #[inline]
    pub fn codec(&self) -> Option<Codec> {
        Codec::ALL
            .get((self.attributes & attribute::CODEC) as usize)
            .copied()
    }

    /// Whose clock gave its records their times. Magic 0 has no times.
    #[inline]
    pub fn timestamp_type(&self) -> TimestampType {
        match (self.magic, self.attributes & attribute::LOG_APPEND_TIME) {
            (0, _) => TimestampType::None,
            (_, 0) => TimestampType::CreateTime,
            _ => TimestampType::LogAppendTime,
        }
    }

    #[inline]
    fn has(&self, attribute: i16) -> bool {
        !self.is_legacy() && self.attributes & attribute != 0
    }

    /// Whether it is part of a transaction, or a marker that ends one.
    #[inline]
    pub fn is_transactional(&self) -> bool {
        self.has(attribute::TRANSACTIONAL)
    }

    /// Whether it holds a marker, or another record that consumers never get.
    #[inline]
    pub fn is_control(&self) -> bool {
        self.has(attribute::CONTROL)
    }

    /// Whether a broker's search by time, which goes by the header, can miss a record that has this
    /// time.
    #[inline]
    pub fn hides_time(&self, of_record: Timestamp) -> bool {
        of_record > self.max_timestamp
    }

    /// The time after which the cleaner may drop the batch's tombstones or marker.
    pub fn delete_horizon(&self) -> Option<Timestamp> {
        if self.has(attribute::DELETE_HORIZON) {
            Some(self.base_timestamp)
        } else {
            None
        }
    }

    /// Whether the cleaner has left its mark on it.
    #[inline]
    pub fn is_thinned(&self) -> bool {
        (i64::from(self.count) < self.span() && !self.is_filler())
            || self.has(attribute::DELETE_HORIZON)
    }

    /// An empty batch that stands for lost offsets. Consumers pass over it, as they do over the
    /// empty batches of the cleaner, and its offsets are not given out again.
    pub fn filler(
        offsets: OffsetRange,
        leader_epoch: LeaderEpoch,
        max_timestamp: Timestamp,
    ) -> Option<Self> {
        let last_offset_delta = offsets.last.relative_to(offsets.first)?.0;
        let base_offset = offsets.first;
        let base_timestamp = FILLER_BASE_TIMESTAMP;
        Some(Self {
            base_offset,
            last_offset_delta,
            leader_epoch,
            base_timestamp,
            max_timestamp,
            count: 0,
            ..Self::BLANK
        })
    }

    /// Whether a repair wrote it for an accepted loss. It is no data: another copy may still have
    /// these offsets. The cleaner's empty batches always name a producer or have no base time.
    #[inline]
    pub fn is_filler(&self) -> bool {
        self.count == 0
            && self.base_timestamp == FILLER_BASE_TIMESTAMP
            && self.producer_id == ProducerId::NONE
    }

    /// The sequence number of the record `offset_delta` into the batch.
    #[inline]
    pub fn sequence(&self, offset_delta: i32) -> i32 {
        if self.base_sequence == NO_SEQUENCE {
            NO_SEQUENCE
        } else {
            add_sequence(self.base_sequence, offset_delta)
        }
    }
}

/// Where the CRC lies in a message of magic 0 or 1.
pub(super) const LEGACY_CRC_AT: usize = 12;
const LEGACY_TIMESTAMP_AT: usize = 18;

/// Where the key's length stands in a legacy message.
pub fn legacy_key_at(magic: i8) -> usize {
    if magic == 0 {
        LEGACY_TIMESTAMP_AT
    } else {
        LEGACY_TIMESTAMP_AT + 8
    }
}

/// The size of a legacy message with no key and no value.
pub fn legacy_least_size(magic: i8) -> usize {
    legacy_key_at(magic) + 8
}

/// A legacy message, seen as a batch of one record.
pub(super) fn legacy_header(bytes: &[u8]) -> Option<Header> {
    let magic = *bytes.get(MAGIC_AT)? as i8;
    let bytes = bytes.get(..legacy_key_at(magic))?;
    let timestamp = if magic == 0 {
        Timestamp::NONE
    } else {
        Timestamp(i64::from_be_bytes(field(bytes, LEGACY_TIMESTAMP_AT)))
    };
    Some(Header {
        base_offset: Offset(i64::from_be_bytes(field(bytes, 0))),
        length: i32::from_be_bytes(field(bytes, LENGTH_AT)),
        crc: u32::from_be_bytes(field(bytes, LEGACY_CRC_AT)),
        magic,
        attributes: bytes[MAGIC_AT + 1].into(),
        base_timestamp: timestamp,
        max_timestamp: timestamp,
        ..Header::BLANK
    })
}

/// Sequences wrap from `i32::MAX` to 0.
#[inline]
pub fn add_sequence(sequence: i32, distance: i32) -> i32 {
    if sequence > i32::MAX.wrapping_sub(distance) {
        distance
            .wrapping_sub(i32::MAX.wrapping_sub(sequence))
            .wrapping_sub(1)
    } else {
        sequence.wrapping_add(distance)
    }
}

/// Counts back as Kafka does: the sequence before 0 is the largest `i32`.
pub fn subtract_sequence(sequence: i32, distance: i32) -> i32 {
    let difference = sequence.wrapping_sub(distance);
    if sequence < distance {
        difference.wrapping_add(i32::MIN)
    } else {
        difference
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sealed() -> (Header, Vec<u8>) {
        let mut header = Header {
            base_offset: Offset(7),
            last_offset_delta: 4,
            count: 0,
            ..Header::BLANK
        };
        let mut bytes = vec![0; HEADER_BYTES];
        header.seal(&mut bytes);
        (header, bytes)
    }

    #[test]
    fn a_header_reads_back_and_not_when_cut() {
        let (header, bytes) = sealed();
        assert_eq!(Header::parse(&bytes), Some(header));
        assert_eq!((header.size(), header.last_offset()), (61, Offset(11)));
        assert!((0..bytes.len()).all(|len| Header::parse(&bytes[..len]).is_none()));
    }

    #[test]
    fn the_crc_guards_all_but_offset_length_epoch_and_magic() {
        for at in 0..HEADER_BYTES {
            let mut bytes = sealed().1;
            bytes[at] ^= 4;
            assert_eq!(
                Header::parse(&bytes).unwrap().crc_matches(&bytes),
                at < CRC_AT,
                "byte {at}"
            );
        }
    }

    #[test]
    fn sequences_wrap_to_zero() {
        assert_eq!(add_sequence(i32::MAX - 1, 3), 1);
        assert_eq!(subtract_sequence(1, 3), i32::MAX - 1);
        assert_eq!(Header::BLANK.sequence(3), NO_SEQUENCE);
    }
}
