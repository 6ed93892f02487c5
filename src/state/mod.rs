//! A broker as its disks show it. This joins its log directories, its server.properties and the
//! metadata log, so that every command gets the same settings for a partition.

pub mod cluster;
pub mod config;
pub mod coordinators;
pub mod history;
pub mod remote;
pub mod replay;
pub mod settings;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use cluster::Cluster;
use config::ServerConfig;

use crate::error::Error;
use crate::format::meta::Mode;
use crate::format::names;
use crate::log::Reading;
use crate::log::copies::best_copies;
use crate::log::discover::{Discovery, Selection, WholeLogDir, discover, discover_log_dirs};
use crate::log::log_dir::LogDir;
use crate::log::partition::Partition;
use crate::rules::replication::{self, Standing};
use crate::state::cluster::DeletedTopic;
use crate::store::parent_of;
use crate::types::{NodeId, TopicPartition, Uuid};

/// Partitions outside any log directory make a "broker" that has no log directories.
pub struct Broker {
    pub node: Arc<Node>,
    /// The log directories that were asked for as a whole.
    pub whole: Vec<WholeLogDir>,
    pub partitions: Vec<Partition>,
}

/// What the partitions of one broker share.
#[derive(Debug)]
pub struct Node {
    /// Those that were asked for, and those that are only around a partition that was.
    pub log_dirs: Vec<Arc<LogDir>>,
    pub config: Option<Arc<ServerConfig>>,
    /// Where a metadata log of its cluster may lie, its own places first.
    metadata_dirs: Vec<PathBuf>,
    metadata: OnceLock<Option<Metadata>>,
    reading: Reading,
}

/// A metadata log that could be read whole, and the state in it.
#[derive(Debug)]
pub struct Metadata {
    pub log: Partition,
    pub cluster: Cluster,
    /// Whether it is the node's own copy. Another node's may be ahead of what this one has seen.
    pub is_own: bool,
    history: OnceLock<Cluster>,
}

/// All that some paths hold.
pub struct Brokers {
    pub all: Vec<Broker>,
    /// What could not be read. The rest is still good.
    pub errors: Vec<Error>,
    /// Whether `--topic` and `--partition` left something out.
    pub is_filtered: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Loose,
    Configured,
    Known(Option<String>, NodeId),
    Unknown(PathBuf),
}

impl Brokers {
    /// Without paths, this takes the directories that the configuration names, as one broker.
    pub fn find(
        paths: &[PathBuf],
        selection: &Selection,
        config: Option<ServerConfig>,
        reading: &Reading,
    ) -> Self {
        let mut found = match config
            .as_ref()
            .filter(|_| paths.is_empty())
            .map(ServerConfig::log_dirs)
        {
            Some(Ok(dirs)) => discover_log_dirs(&dirs, selection, reading),
            Some(Err(error)) => Discovery::failed(error),
            None => discover(paths, selection, reading),
        };
        remote::attach(&mut found, selection, reading);
        found.errors.extend(found.check_match(selection).err());
        Self::join(found, paths.is_empty(), config.map(Arc::new), reading)
    }

    /// Log directories with one cluster id and one node id are one broker.
    pub fn join(
        found: Discovery,
        as_one: bool,
        config: Option<Arc<ServerConfig>>,
        reading: &Reading,
    ) -> Self {
        let mut groups = Vec::<(Vec<Arc<LogDir>>, Vec<WholeLogDir>, Vec<Partition>)>::new();
        let mut places = HashMap::new();
        let mut place_of = |log_dir: Option<&Arc<LogDir>>,
                            groups: &mut Vec<(Vec<Arc<LogDir>>, _, _)>| {
            let identity = match log_dir.map(|dir| {
                (
                    dir,
                    dir.meta
                        .parsed()
                        .and_then(|meta| Some((meta, meta.node_id?))),
                )
            }) {
                None => Identity::Loose,
                Some(_) if as_one => Identity::Configured,
                Some((_, Some((meta, node)))) => Identity::Known(meta.cluster_id.clone(), node),
                Some((log_dir, None)) => Identity::Unknown(log_dir.path.clone()),
            };
            let place = *places.entry(identity).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Default::default);
            let known = &mut groups[place].0;
            known.extend(
                log_dir
                    .filter(|log_dir| known.iter().all(|other| other.path != log_dir.path))
                    .cloned(),
            );
            place
        };
        for whole in found.log_dirs {
            let place = place_of(Some(&whole.log_dir), &mut groups);
            groups[place].1.push(whole);
        }
        for partition in found.partitions.into_iter().map(Partition::without_remote) {
            let place = place_of(partition.log_dir.as_ref(), &mut groups);
            groups[place].2.push(partition);
        }
        let every_dir: Vec<_> = groups.iter().flat_map(|group| group.0.clone()).collect();
        let brokers = groups.into_iter().map(|(log_dirs, whole, mut partitions)| {
            let cluster = cluster_id(&log_dirs);
            let peers = every_dir.iter().filter(|dir| {
                cluster.is_some() && cluster_id(std::slice::from_ref(dir)) == cluster
            });
            let configured = config.as_ref().and_then(|config| config.metadata_dir());
            let dirs = log_dirs
                .iter()
                .map(|dir| dir.path.clone())
                .chain(configured)
                .chain(peers.map(|dir| dir.path.clone()));
            let given = partitions
                .iter()
                .filter(|partition| partition.is_metadata_log())
                .map(|log| log.dir.clone());
            let mut metadata_dirs = Vec::new();
            for dir in dirs
                .map(|dir| dir.join(names::METADATA_LOG_DIR))
                .chain(given)
            {
                metadata_dirs.extend(Some(dir).filter(|dir| !metadata_dirs.contains(dir)));
            }
            let (config, reading) = (config.clone(), reading.clone());
            let node = Arc::new(Node {
                log_dirs,
                config,
                metadata_dirs,
                metadata: OnceLock::new(),
                reading,
            });
            partitions
                .iter_mut()
                .for_each(|partition| partition.settings_source = Some(node.clone()));
            Broker {
                node,
                whole,
                partitions,
            }
        });
        Self {
            all: brokers.collect(),
            errors: found.errors,
            is_filtered: found.is_filtered,
        }
    }

    /// Whether the paths hold just one broker, so that a configuration can be taken for its own.
    pub fn has_one_node(&self) -> bool {
        self.all
            .iter()
            .filter(|broker| !broker.node.log_dirs.is_empty())
            .count()
            == 1
    }

    /// Takes one copy of each partition, as those who want a consumer's view do.
    pub fn take_best_copies(&mut self, reading: &Reading) -> Vec<Partition> {
        best_copies(
            self.all
                .iter_mut()
                .flat_map(|broker| std::mem::take(&mut broker.partitions))
                .collect(),
            reading,
        )
    }

    /// The most recent state that any of them has.
    pub fn cluster(&self) -> Option<&Cluster> {
        let clusters = self.all.iter().filter_map(|broker| broker.node.cluster());
        clusters.max_by_key(|cluster| cluster.last_offset.max(cluster.snapshot_offset))
    }
}

fn cluster_id(log_dirs: &[Arc<LogDir>]) -> Option<&str> {
    log_dirs
        .iter()
        .find_map(|log_dir| log_dir.meta.parsed()?.cluster_id.as_deref())
}

impl Node {
    pub fn id(&self) -> Option<NodeId> {
        self.log_dirs
            .iter()
            .find_map(|log_dir| log_dir.meta.parsed()?.node_id)
    }

    pub fn cluster_id(&self) -> Option<&str> {
        cluster_id(&self.log_dirs)
    }

    pub fn is_live(&self) -> bool {
        self.log_dirs.iter().any(|log_dir| log_dir.is_live)
    }

    pub fn mode(&self) -> Option<Mode> {
        let has_metadata_log = |log_dir: &Arc<LogDir>| {
            self.reading
                .store
                .is_dir(&log_dir.path.join(names::METADATA_LOG_DIR))
        };
        let by_metadata_log = || {
            self.log_dirs
                .iter()
                .any(has_metadata_log)
                .then_some(Mode::Kraft)
        };
        self.log_dirs
            .iter()
            .find_map(|log_dir| log_dir.mode())
            .or_else(by_metadata_log)
    }

    pub fn is_kraft(&self) -> bool {
        self.mode() == Some(Mode::Kraft)
    }

    /// The first metadata log at hand that is whole. It is replayed when it is first asked for.
    pub fn metadata(&self) -> Option<&Metadata> {
        let whole = |dir: &PathBuf| {
            let log = Partition::read(dir, None, &self.reading).ok()?;
            let (cluster, problems) = cluster::load(&log, &self.reading);
            let configured = self
                .config
                .as_ref()
                .and_then(|config| config.metadata_dir());
            let is_own = self
                .log_dirs
                .iter()
                .map(|log_dir| &log_dir.path)
                .chain(&configured)
                .any(|own| *own == parent_of(dir));
            problems.is_empty().then(|| Metadata {
                log,
                cluster,
                is_own,
                history: OnceLock::new(),
            })
        };
        self.metadata
            .get_or_init(|| self.metadata_dirs.iter().find_map(whole))
            .as_ref()
    }

    /// The cluster's state, unless the metadata log is so new that no broker has registered in it.
    pub fn cluster(&self) -> Option<&Cluster> {
        self.metadata()
            .map(|metadata| &metadata.cluster)
            .filter(|cluster| !cluster.brokers.is_empty())
    }

    /// The topics that the metadata log remembers as deleted, by their ids.
    pub fn deleted_topics(&self) -> impl Iterator<Item = (&Uuid, &DeletedTopic)> {
        let history = self.metadata().map(|it| {
            it.history
                .get_or_init(|| cluster::load_with_history(&it.log, &self.reading).0)
        });
        history.into_iter().flat_map(|history| &history.deleted)
    }

    /// The other brokers that have an in-sync copy of a partition. `None` if nothing tells.
    pub fn other_replicas(&self, name: &TopicPartition) -> Option<Vec<NodeId>> {
        let (own, assignment) = (self.id()?, self.cluster()?.assignment(name)?);
        Some(
            assignment
                .isr
                .iter()
                .copied()
                .filter(|node| *node != own)
                .collect(),
        )
    }

    /// Whether this node's copy of a partition can be fetched again from another node.
    pub fn standing(&self, name: &TopicPartition) -> Standing {
        let assignment = self.cluster().and_then(|cluster| cluster.assignment(name));
        match (self.id(), assignment) {
            (Some(own), Some(it)) => replication::standing(own, &it.replicas, &it.isr, &it.elr),
            _ => Standing::Unknown,
        }
    }

    /// Whether no other node has the metadata log, so that this one cannot fetch what its copy lacks.
    pub fn is_only_voter(&self) -> bool {
        let dynamic = self.metadata().map(|it| {
            it.cluster
                .voters
                .iter()
                .map(|voter| voter.node_id)
                .collect::<Vec<_>>()
        });
        let voters = dynamic
            .filter(|voters| !voters.is_empty())
            .or_else(|| self.config.as_ref()?.static_voters());
        voters.is_some_and(|voters| matches!(voters[..], [only] if Some(only) == self.id()))
    }
}

impl Broker {
    /// A directory with nothing but the metadata log never gets the clean-shutdown marker.
    pub fn stopped_cleanly(&self) -> bool {
        let holds_data = |log_dir: &Arc<LogDir>| {
            let mut topics = self
                .partitions
                .iter()
                .filter(|partition| !partition.is_metadata_log());
            topics.any(|partition| {
                partition
                    .context()
                    .is_some_and(|its| its.path == log_dir.path)
            })
        };
        let log_dirs = &self.node.log_dirs;
        log_dirs.iter().any(|log_dir| log_dir.stopped_cleanly)
            && log_dirs
                .iter()
                .all(|log_dir| log_dir.stopped_cleanly || !holds_data(log_dir))
    }
}
