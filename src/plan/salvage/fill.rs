//! Filling a gap from another replica, as far as that is provably the same log.

use crate::log::scan::Cursor;
use std::ops::ControlFlow;

use super::collect::survey_runs;
use super::gaps::Gap;
use super::piece::{Origin, Run};
use super::place::Kept;
use crate::error::Result;
use crate::format::batch::Header;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::log::scan::Entry;
use crate::rules::epochs::Epochs;
use crate::rules::gaps::Compaction;
use crate::types::{LeaderEpoch, Offset, OffsetRange, Position};

pub struct Filler<'a> {
    pub own: &'a Partition,
    pub epochs: Option<&'a Epochs>,

    pub reading: &'a Reading,
    /// A replica's batch that lies before the last gap. Gaps come in order, so the search for the next can start there, index or not.
    pub passed: std::cell::Cell<Option<(Origin, Offset, Position)>>,
}

/// What a replica has for a gap.
#[derive(Default)]
pub struct Offer {
    pub runs: Vec<Run>,
    /// Offsets that its cleaner has removed as well.
    pub compacted: Vec<OffsetRange>,
    /// Whether it has batches there that were left, since they are, or may be, of another history.
    pub has_diverged: bool,
}

/// How a replica's batch compares with ours at the same offsets.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Likeness {
    Absent,
    Same,
    /// Another leader wrote it.
    Later,
    Foreign,
}

fn compare(ours: &Header, theirs: &Header) -> Likeness {
    // One replica's cleaner may have thinned a batch that the other's has not.
    let is_same_content = ours.crc == theirs.crc
        || (ours.producer_id == theirs.producer_id && (ours.is_thinned() || theirs.is_thinned()));
    if ours.leader_epoch != theirs.leader_epoch {
        Likeness::Later
    } else if ours.offsets() == theirs.offsets() && is_same_content {
        Likeness::Same
    } else {
        Likeness::Foreign
    }
}

/// Our batches on either side of a gap, nearest first. There are several, since the replica may be
/// damaged or compacted at the nearest.
struct Anchors {
    before: Vec<Header>,
    after: Vec<Header>,
    /// Of the nearest on each side that the replica has.
    likeness: [Likeness; 2],
}

impl Anchors {
    fn around(gap: &Gap, kept: &Kept) -> Self {
        let before = kept
            .range(..gap.first)
            .rev()
            .take(2)
            .flat_map(|(_, run)| [run.tail, run.head]);
        let after = kept
            .range(gap.first..)
            .take(2)
            .flat_map(|(_, run)| [run.head, run.tail]);
        Self {
            before: before.take(3).collect(),
            after: after.take(3).collect(),
            likeness: [Likeness::Absent; 2],
        }
    }

    /// Takes the replica's next batch, and says whether later ones can add nothing.
    fn see(&mut self, theirs: &Run) -> bool {
        let judge = |anchors: &[Header]| {
            anchors
                .iter()
                .find(|ours| theirs.offsets.contains(ours.last_offset()))
                .map(|ours| compare(ours, &theirs.head))
        };
        self.likeness = [
            judge(&self.before).unwrap_or(self.likeness[0]),
            judge(&self.after).unwrap_or(Likeness::Absent),
        ];
        self.likeness[1] != Likeness::Absent
            || self
                .after
                .last()
                .is_none_or(|last| theirs.offsets.last >= last.last_offset())
    }
}

impl Filler<'_> {
    /// Where the gap's last offset is unknown, `most_bytes` bounds it.
    pub fn offer(
        &self,
        (copy, replica): (usize, &Partition),
        gap: &Gap,
        most_bytes: u64,
        kept: &Kept,
    ) -> Result<Offer> {
        let (wanted, mut anchors) = (gap.offsets(), Anchors::around(gap, kept));
        let (before, after) = (
            anchors.before.first().copied(),
            anchors.after.first().copied(),
        );
        let from = anchors.before.last().map_or(gap.first, Header::last_offset);
        let (mut offer, mut bytes) = (Offer::default(), 0);
        let (mut previous_end, mut flow) = (None, ControlFlow::Continue(()));
        for segment in replica.segment_of(from)..replica.segments.len() {
            let log = replica.open_bare(segment, self.reading)?;
            let (origin, indexed) = (
                Origin { copy, segment },
                replica.enter_at_offset(segment, &log, from)?.cursor,
            );
            let passed = self
                .passed
                .get()
                .filter(|(of, last, at)| *of == origin && *last < from && *at > indexed.position);
            let start = passed.map_or(indexed, |(.., at)| Cursor::at(at));
            previous_end = previous_end
                .or((start.position == Position::START).then_some(replica.segments[segment].base));
            survey_runs(&log, origin, start, |entry, run| {
                let (Entry::Sound(_), Some(Ok(run))) = (entry, run) else {
                    previous_end = None;
                    return Ok(flow);
                };
                let is_compacted = || self.own.compaction(self.reading) == Compaction::Compacted;
                let end = previous_end
                    .replace(run.end())
                    .filter(|end| *end < run.offsets.first && is_compacted());
                offer.compacted.extend(
                    end.and_then(|end| {
                        OffsetRange::until(end, run.offsets.first)?.intersect(wanted)
                    }),
                );
                if run.offsets.last < from {
                    self.passed.set(Some((origin, run.offsets.last, run.from)));
                }
                let is_settled = anchors.see(&run);
                // The log's start may lie within its first batch.
                let starts_inside = wanted.contains(run.offsets.first) || before.is_none();
                if starts_inside
                    && wanted.contains(run.offsets.last)
                    && (gap.last.is_some() || bytes < most_bytes)
                {
                    bytes += run.bytes();
                    self.add(&mut offer.runs, run);
                } else if is_settled && run.offsets.last >= gap.first {
                    flow = ControlFlow::Break(());
                }
                Ok(flow)
            })?;
            if flow.is_break() {
                break;
            }
        }
        let likeness = anchors.likeness;
        let is_same_topic = self
            .own
            .topic_id()
            .parsed()
            .is_some_and(|id| replica.topic_id().parsed() == Some(id));
        let is_ours = |run: &&Run| {
            let ours = |offset| self.epoch_at(offset, before, after);
            // Legacy messages have no epoch to show a divergence by.
            run.head.is_legacy()
                || [ours(run.offsets.first), ours(run.offsets.last)]
                    == [Some(run.head.leader_epoch); 2]
        };
        let usable = match likeness {
            [Likeness::Later | Likeness::Foreign, _] | [_, Likeness::Foreign] => 0,
            // Logs that agree at one offset and epoch agree on all before it.
            [_, Likeness::Same] => offer.runs.len(),
            [Likeness::Absent, _] if !is_same_topic => 0,
            _ => offer.runs.iter().take_while(is_ours).count(),
        };
        offer.has_diverged = usable < offer.runs.len();
        offer.runs.truncate(usable);
        if likeness[1] != Likeness::Same {
            offer.compacted.clear();
        }
        Ok(offer)
    }

    /// A run ends where one of our segments or epochs does, so that each part can go its own way.
    fn add(&self, runs: &mut Vec<Run>, run: Run) {
        let place = |offset| {
            (
                self.own.segment_of(offset),
                self.epochs.and_then(|epochs| epochs.at(offset)),
            )
        };
        if !runs.last_mut().is_some_and(|last| {
            place(last.offsets.first) == place(run.offsets.last) && last.absorb(&run, false)
        }) {
            runs.push(run);
        }
    }

    /// The epoch in which our log got this offset.
    fn epoch_at(
        &self,
        offset: Offset,
        before: Option<Header>,
        after: Option<Header>,
    ) -> Option<LeaderEpoch> {
        let [before, after] =
            [before, after].map(|header| header.map(|header| header.leader_epoch));
        self.epochs
            .and_then(|epochs| epochs.at(offset))
            .or(before.filter(|_| before == after))
    }
}

impl Offer {
    /// What is still missing of a gap.
    pub fn leaves(&self, gap: &Gap, most_bytes: u64) -> Vec<Gap> {
        let mut covered: Vec<_> = self
            .runs
            .iter()
            .map(|run| run.offsets)
            .chain(self.compacted.iter().copied())
            .collect();
        covered.sort_unstable();
        let (mut left, mut next) = (Vec::new(), gap.first);
        for offsets in covered {
            left.extend((next < offsets.first).then(|| Gap {
                first: next,
                last: Some(offsets.first - 1),
                ..*gap
            }));
            next = offsets.last + 1;
        }
        let is_done = gap.last.map_or(
            self.runs.iter().map(Run::bytes).sum::<u64>() >= most_bytes,
            |last| next > last,
        );
        left.extend((!is_done).then_some(Gap {
            first: next,
            ..*gap
        }));
        left
    }
}
