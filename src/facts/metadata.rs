//! Whether a node can start from its configuration and its metadata log.

use super::{Checked, Whole, files};
use crate::format::meta::Mode;
use crate::format::names;
use crate::problem::{Consequence, Kind, Problem, Severity};
use crate::rules::limits::{self, FIRST_METADATA_VERSION_OF_KAFKA_4, METADATA_VERSIONS};
use crate::state::Metadata;
use crate::state::config::ServerConfig;

/// The values in server.properties that Kafka refuses. A ZooKeeper broker is older, and takes more.
pub(super) fn configuration(config: &ServerConfig, checked: &mut Checked) {
    let is_superseded = |key: &str| match key {
        "log.retention.hours" => ["log.retention.minutes", "log.retention.ms"]
            .iter()
            .any(|key| config.properties.contains_key(*key)),
        "log.retention.minutes" => config.properties.contains_key("log.retention.ms"),
        _ => false,
    };
    for (key, value) in &config.properties {
        let is_number = value.parse::<i64>().is_ok();
        let takes = limits::refusal(key, value, false)
            .filter(|_| !is_number || (config.is_kraft() && !is_superseded(key)));
        let kind = takes.map(|takes| Kind::SettingRefused {
            key: key.clone(),
            value: value.clone(),
            takes: takes.to_string(),
        });
        kind.into_iter()
            .for_each(|kind| checked.stops_broker(Problem::new(kind, &config.path)));
    }
    if config.hides_first_key {
        checked
            .problems
            .push(Problem::new(Kind::FirstKeyHidden, &config.path).causing(Consequence::None));
    }
    let voters = config
        .static_voters()
        .filter(|voters| !voters.is_empty() && config.has_role("controller") == Some(true));
    if let Some((node, _)) = config
        .node_id()
        .zip(voters)
        .filter(|(node, voters)| !voters.contains(node))
    {
        checked.stops_broker(Problem::new(Kind::NotAmongVoters { node }, &config.path));
    }
}

impl Whole<'_> {
    pub(super) fn metadata_log(&self, checked: &mut Checked) {
        let node = &self.broker.node;
        for whole in &self.broker.whole {
            // A node reads this file at every start, long after it has been of any use.
            let bootstrap = whole.log_dir.path.join(names::BOOTSTRAP_SNAPSHOT);
            if self.store().exists(&bootstrap) {
                files::snapshot(
                    &bootstrap,
                    whole.holds_metadata_log(),
                    self.checker.reading,
                    checked,
                );
            }
        }
        if let Some(config) = self
            .config
            .filter(|config| config.is_kraft() && !self.broker.whole.is_empty())
        {
            self.quorum(config, checked);
        }
        if let Some(metadata) = node
            .metadata()
            .filter(|it| it.is_own && self.broker.whole.iter().any(|it| it.holds_metadata_log()))
        {
            replay(
                metadata,
                self.config.and_then(|config| config.has_role("broker")) != Some(false),
                checked,
            );
        }
    }

    /// Whether the node finds a quorum. A controller that is alone needs its voters from the metadata
    /// log or from the configuration, and anyone else fetches what it lacks.
    fn quorum(&self, config: &ServerConfig, checked: &mut Checked) {
        let Some(home) = config
            .metadata_dir()
            .filter(|home| self.store().is_dir(home))
        else {
            return;
        };
        let (node, dir) = (&self.broker.node, home.join(names::METADATA_LOG_DIR));
        let is_alone =
            config.has_role("controller") == Some(true) && !config.names_other_controllers();
        let is_static = config
            .static_voters()
            .is_none_or(|voters| !voters.is_empty());
        let has_data = self
            .broker
            .partitions
            .iter()
            .any(|partition| !partition.is_metadata_log());
        if self
            .store()
            .list(&dir)
            .is_ok_and(|listing| !listing.files.is_empty())
        {
            let has_voters = node
                .metadata()
                .filter(|it| it.is_own)
                .is_none_or(|it| !it.cluster.voters.is_empty());
            if is_alone && !is_static && !has_voters {
                checked.stops_broker(Problem::new(Kind::NoVoters, &dir));
            }
            return;
        }
        let kind = if node.mode() == Some(Mode::Zookeeper) {
            Kind::ZookeeperDirectory
        } else {
            Kind::MetadataLogMissing
        };
        let problem = Problem::new(kind, &dir);
        match (is_alone, is_static) {
            (true, false) => checked.stops_broker(problem),
            // It starts a new, empty cluster, in which all of its partitions are strays.
            (true, true) if has_data => checked
                .problems
                .push(problem.causing(Consequence::LosesData)),
            _ if has_data => checked.problems.push(
                problem
                    .rated(Severity::Warning)
                    .causing(Consequence::SelfHeals),
            ),
            _ => {}
        }
    }
}

/// What is intact in the metadata log, and still more than Kafka 4.4.0 takes.
fn replay(Metadata { log, cluster, .. }: &Metadata, loads_topics: bool, checked: &mut Checked) {
    if cluster.is_foreign() {
        return;
    }
    let problem = |kind| Problem::new(kind, &log.dir);
    let level = cluster.features.get("metadata.version").copied();
    let unknown = cluster
        .first_unknown
        .map(|(offset, number)| Kind::ReplayOfUnknownType { offset, number });
    let too_new = level
        .filter(|level| level > METADATA_VERSIONS.end())
        .map(|level| Kind::MetadataVersionRefused { level });
    too_new
        .or(cluster.refused.clone())
        .or(unknown)
        .into_iter()
        .for_each(|kind| checked.stops_broker(problem(kind)));

    let too_old = level
        .filter(|level| level < METADATA_VERSIONS.start())
        .map(|level| Kind::MetadataVersionRefused { level });
    let topics = cluster
        .topic_settings
        .iter()
        .filter(|(topic, _)| loads_topics && cluster.topic(topic).is_some());
    let settings = topics
        .flat_map(|(topic, settings)| settings.iter().map(move |(key, value)| (topic, key, value)));
    let refused = settings.filter_map(|(topic, key, value)| {
        let takes = limits::refusal(key, value, true)?;
        Some(Kind::TopicSettingRefused {
            topic: topic.clone(),
            key: key.clone(),
            value: value.clone(),
            takes: takes.to_string(),
        })
    });
    for kind in too_old.into_iter().chain(refused) {
        if level >= Some(FIRST_METADATA_VERSION_OF_KAFKA_4) {
            checked.stops_broker(problem(kind));
        } else {
            // The cluster may well be running on Kafka 3, which takes this. It matters only at the upgrade.
            checked.problems.push(
                problem(kind)
                    .rated(Severity::Note)
                    .causing(Consequence::None),
            );
        }
    }
}
