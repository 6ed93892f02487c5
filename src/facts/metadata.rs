//! What a verdict needs of the state in the metadata log.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::problem::Kind;
use crate::rules::limits;
use crate::state::Metadata;
use crate::state::cluster::Voter;
use crate::types::{NodeId, Offset, Uuid, any_path};

/// A metadata log that could be read whole.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MetadataFacts {
    #[serde(with = "any_path")]
    pub dir: PathBuf,
    /// Whether it is the node's own copy. Another node's may be ahead of what this one has seen.
    pub is_own: bool,
    /// Whether a distribution with records and limits of its own wrote it.
    pub is_foreign: bool,
    /// Empty where the quorum is static.
    pub voters: Vec<Voter>,
    /// Each registered broker, with the ids of its log directories.
    pub brokers: BTreeMap<NodeId, Vec<Uuid>>,
    /// The level of `metadata.version` that is in force.
    pub level: Option<i64>,
    /// The first record that is about something which the records before it do not have.
    pub inconsistency: Option<Kind>,
    /// The first record of a type that kdump does not know, with that type.
    pub first_unknown: Option<(Offset, i16)>,
    /// The settings of topics that the newest release refuses.
    pub odd_settings: Vec<TopicSetting>,
}

/// One setting of one topic.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TopicSetting {
    pub topic: String,
    pub key: String,
    pub value: String,
}

impl MetadataFacts {
    /// Keeps what a verdict needs of a replayed metadata log.
    pub(super) fn of(metadata: &Metadata) -> Self {
        let cluster = &metadata.cluster;
        let mut odd_settings = Vec::new();
        for (topic, settings) in &cluster.topic_settings {
            for (key, value) in settings {
                if limits::refusal(key, value, true).is_some() && cluster.topic(topic).is_some() {
                    odd_settings.push(TopicSetting {
                        topic: topic.clone(),
                        key: key.clone(),
                        value: value.clone(),
                    });
                }
            }
        }
        let mut brokers = BTreeMap::new();
        for (id, registration) in &cluster.brokers {
            brokers.insert(*id, registration.directories.clone());
        }
        Self {
            dir: metadata.log.dir.clone(),
            is_own: metadata.is_own,
            is_foreign: cluster.is_foreign(),
            voters: cluster.voters.clone(),
            brokers,
            level: cluster.features.get("metadata.version").copied(),
            inconsistency: cluster.refused.clone(),
            first_unknown: cluster.first_unknown,
            odd_settings,
        }
    }
}
