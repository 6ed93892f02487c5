//! How a broker keeps a partition's list of leader epochs.

use crate::format::batch::Header;
use crate::format::checkpoint::EpochEntry;
use crate::types::{LeaderEpoch, Offset};

/// Both columns rise strictly.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Epochs(Vec<EpochEntry>);

impl Epochs {
    /// Takes in the entries one by one, as a broker does when it reads the checkpoint.
    pub fn load(entries: impl IntoIterator<Item = EpochEntry>) -> Self {
        let mut epochs = Self::default();
        for entry in entries {
            epochs.assign(entry);
        }
        epochs
    }

    /// The entries, oldest first.
    pub fn entries(&self) -> &[EpochEntry] {
        &self.0
    }

    /// The epoch of the last leader that is known.
    pub fn latest(&self) -> Option<LeaderEpoch> {
        self.0.last().map(|entry| entry.epoch)
    }

    /// A new entry evicts those that are not before it in both epoch and offset.
    pub fn assign(&mut self, new: EpochEntry) {
        while self
            .0
            .pop_if(|old| old.epoch >= new.epoch || old.start_offset >= new.start_offset)
            .is_some()
        {}
        self.0.push(new);
    }

    /// Takes note of an appended batch, and says whether the list changed. Legacy data has no
    /// epochs, and clears it.
    #[inline]
    pub fn append(&mut self, batch: &Header) -> bool {
        if batch.is_legacy() {
            return self.0.drain(..).count() > 0;
        }
        let is_new = batch.leader_epoch.0 >= 0 && self.latest() != Some(batch.leader_epoch);
        if is_new {
            self.assign(EpochEntry {
                epoch: batch.leader_epoch,
                start_offset: batch.base_offset,
            });
        }
        is_new
    }

    /// The epoch of the leader that wrote this offset.
    #[inline]
    pub fn at(&self, offset: Offset) -> Option<LeaderEpoch> {
        self.0[..self.0.partition_point(|entry| entry.start_offset <= offset)]
            .last()
            .map(|entry| entry.epoch)
    }

    /// The log now starts at `start`.
    pub fn truncate_start(&mut self, start: Offset) {
        let passed = self.0.partition_point(|entry| entry.start_offset <= start);
        if passed > 0 {
            self.0.drain(..passed - 1);
            self.0[0].start_offset = start;
        }
    }

    /// The log now ends before `end`.
    pub fn truncate_end(&mut self, end: Offset) {
        self.0.retain(|entry| entry.start_offset < end);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn epochs(pairs: &[(i32, i64)]) -> Epochs {
        Epochs::load(pairs.iter().map(|&(epoch, offset)| EpochEntry {
            epoch: LeaderEpoch(epoch),
            start_offset: Offset(offset),
        }))
    }

    #[test]
    fn eviction_and_truncation() {
        let mut list = epochs(&[(0, 0), (1, 10), (2, 10), (5, 30)]);
        assert_eq!(list.entries().len(), 3);
        assert_eq!(list.at(Offset(29)), Some(LeaderEpoch(2)));
        list.truncate_start(Offset(20));
        assert_eq!(list, epochs(&[(2, 20), (5, 30)]));
        list.truncate_end(Offset(30));
        assert_eq!(list, epochs(&[(2, 20)]));
    }
}
