//! The leader epochs of the copy. No checksum covers a batch's, but they never fall.

use super::piece::{Repair, Run};
use super::place::Kept;
use crate::rules::epochs::Epochs;
use crate::types::{LeaderEpoch, Offset};

fn epoch_of(run: &Run) -> Option<LeaderEpoch> {
    Some(run.head.leader_epoch).filter(|epoch| *epoch != LeaderEpoch::NONE)
}

/// Corrects each lone batch whose epoch its neighbours, or one of them and the checkpoint, rule out.
/// `is_final` says that the checkpoint cannot lag behind the log.
pub fn repair(kept: &mut Kept, checkpoint: Option<&Epochs>, is_final: bool) {
    let mut runs = kept
        .values_mut()
        .filter(|run| epoch_of(run).is_some())
        .peekable();
    let mut before = None;
    while let Some(run) = runs.next() {
        let (stated, after) = (
            run.head.leader_epoch,
            runs.peek().and_then(|next| epoch_of(next)),
        );
        let fits = |epoch: LeaderEpoch| {
            epoch.0 >= 0
                && before.is_none_or(|before| before <= epoch)
                && after.is_none_or(|after| epoch <= after)
        };
        let listed = checkpoint
            .and_then(|epochs| epochs.at(run.offsets.first))
            .filter(|epoch| fits(*epoch));
        let is_unknown = checkpoint.is_some_and(|epochs| {
            epochs
                .entries()
                .binary_search_by_key(&stated, |entry| entry.epoch)
                .is_err()
        });
        let is_refuted = !fits(stated) || (is_unknown && (is_final || after.is_some()));
        let actual = before
            .filter(|_| before == after)
            .or(listed.filter(|epoch| is_refuted && [before, after].contains(&Some(*epoch))));
        if let Some(actual) = actual.filter(|actual| *actual != stated && run.is_single()) {
            run.repairs.push(Repair::LeaderEpoch { stated, actual });
            (run.head.leader_epoch, run.tail.leader_epoch) = (actual, actual);
        }
        before = epoch_of(run);
    }
}

/// The checkpoint, where every batch agrees with it: it also knows the leaders that wrote nothing.
/// Else the list that the batches give.
pub fn list(kept: &Kept, checkpoint: Option<&Epochs>) -> Epochs {
    let agrees = |epochs: &&Epochs| {
        let start = epochs
            .entries()
            .first()
            .map_or(Offset::MIN, |entry| entry.start_offset);
        let mut runs = kept
            .values()
            .filter(|run| run.offsets.last >= start && epoch_of(run).is_some());
        runs.all(|run| {
            [run.offsets.first.max(start), run.offsets.last].map(|at| epochs.at(at))
                == [epoch_of(run); 2]
        })
    };
    checkpoint.filter(agrees).cloned().unwrap_or_else(|| {
        let mut epochs = Epochs::default();
        kept.values().for_each(|run| _ = epochs.append(&run.head));
        epochs
    })
}
