//! A topic's settings, from the places where a broker looks for them, in its order.

use std::sync::Arc;

use super::cluster::Cluster;
use super::config::ServerConfig;
use super::node::Node;
use crate::format::meta::Properties;
use crate::format::names;
use crate::log::partition::{Partition, SettingsSource};
use crate::rules::cleaning::{CleanerSettings, Ratio};
use crate::rules::indexing::DEFAULT_INTERVAL_BYTES;
use crate::rules::retention::{DEFAULT_OFFSETS_RETENTION_MS, DEFAULT_RETENTION_MS};
use crate::rules::rolling::{DEFAULT_INDEX_BYTES, DEFAULT_SEGMENT_MS};
use crate::rules::settings::{Limit, Origin, Policy, TopicSettings};
use crate::types::NodeId;

const MINUTE_MS: i64 = 60_000;
const HOUR_MS: i64 = 60 * MINUTE_MS;

/// The places that were read for one topic, in the order in which they count.
struct Places<'a> {
    topic: Option<&'a Properties>,
    broker: Vec<(&'a Properties, Origin)>,
    /// Whether server.properties is among them, so that a setting that is nowhere has Kafka's default.
    is_complete: bool,
}

impl<'a> Places<'a> {
    fn new(
        topic: &str,
        cluster: &'a Cluster,
        node: Option<NodeId>,
        config: Option<&'a Properties>,
    ) -> Self {
        let names = node
            .map(|node| node.to_string())
            .into_iter()
            .chain([String::new()]);
        let dynamic =
            names.filter_map(|name| Some((cluster.broker_settings.get(&name)?, Origin::Broker)));
        let broker = dynamic
            .chain(config.map(|config| (config, Origin::Config)))
            .collect();
        Self {
            topic: cluster.topic_settings.get(topic),
            broker,
            is_complete: config.is_some(),
        }
    }

    /// `broker_keys` are the broker's names for the setting, each with its unit.
    fn find(&self, key: &str, broker_keys: &[(&str, i64)]) -> Option<(&'a str, i64, Origin)> {
        let own = self
            .topic
            .and_then(|topic| topic.get(key))
            .map(|value| (value.as_str(), 1, Origin::Topic));
        own.or_else(|| {
            broker_keys.iter().find_map(|(key, unit)| {
                self.broker.iter().find_map(|(properties, origin)| {
                    Some((properties.get(*key)?.as_str(), *unit, *origin))
                })
            })
        })
    }

    /// A value that is no number is unknown, and never becomes the default.
    fn number(
        &self,
        key: &str,
        broker_keys: &[(&str, i64)],
        default: i64,
    ) -> Option<(i64, Origin)> {
        match self.find(key, broker_keys) {
            Some((value, unit, origin)) => Some((
                value.trim().parse::<i64>().ok()?.saturating_mul(unit),
                origin,
            )),
            None => self.is_complete.then_some((default, Origin::Default)),
        }
    }

    fn size(&self, key: &str, broker_key: &str, default: u64) -> Option<u64> {
        self.number(key, &[(broker_key, 1)], default as i64)?
            .0
            .try_into()
            .ok()
    }

    /// Without server.properties, a cleaner that has never touched the topic shows that the broker's
    /// policy is not to compact.
    fn policy(&self, has_cleaned: Option<bool>) -> Option<Policy> {
        let Some((list, ..)) = self.find("cleanup.policy", &[("log.cleanup.policy", 1)]) else {
            return (self.is_complete || has_cleaned == Some(false)).then_some(Policy {
                compacts: false,
                deletes: true,
            });
        };
        let words = || {
            list.split(',')
                .map(str::trim)
                .filter(|word| !word.is_empty())
        };
        let policy = Policy {
            compacts: words().any(|word| word == "compact"),
            deletes: words().any(|word| word == "delete"),
        };
        words()
            .all(|word| ["compact", "delete"].contains(&word))
            .then_some(policy)
    }

    fn cleaner(&self) -> CleanerSettings {
        let ms = |key: &str, default| {
            Some(
                self.number(key, &[(&format!("log.cleaner.{key}"), 1)], default)?
                    .0,
            )
        };
        let text = |key, broker_key| {
            self.find(key, &[(broker_key, 1)])
                .map(|(value, ..)| value.trim())
        };
        let ratio = text(
            "min.cleanable.dirty.ratio",
            "log.cleaner.min.cleanable.ratio",
        );
        CleanerSettings {
            is_enabled: text("", "log.cleaner.enable")
                .map_or(self.is_complete.then_some(true), |on| {
                    on.to_lowercase().parse().ok()
                }),
            min_lag_ms: ms("min.compaction.lag.ms", 0),
            max_lag_ms: ms("max.compaction.lag.ms", i64::MAX),
            min_dirty_ratio: ratio.map_or(self.is_complete.then_some(Ratio::DEFAULT), |it| {
                Ratio::new(it.parse().ok()?)
            }),
            delete_retention_ms: ms("delete.retention.ms", 24 * HOUR_MS),
        }
    }

    fn settings(&self, has_cleaned: Option<bool>) -> TopicSettings {
        let retention = [
            ("log.retention.ms", 1),
            ("log.retention.minutes", MINUTE_MS),
            ("log.retention.hours", HOUR_MS),
        ];
        let retention_ms = self.number("retention.ms", &retention, DEFAULT_RETENTION_MS);
        let retention_bytes = self.number("retention.bytes", &[("log.retention.bytes", 1)], -1);
        let segment_ms = self.number(
            "segment.ms",
            &[("log.roll.ms", 1), ("log.roll.hours", HOUR_MS)],
            DEFAULT_SEGMENT_MS,
        );
        TopicSettings {
            policy: self.policy(has_cleaned),
            may_be_compacted: false,
            replicas: None,
            leader_epoch: None,
            retention_ms: retention_ms.map(|(ms, origin)| (Limit((ms >= 0).then_some(ms)), origin)),
            retention_bytes: retention_bytes.map(|(bytes, _)| Limit(bytes.try_into().ok())),
            segment_ms: segment_ms.map(|(ms, _)| ms),
            index_bytes: self.size(
                "segment.index.bytes",
                "log.index.size.max.bytes",
                DEFAULT_INDEX_BYTES,
            ),
            index_interval_bytes: self.size(
                "index.interval.bytes",
                "log.index.interval.bytes",
                DEFAULT_INTERVAL_BYTES,
            ),
            is_tiered: Some(
                self.find("remote.storage.enable", &[])
                    .is_some_and(|(on, ..)| on.eq_ignore_ascii_case("true")),
            ),
            local_retention_ms: self
                .number("local.retention.ms", &[("log.local.retention.ms", 1)], -2)
                .map(|(ms, _)| ms)
                .filter(|ms| *ms >= 0),
            cleaner: self.cleaner(),
        }
    }
}

impl SettingsSource for Node {
    fn settings_of(&self, partition: &Partition) -> TopicSettings {
        let fixed = |compacts| TopicSettings {
            policy: Some(Policy {
                compacts,
                deletes: false,
            }),
            ..Default::default()
        };
        let topic = partition.topic().unwrap_or_default();
        if partition.is_metadata_log() {
            return TopicSettings {
                is_tiered: Some(false),
                ..fixed(false)
            };
        }
        // A topic can override anything, so nothing is known of one that the metadata log does not have.
        let Some(cluster) = self
            .cluster()
            .filter(|cluster| cluster.topic(topic).is_some())
        else {
            let is_coordinator = [names::OFFSETS_TOPIC, names::TRANSACTION_TOPIC].contains(&topic);
            let usual = self
                .config
                .as_ref()
                .and_then(|config| config.properties.get("log.cleanup.policy"));
            let may_be_compacted = usual.is_some_and(|policy| policy.contains("compact"));
            return if is_coordinator {
                fixed(true)
            } else {
                TopicSettings {
                    may_be_compacted,
                    ..Default::default()
                }
            };
        };
        let places = Places::new(
            topic,
            cluster,
            self.id(),
            self.config.as_ref().map(|config| &config.properties),
        );
        let resources = [
            topic.to_string(),
            self.id().map(|id| id.to_string()).unwrap_or_default(),
            String::new(),
        ];
        let assignment = partition
            .topic_partition()
            .and_then(|name| cluster.assignment(name));
        TopicSettings {
            replicas: assignment.map(|assignment| assignment.replicas.len()),
            leader_epoch: assignment.map(|assignment| assignment.leader_epoch),
            may_be_compacted: resources
                .iter()
                .any(|name| cluster.once_compacted.contains(name)),
            ..places.settings(
                partition
                    .log_dir
                    .as_ref()
                    .and_then(|log_dir| log_dir.has_cleaned(topic)),
            )
        }
    }
}

/// `offsets.retention.minutes` in milliseconds. Only server.properties can set it, so it is unknown
/// without one, and where several disagree.
pub fn offsets_retention_ms(configs: &[Arc<ServerConfig>]) -> Option<i64> {
    let first = offsets_retention_in(&configs.first()?.properties)?;
    for config in configs {
        if offsets_retention_in(&config.properties) != Some(first) {
            return None;
        }
    }
    Some(first)
}

fn offsets_retention_in(config: &Properties) -> Option<i64> {
    let places = Places {
        topic: None,
        broker: vec![(config, Origin::Config)],
        is_complete: true,
    };
    places
        .number(
            "",
            &[("offsets.retention.minutes", MINUTE_MS)],
            DEFAULT_OFFSETS_RETENTION_MS,
        )
        .map(|(ms, _)| ms)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn retention(cluster: &Cluster, config: Option<&str>) -> Option<Limit<i64>> {
        let config =
            config.map(|hours| Properties::from([("log.retention.hours".into(), hours.into())]));
        Places::new("t", cluster, None, config.as_ref())
            .settings(None)
            .retention_ms
            .map(|(limit, _)| limit)
    }

    #[test]
    fn the_topic_wins_over_the_broker_and_that_over_its_file() {
        let mut cluster = Cluster::default();
        assert_eq!(
            retention(&cluster, Some("2")),
            Some(Limit(Some(2 * HOUR_MS)))
        );
        cluster.broker_settings.insert(
            String::new(),
            [("log.retention.ms".into(), "5".into())].into(),
        );
        assert_eq!(retention(&cluster, Some("2")), Some(Limit(Some(5))));
        cluster
            .topic_settings
            .insert("t".into(), [("retention.ms".into(), "-1".into())].into());
        assert_eq!(retention(&cluster, Some("2")), Some(Limit(None)));
    }

    #[test]
    fn what_was_not_read_or_is_no_number_is_unknown() {
        for config in [
            None,
            Some("-1 # forever"),
            Some("\"720\""),
            Some("30d"),
            Some("${env:X}"),
        ] {
            assert_eq!(retention(&Cluster::default(), config), None);
        }
    }
}
