//! Which segments a broker deletes.

use serde::Serialize;

use crate::types::{Offset, Timestamp};

pub const DEFAULT_RETENTION_MS: i64 = 7 * 24 * 3_600_000;

/// `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    pub bytes: Option<u64>,
    pub ms: Option<i64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub bytes: u64,
    /// The next segment's base, or the log's end.
    pub end: Offset,
    /// From [`segment_time`].
    pub time: Timestamp,
}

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
                    Expiry::Size => self.bytes.is_some_and(|limit| total_bytes - segment.bytes >= limit),
                    Expiry::Time => self.expires_at(segment.time).is_some_and(|moment| now >= moment),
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

#[cfg(test)]
mod tests {
    use super::*;

    fn expired(retention: Retention, times: [i64; 4], log_start: i64, high_watermark: i64) -> Vec<Expiry> {
        let segments =
            (1..).zip(times).map(|(n, time)| Candidate { bytes: 100, end: Offset(10 * n), time: Timestamp(time) });
        retention.expired(&segments.collect::<Vec<_>>(), Offset(log_start), Offset(high_watermark), Timestamp(1000))
    }

    #[test]
    fn the_log_stays_at_or_above_the_size_limit() {
        assert_eq!(expired(Retention { bytes: Some(200), ms: None }, [0; 4], 10, 40), [Expiry::LogStart, Expiry::Size]);
        assert_eq!(expired(Retention { bytes: Some(201), ms: None }, [0; 4], 0, 40), [Expiry::Size]);
    }

    #[test]
    fn one_young_segment_or_the_high_watermark_holds_back_the_rest() {
        let by_time = Retention { bytes: None, ms: Some(100) };
        assert_eq!(expired(by_time, [899, 900, 0, 0], 0, 40).len(), 1);
        assert_eq!(expired(by_time, [0; 4], 0, 29).len(), 2);
        assert_eq!(expired(by_time, [0; 4], 0, 40).len(), 4);
    }
}
