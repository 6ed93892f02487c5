//! What is lost on all replicas.

use super::shares::Share;
use crate::plan::salvage::gaps::{Gap, Loss, uncovered, united};
use crate::plan::salvage::remains::Remains;
use crate::plan::salvage::run::{Run, overlapping};
use crate::rules::gaps::Compaction;
use crate::types::{Offset, OffsetRange};

/// Gives each replica, as its gaps, the offsets of its share that no replica has. `held` are the
/// offsets of the true batches.
pub fn settle(
    replicas: &mut [Remains],
    shares: &[Share],
    held: &[OffsetRange],
    compaction: Compaction,
) {
    let lost = lost_on_all(replicas, shares, held, compaction);
    let held_end = held.last().map(|last| last.last + 1);
    let lost_end = lost.last().map(|last| last.last + 1);
    let mut unknown_tail = None;
    if lost_end <= held_end {
        let firsts = replicas.iter().filter_map(unknown_tail_from);
        unknown_tail = firsts
            .max()
            .map(|first| held_end.unwrap_or(first).max(first));
    }
    for (replica, share) in replicas.iter_mut().zip(shares) {
        let mut gaps = Vec::new();
        for offsets in lost.iter().filter_map(|it| it.intersect(share.offsets)) {
            // A replica may hold a thinned form of a batch, which covers more than the true one.
            let own = overlapping(&replica.kept, offsets).map(|run| run.offsets);
            for part in uncovered(offsets, own) {
                gaps.push(Gap::of(part, Some(own_loss(replica, part.first))));
            }
        }
        if let Some(first) = unknown_tail
            && share.offsets.contains(first)
        {
            let loss = Some(own_loss(replica, first));
            let last = None;
            gaps.push(Gap { first, last, loss });
        }
        replica.gaps = gaps;
    }
}

fn lost_on_all(
    replicas: &[Remains],
    shares: &[Share],
    held: &[OffsetRange],
    compaction: Compaction,
) -> Vec<OffsetRange> {
    let mut claimed = Vec::new();
    for replica in replicas {
        let valid_end = replica.void_from.unwrap_or(Offset::MAX);
        for gap in replica.lost() {
            if let Some(last) = gap.last {
                claimed.extend(OffsetRange::until(gap.first, valid_end.min(last + 1)));
            }
        }
    }
    let mut accounted_for = held.to_vec();
    match compaction {
        // Without a cleaner, any hole is a loss, unless retention has been there.
        Compaction::Never => {
            let moved = shares.iter().filter(|share| share.starts_on_purpose);
            let deleted_before = moved.map(|share| share.offsets.first).max();
            for pair in held.windows(2) {
                let first = deleted_before.unwrap_or_default().max(pair[0].last + 1);
                claimed.extend(OffsetRange::until(first, pair[1].first));
            }
        }
        // What an unharmed replica lacks too, its cleaner has removed.
        Compaction::Compacted => {
            for share in shares {
                accounted_for.extend(&share.unharmed);
            }
        }
        Compaction::Unknown => {}
    }
    let accounted_for = united(accounted_for);
    let mut lost = Vec::new();
    for offsets in united(claimed) {
        let passed = accounted_for.partition_point(|it| it.last < offsets.first);
        lost.extend(uncovered(offsets, accounted_for[passed..].iter().copied()));
    }
    lost
}

/// Where a replica ended in corrupt bytes, if the others have not made up for their size.
fn unknown_tail_from(replica: &Remains) -> Option<Offset> {
    let gap = replica.gaps.last()?;
    let (None, Some(Loss::Unreadable(number)), None) = (gap.last, gap.loss, replica.void_from)
    else {
        return None;
    };
    let gained: u64 = overlapping(&replica.kept, gap.offsets())
        .map(Run::bytes)
        .sum();
    if gained < replica.dropped[number].bytes() {
        Some(gap.first)
    } else {
        None
    }
}

/// How this replica lost an offset that all have lost.
fn own_loss(replica: &Remains, offset: Offset) -> Loss {
    let passed = replica
        .gaps
        .partition_point(|gap| gap.offsets().last < offset);
    match replica.gaps.get(passed) {
        Some(gap) if gap.first <= offset => gap.loss.unwrap_or(Loss::Missing),
        _ => Loss::Missing,
    }
}
