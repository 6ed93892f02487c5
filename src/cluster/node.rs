//! The facts of one node that a verdict on its cluster rests on. They are plain values, and hold no
//! record's content, so that they can travel in a digest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::facts::Checker;
use crate::facts::replica::{Keys, Outliner, Replica, outliner_for, while_it_changes};
use crate::format::meta::Mode;
use crate::format::names::{DirName, DirState, FileName, METADATA_TOPIC, QUORUM_STATE};
use crate::format::raft::QuorumState;
use crate::log::Reading;
use crate::log::discover::Selection;
use crate::log::log_dir::Found;
use crate::log::partition::{Partition, Scope};
use crate::problem::Severity;
use crate::rules::election::Leadership;
use crate::rules::quorum::LogEnd;
use crate::state::Broker;
use crate::state::cluster::Cluster;
use crate::types::{NodeId, Offset, TopicPartition, Uuid};
use crate::verdict::{Checked, Diagnosis};

/// How a node was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeState {
    Running,
    StoppedCleanly,
    /// It may have lost what it had not flushed.
    Crashed,
}

/// What the controller has decided about one partition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    pub name: TopicPartition,
    /// `None` for a topic from before Kafka 2.8.
    pub topic_id: Option<Uuid>,
    pub leadership: Leadership,
    /// The id of each replica's log directory, as far as the controller was told.
    pub directories: Vec<(NodeId, Uuid)>,
}

/// A node's view of its cluster, from its metadata log or from ZooKeeper's files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    /// How far the metadata log was replayed. The view with the highest is the newest.
    pub offset: Offset,
    /// Each registered broker, with the ids of its log directories.
    pub brokers: BTreeMap<NodeId, Vec<Uuid>>,
    /// The brokers that the controller takes to be down.
    pub fenced: Vec<NodeId>,
    /// A broker lists the partitions that it has or should have, and a controller lists all.
    pub placements: Vec<Placement>,
}

/// A node's own copy of the metadata log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MetadataLog {
    /// Where it ends once the node has started.
    pub end: LogEnd,
    /// The end of its newest snapshot. All before that was committed.
    pub snapshot_end: Offset,
    /// The id of the log directory that it lies in.
    pub directory_id: Option<Uuid>,
    /// Whether that directory holds topics too.
    pub is_beside_topics: bool,
}

/// One node, as its cluster's verdict needs it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemberFacts {
    /// What stands before its paths in messages, if they are not paths of this machine.
    #[serde(skip)]
    pub origin: String,
    pub id: Option<NodeId>,
    pub cluster_id: Option<String>,
    /// Its first log directory, as messages name it.
    pub dir: String,
    pub directory_ids: Vec<Uuid>,
    pub is_kraft: bool,
    pub state: NodeState,
    /// Whether nothing that was checked stops it from starting.
    pub starts: bool,
    /// Whether its log directories were given as a whole, and not just some partitions in them.
    pub has_whole_dirs: bool,
    /// Whether its own configuration was given, which names all of its directories.
    pub has_config: bool,
    /// Whether `--topic`, `--partition` or `--shard` left partitions out.
    pub is_filtered: bool,
    pub view: Option<View>,
    /// The voters that it knows of. In a dynamic quorum each has the id of its directory.
    pub voters: BTreeMap<NodeId, Option<Uuid>>,
    pub metadata_log: Option<MetadataLog>,
    pub replicas: Vec<Replica>,
    /// The partitions that are there, and were not read whole.
    pub unread: BTreeSet<TopicPartition>,
}

/// A node's facts, with its files where those are at hand.
pub struct Node<'a> {
    pub facts: MemberFacts,
    /// One for each of its replicas, or none at all.
    pub partitions: Vec<&'a Partition>,
}

impl<'a> Node<'a> {
    /// A node of which only the facts are known.
    pub fn without_files(facts: MemberFacts) -> Self {
        Self {
            facts,
            partitions: Vec::new(),
        }
    }

    /// Checks a broker, and gathers its facts in the same pass.
    pub fn check(checker: &Checker, broker: &'a Broker) -> (Diagnosis, Self) {
        let (diagnosis, outliners) = checker.broker_observed(broker, outliner_for);
        let checked = broker.partitions.iter().zip(&diagnosis.partitions);
        let threads = &checker.reading.threads;
        let read = threads.map(
            checked.zip(outliners),
            |((partition, checked), outliner)| replica_of(partition, checked, outliner, checker),
        );
        let mut replicas = Vec::new();
        let mut partitions = Vec::new();
        for (partition, replica) in broker.partitions.iter().zip(read) {
            if let Some(replica) = replica {
                replicas.push(replica);
                partitions.push(partition);
            }
        }
        let mut facts = MemberFacts::new(broker, replicas, checker.selection);
        facts.starts = diagnosis.verdict(broker).starts;
        for (partition, replica) in partitions.iter().zip(&facts.replicas) {
            if partition.is_metadata_log() {
                facts.metadata_log = Some(metadata_log(broker, partition, replica));
            }
        }
        (diagnosis, Self { facts, partitions })
    }

    /// Adds the keys of each compacted log, for facts that will travel without their files.
    pub fn read_keys(&mut self, reading: &Reading) -> Vec<Error> {
        let copies = self.facts.replicas.iter_mut().zip(&self.partitions);
        let compacted = copies.filter(|(replica, _)| replica.is_compacted);
        let results = reading.threads.map(compacted, |(replica, partition)| {
            let keys = while_it_changes(partition, reading, |it| Keys::read(it, reading))?;
            replica.keys = Some(Box::new(keys));
            Ok(())
        });
        results.into_iter().filter_map(Result::err).collect()
    }
}

/// `None` for what the broker does not serve, and for what was not read whole. The check has
/// reported why.
fn replica_of(
    partition: &Partition,
    checked: &Checked,
    outliner: Outliner,
    checker: &Checker,
) -> Option<Replica> {
    let is_current = partition.name.as_ref().is_none_or(DirName::is_current);
    let is_served = partition.scope == Scope::Whole && is_current;
    let is_whole =
        checked.errors.is_empty() && checked.skipped_segments == 0 && !partition.is_incomplete;
    if !is_served || !is_whole {
        return None;
    }
    let mut replica = Replica::new(partition, outliner.finish(), checker.now, checker.reading);
    let last_intact = replica.outline.intact_end().map(|end| end - 1);
    for problem in &checked.problems {
        if let Some(lost) = problem.lost
            && problem.severity > Severity::Note
            && Some(lost.last) >= last_intact
        {
            replica.cut_at = Some(lost.first.min(replica.cut_at.unwrap_or(Offset::MAX)));
        }
    }
    Some(replica)
}

impl MemberFacts {
    /// The facts of a broker with these replicas, as if nothing stopped it from starting.
    fn new(broker: &Broker, replicas: Vec<Replica>, selection: &Selection) -> Self {
        let node = &broker.node;
        let state = if node.is_live() {
            NodeState::Running
        } else if broker.stopped_cleanly() {
            NodeState::StoppedCleanly
        } else {
            NodeState::Crashed
        };
        let mut present = BTreeSet::new();
        for dir in broker.whole.iter().flat_map(|whole| &whole.dirs) {
            if let Some(name) = dir.to_str().and_then(DirName::parse)
                && matches!(name.state, DirState::Current | DirState::Future)
                && selection.takes(Some(&name.partition))
            {
                present.insert(name.partition);
            }
        }
        let given = broker.partitions.iter().filter(|it| it.context().is_some());
        present.extend(given.filter_map(Partition::topic_partition).cloned());

        let view = node
            .cluster()
            .map(|cluster| View::of(cluster, broker, &present, selection));
        let mut unread = present;
        for name in replicas.iter().filter_map(|replica| replica.name.as_ref()) {
            unread.remove(name);
        }
        let metas = node.log_dirs.iter().filter_map(|dir| dir.meta.parsed());
        let first_dir = node.log_dirs.first().map(|dir| dir.path.to_string_lossy());
        Self {
            origin: String::new(),
            id: node.id(),
            cluster_id: node.cluster_id().map(String::from),
            dir: first_dir.unwrap_or_default().into_owned(),
            directory_ids: metas.filter_map(|meta| meta.directory_id).collect(),
            is_kraft: node.mode() == Some(Mode::Kraft),
            state,
            starts: true,
            has_whole_dirs: !broker.whole.is_empty() && broker.whole.len() == node.log_dirs.len(),
            has_config: node.own_config().is_some(),
            is_filtered: !selection.is_all(),
            view,
            voters: voters(broker),
            metadata_log: None,
            replicas,
            unread,
        }
    }

    /// A path of this node, as messages name it.
    pub fn named(&self, path: &str) -> PathBuf {
        format!("{}{path}", self.origin).into()
    }

    /// Leaves out the partitions that a selection does not take.
    pub fn narrow_to(&mut self, selection: &Selection) {
        if selection.is_all() {
            return;
        }
        self.is_filtered = true;
        self.replicas.retain(|it| selection.takes(it.name.as_ref()));
        self.unread.retain(|name| selection.takes(Some(name)));
        if let Some(view) = &mut self.view {
            view.placements.retain(|it| selection.takes(Some(&it.name)));
        }
        if !selection.takes(Some(&metadata_log_name())) {
            self.metadata_log = None;
        }
    }

    /// Whether it runs, or will when it is started.
    pub fn comes_up(&self) -> bool {
        self.state == NodeState::Running || self.starts
    }
}

impl View {
    fn of(
        cluster: &Cluster,
        broker: &Broker,
        present: &BTreeSet<TopicPartition>,
        selection: &Selection,
    ) -> Self {
        let own = broker.node.id();
        let is_broker = own.is_some_and(|own| cluster.brokers.contains_key(&own));
        let has_whole_dirs = !broker.whole.is_empty();
        let mut placements = Vec::new();
        for (topic_id, topic) in cluster.all_topics() {
            let mut name = TopicPartition {
                topic: topic.name.clone(),
                partition: 0,
            };
            for (number, assignment) in &topic.partitions {
                name.partition = *number;
                let is_assigned = own.is_some_and(|own| assignment.replicas.contains(&own));
                let is_wanted =
                    present.contains(&name) || (has_whole_dirs && (is_assigned || !is_broker));
                if !is_wanted || !selection.takes(Some(&name)) {
                    continue;
                }
                let mut directories = Vec::new();
                for node in &assignment.replicas {
                    directories.extend(assignment.directory_on(*node).map(|id| (*node, id)));
                }
                placements.push(Placement {
                    name: name.clone(),
                    topic_id,
                    leadership: Leadership {
                        leader: assignment.leader,
                        leader_epoch: assignment.leader_epoch,
                        replicas: assignment.replicas.clone(),
                        isr: assignment.isr.clone(),
                        elr: assignment.elr.clone(),
                        last_known_elr: assignment.last_known_elr.clone(),
                    },
                    directories,
                });
            }
        }
        let mut brokers = BTreeMap::new();
        let mut fenced = Vec::new();
        for (id, registration) in &cluster.brokers {
            brokers.insert(*id, registration.directories.clone());
            if registration.fenced {
                fenced.push(*id);
            }
        }
        let replayed = cluster.last_offset.map(|last| last + 1);
        Self {
            offset: replayed.max(cluster.snapshot_offset).unwrap_or_default(),
            brokers,
            fenced,
            placements,
        }
    }
}

/// The name of the metadata log as a partition.
pub fn metadata_log_name() -> TopicPartition {
    TopicPartition {
        topic: METADATA_TOPIC.into(),
        partition: 0,
    }
}

fn voters(broker: &Broker) -> BTreeMap<NodeId, Option<Uuid>> {
    let mut voters = BTreeMap::new();
    for id in broker.node.voters().unwrap_or_default() {
        voters.insert(id, None);
    }
    if let Some(metadata) = broker.node.metadata() {
        for voter in &metadata.cluster.voters {
            voters.insert(voter.node_id, Some(voter.directory_id));
        }
    }
    // Without a configuration, only this file lists the voters of a static quorum.
    let mut partitions = broker.partitions.iter();
    if voters.is_empty()
        && let Some(log) = partitions.find(|partition| partition.is_metadata_log())
    {
        let state = Found::read(&log.store, &log.dir.join(QUORUM_STATE), QuorumState::parse);
        for id in state.parsed().iter().flat_map(|state| &state.voters) {
            voters.insert(*id, None);
        }
    }
    voters
}

fn metadata_log(broker: &Broker, log: &Partition, replica: &Replica) -> MetadataLog {
    let mut end = LogEnd::EMPTY;
    let mut snapshot_end = Offset(0);
    for (_, file) in log.kraft_snapshots() {
        if let Some((offset, epoch)) = FileName::parse(&file.to_string_lossy()).snapshot_id() {
            end = end.max(LogEnd { epoch, offset });
            snapshot_end = snapshot_end.max(offset);
        }
    }
    if let Some(offset) = replica.cut_at.or(replica.outline.intact_end())
        && let Some(epoch) = replica.outline.epoch_at(offset - 1)
    {
        end = end.max(LogEnd { epoch, offset });
    }
    let log_dir = log.context();
    let is_beside = |other: &Partition| {
        !other.is_metadata_log() && other.context().map(|it| &it.path) == log_dir.map(|it| &it.path)
    };
    MetadataLog {
        end,
        snapshot_end,
        directory_id: log_dir.and_then(|dir| dir.meta.parsed()?.directory_id),
        is_beside_topics: broker.partitions.iter().any(is_beside),
    }
}
