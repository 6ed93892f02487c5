//! What goes wrong between the partitions and the coordinators of groups and transactions.

use super::partition::{PartitionFacts, Stranded};
use super::segment::loaded_by_coordinator;
use crate::log::Reading;
use crate::problem::{Kind, Problem};
use crate::rules::replication::Standing;
use crate::state::Broker;
use crate::state::coordinators::{TransactionLog, names_in, stops_loading};

/// Names the groups or transactional ids in each partition that a coordinator cannot read to its
/// end.
pub(super) fn find_stranded(broker: &Broker, reading: &Reading, all: &mut [PartitionFacts]) {
    for (partition, facts) in broker.partitions.iter().zip(all) {
        if loaded_by_coordinator(partition).is_none() {
            continue;
        }
        let mut obstacles = Vec::new();
        for problem in facts.look.found() {
            if stops_loading(partition, problem, reading) {
                obstacles.push(problem.clone());
            }
        }
        if !obstacles.is_empty() {
            let names = names_in(partition, reading);
            facts.stranded = Some(Box::new(Stranded { obstacles, names }));
        }
    }
}

/// A transaction hangs if it is open in the only copy of its partition although its coordinator is
/// done with it. That is what a crash leaves when it cuts off the marker.
pub(super) fn find_hanging(broker: &Broker, reading: &Reading, all: &mut [PartitionFacts]) {
    let mut producers = Vec::new();
    for facts in all.iter().filter(|facts| may_hang(facts)) {
        producers.extend(
            facts
                .look
                .open_transactions
                .iter()
                .map(|open| open.producer_id),
        );
    }
    if broker.node.is_live() || producers.is_empty() {
        return;
    }
    let log = TransactionLog::load(&broker.node.log_dirs, producers.into_iter(), reading);
    for facts in all.iter_mut().filter(|facts| may_hang(facts)) {
        let Some(name) = &facts.name else { continue };
        for open in &facts.look.open_transactions {
            if let Some(ending) = log.ending(open, name) {
                let kind = Kind::TransactionHangs {
                    id: ending.transactional_id,
                    producer: open.producer_id,
                    first: open.first_offset,
                };
                facts.problems.push(Problem::new(kind, &facts.dir));
            }
        }
    }
}

/// Another replica may have the marker, and hand it on.
fn may_hang(facts: &PartitionFacts) -> bool {
    facts.is_whole && facts.standing == Standing::OnlyCopy
}
