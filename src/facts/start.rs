//! From what is wrong in a partition's segments to what the broker's next start does about it.
//!
//! `rules::loader` plays the start. This gives it the files, and then puts each thing that happened
//! down to the problem that caused it.

use std::collections::BTreeMap;

use super::retention::{self, Deleted};
use super::segment::Facts;
use super::{Checked, Checker};
use crate::error::{Error, Result};
use crate::format::batch::Header;
use crate::format::control::Marker;
use crate::format::index::OffsetEntry;
use crate::format::names::{Checkpoint, DirState, FileKind};
use crate::format::payload::Payload;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::index_file::IndexFile;
use crate::log::partition::{Partition, Scope};
use crate::problem::{Code, Consequence, Kind, Problem, Severity};
use crate::rules::indexing::DEFAULT_INTERVAL_BYTES;
use crate::rules::loader::{self, Contents, Files, Loaded, Removal, Segment, Spot, Start, Thrown};
use crate::rules::settings::TopicSettings;
use crate::types::{Offset, OffsetRange, Position, ProducerId};

/// What the broker knows of a partition before it opens it. The metadata log is recovered from its
/// start every time.
fn start_of(partition: &Partition, settings: &TopicSettings) -> Start {
    let log_dir = partition
        .log_dir
        .as_ref()
        .filter(|_| !partition.is_metadata_log());
    let checkpoint = |kind| {
        log_dir
            .zip(partition.topic_partition())
            .and_then(|(dir, name)| dir.offset(kind, name))
    };
    Start {
        stopped_cleanly: log_dir.is_some_and(|log_dir| log_dir.stopped_cleanly),
        recovery_point: checkpoint(Checkpoint::RecoveryPoint).unwrap_or_default(),
        log_start: checkpoint(Checkpoint::LogStart).unwrap_or_default(),
        is_deleted: partition
            .name
            .as_ref()
            .is_some_and(|name| name.state == DirState::Delete),
        is_tiered: settings.is_tiered == Some(true),
        // The verdict says so whenever settings are unknown.
        index_interval_bytes: settings
            .index_interval_bytes
            .unwrap_or(DEFAULT_INTERVAL_BYTES),
        index_bytes: settings.index_bytes,
    }
}

/// Whether the next start reads this segment again because it may not have been flushed.
pub(super) fn is_unflushed(partition: &Partition, number: usize) -> bool {
    let next_base = partition.segments.get(number + 1).map(|next| next.base);
    partition.log_dir.is_some()
        && partition.scope != Scope::Detached
        && loader::is_unflushed(next_base, &start_of(partition, &TopicSettings::default()))
}

/// A partition's files for the model. It keeps one segment open at a time.
struct OnDisk<'a> {
    partition: &'a Partition,
    facts: &'a [Facts],
    reading: &'a Reading,
    log: Option<(usize, LogFile<'a>)>,
    index: Option<(usize, IndexFile<OffsetEntry>)>,
}

impl<'a> OnDisk<'a> {
    fn log(&mut self, number: usize) -> Result<&LogFile<'a>> {
        let log = match self.log.take().filter(|(open, _)| *open == number) {
            Some(open) => open,
            None => (number, self.partition.open_bare(number, self.reading)?),
        };
        Ok(&self.log.insert(log).1)
    }
}

impl Files for OnDisk<'_> {
    fn log_bytes<'b>(
        &mut self,
        number: usize,
        at: Position,
        buffer: &'b mut [u8],
    ) -> Result<&'b [u8]> {
        self.log(number)?.source.peek(at, buffer)
    }

    fn crc_matches(&mut self, number: usize, at: Position, header: &Header) -> Result<bool> {
        // A walk from the file's start that gets into a run is in step with its batches, which were checked.
        let runs = &self.facts[number].runs;
        if runs
            .get(runs.partition_point(|run| run.to <= at))
            .is_some_and(|run| run.from <= at)
        {
            return Ok(true);
        }
        let batch = crate::log::scan::Batch {
            position: at,
            header: *header,
        };
        self.log(number)?.scan(
            Default::default(),
            crate::log::scan::Depth::Checksums,
            |scanner| scanner.crc_matches(&batch),
        )
    }

    fn contents(&mut self, number: usize, at: Position, header: &Header) -> Result<Contents> {
        let (mut inflater, len) = (
            self.reading.inflater(),
            (header.size() as usize).min(self.reading.inflate_limit_bytes),
        );
        let bytes = self.log(number)?.source.copy(at, len)?;
        let is_framed =
            header.has_possible_length() && header.codec().is_some() && header.count >= 0;
        let Some(Ok(payload)) = is_framed.then(|| Payload::open(header, &bytes, &mut inflater))
        else {
            return Ok(Contents::Unreadable);
        };
        // Java notices bytes after a batch's last record as it reads that record.
        let mut records = payload.records();
        Ok(
            match (
                records.next(),
                records
                    .next()
                    .filter(|_| header.count == 1 && !header.is_legacy()),
            ) {
                (None, _) => Contents::Empty,
                (Some(Ok(record)), None) if !header.is_control() => Contents::Record {
                    offset: record.offset,
                    marker: None,
                },
                (Some(Ok(record)), None) => {
                    Marker::of(&record).map_or(Contents::Unreadable, |marker| Contents::Record {
                        offset: record.offset,
                        marker,
                    })
                }
                _ => Contents::Unreadable,
            },
        )
    }

    fn offset_entry(&mut self, number: usize, slot: u64) -> Result<OffsetEntry> {
        let index = match self.index.take().filter(|(open, _)| *open == number) {
            Some(open) => open,
            None => {
                let changed = || Error::Changed {
                    path: self.partition.path(number, FileKind::OffsetIndex),
                };
                (
                    number,
                    self.partition
                        .index(number)?
                        .filter(|index| slot < index.slots())
                        .ok_or_else(changed)?,
                )
            }
        };
        self.index.insert(index).1.get(slot)
    }

    fn open_transactions(&mut self, snapshot: Offset) -> Option<BTreeMap<ProducerId, Offset>> {
        let states = self.partition.producers_at(snapshot)?.into_iter();
        Some(
            states
                .filter_map(|state| Some((state.producer_id, state.transaction_first_offset?)))
                .collect(),
        )
    }
}

/// Gives each problem of the segments its consequence, and moves them all to `checked`.
pub(super) fn foretell(
    partition: &Partition,
    segments: Vec<Facts>,
    checker: &Checker,
    checked: &mut Checked,
) {
    let is_loaded = partition.log_dir.is_some() && partition.scope != Scope::Detached;
    let is_recovered = |facts: &Facts| {
        is_unflushed(partition, facts.number)
            || (is_loaded && !facts.found.sanity_check().unwrap_or(true))
    };
    checked.rescan_bytes = segments
        .iter()
        .filter(|facts| is_recovered(facts))
        .map(|facts| facts.size)
        .sum();
    let mut blame = Blame {
        partition,
        recovered: segments.iter().map(is_recovered).collect(),
        segments,
        others: Vec::new(),
    };
    // The model needs every segment, and a log directory for the broker to start on.
    if is_loaded
        && partition.scope == Scope::Whole
        && blame.segments.len() == partition.segments.len()
    {
        let settings = partition.settings();
        let start = start_of(partition, &settings);
        let mut left: Vec<_> = blame
            .segments
            .iter()
            .map(|facts| facts.found.clone())
            .collect();
        if blame.may_stumble(&start) {
            let mut files = OnDisk {
                partition,
                facts: &blame.segments,
                reading: checker.reading,
                log: None,
                index: None,
            };
            let loaded = loader::load(&mut files, left, &partition.snapshots, start);
            left = loaded
                .segments
                .values()
                .filter(|_| loaded.thrown.is_none())
                .cloned()
                .collect();
            checked.errors.extend(blame.explain(loaded, &start).err());
        } else {
            let rebuilt = left
                .iter_mut()
                .zip(&blame.segments)
                .filter(|(_, facts)| blame.recovered[facts.number]);
            rebuilt.for_each(|(segment, facts)| segment.last_time = facts.largest_time);
        }
        if let Some(retention) = settings
            .retention()
            .filter(|_| partition.context().is_some())
        {
            blame.retention(retention::first_pass(
                partition,
                &left,
                &blame.segments,
                retention,
                checker.now,
            ));
        }
    }
    checked.problems.extend(blame.finish());
}

struct Blame<'a> {
    partition: &'a Partition,
    segments: Vec<Facts>,
    /// For each segment, whether the broker writes its indexes anew or deletes it.
    recovered: Vec<bool>,
    /// Problems that lie in no segment's files, or that only the start brings to light.
    others: Vec<Problem>,
}

impl Blame<'_> {
    /// Whether there is anything for the loader to trip over. Most partitions have nothing, and are
    /// spared a second walk over their headers.
    fn may_stumble(&self, start: &Start) -> bool {
        let end = self
            .segments
            .last()
            .map_or(Offset::MAX, |last| last.end(self.partition));
        let is_odd = |facts: &Facts| {
            // Recovery makes at most one entry for each interval of the log.
            let entries = facts.size / start.index_interval_bytes.max(1);
            let rebuilt = loader::Slots {
                offsets: entries,
                times: entries + 1,
            };
            let slots = if self.recovered[facts.number] {
                rebuilt
            } else {
                facts.found.slots
            };
            facts
                .problems
                .iter()
                .chain(&facts.index_problems)
                .any(|problem| start.stopped_cleanly || problem.severity > Severity::Note)
                || facts.breaks_transaction
                || facts.found.odd_abort.is_some()
                || start.index_bytes.is_some_and(|limit| slots.overfill(limit))
        };
        end < start.log_start || self.segments.iter().any(is_odd)
    }

    fn explain(&mut self, loaded: Loaded, start: &Start) -> Result<()> {
        for removal in &loaded.removals {
            match removal {
                Removal::Cut {
                    spot,
                    removed,
                    later,
                } => {
                    let lost = self.remove([removed].into_iter().chain(later));
                    let culprit = self.culprit(*spot);
                    *culprit = match lost {
                        Some(lost) => culprit.clone().losing(lost),
                        None => healed(culprit.clone()),
                    };
                }
                Removal::All { end, last, removed } => {
                    self.all_deleted(*end, *last, removed, start)
                }
            }
        }
        // A wrong offset in the last batch can carry the broker's end past a false log start, which then hides the whole log.
        let true_end = self
            .segments
            .last()
            .map(|last| last.end(self.partition))
            .filter(|end| *end < start.log_start);
        let is_carried = loaded.end.is_some_and(|(seen, _)| seen > start.log_start);
        if let Some((end, log_dir)) = true_end
            .zip(self.partition.log_dir.as_ref())
            .filter(|_| is_carried)
        {
            let kept = loaded.segments.values().fold(None, |all, kept| {
                OffsetRange::hull(all, self.offsets_in(kept))
            });
            let file = log_dir.path.join(Checkpoint::LogStart.file_name());
            let problem = Problem::new(
                Kind::LogStartBeyondEnd {
                    start: start.log_start,
                    end,
                },
                &file,
            );
            self.others.extend(kept.map(|kept| problem.losing(kept)));
        }
        if let Some((end, spot)) = loaded.end {
            // Sound batches beyond the place that the broker takes for the end are never served again.
            let kept = loaded.segments.values().fold(None, |all, kept| {
                OffsetRange::hull(all, self.offsets_in(kept))
            });
            if let Some(hidden) =
                kept.and_then(|kept| OffsetRange::new(end.max(kept.first), kept.last))
            {
                let culprit = self.culprit(spot);
                let first = if culprit.first_offset == Some(hidden.first) {
                    culprit.resume_offset
                } else {
                    None
                };
                let hidden = first
                    .and_then(|first| OffsetRange::new(first, hidden.last))
                    .unwrap_or(hidden);
                *culprit = culprit.clone().losing(hidden);
            }
        }
        let fatal = match loaded.thrown {
            None => return Ok(()),
            Some(Thrown::Unreadable(error)) => return Err(error),
            Some(
                Thrown::Corrupt(spot)
                | Thrown::OffsetFalls(spot)
                | Thrown::Overflow(spot)
                | Thrown::Other(spot),
            ) => self.culprit(spot),
            Some(Thrown::TooLarge(number)) => &mut self.segments[number].problems[0],
            Some(Thrown::TransactionIndex(number)) => {
                let version = self.segments[number]
                    .found
                    .odd_abort
                    .map_or(0, |entry| entry.version);
                self.in_index(
                    number,
                    FileKind::TransactionIndex,
                    Kind::AbortOfUnknownVersion { version },
                )
            }
            Some(Thrown::IndexFull(number)) => {
                let limit_bytes = start.index_bytes.unwrap_or_default();
                self.in_index(
                    number,
                    FileKind::TimeIndex,
                    Kind::IndexTooLarge { limit_bytes },
                )
            }
        };
        *fatal = fatal
            .clone()
            .rated(Severity::Error)
            .causing(Consequence::RefusesToStart);
        Ok(())
    }

    fn retention(&mut self, deleted: Deleted) {
        // A running broker is deleting these as it should, and nobody needs to be told every night.
        if let Some(lost) = deleted.expired.filter(|_| !self.partition.is_live()) {
            self.others.push(
                Problem::new(Kind::RetentionPassed, &self.partition.dir)
                    .losing(lost)
                    .rated(Severity::Note),
            );
        }
        if let Some((lost, number)) = deleted.fresh {
            let (file, largest) = (
                self.partition.path(number, FileKind::TimeIndex),
                self.segments[number].largest_time,
            );
            let known = self.segments[number]
                .index_problems
                .iter()
                .find(|problem| problem.file == file);
            let kind = known.map_or(Kind::TimeIndexStopsShort { largest }, |problem| {
                problem.kind.clone()
            });
            let culprit = self.in_index(number, FileKind::TimeIndex, kind);
            *culprit = culprit.clone().losing(lost);
        }
    }

    fn all_deleted(&mut self, end: Offset, last: Spot, removed: &[Segment], start: &Start) {
        let true_end = self
            .segments
            .last()
            .map_or(end, |last| last.end(self.partition));
        let Some(lost) = self.remove(removed) else {
            return;
        };
        match &self.partition.log_dir {
            Some(log_dir) if true_end < start.log_start => {
                let file = log_dir.path.join(Checkpoint::LogStart.file_name());
                self.others.push(
                    Problem::new(
                        Kind::LogStartBeyondEnd {
                            start: start.log_start,
                            end,
                        },
                        &file,
                    )
                    .losing(lost),
                );
            }
            _ => {
                let culprit = self.culprit(last);
                *culprit = culprit.clone().losing(lost);
            }
        }
    }

    /// The offsets of the sound batches in a part of a file.
    fn offsets_in(&self, part: &Segment) -> Option<OffsetRange> {
        let runs = self.segments[part.number]
            .runs
            .iter()
            .filter(|run| run.to > part.from && run.from < part.to);
        runs.fold(None, |all, run| OffsetRange::hull(all, Some(run.offsets)))
    }

    /// Takes note that the broker deletes these parts, and gives the sound offsets that go with them.
    /// Those below the log's start are no loss, and nor are those that a KRaft snapshot covers.
    fn remove<'s>(
        &mut self,
        parts: impl IntoIterator<Item = &'s Segment> + Clone,
    ) -> Option<OffsetRange> {
        let end = self.segments.last().map(|last| last.end(self.partition));
        // A log start within missing offsets is as doubtful as one beyond the end: one wrong base offset makes such a gap.
        let holes = || {
            self.segments
                .iter()
                .flat_map(|facts| &facts.problems)
                .filter(|it| it.code() == Code::OffsetHole)
        };
        let is_missing = |start: Offset| {
            holes()
                .filter_map(Problem::offsets)
                .any(|hole| hole.contains(start))
        };
        let start = Some(self.partition.log_start())
            .filter(|start| Some(*start) <= end && !is_missing(*start));
        let floor = start
            .max(self.partition.kraft_snapshots().last().map(|(end, _)| *end))
            .unwrap_or(Offset::MIN);
        let sound = parts.clone().into_iter().fold(None, |all, part| {
            OffsetRange::hull(all, self.offsets_in(part))
        });
        let displaced = parts.clone().into_iter().filter_map(|part| {
            self.segments[part.number]
                .displaced
                .filter(|run| run.to > part.from)
        });
        // Batches out of order are the log's own if they end just where their segment should.
        let is_end = |end| {
            self.partition
                .segments
                .iter()
                .any(|segment| segment.base == end)
                || self.partition.witnesses().reached_beyond(Offset::MIN) == Some(end)
        };
        let own = displaced.filter(|run| sound.is_some() || is_end(run.offsets.last + 1));
        let all = own.fold(sound, |all, run| OffsetRange::hull(all, Some(run.offsets)));
        let lost = all.and_then(|all| OffsetRange::new(all.first.max(floor), all.last));
        for part in parts {
            self.recovered[part.number] = true;
            let gone = self.segments[part.number]
                .problems
                .iter_mut()
                .filter(|problem| problem.position >= Some(part.from));
            for problem in gone.filter(|problem| {
                problem.consequence.is_none() && problem.severity == Severity::Error
            }) {
                // What it costs is counted once, with the problem at which the broker cuts.
                *problem = if lost.is_some() {
                    problem.clone().causing(Consequence::LosesData)
                } else {
                    healed(problem.clone())
                };
            }
        }
        lost
    }

    /// The problem that made the broker stumble at a spot: the damage that its walk had last met, or
    /// else the index that sent it there, or else the nearest damage.
    fn culprit(&mut self, spot: Spot) -> &mut Problem {
        let (facts, index) = (
            &self.segments[spot.number],
            self.partition.path(spot.number, FileKind::OffsetIndex),
        );
        let is_error = |problem: &Problem| problem.severity == Severity::Error;
        let is_within = |problem: &Problem, from| {
            is_error(problem) && (Some(from)..=Some(spot.at)).contains(&problem.position)
        };
        let on_the_way = facts
            .problems
            .iter()
            .rposition(|problem| is_within(problem, spot.from));
        let in_index = facts
            .index_problems
            .iter()
            .position(|problem| problem.file == index && !self.recovered[spot.number]);
        let before = facts
            .problems
            .iter()
            .rposition(|problem| is_within(problem, Position::START));
        let nearest = before
            .or(facts.problems.iter().position(is_error))
            .or(facts.problems.len().checked_sub(1));
        match (on_the_way, in_index, nearest) {
            (Some(at), ..) | (None, None, Some(at)) => &mut self.segments[spot.number].problems[at],
            (None, Some(at), _) => &mut self.segments[spot.number].index_problems[at],
            (None, None, None) => {
                let file = self.partition.path(spot.number, FileKind::Log);
                self.others
                    .push(Problem::new(Kind::LoadFails, &file).at(spot.at));
                self.others.last_mut().expect("one was just added")
            }
        }
    }

    /// The problem that is known of an index, or else a new one of this kind.
    fn in_index(&mut self, number: usize, index: FileKind, kind: Kind) -> &mut Problem {
        let (file, known) = (
            self.partition.path(number, index),
            &mut self.segments[number].index_problems,
        );
        let at = known
            .iter()
            .position(|problem| problem.file == file && problem.code() == kind.code())
            .unwrap_or_else(|| {
                known.push(Problem::new(kind, &file));
                known.len() - 1
            });
        &mut known[at]
    }

    /// What the start did not stumble over stays as it is, unless the broker rebuilds it.
    fn finish(self) -> impl Iterator<Item = Problem> {
        let all =
            self.segments
                .into_iter()
                .zip(self.recovered)
                .flat_map(|(facts, is_recovered)| {
                    let is_told = facts.problems.iter().any(|problem| problem.lost.is_some());
                    let of_log =
                        facts
                            .problems
                            .into_iter()
                            .map(move |problem| match problem.severity {
                                _ if problem.consequence.is_some() => problem,
                                Severity::Error => problem.causing(Consequence::FailsReads),
                                Severity::Note if problem.code() != Code::OffsetHole => {
                                    problem.causing(Consequence::SelfHeals)
                                }
                                _ => problem.causing(Consequence::None),
                            });
                    let of_indexes = facts
                        .index_problems
                        .into_iter()
                        .filter(move |problem| !(is_told && problem.kind == Kind::IndexMissing));
                    of_log.chain(of_indexes.map(move |problem| {
                        match problem.severity {
                            _ if problem.consequence.is_some() => problem,
                            severity if is_recovered => problem
                                .rated(severity.min(Severity::Warning))
                                .causing(Consequence::SelfHeals),
                            Severity::Error => problem.causing(Consequence::FailsReads),
                            // A broker then searches by the file's date, or passes the segment by.
                            Severity::Warning
                                if matches!(
                                    problem.code(),
                                    Code::TimeindexIncomplete | Code::TimeindexWrongEntry
                                ) =>
                            {
                                problem.causing(Consequence::FailsReads)
                            }
                            _ => problem.causing(Consequence::None),
                        }
                    }))
                });
        all.chain(self.others)
    }
}

/// Damage that recovery cuts off with no sound batch after it. The offsets that it held stay missing.
fn healed(problem: Problem) -> Problem {
    match problem.offsets() {
        Some(_) => problem.causing(Consequence::FailsReads),
        None => Problem {
            severity: problem.severity.min(Severity::Warning),
            ..problem
        }
        .causing(Consequence::SelfHeals),
    }
}
