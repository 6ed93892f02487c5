//! The offsets that consumer groups have committed, from `__consumer_offsets`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::broker::cluster::Cluster;
use crate::broker::replay::{Event, replay};
use crate::error::Result;
use crate::internal_topics::{DecodedRecord, InternalTopic};
use crate::log::Reading;
use crate::log::partition::{Partition, Scope};
use crate::problem::Problem;
use crate::types::{Offset, ProducerId, Timestamp, TopicPartition, Uuid};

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
    /// Where the record stands in `source`.
    written_at: Offset,
}

pub type Commits<'a> = BTreeMap<GroupPartition, Commit<'a>>;

/// What counts at the end of one partition of the topic. `groups` selects, unless it is empty.
pub fn committed<'a>(
    source: &'a Partition,
    groups: &[String],
    reading: &Reading,
) -> (Commits<'a>, Vec<Result<Problem>>) {
    let (mut commits, mut pending) = (Commits::new(), HashMap::<ProducerId, Commits>::new());
    let problems = replay(source, source.log_start(), InternalTopic::ConsumerOffsets, reading, |event| match event {
        Event::Marker { batch, marker } => {
            for (key, commit) in pending.remove(&batch.producer_id).filter(|_| !marker.aborts).unwrap_or_default() {
                // A plain commit made while the transaction was open is the newer one.
                if commits.get(&key).is_none_or(|standing| standing.written_at < commit.written_at) {
                    commits.insert(key, commit);
                }
            }
        }
        Event::Record { batch, offset, record: DecodedRecord { key: Some(Ok(key)), value } }
            if key.kind.name.ends_with("OffsetCommitKey") =>
        {
            let group = key.data.get("group").text();
            if !groups.is_empty() && !groups.iter().any(|wanted| *wanted == group) {
                return;
            }
            let partition = TopicPartition {
                topic: key.data.get("topic").text().into(),
                partition: key.data.get("partition").int() as i32,
            };
            let key = GroupPartition { group: group.into(), partition };
            match value {
                None => pending.values_mut().chain([&mut commits]).for_each(|commits| drop(commits.remove(&key))),
                Some(Ok(value)) => {
                    let commit = Commit {
                        offset: Offset(value.data.get("offset").int()),
                        time: Timestamp(value.data.get("commitTimestamp").int()),
                        metadata: value.data.get("metadata").text().into(),
                        topic_id: Some(value.data.get("topicId").uuid()).filter(|id| *id != Uuid::ZERO),
                        source,
                        written_at: offset,
                    };
                    if batch.is_transactional() { pending.entry(batch.producer_id).or_default() } else { &mut commits }
                        .insert(key, commit);
                }
                Some(Err(_)) => {}
            }
        }
        _ => {}
    });
    (commits, problems)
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
        let whole =
            partitions.iter().filter(|partition| partition.scope == Scope::Whole && partition.topic() == Some(topic));
        let numbers: BTreeSet<_> = whole.filter_map(Partition::topic_partition).map(|name| name.partition).collect();
        let is_usual = numbers.iter().copied().eq(0..USUAL_PARTITIONS as i32);
        let total = cluster.and_then(|cluster| cluster.topic(topic)).map(|topic| topic.partitions.len());
        Self { present: numbers.len(), total: total.or(is_usual.then_some(USUAL_PARTITIONS)) }
    }

    pub fn is_whole(&self) -> bool {
        self.total.is_some_and(|total| total > 0 && self.present >= total)
    }
}
