//! What the coordinators know of a topic's clients. It is read only when an answer needs it.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::holds::Cause;
use super::reason::{Reason, Remedy};
use super::topic::{Readers, TOP_PRODUCERS, Topic};
use crate::format::names::{OFFSETS_TOPIC, TRANSACTION_TOPIC};
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::query::transactions::Judge;
use crate::state::Brokers;
use crate::state::coordinators::{Coverage, Ledger, partitions_in};
use crate::types::{OffsetRange, Timestamp};

/// How many of the groups that fill a partition of `__consumer_offsets` are named.
const BUSIEST_GROUPS: usize = 3;

/// One copy of each partition of the coordinators' topics in the brokers' log directories, whatever
/// was asked for.
pub fn coordinators(brokers: &Brokers, reading: &Reading) -> Vec<Partition> {
    let mut log_dirs = Vec::new();
    for broker in &brokers.all {
        log_dirs.extend(broker.node.log_dirs.iter().cloned());
    }
    partitions_in(&log_dirs, &[OFFSETS_TOPIC, TRANSACTION_TOPIC], reading)
}

/// The coordinators' topics. Each is replayed once, when it is first needed.
pub struct Clients<'a> {
    coordinators: &'a [Partition],
    brokers: &'a Brokers,
    now: Timestamp,
    reading: &'a Reading,
    ledger: OnceCell<Ledger<'a>>,
    judge: OnceCell<Judge<'a>>,
}

impl<'a> Clients<'a> {
    /// `coordinators` come from the function of that name.
    pub fn new(
        coordinators: &'a [Partition],
        brokers: &'a Brokers,
        now: Timestamp,
        reading: &'a Reading,
    ) -> Self {
        Self {
            coordinators,
            brokers,
            now,
            reading,
            ledger: OnceCell::new(),
            judge: OnceCell::new(),
        }
    }

    /// Fills in what the coordinators know of a topic.
    pub fn describe(&self, topic: &mut Topic) {
        if let Some(kept) = &topic.kept {
            if let Some(remedy) = &kept.remedy
                && !remedy.cuts.is_empty()
            {
                topic.clients.readers = Some(self.readers(remedy));
            }
            // A log that cannot be read has been reported, and leaves the transaction unknown.
            if kept.reason == Reason::OpenTransaction
                && let Ok((open, _)) = self.judge().open_in(kept.worst.partition, self.reading)
            {
                topic.clients.oldest_open = open.into_iter().next();
            }
        }
        if topic.totals.has_transactions {
            for producer in topic.traffic.top_producers(TOP_PRODUCERS) {
                if let Some(id) = producer.id
                    && let Some(name) = self.judge().coordinators.transactional_id(id)
                {
                    topic.clients.transactional_ids.insert(id, name.into());
                }
            }
        }
        if let Some((outgrown, _)) = topic.first_hold(Cause::Outgrown) {
            let number = outgrown.partition.topic_partition().map(|it| it.partition);
            let mut groups = self.ledger().busiest();
            groups.retain(|(_, activity)| activity.coordinator == number);
            for (name, activity) in groups.into_iter().take(BUSIEST_GROUPS) {
                topic.clients.busiest.push((name.into(), activity.clone()));
            }
        }
    }

    fn readers(&self, remedy: &Remedy) -> Readers {
        let mut behind = BTreeSet::new();
        for (stats, cut) in &remedy.cuts {
            if let Some(range) = OffsetRange::until(stats.extent.start, *cut) {
                for (group, _) in self.ledger().yet_to_cross(stats.partition, range) {
                    behind.insert(group.to_string());
                }
            }
        }
        Readers {
            behind,
            are_all_known: self.has_all_groups(),
        }
    }

    fn ledger(&self) -> &Ledger<'a> {
        self.ledger
            .get_or_init(|| Ledger::read(self.coordinators, &[], self.reading))
    }

    /// Whether the ledger has every group of the cluster.
    fn has_all_groups(&self) -> bool {
        let cluster = self.brokers.cluster();
        if cluster.is_some_and(|cluster| cluster.topic(OFFSETS_TOPIC).is_none()) {
            return true;
        }
        let coverage = Coverage::of(OFFSETS_TOPIC, self.coordinators, cluster);
        coverage.is_whole() && self.ledger().problems.is_empty()
    }

    fn judge(&self) -> &Judge<'a> {
        self.judge.get_or_init(|| {
            let cluster = self.brokers.cluster();
            let (judge, _) = Judge::new(self.coordinators, cluster, self.now, self.reading);
            judge
        })
    }
}
