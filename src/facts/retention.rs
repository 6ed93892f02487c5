//! Plays the first retention pass, which comes seconds after the start.

use serde::{Deserialize, Serialize};

use super::segment::ScannedSegment;
use crate::format::names::FileKind;
use crate::log::partition::Partition;
use crate::rules::loader::Segment;
use crate::rules::retention::{Candidate, Retention, segment_time};
use crate::types::{Offset, OffsetRange, Timestamp};

/// What the pass deletes of the segments that the load has left.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Deleted {
    /// The offsets that are really older than the retention, or over its size.
    pub expired: Option<OffsetRange>,
    /// The offsets that go only because a segment's time index makes it look older, and that
    /// segment.
    pub fresh: Option<(OffsetRange, usize)>,
}

/// The broker takes a segment's age from the last slot of its time index, and never looks at the
/// batches. So the pass is played twice: with those times, and with the true ones.
pub(super) fn first_pass(
    partition: &Partition,
    left: &[Segment],
    scanned: &[ScannedSegment],
    retention: Retention,
    now: Timestamp,
) -> Deleted {
    let Some(last) = left.last() else {
        return Deleted::default();
    };
    if retention == Retention::default() {
        return Deleted::default();
    }
    let start = partition.log_start();
    let end = scanned[last.number].facts.end();
    let mut candidates = Vec::new();
    for (place, segment) in left.iter().enumerate() {
        candidates.push(Candidate {
            bytes: segment.to - segment.from,
            end: left.get(place + 1).map_or(end, |next| next.base),
            time: believed_time(partition, segment, now),
        });
    }
    let believed = retention.expired(&candidates, start, end, now).len();
    if believed == 0 {
        return Deleted::default();
    }
    for (candidate, segment) in candidates.iter_mut().zip(left) {
        // A segment of magic 0 has no times of its own, so whatever its index says is all there is.
        let largest = scanned[segment.number].facts.largest_time;
        candidate.time = segment_time(largest, candidate.time);
    }
    let rightly = retention
        .expired(&candidates, start, end, now)
        .len()
        .min(believed);
    let end_of_first = |count: usize| match count {
        0 => Offset::MIN,
        _ => candidates[count - 1].end,
    };
    let mut deleted = Deleted {
        expired: OffsetRange::until(left[0].base.max(start), end_of_first(rightly)),
        fresh: None,
    };
    if let Some(first_fresh) = left.get(rightly)
        && let Some(lost) = OffsetRange::until(first_fresh.base.max(start), end_of_first(believed))
    {
        deleted.fresh = Some((lost, first_fresh.number));
    }
    deleted
}

fn believed_time(partition: &Partition, segment: &Segment, now: Timestamp) -> Timestamp {
    if segment.last_time.0 >= 0 {
        return segment.last_time;
    }
    let stat = partition
        .store
        .stat(&partition.path(segment.number, FileKind::Log));
    segment_time(
        segment.last_time,
        stat.map_or(now, |stat| stat.modified_at()),
    )
}
