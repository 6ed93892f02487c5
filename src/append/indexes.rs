//! The one index builder: the bytes of a segment's three indexes, from its batches.

use crate::format::batch::Header;
use crate::format::index::{AbortedTransaction, IndexEntry};
use crate::format::names::FileKind;
use crate::rules::indexing::Indexer;
use crate::rules::rolling::ActiveSegment;
use crate::types::{Offset, Position, Timestamp};

/// Sees a segment's batches in order.
pub struct IndexBuilder {
    indexer: Indexer,
    /// What has been seen, as the rules for rolling need it.
    pub segment: ActiveSegment,
    /// For each index, the bytes that nobody has taken yet.
    pending: [Vec<u8>; 3],
}

/// A kind's place in [`FileKind::INDEXES`].
pub fn slot(kind: FileKind) -> usize {
    kind as usize - FileKind::OffsetIndex as usize
}

impl IndexBuilder {
    /// For an empty segment.
    pub fn new(base: Offset, interval_bytes: u64) -> Self {
        let segment = ActiveSegment {
            base,
            size: 0,
            first_timestamp: Timestamp::NONE,
            opened: Timestamp::NONE,
            offset_entries: 0,
            time_entries: 0,
        };
        Self {
            indexer: Indexer::new(base, interval_bytes),
            segment,
            pending: Default::default(),
        }
    }

    /// Says how many entries it added.
    #[inline]
    fn add<E: IndexEntry>(&mut self, entry: Option<E>) -> u64 {
        let Some(entry) = entry else {
            return 0;
        };
        entry.encode(self.segment.base, &mut self.pending[slot(E::KIND)]);
        1
    }

    /// The segment's next batch, whose offsets it can hold, and the transaction that this aborts.
    #[inline]
    pub fn batch(&mut self, batch: &Header, aborted: Option<AbortedTransaction>) {
        if self.segment.size == 0 {
            self.segment.first_timestamp = batch.max_timestamp;
        }
        let (offset_entry, time_entry) = self.indexer.batch(Position(self.segment.size), batch);
        self.segment.size += batch.size();
        self.segment.offset_entries += self.add(offset_entry);
        self.segment.time_entries += self.add(time_entry);
        self.add(aborted);
    }

    /// Adds the time entry with which a broker closes a segment.
    pub fn close(&mut self) {
        let entry = self.indexer.closing_entry();
        self.segment.time_entries += self.add(entry);
    }

    /// The bytes of one index that have come since the last call.
    pub fn take(&mut self, kind: FileKind) -> Vec<u8> {
        std::mem::take(&mut self.pending[slot(kind)])
    }

    /// Of all the batches so far.
    pub fn largest_timestamp(&self) -> Timestamp {
        self.indexer.largest_timestamp()
    }
}

/// A broker makes a transaction index only when it has an entry for it.
pub fn is_wanted(kind: FileKind, bytes: &[u8]) -> bool {
    kind != FileKind::TransactionIndex || !bytes.is_empty()
}
