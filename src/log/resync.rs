//! Finding a batch in bytes of unknown shape, in time linear in their number.
//!
//! A record's value may itself hold Kafka batches. So a match within a damaged batch counts only
//! if the log visibly goes on from it.

use super::scan::{Batch, Scanner};
use crate::error::Result;
use crate::format::batch::{HEADER_BYTES, Header, LENGTH_AT, MAGIC_AT, PREFIX_BYTES};
use crate::format::legacy;
use crate::types::Position;
use crate::wire::{Reader, leading_zeros};

const STEP_BYTES: usize = 64 << 10;
/// A chain of this many batches is taken for the log, wherever it leads.
const CONVINCING_CHAIN: usize = 64;
/// A guess only saves time, so it may not cost much.
const MOST_GUESSES: usize = 64;

/// The first place in `bytes`, before `limit`, where a plausible header that fits in `room` stands.
fn first_header(bytes: &[u8], limit: usize, room: u64) -> Option<(usize, Header)> {
    let mut at = 0;
    while at < limit {
        at += memchr::memchr3(0, 1, 2, bytes.get(at + MAGIC_AT..)?)?;
        let zeros = leading_zeros(&bytes[at + LENGTH_AT..]);
        if zeros >= PREFIX_BYTES - LENGTH_AT {
            at += zeros - 3;
            continue;
        }
        // One byte over and over can look like a legacy header at every place.
        let run = bytes[at..]
            .iter()
            .take_while(|byte| **byte == bytes[at])
            .count();
        if run >= HEADER_BYTES {
            at += run - HEADER_BYTES + 1;
            continue;
        }
        let header = Header::parse(&bytes[at..])
            .filter(|header| header.is_plausible() && at as u64 + header.size() <= room);
        if let Some(header) = header {
            return if at < limit { Some((at, header)) } else { None };
        }
        at += 1;
    }
    None
}

impl Scanner<'_, '_> {
    /// The first plausible header that starts in `from..to`. No checksum is taken.
    fn next_candidate(&mut self, mut from: Position, to: Position) -> Result<Option<Batch>> {
        while from < to {
            self.window.leave_behind(from);
            let limit = (to - from).min(STEP_BYTES as u64) as usize;
            let room = self.log.end() - from;
            let Some((at, header)) =
                first_header(self.window.get(from, limit + HEADER_BYTES)?, limit, room)
            else {
                from = from + limit as u64;
                continue;
            };
            let batch = Batch {
                position: from + at as u64,
                header,
            };
            if !header.is_legacy() || self.lengths_add_up(&batch)? {
                return Ok(Some(batch));
            }
            from = batch.position + 1;
        }
        Ok(None)
    }

    /// A legacy header is too short to tell from noise, but its key and value must fill it exactly.
    fn lengths_add_up(&mut self, batch: &Batch) -> Result<bool> {
        let mut at = batch.position + legacy::key_at(batch.header.magic) as u64;
        for is_near in [true, false] {
            let mut buffer = [0; 4];
            let bytes = if is_near {
                self.window.get(at, 4)?
            } else {
                self.log.source.peek(at, &mut buffer)?
            };
            match Reader(bytes).i32() {
                Ok(len @ -1..) if at + 4 + len.max(0) as u64 <= batch.end() => {
                    at = at + 4 + len.max(0) as u64
                }
                _ => return Ok(false),
            }
        }
        Ok(at == batch.end())
    }

    fn next_follows_on(&self, batch: &Batch) -> Result<bool> {
        let next = self.log.peek_header(batch.end())?;
        Ok(next.is_some_and(|next| {
            next.is_plausible() && next.base_offset > batch.header.last_offset()
        }))
    }

    /// A cheap guess at the first batch that starts in `from..to`, for work ahead of its turn.
    pub(super) fn guess_batch(
        &mut self,
        mut from: Position,
        to: Position,
    ) -> Result<Option<Batch>> {
        for _ in 0..MOST_GUESSES {
            let Some(batch) = self.next_candidate(from, to)? else {
                break;
            };
            if batch.end() == self.log.end() || self.next_follows_on(&batch)? {
                return Ok(Some(batch));
            }
            from = batch.position + 1;
        }
        Ok(None)
    }

    /// Follows lengths from `at` for at most `steps` entries, as far as `end`. Gives where that
    /// stopped, and whether the steps ran out.
    fn follow(&self, mut at: Position, end: Position, steps: usize) -> Result<(Position, bool)> {
        for _ in 0..steps {
            match self.log.peek_header(at)? {
                Some(header) if at < end && header.is_plausible() => at = at + header.size(),
                _ => return Ok((at, false)),
            }
        }
        Ok((at, true))
    }

    /// Whether `batch` is of the log, though it lies within `claim`, which may be torn or have a
    /// false length.
    fn interrupts(&mut self, claim: &Batch, batch: &Batch) -> Result<bool> {
        if batch.header.base_offset == claim.header.next_offset()
            || self
                .log
                .crc_matches(self.window, claim.position, batch.position, &claim.header)?
        {
            return Ok(true);
        }
        // The messages in a wrapper that was stored uncompressed have offsets up to its own.
        if claim.header.is_wrapper() && batch.header.base_offset <= claim.header.base_offset {
            return Ok(false);
        }
        let (reached, is_long) = self.follow(batch.position, claim.end(), CONVINCING_CHAIN)?;
        Ok(is_long || reached > claim.end() || reached == self.log.end())
    }

    /// The first sound batch of the log after the damage at `start`.
    pub(super) fn find_resumption(&mut self, start: Position) -> Result<Option<Batch>> {
        let claim = self
            .header_at(start)?
            .filter(Header::has_possible_length)
            .map(|header| Batch {
                position: start,
                header,
            });
        let claimed_end = claim.map_or(start, |claim| claim.end());
        let end_is_firm = claim.is_some()
            && (claimed_end == self.log.end() || self.sound_at(claimed_end)?.is_some());
        let mut from = start + 1;
        while let Some(batch) = self.next_candidate(from, self.log.end())? {
            from = batch.position + 1;
            if !self.crc_matches(&batch)? {
                continue;
            }
            from = batch.end();
            let fits = self
                .log
                .misplacement(&batch.header, self.cursor.last_offset)
                .is_none();
            let accepted = match claim.filter(|_| batch.position < claimed_end) {
                Some(claim) if end_is_firm => {
                    let (reached, _) = self.follow(batch.position, claimed_end, usize::MAX)?;
                    from = reached.min(claimed_end);
                    reached == claimed_end && (fits || !claim.header.is_plausible())
                }
                Some(claim) if claim.header.is_plausible() => {
                    // The batches before the damage may be strangers, so it is enough that this one
                    // fits the segment.
                    self.log.misplacement(&batch.header, None).is_none()
                        && self.interrupts(&claim, &batch)?
                }
                _ => fits || batch.end() == self.log.end() || self.next_follows_on(&batch)?,
            };
            if accepted {
                return Ok(Some(batch));
            }
        }
        Ok(None)
    }

    /// Where the zeros that end `from..to` begin: `to` if there are none.
    pub(super) fn trailing_zeros_start(
        &mut self,
        from: Position,
        mut to: Position,
    ) -> Result<Position> {
        while to > from {
            let start = from.max(to - STEP_BYTES as u64);
            self.window.leave_behind(to);
            let bytes = self.window.get(start, (to - start) as usize)?;
            if leading_zeros(bytes) < bytes.len() {
                return Ok(start
                    + bytes
                        .iter()
                        .rposition(|byte| *byte != 0)
                        .map_or(0, |last| last as u64 + 1));
            }
            to = start;
        }
        Ok(from)
    }
}
