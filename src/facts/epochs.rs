//! The leader epochs of a partition's batches, against each other and the epoch checkpoint.

use crate::log::file::LogFile;
use crate::log::scan::Batch;
use crate::problem::{Kind, Problem};
use crate::rules::epochs::Epochs;
use crate::types::{LeaderEpoch, Offset, Position};

/// Holds the leader epochs of a log's batches against its checkpoint.
pub(super) struct EpochCheck {
    checkpoint: Epochs,
    log_start: Offset,
    previous: LeaderEpoch,
    first: Option<Problem>,
}

impl EpochCheck {
    /// For a log with this checkpoint, which starts at this offset.
    pub fn new(checkpoint: Epochs, log_start: Offset) -> Self {
        Self {
            checkpoint,
            log_start,
            previous: LeaderEpoch::NONE,
            first: None,
        }
    }

    /// The checkpoint says nothing reliable of a segment that recovery will read again.
    #[inline(always)]
    pub fn see(&mut self, log: &LogFile, batch: &Batch, trusts_checkpoint: bool) {
        let epoch = batch.header.leader_epoch;
        let offset = batch.header.base_offset;
        if epoch == LeaderEpoch::NONE {
            return;
        }
        let mut noted = None;
        if trusts_checkpoint && offset >= self.log_start {
            noted = self.checkpoint.at(offset);
        }
        let previous = std::mem::replace(&mut self.previous, noted.unwrap_or(epoch));
        if noted.map_or(epoch >= previous, |noted| epoch == noted) {
            return;
        }
        let kind = match noted {
            Some(listed) => Kind::EpochNotListed {
                offset,
                epoch,
                listed,
            },
            None => Kind::EpochFalls {
                offset,
                epoch,
                previous,
            },
        };
        self.blame(kind, log, batch.position);
    }

    #[cold]
    fn blame(&mut self, kind: Kind, log: &LogFile, position: Position) {
        match &mut self.first {
            Some(first) => first.more += 1,
            None => self.first = Some(Problem::new(kind, log.path()).at(position)),
        }
    }

    /// The epoch of the last batch, unless the epochs are in doubt.
    pub fn last(&self) -> Option<LeaderEpoch> {
        match self.first {
            None => Some(self.previous),
            Some(_) => None,
        }
    }

    /// The first disagreement, if there was one.
    pub fn finish(self) -> Option<Problem> {
        self.first
    }
}
