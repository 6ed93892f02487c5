//! The segments of one partition, which go one by one from the oldest, as under retention.

use std::ops::{ControlFlow, Range};
use std::path::PathBuf;

use super::freeing::Holder;
use super::leftovers::is_swapping;
use crate::disk::bytes_freed_by;
use crate::error::Result;
use crate::format::index::TimeEntry;
use crate::format::names::{Checkpoint, FileKind};
use crate::internal_topics::InternalTopic;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::log::remote::uncovered;
use crate::log::scan::{Cursor, Depth};
use crate::rules::gaps::Compaction;
use crate::rules::replication::Standing;
use crate::rules::retention::{Candidate, Retention, segment_time};
use crate::state::Node;
use crate::types::{Offset, OffsetRange, Timestamp};

/// Why a partition gives no segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeftAlone {
    /// Its oldest segment may hold the only value of a key.
    CompactedOrInternal,
    /// The disks do not tell its `cleanup.policy`, and the operator has not named the topic.
    PolicyUnknown,
    /// It is tiered, and the bucket was not given to show what has been uploaded.
    BucketNotGiven,
}

/// A partition whose closed segments may go.
pub(super) struct Oldest<'a> {
    pub partition: &'a Partition,
    pub node: &'a Node,
    pub holder: Holder,
    retention: Retention,
    /// One for each segment. Their times come from the time indexes, until they are checked.
    candidates: Vec<Candidate>,
    /// How many of the segments retention would delete, going by those times.
    expired: usize,
    /// How many of the segments have been taken.
    pub taken: usize,
    now: Timestamp,
}

impl<'a> Oldest<'a> {
    /// Why no segment of the partition may go, if that is so. `is_named` says that the operator
    /// has chosen its topic.
    pub fn obstacle(partition: &Partition, is_named: bool, reading: &Reading) -> Option<LeftAlone> {
        let settings = partition.settings();
        let is_internal = partition.topic().and_then(InternalTopic::named).is_some();
        if is_internal || settings.policy.is_some_and(|policy| !policy.deletes) {
            return Some(LeftAlone::CompactedOrInternal);
        }
        let is_compacted = match settings.policy {
            Some(policy) => policy.compacts,
            None if !is_named => return Some(LeftAlone::PolicyUnknown),
            None => partition.compaction(reading) == Compaction::Compacted,
        };
        if is_compacted || is_swapping(partition) {
            return Some(LeftAlone::CompactedOrInternal);
        }
        let is_tiered = settings.is_tiered == Some(true);
        if partition.remote.is_none() && (is_tiered || partition.offsets_out_of_reach().is_some()) {
            return Some(LeftAlone::BucketNotGiven);
        }
        None
    }

    /// Reads each segment's size and time, and plays retention over them.
    pub fn new(partition: &'a Partition, node: &'a Node, now: Timestamp) -> Result<Self> {
        let standing = partition.topic_partition().map(|name| node.standing(name));
        let mut oldest = Self {
            partition,
            node,
            holder: match standing {
                _ if partition.remote.is_some() => Holder::Bucket,
                Some(Standing::Replaceable { by }) => Holder::Replicas(by),
                _ => Holder::Nobody,
            },
            retention: partition.settings().retention().unwrap_or_default(),
            candidates: Vec::new(),
            expired: 0,
            taken: 0,
            now,
        };
        for number in 0..partition.segments.len() {
            let stat = partition
                .store
                .stat(&partition.path(number, FileKind::Log))?;
            let mut indexed = Timestamp::NONE;
            if let Some(index) = partition.index::<TimeEntry>(number)?
                && let Some(entry) = index.last()?
            {
                indexed = entry.timestamp;
            }
            let next = partition.segments.get(number + 1);
            oldest.candidates.push(Candidate {
                bytes: stat.len,
                end: next.map_or(Offset::MAX, |next| next.base),
                time: segment_time(indexed, stat.modified_at()),
            });
        }
        oldest.play_retention();
        Ok(oldest)
    }

    fn high_watermark(&self) -> Offset {
        let checkpointed = self.partition.checkpoint(Checkpoint::HighWatermark);
        checkpointed.unwrap_or(Offset::MAX)
    }

    fn play_retention(&mut self) {
        let start = self.partition.log_start();
        let confirmed = self.high_watermark();
        let expired = self
            .retention
            .expired(&self.candidates, start, confirmed, self.now);
        self.expired = expired.len();
    }

    /// The time of the oldest segment that is left, if that one may go. The active segment never
    /// does, nor one with records that the replicas had not confirmed.
    pub fn next_time(&self) -> Option<Timestamp> {
        let is_closed = self.taken + 1 < self.candidates.len();
        let candidate = self.candidates.get(self.taken)?;
        if !is_closed || candidate.end > self.high_watermark() {
            return None;
        }
        if let Some(remote) = &self.partition.remote
            && let Some(wanted) = self.offsets(self.taken..self.taken + 1)
        {
            let uploaded = remote.chain(wanted).into_iter().map(|(_, offsets)| offsets);
            if !uncovered(wanted, uploaded).is_empty() {
                return None;
            }
        }
        Some(candidate.time)
    }

    /// Whether retention would delete the oldest segment that is left. It goes without consent
    /// then, so the times of its batches must agree, in case the index is wrong.
    pub fn is_next_expired(&mut self, reading: &Reading) -> Result<bool> {
        if self.taken >= self.expired {
            return Ok(false);
        }
        let mut largest = Timestamp::NONE;
        let log = self.partition.open_bare(self.taken, reading)?;
        log.survey(Cursor::default(), Depth::Headers, |seen| {
            if let Some(batch) = seen.entry.batch() {
                largest = largest.max(batch.header.max_timestamp);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        if largest > self.candidates[self.taken].time {
            self.candidates[self.taken].time = largest;
            self.play_retention();
        }
        Ok(self.taken < self.expired)
    }

    /// Takes the oldest segment that is left, and gives the room that this frees. `None` if a hard
    /// link would keep its bytes on the disk.
    pub fn take_next(&mut self) -> Result<Option<u64>> {
        let paths = self.paths(self.taken);
        let log_bytes = bytes_freed_by(&paths[0])?;
        if log_bytes == 0 && self.candidates[self.taken].bytes > 0 {
            return Ok(None);
        }
        let mut bytes = log_bytes;
        for path in &paths[1..] {
            bytes += bytes_freed_by(path)?;
        }
        self.taken += 1;
        Ok(Some(bytes))
    }

    /// The files of a closed segment. The `.log` comes first: a broker deletes an index that has
    /// none, but would recover a `.log` that has no index.
    pub fn paths(&self, number: usize) -> Vec<PathBuf> {
        let partition = self.partition;
        let segment = &partition.segments[number];
        let mut paths = vec![partition.path(number, FileKind::Log)];
        for kind in FileKind::INDEXES {
            if segment.has(kind) {
                paths.push(partition.path(number, kind));
            }
        }
        if partition.snapshots.binary_search(&segment.base).is_ok() {
            paths.push(partition.snapshot_path(segment.base));
        }
        paths
    }

    /// The offsets that these closed segments serve.
    pub fn offsets(&self, numbers: Range<usize>) -> Option<OffsetRange> {
        let segments = &self.partition.segments;
        let first = segments[numbers.start].base.max(self.partition.log_start());
        OffsetRange::until(first, segments[numbers.end].base)
    }
}
