//! Passes over batches that are not compressed and that a search finds nothing in. Every key, value
//! and header of such a batch is in its stored bytes, so many can be searched at once.
//!
//! The search comes before the checksums. It is the slower of the two, so it hides the wait for
//! memory, and the checksums then find the bytes in the processor's cache.

use super::parallel::Yield;
use super::scan::{Batch, Cursor, Scanner};
use crate::codec::Codec;
use crate::format::batch::{CURRENT_MAGIC, Header};

/// Small batches are searched in steps that grow from the first size to the second. So where
/// nearly every batch matches, little is searched in vain.
const STEP_BYTES: (usize, usize) = (1 << 10, 32 << 10);
/// A batch of this size is a step by itself, so that no part of the next one is searched twice.
const LARGE_BATCH_BYTES: usize = 4 << 10;
/// A larger one is left to the scanner, which bounds the work that a false length can cause.
const LARGEST_BYTES: usize = 2 << 20;

impl Scanner<'_, '_> {
    /// Passes the batches after the intact one that was just scanned, up to the first in which
    /// `first_match` finds something. That one, and any that is compressed or not intact, is left
    /// to [`Self::next_entry`]. It would have called those that were passed intact too.
    #[inline]
    pub fn pass_unmatched<P>(
        &mut self,
        after: &Batch,
        out: &Yield<P>,
        first_match: impl Fn(&[u8]) -> Option<usize>,
    ) {
        let mut last = *after;
        let mut rest = self.window.at_hand(after.end());
        // How much at the start of `rest` has no match, and whether one comes right after that.
        let mut clear_bytes = 0;
        let mut is_match_ahead = false;
        let mut step_bytes = STEP_BYTES.0;
        while last.end() < out.until {
            let Some(header) = Header::parse_current(rest) else {
                break;
            };
            let size = header.size() as usize;
            let is_plain = header.magic == CURRENT_MAGIC && header.codec() == Some(Codec::None);
            let is_in_place = header.base_offset - last.header.last_offset() == 1
                && self.log.bounds.judge(&header, None).is_none();
            let is_possible = header.has_possible_length() && header.impossibility().is_none();
            if !(is_plain && is_in_place && is_possible) || size > rest.len().min(LARGEST_BYTES) {
                break;
            }
            if size > clear_bytes && !is_match_ahead {
                let len = if size >= LARGE_BATCH_BYTES {
                    size
                } else {
                    step_bytes.clamp(size, rest.len())
                };
                step_bytes = STEP_BYTES.1.min(2 * step_bytes);
                let found = first_match(&rest[..len]);
                is_match_ahead = found.is_some();
                clear_bytes = found.unwrap_or(len);
            }
            if size > clear_bytes || !header.crc_matches(&rest[..size]) {
                break;
            }
            rest = &rest[size..];
            clear_bytes -= size;
            last = Batch {
                position: last.end(),
                header,
            };
        }
        self.cursor = Cursor::after(&last);
    }
}
