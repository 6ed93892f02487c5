//! Why a partition is as large as it is: what retention would take now, and what it cannot.

use std::ops::Range;

use serde::Serialize;

use super::totals::Stamp;
use super::{SegmentStats, Stats};
use crate::error::Result;
use crate::format::names::{Checkpoint, OFFSETS_TOPIC};
use crate::log::Reading;
use crate::query::lookup::{Target, lookup};
use crate::rules::cleaning::reach;
use crate::rules::retention::{Candidate, Retention};
use crate::types::{Offset, ProducerId, Timestamp};

/// A broker refuses times further ahead than this, unless it is told otherwise.
pub(super) const CLOCK_SKEW_MS: i64 = 3_600_000;
/// Milliseconds from 2001 to 2286.
const PLAUSIBLE_MS: Range<i64> = 1_000_000_000_000..10_000_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    FutureTimestamp,
    /// Holds nothing back: it makes records go early.
    TimestampInSeconds,
    SegmentNotRolled,
    HighWatermark,
    OpenTransaction,
    CleanerBacklog,
    MinCompactionLag,
    /// A partition of `__consumer_offsets` that is far larger than the others.
    Outgrown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Seconds,
    Microseconds,
    Nanoseconds,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Hold {
    pub cause: Cause,
    pub offset: Offset,
    pub producer_id: Option<ProducerId>,
    pub timestamp: Option<Timestamp>,
    /// In which the timestamp would be a likely one.
    pub unit: Option<Unit>,
    /// Of the segments that it keeps.
    pub bytes: u64,
}

fn likely_unit(time: Timestamp) -> Option<Unit> {
    let readings = [
        (Unit::Seconds, time.0.saturating_mul(1000)),
        (Unit::Microseconds, time.0 / 1000),
        (Unit::Nanoseconds, time.0 / 1_000_000),
    ];
    readings
        .into_iter()
        .find(|(_, ms)| PLAUSIBLE_MS.contains(ms))
        .map(|(unit, _)| unit)
}

fn bytes_of(segments: &[SegmentStats]) -> u64 {
    segments.iter().map(|segment| segment.totals.bytes).sum()
}

fn hold(cause: Cause, offset: Offset, bytes: u64) -> Hold {
    Hold {
        cause,
        offset,
        producer_id: None,
        timestamp: None,
        unit: None,
        bytes,
    }
}

fn stamped(cause: Cause, stamp: Stamp, bytes: u64) -> Hold {
    let producer_id = Some(stamp.producer).filter(|id| *id != ProducerId::NONE);
    Hold {
        producer_id,
        timestamp: Some(stamp.time),
        unit: likely_unit(stamp.time),
        ..hold(cause, stamp.offset, bytes)
    }
}

impl Stats<'_> {
    pub(super) fn end_of(&self, at: usize) -> Offset {
        self.segments
            .get(at + 1)
            .map_or(self.extent.end, |next| next.base)
    }

    pub fn bytes_in(&self, segments: Range<usize>) -> u64 {
        bytes_of(&self.segments[segments])
    }

    pub(super) fn candidates(&self) -> Vec<Candidate> {
        let candidate = |(at, segment): (usize, &SegmentStats)| Candidate {
            bytes: segment.totals.bytes,
            end: self.end_of(at),
            time: segment.time,
        };
        self.segments.iter().enumerate().map(candidate).collect()
    }

    pub(super) fn apply_retention(&mut self, retention: Retention, now: Timestamp) {
        let candidates = self.candidates();
        let expired = retention.expired(
            &candidates,
            self.extent.start,
            self.extent.high_watermark,
            now,
        );
        let mut latest = Timestamp::NONE;
        for (at, segment) in self.segments.iter_mut().enumerate() {
            segment.expired = expired.get(at).copied();
            if segment.expired.is_none() && segment.totals.bytes > 0 {
                // A segment goes only after all before it.
                latest = latest.max(segment.time);
                segment.deletable_at = retention.expires_at(latest);
            }
        }
        let (kept, unconfirmed) = (
            expired.len(),
            retention
                .expired(&candidates, self.extent.start, Offset::MAX, now)
                .len(),
        );
        if unconfirmed > kept {
            self.holds.push(hold(
                Cause::HighWatermark,
                self.extent.high_watermark,
                bytes_of(&self.segments[kept..unconfirmed]),
            ));
        }
        let Some((first, ms)) = self
            .segments
            .get(kept)
            .zip(retention.ms)
            .filter(|(first, _)| first.time <= now + CLOCK_SKEW_MS)
        else {
            return;
        };
        if let Some(oldest) = first
            .totals
            .oldest
            .filter(|oldest| now - oldest.time > ms && unconfirmed == kept)
            && (kept + 1 == self.segments.len() || first.time - oldest.time > ms)
            && likely_unit(oldest.time).is_none()
        {
            self.holds
                .push(stamped(Cause::SegmentNotRolled, oldest, first.totals.bytes));
        }
    }

    pub(super) fn find_odd_times(&mut self, now: Timestamp, reading: &Reading) -> Result<()> {
        let ahead = self.segments.iter().enumerate().find_map(|(at, segment)| {
            Some((
                at,
                segment
                    .totals
                    .newest
                    .filter(|newest| newest.time > now + CLOCK_SKEW_MS)?,
            ))
        });
        if let Some((at, mut stamp)) = ahead {
            // The header names the batch. The user wants the record.
            if let Some(hit) = lookup(
                self.partition,
                Target::Time(now + CLOCK_SKEW_MS + 1),
                true,
                reading,
            )?
            .hit
            {
                stamp = Stamp {
                    time: hit.timestamp,
                    offset: hit.offset,
                    producer: hit.batch.header.producer_id,
                };
            }
            self.holds.push(stamped(
                Cause::FutureTimestamp,
                stamp,
                bytes_of(&self.segments[at..]),
            ));
        }
        let mut stamps = self
            .segments
            .iter()
            .flat_map(|segment| [segment.totals.oldest, segment.totals.newest])
            .flatten();
        self.holds.extend(
            stamps
                .find(|stamp| likely_unit(stamp.time) == Some(Unit::Seconds))
                .map(|stamp| stamped(Cause::TimestampInSeconds, stamp, 0)),
        );
        Ok(())
    }

    /// The cleaner takes sealed segments from its checkpoint up to the first open transaction.
    pub(super) fn find_cleaner_holds(
        &mut self,
        compacts: bool,
        now: Timestamp,
        reading: &Reading,
    ) -> Result<()> {
        let sealed = self.segments.len().saturating_sub(1);
        let sealed_from = |offset| {
            bytes_of(
                &self.segments[(0..sealed)
                    .find(|at| self.end_of(*at) > offset)
                    .unwrap_or(sealed)..sealed],
            )
        };
        let mut holds = Vec::<Hold>::new();
        if self.totals.has_transactions {
            let open = self.partition.open_transactions(self.extent.end, reading)?;
            holds.extend(open.open().next().map(|oldest| {
                let stamp = Stamp {
                    time: oldest.last_timestamp,
                    offset: oldest.first_offset,
                    producer: oldest.producer_id,
                };
                stamped(
                    Cause::OpenTransaction,
                    stamp,
                    if compacts {
                        sealed_from(oldest.first_offset)
                    } else {
                        0
                    },
                )
            }));
        }
        let last_stable = holds
            .iter()
            .map(|open| open.offset)
            .fold(self.extent.high_watermark, Offset::min);
        // The cleaner starts anew where its checkpoint lies outside the log.
        let checkpoint = self
            .partition
            .checkpoint(Checkpoint::Cleaner)
            .filter(|offset| *offset <= self.extent.end);
        let dirty = checkpoint.unwrap_or_default().max(self.extent.start);
        holds.extend(
            Some(hold(Cause::CleanerBacklog, dirty, sealed_from(dirty)))
                .filter(|backlog| compacts && backlog.bytes > 0),
        );
        let min_lag_ms = self.settings.cleaner.min_lag_ms.unwrap_or(0);
        self.reach =
            compacts.then(|| reach(&self.candidates(), dirty, last_stable, min_lag_ms, now));
        if let Some(young) = self
            .reach
            .as_ref()
            .map(|reach| reach.too_young.clone())
            .filter(|young| !young.is_empty())
        {
            let (first, bytes) = (&self.segments[young.start], self.bytes_in(young));
            holds.push(Hold {
                timestamp: Some(first.time),
                ..hold(Cause::MinCompactionLag, first.base, bytes)
            });
        }
        self.holds.append(&mut holds);
        Ok(())
    }
}

/// Marks each partition of `__consumer_offsets` that is many times the size of the usual one. The
/// active segment does not count: with few groups, most partitions are empty and one is not.
pub fn find_outgrown(all: &mut [Stats]) {
    const TIMES_LARGER: u64 = 10;
    const LEAST_BYTES: u64 = 1 << 20;
    let mut coordinators: Vec<_> = all
        .iter_mut()
        .filter(|it| it.partition.topic() == Some(OFFSETS_TOPIC))
        .collect();
    coordinators.sort_by_key(|stats| stats.totals.bytes);
    let Some(usual) = coordinators
        .len()
        .checked_sub(2)
        .map(|at| coordinators[at / 2].totals.bytes)
    else {
        return;
    };
    for stats in coordinators {
        if stats.bytes_in(0..stats.segments.len().saturating_sub(1))
            >= LEAST_BYTES.max(usual * TIMES_LARGER)
        {
            stats.holds.push(hold(
                Cause::Outgrown,
                stats.extent.start,
                stats.totals.bytes,
            ));
        }
    }
}
