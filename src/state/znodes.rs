//! The cluster's state under ZooKeeper, from the znodes that Kafka keeps there.
//!
//! All lie below the cluster's root, which is the path at the end of `zookeeper.connect`. One
//! ZooKeeper can hold several clusters. The values are JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::cluster::{Assignment, Cluster, DeletedTopic, Registration, Topic};
use super::history::{Change, History, What};
use crate::error::{Error, Result};
use crate::format::meta::Properties;
use crate::log::Reading;
use crate::types::{LeaderEpoch, NodeId, Offset, ProducerId, TopicPartition, Uuid};
use crate::zookeeper::{self, Edit, Interest, Loaded, Start, Tree};

const CLUSTER_ID: &str = "/cluster/id";
const TOPICS: &str = "/brokers/topics";
const BROKERS: &str = "/brokers/ids";
const TOPIC_SETTINGS: &str = "/config/topics";
const BROKER_SETTINGS: &str = "/config/brokers";
const DELETIONS: &str = "/admin/delete_topics";
const PRODUCER_IDS: &str = "/latest_producer_id_block";
const ALL_BROKERS: &str = "<default>";

#[derive(Deserialize)]
struct ClusterIdValue {
    id: String,
}

#[derive(Deserialize)]
struct TopicValue {
    /// Since Kafka 2.8.
    topic_id: Option<Uuid>,
    /// The replicas of each.
    partitions: BTreeMap<i32, Vec<NodeId>>,
    #[serde(default)]
    adding_replicas: BTreeMap<i32, Vec<NodeId>>,
    #[serde(default)]
    removing_replicas: BTreeMap<i32, Vec<NodeId>>,
}

#[derive(Deserialize)]
struct PartitionValue {
    /// -1 for none.
    leader: NodeId,
    leader_epoch: LeaderEpoch,
    isr: Vec<NodeId>,
}

#[derive(Deserialize)]
struct SettingsValue {
    config: Properties,
}

#[derive(Deserialize)]
struct BrokerValue {
    #[serde(default)]
    endpoints: Vec<String>,
    rack: Option<String>,
}

#[derive(Deserialize)]
struct ProducerIdsValue {
    block_end: String,
}

/// One Kafka cluster in a ZooKeeper.
#[derive(Debug)]
pub struct Tenant {
    pub id: String,
    /// Empty, or a path such as `/kafka`.
    pub root: String,
    pub cluster: Cluster,
    /// Its offsets are ZooKeeper's transaction numbers.
    pub history: History,
}

/// All of Kafka's that a ZooKeeper holds.
#[derive(Debug)]
pub struct Zookeeper {
    /// The directory of its transaction logs.
    pub dir: PathBuf,
    pub tenants: Vec<Tenant>,
    /// Why newer snapshots were not used. The state is whole without them.
    pub passed_over: Vec<Error>,
    /// The directories that were given.
    given: Vec<PathBuf>,
    from_oldest: OnceLock<Option<Box<Self>>>,
}

/// Credentials, tokens and ACLs are among the rest, whose data is never kept.
fn interest(path: &str) -> Interest {
    let parent = path.rsplit_once('/').map_or("", |(parent, _)| parent);
    let watched = [TOPICS, BROKERS, TOPIC_SETTINGS, BROKER_SETTINGS];
    if watched.iter().any(|it| parent.ends_with(it)) {
        return Interest::Edits;
    }
    let is_state = path.ends_with("/state") && path.contains(TOPICS);
    if is_state || path.ends_with(CLUSTER_ID) || path.ends_with(PRODUCER_IDS) {
        return Interest::Data;
    }
    Interest::Name
}

impl Zookeeper {
    /// Reads the server's files.
    pub fn read(dirs: &[PathBuf], reading: &Reading) -> Result<Self> {
        let loaded = zookeeper::load(dirs, Start::Newest, interest, reading)?;
        Ok(Self {
            given: dirs.to_vec(),
            ..Self::of(loaded)?
        })
    }

    /// The same state by the longest way, so that it has all the changes that the files remember.
    pub fn with_history(&self, reading: &Reading) -> &Self {
        let read = || {
            let loaded = zookeeper::load(&self.given, Start::Oldest, interest, reading).ok()?;
            Self::of(loaded).ok().map(Box::new)
        };
        // A running server may have purged its old files meanwhile. Then the history is shorter.
        self.from_oldest
            .get_or_init(read)
            .as_deref()
            .unwrap_or(self)
    }

    /// Finds the clusters in a tree.
    fn of(loaded: Loaded) -> Result<Self> {
        let mut tenants = Vec::new();
        for path in loaded.tree.paths() {
            let Some(root) = path.strip_suffix(CLUSTER_ID) else {
                continue;
            };
            let znodes = Znodes {
                tree: &loaded.tree,
                root,
                dir: &loaded.dir,
            };
            // Another program may have a znode of this name.
            if let Ok(Some(ClusterIdValue { id })) = znodes.value(CLUSTER_ID) {
                let mut cluster = znodes.cluster()?;
                let history = znodes.history(&loaded, &mut cluster);
                cluster.snapshot_offset = loaded.snapshot.map(|zxid| Offset(zxid.0));
                cluster.last_offset = Some(Offset(loaded.end().0));
                tenants.push(Tenant {
                    id,
                    root: root.into(),
                    cluster,
                    history,
                });
            }
        }
        Ok(Self {
            dir: loaded.dir,
            tenants,
            passed_over: loaded.passed_over,
            given: Vec::new(),
            from_oldest: OnceLock::new(),
        })
    }

    /// The cluster that a broker would meet here. `root` is the path in its `zookeeper.connect`, if
    /// that is known, and `id` the cluster id on its disks. The one that it meets may have another.
    pub fn tenant_for(&self, root: Option<&str>, id: Option<&str>) -> Option<&Tenant> {
        let mut tenants = self.tenants.iter();
        match (root, &self.tenants[..]) {
            (Some(root), _) => tenants.find(|tenant| tenant.root == root),
            (None, [only]) => Some(only),
            (None, _) => tenants.find(|tenant| Some(tenant.id.as_str()) == id),
        }
    }

    /// Says why `tenant_for` has found none.
    pub fn lacks(&self, root: Option<&str>, id: Option<&str>) -> Error {
        let mut reason = match (root, id) {
            (Some(root), _) => {
                format!("ZooKeeper has no cluster under {root}/, where zookeeper.connect points.")
            }
            (None, Some(id)) => format!("ZooKeeper does not have cluster {id}."),
            (None, None) => "Give a broker's directory or --config, to choose a cluster.".into(),
        };
        for tenant in &self.tenants {
            reason += &format!(
                " ZooKeeper has cluster {} under {}/.",
                tenant.id, tenant.root
            );
        }
        if self.tenants.is_empty() {
            reason += " ZooKeeper has no Kafka cluster at all.";
        }
        Error::refused(&self.dir, reason)
    }
}

/// The znodes of one cluster.
struct Znodes<'a> {
    tree: &'a Tree,
    root: &'a str,
    dir: &'a Path,
}

impl Znodes<'_> {
    /// `None` if there is no such znode, or it has no value.
    fn value<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        let path = format!("{}{path}", self.root);
        let data = self.tree.data(&path).unwrap_or_default();
        if data.is_empty() {
            return Ok(None);
        }
        // The parser's own words would quote the value, which may be a secret.
        serde_json::from_slice(data).map(Some).map_err(|cause| {
            let column = cause.column();
            let reason = format!("The znode {path} is not as Kafka writes it, at column {column}.");
            Error::refused(self.dir, reason)
        })
    }

    fn names_below(&self, path: &str) -> Vec<&str> {
        let children = self.tree.children(&format!("{}{path}", self.root));
        children.into_iter().map(|(name, _)| name).collect()
    }

    fn cluster(&self) -> Result<Cluster> {
        let mut cluster = Cluster {
            from_zookeeper: true,
            ..Cluster::default()
        };
        for name in self.names_below(TOPICS) {
            if let Some(value) = self.value::<TopicValue>(&format!("{TOPICS}/{name}"))? {
                let mut topic = topic_of(name, &value);
                self.add_leaders(&mut topic)?;
                cluster.add_topic(value.topic_id, topic);
            }
        }
        for (parent, is_topic) in [(TOPIC_SETTINGS, true), (BROKER_SETTINGS, false)] {
            for name in self.names_below(parent) {
                if let Some(SettingsValue { config }) = self.value(&format!("{parent}/{name}"))? {
                    cluster.set_settings(is_topic, resource_of(name), config);
                }
            }
        }
        self.add_brokers(&mut cluster)?;
        for name in self.names_below(DELETIONS) {
            cluster.being_deleted.insert(name.into());
        }
        if let Some(ProducerIdsValue { block_end }) = self.value(PRODUCER_IDS)?
            && let Ok(last) = block_end.parse::<i64>()
        {
            cluster.next_producer_id = ProducerId(last.saturating_add(1));
        }
        Ok(cluster)
    }

    /// A partition that never had a leader has no znode of its own.
    fn add_leaders(&self, topic: &mut Topic) -> Result<()> {
        for (number, assignment) in &mut topic.partitions {
            let path = format!("{TOPICS}/{}/partitions/{number}/state", topic.name);
            if let Some(state) = self.value::<PartitionValue>(&path)? {
                assignment.leader = Some(state.leader).filter(|leader| leader.0 >= 0);
                assignment.leader_epoch = state.leader_epoch;
                assignment.isr = state.isr;
            }
        }
        Ok(())
    }

    /// A broker has a znode only while it runs. One that has replicas and no znode counts as
    /// fenced.
    fn add_brokers(&self, cluster: &mut Cluster) -> Result<()> {
        let mut holders = BTreeSet::new();
        for (_, topic) in cluster.all_topics() {
            for assignment in topic.partitions.values() {
                holders.extend(assignment.replicas.iter().copied());
            }
        }
        for id in holders {
            let registration = Registration {
                fenced: true,
                ..Registration::default()
            };
            cluster.brokers.insert(id, registration);
        }
        for name in self.names_below(BROKERS) {
            let value = self.value::<BrokerValue>(&format!("{BROKERS}/{name}"))?;
            if let (Ok(id), Some(value)) = (name.parse(), value) {
                let registration = Registration {
                    endpoints: value.endpoints,
                    rack: value.rack,
                    ..Registration::default()
                };
                cluster.brokers.insert(id, registration);
            }
        }
        Ok(())
    }

    /// The changes in the transactions that were replayed. Also tells the cluster of the topics
    /// that were deleted or once compacted.
    fn history(&self, loaded: &Loaded, cluster: &mut Cluster) -> History {
        let mut history = History::default();
        history.first = loaded.first.map(|(zxid, time)| (Offset(zxid.0), time));
        history.last = loaded.last.map(|(zxid, time)| (Offset(zxid.0), time));
        let mut chronicle = Chronicle {
            cluster,
            last_deleted: BTreeMap::new(),
        };
        for edit in &self.tree.edits {
            let path = edit.path.strip_prefix(self.root);
            let Some((parent, name)) = path.and_then(|path| path.rsplit_once('/')) else {
                continue;
            };
            let happened = match parent {
                TOPICS => chronicle.topic(name, edit),
                TOPIC_SETTINGS => chronicle.settings(true, name, edit),
                BROKER_SETTINGS => chronicle.settings(false, resource_of(name), edit),
                BROKERS => Vec::from_iter(broker_change(name, edit)),
                _ => continue,
            };
            for what in happened {
                history.changes.push(Change {
                    offset: Offset(edit.zxid.0),
                    time: edit.time,
                    what,
                });
            }
        }
        history
    }
}

/// The state's name for whose settings these are.
fn resource_of(name: &str) -> &str {
    if name == ALL_BROKERS { "" } else { name }
}

fn topic_of(name: &str, value: &TopicValue) -> Topic {
    let mut partitions = BTreeMap::new();
    for (number, replicas) in &value.partitions {
        let listed = |lists: &BTreeMap<i32, Vec<NodeId>>| lists.get(number).cloned();
        let assignment = Assignment {
            replicas: replicas.clone(),
            adding_replicas: listed(&value.adding_replicas).unwrap_or_default(),
            removing_replicas: listed(&value.removing_replicas).unwrap_or_default(),
            ..Assignment::default()
        };
        partitions.insert(*number, assignment);
    }
    Topic {
        name: name.into(),
        partitions,
    }
}

/// A value of the past that cannot be read only leaves a change untold.
fn past<T: DeserializeOwned>(data: &Option<Vec<u8>>) -> Option<T> {
    serde_json::from_slice(data.as_ref()?).ok()
}

fn broker_change(name: &str, edit: &Edit) -> Option<What> {
    let id = name.parse().ok()?;
    match (&edit.old, &edit.new) {
        (None, _) => Some(What::BrokerRegistered(id)),
        (_, None) => Some(What::BrokerFenced(id)),
        _ => None,
    }
}

/// Turns edits into changes.
struct Chronicle<'a> {
    cluster: &'a mut Cluster,
    /// The id of the topic that was last deleted under each name.
    last_deleted: BTreeMap<String, Uuid>,
}

impl Chronicle<'_> {
    fn topic(&mut self, name: &str, edit: &Edit) -> Vec<What> {
        let topic = name.to_string();
        match (past::<TopicValue>(&edit.old), past::<TopicValue>(&edit.new)) {
            (None, None) => Vec::new(),
            (None, Some(new)) => vec![What::TopicCreated {
                topic,
                id: new.topic_id,
            }],
            (Some(old), None) => {
                self.last_deleted.remove(name);
                if let Some(id) = old.topic_id {
                    let deleted = DeletedTopic {
                        topic: topic_of(name, &old),
                        settings: Properties::new(),
                        deleted_at: edit.time,
                    };
                    self.cluster.deleted.insert(id, deleted);
                    self.last_deleted.insert(topic.clone(), id);
                }
                let id = old.topic_id;
                vec![What::TopicDeleted { topic, id }]
            }
            (Some(old), Some(new)) => partition_changes(name, old, new),
        }
    }

    fn settings(&mut self, is_topic: bool, resource: &str, edit: &Edit) -> Vec<What> {
        let config = |data| past(data).map(|value: SettingsValue| value.config);
        let old = config(&edit.old).unwrap_or_default();
        let new = config(&edit.new).unwrap_or_default();
        if is_topic && edit.new.is_none() {
            // Kafka deletes a topic's settings right after the topic.
            if let Some(id) = self.last_deleted.remove(resource)
                && let Some(deleted) = self.cluster.deleted.get_mut(&id)
            {
                deleted.settings = old;
            }
            return Vec::new();
        }
        // The settings that a topic is created with are no change.
        if is_topic && edit.old.is_none() {
            return Vec::new();
        }
        let mut changes = Vec::new();
        for key in BTreeSet::from_iter(old.keys().chain(new.keys())) {
            if let Some(value) = old.get(key) {
                self.cluster.note_setting(resource, key, value);
            }
            if old.get(key) != new.get(key) {
                changes.push(What::Setting {
                    is_topic,
                    resource: resource.into(),
                    key: key.clone(),
                    old: old.get(key).cloned(),
                    new: new.get(key).cloned(),
                });
            }
        }
        changes
    }
}

fn partition_changes(name: &str, mut old: TopicValue, new: TopicValue) -> Vec<What> {
    let mut changes = Vec::new();
    for (number, to) in new.partitions {
        let partition = TopicPartition {
            topic: name.into(),
            partition: number,
        };
        match old.partitions.remove(&number) {
            None => changes.push(What::PartitionAdded(partition)),
            Some(from) if from != to => changes.push(What::Reassigned {
                partition,
                from,
                to,
            }),
            Some(_) => {}
        }
    }
    changes
}
