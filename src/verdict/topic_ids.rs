//! Whether a broker will take each partition's directory for its own.

use std::collections::HashMap;

use super::consequences::fate_of_strays;
use crate::facts::NodeFacts;
use crate::facts::partition::{PartitionFacts, Registered, Role};
use crate::facts::small_file::SmallFile;
use crate::format::checkpoint::MalformedText;
use crate::format::meta::Mode;
use crate::format::names;
use crate::format::raft::METADATA_TOPIC_ID;
use crate::problem::{Consequence, Fate, Fix, Kind, Problem, Severity};
use crate::rules::release::{Change, Release};
use crate::types::Uuid;

/// The topic ids of all partitions of a node.
pub(super) struct TopicIds<'a> {
    node: &'a NodeFacts,
    release: Release,
    /// How many partitions of each topic have each id.
    votes: HashMap<&'a str, HashMap<Uuid, usize>>,
}

fn in_id_file(kind: Kind, partition: &PartitionFacts) -> Problem {
    Problem::new(kind, &partition.dir.join(names::PARTITION_METADATA))
}

impl<'a> TopicIds<'a> {
    /// Counts which ids the partitions of each topic have.
    pub fn new(node: &'a NodeFacts, release: Release) -> Self {
        let mut votes = HashMap::<_, HashMap<_, _>>::new();
        for partition in &node.partitions {
            if let (Some(name), Some(id)) =
                (&partition.name, partition.look.files.topic_id.parsed())
            {
                *votes
                    .entry(name.topic.as_str())
                    .or_default()
                    .entry(*id)
                    .or_default() += 1;
            }
        }
        Self {
            node,
            release,
            votes,
        }
    }

    /// What is wrong with a partition's `partition.metadata`, or with its place on this node.
    pub fn judge(&self, partition: &PartitionFacts) -> Option<Problem> {
        let is_served = partition.is_whole && partition.role == Role::Served;
        match &partition.look.files.topic_id {
            // A running broker may be writing the file.
            SmallFile::Malformed(_) if was_well_formed(partition) => None,
            SmallFile::Malformed(malformed) => Some(self.malformed(partition, malformed)),
            SmallFile::Parsed(found) if partition.is_metadata_log() => {
                if *found == METADATA_TOPIC_ID {
                    return None;
                }
                let kind = Kind::TopicIdWrong {
                    found: *found,
                    right: METADATA_TOPIC_ID,
                };
                Some(in_id_file(kind, partition).stopping())
            }
            SmallFile::Unreadable => None,
            _ if !is_served || partition.is_metadata_log() => None,
            // On a running broker the cluster's state and this file are not of one moment.
            SmallFile::Parsed(_) if self.node.is_live => None,
            SmallFile::Absent if !self.is_zookeeper() => self.missing(partition),
            SmallFile::Absent if self.node.is_live => None,
            SmallFile::Absent => against_zookeeper(partition, None, partition.registered.as_ref()?),
            SmallFile::Parsed(found) => match &partition.registered {
                None => self.against_other_partitions(partition, *found),
                Some(known) if self.is_zookeeper() => {
                    against_zookeeper(partition, Some(*found), known)
                }
                Some(known) => self.against_metadata(partition, *found, known),
            },
        }
    }

    fn is_zookeeper(&self) -> bool {
        self.node.mode == Some(Mode::Zookeeper)
    }

    /// The topic's id by the cluster's state, or else by most of its partitions. Under ZooKeeper
    /// those are no evidence: all of them are stale when the topic's znode got a new id.
    fn right_id(&self, partition: &PartitionFacts) -> Option<Uuid> {
        if partition.is_metadata_log() {
            return Some(METADATA_TOPIC_ID);
        }
        if partition.role != Role::Served {
            return None;
        }
        if let Some(registered) = &partition.registered {
            return registered.topic_id;
        }
        if !self.node.is_kraft() {
            return None;
        }
        let votes = self.votes.get(partition.name.as_ref()?.topic.as_str())?;
        let total: usize = votes.values().sum();
        let (id, _) = votes.iter().find(|(_, count)| **count * 2 > total)?;
        Some(*id)
    }

    fn malformed(&self, partition: &PartitionFacts, malformed: &MalformedText) -> Problem {
        let right = self.right_id(partition);
        let cause = malformed.cause.clone();
        let problem = in_id_file(Kind::TopicIdMalformed { cause, right }, partition);
        let problem = problem.at(malformed.position).stopping();
        if right.is_none() && self.is_zookeeper() {
            // The broker writes the file anew, with the id that its controller sends.
            return problem.fixed_by(Fix::MoveAside(None));
        }
        problem
    }

    fn missing(&self, partition: &PartitionFacts) -> Option<Problem> {
        // A broker writes the file just before the first append.
        partition.look.readable?;
        if !self.node.is_kraft() {
            return None;
        }
        let right = self.right_id(partition);
        let problem = in_id_file(Kind::TopicIdMissing { right }, partition);
        if self.release.may_have(Change::RenamesDoubtfulCopies) {
            Some(as_stray(problem, partition, Fate::SetAside))
        } else if self.release.may_have(Change::NeedsTopicId) {
            Some(problem.stopping())
        } else {
            // The broker serves the partition, and writes the file anew.
            Some(
                problem
                    .rated(Severity::Note)
                    .causing(Consequence::SelfHeals),
            )
        }
    }

    /// Without the cluster's state, only the other partitions of the topic tell anything.
    fn against_other_partitions(&self, partition: &PartitionFacts, found: Uuid) -> Option<Problem> {
        let fate = fate_of_strays(self.release);
        let has_own_log = self
            .node
            .metadata
            .as_ref()
            .is_some_and(|metadata| metadata.is_own);
        if has_own_log && self.node.is_only_voter() {
            let problem = Problem::new(Kind::MetadataLogIsNew, &partition.dir);
            return Some(as_stray(problem, partition, fate));
        }
        let ids_of_topic = self
            .votes
            .get(partition.name.as_ref()?.topic.as_str())?
            .len();
        match self.right_id(partition) {
            Some(right) if right == found => None,
            Some(right) => {
                let problem = in_id_file(Kind::TopicIdWrong { found, right }, partition);
                Some(as_stray(problem, partition, fate))
            }
            None if ids_of_topic == 1 => None,
            None => {
                let kind = if self.is_zookeeper() {
                    Kind::TopicIdsDifferUnderZookeeper { found }
                } else {
                    Kind::TopicIdsDiffer { found }
                };
                Some(in_id_file(kind, partition).causing(Consequence::None))
            }
        }
    }

    fn against_metadata(
        &self,
        partition: &PartitionFacts,
        found: Uuid,
        registered: &Registered,
    ) -> Option<Problem> {
        if registered.is_assigned {
            match registered.topic_id {
                Some(right) if right == found => return epoch_above_leader(partition, registered),
                // The broker keeps it for the other topic's sake, and then cannot open it by its
                // name.
                Some(right) => {
                    let problem = in_id_file(Kind::TopicIdWrong { found, right }, partition);
                    return Some(problem.causing(Consequence::FailsReads));
                }
                None => {}
            }
        }
        // A broker that stops cleanly has acted on all of its own metadata log. Otherwise it may
        // only have been cut off between learning of a deletion or a move and carrying it out.
        let is_settled = partition.stopped_cleanly && self.node.metadata.as_ref()?.is_own;
        let fate = fate_of_strays(self.release);
        let dir = partition.dir.clone();
        let note = |kind| {
            Problem::new(kind, &partition.dir)
                .causing(Consequence::None)
                .fated(fate)
        };
        let stray = |kind| as_stray(Problem::new(kind, &partition.dir), partition, fate);
        Some(match registered.topic_id {
            None if registered.was_deleted => {
                let topic = partition.name.as_ref()?.topic.clone();
                note(Kind::TopicDeleted { topic, dir })
            }
            None if is_settled || self.node.is_only_voter() => stray(Kind::TopicUnknown),
            None => note(Kind::TopicUnknown),
            Some(right) if registered.was_deleted => {
                let problem = stray(Kind::OfEarlierTopic { found, right, dir });
                if is_settled || problem.severity == Severity::Note {
                    problem
                } else {
                    problem.rated(Severity::Warning)
                }
            }
            Some(right) if right != found => as_stray(
                in_id_file(Kind::TopicIdWrong { found, right }, partition),
                partition,
                fate,
            ),
            Some(_) if is_settled => stray(Kind::NotAssigned),
            Some(_) => note(Kind::NotAssigned),
        })
    }
}

/// Whether an earlier look at a running broker's partition found the file in order.
fn was_well_formed(partition: &PartitionFacts) -> bool {
    let mut earlier = partition.earlier_looks.iter();
    earlier.any(|look| !matches!(look.files.topic_id, SmallFile::Malformed(_)))
}

/// A ZooKeeper broker keeps what is not its own, and only does not serve it.
fn against_zookeeper(
    partition: &PartitionFacts,
    found: Option<Uuid>,
    registered: &Registered,
) -> Option<Problem> {
    let problem = |kind| Problem::new(kind, &partition.dir);
    if registered.was_deleted {
        let kind = Kind::TopicDeleted {
            topic: partition.name.as_ref()?.topic.clone(),
            dir: partition.dir.clone(),
        };
        return Some(problem(kind).causing(Consequence::None).fated(Fate::Erased));
    }
    let is_known = registered.leader_epoch.is_some();
    let problem = match (found, registered.topic_id) {
        // This is what a ZooKeeper that has lost its data looks like.
        _ if !is_known && partition.look.readable.is_some() => problem(Kind::TopicUnknown)
            .rated(Severity::Warning)
            .causing(Consequence::FailsReads),
        _ if !is_known => problem(Kind::TopicUnknown).causing(Consequence::None),
        _ if !registered.is_replica => problem(Kind::NotAssigned).causing(Consequence::None),
        (Some(found), Some(right)) if found != right => {
            in_id_file(Kind::TopicIdWrong { found, right }, partition)
                .causing(Consequence::FailsReads)
        }
        _ => return None,
    };
    Some(problem.fated(Fate::Unserved))
}

/// A crash can leave the metadata log behind the data, and a wrong epoch is reported where it lies.
fn epoch_above_leader(partition: &PartitionFacts, registered: &Registered) -> Option<Problem> {
    let assigned = registered.leader_epoch?;
    let epoch = partition.look.last_epoch?;
    if epoch <= assigned || !partition.stopped_cleanly {
        return None;
    }
    let problem = Problem::new(Kind::EpochAboveLeader { epoch, assigned }, &partition.dir);
    Some(problem.causing(Consequence::FailsReads))
}

/// The problem as the reason why the broker does not keep the directory.
fn as_stray(problem: Problem, partition: &PartitionFacts, fate: Fate) -> Problem {
    let problem = problem.fated(fate);
    match partition.look.readable {
        Some(lost) => problem.losing(lost),
        None => problem
            .rated(Severity::Note)
            .causing(Consequence::SelfHeals),
    }
}
