//! A topic's settings, from the places where a broker looks for them, in its order.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::cluster::Cluster;
use crate::error::{Error, Result};
use crate::format::meta::{Properties, parse_properties};
use crate::format::names::{self, Checkpoint};
use crate::log::partition::Partition;
use crate::rules::retention::{DEFAULT_RETENTION_MS, Retention};
use crate::rules::rolling::DEFAULT_SEGMENT_MS;
use crate::source::read_whole;
use crate::types::NodeId;

/// A broker's `server.properties`.
#[derive(Debug)]
pub struct ServerConfig(Properties);

impl ServerConfig {
    pub fn read(path: &Path) -> Result<Self> {
        let text = String::from_utf8_lossy(&read_whole(path)?).into_owned();
        let properties =
            parse_properties(text.trim_start_matches('\u{feff}')).map_err(|bad| Error::refused(path, bad.cause))?;
        if text.contains('\0') {
            return Err(Error::refused(
                path,
                "not a properties file that Kafka reads: it holds zero bytes, as UTF-16 does",
            ));
        }
        Ok(Self(properties))
    }

    fn get(&self, keys: [&str; 2]) -> Option<&str> {
        keys.into_iter().find_map(|key| self.0.get(key)).map(String::as_str)
    }

    pub fn is_kraft(&self) -> bool {
        self.0.get("process.roles").is_some_and(|roles| !roles.is_empty())
    }

    pub fn node_id(&self) -> Option<NodeId> {
        self.get(["node.id", "broker.id"])?.parse().ok().filter(|id: &NodeId| id.0 >= 0)
    }

    fn data_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let listed = self.get(["log.dirs", "log.dir"]).unwrap_or_default();
        listed.split(',').map(str::trim).filter(|dir| !dir.is_empty()).map(PathBuf::from)
    }

    pub fn metadata_dir(&self) -> Option<PathBuf> {
        self.0.get("metadata.log.dir").map(PathBuf::from).or_else(|| self.data_dirs().next())
    }

    pub fn log_dirs(&self) -> Vec<PathBuf> {
        let mut dirs: Vec<_> = self.data_dirs().collect();
        dirs.extend(self.metadata_dir().filter(|dir| !dirs.contains(dir)));
        dirs
    }
}

/// Where a setting was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Flag,
    Topic,
    Broker,
    Config,
    /// Kafka's default, assumed.
    Default,
}

#[derive(Clone, Copy, Debug)]
pub struct TopicSettings {
    pub compacts: bool,
    pub deletes: bool,
    /// What the topic has, which counts only if it deletes.
    pub retention: Retention,
    pub retention_ms_origin: Origin,
    pub segment_ms: i64,
    pub is_tiered: bool,
}

impl TopicSettings {
    /// With the limits that the user gave. Settings that are not `known`, being only Kafka's
    /// defaults, are no ground for a verdict.
    pub fn overridden(mut self, ms: Option<Option<i64>>, bytes: Option<Option<u64>>, known: bool) -> Option<Self> {
        if ms.is_none() && bytes.is_none() {
            return known.then_some(self);
        }
        let rest = if known { self.retention } else { Retention::default() };
        self.retention = Retention { ms: ms.unwrap_or(rest.ms), bytes: bytes.unwrap_or(rest.bytes) };
        if ms.is_some() || !known {
            self.retention_ms_origin = Origin::Flag;
        }
        Some(self)
    }
}

/// All that is known of one broker's settings.
#[derive(Clone, Copy, Default)]
pub struct Settings<'a> {
    pub cluster: Option<&'a Cluster>,
    pub node: Option<NodeId>,
    pub config: Option<&'a ServerConfig>,
}

const MINUTE_MS: i64 = 60_000;
const HOUR_MS: i64 = 60 * MINUTE_MS;

impl<'a> Settings<'a> {
    /// `broker_keys` are the broker's names for the setting, each with its unit.
    fn find(&self, topic: &str, key: &str, broker_keys: &[(&str, i64)]) -> Option<(&'a str, i64, Origin)> {
        let own = self.cluster.and_then(|cluster| cluster.topic_settings.get(topic)?.get(key));
        let dynamic = [self.node.map(|node| node.to_string()), Some(String::new())].into_iter().flatten();
        let dynamic = dynamic.filter_map(|name| Some((self.cluster?.broker_settings.get(&name)?, Origin::Broker)));
        let mut shared = dynamic.chain(self.config.map(|config| (&config.0, Origin::Config)));
        own.map(|value| (value.as_str(), 1, Origin::Topic)).or_else(|| {
            shared.find_map(|(properties, origin)| {
                broker_keys.iter().find_map(|(key, unit)| Some((properties.get(*key)?.as_str(), *unit, origin)))
            })
        })
    }

    fn number(&self, topic: &str, key: &str, broker_keys: &[(&str, i64)]) -> Option<(i64, Origin)> {
        let (value, unit, origin) = self.find(topic, key, broker_keys)?;
        Some((value.trim().parse::<i64>().ok()?.saturating_mul(unit), origin))
    }

    pub fn of(&self, topic: &str) -> TopicSettings {
        let usual =
            if [names::OFFSETS_TOPIC, names::TRANSACTION_TOPIC].contains(&topic) { "compact" } else { "delete" };
        let policy = self.find(topic, "cleanup.policy", &[("log.cleanup.policy", 1)]);
        let policy = policy
            .filter(|(.., origin)| usual == "delete" || *origin == Origin::Topic)
            .map_or(usual, |(policy, ..)| policy);
        let time_keys =
            [("log.retention.ms", 1), ("log.retention.minutes", MINUTE_MS), ("log.retention.hours", HOUR_MS)];
        let (ms, retention_ms_origin) =
            self.number(topic, "retention.ms", &time_keys).unwrap_or((DEFAULT_RETENTION_MS, Origin::Default));
        let bytes = self
            .number(topic, "retention.bytes", &[("log.retention.bytes", 1)])
            .and_then(|(bytes, _)| bytes.try_into().ok());
        let segment_ms = self.number(topic, "segment.ms", &[("log.roll.ms", 1), ("log.roll.hours", HOUR_MS)]);
        let is_log = topic != names::METADATA_TOPIC;
        TopicSettings {
            compacts: is_log && policy.contains("compact"),
            deletes: is_log && policy.contains("delete"),
            retention: Retention { bytes, ms: (ms >= 0).then_some(ms) },
            retention_ms_origin,
            segment_ms: segment_ms.map_or(DEFAULT_SEGMENT_MS, |(ms, _)| ms),
            is_tiered: self
                .find(topic, "remote.storage.enable", &[])
                .is_some_and(|(value, ..)| value.eq_ignore_ascii_case("true")),
        }
    }

    /// Whether these copies of a partition may have been compacted. `None` if no setting or checkpoint tells.
    pub fn is_compacted(&self, copies: &[&Partition]) -> Option<bool> {
        let mut topics = copies.iter().filter_map(|copy| copy.topic());
        if topics.clone().any(|topic| self.was_ever_compacted(topic))
            || copies.iter().any(|copy| copy.checkpoint(Checkpoint::Cleaner).is_some())
        {
            return Some(true);
        }
        topics.any(|topic| self.cluster.is_some_and(|cluster| cluster.topic(topic).is_some())).then_some(false)
    }

    pub fn was_ever_compacted(&self, topic: &str) -> bool {
        let names = [topic.to_string(), self.node.map(|node| node.to_string()).unwrap_or_default(), String::new()];
        self.of(topic).compacts
            || self.cluster.is_some_and(|cluster| names.iter().any(|name| cluster.once_compacted.contains(name)))
    }
}

/// Whether a setting's value may be shown. Kafka's topic settings hold no secret; of a broker's,
/// which plugins extend, only numbers, flags and those about logs are taken to be safe.
pub fn is_public(key: &str, value: &str, is_topic: bool) -> bool {
    const SECRET_WORDS: [&str; 8] = ["password", "secret", "jaas", "credential", "token", "key", "certificate", "auth"];
    let key = key.to_lowercase();
    let is_plain = value.parse::<f64>().is_ok()
        || value.parse::<bool>().is_ok()
        || key.starts_with("log.")
        || key == "compression.type";
    (is_topic || is_plain) && !SECRET_WORDS.iter().any(|word| key.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_topic_wins_over_the_broker_and_that_over_its_file() {
        let config =
            ServerConfig(parse_properties("log.retention.hours=2\nlog.cleanup.policy=compact,delete").unwrap());
        let mut cluster = Cluster::default();
        let retention = |cluster: &Cluster| {
            Settings { cluster: Some(cluster), node: None, config: Some(&config) }.of("t").retention.ms
        };
        assert_eq!(retention(&cluster), Some(2 * HOUR_MS));
        cluster.broker_settings.insert(String::new(), [("log.retention.ms".into(), "5".into())].into());
        assert_eq!(retention(&cluster), Some(5));
        cluster.topic_settings.insert("t".into(), [("retention.ms".into(), "-1".into())].into());
        assert_eq!(retention(&cluster), None);
    }

    #[test]
    fn secrets_and_what_may_be_one_are_not_public() {
        assert!(is_public("cleanup.policy", "compact", true) && is_public("num.io.threads", "8", false));
        assert!(
            !is_public("ssl.keystore.password", "1234", false) && !is_public("my.plugin.url", "http://u:p@h", false)
        );
    }
}
