//! Replays what is left of the log into all that a snapshot must hold.
//!
//! The cluster's state has the topics, their settings and the features. It leaves out ACLs, quotas,
//! credentials and more, so those are kept beside it as the very bytes that Kafka wrote.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::LogCopy;
use super::merge::MergedLog;
use super::records::{RawBatch, batches};
use crate::internal_topics::InternalTopic;
use crate::internal_topics::view::metadata::Record;
use crate::internal_topics::view::quorum::{Effect, Subject};
use crate::state::cluster::Cluster;
use crate::types::{NodeId, Offset, Timestamp, Uuid};

/// The feature whose level says which records a cluster can read.
pub const METADATA_VERSION: &str = "metadata.version";
/// The feature that turns on eligible leader replicas.
pub const ELR_VERSION: &str = "eligible.leader.replicas.version";

/// The whole of a cluster's metadata.
#[derive(Default)]
pub struct Image {
    pub cluster: Cluster,
    /// The newest record about each thing that `cluster` does not have in full.
    pub kept: BTreeMap<Subject, Vec<u8>>,
    /// The record by which each broker registered, and then the changes to it.
    pub registrations: BTreeMap<NodeId, Vec<Vec<u8>>>,
    /// The topics whose deletion was replayed, even if their creation is lost.
    pub deleted: BTreeSet<Uuid>,
    /// The time of the newest record.
    pub time: Timestamp,
    /// Whether any record has a type, a version or a field that kdump does not know. A snapshot
    /// of ours would lose it.
    pub has_unknown_records: bool,
    /// Whether the records of the node's formatting stood in for the start of the log.
    pub uses_bootstrap: bool,
    /// The records of a metadata transaction that has not ended.
    pending: Option<Vec<Vec<u8>>>,
}

impl Image {
    /// Replays the merged log. The copies give what else is left of it.
    pub fn of(log: &MergedLog, copies: &[&LogCopy]) -> Self {
        let image = Self::default().replay(log, copies);
        if image.level().is_some() {
            return image;
        }
        // A log starts with the records with which the cluster was formatted. A node that had the
        // old log has the right ones, and one that was formatted since may not.
        let mut by_age = copies.to_vec();
        by_age.sort_by_key(|copy| std::cmp::Reverse(copy.reached));
        for copy in by_age {
            let mut first = Self::of_snapshot(&copy.content.bootstrap.0);
            if first.level().is_some() {
                // The controller turns this on together with a setting that is not among them.
                first.cluster.features.remove(ELR_VERSION);
                first.uses_bootstrap = true;
                return first.replay(log, copies);
            }
        }
        image
    }

    /// Replays a snapshot by itself.
    pub fn of_snapshot(bytes: &[u8]) -> Self {
        let mut image = Self::default();
        image.apply_all(bytes);
        image
    }

    /// The level of `metadata.version`.
    pub fn level(&self) -> Option<i64> {
        self.cluster.features.get(METADATA_VERSION).copied()
    }

    fn replay(mut self, log: &MergedLog, copies: &[&LogCopy]) -> Self {
        if log.start() > Offset(0)
            && let Some((_, bytes)) = log.snapshot
        {
            self.apply_all(bytes);
        }
        let mut remains = remains_of_snapshot(log, copies);
        let mut next_offset = log.start();
        for (first, batch) in &log.batches {
            if *first > next_offset {
                // The end of a transaction may have been in the hole, and few are ever aborted.
                self.commit();
            }
            if let Some((_, bytes)) = remains.take_if(|(end, _)| *end <= *first) {
                self.apply_all(bytes);
            }
            self.apply_batch(batch);
            next_offset = batch.header.next_offset();
        }
        // The next leader would abort a transaction that is still open.
        self.pending = None;
        if let Some((_, bytes)) = remains {
            self.apply_all(bytes);
        }
        self
    }

    fn apply_all(&mut self, bytes: &[u8]) {
        for batch in batches(bytes) {
            self.apply_batch(&batch);
        }
    }

    fn apply_batch(&mut self, batch: &RawBatch) {
        self.time = self.time.max(batch.header.max_timestamp);
        let Some(values) = batch.values() else {
            self.has_unknown_records = true;
            return;
        };
        for value in values {
            self.apply_value(value);
        }
    }

    fn commit(&mut self) {
        for value in self.pending.take().unwrap_or_default() {
            self.apply_value(value);
        }
    }

    fn apply_value(&mut self, value: Vec<u8>) {
        let decoded = InternalTopic::ClusterMetadata.decode(None, Some(&value));
        let Some(Ok(message)) = decoded.value else {
            self.has_unknown_records = true;
            return;
        };
        let record = Record::of(&message);
        let effect = Effect::of(&message);
        let has_unknown_fields = !message.data.unknown_tags.is_empty();
        match (&record, &mut self.pending) {
            (Record::BeginTransaction, _) => self.pending = Some(Vec::new()),
            (Record::EndTransaction, _) => self.commit(),
            (Record::AbortTransaction, _) => self.pending = None,
            (_, Some(pending)) => pending.push(value),
            (_, None) => {
                match effect {
                    Some(Effect::Sets(subject)) => {
                        self.kept.insert(subject, value);
                    }
                    Some(Effect::Removes(subject)) => {
                        self.kept.remove(&subject);
                    }
                    None => {
                        self.has_unknown_records |= has_unknown_fields;
                        self.prepare_for(&record, value);
                    }
                }
                self.cluster.apply(record, self.time);
            }
        }
    }

    /// Does what the cluster's state does not do with a record, before that applies it.
    fn prepare_for(&mut self, record: &Record, value: Vec<u8>) {
        match record {
            Record::Topic { name, id } => {
                // The deletion of an older topic of this name was lost.
                if let Some(old) = self.cluster.topic_ids.get(name)
                    && old != id
                {
                    self.remove_topic(*old);
                }
            }
            Record::RemoveTopic { id } => {
                self.deleted.insert(*id);
            }
            Record::RegisterBroker { id, .. } => {
                self.registrations.insert(*id, vec![value]);
            }
            Record::BrokerChange { id, .. } => {
                if let Some(records) = self.registrations.get_mut(id) {
                    records.push(value);
                }
            }
            Record::UnregisterBroker { id, .. } => {
                self.registrations.remove(id);
            }
            _ => {}
        }
    }

    /// Deletes a topic, and its settings.
    pub fn remove_topic(&mut self, id: Uuid) {
        self.deleted.insert(id);
        self.cluster.apply(Record::RemoveTopic { id }, self.time);
    }

    /// Forgets that a node has ever registered.
    pub fn unregister(&mut self, node: NodeId) {
        self.registrations.remove(&node);
        self.kept.remove(&Subject::Controller(node));
    }

    /// Every node that has registered as a broker, or has a replica.
    pub fn brokers(&self) -> BTreeSet<NodeId> {
        let mut brokers: BTreeSet<_> = self.cluster.brokers.keys().copied().collect();
        for topic in self.cluster.topics.values() {
            for assignment in topic.partitions.values() {
                brokers.extend(&assignment.replicas);
            }
        }
        brokers
    }
}

/// The intact batches of a damaged snapshot, if that covers offsets which the log has lost.
fn remains_of_snapshot<'a>(log: &MergedLog, copies: &[&'a LogCopy]) -> Option<(Offset, &'a [u8])> {
    let first_lost = log.holes.first().map_or(log.end.offset, |hole| hole.first);
    let mut newest: Option<(Offset, &[u8])> = None;
    for copy in copies {
        if let Some((end, bytes)) = &copy.content.damaged_snapshot
            && *end > newest.map_or(first_lost, |(so_far, _)| so_far)
        {
            newest = Some((*end, &bytes.0));
        }
    }
    newest
}
