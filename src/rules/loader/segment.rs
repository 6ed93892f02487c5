//! A segment as a loading broker reads it: `LogSegment`, `OffsetIndex` and `FileLogInputStream`.
//! These readers follow lengths and index entries, and check almost nothing.

use super::model::{Contents, Files, Loader, Segment, Spot, Thrown};
use crate::format::batch::{HEADER_BYTES, Header, LENGTH_AT, MAGIC_AT, PREFIX_BYTES};
use crate::format::index::{IndexEntry, OffsetEntry};
use crate::format::legacy;
use crate::types::{Offset, Position};
use crate::wire::field;

/// The last 8 KiB of an index are searched first, because they are likely to be in the page cache.
const WARM_ENTRIES: u64 = 8192 / OffsetEntry::BYTES as u64;

/// A batch as Kafka frames it. Only its offset, length and magic have been looked at.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub spot: Spot,
    pub at: Position,
    pub end: Position,
    offset: Offset,
    pub is_legacy: bool,
    header: Option<Header>,
}

impl Frame {
    /// `loadBatchHeader`, which fails if the file ends within the header.
    pub fn header(&self) -> Result<Header, Thrown> {
        self.header.ok_or(Thrown::Other(self.spot))
    }

    /// The batch's last offset, or what Kafka throws when it asks for that.
    pub fn last_offset(&self) -> Result<Offset, Thrown> {
        if self.is_legacy {
            Ok(self.offset)
        } else {
            Ok(self.header()?.last_offset())
        }
    }
}

/// A walk over a segment's batches, up to `end`.
pub(super) struct Walk {
    spot: Spot,
    end: Position,
}

impl Walk {
    /// A walk over the segment's batches between two positions.
    pub fn new(segment: &Segment, from: Position, end: Position) -> Self {
        Self {
            spot: Spot {
                number: segment.number,
                from,
                at: from,
            },
            end,
        }
    }

    /// Where the walk stands.
    pub fn spot(&self) -> Spot {
        self.spot
    }

    /// `FileLogInputStream.nextBatch`. A batch that runs past the end is a quiet end of the data.
    pub fn next_batch(&mut self, files: &mut impl Files) -> Result<Option<Frame>, Thrown> {
        let spot @ Spot { number, at, .. } = self.spot;
        if self.end - at <= MAGIC_AT as u64 + 1 {
            return Ok(None);
        }
        let mut buffer = [0; HEADER_BYTES];
        let bytes = files.log_bytes(number, at, &mut buffer)?;
        let length = i32::from_be_bytes(field(bytes, LENGTH_AT));
        if i64::from(length) < (legacy::least_size(0) - PREFIX_BYTES) as i64 {
            return Err(Thrown::Corrupt(spot));
        }
        let end = at + PREFIX_BYTES as u64 + length as u64;
        if end > self.end {
            return Ok(None);
        }
        self.spot.at = end;
        let offset = Offset(i64::from_be_bytes(field(bytes, 0)));
        let is_legacy = (bytes[MAGIC_AT] as i8) < 2;
        Ok(Some(Frame {
            spot,
            at,
            end,
            offset,
            is_legacy,
            header: Header::parse(bytes),
        }))
    }
}

impl<F: Files> Loader<'_, F> {
    fn offset_entry(&mut self, segment: &Segment, slot: u64) -> Result<OffsetEntry, Thrown> {
        match &segment.rebuilt {
            Some(entries) => Ok(entries[slot as usize]),
            None => Ok(self.files.offset_entry(segment.number, slot)?),
        }
    }

    fn last_slot(segment: &Segment) -> Option<u64> {
        segment
            .rebuilt
            .as_ref()
            .map_or(segment.slots.offsets, |entries| entries.len() as u64)
            .checked_sub(1)
    }

    /// `OffsetIndex.lookup`. On a damaged index the order of the probes decides the answer.
    fn lookup(&mut self, segment: &Segment, target: Offset) -> Result<Position, Thrown> {
        let Some(last) = Self::last_slot(segment) else {
            return Ok(segment.from);
        };
        let first_warm = last.saturating_sub(WARM_ENTRIES);
        let (mut low, mut high) = if self.offset_entry(segment, first_warm)?.offset < target {
            (first_warm, last)
        } else if self.offset_entry(segment, 0)?.offset > target {
            return Ok(segment.from);
        } else {
            (0, first_warm)
        };
        while low < high {
            let middle = (low + high).div_ceil(2);
            (low, high) = match self.offset_entry(segment, middle)?.offset.cmp(&target) {
                std::cmp::Ordering::Greater => (low, middle - 1),
                std::cmp::Ordering::Less => (middle, high),
                std::cmp::Ordering::Equal => (middle, middle),
            };
        }
        // Kafka reads a position as a signed number, and starts at 0 if it is negative.
        let position = self.offset_entry(segment, low)?.position;
        Ok(if position.0 > i32::MAX as u64 {
            segment.from
        } else {
            position
        })
    }

    /// The first offset of a legacy message is known only once the message has been opened.
    pub(super) fn base_offset(&mut self, frame: &Frame) -> Result<Offset, Thrown> {
        if !frame.is_legacy {
            return Ok(frame.offset);
        }
        let header = frame.header()?;
        if !header.is_wrapper() {
            return Ok(frame.offset);
        }
        match self.files.contents(frame.spot.number, frame.at, &header)? {
            Contents::Record { offset, .. } => Ok(offset),
            _ => Err(Thrown::Other(frame.spot)),
        }
    }

    /// The batch at which a read from `target` starts: `LogSegment.translateOffset`.
    pub(super) fn translate_offset(
        &mut self,
        segment: &Segment,
        target: Offset,
    ) -> Result<Option<Frame>, Thrown> {
        let mut walk = Walk::new(segment, self.lookup(segment, target)?, segment.to);
        let mut previous: Option<Frame> = None;
        loop {
            let frame = walk.next_batch(self.files)?;
            let base = frame
                .as_ref()
                .map(|frame| self.base_offset(frame))
                .transpose()?;
            match (base, previous) {
                (Some(base), _) if base < target => previous = frame,
                (base, Some(previous))
                    if base != Some(target) && previous.last_offset()? >= target =>
                {
                    return Ok(Some(previous));
                }
                _ => return Ok(frame),
            }
        }
    }

    /// `LogSegment.readNextOffset`: from the last slot of the index, follow lengths to the last
    /// batch. If no batch reaches that slot's offset, the segment counts as empty.
    pub(super) fn read_next_offset(&mut self, segment: &Segment) -> Result<(Offset, Spot), Thrown> {
        let last_entry = Self::last_slot(segment)
            .map(|slot| self.offset_entry(segment, slot))
            .transpose()?;
        let target = last_entry.map_or(segment.base, |entry| entry.offset);
        let Some(mut last) = self.translate_offset(segment, target)? else {
            let from = self.lookup(segment, target)?;
            return Ok((
                segment.base,
                Spot {
                    number: segment.number,
                    from,
                    at: segment.to,
                },
            ));
        };
        let mut walk = Walk {
            spot: Spot {
                at: last.end,
                ..last.spot
            },
            end: segment.to,
        };
        while let Some(frame) = walk.next_batch(self.files)? {
            last = frame;
        }
        let spot = if last.end < segment.to {
            walk.spot
        } else {
            last.spot
        };
        Ok((Offset(last.last_offset()?.0.wrapping_add(1)), spot))
    }
}
