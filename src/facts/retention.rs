//! The first retention pass, which comes seconds after the start.

use super::segment::Facts;
use crate::format::names::FileKind;
use crate::log::partition::Partition;
use crate::rules::loader::Segment;
use crate::rules::retention::{Candidate, Retention, segment_time};
use crate::types::{Offset, OffsetRange, Timestamp};

/// What the pass deletes of the segments that the load has left.
#[derive(Default)]
pub(super) struct Deleted {
    /// The offsets that are really older than the retention, or over its size.
    pub expired: Option<OffsetRange>,
    /// The offsets that go only because a segment's time index makes it look older, and that segment.
    pub fresh: Option<(OffsetRange, usize)>,
}

/// The broker takes a segment's age from the last slot of its time index, and never looks at the batches.
pub(super) fn first_pass(
    partition: &Partition,
    segments: &[Segment],
    facts: &[Facts],
    retention: Retention,
    now: Timestamp,
) -> Deleted {
    let Some(last) = segments
        .last()
        .filter(|_| retention != Retention::default())
    else {
        return Deleted::default();
    };
    let (start, end) = (partition.log_start(), facts[last.number].end(partition));
    let ends: Vec<Offset> = segments
        .iter()
        .skip(1)
        .map(|next| next.base)
        .chain([end])
        .collect();
    let count = |time: &dyn Fn(&Segment) -> Timestamp| {
        let candidate = |(segment, end): (&Segment, &Offset)| {
            let modified = || {
                partition
                    .store
                    .stat(&partition.path(segment.number, FileKind::Log))
                    .map_or(now, |it| it.modified_at())
            };
            let time = time(segment);
            Candidate {
                bytes: segment.to - segment.from,
                end: *end,
                time: segment_time(time, if time.0 < 0 { modified() } else { time }),
            }
        };
        retention
            .expired(
                &segments
                    .iter()
                    .zip(&ends)
                    .map(candidate)
                    .collect::<Vec<_>>(),
                start,
                end,
                now,
            )
            .len()
    };
    let believed = count(&|segment| segment.last_time);
    if believed == 0 {
        return Deleted::default();
    }
    // A segment of magic 0 has no times of its own, so whatever its index says is all there is.
    let true_time = |segment: &Segment| {
        Some(facts[segment.number].largest_time)
            .filter(|it| it.0 >= 0)
            .unwrap_or(segment.last_time)
    };
    let rightly = count(&true_time).min(believed);
    let offsets = |from: usize, to: usize| {
        OffsetRange::until(
            segments.get(from)?.base.max(start),
            ends[to.checked_sub(1)?],
        )
    };
    Deleted {
        expired: offsets(0, rightly),
        fresh: offsets(rightly, believed).map(|lost| (lost, segments[rightly].number)),
    }
}
