//! Runs of intact batches that are not compressed. Every key, value and header of such a run is in
//! its stored bytes, so a search can look at many batches at once.

use super::parallel::Yield;
use super::scan::{Batch, Cursor, Scanner};
use crate::codec::Codec;
use crate::format::batch::{CURRENT_MAGIC, Header};
use crate::types::Position;

/// A run is searched right after its checksums were taken, so it should fit the processor's cache.
const LONGEST_RUN_BYTES: usize = 32 << 10;

/// Intact batches of magic 2 that are not compressed, one after another.
pub struct PlainRun<'a> {
    position: Position,
    bytes: &'a [u8],
}

impl<'a> PlainRun<'a> {
    /// All its batches, as they are stored.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }
}

impl<'a> Iterator for PlainRun<'a> {
    type Item = (Batch, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let batch = Batch {
            position: self.position,
            header: Header::parse_current(self.bytes)?,
        };
        self.position = batch.end();
        let bytes = self.bytes.split_off(..batch.header.size() as usize)?;
        Some((batch, bytes))
    }
}

impl Scanner<'_, '_> {
    /// Takes the run that follows the intact batch which was just scanned. It may be empty. Any
    /// other batch is left to [`Self::next_entry`], which would have called these intact too.
    #[inline]
    pub fn take_plain_run<P>(&mut self, after: &Batch, out: &Yield<P>) -> PlainRun<'_> {
        let at_hand = self.window.at_hand(after.end());
        let at_hand = &at_hand[..at_hand.len().min(LONGEST_RUN_BYTES)];
        let mut last = *after;
        let mut len = 0;
        while last.end() < out.until {
            let rest = &at_hand[len..];
            let Some(header) = Header::parse_current(rest) else {
                break;
            };
            let is_plain = header.magic == CURRENT_MAGIC && header.codec() == Some(Codec::None);
            let is_in_place = header.base_offset - last.header.last_offset() == 1
                && self.log.bounds.judge(&header, None).is_none();
            let is_possible = header.has_possible_length() && header.impossibility().is_none();
            if !(is_plain && is_in_place && is_possible) {
                break;
            }
            match rest.get(..header.size() as usize) {
                Some(bytes) if header.crc_matches(bytes) => len += bytes.len(),
                _ => break,
            }
            last = Batch {
                position: last.end(),
                header,
            };
        }
        self.cursor = Cursor::after(&last);
        PlainRun {
            position: after.end(),
            bytes: &at_hand[..len],
        }
    }
}
