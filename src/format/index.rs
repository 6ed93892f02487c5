//! The entries of a segment's three indexes. None of the files has a header or a checksum.
//!
//! | File | Entry |
//! |---|---|
//! | `.index` | relative offset i32, position i32 |
//! | `.timeindex` | timestamp i64, relative offset i32 |
//! | `.txnindex` | version i16 (0), producer id, first offset, last offset, last stable offset, each i64 |

use std::fmt;

use serde::{Deserialize, Serialize};

use super::names::FileKind;
use crate::types::{Offset, OffsetRange, Position, ProducerId, RelativeOffset, Timestamp};
use crate::wire::field;

/// An entry of a fixed size. `base` is the segment's base offset.
pub trait IndexEntry: Copy {
    const KIND: FileKind;
    const BYTES: usize;
    /// Whether a broker extends the active file with zeros.
    const PREALLOCATED: bool = true;

    /// `bytes` holds at least [`Self::BYTES`].
    fn parse(bytes: &[u8], base: Offset) -> Self;
    fn encode(&self, base: Offset, out: &mut Vec<u8>);
}

fn absolute(bytes: &[u8], at: usize, base: Offset) -> Offset {
    RelativeOffset(i32::from_be_bytes(field(bytes, at))).absolute(base)
}

fn relative(offset: Offset, base: Offset) -> [u8; 4] {
    offset
        .relative_to(base)
        .expect("a segment rolls before its offsets overflow")
        .0
        .to_be_bytes()
}

/// An entry of an offset index: where the batch that ends with this offset lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OffsetEntry {
    /// No batch before `position` reaches this offset.
    pub offset: Offset,
    /// Where a batch starts. A negative number in the file reads as one beyond any segment.
    pub position: Position,
}

impl fmt::Display for OffsetEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "This entry puts offset {} at byte {} of the log",
            self.offset, self.position
        )
    }
}

impl IndexEntry for OffsetEntry {
    const KIND: FileKind = FileKind::OffsetIndex;
    const BYTES: usize = 8;

    #[inline]
    fn parse(bytes: &[u8], base: Offset) -> Self {
        Self {
            offset: absolute(bytes, 0, base),
            position: Position(u32::from_be_bytes(field(bytes, 4)).into()),
        }
    }

    fn encode(&self, base: Offset, out: &mut Vec<u8>) {
        out.extend_from_slice(&relative(self.offset, base));
        out.extend_from_slice(&(self.position.0 as u32).to_be_bytes());
    }
}

/// An entry of a time index: the largest time so far, and the last offset of its batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimeEntry {
    /// The largest time in the segment so far.
    pub timestamp: Timestamp,
    /// An offset of the batch that has that time.
    pub offset: Offset,
}

impl fmt::Display for TimeEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "This entry puts time {} at offset {}",
            self.timestamp, self.offset
        )
    }
}

impl IndexEntry for TimeEntry {
    const KIND: FileKind = FileKind::TimeIndex;
    const BYTES: usize = 12;

    #[inline]
    fn parse(bytes: &[u8], base: Offset) -> Self {
        Self {
            timestamp: Timestamp(i64::from_be_bytes(field(bytes, 0))),
            offset: absolute(bytes, 8, base),
        }
    }

    fn encode(&self, base: Offset, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.timestamp.0.to_be_bytes());
        out.extend_from_slice(&relative(self.offset, base));
    }
}

/// An entry of a transaction index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AbortedTransaction {
    pub version: i16,
    pub producer_id: ProducerId,
    pub first_offset: Offset,
    /// The offset of the marker.
    pub last_offset: Offset,
    pub last_stable_offset: Offset,
}

impl AbortedTransaction {
    /// The only version that Kafka has written.
    pub const VERSION: i16 = 0;

    /// From the transaction's first record to its marker.
    pub fn offsets(&self) -> OffsetRange {
        OffsetRange {
            first: self.first_offset.min(self.last_offset),
            last: self.last_offset,
        }
    }
}

impl fmt::Display for AbortedTransaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            producer_id,
            first_offset,
            last_offset,
            ..
        } = self;
        write!(
            f,
            "This entry says that producer {producer_id} aborted offsets {first_offset} to \
             {last_offset}"
        )
    }
}

impl IndexEntry for AbortedTransaction {
    const KIND: FileKind = FileKind::TransactionIndex;
    const BYTES: usize = 34;
    const PREALLOCATED: bool = false;

    fn parse(bytes: &[u8], _: Offset) -> Self {
        let number = |at| i64::from_be_bytes(field(bytes, at));
        Self {
            version: i16::from_be_bytes(field(bytes, 0)),
            producer_id: ProducerId(number(2)),
            first_offset: Offset(number(10)),
            last_offset: Offset(number(18)),
            last_stable_offset: Offset(number(26)),
        }
    }

    fn encode(&self, _: Offset, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.version.to_be_bytes());
        for number in [
            self.producer_id.0,
            self.first_offset.0,
            self.last_offset.0,
            self.last_stable_offset.0,
        ] {
            out.extend_from_slice(&number.to_be_bytes());
        }
    }
}
