//! Whether a node can start from its metadata log.

use super::consequences::{self, fate_of_strays};
use crate::facts::NodeFacts;
use crate::facts::files::QuorumFacts;
use crate::facts::metadata::{MetadataFacts, TopicSetting};
use crate::facts::partition::{PartitionFacts, Role};
use crate::facts::small_file::SmallFile;
use crate::format::meta::Mode;
use crate::format::names;
use crate::problem::{Consequence, Fix, Kind, Problem, Severity};
use crate::rules::limits;
use crate::rules::release::{Change, Release};
use crate::types::LeaderEpoch;

/// The problems of the metadata log as a whole. Damage in its files is judged like any partition's.
pub(super) fn judge(node: &NodeFacts, release: Release) -> Vec<Problem> {
    let mut problems = Vec::new();
    if node.log_dirs.is_empty() {
        return problems;
    }
    for log_dir in &node.log_dirs {
        problems.extend(log_dir.bootstrap.as_ref().map(consequences::of_snapshot));
    }
    problems.extend(quorum(node, release));
    if let Some(metadata) = &node.metadata
        && metadata.is_own
        && !metadata.is_foreign
        && node
            .log_dirs
            .iter()
            .any(|log_dir| log_dir.holds_metadata_log)
    {
        problems.extend(failed_replay(metadata, release));
        let is_broker = node.config.as_ref().and_then(|config| config.is_broker);
        if is_broker != Some(false) {
            for setting in &metadata.odd_settings {
                problems.extend(refused_setting(setting, metadata, release));
            }
        }
    }
    problems
}

/// Whether the node finds a quorum. A controller that is alone needs its voters from the metadata
/// log or from the configuration, and anyone else fetches what it lacks.
fn quorum(node: &NodeFacts, release: Release) -> Option<Problem> {
    let config = node.config.as_ref()?;
    if !config.is_kraft {
        return None;
    }
    let dir = config.metadata_dir.as_ref()?.join(names::METADATA_LOG_DIR);
    let is_alone = config.is_controller == Some(true) && !config.names_other_controllers;
    let is_dynamic = config.static_voters.as_ref().is_some_and(Vec::is_empty);
    if node.has_metadata_log? {
        let metadata = node.metadata.as_ref()?;
        let has_no_voters = is_dynamic && metadata.is_own && metadata.voters.is_empty();
        // An older release refuses the configuration before it gets here.
        if is_alone && has_no_voters && release.may_have(Change::DynamicQuorum) {
            return Some(Problem::new(Kind::NoVoters, &dir).stopping());
        }
        return None;
    }
    // A migration gives each log directory an id.
    let was_never_migrated = node.log_dirs.iter().any(|log_dir| {
        let meta = log_dir.meta.parsed();
        meta.is_some_and(|meta| meta.mode == Mode::Zookeeper && meta.directory_id.is_none())
    });
    let kind = if was_never_migrated {
        Kind::ZookeeperDirectory
    } else {
        Kind::MetadataLogMissing
    };
    let problem = Problem::new(kind, &dir);
    if is_alone && is_dynamic {
        return Some(problem.stopping());
    }
    if node.partitions.iter().all(PartitionFacts::is_metadata_log) {
        return None;
    }
    if is_alone {
        // It starts a new, empty cluster, in which all of its partitions are strays.
        return Some(
            problem
                .causing(Consequence::LosesData)
                .fated(fate_of_strays(release)),
        );
    }
    Some(
        problem
            .rated(Severity::Warning)
            .causing(Consequence::SelfHeals),
    )
}

/// What is intact in the metadata log, and still more than the release takes.
fn failed_replay(metadata: &MetadataFacts, release: Release) -> Option<Problem> {
    let problem = |kind| Problem::new(kind, &metadata.dir);
    if let Some(level) = metadata.level
        && !release.metadata_versions().contains(&level)
    {
        return Some(problem(Kind::MetadataVersionRefused { level, release }).stopping());
    }
    if let Some(kind) = &metadata.inconsistency {
        return Some(problem(kind.clone()).stopping());
    }
    // A release after those that kdump knows may well know the record.
    if let Some((offset, number)) = metadata.first_unknown
        && release.is_known()
    {
        return Some(problem(Kind::ReplayOfUnknownType { offset, number }).stopping());
    }
    let level = metadata.level?;
    if level < *Release::NEWEST.metadata_versions().start() {
        let release = Release::NEWEST;
        return Some(matters_at_upgrade(problem(Kind::MetadataVersionRefused {
            level,
            release,
        })));
    }
    None
}

fn refused_setting(
    setting: &TopicSetting,
    metadata: &MetadataFacts,
    release: Release,
) -> Option<Problem> {
    let TopicSetting { topic, key, value } = setting.clone();
    let takes = limits::refusal(&key, &value, true)?.to_string();
    let strict_since = match key.as_str() {
        "segment.bytes" => Change::LargeSegmentsOfTopic,
        _ => Change::DropsZookeeper,
    };
    let problem = Problem::new(
        Kind::TopicSettingRefused {
            topic,
            key,
            value,
            takes,
        },
        &metadata.dir,
    );
    if release.may_have(strict_since) {
        Some(problem.stopping())
    } else {
        Some(matters_at_upgrade(problem))
    }
}

fn matters_at_upgrade(problem: Problem) -> Problem {
    problem.rated(Severity::Note).causing(Consequence::None)
}

/// A node writes a missing `quorum-state` anew. But the last leader then exits as soon as another
/// voter tells it who leads, because it does not remember that it was elected.
pub(super) fn quorum_state(
    quorum: &QuorumFacts,
    log: &PartitionFacts,
    node: &NodeFacts,
) -> Option<Problem> {
    let file = log.dir.join(names::QUORUM_STATE);
    let (has_led, may_have_led) = match (&quorum.last_election, &node.voters, node.id) {
        (Some(election), _, Some(own)) => {
            let has_led = election.leader == own && election.voters > 1;
            (has_led, has_led)
        }
        (None, Some(voters), Some(own)) => (false, voters.len() > 1 && voters.contains(&own)),
        _ => (false, false),
    };
    let problem = match &quorum.state {
        SmallFile::Malformed(malformed) => {
            let cause = malformed.cause.clone();
            Problem::new(Kind::QuorumStateMalformed { cause }, &file).at(malformed.position)
        }
        SmallFile::Absent if has_led && log.role == Role::Served && !log.is_live => {
            Problem::new(Kind::QuorumStateMissing, &file)
        }
        _ => return None,
    };
    match quorum.last_epoch {
        // In the next epoch it has no leader and no vote, and what the others say of the old one
        // no longer counts.
        Some(LeaderEpoch(last)) if may_have_led => {
            let epoch = LeaderEpoch(last.saturating_add(1));
            Some(problem.fixed_by(Fix::WriteQuorumState(epoch)).stopping())
        }
        _ => Some(problem.stopping()),
    }
}
