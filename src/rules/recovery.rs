//! What a broker's start does to a partition: which segments it reads again, and what it cuts.

use crate::types::OffsetRange;

/// How a start treats one segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    /// Taken as it is, unread.
    Trusted,
    /// Recovered while it is loaded, for want of a usable index. Later segments do not suffer.
    Alone,
    /// Recovered because it may not have been flushed. Damage here takes all later segments with it.
    Unflushed,
}

impl Treatment {
    /// `is_flushed`: the stop was clean, or the segment lies wholly below the recovery point.
    pub fn of(has_usable_indexes: bool, is_flushed: bool) -> Self {
        match (has_usable_indexes, is_flushed) {
            (false, _) => Self::Alone,
            (true, false) => Self::Unflushed,
            (true, true) => Self::Trusted,
        }
    }
}

/// What recovery runs into. It checks framing, CRCs and what its indexes can take, and no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// Bad framing or a bad CRC.
    Invalid,
    /// An index entry would go backwards.
    OffsetFalls,
    /// A batch ends below the segment's base offset.
    BelowBase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The broker exits.
    Fatal,
    /// The segment is cut at the obstacle, or emptied, and perhaps all later ones are deleted.
    Drops { whole_segment: bool, later_segments: bool },
}

impl Obstacle {
    /// `None` if the broker does not look.
    pub fn effect(self, treatment: Treatment) -> Option<Effect> {
        Some(match (self, treatment) {
            (_, Treatment::Trusted) => return None,
            (Self::BelowBase, _) | (Self::OffsetFalls, Treatment::Alone) => Effect::Fatal,
            _ => Effect::Drops {
                whole_segment: self == Self::OffsetFalls,
                later_segments: treatment == Treatment::Unflushed,
            },
        })
    }
}

/// The least range that holds both.
pub fn span(a: Option<OffsetRange>, b: Option<OffsetRange>) -> Option<OffsetRange> {
    a.zip(b).map(|(a, b)| OffsetRange { first: a.first.min(b.first), last: a.last.max(b.last) }).or(a).or(b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_bad_batch_costs_nothing_its_segment_or_the_rest_of_the_log() {
        let effect = |has_index, is_flushed| Obstacle::Invalid.effect(Treatment::of(has_index, is_flushed));
        assert_eq!(effect(true, true), None);
        assert_eq!(effect(false, true), Some(Effect::Drops { whole_segment: false, later_segments: false }));
        assert_eq!(effect(true, false), Some(Effect::Drops { whole_segment: false, later_segments: true }));
    }
}
