//! Entering a log through its indexes. An entry is checked against the log before it is believed.

use std::ops::ControlFlow;

use super::Reading;
use super::file::LogFile;
use super::partition::Partition;
use super::scan::{Batch, Cursor, Depth, Entry, Scanner};
use super::survey::Seen;
use crate::error::{Error, Result};
use crate::finding::{Code, Finding, Severity};
use crate::format::index::{OffsetEntry, TimeEntry};
use crate::format::names::{Checkpoint, FileKind};
use crate::rules::indexing::DEFAULT_INTERVAL_BYTES;
use crate::types::{LeaderEpoch, Offset, Position, Timestamp};

/// Where to start in a segment, and how that was found.
#[derive(Debug, Default)]
pub struct Entrance {
    pub cursor: Cursor,
    pub time_entry: Option<TimeEntry>,
    pub offset_entry: Option<OffsetEntry>,
    /// An index that was missing or wrong. The cursor is then at the segment's start.
    pub doubt: Option<Finding>,
}

/// The offsets at which a partition's log starts, is confirmed, and ends.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub start: Offset,
    pub high_watermark: Offset,
    pub high_watermark_is_checkpointed: bool,
    pub end: Offset,
    /// Of the last batch.
    pub leader_epoch: LeaderEpoch,
}

impl Extent {
    pub fn high_watermark_source(&self) -> &'static str {
        if self.high_watermark_is_checkpointed { "checkpoint" } else { "log_end" }
    }
}

impl Partition {
    fn doubt(&self, number: usize, kind: FileKind, code: Code, at: Option<Position>, what: String) -> Entrance {
        let finding = Finding::new(code, &self.path(number, kind), format!("{what}; scanning the segment instead"));
        Entrance {
            doubt: Some(Finding { position: at, ..finding.within(self.topic_partition()).rated(Severity::Warning) }),
            ..Entrance::default()
        }
    }

    fn without_index(&self, number: usize, log: &LogFile, kind: FileKind, code: Code) -> Entrance {
        let is_needless = log.end().0 <= DEFAULT_INTERVAL_BYTES || log.bounds.base.is_none();
        if is_needless {
            Entrance::default()
        } else {
            self.doubt(number, kind, code, None, "the index is missing".into())
        }
    }

    fn unreadable_index(&self, number: usize, kind: FileKind, code: Code, error: &Error) -> Entrance {
        self.doubt(number, kind, code, None, format!("the index cannot be read ({error})"))
    }

    /// A place at or before the first batch that reaches `target`.
    pub fn enter_at_offset(&self, number: usize, log: &LogFile, target: Offset) -> Result<Entrance> {
        if target <= self.segments[number].base {
            return Ok(Entrance::default());
        }
        let index = match self.index::<OffsetEntry>(number) {
            Ok(Some(index)) => index,
            Ok(None) => return Ok(self.without_index(number, log, FileKind::OffsetIndex, Code::IndexMissing)),
            Err(error) => return Ok(self.unreadable_index(number, FileKind::OffsetIndex, Code::IndexMissing, &error)),
        };
        let Some((at, entry)) = index.last_where(|entry| entry.offset <= target)? else {
            return Ok(Entrance::default());
        };
        let batch = Scanner::new(log, Cursor::default(), Depth::Checksums).sound_at(entry.position)?;
        let is_true = |batch: &Batch| {
            log.misplacement(&batch.header, None).is_none()
                && log.first_offset(batch).unwrap_or(batch.header.base_offset) <= entry.offset
        };
        if batch.as_ref().is_some_and(is_true) {
            return Ok(Entrance {
                cursor: Cursor::at(entry.position),
                offset_entry: Some(entry),
                ..Entrance::default()
            });
        }
        // A running broker indexed a batch that came after the log was opened.
        if entry.position >= log.end() && log.may_be_unfinished {
            return Ok(Entrance::default());
        }
        let what = format!("no sound batch for offset {} starts at byte {} of the log", entry.offset, entry.position);
        Ok(self.doubt(number, FileKind::OffsetIndex, Code::IndexWrongEntry, Some(at), what))
    }

    /// A place at or before the first batch that reaches both `target` and the offset `floor`.
    pub fn enter_at_time(&self, number: usize, log: &LogFile, target: Timestamp, floor: Offset) -> Result<Entrance> {
        let index = match self.index::<TimeEntry>(number) {
            Ok(index) => index,
            Err(error) => {
                return Ok(self.unreadable_index(number, FileKind::TimeIndex, Code::TimeindexIncomplete, &error));
            }
        };
        let Some(index) = index else {
            let has_times = log.peek_header(Position::START)?.is_some_and(|header| header.magic > 0);
            let entrance = self.without_index(number, log, FileKind::TimeIndex, Code::TimeindexIncomplete);
            return Ok(if has_times { entrance } else { Entrance::default() });
        };
        let found = index.last_where(|entry| entry.timestamp <= target)?;
        let Some((at, entry)) = found.filter(|(_, entry)| entry.offset >= floor) else {
            return self.enter_at_offset(number, log, floor);
        };
        let entrance = self.enter_at_offset(number, log, entry.offset)?;
        if entrance.doubt.is_some() {
            return Ok(entrance);
        }
        let mut scanner = Scanner::new(log, entrance.cursor, Depth::Headers);
        while let Some(found) = scanner.next_entry()? {
            // Damage hides whether the entry is true, and magic 0 stores no time to hold it against.
            let Entry::Sound(Batch { header, .. }) = found else { return Ok(Entrance::default()) };
            let holds_entry = header.last_offset() >= entry.offset;
            if holds_entry && header.magic == 0 {
                return Ok(Entrance::default());
            } else if holds_entry && header.max_timestamp == entry.timestamp {
                return Ok(Entrance { time_entry: Some(entry), ..entrance });
            } else if holds_entry || header.max_timestamp >= entry.timestamp {
                break;
            }
        }
        let what = format!("time {} is not first reached at offset {}", entry.timestamp, entry.offset);
        Ok(self.doubt(number, FileKind::TimeIndex, Code::TimeindexWrongEntry, Some(at), what))
    }

    /// The last batch in place, if any, and the offset after the segment. Damage at the end counts
    /// with the offsets that it is known to hold, unless recovery would cut it off.
    fn tail(&self, number: usize, reading: &Reading) -> Result<(Option<Batch>, Offset)> {
        let log = self.open(number, reading)?;
        let (mut last, mut end) = (None, self.segments[number].base);
        log.survey(self.enter_at_offset(number, &log, Offset::MAX)?.cursor, Depth::Headers, |seen| {
            match &seen.entry {
                Entry::Sound(batch) => (last, end) = (Some(*batch), batch.header.next_offset()),
                entry => {
                    let damage = entry.damage().filter(|damage| !damage.is_tail());
                    end = damage.and_then(|damage| damage.last_offset).map_or(end, |last| end.max(last + 1));
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok((last, end))
    }

    pub fn extent(&self, reading: &Reading) -> Result<Extent> {
        let (mut end, mut leader_epoch) = (None, LeaderEpoch::NONE);
        for number in (0..self.segments.len()).rev() {
            let (last, segment_end) = self.tail(number, reading)?;
            end.get_or_insert(segment_end);
            if let Some(last) = last {
                leader_epoch = last.header.leader_epoch;
                break;
            }
        }
        Ok(self.extent_ending(end.unwrap_or(self.log_start()), leader_epoch))
    }

    /// The extent, for one who has read the log's end.
    pub fn extent_ending(&self, end: Offset, leader_epoch: LeaderEpoch) -> Extent {
        let (start, checkpoint) = (self.log_start().min(end), self.checkpoint(Checkpoint::HighWatermark));
        let high_watermark = checkpoint.map_or(end, |offset| offset.clamp(start, end));
        Extent { start, high_watermark, high_watermark_is_checkpointed: checkpoint.is_some(), end, leader_epoch }
    }

    /// The headers of the log, from the batch that holds `from` to the end or a break.
    pub fn survey_from(
        &self,
        from: Offset,
        reading: &Reading,
        mut each: impl FnMut(usize, &Seen) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut flow = ControlFlow::Continue(());
        for number in self.segment_of(from)..self.segments.len() {
            let log = self.open(number, reading)?;
            log.survey(self.enter_at_offset(number, &log, from)?.cursor, Depth::Headers, |seen| {
                if seen.entry.batch().is_none_or(|batch| batch.header.last_offset() >= from) {
                    flow = each(number, seen);
                }
                Ok(flow)
            })?;
            if flow.is_break() {
                break;
            }
        }
        Ok(())
    }
}
