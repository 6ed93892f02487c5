//! The partitions and log directories that belong on this broker and are not there.

use std::collections::{BTreeMap, HashSet};

use super::{Checked, Whole};
use crate::format::names::{Checkpoint, DirName, DirState};
use crate::log::log_dir::LogDir;
use crate::problem::{Consequence, Kind, Problem, Severity};
use crate::types::{Offset, OffsetRange, TopicPartition, Uuid};

impl Whole<'_> {
    pub(super) fn assignments(&self, checked: &mut Checked) {
        let (node, whole) = (&self.broker.node, &self.broker.whole);
        if node.is_live() {
            // A broker gives up the lock of a directory that it takes offline.
            let offline = whole.iter().filter(|it| {
                !it.log_dir.is_live && self.loads_partitions_of(it) && !it.dirs.is_empty()
            });
            let problems = offline.map(|it| {
                Problem::new(Kind::LogDirOffline, &it.log_dir.path).causing(Consequence::FailsReads)
            });
            return checked.problems.extend(problems);
        }
        let names = whole
            .iter()
            .flat_map(|it| &it.dirs)
            .filter_map(|dir| DirName::parse(dir.to_str()?));
        let present: HashSet<_> = names
            .filter(|it| matches!(it.state, DirState::Current | DirState::Future))
            .map(|it| it.partition)
            .collect();
        let is_absent = |name: &TopicPartition| {
            !present.contains(name) && self.checker.selection.takes(Some(name))
        };
        let Some((cluster, id)) = node
            .cluster()
            .zip(node.id())
            .filter(|_| whole.iter().any(|it| self.loads_partitions_of(it)))
        else {
            return whole
                .iter()
                .for_each(|it| by_checkpoint(&it.log_dir, is_absent, checked));
        };
        let mut elsewhere = BTreeMap::<Uuid, u64>::new();
        let assignments = cluster.topics.values().flat_map(|topic| {
            let name = |partition: &i32| TopicPartition {
                topic: topic.name.clone(),
                partition: *partition,
            };
            topic
                .partitions
                .iter()
                .map(move |(partition, assignment)| (name(partition), assignment))
        });
        for (name, assignment) in assignments
            .filter(|(name, assignment)| assignment.replicas.contains(&id) && is_absent(name))
        {
            let log_dirs = || whole.iter().map(|it| &*it.log_dir);
            let has_id = |it: &&LogDir| {
                it.meta
                    .parsed()
                    .is_some_and(|meta| meta.directory_id == assignment.directory_on(id))
            };
            let listing = log_dirs().find(|it| reached(it, &name).is_some());
            match (
                listing.or(log_dirs().find(has_id)),
                assignment.directory_on(id),
            ) {
                (Some(home), _) => checked.problems.push(self.missing(home, name)),
                (None, Some(directory)) => *elsewhere.entry(directory).or_default() += 1,
                (None, None) => checked
                    .problems
                    .extend(log_dirs().next().map(|home| self.missing(home, name))),
            }
        }
        // A directory whose meta.properties is gone is reported as that, and may well be the one.
        let are_all_known = whole.iter().all(|it| it.log_dir.meta.parsed().is_some());
        for (id, partitions) in elsewhere.into_iter().filter(|_| are_all_known) {
            let problem = Problem::new(
                Kind::LogDirMissing { id, partitions },
                &whole[0].log_dir.path,
            );
            let has_all = self.config.is_some_and(|config| {
                config
                    .data_dirs()
                    .all(|dir| whole.iter().any(|it| it.log_dir.path == dir))
            });
            checked.problems.push(match has_all {
                true => problem
                    .rated(Severity::Error)
                    .causing(Consequence::FailsReads),
                false => problem.causing(Consequence::None),
            });
        }
    }

    /// The broker makes a missing partition anew, empty. Only another replica can fill it again.
    fn missing(&self, home: &LogDir, name: TopicPartition) -> Problem {
        let (file, held) = (
            home.path.join(name.to_string()),
            reached(home, &name).and_then(|end| held_by(home, &name, end)),
        );
        let has_replica = self
            .broker
            .node
            .other_replicas(&name)
            .is_some_and(|others| !others.is_empty());
        let problem = match held {
            None => Problem::new(Kind::PartitionNotMade, &file).causing(Consequence::SelfHeals),
            Some(held) => {
                let problem = Problem::new(
                    Kind::PartitionMissing {
                        reached: held.last + 1,
                    },
                    &file,
                )
                .covering(held);
                let problem = Problem {
                    resume_offset: None,
                    ..problem
                };
                if has_replica {
                    problem.causing(Consequence::SelfHeals)
                } else {
                    problem
                        .rated(Severity::Error)
                        .causing(Consequence::FailsReads)
                }
            }
        };
        problem.within(Some(&name))
    }
}

fn reached(log_dir: &LogDir, name: &TopicPartition) -> Option<Offset> {
    log_dir
        .offset(Checkpoint::HighWatermark, name)
        .max(log_dir.offset(Checkpoint::RecoveryPoint, name))
}

fn held_by(log_dir: &LogDir, name: &TopicPartition, end: Offset) -> Option<OffsetRange> {
    OffsetRange::until(
        log_dir
            .offset(Checkpoint::LogStart, name)
            .unwrap_or_default(),
        end,
    )
}

/// Without a metadata log: after a clean stop, the recovery points list just the partitions that were there.
fn by_checkpoint(
    log_dir: &LogDir,
    is_absent: impl Fn(&TopicPartition) -> bool,
    checked: &mut Checked,
) {
    let listed = log_dir
        .checkpoint(Checkpoint::RecoveryPoint)
        .parsed()
        .filter(|_| log_dir.stopped_cleanly);
    let mut absent: Vec<_> = listed
        .into_iter()
        .flatten()
        .filter(|(name, end)| **end > Offset(0) && is_absent(name))
        .collect();
    absent.sort();
    checked
        .problems
        .extend(absent.into_iter().map(|(name, end)| {
            let problem = Problem::new(
                Kind::PartitionMissing { reached: *end },
                &log_dir.path.join(name.to_string()),
            );
            problem.causing(Consequence::FailsReads).within(Some(name))
        }));
}
