//! The batches that stand in for lost offsets, so that consumers pass over them and a leader never
//! gives them out again.

use super::gaps::Gap;
use super::piece::Run;
use super::place::Kept;
use crate::format::batch::{HEADER_BYTES, Header};
use crate::log::partition::Partition;
use crate::rules::epochs::Epochs;
use crate::types::{Offset, OffsetRange, Timestamp};

/// Fills each lost range whose end is known. A log with nothing but legacy messages may be on a
/// broker that knows no empty batches, so its gaps stay.
pub fn add(kept: &mut Kept, lost: &[Gap], partition: &Partition, epochs: &Epochs) {
    if !kept.is_empty() && kept.values().all(|run| run.head.is_legacy() && run.tail.is_legacy()) {
        return;
    }
    for mut rest in lost.iter().map(|gap| gap.last.map(|_| gap.offsets())) {
        while let Some(OffsetRange { first, last }) = rest {
            // A batch cannot reach into the next segment.
            let next = partition.segments.get(partition.segments.partition_point(|segment| segment.base <= first));
            let end = next.map_or(Offset::MAX, |next| next.base).min(last + 1);
            let filler = filler(OffsetRange { first, last: end - 1 }, kept, partition, epochs);
            kept.extend(filler.map(|run| (first, run)));
            rest = OffsetRange::new(end, last);
        }
    }
}

/// It takes the time of the batch before it. A segment with no time in it would count as being as
/// young as its file, and searches by time would end there.
fn filler(offsets: OffsetRange, kept: &Kept, partition: &Partition, epochs: &Epochs) -> Option<Run> {
    let before = kept.range(..offsets.first).next_back().map(|(_, run)| run.tail);
    let neighbour = before.or_else(|| kept.values().next().map(|run| run.head));
    let epoch = epochs.at(offsets.first).or(neighbour.map(|header| header.leader_epoch)).unwrap_or_default();
    let mut header = Header::filler(offsets, epoch, before.map_or(Timestamp::NONE, |header| header.max_timestamp))?;
    let mut bytes = vec![0; HEADER_BYTES];
    header.seal(&mut bytes);
    Some(Run::made(partition.segment_of(offsets.first), header, bytes))
}
