//! Everything that can be wrong in a broker's directories, and what its next start does about it.

mod clean_start;
mod consequences;
mod contents;
mod epochs;
mod files;
mod holes;
mod log_dirs;
mod partition;
mod remedies;
mod segment;
mod topic_ids;

use std::collections::HashSet;

pub use partition::Checked;
use topic_ids::TopicIds;

use super::brokers::Broker;
use super::settings::ServerConfig;
use crate::finding::{Consequence, Finding};
use crate::format::names::Checkpoint;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::types::OffsetRange;

pub struct Checker<'a> {
    pub reading: &'a Reading,
    pub deep: bool,
    pub config: Option<&'a ServerConfig>,
    /// Whether the configuration's node id and directories speak of the broker being checked.
    pub config_is_its_own: bool,
    /// Told of the bytes as they are read, on any thread. It may sleep.
    pub meter: &'a (dyn Fn(u64) + Sync),
}

pub struct Verified {
    /// Of the log directories themselves.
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
    pub fn broker(&self, broker: &Broker) -> Verified {
        let settings = broker.settings(self.config);
        let general = log_dirs::check(broker, self.config.filter(|_| self.config_is_its_own), self.reading);
        let mut partitions = self
            .reading
            .threads
            .map(broker.partitions.iter(), |partition| self.partition(partition, settings, broker.is_live));

        let topic_ids = TopicIds::new(broker, &partitions, self.reading);
        let thinned = broker.partitions.iter().zip(&partitions).filter(|(_, checked)| checked.shows_compaction);
        let cleaned =
            broker.log_dirs.iter().filter_map(|log_dir| log_dir.checkpoint(Checkpoint::Cleaner).parsed()).flatten();
        let compacted: HashSet<_> = thinned
            .filter_map(|(partition, _)| partition.topic())
            .chain(cleaned.map(|(name, _)| name.topic.as_str()))
            .collect();
        for (partition, checked) in broker.partitions.iter().zip(&mut partitions) {
            topic_ids.check(partition, checked);
            let mut holes = std::mem::take(&mut checked.holes);
            match partition.topic().filter(|_| partition.context().is_some()) {
                _ if holes.is_empty() => {}
                Some(topic) if !compacted.contains(topic) && !settings.was_ever_compacted(topic) => {
                    checked.findings.append(&mut holes)
                }
                Some(_) => checked.findings.extend(holes::excuse(&holes, partition, "the topic is or was compacted")),
                None => checked.findings.extend(holes::excuse(
                    &holes,
                    partition,
                    "without the log directory, compaction cannot be ruled out",
                )),
            }
            checked.findings.iter_mut().for_each(|finding| attribute(finding, partition));
        }
        Verified { general, partitions }
    }
}

/// Without a log directory there is no broker to speak of.
fn attribute(finding: &mut Finding, partition: &Partition) {
    finding.partition = partition.topic_partition().cloned();
    if partition.context().is_none() {
        (finding.consequence, finding.lost) = (None, None);
    }
}

impl Verified {
    pub fn all(&self) -> impl Iterator<Item = &Checked> {
        [&self.general].into_iter().chain(&self.partitions)
    }

    pub fn verdict(&self, broker: &Broker) -> Verdict {
        let has = |checked: &Checked, consequence| {
            checked.findings.iter().any(|finding| finding.consequence == Some(consequence))
        };
        let mut verdict = Verdict {
            starts: !self.all().any(|checked| has(checked, Consequence::RefusesToStart)),
            ..Verdict::default()
        };
        for (partition, checked) in broker.partitions.iter().zip(&self.partitions) {
            verdict.offsets_lost = verdict
                .offsets_lost
                .saturating_add(covered(checked.findings.iter().filter_map(|finding| finding.lost).collect()));
            verdict.partitions_losing += usize::from(has(checked, Consequence::LosesData));
            verdict.partitions_failing_reads += usize::from(has(checked, Consequence::FailsReads));
            *if partition.is_metadata_log() {
                &mut verdict.metadata_rescan_bytes
            } else {
                &mut verdict.rescan_bytes
            } += checked.rescan_bytes;
        }
        verdict
    }
}

/// How many offsets lie in at least one of the ranges.
fn covered(mut ranges: Vec<OffsetRange>) -> u64 {
    ranges.sort();
    ranges.dedup_by(|next, kept| (next.first <= kept.last).then(|| kept.last = kept.last.max(next.last)).is_some());
    ranges.iter().fold(0, |sum, range| sum.saturating_add(range.count()))
}
