//! What the operator has asked `repair` to look at.

use std::path::PathBuf;

use crate::facts::owners::User;
use crate::hosts::{HostPath, is_far};
use crate::log::Reading;
use crate::log::discover::Selection;
use crate::state::setup::Setup;
use crate::state::{Broker, Brokers};
use crate::types::{NodeId, Timestamp};

/// What is to be repaired, as the operator has named it.
pub struct Target {
    pub paths: Vec<PathBuf>,
    pub selection: Selection,
    pub setup: Setup,
    /// The copies that are only read.
    pub from: Vec<PathBuf>,
    /// Whether every record is parsed.
    pub deep: bool,
    /// The cluster that the directories should belong to.
    pub cluster_id: Option<String>,
    /// The user that the broker runs as.
    pub user: Option<User>,
    /// Whether the replicas that were not given are gone for good.
    pub replicas_gone: bool,
    /// The nodes that are gone for good.
    pub gone: Vec<NodeId>,
    /// The voters from now on. Empty to keep those that are not gone.
    pub voters: Vec<NodeId>,
    pub now: Timestamp,
}

impl Target {
    /// Finds the brokers, without reading their logs.
    pub fn brokers(&self, reading: &Reading) -> Brokers {
        let mut paths = self.paths.clone();
        if paths.is_empty() {
            paths = self.configured_on_hosts();
        }
        Brokers::load(&paths, &self.selection, &self.setup, reading)
    }

    /// The log directories of all configurations, if any of those lies on another host.
    fn configured_on_hosts(&self) -> Vec<PathBuf> {
        let configs = &self.setup.configs;
        let mut dirs = Vec::new();
        if !configs.iter().any(|config| is_far(&config.path)) {
            return dirs;
        }
        for config in configs {
            let far = HostPath::parse(&config.path).ok().flatten();
            for dir in config.log_dirs().unwrap_or_default() {
                dirs.push(match &far {
                    Some(far) => far.host.url_of(&dir),
                    None => dir,
                });
            }
        }
        dirs
    }

    /// Whether these brokers, which are the target's, were asked for with all their partitions.
    pub fn is_whole(&self, brokers: &[Broker]) -> bool {
        let is_whole = |broker: &Broker| broker.whole.len() == broker.node.log_dirs.len();
        self.selection.is_all() && brokers.iter().all(is_whole)
    }
}
