//! Why a scan has to pass over some bytes or some offsets.

use crate::format::batch::Impossibility;
use crate::rules::placement::Misplacement;
use crate::types::OffsetRange;

/// Each cause becomes one kind of problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    CrcMismatch,
    BadLength {
        stated: i32,
    },
    BadMagic {
        stated: i8,
    },
    BadHeader(Impossibility),
    Zeros,
    Garbage,
    TornTail,
    ZeroTail,
    /// With the offsets that the first such batch states.
    Misplaced(Misplacement, OffsetRange),
    /// No bytes are left of these offsets, and compaction does not explain that.
    Missing,
    /// No bytes are left of these offsets, and nothing tells whether the log was compacted.
    Unexplained,
    /// The log ends before the place that it is known to have reached.
    EndMissing,
}
