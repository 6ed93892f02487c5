//! Which segments a broker deletes, and when it forgets a group's offsets.

use serde::Serialize;

use crate::types::{Offset, Timestamp};

/// Kafka's default retention.
pub const DEFAULT_RETENTION_MS: i64 = 7 * 24 * 3_600_000;

/// `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    pub bytes: Option<u64>,
    pub ms: Option<i64>,
}

/// A segment, as retention sees it.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub bytes: u64,
    /// The next segment's base, or the log's end.
    pub end: Offset,
    /// From [`segment_time`].
    pub time: Timestamp,
}

/// The rule by which a segment is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Expiry {
    LogStart,
    Size,
    Time,
}

/// A segment is as old as its newest record, or as its file if no record has a time.
pub fn segment_time(largest: Timestamp, modified: Timestamp) -> Timestamp {
    if largest.0 >= 0 { largest } else { modified }
}

impl Retention {
    /// The first moment at which a segment of this time has expired.
    pub fn expires_at(&self, time: Timestamp) -> Option<Timestamp> {
        self.ms.map(|ms| time + ms + 1)
    }

    /// Why each of the oldest segments goes now. Each of the three passes stops at the first
    /// segment that it must keep.
    pub fn expired(
        &self,
        segments: &[Candidate],
        log_start: Offset,
        high_watermark: Offset,
        now: Timestamp,
    ) -> Vec<Expiry> {
        let mut total_bytes: u64 = segments.iter().map(|segment| segment.bytes).sum();
        let mut gone = Vec::new();
        for pass in [Expiry::LogStart, Expiry::Size, Expiry::Time] {
            while let Some(segment) = segments.get(gone.len()) {
                let is_active = gone.len() + 1 == segments.len();
                let is_due = match pass {
                    Expiry::LogStart => !is_active && segment.end <= log_start,
                    Expiry::Size => self
                        .bytes
                        .is_some_and(|limit| total_bytes - segment.bytes >= limit),
                    Expiry::Time => self
                        .expires_at(segment.time)
                        .is_some_and(|moment| now >= moment),
                };
                if !is_due || segment.end > high_watermark || (is_active && segment.bytes == 0) {
                    break;
                }
                total_bytes -= segment.bytes;
                gone.push(pass);
            }
        }
        gone
    }
}

/// `offsets.retention.minutes`, unless it is set.
pub const DEFAULT_OFFSETS_RETENTION_MS: i64 = 7 * 24 * 3_600_000;

/// What decides when a committed offset expires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffsetAge {
    /// It stays as long as a member of the group is subscribed to the topic.
    InUse,
    IdleSince(Timestamp),
    /// The client chose the time.
    ExpiresAt(Timestamp),
}

/// `emptied_at` is when a classic group lost its last member. Other groups count from the commit.
pub fn offset_age(
    is_subscribed: bool,
    committed_at: Timestamp,
    expires_at: Option<Timestamp>,
    emptied_at: Option<Timestamp>,
) -> OffsetAge {
    match expires_at {
        _ if is_subscribed => OffsetAge::InUse,
        Some(time) => OffsetAge::ExpiresAt(time),
        None => OffsetAge::IdleSince(emptied_at.unwrap_or(committed_at)),
    }
}

impl OffsetAge {
    /// `None` if it is in use, or the retention is not known.
    pub fn expires_at(self, retention_ms: Option<i64>) -> Option<Timestamp> {
        match self {
            Self::InUse => None,
            Self::IdleSince(time) => retention_ms.map(|ms| time + ms),
            Self::ExpiresAt(time) => Some(time),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expired(
        retention: Retention,
        times: [i64; 4],
        log_start: i64,
        high_watermark: i64,
    ) -> Vec<Expiry> {
        let segments = (1..).zip(times).map(|(n, time)| Candidate {
            bytes: 100,
            end: Offset(10 * n),
            time: Timestamp(time),
        });
        retention.expired(
            &segments.collect::<Vec<_>>(),
            Offset(log_start),
            Offset(high_watermark),
            Timestamp(1000),
        )
    }

    #[test]
    fn the_log_stays_at_or_above_the_size_limit() {
        assert_eq!(
            expired(
                Retention {
                    bytes: Some(200),
                    ms: None
                },
                [0; 4],
                10,
                40
            ),
            [Expiry::LogStart, Expiry::Size]
        );
        assert_eq!(
            expired(
                Retention {
                    bytes: Some(201),
                    ms: None
                },
                [0; 4],
                0,
                40
            ),
            [Expiry::Size]
        );
    }

    #[test]
    fn one_young_segment_or_the_high_watermark_holds_back_the_rest() {
        let by_time = Retention {
            bytes: None,
            ms: Some(100),
        };
        assert_eq!(expired(by_time, [899, 900, 0, 0], 0, 40).len(), 1);
        assert_eq!(expired(by_time, [0; 4], 0, 29).len(), 2);
        assert_eq!(expired(by_time, [0; 4], 0, 40).len(), 4);
    }
}
