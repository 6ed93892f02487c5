//! Naming a stretch of a `.log` that holds no sound batch: its cause, and the offsets that it held.

use super::file::LogFile;
use super::scan::{Batch, Scanner};
use crate::error::Result;
use crate::finding::{Code, Finding, Severity};
use crate::format::batch::{CURRENT_MAGIC, HEADER_BYTES, Header, MAGIC_AT, PREFIX_BYTES};
use crate::rules::placement::Misplacement;
use crate::types::{Offset, OffsetRange, Position};
use crate::wire::leading_zeros;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    CrcMismatch,
    BadLength {
        stated: i32,
    },
    BadMagic {
        stated: i8,
    },
    BadHeader(&'static str),
    Zeros,
    Garbage,
    TornTail,
    ZeroTail,
    /// With the offsets that the first such batch states.
    Misplaced(Misplacement, OffsetRange),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    pub cause: Cause,
    pub position: Position,
    pub end: Position,
    pub first_offset: Option<Offset>,
    pub last_offset: Option<Offset>,
    pub resume_offset: Option<Offset>,
}

/// A batch that ends in this many zeros, with nothing but zeros after it, was not written to its end.
const TORN_ZEROS: u64 = 8;
const PAGE_BYTES: u64 = 4096;

impl Scanner<'_> {
    /// Damage from the cursor to `end`, between the batches around it.
    pub(super) fn bracket(&self, cause: Cause, end: Position, resume: Option<Batch>) -> Damage {
        let resume_offset = match resume {
            Some(batch) => Some(self.log.first_offset(&batch).unwrap_or(batch.header.base_offset)),
            None => self.log.bounds.next_base.filter(|_| end == self.log.end()),
        };
        let (mut first_offset, mut last_offset) = (self.expected_offset(), resume_offset.map(|offset| offset - 1));
        if first_offset.zip(last_offset).is_some_and(|(first, last)| first > last) {
            (first_offset, last_offset) = (None, None);
        }
        Damage { cause, position: self.cursor.position, end, first_offset, last_offset, resume_offset }
    }

    pub(super) fn describe(&mut self, start: Position, resume: Option<Batch>) -> Result<Damage> {
        let end = resume.map_or(self.log.end(), |batch| batch.position);
        let cause = self.cause(start, end)?;
        let mut damage = self.bracket(cause, end, resume);
        // Where no neighbour tells the offsets, a header that looks whole may.
        if let Some(header) =
            self.header_at(start)?.filter(|header| header.has_plausible_fields() && header.length != 0)
        {
            if self.expected_offset().is_none() && !header.is_wrapper() {
                damage.first_offset = Some(header.base_offset);
            }
            if damage.resume_offset.is_none() && damage.first_offset.is_some_and(|first| first <= header.last_offset())
            {
                let is_alone =
                    start + header.size() >= end || matches!(cause, Cause::BadLength { .. } | Cause::TornTail);
                damage.last_offset = is_alone.then_some(header.last_offset());
            }
        }
        if cause == Cause::ZeroTail && damage.last_offset.is_none() {
            damage.first_offset = None;
        }
        Ok(damage)
    }

    fn cause(&mut self, start: Position, end: Position) -> Result<Cause> {
        let at_end = end == self.log.end();
        let zeros_start = self.trailing_zeros_start(start, end)?;
        let bytes = self.window.get(start, (end - start).min(HEADER_BYTES as u64) as usize)?;
        let (header, as_current, zeros) = (Header::parse(bytes), Header::parse_current(bytes), leading_zeros(bytes));
        if zeros_start == start {
            // An offset starts with zeros, so a few of them may be a batch that was barely begun.
            return Ok(if !at_end {
                Cause::Zeros
            } else if end - start < 8 {
                Cause::TornTail
            } else {
                Cause::ZeroTail
            });
        }
        // If the CRC holds over just this stretch, the fault is in a field that it does not cover.
        let readings = [header, as_current.map(|header| Header { magic: CURRENT_MAGIC, ..header })];
        for reading in readings.into_iter().flatten().filter(Header::has_known_magic) {
            if self.log.crc_matches(&mut self.window, start, end, &reading)? {
                return Ok(match header {
                    Some(header) if header.magic != reading.magic => Cause::BadMagic { stated: header.magic },
                    _ if start + reading.size() != end => Cause::BadLength { stated: reading.length },
                    _ => Cause::BadHeader(reading.defect().unwrap_or("it is too short for its magic")),
                });
            }
        }
        let Some(header) = header.filter(|_| zeros_start - start > MAGIC_AT as u64 || !at_end) else {
            return Ok(if at_end { Cause::TornTail } else { Cause::Garbage });
        };
        let claimed_end = start + header.size();
        // A killed writer stops between pages, however few of the batch's bytes lie in the last one.
        let lacks_last_page = claimed_end < end && zeros_start.0 <= (claimed_end.0 - 1) / PAGE_BYTES * PAGE_BYTES;
        let is_cut = claimed_end > end || claimed_end >= zeros_start + TORN_ZEROS || lacks_last_page;
        let header_is_cut = zeros_start - start < HEADER_BYTES as u64 && header.magic == CURRENT_MAGIC;
        Ok(if at_end && is_cut && (header.is_plausible() || header_is_cut) {
            Cause::TornTail
        } else if zeros > MAGIC_AT {
            Cause::Zeros
        } else if claimed_end == end && !header.has_known_magic() {
            Cause::BadMagic { stated: header.magic }
        } else if claimed_end == end || (header.is_plausible() && claimed_end < end) {
            Cause::CrcMismatch
        } else if header.has_plausible_fields() && !header.is_legacy() {
            Cause::BadLength { stated: header.length }
        } else {
            Cause::Garbage
        })
    }
}

impl Damage {
    pub fn bytes(&self) -> u64 {
        self.end - self.position
    }

    pub fn is_tail(&self) -> bool {
        matches!(self.cause, Cause::TornTail | Cause::ZeroTail)
    }

    /// Whether a reader of just these offsets misses something by it, as far as is known.
    pub fn may_touch(&self, offsets: OffsetRange) -> bool {
        self.first_offset.is_none_or(|first| first <= offsets.last)
            && self.resume_offset.is_none_or(|resume| resume > offsets.first)
    }

    /// Whether it is just where a running or crashed broker had got to.
    pub fn is_routine(&self, log: &LogFile) -> bool {
        self.is_tail() && log.may_be_unfinished
    }

    pub fn finding(&self, log: &LogFile) -> Finding {
        let (code, message) = self.words();
        Finding {
            first_offset: self.first_offset,
            last_offset: self.last_offset,
            resume_offset: self.resume_offset,
            severity: if self.is_routine(log) { Severity::Note } else { Severity::Error },
            ..Finding::new(code, log.path(), message).at(self.position)
        }
    }

    fn words(&self) -> (Code, String) {
        let bytes = self.bytes();
        match self.cause {
            Cause::CrcMismatch => {
                (Code::BatchCrcMismatch, format!("the batch fails its CRC; {bytes} bytes cannot be read"))
            }
            Cause::BadLength { stated } => {
                let room = bytes.saturating_sub(PREFIX_BYTES as u64);
                (Code::BatchBadLength, format!("the batch states a length of {stated}, and has room for {room}"))
            }
            Cause::BadMagic { stated } => {
                (Code::BatchBadMagic, format!("the batch's magic is {stated}, which its content is not"))
            }
            Cause::BadHeader(defect) => (Code::BatchBadHeader, format!("the batch matches its CRC, but {defect}")),
            Cause::Zeros => {
                (Code::ZeroedBytes, format!("zeros stand where a batch should start; {bytes} bytes cannot be read"))
            }
            Cause::Garbage => (Code::UnreadableBytes, format!("{bytes} bytes hold no batch")),
            Cause::TornTail => (Code::TornTail, format!("the file's last {bytes} bytes are an unfinished batch")),
            Cause::ZeroTail => (Code::ZeroTail, format!("the file ends in {bytes} bytes of zeros")),
            Cause::Misplaced(misplacement, stated) => {
                let (code, clash) = match misplacement {
                    Misplacement::Behind { previous } => {
                        (Code::OffsetOutOfOrder, format!("the log had already reached {previous}"))
                    }
                    Misplacement::Ahead { next } => {
                        (Code::OffsetOutOfOrder, format!("the next batch starts at {next}"))
                    }
                    Misplacement::BelowBase { base } => {
                        (Code::OffsetOutsideSegment, format!("the file is named for offsets from {base}"))
                    }
                    Misplacement::InNextSegment { next_base } => {
                        (Code::OffsetOutsideSegment, format!("the next segment starts at {next_base}"))
                    }
                    Misplacement::Overflow { base } => {
                        (Code::OffsetOverflow, format!("no index can count that far from the file's name, {base}"))
                    }
                };
                (code, format!("the batch states {stated}, but {clash}; {bytes} bytes are out of place"))
            }
        }
    }
}
