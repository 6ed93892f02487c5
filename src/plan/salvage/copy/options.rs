//! What to write of a new log, and how.

use std::collections::BTreeSet;

use crate::disk::Ownership;
use crate::format::batch::HEADER_BYTES;
use crate::log::partition::Partition;
use crate::plan::salvage::layout::NewSegment;
use crate::plan::salvage::new_log::NewLog;
use crate::rules::indexing::DEFAULT_INTERVAL_BYTES;
use crate::types::{LeaderEpoch, Offset, Uuid};

/// What a filesystem may take for a segment's small files and their last blocks.
const SEGMENT_OVERHEAD_BYTES: u64 = 32 << 10;
/// An entry of the offset index and one of the time index.
const INDEX_ENTRIES_BYTES: u64 = 8 + 12;

/// How a new log is written.
#[derive(Clone, Default)]
pub struct Options {
    /// The topic's `index.interval.bytes`.
    pub interval_bytes: u64,
    /// Whether to write only the files that differ from the original's.
    pub damaged_only: bool,
    /// With `damaged_only`, the segments whose indexes are written although their `.log` stays.
    pub reindexed: BTreeSet<Offset>,
    /// The topic's id, for an original that has lost its own.
    pub topic_id: Option<Uuid>,
    pub adoption: Option<Adoption>,
}

/// What a log needs in order to become a partition of another topic or cluster.
#[derive(Clone, Copy)]
pub struct Adoption {
    pub topic_id: Uuid,
    /// The new partition's. Followers skip a batch with a higher epoch.
    pub leader_epoch: LeaderEpoch,
    pub owner: Ownership,
}

impl Options {
    /// For all files of a partition. `interval_bytes` is the operator's, and overrules the topic's.
    pub fn for_partition(partition: &Partition, interval_bytes: Option<u64>) -> Self {
        let interval_bytes = interval_bytes.or_else(|| partition.settings().index_interval_bytes);
        Self {
            interval_bytes: interval_bytes.unwrap_or(DEFAULT_INTERVAL_BYTES),
            ..Self::default()
        }
    }

    /// Whether a segment's `.log` is written.
    pub(super) fn writes_log(&self, segment: &NewSegment) -> bool {
        !self.damaged_only || !segment.is_unchanged
    }

    /// Whether a segment's indexes are derived anew.
    pub(super) fn rebuilds_indexes(&self, segment: &NewSegment) -> bool {
        self.writes_log(segment) || self.reindexed.contains(&segment.base)
    }

    /// The room that the files need, or a little more.
    pub fn needed_bytes(&self, log: &NewLog) -> u64 {
        let mut bytes = 0;
        for segment in &log.segments {
            if self.writes_log(segment) {
                bytes += segment.bytes;
            }
            if self.rebuilds_indexes(segment) {
                // Each interval may add entries, but no batch adds them twice.
                let intervals = segment.bytes / self.interval_bytes.max(HEADER_BYTES as u64);
                bytes += intervals * INDEX_ENTRIES_BYTES + SEGMENT_OVERHEAD_BYTES;
            }
        }
        if !self.damaged_only {
            let own = log.own();
            for (_, name) in own.kraft_snapshots() {
                bytes += own.store.len_of(&own.dir.join(name));
            }
        }
        bytes
    }
}
