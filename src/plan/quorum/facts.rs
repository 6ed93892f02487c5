//! What the plan knows about each node. These are plain values, since a node may be on another
//! host.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::format::checkpoint::EpochEntry;
use crate::format::names;
use crate::format::raft::QuorumState;
use crate::internal_topics::view::quorum::{Endpoint, Member};
use crate::rules::quorum::LogEnd;
use crate::types::{LeaderEpoch, NodeId, Offset, ProducerId, Timestamp, TopicPartition, Uuid};

/// How much to gather.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Detail {
    /// Enough to tell whether anything is wrong. It is small, and has no record in it.
    Outline,
    /// Also the metadata records, credentials among them, and the end of each partition.
    Full,
}

/// One KRaft node, with all of its log directories.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeFacts {
    pub id: NodeId,
    pub cluster_id: String,
    pub is_running: bool,
    /// The id of each log directory. Before Kafka 3.7 there is none.
    pub log_dirs: BTreeMap<PathBuf, Option<Uuid>>,
    /// The log directory in which the metadata log belongs.
    pub home: PathBuf,
    /// False if neither the disk nor the configuration tells that, so that it may be elsewhere.
    pub is_home_known: bool,
    pub config: Option<ConfigFacts>,
    /// The names of the files in `__cluster_metadata-0`.
    pub files: Vec<PathBuf>,
    /// `None` if `quorum-state` is missing, or does not parse.
    pub state: Option<QuorumState>,
    pub log: LogCopy,
    pub has_partitions: bool,
    /// Empty in an outline.
    pub data: DataFacts,
}

/// What a node's server.properties says about the quorum.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConfigFacts {
    pub node_id: Option<NodeId>,
    pub is_controller: bool,
    pub is_broker: bool,
    /// The entries of `controller.quorum.voters`, as `host:port`. A dynamic quorum has none.
    pub static_voters: BTreeMap<NodeId, String>,
    pub names_other_controllers: bool,
    /// Where the other controllers can call this one.
    pub endpoints: Vec<Endpoint>,
}

/// The state that a copy of the metadata log is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Condition {
    /// It is gone, or was only formatted.
    Empty,
    Intact,
    /// It has a hole or a bad snapshot, but its last batch is there.
    Damaged,
    /// It went on for at least one record after its last intact batch.
    EndLost,
}

/// The controllers that vote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Voters {
    /// The configuration lists them, and the disk only remembers their ids.
    Static(Vec<NodeId>),
    /// The log lists them.
    Dynamic(Vec<Member>),
}

/// One copy of the metadata log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogCopy {
    pub condition: Condition,
    /// After the last intact batch, or the newest intact snapshot.
    pub end: LogEnd,
    /// How far it is known to have gone, damage included.
    pub reached: Offset,
    /// The end of the newest intact snapshot.
    pub snapshot_end: Option<LogEnd>,
    /// The newest list of voters in it.
    pub voters: Option<Voters>,
    /// Empty in an outline.
    pub content: Content,
}

/// What is left of one copy. Each run of bytes is a series of intact batches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Content {
    /// The newest intact snapshot.
    pub snapshot: Bytes,
    /// The log after that snapshot.
    pub batches: Bytes,
    /// What is left of a newer snapshot that is damaged, with the end that its name states.
    pub damaged_snapshot: Option<(Offset, Bytes)>,
    /// The records with which the node was formatted.
    pub bootstrap: Bytes,
    /// The first offset of each epoch, from `leader-epoch-checkpoint`.
    pub epochs: Vec<(LeaderEpoch, Offset)>,
    /// Whether all its damage is of a kind that the repair of one log corrects without loss.
    pub corrects_itself: bool,
}

/// What a node's partitions tell about the cluster.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DataFacts {
    pub replicas: Vec<Replica>,
    /// How many directories a broker has already set aside as `-stray`.
    pub strays: usize,
    pub highest_producer_id: Option<ProducerId>,
    /// The levels of features that the records of the internal topics show to be on.
    pub features: BTreeMap<String, i16>,
}

/// One node's copy of a partition.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replica {
    pub name: TopicPartition,
    /// `None` if its `partition.metadata` is missing or damaged.
    pub topic_id: Option<Uuid>,
    pub directory: Option<Uuid>,
    pub end: LogEnd,
    /// The highest epoch that it has heard of, which may have no batch yet.
    pub latest_epoch: LeaderEpoch,
    /// Whether the cleaner has worked on its topic in this log directory.
    pub is_compacted: bool,
    /// The time of the last batch in its oldest segment, by which retention would go.
    pub oldest: Option<Timestamp>,
}

/// A copy of the metadata log that may be read, and is never changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub path: PathBuf,
    /// `None` if it lies outside a log directory.
    pub cluster_id: Option<String>,
    pub log: LogCopy,
}

/// Bytes that serde writes as base64.
#[derive(Clone, Debug, Default)]
pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let bytes = STANDARD.decode(text).map_err(serde::de::Error::custom)?;
        Ok(Self(bytes))
    }
}

impl NodeFacts {
    /// Its `__cluster_metadata-0`, which may not exist.
    pub fn metadata_dir(&self) -> PathBuf {
        self.home.join(names::METADATA_LOG_DIR)
    }

    /// The id by which a dynamic quorum knows this node's disk.
    pub fn home_id(&self) -> Option<Uuid> {
        self.log_dirs.get(&self.home).copied().flatten()
    }

    /// The configuration, unless it is that of another node id.
    pub fn own_config(&self) -> Option<&ConfigFacts> {
        let config = self.config.as_ref()?;
        if config.node_id.is_some_and(|id| id != self.id) {
            return None;
        }
        Some(config)
    }
}

impl ConfigFacts {
    /// Whether this node is a quorum by itself.
    pub fn is_only_controller(&self) -> bool {
        self.is_controller && !self.names_other_controllers
    }
}

impl Voters {
    /// Their node ids, in order.
    pub fn ids(&self) -> Vec<NodeId> {
        let mut ids = match self {
            Self::Static(ids) => ids.clone(),
            Self::Dynamic(members) => members.iter().map(|member| member.node).collect(),
        };
        ids.sort();
        ids.dedup();
        ids
    }
}

impl LogCopy {
    /// A log that is not there.
    pub fn empty() -> Self {
        Self {
            condition: Condition::Empty,
            end: LogEnd::EMPTY,
            reached: Offset(0),
            snapshot_end: None,
            voters: None,
            content: Content::default(),
        }
    }

    /// Whether Kafka would refuse it, or cut intact records from it.
    pub fn is_damaged(&self) -> bool {
        matches!(self.condition, Condition::Damaged | Condition::EndLost)
    }

    /// Whether it still has the last record that it ever took.
    pub fn has_its_end(&self) -> bool {
        matches!(self.condition, Condition::Intact | Condition::Damaged)
    }
}

impl Content {
    /// Takes note of a `leader-epoch-checkpoint`.
    pub fn set_epochs(&mut self, entries: &[EpochEntry]) {
        let pairs = entries.iter().map(|it| (it.epoch, it.start_offset));
        self.epochs = pairs.collect();
    }
}
