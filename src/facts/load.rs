//! Plays the broker's load over a partition's files, and notes what happens.
//!
//! `rules::loader` is the model. It asks for bytes as a broker would, so it has to run while the
//! files are at hand. Which problem is to blame for each thing that happens is left to the verdict.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Checker;
use super::retention::{self, Deleted};
use super::segment::ScannedSegment;
use crate::error::{Error, Result};
use crate::format::batch::Header;
use crate::format::control::Marker;
use crate::format::index::OffsetEntry;
use crate::format::names::FileKind;
use crate::format::payload::Payload;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::index_file::IndexFile;
use crate::log::partition::{Partition, Scope};
use crate::log::scan::{Batch, Cursor, Depth};
use crate::problem::Severity;
use crate::rules::loader::{self, Contents, Files, Loaded, Segment, Spot, Start, Thrown};
use crate::types::{Offset, Position, ProducerId};

/// What the next start does to a partition.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Rehearsal {
    /// What `log-start-offset-checkpoint` has, or 0.
    pub checkpointed_start: Offset,
    /// The first offset that this disk serves.
    pub log_start: Offset,
    /// How far the log is known to have come.
    pub reached: Option<Offset>,
    /// The end of the newest KRaft snapshot.
    pub snapshot_end: Option<Offset>,
    /// `None` if there is nothing for the broker to stumble over.
    pub load: Option<Box<Load>>,
    /// What the first retention pass deletes. `None` if the topic's retention is unknown.
    pub retention: Option<Deleted>,
    /// Whether `index.interval.bytes` is known. It decides which wrong offsets recovery notices.
    pub knows_index_interval: bool,
    /// Whether it is known if segments are deleted by their age, and when.
    pub knows_retention_by_time: bool,
}

/// Some bytes of a segment.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Part {
    pub number: usize,
    pub from: Position,
    pub to: Position,
}

/// Something that the broker removes as it loads.
#[derive(Debug, Serialize, Deserialize)]
pub enum Removal {
    /// Recovery cuts these parts, because of what it finds at the spot.
    Cut { spot: Spot, parts: Vec<Part> },
    /// The broker takes `end` for the log's end, which is below its start, and deletes every
    /// segment.
    All {
        end: Offset,
        last: Spot,
        parts: Vec<Part>,
    },
}

/// Why a load does not finish. `number` is that of a segment.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Failure {
    InLog(Spot),
    TooLarge { number: usize },
    UnknownAbortVersion { number: usize, version: i16 },
    IndexFull { number: usize, limit_bytes: u64 },
}

/// The course of one load.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Load {
    pub removals: Vec<Removal>,
    pub kept: Vec<Part>,
    /// The offset that the next record gets, and the place that told the broker so.
    pub end: Option<(Offset, Spot)>,
    pub failure: Option<Failure>,
}

impl Rehearsal {
    /// Whether the broker takes the files as they are, and deletes only what has expired.
    pub(super) fn is_uneventful(&self) -> bool {
        let deletes_fresh = self
            .retention
            .as_ref()
            .is_some_and(|deleted| deleted.fresh.is_some());
        self.load.is_none() && !deletes_fresh
    }
}

/// `None` unless there is a log directory for the broker to start on, and every segment was read.
pub(super) fn rehearse(
    checker: &Checker,
    partition: &Partition,
    scanned: &[ScannedSegment],
) -> Result<Option<Rehearsal>> {
    let is_whole = partition.scope == Scope::Whole && scanned.len() == partition.segments.len();
    if !partition.is_loaded() || !is_whole {
        return Ok(None);
    }
    let settings = partition.settings();
    let start = partition.start(&settings);
    let never_deletes = start.is_tiered || settings.policy.is_some_and(|policy| !policy.deletes);
    let mut rehearsal = Rehearsal {
        checkpointed_start: start.log_start,
        log_start: partition.log_start(),
        reached: partition.witnesses().reached_beyond(Offset::MIN),
        knows_index_interval: settings.index_interval_bytes.is_some(),
        knows_retention_by_time: never_deletes
            || (settings.policy.is_some() && settings.retention_ms.is_some()),
        ..Rehearsal::default()
    };
    let mut left: Vec<_> = scanned
        .iter()
        .map(|segment| segment.found.clone())
        .collect();
    if may_stumble(scanned, &start) {
        let mut files = OnDisk {
            partition,
            scanned,
            reading: checker.reading,
            log: None,
            index: None,
        };
        let loaded = loader::load(&mut files, left, &partition.snapshots, start);
        left = match loaded.thrown {
            None => loaded.segments.values().cloned().collect(),
            Some(_) => Vec::new(),
        };
        rehearsal.snapshot_end = partition.kraft_snapshots().last().map(|(end, _)| *end);
        rehearsal.load = Some(Box::new(Load::of(loaded, scanned, &start)?));
    } else {
        for (segment, ScannedSegment { facts, .. }) in left.iter_mut().zip(scanned) {
            if facts.is_recovered {
                segment.last_time = facts.largest_time;
            }
        }
    }
    if let Some(limits) = settings.retention()
        && partition.context().is_some()
    {
        let deleted = retention::first_pass(partition, &left, scanned, limits, checker.now);
        rehearsal.retention = Some(deleted);
    }
    Ok(Some(rehearsal))
}

/// Whether there is anything for the loader to trip over. Most partitions have nothing, and are
/// spared a second walk over their headers.
fn may_stumble(scanned: &[ScannedSegment], start: &Start) -> bool {
    let ends_below_start = scanned
        .last()
        .is_some_and(|last| last.facts.end() < start.log_start);
    ends_below_start || scanned.iter().any(|segment| is_odd(segment, start))
}

fn is_odd(segment: &ScannedSegment, start: &Start) -> bool {
    let facts = &segment.facts;
    let mut slots = segment.found.slots;
    if facts.is_recovered {
        // Recovery makes at most one entry for each interval of the log.
        slots.offsets = facts.size / start.index_interval_bytes.max(1);
        slots.times = slots.offsets + 1;
    }
    // After a crash, what is only a note is cut off or rebuilt with no harm done.
    facts
        .found()
        .any(|problem| start.stopped_cleanly || problem.severity > Severity::Note)
        || segment.breaks_transaction
        || segment.found.odd_abort.is_some()
        || start.index_bytes.is_some_and(|limit| slots.overfill(limit))
}

fn parts_of<'a>(segments: impl IntoIterator<Item = &'a Segment>) -> Vec<Part> {
    let part = |segment: &Segment| Part {
        number: segment.number,
        from: segment.from,
        to: segment.to,
    };
    segments.into_iter().map(part).collect()
}

impl Load {
    fn of(loaded: Loaded, scanned: &[ScannedSegment], start: &Start) -> Result<Self> {
        let mut removals = Vec::new();
        for removal in &loaded.removals {
            removals.push(match removal {
                loader::Removal::Cut {
                    spot,
                    removed,
                    later,
                } => Removal::Cut {
                    spot: *spot,
                    parts: parts_of([removed].into_iter().chain(later)),
                },
                loader::Removal::All { end, last, removed } => Removal::All {
                    end: *end,
                    last: *last,
                    parts: parts_of(removed),
                },
            });
        }
        let failure = match loaded.thrown {
            None => None,
            Some(Thrown::Unreadable(error)) => return Err(error),
            Some(
                Thrown::Corrupt(spot)
                | Thrown::OffsetFalls(spot)
                | Thrown::Overflow(spot)
                | Thrown::Other(spot),
            ) => Some(Failure::InLog(spot)),
            Some(Thrown::TooLarge(number)) => Some(Failure::TooLarge { number }),
            Some(Thrown::TransactionIndex(number)) => Some(Failure::UnknownAbortVersion {
                number,
                version: scanned[number]
                    .found
                    .odd_abort
                    .map_or(0, |entry| entry.version),
            }),
            Some(Thrown::IndexFull(number)) => Some(Failure::IndexFull {
                number,
                limit_bytes: start.index_bytes.unwrap_or_default(),
            }),
        };
        Ok(Self {
            removals,
            kept: parts_of(loaded.segments.values()),
            end: loaded.end,
            failure,
        })
    }
}

/// A partition's files for the model. It keeps one segment open at a time.
struct OnDisk<'a> {
    partition: &'a Partition,
    scanned: &'a [ScannedSegment],
    reading: &'a Reading,
    log: Option<(usize, LogFile<'a>)>,
    index: Option<(usize, IndexFile<OffsetEntry>)>,
}

impl<'a> OnDisk<'a> {
    fn log(&mut self, number: usize) -> Result<&LogFile<'a>> {
        let log = match self.log.take() {
            Some((open, log)) if open == number => log,
            _ => self.partition.open_bare(number, self.reading)?,
        };
        Ok(&self.log.insert((number, log)).1)
    }
}

impl Files for OnDisk<'_> {
    fn log_bytes<'b>(
        &mut self,
        number: usize,
        at: Position,
        buffer: &'b mut [u8],
    ) -> Result<&'b [u8]> {
        self.log(number)?.source.peek(at, buffer)
    }

    fn crc_matches(&mut self, number: usize, at: Position, header: &Header) -> Result<bool> {
        // A walk from the file's start that gets into a run is in step with its batches, which
        // were checked.
        let runs = &self.scanned[number].facts.runs;
        let next_run = runs.get(runs.partition_point(|run| run.to <= at));
        if next_run.is_some_and(|run| run.from <= at) {
            return Ok(true);
        }
        let batch = Batch {
            position: at,
            header: *header,
        };
        self.log(number)?
            .scan(Cursor::default(), Depth::Checksums, |scanner| {
                scanner.crc_matches(&batch)
            })
    }

    fn contents(&mut self, number: usize, at: Position, header: &Header) -> Result<Contents> {
        if !header.has_possible_length() || header.codec().is_none() || header.count < 0 {
            return Ok(Contents::Unreadable);
        }
        let mut inflater = self.reading.inflater();
        let len = (header.size() as usize).min(self.reading.inflate_limit_bytes);
        let bytes = self.log(number)?.source.copy(at, len)?;
        let Ok(payload) = Payload::open(header, &bytes, &mut inflater) else {
            return Ok(Contents::Unreadable);
        };
        let mut records = payload.records();
        let record = match records.next() {
            None => return Ok(Contents::Empty),
            Some(Err(_)) => return Ok(Contents::Unreadable),
            Some(Ok(record)) => record,
        };
        // Java notices bytes after a batch's last record as it reads that record.
        if header.count == 1 && !header.is_legacy() && records.next().is_some() {
            return Ok(Contents::Unreadable);
        }
        let marker = if header.is_control() {
            Marker::of(&record)
        } else {
            Ok(None)
        };
        Ok(match marker {
            Ok(marker) => Contents::Record {
                offset: record.offset,
                marker,
            },
            Err(_) => Contents::Unreadable,
        })
    }

    fn offset_entry(&mut self, number: usize, slot: u64) -> Result<OffsetEntry> {
        let index = match self.index.take() {
            Some((open, index)) if open == number => index,
            _ => match self.partition.index(number)? {
                Some(index) if slot < index.slots() => index,
                _ => {
                    let path = self.partition.path(number, FileKind::OffsetIndex);
                    return Err(Error::Changed { path });
                }
            },
        };
        self.index.insert((number, index)).1.get(slot)
    }

    fn open_transactions(&mut self, snapshot: Offset) -> Option<BTreeMap<ProducerId, Offset>> {
        let mut open = BTreeMap::new();
        for state in self.partition.producers_if_readable(snapshot)? {
            if let Some(first) = state.transaction_first_offset {
                open.insert(state.producer_id, first);
            }
        }
        Some(open)
    }
}
