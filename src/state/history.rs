//! What changed in a cluster, as far back as its metadata log reaches.

use std::collections::BTreeSet;

use super::cluster::Cluster;
use crate::format::batch::Header;
use crate::internal_topics::view::metadata::{PartitionChange, Record, Setting};
use crate::types::{NodeId, Offset, Timestamp, TopicPartition, Uuid};

/// A place in the metadata log. What was written at it counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Offset(Offset),
    Time(Timestamp),
}

/// A change that is of note to an operator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum What {
    TopicCreated {
        topic: String,
        /// Before Kafka 2.8 a topic had none.
        id: Option<Uuid>,
    },
    TopicDeleted {
        topic: String,
        /// Before Kafka 2.8 a topic had none.
        id: Option<Uuid>,
    },
    PartitionAdded(TopicPartition),
    Reassigned {
        partition: TopicPartition,
        from: Vec<NodeId>,
        to: Vec<NodeId>,
    },
    /// The new leader was not in sync, so records may have been lost.
    UncleanElection {
        partition: TopicPartition,
        leader: NodeId,
    },
    /// `resource` is a topic, a broker's id, or empty for all brokers. A value that is not set is
    /// `None`.
    Setting {
        is_topic: bool,
        resource: String,
        key: String,
        old: Option<String>,
        new: Option<String>,
    },
    Feature {
        name: String,
        level: i64,
    },
    BrokerRegistered(NodeId),
    BrokerUnregistered(NodeId),
    BrokerFenced(NodeId),
}

/// A change, with its place in the log and its time.
#[derive(Clone, Debug)]
pub struct Change {
    pub offset: Offset,
    pub time: Timestamp,
    pub what: What,
}

/// Follows a replay.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// The replay goes no further.
    until: Option<Moment>,
    /// Whether the log goes on after that.
    pub is_cut: bool,
    /// The offset and time of the first record that was met.
    pub first: Option<(Offset, Timestamp)>,
    /// The offset and time of the last record that counts.
    pub last: Option<(Offset, Timestamp)>,
    /// Oldest first.
    pub changes: Vec<Change>,
    /// The base offset of the batch that is being replayed.
    batch: Offset,
    /// The topics that this batch has created. Their first settings and partitions are no changes.
    created: BTreeSet<String>,
    /// How many changes there were before the metadata transaction that has not ended.
    before_transaction: Option<usize>,
}

impl What {
    /// The topic that it is about, if any.
    pub fn topic(&self) -> Option<&str> {
        match self {
            Self::TopicCreated { topic, .. } | Self::TopicDeleted { topic, .. } => Some(topic),
            Self::Setting {
                is_topic: true,
                resource,
                ..
            } => Some(resource),
            _ => self.partition().map(|partition| partition.topic.as_str()),
        }
    }

    /// The partition that it is about, if any.
    pub fn partition(&self) -> Option<&TopicPartition> {
        match self {
            Self::PartitionAdded(partition)
            | Self::Reassigned { partition, .. }
            | Self::UncleanElection { partition, .. } => Some(partition),
            _ => None,
        }
    }

    /// What a record does to the state before it, if that is of note.
    fn of(before: &Cluster, record: &Record) -> Option<Self> {
        let name_of = |topic_id: &Uuid, number: &i32| {
            Some(TopicPartition {
                topic: before.topics.get(topic_id)?.name.clone(),
                partition: *number,
            })
        };
        match record {
            Record::Topic { name, id } => Some(Self::TopicCreated {
                topic: name.clone(),
                id: Some(*id),
            }),
            Record::RemoveTopic { id } => Some(Self::TopicDeleted {
                topic: before.topics.get(id)?.name.clone(),
                id: Some(*id),
            }),
            Record::Partition {
                topic_id, number, ..
            } => Some(Self::PartitionAdded(name_of(topic_id, number)?)),
            Record::PartitionChange {
                topic_id,
                number,
                change,
            } => Self::of_partition(before, name_of(topic_id, number)?, change),
            Record::Setting(setting) => Self::of_setting(before, setting),
            Record::Feature { name, level } => {
                let level = i64::from(*level);
                if is_formatting(before) || before.features.get(name) == Some(&level) {
                    return None;
                }
                let name = name.clone();
                Some(Self::Feature { name, level })
            }
            Record::RegisterBroker { id, .. } => Some(Self::BrokerRegistered(*id)),
            Record::UnregisterBroker { id, .. } => Some(Self::BrokerUnregistered(*id)),
            Record::BrokerChange { id, change, .. } if change.fenced == Some(true) => {
                Some(Self::BrokerFenced(*id))
            }
            _ => None,
        }
    }

    fn of_partition(
        before: &Cluster,
        partition: TopicPartition,
        change: &PartitionChange,
    ) -> Option<Self> {
        if change.is_unclean
            && let Some(Some(leader)) = change.leader
        {
            return Some(Self::UncleanElection { partition, leader });
        }
        let to = change.replicas.clone()?;
        let from = before.assignment(&partition)?.replicas.clone();
        if from == to {
            return None;
        }
        Some(Self::Reassigned {
            partition,
            from,
            to,
        })
    }

    fn of_setting(before: &Cluster, setting: &Setting) -> Option<Self> {
        let all = if setting.is_topic {
            &before.topic_settings
        } else if is_formatting(before) {
            return None;
        } else {
            &before.broker_settings
        };
        let old = all.get(&setting.resource);
        let old = old.and_then(|settings| settings.get(&setting.key));
        if old == setting.value.as_ref() {
            return None;
        }
        Some(Self::Setting {
            is_topic: setting.is_topic,
            resource: setting.resource.clone(),
            key: setting.key.clone(),
            old: old.cloned(),
            new: setting.value.clone(),
        })
    }
}

/// The settings and levels that a cluster is formatted with come before any broker. They are no
/// changes.
fn is_formatting(cluster: &Cluster) -> bool {
    cluster.brokers.is_empty()
}

impl History {
    /// One that follows the replay up to a moment, or with `None` to the end.
    pub fn until(until: Option<Moment>) -> Self {
        Self {
            until,
            ..Self::default()
        }
    }

    /// Whether the record at `offset`, written at `time`, still counts.
    pub(super) fn admits(&mut self, time: Timestamp, offset: Offset) -> bool {
        self.first.get_or_insert((offset, time));
        self.is_cut |= match self.until {
            Some(Moment::Offset(last)) => offset > last,
            Some(Moment::Time(last)) => time > last,
            None => false,
        };
        if !self.is_cut {
            self.last = Some((offset, time));
        }
        !self.is_cut
    }

    /// Sees a record before it is applied.
    pub(super) fn record(
        &mut self,
        before: &Cluster,
        batch: &Header,
        offset: Offset,
        record: &Record,
    ) {
        match record {
            Record::BeginTransaction if self.before_transaction.is_none() => {
                self.before_transaction = Some(self.changes.len());
            }
            Record::EndTransaction => self.before_transaction = None,
            Record::AbortTransaction => self.roll_back(),
            _ => {}
        }
        let Some(what) = What::of(before, record) else {
            return;
        };
        if self.batch != batch.base_offset {
            self.batch = batch.base_offset;
            self.created.clear();
        }
        match &what {
            What::TopicCreated { topic, .. } => {
                self.created.insert(topic.clone());
            }
            What::TopicDeleted { .. } => {}
            _ => {
                if let Some(topic) = what.topic()
                    && self.created.contains(topic)
                {
                    return;
                }
            }
        }
        self.changes.push(Change {
            offset,
            time: batch.max_timestamp,
            what,
        });
    }

    /// Forgets the changes of a metadata transaction that has not ended.
    pub(super) fn roll_back(&mut self) {
        if let Some(count) = self.before_transaction.take() {
            self.changes.truncate(count);
        }
    }
}
