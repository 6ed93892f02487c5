//! The cluster's state, replayed from the newest sound KRaft snapshot and the metadata log after it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;

use serde::Serialize;

use super::history::{History, Moment};
use super::replay::{Event, replay, replay_file};
use crate::error::Result;
use crate::format::meta::Properties;
use crate::format::names::{FileKind, FileName};
use crate::internal_topics::{DecodedRecord, InternalTopic, Message, Struct, Undecoded, Value};
use crate::log::partition::{Partition, Scope};
use crate::log::scan::Cursor;
use crate::log::{Reading, kraft_snapshot};
use crate::problem::{Kind, Problem};
use crate::types::{LeaderEpoch, NodeId, Offset, ProducerId, Timestamp, TopicPartition, Uuid};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Assignment {
    /// `None` while it has none.
    pub leader: Option<NodeId>,
    pub leader_epoch: LeaderEpoch,
    pub replicas: Vec<NodeId>,
    pub isr: Vec<NodeId>,
    /// The eligible leader replicas: out of the ISR, but known to have every acknowledged record.
    pub elr: Vec<NodeId>,
    /// The id of the log directory in which each replica lies, in the order of `replicas`.
    #[serde(skip)]
    pub directories: Vec<Uuid>,
}

/// A member of the KRaft quorum. It is known by its node id and the id of its metadata directory together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Voter {
    pub node_id: NodeId,
    pub directory_id: Uuid,
}

#[derive(Clone, Debug)]
pub struct DeletedTopic {
    pub topic: Topic,
    pub settings: Properties,
    pub deleted_at: Timestamp,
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
    #[serde(skip)]
    pub epoch: i64,
    /// The ids of a broker's log directories that were online when it last reported.
    #[serde(skip)]
    pub directories: Vec<Uuid>,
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
    /// Empty where the quorum is static, and only server.properties lists its voters.
    pub voters: Vec<Voter>,
    /// The topics whose deletion was replayed, by their ids.
    pub deleted: BTreeMap<Uuid, DeletedTopic>,
    /// The producer ids below this one have been given out.
    pub next_producer_id: ProducerId,
    /// The first record at which a node's replay would throw.
    pub refused: Option<Kind>,
    /// The first record of a type that Kafka 4.4.0 does not have, with that type.
    pub first_unknown: Option<(Offset, i16)>,
    pub snapshot_offset: Option<Offset>,
    /// Of the last record that counts.
    pub last_offset: Option<Offset>,
}

pub(super) const TOPIC_RESOURCE: i64 = 2;
pub(super) const BROKER_RESOURCE: i64 = 4;
const LEADER_UNCHANGED: i64 = -2;

fn node_id(value: &Value) -> NodeId {
    NodeId(value.int() as i32)
}

fn ids(list: &Value) -> Vec<Uuid> {
    list.list().iter().map(Value::uuid).collect()
}

fn node(data: &Struct) -> Registration {
    let endpoint = |item: &Value| {
        format!(
            "{}://{}:{}",
            item.get("name").text(),
            item.get("host").text(),
            item.get("port").int()
        )
    };
    Registration {
        endpoints: data.get("endPoints").list().iter().map(endpoint).collect(),
        rack: Some(data.get("rack"))
            .filter(|rack| !rack.is_null())
            .map(|rack| rack.text().into()),
        fenced: *data.get("fenced") == Value::Bool(true),
        epoch: data.get("brokerEpoch").int(),
        directories: ids(data.get("logDirs")),
    }
}

fn voters_of(record: &Struct) -> Vec<Voter> {
    let voter = |it: &Value| Voter {
        node_id: node_id(it.get("voterId")),
        directory_id: it.get("voterDirectoryId").uuid(),
    };
    record.get("voters").list().iter().map(voter).collect()
}

impl Assignment {
    /// The log directory in which a broker's replica lies, if the controller has been told.
    pub fn directory_on(&self, node: NodeId) -> Option<Uuid> {
        self.directories
            .get(self.replicas.iter().position(|replica| *replica == node)?)
            .copied()
            .filter(|id| !id.is_reserved())
    }

    /// A change leaves null what stays. A new leader, even the same again, starts an epoch.
    fn update(&mut self, data: &Struct) {
        for (name, nodes) in [
            ("replicas", &mut self.replicas),
            ("isr", &mut self.isr),
            ("eligibleLeaderReplicas", &mut self.elr),
        ] {
            if let Value::List(items) = data.get(name) {
                *nodes = items.iter().map(node_id).collect();
            }
        }
        if !data.get("directories").is_null() {
            self.directories = ids(data.get("directories"));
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

    /// Whether a broker keeps a directory with this topic id: the opposite of `LogManager.isStrayReplica`.
    /// That goes by the id, and not by the directory's name.
    pub fn assigns(&self, topic_id: Uuid, partition: i32, node: Option<NodeId>) -> bool {
        let assignment = self
            .topics
            .get(&topic_id)
            .and_then(|topic| topic.partitions.get(&partition));
        assignment
            .is_some_and(|assignment| node.is_none_or(|node| assignment.replicas.contains(&node)))
    }

    /// Whether it was written by a distribution with records and limits of its own.
    pub fn is_foreign(&self) -> bool {
        self.features
            .keys()
            .any(|name| name.starts_with("confluent."))
    }

    /// Why a node throws when it replays this record: it is about something that the node does not know.
    fn refusal(&self, offset: Offset, Message { kind, data, .. }: &Message) -> Option<Kind> {
        let (broker, stated) = match kind.name {
            "FenceBrokerRecord" | "UnfenceBrokerRecord" => {
                (node_id(data.get("id")), data.get("epoch").int())
            }
            "BrokerRegistrationChangeRecord" | "UnregisterBrokerRecord" => {
                (node_id(data.get("brokerId")), data.get("brokerEpoch").int())
            }
            "PartitionRecord" | "PartitionChangeRecord" | "RemoveTopicRecord" => {
                let (topic_id, partition) = (
                    data.get("topicId").uuid(),
                    data.get("partitionId").int() as i32,
                );
                let is_known = |topic: &Topic| {
                    kind.name != "PartitionChangeRecord"
                        || topic.partitions.contains_key(&partition)
                };
                return (!self.topics.get(&topic_id).is_some_and(is_known))
                    .then_some(Kind::ReplayOfUnknownTopic { offset, topic_id });
            }
            _ => return None,
        };
        match self.brokers.get(&broker) {
            None => Some(Kind::ReplayOfUnknownBroker { offset, broker }),
            Some(known) => (known.epoch != stated).then_some(Kind::ReplayOfUnknownEpoch {
                offset,
                broker,
                stated,
                known: known.epoch,
            }),
        }
    }

    fn fence(&mut self, id: &Value, fenced: bool) {
        self.brokers
            .entry(node_id(id))
            .and_modify(|broker| broker.fenced = fenced);
    }

    fn configure(&mut self, data: &Struct) {
        let (resource, name, value) = (
            data.get("resourceName").text(),
            data.get("name").text(),
            data.get("value"),
        );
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

    fn apply(&mut self, Message { kind, data, .. }: &Message, time: Timestamp) {
        let (topic_id, name) = (data.get("topicId").uuid(), data.get("name").text());
        match kind.name {
            "TopicRecord" => {
                self.topic_ids.insert(name.to_string(), topic_id);
                self.topics.insert(
                    topic_id,
                    Topic {
                        name: name.into(),
                        partitions: BTreeMap::new(),
                    },
                );
            }
            "RemoveTopicRecord" => {
                if let Some(topic) = self.topics.remove(&topic_id) {
                    self.topic_ids.remove(&topic.name);
                    let settings = self.topic_settings.remove(&topic.name).unwrap_or_default();
                    self.deleted.insert(
                        topic_id,
                        DeletedTopic {
                            topic,
                            settings,
                            deleted_at: time,
                        },
                    );
                }
            }
            "PartitionRecord" | "PartitionChangeRecord" => {
                if let Some(topic) = self.topics.get_mut(&topic_id) {
                    topic
                        .partitions
                        .entry(data.get("partitionId").int() as i32)
                        .or_default()
                        .update(data);
                }
            }
            "ConfigRecord" => self.configure(data),
            "FeatureLevelRecord" if data.get("featureLevel").int() == 0 => {
                drop(self.features.remove(&*name))
            }
            "FeatureLevelRecord" => drop(
                self.features
                    .insert(name.into(), data.get("featureLevel").int()),
            ),
            "RegisterBrokerRecord" => drop(
                self.brokers
                    .insert(node_id(data.get("brokerId")), node(data)),
            ),
            "UnregisterBrokerRecord" => drop(self.brokers.remove(&node_id(data.get("brokerId")))),
            "RegisterControllerRecord" => drop(
                self.controllers
                    .insert(node_id(data.get("controllerId")), node(data)),
            ),
            "UnregisterControllerRecord" => {
                drop(self.controllers.remove(&node_id(data.get("controllerId"))))
            }
            "FenceBrokerRecord" => self.fence(data.get("id"), true),
            "UnfenceBrokerRecord" => self.fence(data.get("id"), false),
            "BrokerRegistrationChangeRecord" => {
                if data.get("fenced").int() != 0 {
                    self.fence(data.get("brokerId"), data.get("fenced").int() > 0);
                }
                let online = Some(ids(data.get("logDirs"))).filter(|online| !online.is_empty());
                if let Some((broker, online)) = self
                    .brokers
                    .get_mut(&node_id(data.get("brokerId")))
                    .zip(online)
                {
                    broker.directories = online;
                }
            }
            "ProducerIdsRecord" => {
                self.next_producer_id = ProducerId(data.get("nextProducerId").int())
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
        let (batch, offset, message) = match event {
            Event::Record {
                batch,
                offset,
                record:
                    DecodedRecord {
                        value: Some(Ok(message)),
                        ..
                    },
            } => (batch, offset, message),
            Event::Record {
                offset,
                record:
                    DecodedRecord {
                        value:
                            Some(Err(
                                Undecoded::UnknownType(number)
                                | Undecoded::UnknownVersion { number, .. },
                            )),
                        ..
                    },
                ..
            } => {
                self.cluster.first_unknown.get_or_insert((offset, number));
                return;
            }
            Event::Voters { record, .. } => {
                self.cluster.voters = voters_of(&record);
                return;
            }
            _ => return,
        };
        // After a record that could not be read, what seems unknown may only have been in that one.
        if self.cluster.refused.is_none() && self.cluster.first_unknown.is_none() {
            self.cluster.refused = self.cluster.refusal(offset, &message);
        }
        match message.kind.name {
            "BeginTransactionRecord" => drop(
                self.before_transaction
                    .get_or_insert_with(|| self.cluster.clone()),
            ),
            "EndTransactionRecord" => self.before_transaction = None,
            "AbortTransactionRecord" => self.roll_back(),
            _ => self.cluster.apply(&message, batch.max_timestamp),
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
            replay_file(
                &log,
                start,
                InternalTopic::ClusterMetadata,
                &mut problems,
                &mut |event| replay.event(event, false),
            )?;
            if problems.is_empty() {
                problems.extend(kraft_snapshot::check(&log)?.map(Ok));
            }
            Ok(())
        });
        problems.extend(replayed.err().map(Err));
        let name = file.segments[0].file_name(FileKind::Log);
        replay.cluster.snapshot_offset = FileName::parse(&name.to_string_lossy())
            .snapshot_id()
            .map(|(offset, _)| offset);
        (replay, problems)
    }
}

/// `log` is `__cluster_metadata-0`, or one of its files. With any problem the state may be partial.
pub fn load(log: &Partition, reading: &Reading) -> (Cluster, Vec<Result<Problem>>) {
    load_from(log, log.kraft_snapshots().into_iter().rev(), None, reading)
}

/// The same state, by the longest way, so that it has every deleted topic that the log still remembers.
pub fn load_with_history(log: &Partition, reading: &Reading) -> (Cluster, Vec<Result<Problem>>) {
    let (cluster, _, problems) = load_until(log, None, reading);
    (cluster, problems)
}

/// The state at a moment, or with `None` at the end, and the changes that led to it. If the log does
/// not reach back to that moment, this is the oldest state that it has.
pub fn load_until(
    log: &Partition,
    until: Option<Moment>,
    reading: &Reading,
) -> (Cluster, History, Vec<Result<Problem>>) {
    let (start, mut history) = (log.log_start(), History::until(until));
    // A log that still has its first record needs no later snapshot, which would hide what came before it.
    let is_whole = start.0 == 0 && !log.segments.is_empty();
    let snapshots = log
        .kraft_snapshots()
        .into_iter()
        .filter(|(end, _)| *end == start || *end > start && !is_whole);
    let (cluster, problems) = load_from(log, snapshots, Some(&mut history), reading);
    history.roll_back();
    (cluster, history, problems)
}

/// Starts from the first of these snapshots that is whole.
fn load_from<'a>(
    log: &Partition,
    snapshots: impl Iterator<Item = (Offset, &'a OsStr)>,
    mut history: Option<&mut History>,
    reading: &Reading,
) -> (Cluster, Vec<Result<Problem>>) {
    if log.is_kraft_snapshot() {
        let (replay, problems) = Replay::of_snapshot(log, reading);
        return (replay.cluster, problems);
    }
    let (mut state, mut problems) = (Replay::default(), Vec::new());
    for (_, file) in snapshots.filter(|_| log.scope == Scope::Whole) {
        match log
            .detached(file, reading)
            .map(|snapshot| Replay::of_snapshot(&snapshot, reading))
        {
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
        problems.push(Ok(Problem::new(
            Kind::SnapshotMissing {
                start: log.log_start(),
            },
            &log.dir,
        )));
    }

    problems.extend(replay(
        log,
        from,
        InternalTopic::ClusterMetadata,
        reading,
        |event| match (&mut history, &event) {
            (Some(history), Event::Voters { batch, offset, .. }) => {
                if history.admits(batch, *offset) {
                    state.event(event, true);
                }
            }
            (
                Some(history),
                Event::Record {
                    batch,
                    offset,
                    record,
                },
            ) => {
                if history.admits(batch, *offset) {
                    record.value.iter().flatten().for_each(|message| {
                        history.record(&state.cluster, batch, *offset, message)
                    });

                    state.event(event, true);
                }
            }
            _ => state.event(event, true),
        },
    ));

    state.roll_back();
    (state.cluster, problems)
}
