//! One node: what all of its partitions share.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::cluster::{Cluster, DeletedTopic};
use super::config::ServerConfig;
use super::metadata_log;
use super::znodes::{Tenant, Zookeeper};
use crate::error::Error;
use crate::format::meta::Mode;
use crate::format::names;
use crate::log::Reading;
use crate::log::log_dir::LogDir;
use crate::log::partition::Partition;
use crate::rules::release::Release;
use crate::rules::replication::{self, Standing};
use crate::store::parent_of;
use crate::types::{NodeId, TopicPartition, Uuid};

/// What the partitions of one broker share.
#[derive(Debug)]
pub struct Node {
    /// Those that were asked for, and those that are only around a partition that was.
    pub log_dirs: Vec<Arc<LogDir>>,
    pub config: Option<Arc<ServerConfig>>,
    /// Whether the node id and the directories in `config` speak of this node. If one configuration
    /// is given for several nodes, the others take only its settings.
    pub config_is_own: bool,
    /// The release that `--kafka-version` names.
    pub named_release: Option<Release>,
    /// What `--zookeeper-data` names.
    pub(super) zookeeper: Option<Arc<Zookeeper>>,
    /// Where a metadata log of its cluster may lie, its own places first.
    pub(super) metadata_dirs: Vec<PathBuf>,
    pub(super) metadata: OnceLock<Option<Metadata>>,
    pub(super) reading: Reading,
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

/// The cluster id that a node will be held to when it starts.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ExpectedClusterId {
    pub id: String,
    /// The environment variable that has it. `None` if ZooKeeper has it.
    pub variable: Option<String>,
}

/// The first cluster id that these log directories have.
pub(super) fn cluster_id(log_dirs: &[Arc<LogDir>]) -> Option<&str> {
    log_dirs
        .iter()
        .find_map(|log_dir| log_dir.meta.parsed()?.cluster_id.as_deref())
}

/// The first node id that these log directories have.
pub(super) fn node_id(log_dirs: &[Arc<LogDir>]) -> Option<NodeId> {
    log_dirs
        .iter()
        .find_map(|log_dir| log_dir.meta.parsed()?.node_id)
}

impl Node {
    /// The node id on its disks.
    pub fn id(&self) -> Option<NodeId> {
        node_id(&self.log_dirs)
    }

    /// The cluster id on its disks.
    pub fn cluster_id(&self) -> Option<&str> {
        cluster_id(&self.log_dirs)
    }

    /// Whether a running broker holds one of its log directories.
    pub fn is_live(&self) -> bool {
        self.log_dirs.iter().any(|log_dir| log_dir.is_live)
    }

    /// The configuration, if it is this node's own.
    pub fn own_config(&self) -> Option<&ServerConfig> {
        if !self.config_is_own {
            return None;
        }
        self.config.as_deref()
    }

    /// Whether it runs under KRaft or under ZooKeeper. `None` if nothing tells.
    pub fn mode(&self) -> Option<Mode> {
        let stated = self.log_dirs.iter().find_map(|log_dir| log_dir.mode());
        if stated == Some(Mode::Kraft) {
            return stated;
        }
        // A broker that was migrated to KRaft keeps ZooKeeper's meta.properties for good.
        if let Some(config) = self.own_config() {
            if config.is_kraft() {
                return Some(Mode::Kraft);
            }
            if config.is_zookeeper() {
                return Some(Mode::Zookeeper);
            }
        }
        // While it migrates, a ZooKeeper broker has a copy of the metadata log too.
        let registration = self.metadata().and_then(|metadata| {
            let brokers = &metadata.cluster.brokers;
            brokers.get(&self.id()?)
        });
        match registration {
            Some(registration) if registration.is_migrating => Some(Mode::Zookeeper),
            Some(_) => Some(Mode::Kraft),
            None if self.has_metadata_log() => Some(Mode::Kraft),
            None => stated,
        }
    }

    fn has_metadata_log(&self) -> bool {
        let store = &self.reading.store;
        let mut log_dirs = self.log_dirs.iter();
        log_dirs.any(|log_dir| store.is_dir(&log_dir.path.join(names::METADATA_LOG_DIR)))
    }

    /// Whether it is known to run under KRaft.
    pub fn is_kraft(&self) -> bool {
        self.mode() == Some(Mode::Kraft)
    }

    /// The first metadata log at hand that is whole. It is replayed when it is first asked for.
    pub fn metadata(&self) -> Option<&Metadata> {
        self.metadata.get_or_init(|| self.load_metadata()).as_ref()
    }

    fn load_metadata(&self) -> Option<Metadata> {
        let mut own_dirs: Vec<_> = self.log_dirs.iter().map(|dir| dir.path.clone()).collect();
        own_dirs.extend(self.own_config().and_then(ServerConfig::metadata_dir));
        for dir in &self.metadata_dirs {
            // Whoever checks that log reports why it cannot be read. Here the next copy will do.
            let Ok(log) = Partition::read(dir, None, &self.reading) else {
                continue;
            };
            let (cluster, problems) = metadata_log::load(&log, &self.reading);
            if problems.is_empty() {
                return Some(Metadata {
                    log,
                    cluster,
                    is_own: own_dirs.contains(&parent_of(dir)),
                    history: OnceLock::new(),
                });
            }
        }
        None
    }

    /// The cluster that it would meet in ZooKeeper, whatever its id. `None` under KRaft: what a
    /// migration leaves there is out of date.
    fn met_in_zookeeper(&self) -> Option<&Tenant> {
        let zookeeper = self.zookeeper.as_ref()?;
        if self.is_kraft() {
            return None;
        }
        let root = self
            .config
            .as_deref()
            .and_then(ServerConfig::zookeeper_root);
        zookeeper.tenant_for(root, self.cluster_id())
    }

    /// Its own cluster in ZooKeeper. That of another id says nothing about this node's files.
    pub fn tenant(&self) -> Option<&Tenant> {
        let tenant = self.met_in_zookeeper()?;
        if self.cluster_id().is_some_and(|own| own != tenant.id) {
            return None;
        }
        Some(tenant)
    }

    /// Says so if ZooKeeper's files were given for this node, and have no cluster that it would
    /// meet.
    pub(super) fn not_in_zookeeper(&self) -> Option<Error> {
        let zookeeper = self.zookeeper.as_ref()?;
        if self.log_dirs.is_empty() || self.is_kraft() || self.met_in_zookeeper().is_some() {
            return None;
        }
        let root = self
            .config
            .as_deref()
            .and_then(ServerConfig::zookeeper_root);
        Some(zookeeper.lacks(root, self.cluster_id()))
    }

    /// The cluster id in ZooKeeper, or else in the environment, if either was given.
    pub fn expected_cluster_id(&self) -> Option<ExpectedClusterId> {
        if let Some(tenant) = self.met_in_zookeeper() {
            return Some(ExpectedClusterId {
                id: tenant.id.clone(),
                variable: None,
            });
        }
        let (variable, id) = self.config.as_ref()?.cluster_id()?;
        Some(ExpectedClusterId {
            id: id.into(),
            variable: Some(variable.into()),
        })
    }

    /// The cluster's state, from ZooKeeper's files or from the metadata log. `None` also if that
    /// log is so new that it has no broker and no topic.
    pub fn cluster(&self) -> Option<&Cluster> {
        if let Some(tenant) = self.tenant() {
            return Some(&tenant.cluster);
        }
        let cluster = &self.metadata()?.cluster;
        if cluster.brokers.is_empty() && cluster.topics.is_empty() {
            return None;
        }
        Some(cluster)
    }

    /// The topics that the metadata log or ZooKeeper's files remember as deleted, by their ids.
    pub fn deleted_topics(&self) -> impl Iterator<Item = (&Uuid, &DeletedTopic)> {
        let history = match (self.tenant(), &self.zookeeper) {
            (Some(own), Some(zookeeper)) => {
                let past = zookeeper.with_history(&self.reading);
                let tenant = past.tenant_for(Some(&own.root), None);
                tenant.map(|tenant| &tenant.cluster)
            }
            _ => self.metadata().map(|metadata| {
                let load = || metadata_log::load_with_history(&metadata.log, &self.reading).0;
                metadata.history.get_or_init(load)
            }),
        };
        history.into_iter().flat_map(|history| &history.deleted)
    }

    /// Whether this node's copy of a partition can be fetched again from another node.
    pub fn standing(&self, name: &TopicPartition) -> Standing {
        let assignment = self.cluster().and_then(|cluster| cluster.assignment(name));
        match (self.id(), assignment) {
            (Some(own), Some(it)) => replication::standing(own, &it.replicas, &it.isr, &it.elr),
            _ => Standing::Unknown,
        }
    }

    /// The voters of the KRaft quorum: those in the metadata log, or else those in the
    /// configuration. `None` if neither lists any.
    pub fn voters(&self) -> Option<Vec<NodeId>> {
        if let Some(metadata) = self.metadata()
            && !metadata.cluster.voters.is_empty()
        {
            let voters = metadata.cluster.voters.iter();
            return Some(voters.map(|voter| voter.node_id).collect());
        }
        let voters = self.config.as_ref()?.static_voters()?;
        if voters.is_empty() {
            return None;
        }
        Some(voters)
    }

    /// Whether no other node has the metadata log, so that this one cannot fetch what it lacks.
    pub fn is_only_voter(&self) -> bool {
        match (self.voters(), self.id()) {
            (Some(voters), Some(own)) => voters == [own],
            _ => false,
        }
    }
}
