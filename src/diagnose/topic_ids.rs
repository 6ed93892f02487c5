//! Whether a KRaft broker will take each partition's directory for its own, or set it aside.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use super::Checked;
use crate::broker::cluster::{Cluster, topic_history};
use crate::diagnose::Broker;
use crate::format::names;
use crate::log::Reading;
use crate::log::partition::{Partition, Scope};
use crate::problem::{Consequence, Kind, Problem, Severity};
use crate::types::Uuid;

pub(super) struct TopicIds<'a> {
    broker: &'a Broker,
    reading: &'a Reading,
    /// How many partitions of each topic have each id.
    votes: HashMap<&'a str, HashMap<Uuid, usize>>,
    history: OnceCell<BTreeSet<Uuid>>,
}

fn sets_aside(problem: Problem, checked: &Checked) -> Problem {
    match checked.readable {
        Some(lost) => problem.losing(lost),
        None => problem.rated(Severity::Note).causing(Consequence::SelfHeals),
    }
}

impl<'a> TopicIds<'a> {
    pub fn new(broker: &'a Broker, checked: &[Checked], reading: &'a Reading) -> Self {
        let mut votes = HashMap::<_, HashMap<_, _>>::new();
        for (partition, checked) in broker.partitions.iter().zip(checked) {
            if let Some((topic, id)) = partition.topic().zip(checked.topic_id) {
                *votes.entry(topic).or_default().entry(id).or_default() += 1;
            }
        }
        Self { broker, reading, votes, history: OnceCell::new() }
    }

    /// The topic's id by the metadata log, or else by most of its partitions.
    fn right_id(&self, topic: &str) -> Option<Uuid> {
        let by_majority = || {
            let votes = self.votes.get(topic)?;
            votes.iter().find(|(_, count)| **count * 2 > votes.values().sum()).map(|(id, _)| *id)
        };
        self.broker.node.cluster().map_or_else(by_majority, |cluster| cluster.topic_ids.get(topic).copied())
    }

    pub fn check(&self, partition: &Partition, checked: &mut Checked) {
        let Some(topic) = partition.topic().filter(|_| partition.scope == Scope::Whole && !partition.is_metadata_log())
        else {
            return;
        };
        if partition.context().is_none() {
            return;
        }
        let (path, right) = (partition.dir.join(names::PARTITION_METADATA), self.right_id(topic));
        for problem in &mut checked.problems {
            if let Kind::TopicIdMalformed { right: known, .. } = &mut problem.kind {
                *known = right;
            }
        }
        let node = &self.broker.node;
        let problem = match (checked.topic_id, node.cluster(), right) {
            // A running broker writes the file just before the first append.
            (None, ..) if !node.is_kraft() || checked.readable.is_none() || partition.store.exists(&path) => None,
            (None, ..) => Some(sets_aside(Problem::new(Kind::TopicIdMissing { right }, &path), checked)),
            (Some(found), Some(cluster), _) => self.against_metadata(partition, found, cluster, checked),
            (Some(found), None, _) if right == Some(found) || node.is_live() => None,
            (Some(found), None, None) => {
                Some(Problem::new(Kind::TopicIdsDiffer { found }, &path).causing(Consequence::None))
            }
            (Some(found), None, Some(right)) => {
                let problem = Problem::new(Kind::TopicIdWrong { found, right }, &path);
                Some(if node.is_kraft() {
                    sets_aside(problem, checked)
                } else {
                    problem.causing(Consequence::FailsReads)
                })
            }
        };
        checked.problems.extend(problem);
    }

    /// `LogManager.isStrayReplica` goes by the id, and not by the directory's name.
    fn against_metadata(
        &self,
        partition: &Partition,
        found: Uuid,
        cluster: &Cluster,
        checked: &Checked,
    ) -> Option<Problem> {
        let (name, node) = (partition.topic_partition()?, &self.broker.node);
        let note = |kind| Some(Problem::new(kind, &partition.dir).causing(Consequence::None));
        let assignment = cluster.topics.get(&found).and_then(|topic| topic.partitions.get(&name.partition));
        let is_assigned =
            assignment.is_some_and(|assignment| node.id().is_none_or(|id| assignment.replicas.contains(&id)));
        let right = match cluster.topic_ids.get(&name.topic) {
            Some(right) if *right == found => return note(Kind::NotAssigned).filter(|_| !is_assigned),
            // On a running broker the metadata log and this file are not of one moment.
            _ if node.is_live() => return None,
            None => return note(Kind::TopicUnknown),
            Some(right) => *right,
        };
        let problem = Problem::new(Kind::TopicIdWrong { found, right }, &partition.dir.join(names::PARTITION_METADATA));
        if is_assigned {
            // The broker keeps it for the other topic's sake, and then cannot open it under its name.
            return Some(problem.causing(Consequence::FailsReads));
        }
        let (log, _) = node.metadata()?;
        let was_deleted = !cluster.topics.contains_key(&found)
            && self.history.get_or_init(|| topic_history(log, self.reading)).contains(&found);
        if was_deleted { note(Kind::TopicUnknown) } else { Some(sets_aside(problem, checked)) }
    }
}
