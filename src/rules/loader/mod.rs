//! A broker's start, for one partition: `LogLoader.load` of Kafka 4.4.0, step by step.
//!
//! The model does to a list of segments what the broker does to the files, and asks [`Files`] for
//! each byte that the broker would read. It says where the broker stumbles, and what is left.

mod producer_state;
mod recover;
mod segment;

use std::collections::BTreeMap;

use producer_state::Snapshot;
pub use segment::{Segment, Slots};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::format::batch::Header;
use crate::format::control::Marker;
use crate::format::index::OffsetEntry;
use crate::types::{Offset, Position, ProducerId};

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
    /// The first offset of each transaction that is open in a producer snapshot. `None` if it is corrupt.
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
    /// `CorruptRecordException` or `InvalidRecordException`. Recovery catches these, and cuts there.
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

struct Loader<'a, F> {
    files: &'a mut F,
    start: Start,
    snapshots: BTreeMap<Offset, Snapshot>,
    log: Loaded,
}

/// `segments` are in the order of their names, and `snapshots` are the offsets of the producer snapshots.
pub fn load(
    files: &mut impl Files,
    segments: Vec<Segment>,
    snapshots: &[Offset],
    start: Start,
) -> Loaded {
    let snapshots = snapshots
        .iter()
        .map(|offset| (*offset, Snapshot::OnDisk))
        .collect();
    let mut loader = Loader {
        files,
        start,
        snapshots,
        log: Loaded::default(),
    };
    let thrown = loader.load(segments).err();
    Loaded {
        thrown,
        ..loader.log
    }
}

/// Whether a start after a crash reads a segment again: `LogSegments.values(recoveryPoint, MAX)`.
pub fn is_unflushed(next_base: Option<Offset>, start: &Start) -> bool {
    !start.stopped_cleanly
        && !start.is_deleted
        && next_base.is_none_or(|next| next > start.recovery_point)
}

impl<F: Files> Loader<'_, F> {
    fn load(&mut self, segments: Vec<Segment>) -> Result<(), Thrown> {
        self.load_segment_files(segments)?;
        if self.start.is_deleted {
            return Ok(());
        }
        self.recover_log()?;
        let end = self.delete_segments_if_log_start_greater_than_log_end()?;
        let (Some(first), Some(active)) = (
            self.log.segments.keys().next(),
            self.log.segments.values().next_back(),
        ) else {
            self.log.log_start = self.start.log_start;
            return Ok(());
        };
        if self
            .start
            .index_bytes
            .is_some_and(|limit| active.slots.overfill(limit))
        {
            return Err(Thrown::IndexFull(active.number));
        }
        self.log.log_start = if self.start.is_tiered {
            self.start.log_start
        } else {
            self.start.log_start.max(*first)
        };
        self.remove_stray_snapshots();
        let state =
            self.rebuild_producer_state(self.log.log_start, end, self.start.stopped_cleanly)?;
        if let Some(first) = state.first_unstable_offset() {
            self.convert_to_offset_metadata(first.max(self.log.log_start), end)?;
        }
        self.log.open_transactions = state.open;
        Ok(())
    }

    /// A segment without usable indexes is recovered by itself. Later segments do not suffer from
    /// what is cut here, but nothing catches an offset that falls.
    fn load_segment_files(&mut self, segments: Vec<Segment>) -> Result<(), Thrown> {
        let mut waiting: BTreeMap<_, _> = segments
            .into_iter()
            .map(|segment| (segment.base, segment))
            .collect();
        while let Some((base, mut segment)) = waiting.pop_first() {
            if segment.sanity_check()? {
                self.log.segments.insert(base, segment);
                continue;
            }
            match self.recover_segment(&mut segment) {
                Err(Thrown::Overflow(spot)) => {
                    waiting.extend(self.split_overflowed_segment(&segment, spot)?);
                    waiting.append(&mut self.log.segments);
                }
                result => {
                    self.log.removals.extend(result?);
                    self.log.segments.insert(base, segment);
                }
            }
        }
        Ok(())
    }

    /// After a crash, recovers each segment from the recovery point on, up to the first that is cut.
    fn recover_log(&mut self) -> Result<(), Thrown> {
        let mut done = None;
        loop {
            let bases = self
                .log
                .segments
                .range(done.map_or(Offset::MIN, |done| done + 1)..)
                .map(|(base, _)| *base);
            let nexts = bases.clone().skip(1).map(Some).chain([None]);
            let Some((base, _)) = bases
                .zip(nexts)
                .find(|(_, next)| is_unflushed(*next, &self.start))
            else {
                return Ok(());
            };
            if done == Some(base) {
                return Ok(());
            }
            let mut segment = self.log.segments[&base].clone();
            let cut = match self.recover_segment(&mut segment) {
                Err(Thrown::Overflow(spot)) => {
                    let parts = self.split_overflowed_segment(&segment, spot)?;
                    self.log.segments.remove(&base);
                    self.log.segments.extend(parts);
                    done = None;
                    continue;
                }
                Err(Thrown::OffsetFalls(spot)) => {
                    let first = self.translate_offset(&segment, base)?;
                    first.and_then(|first| segment.truncate_to(first.at, spot))
                }
                result => result?,
            };
            self.log.segments.insert(base, segment);
            if let Some(Removal::Cut { spot, removed, .. }) = cut {
                let later = self
                    .log
                    .segments
                    .split_off(&(base + 1))
                    .into_values()
                    .collect();
                self.log.removals.push(Removal::Cut {
                    spot,
                    removed,
                    later,
                });
                return Ok(());
            }
            done = Some(base);
        }
    }

    /// Gives the log's end offset.
    fn delete_segments_if_log_start_greater_than_log_end(&mut self) -> Result<Offset, Thrown> {
        let Some(active) = self.log.segments.values().next_back().cloned() else {
            return Ok(self.start.log_start);
        };
        let (end, last) = self.read_next_offset(&active)?;
        if end >= self.start.log_start {
            self.log.end = Some((end, last));
            return Ok(end);
        }
        let removed = std::mem::take(&mut self.log.segments)
            .into_values()
            .collect();
        self.log.removals.push(Removal::All { end, last, removed });
        Ok(self.start.log_start)
    }

    /// The broker looks an offset up in order to know its position, and fails if it meets damage on the way.
    fn convert_to_offset_metadata(&mut self, offset: Offset, end: Offset) -> Result<(), Thrown> {
        let Some((floor, _)) = self
            .log
            .segments
            .range(..=offset)
            .next_back()
            .filter(|_| offset < end)
        else {
            return Ok(());
        };
        for segment in self
            .log
            .segments
            .range(floor..)
            .map(|(_, segment)| segment.clone())
            .collect::<Vec<_>>()
        {
            if self.translate_offset(&segment, offset)?.is_some() {
                break;
            }
        }
        Ok(())
    }
}
