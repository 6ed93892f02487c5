//! The facts of one node, and the order in which they are gathered.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::assignments::{self, AbsentPartition};
use super::config::ConfigFacts;
use super::log_dirs::{LogDirFacts, LogDirReader};
use super::metadata::MetadataFacts;
use super::owners::User;
use super::partition::PartitionFacts;
use super::{Checker, Observer, coordinators, failures, release, remote};
use crate::error::Error;
use crate::format::meta::Mode;
use crate::format::names;
use crate::log::partition::{Partition, Scope};
use crate::rules::release::Release;
use crate::state::{Broker, ExpectedClusterId};
use crate::store::Store;
use crate::types::NodeId;

/// All that a verdict on one node rests on.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct NodeFacts {
    pub id: Option<NodeId>,
    pub mode: Option<Mode>,
    /// Whether a running broker holds one of its log directories.
    pub is_live: bool,
    /// Whether it lies in an archive that breaks off, so that it may have had more files.
    pub is_cut_off: bool,
    /// The voters of the KRaft quorum, if the metadata log or the configuration lists them.
    pub voters: Option<Vec<NodeId>>,
    /// The cluster that the directories are expected to belong to.
    pub expected_cluster_id: Option<ExpectedClusterId>,
    pub config: Option<ConfigFacts>,
    pub metadata: Option<MetadataFacts>,
    /// Whether the configured home of the metadata log has one. `None` if that home is not there.
    pub has_metadata_log: Option<bool>,
    /// `vm.max_map_count` of this machine, if the log directories are on it.
    pub max_map_count: Option<u64>,
    pub log_dirs: Vec<LogDirFacts>,
    pub absent: Vec<AbsentPartition>,
    /// One for each of the broker's partitions, in their order.
    pub partitions: Vec<PartitionFacts>,
    /// What was read outside the partitions.
    pub bytes: u64,
    /// What could not be read outside the partitions.
    #[serde(with = "failures")]
    pub errors: Vec<Error>,
}

impl NodeFacts {
    /// Whether no other node has the metadata log, so that this one cannot fetch what it lacks.
    pub fn is_only_voter(&self) -> bool {
        match (&self.voters, self.id) {
            (Some(voters), Some(own)) => *voters == [own],
            _ => false,
        }
    }

    /// Whether it is known to run under KRaft.
    pub fn is_kraft(&self) -> bool {
        self.mode == Some(Mode::Kraft)
    }
}

impl Checker<'_> {
    /// The release that will start next, as far as it is known.
    pub fn release(&self, broker: &Broker) -> Release {
        release::of(&broker.node, &self.reading.store)
    }

    /// Reads a node's disks, and plays the load of `release` over them. Each partition is shown to
    /// an observer from `observe`, and the observers come back in the order of the partitions.
    pub fn gather<O: Observer>(
        &self,
        broker: &Broker,
        release: Release,
        observe: impl Fn(&Partition) -> O + Sync,
    ) -> (NodeFacts, Vec<O>) {
        let node = &broker.node;
        let store = &self.reading.store;
        let mut facts = NodeFacts {
            id: node.id(),
            mode: node.mode(),
            is_live: node.is_live(),
            is_cut_off: node
                .log_dirs
                .iter()
                .any(|dir| store.is_incomplete(&dir.path)),
            voters: node.voters(),
            expected_cluster_id: self.expected_cluster_id(broker),
            metadata: node.metadata().map(MetadataFacts::of),
            absent: assignments::absent(broker, self.selection),
            ..NodeFacts::default()
        };
        if let Some(config) = node.own_config()
            && !node.log_dirs.is_empty()
        {
            facts.config = Some(ConfigFacts::of(config));
            if let Some(home) = config.metadata_dir() {
                facts.has_metadata_log = has_metadata_log(&home, store, &mut facts.errors);
            }
        }
        self.gather_log_dirs(broker, release, &mut facts);

        let mut users = HashMap::new();
        for log_dir in &node.log_dirs {
            if let Some(user) = User::of(&log_dir.path, self.user, store) {
                users.insert(&log_dir.path, user);
            }
        }
        let read = |partition: &Partition| {
            let (mut found, observer) = PartitionFacts::read(self, partition, release, &observe);
            found.hold_against(broker, partition);
            if partition.scope == Scope::Whole
                && let Some(log_dir) = partition.context()
                && let Some(user) = users.get(&log_dir.path)
            {
                found
                    .problems
                    .extend(user.check(&partition.dir, false, store));
            }
            (found, observer)
        };
        let mut partitions = Vec::with_capacity(broker.partitions.len());
        let mut observers = Vec::with_capacity(broker.partitions.len());
        self.for_each_partition(&broker.partitions, read, |(found, observer)| {
            partitions.push(found);
            observers.push(observer);
        });
        coordinators::find_hanging(broker, self.reading, &mut partitions);
        coordinators::find_stranded(broker, self.reading, &mut partitions);
        remote::audit(self, &broker.partitions, &mut partitions);
        facts.partitions = partitions;
        (facts, observers)
    }

    fn expected_cluster_id(&self, broker: &Broker) -> Option<ExpectedClusterId> {
        match self.cluster_id {
            Some(id) => Some(ExpectedClusterId {
                id: id.into(),
                variable: None,
            }),
            None => broker.node.expected_cluster_id(),
        }
    }

    fn gather_log_dirs(&self, broker: &Broker, release: Release, facts: &mut NodeFacts) {
        let mut reader = LogDirReader::new(self, broker, release);
        for number in 0..broker.whole.len() {
            facts.log_dirs.push(reader.read(number));
        }
        facts.bytes = reader.bytes;
        facts.errors.append(&mut reader.errors);
        // The checkpoints around a partition are not judged, but its start cannot be foretold
        // without them.
        for log_dir in &broker.node.log_dirs {
            if facts
                .log_dirs
                .iter()
                .all(|whole| whole.path != log_dir.path)
            {
                facts.errors.extend(log_dir.unusable_checkpoints());
            }
        }
        if facts.log_dirs.iter().any(|dir| dir.room.is_some()) {
            facts.max_map_count = Store::max_map_count();
        }
    }

    /// Hands on the result of `read` for each partition, in their order. A compressed archive is
    /// read once, from its front to its back.
    fn for_each_partition<T: Send>(
        &self,
        partitions: &[Partition],
        read: impl Fn(&Partition) -> T + Sync,
        mut consume: impl FnMut(T),
    ) {
        let store = &self.reading.store;
        let places: Vec<_> = partitions
            .iter()
            .map(|partition| store.place_of(&partition.dir))
            .collect();
        if places.iter().all(Option::is_none) {
            return self.reading.threads.each(partitions.iter(), read, consume);
        }
        let mut numbers: Vec<_> = (0..partitions.len()).collect();
        numbers.sort_by_key(|number| places[*number]);
        let mut results = Vec::new();
        for number in numbers {
            results.push((number, read(&partitions[number])));
        }
        results.sort_by_key(|(number, _)| *number);
        for (_, result) in results {
            consume(result);
        }
    }
}

fn has_metadata_log(home: &Path, store: &Store, errors: &mut Vec<Error>) -> Option<bool> {
    if !store.is_dir(home) {
        return None;
    }
    match store.list(&home.join(names::METADATA_LOG_DIR)) {
        Ok(listing) => Some(!listing.files.is_empty()),
        Err(error) if error.is_not_found() => Some(false),
        Err(error) => {
            errors.push(error);
            None
        }
    }
}
