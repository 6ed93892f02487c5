//! Judges one node: its configuration, its log directories, its metadata log and each partition.

use super::diagnosis::{Checked, Diagnosis};
use super::topic_ids::TopicIds;
use super::{assignments, config, host, log_dirs, metadata, partition};
use crate::facts::NodeFacts;
use crate::facts::partition::{PartitionFacts, Role};
use crate::problem::{Kind, Problem};
use crate::rules::release::Release;

/// The problems of a node, each with what the next start of `release` does about it.
pub fn judge(facts: NodeFacts, release: Release) -> Diagnosis {
    let mut problems = config::judge(&facts, release);
    problems.extend(log_dirs::judge(&facts, release));
    problems.extend(metadata::judge(&facts, release));
    problems.extend(assignments::judge(&facts));
    problems.extend(host::judge(&facts));
    if facts.is_cut_off {
        problems = only_certain(problems);
    }
    let mut general = Checked {
        problems,
        bytes: facts.bytes,
        ..Checked::default()
    };

    let topic_ids = TopicIds::new(&facts, release);
    let mut partitions = Vec::with_capacity(facts.partitions.len());
    for found in &facts.partitions {
        let mut checked = partition::judge(found, &facts, release, topic_ids.judge(found));
        checked.problems = as_far_as_known(checked.problems, found, &facts);
        partitions.push(checked);
    }

    // A failure cannot be copied, so these move last.
    general.errors = facts.errors;
    for log_dir in facts.log_dirs {
        for unserved in log_dir.unserved {
            general.errors.extend(unserved.look.errors);
        }
    }
    for (checked, found) in partitions.iter_mut().zip(facts.partitions) {
        checked.errors = found.look.errors;
    }
    Diagnosis {
        release,
        general,
        partitions,
    }
}

/// A start can be foretold only for a partition that a broker serves, and only if no file of that
/// broker was lost with the end of an archive.
fn as_far_as_known(
    problems: Vec<Problem>,
    found: &PartitionFacts,
    node: &NodeFacts,
) -> Vec<Problem> {
    if found.is_cut_off {
        only_certain(problems)
    } else if node.is_cut_off || found.role != Role::Served {
        problems.into_iter().map(Problem::unforetold).collect()
    } else {
        problems
    }
}

/// Where an archive breaks off, a file that is absent says nothing of the broker. What stays is the
/// damage within the files that are there.
fn only_certain(problems: Vec<Problem>) -> Vec<Problem> {
    let is_certain = |problem: &Problem| {
        problem.position.is_some() && !matches!(problem.kind, Kind::EndMissing { .. })
    };
    problems
        .into_iter()
        .filter(is_certain)
        .map(Problem::unforetold)
        .collect()
}
