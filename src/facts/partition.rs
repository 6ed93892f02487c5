//! The facts of one partition: its own directory, and what the rest of the node says of it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::look::Look;
use super::{Checker, Observer};
use crate::format::names::{self, Checkpoint, DirState};
use crate::log::partition::{Partition, Scope};
use crate::problem::{Kind, Problem};
use crate::rules::release::Release;
use crate::rules::replication::Standing;
use crate::state::Broker;
use crate::types::{LeaderEpoch, TopicPartition, Uuid, any_path};

/// How often a partition that a broker is changing is read, before a problem that stays is
/// believed.
const LOOKS_AT_A_LIVE_PARTITION: usize = 4;

/// What a broker does with a directory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// It lies in no log directory, so there is no broker whose start could be foretold.
    #[default]
    Loose,
    Served,
    /// A `-stray` directory, which may be the only copy of its records.
    SetAside,
    /// A `-delete` or `-future` directory.
    InTransit,
}

/// What the cluster's state has on a partition's name, and on the topic id in its directory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Registered {
    /// The id of the topic that has this name now.
    pub topic_id: Option<Uuid>,
    pub leader_epoch: Option<LeaderEpoch>,
    /// Whether this node has a replica of the partition, by its name.
    pub is_replica: bool,
    /// Whether this node has a replica of the partition, by the id in the directory.
    pub is_assigned: bool,
    /// Whether the directory is that of a topic which was deleted.
    pub was_deleted: bool,
}

/// One partition, or as much of it as was asked for.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PartitionFacts {
    #[serde(with = "any_path")]
    pub dir: PathBuf,
    pub name: Option<TopicPartition>,
    pub role: Role,
    /// Whether all of the directory was asked for.
    pub is_whole: bool,
    pub is_live: bool,
    pub stopped_cleanly: bool,
    /// Whether it lies where an archive breaks off, so that it may have had more files.
    pub is_cut_off: bool,
    pub look: Look,
    /// On a running broker, the looks before that one. Each found something.
    pub earlier_looks: Vec<Look>,
    /// `None` if the cluster's state is unknown.
    pub registered: Option<Registered>,
    pub standing: Standing,
    /// What shows only against the rest of the node: its user, its coordinators, its other log
    /// directories and tiered storage.
    pub problems: Vec<Problem>,
    pub stranded: Option<Box<Stranded>>,
}

/// Who depends on a partition that a coordinator cannot read to its end.
#[derive(Debug, Serialize, Deserialize)]
pub struct Stranded {
    /// The problems at which its load fails.
    pub obstacles: Vec<Problem>,
    /// The groups or transactional ids.
    pub names: Vec<String>,
}

impl Stranded {
    /// Whether this problem is one of the obstacles.
    pub fn is_by(&self, problem: &Problem) -> bool {
        let is_same = |obstacle: &Problem| {
            obstacle.file == problem.file && obstacle.position == problem.position
        };
        self.obstacles.iter().any(is_same)
    }
}

impl PartitionFacts {
    /// Whether it is `__cluster_metadata-0`.
    pub fn is_metadata_log(&self) -> bool {
        self.name
            .as_ref()
            .is_some_and(|name| name.topic == names::METADATA_TOPIC)
    }

    /// All that can be told from the directory, its checkpoints and its settings.
    pub(super) fn read<O: Observer>(
        checker: &Checker,
        partition: &Partition,
        release: Release,
        observe: impl Fn(&Partition) -> O,
    ) -> (Self, O) {
        let mut observer = observe(partition);
        let mut facts = Self {
            dir: partition.dir.clone(),
            name: partition.topic_partition().cloned(),
            role: role_of(partition),
            is_whole: partition.scope == Scope::Whole,
            is_live: partition.is_live(),
            stopped_cleanly: partition.stopped_cleanly(),
            is_cut_off: partition.is_incomplete,
            look: Look::take(checker, partition, release, &mut observer),
            ..Self::default()
        };
        if !partition.is_live() {
            // Where no broker holds the lock, a file that changes is a failure.
            return (facts, observer);
        }
        // A running broker changes many files one after another, so a look between two of its steps
        // can find anything.
        while facts.earlier_looks.len() + 1 < LOOKS_AT_A_LIVE_PARTITION && !facts.is_settled() {
            let now = match partition.read_again(checker.reading) {
                Ok(now) => now,
                Err(error) if error.is_change() => {
                    facts.look = Look::default();
                    return (facts, observe(partition));
                }
                Err(_) => break,
            };
            observer = observe(&now);
            let again = Look::take(checker, &now, release, &mut observer);
            facts
                .earlier_looks
                .push(std::mem::replace(&mut facts.look, again));
        }
        // What retention or the cleaner took away in the meantime is no longer the broker's data.
        facts.look.errors.retain(|error| !error.is_change());
        (facts, observer)
    }

    /// Whether another look would tell no more.
    fn is_settled(&self) -> bool {
        let is_steady =
            |earlier: &Look| self.look.errors.is_empty() && self.look.found().eq(earlier.found());
        self.look.is_calm() || self.earlier_looks.last().is_some_and(is_steady)
    }

    /// Adds what the cluster's state and the broker's other log directories say.
    pub(super) fn hold_against(&mut self, broker: &Broker, partition: &Partition) {
        let node = &broker.node;
        let Some(name) = partition.topic_partition() else {
            return;
        };
        self.standing = node.standing(name);
        self.problems
            .extend(self.start_left_behind(broker, partition));
        let Some(cluster) = node.cluster() else {
            return;
        };
        let assignment = cluster.assignment(name);
        let mut registered = Registered {
            topic_id: cluster.topic_ids.get(&name.topic).copied(),
            leader_epoch: assignment.map(|assigned| assigned.leader_epoch),
            is_replica: assignment
                .is_some_and(|assigned| node.id().is_none_or(|id| assigned.replicas.contains(&id))),
            ..Registered::default()
        };
        if let Some(id) = self.look.files.topic_id.parsed()
            && !partition.is_metadata_log()
        {
            registered.is_assigned = cluster.assigns(*id, name.partition, node.id());
            // The history is replayed only for an id that the state does not have.
            registered.was_deleted = !cluster.topics.contains_key(id)
                && node.deleted_topics().any(|(deleted, _)| deleted == id);
        }
        registered.was_deleted |= cluster.being_deleted.contains(&name.topic);
        self.registered = Some(registered);
    }

    /// After a `mv` to another log directory, the checkpoint of the old one still has the line that
    /// hides the partition's deleted records.
    fn start_left_behind(&self, broker: &Broker, partition: &Partition) -> Option<Problem> {
        let home = partition.context()?;
        let name = partition.topic_partition()?;
        let readable = self.look.readable?;
        if !self.is_whole || self.is_live {
            return None;
        }
        for other in &broker.node.log_dirs {
            if other.path != home.path
                && let Some(start) = other.offset(Checkpoint::LogStart, name)
                && readable.first < start
                && start <= readable.last + 1
                && !partition.store.is_dir(&other.path.join(name.to_string()))
            {
                let kind = Kind::LogStartLeftBehind {
                    start,
                    from: other.path.clone(),
                };
                return Some(Problem::new(
                    kind,
                    &home.path.join(Checkpoint::LogStart.file_name()),
                ));
            }
        }
        None
    }
}

fn role_of(partition: &Partition) -> Role {
    if partition.log_dir.is_none() || partition.scope == Scope::Detached {
        return Role::Loose;
    }
    match partition.name.as_ref().map(|name| name.state) {
        None => Role::Loose,
        Some(DirState::Current) => Role::Served,
        Some(DirState::Stray) => Role::SetAside,
        Some(DirState::Delete | DirState::Future) => Role::InTransit,
    }
}
