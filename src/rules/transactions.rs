//! Which transactions of a partition are open, and how each one ends.

use std::collections::{BTreeMap, BTreeSet};

use crate::format::batch::Header;
use crate::format::control::Marker;
use crate::format::index::AbortedTransaction;
use crate::format::producer_snapshot::ProducerState;
use crate::types::{Offset, ProducerId, Timestamp};

/// A transaction that has no marker in this partition yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenTransaction {
    pub producer_id: ProducerId,
    pub producer_epoch: i16,
    pub first_offset: Offset,
    /// Of the producer's last write.
    pub last_timestamp: Timestamp,
    /// The base offset of the first batch seen with records. The cleaner may have left none.
    pub first_data_offset: Option<Offset>,
}

/// A transaction whose marker was just met.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EndedTransaction {
    pub transaction: OpenTransaction,
    /// Its entry in the transaction index, if it was aborted.
    pub aborted: Option<AbortedTransaction>,
}

/// Sees a partition's batches in order. Markers pair with data by producer id alone, since a
/// marker's producer epoch may be above its data's.
#[derive(Clone, Debug, Default)]
pub struct Tracker {
    open: BTreeMap<ProducerId, OpenTransaction>,
    by_age: BTreeSet<(Offset, ProducerId)>,
}

impl Tracker {
    /// With the transactions that a producer snapshot has open.
    pub fn from_snapshot(producers: &[ProducerState]) -> Self {
        let mut tracker = Self::default();
        for producer in producers {
            let Some(first_offset) = producer.transaction_first_offset else {
                continue;
            };
            tracker.begin(OpenTransaction {
                producer_id: producer.producer_id,
                producer_epoch: producer.producer_epoch,
                first_offset,
                last_timestamp: producer.timestamp,
                first_data_offset: None,
            });
        }
        tracker
    }

    /// Does nothing if that producer has a transaction open.
    pub fn begin(&mut self, transaction: OpenTransaction) {
        self.open.entry(transaction.producer_id).or_insert_with(|| {
            self.by_age
                .insert((transaction.first_offset, transaction.producer_id));
            transaction
        });
    }

    /// `marker` is what a control batch holds, if that is a marker.
    #[inline(always)]
    pub fn batch(&mut self, batch: &Header, marker: Option<Marker>) -> Option<EndedTransaction> {
        if batch.is_control() {
            return self.end(batch, marker?);
        }
        if batch.is_transactional() {
            self.data(batch);
        }
        None
    }

    fn data(&mut self, batch: &Header) {
        let mut latest = OpenTransaction {
            producer_id: batch.producer_id,
            producer_epoch: batch.producer_epoch,
            first_offset: batch.base_offset,
            last_timestamp: batch.max_timestamp,
            first_data_offset: None,
        };
        if batch.count > 0 {
            latest.first_data_offset = Some(batch.base_offset);
        }
        match self.open.get_mut(&batch.producer_id) {
            Some(open) => {
                let first_data_offset = open.first_data_offset.or(latest.first_data_offset);
                *open = OpenTransaction {
                    first_offset: open.first_offset,
                    first_data_offset,
                    ..latest
                };
            }
            None => self.begin(latest),
        }
    }

    /// Drops a transaction that is known to have ended, although its marker was not seen.
    pub fn forget(&mut self, producer: ProducerId) -> Option<OpenTransaction> {
        let transaction = self.open.remove(&producer)?;
        self.by_age.remove(&(transaction.first_offset, producer));
        Some(transaction)
    }

    fn end(&mut self, batch: &Header, marker: Marker) -> Option<EndedTransaction> {
        let transaction = self.forget(batch.producer_id)?;
        let entry = AbortedTransaction {
            version: AbortedTransaction::VERSION,
            producer_id: batch.producer_id,
            first_offset: transaction.first_offset,
            last_offset: batch.base_offset,
            last_stable_offset: self.first_unstable_offset().unwrap_or(batch.next_offset()),
        };
        Some(EndedTransaction {
            transaction,
            aborted: if marker.aborts { Some(entry) } else { None },
        })
    }

    /// Where the oldest open transaction starts: a read_committed consumer gets no further.
    pub fn first_unstable_offset(&self) -> Option<Offset> {
        self.by_age.first().map(|(offset, _)| *offset)
    }

    /// Whether this is a plain batch within its producer's transaction. No broker accepts one.
    #[inline]
    pub fn is_broken_by(&self, batch: &Header) -> bool {
        !self.open.is_empty()
            && !batch.is_transactional()
            && self.open.contains_key(&batch.producer_id)
    }

    /// The producer's open transaction.
    pub fn get(&self, producer: ProducerId) -> Option<&OpenTransaction> {
        self.open.get(&producer)
    }

    /// Oldest first.
    pub fn open(&self) -> impl Iterator<Item = &OpenTransaction> {
        self.by_age.iter().map(|(_, producer)| &self.open[producer])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::batch::attribute::{CONTROL, TRANSACTIONAL};

    fn batch(offset: i64, producer: i64, attributes: i16) -> Header {
        Header {
            base_offset: Offset(offset),
            producer_id: ProducerId(producer),
            attributes,
            ..Header::BLANK
        }
    }

    #[test]
    fn an_abort_is_stable_only_up_to_the_oldest_other_open_transaction() {
        let abort = Some(Marker {
            aborts: true,
            coordinator_epoch: 0,
        });
        let mut tracker = Tracker::default();
        for (offset, producer) in [(0, 1), (1, 2), (2, 2)] {
            tracker.batch(&batch(offset, producer, TRANSACTIONAL), None);
        }
        let mut end = |offset, producer| {
            let entry = tracker
                .batch(&batch(offset, producer, TRANSACTIONAL | CONTROL), abort)?
                .aborted?;
            Some((
                entry.first_offset.0,
                entry.last_offset.0,
                entry.last_stable_offset.0,
            ))
        };
        assert_eq!(
            [end(3, 2), end(4, 2), end(5, 1)],
            [Some((1, 3, 0)), None, Some((0, 5, 6))]
        );
    }
}
