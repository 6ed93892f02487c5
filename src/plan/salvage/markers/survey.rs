//! One pass over the kept batches, which finds the transactions that a loss has interrupted.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use crate::error::Result;
use crate::format::batch::Header;
use crate::format::control::Marker;
use crate::format::producer_snapshot::ProducerState;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::plan::salvage::batches::Batches;
use crate::plan::salvage::gaps::Gap;
use crate::plan::salvage::remains::Remains;
use crate::rules::transactions::{OpenTransaction, Tracker};
use crate::types::{Offset, ProducerId};

/// A transaction that was open at a loss or at the log's end, and what its producer wrote next.
pub struct Interrupted {
    pub transaction: OpenTransaction,
    /// The losses between its last batch and its producer's next, by their numbers.
    pub gaps: Range<usize>,
    /// The producer's next batch.
    pub next: Option<Header>,
    /// The producer's next marker.
    pub next_marker: Option<Header>,
}

/// What the kept batches show of the transactions around the losses.
#[derive(Default)]
pub struct Survey {
    /// The offset at which the pass began.
    pub from: Offset,
    pub interrupted: Vec<Interrupted>,
    /// The epoch of each producer's coordinator, as last seen.
    pub coordinator_epochs: HashMap<ProducerId, i32>,
    /// The offsets of the abort markers that are left and that end a transaction.
    pub aborts: BTreeSet<Offset>,
}

/// A later producer epoch shows that a transaction has ended. Its own marker may be one above it.
pub fn has_ended(open: &OpenTransaction, next: &Header) -> bool {
    let highest_own = open.producer_epoch.saturating_add(next.is_control().into());
    next.producer_epoch > highest_own
}

struct Pass<'a> {
    lost: &'a [Gap],
    /// How many of the losses lie before the batch that comes next.
    losses: usize,
    tracker: Tracker,
    /// For each producer, how many losses lay before its last batch.
    losses_passed: HashMap<ProducerId, usize>,
    /// For each producer, its interrupted transactions after which no marker has come yet.
    awaiting_marker: HashMap<ProducerId, Vec<usize>>,
    survey: Survey,
}

/// The last producer snapshot from which the batches up to the first loss can be followed.
fn last_snapshot(
    own: &Partition,
    remains: &Remains,
) -> Result<Option<(Offset, Vec<ProducerState>)>> {
    let first_loss = remains.gaps.first().map_or(Offset::MAX, |gap| gap.first);
    let limit = first_loss.min(remains.differs_from.unwrap_or(Offset::MAX));
    for offset in own.snapshots.iter().rev() {
        let starts_a_run = remains.kept.contains_key(offset) || *offset == first_loss;
        if *offset <= limit
            && starts_a_run
            && let Some(states) = own.producers_at(*offset)?
        {
            return Ok(Some((*offset, states)));
        }
    }
    Ok(None)
}

impl Survey {
    /// Follows the transactions of a log, all of whose gaps are losses.
    pub fn of(remains: &Remains, copies: &[Partition], reading: &Reading) -> Result<Self> {
        let snapshot = last_snapshot(&copies[remains.copy], remains)?;
        let (from, states) = snapshot.unwrap_or((Offset::MIN, Vec::new()));
        let mut pass = Pass {
            lost: &remains.gaps,
            losses: 0,
            tracker: Tracker::from_snapshot(&states),
            losses_passed: HashMap::new(),
            awaiting_marker: HashMap::new(),
            survey: Self::default(),
        };
        pass.survey.from = from;
        for state in &states {
            let epochs = &mut pass.survey.coordinator_epochs;
            epochs.insert(state.producer_id, state.coordinator_epoch);
        }
        let mut batches = Batches::new(copies, reading);
        for (first, run) in remains.kept.range(from..) {
            pass.losses = pass.lost.partition_point(|gap| gap.first < *first);
            batches.read(run, |header, _, marker| {
                pass.batch(header, marker);
                Ok(())
            })?;
        }
        Ok(pass.finish())
    }
}

impl Pass<'_> {
    fn batch(&mut self, header: &Header, marker: Option<Marker>) {
        let producer = header.producer_id;
        let open = self.tracker.get(producer).copied();
        if !header.is_transactional() && open.is_none() {
            return;
        }
        let losses = self.losses;
        let losses_before = self.losses_passed.insert(producer, losses).unwrap_or(0);
        if let Some(transaction) = open
            && losses_before < losses
        {
            let number = self.survey.interrupted.len();
            self.awaiting_marker
                .entry(producer)
                .or_default()
                .push(number);
            self.survey.interrupted.push(Interrupted {
                transaction,
                gaps: losses_before..losses,
                next: Some(*header),
                next_marker: None,
            });
            if has_ended(&transaction, header) {
                self.tracker.forget(producer);
            }
        }
        if let Some(marker) = marker {
            let epochs = &mut self.survey.coordinator_epochs;
            epochs.insert(producer, marker.coordinator_epoch);
            for number in self.awaiting_marker.remove(&producer).unwrap_or_default() {
                self.survey.interrupted[number].next_marker = Some(*header);
            }
        }
        if let Some(ended) = self.tracker.batch(header, marker)
            && let Some(abort) = ended.aborted
        {
            self.survey.aborts.insert(abort.last_offset);
        }
    }

    /// Adds the transactions that are open at the log's end.
    fn finish(mut self) -> Survey {
        for transaction in self.tracker.open() {
            let losses_before = self.losses_passed.get(&transaction.producer_id);
            self.survey.interrupted.push(Interrupted {
                transaction: *transaction,
                gaps: losses_before.copied().unwrap_or(0)..self.lost.len(),
                next: None,
                next_marker: None,
            });
        }
        self.survey
    }
}
