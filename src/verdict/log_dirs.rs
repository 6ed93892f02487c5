//! What a broker checks of its log directories before and while it loads the partitions in them.

use std::path::PathBuf;

use super::topic_ids::TopicIds;
use super::{consequences, identity, partition};
use crate::facts::NodeFacts;
use crate::facts::log_dirs::{Duplicate, LogDirFacts};
use crate::facts::partition::Role;
use crate::format::names;
use crate::problem::{Consequence, Fix, Kind, Problem};
use crate::rules::release::{Change, Release};

/// The problems of the log directories, and of the directories in them that are not served.
pub(super) fn judge(node: &NodeFacts, release: Release) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (number, log_dir) in node.log_dirs.iter().enumerate() {
        let earlier = &node.log_dirs[..number];
        problems.extend(identity::judge(node, number, release));
        if log_dir.holds_metadata_log
            && let Some(other) = other_metadata_dir(node, log_dir, earlier)
        {
            let path = log_dir.path.join(names::METADATA_LOG_DIR);
            problems.push(Problem::new(Kind::MetadataLogMisplaced { other }, &path).stopping());
        }
        for duplicate in &log_dir.duplicates {
            problems.extend(of_duplicate(duplicate, node, release));
        }
        if log_dir.loads_partitions
            && log_dir.holds_index_cache
            && !release.may_have(Change::KnowsIndexCache)
        {
            let path = log_dir.path.join(names::REMOTE_INDEX_CACHE);
            problems.push(Problem::new(Kind::NameTooNew { release }, &path).stopping());
        }
        for problem in &log_dir.problems {
            problems.extend(consequences::judged(problem, release));
        }
        problems.extend(of_unserved(log_dir, node, release));
        // A broker gives up the lock of a directory that it takes offline.
        if node.is_live && !log_dir.is_live && log_dir.loads_partitions && log_dir.has_directories {
            problems.push(
                Problem::new(Kind::LogDirOffline, &log_dir.path).causing(Consequence::FailsReads),
            );
        }
    }
    problems
}

/// The directory in which the metadata log belongs, or also lies, if that is not this one.
fn other_metadata_dir(
    node: &NodeFacts,
    log_dir: &LogDirFacts,
    earlier: &[LogDirFacts],
) -> Option<PathBuf> {
    if let Some(config) = &node.config
        && config.data_dirs.contains(&log_dir.path)
        && let Some(wanted) = &config.metadata_dir
        && *wanted != log_dir.path
    {
        return Some(wanted.clone());
    }
    let first = earlier.iter().find(|other| other.holds_metadata_log)?;
    Some(first.path.clone())
}

fn of_duplicate(duplicate: &Duplicate, node: &NodeFacts, release: Release) -> Option<Problem> {
    // A stale copy is renamed to `-stray` before it can clash with the other.
    if duplicate.has_stale_copy
        && node.is_kraft()
        && release.may_have(Change::RenamesDoubtfulCopies)
    {
        return None;
    }
    let kind = Kind::DuplicatePartition {
        this: duplicate.this.clone(),
        other: duplicate.other.clone(),
    };
    Some(
        Problem::new(kind, &duplicate.this)
            .within(Some(&duplicate.name))
            .stopping(),
    )
}

/// A broker loads a `-delete`, `-stray` or `-future` directory like any other. Nobody reads it, so
/// it matters only if it stops the start, or if the load destroys what may be the only copy.
fn of_unserved(log_dir: &LogDirFacts, node: &NodeFacts, release: Release) -> Vec<Problem> {
    let mut problems = Vec::new();
    if log_dir.unserved.is_empty() {
        return problems;
    }
    let topic_ids = TopicIds::new(node, release);
    for unserved in &log_dir.unserved {
        let least = match unserved.role {
            Role::SetAside => Consequence::LosesData,
            _ => Consequence::RefusesToStart,
        };
        for problem in partition::judge(unserved, node, release, topic_ids.judge(unserved)).problems
        {
            if problem.consequence >= Some(least) {
                // It may be the only copy, so it is moved and not mended.
                problems.push(problem.fixed_by(Fix::MoveAside(Some(unserved.dir.clone()))));
            }
        }
    }
    problems
}
