//! What a manifest or `__remote_log_metadata` says of a remote segment.

use crate::format::checkpoint::EpochEntry;
use crate::rules::epochs::Epochs;
use crate::types::{Offset, OffsetRange, Timestamp};

/// What a segment holds.
#[derive(Clone, Debug)]
pub struct Description {
    pub offsets: OffsetRange,
    pub max_timestamp: Option<Timestamp>,
    /// Each of its leader epochs, with its first offset in this segment.
    pub epochs: Vec<EpochEntry>,
    pub bytes: u64,
}

impl Description {
    /// Its offsets as far as they are of this line of leaders. The rest is a dead branch.
    pub(super) fn alive_in(&self, lineage: &Epochs) -> Option<OffsetRange> {
        let own = Epochs::load(self.epochs.iter().copied());
        let turns = self
            .epochs
            .iter()
            .chain(lineage.entries())
            .map(|entry| entry.start_offset);
        let differs = |offset: &Offset| {
            own.at(*offset)
                .zip(lineage.at(*offset))
                .is_some_and(|(own, true_one)| own != true_one)
        };
        let parting = turns
            .filter(|offset| self.offsets.contains(*offset))
            .filter(differs)
            .min();
        OffsetRange::until(self.offsets.first, parting.unwrap_or(self.offsets.last + 1))
    }
}
