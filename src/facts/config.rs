//! What a verdict needs of a node's configuration. The rest may hold secrets, and is left out.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::format::meta::Properties;
use crate::rules::limits;
use crate::state::config::ServerConfig;
use crate::types::{NodeId, any_path};

/// A node's own `server.properties`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ConfigFacts {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub is_kraft: bool,
    pub is_zookeeper: bool,
    /// Whether `process.roles` has this role. `None` if that cannot be known.
    pub is_broker: Option<bool>,
    pub is_controller: Option<bool>,
    pub node_id: Option<NodeId>,
    /// What the user wrote to set it: a key, or a variable of the environment.
    pub node_id_name: String,
    /// The ids in `controller.quorum.voters`. `None` if they cannot be known.
    pub static_voters: Option<Vec<NodeId>>,
    /// Whether it names more than one controller, so that a controller has others to fetch from.
    pub names_other_controllers: bool,
    pub data_dirs: Vec<PathBuf>,
    pub metadata_dir: Option<PathBuf>,
    /// Whether a byte order mark stands before the first key.
    pub hides_first_key: bool,
    /// The settings of which kdump knows what Kafka takes.
    pub settings: Properties,
}

impl ConfigFacts {
    /// Keeps only the settings whose limits kdump knows, so that no secret becomes a fact.
    pub(super) fn of(config: &ServerConfig) -> Self {
        let mut settings = config.properties.clone();
        settings.retain(|key, _| limits::knows_broker_setting(key));
        let node_id_key = if config.properties.contains_key("node.id") {
            "node.id"
        } else {
            "broker.id"
        };
        Self {
            path: config.path.clone(),
            is_kraft: config.is_kraft(),
            is_zookeeper: config.is_zookeeper(),
            is_broker: config.has_role("broker"),
            is_controller: config.has_role("controller"),
            node_id: config.node_id(),
            node_id_name: config.name_of(node_id_key).into(),
            static_voters: config.static_voters(),
            names_other_controllers: config.names_other_controllers(),
            data_dirs: config.data_dirs().collect(),
            metadata_dir: config.metadata_dir(),
            hides_first_key: config.hides_first_key,
            settings,
        }
    }
}
