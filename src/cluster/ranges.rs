//! Sets of offsets, as lists of ranges that rise and do not overlap.

use crate::types::{Offset, OffsetRange};

/// The offsets that lie in any of these ranges.
pub fn union(ranges: impl IntoIterator<Item = OffsetRange>) -> Vec<OffsetRange> {
    let mut sorted = Vec::from_iter(ranges);
    sorted.sort();
    let mut joined: Vec<OffsetRange> = Vec::new();
    for range in sorted {
        match joined.last_mut() {
            Some(last) if last.last + 1 >= range.first => last.last = last.last.max(range.last),
            _ => joined.push(range),
        }
    }
    joined
}

/// The parts of `range` that lie in the set.
pub fn within(set: &[OffsetRange], range: OffsetRange) -> impl Iterator<Item = OffsetRange> {
    let passed = set.partition_point(|it| it.last < range.first);
    set[passed..]
        .iter()
        .map_while(move |it| it.intersect(range))
}

/// The offsets that lie in both sets.
pub fn intersection(one: &[OffsetRange], other: &[OffsetRange]) -> Vec<OffsetRange> {
    one.iter().flat_map(|range| within(other, *range)).collect()
}

/// The offsets of `set` that do not lie in `removed`.
pub fn without(set: &[OffsetRange], removed: &[OffsetRange]) -> Vec<OffsetRange> {
    let mut left = Vec::new();
    for range in set {
        let mut first = range.first;
        for cut in within(removed, *range) {
            left.extend(OffsetRange::until(first, cut.first));
            first = cut.last + 1;
        }
        left.extend(OffsetRange::new(first, range.last));
    }
    left
}

/// Whether the set has any offset of this range.
pub fn touches(set: &[OffsetRange], range: OffsetRange) -> bool {
    within(set, range).next().is_some()
}

/// Whether the set has this offset.
pub fn contains(set: &[OffsetRange], offset: Offset) -> bool {
    touches(set, single(offset))
}

/// The range of one offset.
pub fn single(offset: Offset) -> OffsetRange {
    OffsetRange {
        first: offset,
        last: offset,
    }
}

/// The range from the set's first offset to its last.
pub fn hull(set: &[OffsetRange]) -> Option<OffsetRange> {
    OffsetRange::new(set.first()?.first, set.last()?.last)
}

/// How many offsets the set has.
pub fn count(set: &[OffsetRange]) -> u64 {
    set.iter()
        .fold(0, |sum, range| sum.saturating_add(range.count()))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn set_of(offsets: &BTreeSet<i64>) -> Vec<OffsetRange> {
        union(offsets.iter().map(|offset| single(Offset(*offset))))
    }

    proptest! {
        #[test]
        fn ranges_behave_like_sets(
            one in prop::collection::btree_set(0..40i64, 0..30),
            other in prop::collection::btree_set(0..40i64, 0..30),
        ) {
            let (a, b) = (set_of(&one), set_of(&other));
            prop_assert_eq!(intersection(&a, &b), set_of(&(&one & &other)));
            prop_assert_eq!(without(&a, &b), set_of(&(&one - &other)));
            prop_assert_eq!(count(&a), one.len() as u64);
        }
    }
}
