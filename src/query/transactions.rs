//! The open transactions of partitions, held against what the coordinators wrote.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;

use serde::Serialize;

use super::groups::Coverage;
use crate::error::Result;
use crate::format::index::AbortedTransaction;
use crate::format::names::TRANSACTION_TOPIC;
use crate::internal_topics::{DecodedRecord, InternalTopic, Struct};
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::log::seek::Extent;
use crate::problem::Problem;
use crate::rules::transactions::{OpenTransaction, Tracker};
use crate::state::cluster::Cluster;
use crate::state::coordinators::Running;
use crate::state::replay::{Event, replay};
use crate::types::{Offset, ProducerId, Timestamp};

/// The last word of a coordinator on one transactional id.
struct Coordinated {
    /// The id changes when its epoch runs out, and the one before or after may be at work.
    producers: [ProducerId; 3],
    running: Option<Running>,
}

impl Coordinated {
    fn of(data: &Struct) -> Self {
        let producer = |name| {
            Some(data.get(name))
                .filter(|id| !id.is_null())
                .map_or(ProducerId::NONE, |id| ProducerId(id.int()))
        };
        Self {
            producers: ["producerId", "previousProducerId", "nextProducerId"].map(producer),
            running: Running::of(data),
        }
    }
}

/// The partitions of `__transaction_state` that are at hand.
#[derive(Default)]
pub struct Coordinators {
    by_id: BTreeMap<String, Coordinated>,
    /// The transactional id that each producer id belongs to.
    ids: HashMap<ProducerId, String>,
    /// Whether some record could not be read, so that silence proves nothing.
    has_gaps: bool,
}

impl Coordinators {
    /// Replays those of `partitions` that are of `__transaction_state`.
    pub fn read(partitions: &[Partition], reading: &Reading) -> (Self, Vec<Result<Problem>>) {
        let mut all = Self::default();
        let sources = partitions
            .iter()
            .filter(|partition| partition.topic() == Some(TRANSACTION_TOPIC));
        let problems = sources
            .flat_map(|source| all.load(source, reading))
            .collect();
        for (id, coordinated) in &all.by_id {
            let producers = coordinated
                .producers
                .into_iter()
                .filter(|producer| *producer != ProducerId::NONE);
            all.ids
                .extend(producers.map(|producer| (producer, id.clone())));
        }
        (all, problems)
    }

    pub fn transactional_id(&self, producer: ProducerId) -> Option<&String> {
        self.ids.get(&producer)
    }

    fn load(&mut self, source: &Partition, reading: &Reading) -> Vec<Result<Problem>> {
        let problems = replay(
            source,
            source.log_start(),
            InternalTopic::TransactionState,
            reading,
            |event| match event {
                Event::Record {
                    record:
                        DecodedRecord {
                            key: Some(Ok(key)),
                            value: value @ (None | Some(Ok(_))),
                        },
                    ..
                } => {
                    let id = key.data.get("transactionalId").text();
                    match value.and_then(Result::ok) {
                        Some(value) => self.by_id.insert(id.into(), Coordinated::of(&value.data)),
                        None => self.by_id.remove(&*id),
                    };
                }
                Event::Record { .. } => self.has_gaps = true,
                _ => {}
            },
        );
        self.has_gaps |= !problems.is_empty();
        problems
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Known,
    Hanging,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Open {
    pub transaction: OpenTransaction,
    pub coordinator_epoch: Option<i32>,
    /// Since the producer's last write.
    pub age_ms: i64,
    pub last_stable_offset: Offset,
    pub extent: Extent,
    pub transactional_id: Option<String>,
    pub state: State,
    /// When its coordinator aborts it, if one knows it.
    pub times_out_at: Option<Timestamp>,
}

/// `transaction.max.timeout.ms`, unless it is set.
pub const USUAL_TIMEOUT_MS: i64 = 15 * 60_000;

/// What a verdict on a transaction rests on.
pub struct Judge<'a> {
    pub coordinators: Coordinators,
    pub coverage: Coverage,
    pub cluster: Option<&'a Cluster>,
    pub now: Timestamp,
    pub timeout_ms: i64,
}

impl<'a> Judge<'a> {
    /// A judge who has the coordinators among `partitions`. Also gives the damage in those.
    pub fn new(
        partitions: &[Partition],
        cluster: Option<&'a Cluster>,
        now: Timestamp,
        reading: &Reading,
    ) -> (Self, Vec<Result<Problem>>) {
        let (coordinators, problems) = Coordinators::read(partitions, reading);
        let coverage = Coverage::of(TRANSACTION_TOPIC, partitions, cluster);
        (
            Self {
                coordinators,
                coverage,
                cluster,
                now,
                timeout_ms: USUAL_TIMEOUT_MS,
            },
            problems,
        )
    }

    /// Whether a transaction should have ended by now.
    pub fn is_overdue(&self, open: &Open) -> bool {
        open.times_out_at
            .map_or(open.age_ms > self.timeout_ms, |time| time < self.now)
    }

    /// A replica that has fallen behind may simply lack the marker.
    pub fn is_behind(&self, partition: &Partition) -> bool {
        let node = partition
            .context()
            .and_then(|log_dir| log_dir.meta.parsed()?.node_id);
        let assignment = self
            .cluster
            .zip(partition.topic_partition())
            .and_then(|(cluster, name)| cluster.assignment(name));
        node.zip(assignment).is_some_and(|(node, assignment)| {
            !assignment.isr.is_empty() && !assignment.isr.contains(&node)
        })
    }

    /// Also gives the damage that may have hidden a marker.
    pub fn open_in(
        &self,
        partition: &Partition,
        reading: &Reading,
    ) -> Result<(Vec<Open>, Vec<Result<Problem>>)> {
        let extent = partition.extent(reading)?;
        let tracker = partition.open_transactions(extent.end, reading)?;
        let Some(oldest) = tracker.first_unstable_offset() else {
            return Ok(Default::default());
        };
        let (epochs, damage) = coordinator_epochs(partition, reading)?;
        let problems = Vec::from_iter(damage.map(Ok));
        let is_certain = self.coverage.is_whole()
            && !self.coordinators.has_gaps
            && problems.is_empty()
            && !self.is_behind(partition);
        let judge = |transaction: &OpenTransaction| {
            let id = self.coordinators.transactional_id(transaction.producer_id);
            let running = id.and_then(|id| self.coordinators.by_id[id].running.as_ref());
            let owner = running.filter(|it| {
                partition
                    .topic_partition()
                    .is_none_or(|name| it.will_mark(name))
            });
            let age_ms = self.now - transaction.last_timestamp;
            Open {
                transaction: *transaction,
                coordinator_epoch: epochs
                    .get(&transaction.producer_id)
                    .copied()
                    .filter(|epoch| *epoch >= 0),
                age_ms,
                last_stable_offset: oldest.clamp(extent.start, extent.high_watermark),
                extent,
                transactional_id: id.cloned(),
                times_out_at: owner.and_then(|owner| owner.times_out_at),
                state: match owner {
                    Some(_) => State::Known,
                    _ if is_certain && age_ms > self.timeout_ms => State::Hanging,
                    _ => State::Unknown,
                },
            }
        };
        Ok((tracker.open().map(judge).collect(), problems))
    }
}

/// The epoch of the coordinator that wrote each producer's last marker.
fn coordinator_epochs(
    partition: &Partition,
    reading: &Reading,
) -> Result<(HashMap<ProducerId, i32>, Option<Problem>)> {
    let snapshot = partition
        .snapshots
        .iter()
        .rev()
        .find_map(|offset| Some((*offset, partition.producers_at(*offset)?)));
    let (from, producers) = snapshot.unwrap_or((Offset::MIN, Vec::new()));
    let mut epochs: HashMap<_, _> = producers
        .iter()
        .map(|producer| (producer.producer_id, producer.coordinator_epoch))
        .collect();
    let mut damaged = None;
    partition.survey_from(from, reading, |number, seen| {
        let marker = seen.entry.batch().zip(seen.marker);
        epochs.extend(
            marker.map(|(batch, marker)| (batch.header.producer_id, marker.coordinator_epoch)),
        );
        let found = seen.entry.skipped().filter(|skipped| !skipped.is_routine);
        damaged = damaged
            .take()
            .or(found.map(|skipped| (number, skipped.clone())));
        ControlFlow::Continue(())
    })?;
    let problem = damaged.map(|(number, skipped)| {
        partition
            .open(number, reading)
            .map(|log| skipped.problem(&log))
    });
    Ok((epochs, problem.transpose()?))
}

/// Each aborted transaction, by the markers in the log.
pub fn aborted_in(
    partition: &Partition,
    reading: &Reading,
    mut each: impl FnMut(AbortedTransaction) -> Result<()>,
) -> Result<()> {
    let Some(first) = partition.segments.get(partition.selected().start) else {
        return Ok(());
    };
    let (mut tracker, mut result) = (
        Tracker::from_snapshot(&partition.producers_at(first.base).unwrap_or_default()),
        Ok(()),
    );
    partition.survey_from(first.base, reading, |number, seen| {
        let is_selected = partition.selected().contains(&number);
        if let Some(abort) = seen
            .track(&mut tracker)
            .and_then(|ended| ended.aborted)
            .filter(|_| is_selected)
        {
            result = each(abort);
        }
        if result.is_ok() && is_selected {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    })?;
    result
}
