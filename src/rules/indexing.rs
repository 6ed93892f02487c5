//! When a broker adds entries to a segment's offset and time indexes.

use crate::format::batch::Header;
use crate::format::index::{OffsetEntry, TimeEntry};
use crate::types::{Offset, Position, Timestamp};

/// Kafka's default for `index.interval.bytes`.
pub const DEFAULT_INTERVAL_BYTES: u64 = 4096;

/// Sees a segment's batches in order. Live appends and recovery follow this same rule.
#[derive(Clone, Debug)]
pub struct Indexer {
    interval_bytes: u64,
    /// Where the last offset entry points, or where the segment was reopened.
    mark: Position,
    largest: TimeEntry,
    last_indexed: Timestamp,
}

impl Indexer {
    /// For an empty segment with this base offset.
    pub fn new(base: Offset, interval_bytes: u64) -> Self {
        let largest = TimeEntry {
            timestamp: Timestamp::NONE,
            offset: base,
        };
        Self {
            interval_bytes,
            mark: Position::START,
            largest,
            last_indexed: Timestamp::NONE,
        }
    }

    /// Sees the next batch, and gives the index entries that it gets.
    #[inline]
    pub fn batch(
        &mut self,
        position: Position,
        batch: &Header,
    ) -> (Option<OffsetEntry>, Option<TimeEntry>) {
        let offset = batch.last_offset();
        if batch.max_timestamp > self.largest.timestamp {
            self.largest = TimeEntry {
                timestamp: batch.max_timestamp,
                offset,
            };
        }
        if position - self.mark <= self.interval_bytes {
            return (None, None);
        }
        self.mark = position;
        (Some(OffsetEntry { offset, position }), self.closing_entry())
    }

    /// The largest timestamp so far, unless the index has it. Due when a segment stops being
    /// active.
    pub fn closing_entry(&mut self) -> Option<TimeEntry> {
        let is_new = self.largest.timestamp > self.last_indexed;
        self.last_indexed = self.largest.timestamp;
        if is_new { Some(self.largest) } else { None }
    }

    /// The largest time of the batches so far.
    pub fn largest_timestamp(&self) -> Timestamp {
        self.largest.timestamp
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_come_strictly_after_the_interval_and_times_only_when_they_grow() {
        let mut indexer = Indexer::new(Offset(0), 100);
        let mut see = |position, offset, time| {
            let batch = Header {
                base_offset: Offset(offset),
                max_timestamp: Timestamp(time),
                ..Header::BLANK
            };
            let (entry, time) = indexer.batch(Position(position), &batch);
            (
                entry.map(|entry| entry.offset.0),
                time.map(|entry| entry.offset.0),
            )
        };
        assert_eq!([see(0, 0, 9), see(100, 1, 9)], [(None, None); 2]);
        assert_eq!(
            [see(101, 2, 5), see(300, 3, 9)],
            [(Some(2), Some(0)), (Some(3), None)]
        );
        assert_eq!(see(301, 4, 10), (None, None));
        assert_eq!(
            indexer.closing_entry().map(|entry| entry.offset),
            Some(Offset(4))
        );
        assert_eq!(indexer.closing_entry(), None);
    }
}
