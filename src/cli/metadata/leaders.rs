//! Asks the verdict on the cluster who should lead the partitions that are offline, so that
//! `metadata` and `verify` cannot name different replicas.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::cluster::node::Node;
use crate::cluster::verdict::{Reason, judge_clusters};
use crate::facts::Checker;
use crate::format::names::FileKind;
use crate::log::Reading;
use crate::log::discover::Selection;
use crate::problem::Code;
use crate::render::cluster::offline::Successors;
use crate::state::Brokers;
use crate::state::setup::Setup;
use crate::types::{Timestamp, TopicPartition};

/// The copies are read whole. Above this size that is left to `verify`, to keep `metadata` quick.
const MOST_BYTES: u64 = 1 << 30;

/// It has no answer unless the paths hold several nodes.
pub(super) fn successors(
    offline: &BTreeSet<&TopicPartition>,
    paths: &[PathBuf],
    setup: &Setup,
    now: Timestamp,
    reading: &Reading,
) -> Successors {
    let topics = BTreeSet::from_iter(offline.iter().map(|name| name.topic.clone()));
    let numbers = BTreeSet::from_iter(offline.iter().map(|name| name.partition));
    let selection = Selection {
        topics: topics.into_iter().collect(),
        partitions: numbers.into_iter().collect(),
        ..Selection::default()
    };
    let brokers = Brokers::load(paths, &selection, setup, reading);
    let mut successors = Successors::default();
    if brokers.all.len() < 2 || bytes_of(&brokers) > MOST_BYTES {
        return successors;
    }
    let checker = Checker::new(reading, now, &selection);
    let mut nodes = Vec::new();
    for broker in &brokers.all {
        let (_, node) = Node::check(&checker, broker);
        nodes.push(node);
    }
    for verdict in judge_clusters(&nodes, reading) {
        for found in verdict.problems {
            let name = found.problem.partition.as_ref();
            if found.problem.code() == Code::PartitionWithoutLeader
                && name.is_some_and(|name| offline.contains(name))
            {
                successors.problems.push(found.problem);
            }
        }
        for leader in verdict.new_leaders {
            if leader.reason == Reason::NoLeader && offline.contains(&leader.name) {
                successors.leaders.push(leader);
            }
        }
    }
    successors
}

fn bytes_of(brokers: &Brokers) -> u64 {
    let mut bytes = 0;
    for partition in brokers.all.iter().flat_map(|broker| &broker.partitions) {
        for number in partition.selected() {
            bytes += partition
                .store
                .len_of(&partition.path(number, FileKind::Log));
        }
    }
    bytes
}
