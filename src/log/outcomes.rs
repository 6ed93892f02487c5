//! What became of a partition's transactions, learned from its markers. The `.txnindex` may be
//! gone or wrong, so it is asked only where damage may have taken a marker.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use super::Reading;
use super::partition::Partition;
use super::scan::Entry;
use crate::error::Result;
use crate::format::batch::Header;
use crate::format::index::AbortedTransaction;
use crate::format::producer_snapshot::ProducerState;
use crate::rules::transactions::{OpenTransaction, Tracker};
use crate::types::{Offset, OffsetRange, ProducerId};

/// What became of a batch's transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Also of a batch that is in no transaction.
    Committed,
    Aborted,
    Open,
}

/// The fate of the transactions that have batches in some range of offsets.
pub struct Outcomes {
    /// At least the range that was asked for.
    pub covers: OffsetRange,
    /// For each producer and the last offset of its transaction: the first offset, and the end.
    unconfirmed: BTreeMap<(ProducerId, Offset), (Offset, Outcome)>,
}

impl Outcomes {
    /// Of a batch that lies in `covers`.
    pub fn of(&self, batch: &Header) -> Outcome {
        let mut later = self
            .unconfirmed
            .range((batch.producer_id, batch.base_offset)..=(batch.producer_id, Offset::MAX));
        later
            .next()
            .filter(|(_, (first, _))| batch.is_transactional() && *first <= batch.last_offset())
            .map_or(Outcome::Committed, |(_, end)| end.1)
    }

    fn add_abort(&mut self, abort: &AbortedTransaction) {
        self.unconfirmed.insert(
            (abort.producer_id, abort.last_offset),
            (abort.first_offset, Outcome::Aborted),
        );
    }
}

impl Partition {
    /// The newest intact producer snapshot that the log can go on from up to `end`, with its
    /// offset. Without one, the state is empty at the first segment.
    pub fn producers_up_to(&self, end: Offset) -> (Offset, Vec<ProducerState>) {
        let first_base = self.segments.first().map_or(end, |segment| segment.base);
        for offset in self.snapshots.iter().rev() {
            if (first_base..=end).contains(offset)
                && let Some(producers) = self.producers_if_readable(*offset)
            {
                return (*offset, producers);
            }
        }
        (first_base, Vec::new())
    }

    /// The transactions that are open before `end`, from a producer snapshot and the log after it.
    pub fn open_transactions(&self, end: Offset, reading: &Reading) -> Result<Tracker> {
        let (from, producers) = self.producers_up_to(end);
        let mut tracker = Tracker::from_snapshot(&producers);
        if from < end {
            self.survey_from(from, reading, |_, seen| match &seen.entry {
                Entry::Sound(batch) if batch.header.base_offset >= end => ControlFlow::Break(()),
                entry => {
                    if let Some(batch) = entry.batch() {
                        tracker.batch(&batch.header, seen.marker);
                    }
                    ControlFlow::Continue(())
                }
            })?;
        }
        Ok(tracker)
    }

    /// Reads on past `range` until its last transaction ends. `open_at_end` says which never do. If
    /// that was a long way, it covers all of the way, so that no caller has to go it again for each
    /// segment.
    pub fn outcomes(
        &self,
        range: OffsetRange,
        open_at_end: &Tracker,
        reading: &Reading,
    ) -> Result<Outcomes> {
        let mut outcomes = Outcomes {
            covers: range,
            unconfirmed: BTreeMap::new(),
        };
        let near = self.segment_of(range.last) + 1;
        let mut has_stopped = false;
        let mut tracker = Tracker::default();
        // The segments in which a marker may have been lost.
        let mut damaged = BTreeSet::new();
        let stays_open = |producer, offset| {
            open_at_end
                .get(producer)
                .is_some_and(|open| open.first_offset <= offset)
        };
        self.survey_from(range.first, reading, |number, seen| {
            let batch = seen.entry.batch().map(|batch| &batch.header);
            if batch
                .is_none_or(|batch| batch.is_control() && batch.count > 0 && seen.marker.is_none())
            {
                damaged.insert(number);
            }
            let Some(batch) = batch else {
                return ControlFlow::Continue(());
            };
            let last = outcomes.covers.last;
            let is_settled = |open: &OpenTransaction| {
                open.first_offset > last || stays_open(open.producer_id, open.first_offset)
            };
            if batch.base_offset > last
                && matches!(seen.entry, Entry::Sound(_))
                && tracker.open().all(is_settled)
            {
                has_stopped = number <= near || last > range.last;
                if has_stopped {
                    return ControlFlow::Break(());
                }
                outcomes.covers.last = batch.base_offset;
            }
            if let Some(abort) = tracker.batch(batch, seen.marker).and_then(|it| it.aborted) {
                outcomes.add_abort(&abort);
            }
            ControlFlow::Continue(())
        })?;
        if !has_stopped {
            outcomes.covers.last = Offset::MAX;
        }
        for open in tracker.open() {
            outcomes.unconfirmed.insert(
                (open.producer_id, Offset::MAX),
                (open.first_offset, Outcome::Open),
            );
        }
        for number in damaged {
            let Some(index) = self.index::<AbortedTransaction>(number)? else {
                continue;
            };
            for entry in index.entries() {
                outcomes.add_abort(&entry?.1);
            }
        }
        Ok(outcomes)
    }
}
