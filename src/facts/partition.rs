//! All that can be told of one partition from its own directory, its checkpoints and its settings.

use std::collections::BTreeSet;

use super::epochs::EpochCheck;
use super::segment::{Continuity, Facts};
use super::{Checked, Checker, files, start};
use crate::error::Error;
use crate::facts::Sightings;
use crate::format::names::{Checkpoint, FileKind};
use crate::log::partition::{Partition, Scope};
use crate::problem::{Consequence, Kind, Problem, Severity};
use crate::rules::gaps::Compaction;
use crate::rules::transactions::Tracker;
use crate::types::OffsetRange;

/// How often a partition that a broker is changing is read, before a problem that stays is believed.
const READINGS_OF_A_LIVE_PARTITION: usize = 4;

impl Checked {
    fn is_settled(&self) -> bool {
        self.problems
            .iter()
            .all(|problem| problem.severity == Severity::Note)
            && !self.errors.iter().any(Error::is_change)
    }

    /// Keeps the alarms that an earlier reading gave too, or that it was cut short before giving.
    fn confirm_by(&mut self, earlier: &Self) {
        let known: BTreeSet<_> = earlier
            .problems
            .iter()
            .map(|found| (found.code(), &found.file, found.position))
            .collect();
        self.problems.retain(|found| {
            let was_unread = earlier
                .errors
                .iter()
                .any(|error| error.path() == Some(&found.file));
            found.severity == Severity::Note
                || was_unread
                || known.contains(&(found.code(), &found.file, found.position))
        });
    }
}

impl Checker<'_> {
    /// A running broker changes many files one after another, so a look between two of its steps can
    /// find anything. An alarm from its directory counts only if it comes every time. Where no broker
    /// holds the lock, a file that changes is a failure.
    pub(super) fn partition(&self, partition: &Partition) -> Checked {
        let mut checked = self.read_partition(partition);
        if !partition.is_live() {
            return checked;
        }
        for _ in 1..READINGS_OF_A_LIVE_PARTITION {
            if checked.is_settled() {
                break;
            }
            let mut again = match partition.read_again(self.reading) {
                Err(error) if error.is_change() => return Checked::default(),
                Err(_) => break,
                Ok(now) => self.read_partition(&now),
            };
            again.confirm_by(&checked);
            let is_steady = again.problems == checked.problems && again.errors.is_empty();
            checked = again;
            if is_steady {
                break;
            }
        }
        // What retention or the cleaner took away in the meantime is no longer the broker's data.
        checked.errors.retain(|error| !error.is_change());
        checked
    }

    fn read_partition(&self, partition: &Partition) -> Checked {
        let mut checked = Checked::default();
        if partition.is_kraft_snapshot() {
            checked.segments = 1;
            files::snapshot(&partition.label(), true, self.reading, &mut checked);
            return checked;
        }
        let epochs = files::check(partition, self.reading, &mut checked);
        let first = partition.segments.get(partition.selected().start);
        let producers = first
            .and_then(|first| partition.producers_at(first.base))
            .unwrap_or_default();
        let mut carried = Continuity {
            transactions: Tracker::from_snapshot(&producers),
            has_transactions: producers
                .iter()
                .any(|state| state.transaction_first_offset.is_some()),
            epochs: EpochCheck::new(epochs, partition.log_start()),
            errors: Vec::new(),
        };
        let mut segments: Vec<Facts> = Vec::new();
        let mut follows_skipped = false;
        for number in partition.selected() {
            if self.is_unchanged(partition, number) {
                (checked.skipped_segments, follows_skipped) = (checked.skipped_segments + 1, true);
                carried.transactions = Tracker::default();
                continue;
            }
            if std::mem::take(&mut follows_skipped) {
                let producers = partition.producers_at(partition.segments[number].base);
                carried.transactions = Tracker::from_snapshot(&producers.unwrap_or_default());
            }
            match self.segment(partition, number, &mut carried) {
                Ok(facts) => segments.push(facts),
                Err(error) => {
                    // A marker may lie in the segment that could not be read.
                    carried.transactions = Tracker::default();
                    carried.errors.push(error);
                }
            }
        }
        checked.errors.append(&mut carried.errors);
        checked.segments = segments.len();
        checked.bytes += segments.iter().map(|facts| facts.size).sum::<u64>();
        let sound = segments
            .iter()
            .fold(None, |all, facts| OffsetRange::hull(all, facts.sound()));
        checked.readable = sound
            .and_then(|sound| OffsetRange::new(sound.first.max(partition.log_start()), sound.last));

        checked.last_epoch = carried.epochs.last();
        checked.open_transactions = carried.transactions.open().copied().collect();
        let harmless = [
            self.gap_of_cleaner(partition, &segments),
            carried.epochs.finish(),
        ]
        .into_iter()
        .flatten();
        let harmless = harmless.chain(checkpoints_ahead(partition, &segments));
        checked
            .problems
            .extend(harmless.map(|problem| problem.causing(Consequence::None)));
        checked.problems.extend(
            partition
                .missing_log()
                .map(|problem| problem.causing(Consequence::FailsReads)),
        );
        let runs = segments.iter().map(Facts::trusted_runs).collect();
        start::foretell(partition, segments, self, &mut checked);
        if checked.alarms().next().is_some() {
            checked.sightings = Some(
                Sightings {
                    runs,
                    has_transactions: carried.has_transactions,
                }
                .into(),
            );
        }
        super::coordinators::name_the_stranded(partition, self.reading, &mut checked);
        checked
    }

    /// Whether the segment and its indexes are all older than `--since`.
    fn is_unchanged(&self, partition: &Partition, number: usize) -> bool {
        self.selection.since.is_some_and(|since| {
            let is_old = |kind| {
                partition
                    .store
                    .stat(&partition.path(number, kind))
                    .map(|stat| stat.modified_at() < since)
            };

            is_old(FileKind::Log).unwrap_or(false)
                && FileKind::INDEXES
                    .into_iter()
                    .all(|kind| is_old(kind).unwrap_or(true))
        })
    }

    /// One note for the gaps that compaction has left between segments, for one who wonders at the names.
    fn gap_of_cleaner(&self, partition: &Partition, segments: &[Facts]) -> Option<Problem> {
        let mut gaps = segments
            .iter()
            .filter(|facts| facts.problems.is_empty())
            .filter_map(|facts| {
                let next = partition.segments.get(facts.number + 1)?;
                OffsetRange::until(facts.end(partition).max(partition.log_start()), next.base)
            });
        let first = gaps
            .next()
            .filter(|_| partition.compaction(self.reading) == Compaction::Compacted)?;
        Some(Problem {
            more: gaps.count() as u64,
            ..Problem::new(Kind::OffsetsCompacted, &partition.label()).covering(first)
        })
    }
}

/// A checkpoint beyond the log's end that the other one refutes. No record is missing then.
fn checkpoints_ahead(partition: &Partition, segments: &[Facts]) -> Option<Problem> {
    let last = segments
        .last()
        .filter(|last| partition.scope == Scope::Whole && partition.is_active(last.number))?;
    let (end, log_dir) = (
        last.end(partition),
        partition.context().filter(|_| !partition.is_live())?,
    );
    let mut ahead = [Checkpoint::HighWatermark, Checkpoint::RecoveryPoint]
        .into_iter()
        .filter_map(|kind| {
            let stated = partition.checkpoint(kind).filter(|stated| *stated > end)?;
            Some(Problem::new(
                Kind::CheckpointAhead { stated, end },
                &log_dir.path.join(kind.file_name()),
            ))
        });
    ahead
        .next()
        .filter(|_| partition.witnesses().reached_beyond(end).is_none())
}
