//! What the transaction coordinators wrote in `__transaction_state`, and what that means for a
//! transaction that is open in a partition. `verify`, `repair`, `transactions`, `groups` and
//! `stats` all ask [`TransactionLog::fate`].

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::coverage::partitions_in;
use crate::error::Result;
use crate::format::names::TRANSACTION_TOPIC;
use crate::internal_topics::InternalTopic;
use crate::internal_topics::view::transactions::{Status, TransactionState, transactional_id};
use crate::log::Reading;
use crate::log::log_dir::LogDir;
use crate::log::partition::Partition;
use crate::problem::Problem;
use crate::rules::transactions::OpenTransaction;
use crate::state::replay::{Event, replay};
use crate::types::{ProducerId, Timestamp, TopicPartition};

/// What is known of the end of a transaction whose marker is not in its partition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub transactional_id: String,
    /// `None` if the coordinator's log no longer tells.
    pub aborts: Option<bool>,
    /// The producer epoch for its marker.
    pub epoch: i16,
}

/// What becomes of a transaction that is open in a partition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Its coordinator is going to write a marker. It aborts the transaction at this time.
    Running { times_out_at: Option<Timestamp> },
    /// Its coordinator is done with it, and will never write its marker again.
    Ended(Ending),
    /// No record that was read is about it.
    NotRecorded,
}

/// The coordinator's decision to commit or abort a transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Decision {
    aborts: bool,
    /// The producer epoch of its markers.
    epoch: i16,
    /// Whether every transaction of this producer has an epoch of its own.
    bumps_epoch: bool,
    /// Whether the coordinator counts all of its markers as written.
    is_complete: bool,
}

/// All that the log has about one producer id.
#[derive(Debug, Default)]
struct Producer {
    transactional_id: String,
    /// In the order of the log. A run of like decisions is kept as its last one.
    decisions: Vec<Decision>,
    /// When the last of them was written.
    decided_at: Timestamp,
}

/// The partitions of `__transaction_state` that are at hand.
#[derive(Debug, Default)]
pub struct TransactionLog {
    /// The last word on each transactional id.
    latest: BTreeMap<String, TransactionState>,
    producers: HashMap<ProducerId, Producer>,
    /// Whether some record could not be read, so that silence proves nothing.
    pub has_gaps: bool,
}

impl Producer {
    fn note(&mut self, state: &TransactionState) {
        let (aborts, is_complete) = match state.status {
            Status::Prepared { aborts } => (aborts, false),
            Status::Complete { aborts } => (aborts, true),
            Status::Idle | Status::Ongoing => return,
        };
        let decision = Decision {
            aborts,
            epoch: state.producer_epoch,
            bumps_epoch: state.bumps_epoch,
            is_complete,
        };
        self.decisions.pop_if(|last| {
            Decision {
                is_complete,
                ..*last
            } == decision
        });
        self.decisions.push(decision);
        self.decided_at = state.updated_at;
    }

    /// The decision on just this transaction. Only one that had an epoch of its own can be found.
    fn decision_on(&self, open: &OpenTransaction) -> Option<&Decision> {
        let marker_epoch = open.producer_epoch.saturating_add(1);
        let mut decisions = self.decisions.iter();
        decisions.rfind(|decision| decision.bumps_epoch && decision.epoch == marker_epoch)
    }

    /// Whether the coordinator has decided on this transaction or on a later one.
    fn has_passed(&self, open: &OpenTransaction) -> bool {
        let Some(last) = self.decisions.last() else {
            return false;
        };
        if last.epoch != open.producer_epoch {
            return last.epoch > open.producer_epoch;
        }
        // With one epoch for many transactions, only the time tells them apart.
        !last.bumps_epoch && self.decided_at >= open.last_timestamp
    }

    /// Whether the log has transactions of this shared epoch, and all of them were aborted.
    fn aborted_all_at(&self, epoch: i16) -> bool {
        let mut has_any = false;
        for decision in &self.decisions {
            if !decision.bumps_epoch && decision.epoch == epoch {
                if !decision.aborts {
                    return false;
                }
                has_any = true;
            }
        }
        has_any
    }
}

impl TransactionLog {
    /// Replays those of `partitions` that are of `__transaction_state`. There must be one copy of
    /// each. Also gives the damage in them.
    pub fn read(partitions: &[Partition], reading: &Reading) -> (Self, Vec<Result<Problem>>) {
        let mut log = Self::default();
        let mut problems = Vec::new();
        for source in partitions {
            if source.topic() == Some(TRANSACTION_TOPIC) {
                let topic = InternalTopic::TransactionState;
                let start = source.log_start();
                problems.extend(replay(source, start, topic, reading, |event| {
                    log.event(event)
                }));
            }
        }
        log.has_gaps |= !problems.is_empty();
        (log, problems)
    }

    /// Replays the best copy of each partition in these log directories, which may be those of
    /// several nodes. It reads nothing if there is no producer to ask about.
    pub fn load(
        log_dirs: &[Arc<LogDir>],
        mut producers: impl Iterator<Item = ProducerId>,
        reading: &Reading,
    ) -> Self {
        if producers.next().is_none() {
            return Self::default();
        }
        let partitions = partitions_in(log_dirs, &[TRANSACTION_TOPIC], reading);
        // Damage in that log is reported where it lies. Here it only means that less is known.
        Self::read(&partitions, reading).0
    }

    fn event(&mut self, event: Event) {
        let Event::Record { record, .. } = event else {
            return;
        };
        let (Some(Ok(key)), Ok(value)) = (record.key, record.value.transpose()) else {
            self.has_gaps = true;
            return;
        };
        let id = transactional_id(&key);
        match value {
            Some(value) => self.apply(id, TransactionState::of(&value)),
            None => {
                self.latest.remove(&id);
            }
        }
    }

    fn apply(&mut self, id: String, state: TransactionState) {
        for producer_id in state.neighbour_ids.iter().chain([&state.producer_id]) {
            let producer = self.producers.entry(*producer_id).or_default();
            producer.transactional_id.clone_from(&id);
            if *producer_id == state.producer_id {
                producer.note(&state);
            }
        }
        self.latest.insert(id, state);
    }

    /// The transactional id that a producer id belongs to, or once did.
    pub fn transactional_id(&self, producer: ProducerId) -> Option<&str> {
        Some(&self.producers.get(&producer)?.transactional_id)
    }

    /// What becomes of a transaction that is open in a partition. `partition` is `None` if its path
    /// does not tell its name.
    pub fn fate(&self, open: &OpenTransaction, partition: Option<&TopicPartition>) -> Fate {
        let Some(producer) = self.producers.get(&open.producer_id) else {
            return Fate::NotRecorded;
        };
        let own = producer.decision_on(open);
        let marking = self.latest.get(&producer.transactional_id);
        let marking = marking.filter(|state| will_mark(state, open.producer_id, partition));
        if let Some(state) = marking {
            // The coming marker is this transaction's unless it is for a later epoch. While its own
            // markers are being written, the coordinator is already one epoch ahead.
            let mut own_epoch = open.producer_epoch;
            if own.is_some_and(|decision| !decision.is_complete) {
                own_epoch = own_epoch.saturating_add(1);
            }
            let is_later =
                state.producer_id != open.producer_id || state.producer_epoch > own_epoch;
            // To fence a producer with a shared epoch, the coordinator aborts at the next epoch.
            let is_fencing = !state.bumps_epoch
                && state.status == (Status::Prepared { aborts: true })
                && state.producer_epoch == open.producer_epoch.saturating_add(1);
            if !is_later || is_fencing || !producer.has_passed(open) {
                return Fate::Running {
                    times_out_at: state.times_out_at,
                };
            }
        }
        if !producer.has_passed(open) {
            return Fate::NotRecorded;
        }
        let aborts = match own {
            Some(decision) => Some(decision.aborts),
            // Compaction may have taken an abort, so commits alone prove nothing.
            None if producer.aborted_all_at(open.producer_epoch) => Some(true),
            None => None,
        };
        Fate::Ended(Ending {
            transactional_id: producer.transactional_id.clone(),
            aborts,
            epoch: own.map_or(open.producer_epoch, |decision| decision.epoch),
        })
    }

    /// Whether the coordinator is still going to write a marker for this transaction.
    pub fn will_end(&self, open: &OpenTransaction, partition: &TopicPartition) -> bool {
        matches!(self.fate(open, Some(partition)), Fate::Running { .. })
    }

    /// How the transaction ended, if its coordinator is known to be done with it.
    pub fn ending(&self, open: &OpenTransaction, partition: &TopicPartition) -> Option<Ending> {
        match self.fate(open, Some(partition)) {
            Fate::Ended(ending) => Some(ending),
            Fate::Running { .. } | Fate::NotRecorded => None,
        }
    }
}

/// Whether a marker of this producer is still to come in this partition.
fn will_mark(
    state: &TransactionState,
    producer: ProducerId,
    partition: Option<&TopicPartition>,
) -> bool {
    let is_under_way = matches!(state.status, Status::Ongoing | Status::Prepared { .. });
    let is_its_own = state.producer_id == producer || state.neighbour_ids.contains(&producer);
    is_under_way && is_its_own && partition.is_none_or(|name| state.partitions.contains(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::Offset;

    const COMMIT: Status = Status::Complete { aborts: false };
    const ABORT: Status = Status::Complete { aborts: true };

    /// The fate of a transaction of epoch 5, after the coordinator's records with these epochs.
    fn fate(bumps_epoch: bool, records: &[(i16, Status)]) -> Fate {
        let name = TopicPartition {
            topic: "t".into(),
            partition: 0,
        };
        let mut log = TransactionLog::default();
        for (producer_epoch, status) in records.iter().copied() {
            let state = TransactionState {
                producer_id: ProducerId(7),
                neighbour_ids: Vec::new(),
                producer_epoch,
                bumps_epoch,
                status,
                partitions: vec![name.clone()],
                times_out_at: None,
                updated_at: Timestamp(100),
            };
            log.apply("ledger".into(), state);
        }
        let open = OpenTransaction {
            producer_id: ProducerId(7),
            producer_epoch: 5,
            first_offset: Offset(0),
            last_timestamp: Timestamp(50),
            first_data_offset: None,
        };
        log.fate(&open, Some(&name))
    }

    fn ended(aborts: Option<bool>, epoch: i16) -> Fate {
        Fate::Ended(Ending {
            transactional_id: "ledger".into(),
            aborts,
            epoch,
        })
    }

    const RUNNING: Fate = Fate::Running { times_out_at: None };

    #[test]
    fn a_transaction_with_its_own_epoch_is_found_behind_later_ones() {
        let prepared = Status::Prepared { aborts: false };
        assert_eq!(fate(true, &[(5, COMMIT)]), Fate::NotRecorded);
        assert_eq!(fate(true, &[(5, Status::Ongoing)]), RUNNING);
        assert_eq!(fate(true, &[(6, prepared)]), RUNNING);
        let later = [(6, prepared), (6, COMMIT), (7, ABORT), (7, Status::Ongoing)];
        assert_eq!(fate(true, &later), ended(Some(false), 6));
        assert_eq!(fate(true, &[(9, COMMIT)]), ended(None, 5));
    }

    #[test]
    fn with_a_shared_epoch_only_aborts_are_certain() {
        assert_eq!(fate(false, &[(5, ABORT), (5, ABORT)]), ended(Some(true), 5));
        assert_eq!(fate(false, &[(5, COMMIT), (5, ABORT)]), ended(None, 5));
        assert_eq!(fate(false, &[(5, COMMIT), (5, Status::Ongoing)]), RUNNING);
        let fencing = Status::Prepared { aborts: true };
        assert_eq!(fate(false, &[(5, Status::Ongoing), (6, fencing)]), RUNNING);
    }
}
