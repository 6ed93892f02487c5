//! Everything that is wrong in a broker's directories, and what its next start does about it.
//!
//! One pass over each segment gathers facts. `rules::loader` then plays the broker's start over
//! them, and what needs the whole broker comes last. Nothing here words a message or prints.

mod archive;
mod assignments;
mod contents;
mod coordinators;
mod epochs;
mod files;
mod identity;
pub mod indexes;
mod log_dirs;
pub mod lone_index;
mod metadata;
pub mod owners;
mod partition;
mod remote;
pub mod replica;
mod retention;
mod segment;
mod start;
mod topic_ids;

use std::collections::{HashMap, HashSet};

use owners::User;
pub use segment::Run;
use topic_ids::TopicIds;

use crate::error::Error;
use crate::log::Reading;
use crate::log::discover::Selection;
use crate::log::partition::{Partition, Scope};
use crate::problem::{Consequence, Kind, Problem, Severity};
use crate::rules::transactions::OpenTransaction;
use crate::state::Broker;
use crate::state::config::ServerConfig;
use crate::store::Store;
use crate::types::{LeaderEpoch, OffsetRange, Timestamp, Uuid};

pub struct Checker<'a> {
    pub reading: &'a Reading,
    pub deep: bool,
    pub now: Timestamp,
    pub selection: &'a Selection,
    /// Whether the node id and the directories in `--config` speak of the broker that is being checked.
    pub config_is_its_own: bool,
    /// The cluster that the directories are expected to belong to.
    pub cluster_id: Option<&'a str>,
    /// The user that the broker runs as, if not the owner of its log directories.
    pub user: Option<&'a User>,
}

/// The checks that need a whole broker in view.
struct Whole<'a> {
    checker: &'a Checker<'a>,
    broker: &'a Broker,
    /// Its configuration, if that is its own.
    config: Option<&'a ServerConfig>,
}

impl Whole<'_> {
    fn store(&self) -> &Store {
        &self.checker.reading.store
    }
}

/// What was found in one partition, or in the log directories themselves.
#[derive(Debug, Default)]
pub struct Checked {
    pub problems: Vec<Problem>,
    pub errors: Vec<Error>,
    pub segments: usize,
    /// The segments that were left out, because they have not changed.
    pub skipped_segments: usize,
    pub bytes: u64,
    /// The bytes that the next start reads again.
    pub rescan_bytes: u64,
    /// Kept only for a partition that has a problem.
    pub sightings: Option<Box<Sightings>>,
    topic_id: Option<Uuid>,
    /// The offsets that a consumer can read of it.
    pub readable: Option<OffsetRange>,
    last_epoch: Option<LeaderEpoch>,
    /// The transactions that are open at the end of its log.
    open_transactions: Vec<OpenTransaction>,
}

/// What the pass has seen of a partition, so that a repair need not read its intact parts again.
#[derive(Debug)]
pub struct Sightings {
    /// For each segment.
    pub runs: Vec<Vec<Run>>,
    pub has_transactions: bool,
}

pub struct Diagnosis {
    pub general: Checked,
    /// One for each of the broker's partitions, in their order.
    pub partitions: Vec<Checked>,
}

/// What the next start comes to.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Verdict {
    pub starts: bool,
    pub offsets_lost: u64,
    pub partitions_losing: usize,
    /// The offsets that retention rightly deletes once the broker runs.
    pub offsets_expired: u64,
    pub partitions_failing_reads: usize,
    pub rescan_bytes: u64,
    /// The metadata log is read again at every start, so it is counted apart.
    pub metadata_rescan_bytes: u64,
}

impl Checker<'_> {
    pub fn broker(&self, broker: &Broker) -> Diagnosis {
        let (node, store) = (&broker.node, &self.reading.store);
        let whole = Whole {
            checker: self,
            broker,
            config: node.config.as_deref().filter(|_| self.config_is_its_own),
        };
        let mut general = Checked::default();
        whole
            .config
            .filter(|_| !node.log_dirs.is_empty())
            .into_iter()
            .for_each(|config| metadata::configuration(config, &mut general));
        whole.log_dirs(&mut general);
        whole.metadata_log(&mut general);
        whole.assignments(&mut general);

        let users: HashMap<_, _> = node
            .log_dirs
            .iter()
            .filter_map(|dir| Some((&dir.path, User::of(&dir.path, self.user, store)?)))
            .collect();
        let mut partitions = self.each_partition(&broker.partitions, |partition| {
            let mut checked = self.partition(partition);
            let user = partition
                .context()
                .filter(|_| partition.scope == Scope::Whole)
                .and_then(|dir| users.get(&dir.path));
            checked
                .problems
                .extend(user.and_then(|user| user.check(&partition.dir, false, store)));
            checked
        });
        coordinators::find_hanging(broker, self.reading, &mut partitions);
        self.tiered(&broker.partitions, &mut partitions);
        let topic_ids = TopicIds::new(broker, &partitions);
        for (partition, checked) in broker.partitions.iter().zip(&mut partitions) {
            topic_ids.check(partition, checked);
            checked
                .problems
                .iter_mut()
                .for_each(|problem| attribute(problem, partition, broker));
        }
        self.allow_for_lost_files(
            broker,
            Diagnosis {
                general,
                partitions,
            },
        )
    }
}

/// Without a log directory there is no broker whose start could be foretold.
fn attribute(problem: &mut Problem, partition: &Partition, broker: &Broker) {
    problem.other_replicas = partition
        .topic_partition()
        .and_then(|name| broker.node.other_replicas(name));
    problem.partition = partition.topic_partition().cloned();
    if partition.context().is_none() {
        (problem.consequence, problem.lost) = (None, None);
    }
}

impl Diagnosis {
    pub fn all(&self) -> impl Iterator<Item = &Checked> {
        [&self.general].into_iter().chain(&self.partitions)
    }

    pub fn verdict(&self, broker: &Broker) -> Verdict {
        let mut verdict = Verdict {
            starts: !self
                .all()
                .any(|checked| checked.has(Consequence::RefusesToStart)),
            ..Verdict::default()
        };
        // Among the general problems are those of partitions that are missing or set aside.
        let unlisted = |consequence| {
            let problems = self
                .general
                .alarms()
                .filter(|problem| problem.consequence == Some(consequence));
            problems
                .map(|problem| &problem.partition)
                .collect::<HashSet<_>>()
                .len()
        };
        (verdict.partitions_losing, verdict.partitions_failing_reads) = (
            unlisted(Consequence::LosesData),
            unlisted(Consequence::FailsReads),
        );
        verdict.offsets_lost = self
            .general
            .alarms()
            .filter_map(|problem| problem.lost)
            .map(OffsetRange::count)
            .fold(0, u64::saturating_add);
        for (partition, checked) in broker.partitions.iter().zip(&self.partitions) {
            verdict.offsets_lost = verdict
                .offsets_lost
                .saturating_add(covered(checked.alarms()));
            verdict.offsets_expired += covered(
                checked
                    .problems
                    .iter()
                    .filter(|problem| problem.kind == Kind::RetentionPassed),
            );
            verdict.partitions_losing += usize::from(checked.has(Consequence::LosesData));
            verdict.partitions_failing_reads += usize::from(checked.has(Consequence::FailsReads));
            let is_metadata = partition.is_metadata_log();
            *if is_metadata {
                &mut verdict.metadata_rescan_bytes
            } else {
                &mut verdict.rescan_bytes
            } += checked.rescan_bytes;
        }
        verdict
    }
}

impl Checked {
    pub fn alarms(&self) -> impl Iterator<Item = &Problem> {
        self.problems
            .iter()
            .filter(|problem| problem.severity > Severity::Note)
    }

    fn has(&self, consequence: Consequence) -> bool {
        self.alarms()
            .any(|problem| problem.consequence == Some(consequence))
    }
}

/// How many offsets lie in at least one of the ranges that these problems lose.
fn covered<'a>(problems: impl Iterator<Item = &'a Problem>) -> u64 {
    let mut ranges: Vec<_> = problems.filter_map(|problem| problem.lost).collect();
    ranges.sort();
    ranges.dedup_by(|next, kept| {
        (next.first <= kept.last)
            .then(|| kept.last = kept.last.max(next.last))
            .is_some()
    });
    ranges
        .iter()
        .fold(0, |sum, range| sum.saturating_add(range.count()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::Threads;
    use crate::problem::Kind;
    use crate::state::Brokers;
    use crate::store::Store;

    /// Nothing above the store may know where the bytes lie.
    #[test]
    fn a_broker_in_memory_is_diagnosed_like_one_on_a_disk() {
        let mut log =
            include_bytes!("../../fixtures/kraft/orders-0/00000000000000000000.log").to_vec();
        log[100] ^= 1;
        let files = [
            ("data/meta.properties", b"broker.id=1".to_vec()),
            ("data/t-0/00000000000000000000.log", log),
        ];
        let reading = Reading {
            store: Store::in_memory(files),
            threads: Threads::new(1),
            inflate_limit_bytes: 1 << 20,
        };
        let broker = &Brokers::find(&["data".into()], &Default::default(), None, &reading).all[0];
        let (now, selection) = (Timestamp(0), &Selection::default());
        let checker = Checker {
            reading: &reading,
            deep: true,
            now,
            selection,
            config_is_its_own: false,
            cluster_id: None,
            user: None,
        };
        let diagnosis = checker.broker(broker);
        let [problem] = &diagnosis.partitions[0].problems[..] else {
            panic!("{:?}", diagnosis.partitions)
        };
        assert!(matches!(problem.kind, Kind::CrcMismatch { .. }));
        assert_eq!(
            problem.lost.map(|lost| (lost.first.0, lost.last.0)),
            Some((19, 582))
        );
    }
}
