//! Dividing the kept runs into segments. The original's boundaries stay wherever they can.

use super::gaps::Gap;
use super::piece::Run;
use crate::format::names::FileKind;
use crate::log::partition::Partition;
use crate::rules::MAX_SEGMENT_BYTES;
use crate::types::{Offset, Position};

pub struct NewSegment {
    pub base: Offset,
    pub runs: Vec<Run>,
    pub bytes: u64,
    /// Whether the original has a `.log` of this name with just these bytes.
    pub is_unchanged: bool,
}

pub fn lay_out(
    partition: &Partition,
    lengths: &[Position],
    runs: impl Iterator<Item = Run>,
    lost: &[Gap],
) -> Vec<NewSegment> {
    let bases: Vec<_> = partition.segments.iter().map(|segment| segment.base).collect();
    let empty = |base| NewSegment { base, runs: Vec::new(), bytes: 0, is_unchanged: false };
    let mut segments: Vec<NewSegment> = Vec::new();
    for run in runs {
        let (first, holds) = (run.offsets.first, |base: &Offset| run.offsets.last.relative_to(*base).is_some());
        let base = match segments.last().and_then(|segment| Some((segment, segment.runs.last()?))) {
            None => Some(bases.first().copied().filter(|base| *base <= run.head.last_offset()).unwrap_or(first)),
            Some((segment, previous)) => {
                let named = bases[..bases.partition_point(|base| *base <= first)]
                    .last()
                    .filter(|base| **base >= previous.end());
                let ends_file = previous.origin.is_own() && previous.to == lengths[previous.origin.segment];
                let starts_file = run.origin.is_own() && run.from == Position::START;
                let is_full = segment.bytes + run.bytes() > MAX_SEGMENT_BYTES || !holds(&segment.base);
                // A segment is named for the offsets lost before it, so that it is not taken for one that is missing.
                let follows_loss = lost.binary_search_by_key(&previous.end(), |gap| gap.first).is_ok();
                let is_due =
                    named.is_some() || is_full || (previous.origin != run.origin && (ends_file || starts_file));
                is_due.then(|| named.copied().filter(|_| !follows_loss).unwrap_or(previous.end()))
            }
        };
        // A segment that the cleaner emptied stays as it is.
        let floor = segments.last().and_then(|segment| segment.runs.last()).map_or(Offset::MIN, Run::end);
        let passed = bases.partition_point(|base| *base < floor)..bases.partition_point(|base| *base <= first);
        let emptied = passed.start..passed.end.max(passed.start + 1) - 1;
        let is_intact = lost.get(lost.partition_point(|gap| gap.first < floor)).is_none_or(|gap| gap.first >= first);
        let base = if !emptied.is_empty() && is_intact && lengths[emptied.clone()].iter().all(|end| end.0 == 0) {
            segments.extend(bases[emptied.clone()].iter().copied().map(empty));
            Some(bases[emptied.end])
        } else {
            base
        };
        segments.extend(base.map(|base| empty(Some(base).filter(holds).unwrap_or(first))));
        if let Some(segment) = segments.last_mut() {
            segment.bytes += run.bytes();
            segment.runs.push(run);
        }
    }
    // An active segment without batches still says where the log ends.
    let end = segments.last().and_then(|segment| segment.runs.last()).map(Run::end);
    let is_used = |run: &Run| run.origin.is_own() && run.origin.segment + 1 == bases.len();
    if !segments.iter().flat_map(|segment| &segment.runs).any(is_used) {
        segments.extend(bases.last().filter(|base| Some(**base) >= end).copied().map(empty));
    }
    for segment in &mut segments {
        let Ok(number) = bases.binary_search(&segment.base) else { continue };
        let is_as_found = |run: &Run| run.origin.is_own() && run.origin.segment == number && run.repairs.is_empty();
        segment.is_unchanged = segment.bytes == lengths[number].0
            && segment.runs.iter().all(is_as_found)
            && segment.runs.is_sorted_by_key(|run| run.from)
            && partition.segments[number].file_name(FileKind::Log) == *FileKind::Log.file_name(segment.base);
    }
    segments
}
