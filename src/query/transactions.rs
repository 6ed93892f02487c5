//! The open transactions of partitions, held against what the coordinators wrote.

use std::collections::HashMap;
use std::ops::ControlFlow;

use serde::Serialize;

use crate::error::Result;
use crate::format::index::AbortedTransaction;
use crate::format::names::TRANSACTION_TOPIC;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::log::seek::Extent;
use crate::problem::Problem;
use crate::rules::transactions::{OpenTransaction, Tracker};
use crate::state::cluster::Cluster;
use crate::state::coordinators::{Coverage, Fate, TransactionLog};
use crate::state::copies::{assignment_of, is_behind};
use crate::types::{Offset, ProducerId, Timestamp};

/// `transaction.max.timeout.ms`, unless it is set.
pub const USUAL_TIMEOUT_MS: i64 = 15 * 60_000;

/// Whether an open transaction will end by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Its coordinator will end it.
    Known,
    /// No coordinator will.
    Hanging,
    /// The paths do not tell.
    Unknown,
}

/// An open transaction, and all that is known of it.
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
    /// What its coordinator wrote.
    pub fate: Fate,
}

impl Open {
    /// When its coordinator aborts it, if one is going to end it.
    pub fn times_out_at(&self) -> Option<Timestamp> {
        match self.fate {
            Fate::Running { times_out_at } => times_out_at,
            Fate::Ended(_) | Fate::NotRecorded => None,
        }
    }

    /// Whether its coordinator has aborted it, or else committed it. `None` if that is not known.
    pub fn was_aborted(&self) -> Option<bool> {
        match &self.fate {
            Fate::Ended(ending) => ending.aborts,
            Fate::Running { .. } | Fate::NotRecorded => None,
        }
    }
}

/// What a verdict on a transaction rests on.
pub struct Judge<'a> {
    pub coordinators: TransactionLog,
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
        let (coordinators, problems) = TransactionLog::read(partitions, reading);
        let judge = Self {
            coordinators,
            coverage: Coverage::of(TRANSACTION_TOPIC, partitions, cluster),
            cluster,
            now,
            timeout_ms: USUAL_TIMEOUT_MS,
        };
        (judge, problems)
    }

    /// Whether a transaction should have ended by now.
    pub fn is_overdue(&self, open: &Open) -> bool {
        match open.times_out_at() {
            Some(time) => time < self.now,
            None => open.state == State::Hanging || open.age_ms > self.timeout_ms,
        }
    }

    /// The open transactions, oldest first. Also gives the damage that may have hidden a marker.
    pub fn open_in(
        &self,
        partition: &Partition,
        reading: &Reading,
    ) -> Result<(Vec<Open>, Option<Problem>)> {
        let extent = partition.extent(reading)?;
        let tracker = partition.open_transactions(extent.end, reading)?;
        let Some(oldest) = tracker.first_unstable_offset() else {
            return Ok((Vec::new(), None));
        };
        let (epochs, damage) = coordinator_epochs(partition, extent.end, reading)?;
        // The marker may lie in the damage, or not have reached a replica that has fallen behind.
        let may_have_marker = damage.is_some() || is_behind(partition, self.cluster);
        let mut all = Vec::new();
        for transaction in tracker.open() {
            let producer = transaction.producer_id;
            let fate = self
                .coordinators
                .fate(transaction, partition.topic_partition());
            let age_ms = self.now - transaction.last_timestamp;
            let state = match fate {
                Fate::Running { .. } => State::Known,
                _ if may_have_marker => State::Unknown,
                Fate::Ended(_) if self.is_last_word(partition) => State::Hanging,
                _ if self.knows_all() && age_ms > self.timeout_ms => State::Hanging,
                _ => State::Unknown,
            };
            all.push(Open {
                transaction: *transaction,
                coordinator_epoch: epochs.get(&producer).copied().filter(|epoch| *epoch >= 0),
                age_ms,
                last_stable_offset: oldest.clamp(extent.start, extent.high_watermark),
                extent,
                transactional_id: self.coordinators.transactional_id(producer).map(Into::into),
                state,
                fate,
            });
        }
        Ok((all, damage))
    }

    /// Whether this is the partition's only copy, and no broker is writing to it.
    fn is_last_word(&self, partition: &Partition) -> bool {
        let assignment = assignment_of(partition, self.cluster);
        !partition.is_live() && assignment.is_some_and(|it| it.replicas.len() == 1)
    }

    /// Whether every record of every coordinator was read.
    fn knows_all(&self) -> bool {
        self.coverage.is_whole() && !self.coordinators.has_gaps
    }
}

/// The epoch of the coordinator that wrote each producer's last marker, and the first damage after
/// the newest producer snapshot.
fn coordinator_epochs(
    partition: &Partition,
    end: Offset,
    reading: &Reading,
) -> Result<(HashMap<ProducerId, i32>, Option<Problem>)> {
    let (from, producers) = partition.producers_up_to(end);
    let mut epochs = HashMap::new();
    for producer in producers {
        epochs.insert(producer.producer_id, producer.coordinator_epoch);
    }
    let mut damage = None;
    partition.survey_from(from, reading, |number, seen| {
        if let (Some(batch), Some(marker)) = (seen.entry.batch(), seen.marker) {
            epochs.insert(batch.header.producer_id, marker.coordinator_epoch);
        }
        if let Some(skipped) = seen.entry.skipped()
            && !skipped.is_routine
            && damage.is_none()
        {
            damage = Some((number, skipped.clone()));
        }
        ControlFlow::Continue(())
    })?;
    let Some((number, skipped)) = damage else {
        return Ok((epochs, None));
    };
    let log = partition.open(number, reading)?;
    Ok((epochs, Some(skipped.problem(&log))))
}

/// Each aborted transaction, by the markers in the log.
pub fn aborted_in(
    partition: &Partition,
    reading: &Reading,
    mut each: impl FnMut(AbortedTransaction) -> Result<()>,
) -> Result<()> {
    let selected = partition.selected();
    let Some(first) = partition.segments.get(selected.start) else {
        return Ok(());
    };
    let producers = partition
        .producers_if_readable(first.base)
        .unwrap_or_default();
    let mut tracker = Tracker::from_snapshot(&producers);
    let mut result = Ok(());
    partition.survey_from(first.base, reading, |number, seen| {
        if !selected.contains(&number) {
            return ControlFlow::Break(());
        }
        if let Some(abort) = seen.track(&mut tracker).and_then(|ended| ended.aborted) {
            result = each(abort);
        }
        match result {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        }
    })?;
    result
}
