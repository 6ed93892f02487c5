//! Bringing partitions back, at their old offsets, into the topics that a cluster now has under
//! their names.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::Plan;
use super::advice::Advice;
use super::checkpoints::deleted_up_to;
use super::execution::Execution;
use super::rewrite::LogChange;
use super::salvage;
use super::salvage::copy::{Adoption, Options};
use super::salvage::markers::OpenAtEnd;
use super::salvage::new_log::NewLog;
use super::step::{Action, Step};
use crate::disk::Ownership;
use crate::error::{Error, Result};
use crate::facts::Checker;
use crate::format::names::FileKind;
use crate::internal_topics::InternalTopic;
use crate::log::Reading;
use crate::log::discover::{Selection, discover_log_dirs};
use crate::log::partition::{Partition, Scope, SettingsSource};
use crate::problem::Kind;
use crate::rules::gaps::Compaction;
use crate::rules::indexing::DEFAULT_INTERVAL_BYTES;
use crate::rules::retention::{Candidate, DEFAULT_RETENTION_MS, Retention, segment_time};
use crate::rules::settings::TopicSettings;
use crate::state::cluster::{Assignment, Cluster};
use crate::state::setup::Setup;
use crate::state::{Broker, Brokers};
use crate::store::parent_of;
use crate::types::{NodeId, Offset, Timestamp, TopicPartition, Uuid};

/// The partitions of one topic among the sources, by their numbers.
type Sources = BTreeMap<i32, Partition>;

/// Whether retention would delete restored records as soon as the broker starts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Expiry {
    No,
    /// The broker's setting is unknown, and Kafka's default would.
    ByDefault,
    Certain,
}

/// The broker of these log directories, with the others that its configuration names.
pub fn target(log_dirs: &[PathBuf], setup: &Setup, reading: &Reading) -> Result<Broker> {
    let identity = |dir: &Path| reading.store.stat(dir).ok().map(|stat| stat.identity);
    let mut dirs = log_dirs.to_vec();
    for dir in setup.configs.iter().flat_map(|config| config.data_dirs()) {
        let is_given = log_dirs.iter().any(|it| identity(it) == identity(&dir));
        if identity(&dir).is_some() && !is_given {
            dirs.push(dir);
        }
    }
    let found = discover_log_dirs(&dirs, &Selection::default(), reading);
    let mut found = Brokers::group(found, true, setup, reading);
    if let Some(error) = found.errors.pop() {
        return Err(error);
    }
    let no_log_dir = "This is no log directory with an intact meta.properties.";
    let Some(broker) = found.all.pop() else {
        return Err(Error::refused(&log_dirs[0], no_log_dir));
    };
    let first = &broker.node.log_dirs[0];
    for log_dir in &broker.node.log_dirs {
        let Some(meta) = log_dir.meta.parsed() else {
            return Err(Error::refused(&log_dir.path, no_log_dir));
        };
        if first.meta.parsed().map(|it| it.node_id) != Some(meta.node_id) {
            let reason = "This is another node's log directory. Restore into one node at a time.";
            return Err(Error::refused(&log_dir.path, reason));
        }
        if let Some(error) = log_dir.unusable_checkpoints().next() {
            return Err(error);
        }
    }
    Ok(broker)
}

/// Verifies the partitions in these directories, and adds what is wrong with them to the plan.
pub fn verify(
    mut target: Broker,
    dirs: &BTreeSet<PathBuf>,
    now: Timestamp,
    plan: &mut Plan,
    reading: &Reading,
) {
    target
        .partitions
        .retain(|partition| dirs.contains(&partition.dir));
    let selection = Selection::default();
    for checked in Checker::new(reading, now, &selection)
        .broker(&target)
        .partitions
    {
        let alarms = checked
            .alarms()
            .filter(|it| it.kind != Kind::RepairUnfinished);
        plan.by_hand.extend(alarms.cloned());
        plan.errors.extend(checked.errors);
    }
}

/// Plans a restore into one broker.
pub struct Restorer<'a> {
    target: &'a Broker,
    cluster: &'a Cluster,
    /// It gets the partitions that have no place yet.
    log_dir: &'a Path,
    /// The target's directories of each partition.
    present: HashMap<&'a TopicPartition, Vec<&'a Partition>>,
    /// It knows which partitions an earlier run with this undo directory has restored already.
    execution: &'a Execution,
    now: Timestamp,
    reading: &'a Reading,
}

impl<'a> Restorer<'a> {
    /// Fails if the target's metadata cannot be read.
    pub fn new(
        target: &'a Broker,
        log_dir: &'a Path,
        execution: &'a Execution,
        now: Timestamp,
        reading: &'a Reading,
    ) -> Result<Self> {
        let Some(cluster) = target.node.cluster() else {
            let reason = "No intact metadata log was found, so the topics' ids are unknown. Give \
                --config if it lies on another disk, or --zookeeper-data for a ZooKeeper broker.";
            return Err(Error::refused(log_dir, reason));
        };
        let mut present = HashMap::<_, Vec<_>>::new();
        for partition in &target.partitions {
            if let Some(name) = partition.topic_partition() {
                present.entry(name).or_default().push(partition);
            }
        }
        Ok(Self {
            target,
            cluster,
            log_dir,
            present,
            execution,
            now,
            reading,
        })
    }

    /// A step for each partition of the sources that has a place here, and advice for the others.
    pub fn plan(&self, sources: &Brokers) -> Result<Plan> {
        let topics = by_topic(sources)?;
        if topics.is_empty() {
            return Err(Error::Worded(
                "The sources hold only Kafka's internal topics, which belong to the old cluster \
                 and are never restored."
                    .into(),
            ));
        }
        let mut plan = Plan::default();
        for (topic, partitions) in topics {
            match self.cluster.topic_ids.get(&topic) {
                Some(id) => self.topic(topic, *id, partitions, &mut plan)?,
                None => plan
                    .advice
                    .push(self.old_topic(topic, &partitions, sources)),
            }
        }
        Ok(plan)
    }

    /// What the topic was like, by the sources' metadata or by this cluster's memory of its
    /// deletion.
    fn old_topic(&self, topic: String, partitions: &Sources, sources: &Brokers) -> Advice {
        let id = partitions
            .values()
            .find_map(|it| it.topic_id().parsed().copied());
        for broker in sources.all.iter().chain([self.target]) {
            let node = &broker.node;
            let mut known = None;
            if let (Some(cluster), Some(id)) = (node.cluster(), id)
                && let Some(old) = cluster.topics.get(&id)
            {
                let settings = cluster.topic_settings.get(&topic).cloned();
                known = Some((old, settings.unwrap_or_default()));
            } else if let Some((_, old)) = node.deleted_topics().find(|(old, _)| Some(**old) == id)
            {
                known = Some((&old.topic, old.settings.clone()));
            }
            if let Some((old, settings)) = known {
                return Advice::CreateTopic {
                    topic,
                    partitions: old.partitions.len(),
                    replicas: Some(old.replication_factor()),
                    node: self.target.node.id(),
                    settings: Some(settings),
                    is_compacted: false,
                };
            }
        }
        let is_compacted = |it: &Partition| it.compaction(self.reading) == Compaction::Compacted;
        Advice::CreateTopic {
            topic,
            partitions: partitions
                .keys()
                .max()
                .map_or(1, |highest| *highest as usize + 1),
            replicas: None,
            node: self.target.node.id(),
            settings: None,
            is_compacted: partitions.values().any(is_compacted),
        }
    }

    fn topic(&self, topic: String, id: Uuid, partitions: Sources, plan: &mut Plan) -> Result<()> {
        let own = self.target.node.id();
        let steps_before = plan.steps.len();
        let mut others = BTreeSet::<NodeId>::new();
        let mut expiry = Expiry::No;
        let replicate = self.old_replicas(&topic, &partitions);
        for (partition, source) in partitions {
            let topic = topic.clone();
            let name = TopicPartition { topic, partition };
            let assignment = match self.cluster.assignment(&name) {
                Some(it) if own.is_some_and(|own| it.replicas.contains(&own)) => it,
                other => {
                    let replicas = other.map(|it| it.replicas.clone()).unwrap_or_default();
                    plan.advice.push(Advice::NotAssigned { name, replicas });
                    continue;
                }
            };
            let dir = self.place_of(&name, assignment)?;
            if self.execution.has_filled(&dir) {
                continue;
            }
            self.check_empty(&name, &dir)?;
            others.extend(assignment.replicas.iter().filter(|it| Some(**it) != own));
            let (change, expires) = self.change(source, id, assignment, &dir)?;
            expiry = expiry.max(expires);
            let action = Action::Restore {
                change: Box::new(change),
                expires: expires == Expiry::Certain,
            };
            let mut step = Step::new(action, &dir, None);
            step.partition = Some(name);
            plan.steps.push(step);
        }
        if expiry != Expiry::No {
            plan.advice.push(Advice::Expires {
                topic: topic.clone(),
                is_certain: expiry == Expiry::Certain,
            });
        }
        if !others.is_empty() {
            plan.advice.push(Advice::OtherReplicas {
                topic: topic.clone(),
                replicas: others.into_iter().collect(),
            });
        }
        if plan.steps.len() > steps_before {
            plan.advice.extend(replicate);
            plan.advice.push(Advice::GroupOffsets { topic });
        }
        Ok(())
    }

    /// The partition's directory. A second one on another disk would keep the broker from starting.
    fn place_of(&self, name: &TopicPartition, assignment: &Assignment) -> Result<PathBuf> {
        if let Some(present) = self.present.get(name).and_then(|all| all.first()) {
            return Ok(present.dir.clone());
        }
        let node = &self.target.node;
        let anywhere = self.log_dir.join(name.to_string());
        let Some(disk) = node.id().and_then(|id| assignment.directory_on(id)) else {
            return Ok(anywhere);
        };
        let registration = node.id().and_then(|id| self.cluster.brokers.get(&id));
        let registered = registration.map_or(&[][..], |it| &it.directories);
        let mut has_new_disk = false;
        for log_dir in &node.log_dirs {
            let id = log_dir.meta.parsed().and_then(|meta| meta.directory_id);
            if id == Some(disk) {
                return Ok(log_dir.path.join(name.to_string()));
            }
            has_new_disk |= id.is_none_or(|id| !registered.contains(&id));
        }
        // The partition's disk has failed, or has been replaced.
        if node.own_config().is_some() || has_new_disk || !registered.contains(&disk) {
            return Ok(anywhere);
        }
        let reason = format!(
            "The broker keeps {name} in another log directory, with the directory.id {disk}. Give \
             --into for each of its log directories, or give --config."
        );
        Err(Error::refused(self.log_dir, reason))
    }

    /// How to give a topic with one replica the replicas that it had before it was deleted.
    fn old_replicas(&self, topic: &str, sources: &Sources) -> Option<Advice> {
        let id = sources
            .values()
            .find_map(|it| it.topic_id().parsed().copied())?;
        let mut deleted = self.target.node.deleted_topics();
        let (_, old) = deleted.find(|(old, _)| **old == id)?;
        let mut moves = Vec::new();
        for (partition, before) in &old.topic.partitions {
            let name = TopicPartition {
                topic: topic.into(),
                partition: *partition,
            };
            let now = self.cluster.assignment(&name);
            if before.replicas.len() > 1 && now.is_some_and(|it| it.replicas.len() == 1) {
                moves.push((name, before.replicas.clone()));
            }
        }
        if moves.is_empty() {
            return None;
        }
        Some(Advice::Replicate { moves })
    }

    fn change(
        &self,
        source: Partition,
        topic_id: Uuid,
        assignment: &Assignment,
        dir: &Path,
    ) -> Result<(LogChange, Expiry)> {
        let node = &self.target.node;
        // The settings are those of the new topic, which has the source's name.
        let settings = node.settings_of(&source.in_log_dir(node.log_dirs.first().cloned()));
        let owner = match Ownership::within(dir) {
            Err(error) if error.is_not_found() => Ownership::within(&parent_of(dir))?,
            owner => owner?,
        };
        let options = Options {
            interval_bytes: settings
                .index_interval_bytes
                .unwrap_or(DEFAULT_INTERVAL_BYTES),
            adoption: Some(Adoption {
                topic_id,
                leader_epoch: assignment.leader_epoch,
                owner,
            }),
            ..Options::default()
        };
        // A directory that was set aside has no line in any checkpoint.
        let deleted_before = match source.context() {
            Some(_) => None,
            None => deleted_up_to(&source),
        };
        let start = source.log_start().max(deleted_before.unwrap_or_default());
        let mut log = salvage::new_log(source, Vec::new(), OpenAtEnd::End, self.reading)?;
        log.start = start;
        let expiry = self.expiry(&log, &settings)?;
        let change = LogChange {
            dir: dir.into(),
            node: node.id(),
            log,
            options,
        };
        Ok((change, expiry))
    }

    /// The old records need their own offsets, so the new partition must never have given any out.
    fn check_empty(&self, name: &TopicPartition, dir: &Path) -> Result<()> {
        for present in self.present.get(name).into_iter().flatten() {
            let has_bytes = |number| present.store.len_of(&present.path(number, FileKind::Log)) > 0;
            if present.selected().any(has_bytes) || present.log_start() > Offset(0) {
                let reason = "This partition has or had records, which would be lost. Restore into \
                    a topic that is new and empty.";
                return Err(Error::refused(&present.dir, reason));
            }
            if present.dir != dir {
                let reason =
                    "The broker has this partition in two log directories. Run `kdump verify`.";
                return Err(Error::refused(&present.dir, reason));
            }
        }
        Ok(())
    }

    fn expiry(&self, log: &NewLog, settings: &TopicSettings) -> Result<Expiry> {
        let mut candidates = Vec::new();
        for (number, segment) in log.segments.iter().enumerate() {
            let mut modified = self.now;
            if let Some(run) = segment.runs.iter().rfind(|run| run.made.is_none()) {
                modified = self
                    .reading
                    .store
                    .stat(&log.file(run.origin))?
                    .modified_at();
            }
            let largest = segment.runs.iter().map(|run| run.largest_time).max();
            candidates.push(Candidate {
                bytes: segment.bytes,
                end: log
                    .segments
                    .get(number + 1)
                    .map_or(log.end(), |next| next.base),
                time: segment_time(largest.unwrap_or(Timestamp::NONE), modified),
            });
        }
        let deletes = |retention: Retention| {
            !retention
                .expired(&candidates, Offset::MIN, log.end(), self.now)
                .is_empty()
        };
        if settings.retention().is_some_and(deletes) {
            return Ok(Expiry::Certain);
        }
        let may_delete = settings.policy.is_none_or(|policy| policy.deletes);
        let default = Retention {
            ms: Some(DEFAULT_RETENTION_MS),
            bytes: None,
        };
        if may_delete && settings.retention_ms.is_none() && deletes(default) {
            return Ok(Expiry::ByDefault);
        }
        Ok(Expiry::No)
    }
}

fn by_topic(sources: &Brokers) -> Result<BTreeMap<String, Sources>> {
    let mut topics = BTreeMap::<String, Sources>::new();
    for source in sources.all.iter().flat_map(|broker| &broker.partitions) {
        let (Some(name), Scope::Whole) = (source.topic_partition(), source.scope) else {
            let reason = "restore takes whole partitions, in directories named like orders-0.";
            return Err(Error::refused(&source.label(), reason));
        };
        // The coordinators' records and the metadata are about the old cluster, and would harm the
        // new.
        if InternalTopic::named(&name.topic).is_some() {
            continue;
        }
        let partitions = topics.entry(name.topic.clone()).or_default();
        if let Some(other) = partitions.insert(name.partition, source.clone()) {
            let other = other.dir.display();
            let reason =
                format!("{other} is a copy of {name} too. Name only the one that you want.");
            return Err(Error::refused(&source.dir, reason));
        }
    }
    Ok(topics)
}
