//! Kafka's two-level lookup, by offset or by time, with its steps kept for showing.

use std::ops::ControlFlow;
use std::path::PathBuf;

use serde::Serialize;

use super::kept::KeptRecord;
use crate::error::Result;
use crate::format::index::{OffsetEntry, TimeEntry};
use crate::format::names::FileKind;
use crate::format::payload::Payload;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::outcomes::Outcome;
use crate::log::partition::Partition;
use crate::log::scan::{Batch, Depth, Entry, Scanner};
use crate::log::seek::{Entrance, Extent};
use crate::problem::{Kind, Problem, Severity};
use crate::rules::transactions::Tracker;
use crate::types::{Offset, OffsetRange, Position, Timestamp};

/// What is looked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Offset(Offset),
    Time(Timestamp),
    Earliest,
    Latest,
    MaxTime,
}

/// Why a consumer would not get just what was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Compacted,
    Damaged,
    BeforeLogStart,
    BeyondLogEnd,
    /// The answer is, or may be, in tiered storage that was not given.
    Remote,
    /// The offset belongs to a segment that was not asked for.
    OutsideSegment,
    TransactionMarker,
    Aborted,
    AboveHighWatermark,
    /// It lies at or after the start of a transaction that is still open.
    OpenTransaction,
    /// Its time is later than its batch's header admits.
    HeaderTimeTooEarly,
    /// No record has just that time.
    LaterTime,
    NoRecordThatLate,
}

/// The record that was found, and where it lies.
#[derive(Clone, Debug)]
pub struct Hit {
    pub offset: Offset,
    pub timestamp: Timestamp,
    pub file: PathBuf,
    pub batch: Batch,
    pub record: KeptRecord,
}

/// What was found in one partition, and how.
#[derive(Debug)]
pub struct Answer {
    pub target: Target,
    pub extent: Extent,
    pub offset: Option<Offset>,
    /// The record at `offset`. `earliest` and `latest` need none.
    pub hit: Option<Hit>,
    pub exact: bool,
    /// The most telling first.
    pub reasons: Vec<Reason>,
    /// The last segment that was entered, and the entries used there.
    pub segment: Option<PathBuf>,
    pub time_entry: Option<TimeEntry>,
    pub offset_entry: Option<OffsetEntry>,
    pub scanned_bytes: u64,
    pub problems: Vec<Result<Problem>>,
}

struct Search<'a> {
    partition: &'a Partition,
    reading: &'a Reading,
    use_indexes: bool,
    answer: Answer,
}

/// Finds the target in one partition. Damage on the way is among the answer's problems.
pub fn lookup(
    partition: &Partition,
    target: Target,
    use_indexes: bool,
    reading: &Reading,
) -> Result<Answer> {
    let partition = if use_indexes {
        partition
    } else {
        &partition.without_indexes()
    };
    let extent = partition.extent(reading)?;
    let answer = Answer {
        target,
        extent,
        offset: None,
        hit: None,
        exact: false,
        reasons: Vec::new(),
        segment: None,
        time_entry: None,
        offset_entry: None,
        scanned_bytes: 0,
        problems: Vec::from_iter(partition.missing_log().map(Ok)),
    };
    let mut search = Search {
        partition,
        reading,
        use_indexes,
        answer,
    };
    match target {
        Target::Earliest => {
            return Ok(Answer {
                offset: Some(extent.start),
                exact: true,
                ..search.answer
            });
        }
        Target::Latest => {
            return Ok(Answer {
                offset: Some(extent.high_watermark),
                exact: true,
                ..search.answer
            });
        }
        Target::Offset(offset) => search.by_offset(offset)?,
        Target::Time(time) => search.by_time(time)?,
        Target::MaxTime => search.by_largest_time()?,
    }
    search.allow_for_remote();
    search.explain_hit()?;
    Ok(Answer {
        offset: search.answer.hit.as_ref().map(|hit| hit.offset),
        ..search.answer
    })
}

impl Search<'_> {
    fn by_offset(&mut self, offset: Offset) -> Result<()> {
        let Extent { start, end, .. } = self.answer.extent;
        let is_damaged = |answer: &Answer| {
            answer.problems.iter().flatten().any(|found| {
                found.severity == Severity::Error
                    && found.offsets().is_some_and(|lost| lost.contains(offset))
            })
        };
        self.find(offset.max(start), None)?;
        self.answer.exact = self
            .answer
            .hit
            .as_ref()
            .is_some_and(|hit| hit.offset == offset);
        if self.answer.exact {
            return Ok(());
        }
        let segment = self.partition.segment_of(offset);
        let reason = if is_damaged(&self.answer) {
            Reason::Damaged
        } else if offset < start {
            Reason::BeforeLogStart
        } else if offset >= end {
            Reason::BeyondLogEnd
        } else if !self.partition.selected().contains(&segment) {
            Reason::OutsideSegment
        } else {
            Reason::Compacted
        };
        self.answer.reasons.push(reason);
        Ok(())
    }

    /// A time that is not later than the first local record may well belong to a remote one.
    fn allow_for_remote(&mut self) {
        let Some(remote) = self.partition.offsets_out_of_reach() else {
            return;
        };
        let answer = &mut self.answer;
        let may_be_remote = match (answer.target, &answer.hit) {
            (Target::Offset(offset), _) => offset <= remote.last,
            (Target::Time(_), Some(hit)) => hit.offset <= remote.last + 1,
            _ => answer.extent.end <= remote.last + 1,
        };
        if may_be_remote {
            answer
                .reasons
                .retain(|reason| ![Reason::Compacted, Reason::NoRecordThatLate].contains(reason));
            answer.reasons.insert(0, Reason::Remote);
            answer.exact = false;
        }
    }

    fn by_time(&mut self, time: Timestamp) -> Result<()> {
        self.find(self.answer.extent.start, Some(time))?;
        let found = self.answer.hit.as_ref().map(|hit| hit.timestamp);
        self.answer.exact = found == Some(time);
        if found.is_none() {
            self.answer.reasons.push(Reason::NoRecordThatLate);
        } else if !self.answer.exact {
            self.answer.reasons.push(Reason::LaterTime);
        }
        Ok(())
    }

    /// Like the broker, counts records below the log's start too.
    fn by_largest_time(&mut self) -> Result<()> {
        let mut largest = Timestamp::NONE;
        for number in self.partition.selected() {
            if self.use_indexes
                && self.partition.segments[number].is_remote()
                && let Some(known) = self.partition.known_largest_time(number)
            {
                largest = largest.max(known);
                continue;
            }
            let log = self.partition.open_bare(number, self.reading)?;
            let entrance = self.enter(number, &log, Offset::MIN, Some(Timestamp(i64::MAX)))?;
            // If the index's largest time is that of an emptied batch, it says nothing of the rest.
            let mut is_emptied = false;
            log.survey(entrance.cursor, Depth::Headers, |seen| {
                match &seen.entry {
                    Entry::Sound(Batch { header, .. }) if header.count > 0 => {
                        largest = largest.max(header.max_timestamp)
                    }
                    Entry::Sound(Batch { header, .. }) => {
                        is_emptied |= header.max_timestamp > largest
                    }
                    _ => {}
                }
                Ok(ControlFlow::Continue(()))
            })?;
            if is_emptied && entrance.time_entry.is_some() {
                return self.by_largest_time_without_indexes();
            }
        }
        self.answer.problems.clear();
        if largest.0 >= 0 {
            self.find(Offset::MIN, Some(largest))?;
        }
        self.answer.exact = self.answer.hit.is_some();
        match &self.answer.hit {
            None => self.answer.reasons.push(Reason::NoRecordThatLate),
            Some(hit) if hit.offset < self.answer.extent.start => {
                self.answer.reasons.push(Reason::BeforeLogStart);
            }
            Some(_) => {}
        }
        Ok(())
    }

    fn by_largest_time_without_indexes(&mut self) -> Result<()> {
        self.answer = lookup(self.partition, Target::MaxTime, false, self.reading)?;
        Ok(())
    }

    fn enter(
        &mut self,
        number: usize,
        log: &LogFile,
        from: Offset,
        time: Option<Timestamp>,
    ) -> Result<Entrance> {
        let mut entrance = match time {
            _ if !self.use_indexes => Entrance::default(),
            Some(time) => self.partition.enter_at_time(number, log, time, from)?,
            None => self.partition.enter_at_offset(number, log, from)?,
        };
        self.answer.problems.extend(entrance.problem.take().map(Ok));
        Ok(entrance)
    }

    /// The first record from `from` on that is not earlier than `time`. A broker gives up after
    /// one segment; this goes on.
    fn find(&mut self, from: Offset, time: Option<Timestamp>) -> Result<()> {
        let selected = self.partition.selected();
        for number in self.partition.segment_of(from).max(selected.start)..selected.end {
            let is_earlier = |time| {
                self.partition
                    .known_largest_time(number)
                    .is_some_and(|largest| largest < time)
            };
            if self.use_indexes
                && time.is_some_and(is_earlier)
                && !self.partition.precedes_hole(number)
            {
                continue;
            }
            let log = self.partition.open(number, self.reading)?;
            let entrance = self.enter(number, &log, from, time)?;
            let mut reached = Position::START;
            log.scan(entrance.cursor, Depth::Headers, |scanner| {
                while self.answer.hit.is_none()
                    && let Some(entry) = scanner.next_entry()?
                {
                    let rest = OffsetRange {
                        first: from,
                        last: Offset::MAX,
                    };
                    self.answer
                        .problems
                        .extend(entry.problem(&log, rest).map(Ok));
                    let Entry::Sound(batch) = entry else { continue };
                    reached = batch.end();
                    if batch.header.last_offset() >= from
                        && time.is_none_or(|time| batch.header.max_timestamp >= time)
                    {
                        self.search_batch(scanner, batch, from, time)?;
                    }
                }
                Ok(())
            })?;
            self.answer.scanned_bytes += reached - entrance.cursor.position;
            self.answer.segment = Some(self.partition.path(number, FileKind::Log));
            self.answer.time_entry = entrance.time_entry;
            self.answer.offset_entry = entrance.offset_entry;
            if self.answer.hit.is_some() {
                break;
            }
        }
        Ok(())
    }

    fn search_batch(
        &mut self,
        scanner: &mut Scanner,
        batch: Batch,
        from: Offset,
        time: Option<Timestamp>,
    ) -> Result<()> {
        let log = scanner.log;
        let mut inflater = self.reading.inflater();
        if !scanner.crc_matches(&batch)? {
            let problem = batch.problem(
                log,
                Kind::CrcMismatch {
                    bytes: batch.header.size(),
                },
            );
            self.answer.problems.push(Ok(problem));
            return Ok(());
        }
        let payload = match Payload::open(&batch.header, scanner.bytes(&batch)?, &mut inflater) {
            Ok(payload) => payload,
            Err(error) => {
                return batch
                    .uninflatable(log, error)
                    .map(|problem| self.answer.problems.push(Ok(problem)));
            }
        };
        for record in payload.records() {
            match record {
                Ok(record)
                    if record.offset >= from
                        && time.is_none_or(|time| record.timestamp >= time) =>
                {
                    self.answer.hit = Some(Hit {
                        offset: record.offset,
                        timestamp: record.timestamp,
                        file: log.path().into(),
                        batch,
                        record: KeptRecord::from(&record),
                    });
                    break;
                }
                Ok(_) => {}
                Err(cause) => self.answer.problems.push(Ok(batch.undecodable(log, cause))),
            }
        }
        Ok(())
    }

    /// The log's tail is read for open transactions only where there is a sign of one, so that
    /// other lookups stay cheap.
    fn is_unstable(&self, offset: Offset, is_transactional: bool) -> Result<bool> {
        let newest = self
            .partition
            .snapshots
            .last()
            .and_then(|newest| self.partition.producers_if_readable(*newest));
        if !is_transactional
            && newest
                .iter()
                .flatten()
                .all(|producer| producer.transaction_first_offset.is_none())
        {
            return Ok(false);
        }
        let open = self
            .partition
            .open_transactions(self.answer.extent.high_watermark, self.reading)?;
        Ok(open
            .first_unstable_offset()
            .is_some_and(|first| first <= offset))
    }

    /// Says what keeps the record that was found from a consumer.
    fn explain_hit(&mut self) -> Result<()> {
        let Some(Hit {
            offset,
            timestamp,
            batch: Batch { header, .. },
            ..
        }) = self.answer.hit
        else {
            return Ok(());
        };
        let mut reasons = Vec::new();
        if header.is_control() {
            reasons.push(Reason::TransactionMarker);
        } else if header.is_transactional() {
            let outcomes =
                self.partition
                    .outcomes(header.offsets(), &Tracker::default(), self.reading)?;
            if outcomes.of(&header) == Outcome::Aborted {
                reasons.push(Reason::Aborted);
            }
        }
        if offset >= self.answer.extent.high_watermark {
            reasons.push(Reason::AboveHighWatermark);
        }
        if self.is_unstable(offset, header.is_transactional())? {
            reasons.push(Reason::OpenTransaction);
        }
        if header.hides_time(timestamp) {
            reasons.push(Reason::HeaderTimeTooEarly);
        }
        reasons.retain(|reason| !self.answer.reasons.contains(reason));
        // That no record has just the time asked for is the least of it.
        let place = self
            .answer
            .reasons
            .iter()
            .take_while(|reason| **reason != Reason::LaterTime)
            .count();
        self.answer.reasons.splice(place..place, reasons);
        Ok(())
    }
}
