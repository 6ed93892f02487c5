//! Bringing the replicas of one partition to one log, which has every batch that survives on any.
//!
//! 1. [`headers`] corrects the two fields that no checksum covers, where the replicas show them
//!    wrong.
//! 2. [`lineage`] tells which leader's batches count at each offset.
//! 3. [`shares`] tells from where on each replica is to have the log.
//! 4. [`vote`] goes through all replicas batch by batch, and gives each what it lacks.
//! 5. [`losses`] works out what is lost on all of them.

mod headers;
mod lineage;
mod losses;
mod shares;
mod vote;

use super::remains::Remains;
use crate::error::Result;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::rules::gaps::Compaction;
use crate::types::{LeaderEpoch, OffsetRange};

/// What is known of the replicas besides their files.
pub struct Background<'a> {
    /// The partition's leader epoch in the metadata. No log can have a later one.
    pub leader_epoch: Option<LeaderEpoch>,
    /// For each replica, the offsets in which only the others show that it has lost something.
    pub lacking: &'a [Vec<OffsetRange>],
}

/// Changes what is left of each replica into its part of the true log. Afterwards the gaps of a
/// replica are the offsets that are lost on all.
pub fn agree(
    replicas: &mut [Remains],
    copies: &[Partition],
    background: &Background,
    reading: &Reading,
) -> Result<()> {
    headers::correct(replicas, copies, reading)?;
    let lineage = lineage::Lineage::of(replicas, copies, background.leader_epoch);
    for replica in replicas.iter_mut() {
        if let Some(offset) = lineage.overtakes(replica, &copies[replica.copy]) {
            replica.make_void_from(offset);
        }
    }
    let compaction = compaction(&copies[..replicas.len()], reading);
    let shares = shares::of(replicas, copies, compaction, background.lacking);
    let held = vote::vote(replicas, &shares, &lineage, compaction, copies, reading)?;
    losses::settle(replicas, &shares, &held, compaction);
    Ok(())
}

/// A log is compacted if any replica shows it.
fn compaction(replicas: &[Partition], reading: &Reading) -> Compaction {
    let mut known = Compaction::Unknown;
    for replica in replicas {
        match replica.compaction(reading) {
            Compaction::Compacted => return Compaction::Compacted,
            Compaction::Never => known = Compaction::Never,
            Compaction::Unknown => {}
        }
    }
    known
}
