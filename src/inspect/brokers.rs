//! Which of the log directories and partitions that were found belong to one broker.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::cluster::{self, Cluster};
use super::settings::{ServerConfig, Settings};
use crate::format::meta::Mode;
use crate::format::names;
use crate::log::Reading;
use crate::log::discover::{Discovery, WholeLogDir};
use crate::log::log_dir::LogDir;
use crate::log::partition::Partition;
use crate::types::NodeId;

/// Partitions outside any log directory make a "broker" without log directories.
#[derive(Default)]
pub struct Broker {
    /// Those that were asked for, and those that are only the context of a partition.
    pub log_dirs: Vec<Arc<LogDir>>,
    pub whole: Vec<WholeLogDir>,
    pub partitions: Vec<Partition>,
    /// Whether a process holds the lock of one of its log directories.
    pub is_live: bool,
    /// Its metadata log and the state in it, if that is there and whole.
    pub metadata: Option<(Partition, Cluster)>,
}

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Loose,
    All,
    Known(Option<String>, NodeId),
    Unknown(PathBuf),
}

/// Log directories with one cluster id and node id are one broker; all are, if `as_one`.
pub fn brokers(found: Discovery, as_one: bool, reading: &Reading) -> Vec<Broker> {
    let (mut brokers, mut places) = (Vec::<Broker>::new(), HashMap::new());
    let mut place_of = |log_dir: Option<&Arc<LogDir>>, brokers: &mut Vec<Broker>| {
        let identity = match log_dir.map(|log_dir| {
            (log_dir, log_dir.meta.parsed().and_then(|meta| Some((meta.cluster_id.clone(), meta.node_id?))))
        }) {
            None => Identity::Loose,
            Some(_) if as_one => Identity::All,
            Some((_, Some((cluster, node)))) => Identity::Known(cluster, node),
            Some((log_dir, None)) => Identity::Unknown(log_dir.path.clone()),
        };
        let place = *places.entry(identity).or_insert(brokers.len());
        brokers.resize_with(brokers.len().max(place + 1), Broker::default);
        let known = &mut brokers[place].log_dirs;
        known.extend(log_dir.filter(|log_dir| known.iter().all(|other| other.path != log_dir.path)).cloned());
        place
    };
    for whole in found.log_dirs {
        let place = place_of(Some(&whole.log_dir), &mut brokers);
        brokers[place].whole.push(whole);
    }
    for partition in found.partitions {
        let place = place_of(partition.log_dir.as_ref(), &mut brokers);
        brokers[place].partitions.push(partition);
    }
    for broker in &mut brokers {
        broker.is_live = broker.log_dirs.iter().any(|log_dir| log_dir.is_locked());
        broker.metadata = cluster::first_whole(
            broker.log_dirs.iter().filter_map(|log_dir| cluster::metadata_log(log_dir, reading)),
            reading,
        );
    }
    brokers
}

impl Broker {
    pub fn node_id(&self) -> Option<NodeId> {
        self.log_dirs.iter().find_map(|log_dir| log_dir.meta.parsed()?.node_id)
    }

    pub fn cluster_id(&self) -> Option<&str> {
        self.log_dirs.iter().find_map(|log_dir| log_dir.meta.parsed()?.cluster_id.as_deref())
    }

    pub fn mode(&self) -> Option<Mode> {
        let has_metadata_log =
            || self.log_dirs.iter().any(|log_dir| log_dir.path.join(format!("{}-0", names::METADATA_TOPIC)).is_dir());
        self.log_dirs.iter().find_map(|log_dir| log_dir.mode()).or_else(|| has_metadata_log().then_some(Mode::Kraft))
    }

    pub fn is_kraft(&self) -> bool {
        self.mode() == Some(Mode::Kraft)
    }

    /// A directory with nothing but the metadata log never gets the marker.
    pub fn stopped_cleanly(&self) -> bool {
        let holds_data = |log_dir: &Arc<LogDir>| {
            self.partitions.iter().any(|partition| {
                !partition.is_metadata_log() && partition.context().is_some_and(|its| its.path == log_dir.path)
            })
        };
        self.log_dirs.iter().any(|log_dir| log_dir.stopped_cleanly)
            && self.log_dirs.iter().all(|log_dir| log_dir.stopped_cleanly || !holds_data(log_dir))
    }

    pub fn cluster(&self) -> Option<&Cluster> {
        self.metadata.as_ref().map(|(_, cluster)| cluster)
    }

    pub fn settings<'a>(&'a self, config: Option<&'a ServerConfig>) -> Settings<'a> {
        Settings { cluster: self.cluster(), node: self.node_id(), config }
    }
}

/// The bytes of the files directly in a directory, as far as they can be seen.
pub fn size_of_files(dir: &Path) -> u64 {
    dir.read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.metadata().ok())
        .filter(|file| file.is_file())
        .map(|file| file.len())
        .sum()
}
