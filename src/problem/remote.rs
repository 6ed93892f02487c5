//! The parts of which a message about tiered storage is made.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::types::OffsetRange;

/// What a missing or damaged object costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cost {
    Unknown,
    /// The object holds no records.
    NoRecords,
    /// It is a manifest, and the segment can be read without it.
    StillReadable,
    HeldElsewhere,
    Lost(OffsetRange),
}

/// A sentence to append, with the space before it.
impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => Ok(()),
            Self::NoRecords => f.write_str(" Its records are not lost with it."),
            Self::StillReadable => f.write_str(" kdump can still read its records."),
            Self::HeldElsewhere => {
                f.write_str(" Another segment, remote or local, still has these offsets.")
            }
            Self::Lost(offsets) => write!(f, " No other copy here has {offsets}."),
        }
    }
}

/// Why a segment in the bucket is not served, although it is no orphan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Pending {
    #[error("It has no manifest, so its upload or its deletion is unfinished.")]
    NoManifest,
    #[error("It is newer than the last copy that this __remote_log_metadata knows.")]
    NewerThanMetadata,
    #[error("Its upload has not finished.")]
    Uploading,
    #[error("Its deletion has not finished.")]
    Deleting,
    #[error("It lies before the log's start, or on a branch that an unclean election left behind.")]
    OutsideLog,
}

/// What is wrong with an object, apart from the batches in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Flaw {
    #[error("The manifest is damaged: {cause}.")]
    Manifest { cause: String },
    #[error(
        "The manifest gives the segment other offsets or another size than __remote_log_metadata \
         does."
    )]
    ManifestDisagrees,
    #[error(
        "A chunk of the object does not decrypt or decompress, so the batches in it cannot be read."
    )]
    Chunk,
    #[error("It should hold {stated}, and holds {read}.")]
    OtherOffsets {
        stated: OffsetRange,
        read: OffsetRange,
    },
    #[error("The {suffix} in it is corrupt.")]
    Index { suffix: String },
}
