//! Cutting a replica at its first damage, so that its broker fetches the rest from the leader.
//!
//! A follower fetches only what lies beyond its end. If the damage were padded, it would join the
//! in-sync replicas without those records, and serve the loss once it leads.

use serde::{Deserialize, Serialize};

use super::dropped::Reason;
use super::remains::Remains;
use super::run::{Trust, end_of};
use crate::types::Offset;

/// Where a log was cut.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cut {
    /// The first offset that the broker will fetch.
    pub offset: Offset,
    /// How much the disk held from there on. What is missing altogether comes on top.
    pub bytes: u64,
}

/// Leaves out everything from the first gap or guess on. Does nothing if there is neither.
pub fn at_first_damage(remains: &mut Remains) -> Option<Cut> {
    let first_gap = remains.gaps.first().map(|gap| gap.first);
    let guess = remains
        .kept
        .values()
        .find(|run| run.trust() == Trust::Guessed);
    let first_guess = guess.map(|run| run.offsets.first);
    let damage = [first_gap, first_guess].into_iter().flatten().min()?;

    let mut behind = remains.kept.split_off(&damage);
    // A log cannot end before its start. What is kept there has been deleted already.
    let offset = match end_of(&remains.kept) {
        Some(end) if end >= remains.start => end,
        _ => {
            behind.append(&mut remains.kept);
            remains.start
        }
    };
    let last_kept = remains.kept.values().rfind(|run| run.lies_in(remains.copy));
    let last_place = last_kept.map(|run| (run.origin, run.from));
    let mut bytes = 0;
    for dropped in &remains.dropped {
        if dropped.reason == Reason::Unreadable && Some((dropped.origin, dropped.from)) > last_place
        {
            bytes += dropped.bytes();
        }
    }
    for run in behind.values() {
        bytes += run.bytes();
        remains.leave_out(run, Reason::Refetched);
    }
    remains.gaps.clear();
    remains.make_void_from(offset);
    Some(Cut { offset, bytes })
}
