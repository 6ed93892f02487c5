//! The one reason why most of a topic is kept, and what would free it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::holds::{CLOCK_SKEW_MS, Cause};
use super::measured::Stats;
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
    /// Without a metadata log or ZooKeeper's files, nothing tells the topic's policy.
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

/// A change, and what it frees.
pub struct Remedy<'a> {
    pub change: Change,
    /// On this broker. Where compaction or uploads decide, it is the most that can be freed.
    pub frees_bytes: u64,
    /// The partitions that lose records by it, each with the first offset that stays.
    pub cuts: Vec<(&'a Stats<'a>, Offset)>,
}

/// Why most of a topic is kept.
pub struct Kept<'a> {
    pub reason: Reason,
    /// What this reason keeps.
    pub bytes: u64,
    /// The partition of which it keeps most.
    pub worst: &'a Stats<'a>,
    pub remedy: Option<Remedy<'a>>,
}

impl<'a> Stats<'a> {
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

    /// The segments that have outlived the retention, whatever wrong times they hold. Such a
    /// segment was last written when its file was, and before the next one's first record.
    fn overdue(&self, now: Timestamp) -> usize {
        let Some(retention) = self.settings.retention() else {
            return 0;
        };
        let mut candidates = self.candidates();
        for (at, candidate) in candidates.iter_mut().enumerate() {
            if candidate.time <= now + CLOCK_SKEW_MS {
                continue;
            }
            candidate.time = self.segments[at].modified;
            if let Some(next) = self.segments.get(at + 1)
                && let Some(oldest) = next.totals.oldest
            {
                candidate.time = candidate.time.min(oldest.time);
            }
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
        let clean = kept(&reach.clean);
        let cleanable = kept(&reach.cleanable);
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
        let expired = self.expired_count();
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
    let trimmed_by_kafka = [
        names::METADATA_TOPIC,
        names::SHARE_TOPIC,
        names::REMOTE_TOPIC,
    ];
    if topic.is_some_and(|topic| trimmed_by_kafka.contains(&topic)) {
        return Reason::Internal;
    }
    match settings.policy {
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
    let mut remedy = Remedy::of_setting(change, 0);
    for stats in partitions {
        let kept = first_kept(stats);
        if kept > 0 {
            remedy.frees_bytes += stats.bytes_in(0..kept);
            remedy.cuts.push((stats, stats.end_of(kept - 1)));
        }
    }
    remedy
}

/// A limit that frees a good part of the topic, and not all of it. One of time is easier to reason
/// about, but one of size works whatever times the records have.
fn lower_retention<'a>(partitions: &[&'a Stats<'a>], now: Timestamp) -> Option<Remedy<'a>> {
    let sizes = || partitions.iter().map(|stats| stats.totals.bytes);
    let total: u64 = sizes().sum();
    let largest = sizes().max().unwrap_or(0);
    let anyway = cutting(Change::DeleteRecords, partitions, |it| it.expired_count()).frees_bytes;
    let gain = |remedy: &Remedy| remedy.frees_bytes.saturating_sub(anyway);
    for ms in ROUND_RETENTIONS_MS {
        let retention = Retention {
            ms: Some(ms),
            bytes: None,
        };
        let first_kept = |stats: &Stats| stats.first_kept(retention, now);
        let remedy = cutting(Change::RetentionMs(ms), partitions, first_kept);
        if remedy.frees_bytes > total / 10 * 9 {
            break;
        }
        if gain(&remedy) > total / 4 {
            return Some(remedy);
        }
    }
    for part in [2, 4, 16] {
        let limit = 1 << (largest / part).max(1).ilog2();
        let retention = Retention {
            ms: None,
            bytes: Some(limit),
        };
        let first_kept = |stats: &Stats| stats.first_kept(retention, now);
        let remedy = cutting(Change::RetentionBytes(limit), partitions, first_kept);
        if gain(&remedy) > 0 {
            return Some(remedy);
        }
    }
    None
}

/// `None` if the segments already roll as often as that.
fn rolling<'a>(settings: &TopicSettings, ms: i64) -> Option<Remedy<'a>> {
    if settings.segment_ms.is_some_and(|present| present <= ms) {
        return None;
    }
    Some(Remedy::of_setting(Change::SegmentMs(ms), 0))
}

/// Deletes the segments that only a wrong time keeps.
fn delete_overdue<'a>(partitions: &[&'a Stats<'a>], now: Timestamp) -> Option<Remedy<'a>> {
    let first_kept = |stats: &Stats| match stats.hold(Cause::FutureTimestamp) {
        // DeleteRecords leaves the segment that is being written.
        Some(_) => stats.overdue(now).min(stats.segments.len() - 1),
        None => 0,
    };
    let remedy = cutting(Change::DeleteRecords, partitions, first_kept);
    if remedy.cuts.is_empty() {
        return None;
    }
    Some(remedy)
}

fn lower_local_retention<'a>(
    settings: &TopicSettings,
    partitions: &[&Stats],
) -> Option<Remedy<'a>> {
    let whole = settings.retention_ms.and_then(|(limit, _)| limit.0);
    let limit = settings.local_retention_ms.or(whole);
    if limit.is_some_and(|ms| ms <= HOUR_MS) {
        return None;
    }
    let mut closed_bytes = 0;
    for stats in partitions {
        closed_bytes += stats.bytes_in(0..stats.closed_count());
    }
    Some(Remedy::of_setting(
        Change::LocalRetentionMs(HOUR_MS),
        closed_bytes,
    ))
}

/// `None` if the cleaner is not waiting for more dirt, so that something else holds it back.
fn clean_sooner<'a>(kept: &Kept) -> Option<Remedy<'a>> {
    let reach = kept.worst.reach.as_ref()?;
    let clean = kept.worst.bytes_in(reach.clean.clone());
    let dirty = kept.worst.bytes_in(reach.cleanable.clone());
    let may_wait = match kept.worst.settings.cleaner.min_dirty_ratio {
        Some(least) => !is_dirty_enough(clean, dirty, least),
        None => clean > 0,
    };
    if !may_wait {
        return None;
    }
    Some(Remedy::of_setting(
        Change::DirtyRatio(EAGER_RATIO),
        kept.bytes,
    ))
}

impl Remedy<'_> {
    /// One that deletes no record which a consumer would get.
    fn of_setting(change: Change, frees_bytes: u64) -> Self {
        Self {
            change,
            frees_bytes,
            cuts: Vec::new(),
        }
    }
}

fn remedy<'a>(kept: &Kept<'a>, partitions: &[&'a Stats<'a>], now: Timestamp) -> Option<Remedy<'a>> {
    let settings = &kept.worst.settings;
    // An empty cleanup.policy deletes nothing, whatever the retention.
    let deletes = settings.policy.is_some_and(|policy| policy.deletes);
    match kept.reason {
        // Without a retention, shorter segments would free nothing, now or later.
        Reason::NoRetention if deletes => lower_retention(partitions, now),
        Reason::WithinRetention | Reason::RetentionUnknown if deletes => {
            lower_retention(partitions, now).or_else(|| rolling(settings, HOUR_MS))
        }
        Reason::FutureTimestamp => delete_overdue(partitions, now),
        Reason::SegmentNotRolled => {
            rolling(settings, settings.retention()?.ms?.clamp(60_000, DAY_MS))
        }
        Reason::Tiered => lower_local_retention(settings, partitions),
        Reason::MinCompactionLag => Some(Remedy::of_setting(Change::NoCompactionLag, kept.bytes)),
        Reason::DirtyRatio | Reason::CleanerBacklog => clean_sooner(kept),
        Reason::ActiveSegment => {
            let ms = DAY_MS.max(settings.cleaner.min_lag_ms.unwrap_or(0));
            if settings.cleaner.max_lag_ms.is_some_and(|lag| lag <= ms) {
                return None;
            }
            Some(Remedy::of_setting(
                Change::MaxCompactionLagMs(ms),
                kept.bytes,
            ))
        }
        _ => None,
    }
}

/// What is kept on purpose yields to a reason that keeps a third as much, since that can be mended.
fn weight(kept: &Kept) -> u64 {
    match kept.reason {
        Reason::Compacted | Reason::WithinRetention => kept.bytes / 3,
        _ => kept.bytes,
    }
}

/// Why most of these partitions of one topic is kept. `None` if they take no room.
pub fn of<'a>(partitions: &[&'a Stats<'a>], now: Timestamp) -> Option<Kept<'a>> {
    // Each with the bytes that it keeps of its worst partition.
    let mut reasons = BTreeMap::<Reason, (Kept, u64)>::new();
    for &stats in partitions {
        for (reason, bytes) in stats.shares(now) {
            if bytes == 0 {
                continue;
            }
            let first = Kept {
                reason,
                bytes: 0,
                worst: stats,
                remedy: None,
            };
            let (kept, most) = reasons.entry(reason).or_insert((first, 0));
            kept.bytes += bytes;
            if bytes > *most {
                *most = bytes;
                kept.worst = stats;
            }
        }
    }
    let all = reasons.into_values().map(|(kept, _)| kept);
    let mut kept = all.max_by_key(weight)?;
    // A command needs the topic's name.
    if kept.worst.partition.topic().is_some() {
        kept.remedy = remedy(&kept, partitions, now);
    }
    Some(kept)
}
