//! Everything that is wrong in a broker's directories, and what its next start does about it.
//!
//! One pass over each segment gathers facts. `rules::loader` then plays the broker's start over
//! them, and what needs the whole broker comes last. Nothing here words a message or prints.

mod contents;
mod epochs;
mod files;
pub mod indexes;
mod log_dirs;
pub mod lone_index;
mod partition;
mod segment;
mod start;
mod topic_ids;

use topic_ids::TopicIds;

use crate::broker::Broker;
use crate::error::Error;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::problem::{Consequence, Problem};
use crate::types::{OffsetRange, Uuid};

pub struct Checker<'a> {
    pub reading: &'a Reading,
    pub deep: bool,
    /// Whether the node id and the directories in `--config` speak of the broker that is being checked.
    pub config_is_its_own: bool,
}

/// What was found in one partition, or in the log directories themselves.
#[derive(Debug, Default)]
pub struct Checked {
    pub problems: Vec<Problem>,
    pub errors: Vec<Error>,
    pub segments: usize,
    pub bytes: u64,
    /// The bytes that the next start reads again.
    pub rescan_bytes: u64,
    topic_id: Option<Uuid>,
    /// The offsets that a consumer can read of it.
    readable: Option<OffsetRange>,
}

pub struct Diagnosis {
    pub general: Checked,
    /// One for each of the broker's partitions, in their order.
    pub partitions: Vec<Checked>,
}

/// What the next start comes to.
#[derive(Debug, Default)]
pub struct Verdict {
    pub starts: bool,
    pub offsets_lost: u64,
    pub partitions_losing: usize,
    pub partitions_failing_reads: usize,
    pub rescan_bytes: u64,
    /// The metadata log is read again at every start, so it is counted apart.
    pub metadata_rescan_bytes: u64,
}

impl Checker<'_> {
    pub fn broker(&self, broker: &Broker) -> Diagnosis {
        let general =
            log_dirs::check(broker, broker.node.config.as_deref().filter(|_| self.config_is_its_own), self.reading);
        let mut partitions = self.reading.threads.map(broker.partitions.iter(), |partition| self.partition(partition));
        let topic_ids = TopicIds::new(broker, &partitions, self.reading);
        for (partition, checked) in broker.partitions.iter().zip(&mut partitions) {
            topic_ids.check(partition, checked);
            checked.problems.iter_mut().for_each(|problem| attribute(problem, partition));
        }
        Diagnosis { general, partitions }
    }
}

/// Without a log directory there is no broker whose start could be foretold.
fn attribute(problem: &mut Problem, partition: &Partition) {
    problem.partition = partition.topic_partition().cloned();
    if partition.context().is_none() {
        (problem.consequence, problem.lost) = (None, None);
    }
}

impl Diagnosis {
    pub fn all(&self) -> impl Iterator<Item = &Checked> {
        [&self.general].into_iter().chain(&self.partitions)
    }

    pub fn verdict(&self, broker: &Broker) -> Verdict {
        let mut verdict = Verdict {
            starts: !self.all().any(|checked| checked.has(Consequence::RefusesToStart)),
            ..Verdict::default()
        };
        for (partition, checked) in broker.partitions.iter().zip(&self.partitions) {
            verdict.offsets_lost = verdict.offsets_lost.saturating_add(checked.offsets_lost());
            verdict.partitions_losing += usize::from(checked.has(Consequence::LosesData));
            verdict.partitions_failing_reads += usize::from(checked.has(Consequence::FailsReads));
            let is_metadata = partition.is_metadata_log();
            *if is_metadata { &mut verdict.metadata_rescan_bytes } else { &mut verdict.rescan_bytes } +=
                checked.rescan_bytes;
        }
        verdict
    }
}

impl Checked {
    fn has(&self, consequence: Consequence) -> bool {
        self.problems.iter().any(|problem| problem.consequence == Some(consequence))
    }

    /// How many offsets lie in at least one of the ranges that the next start drops.
    fn offsets_lost(&self) -> u64 {
        let mut ranges: Vec<_> = self.problems.iter().filter_map(|problem| problem.lost).collect();
        ranges.sort();
        ranges.dedup_by(|next, kept| (next.first <= kept.last).then(|| kept.last = kept.last.max(next.last)).is_some());
        ranges.iter().fold(0, |sum, range| sum.saturating_add(range.count()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::broker::Brokers;
    use crate::pipeline::Threads;
    use crate::problem::Kind;
    use crate::store::Store;

    /// Nothing above the store may know where the bytes lie.
    #[test]
    fn a_broker_in_memory_is_diagnosed_like_one_on_a_disk() {
        let mut log = include_bytes!("../../fixtures/kraft/orders-0/00000000000000000000.log").to_vec();
        log[100] ^= 1;
        let files = [("data/meta.properties", b"broker.id=1".to_vec()), ("data/t-0/00000000000000000000.log", log)];
        let reading =
            Reading { store: Store::in_memory(files), threads: Threads::new(1), inflate_limit_bytes: 1 << 20 };
        let broker = &Brokers::find(&["data".into()], &Default::default(), None, &reading).all[0];
        let diagnosis = Checker { reading: &reading, deep: true, config_is_its_own: false }.broker(broker);
        let [problem] = &diagnosis.partitions[0].problems[..] else { panic!("{:?}", diagnosis.partitions) };
        assert!(matches!(problem.kind, Kind::CrcMismatch { .. }));
        assert_eq!(problem.lost.map(|lost| (lost.first.0, lost.last.0)), Some((19, 582)));
    }
}
