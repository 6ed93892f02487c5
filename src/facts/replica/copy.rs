//! The facts of one copy of a partition.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::keys::Keys;
use super::outline::{EpochStart, Hole, HoleCause, Outline, Outliner};
use crate::error::Result;
use crate::facts::checker::Observer;
use crate::format::names::Checkpoint;
use crate::log::Reading;
use crate::log::partition::{LISTINGS_OF_A_LIVE_PARTITION, Partition, Scope};
use crate::log::scan::{Cursor, Depth};
use crate::log::survey::Telling;
use crate::problem::Problem;
use crate::rules::epochs::Epochs;
use crate::rules::gaps::Compaction;
use crate::types::{Offset, OffsetRange, Timestamp, TopicPartition, Uuid};

/// All that is needed to hold one copy of a partition against the others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replica {
    /// `None` if its directory's name does not tell.
    pub name: Option<TopicPartition>,
    /// Its directory, as messages name it.
    pub dir: String,
    pub topic_id: Option<Uuid>,
    /// The first offset that it should have on this disk.
    pub start: Offset,
    /// The first offset that it serves, from tiered storage too.
    pub served_start: Offset,
    /// The high watermark in the checkpoint, which is some seconds old after a crash.
    pub high_watermark: Option<Offset>,
    /// Where the broker's next start cuts the log, if it does.
    pub cut_at: Option<Offset>,
    /// Whether the cleaner works on this log, or did once.
    pub is_compacted: bool,
    pub outline: Outline,
    /// Only a digest has these, and only for a compacted log. On a disk they are read when needed.
    pub keys: Option<Box<Keys>>,
}

impl Replica {
    /// Reads a partition. The problems are the damage that the pass met.
    pub fn read(
        partition: &Partition,
        now: Timestamp,
        reading: &Reading,
    ) -> Result<(Self, Vec<Problem>)> {
        while_it_changes(partition, reading, |partition| {
            let (outline, problems) = read_outline(partition, reading)?;
            Ok((Self::new(partition, outline, now, reading), problems))
        })
    }

    /// Joins the outline of a partition's batches with what its other files say.
    pub fn new(
        partition: &Partition,
        mut outline: Outline,
        now: Timestamp,
        reading: &Reading,
    ) -> Self {
        let mut start = partition.log_start();
        let mut served_start = partition.served_start();
        let mut last_base = partition.segments.last().map(|last| last.base);
        if let Scope::Segment(number) = partition.scope {
            start = start.max(partition.segments[number].base);
            served_start = start;
            last_base = partition.segments.get(number + 1).map(|next| next.base);
        }
        outline.end = outline.end.max(last_base.unwrap_or(start));

        let listed = partition.epochs().parsed().cloned().unwrap_or_default();
        add_listed_epochs(&mut outline, &listed);
        let settings = partition.settings();
        let may_be_cleaned = settings.policy.is_some_and(|policy| policy.compacts)
            || settings.may_be_compacted
            || !outline.is_dense();
        let is_compacted = may_be_cleaned && partition.compaction(reading) == Compaction::Compacted;
        if let Some(offsets) = lost_start(partition, &listed, outline.first_time, now) {
            start = offsets.first;
            let cause = HoleCause::LostStart;
            outline.holes.insert(0, Hole { offsets, cause });
        }

        Self {
            name: partition.topic_partition().cloned(),
            dir: partition.label().to_string_lossy().into_owned(),
            topic_id: partition.topic_id().parsed().copied(),
            start: start.min(outline.end),
            served_start: served_start.min(outline.end),
            high_watermark: partition.checkpoint(Checkpoint::HighWatermark),
            cut_at: None,
            is_compacted,
            outline,
            keys: None,
        }
    }

    /// The offset after its last batch.
    pub fn end(&self) -> Offset {
        self.outline.end
    }

    /// Whether each list rises, as a comparison relies on. A digest is input like any other.
    pub fn is_in_order(&self) -> bool {
        fn rise<'a>(ranges: impl IntoIterator<Item = &'a OffsetRange>) -> bool {
            let mut ranges = ranges.into_iter();
            let mut least = Offset::MIN;
            ranges.all(|range| {
                let is_in_place = least <= range.first && range.first <= range.last;
                least = range.first;
                is_in_place
            })
        }
        let outline = &self.outline;
        let keys_rise = self.keys.as_ref().is_none_or(|keys| {
            keys.newest.is_sorted_by_key(|it| it.key_hash)
                && rise(&keys.thinned)
                && rise(&keys.between_segments)
                && rise(&keys.unreadable)
        });
        outline.marks.is_sorted_by_key(|mark| mark.offset)
            && outline.epochs.is_sorted_by_key(|start| start.offset)
            && rise(outline.holes.iter().map(|hole| &hole.offsets))
            && keys_rise
    }
}

/// Runs `read`, and again on a fresh listing whenever a running broker took a file away meanwhile.
pub fn while_it_changes<T>(
    partition: &Partition,
    reading: &Reading,
    read: impl Fn(&Partition) -> Result<T>,
) -> Result<T> {
    let mut result = read(partition);
    for _ in 1..LISTINGS_OF_A_LIVE_PARTITION {
        match &result {
            Err(error) if partition.has_moved_on(error) => {
                result = read(&partition.read_again(reading)?);
            }
            _ => break,
        }
    }
    result
}

/// An outliner for the segments of this partition that were asked for.
pub fn outliner_for(partition: &Partition) -> Outliner {
    let first = partition.segments.get(partition.selected().start);
    Outliner::new(first.map_or(partition.log_start(), |first| first.base))
}

fn read_outline(partition: &Partition, reading: &Reading) -> Result<(Outline, Vec<Problem>)> {
    /// Noise can hold any number of problems. `verify` is the command that lists them all.
    const MOST_PROBLEMS: usize = 10_000;

    let mut outliner = outliner_for(partition);
    let mut problems = Vec::from_iter(partition.missing_log());
    for number in partition.selected() {
        let log = partition.open(number, reading)?;
        log.survey_with::<()>(
            Cursor::default(),
            Depth::Checksums,
            Telling::Abridged,
            |_, _, _| Ok(None),
            |seen| {
                outliner.see(&log, &seen.entry);
                if let Some(problem) = seen.entry.problem(&log, OffsetRange::ALL)
                    && problems.len() < MOST_PROBLEMS
                {
                    problems.push(problem.within(partition.topic_partition()));
                }
                Ok(ControlFlow::Continue(()))
            },
        )?;
    }
    Ok((outliner.finish(), problems))
}

/// Adds the epochs that start where no batch can tell of them: inside a hole, or at the log's end,
/// where a new leader notes its epoch before it has any records. Elsewhere the batches are
/// believed, because the checkpoint file has no checksum either.
fn add_listed_epochs(outline: &mut Outline, listed: &Epochs) {
    for entry in listed.entries() {
        let (epoch, offset) = (entry.epoch, entry.start_offset);
        let passed = outline.holes.partition_point(|it| it.offsets.last < offset);
        let hole = outline.holes.get(passed);
        let is_in_hole = hole.is_some_and(|hole| hole.offsets.contains(offset));
        if offset < outline.end && !is_in_hole {
            continue;
        }
        let place = outline.epochs.partition_point(|it| it.offset <= offset);
        let before = outline.epochs[..place].last();
        if before.is_some_and(|before| before.epoch >= epoch || before.offset == offset) {
            continue;
        }
        match outline.epochs.get_mut(place) {
            Some(after) if after.epoch < epoch => {}
            Some(after) if after.epoch == epoch => after.offset = offset,
            _ => outline.epochs.insert(place, EpochStart { epoch, offset }),
        }
    }
}

/// The offsets before the first segment that the broker did not delete itself. When it deletes
/// some, it moves the start of the first leader epoch along.
fn lost_start(
    partition: &Partition,
    listed: &Epochs,
    first_time: Option<Timestamp>,
    now: Timestamp,
) -> Option<OffsetRange> {
    if let Some(head) = partition.missing_head() {
        return Some(head);
    }
    let settings = partition.settings();
    let is_in_doubt = partition.is_live()
        || partition.scope != Scope::Whole
        || partition.is_incomplete
        || partition.is_metadata_log()
        || partition.remote.is_some()
        || settings.is_tiered == Some(true)
        || partition.checkpoint(Checkpoint::LogStart).is_some();
    if is_in_doubt {
        return None;
    }
    // After a crash the list of epochs may be a moment behind retention.
    if let Some(retention) = settings.retention() {
        let age_ms = now - first_time.unwrap_or(now);
        if retention.bytes.is_some() || retention.ms.is_some_and(|limit| age_ms > limit) {
            return None;
        }
    }
    let listed_start = listed.entries().first()?.start_offset;
    OffsetRange::until(listed_start, partition.segments.first()?.base)
}
