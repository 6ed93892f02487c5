//! Which offsets a partition should have and does not. The scanner asks here whenever offsets jump,
//! so every command that reads a log learns of the same losses. An intact log never gets this far.

use std::ops::ControlFlow;
use std::path::PathBuf;

use super::Reading;
use super::partition::{Partition, Scope};
use super::scan::{Cursor, Depth, Entry};
use super::skipped::Cause;
use crate::format::batch::{HEADER_BYTES, Header};
use crate::format::index::{OffsetEntry, TimeEntry};
use crate::format::names::{Checkpoint, FileKind, FileName, Stage};
use crate::log::file::{LogFile, Surroundings};
use crate::problem::{Kind, Problem};
use crate::rules::gaps::{self, Compaction, GAPS_OF_A_CLEANER, Traces, Witnesses};
use crate::types::{Offset, OffsetRange, Position, Timestamp};

impl Surroundings for Partition {
    fn is_live(&self) -> bool {
        Partition::is_live(self)
    }

    fn is_active(&self, number: usize) -> bool {
        Partition::is_active(self, number)
    }

    fn is_gone(&self, number: usize) -> bool {
        Partition::is_gone(self, number)
    }

    fn log_start(&self) -> Offset {
        Partition::log_start(self)
    }

    fn witnesses(&self) -> Witnesses {
        Partition::witnesses(self)
    }

    fn missing_head(&self) -> Option<OffsetRange> {
        Partition::missing_head(self)
    }

    fn lost_segment_at(&self, end: Offset) -> Option<PathBuf> {
        Partition::lost_segment_at(self, end)
    }

    fn cause_of_gap(
        &self,
        gap: OffsetRange,
        log: &LogFile,
        number: usize,
        at: Position,
    ) -> Option<Cause> {
        Partition::cause_of_gap(self, gap, log, number, at)
    }

    fn base_of(&self, number: usize) -> Option<Offset> {
        self.segments.get(number).map(|segment| segment.base)
    }
}

impl Partition {
    /// Whether the cleaner has ever worked on this log.
    pub fn compaction(&self, reading: &Reading) -> Compaction {
        *self.compaction.get_or_init(|| {
            let is_checkpointed = self
                .context()
                .zip(self.topic())
                .and_then(|(log_dir, topic)| log_dir.has_cleaned(topic));
            gaps::compaction(&self.settings(), is_checkpointed, || {
                self.traces_of_cleaner(reading)
            })
        })
    }

    /// Reads headers until the answer is certain, which in a compacted log is near the start.
    fn traces_of_cleaner(&self, reading: &Reading) -> Traces {
        let mut gaps = 0;
        let mut is_thinned = false;
        let mut is_certain = false;
        let mut next = None;
        for (number, segment) in self.segments.iter().enumerate() {
            let Ok(log) = self.open_bare(number, reading) else {
                continue;
            };
            next = match log.bounds.base {
                Some(_) => next.or(Some(segment.base)),
                None => None,
            };
            // The cleaner leaves empty segments, with empty indexes. A file that was cut to nothing
            // has entries left.
            if log.end().0 == 0
                && !self.is_active(number)
                && self.store.len_of(&self.path(number, FileKind::TimeIndex)) == 0
            {
                gaps += GAPS_OF_A_CLEANER;
            }
            // A segment that cannot be read shows nothing. Whoever needs its records reports that.
            let _ = log.survey(Cursor::default(), Depth::Headers, |seen| {
                let Entry::Sound(batch) = &seen.entry else {
                    next = None;
                    return Ok(ControlFlow::Continue(()));
                };
                let header = &batch.header;
                // A legacy wrapper tells only its last offset, so what is missing within it counts
                // as a gap before it.
                let count = if header.is_wrapper() {
                    log.first_offset_and_count(batch)
                        .map_or(1, |(_, count)| count.into())
                } else {
                    header.span()
                };
                if header.is_thinned() && seen.has_valid_crc(&log) {
                    is_thinned = true;
                    is_certain = header.delete_horizon().is_some();
                }
                gaps += usize::from(
                    next.replace(header.next_offset())
                        .is_some_and(|next| header.next_offset() - count > next),
                );
                is_certain |= is_thinned && gaps >= GAPS_OF_A_CLEANER;
                Ok(if is_certain {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            });
            if is_certain || self.is_being_swapped(number) {
                return Traces::Certain;
            }
        }
        if is_thinned && gaps >= GAPS_OF_A_CLEANER {
            Traces::Certain
        } else if is_thinned {
            Traces::ThinnedBatch
        } else if gaps >= GAPS_OF_A_CLEANER {
            Traces::ManyGaps
        } else {
            Traces::None
        }
    }

    /// Why the offsets at this place of a segment have no batch, unless that is no loss.
    pub(super) fn cause_of_gap(
        &self,
        gap: OffsetRange,
        log: &LogFile,
        number: usize,
        at: Position,
    ) -> Option<Cause> {
        if self.left_out.iter().any(|base| gap.contains(*base))
            || (self.is_incomplete && at == log.end())
        {
            return None;
        }
        if self.is_hole_after(number, gap) {
            return Some(Cause::Missing);
        }
        if self.is_still_indexed(gap, log, number, at)
            && !self.is_being_swapped(number)
            && !self.is_live()
        {
            return Some(Cause::Missing);
        }
        match self.compaction(&log.reading) {
            Compaction::Compacted => None,
            Compaction::Never => Some(Cause::Missing),
            Compaction::Unknown => Some(Cause::Unexplained),
        }
    }

    /// The cleaner leaves no index entry for what it removes, so an index that still names an
    /// offset proves a loss even in a compacted log.
    fn is_still_indexed(
        &self,
        gap: OffsetRange,
        log: &LogFile,
        number: usize,
        at: Position,
    ) -> bool {
        let index = || self.index::<OffsetEntry>(number).ok().flatten();
        let misses_its_batch = |entry: OffsetEntry| {
            !log.peek_header(entry.position)
                .is_ok_and(|found| found.is_some_and(|it| it.is_plausible()))
        };
        // A compacted log has a gap after most batches, so its index is searched only if bytes were
        // cut out.
        let has_shrunk = *log.has_shrunk.get_or_init(|| {
            index()
                .and_then(|index| index.last().ok()?)
                .is_some_and(misses_its_batch)
        });
        let by_position = || {
            index()?
                .last_where(|entry| entry.offset <= gap.last)
                .ok()?
                .filter(|(_, entry)| entry.position >= at)
        };
        if has_shrunk && by_position().is_some_and(|(_, entry)| gap.contains(entry.offset)) {
            return true;
        }
        let last_time = || Some(self.index::<TimeEntry>(number).ok()??.last().ok()??.offset);
        at == log.end()
            && self
                .orphaned_bases()
                .chain(last_time())
                .any(|offset| gap.contains(offset))
    }

    /// The base offsets of the indexes that have no `.log` and no sign that a broker is deleting
    /// it.
    fn orphaned_bases(&self) -> impl Iterator<Item = Offset> {
        let names = || {
            self.others
                .iter()
                .filter_map(|file| Some(FileName::parse(file.to_str()?)))
        };
        let is_at_rest =
            names().all(|name| name.stage == Stage::Live || name.kind != Some(FileKind::Log));
        let orphans =
            names().filter(move |name| is_at_rest && name.kind == Some(FileKind::OffsetIndex));
        orphans
            .filter(|name| name.stage == Stage::Live)
            .filter_map(|name| name.exact_offset())
    }

    /// The offsets before the first segment that the broker would still serve. Retention moves the
    /// first leader epoch along with the log's start, but it writes that file only a moment later.
    pub fn missing_head(&self) -> Option<OffsetRange> {
        if self.remote.is_some() || self.is_incomplete {
            return self.hole_at_head();
        }
        if self.scope != Scope::Whole || self.is_metadata_log() {
            return None;
        }
        let first_base = self.segments.first()?.base;
        let checkpointed = self.checkpoint(Checkpoint::LogStart);
        if first_base <= checkpointed.unwrap_or_default()
            || self.is_live()
            || !self.left_out.is_empty()
        {
            return None;
        }
        let by_epochs = || Some(self.epochs().parsed()?.entries().first()?.start_offset);
        let listed = if self.stopped_cleanly() {
            checkpointed.or_else(by_epochs)
        } else {
            None
        };
        let start = listed
            .into_iter()
            .chain(self.orphaned_bases())
            .min()?
            .max(checkpointed.unwrap_or_default());
        let missing = OffsetRange::until(start, first_base)?;
        // A tiered partition always has a checkpointed start, and keeps its oldest records
        // elsewhere.
        if checkpointed.is_some() && self.settings().is_tiered != Some(false) {
            return None;
        }
        if self.head_has_expired() {
            return None;
        }
        Some(missing)
    }

    /// Whether retention would have deleted whatever lay before the first segment. If someone
    /// removes such segments by hand, to make room, the broker takes that for its own work.
    fn head_has_expired(&self) -> bool {
        let Some(retention) = self.settings().retention() else {
            return false;
        };
        if let Some(limit_bytes) = retention.bytes {
            let sizes = (0..self.segments.len())
                .map(|number| self.store.len_of(&self.path(number, FileKind::Log)));
            if sizes.sum::<u64>() >= limit_bytes {
                return true;
            }
        }
        let expires_at = self
            .time_before_head()
            .and_then(|time| retention.expires_at(time));
        expires_at.is_some_and(|moment| moment.0 <= jiff::Timestamp::now().as_millisecond())
    }

    /// The time of the newest record before the first segment. The producer snapshot that was taken
    /// at the roll has it. Without one, the first batch that is left is the best bound.
    fn time_before_head(&self) -> Option<Timestamp> {
        let producers = self
            .producers_if_readable(self.segments.first()?.base)
            .unwrap_or_default();
        let mut time = producers.iter().map(|producer| producer.timestamp).max();
        if time.is_none() {
            let log = self
                .store
                .open_unmapped(&self.path(0, FileKind::Log))
                .ok()?;
            let mut bytes = [0; HEADER_BYTES];
            let header = Header::parse(log.peek(Position::START, &mut bytes).ok()?)?;
            if header.is_plausible() {
                time = Some(header.max_timestamp);
            }
        }
        time.filter(|time| time.0 >= 0)
    }

    /// The `.log` that would continue a log which ends before `end`, if the files that are left
    /// show that there was one.
    pub(super) fn lost_segment_at(&self, end: Offset) -> Option<PathBuf> {
        let path = |base| self.dir.join(FileKind::Log.file_name(base));
        if let Some(base) = self.orphaned_bases().filter(|base| *base >= end).min() {
            return Some(path(base));
        }
        let Some(last) = self.segments.len().checked_sub(1) else {
            return Some(path(end));
        };
        // A roll takes a producer snapshot, and trims the indexes of the segment that it closes.
        let times = self.index::<TimeEntry>(last).ok()??;
        let is_closed = times.slots() == times.len && times.last().ok()??.offset < end;
        if is_closed && self.snapshots.contains(&end) {
            return Some(path(end));
        }
        None
    }

    /// What the other files tell of how far the log had come.
    pub fn witnesses(&self) -> Witnesses {
        // On a running broker these files and the log are not of one moment.
        if self.is_live()
            || self.is_incomplete
            || self.scope == Scope::Detached
            || self.is_metadata_log()
            || !self.left_out.is_empty()
        {
            return Witnesses::default();
        }
        Witnesses {
            stopped_cleanly: self.stopped_cleanly(),
            high_watermark: self.checkpoint(Checkpoint::HighWatermark),
            recovery_point: self.checkpoint(Checkpoint::RecoveryPoint),
            snapshot: self.snapshots.last().copied(),
        }
    }

    /// The loss of a partition that has no segment at all, and so nothing to scan.
    pub fn missing_log(&self) -> Option<Problem> {
        let start = self.log_start();
        if !self.segments.is_empty() {
            return None;
        }
        let reached = self.witnesses().reached_beyond(start)?;
        let offsets = OffsetRange::until(start, reached)?;
        let problem = Problem::new(
            Kind::SegmentMissing { offsets },
            &self.lost_segment_at(start)?,
        );
        Some(Problem {
            first_offset: Some(offsets.first),
            last_offset: Some(offsets.last),
            ..problem
        })
    }
}
