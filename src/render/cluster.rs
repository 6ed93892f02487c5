//! The cluster's state. Credentials are never replayed into it, and secret settings end here.

pub mod answer;
pub mod change;
pub mod offline;

use std::collections::BTreeMap;

use super::Report;
use super::buffer::harmless;
use super::words::{counted, joined, minute, or_dash, second};
use crate::format::meta::{Mode, Properties};
use crate::lines::common::{InDir, PathText};
use crate::lines::{JsonLine, cluster as line};
use crate::query::remains::Remains;
use crate::state::account::Account;
use crate::state::cluster::{Assignment, DeletedTopic, Registration, Topic, Voter};
use crate::state::secrets::is_public;
use crate::types::{NodeId, TopicPartition, Uuid};

/// What a node has registered as.
#[derive(Clone, Copy)]
pub enum Role {
    Broker,
    Controller,
}

impl Role {
    fn name(self) -> &'static str {
        match self {
            Self::Broker => "broker",
            Self::Controller => "controller",
        }
    }
}

/// One part of the state.
pub enum Item<'a> {
    Cluster(&'a Account),
    Voter(&'a Voter),
    Feature(&'a str, i64),
    Node {
        role: Role,
        id: NodeId,
        node: &'a Registration,
        settings: Option<&'a Properties>,
    },
    Topic {
        /// Before Kafka 2.8 a topic had none.
        id: Option<Uuid>,
        topic: &'a Topic,
        settings: Option<&'a Properties>,
        is_being_deleted: bool,
    },
    Partition(&'a Account, TopicPartition, &'a Assignment),
}

/// A deleted topic, and what is left of it on the disks.
pub struct Deleted<'a> {
    pub id: Uuid,
    pub deleted: &'a DeletedTopic,
    pub remains: &'a [Remains],
    /// Whether the cluster has a topic of that name again.
    pub is_recreated: bool,
}

impl Report for Deleted<'_> {
    fn json(&self) -> JsonLine {
        JsonLine::of(&line::DeletedTopic {
            topic: &self.deleted.topic.name,
            topic_id: self.id,
            partitions: self.deleted.topic.partitions.len(),
            settings: public(Some(&self.deleted.settings), true),
            deleted_at: self.deleted.deleted_at,
            recreated: self.is_recreated,
            dirs: self.remains.iter().map(|it| PathText(&it.dir)).collect(),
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
        let id = self.id;
        let partitions = counted(topic.partitions.len(), "partition");
        harmless(&format!(
            "Topic {} (id {id}, {partitions}) was deleted at {}.",
            topic.name,
            second(*deleted_at)
        ))
    }
}

/// A hidden value is `None`.
fn public(settings: Option<&Properties>, is_topic: bool) -> line::Settings<'_> {
    let mut shown = BTreeMap::new();
    for (key, value) in settings.into_iter().flatten() {
        if is_public(key, value, is_topic) {
            shown.insert(key.as_str(), Some(value.as_str()));
        } else {
            shown.insert(key.as_str(), None);
        }
    }
    shown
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
    fn json(&self) -> JsonLine {
        match *self {
            Self::Voter(voter) => JsonLine::of(&line::Voter { voter: *voter }),
            Self::Cluster(account) => cluster_line(account),
            Self::Feature(name, level) => JsonLine::of(&line::Feature { name, level }),
            Self::Node {
                role,
                id,
                node,
                settings,
            } => {
                let member = line::Member {
                    node_id: id,
                    registration: node,
                    settings: public(settings, false),
                };
                match role {
                    Role::Broker => JsonLine::of(&line::Broker { member }),
                    Role::Controller => JsonLine::of(&line::Controller { member }),
                }
            }
            Self::Topic {
                id,
                topic,
                settings,
                is_being_deleted,
            } => JsonLine::of(&line::Topic {
                topic: &topic.name,
                topic_id: id,
                partitions: topic.partitions.len(),
                settings: public(settings, true),
                being_deleted: is_being_deleted,
            }),
            Self::Partition(account, ref name, assignment) => JsonLine::of(&line::Assignment {
                place: InDir::new(Some(name), &account.dir),
                assignment,
                offline: !account.cluster.serves(assignment),
            }),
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
                ("role", role.name().into()),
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
                ..
            } => vec![
                ("topic", topic.name.clone()),
                ("id", or_dash(*id)),
                ("partitions", topic.partitions.len().to_string()),
                ("settings", settings_text(*settings, true)),
            ],
            Self::Partition(_, name, assignment) => vec![
                ("partition", name.to_string()),
                ("leader", or_dash(assignment.leader)),
                ("epoch", assignment.leader_epoch.to_string()),
                ("replicas", joined(&assignment.replicas, ",")),
                ("in sync", joined(&assignment.isr, ",")),
                ("ELR", joined(&assignment.elr, ",")),
            ],
        }
    }

    fn text(&self) -> String {
        let text = match self {
            Self::Cluster(account) => cluster_text(account),
            Self::Voter(voter) => {
                format!(
                    "voter {}: directory id {}",
                    voter.node_id, voter.directory_id
                )
            }
            Self::Feature(name, level) => format!("feature {name} at level {level}"),
            Self::Node {
                role,
                id,
                node,
                settings,
            } => format!("{} {id}: {}", role.name(), node_text(node, *settings)),
            Self::Topic {
                id,
                topic,
                settings,
                ..
            } => {
                let id = id.map_or("no id".into(), |id| format!("id {id}"));
                let partitions = counted(topic.partitions.len(), "partition");
                let settings = settings_text(*settings, true);
                format!("topic {}: {id}, {partitions} {settings}", topic.name)
            }
            Self::Partition(_, name, assignment) => {
                format!(
                    "partition {}: {}",
                    name.partition,
                    assignment_text(assignment)
                )
            }
        };
        harmless(text.trim_end())
    }
}

fn cluster_line(account: &Account) -> JsonLine {
    let Account {
        cluster, history, ..
    } = account;
    JsonLine::of(&line::Cluster {
        dir: PathText(&account.label),
        mode: if cluster.from_zookeeper {
            Mode::Zookeeper
        } else {
            Mode::Kraft
        },
        snapshot_offset: cluster.snapshot_offset,
        last_offset: cluster.last_offset,
        last_timestamp: history.last.map(|(_, time)| time),
        history_from_offset: history.first.map(|(offset, _)| offset),
        history_from_timestamp: history.first.map(|(_, time)| time),
        settings: public(cluster.broker_settings.get(""), false),
    })
}

fn cluster_text(account: &Account) -> String {
    let cluster = &account.cluster;
    let last = account.history.last;
    let moment = match (last, cluster.snapshot_offset) {
        (Some((zxid, time)), _) if cluster.from_zookeeper => {
            format!(
                "after ZooKeeper's transaction {:#x}, {}",
                zxid.0,
                second(time)
            )
        }
        (None, _) if cluster.from_zookeeper => "as ZooKeeper's last snapshot has it".into(),
        (Some((offset, time)), _) => format!("at offset {offset}, {}", second(time)),
        (None, Some(end)) => format!("before offset {end}, from a snapshot"),
        (None, None) => "before its first record".into(),
    };
    let mut text = format!("{} shows the cluster {moment}.", account.label.display());
    let defaults = settings_text(cluster.broker_settings.get(""), false);
    if !defaults.is_empty() {
        text += &format!(" All brokers have {defaults}.");
    }
    text
}

fn node_text(node: &Registration, settings: Option<&Properties>) -> String {
    let mut parts = Vec::new();
    if !node.endpoints.is_empty() {
        parts.push(joined(&node.endpoints, " "));
    }
    if let Some(rack) = &node.rack {
        parts.push(format!("rack {rack}"));
    }
    if node.fenced {
        parts.push("fenced".into());
    }
    let settings = settings_text(settings, false);
    if !settings.is_empty() {
        parts.push(settings);
    }
    parts.join(", ")
}

fn assignment_text(assignment: &Assignment) -> String {
    let mut text = format!(
        "leader {} at epoch {}, replicas [{}], in sync [{}]",
        or_dash(assignment.leader),
        assignment.leader_epoch,
        joined(&assignment.replicas, ","),
        joined(&assignment.isr, ","),
    );
    let rare = [
        ("ELR", &assignment.elr),
        ("last known ELR", &assignment.last_known_elr),
        ("adding", &assignment.adding_replicas),
        ("removing", &assignment.removing_replicas),
    ];
    for (name, nodes) in rare {
        if !nodes.is_empty() {
            text += &format!(", {name} [{}]", joined(nodes, ","));
        }
    }
    text
}
