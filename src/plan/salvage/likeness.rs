//! Whether two copies hold the same batch at an offset.

use crate::format::batch::Header;

/// How two batches that share an offset compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    Same,
    /// They were one batch, and the cleaner or `kdump erase` has taken records out of either.
    Thinned,
    /// Two different leaders wrote them.
    OtherLeader,
    /// They state the same leader, and are not the same.
    Different,
}

impl Likeness {
    /// Whether both stem from one batch that a producer sent.
    pub fn is_one_batch(self) -> bool {
        matches!(self, Self::Same | Self::Thinned)
    }
}

/// Compares two batches by their headers. The CRC stands for the records.
pub fn compare(ours: &Header, theirs: &Header) -> Likeness {
    if ours.leader_epoch != theirs.leader_epoch {
        return Likeness::OtherLeader;
    }
    if ours.offsets() != theirs.offsets() {
        return Likeness::Different;
    }
    if ours.crc == theirs.crc {
        return Likeness::Same;
    }
    if ours.producer_id == theirs.producer_id && (ours.is_thinned() || theirs.is_thinned()) {
        return Likeness::Thinned;
    }
    Likeness::Different
}
