//! One pass over a segment: its batches, and its indexes against them.

use std::ops::ControlFlow;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::epochs::EpochCheck;
use super::indexes::{IndexCheck, Indexes};
use super::{Checker, Observer, contents};
use crate::codec::Inflater;
use crate::error::{Error, Result};
use crate::format::names::{FileKind, FileName, OFFSETS_TOPIC, TRANSACTION_TOPIC};
use crate::internal_topics::InternalTopic;
use crate::log::file::LogFile;
use crate::log::partition::Partition;
use crate::log::scan::{Batch, Cursor, Depth, Entry, Scanner};
use crate::log::survey::Telling;
use crate::problem::{Kind, Problem};
use crate::rules::release::Release;
use crate::rules::transactions::Tracker;
use crate::rules::{MAX_SEGMENT_BYTES, loader};
use crate::types::{LeaderEpoch, Offset, OffsetRange, Position, Timestamp, any_path};

/// Noise can hold any number of problems. Beyond this many in a segment they are only counted.
const MOST_PROBLEMS: usize = 10_000;
/// With more problems than this, a repair does better to look at each batch again.
const MOST_PROBLEMS_BETWEEN_TRUSTED_RUNS: usize = 100;

/// Intact batches of one leader epoch that lie next to each other, with no problem between them.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Run {
    pub from: Position,
    /// Where its last batch starts.
    pub last_at: Position,
    pub to: Position,
    pub offsets: OffsetRange,
    pub epoch: LeaderEpoch,
}

impl Run {
    fn of(batch: &Batch, offsets: OffsetRange) -> Self {
        Self {
            from: batch.position,
            last_at: batch.position,
            to: batch.end(),
            offsets,
            epoch: batch.header.leader_epoch,
        }
    }
}

/// What the pass has seen of a partition, so that a repair need not read its intact parts again.
#[derive(Debug, Serialize, Deserialize)]
pub struct Sightings {
    /// For each segment.
    pub runs: Vec<Vec<Run>>,
    pub has_transactions: bool,
}

/// Empty batches that a repair wrote in place of lost ones.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Filler {
    pub position: Position,
    pub offsets: OffsetRange,
}

/// A `.log` and its indexes.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SegmentFacts {
    /// Its place among the partition's segments.
    pub number: usize,
    pub base: Offset,
    #[serde(with = "any_path")]
    pub log: PathBuf,
    pub size: u64,
    /// What is wrong in the `.log`, in its order.
    pub problems: Vec<Problem>,
    pub index_problems: Vec<Problem>,
    pub runs: Vec<Run>,
    /// The batches that are whole and out of order, and whose offsets do belong in this segment.
    pub displaced: Option<Run>,
    pub fillers: Vec<Filler>,
    pub largest_time: Timestamp,
    /// Whether the next start reads it again, and writes its indexes anew.
    pub is_recovered: bool,
}

impl SegmentFacts {
    /// The path of its `.log` or of one of its indexes.
    pub fn file(&self, kind: FileKind) -> PathBuf {
        let name = self.log.file_name().unwrap_or_default().to_string_lossy();
        self.log
            .with_file_name(FileName::parse(&name).sibling(kind))
    }

    /// The runs that a repair can copy without looking at each batch again. There are none where a
    /// run hides something: a problem inside a batch, a filler, or what lay beyond the limit of
    /// runs.
    pub fn trusted_runs(&self) -> Vec<Run> {
        let is_inside_a_run = |problem: &Problem| {
            let Some(position) = problem.position else {
                return false;
            };
            self.runs
                .iter()
                .any(|run| run.from < position && position < run.to)
        };
        if self.runs.len() >= MOST_PROBLEMS
            || self.size > MAX_SEGMENT_BYTES
            || !self.fillers.is_empty()
            || self.problems.len() >= MOST_PROBLEMS_BETWEEN_TRUSTED_RUNS
            || self.problems.iter().any(is_inside_a_run)
        {
            return Vec::new();
        }
        self.runs.clone()
    }

    /// The offsets from its first intact batch to its last.
    pub fn intact(&self) -> Option<OffsetRange> {
        OffsetRange::hull(
            self.runs.first().map(|run| run.offsets),
            self.runs.last().map(|run| run.offsets),
        )
    }

    /// The offset after its last intact batch, or its base if it has none.
    pub fn end(&self) -> Offset {
        self.intact().map_or(self.base, |intact| intact.last + 1)
    }

    /// Every problem of the segment and of its indexes.
    pub(super) fn found(&self) -> impl Iterator<Item = &Problem> {
        self.problems.iter().chain(&self.index_problems)
    }

    /// Whether neither the segment nor an index has a problem.
    pub(super) fn is_flawless(&self) -> bool {
        self.problems.is_empty() && self.index_problems.is_empty()
    }

    /// A note for each filler that consumers can still meet.
    pub(super) fn accepted_losses(&self, partition: &Partition) -> Vec<Problem> {
        let mut notes = Vec::new();
        for Filler { position, offsets } in self.fillers.iter().copied() {
            if offsets.last >= partition.log_start() {
                let note = Problem::new(Kind::LossAccepted { offsets }, &self.log);
                notes.push(note.at(position).covering(offsets));
            }
        }
        notes
    }
}

/// A segment's facts, and what only the play of the load needs.
pub(super) struct ScannedSegment {
    pub facts: SegmentFacts,
    /// The segment as a starting broker finds it.
    pub found: loader::Segment,
    /// Whether a producer wrote a plain batch within its own transaction, which makes a replay
    /// throw.
    pub breaks_transaction: bool,
}

/// What carries over from one segment to the next.
pub(super) struct Continuity {
    pub transactions: Tracker,
    pub has_transactions: bool,
    pub epochs: EpochCheck,
    pub errors: Vec<Error>,
}

/// Builds a segment's facts from its entries.
struct Collector {
    facts: SegmentFacts,
    /// The last offset before the first damage, if the index shows that the batches up to there are
    /// the log's own. A later batch that states such an offset again is a copy, or another
    /// partition's.
    own_until: Option<Offset>,
    /// Whether the next batch starts a new run, wherever it lies.
    is_interrupted: bool,
}

impl Collector {
    fn add_problem(&mut self, problem: Problem) {
        match self.facts.problems.get_mut(MOST_PROBLEMS - 1) {
            Some(last) => last.more += 1,
            None => self.facts.problems.push(problem),
        }
    }

    #[inline(always)]
    fn add_batch(&mut self, log: &LogFile, batch: &Batch) {
        if batch.header.is_filler() {
            self.add_filler(*batch);
        }
        match self.facts.runs.last_mut() {
            Some(run) if !self.is_interrupted && run.epoch == batch.header.leader_epoch => {
                run.last_at = batch.position;
                run.to = batch.end();
                run.offsets.last = batch.header.last_offset();
            }
            _ => self.start_run(log, *batch),
        }
    }

    #[cold]
    fn add_filler(&mut self, batch: Batch) {
        let offsets = batch.header.offsets();
        let fillers = &mut self.facts.fillers;
        let is_full = fillers.len() >= MOST_PROBLEMS;
        match fillers.last_mut() {
            Some(last) if is_full || last.offsets.last + 1 == offsets.first => {
                last.offsets.last = offsets.last;
            }
            _ => fillers.push(Filler {
                position: batch.position,
                offsets,
            }),
        }
    }

    #[cold]
    fn start_run(&mut self, log: &LogFile, batch: Batch) {
        let last = batch.header.last_offset();
        let is_full = self.facts.runs.len() >= MOST_PROBLEMS;
        self.is_interrupted = false;
        match self.facts.runs.last_mut() {
            Some(run) if is_full => {
                run.to = batch.end();
                run.offsets.last = last;
            }
            _ => {
                let first = log.first_offset(&batch).unwrap_or(batch.header.base_offset);
                self.facts
                    .runs
                    .push(Run::of(&batch, OffsetRange { first, last }));
            }
        }
    }

    #[cold]
    fn add_skipped(&mut self, log: &LogFile, entry: &Entry, indexes: &IndexCheck) {
        if self.facts.problems.is_empty() && indexes.has_vouched() {
            self.own_until = self.facts.intact().map(|intact| intact.last);
        }
        if let Some(skipped) = entry.skipped() {
            self.add_problem(skipped.problem(log));
        }
        self.is_interrupted = true;
        if let Some(batch) = entry.batch()
            && log.bounds.judge(&batch.header, None).is_none()
            && !self.is_repeat(log, batch)
        {
            let offsets = batch.header.offsets();
            let run = self.facts.displaced.get_or_insert(Run::of(batch, offsets));
            run.to = batch.end();
            run.offsets.first = run.offsets.first.min(offsets.first);
            run.offsets.last = run.offsets.last.max(offsets.last);
        }
    }

    /// Whether the log already has a batch for these offsets.
    fn is_repeat(&self, log: &LogFile, batch: &Batch) -> bool {
        let is_last_again =
            |run: &Run| log.peek_header(run.last_at).ok() == Some(Some(batch.header));
        Some(batch.header.base_offset) <= self.own_until
            || self.facts.runs.last().is_some_and(is_last_again)
    }
}

/// The internal topic whose every record a coordinator must be able to parse before it serves
/// anyone.
pub(super) fn loaded_by_coordinator(partition: &Partition) -> Option<InternalTopic> {
    match partition.topic()? {
        topic @ (OFFSETS_TOPIC | TRANSACTION_TOPIC) => InternalTopic::named(topic),
        _ => None,
    }
}

/// Reads a segment once, and gathers its facts.
pub(super) fn scan(
    checker: &Checker,
    partition: &Partition,
    number: usize,
    release: Release,
    carried: &mut Continuity,
    observer: &mut impl Observer,
) -> Result<ScannedSegment> {
    let files = Indexes::open(partition, number)?;
    let log = &partition.open(number, checker.reading)?;
    let size = log.end().0;
    let found = files.as_found(partition, number, log.end(), release)?;
    let is_unflushed = partition.is_unflushed(number);
    let lacks_indexes = partition.is_loaded() && !found.sanity_check().unwrap_or(true);
    let mut collector = Collector {
        facts: SegmentFacts {
            number,
            base: partition.segments[number].base,
            log: log.path().into(),
            size,
            is_recovered: is_unflushed || lacks_indexes,
            ..SegmentFacts::default()
        },
        own_until: None,
        is_interrupted: false,
    };
    if size > MAX_SEGMENT_BYTES {
        collector.add_problem(Problem::new(
            Kind::SegmentTooLarge { bytes: size },
            log.path(),
        ));
    }
    let mut indexes = IndexCheck::new(partition, number, &files)?;
    let mut breaks_transaction = false;
    let trusts_epochs = !is_unflushed && !partition.may_be_unfinished(number);
    let topic = partition.topic().and_then(InternalTopic::named);
    let is_deep = checker.deep || loaded_by_coordinator(partition).is_some();
    let examine = |batch: &Batch, scanner: &mut Scanner, inflater: &mut Inflater| {
        if is_deep {
            contents::check(batch, topic, scanner, inflater)
        } else {
            Ok(None)
        }
    };
    let telling = if is_deep {
        Telling::Whole
    } else {
        Telling::Abridged
    };
    log.survey_with(
        Cursor::default(),
        Depth::Checksums,
        telling,
        examine,
        #[inline(always)]
        |seen| {
            let ended = seen.track(&mut carried.transactions);
            indexes.see(seen, ended.as_ref())?;
            observer.see(log, &seen.entry);
            if let Entry::Sound(batch) = &seen.entry {
                collector.add_batch(log, batch);
                breaks_transaction |= carried.transactions.is_broken_by(&batch.header);
                carried.has_transactions |= batch.header.is_transactional();
                carried.epochs.see(log, batch, trusts_epochs);
            } else {
                collector.add_skipped(log, &seen.entry, &indexes);
            }
            match seen.detail.take().map(|found| *found) {
                Some(Ok(problem)) => collector.add_problem(problem),
                Some(Err(error)) => carried.errors.push(error),
                None => {}
            }
            Ok(ControlFlow::Continue(()))
        },
    )?;
    let mut facts = collector.facts;
    facts.runs.shrink_to_fit();
    facts.problems.shrink_to_fit();
    facts.largest_time = indexes.largest_time();
    facts.index_problems = files.for_broker(partition, number, size, indexes.finish()?);
    Ok(ScannedSegment {
        facts,
        found,
        breaks_transaction,
    })
}
