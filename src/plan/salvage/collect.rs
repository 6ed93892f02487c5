//! Reading the damaged partition, once, into pieces in the order of its files.

use std::ops::ControlFlow;

use super::piece::{Origin, Piece, Run, Scrap, ScrapKind, examine};
use super::repair::mend;
use crate::diagnose;
use crate::error::Result;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::partition::Partition;
use crate::log::scan::{Batch, Cursor, Depth, Entry};
use crate::log::skipped::{Cause, Skipped};
use crate::log::survey::Telling;
use crate::plan::salvage::Sightings;
use crate::problem::Problem;
use crate::rules::gaps::Compaction;
use crate::types::{Offset, OffsetRange, Position};
use crate::wire::Malformed;

/// Repairs are looked for in this much of a damaged stretch.
const STRETCH_LIMIT_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub struct Collection {
    pub pieces: Vec<Piece>,
    /// The length of each `.log`.
    pub lengths: Vec<Position>,
    /// The offsets of which the scan found that no bytes are left, in order.
    pub missing: Vec<OffsetRange>,
    /// Those, and the offsets of the bytes that it could not read.
    pub reported: Vec<OffsetRange>,
    /// The gaps of which nothing tells whether they are a loss.
    pub unexplained: Vec<Problem>,
    /// After the last batch that was in place.
    end: Option<Offset>,
}

/// Shows each entry of a file from `start` on, and for a batch its run or why its records cannot be read.
pub fn survey_runs(
    log: &LogFile,
    origin: Origin,
    start: Cursor,
    mut each: impl FnMut(&Entry, Option<Result<Run, Malformed>>) -> Result<ControlFlow<()>>,
) -> Result<()> {
    log.survey_with(
        start,
        Depth::Checksums,
        Telling::Whole,
        |batch, scanner, inflater| {
            Ok(Some(examine(
                &batch.header,
                scanner.bytes(batch)?,
                inflater,
            )))
        },
        |seen| {
            let run = seen.entry.batch().zip(seen.detail).map(|(batch, inside)| {
                inside.map(|inside| {
                    Run::of(origin, batch.position, batch.header, inside.first_offset)
                })
            });
            each(&seen.entry, run)
        },
    )
}

/// A shorter run is read again, which costs less than starting a scan anew after it.
const LEAST_SKIPPED_BYTES: u64 = 64 << 10;

/// Where a diagnosis has seen a long run of sound batches, only its first and last are read.
pub fn collect(
    partition: &Partition,
    seen: Option<&Sightings>,
    reading: &Reading,
) -> Result<Collection> {
    let (mut all, is_compacted) = (Collection::default(), || {
        partition.compaction(reading) == Compaction::Compacted
    });
    for segment in partition.selected() {
        let (log, origin) = (
            partition.open(segment, reading)?,
            Origin { copy: 0, segment },
        );
        all.lengths.push(log.end());
        let known = seen
            .and_then(|seen| seen.runs.get(segment))
            .into_iter()
            .flatten();
        let mut known = known
            .filter(|run| run.last_at - run.from >= LEAST_SKIPPED_BYTES)
            .peekable();
        let mut start = Some(Cursor::default());
        while let Some(cursor) = start.take() {
            survey_runs(&log, origin, cursor, |entry, run| {
                all.reported.extend(
                    entry
                        .skipped()
                        .filter(|it| it.cause != Cause::Unexplained)
                        .and_then(Skipped::offsets),
                );
                match (entry, run) {
                    (Entry::Skipped(gap), _) if gap.cause == Cause::Unexplained => {
                        all.unexplained.push(gap.problem(&log))
                    }
                    (Entry::Skipped(gap), _) if gap.bytes() == 0 => {
                        all.missing.extend(gap.offsets())
                    }
                    (Entry::Skipped(skipped), _) => all.skipped(&log, origin, skipped)?,
                    (_, Some(Ok(run))) => {
                        all.batch(run, matches!(entry, Entry::Sound(_)), is_compacted)
                    }
                    (Entry::Sound(batch) | Entry::Misplaced(batch, _), Some(Err(cause))) => {
                        all.undecodable(&log, origin, batch, cause);
                    }
                    (_, None) => {}
                }
                let reached = entry
                    .batch()
                    .and_then(|batch| known.next_if(|run| run.from <= batch.position));
                start = reached
                    .map(|run| all.pass_over(run, &log, origin))
                    .transpose()?
                    .flatten();
                Ok(if start.is_some() {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            })?;
        }
    }
    all.question_last();
    all.reported.sort();
    Ok(all)
}

impl Collection {
    /// Takes in the rest of a known run whose first batch was just placed, and says where to go on.
    fn pass_over(
        &mut self,
        known: &diagnose::Run,
        log: &LogFile,
        origin: Origin,
    ) -> Result<Option<Cursor>> {
        let (Some(Piece::Placed(run)), Some(header)) =
            (self.pieces.last_mut(), log.peek_header(known.last_at)?)
        else {
            return Ok(None);
        };
        if run.origin != origin
            || !(known.from..known.last_at).contains(&(run.to - 1))
            || header.last_offset() != known.offsets.last
        {
            return Ok(None);
        }
        (run.to, run.offsets.last, run.tail) = (known.to, known.offsets.last, header);
        self.end = Some(run.end());
        Ok(Some(Cursor::after(&Batch {
            position: known.last_at,
            header,
        })))
    }

    fn batch(&mut self, run: Run, is_in_place: bool, is_compacted: impl Fn() -> bool) {
        // A segment's first batch may start below the segment's name, but not within the one before.
        let is_placed = is_in_place && self.end.is_none_or(|end| end <= run.offsets.first);
        if is_placed {
            self.end = Some(run.end());
        }
        let is_absorbed = match (self.pieces.last_mut(), is_placed) {
            (Some(Piece::Placed(last)), true) | (Some(Piece::Stray(last)), false) => {
                let is_reported = self
                    .missing
                    .last()
                    .is_some_and(|missing| missing.first >= last.end());
                last.absorb(
                    &run,
                    last.end() < run.offsets.first && !is_reported && is_compacted(),
                )
            }
            _ => false,
        };
        if !is_absorbed {
            self.pieces.push(if is_placed {
                Piece::Placed(run)
            } else {
                Piece::Stray(run)
            });
        }
    }

    fn undecodable(&mut self, log: &LogFile, origin: Origin, batch: &Batch, cause: Malformed) {
        let run = Run::of(
            origin,
            batch.position,
            batch.header,
            batch.header.base_offset,
        );
        let scrap = run.scrap(batch.undecodable(log, cause).message());
        self.pieces.push(Piece::Scrap(Scrap {
            last: Some(run.offsets.last),
            ..scrap
        }));
    }

    fn skipped(&mut self, log: &LogFile, origin: Origin, skipped: &Skipped) -> Result<()> {
        let (first, resume) = (
            skipped.first_offset.unwrap_or_default(),
            skipped.resume_offset.unwrap_or(Offset::MAX),
        );
        let len = if skipped.cause == Cause::ZeroTail {
            0
        } else {
            skipped.bytes().min(STRETCH_LIMIT_BYTES)
        };
        let stretch = &log.source.copy(skipped.position, len as usize)?;
        let mended = mend(
            stretch,
            OffsetRange {
                first,
                last: resume - 1,
            },
            &mut log.reading.inflater(),
        );
        let scrap = |from: Position, to: Position, is_zeros: bool| {
            let is_whole = (from, to) == (skipped.position, skipped.end);
            let is_tail = to == log.end() && (is_zeros || skipped.is_routine);
            let cause = if is_whole {
                skipped.problem(log).message()
            } else {
                format!("{} bytes hold no batch", to - from)
            };
            let kind = if is_tail {
                ScrapKind::Tail
            } else {
                ScrapKind::Unreadable
            };
            let last = skipped.last_offset.filter(|_| is_whole);
            (from < to).then_some(Piece::Scrap(Scrap {
                origin,
                from,
                to,
                cause,
                kind,
                is_zeros,
                last,
            }))
        };
        let mut done = skipped.position;
        for batch in mended {
            let from = skipped.position + batch.at as u64;
            let run = Run {
                repairs: batch.repairs,
                ..Run::of(origin, from, batch.header, batch.first_offset)
            };
            self.pieces.extend(scrap(done, from, false));
            done = run.to;
            self.pieces.push(Piece::Stray(run));
        }
        let is_zeros = skipped.cause == Cause::ZeroTail
            || (done > skipped.position
                && len == skipped.bytes()
                && stretch[(done - skipped.position) as usize..]
                    .iter()
                    .all(|byte| *byte == 0));
        self.pieces.extend(scrap(done, skipped.end, is_zeros));
        Ok(())
    }

    /// No batch follows the log's last to show that its offset has jumped ahead.
    fn question_last(&mut self) {
        if let [.., Piece::Placed(before), Piece::Placed(last)] = self.pieces.as_slice()
            && last.is_single()
            && before.end() < last.offsets.first
        {
            let stray = Piece::Stray(last.clone());

            self.pieces.pop();
            self.pieces.push(stray);
        }
    }
}
