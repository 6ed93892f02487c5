//! Which partitions of the coordinators' topics are at hand.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::log::Reading;
use crate::log::copies::best_copies;
use crate::log::discover::{Selection, discover_log_dirs};
use crate::log::log_dir::LogDir;
use crate::log::partition::{Partition, Scope};
use crate::state::cluster::Cluster;

/// What `offsets.topic.num.partitions` and `transaction.state.log.num.partitions` are unless set.
const USUAL_PARTITIONS: usize = 50;

/// One copy of each partition of these topics in the log directories, whatever was asked for.
pub fn partitions_in(
    log_dirs: &[Arc<LogDir>],
    topics: &[&str],
    reading: &Reading,
) -> Vec<Partition> {
    let paths: Vec<_> = log_dirs.iter().map(|dir| dir.path.clone()).collect();
    let selection = Selection {
        topics: topics.iter().map(|topic| topic.to_string()).collect(),
        ..Selection::default()
    };
    let found = discover_log_dirs(&paths, &selection, reading);
    best_copies(found.partitions, reading)
}

/// How much of a coordinator's topic is at hand.
#[derive(Clone, Copy, Debug)]
pub struct Coverage {
    pub present: usize,
    /// `None` if nothing tells.
    pub total: Option<usize>,
}

impl Coverage {
    /// Counts those of `partitions` that belong to the topic.
    pub fn of(topic: &str, partitions: &[Partition], cluster: Option<&Cluster>) -> Self {
        let mut numbers = BTreeSet::new();
        for partition in partitions {
            if partition.scope == Scope::Whole
                && let Some(name) = partition.topic_partition()
                && name.topic == topic
            {
                numbers.insert(name.partition);
            }
        }
        let known = cluster.and_then(|cluster| cluster.topic(topic));
        let mut total = known.map(|topic| topic.partitions.len());
        if total.is_none() && numbers.iter().copied().eq(0..USUAL_PARTITIONS as i32) {
            total = Some(USUAL_PARTITIONS);
        }
        Self {
            present: numbers.len(),
            total,
        }
    }

    /// Whether every partition of the topic is known to be there.
    pub fn is_whole(&self) -> bool {
        self.total
            .is_some_and(|total| total > 0 && self.present >= total)
    }
}
