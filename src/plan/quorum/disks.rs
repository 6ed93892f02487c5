//! Fills an image in from the partitions on the disks: topics, ids, replicas and epochs.

use std::collections::{BTreeMap, BTreeSet};

use md5::{Digest, Md5};

use super::facts::{Condition, NodeFacts, Replica};
use super::image::{ELR_VERSION, Image, METADATA_VERSION};
use super::outcome::{Note, Obstacle};
use super::snapshot::{level, level_for};
use crate::format::names;
use crate::internal_topics::view::metadata::Record;
use crate::internal_topics::view::quorum::Subject;
use crate::state::cluster::Assignment;
use crate::state::settings::min_in_sync;
use crate::types::{LeaderEpoch, NodeId, ProducerId, TopicPartition, Uuid};

/// Elections that wrote nothing to a partition may be lost, and clients remember their epochs.
const LOST_ELECTIONS: i32 = 100;
/// Producers that wrote nothing leave no trace, so the next id lies far above all that did.
const LOST_PRODUCER_IDS: i64 = 1_000_000_000;
/// No cluster gives out this many. A higher id comes from damage, and must not use up the rest.
const MOST_PRODUCER_IDS: i64 = 1 << 62;
/// A directory with an absurd partition number must not make us create all those below it.
const MOST_EMPTY_PARTITIONS: usize = 100_000;
/// The directory id which says that the broker has yet to choose a directory.
const UNASSIGNED: Uuid = Uuid(1u128.to_be_bytes());

/// Kafka's default retention, which is seven days.
const DEFAULT_RETENTION_MS: i64 = 7 * 24 * 60 * 60 * 1000;
/// Retention looks every five minutes by default. A segment may outlive it by this much.
const RETENTION_DELAY_MS: i64 = 60 * 60 * 1000;

/// A replica, and the node that has it.
type Held<'a> = (NodeId, &'a Replica);

/// The partitions of all the nodes that were given.
pub struct Disks<'a> {
    nodes: &'a [NodeFacts],
    gone: &'a [NodeId],
    /// By topic and partition number.
    topics: BTreeMap<&'a str, BTreeMap<i32, Vec<Held<'a>>>>,
}

impl<'a> Disks<'a> {
    /// The nodes' facts must be in full.
    pub fn of(nodes: &'a [NodeFacts], gone: &'a [NodeId]) -> Self {
        let mut topics: BTreeMap<_, BTreeMap<_, Vec<_>>> = BTreeMap::new();
        for node in nodes {
            for replica in &node.data.replicas {
                let partitions = topics.entry(replica.name.topic.as_str()).or_default();
                let held = partitions.entry(replica.name.partition).or_default();
                held.push((node.id, replica));
            }
        }
        Self {
            nodes,
            gone,
            topics,
        }
    }

    /// The replicas of a partition of the topic with this id. One that lost its id counts too.
    fn holders(&self, topic: &str, id: Uuid, number: i32) -> Vec<Held<'a>> {
        let held = self.topics.get(topic).and_then(|it| it.get(&number));
        let mut holders = held.cloned().unwrap_or_default();
        holders.retain(|(_, replica)| replica.topic_id.is_none_or(|its| its == id));
        holders.dedup_by_key(|(node, _)| *node);
        holders
    }

    fn highest_producer_id(&self) -> Option<ProducerId> {
        let ids = self.nodes.iter().map(|node| node.data.highest_producer_id);
        ids.flatten().filter(|id| id.0 < MOST_PRODUCER_IDS).max()
    }

    /// Whether the disks show something that happened after the last record of the image.
    pub fn are_ahead_of(&self, image: &Image) -> bool {
        let cluster = &image.cluster;
        for node in self.nodes {
            for replica in &node.data.replicas {
                let Some(id) = replica.topic_id.filter(|id| !image.deleted.contains(id)) else {
                    continue;
                };
                let number = replica.name.partition;
                if !cluster.assigns(id, number, Some(node.id)) {
                    return true;
                }
                if replica.latest_epoch > cluster.topics[&id].partitions[&number].leader_epoch {
                    return true;
                }
            }
        }
        self.highest_producer_id() >= Some(cluster.next_producer_id)
    }

    /// Adds the topics and partitions that the image lacks, with no replicas yet.
    pub fn add_topics(
        &self,
        image: &mut Image,
        may_add_empty: bool,
        notes: &mut Vec<Note>,
    ) -> Result<(), Obstacle> {
        let mut unknown = Vec::new();
        let mut compacted = Vec::new();
        let mut other_ids = Vec::new();
        for (name, partitions) in &self.topics {
            let replicas: Vec<Held> = partitions.values().flatten().copied().collect();
            let Some(id) = self.choose_id(name, &replicas, image) else {
                continue;
            };
            if image.cluster.topic_ids.get(*name) != Some(&id) {
                add_topic(image, name, id);
                let is_compacted = replicas.iter().any(|(_, replica)| replica.is_compacted);
                keep_all_records(image, name, is_compacted);
                if !is_internal(name) {
                    unknown.push(name.to_string());
                }
                if !is_internal(name) && is_compacted {
                    compacted.push(name.to_string());
                }
            }
            let topic = image.cluster.topics.get_mut(&id).expect("it was added");
            for (node, replica) in replicas {
                if replica.topic_id.is_none_or(|its| its == id) {
                    topic.partitions.entry(replica.name.partition).or_default();
                } else {
                    other_ids.push((node, replica.name.clone()));
                }
            }
        }
        fill_numbers(image, may_add_empty)?;
        if !unknown.is_empty() {
            notes.push(Note::SettingsUnknown(unknown));
            if self.topics.contains_key(names::REMOTE_TOPIC) {
                notes.push(Note::TieringUnknown);
            }
        }
        if !compacted.is_empty() {
            notes.push(Note::CleaningStopped(compacted));
        }
        if !other_ids.is_empty() {
            notes.push(Note::OtherTopicId(other_ids));
        }
        Ok(())
    }

    /// A lost record may have made a retention longer. Where a topic has records that the known
    /// retention would have deleted long ago, it gets none, or the next start would delete them.
    pub fn doubt_retention(&self, image: &mut Image, notes: &mut Vec<Note>) {
        let cluster = &mut image.cluster;
        let of_brokers = cluster.broker_settings.get("");
        let default = of_brokers.and_then(|settings| settings.get("log.retention.ms"));
        let mut doubted = Vec::new();
        for (name, partitions) in &self.topics {
            if !cluster.topic_ids.contains_key(*name) {
                continue;
            }
            let settings = cluster.topic_settings.entry(name.to_string()).or_default();
            let policy = settings.get("cleanup.policy");
            let stated = settings.get("retention.ms").or(default);
            let retention = stated.and_then(|ms| ms.parse().ok());
            let retention = retention.unwrap_or(DEFAULT_RETENTION_MS);
            if retention < 0 || policy.is_some_and(|policy| !policy.contains("delete")) {
                continue;
            }
            let expired = image.time - retention - RETENTION_DELAY_MS;
            let mut replicas = partitions.values().flatten();
            if replicas.any(|(_, replica)| replica.oldest.is_some_and(|time| time < expired)) {
                settings.insert("retention.ms".into(), "-1".into());
                doubted.push(name.to_string());
            }
        }
        if !doubted.is_empty() {
            notes.push(Note::RetentionDoubted(doubted));
        }
    }

    /// The id of the topic that these directories belong to. `None` if it was deleted.
    fn choose_id(&self, name: &str, replicas: &[Held], image: &Image) -> Option<Uuid> {
        let mut counts = BTreeMap::<Uuid, usize>::new();
        for (_, replica) in replicas {
            let Some(id) = replica.topic_id else {
                continue;
            };
            let owner = image.cluster.topics.get(&id);
            if !image.deleted.contains(&id) && owner.is_none_or(|topic| topic.name == name) {
                *counts.entry(id).or_default() += 1;
            }
        }
        let logged = image.cluster.topic_ids.get(name).copied();
        if logged.is_some_and(|id| counts.is_empty() || counts.contains_key(&id)) {
            return logged;
        }
        // A broker that was away keeps the directories of an older topic of the same name.
        if let Some((id, _)) = counts.into_iter().max_by_key(|(_, count)| *count) {
            return Some(id);
        }
        if replicas.iter().any(|(_, it)| it.topic_id.is_some()) {
            return None;
        }
        // No directory has an id. This one is new, and the same in every run.
        let mut id: [u8; 16] = Md5::digest(format!("{}/{name}", self.nodes[0].cluster_id)).into();
        // Kafka's tools would take an id that starts with a hyphen for a flag.
        id[0] &= 0x7f;
        Some(Uuid(id))
    }

    /// The nodes with an empty metadata log, which may have been formatted anew.
    fn is_new(&self, id: NodeId) -> bool {
        let mut nodes = self.nodes.iter();
        nodes.any(|node| node.id == id && node.log.condition == Condition::Empty)
    }

    /// Those of `nodes` that are new, and lack a partition which others have.
    fn new_and_empty(&self, mut nodes: Vec<NodeId>, holders: &[Held]) -> Vec<NodeId> {
        if holders.is_empty() {
            return Vec::new();
        }
        nodes.retain(|id| self.is_new(*id) && holders.iter().all(|(node, _)| node != id));
        nodes
    }

    /// Whether a partition names a node that is gone, or could get a leader that does not have it.
    fn is_unsafe(&self, assignment: &Assignment, holders: &[Held]) -> bool {
        assignment.replicas.iter().any(|id| self.gone.contains(id))
            || !self
                .new_and_empty(candidates(assignment), holders)
                .is_empty()
    }

    /// Whether [`Self::reassign`] has anything to do for an image that has lost no record.
    pub fn need_reassigning(&self, image: &Image) -> bool {
        for (id, topic) in &image.cluster.topics {
            for (number, assignment) in &topic.partitions {
                if self.is_unsafe(assignment, &self.holders(&topic.name, *id, *number)) {
                    return true;
                }
            }
        }
        false
    }

    /// Lets only the most complete replicas lead. Where records of the log are lost, that goes for
    /// every partition, and otherwise for those that are unsafe.
    pub fn reassign(&self, image: &mut Image, has_lost_records: bool, notes: &mut Vec<Note>) {
        let has_elr = image.cluster.features.contains_key(ELR_VERSION);
        let brokers = self.brokers(image);
        let mut new_nodes = BTreeSet::new();
        let mut fewer_replicas = 0;
        let mut out_of_sync = Vec::new();
        let mut emptied = Vec::new();
        let mut turn = 0;
        for (id, topic) in &mut image.cluster.topics {
            for (number, old) in &mut topic.partitions {
                let holders = self.holders(&topic.name, *id, *number);
                if !has_lost_records && !self.is_unsafe(old, &holders) {
                    continue;
                }
                let name = TopicPartition {
                    topic: topic.name.clone(),
                    partition: *number,
                };
                let in_sync = candidates(old);
                if holders.is_empty() {
                    emptied.push(name);
                } else if !has_lost_records && holders.iter().all(|(it, _)| !in_sync.contains(it)) {
                    out_of_sync.push(name);
                }
                new_nodes.extend(self.new_and_empty(old.replicas.clone(), &holders));
                if old.replicas.iter().any(|node| self.gone.contains(node)) {
                    fewer_replicas += 1;
                }

                let replicas = self.replicas(old, &holders, &brokers, turn);
                let elections = if has_lost_records { LOST_ELECTIONS } else { 1 };
                *old = self.assignment(old, replicas, &holders, elections);
                // With the ELR on, brokers that crashed leave the ISR, and Kafka then elects the
                // last leader. Without it, the first broker in the ISR that comes up is elected.
                if has_elr {
                    old.leader = old.isr.first().copied();
                }
                turn += 1;
            }
        }
        if !new_nodes.is_empty() {
            notes.push(Note::NewNodes(new_nodes.into_iter().collect()));
        }
        if fewer_replicas > 0 {
            notes.push(Note::FewerReplicas {
                partitions: fewer_replicas,
                below_min_in_sync: below_min_in_sync(image),
            });
        }
        if !out_of_sync.is_empty() {
            notes.push(Note::OutOfSync(out_of_sync));
        }
        if !emptied.is_empty() {
            notes.push(Note::Emptied(emptied));
        }
    }

    /// The nodes that can take a partition of which nothing is left. There is at least one.
    fn brokers(&self, image: &Image) -> Vec<NodeId> {
        let known = image.brokers();
        let mut brokers = Vec::new();
        for node in self.nodes {
            let is_broker = node.own_config().is_some_and(|config| config.is_broker);
            if is_broker || node.has_partitions || known.contains(&node.id) {
                brokers.push(node.id);
            }
        }
        if brokers.is_empty() {
            brokers.push(self.nodes[0].id);
        }
        brokers
    }

    /// A node that has a directory must be a replica, or its broker would set that aside.
    /// `turn` counts the partitions, so that the brokers take turns at being the preferred leader.
    fn replicas(
        &self,
        old: &Assignment,
        holders: &[Held],
        brokers: &[NodeId],
        turn: usize,
    ) -> Vec<NodeId> {
        let mut replicas = old.replicas.clone();
        replicas.retain(|node| !self.gone.contains(node));
        for (node, _) in holders {
            if !replicas.contains(node) {
                replicas.push(*node);
            }
        }
        if replicas.is_empty() {
            replicas.push(brokers[turn % brokers.len()]);
        }
        if old.replicas.is_empty() {
            let first = turn % replicas.len();
            replicas.rotate_left(first);
        }
        replicas
    }

    /// A partition without a leader, in which the replicas with the longest log are in sync.
    fn assignment(
        &self,
        old: &Assignment,
        replicas: Vec<NodeId>,
        holders: &[Held],
        elections: i32,
    ) -> Assignment {
        let best = holders.iter().map(|(_, replica)| replica.end).max();
        let mut latest_epoch = old.leader_epoch;
        let mut isr = Vec::new();
        let mut directories = Vec::new();
        for node in &replicas {
            let held = holders.iter().find(|(holder, _)| holder == node);
            let replica = held.map(|(_, replica)| *replica);
            if replica.map(|replica| replica.end) == best {
                isr.push(*node);
            }
            if let Some(replica) = replica {
                latest_epoch = latest_epoch.max(replica.latest_epoch);
            }
            let directory = replica.and_then(|replica| replica.directory);
            directories.push(directory.unwrap_or_else(|| self.only_directory(*node)));
        }
        assert!(!isr.is_empty(), "a partition without an ISR never comes up");
        Assignment {
            leader_epoch: LeaderEpoch(latest_epoch.0.saturating_add(elections)),
            partition_epoch: old.partition_epoch.saturating_add(elections),
            replicas,
            isr,
            directories,
            ..Assignment::default()
        }
    }

    fn only_directory(&self, id: NodeId) -> Uuid {
        for node in self.nodes {
            if node.id == id && node.log_dirs.len() == 1 {
                return node.home_id().unwrap_or(UNASSIGNED);
            }
        }
        UNASSIGNED
    }

    /// Makes sure that no producer id is given out twice.
    pub fn raise_producer_ids(&self, image: &mut Image) {
        let next = &mut image.cluster.next_producer_id;
        let highest = self.highest_producer_id().unwrap_or_default().max(*next);
        *next = ProducerId(highest.0.saturating_add(LOST_PRODUCER_IDS));
    }

    /// Raises the features to the lowest levels that the disks prove. A level that is too high
    /// would stop every node, and one that is too low can be raised while the cluster runs.
    pub fn raise_features(&self, image: &mut Image, is_dynamic: bool, notes: &mut Vec<Note>) {
        let logged = image.level();
        let is_assumed = logged.is_none() || image.uses_bootstrap;
        let mut lowest = logged.unwrap_or(level::OLDEST).max(level::OLDEST);
        for subject in image.kept.keys() {
            lowest = lowest.max(level_for(subject));
        }
        if is_dynamic {
            lowest = lowest.max(level::DYNAMIC_QUORUM);
        }
        for node in self.nodes {
            if is_assumed && node.home_id().is_some() {
                lowest = lowest.max(level::DIRECTORIES);
            }
            for (name, level) in &node.data.features {
                // Kafka 3 could write the new consumer groups' records, and has no such feature.
                let may_be_kafka_3 = logged.is_some_and(|it| it <= level::DYNAMIC_QUORUM);
                if name == "group.version" && may_be_kafka_3 {
                    continue;
                }
                let known = image.cluster.features.entry(name.clone()).or_default();
                if i64::from(*level) > *known {
                    *known = i64::from(*level);
                    lowest = lowest.max(level::KAFKA_4);
                }
            }
        }
        let features = &mut image.cluster.features;
        features.insert(METADATA_VERSION.into(), lowest);
        if is_assumed || logged != Some(lowest) {
            notes.push(Note::LevelAssumed(lowest));
        }
        let is_credential = |subject: &Subject| matches!(subject, Subject::Credential(..));
        if image.uses_bootstrap && image.kept.keys().any(is_credential) {
            notes.push(Note::FirstCredentials);
        }
    }
}

/// The replicas that Kafka may elect without an unclean election.
fn candidates(assignment: &Assignment) -> Vec<NodeId> {
    let Assignment { isr, elr, .. } = assignment;
    [&isr[..], elr, &assignment.last_known_elr].concat()
}

/// The topics whose `min.insync.replicas` is more than they have, each with its fewest replicas.
fn below_min_in_sync(image: &Image) -> Vec<(String, usize)> {
    let cluster = &image.cluster;
    let mut topics = Vec::new();
    for topic in cluster.topics.values() {
        let wanted = min_in_sync(&topic.name, cluster);
        let fewest = topic.partitions.values().map(|it| it.replicas.len()).min();
        if let (Some(wanted), Some(fewest)) = (wanted, fewest)
            && wanted > fewest
        {
            topics.push((topic.name.clone(), fewest));
        }
    }
    topics.sort();
    topics
}

fn is_internal(topic: &str) -> bool {
    let internal = [
        names::OFFSETS_TOPIC,
        names::TRANSACTION_TOPIC,
        names::SHARE_TOPIC,
        names::REMOTE_TOPIC,
    ];
    internal.contains(&topic)
}

fn add_topic(image: &mut Image, name: &str, id: Uuid) {
    if let Some(older) = image.cluster.topic_ids.get(name) {
        image.remove_topic(*older);
    }
    let name = name.into();
    image.cluster.apply(Record::Topic { name, id }, image.time);
}

/// Gives a topic whose creation is lost the settings under which no record is deleted.
/// A setting that was changed later, and survives, stays as it is.
fn keep_all_records(image: &mut Image, topic: &str, is_compacted: bool) {
    let never = i64::MAX.to_string();
    let mut wanted = vec![("retention.ms", "-1"), ("retention.bytes", "-1")];
    if [names::OFFSETS_TOPIC, names::TRANSACTION_TOPIC].contains(&topic) {
        wanted = vec![("cleanup.policy", "compact")];
    } else if is_compacted {
        wanted.push(("cleanup.policy", "compact"));
        wanted.push(("min.compaction.lag.ms", &never));
        wanted.push(("max.compaction.lag.ms", &never));
    } else {
        wanted.push(("cleanup.policy", "delete"));
    }
    let all = &mut image.cluster.topic_settings;
    let settings = all.entry(topic.into()).or_default();
    for (key, value) in wanted {
        settings.entry(key.into()).or_insert_with(|| value.into());
    }
}

/// A topic's partitions are numbered from 0 without a gap, and it has at least one.
fn fill_numbers(image: &mut Image, may_add_empty: bool) -> Result<(), Obstacle> {
    let mut added = 0;
    for topic in image.cluster.topics.values_mut() {
        let last = topic.partitions.keys().next_back().copied().unwrap_or(0);
        let is_on_no_disk = topic.partitions.is_empty();
        for number in 0..=last {
            if topic.partitions.contains_key(&number) {
                continue;
            }
            added += 1;
            if !(may_add_empty || is_on_no_disk) || added > MOST_EMPTY_PARTITIONS {
                return Err(Obstacle::PartitionNotGiven(TopicPartition {
                    topic: topic.name.clone(),
                    partition: number,
                }));
            }
            topic.partitions.insert(number, Assignment::default());
        }
    }
    Ok(())
}
