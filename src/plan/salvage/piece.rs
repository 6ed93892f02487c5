//! The pieces that a damaged partition falls into: runs of good batches, and scraps.

use serde::Serialize;

use crate::codec::{InflateError, Inflater};
use crate::format::batch::{Header, LEADER_EPOCH_AT, LENGTH_AT, MAGIC_AT};
use crate::format::control::Marker;
use crate::format::payload::Payload;
use crate::types::{LeaderEpoch, Offset, OffsetRange, Position};
use crate::wire::Malformed;

/// A longer run is cut, so that any run fits a segment and is quick to search.
const RUN_BYTES: u64 = 16 << 20;

/// A `.log`: of the damaged partition (copy 0), or of a replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    pub copy: usize,
    pub segment: usize,
}

impl Origin {
    pub fn is_own(self) -> bool {
        self.copy == 0
    }
}

/// A fault in a batch whose right value is proved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "fault", rename_all = "snake_case")]
pub enum Repair {
    /// `byte` counts from the batch's start.
    FlippedBit {
        byte: usize,
        mask: u8,
    },
    WrongByte {
        byte: usize,
        mask: u8,
    },
    Length {
        stated: i32,
        actual: i32,
    },
    Magic {
        stated: i8,
        actual: i8,
    },
    BaseOffset {
        stated: Offset,
        actual: Offset,
    },
    LeaderEpoch {
        stated: LeaderEpoch,
        actual: LeaderEpoch,
    },
}

impl Repair {
    pub fn apply(self, batch: &mut [u8]) {
        let mut put = |at: usize, bytes: &[u8]| batch[at..][..bytes.len()].copy_from_slice(bytes);
        match self {
            Self::Length { actual, .. } => put(LENGTH_AT, &actual.to_be_bytes()),
            Self::Magic { actual, .. } => put(MAGIC_AT, &actual.to_be_bytes()),
            Self::BaseOffset { actual, .. } => put(0, &actual.0.to_be_bytes()),
            Self::LeaderEpoch { actual, .. } => put(LEADER_EPOCH_AT, &actual.0.to_be_bytes()),
            Self::FlippedBit { byte, mask } | Self::WrongByte { byte, mask } => batch[byte] ^= mask,
        }
    }
}

/// Good batches that lie together in one file, with one leader epoch and rising offsets.
#[derive(Clone, Debug)]
pub struct Run {
    pub origin: Origin,
    pub from: Position,
    pub to: Position,
    pub offsets: OffsetRange,
    /// The headers of its first and last batch, as repaired.
    pub head: Header,
    pub tail: Header,
    /// A run with repairs is one batch.
    pub repairs: Vec<Repair>,
    /// The bytes of a batch that no file holds, because it was made to stand for what is lost.
    pub made: Option<Vec<u8>>,
}

impl Run {
    pub fn of(origin: Origin, from: Position, header: Header, first: Offset) -> Self {
        let offsets = OffsetRange {
            first: first.min(header.last_offset()),
            last: header.last_offset(),
        };
        Self {
            origin,
            from,
            to: from + header.size(),
            offsets,
            head: header,
            tail: header,
            repairs: Vec::new(),
            made: None,
        }
    }

    /// `segment` is the number of the damaged partition's segment in which the batch belongs.
    pub fn made(segment: usize, header: Header, bytes: Vec<u8>) -> Self {
        Self {
            made: Some(bytes),
            ..Self::of(
                Origin { copy: 0, segment },
                Position::START,
                header,
                header.base_offset,
            )
        }
    }

    /// Whether its bytes lie in a file of the damaged partition.
    pub fn is_own(&self) -> bool {
        self.origin.is_own() && self.made.is_none()
    }

    pub fn bytes(&self) -> u64 {
        self.to - self.from
    }

    pub fn is_single(&self) -> bool {
        self.bytes() == self.head.size()
    }

    pub fn end(&self) -> Offset {
        self.offsets.last + 1
    }

    /// Takes in the batch after it, if they can be one run.
    pub fn absorb(&mut self, next: &Run, across_gaps: bool) -> bool {
        let joins = (self.origin, self.to, self.tail.leader_epoch)
            == (next.origin, next.from, next.head.leader_epoch)
            && self.repairs.is_empty()
            && next.repairs.is_empty()
            && (next.offsets.first == self.end()
                || (across_gaps && next.offsets.first > self.end()))
            && next.offsets.last.relative_to(self.offsets.first).is_some()
            && next.to - self.from <= RUN_BYTES;
        if joins {
            (self.to, self.offsets.last, self.tail) = (next.to, next.offsets.last, next.tail);
        }
        joins
    }

    /// Its bytes, given up.
    pub fn scrap(&self, cause: String) -> Scrap {
        let Self {
            origin, from, to, ..
        } = *self;
        Scrap {
            origin,
            from,
            to,
            cause,
            kind: ScrapKind::Unreadable,
            is_zeros: false,
            last: None,
        }
    }
}

/// Bytes of the damaged partition that do not go into the copy.
#[derive(Clone, Debug)]
pub struct Scrap {
    pub origin: Origin,
    pub from: Position,
    pub to: Position,
    pub cause: String,
    pub kind: ScrapKind,
    pub is_zeros: bool,
    /// The last offset that they held, if they tell.
    pub last: Option<Offset>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ScrapKind {
    Unreadable,
    /// Batches that the copy has from another place.
    Duplicate,
    /// Zeros at a file's end, or the batch that a crash cut short.
    Tail,
}

pub enum Piece {
    /// Its offsets fit its file and its neighbours.
    Placed(Run),
    /// Its content is good, and its offsets are in question.
    Stray(Run),
    Scrap(Scrap),
}

/// What only a batch's records tell.
#[derive(Clone, Copy, Debug)]
pub struct Inside {
    pub first_offset: Offset,
    pub marker: Option<Marker>,
}

/// Reads every record. One that is only too large to inflate is taken on the word of its CRC.
pub fn examine(
    header: &Header,
    batch: &[u8],
    inflater: &mut Inflater,
) -> Result<Inside, Malformed> {
    // At offset 0, a wrapper's messages keep their own numbers, whatever became of the wrapper's.
    let unshifted = Header {
        base_offset: Offset(0),
        ..*header
    };
    let mut inside = Inside {
        first_offset: header.base_offset,
        marker: None,
    };
    let payload = match Payload::open(&unshifted, batch, inflater) {
        Err(InflateError::TooLarge | InflateError::OutOfMemory(_)) => return Ok(inside),
        Err(InflateError::Corrupt(cause)) => return Err(cause),
        Ok(payload) => payload,
    };
    let mut first = None;
    for record in payload.records() {
        let record = record?;
        if record.fails_crc() {
            return Err(Malformed("a message inside it fails its CRC"));
        }
        if header.is_control() && first.is_none() {
            inside.marker = Marker::of(&record)?;
        }
        let distance = record.offset - *first.get_or_insert(record.offset);
        if header.is_wrapper() {
            inside.first_offset = header.base_offset - distance;
        }
    }
    Ok(inside)
}
