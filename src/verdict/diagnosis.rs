//! The result of judging a node: its problems, and what they come to.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::facts::{Sightings, failures};
use crate::problem::{Consequence, Fate, Kind, Problem, Severity};
use crate::rules::release::Release;
use crate::state::Broker;
use crate::types::{Offset, OffsetRange, Uuid};

/// More faults than these do not fit on a last screen.
const MOST_FAULTS: usize = 10;

/// What was found in one partition, or in the log directories themselves.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Checked {
    pub problems: Vec<Problem>,
    #[serde(with = "failures")]
    pub errors: Vec<Error>,
    pub segments: usize,
    /// The segments that were left out, because they have not changed.
    pub skipped_segments: usize,
    pub bytes: u64,
    /// The bytes that the next start reads again.
    pub rescan_bytes: u64,
    /// Kept only for a partition that has a problem.
    pub sightings: Option<Box<Sightings>>,
    /// The offsets that a consumer can read of it.
    pub readable: Option<OffsetRange>,
    /// The id in its `partition.metadata`, if all of the partition was checked.
    pub topic_id: Option<Uuid>,
    /// Whether a topic setting that is unknown could make the start drop more of it.
    pub is_in_doubt: bool,
}

/// All problems of one node.
#[derive(Debug, Serialize, Deserialize)]
pub struct Diagnosis {
    /// The release that they were judged by.
    pub release: Release,
    pub general: Checked,
    /// One for each of the broker's partitions, in their order.
    pub partitions: Vec<Checked>,
}

/// What the next start comes to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub release: Release,
    pub starts: bool,
    pub offsets_lost: u64,
    pub partitions_losing: usize,
    /// What becomes of the directories that the broker does not take for its own, if there are any.
    pub fate: Option<Fate>,
    /// The offsets that the broker drops, and then fetches again from other replicas.
    pub offsets_fetched_again: u64,
    /// The offsets that retention rightly deletes once the broker runs.
    pub offsets_expired: u64,
    pub partitions_failing_reads: usize,
    /// The partitions that may lose records, depending on topic settings that are unknown.
    pub partitions_in_doubt: usize,
    pub rescan_bytes: u64,
    /// The metadata log is read again at every start, so it is counted apart.
    pub metadata_rescan_bytes: u64,
    /// The worst errors and warnings, those that stop the start first.
    pub faults: Vec<Problem>,
    /// How many more there are.
    pub more_faults: usize,
}

impl Checked {
    /// Its errors and warnings.
    pub fn alarms(&self) -> impl Iterator<Item = &Problem> {
        self.problems
            .iter()
            .filter(|problem| problem.severity > Severity::Note)
    }

    fn causing(&self, consequence: Consequence) -> impl Iterator<Item = &Problem> {
        self.alarms()
            .filter(move |problem| problem.consequence == Some(consequence))
    }

    fn has(&self, consequence: Consequence) -> bool {
        self.causing(consequence).next().is_some()
    }
}

impl Diagnosis {
    /// The log directories, and then each partition.
    pub fn all(&self) -> impl Iterator<Item = &Checked> {
        [&self.general].into_iter().chain(&self.partitions)
    }

    /// Sums the problems up. `broker` is the one that was judged.
    pub fn verdict(&self, broker: &Broker) -> Verdict {
        let mut verdict = self.sum_of_problems();
        for (partition, checked) in broker.partitions.iter().zip(&self.partitions) {
            if partition.is_metadata_log() {
                verdict.metadata_rescan_bytes += checked.rescan_bytes;
            } else {
                verdict.rescan_bytes += checked.rescan_bytes;
            }
        }
        verdict
    }

    /// What all its problems come to for the next start.
    pub(super) fn sum_of_problems(&self) -> Verdict {
        // Among the general problems are those of partitions that are missing or set aside.
        let unlisted = |consequence| {
            let problems = self.general.causing(consequence);
            problems
                .map(|problem| &problem.partition)
                .collect::<HashSet<_>>()
                .len()
        };
        let (faults, more_faults) = self.worst_faults();
        let mut verdict = Verdict {
            release: self.release,
            starts: !self
                .all()
                .any(|checked| checked.has(Consequence::RefusesToStart)),
            offsets_lost: 0,
            partitions_losing: unlisted(Consequence::LosesData),
            fate: self
                .all()
                .flat_map(|checked| checked.causing(Consequence::LosesData))
                .find_map(|problem| problem.fate),
            offsets_fetched_again: 0,
            offsets_expired: 0,
            partitions_failing_reads: unlisted(Consequence::FailsReads),
            partitions_in_doubt: 0,
            rescan_bytes: 0,
            metadata_rescan_bytes: 0,
            faults,
            more_faults,
        };
        for problem in self.general.alarms() {
            verdict.add_dropped([problem].into_iter());
        }
        for checked in &self.partitions {
            verdict.add_dropped(checked.alarms());
            let problems = checked.problems.iter();
            let expired = covered(problems.filter(|problem| problem.kind == Kind::RetentionPassed));
            verdict.offsets_expired = verdict.offsets_expired.saturating_add(expired);
            verdict.partitions_losing += usize::from(checked.has(Consequence::LosesData));
            verdict.partitions_failing_reads += usize::from(checked.has(Consequence::FailsReads));
            verdict.partitions_in_doubt += usize::from(checked.is_in_doubt);
        }
        verdict
    }

    fn worst_faults(&self) -> (Vec<Problem>, usize) {
        let mut alarms: Vec<_> = self.all().flat_map(Checked::alarms).collect();
        alarms.sort_by_key(|problem| std::cmp::Reverse((problem.consequence, problem.severity)));
        let worst = alarms
            .iter()
            .take(MOST_FAULTS)
            .map(|problem| (*problem).clone());
        (worst.collect(), alarms.len().saturating_sub(MOST_FAULTS))
    }
}

impl Verdict {
    /// Counts the offsets that these problems of one partition drop.
    fn add_dropped<'a>(&mut self, problems: impl Iterator<Item = &'a Problem>) {
        let (fetched, lost): (Vec<_>, Vec<_>) =
            problems.partition(|problem| problem.consequence == Some(Consequence::SelfHeals));
        let lost = covered(lost.into_iter());
        let fetched = covered(fetched.into_iter());
        self.offsets_lost = self.offsets_lost.saturating_add(lost);
        self.offsets_fetched_again = self.offsets_fetched_again.saturating_add(fetched);
    }
}

/// How many offsets lie in at least one of the ranges that these problems lose.
fn covered<'a>(problems: impl Iterator<Item = &'a Problem>) -> u64 {
    let mut ranges: Vec<_> = problems.filter_map(|problem| problem.lost).collect();
    ranges.sort();
    let mut count = 0u64;
    let mut uncounted_from = Offset::MIN;
    for range in ranges {
        if let Some(rest) = OffsetRange::new(range.first.max(uncounted_from), range.last) {
            count = count.saturating_add(rest.count());
            uncounted_from = rest.last + 1;
        }
    }
    count
}
