//! A topic's settings, from the places where a broker looks for them, in its order.

use std::sync::Arc;

use super::cluster::Cluster;
use super::config::ServerConfig;
use super::node::Node;
use crate::format::meta::Properties;
use crate::format::names;
use crate::log::partition::{Partition, SettingsSource};
use crate::rules::cleaning::{CleanerSettings, Ratio};
use crate::rules::limits::{MINUTE_MS, broker_defaults, default_number};
use crate::rules::settings::{Limit, Origin, Policy, TopicSettings};
use crate::types::NodeId;

/// A setting's value as it was found.
struct Found<'a> {
    text: &'a str,
    /// What a number in it must be multiplied by.
    unit: i64,
    origin: Origin,
}

/// The places that were read for one topic, in the order in which they count.
struct Places<'a> {
    topic: Option<&'a Properties>,
    broker: Vec<(&'a Properties, Origin)>,
    /// Whether server.properties is among them, so that what is set nowhere has Kafka's default.
    is_complete: bool,
}

/// The `min.insync.replicas` that the metadata gives a topic on all brokers, if it gives one.
pub fn min_in_sync(topic: &str, cluster: &Cluster) -> Option<usize> {
    let found = Places::new(topic, cluster, None, None).find("min.insync.replicas")?;
    found.text.parse().ok()
}

impl<'a> Places<'a> {
    fn new(
        topic: &str,
        cluster: &'a Cluster,
        node: Option<NodeId>,
        config: Option<&'a Properties>,
    ) -> Self {
        let mut broker = Vec::new();
        if let Some(node) = node
            && let Some(own) = cluster.broker_settings.get(&node.to_string())
        {
            broker.push((own, Origin::Broker));
        }
        if let Some(shared) = cluster.broker_settings.get("") {
            broker.push((shared, Origin::Broker));
        }
        if let Some(config) = config {
            broker.push((config, Origin::Config));
        }
        Self {
            topic: cluster.topic_settings.get(topic),
            broker,
            is_complete: config.is_some(),
        }
    }

    /// `key` is the topic's name for the setting.
    fn find(&self, key: &str) -> Option<Found<'a>> {
        if let Some(text) = self.topic.and_then(|topic| topic.get(key)) {
            return Some(Found {
                text: text.trim(),
                unit: 1,
                origin: Origin::Topic,
            });
        }
        if self.broker.is_empty() {
            return None;
        }
        let mut names = broker_defaults(key).iter();
        names.find_map(|(name, unit)| self.find_on_broker(name, *unit))
    }

    fn find_on_broker(&self, key: &str, unit: i64) -> Option<Found<'a>> {
        self.broker.iter().find_map(|(properties, origin)| {
            Some(Found {
                text: properties.get(key)?.trim(),
                unit,
                origin: *origin,
            })
        })
    }

    /// What a setting that was found nowhere comes to.
    fn unset<T>(&self, default: T) -> Option<T> {
        if self.is_complete {
            Some(default)
        } else {
            None
        }
    }

    /// A value that is no number is unknown, and never becomes the default.
    fn number_and_origin(&self, key: &str) -> Option<(i64, Origin)> {
        let Some(found) = self.find(key) else {
            if !self.is_complete {
                return None;
            }
            return Some((default_number(key, true), Origin::Default));
        };
        let number: i64 = found.text.parse().ok()?;
        Some((number.saturating_mul(found.unit), found.origin))
    }

    fn number(&self, key: &str) -> Option<i64> {
        let (number, _) = self.number_and_origin(key)?;
        Some(number)
    }

    fn size(&self, key: &str) -> Option<u64> {
        self.number(key)?.try_into().ok()
    }

    /// `has_cleaned` says whether the cleaner has ever finished a round on the topic here.
    fn policy(&self, has_cleaned: Option<bool>) -> Option<Policy> {
        let Some(found) = self.find("cleanup.policy") else {
            // A cleaner that has never touched it shows that the broker's policy is not to compact.
            if has_cleaned == Some(false) {
                return Some(Policy::DELETE);
            }
            return self.unset(Policy::DELETE);
        };
        let mut policy = Policy::KEEP;
        for word in found.text.split(',').map(str::trim) {
            match word {
                "compact" => policy.compacts = true,
                "delete" => policy.deletes = true,
                "" => {}
                _ => return None,
            }
        }
        Some(policy)
    }

    fn cleaner(&self) -> CleanerSettings {
        CleanerSettings {
            is_enabled: match self.find_on_broker("log.cleaner.enable", 1) {
                Some(found) => found.text.to_lowercase().parse().ok(),
                None => self.unset(true),
            },
            min_lag_ms: self.number("min.compaction.lag.ms"),
            max_lag_ms: self.number("max.compaction.lag.ms"),
            min_dirty_ratio: match self.find("min.cleanable.dirty.ratio") {
                Some(found) => found.text.parse().ok().and_then(Ratio::new),
                None => self.unset(Ratio::DEFAULT),
            },
            delete_retention_ms: self.number("delete.retention.ms"),
        }
    }

    fn settings(&self, has_cleaned: Option<bool>) -> TopicSettings {
        let limit = |ms: i64| Limit(Some(ms).filter(|ms| *ms >= 0));
        let retention_ms = self.number_and_origin("retention.ms");
        let retention_bytes = self.number("retention.bytes");
        let tiering = self.find("remote.storage.enable");
        TopicSettings {
            policy: self.policy(has_cleaned),
            retention_ms: retention_ms.map(|(ms, origin)| (limit(ms), origin)),
            retention_bytes: retention_bytes.map(|bytes| Limit(bytes.try_into().ok())),
            segment_ms: self.number("segment.ms"),
            index_bytes: self.size("segment.index.bytes"),
            index_interval_bytes: self.size("index.interval.bytes"),
            is_tiered: Some(tiering.is_some_and(|found| found.text.eq_ignore_ascii_case("true"))),
            local_retention_ms: self.number("local.retention.ms").filter(|ms| *ms >= 0),
            cleaner: self.cleaner(),
            ..TopicSettings::default()
        }
    }
}

impl SettingsSource for Node {
    fn settings_of(&self, partition: &Partition) -> TopicSettings {
        if partition.is_metadata_log() {
            return TopicSettings {
                policy: Some(Policy::KEEP),
                is_tiered: Some(false),
                ..TopicSettings::default()
            };
        }
        let topic = partition.topic().unwrap_or_default();
        let config = self.config.as_ref().map(|config| &config.properties);
        let cluster = self.cluster().filter(|it| it.topic(topic).is_some());
        let Some(cluster) = cluster else {
            return of_unknown_topic(topic, config);
        };
        let log_dir = partition.log_dir.as_ref();
        let has_cleaned = log_dir.and_then(|log_dir| log_dir.has_cleaned(topic));
        let mut settings = Places::new(topic, cluster, self.id(), config).settings(has_cleaned);
        if let Some(assignment) = partition
            .topic_partition()
            .and_then(|it| cluster.assignment(it))
        {
            settings.replicas = Some(assignment.replicas.len());
            settings.leader_epoch = Some(assignment.leader_epoch);
        }
        let own = self.id().map(|id| id.to_string()).unwrap_or_default();
        let mut resources = [topic, &own, ""].into_iter();
        settings.may_be_compacted = resources.any(|name| cluster.once_compacted.contains(name));
        settings
    }
}

/// A topic can override anything, so little is known of one that the cluster's state does not have.
fn of_unknown_topic(topic: &str, config: Option<&Properties>) -> TopicSettings {
    let mut settings = TopicSettings::default();
    if [names::OFFSETS_TOPIC, names::TRANSACTION_TOPIC].contains(&topic) {
        settings.policy = Some(Policy::COMPACT);
    } else if let Some(usual) = config.and_then(|config| config.get("log.cleanup.policy")) {
        settings.may_be_compacted = usual.contains("compact");
    }
    settings
}

/// `offsets.retention.minutes` in milliseconds. Only server.properties can set it, so it is unknown
/// without one, and where several disagree.
pub fn offsets_retention_ms(configs: &[Arc<ServerConfig>]) -> Option<i64> {
    const KEY: &str = "offsets.retention.minutes";
    let minutes_in = |config: &ServerConfig| match config.properties.get(KEY) {
        Some(text) => text.parse().ok(),
        None => Some(default_number(KEY, false)),
    };
    let minutes = minutes_in(configs.first()?)?;
    if configs.iter().any(|it| minutes_in(it) != Some(minutes)) {
        return None;
    }
    Some(minutes.saturating_mul(MINUTE_MS))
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
            Some(Limit(Some(120 * MINUTE_MS)))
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
