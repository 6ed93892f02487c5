//! Measures a partition, and finds what retention would take now and what it cannot.

use super::holds::{CLOCK_SKEW_MS, Cause, Hold, Unit, likely_unit};
use super::keys;
use super::measured::{SegmentStats, Stats};
use super::totals::{Stamp, Totals};
use super::traffic::Traffic;
use crate::error::Result;
use crate::format::names::{Checkpoint, OFFSETS_TOPIC};
use crate::log::Reading;
use crate::log::partition::{Partition, Scope};
use crate::problem::Problem;
use crate::query::lookup::{Target, lookup};
use crate::rules::cleaning::reach;
use crate::rules::retention::{Retention, segment_time};
use crate::rules::settings::TopicSettings;
use crate::types::{LeaderEpoch, Offset, Timestamp};

fn segment(
    partition: &Partition,
    number: usize,
    deep: bool,
    reading: &Reading,
    traffic: &mut Traffic,
    problems: &mut Vec<Result<Problem>>,
) -> Result<SegmentStats> {
    let log = partition.open(number, reading)?;
    let base = partition.segments[number].base;
    let totals = Totals::of(&log, base, deep, traffic, problems)?;
    let largest = totals.newest.map_or(Timestamp::NONE, |newest| newest.time);
    let modified = reading.store.stat(log.path())?.modified_at();
    let time = segment_time(largest, modified);
    Ok(SegmentStats {
        number,
        base,
        totals,
        time,
        modified,
        expired: None,
        deletable_at: None,
    })
}

/// With `deep` it reads the records, and else only the batches' headers.
pub fn measure<'a>(
    partition: &'a Partition,
    settings: TopicSettings,
    deep: bool,
    now: Timestamp,
    reading: &Reading,
) -> Stats<'a> {
    let mut problems = Vec::from_iter(partition.missing_log().map(Ok));
    let mut segments = Vec::new();
    let mut totals = Totals::default();
    let mut traffic = Traffic::new(now + CLOCK_SKEW_MS);
    for number in partition.selected() {
        match segment(
            partition,
            number,
            deep,
            reading,
            &mut traffic,
            &mut problems,
        ) {
            Ok(segment) => {
                totals.add(&segment.totals);
                segments.push(segment);
            }
            // Retention or the cleaner of a running broker took it.
            Err(error) if partition.has_moved_on(&error) => {}
            Err(error) => problems.push(Err(error)),
        }
    }
    traffic.end_run();
    // What cannot be read has been reported by now. It leaves the keys unknown, and the end where
    // the reading got to.
    let mut keys = None;
    if totals.contents.is_some_and(|contents| contents.has_keys) {
        keys = keys::of(partition, reading).ok();
    }
    let extent = partition.extent(reading).unwrap_or_else(|_| {
        let end = totals.offsets.map(|offsets| offsets.last + 1);
        partition.extent_ending(end.unwrap_or(partition.log_start()), LeaderEpoch::NONE)
    });
    let mut stats = Stats {
        partition,
        extent,
        totals,
        segments,
        settings,
        holds: Vec::new(),
        traffic,
        reach: None,
        keys,
        problems,
    };
    if let Err(error) = stats.find_holds(now, reading)
        && !partition.has_moved_on(&error)
    {
        stats.problems.push(Err(error));
    }
    stats
}

impl Stats<'_> {
    fn find_holds(&mut self, now: Timestamp, reading: &Reading) -> Result<()> {
        if self.partition.scope == Scope::Whole
            && let Some(retention) = self.settings.retention()
        {
            self.apply_retention(retention, now);
        }
        self.find_future_time(now, reading)?;
        self.find_time_in_seconds();
        let compacts = match self.settings.policy {
            Some(policy) => policy.compacts,
            None => self.partition.checkpoint(Checkpoint::Cleaner).is_some(),
        };
        let first_unstable = self.find_open_transaction(compacts, reading)?;
        if compacts {
            self.find_cleaner_holds(first_unstable, now);
        }
        Ok(())
    }

    fn apply_retention(&mut self, retention: Retention, now: Timestamp) {
        let candidates = self.candidates();
        let start = self.extent.start;
        let high_watermark = self.extent.high_watermark;
        let expired = retention.expired(&candidates, start, high_watermark, now);
        let mut latest = Timestamp::NONE;
        for (at, segment) in self.segments.iter_mut().enumerate() {
            segment.expired = expired.get(at).copied();
            if segment.expired.is_none() && segment.totals.bytes > 0 {
                // A segment goes only after all before it.
                latest = latest.max(segment.time);
                segment.deletable_at = retention.expires_at(latest);
            }
        }
        let first_kept = expired.len();
        let if_confirmed = retention
            .expired(&candidates, start, Offset::MAX, now)
            .len();
        if if_confirmed > first_kept {
            let bytes = self.bytes_in(first_kept..if_confirmed);
            self.holds
                .push(Hold::at(Cause::HighWatermark, high_watermark, bytes));
        } else if let Some(ms) = retention.ms {
            self.find_unrolled(first_kept, ms, now);
        }
    }

    /// Whether the first segment that stays has expired records, and stays only for newer ones.
    fn find_unrolled(&mut self, first_kept: usize, retention_ms: i64, now: Timestamp) {
        let Some(segment) = self.segments.get(first_kept) else {
            return;
        };
        let Some(oldest) = segment.totals.oldest else {
            return;
        };
        let has_wrong_time =
            segment.time > now + CLOCK_SKEW_MS || likely_unit(oldest.time).is_some();
        if has_wrong_time || now - oldest.time <= retention_ms {
            return;
        }
        let is_active = first_kept == self.closed_count();
        if is_active || segment.time - oldest.time > retention_ms {
            let bytes = segment.totals.bytes;
            self.holds
                .push(Hold::stamped(Cause::SegmentNotRolled, oldest, bytes));
        }
    }

    fn find_future_time(&mut self, now: Timestamp, reading: &Reading) -> Result<()> {
        let horizon = now + CLOCK_SKEW_MS;
        for at in 0..self.segments.len() {
            let newest = self.segments[at].totals.newest;
            let Some(mut stamp) = newest.filter(|newest| newest.time > horizon) else {
                continue;
            };
            // The header names the batch. The user wants the record.
            let answer = lookup(self.partition, Target::Time(horizon + 1), true, reading)?;
            if let Some(hit) = answer.hit {
                stamp = Stamp {
                    time: hit.timestamp,
                    offset: hit.offset,
                    producer: hit.batch.header.producer_id,
                };
            }
            let bytes = self.bytes_in(at..self.segments.len());
            self.holds
                .push(Hold::stamped(Cause::FutureTimestamp, stamp, bytes));
            break;
        }
        Ok(())
    }

    fn find_time_in_seconds(&mut self) {
        for segment in &self.segments {
            for stamp in [segment.totals.oldest, segment.totals.newest]
                .into_iter()
                .flatten()
            {
                if likely_unit(stamp.time) == Some(Unit::Seconds) {
                    self.holds
                        .push(Hold::stamped(Cause::TimestampInSeconds, stamp, 0));
                    return;
                }
            }
        }
    }

    /// The size of the closed segments that reach beyond an offset.
    fn closed_bytes_from(&self, offset: Offset) -> u64 {
        let closed = self.closed_count();
        let first = (0..closed).find(|at| self.end_of(*at) > offset);
        self.bytes_in(first.unwrap_or(closed)..closed)
    }

    /// Gives the first offset of the oldest open transaction, if there is one.
    fn find_open_transaction(
        &mut self,
        compacts: bool,
        reading: &Reading,
    ) -> Result<Option<Offset>> {
        if !self.totals.has_transactions {
            return Ok(None);
        }
        let tracker = self.partition.open_transactions(self.extent.end, reading)?;
        let Some(oldest) = tracker.open().next() else {
            return Ok(None);
        };
        let stamp = Stamp {
            time: oldest.last_timestamp,
            offset: oldest.first_offset,
            producer: oldest.producer_id,
        };
        // It stops only the cleaner. Retention deletes past it.
        let mut bytes = 0;
        if compacts {
            bytes = self.closed_bytes_from(oldest.first_offset);
        }
        self.holds
            .push(Hold::stamped(Cause::OpenTransaction, stamp, bytes));
        Ok(Some(oldest.first_offset))
    }

    /// The cleaner takes closed segments from its checkpoint up to the first open transaction.
    fn find_cleaner_holds(&mut self, first_unstable: Option<Offset>, now: Timestamp) {
        let last_stable = first_unstable.unwrap_or(Offset::MAX);
        let last_stable = last_stable.min(self.extent.high_watermark);
        // The cleaner starts anew where its checkpoint lies outside the log.
        let checkpoint = self.partition.checkpoint(Checkpoint::Cleaner);
        let checkpoint = checkpoint.filter(|offset| *offset <= self.extent.end);
        let first_dirty = checkpoint.unwrap_or_default().max(self.extent.start);
        let backlog = self.closed_bytes_from(first_dirty);
        if backlog > 0 {
            self.holds
                .push(Hold::at(Cause::CleanerBacklog, first_dirty, backlog));
        }
        let min_lag_ms = self.settings.cleaner.min_lag_ms.unwrap_or(0);
        let reach = reach(
            &self.candidates(),
            first_dirty,
            last_stable,
            min_lag_ms,
            now,
        );
        if !reach.too_young.is_empty() {
            let first = &self.segments[reach.too_young.start];
            let bytes = self.bytes_in(reach.too_young.clone());
            self.holds.push(Hold {
                timestamp: Some(first.time),
                ..Hold::at(Cause::MinCompactionLag, first.base, bytes)
            });
        }
        self.reach = Some(reach);
    }
}

/// Marks each partition of `__consumer_offsets` that is many times the size of the usual one. The
/// active segment does not count: with few groups, most partitions are empty and one is not.
pub fn find_outgrown(all: &mut [Stats]) {
    const TIMES_LARGER: u64 = 10;
    const LEAST_BYTES: u64 = 1 << 20;
    let mut coordinators = Vec::from_iter(all);
    coordinators.retain(|stats| stats.partition.topic() == Some(OFFSETS_TOPIC));
    if coordinators.len() < 2 {
        return;
    }
    coordinators.sort_by_key(|stats| stats.totals.bytes);
    // The median of all but the largest.
    let usual_bytes = coordinators[(coordinators.len() - 2) / 2].totals.bytes;
    for stats in coordinators {
        if stats.bytes_in(0..stats.closed_count()) >= LEAST_BYTES.max(usual_bytes * TIMES_LARGER) {
            let hold = Hold::at(Cause::Outgrown, stats.extent.start, stats.totals.bytes);
            stats.holds.push(hold);
        }
    }
}
