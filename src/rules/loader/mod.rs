//! A broker's start, for one partition: `LogLoader.load` of Kafka 4.4.0, step by step.
//!
//! The model does to a list of segments what the broker does to the files, and asks [`Files`] for
//! each byte that the broker would read. It says where the broker stumbles, and what is left.

mod model;
mod producer_state;
mod recover;
mod segment;

use std::collections::BTreeMap;

pub use model::{Contents, Files, Loaded, Removal, Segment, Slots, Spot, Start, Thrown};
use model::{Loader, Snapshot};

use crate::types::Offset;

/// `segments` are in the order of their names, and `snapshots` are the offsets of the producer
/// snapshots.
pub fn load(
    files: &mut impl Files,
    segments: Vec<Segment>,
    snapshots: &[Offset],
    start: Start,
) -> Loaded {
    let snapshots = snapshots
        .iter()
        .map(|offset| (*offset, Snapshot::OnDisk))
        .collect();
    let mut loader = Loader {
        files,
        start,
        snapshots,
        log: Loaded::default(),
    };
    let thrown = loader.load(segments).err();
    Loaded {
        thrown,
        ..loader.log
    }
}

/// Whether a start after a crash reads a segment again: `LogSegments.values(recoveryPoint, MAX)`.
pub fn is_unflushed(next_base: Option<Offset>, start: &Start) -> bool {
    !start.stopped_cleanly
        && !start.is_deleted
        && next_base.is_none_or(|next| next > start.recovery_point)
}

impl<F: Files> Loader<'_, F> {
    fn load(&mut self, segments: Vec<Segment>) -> Result<(), Thrown> {
        self.load_segment_files(segments)?;
        if self.start.is_deleted {
            return Ok(());
        }
        self.recover_log()?;
        let end = self.delete_segments_if_log_start_greater_than_log_end()?;
        let (Some(first), Some(active)) = (
            self.log.segments.keys().next(),
            self.log.segments.values().next_back(),
        ) else {
            self.log.log_start = self.start.log_start;
            return Ok(());
        };
        if self
            .start
            .index_bytes
            .is_some_and(|limit| active.slots.overfill(limit))
        {
            return Err(Thrown::IndexFull(active.number));
        }
        self.log.log_start = if self.start.is_tiered {
            self.start.log_start
        } else {
            self.start.log_start.max(*first)
        };
        self.remove_stray_snapshots();
        let state =
            self.rebuild_producer_state(self.log.log_start, end, self.start.stopped_cleanly)?;
        if let Some(first) = state.first_unstable_offset() {
            self.convert_to_offset_metadata(first.max(self.log.log_start), end)?;
        }
        self.log.open_transactions = state.open;
        Ok(())
    }

    /// A segment without usable indexes is recovered by itself. Later segments do not suffer from
    /// what is cut here, but nothing catches an offset that falls.
    fn load_segment_files(&mut self, segments: Vec<Segment>) -> Result<(), Thrown> {
        let mut waiting: BTreeMap<_, _> = segments
            .into_iter()
            .map(|segment| (segment.base, segment))
            .collect();
        while let Some((base, mut segment)) = waiting.pop_first() {
            if segment.sanity_check()? {
                self.log.segments.insert(base, segment);
                continue;
            }
            match self.recover_segment(&mut segment) {
                Err(Thrown::Overflow(spot)) => {
                    waiting.extend(self.split_overflowed_segment(&segment, spot)?);
                    waiting.append(&mut self.log.segments);
                }
                result => {
                    self.log.removals.extend(result?);
                    self.log.segments.insert(base, segment);
                }
            }
        }
        Ok(())
    }

    /// After a crash, recovers each segment from the recovery point on, up to the first that is
    /// cut.
    fn recover_log(&mut self) -> Result<(), Thrown> {
        let mut done = None;
        loop {
            let bases = self
                .log
                .segments
                .range(done.map_or(Offset::MIN, |done| done + 1)..)
                .map(|(base, _)| *base);
            let nexts = bases.clone().skip(1).map(Some).chain([None]);
            let Some((base, _)) = bases
                .zip(nexts)
                .find(|(_, next)| is_unflushed(*next, &self.start))
            else {
                return Ok(());
            };
            if done == Some(base) {
                return Ok(());
            }
            let mut segment = self.log.segments[&base].clone();
            let cut = match self.recover_segment(&mut segment) {
                Err(Thrown::Overflow(spot)) => {
                    let parts = self.split_overflowed_segment(&segment, spot)?;
                    self.log.segments.remove(&base);
                    self.log.segments.extend(parts);
                    done = None;
                    continue;
                }
                Err(Thrown::OffsetFalls(spot)) => {
                    let first = self.translate_offset(&segment, base)?;
                    first.and_then(|first| segment.truncate_to(first.at, spot))
                }
                result => result?,
            };
            self.log.segments.insert(base, segment);
            if let Some(Removal::Cut { spot, removed, .. }) = cut {
                let later = self
                    .log
                    .segments
                    .split_off(&(base + 1))
                    .into_values()
                    .collect();
                self.log.removals.push(Removal::Cut {
                    spot,
                    removed,
                    later,
                });
                return Ok(());
            }
            done = Some(base);
        }
    }

    /// Gives the log's end offset.
    fn delete_segments_if_log_start_greater_than_log_end(&mut self) -> Result<Offset, Thrown> {
        let Some(active) = self.log.segments.values().next_back().cloned() else {
            return Ok(self.start.log_start);
        };
        let (end, last) = self.read_next_offset(&active)?;
        if end >= self.start.log_start {
            self.log.end = Some((end, last));
            return Ok(end);
        }
        let removed = std::mem::take(&mut self.log.segments)
            .into_values()
            .collect();
        self.log.removals.push(Removal::All { end, last, removed });
        Ok(self.start.log_start)
    }

    /// The broker looks an offset up in order to know its position, and fails if it meets damage on
    /// the way.
    fn convert_to_offset_metadata(&mut self, offset: Offset, end: Offset) -> Result<(), Thrown> {
        if offset >= end {
            return Ok(());
        }
        let Some((floor, _)) = self.log.segments.range(..=offset).next_back() else {
            return Ok(());
        };
        for segment in self
            .log
            .segments
            .range(floor..)
            .map(|(_, segment)| segment.clone())
            .collect::<Vec<_>>()
        {
            if self.translate_offset(&segment, offset)?.is_some() {
                break;
            }
        }
        Ok(())
    }
}
