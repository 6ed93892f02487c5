//! Whether a KRaft broker will take each partition's directory for its own, or set it aside.

use std::collections::HashMap;

use super::Checked;
use crate::format::names;
use crate::log::partition::{Partition, Scope};
use crate::problem::{Consequence, Kind, Problem, Severity};
use crate::state::Broker;
use crate::state::cluster::Cluster;
use crate::types::Uuid;

pub(super) struct TopicIds<'a> {
    broker: &'a Broker,
    /// How many partitions of each topic have each id.
    votes: HashMap<&'a str, HashMap<Uuid, usize>>,
}

fn sets_aside(problem: Problem, checked: &Checked) -> Problem {
    match checked.readable {
        Some(lost) => problem.losing(lost),
        None => problem
            .rated(Severity::Note)
            .causing(Consequence::SelfHeals),
    }
}

impl<'a> TopicIds<'a> {
    pub fn new(broker: &'a Broker, checked: &[Checked]) -> Self {
        let mut votes = HashMap::<_, HashMap<_, _>>::new();
        for (partition, checked) in broker.partitions.iter().zip(checked) {
            if let Some((topic, id)) = partition.topic().zip(checked.topic_id) {
                *votes.entry(topic).or_default().entry(id).or_default() += 1;
            }
        }
        Self { broker, votes }
    }

    /// The topic's id by the metadata log, or else by most of its partitions.
    fn right_id(&self, topic: &str) -> Option<Uuid> {
        let by_majority = || {
            let votes = self.votes.get(topic)?;
            votes
                .iter()
                .find(|(_, count)| **count * 2 > votes.values().sum())
                .map(|(id, _)| *id)
        };
        self.broker
            .node
            .cluster()
            .map_or_else(by_majority, |cluster| cluster.topic_ids.get(topic).copied())
    }

    pub fn check(&self, partition: &Partition, checked: &mut Checked) {
        let is_served = partition.scope == Scope::Whole
            && !partition.is_metadata_log()
            && partition.context().is_some();
        let Some(topic) = partition.topic().filter(|_| is_served) else {
            return;
        };
        let (node, path, right) = (
            &self.broker.node,
            partition.dir.join(names::PARTITION_METADATA),
            self.right_id(topic),
        );
        for problem in &mut checked.problems {
            if let Kind::TopicIdMalformed { right: known, .. } = &mut problem.kind {
                *known = right;
            }
        }
        let problem = match (checked.topic_id, node.cluster(), right) {
            // A running broker writes the file just before the first append.
            (None, ..)
                if !node.is_kraft()
                    || checked.readable.is_none()
                    || partition.store.exists(&path) =>
            {
                None
            }
            (None, ..) => Some(sets_aside(
                Problem::new(Kind::TopicIdMissing { right }, &path),
                checked,
            )),
            // On a running broker the metadata log and this file are not of one moment.
            _ if node.is_live() => None,
            (Some(found), Some(cluster), _) => {
                self.against_metadata(partition, found, cluster, checked)
            }
            _ if node.is_only_voter()
                && node.metadata().is_some_and(|metadata| metadata.is_own) =>
            {
                Some(sets_aside(
                    Problem::new(Kind::MetadataLogIsNew, &partition.dir),
                    checked,
                ))
            }
            (Some(found), None, _) if right == Some(found) => None,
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

    fn against_metadata(
        &self,
        partition: &Partition,
        found: Uuid,
        cluster: &Cluster,
        checked: &Checked,
    ) -> Option<Problem> {
        let (name, node) = (partition.topic_partition()?, &self.broker.node);
        let (is_assigned, right) = (
            cluster.assigns(found, name.partition, node.id()),
            cluster.topic_ids.get(&name.topic).copied(),
        );
        if is_assigned && right == Some(found) {
            // A crash can leave the metadata log behind the data, and a wrong epoch is reported where it lies.
            let assigned = cluster.assignment(name)?.leader_epoch;
            let epoch = checked
                .last_epoch
                .filter(|epoch| *epoch > assigned && partition.stopped_cleanly())?;
            return Some(
                Problem::new(Kind::EpochAboveLeader { epoch, assigned }, &partition.dir)
                    .causing(Consequence::FailsReads),
            );
        }
        let wrong_id = |right| {
            Problem::new(
                Kind::TopicIdWrong { found, right },
                &partition.dir.join(names::PARTITION_METADATA),
            )
        };
        if is_assigned && let Some(right) = right {
            // The broker keeps it for the other topic's sake, and then cannot open it under its name.
            return Some(wrong_id(right).causing(Consequence::FailsReads));
        }
        // A broker that stops cleanly has acted on all of its own metadata log. Otherwise it may only
        // have been cut off between learning of a deletion or a move and carrying it out.
        let is_settled = partition.stopped_cleanly() && node.metadata()?.is_own;
        let was_deleted = !cluster.topics.contains_key(&found)
            && node.deleted_topics().any(|(id, _)| *id == found);
        let note = |kind| Problem::new(kind, &partition.dir).causing(Consequence::None);
        Some(match right {
            None if was_deleted => note(Kind::TopicDeleted {
                topic: name.topic.clone(),
                dir: partition.dir.clone(),
            }),
            Some(right) if was_deleted => {
                let problem = sets_aside(
                    note(Kind::OfEarlierTopic {
                        found,
                        right,
                        dir: partition.dir.clone(),
                    }),
                    checked,
                );
                if is_settled {
                    problem
                } else {
                    Problem {
                        severity: problem.severity.min(Severity::Warning),
                        ..problem
                    }
                }
            }
            Some(right) if right != found => sets_aside(wrong_id(right), checked),
            Some(_) if is_settled => sets_aside(note(Kind::NotAssigned), checked),
            Some(_) => note(Kind::NotAssigned),
            None if is_settled || node.is_only_voter() => {
                sets_aside(note(Kind::TopicUnknown), checked)
            }
            None => note(Kind::TopicUnknown),
        })
    }
}
