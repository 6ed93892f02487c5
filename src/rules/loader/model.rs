//! What a load starts from, what it works on, and how it can end.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::format::batch::Header;
use crate::format::control::Marker;
use crate::format::index::{AbortedTransaction, IndexEntry, OffsetEntry, TimeEntry};
use crate::rules::MAX_SEGMENT_BYTES;
use crate::types::{Offset, Position, ProducerId, Timestamp};

/// The files of a partition. A segment's `number` is its place among those on the disk.
pub trait Files {
    /// Fills `buffer` from a `.log`, as far as the file goes.
    fn log_bytes<'b>(
        &mut self,
        number: usize,
        at: Position,
        buffer: &'b mut [u8],
    ) -> Result<&'b [u8], Error>;
    fn crc_matches(&mut self, number: usize, at: Position, header: &Header) -> Result<bool, Error>;
    fn contents(&mut self, number: usize, at: Position, header: &Header)
    -> Result<Contents, Error>;
    fn offset_entry(&mut self, number: usize, slot: u64) -> Result<OffsetEntry, Error>;
    /// The first offset of each transaction that is open in a producer snapshot. `None` if it is
    /// corrupt.
    fn open_transactions(&mut self, snapshot: Offset) -> Option<BTreeMap<ProducerId, Offset>>;
}

/// What the first record of a batch holds.
pub enum Contents {
    Empty,
    Unreadable,
    Record {
        offset: Offset,
        marker: Option<Marker>,
    },
}

/// What the broker knows before it opens the directory.
#[derive(Clone, Copy, Debug)]
pub struct Start {
    pub stopped_cleanly: bool,
    pub recovery_point: Offset,
    pub log_start: Offset,
    /// A `-delete` directory is loaded, but not recovered.
    pub is_deleted: bool,
    pub is_tiered: bool,
    pub index_interval_bytes: u64,
    /// `segment.index.bytes`, if it is known.
    pub index_bytes: Option<u64>,
}

/// A byte of a `.log`, and where the broker's walk to it began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spot {
    pub number: usize,
    pub from: Position,
    pub at: Position,
}

/// Why the load does not finish.
#[derive(Debug)]
pub enum Thrown {
    /// `CorruptRecordException` or `InvalidRecordException`. Recovery catches these, and cuts
    /// there.
    Corrupt(Spot),
    /// `InvalidOffsetException`: an index entry would go backwards.
    OffsetFalls(Spot),
    /// `LogSegmentOffsetOverflowException`.
    Overflow(Spot),
    /// Any other exception while it reads a `.log`.
    Other(Spot),
    /// This `.log` is longer than a broker can open.
    TooLarge(usize),
    /// A `.txnindex` has an entry of an unknown version.
    TransactionIndex(usize),
    /// An index of this segment needs more room than `segment.index.bytes`.
    IndexFull(usize),
    /// This is no outcome of the broker's: kdump could not read a file.
    Unreadable(Error),
}

impl From<Error> for Thrown {
    fn from(error: Error) -> Self {
        Self::Unreadable(error)
    }
}

/// Something that the broker removes as it loads.
#[derive(Clone, Debug)]
pub enum Removal {
    /// Recovery cuts a segment, because of what it found at the spot. If the segment may not have
    /// been flushed, all `later` ones are deleted too.
    Cut {
        spot: Spot,
        removed: Segment,
        later: Vec<Segment>,
    },
    /// The log ends below its checkpointed start, so every segment is deleted.
    All {
        end: Offset,
        last: Spot,
        removed: Vec<Segment>,
    },
}

/// The partition as the broker has it after the load, or when it throws.
#[derive(Debug, Default)]
pub struct Loaded {
    pub segments: BTreeMap<Offset, Segment>,
    pub removals: Vec<Removal>,
    /// The numbers of the segments whose indexes were rebuilt.
    pub recovered: Vec<usize>,
    pub log_start: Offset,
    /// The offset that the next record gets, and the place that told the broker so.
    pub end: Option<(Offset, Spot)>,
    pub open_transactions: BTreeMap<ProducerId, Offset>,
    pub thrown: Option<Thrown>,
}

/// A load under way. Its steps are spread over the files of this module.
pub(super) struct Loader<'a, F> {
    pub files: &'a mut F,
    pub start: Start,
    pub snapshots: BTreeMap<Offset, Snapshot>,
    pub log: Loaded,
}

/// A producer snapshot.
#[derive(Clone)]
pub(super) enum Snapshot {
    OnDisk,
    /// One that the broker wrote during this start, with the transactions that were open.
    Taken(BTreeMap<ProducerId, Offset>),
}

/// How many entries a broker finds in two indexes. It goes by their lengths, zeros included.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slots {
    pub offsets: u64,
    pub times: u64,
}

impl Slots {
    /// Whether either index is longer than `segment.index.bytes` allows.
    pub fn overfill(self, limit_bytes: u64) -> bool {
        self.offsets > limit_bytes / OffsetEntry::BYTES as u64
            || self.times > limit_bytes / TimeEntry::BYTES as u64
    }
}

/// Some bytes of a `.log` on the disk. They are the whole file, unless the broker cuts or splits
/// it.
#[derive(Clone, Debug)]
pub struct Segment {
    pub number: usize,
    pub base: Offset,
    pub from: Position,
    pub to: Position,
    pub has_offset_index: bool,
    pub slots: Slots,
    /// The offset index, once the broker has written it anew.
    pub rebuilt: Option<Rc<Vec<OffsetEntry>>>,
    /// The time in the last slot of the time index.
    pub last_time: Timestamp,
    /// The first entry of the `.txnindex` that has an unknown version or ends before the segment.
    pub odd_abort: Option<AbortedTransaction>,
}

impl Segment {
    /// Whether the broker takes the indexes as they are.
    pub fn sanity_check(&self) -> Result<bool, Thrown> {
        if self.to - self.from > MAX_SEGMENT_BYTES {
            return Err(Thrown::TooLarge(self.number));
        }
        if !self.has_offset_index {
            return Ok(false);
        }
        match self.odd_abort {
            Some(entry) if entry.version != AbortedTransaction::VERSION => {
                Err(Thrown::TransactionIndex(self.number))
            }
            Some(_) => Ok(false),
            None => Ok(true),
        }
    }

    /// Cuts the segment at `end`, for what was found at `spot`.
    pub(super) fn truncate_to(&mut self, end: Position, spot: Spot) -> Option<Removal> {
        let removed = Self {
            from: end,
            ..self.clone()
        };
        if let Some(entries) = &mut self.rebuilt {
            Rc::make_mut(entries).retain(|entry| entry.position < end);
        }
        self.to = end;
        if removed.to <= end {
            return None;
        }
        Some(Removal::Cut {
            spot,
            removed,
            later: Vec::new(),
        })
    }
}
