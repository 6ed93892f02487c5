//! The partitions of one topic on one broker, taken together.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::holds::{CLOCK_SKEW_MS, Cause, Hold};
use super::keys::TOP_KEYS;
use super::measured::Stats;
use super::reason::{self, Kept};
use super::totals::Totals;
use super::traffic::Traffic;
use crate::query::transactions::Open;
use crate::state::coordinators::Activity;
use crate::types::{ProducerId, Timestamp};

/// How many of a topic's producers are named.
pub const TOP_PRODUCERS: usize = 3;

/// One topic on one broker.
pub struct Topic<'a> {
    /// `None` for logs whose paths do not tell it.
    pub name: Option<&'a str>,
    /// The largest first.
    pub partitions: Vec<&'a Stats<'a>>,
    pub totals: Totals,
    pub traffic: Traffic,
    pub bytes_per_hour: Option<u64>,
    /// `None` if it takes no room.
    pub kept: Option<Kept<'a>>,
    pub clients: TopicClients,
}

/// What the coordinators know of a topic.
#[derive(Default)]
pub struct TopicClients {
    /// `None` unless the topic's remedy deletes records that a consumer would get.
    pub readers: Option<Readers>,
    /// The transaction that keeps most of the topic, if one does.
    pub oldest_open: Option<Open>,
    /// Of the top producers.
    pub transactional_ids: BTreeMap<ProducerId, String>,
    /// The groups that commit most to an outgrown partition of `__consumer_offsets`.
    pub busiest: Vec<(String, Activity)>,
}

/// Who loses records by a remedy.
pub struct Readers {
    /// The groups that have not read all that it deletes.
    pub behind: BTreeSet<String>,
    /// Whether the paths show every group of the cluster.
    pub are_all_known: bool,
}

/// The largest first. `all` has the largest partition first. Growth is measured up to now if the
/// broker runs, and else up to its last write.
pub fn topics<'a>(all: &'a [Stats<'a>], is_live: bool, now: Timestamp) -> Vec<Topic<'a>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for stats in all {
        let partitions = by_name.entry(stats.partition.topic()).or_default();
        partitions.push(stats);
    }
    let last_write = all.iter().filter_map(|it| it.traffic.last_write()).max();
    let until = match last_write {
        Some(time) if !is_live => time,
        _ => now,
    };
    let mut topics = Vec::new();
    for (name, partitions) in by_name {
        let mut totals = Totals::default();
        let mut traffic = Traffic::new(now + CLOCK_SKEW_MS);
        for stats in &partitions {
            totals.add(&stats.totals);
            traffic.add(&stats.traffic);
        }
        topics.push(Topic {
            name,
            bytes_per_hour: traffic.bytes_per_hour(until),
            kept: reason::of(&partitions, now),
            partitions,
            totals,
            traffic,
            clients: TopicClients::default(),
        });
    }
    topics.sort_by_key(|topic| Reverse(topic.totals.bytes));
    topics
}

impl<'a> Topic<'a> {
    /// The largest partition that has a hold with this cause, and that hold.
    pub fn first_hold(&self, cause: Cause) -> Option<(&'a Stats<'a>, &'a Hold)> {
        let mut partitions = self.partitions.iter();
        partitions.find_map(|stats| Some((*stats, stats.hold(cause)?)))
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
        let mut all = Vec::new();
        for stats in &self.partitions {
            for (key, bytes) in stats.keys.iter().flat_map(|keys| &keys.top) {
                all.push((*stats, &key[..], *bytes));
            }
        }
        all.sort_by_key(|(.., bytes)| Reverse(*bytes));
        all.truncate(TOP_KEYS);
        all
    }
}
