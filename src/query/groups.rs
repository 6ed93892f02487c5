//! Where each consumer group stands, and what keeps it from going on.

pub mod damage;
pub mod damaged_copy;
pub mod next_record;
pub mod standing;

use std::collections::BTreeMap;
use std::path::PathBuf;

use damaged_copy::DamagedCopy;
use next_record::Schemas;
use standing::{Inquiry, Obstacle, Standing};

use super::transactions::Judge;
use crate::error::{Error, Result};
use crate::log::Reading;
use crate::log::partition::{Partition, Scope};
use crate::rules::retention::OffsetAge;
use crate::state::Brokers;
use crate::state::coordinators::{
    Commit, GroupPartition, Ledger, Removal, Removed, may_hold_commits,
};
use crate::state::copies::Copies;
use crate::types::{ProducerId, Timestamp, TopicPartition};

/// A committed offset, and what lies ahead of it.
pub struct GroupOffset<'a> {
    pub key: &'a GroupPartition,
    pub commit: &'a Commit<'a>,
    /// In the partition that was consumed, if that is among the paths.
    pub standing: Option<Standing<'a>>,
    /// The producer and the time of a newer commit whose transaction is still open.
    pub pending: Option<(ProducerId, Timestamp)>,
    pub age: OffsetAge,
    pub expires_at: Option<Timestamp>,
    /// `None` without the cluster's state.
    pub is_for_deleted_topic: Option<bool>,
    /// Whether the group's coordinator cannot load its partition of `__consumer_offsets`.
    pub is_stranded: bool,
}

impl GroupOffset<'_> {
    /// The offsets between the commit and the high watermark, as Kafka's tools count it.
    pub fn lag(&self) -> Option<i64> {
        if self.commit.offset.0 < 0 {
            return None;
        }
        Some(self.standing.as_ref()?.extent.high_watermark - self.commit.offset)
    }

    /// What is in the way in the partition that the group reads.
    pub fn obstacle(&self) -> Option<&Obstacle> {
        self.standing.as_ref()?.obstacle.as_ref()
    }
}

/// An offset that the coordinator has deleted.
pub struct RemovedOffset<'a> {
    pub key: &'a GroupPartition,
    pub removed: &'a Removed<'a>,
    pub cause: Removal,
}

/// What is asked.
pub struct Question<'a> {
    pub brokers: &'a Brokers,
    pub copies: &'a Copies,
    /// Where a Schema Registry's topic is looked for.
    pub paths: &'a [PathBuf],
    /// The groups that are wanted. Empty for all.
    pub groups: &'a [String],
    /// Whether all that a group has yet to read is checked for damage.
    pub deep: bool,
    pub now: Timestamp,
    /// `offsets.retention.minutes`, if it is known.
    pub retention_ms: Option<i64>,
    pub reading: &'a Reading,
}

/// What was found.
pub struct Findings<'a> {
    pub offsets: Vec<GroupOffset<'a>>,
    pub removed: Vec<RemovedOffset<'a>>,
    /// Those of the coordinators first.
    pub damaged_copies: Vec<DamagedCopy<'a>>,
    /// What could not be read. The rest is still good.
    pub errors: Vec<Error>,
}

impl<'a> Question<'a> {
    /// The commits, each from an intact copy where there is one. The ledger's problems are those of
    /// the copies that would have been chosen.
    pub fn ledger(&self) -> (Ledger<'a>, Vec<DamagedCopy<'a>>) {
        let first = Ledger::read(&self.copies.best, self.groups, self.reading);
        if first.problems.is_empty() {
            return (first, Vec::new());
        }
        let mut sources = Vec::new();
        let mut damaged = Vec::new();
        for copy in self.copies.best.iter().filter(|it| may_hold_commits(it)) {
            let mut problems = first.problems.iter().flatten();
            let its_own = problems.find(|problem| problem.file.starts_with(&copy.dir));
            let Some(problem) = its_own else {
                sources.push(copy);
                continue;
            };
            let mut stand_ins = self.stand_ins(copy).into_iter();
            let intact = stand_ins.find(|other| {
                let ledger = Ledger::read([*other], self.groups, self.reading);
                ledger.problems.is_empty()
            });
            sources.push(intact.unwrap_or(copy));
            let mut found = DamagedCopy::new(copy, problem.clone(), intact, self.brokers);
            found.stranded = found.strands(self.brokers, self.now, self.reading);
            if let Some(groups) = &mut found.stranded
                && !self.groups.is_empty()
            {
                groups.retain(|group| self.groups.contains(group));
            }
            damaged.push(found);
        }
        if damaged.iter().all(|it| it.intact.is_none()) {
            return (first, damaged);
        }
        let mut ledger = Ledger::read(sources, self.groups, self.reading);
        ledger.problems = first.problems;
        (ledger, damaged)
    }

    fn stand_ins(&self, copy: &Partition) -> Vec<&'a Partition> {
        let cluster = self.brokers.cluster();
        self.copies.stand_ins(copy, cluster, self.reading)
    }

    /// Holds each commit against its partition. A partition is read once, for all of its groups.
    pub fn answer(&self, ledger: &'a Ledger, coordinators: Vec<DamagedCopy<'a>>) -> Findings<'a> {
        let cluster = self.brokers.cluster();
        // Damage in `__transaction_state` only makes the judge less sure. `transactions` reports
        // it.
        let (judge, _) = Judge::new(&self.copies.best, cluster, self.now, self.reading);
        let inquiry = Inquiry {
            judge: &judge,
            schemas: &Schemas::in_paths(self.paths),
            deep: self.deep,
            reading: self.reading,
        };
        let mut readers = BTreeMap::<&TopicPartition, Vec<(&GroupPartition, &Commit)>>::new();
        for (key, commit) in &ledger.commits {
            let its_own = readers.entry(&key.partition).or_default();
            its_own.push((key, commit));
        }
        let mut consumed = Vec::new();
        for copy in &self.copies.best {
            if copy.scope == Scope::Whole
                && let Some(commits) = copy.topic_partition().and_then(|name| readers.get(name))
            {
                consumed.push((copy, commits));
            }
        }
        let results = self
            .reading
            .threads
            .map(consumed.iter(), |(copy, commits)| {
                let commits: Vec<_> = commits.iter().map(|(_, commit)| *commit).collect();
                self.standings(copy, &commits, &inquiry)
            });

        let mut findings = Findings {
            offsets: Vec::new(),
            removed: Vec::new(),
            damaged_copies: coordinators,
            errors: Vec::new(),
        };
        let mut standings = BTreeMap::new();
        for ((_, commits), result) in consumed.iter().zip(results) {
            match result {
                Ok((found, damaged)) => {
                    standings.extend(commits.iter().map(|(key, _)| *key).zip(found));
                    findings.damaged_copies.extend(damaged);
                }
                Err(error) => findings.errors.push(error),
            }
        }
        for (key, commit) in &ledger.commits {
            let age = ledger.age_of(key, commit);
            let topic = &key.partition.topic;
            let mut copies = findings.damaged_copies.iter();
            let is_stranded = copies.any(|damaged| damaged.stops_coordinator_of(commit));
            findings.offsets.push(GroupOffset {
                key,
                commit,
                standing: standings.remove(key).flatten(),
                pending: ledger.pending.get(key).copied(),
                age,
                expires_at: age.expires_at(self.retention_ms),
                is_for_deleted_topic: cluster.map(|it| commit.is_for_deleted_topic(topic, it)),
                is_stranded,
            });
        }
        for (key, removed) in &ledger.removed {
            findings.removed.push(RemovedOffset {
                key,
                removed,
                cause: removed.cause(&key.partition.topic, cluster, self.retention_ms),
            });
        }
        findings
    }

    /// The standings in the copy that consumers get. Damage in a copy that does not lead is in
    /// nobody's way, so an intact copy is taken in its place.
    fn standings(
        &self,
        copy: &'a Partition,
        commits: &[&Commit],
        inquiry: &Inquiry,
    ) -> Result<(Vec<Option<Standing<'a>>>, Option<DamagedCopy<'a>>)> {
        let standings = inquiry.standings(copy, commits)?;
        let Some(damage) = first_damage(&standings) else {
            return Ok((standings, None));
        };
        for other in self.stand_ins(copy) {
            // A copy that cannot be read is no help.
            let Ok(in_other) = inquiry.standings(other, commits) else {
                continue;
            };
            if first_damage(&in_other).is_none() {
                let problem = damage.problem.clone();
                let damaged = DamagedCopy::new(copy, problem, Some(other), self.brokers);
                let served = if damaged.is_served {
                    standings
                } else {
                    in_other
                };
                return Ok((served, Some(damaged)));
            }
        }
        Ok((standings, None))
    }
}

fn first_damage<'s>(standings: &'s [Option<Standing>]) -> Option<&'s damage::Damage> {
    for standing in standings.iter().flatten() {
        if let Some(Obstacle::Damage(damage)) = &standing.obstacle {
            return Some(damage);
        }
    }
    None
}
