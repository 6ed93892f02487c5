//! A partition's log as it will be. It says where each batch comes from, and holds none of them.

use std::path::PathBuf;
use std::sync::Arc;

use super::correction::Odds;
use super::cut::Cut;
use super::dropped::{Dropped, Reason};
use super::gaps::Gap;
use super::layout::NewSegment;
use super::markers::{Evidence, NewMarker};
use super::open_at_losses::OpenAtLosses;
use super::run::{Origin, Run};
use crate::format::names::FileKind;
use crate::log::partition::Partition;
use crate::problem::Problem;
use crate::rules::epochs::Epochs;
use crate::types::{Offset, OffsetRange, Position};

/// One copy's new log, and all that is needed to explain it.
#[derive(Clone)]
pub struct NewLog {
    /// The copies that its batches come from.
    pub copies: Vec<Partition>,
    /// The number of the copy that it replaces.
    pub copy: usize,
    pub start: Offset,
    pub segments: Vec<NewSegment>,
    pub epochs: Epochs,
    /// The length of each of the original's `.log` files.
    pub lengths: Vec<Position>,
    pub dropped: Vec<Dropped>,
    /// The offsets that stay lost, in order.
    pub lost: Vec<Gap>,
    pub open_at_losses: Arc<OpenAtLosses>,
    pub markers: Vec<NewMarker>,
    pub cut: Option<Cut>,
    /// The `--from` copies, by their number, that could not be used for a gap.
    pub diverged: Vec<(usize, Gap)>,
    /// The gaps of which nothing tells whether they are a loss.
    pub unexplained: Vec<Problem>,
    /// From this offset on, the original's snapshots and transaction indexes are of other batches.
    pub differs_from: Option<Offset>,
    /// Whether another copy was held against it.
    pub is_compared: bool,
    /// Whether it may have transactions, so that indexes and snapshots depend on earlier segments.
    pub has_transactions: bool,
}

impl NewLog {
    /// The copy that it replaces.
    pub fn own(&self) -> &Partition {
        &self.copies[self.copy]
    }

    /// The `.log` that a run's batches are read from.
    pub fn file(&self, origin: Origin) -> PathBuf {
        self.copies[origin.copy].path(origin.segment, FileKind::Log)
    }

    /// The offset that the next record will get.
    pub fn end(&self) -> Offset {
        self.segments
            .last()
            .map(NewSegment::end)
            .unwrap_or_default()
    }

    /// All its runs, in the order of their offsets.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.segments.iter().flat_map(|segment| &segment.runs)
    }

    /// The runs that come from other copies.
    pub fn borrowed(&self) -> impl Iterator<Item = &Run> {
        self.runs()
            .filter(|run| !run.lies_in(self.copy) && run.made.is_none())
    }

    /// How many of its `.log` files differ from the original's.
    pub fn changed_segments(&self) -> usize {
        self.segments.iter().filter(|it| !it.is_unchanged).count()
    }

    /// Whether its `.log` files are just the original's.
    pub fn is_unchanged(&self) -> bool {
        self.segments.len() == self.own().segments.len() && self.changed_segments() == 0
    }

    /// The offsets of the intact batches that are left out for this reason.
    pub fn left_out(&self, reason: Reason) -> Option<OffsetRange> {
        let dropped = self.dropped.iter().filter(|it| it.reason == reason);
        dropped.map(|it| it.offsets).fold(None, OffsetRange::hull)
    }

    /// The worst odds among the bits and bytes that it has guessed.
    pub fn worst_odds(&self) -> Option<Odds> {
        self.runs().filter_map(Run::odds).min()
    }

    /// Whether it aborts a transaction that may have been committed.
    pub fn aborts_on_a_guess(&self) -> bool {
        self.markers.iter().any(|it| it.evidence == Evidence::None)
    }

    /// Whether records stay lost, or may become hidden.
    pub fn loses_records(&self) -> bool {
        !self.lost.is_empty() || self.aborts_on_a_guess()
    }

    /// Whether it leaves out bytes that may hold something, with no other copy to speak for them.
    pub fn drops_unknown_bytes(&self) -> bool {
        let is_vouched_for =
            self.is_compared || self.cut.is_some() || self.borrowed().next().is_some();
        !is_vouched_for && self.dropped.iter().any(Dropped::may_hold_records)
    }

    /// Whether the operator must agree to it with `--accept-loss`.
    pub fn needs_consent(&self) -> bool {
        self.loses_records()
            || self.drops_unknown_bytes()
            || self.left_out(Reason::Outvoted).is_some()
            || self.worst_odds().is_some_and(Odds::need_consent)
    }
}
