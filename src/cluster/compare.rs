//! The one comparison of a partition's copies, which `diff`, `verify` and `repair` share.
//!
//! Segment boundaries, retention and compaction make no difference to it. It says how the copies
//! differ, and leaves to its callers what that means.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::epochs::parted_tail;
pub use super::pair::LogCopy;
use super::pair::{KeyDiff, Pair, read_records};
use super::ranges;
use crate::error::Result;
use crate::facts::replica::{HoleCause, Keys, while_it_changes};
use crate::log::Reading;
use crate::problem::Problem;
use crate::types::{Offset, OffsetRange};

/// If one copy alone has fewer keys than this, it has more likely missed their tombstones than that
/// the others have all lost the same segment.
const FEW_KEYS: usize = 8;

/// How a copy came to lack records inside its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LackCause {
    Hole(HoleCause),
    /// So many keys' newest records are gone from a compacted log.
    Keys(u64),
}

/// Records inside a copy's log that it lacks, and that other copies have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lack {
    pub cause: LackCause,
    /// Never empty.
    pub offsets: Vec<OffsetRange>,
    /// The places of the copies that have some of them.
    pub held_by: Vec<usize>,
}

/// How one copy stands among the others. Other copies are named by their places.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    /// Where its log ends, without a tail that an election has ruled out.
    pub end: Offset,
    /// The copy whose later leader has ruled out this one's records from `end` on.
    pub ruled_out_by: Option<usize>,
    pub lacks: Vec<Lack>,
    /// Where its records are other ones than those of at least half of the copies.
    pub differs: Vec<OffsetRange>,
    pub differs_from: BTreeSet<usize>,
    /// Where it still has records that were erased from other copies, or deleted there.
    pub unerased: Vec<OffsetRange>,
    pub erased_on: BTreeSet<usize>,
}

/// How the copies of a partition differ.
#[derive(Debug, Default)]
pub struct Comparison {
    /// One for each copy, in their order.
    pub copies: Vec<Standing>,
    /// The offsets that some copy has lost, and that no other has.
    pub lost_everywhere: Vec<OffsetRange>,
    /// The first offset at which two copies that both reach it do not agree. Bytes that cannot be
    /// read do not count, since nobody knows what they held.
    pub diverges_at: Option<Offset>,
    /// Whether a cleaner has removed records from one copy that another still has.
    pub differs_by_compaction: bool,
    /// Whether a compacted copy has so many keys that only a share of them was compared.
    pub is_sampled: bool,
    /// The batches that could not be parsed.
    pub problems: Vec<Problem>,
}

/// Compares copies of one partition. It reads files only where their outlines differ.
pub fn compare(copies: &[LogCopy], reading: &Reading) -> Result<Comparison> {
    let mut work = Work {
        copies,
        reading,
        result: Comparison::default(),
    };
    for copy in copies {
        work.result.copies.push(Standing {
            end: copy.replica.end(),
            ..Standing::default()
        });
    }
    let mut pairs = Vec::new();
    let order = work.by_rank();
    for (rank, follower) in order.iter().enumerate() {
        for leader in &order[..rank] {
            let places = [*leader, *follower];
            let mut pair = Pair::compare(places.map(|place| copies[place]), reading)?;
            work.rule_out(places, &mut pair)?;
            pairs.push((places, pair));
        }
    }
    work.compare_keys(&mut pairs)?;
    work.find_holes();
    work.find_differences(pairs);
    Ok(work.result)
}

struct Work<'a> {
    copies: &'a [LogCopy<'a>],
    reading: &'a Reading,
    result: Comparison,
}

impl Work<'_> {
    /// The copies' places, starting with the one that the others have to follow.
    fn by_rank(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.copies.len());
        order.sort_by_key(|place| {
            let copy = self.copies[*place];
            let outline = &copy.replica.outline;
            Reverse((copy.may_lead, outline.last_epoch(), outline.end))
        });
        order
    }

    fn diverges_at(&mut self, offset: Offset) {
        let known = self.result.diverges_at.get_or_insert(offset);
        *known = offset.min(*known);
    }

    /// The offsets that a copy holds, and that no election has ruled out.
    fn held(&self, place: usize) -> Vec<OffsetRange> {
        self.copies[place].held_before(self.result.copies[place].end)
    }

    /// Ends the follower's log where an election has parted it from the leader's.
    fn rule_out(&mut self, [leader, follower]: [usize; 2], pair: &mut Pair) -> Result<()> {
        let copies = [self.copies[leader], self.copies[follower]];
        let outlines = copies.map(|copy| &copy.replica.outline);
        let Some(tail) = parted_tail(outlines[1], outlines[0]) else {
            return Ok(());
        };
        let standing = &self.result.copies[leader];
        let leader_is_overruled = standing.ruled_out_by.is_some() && standing.end <= tail.first;
        if leader_is_overruled || self.result.copies[follower].end <= tail.first {
            return Ok(());
        }

        // A flipped bit can give a batch another epoch, so the records have the last word.
        let shared = Vec::from_iter(ranges::within(&pair.shared, tail));
        let unproven = ranges::hull(&ranges::without(&shared, &pair.same));
        let is_parted = match unproven {
            None if shared.is_empty() => {
                outlines[0].epoch_at(tail.last) > outlines[1].epoch_at(tail.last)
            }
            None => false,
            Some(offsets) => match read_records(copies, &[offsets], self.reading)?.pop() {
                Some(diff) => {
                    let first = diff.differing.first().map(|it| it.first);
                    if let Some(first) = first {
                        self.diverges_at(first);
                    }
                    first.is_some() || !diff.has_same
                }
                None => {
                    self.diverges_at(offsets.first);
                    true
                }
            },
        };
        if is_parted {
            let standing = &mut self.result.copies[follower];
            standing.end = tail.first;
            standing.ruled_out_by = Some(leader);
        }
        Ok(())
    }

    fn keys_of(&self, place: usize) -> Result<Option<Cow<'_, Keys>>> {
        let copy = self.copies[place];
        if let Some(keys) = &copy.replica.keys {
            return Ok(Some(Cow::Borrowed(keys)));
        }
        let Some(partition) = copy.partition else {
            return Ok(None);
        };
        let keys = while_it_changes(partition, self.reading, |partition| {
            Keys::read(partition, self.reading)
        })?;
        Ok(Some(Cow::Owned(keys)))
    }

    /// Compares compacted copies by the newest record of each key.
    fn compare_keys(&mut self, pairs: &mut [([usize; 2], Pair)]) -> Result<()> {
        let is_compacted = self.copies.iter().any(|copy| copy.replica.is_compacted);
        let are_dense = self.copies.iter().all(|it| it.replica.outline.is_dense());
        let are_same = pairs.iter().all(|(_, pair)| pair.unproven().is_empty());
        let has_wrappers = self.copies.iter().any(|it| it.replica.outline.has_wrappers);
        if !is_compacted || are_same || (are_dense && !has_wrappers) {
            return Ok(());
        }
        let mut keys = Vec::new();
        for place in 0..self.copies.len() {
            keys.push(self.keys_of(place)?);
        }
        let is_sampled = keys.iter().flatten().any(|keys| keys.sample_bits > 0);

        let mut diffs = Vec::new();
        for (places, pair) in pairs {
            for [own, other] in [*places, [places[1], places[0]]] {
                let (Some(own_keys), Some(other_keys)) = (&keys[own], &keys[other]) else {
                    continue;
                };
                let owed = ranges::intersection(&self.held(own), &self.held(other));
                let owed = ranges::without(&owed, &ranges::union(pair.differing.clone()));
                let known_until = other_keys.stable_end.min(self.result.copies[other].end);
                let holes = self.copies[other].holes();
                let diff = KeyDiff::compare(own_keys, other_keys, &owed, &holes, known_until);
                let differing = diff.differing.iter().copied().map(ranges::single);
                pair.differing.extend(differing);
                diffs.push((own, other, diff));
            }
        }
        drop(keys);

        self.result.is_sampled = is_sampled;
        let mut lost = vec![(BTreeSet::new(), Vec::new()); self.copies.len()];
        let mut lackers = vec![0; self.copies.len()];
        for (_, other, diff) in &diffs {
            lackers[*other] += usize::from(!diff.likely_lost.is_empty());
        }
        for (own, other, mut diff) in diffs {
            let is_one_against_many = lackers[other] > 1 && diff.lost.is_empty();
            if is_one_against_many && diff.likely_lost.len() < FEW_KEYS {
                diff.removed.append(&mut diff.likely_lost);
            }
            diff.lost.append(&mut diff.likely_lost);
            let removed = ranges::union(diff.removed.into_iter().map(ranges::single));
            self.add_erased(own, other, removed);
            if !diff.lost.is_empty() {
                lost[own].0.extend(diff.lost);
                lost[own].1.push(other);
            }
        }
        for (place, (offsets, held_by)) in lost.into_iter().enumerate() {
            let cause = LackCause::Keys(offsets.len() as u64);
            let offsets = ranges::union(offsets.into_iter().map(ranges::single));
            self.add_lack(place, cause, offsets, held_by);
        }
        Ok(())
    }

    fn add_lack(
        &mut self,
        place: usize,
        cause: LackCause,
        offsets: Vec<OffsetRange>,
        mut held_by: Vec<usize>,
    ) {
        let Some(first) = offsets.first() else {
            return;
        };
        if cause != LackCause::Hole(HoleCause::Corrupt) {
            self.diverges_at(first.first);
        }
        let lacks = &mut self.result.copies[place].lacks;
        let mut offsets = offsets;
        if let Some(known) = lacks.iter().position(|lack| lack.cause == cause) {
            let known = lacks.remove(known);
            offsets = ranges::union(offsets.into_iter().chain(known.offsets));
            held_by.extend(known.held_by);
        }
        held_by.sort();
        held_by.dedup();
        lacks.push(Lack {
            cause,
            offsets,
            held_by,
        });
    }

    /// Notes that `holder` still has records which were erased from `erased`.
    fn add_erased(&mut self, erased: usize, holder: usize, offsets: Vec<OffsetRange>) {
        let Some(first) = offsets.first() else {
            return;
        };
        self.diverges_at(first.first);
        let standing = &mut self.result.copies[holder];
        standing.unerased = ranges::union(standing.unerased.drain(..).chain(offsets));
        standing.erased_on.insert(erased);
    }

    /// Looks for each copy's holes on the others.
    fn find_holes(&mut self) {
        let has_holes = |copy: &LogCopy| !copy.replica.outline.holes.is_empty();
        if !self.copies.iter().any(has_holes) {
            return;
        }
        let held = Vec::from_iter((0..self.copies.len()).map(|place| self.held(place)));
        let held_anywhere = ranges::union(held.iter().flatten().copied());
        let mut lost = Vec::new();
        for (place, copy) in self.copies.iter().enumerate() {
            let end = self.result.copies[place].end;
            let Some(log) = OffsetRange::until(copy.replica.start, end) else {
                continue;
            };
            for cause in HoleCause::ALL {
                let holes = copy.replica.outline.holes.iter();
                let holes = holes.filter(|hole| hole.cause == cause);
                let holes = ranges::union(holes.filter_map(|hole| hole.offsets.intersect(log)));
                let mut held_by = Vec::new();
                for (other, held) in held.iter().enumerate() {
                    if holes.iter().any(|hole| ranges::touches(held, *hole)) {
                        held_by.push(other);
                    }
                }
                let offsets = ranges::intersection(&holes, &held_anywhere);
                self.add_lack(place, LackCause::Hole(cause), offsets, held_by);
                // A padded loss was accepted, and a start that all have lost may be retention's
                // work.
                if matches!(cause, HoleCause::Corrupt | HoleCause::Missing) {
                    lost.extend(ranges::without(&holes, &held_anywhere));
                }
            }
        }
        self.result.lost_everywhere = ranges::union(lost);
    }

    /// Takes what the pairs have found, short of the tails that are ruled out.
    fn find_differences(&mut self, pairs: Vec<([usize; 2], Pair)>) {
        let mut disputes = vec![Vec::new(); self.copies.len()];
        for (places, pair) in pairs {
            self.result.differs_by_compaction |= pair.differs_by_compaction;
            for problem in pair.problems {
                if !self.result.problems.contains(&problem) {
                    self.result.problems.push(problem);
                }
            }
            let ends = places.map(|place| self.result.copies[place].end);
            let end = ends[0].min(ends[1]);
            let differing = before(pair.differing, end, pair.is_exact);
            if let Some(first) = differing.first() {
                self.diverges_at(first.first);
                disputes[places[0]].push((places[1], differing.clone()));
                disputes[places[1]].push((places[0], differing));
            }
            for (side, absent) in pair.absent.into_iter().enumerate() {
                let (own, other) = (places[side], places[1 - side]);
                let absent = before(absent, end, pair.is_exact);
                if self.copies[own].replica.outline.has_thinned_batches {
                    self.add_erased(own, other, absent);
                } else {
                    let cause = LackCause::Hole(HoleCause::Missing);
                    self.add_lack(own, cause, absent, vec![other]);
                }
            }
        }
        for (place, disputes) in disputes.iter().enumerate() {
            if !disputes.is_empty() {
                self.blame_if_outvoted(place, disputes);
            }
        }
    }

    /// `disputes` has each other copy that this one differs from, and where.
    fn blame_if_outvoted(&mut self, place: usize, disputes: &[(usize, Vec<OffsetRange>)]) {
        let held = Vec::from_iter((0..self.copies.len()).map(|place| self.held(place)));
        let standing = &mut self.result.copies[place];
        let disputed = disputes.iter().flat_map(|(_, offsets)| offsets);
        for offsets in ranges::union(disputed.copied()) {
            let mut against = Vec::new();
            for (other, differing) in disputes {
                if ranges::touches(differing, offsets) {
                    against.push(*other);
                }
            }
            let holders = held.iter().filter(|held| ranges::touches(held, offsets));
            if 2 * against.len() >= holders.count() {
                standing.differs.push(offsets);
                standing.differs_from.extend(against);
            }
        }
    }
}

/// The differences before `end`. A range that is not exact and reaches beyond `end` may have its
/// whole difference there.
fn before(found: Vec<OffsetRange>, end: Offset, is_exact: bool) -> Vec<OffsetRange> {
    let mut kept = Vec::new();
    for range in found {
        if range.last < end {
            kept.push(range);
        } else if is_exact {
            kept.extend(OffsetRange::until(range.first, end));
        }
    }
    ranges::union(kept)
}
