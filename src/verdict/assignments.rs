//! The partitions and log directories that belong on this broker and are not there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::facts::NodeFacts;
use crate::facts::assignments::AbsentPartition;
use crate::problem::{Consequence, Kind, Problem, Severity};
use crate::rules::replication::Standing;
use crate::types::{OffsetRange, Uuid};

/// A running broker is making and deleting partitions, so nothing is missed there.
pub(super) fn judge(node: &NodeFacts) -> Vec<Problem> {
    let mut problems = Vec::new();
    if node.is_live || !node.log_dirs.iter().any(|log_dir| log_dir.loads_partitions) {
        return problems;
    }
    let mut elsewhere = BTreeMap::<Uuid, u64>::new();
    for absent in &node.absent {
        let by_id = node.log_dirs.iter().find(|log_dir| {
            let meta = log_dir.meta.parsed();
            meta.is_some_and(|meta| meta.directory_id == absent.directory)
        });
        match (&absent.trace, by_id, absent.directory) {
            (Some(trace), ..) => problems.push(missing(absent, &trace.log_dir)),
            (None, Some(home), _) => problems.push(missing(absent, &home.path)),
            (None, None, Some(directory)) => *elsewhere.entry(directory).or_default() += 1,
            (None, None, None) => problems.push(missing(absent, &node.log_dirs[0].path)),
        }
    }
    // A directory whose meta.properties is gone is reported as that, and may well be the one.
    if node
        .log_dirs
        .iter()
        .all(|log_dir| log_dir.meta.parsed().is_some())
    {
        for (id, partitions) in elsewhere {
            let problem = Problem::new(
                Kind::LogDirMissing { id, partitions },
                &node.log_dirs[0].path,
            );
            if has_all_log_dirs(node) {
                problems.push(
                    problem
                        .rated(Severity::Error)
                        .causing(Consequence::FailsReads),
                );
            } else {
                problems.push(problem.causing(Consequence::None));
            }
        }
    }
    problems
}

/// Whether the configuration shows that the broker has no log directory but those that were read.
fn has_all_log_dirs(node: &NodeFacts) -> bool {
    let Some(config) = &node.config else {
        return false;
    };
    let was_read = |dir: &PathBuf| node.log_dirs.iter().any(|log_dir| log_dir.path == *dir);
    config.data_dirs.iter().all(was_read)
}

/// The broker makes a missing partition anew, empty. Only another replica can fill it again.
fn missing(absent: &AbsentPartition, home: &Path) -> Problem {
    let dir = home.join(absent.name.to_string());
    let new = |kind| Problem {
        standing: absent.standing.clone(),
        ..Problem::new(kind, &dir).within(Some(&absent.name))
    };
    let Some(trace) = &absent.trace else {
        return new(Kind::PartitionNotMade).causing(Consequence::SelfHeals);
    };
    let problem = new(Kind::PartitionMissing {
        reached: trace.reached,
    });
    if !absent.is_assigned {
        // It may have been moved or deleted since, or lie in a log directory that was not given.
        return problem.causing(Consequence::FailsReads);
    }
    let Some(held) = OffsetRange::until(trace.start, trace.reached) else {
        return new(Kind::PartitionNotMade).causing(Consequence::SelfHeals);
    };
    let problem = Problem {
        first_offset: Some(held.first),
        last_offset: Some(held.last),
        ..problem
    };
    match absent.standing {
        Standing::Replaceable { .. } => problem.causing(Consequence::SelfHeals),
        // It is elected although it is empty, and the others then cut their copies to match.
        Standing::LastInSync { .. } => problem
            .rated(Severity::Error)
            .causing(Consequence::LosesData),
        Standing::OnlyCopy | Standing::Unknown => problem
            .rated(Severity::Error)
            .causing(Consequence::FailsReads),
    }
}
