//! The outline of a log: a few running sums of its batches' checksums, by which two copies can be
//! compared without their bytes.
//!
//! A mark holds the sum of all batches before an offset. Two copies have the same batches between
//! two marks if the sum grew by the same amount on both. That holds wherever each copy starts, and
//! however it is cut into segments. Marks stand where the offsets cross a multiple of a power of
//! two, so copies choose the same places without knowing of each other.

use serde::{Deserialize, Serialize};

use crate::facts::checker::Observer;
use crate::format::batch::Header;
use crate::log::file::LogFile;
use crate::log::scan::{Batch, Entry};
use crate::log::skipped::{Cause, Skipped};
use crate::types::{LeaderEpoch, Offset, OffsetRange, Position, Timestamp};

/// Each log may have this many evenly spaced marks, and one more for each [`BYTES_PER_MARK`].
const LEAST_MARKS: u64 = 32;
const BYTES_PER_MARK: u64 = 4 << 20;
/// Noise can hold any number of holes and epochs. Further holes are merged into the last one.
const MOST_HOLES: usize = 1000;
const MOST_EPOCHS: usize = 10_000;

/// The totals of all intact batches before an offset. Both wrap around.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(Offset, u32, u32)", into = "(Offset, u32, u32)")]
pub struct Mark {
    pub offset: Offset,
    pub sum: u32,
    pub records: u32,
}

impl From<(Offset, u32, u32)> for Mark {
    fn from((offset, sum, records): (Offset, u32, u32)) -> Self {
        Self {
            offset,
            sum,
            records,
        }
    }
}

impl From<Mark> for (Offset, u32, u32) {
    fn from(mark: Mark) -> Self {
        (mark.offset, mark.sum, mark.records)
    }
}

/// Why a copy cannot serve some offsets inside its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HoleCause {
    /// The bytes are there, and cannot be read.
    Corrupt,
    /// No bytes are left, and compaction does not explain that.
    Missing,
    /// A repair put an empty batch in the place of lost records.
    Padded,
    /// The first segments are gone, and the broker did not delete them.
    LostStart,
}

impl HoleCause {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Corrupt, Self::Missing, Self::Padded, Self::LostStart];
}

/// Offsets inside a log that it cannot serve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hole {
    pub offsets: OffsetRange,
    pub cause: HoleCause,
}

/// The first offset that a leader wrote, or would have written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EpochStart {
    pub epoch: LeaderEpoch,
    pub offset: Offset,
}

/// What one pass has seen of a log. Each list rises by offset.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    pub marks: Vec<Mark>,
    pub holes: Vec<Hole>,
    pub epochs: Vec<EpochStart>,
    /// The offset after the last batch. A torn tail does not count.
    pub end: Offset,
    /// The largest time in the first batch.
    pub first_time: Option<Timestamp>,
    /// Whether some batch has fewer records than offsets, as the cleaner and `erase` leave it.
    pub has_thinned_batches: bool,
    /// Whether it has compressed legacy messages, which do not tell how many records they hold.
    pub has_wrappers: bool,
}

impl Outline {
    /// The leader epoch of the records at an offset, or of the last ones before it.
    pub fn epoch_at(&self, offset: Offset) -> Option<LeaderEpoch> {
        let passed = self.epochs.partition_point(|start| start.offset <= offset);
        Some(self.epochs[..passed].last()?.epoch)
    }

    /// The last leader epoch that this copy knows of.
    pub fn last_epoch(&self) -> Option<LeaderEpoch> {
        Some(self.epochs.last()?.epoch)
    }

    /// The offset after the last intact batch.
    pub fn intact_end(&self) -> Option<Offset> {
        Some(self.marks.last()?.offset)
    }

    /// Whether there is a record for each offset from the first intact batch to the last.
    pub fn is_dense(&self) -> bool {
        match (self.marks.first(), self.marks.last()) {
            (Some(first), Some(last)) => {
                last.records.wrapping_sub(first.records) == (last.offset - first.offset) as u32
            }
            _ => true,
        }
    }
}

/// Builds an [`Outline`] from the entries of a log, in their order.
#[derive(Debug)]
pub struct Outliner {
    outline: Outline,
    /// The totals after the last intact batch.
    total: Mark,
    epoch: LeaderEpoch,
    bytes: u64,
    /// Whether the next batch is the first of the log, or the first after a hole.
    starts_afresh: bool,
    /// Damage whose last offset only the next batch can tell.
    open_hole: Option<HoleCause>,
    /// How far the damage at the end of the log is known to reach.
    damaged_until: Offset,
    /// The evenly spaced marks. Each crosses a multiple of two to the power of its level.
    grid: Vec<(u32, Mark)>,
    least_level: u32,
    /// The last mark of each level. They grow denser towards the end of the log, so that copies
    /// with different ends can be compared almost up to the shorter one's.
    latest: Vec<Mark>,
}

impl Observer for Outliner {
    #[inline(always)]
    fn see(&mut self, log: &LogFile, entry: &Entry) {
        if let Entry::Sound(batch) = entry {
            let header = &batch.header;
            let is_ordinary = !self.starts_afresh
                && batch.position != Position::START
                && header.leader_epoch == self.epoch
                && header.base_offset == self.outline.end
                && i64::from(header.count) == header.span()
                && header.delete_horizon().is_none();
            if is_ordinary {
                self.add(header, header.count as u32);
            } else {
                self.add_unusual(log, batch);
            }
        } else if let Some(skipped) = entry.skipped() {
            self.add_skipped(skipped);
        }
    }
}

impl Outliner {
    /// `first_base` is the base offset of the first segment that will be read.
    pub fn new(first_base: Offset) -> Self {
        Self {
            outline: Outline {
                end: first_base,
                ..Outline::default()
            },
            total: Mark::default(),
            epoch: LeaderEpoch::NONE,
            bytes: 0,
            starts_afresh: true,
            open_hole: None,
            damaged_until: first_base,
            grid: Vec::new(),
            least_level: 0,
            latest: Vec::new(),
        }
    }

    #[inline(always)]
    fn add(&mut self, header: &Header, records: u32) {
        let end = header.next_offset();
        // The checksum covers neither the base offset nor the leader epoch. The offset is mixed in.
        // The epoch is left out, since a wrong one changes no record.
        let placed = (u64::from(header.crc) << 32 | 1).wrapping_add((end.0 as u64) << 1);
        let mixed = (placed ^ placed >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.total = Mark {
            offset: end,
            sum: self.total.sum.wrapping_add((mixed >> 32) as u32),
            records: self.total.records.wrapping_add(records),
        };
        self.bytes += header.size();
        let level = ((self.outline.end.0 ^ end.0) as u64 | 1).ilog2();
        self.outline.end = end;
        if self.latest.len() <= level as usize {
            self.latest.resize(level as usize + 1, Mark::default());
        }
        self.latest[level as usize] = self.total;
        if level >= self.least_level {
            self.add_to_grid(level);
        }
    }

    #[cold]
    fn add_to_grid(&mut self, level: u32) {
        self.grid.push((level, self.total));
        while self.grid.len() as u64 > LEAST_MARKS + self.bytes / BYTES_PER_MARK {
            self.least_level += 1;
            self.grid.retain(|(level, _)| *level >= self.least_level);
        }
    }

    fn add_unusual(&mut self, log: &LogFile, batch: &Batch) {
        let header = &batch.header;
        if header.next_offset() <= self.outline.end {
            return;
        }
        let mut first = header.base_offset;
        if header.is_wrapper() {
            // Only inflating a wrapper tells where it starts, which is too dear for each one.
            self.outline.has_wrappers = true;
            first = match self.starts_afresh {
                true => log.first_offset(batch).unwrap_or(first),
                false => self.outline.end,
            };
        }
        let first = first.max(self.outline.end);
        if let Some(cause) = self.open_hole.take() {
            self.add_hole(cause, first);
        }
        self.add_epoch(header.leader_epoch, first);
        if header.is_filler() {
            self.outline.end = first;
            self.add_hole(HoleCause::Padded, header.next_offset());
            return;
        }

        if self.starts_afresh {
            self.starts_afresh = false;
            self.outline.first_time.get_or_insert(header.max_timestamp);
            self.total.offset = first;
            self.outline.marks.push(self.total);
        } else if batch.position == Position::START {
            // Copies often roll at the same offsets, and retention makes those their starts.
            self.outline.marks.push(self.total);
        }
        self.outline.has_thinned_batches |= header.is_thinned();
        let records = if header.is_wrapper() {
            (header.next_offset() - first) as u32
        } else if header.delete_horizon().is_some() {
            // The cleaner gave it a new checksum, so it must not pass for a batch as it was
            // produced.
            0
        } else {
            header.count as u32
        };
        self.add(header, records);
    }

    fn add_epoch(&mut self, epoch: LeaderEpoch, offset: Offset) {
        self.epoch = epoch;
        let is_new = epoch != LeaderEpoch::NONE && self.outline.last_epoch() != Some(epoch);
        if is_new {
            self.outline.epochs.truncate(MOST_EPOCHS - 1);
            self.outline.epochs.push(EpochStart { epoch, offset });
        }
    }

    #[cold]
    fn add_skipped(&mut self, skipped: &Skipped) {
        if skipped.is_routine || skipped.cause == Cause::EndMissing {
            return;
        }
        let cause = match skipped.bytes() {
            0 => HoleCause::Missing,
            _ => HoleCause::Corrupt,
        };
        if let Some(resume) = skipped.resume_offset {
            let cause = self.open_hole.take().unwrap_or(cause);
            self.add_hole(cause, resume);
            return;
        }
        self.interrupt();
        self.open_hole = Some(cause);
        if !skipped.is_tail()
            && let Some(last) = skipped.last_offset
        {
            self.damaged_until = self.damaged_until.max(last + 1);
        }
    }

    /// Marks the end of a run of intact batches.
    fn interrupt(&mut self) {
        if !self.starts_afresh {
            self.outline.marks.push(self.total);
            self.starts_afresh = true;
        }
    }

    /// Adds a hole from the end so far up to `end`.
    fn add_hole(&mut self, cause: HoleCause, end: Offset) {
        let Some(offsets) = OffsetRange::until(self.outline.end, end) else {
            return;
        };
        self.outline.end = end;
        if let Some(last) = self.outline.holes.get_mut(MOST_HOLES - 1) {
            last.offsets.last = offsets.last;
        } else {
            self.interrupt();
            self.outline.holes.push(Hole { offsets, cause });
        }
    }

    /// The outline of all that was seen.
    pub fn finish(mut self) -> Outline {
        if let Some(cause) = self.open_hole.take() {
            self.add_hole(cause, self.damaged_until);
        }
        self.interrupt();
        let mut outline = self.outline;
        outline.marks.extend(self.grid.iter().map(|(_, mark)| mark));
        let latest = self.latest.iter().filter(|mark| **mark != Mark::default());
        outline.marks.extend(latest);
        outline.marks.sort_by_key(|mark| mark.offset);
        outline.marks.dedup_by_key(|mark| mark.offset);
        outline.marks.shrink_to_fit();
        outline.epochs.shrink_to_fit();
        outline
    }
}
