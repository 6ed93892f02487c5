//! The partitions of one topic on one broker, taken together.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Stats;
use super::holds::CLOCK_SKEW_MS;
use super::keys::TOP_KEYS;
use super::reason::{self, Kept};
use super::totals::Totals;
use super::traffic::Traffic;
use crate::query::groups::Ledger;
use crate::types::{OffsetRange, Timestamp};

pub struct Topic<'a> {
    pub name: Option<&'a str>,
    /// The largest first.
    pub partitions: Vec<&'a Stats<'a>>,
    pub totals: Totals,
    pub traffic: Traffic,
    pub bytes_per_hour: Option<u64>,
    pub kept: Option<Kept<'a>>,
}

/// The largest first. `all` has the largest partition first. Growth is measured up to now if the
/// broker runs, and else up to its last write.
pub fn topics<'a>(all: &'a [Stats<'a>], is_live: bool, now: Timestamp) -> Vec<Topic<'a>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    all.iter().for_each(|stats| {
        by_name
            .entry(stats.partition.topic())
            .or_default()
            .push(stats)
    });
    let until = all
        .iter()
        .filter_map(|stats| stats.traffic.last_write())
        .max()
        .filter(|_| !is_live)
        .unwrap_or(now);
    let topic = |(name, partitions): (_, Vec<&'a Stats<'a>>)| {
        let (mut totals, mut traffic) = (Totals::default(), Traffic::new(now + CLOCK_SKEW_MS));
        for stats in &partitions {
            totals.add(&stats.totals);
            traffic.add(&stats.traffic);
        }
        let (bytes_per_hour, kept) = (traffic.bytes_per_hour(until), reason::of(&partitions, now));
        Topic {
            name,
            partitions,
            totals,
            traffic,
            bytes_per_hour,
            kept,
        }
    };
    let mut topics: Vec<_> = by_name.into_iter().map(topic).collect();
    topics.sort_by_key(|topic| Reverse(topic.totals.bytes));
    topics
}

impl<'a> Topic<'a> {
    /// The groups that have not read all that its remedy deletes.
    pub fn unread_by<'l>(&self, ledger: &'l Ledger) -> BTreeSet<&'l str> {
        let cuts = self
            .kept
            .iter()
            .flat_map(|kept| &kept.remedy)
            .flat_map(|remedy| &remedy.cuts);
        let ranges = cuts.filter_map(|(stats, cut)| {
            Some((
                stats.partition,
                OffsetRange::until(stats.extent.start, *cut)?,
            ))
        });
        ranges
            .flat_map(|(partition, range)| ledger.yet_to_cross(partition, range))
            .map(|(group, _)| group)
            .collect()
    }

    /// An estimate. `None` unless the keys were read.
    pub fn superseded_bytes(&self) -> Option<u64> {
        self.partitions
            .iter()
            .filter_map(|stats| stats.keys.as_ref())
            .map(|keys| keys.superseded_bytes)
            .reduce(u64::saturating_add)
    }

    /// The keys with the most bytes, each with its partition.
    pub fn top_keys(&self) -> Vec<(&'a Stats<'a>, &'a [u8], u64)> {
        let tops = self.partitions.iter().flat_map(|stats| {
            stats
                .keys
                .iter()
                .flat_map(|keys| &keys.top)
                .map(|top| (*stats, &top.0[..], top.1))
        });
        let mut all: Vec<_> = tops.collect();
        all.sort_by_key(|(.., bytes)| Reverse(*bytes));
        all.truncate(TOP_KEYS);
        all
    }
}
