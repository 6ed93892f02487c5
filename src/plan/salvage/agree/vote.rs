//! Going through all replicas at once, batch by batch, and choosing the true batch at each offset.

use std::cmp::Reverse;

use super::lineage::Lineage;
use super::shares::Share;
use crate::error::Result;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::plan::salvage::batches::Headers;
use crate::plan::salvage::dropped::Reason;
use crate::plan::salvage::likeness::{Likeness, compare};
use crate::plan::salvage::remains::Remains;
use crate::plan::salvage::run::{Gaps, Run, Trust, end_of};
use crate::rules::gaps::Compaction;
use crate::types::{LeaderEpoch, Offset, OffsetRange};

/// One replica, whose old batches are taken in turn and whose new log grows.
struct Voter<'a> {
    old: Headers<'a>,
    new: &'a mut Remains,
    partition: &'a Partition,
    share: &'a Share,
    all_shares: &'a [Share],
    /// Where a tie is left, the replica that has seen the latest leader and then the longest wins.
    rank: (Option<LeaderEpoch>, Option<Offset>),
    /// The first of the batches at its end that an election has ruled out.
    ruled_out_from: Option<Offset>,
    /// Whether it has been given a batch of another replica.
    has_taken: bool,
}

/// Gives each replica the true batches of its share. Returns, in order, the offsets that those
/// hold or that the cleaner has removed.
pub fn vote(
    replicas: &mut [Remains],
    shares: &[Share],
    lineage: &Lineage,
    compaction: Compaction,
    copies: &[Partition],
    reading: &Reading,
) -> Result<Vec<OffsetRange>> {
    let mut voters = Vec::new();
    for (replica, share) in replicas.iter_mut().zip(shares) {
        let old = std::mem::take(&mut replica.kept);
        voters.push(Voter {
            rank: (lineage.last_epoch(replica), end_of(&old)),
            old: Headers::new(old.into_values(), copies, reading),
            partition: &copies[replica.copy],
            new: replica,
            share,
            all_shares: shares,
            ruled_out_from: None,
            has_taken: false,
        });
    }
    let mut held: Vec<OffsetRange> = Vec::new();
    while let Some(winner) = next_winner(&mut voters, lineage, compaction)? {
        let is_cleaned_away =
            compaction == Compaction::Compacted && is_cleaned_away(&winner, &mut voters)?;
        for voter in &mut voters {
            voter.accept(&winner, is_cleaned_away, lineage, compaction)?;
        }
        // A gap that a replica vouches for is no loss, and need not be remembered.
        let is_no_loss = |first: Offset| match OffsetRange::until(first, winner.offsets.first) {
            Some(gap) => compaction == Compaction::Compacted && is_vouched_for(gap, shares),
            None => true,
        };
        match held.last_mut() {
            Some(last) if is_no_loss(last.last + 1) => last.last = winner.offsets.last,
            _ => held.push(winner.offsets),
        }
    }
    for voter in voters {
        if let Some(offset) = voter.ruled_out_from {
            voter.new.make_void_from(offset);
        }
    }
    Ok(held)
}

/// Whether some replica has lost nothing in these offsets.
fn is_vouched_for(gap: OffsetRange, shares: &[Share]) -> bool {
    shares.iter().any(|share| share.vouches_for(gap))
}

/// Whether a replica that has lost nothing there lacks this batch. Its cleaner has then removed it.
fn is_cleaned_away(batch: &Run, voters: &mut [Voter]) -> Result<bool> {
    for voter in voters {
        let next = voter.old.peek()?;
        let lacks_it = next.is_none_or(|next| next.offsets.first > batch.offsets.last);
        if lacks_it && voter.share.vouches_for(batch.offsets) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether two batches that share an offset stem from one that a producer sent.
fn are_one_batch(ours: &Run, theirs: &Run, compaction: Compaction) -> bool {
    if compare(&ours.head, &theirs.head).is_one_batch() {
        return true;
    }
    // The cleaner and `kdump erase` change the offsets of a legacy message, and even its format.
    let is_legacy = ours.head.is_legacy() || theirs.head.is_legacy();
    let is_thinned = ours.head.is_thinned() || theirs.head.is_thinned();
    is_legacy && (is_thinned || compaction == Compaction::Compacted)
}

/// The true batch among the replicas' next ones.
fn next_winner(
    voters: &mut [Voter],
    lineage: &Lineage,
    compaction: Compaction,
) -> Result<Option<Run>> {
    let mut candidates = Vec::new();
    for voter in voters.iter_mut() {
        if let Some(batch) = voter.next_allowed(lineage)? {
            candidates.push((batch, voter.rank));
        }
    }
    let Some(earliest) = candidates.iter().map(|(batch, _)| batch.offsets).min() else {
        return Ok(None);
    };
    candidates.retain(|(batch, _)| batch.offsets.first <= earliest.last);
    let best = candidates.iter().max_by_key(|(batch, rank)| {
        let is_alike = |(other, _): &&(Run, _)| are_one_batch(batch, other, compaction);
        let votes = candidates.iter().filter(is_alike).count();
        let is_certain = batch.trust() > Trust::Guessed;
        // Records that were erased on one replica must not spread from another. But a marker that
        // the cleaner has emptied would leave a transaction open.
        let preferred_count = if batch.head.is_control() {
            i64::from(batch.head.count)
        } else {
            -i64::from(batch.head.count)
        };
        let thinness = if votes > 1 { preferred_count } else { 0 };
        let is_real = batch.trust() > Trust::StandIn;
        let copy = Reverse(batch.origin.copy);
        (
            is_certain,
            is_real,
            votes,
            thinness,
            batch.trust(),
            *rank,
            copy,
        )
    });
    Ok(best.map(|(batch, _)| batch.clone()))
}

impl Voter<'_> {
    /// Its next batch that no election has ruled out.
    fn next_allowed(&mut self, lineage: &Lineage) -> Result<Option<Run>> {
        while let Some(batch) = self.old.peek()? {
            if lineage.allows(batch) {
                return Ok(Some(batch.clone()));
            }
            let batch = self.old.take()?.expect("it was just seen");
            self.ruled_out_from.get_or_insert(batch.offsets.first);
            self.new.differ_from(batch.offsets.first);
            self.new.leave_out(&batch, Reason::RuledOut);
        }
        Ok(None)
    }

    /// Keeps its own form of the true batch, or else leaves out what it has there and takes that.
    fn accept(
        &mut self,
        winner: &Run,
        is_cleaned_away: bool,
        lineage: &Lineage,
        compaction: Compaction,
    ) -> Result<()> {
        let mut has_its_own = false;
        let mut has_given_way = false;
        while let Some(own) = self.next_allowed(lineage)?
            && own.offsets.first <= winner.offsets.last
        {
            self.old.take()?;
            if let Some(reason) = self.objection(&own, winner, compaction) {
                self.new.leave_out(&own, reason);
                if reason == Reason::Outvoted || own.is_stand_in {
                    self.new.differ_from(own.offsets.first);
                }
                has_given_way = true;
            } else {
                has_its_own = true;
                self.ruled_out_from = None;
                self.append(own, compaction);
            }
        }
        let offsets = winner.offsets;
        let is_lost = self.share.wants(offsets) && !is_cleaned_away;
        let is_overruled = has_given_way || self.ruled_out_from.is_some();
        // The records that it has been given may need a marker that its own cleaner has removed.
        let is_needed_marker = self.has_taken && winner.head.is_control();
        let is_due = is_lost || is_overruled || is_needed_marker;
        let is_in_share = self.share.offsets.contains(offsets.last);
        if !has_its_own && is_due && is_in_share && self.has_room_for(winner) {
            self.has_taken = true;
            if compaction == Compaction::Compacted {
                self.new.differ_from(offsets.first);
            }
            self.append(winner.clone(), compaction);
        }
        Ok(())
    }

    /// Why its own batch cannot stay where the true one lies.
    fn objection(&self, own: &Run, winner: &Run, compaction: Compaction) -> Option<Reason> {
        let is_winner = (own.origin, own.from) == (winner.origin, winner.from);
        let is_doubtful = own.trust() <= Trust::Guessed;
        if !self.has_room_for(own) {
            return Some(Reason::Outvoted);
        }
        if is_winner {
            return None;
        }
        if is_doubtful {
            let is_same = compare(&own.head, &winner.head) == Likeness::Same;
            let is_as_good = is_same && own.trust() == winner.trust();
            return if is_as_good {
                None
            } else {
                Some(Reason::Replaced)
            };
        }
        if are_one_batch(own, winner, compaction) {
            // The records that it has been given need the marker that its cleaner has emptied.
            let lacks_marker = own.head.is_control() && own.head.count < winner.head.count;
            return if lacks_marker && self.has_taken {
                Some(Reason::Replaced)
            } else {
                None
            };
        }
        // With the same CRC, only a field that the CRC does not cover is wrong.
        if own.head.crc == winner.head.crc {
            Some(Reason::Replaced)
        } else {
            Some(Reason::Outvoted)
        }
    }

    fn has_room_for(&self, batch: &Run) -> bool {
        end_of(&self.new.kept).is_none_or(|end| end <= batch.offsets.first)
    }

    /// A run ends where one of this replica's segments does.
    fn append(&mut self, batch: Run, compaction: Compaction) {
        let segments = &self.partition.segments;
        let segment_of = |offset: Offset| segments.partition_point(|it| it.base <= offset);
        if let Some(last) = self.new.kept.values_mut().next_back()
            && segment_of(last.offsets.last) == segment_of(batch.offsets.last)
        {
            // Stand-ins go between two runs, so a run ends at each gap that may be a loss.
            let gap = OffsetRange::until(last.end(), batch.offsets.first);
            let is_cleaners_gap = compaction == Compaction::Compacted
                && gap.is_some_and(|gap| is_vouched_for(gap, self.all_shares));
            let gaps = if is_cleaners_gap {
                Gaps::Allowed
            } else {
                Gaps::EndTheRun
            };
            if last.absorb(&batch, gaps) {
                return;
            }
        }
        self.new.keep(batch);
    }
}
