//! When a broker starts a new segment. It asks once before each append, never by a timer.

use serde::Serialize;

use crate::format::batch::Header;
use crate::format::index::{IndexEntry, OffsetEntry, TimeEntry};
use crate::types::{Offset, Timestamp};

/// Kafka's default for `segment.bytes`.
pub const DEFAULT_SEGMENT_BYTES: u64 = 1 << 30;
/// Kafka's default for `segment.ms`.
pub const DEFAULT_SEGMENT_MS: i64 = 7 * 24 * 3_600_000;
/// Kafka's default for `segment.index.bytes`.
pub const DEFAULT_INDEX_BYTES: u64 = 10 << 20;

/// The settings that decide when a new segment starts.
#[derive(Clone, Copy, Debug)]
pub struct RollSettings {
    pub segment_bytes: u64,
    pub segment_ms: i64,
    pub index_bytes: u64,
}

/// The segment that is being appended to.
#[derive(Clone, Copy, Debug)]
pub struct ActiveSegment {
    pub base: Offset,
    pub size: u64,
    /// The max timestamp of its first batch.
    pub first_timestamp: Timestamp,
    pub opened: Timestamp,
    pub offset_entries: u64,
    pub time_entries: u64,
}

/// Why a new segment starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RollReason {
    Size,
    Time,
    Index,
    Offset,
    /// Retention took the active segment too.
    Retention,
}

impl RollSettings {
    /// How many entries fit in an index.
    pub fn slots<E: IndexEntry>(&self) -> u64 {
        self.index_bytes / E::BYTES as u64
    }

    /// `now` counts only for a segment whose first batch has no timestamp.
    #[inline]
    pub fn reason(
        &self,
        segment: &ActiveSegment,
        incoming: &Header,
        now: impl FnOnce() -> Timestamp,
    ) -> Option<RollReason> {
        let age = || match segment.first_timestamp {
            first if first.0 >= 0 => incoming.max_timestamp - first,
            _ => now() - segment.opened,
        };
        // The last slot of the time index is kept for the closing entry.
        let index_is_full = segment.offset_entries >= self.slots::<OffsetEntry>()
            || segment.time_entries + 1 >= self.slots::<TimeEntry>();
        if segment.size + incoming.size() > self.segment_bytes {
            Some(RollReason::Size)
        } else if segment.size > 0 && age() > self.segment_ms {
            Some(RollReason::Time)
        } else if index_is_full {
            Some(RollReason::Index)
        } else if incoming.last_offset().relative_to(segment.base).is_none() {
            Some(RollReason::Offset)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reason_at_its_edge() {
        let settings = RollSettings {
            segment_bytes: 200,
            segment_ms: 10,
            index_bytes: 36,
        };
        let segment = ActiveSegment {
            base: Offset(0),
            size: 100,
            first_timestamp: Timestamp(5),
            opened: Timestamp(0),
            offset_entries: 3,
            time_entries: 1,
        };
        let batch = Header {
            length: 88,
            max_timestamp: Timestamp(15),
            base_offset: Offset(i32::MAX.into()),
            ..Header::BLANK
        };
        let reason = |segment, batch| settings.reason(&segment, &batch, || Timestamp(11));
        assert_eq!(reason(segment, batch), None);
        assert_eq!(
            reason(
                segment,
                Header {
                    length: 89,
                    ..batch
                }
            ),
            Some(RollReason::Size)
        );
        assert_eq!(
            reason(
                segment,
                Header {
                    max_timestamp: Timestamp(16),
                    ..batch
                }
            ),
            Some(RollReason::Time)
        );
        assert_eq!(
            reason(
                ActiveSegment {
                    first_timestamp: Timestamp::NONE,
                    ..segment
                },
                batch
            ),
            Some(RollReason::Time)
        );
        assert_eq!(
            reason(
                ActiveSegment {
                    time_entries: 2,
                    ..segment
                },
                batch
            ),
            Some(RollReason::Index)
        );
        assert_eq!(
            reason(
                segment,
                Header {
                    last_offset_delta: 1,
                    ..batch
                }
            ),
            Some(RollReason::Offset)
        );
    }
}
