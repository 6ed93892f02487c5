//! Works out what is wrong with a stretch of bytes that holds no intact batch, and which offsets it
//! held.

use super::cause::Cause;
use super::scan::{Batch, Scanner};
use super::skipped::Skipped;
use crate::error::Result;
use crate::format::batch::{CURRENT_MAGIC, HEADER_BYTES, Header, Impossibility, MAGIC_AT};
use crate::types::Position;
use crate::wire::leading_zeros;

/// A batch that ends in this many zeros, with nothing but zeros after it, was not written to its
/// end.
const TORN_ZEROS: u64 = 8;
const PAGE_BYTES: u64 = 4096;

impl Scanner<'_, '_> {
    /// Damage from the cursor to `end`, between the batches around it.
    pub(super) fn bracket(&self, cause: Cause, end: Position, resume: Option<Batch>) -> Skipped {
        let resume_offset = match resume {
            Some(batch) => Some(
                self.log
                    .first_offset(&batch)
                    .unwrap_or(batch.header.base_offset),
            ),
            None if end == self.log.end() => self.log.bounds.next_base,
            None => None,
        };
        let mut first_offset = self.expected_offset();
        let mut last_offset = resume_offset.map(|offset| offset - 1);
        if first_offset
            .zip(last_offset)
            .is_some_and(|(first, last)| first > last)
        {
            first_offset = None;
            last_offset = None;
        }
        Skipped {
            cause,
            position: self.cursor.position,
            end,
            first_offset,
            last_offset,
            resume_offset,
            is_routine: false,
        }
    }

    /// Says what the bytes from `start` up to the next intact batch are, and which offsets they
    /// held.
    pub(super) fn describe(&mut self, start: Position, resume: Option<Batch>) -> Result<Skipped> {
        let end = resume.map_or(self.log.end(), |batch| batch.position);
        let cause = self.cause(start, end)?;
        let mut skipped = self.bracket(cause, end, resume);
        // Where no neighbour tells the offsets, a header that looks whole may.
        if let Some(header) = self
            .header_at(start)?
            .filter(|header| header.has_plausible_fields() && header.length != 0)
        {
            if self.expected_offset().is_none() && !header.is_wrapper() {
                skipped.first_offset = Some(header.base_offset);
            }
            if skipped.resume_offset.is_none()
                && skipped
                    .first_offset
                    .is_some_and(|first| first <= header.last_offset())
            {
                let is_alone = start + header.size() >= end
                    || matches!(cause, Cause::BadLength { .. } | Cause::TornTail);
                skipped.last_offset = if is_alone {
                    Some(header.last_offset())
                } else {
                    None
                };
            }
        }
        let is_log_end = self.log.minds_gaps && resume.is_none() && skipped.resume_offset.is_none();
        let witnessed = self
            .log
            .segment
            .filter(|(partition, number)| is_log_end && partition.is_active(*number));
        let reached = witnessed
            .zip(skipped.first_offset)
            .and_then(|((it, _), first)| it.witnesses().reached_beyond(first));
        if let Some(reached) = reached {
            skipped.last_offset = skipped.last_offset.max(Some(reached - 1));
        } else if cause == Cause::ZeroTail && skipped.last_offset.is_none() {
            skipped.first_offset = None;
        }
        skipped.is_routine = skipped.is_tail() && self.log.may_be_unfinished && reached.is_none();
        Ok(skipped)
    }

    fn cause(&mut self, start: Position, end: Position) -> Result<Cause> {
        let at_end = end == self.log.end();
        let zeros_start = self.trailing_zeros_start(start, end)?;
        let bytes = self
            .window
            .get(start, (end - start).min(HEADER_BYTES as u64) as usize)?;
        let header = Header::parse(bytes);
        let as_current = Header::parse_current(bytes);
        let zeros = leading_zeros(bytes);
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
        let readings = [
            header,
            as_current.map(|header| Header {
                magic: CURRENT_MAGIC,
                ..header
            }),
        ];
        for reading in readings
            .into_iter()
            .flatten()
            .filter(Header::has_known_magic)
        {
            if self.log.crc_matches(self.window, start, end, &reading)? {
                return Ok(match header {
                    Some(header) if header.magic != reading.magic => Cause::BadMagic {
                        stated: header.magic,
                    },
                    _ if start + reading.size() != end => Cause::BadLength {
                        stated: reading.length,
                    },
                    _ => {
                        Cause::BadHeader(reading.impossibility().unwrap_or(Impossibility::TooShort))
                    }
                });
            }
        }
        if at_end && zeros_start - start <= MAGIC_AT as u64 {
            return Ok(Cause::TornTail);
        }
        let Some(header) = header else {
            return Ok(if at_end {
                Cause::TornTail
            } else {
                Cause::Garbage
            });
        };
        let claimed_end = start + header.size();
        // A killed writer stops between pages, however few of the batch's bytes lie in the last
        // one.
        let lacks_last_page =
            claimed_end < end && zeros_start.0 <= (claimed_end.0 - 1) / PAGE_BYTES * PAGE_BYTES;
        let is_cut =
            claimed_end > end || claimed_end >= zeros_start + TORN_ZEROS || lacks_last_page;
        let header_is_cut =
            zeros_start - start < HEADER_BYTES as u64 && header.magic == CURRENT_MAGIC;
        Ok(
            if at_end && is_cut && (header.is_plausible() || header_is_cut) {
                Cause::TornTail
            } else if zeros > MAGIC_AT {
                Cause::Zeros
            } else if claimed_end == end && !header.has_known_magic() {
                Cause::BadMagic {
                    stated: header.magic,
                }
            } else if claimed_end == end || (header.is_plausible() && claimed_end < end) {
                Cause::CrcMismatch
            } else if header.has_plausible_fields() && !header.is_legacy() {
                Cause::BadLength {
                    stated: header.length,
                }
            } else {
                Cause::Garbage
            },
        )
    }
}
