//! The leader epochs of a new log. No checksum covers a batch's epoch, but epochs never fall.

use super::run::{Kept, Run};
use crate::rules::epochs::Epochs;
use crate::types::{LeaderEpoch, Offset};

/// Whether `leader-epoch-checkpoint` has an entry for this epoch.
pub fn lists(checkpoint: &Epochs, epoch: LeaderEpoch) -> bool {
    let entries = checkpoint.entries();
    entries.binary_search_by_key(&epoch, |it| it.epoch).is_ok()
}

/// The epochs of the runs on either side of a batch.
#[derive(Clone, Copy)]
struct Neighbours {
    before: Option<LeaderEpoch>,
    after: Option<LeaderEpoch>,
}

impl Neighbours {
    fn allow(self, epoch: LeaderEpoch) -> bool {
        epoch.0 >= 0
            && self.before.is_none_or(|before| before <= epoch)
            && self.after.is_none_or(|after| epoch <= after)
    }

    fn have(self, epoch: LeaderEpoch) -> bool {
        self.before == Some(epoch) || self.after == Some(epoch)
    }
}

/// Corrects each lone batch whose epoch its neighbours, or one of them and the checkpoint, rule
/// out. `is_final` says that the checkpoint cannot lag behind the log.
pub fn correct(kept: &mut Kept, checkpoint: Option<&Epochs>, is_final: bool) {
    let mut runs = kept
        .values_mut()
        .filter(|run| run.epoch().is_some())
        .peekable();
    let mut before = None;
    while let Some(run) = runs.next() {
        let after = runs.peek().and_then(|next| next.epoch());
        if run.is_single()
            && let Some(actual) =
                true_epoch(run, Neighbours { before, after }, checkpoint, is_final)
            && actual != run.head.leader_epoch
        {
            run.correct_epoch(actual);
        }
        before = run.epoch();
    }
}

fn true_epoch(
    run: &Run,
    neighbours: Neighbours,
    checkpoint: Option<&Epochs>,
    is_final: bool,
) -> Option<LeaderEpoch> {
    if neighbours.before.is_some() && neighbours.before == neighbours.after {
        return neighbours.before;
    }
    let checkpoint = checkpoint?;
    let stated = run.head.leader_epoch;
    let must_be_listed = is_final || neighbours.after.is_some();
    let is_refuted = !neighbours.allow(stated) || (must_be_listed && !lists(checkpoint, stated));
    let listed = checkpoint.at(run.offsets.first)?;
    if is_refuted && neighbours.allow(listed) && neighbours.have(listed) {
        Some(listed)
    } else {
        None
    }
}

/// Whether each batch from the checkpoint's first entry on has the epoch that it gives.
pub fn agree(kept: &Kept, checkpoint: &Epochs) -> bool {
    let first_entry = checkpoint.entries().first();
    let start = first_entry.map_or(Offset::MIN, |entry| entry.start_offset);
    for run in kept.values() {
        if run.offsets.last < start || run.epoch().is_none() {
            continue;
        }
        let at_first = checkpoint.at(run.offsets.first.max(start));
        if at_first != run.epoch() || checkpoint.at(run.offsets.last) != run.epoch() {
            return false;
        }
    }
    true
}

/// The list that the batches alone give. It lacks the leaders that wrote nothing.
pub fn from_batches(kept: &Kept) -> Epochs {
    let mut epochs = Epochs::default();
    for run in kept.values() {
        epochs.append(&run.head);
    }
    epochs
}

/// The checkpoint if every batch agrees with it, and else the list that the batches give.
pub fn list(kept: &Kept, checkpoint: Option<&Epochs>) -> Epochs {
    match checkpoint {
        Some(checkpoint) if agree(kept, checkpoint) => checkpoint.clone(),
        _ => from_batches(kept),
    }
}
