//! What the user tells about brokers beyond their data files, and which node each part is for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::config::ServerConfig;
use crate::error::{Error, Result};
use crate::rules::release::Release;
use crate::store::Store;
use crate::types::NodeId;

/// `--config`, `--kafka-version` and `--zookeeper-data`.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// At most one for each node.
    pub configs: Vec<Arc<ServerConfig>>,
    /// The release that will start next.
    pub release: Option<Release>,
    /// ZooKeeper's data directory, and that of its transaction logs if it has another.
    pub zookeeper_data: Vec<PathBuf>,
}

/// What a configuration can know its node by.
pub(super) struct Candidate<'a> {
    pub id: Option<NodeId>,
    pub log_dirs: Vec<&'a Path>,
}

impl Setup {
    /// With at most one configuration, and nothing else.
    pub fn of_config(config: Option<Arc<ServerConfig>>) -> Self {
        Self {
            configs: Vec::from_iter(config),
            ..Self::default()
        }
    }

    /// The own configuration of each of these nodes, in their order.
    ///
    /// The node id decides. The directories only break a tie, or find a node whose id differs from
    /// its configuration's: nodes on different hosts mostly have the same paths.
    pub(super) fn match_configs(
        &self,
        nodes: &[Candidate],
        store: &Store,
    ) -> Result<Vec<Option<Arc<ServerConfig>>>> {
        let mut matched: Vec<Option<Arc<ServerConfig>>> = vec![None; nodes.len()];
        for config in &self.configs {
            let Some(place) = place_of(config, nodes, self.configs.len(), store) else {
                // A single configuration still tells the settings that the nodes are likely to
                // share.
                if self.configs.len() == 1 {
                    continue;
                }
                return Err(Error::refused(&config.path, no_node_for(config)));
            };
            if let Some(other) = &matched[place] {
                let reason = format!(
                    "This is for the same node as {}. Give one --config for each node.",
                    other.path.display()
                );
                return Err(Error::refused(&config.path, reason));
            }
            matched[place] = Some(config.clone());
        }
        Ok(matched)
    }
}

/// Which of the nodes a configuration is for. `count` is how many configurations were given.
fn place_of(
    config: &ServerConfig,
    nodes: &[Candidate],
    count: usize,
    store: &Store,
) -> Option<usize> {
    let mut listed = Vec::new();
    for dir in config.log_dirs().unwrap_or_default() {
        listed.extend(store.real_path(&dir));
    }
    let is_listed = |dir: &&Path| store.real_path(dir).is_ok_and(|dir| listed.contains(&dir));
    let mut with_dirs = Vec::new();
    let mut by_id = Vec::new();
    let mut by_dir = Vec::new();
    for (place, node) in nodes.iter().enumerate() {
        if !node.log_dirs.is_empty() {
            with_dirs.push(place);
        }
        if node.id.is_some() && node.id == config.node_id() {
            by_id.push(place);
        }
        if node.log_dirs.iter().any(is_listed) {
            by_dir.push(place);
        }
    }
    match (&with_dirs[..], &by_id[..], &by_dir[..]) {
        ([only], _, _) if count == 1 => Some(*only),
        (_, [only], _) | (_, _, [only]) => Some(*only),
        _ => None,
    }
}

fn no_node_for(config: &ServerConfig) -> String {
    match config.node_id() {
        Some(id) => format!(
            "this is for node {id}, and the paths do not hold exactly one node with that id. \
             Add its directories, or leave this --config out"
        ),
        None => {
            "this has no node.id or broker.id, so kdump cannot tell which node it is for".into()
        }
    }
}
