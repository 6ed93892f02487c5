//! The offsets that the kept batches lack, and which of them were lost and not compacted away.

use super::collect::Collection;
use super::piece::ScrapKind;
use super::place::{Kept, Scar};
use crate::format::names::Checkpoint;
use crate::log::partition::Partition;
use crate::plan::salvage::Reading;
use crate::rules::gaps::Compaction;
use crate::types::{Offset, OffsetRange};

#[derive(Clone, Debug)]
pub struct Gap {
    pub first: Offset,
    /// At the log's end it may be unknown.
    pub last: Option<Offset>,
    /// `None` if nothing shows that records were there.
    pub loss: Option<Loss>,
}

#[derive(Clone, Copy, Debug)]
pub enum Loss {
    /// To the scar of this number.
    Unreadable(usize),
    /// No bytes are left of them.
    Missing,
}

impl Collection {
    fn narrow(&self, gap: OffsetRange) -> Option<OffsetRange> {
        let later = &self.reported[self
            .reported
            .partition_point(|reported| reported.last < gap.first)..];
        later
            .iter()
            .map_while(|reported| reported.intersect(gap))
            .map(Some)
            .fold(None, OffsetRange::hull)
    }

    /// Whether the scan found any of these offsets missing.
    fn lacks(&self, offsets: OffsetRange) -> bool {
        let next = self.missing.get(
            self.missing
                .partition_point(|missing| missing.last < offsets.first),
        );
        next.is_some_and(|missing| missing.first <= offsets.last)
    }
}

impl Gap {
    pub fn offsets(&self) -> OffsetRange {
        OffsetRange {
            first: self.first,
            last: self.last.unwrap_or(Offset::MAX),
        }
    }
}

pub fn find(
    partition: &Partition,
    found: &Collection,
    kept: &Kept,
    scars: &[Scar],
    reading: &Reading,
) -> Vec<Gap> {
    let loss = |offsets: OffsetRange| {
        // The scars are in the log's order.
        let scar = scars.partition_point(|scar| scar.between.last < offsets.first);
        if scars
            .get(scar)
            .is_some_and(|scar| scar.between.first <= offsets.last)
        {
            return Some(Loss::Unreadable(scar));
        }
        found.lacks(offsets).then_some(Loss::Missing)
    };
    let (mut gaps, mut next) = (
        Vec::new(),
        partition
            .missing_head()
            .map_or(partition.log_start(), |head| head.first),
    );
    for run in kept.values() {
        // Where the cleaner may have been, only what the scan reported of a gap is a loss. To ask about
        // the cleaner can mean reading every header, so it is done only where the answer matters.
        let narrow = |gap| {
            let reported = found.narrow(gap).filter(|reported| *reported != gap);
            reported
                .filter(|_| partition.compaction(reading) != Compaction::Never)
                .unwrap_or(gap)
        };
        let offsets = OffsetRange::until(next, run.offsets.first).map(narrow);
        let gap = offsets.map(|offsets| Gap {
            first: offsets.first,
            last: Some(offsets.last),
            loss: loss(offsets),
        });
        // Filling what the cleaner took could bring deleted keys back.
        gaps.extend(gap.filter(|gap| {
            gap.loss.is_some() || partition.compaction(reading) != Compaction::Compacted
        }));
        next = next.max(run.end());
    }
    gaps.extend(at_end(partition, found, kept, scars, next));
    gaps
}

/// What is missing after the last kept batch, which ends before `end`.
fn at_end(
    partition: &Partition,
    found: &Collection,
    kept: &Kept,
    scars: &[Scar],
    end: Offset,
) -> Option<Gap> {
    let last_place = kept
        .values()
        .map(|run| (run.origin.segment, run.from))
        .max();
    let trailing = scars
        .partition_point(|scar| Some((scar.scrap.origin.segment, scar.scrap.from)) < last_place);
    let loss = if trailing < scars.len() {
        Loss::Unreadable(trailing)
    } else {
        Loss::Missing
    };
    let unreadable = scars[trailing..]
        .iter()
        .rfind(|scar| scar.scrap.kind == ScrapKind::Unreadable);
    let (active, witnessed) = (
        partition.segments.len().saturating_sub(1),
        partition.witnesses().reached_beyond(end),
    );
    let unused_base = partition.segments.last().map(|segment| segment.base);
    let unused_base = unused_base
        .filter(|base| last_place.is_none_or(|(segment, _)| segment < active) && *base > end);
    let mut known = witnessed.max(unused_base);
    if trailing == scars.len()
        && witnessed.is_none()
        && !found.lacks(OffsetRange::until(end, known?)?)
    {
        return None;
    }
    match unreadable {
        // After a clean stop the recovery point is the log's end.
        _ if partition.stopped_cleanly()
            && partition.checkpoint(Checkpoint::RecoveryPoint) >= Some(end) => {}
        Some(scar)
            if known <= Some(end)
                || (known == unused_base && scar.scrap.origin.segment == active) =>
        {
            let Some(last) = scar.scrap.last else {
                return Some(Gap {
                    first: end,
                    last: None,
                    loss: Some(loss),
                });
            };
            known = Some(last + 1);
        }
        _ => {}
    }
    OffsetRange::until(end, known?).map(|offsets| Gap {
        first: end,
        last: Some(offsets.last),
        loss: Some(loss),
    })
}
