//! The cluster's state. Credentials are never replayed into it, and secret settings end here.

pub mod answer;
pub mod change;

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::Report;
use super::buffer::harmless;
use super::json::{Place, line, merged, path};
use super::words::{counted, joined, minute, or_dash, second};
use crate::format::meta::Properties;
use crate::query::remains::Remains;
use crate::state::cluster::{Assignment, Cluster, DeletedTopic, Registration, Topic, Voter};
use crate::state::history::History;
use crate::state::secrets::is_public;
use crate::types::{NodeId, TopicPartition, Uuid};

pub enum Item<'a> {
    Cluster(&'a Path, &'a Cluster, &'a History),
    Voter(&'a Voter),
    Feature(&'a str, i64),
    Node {
        role: &'static str,
        id: NodeId,
        node: &'a Registration,
        settings: Option<&'a Properties>,
    },
    Topic {
        id: Uuid,
        topic: &'a Topic,
        settings: Option<&'a Properties>,
    },
    Partition(&'a Path, TopicPartition, &'a Assignment),
}

pub struct Deleted<'a> {
    pub id: Uuid,
    pub deleted: &'a DeletedTopic,
    pub remains: &'a [Remains],
    /// Whether the cluster has a topic of that name again.
    pub is_recreated: bool,
}

impl Report for Deleted<'_> {
    fn json(&self) -> Value {
        json!({
            "type": "deleted_topic",
            "topic": self.deleted.topic.name,
            "topic_id": self.id,
            "partitions": self.deleted.topic.partitions.len(),
            "settings": public(Some(&self.deleted.settings), true),
            "deleted_at": self.deleted.deleted_at,
            "recreated": self.is_recreated,
            "dirs": self.remains.iter().map(|remains| path(&remains.dir)).collect::<Vec<_>>(),
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        vec![
            ("deleted topic", self.deleted.topic.name.clone()),
            ("id", self.id.to_string()),
            ("deleted (UTC)", minute(self.deleted.deleted_at)),
            (
                "partitions",
                self.deleted.topic.partitions.len().to_string(),
            ),
            ("directories left", self.remains.len().to_string()),
            (
                "settings",
                settings_text(Some(&self.deleted.settings), true),
            ),
        ]
    }

    fn text(&self) -> String {
        let DeletedTopic {
            topic, deleted_at, ..
        } = self.deleted;
        let (id, partitions) = (self.id, counted(topic.partitions.len(), "partition"));
        harmless(&format!(
            "Topic {} (id {id}, {partitions}) was deleted at {}.",
            topic.name,
            second(*deleted_at)
        ))
    }
}

/// A hidden value is `None`.
fn public(settings: Option<&Properties>, is_topic: bool) -> BTreeMap<&str, Option<&str>> {
    let all = settings.into_iter().flatten();
    all.map(|(key, value)| {
        (
            key.as_str(),
            is_public(key, value, is_topic).then_some(value.as_str()),
        )
    })
    .collect()
}

fn settings_text(settings: Option<&Properties>, is_topic: bool) -> String {
    joined(
        public(settings, is_topic)
            .iter()
            .map(|(key, value)| format!("{key}={}", value.unwrap_or("(hidden)"))),
        " ",
    )
}

impl Report for Item<'_> {
    fn json(&self) -> Value {
        match self {
            Self::Voter(voter) => merged([json!({ "type": "voter" }), json!(voter)]),
            Self::Cluster(dir, cluster, history) => json!({
                "type": "cluster",
                "dir": path(dir),
                "snapshot_offset": cluster.snapshot_offset,
                "last_offset": cluster.last_offset,
                "last_timestamp": history.last.map(|(_, time)| time),
                "history_from_offset": history.first.map(|(offset, _)| offset),
                "history_from_timestamp": history.first.map(|(_, time)| time),
                "settings": public(cluster.broker_settings.get(""), false),
            }),
            Self::Feature(name, level) => {
                json!({ "type": "feature", "name": name, "level": level })
            }
            Self::Node {
                role,
                id,
                node,
                settings,
            } => merged([
                json!({ "type": format!("cluster_{role}"), "node_id": id }),
                json!(node),
                json!({ "settings": public(*settings, false) }),
            ]),
            Self::Topic {
                id,
                topic,
                settings,
            } => json!({
                "type": "topic",
                "topic": topic.name,
                "topic_id": id,
                "partitions": topic.partitions.len(),
                "settings": public(*settings, true),
            }),
            Self::Partition(dir, name, assignment) => {
                line("assignment", Some(name), Place::Dir(dir), json!(assignment))
            }
        }
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        match self {
            Self::Cluster(..) => Vec::new(),
            Self::Voter(voter) => {
                vec![
                    ("voter", voter.node_id.to_string()),
                    ("directory id", voter.directory_id.to_string()),
                ]
            }
            Self::Feature(name, level) => {
                vec![("feature", name.to_string()), ("level", level.to_string())]
            }
            Self::Node {
                role,
                id,
                node,
                settings,
            } => vec![
                ("role", role.to_string()),
                ("node", id.to_string()),
                ("endpoints", joined(&node.endpoints, " ")),
                ("rack", or_dash(node.rack.as_ref())),
                ("fenced", node.fenced.to_string()),
                ("settings", settings_text(*settings, false)),
            ],
            Self::Topic {
                id,
                topic,
                settings,
            } => vec![
                ("topic", topic.name.clone()),
                ("id", id.to_string()),
                ("partitions", topic.partitions.len().to_string()),
                ("settings", settings_text(*settings, true)),
            ],
            Self::Partition(_, name, assignment) => vec![
                ("partition", name.to_string()),
                ("leader", or_dash(assignment.leader)),
                ("epoch", assignment.leader_epoch.to_string()),
                ("replicas", joined(&assignment.replicas, ",")),
                ("in sync", joined(&assignment.isr, ",")),
            ],
        }
    }

    fn text(&self) -> String {
        let text = match self {
            Self::Cluster(dir, cluster, history) => {
                let state = match (history.last, cluster.snapshot_offset) {
                    (Some((offset, time)), _) => format!("at offset {offset}, {}", second(time)),
                    (None, Some(end)) => format!("before offset {end}, from a snapshot"),
                    (None, None) => "before its first record".into(),
                };
                let defaults = Some(settings_text(cluster.broker_settings.get(""), false))
                    .filter(|it| !it.is_empty());
                let defaults = defaults
                    .map(|settings| format!(" All brokers have {settings}."))
                    .unwrap_or_default();
                format!("{} shows the cluster {state}.{defaults}", dir.display())
            }
            Self::Voter(voter) => format!(
                "voter {}: directory id {}",
                voter.node_id, voter.directory_id
            ),
            Self::Feature(name, level) => format!("feature {name} at level {level}"),
            Self::Node {
                role,
                id,
                node,
                settings,
            } => {
                let rack = node
                    .rack
                    .as_ref()
                    .map(|rack| format!(", rack {rack}"))
                    .unwrap_or_default();
                let fenced = if node.fenced { ", fenced" } else { "" };
                format!(
                    "{role} {id}: {}{rack}{fenced} {}",
                    joined(&node.endpoints, " "),
                    settings_text(*settings, false)
                )
            }
            Self::Topic {
                id,
                topic,
                settings,
            } => {
                format!(
                    "topic {}: id {id}, {} {}",
                    topic.name,
                    counted(topic.partitions.len(), "partition"),
                    settings_text(*settings, true)
                )
            }
            Self::Partition(
                _,
                name,
                Assignment {
                    leader,
                    leader_epoch,
                    replicas,
                    isr,
                    ..
                },
            ) => {
                let (leader, replicas, isr) =
                    (or_dash(*leader), joined(replicas, ","), joined(isr, ","));
                format!(
                    "partition {}: leader {leader} at epoch {leader_epoch}, replicas [{replicas}], in sync [{isr}]",
                    name.partition
                )
            }
        };
        harmless(text.trim_end())
    }
}
