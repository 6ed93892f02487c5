//! Reading the damaged partition, once, into pieces in the order of its files.

use std::ops::ControlFlow;

use super::piece::{Origin, Piece, Run, Scrap, ScrapKind, examine};
use super::repair::mend;
use crate::error::Result;
use crate::format::names::Checkpoint;
use crate::log::Reading;
use crate::log::damage::{Cause, Damage};
use crate::log::file::LogFile;
use crate::log::partition::Partition;
use crate::log::scan::{Batch, Cursor, Depth, Entry};
use crate::source::Window;
use crate::types::{Offset, OffsetRange, Position};
use crate::wire::Malformed;

/// Repairs are looked for in this much of a damaged stretch.
const STRETCH_LIMIT_BYTES: u64 = 64 << 20;
/// So many gaps between undamaged batches are a cleaner's work. In legacy data, where it leaves
/// no other trace, one is enough.
const GAPS_OF_COMPACTION: usize = 1000;

#[derive(Default)]
pub struct Collection {
    pub pieces: Vec<Piece>,
    /// The length of each `.log`.
    pub lengths: Vec<Position>,
    /// Whether the cleaner has been here, so that offsets may be missing for no fault.
    pub is_compacted: bool,
    /// How often offsets are missing between undamaged batches of one file.
    pub inner_gaps: usize,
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
        |batch, scanner, inflater| Ok(Some(examine(&batch.header, scanner.bytes(batch)?, inflater))),
        |seen| {
            let run = seen.entry.batch().zip(seen.detail).map(|(batch, inside)| {
                inside.map(|inside| Run::of(origin, batch.position, batch.header, inside.first_offset))
            });
            each(&seen.entry, run)
        },
    )
}

pub fn collect(partition: &Partition, reading: &Reading) -> Result<Collection> {
    let is_compacted = partition.checkpoint(Checkpoint::Cleaner).is_some();
    let mut all = Collection { is_compacted, ..Collection::default() };
    for segment in partition.selected() {
        let (log, origin) = (partition.open(segment, reading)?, Origin { copy: 0, segment });
        all.lengths.push(log.end());
        survey_runs(&log, origin, Cursor::default(), |entry, run| {
            match (entry, run) {
                (Entry::Damaged(damage), _) => all.damage(&log, origin, damage)?,
                (_, Some(Ok(run))) => all.batch(run, matches!(entry, Entry::Sound(_))),
                (Entry::Sound(batch) | Entry::Misplaced(batch, _), Some(Err(cause))) => {
                    all.undecodable(&log, origin, batch, cause);
                }
                (_, None) => {}
            }
            Ok(ControlFlow::Continue(()))
        })?;
    }
    all.question_last();
    Ok(all)
}

impl Collection {
    fn batch(&mut self, run: Run, is_in_place: bool) {
        let header = &run.head;
        self.is_compacted |=
            header.is_thinned() || self.inner_gaps >= if header.is_legacy() { 1 } else { GAPS_OF_COMPACTION };
        // A segment's first batch may start below the segment's name, but not within the one before.
        let is_placed = is_in_place && self.end.is_none_or(|end| end <= run.offsets.first);
        if is_placed {
            self.end = Some(run.end());
        }
        let is_absorbed = match (self.pieces.last_mut(), is_placed) {
            (Some(Piece::Placed(last)), true) => {
                self.inner_gaps += usize::from(last.origin == run.origin && last.end() < run.offsets.first);
                last.absorb(&run, self.is_compacted)
            }
            (Some(Piece::Stray(last)), false) => last.absorb(&run, self.is_compacted),
            _ => false,
        };
        if !is_absorbed {
            self.pieces.push(if is_placed { Piece::Placed(run) } else { Piece::Stray(run) });
        }
    }

    fn undecodable(&mut self, log: &LogFile, origin: Origin, batch: &Batch, cause: Malformed) {
        let run = Run::of(origin, batch.position, batch.header, batch.header.base_offset);
        let scrap = run.scrap(batch.undecodable(log, cause).message);
        self.pieces.push(Piece::Scrap(Scrap { last: Some(run.offsets.last), ..scrap }));
    }

    fn damage(&mut self, log: &LogFile, origin: Origin, damage: &Damage) -> Result<()> {
        let (first, resume) = (damage.first_offset.unwrap_or_default(), damage.resume_offset.unwrap_or(Offset::MAX));
        let len = if damage.cause == Cause::ZeroTail { 0 } else { damage.bytes().min(STRETCH_LIMIT_BYTES) };
        let mut window = Window::new(&log.source);
        let stretch = window.get(damage.position, len as usize)?;
        let mended = mend(stretch, OffsetRange { first, last: resume - 1 }, &mut log.reading.inflater());
        log.source.confirm()?;
        let scrap = |from: Position, to: Position, is_zeros: bool| {
            let is_whole = (from, to) == (damage.position, damage.end);
            let is_tail = to == log.end() && (is_zeros || damage.is_routine(log));
            let cause =
                if is_whole { damage.finding(log).message } else { format!("{} bytes hold no batch", to - from) };
            let kind = if is_tail { ScrapKind::Tail } else { ScrapKind::Unreadable };
            let last = damage.last_offset.filter(|_| is_whole);
            (from < to).then_some(Piece::Scrap(Scrap { origin, from, to, cause, kind, is_zeros, last }))
        };
        let mut done = damage.position;
        for batch in mended {
            let from = damage.position + batch.at as u64;
            let run = Run { repairs: batch.repairs, ..Run::of(origin, from, batch.header, batch.first_offset) };
            self.pieces.extend(scrap(done, from, false));
            done = run.to;
            self.pieces.push(Piece::Stray(run));
        }
        let is_zeros = damage.cause == Cause::ZeroTail
            || (done > damage.position && stretch[(done - damage.position) as usize..].iter().all(|byte| *byte == 0));
        self.pieces.extend(scrap(done, damage.end, is_zeros));
        Ok(())
    }

    /// No batch follows the log's last to show that its offset has jumped ahead.
    fn question_last(&mut self) {
        if let [.., Piece::Placed(before), Piece::Placed(last)] = self.pieces.as_slice()
            && last.is_single()
            && before.end() < last.offsets.first
        {
            let stray = Piece::Stray(last.clone());
            self.inner_gaps = self.inner_gaps.saturating_sub(usize::from(before.origin == last.origin));
            self.pieces.pop();
            self.pieces.push(stray);
        }
    }
}
