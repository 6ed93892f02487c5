//! Two copies of a partition, held against each other.

use super::ranges;
use crate::error::Result;
use crate::facts::replica::{KeyState, Keys, Mark, RecordDiff, Replica};
use crate::log::Reading;
use crate::log::partition::{LISTINGS_OF_A_LIVE_PARTITION, Partition};
use crate::problem::Problem;
use crate::types::{Offset, OffsetRange};

/// One copy of a partition, as a comparison takes it.
#[derive(Clone, Copy)]
pub struct LogCopy<'a> {
    pub replica: &'a Replica,
    /// Its files, if they are at hand. Without them a difference is located only to a range.
    pub partition: Option<&'a Partition>,
    /// Whether the controller may elect it.
    pub may_lead: bool,
}

impl LogCopy<'_> {
    /// The offsets that it can serve before `end`, or that the cleaner has rightly removed.
    pub(super) fn held_before(&self, end: Offset) -> Vec<OffsetRange> {
        let all = OffsetRange::until(self.replica.start, self.replica.end().min(end));
        ranges::without(all.as_slice(), &self.holes())
    }

    /// The offsets that this copy has lost.
    pub(super) fn holes(&self) -> Vec<OffsetRange> {
        ranges::union(self.replica.outline.holes.iter().map(|hole| hole.offsets))
    }
}

/// How two copies compare where both have a log.
#[derive(Debug, Default)]
pub(super) struct Pair {
    /// The offsets that both hold.
    pub shared: Vec<OffsetRange>,
    /// Where the sums of their checksums are the same.
    pub same: Vec<OffsetRange>,
    /// Where they have different records.
    pub differing: Vec<OffsetRange>,
    /// For each of the two, where it has no record and the other has, and no cleaner explains it.
    pub absent: [Vec<OffsetRange>; 2],
    /// Whether those ranges are exact. Otherwise each has a difference somewhere in it.
    pub is_exact: bool,
    /// Whether a cleaner has removed records from one that the other still has.
    pub differs_by_compaction: bool,
    pub problems: Vec<Problem>,
}

/// The offsets between two marks that both outlines have.
struct Stretch {
    offsets: OffsetRange,
    has_same_sum: bool,
    records: [u32; 2],
}

impl Stretch {
    /// Whether this copy has a record for each offset, in the batches that the producers sent.
    fn is_dense(&self, side: usize) -> bool {
        self.records[side] == self.offsets.count() as u32
    }

    fn is_same(&self) -> bool {
        self.has_same_sum && self.records[0] == self.records[1]
    }
}

fn stretches(one: &[Mark], other: &[Mark]) -> Vec<Stretch> {
    let mut found = Vec::new();
    let mut before: Option<[Mark; 2]> = None;
    let mut others = other.iter().peekable();
    for mark in one {
        while others.next_if(|it| it.offset < mark.offset).is_some() {}
        let Some(twin) = others.next_if(|it| it.offset == mark.offset) else {
            continue;
        };
        let now = [*mark, *twin];
        if let Some(before) = before.replace(now)
            && let Some(offsets) = OffsetRange::until(before[0].offset, mark.offset)
        {
            let sums = [0, 1].map(|side| now[side].sum.wrapping_sub(before[side].sum));
            found.push(Stretch {
                offsets,
                has_same_sum: sums[0] == sums[1],
                records: [0, 1].map(|side| now[side].records.wrapping_sub(before[side].records)),
            });
        }
    }
    found
}

/// Whether two copies are known to have some batches in common.
pub(super) fn have_common_batches(one: &Replica, other: &Replica) -> bool {
    let stretches = stretches(&one.outline.marks, &other.outline.marks);
    stretches.iter().any(Stretch::is_same)
}

impl Pair {
    /// Compares the outlines. Where those differ and the files are at hand, it reads the records.
    pub fn compare(copies: [LogCopy; 2], reading: &Reading) -> Result<Self> {
        let [one, other] = copies.map(|copy| copy.replica);
        let held = copies.map(|copy| copy.held_before(Offset::MAX));
        let stretches = stretches(&one.outline.marks, &other.outline.marks);
        let same = stretches.iter().filter(|it| it.is_same());
        let mut pair = Self {
            shared: ranges::intersection(&held[0], &held[1]),
            same: ranges::union(same.map(|it| it.offsets)),
            ..Self::default()
        };
        let unproven = pair.unproven();
        if unproven.is_empty() {
            return Ok(pair);
        }

        let is_compacted = one.is_compacted || other.is_compacted;
        let holes = ranges::union(copies.iter().flat_map(LogCopy::holes));
        let has_wrappers = one.outline.has_wrappers || other.outline.has_wrappers;
        for stretch in &stretches {
            if stretch.is_same() || ranges::touches(&holes, stretch.offsets) {
                continue;
            }
            let offsets = Vec::from_iter(ranges::within(&pair.shared, stretch.offsets));
            let is_dense = [stretch.is_dense(0), stretch.is_dense(1)];
            if is_compacted && (has_wrappers || is_dense != [true, true]) {
                pair.differs_by_compaction = true;
            } else if is_dense == [true, true] {
                pair.differing.extend(offsets);
            } else {
                let fewer = usize::from(stretch.records[1] < stretch.records[0]);
                pair.absent[fewer].extend(offsets);
            }
        }

        if copies.iter().all(|copy| copy.partition.is_some()) {
            // Most of a compacted log is better judged by its keys.
            let is_sparse = !one.outline.is_dense() || !other.outline.is_dense();
            let suspect = match is_compacted && is_sparse {
                true => ranges::union(pair.differing.iter().copied()),
                false => unproven,
            };
            pair.look_closer(copies, &suspect, is_compacted, reading)?;
        }
        Ok(pair)
    }

    /// The shared offsets of which the sums do not show that they are the same.
    pub fn unproven(&self) -> Vec<OffsetRange> {
        ranges::without(&self.shared, &self.same)
    }

    /// Replaces what the sums suggest by what the records show.
    fn look_closer(
        &mut self,
        copies: [LogCopy; 2],
        suspect: &[OffsetRange],
        is_compacted: bool,
        reading: &Reading,
    ) -> Result<()> {
        self.is_exact = true;
        self.differing.clear();
        self.absent = Default::default();
        for diff in read_records(copies, suspect, reading)? {
            self.differing.extend(diff.differing);
            self.problems.extend(diff.problems);
            for (side, absent) in diff.absent.into_iter().enumerate() {
                if is_compacted {
                    self.differs_by_compaction |= !absent.is_empty();
                } else {
                    self.absent[side].extend(absent);
                }
            }
        }
        Ok(())
    }
}

/// Compares the records of each of these rising ranges. It gives nothing if a copy's files are not
/// at hand.
pub(super) fn read_records(
    copies: [LogCopy; 2],
    offsets: &[OffsetRange],
    reading: &Reading,
) -> Result<Vec<RecordDiff>> {
    let (Some(one), Some(other)) = (copies[0].partition, copies[1].partition) else {
        return Ok(Vec::new());
    };
    let mut result = RecordDiff::read([one, other], offsets, reading);
    for _ in 1..LISTINGS_OF_A_LIVE_PARTITION {
        match &result {
            Err(error) if one.has_moved_on(error) || other.has_moved_on(error) => {
                let fresh = [&one.read_again(reading)?, &other.read_again(reading)?];
                result = RecordDiff::read(fresh, offsets, reading);
            }
            _ => break,
        }
    }
    result
}

/// The newest records of one copy's keys that another copy should have too, and does not.
#[derive(Debug, Default)]
pub(super) struct KeyDiff {
    /// Their batches are gone, and the copy has an older value in their place.
    pub lost: Vec<Offset>,
    /// Their keys are gone, from where a segment may be missing.
    pub likely_lost: Vec<Offset>,
    /// They were taken out on purpose. Either they were erased, or their keys were deleted, and the
    /// other copy was away until the tombstones had expired.
    pub removed: Vec<Offset>,
    /// The other copy has another record for that key and offset.
    pub differing: Vec<Offset>,
}

impl KeyDiff {
    /// What `own` lacks of `other`, among the offsets `owed`. Up to `other_known_until`, `other`
    /// has every record that the cleaner has left.
    pub fn compare(
        own: &Keys,
        other: &Keys,
        owed: &[OffsetRange],
        other_holes: &[OffsetRange],
        other_known_until: Offset,
    ) -> Self {
        let mut diff = Self::default();
        for newest in &other.newest {
            let offset = newest.offset;
            let is_owed = newest.state != KeyState::InDoubt
                && own.samples(newest.key_hash)
                && (own.start..own.stable_end).contains(&offset)
                && ranges::contains(owed, offset)
                && !ranges::contains(&own.unreadable, offset);
            if !is_owed {
                continue;
            }
            let kept = own.get(newest.key_hash);
            match kept {
                Some(kept) if kept.offset > offset => continue,
                Some(kept) if kept.offset == offset => {
                    if kept.record_hash != newest.record_hash {
                        diff.differing.push(offset);
                    }
                    continue;
                }
                Some(_) => {}
                None => {
                    // A key vanishes when its tombstone expires. The other copy may still have
                    // that tombstone, or may never have seen it.
                    let may_be_deleted = newest.state == KeyState::Tombstone
                        || own.cleaned_until > other_known_until
                        || other_holes.last().is_some_and(|hole| hole.last > offset);
                    if may_be_deleted {
                        continue;
                    }
                }
            }
            if ranges::contains(&own.thinned, offset) {
                diff.removed.push(offset);
            } else if kept.is_some() {
                diff.lost.push(offset);
            } else if ranges::contains(&own.between_segments, offset) {
                diff.likely_lost.push(offset);
            } else {
                diff.removed.push(offset);
            }
        }
        // The cleaner leaves gaps between segments too, so some of many deleted keys lie there.
        if diff.lost.is_empty() && diff.likely_lost.len() <= diff.removed.len() {
            diff.removed.append(&mut diff.likely_lost);
        }
        diff
    }
}
