//! The copies of each partition on several nodes, for questions about what clients get.

use std::collections::BTreeMap;

use super::brokers::Brokers;
use super::cluster::{Assignment, Cluster};
use crate::log::Reading;
use crate::log::copies::best_copies;
use crate::log::partition::{Partition, Scope};
use crate::types::{NodeId, TopicPartition};

/// One copy of each partition, and the others in reserve.
pub struct Copies {
    /// By the highest leader epoch, then the highest end. Among equals it is the leader's.
    pub best: Vec<Partition>,
    others: BTreeMap<TopicPartition, Vec<Partition>>,
}

/// The node in whose log directory a copy lies.
pub fn node_of(copy: &Partition) -> Option<NodeId> {
    copy.context()?.meta.parsed()?.node_id
}

/// What the cluster knows of the partition that this is a copy of.
pub fn assignment_of<'a>(copy: &Partition, cluster: Option<&'a Cluster>) -> Option<&'a Assignment> {
    cluster?.assignment(copy.topic_partition()?)
}

/// Whether clients are known to be served from this copy.
pub fn is_leader(copy: &Partition, cluster: Option<&Cluster>) -> bool {
    let leader = assignment_of(copy, cluster).and_then(|assignment| assignment.leader);
    leader.is_some() && leader == node_of(copy)
}

/// Whether this copy is known to have fallen behind the others.
pub fn is_behind(copy: &Partition, cluster: Option<&Cluster>) -> bool {
    let (Some(node), Some(assignment)) = (node_of(copy), assignment_of(copy, cluster)) else {
        return false;
    };
    // After a clean stop of all nodes the ISR is empty, and the complete copies are in the ELR.
    let complete = [&assignment.isr[..], &assignment.elr[..]].concat();
    !complete.is_empty() && !complete.contains(&node)
}

impl Copies {
    /// Takes the brokers' partitions.
    pub fn take(brokers: &mut Brokers, reading: &Reading) -> Self {
        let mut all = Vec::new();
        for broker in &mut brokers.all {
            all.append(&mut broker.partitions);
        }
        let mut others = BTreeMap::<TopicPartition, Vec<Partition>>::new();
        if brokers.all.len() > 1 {
            // Of equal copies the first is kept.
            let cluster = brokers.cluster();
            all.sort_by_cached_key(|copy| !is_leader(copy, cluster));
            for copy in &all {
                if copy.scope == Scope::Whole
                    && let Some(name) = copy.topic_partition()
                {
                    others.entry(name.clone()).or_default().push(copy.clone());
                }
            }
        }
        let best = best_copies(all, reading);
        for chosen in &best {
            if let Some(copies) = chosen.topic_partition().and_then(|it| others.get_mut(it)) {
                copies.retain(|copy| copy.dir != chosen.dir);
            }
        }
        Self { best, others }
    }

    /// The other copies of a partition that can stand in for `chosen`: those that are not known to
    /// be behind, and have all that it has confirmed.
    pub fn stand_ins(
        &self,
        chosen: &Partition,
        cluster: Option<&Cluster>,
        reading: &Reading,
    ) -> Vec<&Partition> {
        let Some(others) = chosen.topic_partition().and_then(|it| self.others.get(it)) else {
            return Vec::new();
        };
        let confirmed = chosen.extent(reading).map(|extent| extent.high_watermark);
        let mut usable = Vec::new();
        for copy in others {
            let Ok(extent) = copy.extent(reading) else {
                continue;
            };
            let is_short = confirmed.as_ref().is_ok_and(|end| extent.end < *end);
            if copy.dir != chosen.dir && !is_short && !is_behind(copy, cluster) {
                usable.push(copy);
            }
        }
        usable
    }
}
