//! What changed in a cluster, as far back as its metadata log reaches.

use std::collections::BTreeSet;

use super::cluster::{BROKER_RESOURCE, Cluster, TOPIC_RESOURCE};
use crate::format::batch::Header;
use crate::internal_topics::{Message, Value};
use crate::types::{NodeId, Offset, Timestamp, TopicPartition, Uuid};

/// A place in the metadata log. What was written at it counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Offset(Offset),
    Time(Timestamp),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum What {
    TopicCreated {
        topic: String,
        id: Uuid,
    },
    TopicDeleted {
        topic: String,
        id: Uuid,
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
    /// `resource` is a topic, a broker's id, or empty for all brokers. A value is `None` where it is not set.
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

#[derive(Clone, Debug)]
pub struct Change {
    pub offset: Offset,
    pub time: Timestamp,
    pub what: What,
}

/// Follows a replay.
#[derive(Debug, Default)]
pub struct History {
    /// The replay goes no further.
    until: Option<Moment>,
    /// Whether the log goes on after that.
    pub is_cut: bool,
    /// The offsets and times of the first record of the log that was met, and of the last that counts.
    pub first: Option<(Offset, Timestamp)>,
    pub last: Option<(Offset, Timestamp)>,
    /// Oldest first.
    pub changes: Vec<Change>,
    /// The topics that the current batch has created. Their first settings and partitions are no changes.
    created: (Offset, BTreeSet<String>),
    /// How many changes there were before the metadata transaction that has not ended.
    before_transaction: Option<usize>,
}

const LEADER_RECOVERING: i64 = 1;

impl What {
    pub fn topic(&self) -> Option<&str> {
        match self {
            Self::TopicCreated { topic, .. } | Self::TopicDeleted { topic, .. } => Some(topic),
            Self::Setting {
                is_topic, resource, ..
            } => is_topic.then_some(resource),
            _ => self.partition().map(|partition| partition.topic.as_str()),
        }
    }

    pub fn partition(&self) -> Option<&TopicPartition> {
        match self {
            Self::PartitionAdded(partition)
            | Self::Reassigned { partition, .. }
            | Self::UncleanElection { partition, .. } => Some(partition),
            _ => None,
        }
    }

    /// What a record does to the state before it, if that is of note. The settings and levels that a cluster
    /// is formatted with come before any broker, and are no changes.
    fn of(before: &Cluster, Message { kind, data, .. }: &Message) -> Option<Self> {
        let (id, node) = (data.get("topicId").uuid(), |name| {
            NodeId(data.get(name).int() as i32)
        });
        let topic = || before.topics.get(&id).map(|topic| topic.name.clone());
        let partition = || {
            Some(TopicPartition {
                topic: topic()?,
                partition: data.get("partitionId").int() as i32,
            })
        };
        Some(match kind.name {
            "TopicRecord" => Self::TopicCreated {
                topic: data.get("name").text().into(),
                id,
            },
            "RemoveTopicRecord" => Self::TopicDeleted {
                topic: topic()?,
                id,
            },
            "PartitionRecord" => Self::PartitionAdded(partition()?),
            "PartitionChangeRecord"
                if data.get("leaderRecoveryState").int() == LEADER_RECOVERING =>
            {
                Self::UncleanElection {
                    partition: partition()?,
                    leader: node("leader"),
                }
            }
            "PartitionChangeRecord" => {
                let Value::List(replicas) = data.get("replicas") else {
                    return None;
                };
                let (partition, to) = (
                    partition()?,
                    Vec::from_iter(replicas.iter().map(|it| NodeId(it.int() as i32))),
                );
                let from = Some(before.assignment(&partition)?.replicas.clone())
                    .filter(|from| *from != to)?;
                Self::Reassigned {
                    partition,
                    from,
                    to,
                }
            }
            "ConfigRecord" => {
                let (is_topic, all) = match data.get("resourceType").int() {
                    TOPIC_RESOURCE => (true, &before.topic_settings),
                    BROKER_RESOURCE => (false, &before.broker_settings),
                    _ => return None,
                };
                let (resource, key): (String, String) = (
                    data.get("resourceName").text().into(),
                    data.get("name").text().into(),
                );
                let old = all
                    .get(&resource)
                    .and_then(|settings| settings.get(&key))
                    .cloned();
                let new = Some(data.get("value"))
                    .filter(|value| !value.is_null())
                    .map(|value| value.text().into());
                let is_change = old != new && (is_topic || !before.brokers.is_empty());
                is_change.then_some(Self::Setting {
                    is_topic,
                    resource,
                    key,
                    old,
                    new,
                })?
            }
            "FeatureLevelRecord" => {
                let (name, level): (String, _) = (
                    data.get("name").text().into(),
                    data.get("featureLevel").int(),
                );

                let is_change =
                    !before.brokers.is_empty() && before.features.get(&name) != Some(&level);
                is_change.then_some(Self::Feature { name, level })?
            }
            "RegisterBrokerRecord" => Self::BrokerRegistered(node("brokerId")),
            "UnregisterBrokerRecord" => Self::BrokerUnregistered(node("brokerId")),
            "FenceBrokerRecord" => Self::BrokerFenced(node("id")),
            "BrokerRegistrationChangeRecord" if data.get("fenced").int() > 0 => {
                Self::BrokerFenced(node("brokerId"))
            }
            _ => return None,
        })
    }
}

impl History {
    pub fn until(until: Option<Moment>) -> Self {
        Self {
            until,
            ..Self::default()
        }
    }

    /// Whether the record at `offset` still counts.
    pub(super) fn admits(&mut self, batch: &Header, offset: Offset) -> bool {
        self.first.get_or_insert((offset, batch.max_timestamp));
        self.is_cut |= match self.until {
            Some(Moment::Offset(last)) => offset > last,
            Some(Moment::Time(last)) => batch.max_timestamp > last,
            None => false,
        };
        self.last = if self.is_cut {
            self.last
        } else {
            Some((offset, batch.max_timestamp))
        };
        !self.is_cut
    }

    /// Sees a record before it is applied.
    pub(super) fn record(
        &mut self,
        before: &Cluster,
        batch: &Header,
        offset: Offset,
        message: &Message,
    ) {
        match message.kind.name {
            "BeginTransactionRecord" => {
                drop(self.before_transaction.get_or_insert(self.changes.len()))
            }
            "EndTransactionRecord" => self.before_transaction = None,
            "AbortTransactionRecord" => self.roll_back(),
            _ => {}
        }
        let Some(what) = What::of(before, message) else {
            return;
        };
        if self.created.0 != batch.base_offset {
            self.created = (batch.base_offset, BTreeSet::new());
        }
        match &what {
            What::TopicCreated { topic, .. } => drop(self.created.1.insert(topic.clone())),
            What::TopicDeleted { .. } => {}
            _ if what
                .topic()
                .is_some_and(|topic| self.created.1.contains(topic)) =>
            {
                return;
            }
            _ => {}
        }
        self.changes.push(Change {
            offset,
            time: batch.max_timestamp,
            what,
        });
    }

    pub(super) fn roll_back(&mut self) {
        if let Some(count) = self.before_transaction.take() {
            self.changes.truncate(count);
        }
    }
}
