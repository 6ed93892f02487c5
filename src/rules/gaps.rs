//! Whether offsets that no batch holds were lost, or were taken away by compaction.

use super::settings::TopicSettings;
use crate::types::Offset;

/// A rescue or a bad disk leaves a gap or two. This many between intact batches are the cleaner's
/// work.
pub const GAPS_OF_A_CLEANER: usize = 3;

/// Whether the cleaner has ever worked on a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compaction {
    Compacted,
    Never,
    Unknown,
}

/// What the batches of a log show of the cleaner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traces {
    None,
    /// At least [`GAPS_OF_A_CLEANER`] gaps, which is all that it leaves of batches of one record.
    ManyGaps,
    /// A batch with fewer records than offsets, and few gaps. `kdump erase` leaves that too.
    ThinnedBatch,
    /// What only the cleaner leaves: a delete horizon, a `.swap` file, or thinned batches and many
    /// gaps.
    Certain,
}

/// `is_checkpointed` says whether `cleaner-offset-checkpoint` lists the topic, if that file could
/// be read. `traces` reads the log, so it is asked last. Certain traces outweigh the settings,
/// because the metadata log forgets a policy that was changed long ago.
pub fn compaction(
    settings: &TopicSettings,
    is_checkpointed: Option<bool>,
    traces: impl FnOnce() -> Traces,
) -> Compaction {
    let compacts = settings.policy.map(|policy| policy.compacts);
    if compacts == Some(true) || settings.may_be_compacted || is_checkpointed == Some(true) {
        return Compaction::Compacted;
    }
    match (traces(), compacts) {
        (Traces::Certain, _) | (Traces::ThinnedBatch | Traces::ManyGaps, None) => {
            Compaction::Compacted
        }
        (Traces::ThinnedBatch, Some(_)) => Compaction::Unknown,
        (Traces::None, None) if is_checkpointed.is_none() => Compaction::Unknown,
        _ => Compaction::Never,
    }
}

/// What the files beside a log say of how far it had come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Witnesses {
    pub stopped_cleanly: bool,
    pub high_watermark: Option<Offset>,
    pub recovery_point: Option<Offset>,
    /// The offset of the newest producer snapshot. A broker deletes those above a truncation.
    pub snapshot: Option<Offset>,
}

impl Witnesses {
    /// The end that the log must once have had, if that lies beyond `end`. After a clean stop both
    /// checkpoints are written at the same moment, so one that is at `end` refutes the other.
    pub fn reached_beyond(&self, end: Offset) -> Option<Offset> {
        let unrefuted = |offset: Option<Offset>, other| {
            if self.stopped_cleanly && other == Some(end) {
                None
            } else {
                offset
            }
        };
        let checkpointed = unrefuted(self.high_watermark, self.recovery_point)
            .max(unrefuted(self.recovery_point, self.high_watermark));
        checkpointed
            .max(self.snapshot)
            .filter(|reached| *reached > end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::settings::Policy;

    #[test]
    fn the_settings_outweigh_gaps_and_nothing_is_guessed() {
        let unknown = TopicSettings::default();
        let deleting = TopicSettings {
            policy: Some(Policy {
                compacts: false,
                deletes: true,
            }),
            ..unknown
        };
        assert_eq!(
            compaction(&deleting, Some(false), || Traces::ManyGaps),
            Compaction::Never
        );
        assert_eq!(
            compaction(&deleting, Some(true), || unreachable!()),
            Compaction::Compacted
        );
        assert_eq!(
            compaction(&deleting, Some(false), || Traces::ThinnedBatch),
            Compaction::Unknown
        );
        assert_eq!(
            compaction(&unknown, Some(false), || Traces::None),
            Compaction::Never
        );
        assert_eq!(
            compaction(&unknown, None, || Traces::ManyGaps),
            Compaction::Compacted
        );
        assert_eq!(
            compaction(&unknown, None, || Traces::None),
            Compaction::Unknown
        );
    }

    #[test]
    fn one_checkpoint_refutes_the_other_only_after_a_clean_stop() {
        let [end, later] = [Offset(10), Offset(20)];
        let crashed = Witnesses {
            high_watermark: Some(later),
            recovery_point: Some(end),
            ..Witnesses::default()
        };
        assert_eq!(crashed.reached_beyond(end), Some(later));
        assert_eq!(
            Witnesses {
                stopped_cleanly: true,
                ..crashed
            }
            .reached_beyond(end),
            None
        );
    }
}
