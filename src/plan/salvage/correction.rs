//! Wrong bytes in a batch whose right values can be worked out, and how sure that is.

use serde::{Deserialize, Serialize};

use crate::format::batch::{LEADER_EPOCH_AT, LENGTH_AT, MAGIC_AT};
use crate::types::{LeaderEpoch, Offset};

/// One field or byte of a batch, put right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "fault", rename_all = "snake_case")]
pub enum Correction {
    /// The CRC holds once this bit is flipped. `byte` counts from the batch's start.
    FlippedBit { byte: usize, mask: u8 },
    /// The CRC holds once several bits of this byte are flipped.
    WrongByte { byte: usize, mask: u8 },
    /// The CRC holds, with no byte changed, if the batch has this length.
    Length { stated: i32, actual: i32 },
    /// The CRC holds, with no byte changed, if the batch is read in this format.
    Magic { stated: i8, actual: i8 },
    /// No CRC covers the base offset. The batches around it, or another replica, tell it.
    BaseOffset { stated: Offset, actual: Offset },
    /// No CRC covers the leader epoch either.
    LeaderEpoch {
        stated: LeaderEpoch,
        actual: LeaderEpoch,
    },
}

/// The chance that a guess is false: one in this many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Odds(pub u64);

impl Odds {
    /// A guess with worse odds than these needs `--accept-loss`.
    pub const WORST_WITHOUT_CONSENT: Self = Self(10_000);

    /// Whether the operator must agree to a guess with these odds.
    pub fn need_consent(self) -> bool {
        self < Self::WORST_WITHOUT_CONSENT
    }
}

impl Correction {
    /// Changes the bytes of the batch.
    pub fn apply(self, batch: &mut [u8]) {
        match self {
            Self::FlippedBit { byte, mask } | Self::WrongByte { byte, mask } => batch[byte] ^= mask,
            Self::Length { actual, .. } => put(batch, LENGTH_AT, &actual.to_be_bytes()),
            Self::Magic { actual, .. } => put(batch, MAGIC_AT, &actual.to_be_bytes()),
            Self::BaseOffset { actual, .. } => put(batch, 0, &actual.0.to_be_bytes()),
            Self::LeaderEpoch { actual, .. } => {
                put(batch, LEADER_EPOCH_AT, &actual.0.to_be_bytes());
            }
        }
    }

    /// Whether the bytes that it changes lie within a batch of this size.
    pub fn fits(self, batch_bytes: u64) -> bool {
        match self {
            Self::FlippedBit { byte, .. } | Self::WrongByte { byte, .. } => {
                (byte as u64) < batch_bytes
            }
            _ => (MAGIC_AT as u64) < batch_bytes,
        }
    }

    /// The odds that this correction is false, if it is a guess.
    ///
    /// Heavier damage leaves one of 2^32 wrong checksums. Each bit or byte that we could change
    /// explains one of them, so a larger batch has more ways to deceive us.
    pub fn odds(self, batch_bytes: u64) -> Option<Odds> {
        let changes_of_a_byte = match self {
            Self::FlippedBit { .. } => 8,
            Self::WrongByte { .. } => 255,
            _ => return None,
        };
        Some(Odds((1 << 32) / (changes_of_a_byte * batch_bytes.max(1))))
    }
}

fn put(batch: &mut [u8], at: usize, bytes: &[u8]) {
    batch[at..at + bytes.len()].copy_from_slice(bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guess_in_a_larger_batch_has_worse_odds() {
        let bit = Correction::FlippedBit { byte: 70, mask: 1 };
        let byte = Correction::WrongByte { byte: 70, mask: 3 };
        let needs_consent = |it: Correction, bytes| it.odds(bytes).unwrap().need_consent();
        assert_eq!(byte.odds(15_000), Some(Odds(1122)));
        assert!(!needs_consent(byte, 1684) && needs_consent(byte, 1685));
        assert!(!needs_consent(bit, 53_687) && needs_consent(bit, 53_688));
        let length = Correction::Length {
            stated: 1,
            actual: 70,
        };
        assert_eq!(length.odds(1 << 20), None);
    }
}
