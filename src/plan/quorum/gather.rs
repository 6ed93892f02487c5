//! Gathers one node's facts. Nothing else in this plan reads a disk but what this file calls.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::facts::{Bytes, ConfigFacts, DataFacts, Detail, LogCopy, NodeFacts, Source};
use super::{read_data, read_log};
use crate::error::Result;
use crate::format::names;
use crate::format::raft::{QuorumState, snapshot_name};
use crate::internal_topics::view::quorum::Endpoint;
use crate::log::Reading;
use crate::log::log_dir::Found;
use crate::log::partition::Partition;
use crate::rules::quorum::LogEnd;
use crate::state::Broker;
use crate::state::config::ServerConfig;
use crate::store::Store;

/// The facts of a node. `None` unless it runs under KRaft, and its log directories are given whole.
pub fn gather(broker: &Broker, detail: Detail, reading: &Reading) -> Result<Option<NodeFacts>> {
    let node = &broker.node;
    let (Some(id), Some(cluster_id)) = (node.id(), node.cluster_id()) else {
        return Ok(None);
    };
    if !node.is_kraft() || broker.whole.len() != node.log_dirs.len() {
        return Ok(None);
    }
    let Some((home, is_home_known)) = find_home(broker, &reading.store) else {
        return Ok(None);
    };

    let dir = home.join(names::METADATA_LOG_DIR);
    let mut files = Vec::new();
    let mut log = LogCopy::empty();
    match reading.store.list(&dir) {
        Ok(listing) => {
            files.extend(listing.files.into_iter().map(PathBuf::from));
            log = read_log::read(&Partition::read(&dir, None, reading)?, detail, reading)?;
        }
        Err(error) if error.is_not_found() => {}
        Err(error) => return Err(error),
    }
    let state_file = dir.join(names::QUORUM_STATE);
    let state = match Found::read(&reading.store, &state_file, QuorumState::parse) {
        Found::Parsed(state) => Some(state),
        Found::Absent | Found::Malformed(_) => None,
        Found::Unreadable(error) => return Err(error),
    };
    let mut data = DataFacts::default();
    if detail == Detail::Full {
        log.content.bootstrap = read_bootstrap(&home, reading)?;
        data = read_data::read(&broker.partitions, reading)?;
    }
    let mut log_dirs = BTreeMap::new();
    for log_dir in &node.log_dirs {
        let id = log_dir.meta.parsed().and_then(|meta| meta.directory_id);
        log_dirs.insert(log_dir.path.clone(), id);
    }
    Ok(Some(NodeFacts {
        id,
        cluster_id: cluster_id.into(),
        is_running: node.is_live(),
        log_dirs,
        home,
        is_home_known,
        config: node.own_config().and_then(config_facts),
        files,
        state,
        log,
        has_partitions: broker.partitions.iter().any(is_served),
        data,
    }))
}

/// A metadata log among the copies that `--from` names.
pub fn gather_source(log: &Partition, reading: &Reading) -> Result<Source> {
    let meta = log.log_dir.as_deref().and_then(|dir| dir.meta.parsed());
    Ok(Source {
        path: log.dir.clone(),
        cluster_id: meta.and_then(|meta| meta.cluster_id.clone()),
        log: read_log::read(log, Detail::Full, reading)?,
    })
}

fn is_served(partition: &Partition) -> bool {
    partition.context().is_some() && !partition.is_metadata_log()
}

/// The log directory in which the metadata log belongs, and whether that is known or assumed.
/// `None` if the configuration puts it in a directory that was not given, or if a read fails.
fn find_home(broker: &Broker, store: &Store) -> Option<(PathBuf, bool)> {
    for whole in &broker.whole {
        if whole.dirs.iter().any(|dir| dir == names::METADATA_LOG_DIR) {
            return Some((whole.log_dir.path.clone(), true));
        }
    }
    let dirs: Vec<&Path> = broker.whole.iter().map(|it| &*it.log_dir.path).collect();
    if let Some(config) = broker.node.own_config()
        && let Some(configured) = config.metadata_dir()
    {
        let real = store.real_path(&configured).ok();
        for dir in &dirs {
            if real.is_some() && store.real_path(dir).ok() == real {
                return Some((dir.into(), true));
            }
        }
        // The disk may be mounted elsewhere. A node with one directory still leaves no doubt.
        let has_one_dir = config.log_dirs().is_ok_and(|dirs| dirs.len() == 1);
        if has_one_dir && dirs.len() == 1 {
            return Some((dirs[0].into(), true));
        }
        return None;
    }
    // Among several directories, one that never held a partition is the `metadata.log.dir`.
    for dir in &dirs {
        let checkpoint = dir.join(names::Checkpoint::RecoveryPoint.file_name());
        match store.stat(&checkpoint) {
            Ok(_) => {}
            Err(error) if error.is_not_found() => return Some((dir.into(), false)),
            Err(_) => return None,
        }
    }
    Some((dirs.first()?.into(), false))
}

/// Kafka 4.4 keeps the first records in a snapshot at offset 0, and older ones beside the log.
fn read_bootstrap(home: &Path, reading: &Reading) -> Result<Bytes> {
    let first_snapshot = snapshot_name(LogEnd::EMPTY.offset, LogEnd::EMPTY.epoch);
    let places = [
        home.join(names::BOOTSTRAP_SNAPSHOT),
        home.join(names::METADATA_LOG_DIR).join(first_snapshot),
    ];
    for path in places {
        match read_log::intact_batches(&path, reading) {
            Err(error) if error.is_not_found() => {}
            found => return found,
        }
    }
    Ok(Bytes::default())
}

/// `None` if the roles or the voters come from somewhere else, such as the environment.
fn config_facts(config: &ServerConfig) -> Option<ConfigFacts> {
    let list = |key: &str| {
        let value = config.properties.get(key).map_or("", String::as_str);
        value.split(',').map(str::trim).filter(|it| !it.is_empty())
    };
    let mut static_voters = BTreeMap::new();
    for voter in list("controller.quorum.voters") {
        let (id, address) = voter.split_once('@')?;
        static_voters.insert(id.parse().ok()?, address.into());
    }
    let mut endpoints = Vec::new();
    for name in list("controller.listener.names") {
        let listeners = list("advertised.listeners").chain(list("listeners"));
        let mut known = listeners.filter_map(Endpoint::parse);
        endpoints.extend(known.find(|endpoint| endpoint.listener.eq_ignore_ascii_case(name)));
    }
    Some(ConfigFacts {
        node_id: config.node_id(),
        is_controller: config.has_role("controller")?,
        is_broker: config.has_role("broker")?,
        static_voters,
        names_other_controllers: config.names_other_controllers(),
        endpoints,
    })
}
