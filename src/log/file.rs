//! An open `.log` (or KRaft snapshot), and what is known of the offsets that it may hold.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Reading;
use super::cause::Cause;
use crate::error::Result;
use crate::format::batch::{HEADER_BYTES, Header};
use crate::format::crc::Crc;
use crate::rules::gaps::Witnesses;
use crate::rules::placement::{Bounds, Misplacement};
use crate::store::{Source, Window};
use crate::types::{Offset, OffsetRange, Position};

/// Checksums are taken in pieces of this size, so that a false length allocates nothing.
const PIECE_BYTES: u64 = 256 << 10;
const BLOCK_BYTES: u64 = 1024;

/// What a scan asks of the log around its segment. It asks only where offsets jump or bytes are
/// damaged. `number` is a segment's place in the log.
pub(super) trait Surroundings: Sync {
    fn is_live(&self) -> bool;
    fn is_active(&self, number: usize) -> bool;
    fn is_gone(&self, number: usize) -> bool;
    fn base_of(&self, number: usize) -> Option<Offset>;
    fn log_start(&self) -> Offset;
    fn witnesses(&self) -> Witnesses;
    fn missing_head(&self) -> Option<OffsetRange>;
    fn lost_segment_at(&self, end: Offset) -> Option<PathBuf>;
    fn cause_of_gap(
        &self,
        gap: OffsetRange,
        log: &LogFile,
        number: usize,
        at: Position,
    ) -> Option<Cause>;
}

/// A file of batches, ready to be scanned.
pub struct LogFile<'p> {
    pub source: Source,
    pub bounds: Bounds,
    pub reading: Reading,
    /// Its partition and its number there.
    pub(super) segment: Option<(&'p dyn Surroundings, usize)>,
    /// Whether a scan also reports the offsets that are missing. Some readers want only the bytes.
    pub(super) minds_gaps: bool,
    /// Whether a broker may have been cut off while appending, so that a torn or zero tail is
    /// normal.
    pub may_be_unfinished: bool,
    /// Whether the offset index was made for a longer file than this one.
    pub(super) has_shrunk: OnceLock<bool>,
    /// The bytes checksummed for batches that then proved false.
    wasted_bytes: AtomicU64,
    /// For each kind of CRC, that of the file up to each block.
    prefix_crcs: [OnceLock<Vec<u32>>; 2],
}

impl LogFile<'_> {
    /// A file of which nothing is known.
    pub fn new(source: Source, reading: &Reading) -> Self {
        Self {
            source,
            bounds: Bounds::default(),
            reading: reading.clone(),
            segment: None,
            minds_gaps: false,
            has_shrunk: OnceLock::new(),
            may_be_unfinished: true,
            wasted_bytes: AtomicU64::new(0),
            prefix_crcs: Default::default(),
        }
    }

    /// The path of the `.log`.
    pub fn path(&self) -> &Path {
        self.source.path()
    }

    /// Its size when it was opened.
    pub fn end(&self) -> Position {
        self.source.end()
    }

    /// Whether a running broker appends to it.
    pub(super) fn is_being_written(&self) -> bool {
        self.segment
            .is_some_and(|(partition, number)| partition.is_live() && partition.is_active(number))
    }

    /// The header at `at`, read without disturbing any window.
    pub fn peek_header(&self, at: Position) -> Result<Option<Header>> {
        Ok(Header::parse(self.source.peek(at, &mut [0; HEADER_BYTES])?))
    }

    /// Whether an entry at `at` has a possible length, and ends within the file.
    #[inline]
    pub fn frames(&self, at: Position, header: &Header) -> bool {
        header.has_possible_length() && at + header.size() <= self.end()
    }

    /// Why a batch's offsets do not fit here, if they do not.
    #[inline(always)]
    pub(super) fn misplacement(
        &self,
        batch: &Header,
        previous: Option<Offset>,
    ) -> Option<Misplacement> {
        match self.bounds.judge(batch, previous)? {
            // A running cleaner merged the next segment into this one since the directory was
            // listed.
            Misplacement::InNextSegment { .. }
                if self
                    .segment
                    .is_some_and(|(partition, number)| partition.is_gone(number + 1)) =>
            {
                None
            }
            misplacement => Some(misplacement),
        }
    }

    /// Whether the batch at `at` matches its CRC if it ends at `end`.
    #[inline(always)]
    pub(super) fn crc_matches(
        &self,
        window: &mut Window,
        at: Position,
        end: Position,
        header: &Header,
    ) -> Result<bool> {
        let (crc, covered_from) = header.checksum();
        let from = at + covered_from as u64;
        // False headers that each claim most of the file would make checking them quadratic.
        let actual =
            if end - from > 2 * BLOCK_BYTES && self.wasted_bytes.load(Relaxed) > 2 * self.end().0 {
                crc.of_suffix(
                    self.prefix_crc(window, crc, end)?,
                    self.prefix_crc(window, crc, from)?,
                    end - from,
                )
            } else {
                append_range(window, crc, 0, from, end)?
            };
        if actual != header.crc {
            self.wasted_bytes.fetch_add(end - from, Relaxed);
        }
        Ok(actual == header.crc)
    }

    fn prefix_crc(&self, window: &mut Window, crc: Crc, end: Position) -> Result<u32> {
        let table = &self.prefix_crcs[crc as usize];
        if table.get().is_none() {
            let mut crcs = vec![0];
            for block in 0..self.end().0 / BLOCK_BYTES {
                window.leave_behind(Position(block * BLOCK_BYTES));
                let bytes = window.get(Position(block * BLOCK_BYTES), BLOCK_BYTES as usize)?;
                crcs.push(crc.append(crcs[block as usize], bytes));
            }
            table.get_or_init(|| crcs);
        }
        let block = end.0 / BLOCK_BYTES;
        append_range(
            &mut self.source.buffered(),
            crc,
            table.wait()[block as usize],
            Position(block * BLOCK_BYTES),
            end,
        )
    }
}

#[inline(always)]
fn append_range(
    window: &mut Window,
    crc: Crc,
    mut value: u32,
    mut from: Position,
    to: Position,
) -> Result<u32> {
    while from < to {
        let len = (to - from).min(PIECE_BYTES);
        value = crc.append(value, window.get(from, len as usize)?);
        from = from + len;
        if from < to {
            window.leave_behind(from);
        }
    }
    Ok(value)
}
