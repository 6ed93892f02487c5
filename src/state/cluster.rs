//! The cluster's state: topics, replicas, settings and nodes. It is a plain value, and the same
//! whether it was read from the metadata log or from ZooKeeper's files.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::secrets;
use crate::format::meta::Properties;
pub use crate::internal_topics::view::metadata::{Assignment, Registration, Voter};
use crate::internal_topics::view::metadata::{BrokerChange, PartitionChange, Record, Setting};
use crate::problem::Kind;
use crate::rules::election::Leadership;
use crate::types::{NodeId, Offset, ProducerId, Timestamp, TopicPartition, Uuid};

/// A topic, with its partitions by their numbers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Topic {
    pub name: String,
    pub partitions: BTreeMap<i32, Assignment>,
}

/// A topic as it was when it was deleted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeletedTopic {
    pub topic: Topic,
    #[serde(serialize_with = "secrets::of_one_topic")]
    pub settings: Properties,
    pub deleted_at: Timestamp,
}

/// The state. Settings that may be secrets are left out when it is serialized.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cluster {
    /// Whether it was read from ZooKeeper's files, and not from a metadata log.
    pub from_zookeeper: bool,
    /// By their ids. [`Self::topic`] and [`Self::all_topics`] also know those that have none.
    pub topics: BTreeMap<Uuid, Topic>,
    pub topic_ids: BTreeMap<String, Uuid>,
    /// By their names. Under ZooKeeper, topics have ids only since Kafka 2.8.
    pub topics_without_id: BTreeMap<String, Topic>,
    /// The topics that ZooKeeper has marked for deletion. They are erased once their brokers run.
    pub being_deleted: BTreeSet<String>,
    #[serde(serialize_with = "secrets::of_topics")]
    pub topic_settings: BTreeMap<String, Properties>,
    /// By node id as text; the empty name holds the defaults for all brokers.
    #[serde(serialize_with = "secrets::of_brokers")]
    pub broker_settings: BTreeMap<String, Properties>,
    pub brokers: BTreeMap<NodeId, Registration>,
    pub controllers: BTreeMap<NodeId, Registration>,
    pub features: BTreeMap<String, i64>,
    /// Topics that were compacted at some point of what was replayed.
    pub once_compacted: BTreeSet<String>,
    /// Empty where the quorum is static, and only server.properties lists its voters.
    pub voters: Vec<Voter>,
    /// The topics whose deletion was replayed, by their ids.
    pub deleted: BTreeMap<Uuid, DeletedTopic>,
    /// The producer ids below this one have been given out.
    pub next_producer_id: ProducerId,
    /// The first record at which a node's replay would throw.
    pub refused: Option<Kind>,
    /// The first record of a type that Kafka 4.4.0 does not have, with that type.
    pub first_unknown: Option<(Offset, i16)>,
    /// The end of the snapshot from which the replay began.
    pub snapshot_offset: Option<Offset>,
    /// Of the last record that counts.
    pub last_offset: Option<Offset>,
}

impl Assignment {
    /// The log directory in which a broker's replica lies, if the controller has been told.
    pub fn directory_on(&self, node: NodeId) -> Option<Uuid> {
        let place = self.replicas.iter().position(|replica| *replica == node)?;
        let id = *self.directories.get(place)?;
        if id.is_reserved() {
            return None;
        }
        Some(id)
    }

    /// What an election goes by.
    pub fn leadership(&self) -> Leadership {
        Leadership {
            leader: self.leader,
            leader_epoch: self.leader_epoch,
            replicas: self.replicas.clone(),
            isr: self.isr.clone(),
            elr: self.elr.clone(),
            last_known_elr: self.last_known_elr.clone(),
        }
    }

    fn apply(&mut self, change: PartitionChange) {
        let lists = [
            (&mut self.replicas, change.replicas),
            (&mut self.isr, change.isr),
            (&mut self.elr, change.elr),
            (&mut self.last_known_elr, change.last_known_elr),
            (&mut self.adding_replicas, change.adding_replicas),
            (&mut self.removing_replicas, change.removing_replicas),
        ];
        for (list, changed) in lists {
            if let Some(changed) = changed {
                *list = changed;
            }
        }
        if let Some(directories) = change.directories {
            self.directories = directories;
        }
        // A new leader starts an epoch, even if it is the same node again.
        if let Some(leader) = change.leader {
            self.leader = leader;
            self.leader_epoch.0 = self.leader_epoch.0.wrapping_add(1);
        }
        self.partition_epoch = self.partition_epoch.wrapping_add(1);
    }

    fn clear_elr(&mut self) {
        if !self.elr.is_empty() || !self.last_known_elr.is_empty() {
            self.elr.clear();
            self.last_known_elr.clear();
            self.partition_epoch = self.partition_epoch.wrapping_add(1);
        }
    }
}

impl Registration {
    fn apply(&mut self, change: BrokerChange) {
        if let Some(fenced) = change.fenced {
            self.fenced = fenced;
        }
        if change.starts_controlled_shutdown {
            self.in_controlled_shutdown = true;
        }
        if let Some(directories) = change.directories {
            self.directories = directories;
        }
    }
}

impl Topic {
    /// How many replicas its partitions have, without those that a reassignment is taking away.
    pub fn replication_factor(&self) -> usize {
        let mut most = 1;
        for assignment in self.partitions.values() {
            let leaving = assignment.removing_replicas.len();
            most = most.max(assignment.replicas.len().saturating_sub(leaving));
        }
        most
    }
}

impl Cluster {
    /// The topic that has this name now.
    pub fn topic(&self, name: &str) -> Option<&Topic> {
        match self.topic_ids.get(name) {
            Some(id) => self.topics.get(id),
            None => self.topics_without_id.get(name),
        }
    }

    /// Each topic with its id, in the order of their names.
    pub fn all_topics(&self) -> Vec<(Option<Uuid>, &Topic)> {
        let mut all = Vec::new();
        for (id, topic) in &self.topics {
            all.push((Some(*id), topic));
        }
        for topic in self.topics_without_id.values() {
            all.push((None, topic));
        }
        all.sort_by(|(_, one), (_, other)| one.name.cmp(&other.name));
        all
    }

    pub(super) fn add_topic(&mut self, id: Option<Uuid>, topic: Topic) {
        match id {
            Some(id) => {
                self.topic_ids.insert(topic.name.clone(), id);
                self.topics.insert(id, topic);
            }
            None => {
                self.topics_without_id.insert(topic.name.clone(), topic);
            }
        }
    }

    /// Sets all the settings of a topic, of a broker, or with an empty name of all brokers.
    pub(super) fn set_settings(&mut self, is_topic: bool, resource: &str, settings: Properties) {
        for (key, value) in settings {
            self.configure(Setting {
                is_topic,
                resource: resource.into(),
                key,
                value: Some(value),
            });
        }
    }

    /// Remembers a policy to compact, whose gaps stay after it has been changed.
    pub(super) fn note_setting(&mut self, resource: &str, key: &str, value: &str) {
        if key.ends_with("cleanup.policy") && value.contains("compact") {
            self.once_compacted.insert(resource.into());
        }
    }

    /// `None` if the cluster has no such partition.
    pub fn assignment(&self, name: &TopicPartition) -> Option<&Assignment> {
        self.topic(&name.topic)?.partitions.get(&name.partition)
    }

    /// Whether a broker keeps a directory with this topic id: the opposite of
    /// `LogManager.isStrayReplica`. That goes by the id, and not by the directory's name.
    pub fn assigns(&self, topic_id: Uuid, partition: i32, node: Option<NodeId>) -> bool {
        let Some(topic) = self.topics.get(&topic_id) else {
            return false;
        };
        let Some(assignment) = topic.partitions.get(&partition) else {
            return false;
        };
        node.is_none_or(|node| assignment.replicas.contains(&node))
    }

    /// Whether the broker is registered, and has not stopped or lost contact.
    fn is_up(&self, node: NodeId) -> bool {
        self.brokers.get(&node).is_some_and(|broker| !broker.fenced)
    }

    /// Whether the partition's replicas can be put in another order. Kafka's tool refuses a list
    /// that names a broker which is down.
    pub fn can_reorder(&self, assignment: &Assignment) -> bool {
        assignment.replicas.iter().all(|node| self.is_up(*node))
    }

    /// Whether any broker is up.
    pub fn has_broker_up(&self) -> bool {
        self.brokers.values().any(|broker| !broker.fenced)
    }

    /// Whether a broker serves the partition. When the last broker goes, nobody may be left to
    /// strike it as the leader, so a leader that is down counts as none.
    pub fn serves(&self, assignment: &Assignment) -> bool {
        assignment.leader.is_some_and(|leader| self.is_up(leader))
    }

    /// The partitions that no broker serves.
    pub fn offline(&self) -> Vec<(TopicPartition, &Assignment)> {
        let mut offline = Vec::new();
        for (_, topic) in self.all_topics() {
            for (number, assignment) in &topic.partitions {
                if !self.serves(assignment) {
                    let name = TopicPartition {
                        topic: topic.name.clone(),
                        partition: *number,
                    };
                    offline.push((name, assignment));
                }
            }
        }
        offline
    }

    /// Whether it was written by a distribution with records and limits of its own.
    pub fn is_foreign(&self) -> bool {
        self.features
            .keys()
            .any(|name| name.starts_with("confluent."))
    }

    /// Why a node with this state would throw at the record, if it would.
    pub(super) fn refusal_of(&self, offset: Offset, record: &Record) -> Option<Kind> {
        match *record {
            Record::BrokerChange { id, epoch, .. } | Record::UnregisterBroker { id, epoch } => {
                let Some(known) = self.brokers.get(&id) else {
                    return Some(Kind::ReplayOfUnknownBroker { offset, broker: id });
                };
                if known.epoch == epoch {
                    return None;
                }
                Some(Kind::ReplayOfUnknownEpoch {
                    offset,
                    broker: id,
                    stated: epoch,
                    known: known.epoch,
                })
            }
            Record::Partition { topic_id, .. } | Record::RemoveTopic { id: topic_id }
                if !self.topics.contains_key(&topic_id) =>
            {
                Some(Kind::ReplayOfUnknownTopic { offset, topic_id })
            }
            Record::PartitionChange {
                topic_id, number, ..
            } if !self.assigns(topic_id, number, None) => {
                Some(Kind::ReplayOfUnknownTopic { offset, topic_id })
            }
            _ => None,
        }
    }

    /// Applies one record, which was written at `time`.
    pub fn apply(&mut self, record: Record, time: Timestamp) {
        match record {
            Record::Topic { name, id } => {
                let partitions = BTreeMap::new();
                self.add_topic(Some(id), Topic { name, partitions });
            }
            Record::RemoveTopic { id } => self.remove_topic(id, time),
            Record::Partition {
                topic_id,
                number,
                assignment,
            } => {
                if let Some(topic) = self.topics.get_mut(&topic_id) {
                    topic.partitions.insert(number, assignment);
                }
            }
            Record::PartitionChange {
                topic_id,
                number,
                change,
            } => {
                if let Some(topic) = self.topics.get_mut(&topic_id) {
                    topic.partitions.entry(number).or_default().apply(change);
                }
            }
            Record::ClearElr { topic } => self.clear_elr(topic.as_deref()),
            Record::Setting(setting) => self.configure(setting),
            Record::Feature { name, level: 0 } => {
                self.features.remove(&name);
            }
            Record::Feature { name, level } => {
                self.features.insert(name, level.into());
            }
            Record::RegisterBroker { id, registration } => {
                self.brokers.insert(id, registration);
            }
            Record::BrokerChange { id, change, .. } => {
                if let Some(broker) = self.brokers.get_mut(&id) {
                    broker.apply(change);
                }
            }
            Record::UnregisterBroker { id, .. } => {
                self.brokers.remove(&id);
            }
            Record::RegisterController { id, registration } => {
                self.controllers.insert(id, registration);
            }
            Record::UnregisterController { id } => {
                self.controllers.remove(&id);
            }
            Record::ProducerIds { next } => self.next_producer_id = next,
            Record::BeginTransaction
            | Record::EndTransaction
            | Record::AbortTransaction
            | Record::Other => {}
        }
    }

    fn remove_topic(&mut self, id: Uuid, deleted_at: Timestamp) {
        let Some(topic) = self.topics.remove(&id) else {
            return;
        };
        self.topic_ids.remove(&topic.name);
        let settings = self.topic_settings.remove(&topic.name).unwrap_or_default();
        let deleted = DeletedTopic {
            topic,
            settings,
            deleted_at,
        };
        self.deleted.insert(id, deleted);
    }

    /// Of one topic, or with `None` of all.
    fn clear_elr(&mut self, name: Option<&str>) {
        let topics: Vec<&mut Topic> = match name {
            None => self.topics.values_mut().collect(),
            Some(name) => {
                let id = self.topic_ids.get(name);
                Vec::from_iter(id.and_then(|id| self.topics.get_mut(id)))
            }
        };
        for topic in topics {
            for assignment in topic.partitions.values_mut() {
                assignment.clear_elr();
            }
        }
    }

    fn configure(&mut self, setting: Setting) {
        if let Some(value) = &setting.value {
            self.note_setting(&setting.resource, &setting.key, value);
        }
        let all = if setting.is_topic {
            &mut self.topic_settings
        } else {
            &mut self.broker_settings
        };
        let settings = all.entry(setting.resource).or_default();
        match setting.value {
            Some(value) => settings.insert(setting.key, value),
            None => settings.remove(&setting.key),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: Uuid = Uuid([7; 16]);

    fn with_one_partition() -> Cluster {
        let mut cluster = Cluster::default();
        let topic = Record::Topic {
            name: "orders".into(),
            id: ID,
        };
        let partition = Record::Partition {
            topic_id: ID,
            number: 0,
            assignment: Assignment {
                replicas: vec![NodeId(1), NodeId(2)],
                elr: vec![NodeId(2)],
                last_known_elr: vec![NodeId(1)],
                ..Assignment::default()
            },
        };
        cluster.apply(topic, Timestamp(0));
        cluster.apply(partition, Timestamp(0));
        cluster
    }

    #[test]
    fn the_state_reads_back_without_its_secrets() {
        let mut cluster = with_one_partition();
        cluster.brokers.insert(NodeId(1), Registration::default());
        for (key, value) in [("ssl.key.password", "hunter2"), ("log.retention.ms", "5")] {
            cluster.configure(Setting {
                is_topic: false,
                resource: "1".into(),
                key: key.into(),
                value: Some(value.into()),
            });
        }
        let text = serde_json::to_string(&cluster).unwrap();
        assert!(!text.contains("hunter2"));
        let read: Cluster = serde_json::from_str(&text).unwrap();
        assert_eq!(read.topics, cluster.topics);
        assert_eq!(read.brokers, cluster.brokers);
        assert_eq!(read.broker_settings["1"]["log.retention.ms"], "5");
    }

    #[test]
    fn the_elr_is_cleared_only_for_the_topic_that_is_named() {
        let mut cluster = with_one_partition();
        cluster.clear_elr(Some("other"));
        assert_eq!(cluster.topics[&ID].partitions[&0].elr, [NodeId(2)]);
        cluster.clear_elr(None);
        let assignment = &cluster.topics[&ID].partitions[&0];
        assert!(assignment.elr.is_empty() && assignment.last_known_elr.is_empty());
    }
}
