//! Which of the partition directories that were given are replicas of one partition.

use std::collections::{BTreeMap, HashSet};

use crate::facts::Sightings;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::problem::Problem;
use crate::state::Broker;
use crate::state::cluster::{Assignment, Cluster};
use crate::store::Identity;
use crate::types::{NodeId, OffsetRange, TopicPartition, Uuid};

/// One partition directory, and what `verify` has found in it.
pub struct Copy<'a> {
    pub broker: &'a Broker,
    pub partition: Partition,
    /// The problems that a new log would put right.
    pub reasons: Vec<Problem>,
    /// The notes on losses that an earlier repair has accepted.
    pub accepted_losses: Vec<Problem>,
    pub sightings: Option<&'a Sightings>,
    /// Its topic id, or the one that another step gives it.
    pub topic_id: Option<Uuid>,
    /// A log is rewritten only if all of it could be read.
    pub is_readable: bool,
}

/// The copies that are brought to one log.
pub struct Replicas<'a> {
    pub name: Option<TopicPartition>,
    pub members: Vec<Copy<'a>>,
    /// Other directories with the same topic id, such as one that a broker has set aside.
    pub relatives: Vec<Partition>,
    /// What is wrong between the members.
    pub reasons: Vec<Problem>,
    /// The offsets that those problems are about, each with the node that lacks them.
    pub lacking: Vec<(NodeId, OffsetRange)>,
}

/// What makes two directories with one name replicas.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Bond<'a> {
    /// Their nodes are of this cluster.
    Cluster(&'a str),
    /// Each was also given with `--from`, as a copy of the others.
    From,
}

impl Copy<'_> {
    /// The node that has this copy.
    pub fn node(&self) -> Option<NodeId> {
        self.broker.node.id()
    }
}

impl<'a> Replicas<'a> {
    fn alone(copy: Copy<'a>) -> Self {
        Self {
            name: copy.partition.topic_partition().cloned(),
            members: vec![copy],
            relatives: Vec::new(),
            reasons: Vec::new(),
            lacking: Vec::new(),
        }
    }
}

/// What two paths to one directory have in common.
pub fn identity(partition: &Partition, reading: &Reading) -> Option<Identity> {
    let dir = crate::store::or_current(&partition.dir);
    Some(reading.store.stat(dir).ok()?.identity)
}

/// The most recent state of a broker's cluster that any of the brokers has.
pub fn cluster_of<'a>(broker: &'a Broker, brokers: &'a [Broker]) -> Option<&'a Cluster> {
    let Some(id) = broker.node.cluster_id() else {
        return broker.node.cluster();
    };
    let peers = brokers
        .iter()
        .filter(|peer| peer.node.cluster_id() == Some(id));
    let states = peers.filter_map(|peer| peer.node.cluster());
    states.max_by_key(|state| state.last_offset.max(state.snapshot_offset))
}

/// Sorts the copies into sets of replicas. `sources` are the partitions of `--from`.
pub fn group<'a>(
    copies: Vec<Copy<'a>>,
    brokers: &'a [Broker],
    sources: &[Partition],
    reading: &Reading,
) -> Vec<Replicas<'a>> {
    let sources: HashSet<_> = sources
        .iter()
        .filter_map(|it| identity(it, reading))
        .collect();
    let mut all = Vec::new();
    let mut by_name = BTreeMap::<(Bond, TopicPartition), Vec<Copy>>::new();
    for copy in copies {
        let is_source =
            || identity(&copy.partition, reading).is_some_and(|it| sources.contains(&it));
        let bond = match copy.broker.node.cluster_id() {
            // The quorum has rules of its own, and its own plan.
            _ if copy.partition.is_metadata_log() => None,
            Some(id) => Some(Bond::Cluster(id)),
            None if !sources.is_empty() && is_source() => Some(Bond::From),
            None => None,
        };
        match (bond, copy.partition.topic_partition()) {
            (Some(bond), Some(name)) => by_name.entry((bond, name.clone())).or_default().push(copy),
            _ => all.push(Replicas::alone(copy)),
        }
    }
    for ((bond, name), copies) in by_name {
        let cluster = cluster_of(copies[0].broker, brokers);
        sort_namesakes(&bond, name, copies, cluster, &mut all);
    }
    all
}

/// Directories with one name may still be of a deleted topic, or of a node that is no replica any
/// more.
fn sort_namesakes<'a>(
    bond: &Bond,
    name: TopicPartition,
    copies: Vec<Copy<'a>>,
    cluster: Option<&Cluster>,
    all: &mut Vec<Replicas<'a>>,
) {
    let listed_id = cluster.and_then(|cluster| cluster.topic_ids.get(&name.topic));
    let topic_id = listed_id.copied().or_else(|| most_common_id(&copies));
    let assignment = cluster.and_then(|cluster| cluster.assignment(&name));
    let is_of_topic = |copy: &Copy| copy.topic_id.is_none() || copy.topic_id == topic_id;
    let is_replica =
        |copy: &Copy| is_of_topic(copy) && (*bond == Bond::From || is_served(copy, assignment));
    let nodes: Vec<_> = copies
        .iter()
        .filter(|it| is_replica(it))
        .map(Copy::node)
        .collect();

    let mut replicas = Replicas {
        name: Some(name.clone()),
        members: Vec::new(),
        relatives: Vec::new(),
        reasons: Vec::new(),
        lacking: Vec::new(),
    };
    for copy in copies {
        let has_twin =
            *bond != Bond::From && nodes.iter().filter(|it| **it == copy.node()).count() > 1;
        if is_replica(&copy) && copy.is_readable && !has_twin {
            replicas.members.push(copy);
            continue;
        }
        // A directory that is itself written again cannot be read for another at the same time.
        if copy.topic_id.is_some()
            && is_of_topic(&copy)
            && copy.is_readable
            && copy.reasons.is_empty()
        {
            replicas.relatives.push(copy.partition.clone());
        }
        all.push(Replicas::alone(copy));
    }
    if !replicas.members.is_empty() {
        all.push(replicas);
    }
}

/// Whether its broker will serve this copy.
fn is_served(copy: &Copy, assignment: Option<&Assignment>) -> bool {
    let Some(node) = copy.node() else {
        return false;
    };
    copy.partition.context().is_some() && assignment.is_none_or(|it| it.replicas.contains(&node))
}

fn most_common_id(copies: &[Copy]) -> Option<Uuid> {
    let ids: Vec<Uuid> = copies.iter().filter_map(|copy| copy.topic_id).collect();
    let count = |id: &&Uuid| ids.iter().filter(|other| other == id).count();
    ids.iter().max_by_key(count).copied()
}
