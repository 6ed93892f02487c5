//! The one reason why most of a topic is kept, and what would free it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Stats;
use super::holds::{CLOCK_SKEW_MS, Cause, Hold};
use crate::format::names;
use crate::rules::cleaning::{Ratio, is_dirty_enough};
use crate::rules::retention::Retention;
use crate::rules::settings::TopicSettings;
use crate::types::{Offset, Timestamp};

const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;
/// The retentions that we suggest, longest first.
const ROUND_RETENTIONS_MS: [i64; 10] = [
    365 * DAY_MS,
    90 * DAY_MS,
    30 * DAY_MS,
    14 * DAY_MS,
    7 * DAY_MS,
    3 * DAY_MS,
    DAY_MS,
    12 * HOUR_MS,
    6 * HOUR_MS,
    HOUR_MS,
];
const EAGER_RATIO: Ratio = Ratio(10_000);

/// Of two reasons that keep as many bytes, the later one is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Without a metadata log, nothing tells the topic's policy.
    SettingsUnknown,
    /// The topic follows the broker's retention, and server.properties was not given.
    RetentionUnknown,
    /// Kafka trims it by rules of its own.
    Internal,
    NoRetention,
    WithinRetention,
    Tiered,
    /// A broker would delete it now.
    Expired,
    /// The cleaner has been over it.
    Compacted,
    /// The cleaner never takes the segment that is being written.
    ActiveSegment,
    DirtyRatio,
    CleanerBacklog,
    CleanerDisabled,
    /// The cleaner gives a partition up at the first corrupt batch.
    Damage,
    MinCompactionLag,
    SegmentNotRolled,
    HighWatermark,
    OpenTransaction,
    FutureTimestamp,
}

/// A change to the running cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    RetentionMs(i64),
    RetentionBytes(u64),
    LocalRetentionMs(i64),
    SegmentMs(i64),
    MaxCompactionLagMs(i64),
    NoCompactionLag,
    DirtyRatio(Ratio),
    /// Up to the remedy's cuts.
    DeleteRecords,
}

pub struct Remedy<'a> {
    pub change: Change,
    /// On this broker. Where compaction or uploads decide, it is the most that can be freed.
    pub frees_bytes: u64,
    /// The partitions that lose records by it, each with the first offset that stays.
    pub cuts: Vec<(&'a Stats<'a>, Offset)>,
}

pub struct Kept<'a> {
    pub reason: Reason,
    /// What this reason keeps.
    pub bytes: u64,
    /// The partition of which it keeps most.
    pub worst: &'a Stats<'a>,
    pub remedy: Option<Remedy<'a>>,
}

impl<'a> Stats<'a> {
    pub fn hold(&self, cause: Cause) -> Option<&Hold> {
        self.holds.iter().find(|hold| hold.cause == cause)
    }

    /// The first segment that would stay under `retention`.
    fn first_kept(&self, retention: Retention, now: Timestamp) -> usize {
        retention
            .expired(
                &self.candidates(),
                self.extent.start,
                self.extent.high_watermark,
                now,
            )
            .len()
    }

    /// The segments that have outlived the retention, whatever wrong times they hold. Such a segment
    /// was last written when its file was, and before the next one's first record.
    fn overdue(&self, now: Timestamp) -> usize {
        let Some(retention) = self.settings.retention() else {
            return 0;
        };
        let mut candidates = self.candidates();
        for (at, candidate) in candidates
            .iter_mut()
            .enumerate()
            .filter(|(_, it)| it.time > now + CLOCK_SKEW_MS)
        {
            let next = self
                .segments
                .get(at + 1)
                .and_then(|next| next.totals.oldest)
                .map(|oldest| oldest.time);
            candidate.time = next
                .into_iter()
                .fold(self.segments[at].modified, Timestamp::min);
        }
        retention
            .expired(
                &candidates,
                self.extent.start,
                self.extent.high_watermark,
                now,
            )
            .len()
    }

    fn cleaner_shares(&self, from: usize) -> Vec<(Reason, u64)> {
        let (Some(reach), settings) = (&self.reach, self.settings.cleaner) else {
            return Vec::new();
        };
        let kept = |range: &std::ops::Range<usize>| {
            self.bytes_in(range.start.max(from)..range.end.max(from))
        };
        let (clean, cleanable) = (kept(&reach.clean), kept(&reach.cleanable));
        let dirty = match settings.min_dirty_ratio {
            _ if settings.is_enabled == Some(false) => Reason::CleanerDisabled,
            _ if self.totals.is_corrupt => Reason::Damage,
            Some(least) if !is_dirty_enough(clean, cleanable, least) => Reason::DirtyRatio,
            _ => Reason::CleanerBacklog,
        };
        let is_open = self.hold(Cause::OpenTransaction).is_some();
        vec![
            (Reason::Compacted, clean),
            (dirty, cleanable),
            (Reason::MinCompactionLag, kept(&reach.too_young)),
            (
                if is_open {
                    Reason::OpenTransaction
                } else {
                    Reason::HighWatermark
                },
                kept(&reach.unstable),
            ),
            (
                Reason::ActiveSegment,
                kept(&(reach.unstable.end..self.segments.len())),
            ),
        ]
    }

    /// Why each of its bytes is kept.
    fn shares(&self, now: Timestamp) -> Vec<(Reason, u64)> {
        let expired = self
            .segments
            .partition_point(|segment| segment.expired.is_some());
        let mut shares = vec![(Reason::Expired, self.bytes_in(0..expired))];
        if self.reach.is_some() {
            shares.extend(self.cleaner_shares(expired));
            return shares;
        }
        let held = |cause| self.hold(cause).map_or(0, |hold| hold.bytes);
        let future = self.bytes_in(expired..self.overdue(now).max(expired));
        shares.extend([
            (Reason::FutureTimestamp, future),
            (Reason::HighWatermark, held(Cause::HighWatermark)),
            (Reason::SegmentNotRolled, held(Cause::SegmentNotRolled)),
        ]);
        let rest = self
            .totals
            .bytes
            .saturating_sub(shares.iter().map(|(_, bytes)| bytes).sum());
        shares.push((by_settings(&self.settings, self.partition.topic()), rest));
        shares
    }
}

fn by_settings(settings: &TopicSettings, topic: Option<&str>) -> Reason {
    let is_unlimited = settings.retention() == Some(Retention::default());
    let has_size_limit = settings
        .retention_bytes
        .is_some_and(|limit| limit.0.is_some());
    match settings.policy {
        _ if [
            names::METADATA_TOPIC,
            names::SHARE_TOPIC,
            names::REMOTE_TOPIC,
        ]
        .map(Some)
        .contains(&topic) =>
        {
            Reason::Internal
        }
        None => Reason::SettingsUnknown,
        _ if settings.is_tiered == Some(true) => Reason::Tiered,
        Some(policy) if policy.deletes && settings.retention_ms.is_none() && !has_size_limit => {
            Reason::RetentionUnknown
        }
        _ if is_unlimited => Reason::NoRetention,
        _ => Reason::WithinRetention,
    }
}

/// What goes if each partition keeps only its segments from `first_kept` on.
fn cutting<'a>(
    change: Change,
    partitions: &[&'a Stats<'a>],
    first_kept: impl Fn(&Stats) -> usize,
) -> Remedy<'a> {
    let mut remedy = Remedy {
        change,
        frees_bytes: 0,
        cuts: Vec::new(),
    };
    for (stats, kept) in partitions
        .iter()
        .map(|stats| (*stats, first_kept(stats)))
        .filter(|(_, kept)| *kept > 0)
    {
        remedy.frees_bytes += stats.bytes_in(0..kept);
        remedy.cuts.push((stats, stats.end_of(kept - 1)));
    }
    remedy
}

/// A limit that frees a good part of the topic, and not all of it. One of time is easier to reason
/// about, but one of size works whatever times the records have.
fn lower_retention<'a>(partitions: &[&'a Stats<'a>], now: Timestamp) -> Option<Remedy<'a>> {
    let sizes = || partitions.iter().map(|stats| stats.totals.bytes);
    let total: u64 = sizes().sum();
    let by_time = ROUND_RETENTIONS_MS.into_iter().map(|ms| {
        let retention = Retention {
            ms: Some(ms),
            bytes: None,
        };
        cutting(Change::RetentionMs(ms), partitions, |stats| {
            stats.first_kept(retention, now)
        })
    });
    let by_size = [2, 4, 16].into_iter().map(|part| {
        let limit = 1 << (sizes().max().unwrap_or(0) / part).max(1).ilog2();
        let retention = Retention {
            ms: None,
            bytes: Some(limit),
        };
        cutting(Change::RetentionBytes(limit), partitions, |stats| {
            stats.first_kept(retention, now)
        })
    });
    let expired = |stats: &Stats| {
        stats
            .segments
            .partition_point(|segment| segment.expired.is_some())
    };
    let anyway = cutting(Change::DeleteRecords, partitions, expired).frees_bytes;
    let gain = |remedy: &Remedy| remedy.frees_bytes.saturating_sub(anyway);
    let fair = by_time
        .into_iter()
        .find(|remedy| gain(remedy) > total / 4)
        .filter(|it| it.frees_bytes <= total / 10 * 9);
    fair.or_else(|| by_size.into_iter().find(|remedy| gain(remedy) > 0))
}

fn remedy<'a>(kept: &Kept<'a>, partitions: &[&'a Stats<'a>], now: Timestamp) -> Option<Remedy<'a>> {
    let settings = &kept.worst.settings;
    let setting = |change| {
        Some(Remedy {
            change,
            frees_bytes: kept.bytes,
            cuts: Vec::new(),
        })
    };
    let rolling = |ms| {
        let remedy = Remedy {
            change: Change::SegmentMs(ms),
            frees_bytes: 0,
            cuts: Vec::new(),
        };
        settings
            .segment_ms
            .is_none_or(|now| now > ms)
            .then_some(remedy)
    };
    match kept.reason {
        // An empty cleanup.policy deletes nothing, whatever the retention.
        Reason::NoRetention | Reason::WithinRetention | Reason::RetentionUnknown
            if settings.policy?.deletes =>
        {
            lower_retention(partitions, now).or_else(|| rolling(HOUR_MS))
        }
        Reason::FutureTimestamp => Some(cutting(Change::DeleteRecords, partitions, |stats| {
            // DeleteRecords leaves the segment that is being written.
            stats
                .hold(Cause::FutureTimestamp)
                .map_or(0, |_| stats.overdue(now).min(stats.segments.len() - 1))
        }))
        .filter(|remedy| !remedy.cuts.is_empty()),
        Reason::SegmentNotRolled => rolling(settings.retention()?.ms?.clamp(60_000, DAY_MS)),
        Reason::Tiered => {
            let limit = settings
                .local_retention_ms
                .or(settings.retention_ms.and_then(|(limit, _)| limit.0));
            let sealed = partitions
                .iter()
                .map(|stats| stats.bytes_in(0..stats.segments.len().saturating_sub(1)))
                .sum();
            let remedy = Remedy {
                change: Change::LocalRetentionMs(HOUR_MS),
                frees_bytes: sealed,
                cuts: Vec::new(),
            };
            limit.is_none_or(|ms| ms > HOUR_MS).then_some(remedy)
        }
        Reason::MinCompactionLag => setting(Change::NoCompactionLag),
        Reason::DirtyRatio | Reason::CleanerBacklog => {
            let bytes = |range: &std::ops::Range<usize>| kept.worst.bytes_in(range.clone());
            let (clean, dirty) = kept
                .worst
                .reach
                .as_ref()
                .map(|it| (bytes(&it.clean), bytes(&it.cleanable)))?;
            let may_wait = settings
                .cleaner
                .min_dirty_ratio
                .map_or(clean > 0, |it| !is_dirty_enough(clean, dirty, it));
            setting(Change::DirtyRatio(EAGER_RATIO)).filter(|_| may_wait)
        }
        Reason::ActiveSegment => {
            let ms = DAY_MS.max(settings.cleaner.min_lag_ms.unwrap_or(0));
            setting(Change::MaxCompactionLagMs(ms))
                .filter(|_| settings.cleaner.max_lag_ms.is_none_or(|now| now > ms))
        }
        _ => None,
    }
}

/// `None` for a topic that takes no room.
pub fn of<'a>(partitions: &[&'a Stats<'a>], now: Timestamp) -> Option<Kept<'a>> {
    let mut sums = BTreeMap::<Reason, (u64, u64, &Stats)>::new();
    for &stats in partitions {
        for (reason, bytes) in stats
            .shares(now)
            .into_iter()
            .filter(|(_, bytes)| *bytes > 0)
        {
            let (sum, most, worst) = sums.entry(reason).or_insert((0, 0, stats));
            *sum += bytes;
            if bytes > *most {
                (*most, *worst) = (bytes, stats);
            }
        }
    }
    // What is kept on purpose yields to a reason that keeps a third as much, since that one can be mended.
    let weight = |reason, bytes: u64| {
        if matches!(reason, Reason::Compacted | Reason::WithinRetention) {
            bytes / 3
        } else {
            bytes
        }
    };
    let (reason, (bytes, _, worst)) = sums
        .into_iter()
        .max_by_key(|(reason, (bytes, ..))| weight(*reason, *bytes))?;
    let kept = Kept {
        reason,
        bytes,
        worst,
        remedy: None,
    };
    Some(Kept {
        remedy: remedy(&kept, partitions, now).filter(|_| worst.partition.topic().is_some()),
        ..kept
    })
}
