//! Ending the transactions whose markers were lost. Without its marker a transaction stalls every
//! read_committed consumer, or shares the fate of its producer's next one.

mod survey;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use survey::{Interrupted, Survey, has_ended};

use super::gaps::Gap;
use super::old_aborts::{OldAborts, Proof};
use super::open_at_losses::{OpenAtLosses, Span};
use super::remains::Remains;
use super::run::end_of;
use crate::error::Result;
use crate::format::control::Marker;
use crate::format::producer_snapshot::ProducerState;
use crate::log::Reading;
use crate::log::log_dir::LogDir;
use crate::log::partition::Partition;
use crate::rules::transactions::OpenTransaction;
use crate::state::coordinators::{Ending, TransactionLog};
use crate::types::{Offset, ProducerId};

/// What to do with a transaction that is open at the log's end, with no loss after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OpenAtEnd {
    #[default]
    Leave,
    /// End it if its coordinator is done with it, since then it hangs for ever.
    EndIfItHangs,
    /// End it, because the log moves to a cluster that does not know it.
    End,
}

/// What told how a transaction ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    TransactionIndex,
    Coordinator,
    /// Nothing did, so it is aborted: records that were never committed must not be served.
    None,
}

/// A marker that the log lacks.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct NewMarker {
    pub offset: Offset,
    pub producer_id: ProducerId,
    pub producer_epoch: i16,
    /// Where its transaction began.
    pub first_offset: Offset,
    pub marker: Marker,
    pub evidence: Evidence,
}

/// The markers that a log lacks, and the transactions that its losses interrupt.
#[derive(Default)]
pub struct Endings {
    pub markers: Vec<NewMarker>,
    pub open_at_losses: Arc<OpenAtLosses>,
}

/// What the old transaction indexes say of an interrupted transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Indexed {
    /// Its abort marker lay at this lost offset.
    AbortedAt(Offset),
    /// It went on after the loss, and its marker is still there.
    WentOn,
    /// The producer's next aborted transaction began after it, so it ended within the loss.
    Ended,
    Nothing,
}

/// Over the losses so far, how many there are of each kind that hinders a conclusion.
#[derive(Clone, Copy, Default)]
struct Doubts {
    /// An index may lack entries there.
    spoilt: usize,
    /// That, or an index may have been cut short there.
    unproved: usize,
    /// Some producer's abort marker lay there. One wrong bit could make it this producer's.
    with_abort: usize,
}

struct Judge<'a> {
    own: &'a Partition,
    lost: &'a [Gap],
    indexes: Vec<OldAborts<'a>>,
    /// One more than there are losses: the doubts before each, and after the last.
    doubts: Vec<Doubts>,
    coordinators: TransactionLog,
    open_at_end: OpenAtEnd,
    /// The offset after the last batch, loss or new marker.
    end: Offset,
    /// What the broker's own snapshot at the log's end has, if there is one.
    last_snapshot: Vec<ProducerState>,
    taken: BTreeSet<Offset>,
}

/// Decides once for all `replicas`, by the batches of `surveyed` and the indexes of each. All their
/// gaps are losses. `log_dirs` are where the coordinators' logs may lie.
pub fn decide(
    surveyed: &Remains,
    replicas: &[Remains],
    copies: &[Partition],
    open_at_end: OpenAtEnd,
    log_dirs: &[Arc<LogDir>],
    reading: &Reading,
) -> Result<Endings> {
    let own = &copies[surveyed.copy];
    let lost = &surveyed.gaps;
    let survey = Survey::of(surveyed, copies, reading)?;
    let mut indexes = Vec::new();
    for replica in replicas {
        let end = replica.void_from.unwrap_or(Offset::MAX);
        let mut old = OldAborts::read(&copies[replica.copy], survey.from, end);
        old.hold_against(&survey.aborts);
        indexes.push(old);
    }
    let producers = survey
        .interrupted
        .iter()
        .map(|it| it.transaction.producer_id);
    let lost_end = lost.last().and_then(|gap| gap.last).map(|last| last + 1);
    let last_base = surveyed.bases(own).last().copied();
    let end = end_of(&surveyed.kept).max(lost_end).max(last_base);
    let end = end.unwrap_or_default();
    let mut last_snapshot = Vec::new();
    if !survey.interrupted.is_empty() {
        last_snapshot = own.producers_at(end)?.unwrap_or_default();
    }
    let mut judge = Judge {
        own,
        lost,
        doubts: doubts(lost, replicas, &indexes),
        indexes,
        coordinators: TransactionLog::load(log_dirs, producers, reading),
        open_at_end,
        end,
        last_snapshot,
        taken: BTreeSet::new(),
    };

    // Those that an index knows come first, since it also knows the offsets of their markers.
    let mut cases: Vec<_> = survey
        .interrupted
        .iter()
        .map(|it| (it, judge.indexed(it)))
        .collect();
    cases.sort_by_key(|(_, indexed)| !matches!(indexed, Indexed::AbortedAt(_)));
    let mut markers = Vec::new();
    for (interrupted, indexed) in cases {
        let producer = interrupted.transaction.producer_id;
        let coordinator_epoch = survey.coordinator_epochs.get(&producer).copied();
        markers.extend(judge.marker(interrupted, indexed, coordinator_epoch.unwrap_or(0).max(0)));
    }
    let mut spans = Vec::new();
    for interrupted in survey.interrupted {
        spans.push(Span {
            producer_id: interrupted.transaction.producer_id,
            first_offset: interrupted.transaction.first_offset,
            losses: interrupted.gaps,
        });
    }
    let starts = lost.iter().map(|gap| gap.first).collect();
    Ok(Endings {
        markers,
        open_at_losses: Arc::new(OpenAtLosses::new(starts, spans)),
    })
}

/// For each loss, the replica whose indexes prove most is believed.
fn doubts(lost: &[Gap], replicas: &[Remains], indexes: &[OldAborts]) -> Vec<Doubts> {
    let mut so_far = Doubts::default();
    let mut all = vec![so_far];
    for gap in lost {
        let mut proof = Proof::Nothing;
        for (replica, index) in replicas.iter().zip(indexes) {
            if let Ok(number) = replica.gaps.binary_search_by_key(&gap.first, |it| it.first) {
                proof = proof.max(index.proof_for(&replica.gaps[number]));
            }
        }
        so_far.spoilt += usize::from(proof == Proof::Nothing);
        so_far.unproved += usize::from(proof != Proof::Whole);
        so_far.with_abort += usize::from(indexes.iter().any(|index| index.has_abort_in(gap)));
        all.push(so_far);
    }
    all
}

impl Judge<'_> {
    /// The doubts about the losses that interrupt a transaction.
    fn doubts_about(&self, it: &Interrupted) -> Doubts {
        let before = self.doubts[it.gaps.start];
        let after = self.doubts[it.gaps.end];
        Doubts {
            spoilt: after.spoilt - before.spoilt,
            unproved: after.unproved - before.unproved,
            with_abort: after.with_abort - before.with_abort,
        }
    }

    fn indexed(&self, it: &Interrupted) -> Indexed {
        let gaps = &self.lost[it.gaps.clone()];
        let Some(first_lost) = gaps.first().map(|gap| gap.first) else {
            return Indexed::Nothing;
        };
        let producer = it.transaction.producer_id;
        let entries = self
            .indexes
            .iter()
            .filter_map(|index| index.next_of(producer, first_lost));
        let Some(entry) = entries.min_by_key(|entry| entry.last_offset) else {
            return Indexed::Nothing;
        };
        if entry.first_offset >= first_lost {
            let next_offset = it.next.map_or(Offset::MAX, |next| next.base_offset);
            return if entry.first_offset <= next_offset {
                Indexed::Ended
            } else {
                Indexed::Nothing
            };
        }
        let marker = entry.last_offset;
        let passed = gaps.partition_point(|gap| gap.offsets().last < marker);
        if gaps.get(passed).is_some_and(|gap| gap.first <= marker) {
            Indexed::AbortedAt(marker)
        } else if it.next.is_some() && it.next_marker.is_none_or(|it| marker <= it.base_offset) {
            Indexed::WentOn
        } else {
            Indexed::Nothing
        }
    }

    /// Whether the transaction's marker is lost, or will never be written.
    fn needs_marker(&self, it: &Interrupted, indexed: Indexed, ending: Option<&Ending>) -> bool {
        let transaction = &it.transaction;
        if matches!(indexed, Indexed::AbortedAt(_) | Indexed::Ended) {
            return true;
        }
        if let Some(next) = &it.next {
            if has_ended(transaction, next) || !next.is_transactional() {
                return true;
            }
            // A producer that keeps one epoch for all its transactions does not show where one
            // ends. If the indexes are whole and list no abort, it shares the fate of the next
            // marker.
            let marker_epoch = it.next_marker.map(|marker| marker.producer_epoch);
            let keeps_its_epoch = marker_epoch <= Some(transaction.producer_epoch);
            return keeps_its_epoch
                && indexed != Indexed::WentOn
                && self.doubts_about(it).spoilt > 0;
        }
        match self.open_at_end {
            OpenAtEnd::End => true,
            OpenAtEnd::EndIfItHangs if it.gaps.is_empty() => ending.is_some(),
            OpenAtEnd::Leave if it.gaps.is_empty() => false,
            _ => {
                !self.coordinator_will_end(transaction)
                    && !self.is_open_in_last_snapshot(transaction)
            }
        }
    }

    fn coordinator_will_end(&self, transaction: &OpenTransaction) -> bool {
        let name = self.own.topic_partition();
        name.is_some_and(|name| self.coordinators.will_end(transaction, name))
    }

    /// Whether the broker's own snapshot at the log's end has the transaction open.
    fn is_open_in_last_snapshot(&self, transaction: &OpenTransaction) -> bool {
        self.last_snapshot.iter().any(|state| {
            state.producer_id == transaction.producer_id
                && state.transaction_first_offset == Some(transaction.first_offset)
        })
    }

    /// Where the marker goes: where it was, or else at the last free offset of the first loss that
    /// has one, or else after the log's end.
    fn place_for(&self, it: &Interrupted, indexed: Indexed) -> Option<Offset> {
        if let Indexed::AbortedAt(offset) = indexed
            && !self.taken.contains(&offset)
        {
            return Some(offset);
        }
        for gap in &self.lost[it.gaps.clone()] {
            let Some(mut free) = gap.last else { continue };
            for taken in self.taken.range(gap.first..=free).rev() {
                if *taken < free {
                    break;
                }
                free = free - 1;
            }
            if free >= gap.first {
                return Some(free);
            }
        }
        match it.next {
            None => Some(self.end),
            Some(_) => None,
        }
    }

    /// Whether the transaction was aborted, and what tells.
    fn outcome(
        &self,
        it: &Interrupted,
        indexed: Indexed,
        ending: Option<&Ending>,
    ) -> (bool, Evidence) {
        if matches!(indexed, Indexed::AbortedAt(_)) {
            return (true, Evidence::TransactionIndex);
        }
        if let Some(aborts) = ending.and_then(|ending| ending.aborts) {
            return (aborts, Evidence::Coordinator);
        }
        // Every abort has an entry, so a transaction that ended without one was committed.
        let doubts = self.doubts_about(it);
        let keeps_its_epoch = it
            .next
            .is_some_and(|next| !has_ended(&it.transaction, &next));
        let is_committed = match indexed {
            Indexed::Ended if keeps_its_epoch => doubts.spoilt == 0,
            Indexed::Ended => doubts.unproved == 0,
            _ => it.next.is_some() && doubts.unproved == 0 && doubts.with_abort == 0,
        };
        if is_committed {
            (false, Evidence::TransactionIndex)
        } else {
            (true, Evidence::None)
        }
    }

    fn marker(
        &mut self,
        it: &Interrupted,
        indexed: Indexed,
        coordinator_epoch: i32,
    ) -> Option<NewMarker> {
        let transaction = &it.transaction;
        let name = self.own.topic_partition();
        let ending = name.and_then(|name| self.coordinators.ending(transaction, name));
        if !self.needs_marker(it, indexed, ending.as_ref()) {
            return None;
        }
        let offset = self.place_for(it, indexed)?;
        self.taken.insert(offset);
        self.end = self.end.max(offset + 1);
        let (aborts, evidence) = self.outcome(it, indexed, ending.as_ref());
        Some(NewMarker {
            offset,
            producer_id: transaction.producer_id,
            producer_epoch: ending.map_or(transaction.producer_epoch, |ending| ending.epoch),
            first_offset: transaction.first_offset,
            marker: Marker {
                aborts,
                coordinator_epoch,
            },
            evidence,
        })
    }
}
