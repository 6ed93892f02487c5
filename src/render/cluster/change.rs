//! One change to a cluster.

use crate::lines::JsonLine;
use crate::lines::cluster::{self as line, ChangeDetails};
use crate::render::Report;
use crate::render::buffer::harmless;
use crate::render::words::{duration, joined, second};
use crate::state::history::{Change, What};
use crate::state::secrets::is_public;
use crate::types::{NodeId, Uuid};

/// A setting's value, with a time also in words.
fn value_text(key: &str, value: Option<&str>) -> String {
    let Some(value) = value else {
        return "not set".into();
    };
    match value.parse() {
        Ok(ms @ 1000..) if key.ends_with(".ms") => format!("{ms} ({})", duration(ms)),
        _ => value.into(),
    }
}

impl Change {
    /// A setting's values before and after. They are `None` if either may be a secret.
    pub(super) fn public_values(&self) -> Option<[Option<&str>; 2]> {
        let What::Setting {
            is_topic,
            key,
            old,
            new,
            ..
        } = &self.what
        else {
            return None;
        };
        let values = [old.as_deref(), new.as_deref()];
        for value in values.into_iter().flatten() {
            if !is_public(key, value, *is_topic) {
                return None;
            }
        }
        Some(values)
    }

    pub(super) fn sentence(&self) -> String {
        match &self.what {
            What::TopicCreated { topic, .. } => format!("Topic {topic} was created."),
            What::TopicDeleted { topic, .. } => format!("Topic {topic} was DELETED."),
            What::PartitionAdded(partition) => format!("Partition {partition} was added."),
            What::Reassigned {
                partition,
                from,
                to,
            } => {
                format!(
                    "The replicas of {partition} went from {} to {}.",
                    joined(from, ","),
                    joined(to, ",")
                )
            }
            What::UncleanElection { partition, leader } => {
                format!(
                    "Broker {leader} took over {partition} in an UNCLEAN election, which can lose \
                     records."
                )
            }
            What::Setting {
                is_topic,
                resource,
                key,
                ..
            } => {
                let whose = match (is_topic, resource.is_empty()) {
                    (true, _) => format!("topic {resource}"),
                    (false, true) => "all brokers".into(),
                    (false, false) => format!("broker {resource}"),
                };
                match self.public_values() {
                    Some([old, new]) => format!(
                        "{key} of {whose} went from {} to {}.",
                        value_text(key, old),
                        value_text(key, new)
                    ),
                    None => format!("{key} of {whose} was changed."),
                }
            }
            What::Feature { name, level } => format!("Feature {name} went to level {level}."),
            What::BrokerRegistered(id) => {
                format!("Broker {id} registered, as it does at each start.")
            }
            What::BrokerUnregistered(id) => format!("Broker {id} was removed from the cluster."),
            What::BrokerFenced(id) => {
                format!("Broker {id} was fenced: it stopped, or lost contact.")
            }
        }
    }

    pub(super) fn when(&self) -> String {
        second(self.time).trim_end_matches(" UTC").into()
    }
}

impl Report for Change {
    fn json(&self) -> JsonLine {
        let node = |node_id: &NodeId| Some(ChangeDetails::Node { node_id: *node_id });
        let topic = |topic_id: &Option<Uuid>| {
            Some(ChangeDetails::Topic {
                topic_id: *topic_id,
            })
        };
        let (event, details) = match &self.what {
            What::TopicCreated { id, .. } => ("topic_created", topic(id)),
            What::TopicDeleted { id, .. } => ("topic_deleted", topic(id)),
            What::PartitionAdded(_) => ("partition_added", None),
            What::Reassigned { from, to, .. } => (
                "reassigned",
                Some(ChangeDetails::Replicas { old: from, new: to }),
            ),
            What::UncleanElection { leader, .. } => ("unclean_election", node(leader)),
            What::Setting {
                is_topic,
                resource,
                key,
                ..
            } => {
                let [old, new] = self.public_values().unwrap_or_default();
                let mut node_id = None;
                if !is_topic {
                    node_id = resource.parse().ok().map(NodeId);
                }
                let details = ChangeDetails::Setting {
                    node_id,
                    name: key,
                    old,
                    new,
                };
                ("setting", Some(details))
            }
            What::Feature { name, level } => (
                "feature",
                Some(ChangeDetails::Feature { name, new: *level }),
            ),
            What::BrokerRegistered(id) => ("broker_registered", node(id)),
            What::BrokerUnregistered(id) => ("broker_unregistered", node(id)),
            What::BrokerFenced(id) => ("broker_fenced", node(id)),
        };
        JsonLine::of(&line::Change {
            offset: self.offset,
            timestamp: self.time,
            event,
            topic: self.what.topic(),
            partition: self.what.partition().map(|name| name.partition),
            details,
            message: self.sentence(),
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        vec![
            ("time (UTC)", self.when()),
            ("offset", self.offset.to_string()),
            ("what happened", self.sentence()),
        ]
    }

    fn text(&self) -> String {
        harmless(&format!("{}: {}", second(self.time), self.sentence()))
    }
}
