//! The settings that a broker applies to a partition. Each is `None` where the disks do not tell.

use serde::Serialize;

use super::cleaning::CleanerSettings;
use super::retention::Retention;

/// `cleanup.policy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    pub compacts: bool,
    pub deletes: bool,
}

impl Policy {
    /// Kafka's default.
    pub const DELETE: Self = Self {
        compacts: false,
        deletes: true,
    };
    /// That of the coordinators' topics.
    pub const COMPACT: Self = Self {
        compacts: true,
        deletes: false,
    };
    /// An empty list.
    pub const KEEP: Self = Self {
        compacts: false,
        deletes: false,
    };
}

/// A setting that Kafka turns off with -1, which is `None` here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit<T>(pub Option<T>);

/// Where a setting was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Flag,
    Topic,
    Broker,
    Config,
    /// Every place where it could be set was read, and none sets it.
    Default,
}

/// What applies to one partition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TopicSettings {
    pub policy: Option<Policy>,
    /// Whether the policy was once to compact, or is the broker's for topics that set none.
    pub may_be_compacted: bool,
    pub retention_ms: Option<(Limit<i64>, Origin)>,
    pub retention_bytes: Option<Limit<u64>>,
    pub segment_ms: Option<i64>,
    pub index_bytes: Option<u64>,
    pub index_interval_bytes: Option<u64>,
    pub is_tiered: Option<bool>,
    /// How many brokers are to have a copy of the partition.
    pub replicas: Option<usize>,
    /// The partition's, as the controller has it.
    pub leader_epoch: Option<crate::types::LeaderEpoch>,
    /// `local.retention.ms`, where it is set to a time of its own.
    pub local_retention_ms: Option<i64>,
    pub cleaner: CleanerSettings,
}

impl TopicSettings {
    /// The limits by which the broker is known to delete this disk's segments. A limit that is
    /// unknown deletes nothing here. With tiering a segment goes only after its upload, which these
    /// files do not show.
    pub fn retention(&self) -> Option<Retention> {
        if !self.policy?.deletes || self.is_tiered == Some(true) {
            return Some(Retention::default());
        }
        if self.retention_ms.is_none() && self.retention_bytes.is_none() {
            return None;
        }
        Some(Retention {
            ms: self.retention_ms.and_then(|(limit, _)| limit.0),
            bytes: self.retention_bytes.and_then(|limit| limit.0),
        })
    }
}
