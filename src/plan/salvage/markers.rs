//! Ending the transactions whose markers were lost. Without its marker a transaction stalls every
//! read_committed consumer, or shares the fate of its producer's next one.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::batches::Batches;
use super::gaps::Gap;
use super::place::Kept;
use crate::error::Result;
use crate::format::batch::Header;
use crate::format::control::Marker;
use crate::format::index::AbortedTransaction;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::rules::transactions::{OpenTransaction, Tracker};
use crate::state::coordinators::TransactionLog;
use crate::types::{Offset, ProducerId};

/// What told how a transaction ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    TransactionIndex,
    Coordinator,
    /// Nothing did, so it is aborted: records that were never committed must not be served.
    None,
}

#[derive(Clone, Copy, Debug)]
pub struct NewMarker {
    pub offset: Offset,
    pub transaction: OpenTransaction,
    pub producer_epoch: i16,
    pub marker: Marker,
    pub evidence: Evidence,
}

/// A transaction that was open at a loss, and what its producer wrote next.
struct Interrupted {
    transaction: OpenTransaction,
    /// The lost ranges between its last batch and its producer's next, by their numbers.
    gaps: std::ops::Range<usize>,
    next: Option<Header>,
    /// The producer epoch of the first marker after the loss.
    marker_epoch: Option<i16>,
}

/// What a pass over the kept batches shows of the transactions around the losses.
#[derive(Default)]
pub struct Survey {
    interrupted: Vec<Interrupted>,
    /// For each lost range, the producers whose transaction is open where it starts.
    pub open_at_loss: Vec<Vec<ProducerId>>,
    coordinator_epochs: HashMap<ProducerId, i32>,
    /// The offsets of the abort markers that are left and that end a transaction.
    aborts: BTreeSet<Offset>,
}

/// A later epoch shows that a transaction has ended. Its own marker may be one epoch above it.
fn has_ended(open: &OpenTransaction, next: &Header) -> bool {
    next.producer_epoch > open.producer_epoch.saturating_add(next.is_control().into())
}

impl Survey {
    /// Starts at the last producer snapshot before the first loss.
    pub fn of(copies: &[Partition], kept: &Kept, lost: &[Gap], reading: &Reading) -> Result<Self> {
        let (own, first_loss) = (
            &copies[0],
            lost.first().map_or(Offset::MAX, |gap| gap.first),
        );
        let is_boundary = |offset: &&Offset| {
            **offset <= first_loss && (kept.contains_key(offset) || **offset == first_loss)
        };
        let snapshot = own
            .snapshots
            .iter()
            .rev()
            .filter(is_boundary)
            .find_map(|offset| Some((*offset, own.producers_at(*offset)?)));
        let (from, states) = snapshot.unwrap_or((Offset::MIN, Vec::new()));
        let coordinator_epochs = states
            .iter()
            .map(|state| (state.producer_id, state.coordinator_epoch))
            .collect();
        let (mut survey, mut tracker) = (
            Self {
                coordinator_epochs,
                ..Self::default()
            },
            Tracker::from_snapshot(&states),
        );
        // For each open transaction, how many losses lay before its last batch.
        let mut passed = HashMap::<ProducerId, usize>::new();
        let (mut batches, mut awaiting_marker) = (
            Batches::new(copies, reading),
            HashMap::<ProducerId, Vec<usize>>::new(),
        );
        for run in kept.range(from..).map(|(_, run)| run) {
            survey.note_losses(lost, run.offsets.first, &tracker);
            let losses = survey.open_at_loss.len();
            batches.of(run, |header, _, marker| {
                let producer = header.producer_id;
                if !header.is_transactional() && tracker.get(producer).is_none() {
                    return Ok(());
                }
                let before = passed.insert(producer, losses).unwrap_or(0);
                if let Some(transaction) =
                    tracker.get(producer).copied().filter(|_| before < losses)
                {
                    awaiting_marker
                        .entry(producer)
                        .or_default()
                        .push(survey.interrupted.len());
                    survey.interrupted.push(Interrupted {
                        transaction,
                        gaps: before..losses,
                        next: Some(*header),
                        marker_epoch: None,
                    });
                    if has_ended(&transaction, header) {
                        tracker.forget(producer);
                    }
                }
                if let Some(marker) = marker {
                    survey
                        .coordinator_epochs
                        .insert(producer, marker.coordinator_epoch);
                    let waiting = awaiting_marker.remove(&producer).unwrap_or_default();
                    waiting.into_iter().for_each(|at| {
                        survey.interrupted[at].marker_epoch = Some(header.producer_epoch)
                    });
                }
                let aborted = tracker
                    .batch(header, marker)
                    .and_then(|ended| ended.aborted);
                survey.aborts.extend(aborted.map(|abort| abort.last_offset));
                Ok(())
            })?;
        }
        survey.note_losses(lost, Offset::MAX, &tracker);
        survey.interrupted.extend(tracker.open().map(|transaction| {
            let gaps = passed.get(&transaction.producer_id).copied().unwrap_or(0)..lost.len();
            Interrupted {
                transaction: *transaction,
                gaps,
                next: None,
                marker_epoch: None,
            }
        }));
        Ok(survey)
    }

    fn note_losses(&mut self, lost: &[Gap], before: Offset, tracker: &Tracker) {
        while lost
            .get(self.open_at_loss.len())
            .is_some_and(|gap| gap.first < before)
        {
            self.open_at_loss
                .push(tracker.open().map(|open| open.producer_id).collect());
        }
    }

    /// The markers that the log lacks. `ends_all` is for a copy that no coordinator will ever write to.
    pub fn markers(
        &self,
        own: &Partition,
        lost: &[Gap],
        mut end: Offset,
        ends_all: bool,
        reading: &Reading,
    ) -> Vec<NewMarker> {
        let producers = self.interrupted.iter().map(|it| it.transaction.producer_id);
        let coordinators = TransactionLog::load(own.log_dir.as_slice(), producers, reading);
        let (mut markers, mut taken) = (Vec::new(), BTreeSet::new());
        let indexes: Vec<_> = lost
            .iter()
            .map(|gap| Indexed::around(own, gap, &self.aborts))
            .collect();
        // Those that the index knows come first, since it also knows their offsets.
        let entry_of = |it: &Interrupted| {
            indexes[it.gaps.clone()]
                .iter()
                .find_map(|index| index.abort_of(&it.transaction))
        };
        let mut all: Vec<_> = self
            .interrupted
            .iter()
            .map(|it| (it, entry_of(it)))
            .collect();
        all.sort_by_key(|(_, entry)| entry.is_none());
        for (it, entry) in all {
            let (transaction, gaps, indexes) = (
                it.transaction,
                &lost[it.gaps.clone()],
                &indexes[it.gaps.clone()],
            );
            let name = own.topic_partition();
            let ending = name.and_then(|name| coordinators.ending(&transaction, name));
            let is_index_whole = indexes.iter().all(|index| index.is_whole);
            let is_lost = entry.is_some()
                || match it.next {
                    Some(next) if has_ended(&transaction, &next) || !next.is_transactional() => {
                        true
                    }
                    Some(_)
                        if indexes
                            .iter()
                            .any(|index| index.has_later_start(&transaction, gaps)) =>
                    {
                        true
                    }
                    // With one epoch for all its transactions, only the index can show that this one went on.
                    Some(_) => {
                        it.marker_epoch <= Some(transaction.producer_epoch) && !is_index_whole
                    }
                    None if ends_all => true,
                    None if gaps.is_empty() => {
                        ending.is_some() && own.settings().replicas == Some(1)
                    }
                    None => {
                        !name.is_some_and(|name| coordinators.will_end(&transaction, name))
                            && !stays_open(own, &transaction, end)
                    }
                };
            let ranges = gaps
                .iter()
                .filter(|gap| gap.last.is_some())
                .map(Gap::offsets);
            let mut free = ranges
                .flat_map(|range| (range.first.0..=range.last.0).rev())
                .map(Offset)
                .filter(|it| !taken.contains(it));
            let inside = entry
                .map(|entry| entry.last_offset)
                .filter(|it| !taken.contains(it))
                .or_else(|| free.next());
            let Some(offset) = inside
                .or(it.next.is_none().then_some(end))
                .filter(|_| is_lost)
            else {
                continue;
            };
            end = end.max(offset + 1);
            taken.insert(offset);
            let (aborts, evidence) = match (entry, ending.as_ref().and_then(|ending| ending.aborts))
            {
                (Some(_), _) => (true, Evidence::TransactionIndex),
                (_, Some(aborts)) => (aborts, Evidence::Coordinator),
                _ if it.next.is_some() && indexes.iter().all(Indexed::rules_out_abort) => {
                    (false, Evidence::TransactionIndex)
                }
                _ => (true, Evidence::None),
            };
            let coordinator_epoch = self
                .coordinator_epochs
                .get(&transaction.producer_id)
                .copied()
                .unwrap_or(0)
                .max(0);
            let producer_epoch = ending.map_or(transaction.producer_epoch, |ending| ending.epoch);
            markers.push(NewMarker {
                offset,
                transaction,
                producer_epoch,
                marker: Marker {
                    aborts,
                    coordinator_epoch,
                },
                evidence,
            });
        }
        markers
    }
}

/// Whether the broker's own snapshot at the log's end has the transaction open.
fn stays_open(own: &Partition, transaction: &OpenTransaction, end: Offset) -> bool {
    let states = own.producers_at(end).unwrap_or_default();
    states.iter().any(|it| {
        (it.producer_id, it.transaction_first_offset)
            == (transaction.producer_id, Some(transaction.first_offset))
    })
}

/// What the old transaction indexes say about one lost range.
struct Indexed {
    gap: Gap,
    entries: Vec<AbortedTransaction>,
    /// Whether nothing speaks against these being all the entries that the broker wrote.
    is_whole: bool,
    /// Whether the range lies in one segment, whose index goes on after it.
    goes_on: bool,
}

impl Indexed {
    fn around(own: &Partition, gap: &Gap, aborts: &BTreeSet<Offset>) -> Self {
        let numbers = own.segment_of(gap.first)..=own.segment_of(gap.offsets().last);
        let (mut entries, mut is_whole) = (
            Vec::new(),
            matches!(gap.loss, Some(super::gaps::Loss::Unreadable(_))),
        );
        for number in numbers
            .clone()
            .filter(|number| *number < own.segments.len())
        {
            let index = own.index::<AbortedTransaction>(number);
            is_whole &= index
                .as_ref()
                .is_ok_and(|index| index.as_ref().is_none_or(|index| index.ragged_bytes() == 0));
            let found: Vec<_> = index
                .iter()
                .flatten()
                .flat_map(|index| index.entries().flatten())
                .map(|(_, entry)| entry)
                .collect();
            let span = own.segments[number].base
                ..own
                    .segments
                    .get(number + 1)
                    .map_or(Offset::MAX, |next| next.base);
            let is_possible = |it: &AbortedTransaction| {
                it.version == AbortedTransaction::VERSION
                    && span.contains(&it.last_offset)
                    && it.first_offset < it.last_offset
            };
            let listed: BTreeSet<_> = found.iter().map(|entry| entry.last_offset).collect();
            is_whole &= found.iter().all(is_possible)
                && aborts
                    .range(span.clone())
                    .all(|offset| listed.contains(offset));
            entries.extend(found.into_iter().filter(is_possible));
        }
        let goes_on = numbers.start() == numbers.end()
            && entries
                .iter()
                .any(|entry| entry.last_offset > gap.offsets().last);
        Self {
            gap: gap.clone(),
            entries,
            is_whole,
            goes_on,
        }
    }

    fn within(&self) -> impl Iterator<Item = &AbortedTransaction> {
        self.entries
            .iter()
            .filter(|entry| self.gap.offsets().contains(entry.last_offset))
    }

    fn abort_of(&self, open: &OpenTransaction) -> Option<AbortedTransaction> {
        self.within()
            .find(|entry| {
                entry.producer_id == open.producer_id && entry.first_offset <= open.first_offset
            })
            .copied()
    }

    /// Whether a later transaction of the producer began in these ranges, so that this one had ended.
    fn has_later_start(&self, open: &OpenTransaction, gaps: &[Gap]) -> bool {
        let mut starts = self
            .entries
            .iter()
            .filter(|entry| entry.producer_id == open.producer_id)
            .map(|entry| entry.first_offset);
        starts.any(|first| gaps.iter().any(|gap| gap.offsets().contains(first)))
    }

    /// Every abort has an entry, so a transaction that ended here without one was committed.
    fn rules_out_abort(&self) -> bool {
        self.is_whole && self.goes_on && self.within().next().is_none()
    }
}
