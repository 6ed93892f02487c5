//! What is physically in a `.log`: every batch, intact or not, and on request every record.

use std::ops::ControlFlow;

use super::layout::{Layout, Printed, Shown};
use crate::codec::Inflater;
use crate::error::Result;
use crate::format::batch::MAGIC_AT;

use crate::log::parallel::{Visitor, Yield};
use crate::log::scan::{Batch, Entry, Scanner};
use crate::log::skipped::{Cause, Skipped};
use crate::types::{OffsetRange, Position};

/// Gives each batch of a file to a layout.
pub struct Dump<L> {
    pub layout: L,
    pub with_records: bool,
    pub offsets: OffsetRange,
    /// Only batches that end by here.
    pub byte_limit: Option<Position>,
}

impl<L: Layout> Visitor for Dump<L> {
    type Part = Printed;

    #[inline]
    fn visit(
        &self,
        entry: Entry,
        scanner: &mut Scanner,
        inflater: &mut Inflater,
        out: &mut Yield<Printed>,
    ) -> Result<ControlFlow<()>> {
        let is_over = match &entry {
            Entry::Sound(batch) if batch.starts_after(scanner.log, self.offsets.last) => true,
            Entry::Sound(batch) | Entry::Misplaced(batch, _) => self.is_cut_off(batch.end()),
            Entry::Skipped(skipped) => self.is_cut_off(skipped.position + 1),
        };
        if is_over {
            return Ok(ControlFlow::Break(()));
        }
        if let Some(batch) = entry.batch() {
            self.batch(batch, true, scanner, inflater, out)?;
        }
        if let Some(skipped) = entry
            .skipped()
            .filter(|skipped| skipped.may_touch(self.offsets))
        {
            if entry.batch().is_none() {
                self.damaged_batches(skipped, scanner, inflater, out)?;
            }
            out.part.met(Ok(skipped.problem(scanner.log)));
        }
        Ok(ControlFlow::Continue(()))
    }
}

impl<L: Layout> Dump<L> {
    fn is_cut_off(&self, end: Position) -> bool {
        self.byte_limit.is_some_and(|limit| end > limit)
    }

    #[inline]
    fn batch(
        &self,
        batch: &Batch,
        crc_valid: bool,
        scanner: &mut Scanner,
        inflater: &mut Inflater,
        out: &mut Yield<Printed>,
    ) -> Result<()> {
        let log = scanner.log;
        let header = &batch.header;
        if crc_valid
            && (header.last_offset() < self.offsets.first
                || batch.starts_after(log, self.offsets.last))
        {
            return Ok(());
        }
        let shown = Shown::stored(log, batch, crc_valid);
        self.layout.batch(&mut out.part.bytes, shown);
        if !self.with_records {
            return Ok(());
        }
        let Some(payload) = out.part.open(shown, scanner.bytes(batch)?, inflater) else {
            return Ok(());
        };
        for record in payload.records() {
            match record {
                Ok(record) if self.offsets.contains(record.offset) => {
                    out.record(&self.layout, shown, &record)?;
                    if record.fails_crc() {
                        out.part.record_fails_crc(shown, record.offset);
                    }
                }
                Ok(_) => {}
                Err(cause) => out
                    .part
                    .met_inside(shown, Ok(batch.undecodable(log, cause))),
            }
            out.spill_if_full()?;
        }
        Ok(())
    }

    /// Shows what Kafka's reader, which only follows lengths, makes of the damaged bytes.
    fn damaged_batches(
        &self,
        skipped: &Skipped,
        scanner: &mut Scanner,
        inflater: &mut Inflater,
        out: &mut Yield<Printed>,
    ) -> Result<()> {
        let mut at = skipped.position;
        while at < skipped.end {
            let is_showable = |batch: &Batch| {
                batch.header.magic >= 0
                    && batch.header.codec().is_some()
                    && !self.is_cut_off(batch.end())
            };
            let Some(batch) = scanner.framed_at(at)?.filter(is_showable) else {
                break;
            };
            if batch.end() <= skipped.end {
                self.batch(&batch, scanner.crc_matches(&batch)?, scanner, inflater, out)?;
            } else {
                // Its length is false, so its records are not worth holding in memory.
                self.layout.batch(
                    &mut out.part.bytes,
                    Shown::stored(scanner.log, &batch, false),
                );
            }
            out.spill_if_full()?;
            at = batch.end();
        }
        let left = scanner.log.end() - at;
        // Kafka throws on preallocated zeros, so it has no line for them that we must match.
        let is_preallocation = skipped.cause == Cause::ZeroTail && left > MAGIC_AT as u64 + 1;
        if skipped.end == scanner.log.end()
            && left > 0
            && self.byte_limit.is_none()
            && !is_preallocation
        {
            self.layout.trailing_bytes(&mut out.part.bytes, left);
        }
        Ok(())
    }
}
