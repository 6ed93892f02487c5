//! Which part of the true log each replica is to have.
//!
//! Replicas differ in normal operation: each runs retention and the cleaner by itself. What a
//! replica has removed on purpose is not given back to it.

use crate::format::names::Checkpoint;
use crate::log::partition::Partition;
use crate::plan::salvage::gaps::{Gap, uncovered, united};
use crate::plan::salvage::remains::Remains;
use crate::plan::salvage::run::end_of;
use crate::rules::gaps::Compaction;
use crate::types::{Offset, OffsetRange};

/// One replica's part.
pub struct Share {
    /// The offsets that it is to have.
    pub offsets: OffsetRange,
    /// The offsets in which it takes the batches of other replicas, in order. In a compacted log
    /// those are only the ones that it has lost: a follower that was away may still hold keys that
    /// have been deleted since.
    pub wanted: Vec<OffsetRange>,
    /// Whether it has deleted, on purpose, what lies before its start.
    pub starts_on_purpose: bool,
    /// The offsets in which it has lost nothing that it knows of, in order.
    pub unharmed: Vec<OffsetRange>,
}

impl Share {
    /// Whether it takes another replica's batch with these offsets.
    pub fn wants(&self, offsets: OffsetRange) -> bool {
        let passed = self.wanted.partition_point(|it| it.last < offsets.first);
        let next = self.wanted.get(passed);
        self.offsets.contains(offsets.last) && next.is_some_and(|it| it.first <= offsets.last)
    }

    /// Whether it has lost nothing in these offsets.
    pub fn vouches_for(&self, offsets: OffsetRange) -> bool {
        let passed = self.unharmed.partition_point(|it| it.last < offsets.last);
        self.unharmed
            .get(passed)
            .is_some_and(|it| it.first <= offsets.first)
    }
}

/// Whether retention or DeleteRecords moved the log's start. A broker then moves its first leader
/// epoch too. Where nothing shows that, the oldest segments may simply be gone.
fn starts_on_purpose(partition: &Partition) -> bool {
    let Some(first) = partition.segments.first() else {
        return false;
    };
    if partition.checkpoint(Checkpoint::LogStart).is_some() {
        return true;
    }
    let epochs = partition.epochs();
    let first_entry = epochs.parsed().and_then(|it| it.entries().first());
    first_entry.is_some_and(|entry| entry.start_offset >= first.base)
}

/// The offset after the last one that a replica has or has lost.
fn reach(replica: &Remains) -> Option<Offset> {
    let lost_end = replica
        .lost()
        .last()
        .map(|gap| gap.last.unwrap_or(gap.first) + 1);
    end_of(&replica.kept).max(lost_end)
}

/// The share of each replica, in their order.
pub fn of(
    replicas: &mut [Remains],
    copies: &[Partition],
    compaction: Compaction,
    lacking: &[Vec<OffsetRange>],
) -> Vec<Share> {
    let common_start = common_start(replicas, copies);
    let mut shares = Vec::new();
    for replica in replicas.iter() {
        let partition = &copies[replica.copy];
        let starts_on_purpose = starts_on_purpose(partition);
        let first = if starts_on_purpose {
            replica.start
        } else if partition.segments.is_empty() {
            common_start
        } else {
            replica.start.min(common_start)
        };
        let mut harmed = lacking[replica.copy].clone();
        harmed.extend(replica.gaps.iter().map(Gap::offsets));
        let mut unharmed = Vec::new();
        if let Some(end) = end_of(&replica.kept)
            && let Some(held) = OffsetRange::until(replica.start, end)
        {
            unharmed = uncovered(held, united(harmed));
        }
        let mut wanted = vec![OffsetRange::ALL];
        if compaction == Compaction::Compacted {
            wanted = uncovered(OffsetRange::ALL, unharmed.iter().copied());
        }
        let last = match reach(replica) {
            Some(end) if is_left_behind(end, replicas, copies) => end - 1,
            _ => Offset::MAX,
        };
        shares.push(Share {
            offsets: OffsetRange { first, last },
            wanted,
            starts_on_purpose,
            unharmed,
        });
    }
    for (replica, share) in replicas.iter_mut().zip(&shares) {
        replica.start = share.offsets.first;
    }
    shares
}

/// The earliest start of any replica, unless DeleteRecords has reached further on another.
fn common_start(replicas: &[Remains], copies: &[Partition]) -> Offset {
    let mut starts = Vec::new();
    let mut deleted_before = None;
    for replica in replicas {
        let partition = &copies[replica.copy];
        if !partition.segments.is_empty() {
            starts.push(replica.start);
        }
        deleted_before = deleted_before.max(partition.checkpoint(Checkpoint::LogStart));
    }
    let earliest = starts.into_iter().min();
    earliest.max(deleted_before).unwrap_or_default()
}

/// Whether retention has passed a replica that ends here, on all those that go further. Kafka
/// empties such a follower and fills it anew.
fn is_left_behind(end: Offset, replicas: &[Remains], copies: &[Partition]) -> bool {
    let mut ahead = replicas
        .iter()
        .filter(|it| reach(it) > Some(end))
        .peekable();
    ahead.peek().is_some() && ahead.all(|it| it.start > end && starts_on_purpose(&copies[it.copy]))
}
