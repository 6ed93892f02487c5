//! The offsets that consumer groups have committed, replayed from `__consumer_offsets`.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::activity::Activity;
use crate::error::Result;
use crate::format::batch::Header;
use crate::format::names::OFFSETS_TOPIC;
use crate::internal_topics::view::groups::{GroupRecord, OffsetCommit, group_name};
use crate::internal_topics::{DecodedRecord, InternalTopic};
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::problem::Problem;
use crate::rules::retention::{OffsetAge, offset_age};
use crate::state::cluster::Cluster;
use crate::state::replay::{Event, replay};
use crate::types::{Offset, OffsetRange, ProducerId, Timestamp, TopicPartition, Uuid};

/// A group, and a partition that it reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupPartition {
    pub group: String,
    pub partition: TopicPartition,
}

/// A committed offset, and where it was found.
#[derive(Clone, Debug)]
pub struct Commit<'a> {
    pub offset: Offset,
    pub time: Timestamp,
    pub metadata: String,
    /// Of the topic that it was meant for, where the broker noted that.
    pub topic_id: Option<Uuid>,
    /// The partition of `__consumer_offsets` that holds it.
    pub source: &'a Partition,
    /// Old clients could choose when their commit expires.
    expires_at: Option<Timestamp>,
    /// Where the record stands in `source`.
    written_at: Offset,
}

type Commits<'a> = BTreeMap<GroupPartition, Commit<'a>>;

/// A commit that the coordinator has deleted, and that compaction has not taken yet.
#[derive(Clone, Debug)]
pub struct Removed<'a> {
    pub commit: Commit<'a>,
    pub at: Timestamp,
}

/// The tombstone does not say why it was written, but the metadata log and the times may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Removal {
    TopicDeleted,
    /// Somebody deleted the offset or its group before it could expire.
    Deleted,
    ExpiredOrDeleted,
}

/// What counts at the end of some partitions of `__consumer_offsets`.
#[derive(Default)]
pub struct Ledger<'a> {
    pub commits: Commits<'a>,
    pub removed: BTreeMap<GroupPartition, Removed<'a>>,
    pub groups: BTreeMap<String, Activity>,
    /// Commits in transactions that are still open, with the producer and the time of each. The
    /// coordinator does not tell a starting consumer its offset until such a transaction ends.
    pub pending: BTreeMap<GroupPartition, (ProducerId, Timestamp)>,
    pub problems: Vec<Result<Problem>>,
    /// The groups that have a commit for each partition.
    readers: HashMap<TopicPartition, Vec<String>>,
}

/// A file that was named by itself may be anything.
pub fn may_hold_commits(partition: &Partition) -> bool {
    partition.topic().is_none_or(|topic| topic == OFFSETS_TOPIC)
}

impl Commit<'_> {
    /// Whether it may be meant for the topic with this id, and not for an earlier one of that name.
    pub fn is_for(&self, topic_id: Option<Uuid>) -> bool {
        match (topic_id, self.topic_id) {
            (Some(ours), Some(its)) => ours == its,
            _ => true,
        }
    }

    /// Whether the cluster no longer has the topic that it was made for.
    pub fn is_for_deleted_topic(&self, topic: &str, cluster: &Cluster) -> bool {
        cluster.topic(topic).is_none() || !self.is_for(cluster.topic_ids.get(topic).copied())
    }
}

impl Removed<'_> {
    /// `retention_ms` is `offsets.retention.minutes`, if that is known.
    pub fn cause(
        &self,
        topic: &str,
        cluster: Option<&Cluster>,
        retention_ms: Option<i64>,
    ) -> Removal {
        const LEAST_RETENTION_MS: i64 = 60_000;
        if cluster.is_some_and(|cluster| self.commit.is_for_deleted_topic(topic, cluster)) {
            return Removal::TopicDeleted;
        }
        let by_retention = self.commit.time + retention_ms.unwrap_or(LEAST_RETENTION_MS);
        if self.at < self.commit.expires_at.unwrap_or(by_retention) {
            Removal::Deleted
        } else {
            Removal::ExpiredOrDeleted
        }
    }
}

/// The replay of one partition.
struct Replay<'a, 'g> {
    source: &'a Partition,
    /// The groups that are wanted. Empty for all.
    wanted: &'g [String],
    ledger: Ledger<'a>,
    /// The commits of each producer's open transaction.
    open: HashMap<ProducerId, Commits<'a>>,
}

impl<'a> Replay<'a, '_> {
    fn event(&mut self, event: Event) {
        match event {
            Event::Marker { batch, marker } => {
                let commits = self.open.remove(&batch.producer_id).unwrap_or_default();
                if !marker.aborts {
                    self.confirm(commits);
                }
            }
            Event::Record {
                batch,
                offset,
                record,
            } => self.record(batch, offset, record),
            Event::Voters { .. } => {}
        }
    }

    fn confirm(&mut self, commits: Commits<'a>) {
        for (key, commit) in commits {
            // A plain commit that was made while the transaction was open is the newer one.
            let standing = self.ledger.commits.get(&key);
            if standing.is_none_or(|standing| standing.written_at < commit.written_at) {
                self.ledger.commits.insert(key, commit);
            }
        }
    }

    fn record(&mut self, batch: &Header, offset: Offset, record: DecodedRecord) {
        // A coordinator passes over the records of a newer Kafka, too.
        let (Some(Ok(key)), Ok(value)) = (record.key, record.value.transpose()) else {
            return;
        };
        let group = group_name(&key);
        if !self.wanted.is_empty() && !self.wanted.contains(&group) {
            return;
        }
        match GroupRecord::of(&key, value.as_ref()) {
            GroupRecord::Commit(partition, Some(commit)) => {
                self.commit(GroupPartition { group, partition }, commit, batch, offset);
            }
            GroupRecord::Commit(partition, None) => {
                self.remove(GroupPartition { group, partition }, batch.max_timestamp);
            }
            GroupRecord::ClassicGroup(members) => {
                let activity = self.ledger.groups.entry(group).or_default();
                activity.set_members(members.unwrap_or_default());
            }
            GroupRecord::Member(id, subscription) => {
                let activity = self.ledger.groups.entry(group).or_default();
                activity.set_member(id, subscription);
            }
            GroupRecord::Other => {}
        }
    }

    fn commit(&mut self, key: GroupPartition, value: OffsetCommit, batch: &Header, at: Offset) {
        // Nearly every record is a commit of a known group, so its name is copied only when new.
        match self.ledger.groups.get_mut(&key.group) {
            Some(activity) => activity.count_commit(value.time),
            None => {
                let activity = self.ledger.groups.entry(key.group.clone()).or_default();
                activity.count_commit(value.time);
            }
        }
        let commit = Commit {
            offset: value.offset,
            time: value.time,
            metadata: value.metadata,
            topic_id: value.topic_id,
            source: self.source,
            expires_at: value.expires_at,
            written_at: at,
        };
        if batch.is_transactional() {
            let commits = self.open.entry(batch.producer_id).or_default();
            commits.insert(key, commit);
        } else {
            self.ledger.commits.insert(key, commit);
        }
    }

    fn remove(&mut self, key: GroupPartition, at: Timestamp) {
        for commits in self.open.values_mut() {
            commits.remove(&key);
        }
        if let Some(commit) = self.ledger.commits.remove(&key) {
            self.ledger.removed.insert(key, Removed { commit, at });
        }
    }

    fn finish(self) -> Ledger<'a> {
        let mut ledger = self.ledger;
        ledger
            .removed
            .retain(|key, _| !ledger.commits.contains_key(key));
        for (producer, commits) in self.open {
            for (key, commit) in commits {
                // Of several for one offset, the oldest is kept.
                let kept = ledger.pending.entry(key).or_insert((producer, commit.time));
                if (commit.time, producer) < (kept.1, kept.0) {
                    *kept = (producer, commit.time);
                }
            }
        }
        let coordinator = self.source.topic_partition().map(|name| name.partition);
        for activity in ledger.groups.values_mut() {
            activity.coordinator = coordinator;
        }
        ledger
    }
}

impl<'a> Ledger<'a> {
    /// Replays those of `partitions` that are of `__consumer_offsets`, or have no name. There must
    /// be one copy of each. `groups` selects, unless it is empty.
    pub fn read(
        partitions: impl IntoIterator<Item = &'a Partition>,
        groups: &[String],
        reading: &Reading,
    ) -> Self {
        let mut sources = Vec::from_iter(partitions);
        sources.retain(|partition| may_hold_commits(partition));
        let read_one = |source| Self::of(source, groups, reading);
        let mut all = Self::default();
        for part in reading.threads.map(sources.into_iter(), read_one) {
            all.commits.extend(part.commits);
            all.removed.extend(part.removed);
            all.groups.extend(part.groups);
            all.pending.extend(part.pending);
            all.problems.extend(part.problems);
        }
        for key in all.commits.keys() {
            let readers = all.readers.entry(key.partition.clone()).or_default();
            readers.push(key.group.clone());
        }
        all
    }

    fn of(source: &'a Partition, wanted: &[String], reading: &Reading) -> Self {
        let mut state = Replay {
            source,
            wanted,
            ledger: Self::default(),
            open: HashMap::new(),
        };
        let topic = InternalTopic::ConsumerOffsets;
        let start = source.log_start();
        let problems = replay(source, start, topic, reading, |event| state.event(event));
        Self {
            problems,
            ..state.finish()
        }
    }

    /// What the coordinator goes by when it expires a commit.
    pub fn age_of(&self, key: &GroupPartition, commit: &Commit) -> OffsetAge {
        let activity = self.groups.get(&key.group);
        let is_read = activity.is_some_and(|activity| activity.reads(&key.partition.topic));
        let emptied_at = activity.and_then(|activity| activity.emptied_at);
        offset_age(is_read, commit.time, commit.expires_at, emptied_at)
    }

    /// The groups that have commits in the log, those with the most first.
    pub fn busiest(&self) -> Vec<(&str, &Activity)> {
        let mut all = Vec::new();
        for (name, activity) in &self.groups {
            if activity.commits > 0 {
                all.push((name.as_str(), activity));
            }
        }
        all.sort_by_key(|(_, activity)| std::cmp::Reverse(activity.commits));
        all
    }

    /// The groups that have yet to cross `range` of a partition, by name, each with its committed
    /// offset. A commit for an earlier topic of the same name does not count.
    pub fn yet_to_cross(&self, partition: &Partition, range: OffsetRange) -> Vec<(&str, Offset)> {
        let Some(name) = partition.topic_partition() else {
            return Vec::new();
        };
        let topic_id = partition.topic_id().parsed().copied();
        let mut behind = Vec::new();
        for group in self.readers.get(name).into_iter().flatten() {
            let key = GroupPartition {
                group: group.clone(),
                partition: name.clone(),
            };
            if let Some(commit) = self.commits.get(&key)
                && commit.is_for(topic_id)
                && (0..=range.last.0).contains(&commit.offset.0)
            {
                behind.push((group.as_str(), commit.offset));
            }
        }
        behind
    }
}
