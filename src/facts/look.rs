//! One look at a partition's directory: each file once, and then the broker's load played over
//! them.

use serde::{Deserialize, Serialize};

use super::epochs::EpochCheck;
use super::files::FileFacts;
use super::load::{self, Rehearsal};
use super::segment::{self, Continuity, ScannedSegment, SegmentFacts};
use super::{Checker, Observer, failures};
use crate::error::Error;
use crate::format::names::{Checkpoint, FileKind};
use crate::log::Reading;
use crate::log::partition::{Partition, Scope};
use crate::problem::{Kind, Problem, Severity};
use crate::rules::gaps::Compaction;
use crate::rules::release::Release;
use crate::rules::transactions::{OpenTransaction, Tracker};
use crate::types::{LeaderEpoch, Offset, OffsetRange};

/// How much was read.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub segments: usize,
    /// The segments that were left out, because they have not changed.
    pub skipped_segments: usize,
    pub bytes: u64,
    /// The segments that the next start reads again.
    pub recovered_segments: usize,
    pub recovered_bytes: u64,
}

/// What a partition's directory held at one moment.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Look {
    pub totals: Totals,
    pub files: FileFacts,
    /// Empty if nothing was found, so that a large and healthy broker takes little memory.
    pub segments: Vec<SegmentFacts>,
    /// `None` unless all of the log was read, and a broker will load it.
    pub rehearsal: Option<Box<Rehearsal>>,
    /// What concerns the log as a whole: its epochs, its gaps, its end and its accepted losses.
    pub problems: Vec<Problem>,
    /// The offsets that a consumer can read of it.
    pub readable: Option<OffsetRange>,
    /// The epoch of the last batch, unless the epochs are in doubt.
    pub last_epoch: Option<LeaderEpoch>,
    pub has_transactions: bool,
    /// Needed only while the facts are gathered, to find those that hang.
    #[serde(skip)]
    pub open_transactions: Vec<OpenTransaction>,
    #[serde(with = "failures")]
    pub errors: Vec<Error>,
}

impl Look {
    pub(super) fn take(
        checker: &Checker,
        partition: &Partition,
        release: Release,
        observer: &mut impl Observer,
    ) -> Self {
        let mut look = Self::default();
        let (files, epochs) = FileFacts::read(partition, checker.reading, &mut look.errors);
        look.totals.bytes = files.bytes;
        look.files = files;
        if partition.is_kraft_snapshot() {
            look.totals.segments = 1;
            return look;
        }
        let first = partition.segments.get(partition.selected().start);
        let transactions = match first {
            Some(first) => transactions_at(partition, first.base),
            None => Tracker::default(),
        };
        let has_transactions = transactions.open().next().is_some();
        let mut carried = Continuity {
            has_transactions,
            transactions,
            epochs: EpochCheck::new(epochs, partition.log_start()),
            errors: Vec::new(),
        };
        let scanned = look.scan(checker, partition, release, &mut carried, observer);
        look.errors.append(&mut carried.errors);
        look.has_transactions = carried.has_transactions;
        look.open_transactions = carried.transactions.open().copied().collect();
        look.last_epoch = carried.epochs.last();
        look.count(partition, &scanned);

        look.problems
            .extend(gaps_of_cleaner(partition, &scanned, checker.reading));
        look.problems.extend(carried.epochs.finish());
        look.problems.extend(checkpoint_ahead(partition, &scanned));
        look.problems.extend(partition.missing_log());
        for segment in &scanned {
            look.problems
                .extend(segment.facts.accepted_losses(partition));
        }
        match load::rehearse(checker, partition, &scanned) {
            Ok(rehearsal) => look.rehearsal = rehearsal.map(Box::new),
            Err(error) => look.errors.push(error),
        }
        look.segments = scanned.into_iter().map(|segment| segment.facts).collect();
        look.files
            .find_last_leader(partition, &look.segments, checker.reading);
        if look.is_calm() && look.segments.iter().all(SegmentFacts::is_flawless) {
            look.segments = Vec::new();
        }
        look.segments.shrink_to_fit();
        look
    }

    fn scan(
        &mut self,
        checker: &Checker,
        partition: &Partition,
        release: Release,
        carried: &mut Continuity,
        observer: &mut impl Observer,
    ) -> Vec<ScannedSegment> {
        let mut scanned = Vec::with_capacity(partition.selected().len());
        let mut follows_skipped = false;
        for number in partition.selected() {
            if is_unchanged(checker, partition, number) {
                self.totals.skipped_segments += 1;
                follows_skipped = true;
                carried.transactions = Tracker::default();
                continue;
            }
            if follows_skipped {
                follows_skipped = false;
                carried.transactions = transactions_at(partition, partition.segments[number].base);
            }
            match segment::scan(checker, partition, number, release, carried, observer) {
                Ok(segment) => scanned.push(segment),
                Err(error) => {
                    // A marker may lie in the segment that could not be read.
                    carried.transactions = Tracker::default();
                    carried.errors.push(error);
                }
            }
        }
        scanned
    }

    fn count(&mut self, partition: &Partition, scanned: &[ScannedSegment]) {
        let mut intact = None;
        for ScannedSegment { facts, .. } in scanned {
            self.totals.segments += 1;
            self.totals.bytes += facts.size;
            if facts.is_recovered {
                self.totals.recovered_segments += 1;
                self.totals.recovered_bytes += facts.size;
            }
            intact = OffsetRange::hull(intact, facts.intact());
        }
        if let Some(intact) = intact {
            self.readable = OffsetRange::new(intact.first.max(partition.log_start()), intact.last);
        }
    }

    /// Every problem that it found.
    pub(super) fn found(&self) -> impl Iterator<Item = &Problem> {
        let in_segments = self.segments.iter().flat_map(SegmentFacts::found);
        self.files.found().chain(&self.problems).chain(in_segments)
    }

    /// Whether it found only what brokers leave in normal operation.
    pub(super) fn is_calm(&self) -> bool {
        self.found()
            .all(|problem| problem.severity == Severity::Note)
            && self.files.parse()
            && self
                .rehearsal
                .as_deref()
                .is_none_or(Rehearsal::is_uneventful)
            && !self.errors.iter().any(Error::is_change)
    }
}

/// The transactions that are open at a segment's base, by the producer snapshot there.
fn transactions_at(partition: &Partition, base: Offset) -> Tracker {
    Tracker::from_snapshot(&partition.producers_if_readable(base).unwrap_or_default())
}

/// Whether the segment and its indexes are all older than `--since`.
fn is_unchanged(checker: &Checker, partition: &Partition, number: usize) -> bool {
    let Some(since) = checker.selection.since else {
        return false;
    };
    let is_old = |kind| {
        let stat = partition.store.stat(&partition.path(number, kind));
        stat.map(|stat| stat.modified_at() < since)
    };
    is_old(FileKind::Log).unwrap_or(false)
        && FileKind::INDEXES
            .into_iter()
            .all(|kind| is_old(kind).unwrap_or(true))
}

/// One note for the gaps that compaction has left between segments, for one who wonders at the
/// names.
fn gaps_of_cleaner(
    partition: &Partition,
    scanned: &[ScannedSegment],
    reading: &Reading,
) -> Option<Problem> {
    let mut gaps = Vec::new();
    for ScannedSegment { facts, .. } in scanned {
        if facts.problems.is_empty()
            && let Some(next) = partition.segments.get(facts.number + 1)
        {
            gaps.extend(OffsetRange::until(
                facts.end().max(partition.log_start()),
                next.base,
            ));
        }
    }
    let first = *gaps.first()?;
    if partition.compaction(reading) != Compaction::Compacted {
        return None;
    }
    let problem = Problem::new(Kind::OffsetsCompacted, &partition.label()).covering(first);
    Some(Problem {
        more: gaps.len() as u64 - 1,
        ..problem
    })
}

/// A checkpoint beyond the log's end that the other one refutes. No record is missing then.
fn checkpoint_ahead(partition: &Partition, scanned: &[ScannedSegment]) -> Option<Problem> {
    let last = &scanned.last()?.facts;
    let log_dir = partition.context()?;
    if partition.scope != Scope::Whole || !partition.is_active(last.number) || partition.is_live() {
        return None;
    }
    let end = last.end();
    for kind in [Checkpoint::HighWatermark, Checkpoint::RecoveryPoint] {
        if let Some(stated) = partition.checkpoint(kind)
            && stated > end
            && partition.witnesses().reached_beyond(end).is_none()
        {
            let file = log_dir.path.join(kind.file_name());
            return Some(Problem::new(Kind::CheckpointAhead { stated, end }, &file));
        }
    }
    None
}
