//! The offsets that a copy's intact batches lack, and which of them were lost and not compacted
//! away.

use serde::{Deserialize, Serialize};

use super::collect::Collection;
use super::dropped::Reason;
use super::place::Placement;
use crate::format::names::Checkpoint;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::rules::gaps::Compaction;
use crate::types::{Offset, OffsetRange};

/// Offsets that no intact batch holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub first: Offset,
    /// At the log's end it may be unknown.
    pub last: Option<Offset>,
    /// `None` if nothing shows that records were there.
    pub loss: Option<Loss>,
}

/// How records were lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Loss {
    /// They lay in the dropped bytes of this number.
    Unreadable(usize),
    /// No bytes are left of them.
    Missing,
}

impl Gap {
    /// A gap whose two ends are known.
    pub fn of(offsets: OffsetRange, loss: Option<Loss>) -> Self {
        Self {
            first: offsets.first,
            last: Some(offsets.last),
            loss,
        }
    }

    /// Its offsets. If its end is unknown, that is all from its first on.
    pub fn offsets(&self) -> OffsetRange {
        OffsetRange {
            first: self.first,
            last: self.last.unwrap_or(Offset::MAX),
        }
    }
}

/// The parts of `whole` that lie in none of the ranges, which come in the order of their starts.
pub fn uncovered(
    whole: OffsetRange,
    ranges: impl IntoIterator<Item = OffsetRange>,
) -> Vec<OffsetRange> {
    let mut parts = Vec::new();
    let mut next = whole.first;
    for range in ranges {
        if range.first > whole.last {
            break;
        }
        parts.extend(OffsetRange::until(next, range.first));
        if range.last >= whole.last {
            return parts;
        }
        next = next.max(range.last + 1);
    }
    parts.extend(OffsetRange::new(next, whole.last));
    parts
}

/// The same offsets, in as few ranges as can be, in order.
pub fn united(mut ranges: Vec<OffsetRange>) -> Vec<OffsetRange> {
    ranges.sort_unstable();
    let mut united: Vec<OffsetRange> = Vec::new();
    for range in ranges {
        match united.last_mut() {
            Some(last) if range.first <= last.last + 1 => last.last = last.last.max(range.last),
            _ => united.push(range),
        }
    }
    united
}

struct Finder<'a> {
    partition: &'a Partition,
    found: &'a Collection,
    placed: &'a Placement,
    reading: &'a Reading,
}

/// The gaps of a copy from `start` on, in order. Those that the cleaner has left are not among
/// them.
pub fn find(
    partition: &Partition,
    start: Offset,
    found: &Collection,
    placed: &Placement,
    reading: &Reading,
) -> Vec<Gap> {
    let finder = Finder {
        partition,
        found,
        placed,
        reading,
    };
    let mut gaps = Vec::new();
    let mut next = start;
    for run in placed.kept.values() {
        if let Some(offsets) = OffsetRange::until(next, run.offsets.first) {
            gaps.extend(finder.between_runs(offsets));
        }
        next = next.max(run.end());
    }
    gaps.extend(finder.at_end(next));
    gaps
}

impl Finder<'_> {
    /// To ask this can mean reading every header, so it is asked only where the answer matters.
    fn compaction(&self) -> Compaction {
        self.partition.compaction(self.reading)
    }

    fn between_runs(&self, mut offsets: OffsetRange) -> Option<Gap> {
        // Where the cleaner may have been, only what the scan reported of a gap is a loss.
        if let Some(reported) = self.reported_part(offsets)
            && reported != offsets
            && self.compaction() != Compaction::Never
        {
            offsets = reported;
        }
        let loss = self.loss(offsets);
        // To fill what the cleaner took could bring deleted keys back.
        if loss.is_none() && self.compaction() == Compaction::Compacted {
            return None;
        }
        Some(Gap::of(offsets, loss))
    }

    /// From the first to the last of these offsets that the scan reported as corrupt or missing.
    fn reported_part(&self, gap: OffsetRange) -> Option<OffsetRange> {
        let reported = &self.found.reported;
        let passed = reported.partition_point(|it| it.last < gap.first);
        let mut part = None;
        for range in &reported[passed..] {
            let Some(common) = range.intersect(gap) else {
                break;
            };
            part = OffsetRange::hull(part, Some(common));
        }
        part
    }

    /// Whether the scan found that no bytes are left of some of these offsets.
    fn is_missing(&self, offsets: OffsetRange) -> bool {
        let missing = &self.found.missing;
        let passed = missing.partition_point(|it| it.last < offsets.first);
        missing
            .get(passed)
            .is_some_and(|it| it.first <= offsets.last)
    }

    fn loss(&self, offsets: OffsetRange) -> Option<Loss> {
        let between = &self.placed.dropped_between;
        let number = between.partition_point(|it| it.last < offsets.first);
        if between
            .get(number)
            .is_some_and(|it| it.first <= offsets.last)
        {
            Some(Loss::Unreadable(number))
        } else if self.is_missing(offsets) {
            Some(Loss::Missing)
        } else {
            None
        }
    }

    /// What is missing after the last kept batch, which ends before `end`.
    fn at_end(&self, end: Offset) -> Option<Gap> {
        let partition = self.partition;
        let dropped = &self.placed.dropped;
        let places = self
            .placed
            .kept
            .values()
            .map(|it| (it.origin.segment, it.from));
        let last_place = places.max();
        let trailing =
            dropped.partition_point(|it| Some((it.origin.segment, it.from)) < last_place);
        let loss = if trailing < dropped.len() {
            Loss::Unreadable(trailing)
        } else {
            Loss::Missing
        };

        // An active segment that gave no batch still says by its name how far the log had come.
        let active = partition.segments.len().saturating_sub(1);
        let mut unused_base = None;
        if let Some(segment) = partition.segments.last()
            && segment.base > end
            && last_place.is_none_or(|(number, _)| number < active)
        {
            unused_base = Some(segment.base);
        }
        let witnessed = partition.witnesses().reached_beyond(end);
        let mut known_end = witnessed.max(unused_base);
        if loss == Loss::Missing && witnessed.is_none() {
            // Only the name speaks of these offsets, so the cleaner may have taken them.
            let offsets = OffsetRange::until(end, known_end?)?;
            if !self.is_missing(offsets) {
                return None;
            }
        }

        // After a clean stop the recovery point is the log's end. Otherwise corrupt bytes at the
        // end may have held more than any other file knows of.
        let is_end_certain = partition.stopped_cleanly()
            && partition.checkpoint(Checkpoint::RecoveryPoint) >= Some(end);
        let corrupt = dropped[trailing..]
            .iter()
            .rfind(|it| it.reason == Reason::Unreadable);
        if !is_end_certain && let Some(corrupt) = corrupt {
            let lies_beyond_the_name = known_end == unused_base && corrupt.origin.segment == active;
            if known_end <= Some(end) || lies_beyond_the_name {
                let Some(last) = corrupt.last else {
                    return Some(Gap {
                        first: end,
                        last: None,
                        loss: Some(loss),
                    });
                };
                known_end = Some(last + 1);
            }
        }
        let offsets = OffsetRange::until(end, known_end?)?;
        Some(Gap::of(offsets, Some(loss)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(first: i64, last: i64) -> OffsetRange {
        OffsetRange::new(Offset(first), Offset(last)).unwrap()
    }

    #[test]
    fn what_is_uncovered_lies_before_between_and_after_the_ranges() {
        let covers = [range(0, 3), range(12, 14), range(13, 13), range(30, 40)];
        assert_eq!(
            uncovered(range(10, 19), covers),
            [range(10, 11), range(15, 19)]
        );
        assert_eq!(uncovered(range(31, 35), covers), []);
        assert_eq!(uncovered(range(5, 5), []), [range(5, 5)]);
    }
}
