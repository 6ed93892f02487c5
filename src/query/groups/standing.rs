//! Where each group stands in one partition, and what keeps it from going on.

use std::ops::ControlFlow;

use super::damage::{Ahead, Damage};
use super::next_record::{NextRecords, Schemas, Undecodable};
use crate::error::Result;
use crate::format::names::Checkpoint;
use crate::log::Reading;
use crate::log::outcomes::Outcome;
use crate::log::partition::Partition;
use crate::log::seek::Extent;
use crate::query::lookup::{Target, lookup};
use crate::query::transactions::{Judge, Open};
use crate::rules::transactions::Tracker;
use crate::state::coordinators::Commit;
use crate::state::copies::is_behind;
use crate::types::{Offset, OffsetRange, Timestamp};

/// What keeps a group from reading on, now or later.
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

/// Where one commit stands in one copy of its partition.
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
    /// Whether it has read every record, so that its lag is only markers and aborted records.
    pub is_caught_up: bool,
    /// Its next record, if that does not decode.
    pub undecodable: Option<Undecodable>,
}

/// What it takes to judge commits.
pub struct Inquiry<'a> {
    pub judge: &'a Judge<'a>,
    pub schemas: &'a Schemas<'a>,
    /// Whether all that lies ahead is checked for damage.
    pub deep: bool,
    pub reading: &'a Reading,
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

/// One copy of a partition, with what lies ahead of its groups.
struct Log<'a, 'i> {
    partition: &'a Partition,
    inquiry: &'i Inquiry<'i>,
    extent: Extent,
    /// From `served_start`.
    start: Offset,
    ahead: Ahead,
    /// The oldest open transaction, if it hides any confirmed offset.
    blocking: Option<Open>,
}

impl Inquiry<'_> {
    /// The standing of each commit. It is `None` for one that was made for an earlier topic of the
    /// same name, which says nothing of this one.
    pub fn standings<'a>(
        &self,
        partition: &'a Partition,
        commits: &[&Commit],
    ) -> Result<Vec<Option<Standing<'a>>>> {
        let extent = partition.extent(self.reading)?;
        let start = served_start(partition, &extent);
        let topic_id = partition.topic_id().parsed().copied();
        let mut places = Vec::new();
        for commit in commits {
            if commit.is_for(topic_id) && commit.offset >= start {
                places.push(commit.offset.max(extent.start));
            }
        }
        places.sort_unstable();
        let mut blocking = None;
        if places.first().is_some_and(|at| *at < extent.high_watermark) {
            let (open, _) = self.judge.open_in(partition, self.reading)?;
            let oldest = open.into_iter().next();
            blocking = oldest.filter(|open| open.last_stable_offset < extent.high_watermark);
        }
        let log = Log {
            partition,
            inquiry: self,
            extent,
            start,
            ahead: Ahead::check(partition, &places, extent.end, self.deep, self.reading)?,
            blocking,
        };
        let mut next_records =
            NextRecords::new(partition, &extent, &places, self.schemas, self.reading);
        let mut by_offset = Vec::from_iter(0..commits.len());
        by_offset.retain(|number| commits[*number].is_for(topic_id));
        by_offset.sort_by_key(|number| commits[*number].offset);
        let mut standings = vec![None; commits.len()];
        for alike in by_offset.chunk_by(|one, other| commits[*one].offset == commits[*other].offset)
        {
            let standing = log.standing(commits[alike[0]].offset, &mut next_records)?;
            for number in alike {
                standings[*number] = Some(standing.clone());
            }
        }
        Ok(standings)
    }
}

impl<'a> Log<'a, '_> {
    fn standing(&self, offset: Offset, next_records: &mut NextRecords) -> Result<Standing<'a>> {
        let mut standing = Standing {
            partition: self.partition,
            extent: self.extent,
            obstacle: None,
            has_arrived: false,
            reset: None,
            unchecked_from: self.ahead.unchecked_after(offset),
            is_caught_up: false,
            undecodable: None,
        };
        // A client commits -1 to say that it has no offset.
        if offset.0 < 0 {
            return Ok(standing);
        }
        if offset < self.start {
            standing.obstacle = Some(Obstacle::BeforeLogStart);
            standing.has_arrived = true;
            standing.reset = Some(self.reset(offset, self.start));
        } else if self.ends_before(offset) {
            standing.obstacle = Some(Obstacle::BeyondLogEnd);
            standing.has_arrived = true;
            standing.reset = Some(self.reset(offset, self.extent.end));
        } else {
            self.look_ahead(offset, next_records, &mut standing)?;
        }
        Ok(standing)
    }

    fn look_ahead(
        &self,
        offset: Offset,
        next_records: &mut NextRecords,
        standing: &mut Standing,
    ) -> Result<()> {
        let damage = self.ahead.first_after(offset);
        // A group that is past the transaction's start reads uncommitted records, and does not
        // wait.
        if let Some(open) = &self.blocking
            && offset <= open.last_stable_offset
            && damage.is_none_or(|damage| open.last_stable_offset <= damage.offsets.first)
        {
            let has_arrived = self.has_nothing_between(offset, open.last_stable_offset)?;
            // A busy topic always has a young transaction at its end. That is no news far behind
            // it.
            if has_arrived || self.inquiry.judge.is_overdue(open) {
                standing.obstacle = Some(Obstacle::OpenTransaction(open.clone().into()));
                standing.has_arrived = has_arrived;
                return Ok(());
            }
        }
        if let Some(damage) = damage {
            standing.obstacle = Some(Obstacle::Damage(damage.clone().into()));
            if damage.stops_consumers {
                standing.has_arrived = self.has_nothing_between(offset, damage.offsets.first)?;
                standing.reset = Some(self.reset(offset, damage.resume));
            }
            return Ok(());
        }
        // What lies below this disk's first offset is in tiered storage, and was not read.
        if offset < self.extent.start {
            return Ok(());
        }
        let next = next_records.at(offset)?;
        standing.undecodable = next.undecodable;
        standing.is_caught_up =
            !next.has_record && self.has_nothing_between(offset, self.extent.high_watermark)?;
        Ok(())
    }

    /// Whether the partition ends before this offset, and not only what was seen of it.
    fn ends_before(&self, offset: Offset) -> bool {
        if offset <= self.extent.end || is_behind(self.partition, self.inquiry.judge.cluster) {
            return false;
        }
        if !self.partition.is_live() {
            return true;
        }
        // A running broker may have started a segment since the directory was listed.
        let reading = self.inquiry.reading;
        let again = self.partition.read_again(reading);
        let extent = again.and_then(|partition| partition.extent(reading));
        !extent.is_ok_and(|extent| offset <= extent.end)
    }

    /// The time of the first record from `first` to `last` that can be read.
    fn time_in(&self, first: Offset, last: Offset) -> Option<Timestamp> {
        let target = Target::Offset(first);
        let answer = lookup(self.partition, target, true, self.inquiry.reading);
        let hit = answer.ok()?.hit?;
        if hit.offset > last || hit.timestamp.0 < 0 {
            return None;
        }
        Some(hit.timestamp)
    }

    fn reset(&self, from: Offset, to: Offset) -> Reset {
        let mut reset = Reset {
            to,
            skipped: OffsetRange::until(from, to),
            from_time: None,
            to_time: None,
        };
        if reset.skipped.is_some() {
            let just_before = || self.time_in(from - 1, from - 1);
            reset.from_time = self.time_in(from, to - 1).or_else(just_before);
            reset.to_time = self.time_in(to, Offset::MAX);
        }
        reset
    }

    /// Whether a read_committed consumer gets no record from `from` up to `end`. It commits the
    /// offset after its last record, so markers and aborted records may lie between.
    fn has_nothing_between(&self, from: Offset, end: Offset) -> Result<bool> {
        const MOST_BATCHES: usize = 1000;
        let Some(range) = OffsetRange::until(from, end) else {
            return Ok(true);
        };
        let reading = self.inquiry.reading;
        let mut in_transactions = Vec::new();
        let mut has_records = false;
        self.partition.survey_from(from, reading, |_, seen| {
            let Some(header) = seen.entry.batch().map(|batch| batch.header) else {
                return ControlFlow::Continue(());
            };
            if header.base_offset >= end {
                return ControlFlow::Break(());
            }
            if header.is_control() || header.count == 0 {
                return ControlFlow::Continue(());
            }
            if !header.is_transactional() || in_transactions.len() == MOST_BATCHES {
                has_records = true;
                return ControlFlow::Break(());
            }
            in_transactions.push(header);
            ControlFlow::Continue(())
        })?;
        if has_records || in_transactions.is_empty() {
            return Ok(!has_records);
        }
        let outcomes = self
            .partition
            .outcomes(range, &Tracker::default(), reading)?;
        let is_aborted = |header| outcomes.of(header) == Outcome::Aborted;
        Ok(in_transactions.iter().all(is_aborted))
    }
}
