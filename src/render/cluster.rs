//! The cluster's state. Credentials are never replayed into it, and secret settings end here.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::Report;
use super::json::{Place, line, merged, path};
use super::words::{counted, joined, or_dash};
use crate::broker::cluster::{Assignment, Cluster, Registration, Topic};
use crate::broker::settings::is_public;
use crate::format::meta::Properties;
use crate::types::{NodeId, TopicPartition, Uuid};

pub enum Item<'a> {
    Cluster(&'a Path, &'a Cluster),
    Feature(&'a str, i64),
    Node { role: &'static str, id: NodeId, node: &'a Registration, settings: Option<&'a Properties> },
    Topic { id: Uuid, topic: &'a Topic, settings: Option<&'a Properties> },
    Partition(&'a Path, TopicPartition, &'a Assignment),
}

/// A hidden value is `None`.
fn public(settings: Option<&Properties>, is_topic: bool) -> BTreeMap<&str, Option<&str>> {
    let all = settings.into_iter().flatten();
    all.map(|(key, value)| (key.as_str(), is_public(key, value, is_topic).then_some(value.as_str()))).collect()
}

fn settings_text(settings: Option<&Properties>, is_topic: bool) -> String {
    joined(public(settings, is_topic).iter().map(|(key, value)| format!("{key}={}", value.unwrap_or("(hidden)"))), " ")
}

impl Report for Item<'_> {
    fn json(&self) -> Value {
        match self {
            Self::Cluster(dir, cluster) => json!({
                "type": "cluster",
                "dir": path(dir),
                "snapshot_offset": cluster.snapshot_offset,
                "last_offset": cluster.last_offset,
                "settings": public(cluster.broker_settings.get(""), false),
            }),
            Self::Feature(name, level) => json!({ "type": "feature", "name": name, "level": level }),
            Self::Node { role, id, node, settings } => merged([
                json!({ "type": format!("cluster_{role}"), "node_id": id }),
                json!(node),
                json!({ "settings": public(*settings, false) }),
            ]),
            Self::Topic { id, topic, settings } => json!({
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
            Self::Feature(name, level) => vec![("feature", name.to_string()), ("level", level.to_string())],
            Self::Node { role, id, node, settings } => vec![
                ("role", role.to_string()),
                ("node", id.to_string()),
                ("endpoints", joined(&node.endpoints, " ")),
                ("rack", or_dash(node.rack.as_ref())),
                ("fenced", node.fenced.to_string()),
                ("settings", settings_text(*settings, false)),
            ],
            Self::Topic { id, topic, settings } => vec![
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
            Self::Cluster(dir, cluster) => format!(
                "{}: from the snapshot at offset {} and the log up to offset {}\ndefaults for brokers: {}",
                dir.display(),
                or_dash(cluster.snapshot_offset),
                or_dash(cluster.last_offset),
                or_dash(Some(settings_text(cluster.broker_settings.get(""), false)).filter(|text| !text.is_empty()))
            ),
            Self::Feature(name, level) => format!("feature {name} at level {level}"),
            Self::Node { role, id, node, settings } => {
                let rack = node.rack.as_ref().map(|rack| format!(", rack {rack}")).unwrap_or_default();
                let fenced = if node.fenced { ", fenced" } else { "" };
                format!(
                    "{role} {id}: {}{rack}{fenced} {}",
                    joined(&node.endpoints, " "),
                    settings_text(*settings, false)
                )
            }
            Self::Topic { id, topic, settings } => {
                format!(
                    "topic {}: id {id}, {} {}",
                    topic.name,
                    counted(topic.partitions.len(), "partition"),
                    settings_text(*settings, true)
                )
            }
            Self::Partition(_, name, Assignment { leader, leader_epoch, replicas, isr, .. }) => {
                let (leader, replicas, isr) = (or_dash(*leader), joined(replicas, ","), joined(isr, ","));
                format!(
                    "  partition {}: leader {leader} at epoch {leader_epoch}, replicas [{replicas}], in sync [{isr}]",
                    name.partition
                )
            }
        };
        text.trim_end().into()
    }
}
