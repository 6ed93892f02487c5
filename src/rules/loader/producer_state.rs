//! `ProducerStateManager` and `UnifiedLog.rebuildProducerState`, as far as they can make a load
//! fail.
//!
//! The rebuild walks the batch headers after the newest good snapshot, also in segments that are
//! not recovered, and checks no CRC. So damage that recovery would have cut off is fatal here.

use std::collections::{BTreeMap, BTreeSet};

use super::model::{Contents, Files, Loader, Snapshot, Thrown};
use super::segment::{Frame, Walk};
use crate::types::{Offset, ProducerId};

/// What the start needs of Kafka's `ProducerStateManager`.
#[derive(Default)]
pub(super) struct ProducerState {
    /// The first offset of each producer's open transaction.
    pub open: BTreeMap<ProducerId, Offset>,
    /// The same offsets. Kafka keys a map by them, so two transactions at one offset make it throw.
    ongoing: BTreeSet<Offset>,
    /// Transactions that ended during the replay stay unstable until the high watermark is known.
    first_unreplicated: Option<Offset>,
    last_abort: Option<Offset>,
    map_end: Offset,
    last_snapshot: Offset,
}

impl ProducerState {
    /// Where the oldest transaction starts that consumers cannot pass yet.
    pub fn first_unstable_offset(&self) -> Option<Offset> {
        self.ongoing
            .first()
            .copied()
            .into_iter()
            .chain(self.first_unreplicated)
            .min()
    }
}

impl<F: Files> Loader<'_, F> {
    /// Writes a snapshot, unless nothing was appended since the last.
    pub(super) fn take_snapshot(&mut self, state: &mut ProducerState) {
        if state.map_end > state.last_snapshot {
            self.snapshots
                .insert(state.map_end, Snapshot::Taken(state.open.clone()));
            state.last_snapshot = state.map_end;
        }
    }

    /// Only the snapshots at a segment's base stay, and the newest other one if it lies above them
    /// all.
    pub(super) fn remove_stray_snapshots(&mut self) {
        let segments = &self.log.segments;
        let newest_stray = self
            .snapshots
            .keys()
            .rfind(|offset| !segments.contains_key(offset))
            .copied();
        let kept = newest_stray.filter(|stray| Some(stray) > segments.keys().next_back());
        self.snapshots
            .retain(|offset, _| segments.contains_key(offset) || Some(*offset) == kept);
    }

    /// `truncateAndReload`. It deletes every snapshot above `end`, which is why one missing
    /// `.index` makes the broker walk all later segments.
    fn truncate_and_reload(&mut self, log_start: Offset, end: Offset) -> ProducerState {
        self.snapshots
            .retain(|offset, _| log_start < *offset && *offset <= end);
        while let Some((offset, snapshot)) = self.snapshots.pop_last() {
            let open = match snapshot {
                Snapshot::OnDisk => self.files.open_transactions(offset),
                Snapshot::Taken(open) => Some(open),
            };
            if let Some(open) = open {
                self.snapshots.insert(offset, Snapshot::Taken(open.clone()));
                let ongoing = open.values().copied().collect();
                return ProducerState {
                    open,
                    ongoing,
                    map_end: offset,
                    last_snapshot: offset,
                    ..Default::default()
                };
            }
        }
        ProducerState {
            map_end: log_start,
            last_snapshot: log_start,
            ..ProducerState::default()
        }
    }

    /// Plays Kafka's method of this name: it loads a snapshot, and replays the batches after it.
    pub(super) fn rebuild_producer_state(
        &mut self,
        log_start: Offset,
        end: Offset,
        stopped_cleanly: bool,
    ) -> Result<ProducerState, Thrown> {
        if stopped_cleanly && self.snapshots.is_empty() {
            return Ok(ProducerState::default());
        }
        let mut state = self.truncate_and_reload(log_start, end);
        if end > state.map_end && end > Offset(0) {
            let floor = |offset| {
                self.log
                    .segments
                    .range(..=offset)
                    .next_back()
                    .map(|(base, _)| *base)
            };
            let first = floor(state.map_end).unwrap_or(state.map_end);
            let holds_end = floor(end);
            let last_two: Vec<_> = self.log.segments.keys().rev().take(2).copied().collect();
            let segments: Vec<_> = self
                .log
                .segments
                .range(first..end)
                .map(|(_, segment)| segment.clone())
                .collect();
            for segment in segments {
                state.map_end = segment.base.max(state.map_end).max(log_start);
                if last_two.contains(&segment.base) {
                    self.take_snapshot(&mut state);
                }
                let limit = if holds_end == Some(segment.base) {
                    self.translate_offset(&segment, end)?
                } else {
                    None
                };
                let Some(first) = self.translate_offset(&segment, state.map_end)? else {
                    continue;
                };
                if limit.is_some_and(|limit| limit.at < first.at) {
                    return Err(Thrown::Other(first.spot));
                }
                let mut walk = Walk::new(
                    &segment,
                    first.at,
                    limit.map_or(segment.to, |limit| limit.at),
                );
                while let Some(frame) = walk.next_batch(self.files)? {
                    if !frame.is_legacy {
                        self.append(&mut state, &frame)?;
                    }
                }
            }
        }
        state.map_end = end;
        self.take_snapshot(&mut state);
        Ok(state)
    }

    /// `LogSegment.updateProducerState`, which also adds to the transaction index.
    pub(super) fn update_producer_state(
        &mut self,
        state: &mut ProducerState,
        frame: &Frame,
    ) -> Result<(), Thrown> {
        if let Some(abort) = self.append(state, frame)?
            && state.last_abort.replace(abort) >= Some(abort)
        {
            return Err(Thrown::Other(frame.spot));
        }
        state.map_end = frame.last_offset()? + 1;
        Ok(())
    }

    /// `ProducerAppendInfo.append`. Gives the offset of a marker that aborts an open transaction.
    fn append(
        &mut self,
        state: &mut ProducerState,
        frame: &Frame,
    ) -> Result<Option<Offset>, Thrown> {
        let header = frame.header()?;
        let thrown = Thrown::Other(frame.spot);
        if header.producer_id.0 < 0 {
            return Ok(None);
        }
        if !header.is_control() {
            match (
                state.open.contains_key(&header.producer_id),
                header.is_transactional(),
            ) {
                (true, false) => return Err(thrown),
                (false, true) => {
                    state.open.insert(header.producer_id, header.base_offset);
                    state.ongoing.insert(header.base_offset);
                }
                _ => {}
            }
            return Ok(None);
        }
        let marker = match self.files.contents(frame.spot.number, frame.at, &header)? {
            Contents::Empty => return Ok(None),
            Contents::Unreadable => return Err(Thrown::Corrupt(frame.spot)),
            Contents::Record { marker, .. } => marker.ok_or(Thrown::Other(frame.spot))?,
        };
        let Some(first) = state.open.remove(&header.producer_id) else {
            return Ok(None);
        };
        if !state.ongoing.remove(&first) {
            return Err(thrown);
        }
        state.first_unreplicated = Some(
            state
                .first_unreplicated
                .map_or(first, |earlier| earlier.min(first)),
        );
        Ok(if marker.aborts {
            Some(header.base_offset)
        } else {
            None
        })
    }
}
