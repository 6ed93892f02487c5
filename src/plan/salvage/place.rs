//! Deciding where each stray run belongs: where it says, where its neighbours leave room, or
//! nowhere.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use super::collect::{Collection, PAGE_BYTES, Piece};
use super::dropped::{Dropped, Reason};
use super::examine::each_entry;
use super::run::{Gaps, Kept, Run};
use crate::error::Result;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::log::scan::Cursor;
use crate::types::{Offset, OffsetRange, Position};

/// A copy, with each of its pieces kept or dropped.
#[derive(Default)]
pub struct Placement {
    pub kept: Kept,
    /// In the order of the files.
    pub dropped: Vec<Dropped>,
    /// For each of those, the offsets between the batches that lie in place around it.
    pub dropped_between: Vec<OffsetRange>,
}

struct Placer<'a> {
    partition: &'a Partition,
    reading: &'a Reading,
    lengths: &'a [Position],
    /// Where the broker's other files say that the log ends.
    witnessed_end: Option<Offset>,
    /// The segments that hold some batches which fit their names.
    files_in_place: BTreeSet<usize>,
    done: Placement,
}

/// The placed runs on either side of some doubtful pieces.
#[derive(Clone, Copy)]
struct Sides {
    /// The offset after the one before.
    start: Option<Offset>,
    /// The first offset of the one after.
    end: Option<Offset>,
}

/// Keeps every piece that is in place, and finds a place for as many of the others as it can.
pub fn place(partition: &Partition, found: &Collection, reading: &Reading) -> Result<Placement> {
    let mut placer = Placer {
        partition,
        reading,
        lengths: &found.lengths,
        witnessed_end: partition.witnesses().reached_beyond(Offset::MIN),
        files_in_place: BTreeSet::new(),
        done: Placement::default(),
    };
    for piece in &found.pieces {
        if let Piece::Placed(run) = piece {
            placer.files_in_place.insert(run.origin.segment);
            placer.keep(run.clone());
        }
    }
    let mut start = None;
    let is_placed = |piece: &Piece| matches!(piece, Piece::Placed(_));
    for group in found.pieces.split_inclusive(is_placed) {
        if let [doubtful @ .., Piece::Placed(next)] = group {
            let end = Some(next.offsets.first);
            placer.doubtful(doubtful, Sides { start, end })?;
            start = Some(next.end());
        } else {
            placer.doubtful(group, Sides { start, end: None })?;
        }
    }
    Ok(placer.done)
}

/// Whether two pieces are strays in one file.
fn are_chained(one: &Piece, next: &Piece) -> bool {
    matches!((one, next), (Piece::Stray(one), Piece::Stray(next)) if one.origin == next.origin)
}

fn is_tail(chain: &[Piece]) -> bool {
    matches!(chain, [Piece::Dropped(dropped)] if dropped.reason == Reason::Tail)
}

impl Placer<'_> {
    fn keep(&mut self, run: Run) {
        self.done.kept.insert(run.offsets.first, run);
    }

    fn leave_out(&mut self, dropped: Dropped, between: OffsetRange) {
        self.done.dropped.push(dropped);
        self.done.dropped_between.push(between);
    }

    /// Decides on all the pieces between two placed runs.
    fn doubtful(&mut self, pieces: &[Piece], sides: Sides) -> Result<()> {
        let between = OffsetRange {
            first: sides.start.unwrap_or_default(),
            last: sides.end.unwrap_or(Offset::MAX) - 1,
        };
        let chains: Vec<_> = pieces.chunk_by(are_chained).collect();
        for (number, chain) in chains.iter().enumerate() {
            let mut runs = Vec::new();
            for piece in *chain {
                match piece {
                    Piece::Dropped(dropped) => self.leave_out(dropped.clone(), between),
                    Piece::Stray(run) | Piece::Placed(run) => runs.push(run.clone()),
                }
            }
            if runs.is_empty() {
                continue;
            }
            let touches_end = chains[number + 1..].iter().all(|chain| is_tail(chain));
            let touching = Sides {
                start: if number == 0 { sides.start } else { None },
                end: if touches_end { sides.end } else { None },
            };
            let ends_the_log = touches_end && sides.end.is_none();
            if let Some(renumbered) = self.renumbered(&runs, touching, ends_the_log)? {
                runs = renumbered;
            }
            // So many rising offsets, gaps or not, are those of a compacted segment under a wrong
            // name.
            let are_ordered =
                runs.len() > 2 && runs.is_sorted_by(|a, b| a.end() <= b.offsets.first);
            for run in runs {
                self.stray(run, between, are_ordered)?;
            }
        }
        Ok(())
    }

    /// Whether no kept run holds any of these offsets.
    fn is_free(&self, offsets: OffsetRange) -> bool {
        let before = self.done.kept.range(..=offsets.last).next_back();
        offsets.first.0 >= 0
            && offsets.last < Offset::MAX
            && before.is_none_or(|(_, run)| run.offsets.last < offsets.first)
    }

    fn is_base(&self, offset: Offset) -> bool {
        let segments = &self.partition.segments;
        segments.binary_search_by_key(&offset, |it| it.base).is_ok()
    }

    /// On how many of its sides a kept run or a segment's name meets these offsets.
    fn sides_met(&self, offsets: OffsetRange) -> usize {
        let before = self.done.kept.range(..offsets.first).next_back();
        let follows = before.is_some_and(|(_, run)| run.end() == offsets.first);
        let end = offsets.last + 1;
        let meets_start = follows || self.is_base(offsets.first);
        let meets_end = self.done.kept.contains_key(&end) || self.is_base(end);
        usize::from(meets_start) + usize::from(meets_end)
    }

    /// Where adjacent strays must start, if what lies around them leaves a gap of just their size.
    fn only_start(&self, runs: &[Run], touching: Sides, ends_the_log: bool) -> Option<Offset> {
        let first = &runs[0];
        let last = &runs[runs.len() - 1];
        let number = first.origin.segment;
        let segments = &self.partition.segments;

        let mut starts = Vec::from_iter(touching.start);
        if first.from == Position::START {
            starts.push(segments[number].base);
        }
        let mut ends = Vec::from_iter(touching.end);
        if last.to == self.lengths[number] {
            ends.extend(segments.get(number + 1).map(|next| next.base));
        }
        if ends_the_log {
            ends.extend(self.witnessed_end);
        }
        let mut span = 0i64;
        for run in runs {
            span = span.saturating_add(run.end() - run.offsets.first);
        }
        for start in starts {
            if ends.contains(&(start + span)) {
                return Some(start);
            }
            if ends_the_log && runs.len() == 1 && self.is_one_bit_off(first, start) {
                return Some(start);
            }
        }
        None
    }

    /// Whether a run's offset is impossible, and one bit away from the one that is expected.
    fn is_one_bit_off(&self, run: &Run, start: Offset) -> bool {
        let is_impossible = !self.is_free(run.offsets) || run.offsets.first < start;
        let expected = start + (run.head.base_offset - run.offsets.first);
        is_impossible && (expected.0 ^ run.head.base_offset.0).count_ones() == 1
    }

    /// Adjacent strays with the offsets that their neighbours leave for them, if there is one
    /// answer.
    fn renumbered(
        &self,
        runs: &[Run],
        touching: Sides,
        ends_the_log: bool,
    ) -> Result<Option<Vec<Run>>> {
        let Some(mut next) = self.only_start(runs, touching, ends_the_log) else {
            return Ok(None);
        };
        let mut renumbered = runs.to_vec();
        for run in &mut renumbered {
            let offsets = OffsetRange {
                first: next,
                last: next + (run.offsets.last - run.offsets.first),
            };
            next = offsets.last + 1;
            if offsets == run.offsets {
                continue;
            }
            // Batches that follow on from each other, or fill a gap elsewhere, are in the wrong
            // file.
            let fills_a_gap = self.is_free(run.offsets) && self.sides_met(run.offsets) == 2;
            if !run.is_single()
                || fills_a_gap
                || !self.is_free(offsets)
                || self.is_duplicate(run)?
            {
                return Ok(None);
            }
            run.correct_offsets(offsets);
        }
        Ok(Some(renumbered))
    }

    /// Whether its first batch is kept already, from another place.
    fn is_duplicate(&self, run: &Run) -> Result<bool> {
        let Some((_, other)) = self.done.kept.range(..=run.offsets.first).next_back() else {
            return Ok(false);
        };
        if other.is_single() || other.offsets.last < run.offsets.first {
            return Ok(other.head == run.head);
        }
        let log = self
            .partition
            .open_bare(other.origin.segment, self.reading)?;
        let mut at = other.from;
        while at < other.to {
            let Some(header) = log.peek_header(at)? else {
                break;
            };
            if header.last_offset() >= run.head.last_offset() {
                return Ok(header == run.head);
            }
            at = at + header.size();
        }
        Ok(false)
    }

    /// A disk that writes a page to the wrong place leaves whole batches of another log, with torn
    /// ones beside them. Their offsets may happen to be free here, but they are not of this file.
    fn is_foreign(&self, run: &Run) -> bool {
        let number = run.origin.segment;
        let segments = &self.partition.segments;
        let end = segments.get(number + 1).map_or(Offset::MAX, |it| it.base);
        let is_outside = !(segments[number].base..end).contains(&run.offsets.last);
        let is_whole_file = run.from == Position::START && run.to == self.lengths[number];
        let is_part_of_a_page = self.lengths[number].0 <= PAGE_BYTES && !is_whole_file;
        let has_true_name = self.files_in_place.contains(&number) || is_part_of_a_page;
        is_outside && has_true_name && self.sides_met(run.offsets) < 2
    }

    fn stray(&mut self, run: Run, between: OffsetRange, is_ordered: bool) -> Result<()> {
        let offsets = run.offsets;
        if self.is_foreign(&run) {
            let reason = if self.is_duplicate(&run)? {
                Reason::Duplicate
            } else {
                Reason::Unreadable
            };
            let cause = format!("the batches state {offsets}, which belong in no place near them");
            self.leave_out(Dropped::useless(&run, reason, cause), between);
            return Ok(());
        }
        let lies_between = between.contains(offsets.first) && between.contains(offsets.last);
        let is_confirmed =
            is_ordered || lies_between || !run.is_single() || self.sides_met(offsets) > 0;
        if self.is_free(offsets) && is_confirmed {
            self.keep(run);
            return Ok(());
        }
        if run.is_single() {
            return self.misfit(&run, between);
        }
        for (is_free, part) in self.divide(&run)? {
            if is_free {
                self.keep(part);
            } else {
                self.misfit(&part, between)?;
            }
        }
        Ok(())
    }

    /// Leaves out batches for which the log has no room.
    fn misfit(&mut self, run: &Run, between: OffsetRange) -> Result<()> {
        let offsets = run.offsets;
        let dropped = if self.is_duplicate(run)? {
            let cause = format!("the log has {offsets} in another place");
            Dropped::useless(run, Reason::Duplicate, cause)
        } else {
            let cause = format!("the batches state {offsets}, which do not fit the log");
            Dropped::useless(run, Reason::Unreadable, cause)
        };
        self.leave_out(dropped, between);
        Ok(())
    }

    /// The parts of a run, each with whether its offsets are free.
    fn divide(&self, run: &Run) -> Result<Vec<(bool, Run)>> {
        let mut parts: Vec<(bool, Run)> = Vec::new();
        let log = self.partition.open_bare(run.origin.segment, self.reading)?;
        each_entry(&log, run.origin, Cursor::at(run.from), |_, batch| {
            let batch = match batch {
                Some(Ok(batch)) if batch.from < run.to => batch,
                _ => return Ok(ControlFlow::Break(())),
            };
            let is_free = self.is_free(batch.offsets);
            if let Some((was_free, last)) = parts.last_mut()
                && *was_free == is_free
                && last.absorb(&batch, Gaps::EndTheRun)
            {
                return Ok(ControlFlow::Continue(()));
            }
            parts.push((is_free, batch));
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(parts)
    }
}
