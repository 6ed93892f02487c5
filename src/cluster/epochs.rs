//! Where an election has parted two copies of a log.
//!
//! Two copies with the same leader epoch at an offset are the same up to there. Once they part,
//! they never meet again, and the one that follows cuts its log back to that place.

use crate::facts::replica::Outline;
use crate::types::{Offset, OffsetRange};

/// The offsets at the end of `follower` that were written under other leaders than `leader` had.
/// It is a claim of the epochs alone, which no checksum covers.
pub(super) fn parted_tail(follower: &Outline, leader: &Outline) -> Option<OffsetRange> {
    let mut last = follower.intact_end()? - 1;
    // Beyond its end, the leader knows only of an election after which it has no record.
    let was_elected = leader.epochs.iter().any(|start| {
        let is_unwritten = start.offset >= leader.end;
        is_unwritten && start.offset <= last && follower.epoch_at(last) < Some(start.epoch)
    });
    if !was_elected {
        last = last.min(leader.end - 1);
    }

    let mut first = None;
    let mut offset = last;
    while let Some(own) = follower.epoch_at(offset)
        && let Some(other) = leader.epoch_at(offset)
        && own != other
    {
        let start = start_of_epoch(follower, offset).max(start_of_epoch(leader, offset));
        first = Some(start);
        if start <= Offset(0) {
            break;
        }
        offset = start - 1;
    }
    OffsetRange::new(first?, last)
}

fn start_of_epoch(outline: &Outline, offset: Offset) -> Offset {
    let passed = outline.epochs.partition_point(|it| it.offset <= offset);
    outline.epochs[passed - 1].offset.min(offset)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::replica::{EpochStart, Mark};
    use crate::types::LeaderEpoch;

    fn log(epochs: &[(i32, i64)], end: i64) -> Outline {
        let start = |(epoch, offset): &(i32, i64)| EpochStart {
            epoch: LeaderEpoch(*epoch),
            offset: Offset(*offset),
        };
        Outline {
            epochs: epochs.iter().map(start).collect(),
            marks: vec![Mark::from((Offset(end), 0, 0))],
            end: Offset(end),
            ..Outline::default()
        }
    }

    fn parts_at(follower: &Outline, leader: &Outline) -> Option<i64> {
        Some(parted_tail(follower, leader)?.first.0)
    }

    #[test]
    fn a_tail_is_parted_from_where_the_next_leader_began() {
        let old = log(&[(0, 0)], 100);
        assert_eq!(parts_at(&old, &log(&[(0, 0), (1, 80)], 90)), Some(80));
        assert_eq!(parts_at(&old, &log(&[(0, 0), (1, 80)], 80)), Some(80));
        let other_line = log(&[(0, 0), (1, 60)], 70);
        let newest = log(&[(0, 0), (3, 65)], 90);
        assert_eq!(parts_at(&other_line, &newest), Some(60));
    }

    #[test]
    fn a_log_that_is_only_shorter_or_has_one_wrong_epoch_is_not_parted() {
        let whole = log(&[(0, 0), (1, 80)], 100);
        assert_eq!(parts_at(&whole, &log(&[(0, 0)], 50)), None);
        assert_eq!(parts_at(&whole, &log(&[(0, 0), (1, 80)], 50)), None);
        assert_eq!(parts_at(&log(&[(0, 0)], 80), &whole), None);
        let flipped = log(&[(0, 0), (64, 10), (0, 20), (1, 80)], 100);
        assert_eq!(parts_at(&flipped, &whole), None);
        assert_eq!(parts_at(&whole, &flipped), None);
    }
}
