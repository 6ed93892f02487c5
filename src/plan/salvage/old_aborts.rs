//! What a copy's old transaction indexes say. A broker writes an entry for every abort, so they
//! still tell how a transaction ended when its marker is gone.

use std::collections::{BTreeMap, BTreeSet};

use super::gaps::{Gap, Loss};
use crate::format::index::AbortedTransaction;
use crate::log::partition::Partition;
use crate::types::{Offset, ProducerId};

/// The possible entries of one copy's indexes.
pub struct OldAborts<'a> {
    partition: &'a Partition,
    /// By the producer, and then by the offset of the marker.
    entries: BTreeMap<(ProducerId, Offset), AbortedTransaction>,
    /// The offsets of the markers.
    markers: BTreeSet<Offset>,
    /// The segments, by their number, whose index cannot be read or has an impossible entry.
    spoilt: BTreeSet<usize>,
}

/// What the indexes of a copy prove about the aborts in a gap, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proof {
    /// They may lack entries.
    Nothing,
    /// Nothing speaks against them being whole.
    SeemWhole,
    /// They also go on after the gap, so they were not cut short before it.
    Whole,
}

impl<'a> OldAborts<'a> {
    /// Reads the entries whose markers lie from `from` on, and before `end`. An index that cannot
    /// be read only means that less is known.
    pub fn read(partition: &'a Partition, from: Offset, end: Offset) -> Self {
        let mut old = Self {
            partition,
            entries: BTreeMap::new(),
            markers: BTreeSet::new(),
            spoilt: BTreeSet::new(),
        };
        for number in partition.segment_of(from)..partition.segments.len() {
            if !old.read_segment(number, end) {
                old.spoilt.insert(number);
            }
        }
        old
    }

    fn span(&self, number: usize) -> std::ops::Range<Offset> {
        let segments = &self.partition.segments;
        segments[number].base..segments.get(number + 1).map_or(Offset::MAX, |it| it.base)
    }

    /// Says whether the index is well formed.
    fn read_segment(&mut self, number: usize, end: Offset) -> bool {
        let index = match self.partition.index::<AbortedTransaction>(number) {
            Ok(Some(index)) => index,
            Ok(None) => return true,
            Err(_) => return false,
        };
        let span = self.span(number);
        let mut is_well_formed = index.ragged_bytes() == 0;
        for entry in index.entries() {
            let Ok((_, entry)) = entry else {
                return false;
            };
            let is_possible = entry.version == AbortedTransaction::VERSION
                && span.contains(&entry.last_offset)
                && entry.first_offset < entry.last_offset;
            is_well_formed &= is_possible;
            if is_possible && entry.last_offset < end {
                self.markers.insert(entry.last_offset);
                self.entries
                    .insert((entry.producer_id, entry.last_offset), entry);
            }
        }
        is_well_formed
    }

    /// Doubts each index that lacks the entry for one of these abort markers, which are in the log.
    pub fn hold_against(&mut self, abort_markers: &BTreeSet<Offset>) {
        for offset in abort_markers.difference(&self.markers) {
            self.spoilt.insert(self.partition.segment_of(*offset));
        }
    }

    /// The producer's first aborted transaction whose marker lies at this offset or after it.
    pub fn next_of(&self, producer: ProducerId, offset: Offset) -> Option<AbortedTransaction> {
        let mut later = self
            .entries
            .range((producer, offset)..=(producer, Offset::MAX));
        later.next().map(|(_, entry)| *entry)
    }

    /// Whether any producer's abort marker lay in this gap.
    pub fn has_abort_in(&self, gap: &Gap) -> bool {
        let offsets = gap.offsets();
        self.markers
            .range(offsets.first..=offsets.last)
            .next()
            .is_some()
    }

    /// `gap` is one of this copy's. Where no bytes are left of it, its index may be gone too.
    pub fn proof_for(&self, gap: &Gap) -> Proof {
        let first = self.partition.segment_of(gap.first);
        let last = self.partition.segment_of(gap.offsets().last);
        let is_spoilt = self.spoilt.range(first..=last).next().is_some();
        if is_spoilt || !matches!(gap.loss, Some(Loss::Unreadable(_))) {
            return Proof::Nothing;
        }
        let next_marker = self.markers.range(gap.offsets().last + 1..).next();
        if first == last && next_marker.is_some_and(|it| self.span(first).contains(it)) {
            Proof::Whole
        } else {
            Proof::SeemWhole
        }
    }
}
