//! What can keep retention or the cleaner from a partition's data.

use std::ops::Range;

use serde::Serialize;

use super::totals::Stamp;
use crate::types::{Offset, ProducerId, Timestamp};

/// A broker refuses times further ahead than this, unless it is told otherwise.
pub(super) const CLOCK_SKEW_MS: i64 = 3_600_000;
/// Milliseconds from 2001 to 2286.
const PLAUSIBLE_MS: Range<i64> = 1_000_000_000_000..10_000_000_000_000;

/// What holds data back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    FutureTimestamp,
    /// Holds nothing back: it makes records go early.
    TimestampInSeconds,
    SegmentNotRolled,
    HighWatermark,
    OpenTransaction,
    CleanerBacklog,
    MinCompactionLag,
    /// A partition of `__consumer_offsets` that is far larger than the others.
    Outgrown,
}

/// What a producer may have sent in place of milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Seconds,
    Microseconds,
    Nanoseconds,
}

/// A cause, with the place where it lies.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Hold {
    /// What it is.
    pub cause: Cause,
    /// Where it lies.
    pub offset: Offset,
    /// The producer behind it, if one is.
    pub producer_id: Option<ProducerId>,
    /// The time that is at fault, if one is.
    pub timestamp: Option<Timestamp>,
    /// The unit in which that would be a likely time.
    pub unit: Option<Unit>,
    /// The size of the segments that it keeps.
    pub bytes: u64,
}

/// `None` unless the time is a likely one in another unit.
pub(super) fn likely_unit(time: Timestamp) -> Option<Unit> {
    let readings = [
        (Unit::Seconds, time.0.saturating_mul(1000)),
        (Unit::Microseconds, time.0 / 1000),
        (Unit::Nanoseconds, time.0 / 1_000_000),
    ];
    readings
        .into_iter()
        .find(|(_, ms)| PLAUSIBLE_MS.contains(ms))
        .map(|(unit, _)| unit)
}

impl Hold {
    pub(super) fn at(cause: Cause, offset: Offset, bytes: u64) -> Self {
        Self {
            cause,
            offset,
            producer_id: None,
            timestamp: None,
            unit: None,
            bytes,
        }
    }

    /// One that a batch with this stamp causes.
    pub(super) fn stamped(cause: Cause, stamp: Stamp, bytes: u64) -> Self {
        Self {
            producer_id: Some(stamp.producer).filter(|id| *id != ProducerId::NONE),
            timestamp: Some(stamp.time),
            unit: likely_unit(stamp.time),
            ..Self::at(cause, stamp.offset, bytes)
        }
    }
}
