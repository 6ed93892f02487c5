//! Entering a log through its indexes. An entry is checked against the log before it is believed.

use std::ops::ControlFlow;

use super::Reading;
use super::file::LogFile;
use super::partition::Partition;
use super::scan::{Batch, Cursor, Depth, Entry};
use super::survey::Seen;
use crate::error::{Error, Result};
use crate::format::index::{OffsetEntry, TimeEntry};
use crate::format::names::{Checkpoint, FileKind};
use crate::problem::{Kind, Problem};
use crate::rules::indexing::DEFAULT_INTERVAL_BYTES;
use crate::types::{LeaderEpoch, Offset, Position, Timestamp};

/// Where to start in a segment, and how that was found.
#[derive(Debug, Default)]
pub struct Entrance {
    pub cursor: Cursor,
    pub time_entry: Option<TimeEntry>,
    pub offset_entry: Option<OffsetEntry>,
    /// An index that was missing or wrong. The cursor is then at the segment's start.
    pub problem: Option<Problem>,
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
    /// Where the high watermark comes from, as JSON names it.
    pub fn high_watermark_source(&self) -> &'static str {
        if self.high_watermark_is_checkpointed {
            "checkpoint"
        } else {
            "log_end"
        }
    }
}

/// A segment shorter than one index interval has no entries, and a file under another name has no
/// index.
fn needs_index(log: &LogFile) -> bool {
    log.end().0 > DEFAULT_INTERVAL_BYTES && log.bounds.base.is_some()
}

impl Partition {
    /// Whether a failure to get a segment's index is one of the way there, and no fact about the
    /// index.
    fn is_far(&self, number: usize) -> bool {
        self.segments[number].is_remote() || crate::store::is_url(&self.dir)
    }

    /// The segment's start, for want of an index that can be believed.
    fn without_index(
        &self,
        number: usize,
        index: FileKind,
        kind: Kind,
        at: Option<Position>,
    ) -> Entrance {
        let problem = Problem::new(kind, &self.path(number, index)).within(self.topic_partition());
        Entrance {
            problem: Some(Problem {
                position: at,
                ..problem
            }),
            ..Entrance::default()
        }
    }

    /// A place at or before the first batch that reaches `target`.
    pub fn enter_at_offset(
        &self,
        number: usize,
        log: &LogFile,
        target: Offset,
    ) -> Result<Entrance> {
        if target <= self.segments[number].base {
            return Ok(Entrance::default());
        }
        let index = match self.index::<OffsetEntry>(number) {
            Ok(Some(index)) => index,
            Err(error) if self.is_far(number) => return Err(error),
            Ok(None) if !needs_index(log) => return Ok(Entrance::default()),
            _ => {
                return Ok(self.without_index(
                    number,
                    FileKind::OffsetIndex,
                    Kind::IndexMissing,
                    None,
                ));
            }
        };
        let Some((at, entry)) = index.last_where(|entry| entry.offset <= target)? else {
            return Ok(Entrance::default());
        };
        let batch = log.scan(Cursor::default(), Depth::Checksums, |scanner| {
            scanner.sound_at(entry.position)
        })?;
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
        Ok(self.without_index(
            number,
            FileKind::OffsetIndex,
            Kind::EntryMisleads { entry },
            Some(at),
        ))
    }

    /// A place at or before the first batch that reaches both `target` and the offset `floor`.
    pub fn enter_at_time(
        &self,
        number: usize,
        log: &LogFile,
        target: Timestamp,
        floor: Offset,
    ) -> Result<Entrance> {
        let has_times = || {
            Ok::<_, Error>(
                log.peek_header(Position::START)?
                    .is_some_and(|header| header.magic > 0),
            )
        };
        let index = match self.index::<TimeEntry>(number) {
            Ok(Some(index)) => index,
            Err(error) if self.is_far(number) => return Err(error),
            Ok(None) if !needs_index(log) || !has_times()? => return Ok(Entrance::default()),
            _ => {
                return Ok(self.without_index(
                    number,
                    FileKind::TimeIndex,
                    Kind::TimeIndexMissing,
                    None,
                ));
            }
        };
        let found = index.last_where(|entry| entry.timestamp <= target)?;
        let Some((at, entry)) = found.filter(|(_, entry)| entry.offset >= floor) else {
            return self.enter_at_offset(number, log, floor);
        };
        let entrance = self.enter_at_offset(number, log, entry.offset)?;
        if entrance.problem.is_some() {
            return Ok(entrance);
        }
        log.scan(entrance.cursor, Depth::Headers, |scanner| {
            while let Some(found) = scanner.next_entry()? {
                // Damage hides whether the entry is true, and magic 0 stores no time to hold it
                // against.
                let Entry::Sound(Batch { header, .. }) = found else {
                    return Ok(Entrance::default());
                };
                let holds_entry = header.last_offset() >= entry.offset;
                if holds_entry && header.magic == 0 {
                    return Ok(Entrance::default());
                } else if holds_entry && header.max_timestamp == entry.timestamp {
                    return Ok(Entrance {
                        time_entry: Some(entry),
                        ..entrance
                    });
                } else if holds_entry || header.max_timestamp >= entry.timestamp {
                    break;
                }
            }
            Ok(self.without_index(
                number,
                FileKind::TimeIndex,
                Kind::TimeMisleads { entry },
                Some(at),
            ))
        })
    }

    /// The last batch in place, if any, and the offset after the segment. Damage at the end counts
    /// with the offsets that it is known to hold, unless recovery would cut it off.
    fn tail(&self, number: usize, reading: &Reading) -> Result<(Option<Batch>, Offset)> {
        let log = self.open_bare(number, reading)?;
        let mut last = None;
        let mut end = self.segments[number].base;
        log.survey(
            self.enter_at_offset(number, &log, Offset::MAX)?.cursor,
            Depth::Headers,
            |seen| {
                match &seen.entry {
                    Entry::Sound(batch) => (last, end) = (Some(*batch), batch.header.next_offset()),
                    entry => {
                        let skipped = entry.skipped().filter(|skipped| !skipped.is_tail());
                        end = skipped
                            .and_then(|skipped| skipped.last_offset)
                            .map_or(end, |last| end.max(last + 1));
                    }
                }
                Ok(ControlFlow::Continue(()))
            },
        )?;
        Ok((last, end))
    }

    /// Where the log starts, where it ends, and how far it is confirmed.
    pub fn extent(&self, reading: &Reading) -> Result<Extent> {
        let mut end = None;
        let mut leader_epoch = LeaderEpoch::NONE;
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
        let start = self.served_start().min(end);
        let checkpoint = self.checkpoint(Checkpoint::HighWatermark);
        let high_watermark = checkpoint.map_or(end, |offset| offset.clamp(start, end));
        Extent {
            start,
            high_watermark,
            high_watermark_is_checkpointed: checkpoint.is_some(),
            end,
            leader_epoch,
        }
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
            log.survey(
                self.enter_at_offset(number, &log, from)?.cursor,
                Depth::Headers,
                |seen| {
                    if seen
                        .entry
                        .batch()
                        .is_none_or(|batch| batch.header.last_offset() >= from)
                    {
                        flow = each(number, seen);
                    }
                    Ok(flow)
                },
            )?;
            if flow.is_break() {
                break;
            }
        }
        Ok(())
    }
}
