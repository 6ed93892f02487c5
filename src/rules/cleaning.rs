//! Which part of a compacted log the cleaner may take, and whether it bothers.

use std::ops::Range;

use super::retention::Candidate;
use crate::types::{Offset, Timestamp};

/// `min.cleanable.dirty.ratio`, in millionths so that settings can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ratio(pub u32);

impl Ratio {
    /// Kafka's default for `min.cleanable.dirty.ratio`.
    pub const DEFAULT: Self = Self(500_000);

    /// `None` unless it is from 0 to 1.
    pub fn new(share: f64) -> Option<Self> {
        if !(0.0..=1.0).contains(&share) {
            return None;
        }
        Some(Self((share * 1e6).round() as u32))
    }

    /// The ratio as a number from 0 to 1.
    pub fn share(self) -> f64 {
        f64::from(self.0) / 1e6
    }
}

/// The settings of compaction. Each is `None` where the disks do not tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CleanerSettings {
    pub is_enabled: Option<bool>,
    pub min_lag_ms: Option<i64>,
    pub max_lag_ms: Option<i64>,
    pub min_dirty_ratio: Option<Ratio>,
    pub delete_retention_ms: Option<i64>,
}

/// A log's segments by their numbers, in the order in which they lie. The active one follows them
/// all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reach {
    pub clean: Range<usize>,
    /// What the cleaner's next round may take.
    pub cleanable: Range<usize>,
    /// Kept from it by `min.compaction.lag.ms`.
    pub too_young: Range<usize>,
    /// Not wholly below the last stable offset.
    pub unstable: Range<usize>,
}

/// Kafka's `LogCleanerManager.cleanableOffsets`. `first_dirty` is the cleaner's checkpoint.
pub fn reach(
    segments: &[Candidate],
    first_dirty: Offset,
    last_stable: Offset,
    min_lag_ms: i64,
    now: Timestamp,
) -> Reach {
    let closed = segments.len().saturating_sub(1);
    let first_from = |from: usize, to: usize, holds: &dyn Fn(&Candidate) -> bool| {
        (from..to).find(|at| holds(&segments[*at])).unwrap_or(to)
    };
    let dirty = first_from(0, closed, &|segment| segment.end > first_dirty);
    let unstable = first_from(dirty, closed, &|segment| segment.end > last_stable);
    let young = first_from(dirty, unstable, &|segment| {
        min_lag_ms > 0 && segment.time > now - min_lag_ms
    });
    Reach {
        clean: 0..dirty,
        cleanable: dirty..young,
        too_young: young..unstable,
        unstable: unstable..closed,
    }
}

/// Whether enough is dirty for the cleaner to start a round.
pub fn is_dirty_enough(clean_bytes: u64, cleanable_bytes: u64, least: Ratio) -> bool {
    cleanable_bytes as f64 > (clean_bytes + cleanable_bytes) as f64 * least.share()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_young_segment_or_an_open_transaction_holds_back_all_after_it() {
        let segments: Vec<_> = (1..)
            .zip([0, 0, 950, 0, 0, 0])
            .map(|(n, time)| Candidate {
                bytes: 1,
                end: Offset(10 * n),
                time: Timestamp(time),
            })
            .collect();
        let found = reach(&segments, Offset(10), Offset(45), 100, Timestamp(1000));
        assert_eq!(
            found,
            Reach {
                clean: 0..1,
                cleanable: 1..2,
                too_young: 2..4,
                unstable: 4..5
            }
        );
        assert_eq!(
            reach(&segments, Offset(10), Offset(60), 0, Timestamp(0)).cleanable,
            1..5
        );
        assert!(!is_dirty_enough(5, 5, Ratio::DEFAULT) && is_dirty_enough(5, 6, Ratio::DEFAULT));
    }
}
