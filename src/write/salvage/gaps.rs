//! The offsets that the kept batches lack, and which of them were lost and not compacted away.

use super::collect::Collection;
use super::piece::ScrapKind;
use super::place::{Kept, Scar};
use crate::format::index::TimeEntry;
use crate::format::names::{Checkpoint, FileKind, FileName, Stage};
use crate::log::partition::Partition;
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
    Damage(usize),
    /// No bytes are left of them.
    Missing,
}

impl Gap {
    pub fn offsets(&self) -> OffsetRange {
        OffsetRange { first: self.first, last: self.last.unwrap_or(Offset::MAX) }
    }
}

/// The highest offset that the log is known to have reached. A broker deletes the snapshots above
/// a truncation; its checkpoints lag one, so they count only after a clean stop.
pub fn witnessed_end(partition: &Partition) -> Option<Offset> {
    let flushed = partition.checkpoint(Checkpoint::RecoveryPoint).filter(|_| partition.stopped_cleanly());
    flushed.max(partition.snapshots.last().copied())
}

pub fn find(partition: &Partition, found: &Collection, kept: &Kept, scars: &[Scar]) -> Vec<Gap> {
    let orphan = |name: &std::ffi::OsString| {
        let name = FileName::parse(name.to_str()?);
        name.exact_offset().filter(|_| (name.kind, name.stage) == (Some(FileKind::OffsetIndex), Stage::Live))
    };
    let orphans: Vec<_> = partition.others.iter().filter_map(orphan).collect();
    // The cleaner leaves no index entry for what it removed.
    let was_indexed = |offsets: OffsetRange| {
        let index = |number| partition.index::<TimeEntry>(number).ok()??.last().ok()?;
        let numbers = partition.segment_of(offsets.first)..=partition.segment_of(offsets.last);
        numbers.filter_map(index).any(|entry| offsets.contains(entry.offset))
    };
    let is_thinned = found.is_compacted || found.inner_gaps > 0;
    let loss = |offsets: OffsetRange| {
        // The scars are in the log's order.
        let scar = scars.partition_point(|scar| scar.between.last < offsets.first);
        let next_base = partition.segments.iter().map(|segment| segment.base).find(|base| *base > offsets.first);
        let spans_files = next_base.is_some_and(|base| base <= offsets.last + 1);
        if scars.get(scar).is_some_and(|scar| scar.between.first <= offsets.last) {
            Some(Loss::Damage(scar))
        } else {
            let is_gone = (spans_files && (!is_thinned || was_indexed(offsets)))
                || orphans.iter().any(|base| offsets.contains(*base));
            is_gone.then_some(Loss::Missing)
        }
    };
    let (mut gaps, mut next) = (Vec::new(), partition.log_start());
    for run in kept.values() {
        let offsets = OffsetRange::until(next, run.offsets.first);
        let gap = offsets.map(|offsets| Gap { first: offsets.first, last: Some(offsets.last), loss: loss(offsets) });
        // Filling what the cleaner took could bring deleted keys back.
        gaps.extend(gap.filter(|gap| gap.loss.is_some() || !found.is_compacted));
        next = next.max(run.end());
    }
    gaps.extend(at_end(partition, kept, scars, next, is_thinned));
    gaps
}

/// What is missing after the last kept batch, which ends before `end`.
fn at_end(partition: &Partition, kept: &Kept, scars: &[Scar], end: Offset, is_thinned: bool) -> Option<Gap> {
    let last_place = kept.values().map(|run| (run.origin.segment, run.from)).max();
    let trailing = scars.partition_point(|scar| Some((scar.scrap.origin.segment, scar.scrap.from)) < last_place);
    let loss = if trailing < scars.len() { Loss::Damage(trailing) } else { Loss::Missing };
    let unreadable = scars[trailing..].iter().rfind(|scar| scar.scrap.kind == ScrapKind::Unreadable);
    let active = partition.segments.len().checked_sub(1)?;
    let unused_base = Some(partition.segments[active].base)
        .filter(|base| last_place.is_none_or(|(segment, _)| segment < active) && *base > end);
    let mut known = witnessed_end(partition).max(unused_base);
    if is_thinned && trailing == scars.len() && known == unused_base {
        return None;
    }
    match unreadable {
        // After a clean stop the recovery point is the log's end.
        _ if partition.stopped_cleanly() && partition.checkpoint(Checkpoint::RecoveryPoint) >= Some(end) => {}
        Some(scar) if known <= Some(end) || (known == unused_base && scar.scrap.origin.segment == active) => {
            let Some(last) = scar.scrap.last else { return Some(Gap { first: end, last: None, loss: Some(loss) }) };
            known = Some(last + 1);
        }
        _ => {}
    }
    OffsetRange::until(end, known?).map(|offsets| Gap { first: end, last: Some(offsets.last), loss: Some(loss) })
}
