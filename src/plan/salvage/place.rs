//! Deciding where each stray run belongs: where it says, where its neighbours leave room, or nowhere.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use super::collect::survey_runs;
use super::piece::{Piece, Repair, Run, Scrap, ScrapKind};
use crate::error::Result;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::log::scan::Cursor;
use crate::types::{Offset, OffsetRange, Position};

const PAGE_BYTES: u64 = 4096;

/// What is kept, by first offset. No two runs overlap.
pub type Kept = BTreeMap<Offset, Run>;

/// A scrap, and the offsets between the batches that lie in place around it.
pub struct Scar {
    pub scrap: Scrap,
    pub between: OffsetRange,
}

pub struct Placer<'a> {
    pub partition: &'a Partition,
    pub reading: &'a Reading,
    pub lengths: &'a [Position],
    /// Where the broker's other files say that the log ends.
    pub witnessed_end: Option<Offset>,
    pub kept: Kept,
    pub scars: Vec<Scar>,
    /// The segments that hold some batches which fit their names.
    pub files_in_place: BTreeSet<usize>,
}

/// The placed runs on either side of some strays and scraps.
#[derive(Clone, Copy)]
struct Sides {
    /// After the one before.
    start: Option<Offset>,
    /// The first offset of the one after.
    end: Option<Offset>,
}

impl Placer<'_> {
    pub fn place(&mut self, pieces: &[Piece]) -> Result<()> {
        let placed = |piece: &Piece| {
            if let Piece::Placed(run) = piece {
                Some(run.clone())
            } else {
                None
            }
        };
        self.kept.extend(
            pieces
                .iter()
                .filter_map(placed)
                .map(|run| (run.offsets.first, run)),
        );
        self.files_in_place = self.kept.values().map(|run| run.origin.segment).collect();
        let mut start = None;
        for group in pieces.split_inclusive(|piece| matches!(piece, Piece::Placed(_))) {
            let next = group.last().and_then(placed);
            let doubtful = &group[..group.len() - usize::from(next.is_some())];
            self.group(
                doubtful,
                Sides {
                    start,
                    end: next.as_ref().map(|run| run.offsets.first),
                },
            )?;
            start = next.map(|run| run.end());
        }
        Ok(())
    }

    fn group(&mut self, pieces: &[Piece], sides: Sides) -> Result<()> {
        let between = OffsetRange {
            first: sides.start.unwrap_or_default(),
            last: sides.end.unwrap_or(Offset::MAX) - 1,
        };
        let together = |a: &Piece, b: &Piece| matches!((a, b), (Piece::Stray(a), Piece::Stray(b)) if a.origin == b.origin);
        let chains: Vec<_> = pieces.chunk_by(together).collect();
        let is_tail = |chain: &&[Piece]| {
            matches!(
                chain,
                [Piece::Scrap(Scrap {
                    kind: ScrapKind::Tail,
                    ..
                })]
            )
        };
        for (number, chain) in chains.iter().enumerate() {
            if let [Piece::Scrap(scrap)] = chain {
                self.scars.push(Scar {
                    scrap: scrap.clone(),
                    between,
                });
                continue;
            }
            let runs = chain.iter().filter_map(|piece| {
                if let Piece::Stray(run) = piece {
                    Some(run)
                } else {
                    None
                }
            });
            let runs: Vec<_> = runs.cloned().collect();
            let touches_end = chains[number + 1..].iter().all(is_tail);
            let touching = Sides {
                start: sides.start.filter(|_| number == 0),
                end: sides.end.filter(|_| touches_end),
            };
            let runs = self
                .renumbered(&runs, touching, touches_end && sides.end.is_none())?
                .unwrap_or(runs);
            // So many rising offsets, gaps or not, are those of a compacted segment under a wrong name.
            let is_ordered = runs.len() > 2 && runs.is_sorted_by(|a, b| a.end() <= b.offsets.first);
            runs.into_iter()
                .try_for_each(|run| self.stray(run, between, is_ordered))?;
        }
        Ok(())
    }

    fn is_free(&self, offsets: OffsetRange) -> bool {
        let before = self.kept.range(..=offsets.last).next_back();
        offsets.first.0 >= 0
            && offsets.last < Offset::MAX
            && before.is_none_or(|(_, run)| run.offsets.last < offsets.first)
    }

    /// On how many of its sides a kept run or a segment's name meets these offsets.
    fn sides_met(&self, offsets: OffsetRange) -> usize {
        let is_base = |offset| {
            self.partition
                .segments
                .binary_search_by_key(&offset, |segment| segment.base)
                .is_ok()
        };
        let follows = self
            .kept
            .range(..offsets.first)
            .next_back()
            .is_some_and(|(_, run)| run.end() == offsets.first);
        let end = offsets.last + 1;
        usize::from(follows || is_base(offsets.first))
            + usize::from(self.kept.contains_key(&end) || is_base(end))
    }

    /// Adjacent strays with the base offsets that their neighbours leave for them, if those leave one answer.
    fn renumbered(&self, runs: &[Run], touching: Sides, is_last: bool) -> Result<Option<Vec<Run>>> {
        let (first, last, segments) = (&runs[0], &runs[runs.len() - 1], &self.partition.segments);
        let number = first.origin.segment;
        let by_name = segments
            .get(number + 1)
            .filter(|_| last.to == self.lengths[number])
            .map(|next| next.base);
        let ends = [
            touching.end,
            by_name,
            self.witnessed_end.filter(|_| is_last),
        ];
        let starts = [
            touching.start,
            (first.from == Position::START).then_some(segments[number].base),
        ];
        let span = runs.iter().fold(0i64, |sum, run| {
            sum.saturating_add(run.end() - run.offsets.first)
        });
        // With no neighbour after it, an impossible offset one bit from the expected one is taken for that.
        let is_one_bit_off = |start: Offset| {
            let is_impossible = !self.is_free(first.offsets) || first.offsets.first < start;
            let expected = start + (first.head.base_offset - first.offsets.first);
            is_last
                && runs.len() == 1
                && is_impossible
                && (expected.0 ^ first.head.base_offset.0).count_ones() == 1
        };
        let fits = |start: &Offset| ends.contains(&Some(*start + span)) || is_one_bit_off(*start);
        let Some(mut next) = starts.into_iter().flatten().find(fits) else {
            return Ok(None);
        };
        let mut renumbered = runs.to_vec();
        for run in renumbered.iter_mut() {
            let offsets = OffsetRange {
                first: next,
                last: next + (run.offsets.last - run.offsets.first),
            };
            next = offsets.last + 1;
            if offsets == run.offsets {
                continue;
            }
            // Batches that follow on from each other, or that fill a gap elsewhere, are in the wrong file.
            let is_confirmed =
                !run.is_single() || (self.is_free(run.offsets) && self.sides_met(run.offsets) == 2);
            if is_confirmed || !self.is_free(offsets) || self.is_duplicate(run)? {
                return Ok(None);
            }
            let (stated, actual) = (
                run.head.base_offset,
                offsets.last - i64::from(run.head.last_offset_delta),
            );
            run.repairs.push(Repair::BaseOffset { stated, actual });
            (run.offsets, run.head.base_offset, run.tail.base_offset) = (offsets, actual, actual);
        }
        Ok(Some(renumbered))
    }

    /// Whether its first batch is kept already, from another place.
    fn is_duplicate(&self, run: &Run) -> Result<bool> {
        let Some((_, other)) = self.kept.range(..=run.offsets.first).next_back() else {
            return Ok(false);
        };
        if other.is_single() || other.offsets.last < run.offsets.first {
            return Ok(other.head == run.head);
        }
        let (log, mut at) = (
            self.partition
                .open_bare(other.origin.segment, self.reading)?,
            other.from,
        );
        while let Some(header) = log.peek_header(at)?.filter(|_| at < other.to) {
            if header.last_offset() >= run.head.last_offset() {
                return Ok(header == run.head);
            }
            at = at + header.size();
        }
        Ok(false)
    }

    /// A disk that writes a page to the wrong place leaves whole batches of another log, with torn ones
    /// beside them. Their offsets may happen to be free here, but they do not belong in this file.
    fn is_foreign(&self, run: &Run) -> bool {
        let (number, segments) = (run.origin.segment, &self.partition.segments);
        let end = segments
            .get(number + 1)
            .map_or(Offset::MAX, |next| next.base);
        let is_outside = run.offsets.last < segments[number].base || run.offsets.last >= end;
        let is_whole_file = run.from == Position::START && run.to == self.lengths[number];
        let is_small = self.lengths[number].0 <= PAGE_BYTES && !is_whole_file;
        is_outside
            && (self.files_in_place.contains(&number) || is_small)
            && self.sides_met(run.offsets) < 2
    }

    fn stray(&mut self, run: Run, between: OffsetRange, is_ordered: bool) -> Result<()> {
        if self.is_foreign(&run) {
            let scrap = run.scrap(format!(
                "the batches state {}, which belong in no place near them",
                run.offsets
            ));
            let kind = if self.is_duplicate(&run)? {
                ScrapKind::Duplicate
            } else {
                scrap.kind
            };
            self.scars.push(Scar {
                scrap: Scrap { kind, ..scrap },
                between,
            });
            return Ok(());
        }
        let is_in_order = is_ordered
            || (between.contains(run.offsets.first) && between.contains(run.offsets.last));
        if self.is_free(run.offsets)
            && (is_in_order || !run.is_single() || self.sides_met(run.offsets) > 0)
        {
            self.kept.insert(run.offsets.first, run);
            return Ok(());
        }
        let parts = if run.is_single() {
            vec![(false, run)]
        } else {
            self.divide(&run)?
        };
        for (is_free, run) in parts {
            if is_free {
                self.kept.insert(run.offsets.first, run);
            } else if self.is_duplicate(&run)? {
                let scrap = run.scrap(format!("the log has {} in another place", run.offsets));
                self.scars.push(Scar {
                    scrap: Scrap {
                        kind: ScrapKind::Duplicate,
                        ..scrap
                    },
                    between,
                });
            } else {
                let scrap = run.scrap(format!(
                    "the batches state {}, which do not fit the log",
                    run.offsets
                ));
                self.scars.push(Scar { scrap, between });
            }
        }
        Ok(())
    }

    /// The parts of a run whose offsets are free, and the parts whose offsets are taken.
    fn divide(&self, run: &Run) -> Result<Vec<(bool, Run)>> {
        let mut parts: Vec<(bool, Run)> = Vec::new();
        let log = self.partition.open_bare(run.origin.segment, self.reading)?;
        survey_runs(&log, run.origin, Cursor::at(run.from), |_, batch| {
            let Some(Ok(batch)) =
                batch.filter(|batch| batch.as_ref().is_ok_and(|batch| batch.from < run.to))
            else {
                return Ok(ControlFlow::Break(()));
            };
            let is_free = self.is_free(batch.offsets);
            if !parts
                .last_mut()
                .is_some_and(|(was_free, last)| *was_free == is_free && last.absorb(&batch, false))
            {
                parts.push((is_free, batch));
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(parts)
    }
}
