//! The plan for the metadata log, or the reason why there is none.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::facts::Bytes;
use crate::types::{NodeId, Offset, OffsetRange, TopicPartition};

/// What is to be done about a cluster's metadata log.
#[derive(Debug)]
pub enum Outcome {
    /// It is well, it heals by itself, or the repair of one log is enough.
    Nothing,
    Blocked(Obstacle),
    Plan(Plan),
}

/// Why kdump will not go on. The operator can lift each of these.
#[derive(Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// `--gone` names nodes that were given.
    GoneButGiven(Vec<NodeId>),
    /// `--voters` names nodes that were not.
    NewVotersNotGiven(Vec<NodeId>),
    /// `--gone` names every voter.
    NoVoterLeft,
    Running(Vec<NodeId>),
    /// These voters may have more of the log, or would outvote the new one.
    VotersNotGiven(Vec<NodeId>),
    /// These brokers have replicas whose state the new log must know.
    BrokersNotGiven(Vec<NodeId>),
    /// This partition must exist, since a higher one does, and no node that was given has it.
    PartitionNotGiven(TopicPartition),
    /// A node was given alone and its log is lost, and nothing tells whether it is the only voter.
    VotersUnknown(NodeId),
    /// A dynamic quorum needs this voter's address and directory id, and nothing tells them.
    AddressUnknown(NodeId),
    /// These two logs differ at an offset and epoch, so one of them was started anew.
    TwoHistories {
        dirs: [PathBuf; 2],
        offset: Offset,
    },
    /// The log has records that a snapshot of ours would lose.
    UnknownRecords,
}

/// Where the new log comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// From the copies, which have every record between them.
    Mend,
    /// From what is left of the copies, and from the partitions.
    Replay,
    /// From the partitions alone.
    Rebuild,
}

/// The changes to all nodes. Either all of them are made, or none.
#[derive(Debug)]
pub struct Plan {
    pub method: Method,
    pub nodes: Vec<NodeChanges>,
    pub notes: Vec<Note>,
}

/// The changes to one node, in order.
#[derive(Debug)]
pub struct NodeChanges {
    pub node: NodeId,
    /// Its `__cluster_metadata-0`.
    pub dir: PathBuf,
    pub work: Work,
    pub changes: Vec<FileChange>,
}

/// What a node gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// The log as its leaders wrote it, which ends before this offset.
    Log { end: Offset },
    /// A new snapshot, with so many topics and partitions.
    Snapshot { topics: usize, partitions: usize },
    /// Only a `quorum-state`.
    QuorumState,
}

/// One change to a disk.
#[derive(Debug)]
pub enum FileChange {
    /// The file goes into the undo directory.
    MoveAside(PathBuf),
    /// The file is not there by now. Its directory may be missing too.
    Write { path: PathBuf, bytes: Bytes },
}

/// A cost of the plan, an assumption, or something to do afterwards.
#[derive(Debug, PartialEq, Eq)]
pub enum Note {
    /// No copy has these offsets.
    Holes(Vec<OffsetRange>),
    /// The log went on from this offset, and no copy has the rest.
    EndLost(Offset),
    /// Too few voters have the log to be sure that this is its end. The disks agree with it.
    EndUnconfirmed(Offset),
    /// The settings of these topics are unknown.
    SettingsUnknown(Vec<String>),
    /// These topics have older records than the retention that is left in the log would allow.
    RetentionDoubted(Vec<String>),
    /// These topics with unknown settings were compacted, as the cleaner's checkpoint shows.
    CleaningStopped(Vec<String>),
    /// The cluster used tiered storage, and some topics' settings are unknown.
    TieringUnknown,
    /// The level of `metadata.version` is the lowest that the disks prove.
    LevelAssumed(i64),
    /// The users with which the cluster was formatted are back, with their first passwords.
    FirstCredentials,
    /// Nothing tells that these nodes keep their metadata log where the plan puts it.
    HomeAssumed(Vec<NodeId>),
    /// Nothing tells which nodes there are, so those given are taken to be all.
    NodesAssumed(Vec<NodeId>),
    /// Nothing tells whether the quorum is dynamic, so it is taken to be static.
    StaticAssumed,
    /// The log now lists these voters, with their present directory ids and addresses.
    DynamicVoters(Vec<NodeId>),
    /// The configurations must now list these voters, each with its address if that is known.
    StaticVoters(BTreeMap<NodeId, Option<String>>),
    /// These nodes keep an old log, and must never start with it.
    Retired(Vec<NodeId>),
    Renumbered {
        from: NodeId,
        to: NodeId,
    },
    /// These nodes have lost their replicas, and may not lead until they have fetched them.
    NewNodes(Vec<NodeId>),
    /// So many partitions lose a replica, because its node is gone.
    FewerReplicas {
        partitions: usize,
        /// The topics that then have fewer than `min.insync.replicas`, each with how many it has.
        below_min_in_sync: Vec<(String, usize)>,
    },
    /// Only replicas that were out of sync are left of these partitions.
    OutOfSync(Vec<TopicPartition>),
    /// No replica is left of these partitions.
    Emptied(Vec<TopicPartition>),
    /// These directories have another topic id than the rest of their topic.
    OtherTopicId(Vec<(NodeId, TopicPartition)>),
    /// So many directories are `-stray`, and stay so.
    Strays(usize),
}

impl Plan {
    /// Whether it gives up metadata or records.
    pub fn needs_accept_loss(&self) -> bool {
        let is_loss = |note: &Note| matches!(note, Note::OutOfSync(_) | Note::Emptied(_));
        self.method != Method::Mend || self.notes.iter().any(is_loss)
    }
}
