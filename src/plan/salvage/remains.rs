//! What is left of one copy of a partition.

use serde::{Deserialize, Serialize};

use super::dropped::{Dropped, Reason, set_aside};
use super::gaps::{self, Gap, Loss};
use super::run::{Kept, Origin, Run, end_of};
use super::{collect, epochs, place};
use crate::error::Result;
use crate::facts::Sightings;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::problem::Problem;
use crate::types::{Offset, Position};

/// A copy's intact batches, the bytes that are of no use, and the offsets that it lacks.
#[derive(Clone, Serialize, Deserialize)]
pub struct Remains {
    /// Its number among the copies.
    pub copy: usize,
    /// The offset at which its log starts, whether or not a batch is left there.
    pub start: Offset,
    pub kept: Kept,
    /// A loss names these by their number, so the list only grows.
    pub dropped: Vec<Dropped>,
    /// In order.
    pub gaps: Vec<Gap>,
    /// The length of each `.log`.
    pub lengths: Vec<Position>,
    /// The gaps of which nothing tells whether they are a loss.
    pub unexplained: Vec<Problem>,
    /// The `--from` copies, by their number, that could not be used for a gap.
    pub diverged: Vec<(usize, Gap)>,
    /// From this offset on, the batches are not those that the copy's snapshots and transaction
    /// indexes were made for.
    pub differs_from: Option<Offset>,
    /// From this offset on, even its segments' names and its checkpoints are of a log that is gone.
    pub void_from: Option<Offset>,
}

impl Remains {
    /// Reads a copy. `seen` is what `verify` has seen of it, which need not be read again.
    pub fn of(
        partition: &Partition,
        copy: usize,
        seen: Option<&Sightings>,
        reading: &Reading,
    ) -> Result<Self> {
        let found = collect::collect(partition, copy, seen, reading)?;
        let mut placed = place::place(partition, &found, reading)?;
        let witnessed_end = partition.witnesses().reached_beyond(Offset::MIN);
        let is_final = witnessed_end >= end_of(&placed.kept);
        epochs::correct(&mut placed.kept, partition.epochs().parsed(), is_final);
        let start = match partition.missing_head() {
            Some(head) => head.first,
            None => partition.log_start(),
        };
        Ok(Self {
            copy,
            start,
            gaps: gaps::find(partition, start, &found, &placed, reading),
            kept: placed.kept,
            dropped: placed.dropped,
            lengths: found.lengths,
            unexplained: found.unexplained,
            diverged: Vec::new(),
            differs_from: None,
            void_from: None,
        })
    }

    /// Whether this, which came from another host, can be what [`Self::of`] gives for the
    /// partition.
    pub fn can_be_of(&self, partition: &Partition, copy: usize) -> bool {
        let lies_in_a_file = |origin: Origin, from: Position, to: Position| {
            let length = self.lengths.get(origin.segment);
            origin.copy == copy && from < to && length.is_some_and(|length| to <= *length)
        };
        let mut end = Offset::MIN;
        for (first, run) in &self.kept {
            let is_in_order = end <= *first && *first == run.offsets.first && *first < run.end();
            let is_plain = run.made.is_none() && (run.is_single() || run.corrections.is_empty());
            let can_be_corrected = run.corrections.iter().all(|it| it.fits(run.bytes()));
            let is_there = lies_in_a_file(run.origin, run.from, run.to);
            if !(is_in_order && is_plain && can_be_corrected && is_there) {
                return false;
            }
            end = run.end();
        }
        let names_dropped_bytes = |gap: &Gap| match gap.loss {
            Some(Loss::Unreadable(number)) => number < self.dropped.len(),
            _ => true,
        };
        self.copy == copy
            && self.lengths.len() == partition.segments.len()
            && self.diverged.is_empty()
            && self
                .dropped
                .iter()
                .all(|it| lies_in_a_file(it.origin, it.from, it.to))
            && self
                .gaps
                .iter()
                .all(|gap| names_dropped_bytes(gap) && gap.first <= gap.offsets().last)
            && self
                .gaps
                .is_sorted_by(|gap, next| gap.offsets().last < next.first)
    }

    /// Takes a run into the log, which must have room for it.
    pub fn keep(&mut self, run: Run) {
        let replaced = self.kept.insert(run.offsets.first, run);
        assert!(replaced.is_none(), "two runs start at one offset");
    }

    /// Accounts for a run that leaves the log. One that was only borrowed leaves no trace.
    pub fn leave_out(&mut self, run: &Run, reason: Reason) {
        if run.lies_in(self.copy) {
            set_aside(&mut self.dropped, run, reason);
        }
    }

    /// Notes that the log's batches change at this offset.
    pub fn differ_from(&mut self, offset: Offset) {
        self.differs_from = Some(self.differs_from.map_or(offset, |it| it.min(offset)));
    }

    /// Notes that nothing in the copy holds from this offset on.
    pub fn make_void_from(&mut self, offset: Offset) {
        self.differ_from(offset);
        self.void_from = Some(self.void_from.map_or(offset, |it| it.min(offset)));
    }

    /// The base offsets of the copy's segments that still hold.
    pub fn bases(&self, partition: &Partition) -> Vec<Offset> {
        let limit = self.void_from.unwrap_or(Offset::MAX);
        let bases = partition.segments.iter().map(|segment| segment.base);
        bases.take_while(|base| *base <= limit).collect()
    }

    /// The gaps that are a loss.
    pub fn lost(&self) -> impl Iterator<Item = &Gap> {
        self.gaps.iter().filter(|gap| gap.loss.is_some())
    }
}
