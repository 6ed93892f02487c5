//! The records of `__cluster_metadata` that make up the cluster's state.

use serde::{Deserialize, Serialize};

use super::fields::Fields;
use crate::format::control::ControlType;
use crate::internal_topics::{Message, Struct, control_type};
use crate::types::{LeaderEpoch, NodeId, ProducerId, Uuid};

const TOPIC_RESOURCE: i8 = 2;
const BROKER_RESOURCE: i8 = 4;
const LEADER_UNCHANGED: i32 = -2;
const LEADER_RECOVERING: i8 = 1;

/// Where a partition's replicas are, and which of them may lead.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    /// `None` while it has none.
    pub leader: Option<NodeId>,
    /// Counts the changes of leader.
    pub leader_epoch: LeaderEpoch,
    /// The brokers that hold it. An election prefers the first.
    pub replicas: Vec<NodeId>,
    /// The replicas that are in sync.
    pub isr: Vec<NodeId>,
    /// The eligible leader replicas: out of the ISR, but known to have every acknowledged record.
    pub elr: Vec<NodeId>,
    /// Replicas that left the ELR by an unclean stop. Kafka 4 keeps the last leader here.
    pub last_known_elr: Vec<NodeId>,
    /// The replicas that a reassignment is adding.
    pub adding_replicas: Vec<NodeId>,
    /// The replicas that a reassignment is taking away.
    pub removing_replicas: Vec<NodeId>,
    /// Counts every change to the partition.
    pub partition_epoch: i32,
    /// The id of the log directory in which each replica lies, in the order of `replicas`.
    pub directories: Vec<Uuid>,
}

/// A change to an [`Assignment`]. What is `None` stays as it was.
#[derive(Clone, Debug)]
pub struct PartitionChange {
    /// `Some(None)` leaves the partition without a leader.
    pub leader: Option<Option<NodeId>>,
    /// Whether the new leader was not in sync.
    pub is_unclean: bool,
    pub replicas: Option<Vec<NodeId>>,
    pub isr: Option<Vec<NodeId>>,
    pub elr: Option<Vec<NodeId>>,
    pub last_known_elr: Option<Vec<NodeId>>,
    pub adding_replicas: Option<Vec<NodeId>>,
    pub removing_replicas: Option<Vec<NodeId>>,
    pub directories: Option<Vec<Uuid>>,
}

/// What a broker or a controller told the cluster at its last start, and what became of it since.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registration {
    /// Each as `LISTENER://host:port`.
    pub endpoints: Vec<String>,
    /// Its `broker.rack`.
    pub rack: Option<String>,
    /// A fenced broker has stopped or lost contact, and cannot be elected.
    pub fenced: bool,
    /// Whether it is handing its partitions over, to stop.
    pub in_controlled_shutdown: bool,
    /// Whether it is a ZooKeeper broker in a migration to KRaft.
    pub is_migrating: bool,
    /// The highest `metadata.version` that it knows, which tells its release. `None` before 3.3.
    pub max_metadata_version: Option<i16>,
    /// The broker epoch. A controller has none, and gets 0.
    pub epoch: i64,
    /// The ids of a broker's log directories that were online when it last reported.
    pub directories: Vec<Uuid>,
}

/// A change to a broker's [`Registration`]. What is `None` stays as it was.
#[derive(Clone, Debug, Default)]
pub struct BrokerChange {
    pub fenced: Option<bool>,
    pub starts_controlled_shutdown: bool,
    pub directories: Option<Vec<Uuid>>,
}

/// A member of the KRaft quorum. It is known by its node id and the id of its metadata directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Voter {
    /// The node's id.
    pub node_id: NodeId,
    /// The id of its metadata directory.
    pub directory_id: Uuid,
}

/// One setting of a topic or of brokers.
#[derive(Clone, Debug)]
pub struct Setting {
    pub is_topic: bool,
    /// A topic, a broker's id, or empty for all brokers.
    pub resource: String,
    pub key: String,
    /// `None` takes the setting away.
    pub value: Option<String>,
}

/// A metadata record.
#[derive(Clone, Debug)]
pub enum Record {
    Topic {
        name: String,
        id: Uuid,
    },
    RemoveTopic {
        id: Uuid,
    },
    Partition {
        topic_id: Uuid,
        number: i32,
        assignment: Assignment,
    },
    PartitionChange {
        topic_id: Uuid,
        number: i32,
        change: PartitionChange,
    },
    /// Empties the ELR of one topic, or with `None` of all.
    ClearElr {
        topic: Option<String>,
    },
    Setting(Setting),
    /// Level 0 turns the feature off.
    Feature {
        name: String,
        level: i16,
    },
    RegisterBroker {
        id: NodeId,
        registration: Registration,
    },
    BrokerChange {
        id: NodeId,
        epoch: i64,
        change: BrokerChange,
    },
    UnregisterBroker {
        id: NodeId,
        epoch: i64,
    },
    RegisterController {
        id: NodeId,
        registration: Registration,
    },
    UnregisterController {
        id: NodeId,
    },
    ProducerIds {
        next: ProducerId,
    },
    BeginTransaction,
    EndTransaction,
    AbortTransaction,
    /// An ACL, a quota, a credential, or another record that the state leaves out.
    Other,
}

impl Record {
    /// `message` is the value of a record in `__cluster_metadata`.
    pub fn of(message: &Message) -> Self {
        let fields = Fields::new(message.kind, &message.data);
        let node = |name| NodeId(fields.number(name));
        match message.kind.name {
            "TopicRecord" => Self::Topic {
                name: fields.text("name"),
                id: fields.id("topicId"),
            },
            "RemoveTopicRecord" => Self::RemoveTopic {
                id: fields.id("topicId"),
            },
            "PartitionRecord" => Self::Partition {
                topic_id: fields.id("topicId"),
                number: fields.number("partitionId"),
                assignment: assignment(fields),
            },
            "PartitionChangeRecord" => Self::PartitionChange {
                topic_id: fields.id("topicId"),
                number: fields.number("partitionId"),
                change: partition_change(fields),
            },
            "ClearElrRecord" => Self::ClearElr {
                topic: Some(fields.text("topicName")).filter(|name| !name.is_empty()),
            },
            "ConfigRecord" => setting(fields).map_or(Self::Other, Self::Setting),
            "FeatureLevelRecord" => Self::Feature {
                name: fields.text("name"),
                level: fields.number("featureLevel"),
            },
            "RegisterBrokerRecord" => Self::RegisterBroker {
                id: node("brokerId"),
                registration: broker(fields),
            },
            "FenceBrokerRecord" | "UnfenceBrokerRecord" => Self::BrokerChange {
                id: node("id"),
                epoch: fields.number("epoch"),
                change: BrokerChange {
                    fenced: Some(message.kind.name == "FenceBrokerRecord"),
                    ..BrokerChange::default()
                },
            },
            "BrokerRegistrationChangeRecord" => Self::BrokerChange {
                id: node("brokerId"),
                epoch: fields.number("brokerEpoch"),
                change: broker_change(fields),
            },
            "UnregisterBrokerRecord" => Self::UnregisterBroker {
                id: node("brokerId"),
                epoch: fields.number("brokerEpoch"),
            },
            "RegisterControllerRecord" => Self::RegisterController {
                id: node("controllerId"),
                registration: any_node(fields),
            },
            "UnregisterControllerRecord" => Self::UnregisterController {
                id: node("controllerId"),
            },
            "ProducerIdsRecord" => Self::ProducerIds {
                next: ProducerId(fields.number("nextProducerId")),
            },
            "BeginTransactionRecord" => Self::BeginTransaction,
            "EndTransactionRecord" => Self::EndTransaction,
            "AbortTransactionRecord" => Self::AbortTransaction,
            _ => Self::Other,
        }
    }
}

/// `record` is the value of a control record that lists the voters.
pub fn voters(record: &Struct) -> Vec<Voter> {
    let kind = control_type(ControlType::KRAFT_VOTERS).expect("the table has VotersRecord");
    let mut voters = Vec::new();
    for voter in Fields::new(kind, record).structs("voters") {
        voters.push(Voter {
            node_id: NodeId(voter.number("voterId")),
            directory_id: voter.id("voterDirectoryId"),
        });
    }
    voters
}

/// `None` if the list is null.
fn nodes(fields: Fields, name: &str) -> Option<Vec<NodeId>> {
    Some(fields.numbers(name)?.into_iter().map(NodeId).collect())
}

/// Kafka writes -1 for no leader.
fn leader(number: i32) -> Option<NodeId> {
    if number < 0 {
        return None;
    }
    Some(NodeId(number))
}

fn assignment(fields: Fields) -> Assignment {
    let nodes = |name| nodes(fields, name).unwrap_or_default();
    Assignment {
        leader: leader(fields.number("leader")),
        leader_epoch: LeaderEpoch(fields.number("leaderEpoch")),
        replicas: nodes("replicas"),
        isr: nodes("isr"),
        elr: nodes("eligibleLeaderReplicas"),
        last_known_elr: nodes("lastKnownElr"),
        adding_replicas: nodes("addingReplicas"),
        removing_replicas: nodes("removingReplicas"),
        partition_epoch: fields.number("partitionEpoch"),
        directories: fields.ids("directories").unwrap_or_default(),
    }
}

fn partition_change(fields: Fields) -> PartitionChange {
    PartitionChange {
        leader: match fields.number("leader") {
            LEADER_UNCHANGED => None,
            number => Some(leader(number)),
        },
        is_unclean: fields.number::<i8>("leaderRecoveryState") == LEADER_RECOVERING,
        replicas: nodes(fields, "replicas"),
        isr: nodes(fields, "isr"),
        elr: nodes(fields, "eligibleLeaderReplicas"),
        last_known_elr: nodes(fields, "lastKnownElr"),
        adding_replicas: nodes(fields, "addingReplicas"),
        removing_replicas: nodes(fields, "removingReplicas"),
        directories: fields.ids("directories"),
    }
}

/// `None` for the settings of groups and of client metrics.
fn setting(fields: Fields) -> Option<Setting> {
    let is_topic = match fields.number("resourceType") {
        TOPIC_RESOURCE => true,
        BROKER_RESOURCE => false,
        _ => return None,
    };
    Some(Setting {
        is_topic,
        resource: fields.text("resourceName"),
        key: fields.text("name"),
        value: fields.nullable_text("value"),
    })
}

/// What brokers and controllers both register.
fn any_node(fields: Fields) -> Registration {
    let mut registration = Registration::default();
    for endpoint in fields.structs("endPoints") {
        let listener = endpoint.text("name");
        let host = endpoint.text("host");
        let port: u16 = endpoint.number("port");
        let address = format!("{listener}://{host}:{port}");
        registration.endpoints.push(address);
    }
    for feature in fields.structs("features") {
        if feature.text("name") == "metadata.version" {
            registration.max_metadata_version = Some(feature.number("maxSupportedVersion"));
        }
    }
    registration
}

fn broker(fields: Fields) -> Registration {
    Registration {
        rack: fields.nullable_text("rack"),
        fenced: fields.flag("fenced"),
        in_controlled_shutdown: fields.flag("inControlledShutdown"),
        is_migrating: fields.flag("isMigratingZkBroker"),
        epoch: fields.number("brokerEpoch"),
        directories: fields.ids("logDirs").unwrap_or_default(),
        ..any_node(fields)
    }
}

fn broker_change(fields: Fields) -> BrokerChange {
    BrokerChange {
        fenced: match fields.number::<i8>("fenced") {
            0 => None,
            direction => Some(direction > 0),
        },
        starts_controlled_shutdown: fields.number::<i8>("inControlledShutdown") > 0,
        directories: fields.ids("logDirs").filter(|online| !online.is_empty()),
    }
}
