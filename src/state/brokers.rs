//! Sorts what was found on the disks into brokers.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::cluster::Cluster;
use super::config::ServerConfig;
use super::node::{Node, cluster_id, node_id};
use super::remote;
use super::setup::{Candidate, Setup};
use super::znodes::Zookeeper;
use crate::error::Error;
use crate::format::names;
use crate::log::Reading;
use crate::log::copies::best_copies;
use crate::log::discover::{Discovery, Selection, WholeLogDir, discover, discover_log_dirs};
use crate::log::log_dir::LogDir;
use crate::log::partition::Partition;
use crate::types::NodeId;

/// A node with its partitions. Those outside any log directory make a "broker" that has none.
pub struct Broker {
    pub node: Arc<Node>,
    /// The log directories that were asked for as a whole.
    pub whole: Vec<WholeLogDir>,
    pub partitions: Vec<Partition>,
}

/// All that some paths hold.
pub struct Brokers {
    pub all: Vec<Broker>,
    /// What could not be read. The rest is still good.
    pub errors: Vec<Error>,
    /// Whether `--topic` and `--partition` left something out.
    pub is_filtered: bool,
    /// What `--zookeeper-data` names, if it could be read.
    pub(super) zookeeper: Option<Arc<Zookeeper>>,
}

/// What makes log directories one broker.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    /// Partitions outside any log directory.
    Loose,
    /// The directories that the configuration with this number lists, whatever ids they have.
    Configured(usize),
    /// A cluster id and a node id.
    Known(Option<String>, NodeId),
    /// A log directory whose ids cannot be read.
    Unknown(PathBuf),
}

impl Identity {
    fn of(log_dir: Option<&Arc<LogDir>>, as_configured: bool, setup: &Setup) -> Self {
        let Some(log_dir) = log_dir else {
            return Self::Loose;
        };
        if as_configured {
            let lists_it = |config: &Arc<ServerConfig>| {
                let dirs = config.log_dirs();
                dirs.is_ok_and(|dirs| dirs.contains(&log_dir.path))
            };
            return Self::Configured(setup.configs.iter().position(lists_it).unwrap_or(0));
        }
        if let Some(meta) = log_dir.meta.parsed()
            && let Some(node) = meta.node_id
        {
            return Self::Known(meta.cluster_id.clone(), node);
        }
        Self::Unknown(log_dir.path.clone())
    }
}

/// What has been found of one broker.
#[derive(Default)]
struct Group {
    log_dirs: Vec<Arc<LogDir>>,
    whole: Vec<WholeLogDir>,
    partitions: Vec<Partition>,
}

/// The groups, in the order in which they were met.
#[derive(Default)]
struct Groups {
    all: Vec<Group>,
    places: HashMap<Identity, usize>,
}

impl Groups {
    /// The group with this identity, which from now on has this log directory.
    fn enter(&mut self, identity: Identity, log_dir: Option<&Arc<LogDir>>) -> &mut Group {
        let place = *self.places.entry(identity).or_insert(self.all.len());
        if place == self.all.len() {
            self.all.push(Group::default());
        }
        let group = &mut self.all[place];
        if let Some(log_dir) = log_dir
            && group.log_dirs.iter().all(|dir| dir.path != log_dir.path)
        {
            group.log_dirs.push(log_dir.clone());
        }
        group
    }
}

impl Group {
    fn candidate(&self) -> Candidate<'_> {
        Candidate {
            id: node_id(&self.log_dirs),
            log_dirs: self.log_dirs.iter().map(|dir| dir.path.as_path()).collect(),
        }
    }

    /// Where a metadata log of its cluster may lie, its own places first.
    fn metadata_dirs(
        &self,
        config: Option<&ServerConfig>,
        every_dir: &[Arc<LogDir>],
    ) -> Vec<PathBuf> {
        let mut homes: Vec<_> = self.log_dirs.iter().map(|dir| dir.path.clone()).collect();
        homes.extend(config.and_then(ServerConfig::metadata_dir));
        if let Some(own) = cluster_id(&self.log_dirs) {
            for dir in every_dir {
                if cluster_id(std::slice::from_ref(dir)) == Some(own) {
                    homes.push(dir.path.clone());
                }
            }
        }
        let mut candidates = Vec::new();
        for home in homes {
            candidates.push(home.join(names::METADATA_LOG_DIR));
        }
        for partition in &self.partitions {
            if partition.is_metadata_log() {
                candidates.push(partition.dir.clone());
            }
        }
        let mut dirs = Vec::new();
        for dir in candidates {
            if !dirs.contains(&dir) {
                dirs.push(dir);
            }
        }
        dirs
    }
}

/// The log directories that the configurations name.
fn discover_configured(setup: &Setup, selection: &Selection, reading: &Reading) -> Discovery {
    let mut dirs = Vec::new();
    for config in &setup.configs {
        match config.log_dirs() {
            Ok(its) => dirs.extend(its),
            Err(error) => return Discovery::failed(error),
        }
    }
    discover_log_dirs(&dirs, selection, reading)
}

impl Brokers {
    /// The brokers in the paths. Without paths, each configuration's directories are one broker.
    pub fn load(
        paths: &[PathBuf],
        selection: &Selection,
        setup: &Setup,
        reading: &Reading,
    ) -> Self {
        let mut found = if paths.is_empty() && !setup.configs.is_empty() {
            discover_configured(setup, selection, reading)
        } else {
            discover(paths, selection, reading)
        };
        remote::attach(&mut found, selection, reading);
        found.errors.extend(found.check_match(selection).err());
        Self::group(found, paths.is_empty(), setup, reading)
    }

    /// [`Self::load`] with at most one configuration.
    pub fn find(
        paths: &[PathBuf],
        selection: &Selection,
        config: Option<ServerConfig>,
        reading: &Reading,
    ) -> Self {
        let setup = Setup::of_config(config.map(Arc::new));
        Self::load(paths, selection, &setup, reading)
    }

    /// [`Self::group`] with at most one configuration.
    pub fn join(
        found: Discovery,
        as_one: bool,
        config: Option<Arc<ServerConfig>>,
        reading: &Reading,
    ) -> Self {
        Self::group(found, as_one, &Setup::of_config(config), reading)
    }

    /// Log directories with one cluster id and one node id are one broker. With `as_configured`
    /// their ids do not count: those of each configuration are one broker, or all if there is none.
    pub fn group(found: Discovery, as_configured: bool, setup: &Setup, reading: &Reading) -> Self {
        let mut groups = Groups::default();
        for whole in found.log_dirs {
            let log_dir = Some(&whole.log_dir);
            let identity = Identity::of(log_dir, as_configured, setup);
            groups.enter(identity, log_dir).whole.push(whole);
        }
        for partition in found.partitions {
            let partition = partition.without_remote();
            let log_dir = partition.log_dir.as_ref();
            let identity = Identity::of(log_dir, as_configured, setup);
            groups.enter(identity, log_dir).partitions.push(partition);
        }

        let mut errors = found.errors;
        let candidates: Vec<_> = groups.all.iter().map(Group::candidate).collect();
        let own_configs = match setup.match_configs(&candidates, &reading.store) {
            Ok(configs) => configs,
            Err(error) => {
                errors.push(error);
                vec![None; candidates.len()]
            }
        };
        let shared_config = match &setup.configs[..] {
            [only] => Some(only.clone()),
            _ => None,
        };
        let mut zookeeper = None;
        if !setup.zookeeper_data.is_empty() {
            match Zookeeper::read(&setup.zookeeper_data, reading) {
                Ok(read) => zookeeper = Some(Arc::new(read)),
                Err(error) => errors.push(error),
            }
        }
        let mut every_dir = Vec::new();
        for group in &groups.all {
            every_dir.extend(group.log_dirs.iter().cloned());
        }

        let mut all = Vec::new();
        for (mut group, own_config) in groups.all.into_iter().zip(own_configs) {
            let config_is_own = own_config.is_some();
            let config = own_config.or(shared_config.clone());
            let node = Arc::new(Node {
                metadata_dirs: group.metadata_dirs(config.as_deref(), &every_dir),
                log_dirs: group.log_dirs,
                config,
                config_is_own,
                named_release: setup.release,
                zookeeper: zookeeper.clone(),
                metadata: OnceLock::new(),
                reading: reading.clone(),
            });
            errors.extend(node.not_in_zookeeper());
            for partition in &mut group.partitions {
                partition.settings_source = Some(node.clone());
            }
            all.push(Broker {
                node,
                whole: group.whole,
                partitions: group.partitions,
            });
        }
        Self {
            all,
            errors,
            is_filtered: found.is_filtered,
            zookeeper,
        }
    }

    /// Takes one copy of each partition, as those who want a consumer's view do.
    pub fn take_best_copies(&mut self, reading: &Reading) -> Vec<Partition> {
        let mut copies = Vec::new();
        for broker in &mut self.all {
            copies.append(&mut broker.partitions);
        }
        best_copies(copies, reading)
    }

    /// The most recent state that any of them has.
    pub fn cluster(&self) -> Option<&Cluster> {
        let clusters = self.all.iter().filter_map(|broker| broker.node.cluster());
        clusters.max_by_key(|cluster| cluster.last_offset.max(cluster.snapshot_offset))
    }
}

impl Broker {
    /// Whether each log directory that holds data has the clean-shutdown marker. A directory with
    /// nothing but the metadata log never gets one.
    pub fn stopped_cleanly(&self) -> bool {
        let mut has_marker = false;
        for log_dir in &self.node.log_dirs {
            if log_dir.stopped_cleanly {
                has_marker = true;
            } else if self.has_data_in(log_dir) {
                return false;
            }
        }
        has_marker
    }

    fn has_data_in(&self, log_dir: &LogDir) -> bool {
        self.partitions.iter().any(|partition| {
            let is_there = partition
                .context()
                .is_some_and(|its| its.path == log_dir.path);
            is_there && !partition.is_metadata_log()
        })
    }
}
