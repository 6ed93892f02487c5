//! What goes wrong between the partitions and the coordinators of groups and transactions.

use std::collections::BTreeSet;

use super::Checked;
use crate::format::names::{OFFSETS_TOPIC, TRANSACTION_TOPIC};
use crate::internal_topics::{DecodedRecord, InternalTopic};
use crate::log::Reading;
use crate::log::partition::{Partition, Scope};
use crate::problem::{Consequence, Kind, Problem, Severity};
use crate::state::Broker;
use crate::state::coordinators::TransactionLog;
use crate::state::replay::{Event, replay};

/// The internal topic whose every record a coordinator must be able to parse before it serves anyone.
pub(super) fn loaded_by_coordinator(partition: &Partition) -> Option<InternalTopic> {
    partition
        .topic()
        .filter(|topic| [OFFSETS_TOPIC, TRANSACTION_TOPIC].contains(topic))
        .and_then(InternalTopic::named)
}

/// Names the groups or transactional ids that depend on a partition which cannot be read to its end.
pub(super) fn name_the_stranded(partition: &Partition, reading: &Reading, checked: &mut Checked) {
    let stops_load = |problem: &&mut Problem| {
        (problem.severity, problem.consequence) == (Severity::Error, Some(Consequence::FailsReads))
            && problem.kind.is_unreadable_log()
    };
    let Some((topic, problem)) =
        loaded_by_coordinator(partition).zip(checked.problems.iter_mut().find(stops_load))
    else {
        return;
    };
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
    problem.stranded = names.into_iter().collect();
}

/// A transaction hangs if it is open in the only copy of its partition although its coordinator is
/// done with it. That is what a crash leaves when it cuts off the marker.
pub(super) fn find_hanging(broker: &Broker, reading: &Reading, checked: &mut [Checked]) {
    if broker.node.is_live()
        || checked
            .iter()
            .all(|checked| checked.open_transactions.is_empty())
    {
        return;
    }
    let log = TransactionLog::load(
        &broker.node.log_dirs,
        checked
            .iter()
            .flat_map(|it| &it.open_transactions)
            .map(|open| open.producer_id),
        reading,
    );
    for (partition, checked) in broker
        .partitions
        .iter()
        .zip(checked)
        .filter(|(partition, _)| partition.scope == Scope::Whole)
    {
        let is_alone = |name: &&_| {
            broker
                .node
                .cluster()
                .and_then(|it| it.assignment(name))
                .is_some_and(|it| it.replicas.len() == 1)
        };
        let Some(name) = partition.topic_partition().filter(is_alone) else {
            continue;
        };
        for open in &checked.open_transactions {
            let Some(ending) = log.ending(open, name) else {
                continue;
            };
            let kind = Kind::TransactionHangs {
                id: ending.transactional_id,
                producer: open.producer_id,
                first: open.first_offset,
            };
            checked
                .problems
                .push(Problem::new(kind, &partition.dir).causing(Consequence::FailsReads));
        }
    }
}
