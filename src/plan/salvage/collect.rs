//! Reading a copy once, into pieces in the order of its files.

use std::ops::ControlFlow;

use super::dropped::{Dropped, Reason};
use super::examine::each_entry;
use super::mend::mend;
use super::run::{Gaps, Origin, Run};
use crate::error::Result;
use crate::facts::{self, Sightings};
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::partition::Partition;
use crate::log::scan::{Batch, Cursor, Entry};
use crate::log::skipped::{Cause, Skipped};
use crate::problem::Problem;
use crate::rules::gaps::Compaction;
use crate::types::{Offset, OffsetRange, Position};
use crate::wire::Malformed;

/// Corrections are looked for in this much of a damaged stretch.
const STRETCH_LIMIT_BYTES: u64 = 64 << 20;

/// A shorter run is read again, which costs less than starting a scan anew after it.
const LEAST_SKIPPED_BYTES: u64 = 64 << 10;

/// A disk reads and writes this much at a time.
pub const PAGE_BYTES: u64 = 4096;

/// A stretch of a file.
pub enum Piece {
    /// Its offsets fit its file and its neighbours.
    Placed(Run),
    /// Its content is intact, and its offsets are in question.
    Stray(Run),
    Dropped(Dropped),
}

/// All that one reading shows of a copy.
#[derive(Default)]
pub struct Collection {
    pub pieces: Vec<Piece>,
    /// The length of each `.log`.
    pub lengths: Vec<Position>,
    /// The offsets of which the scan found that no bytes are left, in order.
    pub missing: Vec<OffsetRange>,
    /// Those, and the offsets of the bytes that it could not read, in order.
    pub reported: Vec<OffsetRange>,
    /// The gaps of which nothing tells whether they are a loss.
    pub unexplained: Vec<Problem>,
}

struct Collector<'a> {
    partition: &'a Partition,
    reading: &'a Reading,
    found: Collection,
    /// The offset after the last batch that was in place.
    end: Option<Offset>,
}

/// Reads the partition, which has the number `copy`. Where `verify` has seen a long run of intact
/// batches, only its first and last are read.
pub fn collect(
    partition: &Partition,
    copy: usize,
    seen: Option<&Sightings>,
    reading: &Reading,
) -> Result<Collection> {
    let mut collector = Collector {
        partition,
        reading,
        found: Collection::default(),
        end: None,
    };
    for segment in partition.selected() {
        let known = seen.and_then(|seen| seen.runs.get(segment));
        collector.segment(Origin { copy, segment }, known.map_or(&[], Vec::as_slice))?;
    }
    collector.drop_foreign_pages();
    collector.question_last();
    collector.found.reported.sort();
    Ok(collector.found)
}

impl Collector<'_> {
    fn segment(&mut self, origin: Origin, known: &[facts::Run]) -> Result<()> {
        let log = self.partition.open(origin.segment, self.reading)?;
        self.found.lengths.push(log.end());
        let is_long = |run: &&facts::Run| run.last_at - run.from >= LEAST_SKIPPED_BYTES;
        let mut known = known.iter().filter(is_long).peekable();
        let mut next_scan = Some(Cursor::default());
        while let Some(start) = next_scan.take() {
            each_entry(&log, origin, start, |entry, run| {
                self.entry(&log, origin, entry, run)?;
                if let Some(batch) = entry.batch()
                    && let Some(reached) = known.next_if(|run| run.from <= batch.position)
                {
                    next_scan = self.pass_over(reached, &log, origin)?;
                }
                match next_scan {
                    Some(_) => Ok(ControlFlow::Break(())),
                    None => Ok(ControlFlow::Continue(())),
                }
            })?;
        }
        Ok(())
    }

    fn entry(
        &mut self,
        log: &LogFile,
        origin: Origin,
        entry: &Entry,
        run: Option<Result<Run, Malformed>>,
    ) -> Result<()> {
        match (entry, run) {
            (Entry::Skipped(gap), _) if gap.cause == Cause::Unexplained => {
                self.found.unexplained.push(gap.problem(log));
            }
            (Entry::Skipped(skipped), _) => {
                self.found.reported.extend(skipped.offsets());
                if skipped.bytes() == 0 {
                    self.found.missing.extend(skipped.offsets());
                } else {
                    self.corrupt_bytes(log, origin, skipped)?;
                }
            }
            (_, Some(Ok(run))) => self.batch(run, matches!(entry, Entry::Sound(_))),
            (Entry::Sound(batch) | Entry::Misplaced(batch, _), Some(Err(cause))) => {
                self.undecodable(log, origin, batch, cause);
            }
            (_, None) => {}
        }
        Ok(())
    }

    /// Takes in the rest of a known run whose first batch was just placed, and says where to go on.
    fn pass_over(
        &mut self,
        known: &facts::Run,
        log: &LogFile,
        origin: Origin,
    ) -> Result<Option<Cursor>> {
        let Some(Piece::Placed(run)) = self.found.pieces.last_mut() else {
            return Ok(None);
        };
        let Some(header) = log.peek_header(known.last_at)? else {
            return Ok(None);
        };
        let ends_within = run.origin == origin && known.from < run.to && run.to <= known.last_at;
        if !ends_within || run.is_stand_in || header.last_offset() != known.offsets.last {
            return Ok(None);
        }
        run.to = known.to;
        run.offsets.last = known.offsets.last;
        run.tail = header;
        self.end = Some(run.end());
        let position = known.last_at;
        Ok(Some(Cursor::after(&Batch { position, header })))
    }

    fn batch(&mut self, mut run: Run, fits_its_file: bool) {
        // A segment's first batch may start below the segment's name, but not within the one
        // before.
        let is_placed = fits_its_file && self.end.is_none_or(|end| end <= run.offsets.first);
        if is_placed {
            self.end = Some(run.end());
        }
        let last = match (self.found.pieces.last_mut(), is_placed) {
            (Some(Piece::Placed(last)), true) | (Some(Piece::Stray(last)), false) => Some(last),
            _ => None,
        };
        if let Some(last) = last {
            run.follow(last);
            let last_missing = self.found.missing.last();
            let is_reported = last_missing.is_some_and(|missing| missing.first >= last.end());
            // To ask about the cleaner can mean reading every header, so that is asked last.
            let is_cleaners_gap = last.end() < run.offsets.first
                && !is_reported
                && self.partition.compaction(self.reading) == Compaction::Compacted;
            let gaps = if is_cleaners_gap {
                Gaps::Allowed
            } else {
                Gaps::EndTheRun
            };
            if last.absorb(&run, gaps) {
                return;
            }
        }
        if is_placed {
            self.found.pieces.push(Piece::Placed(run));
        } else {
            self.found.pieces.push(Piece::Stray(run));
        }
    }

    /// A batch whose CRC holds, and whose records cannot be read.
    fn undecodable(&mut self, log: &LogFile, origin: Origin, batch: &Batch, cause: Malformed) {
        let header = batch.header;
        let run = Run::of(origin, batch.position, header, header.base_offset);
        let cause = batch.undecodable(log, cause).message();
        let mut dropped = Dropped::useless(&run, Reason::Unreadable, cause);
        dropped.last = Some(run.offsets.last);
        self.found.pieces.push(Piece::Dropped(dropped));
    }

    /// Splits what the scan has skipped into the batches that can be corrected, and the rest.
    fn corrupt_bytes(&mut self, log: &LogFile, origin: Origin, skipped: &Skipped) -> Result<()> {
        if skipped.cause == Cause::ZeroTail {
            self.drop_part(log, origin, skipped, skipped.position..skipped.end, true);
            return Ok(());
        }
        let offsets = OffsetRange {
            first: skipped.first_offset.unwrap_or_default(),
            last: skipped.resume_offset.unwrap_or(Offset::MAX) - 1,
        };
        let len = skipped.bytes().min(STRETCH_LIMIT_BYTES);
        let stretch = log.source.copy(skipped.position, len as usize)?;
        let mut done = skipped.position;
        for batch in mend(&stretch, offsets, &mut self.reading.inflater()) {
            let from = skipped.position + batch.at as u64;
            self.drop_part(log, origin, skipped, done..from, false);
            let mut run = Run::of(origin, from, batch.header, batch.first_offset);
            run.corrections = batch.corrections;
            done = run.to;
            self.found.pieces.push(Piece::Stray(run));
        }
        let rest = &stretch[(done - skipped.position) as usize..];
        let is_zeros =
            done > skipped.position && len == skipped.bytes() && rest.iter().all(|byte| *byte == 0);
        self.drop_part(log, origin, skipped, done..skipped.end, is_zeros);
        Ok(())
    }

    fn drop_part(
        &mut self,
        log: &LogFile,
        origin: Origin,
        skipped: &Skipped,
        part: std::ops::Range<Position>,
        is_zeros: bool,
    ) {
        if part.is_empty() {
            return;
        }
        let is_tail = part.end == log.end() && (is_zeros || skipped.is_routine);
        let mut dropped = Dropped {
            origin,
            from: part.start,
            to: part.end,
            reason: if is_tail {
                Reason::Tail
            } else {
                Reason::Unreadable
            },
            cause: format!("{} bytes hold no batch", part.end - part.start),
            is_zeros,
            last: None,
            offsets: None,
        };
        if part == (skipped.position..skipped.end) {
            dropped.cause = skipped.problem(log).message();
            dropped.last = skipped.last_offset;
        }
        self.found.pieces.push(Piece::Dropped(dropped));
    }

    /// A page that a disk wrote to the wrong place can hold whole batches of another log. In the
    /// last segment no later name shows that their offsets are too high. But the file then goes on
    /// below them, with batches that fit after those before the page.
    fn drop_foreign_pages(&mut self) {
        let pieces = &mut self.found.pieces;
        for at in 0..pieces.len() {
            let [
                Piece::Placed(before),
                Piece::Dropped(_),
                Piece::Placed(island),
                Piece::Dropped(_),
                Piece::Stray(after),
                ..,
            ] = &pieces[at..]
            else {
                continue;
            };
            let is_one_page = island.origin == after.origin && island.bytes() <= PAGE_BYTES;
            let fits = before.end() <= after.offsets.first;
            if is_one_page && fits && after.offsets.first < island.offsets.first {
                let offsets = island.offsets;
                let cause = format!("the batches state {offsets}, and lower offsets follow them");
                let dropped = Dropped::useless(island, Reason::Unreadable, cause);
                pieces[at + 2] = Piece::Dropped(dropped);
            }
        }
    }

    /// No batch follows the log's last one to show that its offset has jumped ahead.
    fn question_last(&mut self) {
        if let [.., Piece::Placed(before), Piece::Placed(last)] = self.found.pieces.as_slice()
            && last.is_single()
            && before.end() < last.offsets.first
        {
            let stray = Piece::Stray(last.clone());
            self.found.pieces.pop();
            self.found.pieces.push(stray);
        }
    }
}
