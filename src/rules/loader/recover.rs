//! `LogSegment.recover`, and the split of a segment whose offsets overflow.

use std::rc::Rc;

use super::model::{Files, Loader, Removal, Segment, Slots, Spot, Thrown};
use super::producer_state::ProducerState;
use super::segment::{Frame, Walk};
use crate::format::batch::Header;
use crate::format::index::{OffsetEntry, TimeEntry};
use crate::rules::indexing::Indexer;
use crate::types::{Offset, Position, Timestamp};

/// The two indexes of a segment while the broker writes them.
struct NewIndexes {
    indexer: Indexer,
    from: Position,
    entries: Vec<OffsetEntry>,
    last_time: Option<TimeEntry>,
    slots: Slots,
    limit_bytes: Option<u64>,
}

impl NewIndexes {
    /// `OffsetIndex.append` and `TimeIndex.maybeAppend`. Each refuses an offset that falls.
    fn batch(&mut self, frame: &Frame, header: &Header) -> Result<(), Thrown> {
        let (Some(entry), time) = self.indexer.batch(Position(frame.at - self.from), header) else {
            return Ok(());
        };
        // The last slot of the time index is kept for the closing entry.
        let needed = Slots {
            offsets: self.slots.offsets + 1,
            times: self.slots.times + 2,
        };
        if self.limit_bytes.is_some_and(|limit| needed.overfill(limit)) {
            return Err(Thrown::IndexFull(frame.spot.number));
        }
        if self
            .entries
            .last()
            .is_some_and(|last| last.offset >= entry.offset)
        {
            return Err(Thrown::OffsetFalls(frame.spot));
        }
        self.entries.push(OffsetEntry {
            position: frame.at,
            ..entry
        });
        self.slots.offsets += 1;
        self.time(time, frame.spot)
    }

    fn time(&mut self, entry: Option<TimeEntry>, spot: Spot) -> Result<(), Thrown> {
        let Some(entry) = entry else { return Ok(()) };
        if self
            .last_time
            .replace(entry)
            .is_some_and(|last| entry.offset < last.offset)
        {
            return Err(Thrown::OffsetFalls(spot));
        }
        self.slots.times += 1;
        Ok(())
    }

    fn close(&mut self, spot: Spot) -> Result<(), Thrown> {
        let entry = self.indexer.closing_entry();
        self.time(entry, spot)
    }

    fn install(self, segment: &mut Segment) {
        segment.has_offset_index = true;
        segment.odd_abort = None;
        segment.slots = self.slots;
        segment.last_time = self
            .last_time
            .map_or(Timestamp::NONE, |entry| entry.timestamp);
        segment.rebuilt = Some(Rc::new(self.entries));
    }
}

impl<F: Files> Loader<'_, F> {
    fn new_indexes(&self, segment: &Segment) -> NewIndexes {
        NewIndexes {
            indexer: Indexer::new(segment.base, self.start.index_interval_bytes),
            from: segment.from,
            entries: Vec::new(),
            last_time: None,
            slots: Slots::default(),
            limit_bytes: self.start.index_bytes,
        }
    }

    /// `LogLoader.recoverSegment`. It first learns the producers' state from the segments before.
    pub(super) fn recover_segment(
        &mut self,
        segment: &mut Segment,
    ) -> Result<Option<Removal>, Thrown> {
        let mut state = self.rebuild_producer_state(self.start.log_start, segment.base, false)?;
        self.log.recovered.push(segment.number);
        let mut indexes = self.new_indexes(segment);
        let mut walk = Walk::new(segment, segment.from, segment.to);
        let mut valid_end = segment.from;
        let mut result = loop {
            match self.recover_batch(segment, &mut walk, &mut indexes, &mut state, &mut valid_end) {
                Ok(true) => {}
                Ok(false) | Err(Thrown::Corrupt(_)) => break Ok(()),
                Err(thrown) => break Err(thrown),
            }
        };
        let spot = Spot {
            at: valid_end,
            ..walk.spot()
        };
        let cut = match result {
            Ok(()) => segment.truncate_to(valid_end, spot),
            Err(_) => None,
        };
        result = result.and_then(|()| indexes.close(spot));
        indexes.install(segment);
        match result {
            Ok(()) => self.take_snapshot(&mut state),
            Err(_) => self.log.removals.extend(cut.clone()),
        }
        result.map(|()| cut)
    }

    /// Recovery checks framing, the CRC and what its indexes can take, and no more. `false` at the
    /// end.
    fn recover_batch(
        &mut self,
        segment: &Segment,
        walk: &mut Walk,
        indexes: &mut NewIndexes,
        state: &mut ProducerState,
        valid_end: &mut Position,
    ) -> Result<bool, Thrown> {
        let Some(frame) = walk.next_batch(self.files)? else {
            return Ok(false);
        };
        let header = frame
            .header()
            .ok()
            .filter(Header::has_possible_length)
            .ok_or(Thrown::Corrupt(frame.spot))?;
        if !self.files.crc_matches(segment.number, frame.at, &header)? {
            return Err(Thrown::Corrupt(frame.spot));
        }
        header
            .last_offset()
            .relative_to(segment.base)
            .ok_or(Thrown::Overflow(frame.spot))?;
        indexes.batch(&frame, &header)?;
        *valid_end = frame.end;
        if !frame.is_legacy {
            self.update_producer_state(state, &frame)?;
        }
        Ok(true)
    }

    /// `LocalLog.splitOverflowedSegment`. It refuses unless the segment's last batch overflows.
    pub(super) fn split_overflowed_segment(
        &mut self,
        segment: &Segment,
        spot: Spot,
    ) -> Result<Vec<(Offset, Segment)>, Thrown> {
        let (next, _) = self.read_next_offset(segment)?;
        if next <= segment.base || (next - 1).relative_to(segment.base).is_some() {
            return Err(Thrown::Other(spot));
        }
        let mut parts = Vec::new();
        let mut from = segment.from;
        while from < segment.to {
            let mut walk = Walk::new(segment, from, segment.to);
            let mut next = walk.next_batch(self.files)?;
            let base = self.base_offset(&next.ok_or(Thrown::Other(spot))?)?;
            let mut part = Segment {
                base,
                from,
                to: from,
                ..segment.clone()
            };
            let mut indexes = self.new_indexes(&part);
            while let Some(frame) = next
                && frame.last_offset()?.relative_to(base).is_some()
            {
                let header = Some(frame.header()?)
                    .filter(Header::has_known_magic)
                    .ok_or(Thrown::Other(spot))?;
                indexes
                    .batch(&frame, &header)
                    .map_err(|_| Thrown::Other(spot))?;
                part.to = frame.end;
                next = walk.next_batch(self.files)?;
            }
            if part.to == from || indexes.close(spot).is_err() {
                return Err(Thrown::Other(spot));
            }
            indexes.install(&mut part);
            from = part.to;
            parts.push((base, part));
        }
        Ok(parts)
    }
}
