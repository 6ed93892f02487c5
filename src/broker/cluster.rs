//! The cluster's state, replayed from the newest sound KRaft snapshot and the metadata log after it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::replay::{Event, replay, replay_file};
use crate::error::Result;
use crate::format::meta::Properties;
use crate::format::names::{FileKind, FileName};
use crate::internal_topics::{DecodedRecord, InternalTopic, Message, Struct, Value};
use crate::log::partition::{Partition, Scope};
use crate::log::scan::Cursor;
use crate::log::{Reading, kraft_snapshot};
use crate::problem::{Kind, Problem};
use crate::types::{LeaderEpoch, NodeId, Offset, TopicPartition, Uuid};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Assignment {
    /// `None` while it has none.
    pub leader: Option<NodeId>,
    pub leader_epoch: LeaderEpoch,
    pub replicas: Vec<NodeId>,
    pub isr: Vec<NodeId>,
}

#[derive(Clone, Debug)]
pub struct Topic {
    pub name: String,
    pub partitions: BTreeMap<i32, Assignment>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Registration {
    pub endpoints: Vec<String>,
    pub rack: Option<String>,
    pub fenced: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    pub topics: BTreeMap<Uuid, Topic>,
    pub topic_ids: BTreeMap<String, Uuid>,
    pub topic_settings: BTreeMap<String, Properties>,
    /// By node id as text; the empty name holds the defaults for all brokers.
    pub broker_settings: BTreeMap<String, Properties>,
    pub brokers: BTreeMap<NodeId, Registration>,
    pub controllers: BTreeMap<NodeId, Registration>,
    pub features: BTreeMap<String, i64>,
    /// Topics that were compacted at some point of what was replayed.
    pub once_compacted: BTreeSet<String>,
    pub snapshot_offset: Option<Offset>,
    /// Of the last record that counts.
    pub last_offset: Option<Offset>,
}

const TOPIC_RESOURCE: i64 = 2;
const BROKER_RESOURCE: i64 = 4;
const LEADER_UNCHANGED: i64 = -2;

fn node_id(value: &Value) -> NodeId {
    NodeId(value.int() as i32)
}

fn node(data: &Struct) -> Registration {
    let endpoint =
        |item: &Value| format!("{}://{}:{}", item.get("name").text(), item.get("host").text(), item.get("port").int());
    Registration {
        endpoints: data.get("endPoints").list().iter().map(endpoint).collect(),
        rack: Some(data.get("rack")).filter(|rack| !rack.is_null()).map(|rack| rack.text().into()),
        fenced: *data.get("fenced") == Value::Bool(true),
    }
}

impl Assignment {
    /// A change leaves null what stays. A new leader, even the same again, starts an epoch.
    fn update(&mut self, data: &Struct) {
        for (name, nodes) in [("replicas", &mut self.replicas), ("isr", &mut self.isr)] {
            if let Value::List(items) = data.get(name) {
                *nodes = items.iter().map(node_id).collect();
            }
        }
        if data.get("leader").int() != LEADER_UNCHANGED {
            self.leader = Some(node_id(data.get("leader"))).filter(|leader| leader.0 >= 0);
            self.leader_epoch.0 = if let Value::Int(epoch) = data.get("leaderEpoch") {
                *epoch as i32
            } else {
                self.leader_epoch.0.wrapping_add(1)
            };
        }
    }
}

impl Cluster {
    pub fn topic(&self, name: &str) -> Option<&Topic> {
        self.topics.get(self.topic_ids.get(name)?)
    }

    pub fn assignment(&self, name: &TopicPartition) -> Option<&Assignment> {
        self.topic(&name.topic)?.partitions.get(&name.partition)
    }

    fn fence(&mut self, id: &Value, fenced: bool) {
        self.brokers.entry(node_id(id)).and_modify(|broker| broker.fenced = fenced);
    }

    fn configure(&mut self, data: &Struct) {
        let (resource, name, value) = (data.get("resourceName").text(), data.get("name").text(), data.get("value"));
        let settings = match data.get("resourceType").int() {
            TOPIC_RESOURCE => &mut self.topic_settings,
            BROKER_RESOURCE => &mut self.broker_settings,
            _ => return,
        };
        if name.ends_with("cleanup.policy") && value.text().contains("compact") {
            self.once_compacted.insert(resource.to_string());
        }
        let settings = settings.entry(resource.into()).or_default();
        if value.is_null() {
            settings.remove(&*name)
        } else {
            settings.insert(name.into(), value.text().into())
        };
    }

    fn apply(&mut self, Message { kind, data, .. }: &Message) {
        let (topic_id, name) = (data.get("topicId").uuid(), data.get("name").text());
        match kind.name {
            "TopicRecord" => {
                self.topic_ids.insert(name.to_string(), topic_id);
                self.topics.insert(topic_id, Topic { name: name.into(), partitions: BTreeMap::new() });
            }
            "RemoveTopicRecord" => {
                if let Some(topic) = self.topics.remove(&topic_id) {
                    self.topic_ids.remove(&topic.name);
                    self.topic_settings.remove(&topic.name);
                }
            }
            "PartitionRecord" | "PartitionChangeRecord" => {
                if let Some(topic) = self.topics.get_mut(&topic_id) {
                    topic.partitions.entry(data.get("partitionId").int() as i32).or_default().update(data);
                }
            }
            "ConfigRecord" => self.configure(data),
            "FeatureLevelRecord" if data.get("featureLevel").int() == 0 => drop(self.features.remove(&*name)),
            "FeatureLevelRecord" => drop(self.features.insert(name.into(), data.get("featureLevel").int())),
            "RegisterBrokerRecord" => drop(self.brokers.insert(node_id(data.get("brokerId")), node(data))),
            "UnregisterBrokerRecord" => drop(self.brokers.remove(&node_id(data.get("brokerId")))),
            "RegisterControllerRecord" => drop(self.controllers.insert(node_id(data.get("controllerId")), node(data))),
            "UnregisterControllerRecord" => drop(self.controllers.remove(&node_id(data.get("controllerId")))),
            "FenceBrokerRecord" => self.fence(data.get("id"), true),
            "UnfenceBrokerRecord" => self.fence(data.get("id"), false),
            "BrokerRegistrationChangeRecord" if data.get("fenced").int() != 0 => {
                self.fence(data.get("brokerId"), data.get("fenced").int() > 0)
            }
            _ => {}
        }
    }
}

/// The state, and a copy of it from before a metadata transaction that has not ended.
#[derive(Default)]
struct Replay {
    cluster: Cluster,
    before_transaction: Option<Cluster>,
}

impl Replay {
    fn event(&mut self, event: Event, is_log: bool) {
        let Event::Record { offset, record: DecodedRecord { value: Some(Ok(message)), .. }, .. } = event else {
            return;
        };
        match message.kind.name {
            "BeginTransactionRecord" => drop(self.before_transaction.get_or_insert_with(|| self.cluster.clone())),
            "EndTransactionRecord" => self.before_transaction = None,
            "AbortTransactionRecord" => self.roll_back(),
            _ => self.cluster.apply(&message),
        }
        self.cluster.last_offset = is_log.then_some(offset);
    }

    fn roll_back(&mut self) {
        if let Some(before) = self.before_transaction.take() {
            self.cluster = before;
        }
    }

    fn of_snapshot(file: &Partition, reading: &Reading) -> (Self, Vec<Result<Problem>>) {
        let (mut replay, mut problems) = (Self::default(), Vec::new());
        let replayed = file.open(0, reading).and_then(|log| {
            let start = (Cursor::default(), Offset::MIN);
            replay_file(&log, start, InternalTopic::ClusterMetadata, &mut problems, &mut |event| {
                replay.event(event, false)
            })?;
            if problems.is_empty() {
                problems.extend(kraft_snapshot::check(&log)?.map(Ok));
            }
            Ok(())
        });
        problems.extend(replayed.err().map(Err));
        let name = file.segments[0].file_name(FileKind::Log);
        replay.cluster.snapshot_offset =
            FileName::parse(&name.to_string_lossy()).snapshot_id().map(|(offset, _)| offset);
        (replay, problems)
    }
}

/// `log` is `__cluster_metadata-0`, or one of its files. With any problem the state may be partial.
pub fn load(log: &Partition, reading: &Reading) -> (Cluster, Vec<Result<Problem>>) {
    if log.is_kraft_snapshot() {
        let (replay, problems) = Replay::of_snapshot(log, reading);
        return (replay.cluster, problems);
    }
    let (mut state, mut problems) = (Replay::default(), Vec::new());
    for (_, file) in log.kraft_snapshots().into_iter().rev().filter(|_| log.scope == Scope::Whole) {
        match log.detached(file, reading).map(|snapshot| Replay::of_snapshot(&snapshot, reading)) {
            Ok((replay, none)) if none.is_empty() => {
                state = replay;
                break;
            }
            Ok((_, some)) => problems.extend(some),
            Err(error) => problems.push(Err(error)),
        }
    }
    let from = state.cluster.snapshot_offset.unwrap_or_default();
    if log.scope == Scope::Whole && log.log_start() > from {
        problems.push(Ok(Problem::new(Kind::SnapshotMissing { start: log.log_start() }, &log.dir)));
    }
    problems.extend(replay(log, from, InternalTopic::ClusterMetadata, reading, |event| state.event(event, true)));
    state.roll_back();
    (state.cluster, problems)
}

/// The ids of all topics that the metadata log still mentions, deleted ones too.
pub fn topic_history(log: &Partition, reading: &Reading) -> BTreeSet<Uuid> {
    let mut ids = BTreeSet::new();
    replay(log, log.log_start(), InternalTopic::ClusterMetadata, reading, |event| {
        if let Event::Record { record: DecodedRecord { value: Some(Ok(message)), .. }, .. } = event {
            ids.insert(message.data.get("topicId").uuid());
        }
    });
    ids
}
