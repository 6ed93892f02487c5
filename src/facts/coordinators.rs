//! What goes wrong between the partitions and the coordinators of groups and transactions.

use std::collections::BTreeSet;

use super::partition::{PartitionFacts, Stranded};
use super::segment::loaded_by_coordinator;
use crate::internal_topics::DecodedRecord;
use crate::log::Reading;
use crate::problem::{Kind, Problem};
use crate::rules::replication::Standing;
use crate::state::Broker;
use crate::state::coordinators::TransactionLog;
use crate::state::replay::{Event, replay};

/// Names the groups or transactional ids in each partition that a coordinator cannot read to its end.
pub(super) fn find_stranded(broker: &Broker, reading: &Reading, all: &mut [PartitionFacts]) {
    for (partition, facts) in broker.partitions.iter().zip(all) {
        let Some(topic) = loaded_by_coordinator(partition) else {
            continue;
        };
        let mut obstacles = Vec::new();
        for problem in facts.look.found() {
            if problem.kind.is_unreadable_log() {
                obstacles.push(problem.clone());
            }
        }
        if obstacles.is_empty() {
            continue;
        }
        let mut names = BTreeSet::new();
        replay(partition, partition.log_start(), topic, reading, |event| {
            if let Event::Record {
                record: DecodedRecord {
                    key: Some(Ok(key)), ..
                },
                ..
            } = event
            {
                let name = ["group", "groupId", "transactionalId"]
                    .map(|field| key.data.get(field))
                    .into_iter()
                    .find(|name| !name.is_null());
                names.extend(name.map(|name| name.text().into_owned()));
            }
        });
        facts.stranded = Some(Stranded {
            obstacles,
            names: names.into_iter().collect(),
        });
    }
}

/// A transaction hangs if it is open in the only copy of its partition although its coordinator is
/// done with it. That is what a crash leaves when it cuts off the marker.
pub(super) fn find_hanging(broker: &Broker, reading: &Reading, all: &mut [PartitionFacts]) {
    let mut producers = Vec::new();
    for facts in all.iter().filter(|facts| may_hang(facts)) {
        producers.extend(facts.look.open_transactions.iter().map(|open| open.producer_id));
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
