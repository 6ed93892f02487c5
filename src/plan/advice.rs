//! What a person has to do, or to know, besides the steps of a plan.

use std::sync::Arc;

use super::quorum;
use crate::format::meta::Properties;
use crate::problem::Problem;
use crate::types::{NodeId, TopicPartition};

/// It is printed after the steps.
pub enum Advice {
    /// A topic has to be made before it can be restored.
    CreateTopic {
        topic: String,
        /// It had this many, or at least this many if its settings are unknown.
        partitions: usize,
        /// `None` if nothing tells how many it had.
        replicas: Option<usize>,
        /// The broker that is restored into.
        node: Option<NodeId>,
        settings: Option<Properties>,
        /// Whether its records show the cleaner's work, although its settings are unknown.
        is_compacted: bool,
    },
    /// The topic has no such partition, or this broker is not among its replicas.
    NotAssigned {
        name: TopicPartition,
        replicas: Vec<NodeId>,
    },
    /// Retention would delete records at once: surely, or if the broker has Kafka's default.
    Expires { topic: String, is_certain: bool },
    /// A topic that is restored on this broker also has these replicas.
    OtherReplicas {
        topic: String,
        replicas: Vec<NodeId>,
    },
    /// Restored partitions have one replica, and had these before they were deleted.
    Replicate {
        moves: Vec<(TopicPartition, Vec<NodeId>)>,
    },
    /// The groups of a restored topic can go on where they were.
    GroupOffsets { topic: String },
    /// Why the metadata log cannot be brought back from what was given.
    MetadataIsBlocked(quorum::Obstacle),
    /// What to do before and after the start that follows this recovery of the metadata log.
    AfterRecovery(Arc<quorum::Plan>),
    /// A replica has a tail that an election has ruled out, and that its broker will cut.
    SaveTail(Box<Problem>),
    /// Advice that is already in words.
    Told {
        /// Its name in JSON.
        name: &'static str,
        message: String,
        commands: Vec<String>,
        is_blocking: bool,
    },
}

impl Advice {
    /// Whether something stays undone until it is followed.
    pub fn is_blocking(&self) -> bool {
        match self {
            Self::CreateTopic { .. } | Self::NotAssigned { .. } | Self::MetadataIsBlocked(_) => {
                true
            }
            Self::Told { is_blocking, .. } => *is_blocking,
            _ => false,
        }
    }
}
