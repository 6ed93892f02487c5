//! What a scan has to pass over: bytes that hold no sound batch, or offsets that have no bytes.

use std::path::PathBuf;

pub use super::cause::Cause;
use super::file::LogFile;
use crate::format::batch::PREFIX_BYTES;
use crate::problem::{Kind, Problem, Severity};
use crate::rules::placement::Misplacement;
use crate::types::{Offset, OffsetRange, Position};

/// A stretch of a log that a reader does not get.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    pub cause: Cause,
    pub position: Position,
    pub end: Position,
    pub first_offset: Option<Offset>,
    pub last_offset: Option<Offset>,
    pub resume_offset: Option<Offset>,
    /// Whether it is just where a running or crashed broker had got to, with nothing confirmed in
    /// it.
    pub is_routine: bool,
}

impl Skipped {
    /// Offsets that have no bytes.
    pub(super) fn gap(
        cause: Cause,
        position: Position,
        OffsetRange { first, last }: OffsetRange,
    ) -> Self {
        let first_offset = Some(first);
        let last_offset = Some(last);
        let resume_offset = match cause {
            Cause::EndMissing => None,
            _ => Some(last + 1),
        };
        Self {
            cause,
            position,
            end: position,
            first_offset,
            last_offset,
            resume_offset,
            is_routine: false,
        }
    }

    /// The offsets that it held, if both ends are known.
    pub fn offsets(&self) -> Option<OffsetRange> {
        OffsetRange::new(self.first_offset?, self.last_offset?)
    }

    /// How many bytes were passed over.
    pub fn bytes(&self) -> u64 {
        self.end - self.position
    }

    /// Whether it is the kind of end that a crash leaves.
    pub fn is_tail(&self) -> bool {
        matches!(self.cause, Cause::TornTail | Cause::ZeroTail)
    }

    /// Whether a reader of just these offsets misses something by it, as far as is known.
    pub fn may_touch(&self, offsets: OffsetRange) -> bool {
        let is_claimed = match self.cause {
            Cause::Misplaced(_, stated) => stated.intersect(offsets).is_some(),
            _ => false,
        };
        let may_hold = self.first_offset.is_none_or(|first| first <= offsets.last)
            && self
                .resume_offset
                .is_none_or(|resume| resume > offsets.first);
        is_claimed || may_hold
    }

    /// The problem that it is, in this file.
    pub fn problem(&self, log: &LogFile) -> Problem {
        let mut problem = match self.lost_segment(log) {
            Some((file, offsets)) => Problem::new(Kind::SegmentMissing { offsets }, &file),
            None => Problem::new(self.kind(), log.path()).at(self.position),
        };
        problem.first_offset = self.first_offset;
        problem.last_offset = self.last_offset;
        problem.resume_offset = self.resume_offset;
        if self.is_routine {
            problem.severity = Severity::Note;
        }
        problem
    }

    /// The file that is at fault where an intact segment only seems to end too soon.
    fn lost_segment(&self, log: &LogFile) -> Option<(PathBuf, OffsetRange)> {
        if self.cause != Cause::EndMissing {
            return None;
        }
        let (partition, _) = log.segment?;
        let offsets = self.offsets()?;
        Some((partition.lost_segment_at(offsets.first)?, offsets))
    }

    fn kind(&self) -> Kind {
        let bytes = self.bytes();
        let offsets = self.offsets().unwrap_or(OffsetRange::ALL);
        match self.cause {
            Cause::CrcMismatch => Kind::CrcMismatch { bytes },
            Cause::BadLength { stated } => Kind::BadLength {
                stated,
                room: bytes.saturating_sub(PREFIX_BYTES as u64),
            },
            Cause::BadMagic { stated } => Kind::BadMagic { stated },
            Cause::BadHeader(why) => Kind::BadHeader { why },
            Cause::Zeros => Kind::Zeros { bytes },
            Cause::Garbage => Kind::Garbage { bytes },
            Cause::TornTail => Kind::TornTail { bytes },
            Cause::ZeroTail => Kind::ZeroTail { bytes },
            Cause::Missing => Kind::OffsetsMissing { offsets },
            Cause::Unexplained => Kind::OffsetsUnexplained { offsets },
            Cause::EndMissing => Kind::EndMissing {
                end: offsets.first,
                reached: offsets.last + 1,
            },
            Cause::Misplaced(misplacement, stated) => match misplacement {
                Misplacement::Behind { previous } => Kind::OffsetsBehind { stated, previous },
                Misplacement::Ahead { next } => Kind::OffsetsAhead { stated, next },
                Misplacement::BelowBase { base } => Kind::OffsetsBelowBase { stated, base },
                Misplacement::InNextSegment { next_base } => {
                    Kind::OffsetsOfNextSegment { stated, next_base }
                }
                Misplacement::Overflow { base } => Kind::OffsetsOverflow { stated, base },
            },
        }
    }
}
