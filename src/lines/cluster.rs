//! metadata
//!
//! A setting that may be a secret has null for its value.

use std::collections::BTreeMap;

use serde::Serialize;

use super::common::{InDir, PathText};
use crate::format::meta::Mode;
use crate::internal_topics::view::metadata;
use crate::types::{NodeId, Offset, Timestamp, Uuid};

/// Settings by their names. A hidden value is `None`.
pub type Settings<'a> = BTreeMap<&'a str, Option<&'a str>>;

/// Where the cluster's state was read, and how far it goes.
#[derive(Serialize)]
#[serde(tag = "type", rename = "cluster")]
pub struct Cluster<'a> {
    /// The metadata log, or ZooKeeper's directory.
    pub dir: PathText<'a>,
    /// Which of the two it is.
    pub mode: Mode,
    /// The end of the snapshot that it starts from.
    pub snapshot_offset: Option<Offset>,
    /// The offset of the last record.
    pub last_offset: Option<Offset>,
    /// Its time.
    pub last_timestamp: Option<Timestamp>,
    /// The first offset of which the history is known.
    pub history_from_offset: Option<Offset>,
    /// Its time.
    pub history_from_timestamp: Option<Timestamp>,
    /// The defaults for all brokers.
    pub settings: Settings<'a>,
}

/// A feature of the cluster, such as `metadata.version`.
#[derive(Serialize)]
#[serde(tag = "type", rename = "feature")]
pub struct Feature<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its level.
    pub level: i64,
}

/// A member of the KRaft quorum.
#[derive(Serialize)]
#[serde(tag = "type", rename = "voter")]
pub struct Voter {
    #[serde(flatten)]
    pub voter: metadata::Voter,
}

/// What the cluster knows of one of its nodes.
#[derive(Serialize)]
pub struct Member<'a> {
    /// Its id.
    pub node_id: NodeId,
    #[serde(flatten)]
    pub registration: &'a metadata::Registration,
    /// The settings that are its own.
    pub settings: Settings<'a>,
}

/// A broker that has registered.
#[derive(Serialize)]
#[serde(tag = "type", rename = "cluster_broker")]
pub struct Broker<'a> {
    #[serde(flatten)]
    pub member: Member<'a>,
}

/// A controller that has registered.
#[derive(Serialize)]
#[serde(tag = "type", rename = "cluster_controller")]
pub struct Controller<'a> {
    #[serde(flatten)]
    pub member: Member<'a>,
}

/// A topic of the cluster.
#[derive(Serialize)]
#[serde(tag = "type", rename = "topic")]
pub struct Topic<'a> {
    /// Its name.
    pub topic: &'a str,
    /// Before Kafka 2.8 a topic had none.
    pub topic_id: Option<Uuid>,
    /// How many partitions it has.
    pub partitions: usize,
    /// The settings that are its own.
    pub settings: Settings<'a>,
    /// Whether ZooKeeper has marked it for deletion.
    pub being_deleted: bool,
}

/// Where a partition's replicas are. `dir` is where the state was read.
#[derive(Serialize)]
#[serde(tag = "type", rename = "assignment")]
pub struct Assignment<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    #[serde(flatten)]
    pub assignment: &'a metadata::Assignment,
    /// Whether no running broker leads it.
    pub offline: bool,
}

/// A topic that was deleted.
#[derive(Serialize)]
#[serde(tag = "type", rename = "deleted_topic")]
pub struct DeletedTopic<'a> {
    /// Its name.
    pub topic: &'a str,
    /// Its id.
    pub topic_id: Uuid,
    /// How many partitions it had.
    pub partitions: usize,
    /// The settings that were its own.
    pub settings: Settings<'a>,
    /// When it was deleted.
    pub deleted_at: Timestamp,
    /// Whether the cluster has a topic of that name again.
    pub recreated: bool,
    /// Its directories that are left.
    pub dirs: Vec<PathText<'a>>,
}

/// One change to the cluster, with `--history`.
#[derive(Serialize)]
#[serde(tag = "type", rename = "change")]
pub struct Change<'a> {
    /// The offset of its record.
    pub offset: Offset,
    /// Its time.
    pub timestamp: Timestamp,
    /// `topic_created`, `topic_deleted`, `partition_added`, `reassigned`, `unclean_election`,
    /// `setting`, `feature`, `broker_registered`, `broker_fenced` or `broker_unregistered`.
    pub event: &'static str,
    /// The topic that it concerns.
    pub topic: Option<&'a str>,
    /// The partition that it concerns.
    pub partition: Option<i32>,
    /// By event: `topic_id`, `node_id`, `name`, `old` and `new`.
    #[serde(flatten)]
    pub details: Option<ChangeDetails<'a>>,
    /// The same, for people.
    pub message: String,
}

/// The fields that only some events have.
#[derive(Serialize)]
#[serde(untagged)]
pub enum ChangeDetails<'a> {
    Topic {
        topic_id: Option<Uuid>,
    },
    Replicas {
        old: &'a [NodeId],
        new: &'a [NodeId],
    },
    Node {
        node_id: NodeId,
    },
    Setting {
        node_id: Option<NodeId>,
        name: &'a str,
        old: Option<&'a str>,
        new: Option<&'a str>,
    },
    Feature {
        name: &'a str,
        new: i64,
    },
}
