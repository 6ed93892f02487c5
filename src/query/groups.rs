//! The offsets that consumer groups have committed, from `__consumer_offsets`.

pub mod activity;
pub mod damage;
pub mod standing;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use activity::Activity;
use serde::Serialize;

use crate::error::Result;
use crate::format::names::OFFSETS_TOPIC;
use crate::internal_topics::{DecodedRecord, InternalTopic, Struct};
use crate::log::Reading;
use crate::log::partition::{Partition, Scope};
use crate::problem::Problem;
use crate::rules::retention::{OffsetAge, offset_age};
use crate::state::cluster::Cluster;
use crate::state::replay::{Event, replay};
use crate::types::{Offset, OffsetRange, ProducerId, Timestamp, TopicPartition, Uuid};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupPartition {
    pub group: String,
    pub partition: TopicPartition,
}

#[derive(Clone, Debug)]
pub struct Commit<'a> {
    pub offset: Offset,
    pub time: Timestamp,
    pub metadata: String,
    /// Of the topic that it was meant for, where the broker noted that.
    pub topic_id: Option<Uuid>,
    pub source: &'a Partition,
    /// Old clients could choose when their commit expires.
    expires_at: Option<Timestamp>,
    /// Where the record stands in `source`.
    written_at: Offset,
}

pub type Commits<'a> = BTreeMap<GroupPartition, Commit<'a>>;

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

impl<'a> Commit<'a> {
    fn of(value: &Struct, source: &'a Partition, written_at: Offset) -> Self {
        Self {
            offset: Offset(value.get("offset").int()),
            time: Timestamp(value.get("commitTimestamp").int()),
            metadata: value.get("metadata").text().into(),
            topic_id: Some(value.get("topicId").uuid()).filter(|id| *id != Uuid::ZERO),
            source,
            expires_at: Some(Timestamp(value.get("expireTimestamp").int()))
                .filter(|time| time.0 > 0),
            written_at,
        }
    }

    /// Whether it may be meant for the topic with this id, and not for an earlier one of the same name.
    fn is_for(&self, topic_id: Option<Uuid>) -> bool {
        topic_id
            .zip(self.topic_id)
            .is_none_or(|(ours, its)| ours == its)
    }

    /// Whether the cluster no longer has the topic that it was made for.
    pub fn is_for_deleted_topic(&self, topic: &str, cluster: &Cluster) -> bool {
        cluster
            .topic_ids
            .get(topic)
            .is_none_or(|id| !self.is_for(Some(*id)))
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
        let earliest = self
            .commit
            .expires_at
            .unwrap_or(self.commit.time + retention_ms.unwrap_or(LEAST_RETENTION_MS));
        match cluster {
            Some(cluster) if self.commit.is_for_deleted_topic(topic, cluster) => {
                Removal::TopicDeleted
            }
            _ if self.at < earliest => Removal::Deleted,
            _ => Removal::ExpiredOrDeleted,
        }
    }
}

impl<'a> Ledger<'a> {
    /// Replays those of `partitions` that are of `__consumer_offsets`, or have no name. There must be
    /// one copy of each. `groups` selects, unless it is empty.
    pub fn read(
        partitions: impl IntoIterator<Item = &'a Partition>,
        groups: &[String],
        reading: &Reading,
    ) -> Self {
        let sources: Vec<_> = partitions
            .into_iter()
            .filter(|partition| may_hold_commits(partition))
            .collect();
        let mut all = Self::default();
        for mut part in reading.threads.map(sources.into_iter(), |source| {
            Self::of(source, groups, reading)
        }) {
            all.commits.extend(part.commits);
            all.removed.extend(part.removed);
            all.groups.extend(part.groups);
            all.pending.extend(part.pending);
            all.problems.append(&mut part.problems);
        }
        all.commits.keys().for_each(|key| {
            all.readers
                .entry(key.partition.clone())
                .or_default()
                .push(key.group.clone())
        });
        all
    }

    fn of(source: &'a Partition, groups: &[String], reading: &Reading) -> Self {
        let (mut ledger, mut pending) = (Self::default(), HashMap::<ProducerId, Commits>::new());
        let is_wanted =
            |group: &str| groups.is_empty() || groups.iter().any(|wanted| wanted == group);
        let problems = replay(
            source,
            source.log_start(),
            InternalTopic::ConsumerOffsets,
            reading,
            |event| match event {
                Event::Marker { batch, marker } => {
                    for (key, commit) in pending
                        .remove(&batch.producer_id)
                        .filter(|_| !marker.aborts)
                        .unwrap_or_default()
                    {
                        // A plain commit made while the transaction was open is the newer one.
                        if ledger
                            .commits
                            .get(&key)
                            .is_none_or(|standing| standing.written_at < commit.written_at)
                        {
                            ledger.commits.insert(key, commit);
                        }
                    }
                }
                Event::Record {
                    record:
                        DecodedRecord {
                            value: Some(Err(_)),
                            ..
                        },
                    ..
                } => {}
                Event::Record {
                    batch,
                    offset,
                    record:
                        DecodedRecord {
                            key: Some(Ok(key)),
                            value,
                        },
                } => {
                    let value = value.and_then(Result::ok).map(|value| value.data);
                    if let Some(group) = Activity::group_of(&key).filter(|group| is_wanted(group)) {
                        ledger
                            .groups
                            .entry(group)
                            .or_default()
                            .membership(&key.data, value.as_ref());
                    }
                    let group = key.data.get("group").text();
                    if !key.kind.name.ends_with("OffsetCommitKey") || !is_wanted(&group) {
                        return;
                    }
                    let (topic, number) = (
                        key.data.get("topic").text(),
                        key.data.get("partition").int() as i32,
                    );
                    let partition = TopicPartition {
                        topic: topic.into(),
                        partition: number,
                    };
                    let key = GroupPartition {
                        group: group.into(),
                        partition,
                    };
                    let Some(commit) = value.map(|value| Commit::of(&value, source, offset)) else {
                        pending
                            .values_mut()
                            .for_each(|commits| drop(commits.remove(&key)));
                        let removed = ledger.commits.remove(&key).map(|commit| Removed {
                            commit,
                            at: batch.max_timestamp,
                        });
                        return ledger.removed.extend(removed.map(|removed| (key, removed)));
                    };
                    match ledger.groups.get_mut(&key.group) {
                        Some(activity) => activity.commit(commit.time),
                        None => ledger
                            .groups
                            .entry(key.group.clone())
                            .or_default()
                            .commit(commit.time),
                    }
                    if batch.is_transactional() {
                        pending.entry(batch.producer_id).or_default()
                    } else {
                        &mut ledger.commits
                    }
                    .insert(key, commit);
                }
                _ => {}
            },
        );
        ledger
            .removed
            .retain(|key, _| !ledger.commits.contains_key(key));
        let open = pending
            .into_iter()
            .flat_map(|(id, all)| all.into_iter().map(move |(key, it)| (key, (id, it.time))));
        // Of several for one offset, the oldest is kept.
        let mut open = Vec::from_iter(open);
        open.sort_by_key(|(_, (id, time))| std::cmp::Reverse((*time, *id)));
        ledger.pending.extend(open);
        let coordinator = source.topic_partition().map(|name| name.partition);
        ledger
            .groups
            .values_mut()
            .for_each(|activity| activity.coordinator = coordinator);
        Self { problems, ..ledger }
    }

    /// What the coordinator goes by when it expires a commit.
    pub fn age_of(&self, key: &GroupPartition, commit: &Commit) -> OffsetAge {
        let activity = self.groups.get(&key.group);
        let is_read = activity.is_some_and(|activity| activity.reads(&key.partition.topic));
        offset_age(
            is_read,
            commit.time,
            commit.expires_at,
            activity.and_then(|activity| activity.emptied_at),
        )
    }

    /// The groups that have commits in the log, those with the most first.
    pub fn busiest(&self) -> Vec<(&str, &Activity)> {
        let all = self
            .groups
            .iter()
            .map(|(name, activity)| (name.as_str(), activity));
        let mut all: Vec<_> = all.filter(|(_, activity)| activity.commits > 0).collect();
        all.sort_by_key(|(_, activity)| std::cmp::Reverse(activity.commits));
        all
    }

    /// The groups that have yet to cross `range` of a partition, by name, each with its committed offset.
    /// A commit for an earlier topic of the same name does not count.
    pub fn yet_to_cross(&self, partition: &Partition, range: OffsetRange) -> Vec<(&str, Offset)> {
        let Some(name) = partition.topic_partition() else {
            return Vec::new();
        };
        let topic_id = partition.topic_id().parsed().copied();
        let groups = self.readers.get(name).into_iter().flatten();
        let commits = groups.filter_map(|group| {
            self.commits.get_key_value(&GroupPartition {
                group: group.clone(),
                partition: name.clone(),
            })
        });
        let behind = commits.filter(|(_, commit)| {
            commit.is_for(topic_id) && (0..=range.last.0).contains(&commit.offset.0)
        });
        behind
            .map(|(key, commit)| (key.group.as_str(), commit.offset))
            .collect()
    }
}

/// A file that was named by itself may be anything.
pub fn may_hold_commits(partition: &Partition) -> bool {
    partition.topic().is_none_or(|topic| topic == OFFSETS_TOPIC)
}

/// How much of a coordinator's topic is at hand.
#[derive(Clone, Copy, Debug)]
pub struct Coverage {
    pub present: usize,
    /// `None` if nothing tells.
    pub total: Option<usize>,
}

/// What `offsets.topic.num.partitions` and `transaction.state.log.num.partitions` are unless set.
const USUAL_PARTITIONS: usize = 50;

impl Coverage {
    pub fn of(topic: &str, partitions: &[Partition], cluster: Option<&Cluster>) -> Self {
        let whole = partitions.iter().filter(|partition| {
            partition.scope == Scope::Whole && partition.topic() == Some(topic)
        });
        let numbers: BTreeSet<_> = whole
            .filter_map(Partition::topic_partition)
            .map(|name| name.partition)
            .collect();
        let is_usual = numbers.iter().copied().eq(0..USUAL_PARTITIONS as i32);
        let total = cluster
            .and_then(|cluster| cluster.topic(topic))
            .map(|topic| topic.partitions.len());
        Self {
            present: numbers.len(),
            total: total.or(is_usual.then_some(USUAL_PARTITIONS)),
        }
    }

    pub fn is_whole(&self) -> bool {
        self.total
            .is_some_and(|total| total > 0 && self.present >= total)
    }
}
