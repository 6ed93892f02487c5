//! One pass over a segment: its batches, and its indexes against them. What the result means for
//! the broker is decided later, with the whole partition in view.

use std::ops::ControlFlow;

use super::epochs::EpochCheck;
use super::indexes::{IndexCheck, Indexes};
use super::{Checker, contents, start};
use crate::codec::Inflater;
use crate::error::{Error, Result};
use crate::internal_topics::InternalTopic;
use crate::log::file::LogFile;
use crate::log::partition::Partition;
use crate::log::scan::{Batch, Cursor, Depth, Entry, Scanner};
use crate::log::survey::Telling;
use crate::problem::{Kind, Problem};
use crate::rules::transactions::Tracker;
use crate::rules::{MAX_SEGMENT_BYTES, loader};
use crate::types::{LeaderEpoch, Offset, OffsetRange, Position, Timestamp};

/// Noise can hold any number of problems. Beyond this many in a segment they are only counted.
const MOST_PROBLEMS: usize = 10_000;

/// Sound batches of one leader epoch that lie next to each other, with no problem between them.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub from: Position,
    /// Where its last batch starts.
    pub last_at: Position,
    pub to: Position,
    pub offsets: OffsetRange,
    epoch: LeaderEpoch,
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

#[derive(Debug)]
pub(super) struct Facts {
    pub number: usize,
    pub size: u64,
    /// What is wrong in the `.log`, in its order.
    pub problems: Vec<Problem>,
    pub index_problems: Vec<Problem>,
    pub runs: Vec<Run>,
    /// The batches that are whole and out of order, and whose offsets do belong in this segment.
    pub displaced: Option<Run>,
    /// The last offset before the first damage, if the index shows that the batches up to there are the
    /// log's own. A later batch that states such an offset again is a copy, or another partition's.
    own_until: Option<Offset>,
    pub largest_time: Timestamp,
    /// Whether the next batch starts a new run, wherever it lies.
    is_interrupted: bool,
    /// Whether a producer wrote a plain batch within its own transaction, which makes a replay throw.
    pub breaks_transaction: bool,
    /// The segment as a starting broker finds it.
    pub found: loader::Segment,
}

impl Facts {
    /// The runs that a repair can copy without looking at each batch again. A problem inside a batch
    /// lies within a run, and beyond the limit runs are merged over their problems.
    pub fn trusted_runs(&self) -> Vec<Run> {
        let is_inside = |problem: &Problem| {
            self.runs
                .iter()
                .any(|run| (Some(run.from + 1)..Some(run.to)).contains(&problem.position))
        };
        let is_exact = self.runs.len() < MOST_PROBLEMS && self.size <= MAX_SEGMENT_BYTES;
        if is_exact && self.problems.len() < 100 && !self.problems.iter().any(is_inside) {
            self.runs.clone()
        } else {
            Vec::new()
        }
    }

    /// The offsets from its first sound batch to its last.
    pub fn sound(&self) -> Option<OffsetRange> {
        OffsetRange::hull(
            self.runs.first().map(|run| run.offsets),
            self.runs.last().map(|run| run.offsets),
        )
    }

    /// The offset after its last sound batch, or its base if it has none.
    pub fn end(&self, partition: &Partition) -> Offset {
        self.sound()
            .map_or(partition.segments[self.number].base, |sound| sound.last + 1)
    }

    fn add_problem(&mut self, problem: Problem) {
        match self.problems.get_mut(MOST_PROBLEMS - 1) {
            Some(last) => last.more += 1,
            None => self.problems.push(problem),
        }
    }

    #[inline(always)]
    fn add_batch(&mut self, log: &LogFile, batch: &Batch) {
        match self.runs.last_mut() {
            Some(run) if !self.is_interrupted && run.epoch == batch.header.leader_epoch => {
                (run.last_at, run.to, run.offsets.last) =
                    (batch.position, batch.end(), batch.header.last_offset());
            }
            _ => self.start_run(log, *batch),
        }
    }

    #[cold]
    fn add_skipped(&mut self, log: &LogFile, entry: &Entry, indexes: &IndexCheck) {
        if self.problems.is_empty() && indexes.has_vouched() {
            self.own_until = self.sound().map(|sound| sound.last);
        }
        entry
            .skipped()
            .into_iter()
            .for_each(|skipped| self.add_problem(skipped.problem(log)));
        self.is_interrupted = true;
        let is_repeat = |batch: &Batch| {
            Some(batch.header.base_offset) <= self.own_until
                || self.runs.last().is_some_and(|run| {
                    log.peek_header(run.last_at).ok() == Some(Some(batch.header))
                })
        };
        if let Some(batch) = entry
            .batch()
            .filter(|batch| log.bounds.judge(&batch.header, None).is_none() && !is_repeat(batch))
        {
            let run = self
                .displaced
                .get_or_insert(Run::of(batch, batch.header.offsets()));
            run.to = batch.end();
            run.offsets = OffsetRange::hull(Some(run.offsets), Some(batch.header.offsets()))
                .unwrap_or(run.offsets);
        }
    }

    #[cold]
    fn start_run(&mut self, log: &LogFile, batch: Batch) {
        let batch = &batch;
        let (last, has_room) = (batch.header.last_offset(), self.runs.len() < MOST_PROBLEMS);
        self.is_interrupted = false;
        match self.runs.last_mut() {
            Some(run) if !has_room => (run.to, run.offsets.last) = (batch.end(), last),
            _ => {
                let first = log.first_offset(batch).unwrap_or(batch.header.base_offset);
                self.runs.push(Run::of(batch, OffsetRange { first, last }));
            }
        }
    }
}

/// What carries over from one segment to the next.
pub(super) struct Continuity {
    pub transactions: Tracker,
    pub has_transactions: bool,
    pub epochs: EpochCheck,
    pub errors: Vec<Error>,
}

impl Checker<'_> {
    pub(super) fn segment(
        &self,
        partition: &Partition,
        number: usize,
        carried: &mut Continuity,
    ) -> Result<Facts> {
        let files = Indexes::open(partition, number)?;
        let log = &partition.open(number, self.reading)?;
        let (size, found) = (log.end().0, files.as_found(partition, number, log.end())?);
        let problems = Vec::from_iter(
            (size > MAX_SEGMENT_BYTES)
                .then(|| Problem::new(Kind::SegmentTooLarge { bytes: size }, log.path())),
        );
        let mut facts = Facts {
            number,
            size,
            problems,
            index_problems: Vec::new(),
            runs: Vec::new(),
            breaks_transaction: false,
            displaced: None,
            own_until: None,
            largest_time: Timestamp::NONE,
            is_interrupted: false,
            found,
        };
        let mut indexes = IndexCheck::new(partition, number, &files)?;
        let trusts_epochs =
            !start::is_unflushed(partition, number) && !partition.may_be_unfinished(number);
        let topic = partition.topic().and_then(InternalTopic::named);
        let is_deep = self.deep || super::coordinators::loaded_by_coordinator(partition).is_some();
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
                if let Entry::Sound(batch) = &seen.entry {
                    facts.add_batch(log, batch);
                    facts.breaks_transaction |= carried.transactions.is_broken_by(&batch.header);
                    carried.has_transactions |= batch.header.is_transactional();
                    carried.epochs.see(log, batch, trusts_epochs);
                } else {
                    facts.add_skipped(log, &seen.entry, &indexes);
                }
                match seen.detail.take().map(|found| *found) {
                    Some(Ok(problem)) => facts.add_problem(problem),
                    Some(Err(error)) => carried.errors.push(error),
                    None => {}
                }
                Ok(ControlFlow::Continue(()))
            },
        )?;
        facts.largest_time = indexes.largest_time();
        facts.index_problems = files.for_broker(partition, number, size, indexes.finish()?);
        Ok(facts)
    }
}
