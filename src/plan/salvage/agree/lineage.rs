//! Which leader's batches count at each offset.
//!
//! When a leader is elected, the others cut whatever it does not have. So the true log is that of
//! the replica which has seen the latest leader, even if another replica's is longer.

use crate::log::partition::Partition;
use crate::plan::salvage::epochs;
use crate::plan::salvage::remains::Remains;
use crate::plan::salvage::run::{Run, end_of};
use crate::rules::epochs::Epochs;
use crate::types::{LeaderEpoch, Offset, OffsetRange};

/// The leaders that one replica knows of.
struct History {
    epochs: Epochs,
    /// Whether `epochs` is its checkpoint, and so also speaks for the batches that it has lost.
    is_checkpoint: bool,
    /// The offsets and the epoch of each of its runs.
    runs: Vec<(OffsetRange, LeaderEpoch)>,
}

impl History {
    fn of(remains: &Remains, partition: &Partition, highest: Option<LeaderEpoch>) -> Self {
        let mut runs = Vec::new();
        for run in remains.kept.values() {
            if let Some(epoch) = run.epoch() {
                runs.push((run.offsets, epoch));
            }
        }
        let is_possible = |checkpoint: &Epochs| highest.is_none() || checkpoint.latest() <= highest;
        match partition.epochs().parsed() {
            Some(checkpoint)
                if is_possible(checkpoint) && epochs::agree(&remains.kept, checkpoint) =>
            {
                let is_empty = checkpoint.entries().is_empty();
                Self {
                    epochs: if is_empty {
                        epochs::from_batches(&remains.kept)
                    } else {
                        checkpoint.clone()
                    },
                    is_checkpoint: !is_empty,
                    runs,
                }
            }
            _ => Self {
                epochs: epochs::from_batches(&remains.kept),
                is_checkpoint: false,
                runs,
            },
        }
    }

    /// Whether a batch of this epoch can lie at this offset in this replica's log.
    fn allows(&self, offset: Offset, epoch: LeaderEpoch) -> bool {
        if self.is_checkpoint
            && let Some(listed) = self.epochs.at(offset)
        {
            return epoch == listed;
        }
        let begun = self.runs.partition_point(|(run, _)| run.first <= offset);
        let ended = self.runs.partition_point(|(run, _)| run.last < offset);
        let before = self.runs[..begun].last();
        let after = self.runs.get(ended);
        before.is_none_or(|(_, before)| *before <= epoch)
            && after.is_none_or(|(_, after)| epoch <= *after)
    }

    /// Where the first leader after this one began.
    fn end_of(&self, epoch: LeaderEpoch) -> Option<Offset> {
        let mut entries = self.epochs.entries().iter();
        Some(entries.find(|entry| entry.epoch > epoch)?.start_offset)
    }
}

/// The histories of the replicas that have seen the latest leader.
pub struct Lineage {
    /// They agree unless one is damaged. So a batch is ruled out only if all of them rule it out.
    latest: Vec<History>,
    /// The last epoch of each replica, by its number.
    last_epochs: Vec<Option<LeaderEpoch>>,
}

impl Lineage {
    /// `highest` is the partition's leader epoch in the metadata.
    pub fn of(replicas: &[Remains], copies: &[Partition], highest: Option<LeaderEpoch>) -> Self {
        let mut histories = Vec::new();
        for replica in replicas {
            histories.push(History::of(replica, &copies[replica.copy], highest));
        }
        let last_epochs: Vec<_> = histories.iter().map(|it| it.epochs.latest()).collect();
        let latest_epoch = last_epochs.iter().copied().max().flatten();
        histories.retain(|history| history.epochs.latest() == latest_epoch);
        Self {
            latest: histories,
            last_epochs,
        }
    }

    /// Whether no election has ruled this batch out.
    pub fn allows(&self, batch: &Run) -> bool {
        let Some(epoch) = batch.epoch() else {
            return true;
        };
        let offset = batch.offsets.last;
        self.latest.iter().any(|it| it.allows(offset, epoch))
    }

    /// The last leader that a replica knows of.
    pub fn last_epoch(&self, replica: &Remains) -> Option<LeaderEpoch> {
        self.last_epochs[replica.copy]
    }

    /// The offset at which a leader took over of which this replica has not heard, if the replica's
    /// files go on beyond it.
    pub fn overtakes(&self, replica: &Remains, partition: &Partition) -> Option<Offset> {
        let epoch = self.last_epoch(replica)?;
        let taken_over = self.latest.iter().filter_map(|it| it.end_of(epoch)).max()?;
        let last_base = partition.segments.last().map(|segment| segment.base);
        let lost_end = replica.lost().last().map(|gap| gap.offsets().last + 1);
        let reached = end_of(&replica.kept).max(last_base).max(lost_end)?;
        if reached > taken_over {
            Some(taken_over)
        } else {
            None
        }
    }
}
