//! The signs on a node's disks of the release that last ran on them.

use crate::format::names;
use crate::rules::release::{Marker, Release, Signs};
use crate::state::Node;
use crate::state::cluster::{Cluster, Registration};
use crate::store::Store;

/// The release that `--kafka-version` names, or else the one that the disks tell of.
pub(super) fn of(node: &Node, store: &Store) -> Release {
    if let Some(named) = node.named_release {
        return named;
    }
    let mut signs = Signs {
        mode: node.mode(),
        ..Signs::default()
    };
    // Another distribution counts its levels in its own way.
    if let Some(metadata) = node.metadata()
        && !metadata.cluster.is_foreign()
    {
        let cluster = &metadata.cluster;
        signs.level_in_force = cluster.features.get("metadata.version").copied();
        signs.level_supported = registration(node, cluster)
            .and_then(|registration| registration.max_metadata_version)
            .map(i64::from);
    }
    if let Some(config) = node.own_config() {
        signs.looks_up_voters = config
            .properties
            .contains_key("controller.quorum.bootstrap.servers")
            && config
                .static_voters()
                .is_some_and(|voters| voters.is_empty());
    }
    for log_dir in &node.log_dirs {
        if let Some(meta) = log_dir.meta.parsed() {
            let has_id = meta.directory_id.is_some() || signs.has_directory_id == Some(true);
            signs.has_directory_id = Some(has_id);
        }
        if let Ok(marker) = store.stat(&log_dir.path.join(names::CLEAN_SHUTDOWN)) {
            signs.marker = Some(if marker.len == 0 {
                Marker::Empty
            } else {
                Marker::Json
            });
        }
    }
    signs.release()
}

/// A ZooKeeper broker that migrates registers with its protocol version, which tells no release.
fn registration<'a>(node: &Node, cluster: &'a Cluster) -> Option<&'a Registration> {
    let id = node.id()?;
    let registration = cluster.brokers.get(&id).or(cluster.controllers.get(&id))?;
    if registration.is_migrating {
        return None;
    }
    Some(registration)
}
