//! What was measured of one partition.

use std::ops::Range;

use super::holds::{Cause, Hold};
use super::keys::Keys;
use super::totals::Totals;
use super::traffic::Traffic;
use crate::error::Result;
use crate::log::partition::Partition;
use crate::log::seek::Extent;
use crate::problem::Problem;
use crate::rules::cleaning::Reach;
use crate::rules::retention::{Candidate, Expiry};
use crate::rules::settings::TopicSettings;
use crate::types::{Offset, Timestamp};

/// One segment.
pub struct SegmentStats {
    pub number: usize,
    pub base: Offset,
    pub totals: Totals,
    /// What retention takes for its age.
    pub time: Timestamp,
    /// Of its file.
    pub modified: Timestamp,
    /// Why a broker would delete it now.
    pub expired: Option<Expiry>,
    /// When its age lets it go.
    pub deletable_at: Option<Timestamp>,
}

/// One partition.
pub struct Stats<'a> {
    pub partition: &'a Partition,
    pub extent: Extent,
    pub totals: Totals,
    pub segments: Vec<SegmentStats>,
    pub settings: TopicSettings,
    pub holds: Vec<Hold>,
    pub traffic: Traffic,
    /// `None` unless it is compacted.
    pub reach: Option<Reach>,
    /// `None` unless the records were read, and have keys.
    pub keys: Option<Keys>,
    pub problems: Vec<Result<Problem>>,
}

impl Stats<'_> {
    /// The offset after the segment at this place in `segments`.
    pub(super) fn end_of(&self, at: usize) -> Offset {
        self.segments
            .get(at + 1)
            .map_or(self.extent.end, |next| next.base)
    }

    /// The size of the segments at these places.
    pub fn bytes_in(&self, places: Range<usize>) -> u64 {
        let segments = self.segments[places].iter();
        segments.map(|segment| segment.totals.bytes).sum()
    }

    /// How many segments there are before the active one.
    pub(super) fn closed_count(&self) -> usize {
        self.segments.len().saturating_sub(1)
    }

    /// How many of the oldest segments a broker would delete now.
    pub fn expired_count(&self) -> usize {
        self.segments
            .partition_point(|segment| segment.expired.is_some())
    }

    /// What a broker would delete now. `None` if the retention is unknown.
    pub fn deletable_bytes(&self) -> Option<u64> {
        self.settings.retention()?;
        Some(self.bytes_in(0..self.expired_count()))
    }

    /// When the age of the first segment that stays lets it go.
    pub fn next_deletable_at(&self) -> Option<Timestamp> {
        self.segments.get(self.expired_count())?.deletable_at
    }

    /// Its hold with this cause, if it has one.
    pub fn hold(&self, cause: Cause) -> Option<&Hold> {
        self.holds.iter().find(|hold| hold.cause == cause)
    }

    /// The segments as retention and the cleaner see them.
    pub(super) fn candidates(&self) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for (at, segment) in self.segments.iter().enumerate() {
            candidates.push(Candidate {
                bytes: segment.totals.bytes,
                end: self.end_of(at),
                time: segment.time,
            });
        }
        candidates
    }
}
