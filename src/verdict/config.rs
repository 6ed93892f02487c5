//! Whether a release takes a node's configuration.

use crate::facts::NodeFacts;
use crate::facts::config::ConfigFacts;
use crate::format::meta::Mode;
use crate::format::names;
use crate::problem::{Consequence, Kind, Problem};
use crate::rules::limits;
use crate::rules::release::{Change, Release};

/// The problems of `server.properties`, and of the mode that the node is to run in.
pub(super) fn judge(node: &NodeFacts, release: Release) -> Vec<Problem> {
    let mut problems = Vec::new();
    if node.mode == Some(Mode::Zookeeper)
        && !release.may_lack(Change::DropsZookeeper)
        && let Some(log_dir) = node.log_dirs.first()
    {
        let file = log_dir.path.join(names::META_PROPERTIES);
        problems.push(Problem::new(Kind::ZookeeperDropped { release }, &file).stopping());
    }
    let Some(config) = &node.config else {
        return problems;
    };
    let mut refusals = refused_settings(config, release);
    refusals.extend(wrong_voters(config, release));
    for kind in refusals {
        problems.push(Problem::new(kind, &config.path).stopping());
    }
    if config.hides_first_key {
        problems.push(Problem::new(Kind::FirstKeyHidden, &config.path).causing(Consequence::None));
    }
    problems
}

fn refused_settings(config: &ConfigFacts, release: Release) -> Vec<Kind> {
    let mut refused = Vec::new();
    for (key, value) in &config.settings {
        let Some(takes) = limits::refusal(key, value, false) else {
            continue;
        };
        // Every release parses every value, but the range of a number is not always checked.
        if value.parse::<i64>().is_ok() && !checks_range(key, config, release) {
            continue;
        }
        refused.push(Kind::SettingRefused {
            key: key.clone(),
            value: value.clone(),
            takes: takes.to_string(),
        });
    }
    refused
}

fn checks_range(key: &str, config: &ConfigFacts, release: Release) -> bool {
    let is_set = |key| config.settings.contains_key(key);
    match key {
        // The ranges that kdump knows are those of KRaft's releases.
        _ if !config.is_kraft => false,
        "log.segment.bytes" => release.may_have(Change::LargeSegmentsOfBroker),
        // Only the finest of the three units counts.
        "log.retention.hours" => !is_set("log.retention.minutes") && !is_set("log.retention.ms"),
        "log.retention.minutes" => !is_set("log.retention.ms"),
        _ => true,
    }
}

fn wrong_voters(config: &ConfigFacts, release: Release) -> Option<Kind> {
    let voters = config.static_voters.as_ref()?;
    let is_controller = config.is_controller?;
    if voters.is_empty() {
        if release.may_have(Change::DynamicQuorum) {
            return None;
        }
        return Some(Kind::VotersNotSet { release });
    }
    let node = config.node_id?;
    match (is_controller, voters.contains(&node)) {
        (true, false) => Some(Kind::NotAmongVoters { node }),
        (false, true) => Some(Kind::BrokerAmongVoters { node }),
        _ => None,
    }
}
