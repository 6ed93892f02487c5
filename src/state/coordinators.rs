//! What the transaction coordinators wrote in `__transaction_state`.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::replay::{Event, replay};
use crate::error::Result;
use crate::format::names::TRANSACTION_TOPIC;
use crate::internal_topics::{DecodedRecord, InternalTopic, Struct, Value};
use crate::log::Reading;
use crate::log::discover::{Selection, discover_log_dirs};
use crate::log::log_dir::LogDir;
use crate::problem::Problem;
use crate::rules::transactions::OpenTransaction;
use crate::types::{ProducerId, Timestamp, TopicPartition};

/// The coordinator's decision to commit or abort a transaction.
#[derive(Clone, Copy, Debug)]
struct Decision {
    aborts: bool,
    /// The producer epoch of its markers.
    epoch: i16,
    /// Whether every transaction of this producer has an epoch of its own, as from Kafka 4.0 on.
    bumps_epoch: bool,
    /// Whether the coordinator counts all of its markers as written.
    is_complete: bool,
    time: Timestamp,
}

impl Decision {
    fn of(data: &Struct) -> Option<Self> {
        let status = data.get("transactionStatus").text();
        let is_complete = status.starts_with("Complete");
        (status.ends_with("Commit") || status.ends_with("Abort")).then(|| Self {
            aborts: status.ends_with("Abort"),
            epoch: data.get("producerEpoch").int() as i16,
            bumps_epoch: data.get("clientTransactionVersion").int() >= 2,
            is_complete,
            time: Timestamp(data.get("transactionLastUpdateTimestampMs").int()),
        })
    }
}

/// What is known of the end of a transaction whose marker is not in its partition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub transactional_id: String,
    /// `None` if the record that told has been compacted away.
    pub aborts: Option<bool>,
    /// The producer epoch for its marker.
    pub epoch: i16,
}

#[derive(Debug, Default)]
struct Producer {
    transactional_id: String,
    /// Only for producers that were asked about, and in the order of the log.
    decisions: Vec<Decision>,
    running: Option<Running>,
}

/// The records about some producers, from the partitions of `__transaction_state` that are at hand.
#[derive(Debug, Default)]
pub struct TransactionLog(HashMap<ProducerId, Producer>);

/// A transaction that its coordinator has begun, and has yet to write the markers of.
#[derive(Debug)]
pub struct Running {
    epoch: i16,
    partitions: HashSet<TopicPartition>,
    /// When the coordinator aborts it.
    pub times_out_at: Option<Timestamp>,
}

impl Running {
    /// `data` is the value of a record in `__transaction_state`.
    pub fn of(data: &Struct) -> Option<Self> {
        let partitions = |topic: &Value| {
            let name = |number: &Value| TopicPartition {
                topic: topic.get("topic").text().into(),
                partition: number.int() as i32,
            };
            topic
                .get("partitionIds")
                .list()
                .iter()
                .map(name)
                .collect::<Vec<_>>()
        };
        let status = data.get("transactionStatus").text();
        (status == "Ongoing" || status.starts_with("Prepare")).then(|| Self {
            epoch: data.get("producerEpoch").int() as i16,
            partitions: data
                .get("transactionPartitions")
                .list()
                .iter()
                .flat_map(partitions)
                .collect(),
            times_out_at: Some(Timestamp(data.get("transactionStartTimestampMs").int()))
                .filter(|start| start.0 >= 0)
                .map(|start| start + data.get("transactionTimeoutMs").int()),
        })
    }

    /// Whether a marker is still to come in this partition.
    pub fn will_mark(&self, partition: &TopicPartition) -> bool {
        self.partitions.contains(partition)
    }
}

impl TransactionLog {
    pub fn load(
        log_dirs: &[Arc<LogDir>],
        producers: impl Iterator<Item = ProducerId>,
        reading: &Reading,
    ) -> Self {
        let mut known: HashMap<_, _> = producers.map(|id| (id, Producer::default())).collect();
        let selection = Selection {
            topics: vec![TRANSACTION_TOPIC.into()],
            ..Selection::default()
        };
        let paths: Vec<_> = log_dirs
            .iter()
            .filter(|_| !known.is_empty())
            .map(|log_dir| log_dir.path.clone())
            .collect();
        for source in &discover_log_dirs(&paths, &selection, reading).partitions {
            // Damage in that log is reported where it lies. Here it only means that less is known.
            let _: Vec<Result<Problem>> = replay(
                source,
                source.log_start(),
                InternalTopic::TransactionState,
                reading,
                |event| {
                    if let Event::Record {
                        record:
                            DecodedRecord {
                                key: Some(Ok(key)),
                                value: Some(Ok(value)),
                            },
                        ..
                    } = event
                        && let Some(producer) =
                            known.get_mut(&ProducerId(value.data.get("producerId").int()))
                    {
                        producer.transactional_id = key.data.get("transactionalId").text().into();
                        producer.running = Running::of(&value.data);
                        producer.decisions.extend(Decision::of(&value.data));
                    }
                },
            );
        }
        Self(known)
    }

    /// Whether the coordinator is still going to write a marker for this transaction.
    pub fn will_end(&self, open: &OpenTransaction, partition: &TopicPartition) -> bool {
        let running = self
            .0
            .get(&open.producer_id)
            .and_then(|producer| producer.running.as_ref());
        running.is_some_and(|running| running.will_mark(partition))
            && self.ending(open, partition).is_none()
    }

    /// How the transaction ended, if its coordinator is known to be done with it and so will never
    /// write its marker again.
    pub fn ending(&self, open: &OpenTransaction, partition: &TopicPartition) -> Option<Ending> {
        let producer = self.0.get(&open.producer_id)?;
        let its_own = |decision: &&Decision| {
            decision.bumps_epoch && decision.epoch == open.producer_epoch.saturating_add(1)
        };
        let (own, last) = (
            producer.decisions.iter().rfind(its_own),
            producer.decisions.last()?,
        );
        // A marker for the partition is still to come. With one epoch for many transactions, it may be this one's.
        let is_pending = producer.running.as_ref().is_some_and(|running| {
            running.will_mark(partition)
                && running.epoch
                    <= open
                        .producer_epoch
                        .saturating_add(own.is_some_and(|it| !it.is_complete).into())
        });
        let is_past = last.epoch > open.producer_epoch
            || (!last.bumps_epoch
                && last.epoch == open.producer_epoch
                && last.time >= open.last_timestamp);
        if is_pending || !is_past {
            return None;
        }
        // Without an epoch of its own, the transaction is known only if all those of its epoch ended alike.
        let mut alike = producer
            .decisions
            .iter()
            .filter(|it| !it.bumps_epoch && it.epoch == open.producer_epoch)
            .map(|it| it.aborts);
        let first = alike.next();
        let aborts = own
            .map(|it| it.aborts)
            .or(first.filter(|first| *first && alike.all(|aborts| aborts)));
        let epoch = own.map_or(open.producer_epoch, |own| own.epoch);
        Some(Ending {
            transactional_id: producer.transactional_id.clone(),
            aborts,
            epoch,
        })
    }
}
