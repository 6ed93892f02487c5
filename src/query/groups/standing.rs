//! Where each group stands in one partition, and what keeps it from going on.

use std::ops::ControlFlow;

use super::Commit;
use super::damage::{Ahead, Damage};
use crate::error::Result;
use crate::format::names::Checkpoint;
use crate::log::Reading;
use crate::log::outcomes::Outcome;
use crate::log::partition::Partition;
use crate::log::seek::Extent;
use crate::query::lookup::{Target, lookup};
use crate::query::transactions::{Judge, Open};
use crate::rules::transactions::Tracker;
use crate::types::{Offset, OffsetRange, Timestamp};

#[derive(Clone, Debug)]
pub enum Obstacle {
    BeforeLogStart,
    BeyondLogEnd,
    OpenTransaction(Box<Open>),
    Damage(Box<Damage>),
}

/// A new offset that gets a group past its obstacle.
#[derive(Clone, Copy, Debug)]
pub struct Reset {
    pub to: Offset,
    /// What the group will then never read.
    pub skipped: Option<OffsetRange>,
    /// The times of the records at the old offset, or just before it, and at the new one.
    pub from_time: Option<Timestamp>,
    pub to_time: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub struct Standing<'a> {
    pub partition: &'a Partition,
    pub extent: Extent,
    pub obstacle: Option<Obstacle>,
    /// Whether the group can read nothing more before the obstacle.
    pub has_arrived: bool,
    pub reset: Option<Reset>,
    /// From where on the log was not checked for damage.
    pub unchecked_from: Option<Offset>,
}

/// The first offset that the broker serves. With tiering that is below the first one on this disk.
fn served_start(partition: &Partition, extent: &Extent) -> Offset {
    let checkpoint = partition.checkpoint(Checkpoint::LogStart);
    match partition.settings().is_tiered {
        Some(false) => extent.start,
        Some(true) => checkpoint.unwrap_or_default().min(extent.start),
        None => checkpoint.unwrap_or(extent.start).min(extent.start),
    }
}

struct Log<'a> {
    partition: &'a Partition,
    reading: &'a Reading,
}

impl Log<'_> {
    /// The time of the first record in `offsets` that can be read.
    fn time_in(&self, first: Offset, last: Offset) -> Option<Timestamp> {
        let hit = lookup(self.partition, Target::Offset(first), true, self.reading)
            .ok()?
            .hit?;
        Some(hit.timestamp).filter(|time| hit.offset <= last && time.0 >= 0)
    }

    /// A running broker may have started a segment since the directory was listed.
    fn has_grown_to(&self, offset: Offset) -> bool {
        let extent = || {
            self.partition
                .read_again(self.reading)?
                .extent(self.reading)
        };
        self.partition.is_live() && extent().is_ok_and(|extent| offset <= extent.end)
    }

    fn reset(&self, from: Offset, to: Offset) -> Reset {
        let skipped = OffsetRange::until(from, to);
        let from_time = skipped.and_then(|_| {
            self.time_in(from, to - 1)
                .or_else(|| self.time_in(from - 1, from - 1))
        });
        Reset {
            to,
            skipped,
            from_time,
            to_time: skipped.and_then(|_| self.time_in(to, Offset::MAX)),
        }
    }

    /// Whether a read_committed consumer gets no record from `from` up to `end`. It commits the
    /// offset after its last record, so markers and aborted records may lie between.
    fn has_nothing_between(&self, from: Offset, end: Offset) -> Result<bool> {
        const MOST_BATCHES: usize = 1000;
        let Some(range) = OffsetRange::until(from, end) else {
            return Ok(true);
        };
        let mut data = Vec::new();
        self.partition.survey_from(from, self.reading, |_, seen| {
            let Some(header) = seen.entry.batch().map(|batch| batch.header) else {
                return ControlFlow::Continue(());
            };
            let is_before = header.base_offset < end;
            data.extend(
                Some(header).filter(|header| is_before && !header.is_control() && header.count > 0),
            );
            let is_open = data.len() < MOST_BATCHES
                && data.last().is_none_or(|header| header.is_transactional());
            if is_before && is_open {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        if data.len() == MOST_BATCHES || data.last().is_none_or(|header| !header.is_transactional())
        {
            return Ok(data.is_empty());
        }
        let outcomes = self
            .partition
            .outcomes(range, &Tracker::default(), self.reading)?;
        Ok(data
            .iter()
            .all(|header| outcomes.of(header) == Outcome::Aborted))
    }
}

/// The standing of each commit. It is `None` for one that was made for an earlier topic of the same
/// name, which says nothing of this one.
pub fn standings<'a>(
    partition: &'a Partition,
    commits: &[&Commit],
    judge: &Judge,
    deep: bool,
    reading: &Reading,
) -> Result<Vec<Option<Standing<'a>>>> {
    let (log, extent) = (Log { partition, reading }, partition.extent(reading)?);
    let (start, topic_id) = (
        served_start(partition, &extent),
        partition.topic_id().parsed().copied(),
    );

    let offsets = commits
        .iter()
        .filter(|commit| commit.is_for(topic_id))
        .map(|commit| commit.offset);
    let mut places: Vec<_> = offsets
        .filter(|offset| *offset >= start)
        .map(|at| at.max(extent.start))
        .collect();
    places.sort_unstable();
    let ahead = Ahead::check(partition, &places, extent.end, deep, reading)?;
    let has_lag = places
        .first()
        .is_some_and(|place| *place < extent.high_watermark);
    let oldest_open = if has_lag {
        judge.open_in(partition, reading)?.0.into_iter().next()
    } else {
        None
    };
    let oldest_open = oldest_open.filter(|open| open.last_stable_offset < extent.high_watermark);

    let standing = |offset: Offset| -> Result<Standing> {
        let unchecked_from = ahead.unchecked_after(offset);
        let free = Standing {
            partition,
            extent,
            obstacle: None,
            has_arrived: false,
            reset: None,
            unchecked_from,
        };
        let at = |obstacle, has_arrived, to: Option<Offset>| {
            let reset = to.map(|to| log.reset(offset, to));
            Standing {
                obstacle: Some(obstacle),
                has_arrived,
                reset,
                ..free.clone()
            }
        };
        if offset.0 < 0 {
            return Ok(free);
        } else if offset < start {
            return Ok(at(Obstacle::BeforeLogStart, true, Some(start)));
        } else if offset > extent.end && !judge.is_behind(partition) && !log.has_grown_to(offset) {
            return Ok(at(Obstacle::BeyondLogEnd, true, Some(extent.end)));
        }
        let damage = ahead.first_after(offset);
        // A group that is past the transaction's start reads uncommitted records, and does not wait.
        let waits = |open: &&Open| {
            offset <= open.last_stable_offset
                && damage.is_none_or(|damage| open.last_stable_offset <= damage.offsets.first)
        };
        if let Some(open) = oldest_open.as_ref().filter(waits) {
            let has_arrived = log.has_nothing_between(offset, open.last_stable_offset)?;
            // A busy topic always has a young transaction at its end. That is no news to a group far behind.
            if has_arrived || judge.is_overdue(open) {
                return Ok(at(
                    Obstacle::OpenTransaction(open.clone().into()),
                    has_arrived,
                    None,
                ));
            }
        }
        let Some(damage) = damage else {
            return Ok(free);
        };
        let has_arrived =
            damage.stops_consumers && log.has_nothing_between(offset, damage.offsets.first)?;
        Ok(at(
            Obstacle::Damage(damage.clone().into()),
            has_arrived,
            damage.stops_consumers.then_some(damage.resume),
        ))
    };
    commits
        .iter()
        .map(|commit| {
            commit
                .is_for(topic_id)
                .then(|| standing(commit.offset))
                .transpose()
        })
        .collect()
}
