//! Choosing among the copies of a partition that several brokers hold.

use std::collections::BTreeMap;

use super::Reading;
use super::partition::{Partition, Scope};
use crate::types::{LeaderEpoch, Offset, Timestamp};

impl Partition {
    /// The last epoch that this copy knows. A new leader notes its own before it has any data.
    pub fn last_epoch(&self, of_last_batch: LeaderEpoch) -> LeaderEpoch {
        self.epochs()
            .parsed()
            .and_then(|epochs| epochs.latest())
            .map_or(of_last_batch, |noted| noted.max(of_last_batch))
    }
}

/// Keeps one copy of each partition: the one with the highest last leader epoch, then the highest
/// end. It comes with its segments in tiered storage.
pub fn best_copies(partitions: Vec<Partition>, reading: &Reading) -> Vec<Partition> {
    let rank = |partition: &Partition| -> Option<(bool, Option<Timestamp>, LeaderEpoch, Offset)> {
        // A bucket also keeps the folders of earlier topics of the same name.
        let remote = partition
            .remote
            .iter()
            .filter(|_| partition.is_only_remote())
            .flat_map(|remote| &remote.segments);
        let newest = remote
            .filter_map(|segment| segment.description.as_ref()?.max_timestamp)
            .max();
        let extent = partition.extent(reading).ok()?;
        Some((
            !partition.is_only_remote(),
            newest,
            partition.last_epoch(extent.leader_epoch),
            extent.end,
        ))
    };
    let mut kept = Vec::<Partition>::new();
    let mut places = BTreeMap::new();
    for partition in partitions {
        let name = match partition.scope {
            Scope::Whole => partition.topic_partition().cloned(),
            _ => None,
        };
        match name.map(|name| *places.entry(name).or_insert(kept.len())) {
            Some(place) if place < kept.len() => {
                if rank(&partition) > rank(&kept[place]) {
                    kept[place] = partition;
                }
            }
            _ => kept.push(partition),
        }
    }
    // The partitions of a topic may be spread over several log directories.
    if places.len() == kept.len() {
        kept.sort_by(|a, b| a.topic_partition().cmp(&b.topic_partition()));
    }
    kept.into_iter().map(Partition::with_remote).collect()
}
