//! The leader epochs of a partition's batches, against each other and the epoch checkpoint.

use crate::finding::{Code, Finding};
use crate::log::file::LogFile;
use crate::log::scan::Batch;
use crate::rules::epochs::Epochs;
use crate::types::{LeaderEpoch, Offset};

pub(super) struct EpochCheck {
    checkpoint: Epochs,
    log_start: Offset,
    previous: LeaderEpoch,
    first: Option<Finding>,
    count: u64,
}

impl EpochCheck {
    pub fn new(checkpoint: Epochs, log_start: Offset) -> Self {
        Self { checkpoint, log_start, previous: LeaderEpoch::NONE, first: None, count: 0 }
    }

    /// The checkpoint says nothing reliable of a segment that recovery will read again.
    #[inline]
    pub fn see(&mut self, log: &LogFile, batch: &Batch, trusts_checkpoint: bool) {
        let (epoch, offset) = (batch.header.leader_epoch, batch.header.base_offset);
        if epoch == LeaderEpoch::NONE {
            return;
        }
        let noted = self.checkpoint.at(offset).filter(|_| trusts_checkpoint && offset >= self.log_start);
        let previous = std::mem::replace(&mut self.previous, noted.unwrap_or(epoch));
        if noted.map_or(epoch >= previous, |noted| epoch == noted) {
            return;
        }
        self.count += 1;
        self.first.get_or_insert_with(|| {
            let clash = noted.map_or(format!("the batch before has {previous}"), |noted| {
                format!("leader-epoch-checkpoint has {noted} there")
            });
            Finding::new(
                Code::LeaderEpochMismatch,
                log.path(),
                format!("the batch at offset {offset} has leader epoch {epoch}, but {clash}"),
            )
            .at(batch.position)
        });
    }

    pub fn finish(self) -> Option<Finding> {
        let more = if self.count > 1 { format!("; so do {} more batches", self.count - 1) } else { String::new() };
        self.first.map(|first| Finding { message: first.message.clone() + &more, ..first })
    }
}
