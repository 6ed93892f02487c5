//! Runs of intact batches. A plan holds runs and not batches, so that its size does not grow with
//! the log's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::correction::{Correction, Odds};
use crate::format::batch::Header;
use crate::types::{LeaderEpoch, Offset, OffsetRange, Position, Timestamp};

/// A longer run is cut, so that any run fits a segment and is quick to search.
const RUN_BYTES: u64 = 16 << 20;

/// The runs of a log, by their first offsets. No two overlap.
pub type Kept = BTreeMap<Offset, Run>;

/// A `.log` file: the number of a copy of the partition, and of a segment in that copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Origin {
    pub copy: usize,
    pub segment: usize,
}

/// Intact batches that lie together in one file, with one leader epoch and rising offsets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub origin: Origin,
    pub from: Position,
    pub to: Position,
    pub offsets: OffsetRange,
    /// The header of its first batch, as corrected.
    pub head: Header,
    /// The header of its last batch, as corrected.
    pub tail: Header,
    /// The largest time of its batches that were read. Runs that `verify` has seen are not.
    pub largest_time: Timestamp,
    /// A run with corrections is one batch.
    pub corrections: Vec<Correction>,
    /// The bytes of a batch that no file holds, because it was made to stand in for lost ones.
    pub made: Option<Vec<u8>>,
    /// Whether it is one batch that an earlier repair made to stand in for lost ones.
    pub is_stand_in: bool,
}

/// How far a batch can be believed, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    /// An earlier repair made it, in the place of lost batches.
    StandIn,
    /// Its CRC holds only after a bit or a byte was changed.
    Guessed,
    /// Its records are intact, and a field of its header was corrected.
    Corrected,
    Intact,
}

/// Whether a run may go on across offsets that no batch holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gaps {
    /// The cleaner has removed them.
    Allowed,
    EndTheRun,
}

impl Run {
    /// One batch. `first` is its first record's offset, which a legacy wrapper's header lacks.
    pub fn of(origin: Origin, from: Position, header: Header, first: Offset) -> Self {
        let last = header.last_offset();
        Self {
            origin,
            from,
            to: from + header.size(),
            offsets: OffsetRange {
                first: first.min(last),
                last,
            },
            head: header,
            tail: header,
            largest_time: header.max_timestamp,
            corrections: Vec::new(),
            made: None,
            is_stand_in: header.is_filler(),
        }
    }

    /// A batch that stands in for lost ones. Its origin means nothing.
    pub fn made(header: Header, bytes: Vec<u8>) -> Self {
        let nowhere = Origin {
            copy: usize::MAX,
            segment: 0,
        };
        Self {
            made: Some(bytes),
            ..Self::of(nowhere, Position::START, header, header.base_offset)
        }
    }

    /// Whether its bytes lie in a file of this copy.
    pub fn lies_in(&self, copy: usize) -> bool {
        self.origin.copy == copy
    }

    /// The size of its batches.
    pub fn bytes(&self) -> u64 {
        self.to - self.from
    }

    /// Whether it is one batch.
    pub fn is_single(&self) -> bool {
        self.bytes() == self.head.size()
    }

    /// The offset after its last one.
    pub fn end(&self) -> Offset {
        self.offsets.last + 1
    }

    /// Its leader epoch. Legacy messages have none.
    pub fn epoch(&self) -> Option<LeaderEpoch> {
        if self.head.leader_epoch == LeaderEpoch::NONE {
            None
        } else {
            Some(self.head.leader_epoch)
        }
    }

    /// The odds that its bytes are false, if they were guessed.
    pub fn odds(&self) -> Option<Odds> {
        let corrections = self.corrections.iter();
        corrections.filter_map(|it| it.odds(self.bytes())).min()
    }

    /// How sure it is that these are the batches that were written. Of two copies, the surer one
    /// wins.
    pub fn trust(&self) -> Trust {
        if self.is_stand_in {
            Trust::StandIn
        } else if self.odds().is_some() {
            Trust::Guessed
        } else if self.corrections.is_empty() {
            Trust::Intact
        } else {
            Trust::Corrected
        }
    }

    /// Notes whether this batch is a marker that was made along with the stand-in before it. All
    /// the stand-ins for one loss have the same time.
    pub fn follow(&mut self, before: &Run) {
        self.is_stand_in |= before.is_stand_in
            && self.head.is_control()
            && self.offsets.first == before.end()
            && self.head.max_timestamp == before.tail.max_timestamp;
    }

    /// Gives a single batch another leader epoch.
    pub fn correct_epoch(&mut self, actual: LeaderEpoch) {
        assert!(self.is_single(), "only one batch is corrected at a time");
        let stated = self.head.leader_epoch;
        self.corrections
            .push(Correction::LeaderEpoch { stated, actual });
        self.head.leader_epoch = actual;
        self.tail = self.head;
    }

    /// Moves a single batch to other offsets.
    pub fn correct_offsets(&mut self, offsets: OffsetRange) {
        assert!(self.is_single(), "only one batch is corrected at a time");
        let stated = self.head.base_offset;
        let actual = offsets.last - i64::from(self.head.last_offset_delta);
        self.corrections
            .push(Correction::BaseOffset { stated, actual });
        self.offsets = offsets;
        self.head.base_offset = actual;
        self.tail = self.head;
    }

    /// Takes in the run after it, and says whether they could be one.
    pub fn absorb(&mut self, next: &Run, gaps: Gaps) -> bool {
        let lie_together = self.origin == next.origin && self.to == next.from;
        let are_ordinary = self.trust() == Trust::Intact && next.trust() == Trust::Intact;
        let offsets_go_on = match gaps {
            Gaps::Allowed => next.offsets.first >= self.end(),
            Gaps::EndTheRun => next.offsets.first == self.end(),
        };
        let fit_a_segment = next.offsets.last.relative_to(self.offsets.first).is_some()
            && next.to - self.from <= RUN_BYTES;
        let have_one_epoch = self.epoch() == next.epoch();
        if !(lie_together && are_ordinary && offsets_go_on && fit_a_segment && have_one_epoch) {
            return false;
        }
        self.to = next.to;
        self.offsets.last = next.offsets.last;
        self.tail = next.tail;
        self.largest_time = self.largest_time.max(next.largest_time);
        true
    }
}

/// The offset after the last run.
pub fn end_of(kept: &Kept) -> Option<Offset> {
    kept.values().next_back().map(Run::end)
}

/// The runs that hold any of these offsets, in order.
pub fn overlapping(kept: &Kept, offsets: OffsetRange) -> impl Iterator<Item = &Run> {
    let start = match kept.range(..=offsets.first).next_back() {
        Some((first, run)) if run.offsets.last >= offsets.first => *first,
        _ => offsets.first,
    };
    kept.range(start..=offsets.last).map(|(_, run)| run)
}
